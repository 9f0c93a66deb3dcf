//! Dates and times, as people, spreadsheets and exports write them.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::LazyLock;

use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;
use regex::{Captures, Regex};

use crate::folded;

pub const END_OF_DAY: Time = Time::constant(23, 59, 59, 0);

const MONTHS: &str =
    "january february march april may june july august september october november december";

static SPELLING: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x-u)
        ^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s)?
        (?: (?<a>\d{1,4})(?<separator>[-./])\s?(?<b>\d{1,2})[-./]\s?(?<c>\d{1,4})\.?
          | (?<day1>\d{1,2})(?:st|nd|rd|th|\.)?[-\s](?:of\s)?(?<month1>[a-z]{3,9})\.?,?
            (?:[-\s](?<year1>\d{4})|-(?<short_year>\d\d))
          | (?<month2>[a-z]{3,9})\.?\s(?<day2>\d{1,2})(?:st|nd|rd|th)?,?\s(?<year2>\d{4}) )
        (?: (?:t|,?\s(?:at\s|-\s)?)
            (?<hour>\d{1,2})(?:[:.h](?<minute>\d\d)(?:[:.](?<second>\d\d)(?:[.,]\d+)?)?)?
            \s?(?:(?<half>[ap])\.?\s?m\.?|uhr|h)?
            \s?(?<utc>z|utc|gmt)?
            \s?(?:(?<sign>[-+])(?<offset_hours>\d{1,2})(?::?(?<offset_minutes>\d\d))?)? )?$";
    Regex::new(pattern).expect("it is a regex")
});

/// A time as it was written, which may not say where on Earth.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Moment {
    pub local: DateTime,
    pub offset: Option<Offset>,
}

/// Which of a date's three numbers comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum First {
    Day,
    Month,
    Year,
}

/// The dates that a text may mean. The order is `None` if the spelling is unambiguous.
type Dates = Vec<(Option<First>, Date)>;

fn number(parts: &Captures, name: &str) -> Option<i16> {
    parts.name(name)?.as_str().parse().ok()
}

fn date(year: &str, month: &str, day: &str) -> Option<Date> {
    let century = match year.len() {
        2 => 2000,
        4 => 0,
        _ => return None,
    };
    let year = century + year.parse::<i16>().ok()?;
    Date::new(year, month.parse().ok()?, day.parse().ok()?).ok()
}

fn dates(parts: &Captures) -> Dates {
    let text = |names: &[&str]| {
        names
            .iter()
            .find_map(|name| Some(parts.name(name)?.as_str()))
    };
    let fixed = if let [Some(a), Some(b), Some(c)] = [text(&["a"]), text(&["b"]), text(&["c"])] {
        if a.len() == 4 {
            date(a, b, c)
        } else if &parts["separator"] == "." {
            date(c, b, a)
        } else {
            let orders = [
                (First::Day, date(c, b, a)),
                (First::Month, date(c, a, b)),
                (First::Year, date(a, b, c).filter(|_| b.len() == 2)),
            ];
            let possible = orders.into_iter();
            return Vec::from_iter(possible.filter_map(|(first, date)| Some((Some(first), date?))));
        }
    } else {
        let name = text(&["month1", "month2"]).unwrap_or_default();
        let month = MONTHS.split(' ').position(|month| month.starts_with(name));
        month.and_then(|month| {
            let year = text(&["year1", "year2", "short_year"])?;
            date(year, &(month + 1).to_string(), text(&["day1", "day2"])?)
        })
    };
    Vec::from_iter(fixed.map(|date| (None, date)))
}

