//! The decimal digits of a floating number of any width.

/// A finite number that is not negative, rounded exactly to `precision` decimals.
pub(crate) trait Magnitude: Copy {
    fn fixed(self, precision: usize) -> String;
    /// The mantissa and the power of ten.
    fn scientific(self, precision: usize) -> (String, i32);
}

impl Magnitude for f64 {
    fn fixed(self, precision: usize) -> String {
        format!("{self:.precision$}")
    }

    fn scientific(self, precision: usize) -> (String, i32) {
        let text = format!("{self:.precision$e}");
        let (mantissa, exponent) = text
            .split_once('e')
            .expect("a finite number has an exponent");
        (
            mantissa.to_owned(),
            exponent.parse().expect("an exponent is a number"),
        )
    }
}
