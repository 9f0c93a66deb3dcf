//! Writes one input whose counts and lengths the caller chooses, so that they can be as great as the grammar allows.

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::choices::{Alphabet, Form, Numbers};
use super::style::Style;
use super::writer::{Order, Writer};
use crate::Grammar;
use crate::draft::MAX_LARGEST_BYTES;
use crate::machine::run;
use crate::roles::Roles;
use crate::work::Work;

/// The step budget for writing one input. It is enough for over two million numbers.
const STEPS: usize = 40_000_000;

/// How to choose the numbers and characters that are not sizes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Values {
    Greatest,
    Least,
    Uniform,
    /// Each list goes from its least value to its greatest in even steps. A value outside any list
    /// is the greatest possible.
    Ascending,
    Descending,
    /// A mix of all kinds, which is the most likely to pass the grammar's assertions.
    Mixed,
}

/// One attempt to write a large input.
pub struct Largest {
    /// The input, or `None` if the attempt broke an assertion or a limit.
    pub input: Option<Vec<u8>>,
    /// How many steps the attempt took.
    pub effort: usize,
    /// Whether the range of some integer reaches the maximum of C's `int`, which suggests that the
    /// teacher had no limit in mind.
    pub has_open_range: bool,
}

impl Grammar {
    /// Tries to write a large input. `size` chooses each count and length, and is given the
    /// grammar's maximum for it, if there is one.
    pub fn largest(
        &self,
        values: Values,
        seed: u64,
        size: &dyn Fn(Option<usize>) -> usize,
    ) -> Largest {
        let mut style = Style::at_random(&mut ChaCha8Rng::seed_from_u64(seed));
        (style.chooser, style.form, style.precision) = (Some(size), Form::Plain, 6);
        (style.numbers, style.alphabet) = match values {
            Values::Greatest | Values::Ascending | Values::Descending => {
                (Numbers::Max, Alphabet::Last)
            }
            Values::Least => (Numbers::Min, Alphabet::First),
            Values::Uniform => (Numbers::Uniform, Alphabet::Words),
            Values::Mixed => (Numbers::Mixed, Alphabet::Printable),
        };
        let (roles, mut work) = (Roles::of(self), Work::new(STEPS));
        let mut writer = Writer::new(&roles, style);
        writer.draft.limit = MAX_LARGEST_BYTES;
        writer.order = match values {
            Values::Ascending => Some(Order::Ascending),
            Values::Descending => Some(Order::Descending),
            _ => None,
        };
        let is_written = run(self, &mut writer, &mut work).is_ok();
        let (has_open_range, (input, _)) = (writer.has_open_range, writer.finish());
        Largest {
            effort: STEPS - work.left() + input.len(),
            input: Some(input).filter(|input| is_written && self.validate(input).is_ok()),
            has_open_range,
        }
    }
}