/// `unstated` is the time to use if the text has only a date.
fn moment(parts: &Captures, date: Date, unstated: Time) -> Option<Moment> {
    let (minute, second) = (
        number(parts, "minute"),
        number(parts, "second").unwrap_or(0),
    );
    let at = |hour: i16| {
        let time = Time::new(hour as i8, minute.unwrap_or(0) as i8, second as i8, 0);
        Some(date.to_datetime(time.ok()?))
    };
    let local = match (number(parts, "hour"), parts.name("half")) {
        (None, _) => date.to_datetime(unstated),
        (Some(hour @ 1..=12), Some(half)) => at(hour % 12 + 12 * i16::from(half.as_str() == "p"))?,
        (Some(24), None) if (minute, second) == (Some(0), 0) => at(0)?.tomorrow().ok()?,
        (Some(hour), None) if minute.is_some() => at(hour)?,
        _ => return None,
    };
    let offset = match number(parts, "offset_hours") {
        Some(hours) => {
            let minutes = i32::from(60 * hours + number(parts, "offset_minutes").unwrap_or(0));
            let sign = if &parts["sign"] == "-" { -1 } else { 1 };
            Some(Offset::from_seconds(sign * 60 * minutes).ok()?)
        }
        None => parts.name("utc").map(|_| Offset::UTC),
    };
    Some(Moment { local, offset })
}

/// The rarer forms of ISO 8601, such as `20300131T2359`.
fn iso(text: &str, unstated: Time) -> Option<Moment> {
    let pieces = Pieces::parse(text).ok()?;
    let (time, offset) = (pieces.time(), pieces.to_numeric_offset());
    let time = time.unwrap_or(unstated).with().subsec_nanosecond(0).build();
    let local = pieces.date().to_datetime(time.ok()?);
    let loses_zone = pieces.time_zone_annotation().is_some() && offset.is_none();
    (!loses_zone).then_some(Moment { local, offset })
}

fn readings(text: &str, unstated: Time) -> Vec<(Option<First>, Moment)> {
    let plain = Vec::from_iter(folded(text).split_whitespace().map(String::from)).join(" ");
    let mut readings = Vec::new();
    if let Some(parts) = SPELLING.captures(&plain) {
        let reading = |(first, date)| Some((first, moment(&parts, date, unstated)?));
        readings.extend(dates(&parts).into_iter().filter_map(reading));
    }
    if readings.is_empty() {
        readings.extend(iso(text.trim(), unstated).map(|moment| (None, moment)));
    }
    readings
}

/// Why a text is not read as a time.
#[derive(Debug, PartialEq)]
pub enum Unclear {
    NoDate,
    /// The text may mean either date.
    Ambiguous(Date, Date),
    /// A spreadsheet's count of days, whose day 0 depends on the spreadsheet.
    Serial,
}

impl fmt::Display for Unclear {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoDate => write!(f, "is not a date and time"),
            Self::Ambiguous(one, other) => {
                write!(f, "is an ambiguous date, which may be {one} or {other}")
            }
            Self::Serial => write!(
                f,
                "is not a date, but may be a spreadsheet's number for one"
            ),
        }
    }
}

/// The orders of day, month and year that fit all the dates of one column. `13/02/2030` shows how `01/02/2030` is meant.
pub struct DateOrder(BTreeSet<First>);

impl DateOrder {
    pub fn of<'a>(column: impl IntoIterator<Item = &'a str>) -> Self {
        let mut possible = BTreeSet::from([First::Day, First::Month, First::Year]);
        for text in column {
            let readings = readings(text, END_OF_DAY);
            let own = Vec::from_iter(readings.into_iter().filter_map(|(first, _)| first));
            possible.retain(|first| own.is_empty() || own.contains(first));
        }
        Self(possible)
    }

    /// `unstated` is the time to use if the text has only a date.
    pub fn read(&self, text: &str, unstated: Time) -> Result<Moment, Unclear> {
        let mut readings = readings(text, unstated);
        // In a column that mixes orders, each date is read on its own.
        if !self.0.is_empty() {
            readings.retain(|(first, _)| first.is_none_or(|first| self.0.contains(&first)));
        }
        let Some(&(_, moment)) = readings.first() else {
            let whole = text.split(['.', ',']).next().unwrap_or_default();
            let is_serial = whole.len() == 5 && whole.parse::<u32>().is_ok();
            return Err(if is_serial {
                Unclear::Serial
            } else {
                Unclear::NoDate
            });
        };
        match readings.iter().find(|(_, other)| *other != moment) {
            Some((_, other)) => Err(Unclear::Ambiguous(moment.local.date(), other.local.date())),
            None => Ok(moment),
        }
    }
}

