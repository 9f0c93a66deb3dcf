//! Applies `[late]` to the time at which a submission was handed in.
//!
//! Days follow the clock of the zone: a day after 20:00 is 20:00, also where that is 23 or 25 hours
//! later.

use jiff::civil::DateTime;
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};
use proofmark_model::settings::LatePolicy;

use super::moment::Moment;
use crate::Late;

const DAY_SECONDS: f64 = 86_400.0;

/// An extension of one student's deadline.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Extension {
    /// Days go by the clock, and hours are elapsed time.
    By {
        days: f64,
        hours: f64,
    },
    Until(Moment),
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Unassessable {
    #[error("[late] has no time zone, so `due` cannot be compared with {0}")]
    NoZone(Moment),
    #[error("the calendar does not reach the deadline or the time")]
    OutOfRange,
}

impl From<jiff::Error> for Unassessable {
    fn from(_: jiff::Error) -> Self {
        Self::OutOfRange
    }
}

/// The zone of times without an offset: `[late] zone`, or else the offset of `due`.
struct Clock {
    zone: TimeZone,
    /// Whether either is set. If not, times without an offset can be compared only with each other.
    is_known: bool,
}

#[derive(Clone, Copy)]
struct Deadline {
    at: Timestamp,
    /// The deadline in local time, from which days are counted.
    local: DateTime,
}

/// A local time that the clock shows twice, or skips, is taken in the student's favour.
impl Clock {
    fn exact(&self, moment: Moment) -> Result<Option<Timestamp>, Unassessable> {
        match moment.offset {
            Some(_) if !self.is_known => Err(Unassessable::NoZone(moment)),
            Some(offset) => Ok(Some(offset.to_timestamp(moment.local)?)),
            None => Ok(None),
        }
    }

    fn handed_in(&self, moment: Moment) -> Result<Timestamp, Unassessable> {
        let earlier = || self.zone.to_ambiguous_timestamp(moment.local).earlier();
        Ok(self.exact(moment)?.map_or_else(earlier, Ok)?)
    }

    fn deadline(&self, moment: Moment) -> Result<Deadline, Unassessable> {
        match self.exact(moment)? {
            Some(at) => Ok(self.deadline_at(at)),
            None => Ok(self.local_deadline(moment.local)?),
        }
    }

    fn deadline_at(&self, at: Timestamp) -> Deadline {
        let local = self.zone.to_datetime(at);
        Deadline { at, local }
    }

    fn local_deadline(&self, local: DateTime) -> Result<Deadline, jiff::Error> {
        let at = self.zone.to_ambiguous_timestamp(local).later()?;
        Ok(Deadline { at, local })
    }

    fn after(
        &self,
        mut deadline: Deadline,
        days: f64,
        hours: f64,
    ) -> Result<Deadline, jiff::Error> {
        let seconds = |seconds: f64| SignedDuration::from_secs(seconds.round() as i64);
        if days > 0.0 {
            let local = deadline.local.checked_add(seconds(days * DAY_SECONDS))?;
            deadline = self.local_deadline(local)?;
        }
        if hours > 0.0 {
            deadline = self.deadline_at(deadline.at.checked_add(seconds(hours * 3600.0))?);
        }
        Ok(deadline)
    }
}

/// Computes how late a submission is, if at all. The extension with the latest deadline applies.
pub fn assess(
    policy: &LatePolicy,
    due: Moment,
    extensions: &[Extension],
    handed_in: Moment,
) -> Result<Option<Late>, Unassessable> {
    let named = policy.zone.as_deref().map(TimeZone::get).transpose()?;
    let clock = Clock {
        is_known: named.is_some() || due.offset.is_some(),
        zone: named.unwrap_or(TimeZone::fixed(due.offset.unwrap_or(Offset::UTC))),
    };
    let due = clock.deadline(due)?;
    let mut deadline = due;
    for extension in extensions {
        let extended = match *extension {
            Extension::By { days, hours } => clock.after(due, days, hours)?,
            Extension::Until(moment) => clock.deadline(moment)?,
        };
        deadline = std::cmp::max_by_key(deadline, extended, |it| it.at);
    }
    let grace = SignedDuration::from_mins(policy.grace_minutes.into());
    let counted = clock.handed_in(handed_in)?.checked_sub(grace)?;
    // Changes of the clock add up to about a day at most, so this starts at or below the answer.
    let elapsed = counted.duration_since(deadline.at).as_secs_f64();
    let mut days = (elapsed / DAY_SECONDS - 1.0) as u32;
    while clock.after(deadline, days.into(), 0.0)?.at < counted {
        days += 1;
    }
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

    fn at(text: &str) -> Moment {
        Moment::parse(text).unwrap()
    }

    fn by(days: f64, hours: f64) -> Extension {
        Extension::By { days, hours }
    }

    #[test]
    fn each_begun_day_after_the_deadline_costs() {
        let policy = LatePolicy {
            grace_minutes: 5,
            percent_per_day: 10.0,
            most_days: Some(3),
            ..LatePolicy::default()
        };
        let cost = |time, extensions: &[Extension]| {
            let late = assess(&policy, at("2030-01-31T23:00+01:00"), extensions, at(time));
            late.unwrap().map_or(0.0, |late| late.percent)
        };
        assert_eq!(cost("2030-01-31 23:05", &[]), 0.0);
        assert_eq!(cost("2030-01-31 22:05:01.000000000 Z", &[]), 10.0);
        assert_eq!(cost("2030-01-31 14:05:00 -08:00", &[]), 0.0);
        assert_eq!(cost("2030-02-02", &[]), 30.0);
        assert_eq!(cost("2030-02-03", &[]), 100.0);
        let until = Extension::Until(at("2030-02-02"));
        assert_eq!(cost("2030-02-03", &[by(1.0, 0.0), until]), 10.0);
        assert!(assess(&policy, at("2030-01-31"), &[], at("2030-01-31T10:00Z")).is_err());
    }

    #[test]
    fn days_follow_the_clock_of_the_zone() {
        let policy = LatePolicy {
            zone: Some("America/New_York".into()),
            ..LatePolicy::default()
        };
        // The clocks go forward on 10 March, and back on 3 November, at 2:00.
        for (due, extension, handed_in, days) in [
            ("2030-11-02 20:00", None, "2030-11-03 20:00 -05:00", 1),
            ("2030-11-02 20:00", None, "2030-11-03 20:01", 2),
            ("2030-11-03 00:00 Z", None, "2030-11-04 01:00 Z", 1),
            ("2030-03-09 20:00", None, "2030-03-10 20:30 -04:00", 2),
            ("2030-03-09 20:00", None, "2030-12-09 20:00", 275),
            (
                "2030-11-02 20:00",
                Some(by(7.0, 0.0)),
                "2030-11-09 20:00",
                0,
            ),
            (
                "2030-11-02 20:00",
                Some(by(0.0, 24.0)),
                "2030-11-03 19:30",
                1,
            ),
            ("2030-11-03 01:30", None, "2030-11-03 01:15 -05:00", 0),
            ("2030-11-03 01:30 -04:00", None, "2030-11-03 01:15", 0),
            (
                "2030-11-03 01:30 -04:00",
                None,
                "2030-11-03 01:15 -05:00",
                1,
            ),
            ("2030-03-09 02:30", None, "2030-03-10 03:30", 1),
        ] {
            let late = assess(&policy, at(due), extension.as_slice(), at(handed_in)).unwrap();
            let late = late.and_then(|late| late.days).unwrap_or(0);
            assert_eq!(late, days, "{due} to {handed_in}");
        }
    }
}
