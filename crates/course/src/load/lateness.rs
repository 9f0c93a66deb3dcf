//! Times, and what `[late]` makes of them.

use std::fmt;

use jiff::civil::{DateTime, Time};
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;

use crate::Late;
use crate::settings::LatePolicy;

const DAY_SECONDS: f64 = 86_400.0;

/// A time as it was written, which may not say where on Earth.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Moment {
    local: DateTime,
    offset: Option<Offset>,
}

/// Of one student's deadline.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Extension {
    Days(f64),
    Until(Moment),
}

impl Moment {
    /// ISO 8601, also with blanks between its parts. A date alone means the end of that day.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text
            .trim()
            .replace(" UTC", "Z")
            .replacen(' ', "T", 1)
            .replace(' ', "");
        let pieces = Pieces::parse(&text).ok()?;
        let time = pieces.time().unwrap_or(Time::constant(23, 59, 59, 0));
        Some(Self {
            local: pieces
                .date()
                .to_datetime(time.with().subsec_nanosecond(0).build().ok()?),
            offset: pieces.to_numeric_offset(),
        })
    }

    /// Of a date alone.
    pub fn start_of_day(text: &str) -> Option<Self> {
        let moment = Self::parse(text).filter(|_| !text.contains(':'))?;
        Some(Self {
            local: moment.local.start_of_day(),
            ..moment
        })
    }

    /// A time without an offset has that of `due`. Fails where `due` has none and this does.
    fn seconds_after(self, due: Self) -> Result<f64, Self> {
        let apart = match (self.offset, due.offset) {
            (Some(own), Some(other)) => own.seconds() - other.seconds(),
            (Some(_), None) => return Err(self),
            (None, _) => 0,
        };
        Ok(self.local.duration_since(due.local).as_secs_f64() - f64::from(apart))
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pieces = Pieces::from(self.local);
        self.offset
            .map_or(pieces.clone(), |offset| pieces.with_offset(offset))
            .fmt(f)
    }
}

/// The longest of the extensions counts. Fails with a time that cannot be compared with `due`.
pub fn assess(
    policy: &LatePolicy,
    due: Moment,
    extensions: &[Extension],
    handed_in: Moment,
) -> Result<Option<Late>, Moment> {
    let mut allowed = 0.0_f64;
    for extension in extensions {
        allowed = allowed.max(match *extension {
            Extension::Days(days) => days * DAY_SECONDS,
            Extension::Until(moment) => moment.seconds_after(due)?,
        });
    }
    let over = handed_in.seconds_after(due)? - allowed - 60.0 * f64::from(policy.grace_minutes);
    let days = (over / DAY_SECONDS).ceil() as u32;
    let percent = match policy.most_days {
        Some(most) if days > most => 100.0,
        _ => (f64::from(days) * policy.percent_per_day).min(100.0),
    };
    Ok((days > 0).then_some(Late {
        days: Some(days),
        percent,
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_begun_day_after_the_deadline_costs() {
        let policy = LatePolicy {
            due: None,
            grace_minutes: 5,
            percent_per_day: 10.0,
            most_days: Some(3),
        };
        let at = |text| Moment::parse(text).unwrap();
        let cost = |time, extensions: &[Extension]| {
            let late = assess(&policy, at("2030-01-31T23:00+01:00"), extensions, at(time));
            late.unwrap().map_or(0.0, |late| late.percent)
        };
        assert_eq!(cost("2030-01-31 23:05", &[]), 0.0);
        assert_eq!(cost("2030-01-31 22:05:01.000000000 Z", &[]), 10.0);
        assert_eq!(cost("2030-01-31 14:05:00 -08:00", &[]), 0.0);
        assert_eq!(cost("2030-02-02", &[]), 30.0);
        assert_eq!(cost("2030-02-03", &[]), 100.0);
        assert_eq!(
            cost(
                "2030-02-03",
                &[Extension::Days(1.0), Extension::Until(at("2030-02-02"))]
            ),
            10.0
        );
        assert!(assess(&policy, at("2030-01-31"), &[], at("2030-01-31T10:00Z")).is_err());
        assert_eq!(Moment::parse("31/01/2030 10:00"), None);
    }
}