impl Moment {
    /// A date alone means the end of that day.
    pub fn parse(text: &str) -> Result<Self, Unclear> {
        DateOrder::of([]).read(text, END_OF_DAY)
    }

    /// Whether any reading of `text` has a later local time than this moment.
    pub fn may_precede(&self, text: &str) -> bool {
        let readings = readings(text, END_OF_DAY);
        readings.iter().any(|(_, other)| other.local > self.local)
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn read(text: &str) -> String {
        Moment::parse(text).map_or_else(|unclear| unclear.to_string(), |it| it.to_string())
    }

    #[test]
    fn times_and_offsets_are_read_as_written() {
        for (text, meant) in [
            ("2030-02-01", "2030-02-01T23:59:59"),
            ("20300201T1000", "2030-02-01T10:00:00"),
            ("1st of Sept. 2030 at 5 p.m.", "2030-09-01T17:00:00"),
            ("Feb 1, 2030 12:05\u{202f}AM", "2030-02-01T00:05:00"),
            ("1. 2. 2030, 22.15 Uhr", "2030-02-01T22:15:00"),
            ("2030-01-31 24:00", "2030-02-01T00:00:00"),
            ("2030-02-01 10:00:07.123 UTC", "2030-02-01T10:00:07+00:00"),
            ("2030/2/1 9:00 GMT-5", "2030-02-01T09:00:00-05:00"),
            ("2030-02-01 09:00:00 +0530", "2030-02-01T09:00:00+05:30"),
        ] {
            assert_eq!(read(text), meant, "{text}");
        }
    }

    #[test]
    fn what_only_a_guess_could_read_is_refused() {
        for (text, cause) in [
            ("01/02/2030 10:00", "2030-02-01 or 2030-01-02"),
            ("31/01/30", "2030-01-31 or 2031-01-30"),
            ("47515.41", "spreadsheet's number"),
            ("1 Feb 10", "not a date"),
            ("30.02.2030", "not a date"),
            ("2030-02-01 13:00 PM", "not a date"),
            ("2030-02-01 10:00 CST", "not a date"),
            ("2030-02-01T10:00[Asia/Tokyo]", "not a date"),
        ] {
            assert!(read(text).contains(cause), "{text}: {}", read(text));
        }
        let mixed = DateOrder::of(["13/02/2030", "02/13/2030"]);
        assert!(mixed.read("01/02/2030", END_OF_DAY).is_err());
        assert!(mixed.read("13/02/2030", END_OF_DAY).is_ok());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_column_is_read_in_each_usual_format(day in 0..20_000_i64, minute in 0..1440_i64) {
            let telling = jiff::civil::datetime(2032, 1, 25, 0, 0, 0, 0);
            let local = telling + jiff::SignedDuration::from_mins(1440 * day + minute);
            for format in [
                "%F %R", "%Y/%m/%d %T", "%d.%m.%Y %R", "%d.%m.%y %R", "%d/%m/%Y %R", "%d-%m-%Y %Hh%M",
                "%-m/%-d/%Y %-I:%M %p", "%-m/%-d/%y %-H:%M", "%A, %-d %B %Y, %-I:%M %p", "%b %-d, %Y %R", "%d-%b-%y %R",
            ] {
                let [other, text] = [telling, local].map(|it| it.strftime(format).to_string());
                let read = DateOrder::of([&*other, &*text]).read(&text, END_OF_DAY);
                prop_assert_eq!(read, Ok(Moment { local, offset: None }), "{}", text);
            }
        }
    }
}
