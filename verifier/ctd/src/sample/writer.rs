//! A tape that writes one sample in a given style.

use num_traits::{Signed, ToPrimitive};
use rand::Rng;

use super::backtracking::{Backtracking, STRINGS};
use super::choices::{Alphabet, Form, Numbers, pick};
use super::guards::{admits, narrowed, source_array};
use super::numbers::{History, Interval};
use super::style::Style;
use super::text::Texts;
use crate::draft::{Draft, Next};
use crate::error::{Stop, fault, reject};
use crate::joined::Joined;
use crate::machine::{Event, Site, Tape};
use crate::numeral::{FloatFormat, fixed, scientific};
use crate::pattern::Pattern;
use crate::roles::{Roles, Trend};
use crate::store::Lookahead;
use crate::syntax::{BigInt, BigRational, Notation, Rounds, Test};
use crate::value::{MAX_DIGITS, Value, power_of_ten};

/// After this many rejected candidates, a value is chosen without regard to the style.
const ATTEMPTS_IN_STYLE: usize = 3;

/// A loop that is running.
struct Loop<'a> {
    /// The condition of a `WHILE`.
    test: Option<&'a Test>,
    planned: usize,
    started: usize,
    in_round: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Order {
    Ascending,
    Descending,
}

pub(super) struct Writer<'a, 'h> {
    roles: &'a Roles<'a>,
    style: Style<'h>,
    pub draft: Draft,
    /// Whether an integer was written whose range reaches the maximum of C's `int`.
    pub has_open_range: bool,
    /// Where set, the numbers and the strings of each list come in this order.
    pub order: Option<Order>,
    /// Where set, candidates come in ascending order, and not at random.
    pub backtracking: Option<&'h mut Backtracking>,
    history: History,
    texts: Texts,
    loops: Vec<Loop<'a>>,
}

/// A value, and how it is spelled.
type Candidate = Option<(Value, Vec<u8>)>;

impl<'a, 'h> Writer<'a, 'h> {
    pub fn new(roles: &'a Roles<'a>, style: Style<'h>) -> Self {
        Self {
            roles,
            style,
            draft: Draft::new(),
            has_open_range: false,
            order: None,
            backtracking: None,
            history: History::default(),
            texts: Texts::default(),
            loops: Vec::new(),
        }
    }

    /// The input, and the largest size in it.
    pub fn finish(self) -> (Joined, usize) {
        (self.draft.text, self.style.largest_size)
    }

    /// Writes the first candidate that passes the guards. `propose` gets the attempt's number.
    fn write_first_valid(
        &mut self,
        site: &mut Site<'_, 'a>,
        mut propose: impl FnMut(&mut Self, &mut Site<'_, 'a>, usize) -> Result<Candidate, Stop>,
    ) -> Result<Value, Stop> {
        // Finding the last unused value of a permutation takes about as many attempts as there are
        // values.
        let taken = site
            .command
            .target()
            .map_or(0, |variable| site.store.values(&variable.name).len());
        let rounds = self.loops.last().map_or(0, |running| running.started);
        let is_guarded = !self.roles.guards(site.command).is_empty();
        let more = 8 * taken.max(if is_guarded { rounds } else { 0 });
        let attempts = match &self.backtracking {
            Some(backtracking) => backtracking.first_candidate()..STRINGS + more,
            None => 0..64 + more,
        };
        for attempt in attempts {
            site.store.work.spend(2)?;
            let Some((value, text)) = propose(self, site, attempt)? else {
                continue;
            };
            site.store.work.spend(value.cost())?;
            if self.draft.admits(&text) && admits(self.roles, site, &value)? {
                self.draft.write(&text)?;
                if let Some(backtracking) = &mut self.backtracking {
                    backtracking
                        .note_written((!self.roles.is_size(site.command)).then_some(attempt));
                }
                return Ok(value);
            }
        }
        reject("no value was found that passes the assertions")
    }

    /// Sometimes suggests a value taken from the grammar: a member of the array that an `INARRAY`
    /// names, or a constant that the variable is compared with.
    fn suggested(&mut self, site: &mut Site, attempt: usize) -> Result<Option<Value>, Stop> {
        if self.backtracking.is_some() {
            return Ok(None);
        }
        if let Some(array) = source_array(self.roles, site) {
            let place = self
                .style
                .random
                .random_range(0..site.store.values(array).len().max(1));
            site.store.work.spend(place / 16)?;
            return Ok(site.store.values(array).nth(place).cloned());
        }
        let Some(name) = site.command.target().map(|variable| variable.name.as_str()) else {
            return Ok(None);
        };
        let chances = match self.ended_by(name) {
            Some(running) if running.started >= running.planned => 1 + attempt,
            _ if self.style.is_large() && attempt < ATTEMPTS_IN_STYLE => return Ok(None),
            _ => 4,
        };
        let compared_constants = self.roles.compared_constants(name);
        Ok(
            (!compared_constants.is_empty() && self.style.one_in(chances))
                .then(|| pick(&mut self.style.random, compared_constants).clone()),
        )
    }

    /// The innermost loop, if its condition reads this variable, as in a list that ends with 0.
    fn ended_by(&self, name: &str) -> Option<&Loop<'a>> {
        self.loops.last().filter(|running| {
            running
                .test
                .is_some_and(|test| test.names().contains(&name))
        })
    }

    /// Whether this value's loop goes on although it got the constants of its test, as `WHILE(x <= 0)` does. Every
    /// other round then tries any value.
    fn is_overdue(&self, site: &Site) -> bool {
        let running = site.command.target().and_then(|it| self.ended_by(&it.name));
        running.is_some_and(|it| {
            it.started > it.planned.saturating_add(2) && it.started.is_multiple_of(2)
        })
    }

    /// Whether `value` might end its loop before the planned number of iterations.
    fn ends_early(&self, site: &Site, value: &Value) -> bool {
        site.command.target().is_some_and(|variable| {
            self.ended_by(&variable.name)
                .is_some_and(|running| running.started < running.planned)
                && self
                    .roles
                    .compared_constants(&variable.name)
                    .contains(value)
        })
    }

    /// If the list is to be sorted, returns the position of this iteration's value in sorted order,
    /// and the list's length. Among nested loops, the longest counts as the list.
    fn rank(&self) -> Option<(usize, usize)> {
        let order = self.order?;
        let list = self.loops.iter().max_by_key(|running| running.planned)?;
        let round = list.started.clamp(1, list.planned.max(1));
        (list.planned > 1).then(|| match order {
            Order::Ascending => (round - 1, list.planned),
            Order::Descending => (list.planned - round, list.planned),
        })
    }

    /// Draws a member of `interval`, which is scaled so that `one` represents the number 1.
    fn number(&mut self, interval: &Interval, one: &BigInt, attempt: usize) -> BigInt {
        if attempt >= ATTEMPTS_IN_STYLE {
            let numbers = if attempt < 12 || attempt.is_multiple_of(8) {
                Numbers::Mixed
            } else {
                Numbers::Uniform
            };
            return interval.draw(numbers, &mut self.style.random);
        }
        if let Some((rank, count)) = self.rank() {
            return &interval.min + (&interval.max - &interval.min) * rank / (count - 1);
        }
        // The largest inputs have too many numbers to remember.
        if self.style.chooser.is_some() {
            return interval.draw(self.style.numbers, &mut self.style.random);
        }
        match self.style.hint(|hint| interval.contains(&(hint * one))) {
            Some(hint) => hint * one,
            None => self.history.next(
                interval,
                self.loops.last().map_or(0, |running| running.planned),
                &mut self.style,
            ),
        }
    }

    /// Narrows `interval` to leave room for the rest of a sorted list. Usually the result is an
    /// even share of the remaining range, since the list would otherwise reach its bound within a
    /// few iterations.
    fn leaving_room(&mut self, Interval { min, max }: Interval, trend: Trend) -> Interval {
        let running = self.loops.last();
        let later = running.map_or(0, |it| it.planned.saturating_sub(it.started));
        let room = (&max - &min - later * trend.least_step).max(BigInt::ZERO);
        let reach = match self.style.one_in(later + 1) {
            true => room.clone(),
            false => (&room / (later + 1) + 1u8).min(room),
        };
        match trend.rises {
            true => Interval {
                max: &min + reach,
                min,
            },
            false => Interval {
                min: &max - reach,
                max,
            },
        }
    }

    fn size(&mut self, interval: &Interval, attempt: usize) -> Option<BigInt> {
        let (min, max) = (
            interval.min.to_u32()? as usize,
            interval.max.to_u32().unwrap_or(u32::MAX),
        );
        let size = self.style.size(min, Some(max as usize));
        let halvings = attempt.saturating_sub(1).min(32);
        (attempt < 24).then(|| (min + ((size - min) >> halvings)).into())
    }

    /// Answers `ISEOF` or `MATCH` so that the loops run for their planned number of iterations.
    fn answer(style: &mut Style, loops: &[Loop], is_eof: bool) -> bool {
        let unfinished = |running: &Loop| running.started < running.planned;
        if is_eof && loops.iter().any(unfinished) {
            return false;
        }
        let deciding = loops.last().filter(|running| !running.in_round);
        match deciding.and_then(|running| Some((running, running.test?))) {
            Some((running, test)) if unfinished(running) => {
                !match_is_negated(test).unwrap_or(false)
            }
            Some((_, test)) if test.atoms().len() == 1 || style.chooser.is_some() => {
                match_is_negated(test).unwrap_or(true)
            }
            _ => style.one_in(2),
        }
    }
}

/// Whether the first `MATCH` of a test, if it has one, stands under an odd number of `!`.
fn match_is_negated(test: &Test) -> Option<bool> {
    match test {
        Test::Match(_) => Some(false),
        Test::Not(inner) => match_is_negated(inner).map(|negated| !negated),
        Test::And(left, right) | Test::Or(left, right) => {
            match_is_negated(left).or_else(|| match_is_negated(right))
        }
        _ => None,
    }
}

impl Lookahead for Writer<'_, '_> {
    fn at_end(&mut self) -> Result<bool, Stop> {
        self.draft.comes_next(&Next::end(), || {
            Ok(Self::answer(&mut self.style, &self.loops, true))
        })
    }

    fn next_is_in(&mut self, bytes: &[u8]) -> Result<bool, Stop> {
        self.draft.comes_next(&Next::one_of(bytes), || {
            Ok(Self::answer(&mut self.style, &self.loops, false))
        })
    }
}

impl<'a> Tape<'a> for Writer<'a, '_> {
    fn literal(&mut self, bytes: &[u8]) -> Result<(), Stop> {
        self.draft.write(bytes)
    }

    fn end(&mut self) -> Result<(), Stop> {
        self.draft.end()
    }

    fn start_part(&mut self) {
        self.draft.start_part();
    }

    fn integer(
        &mut self,
        mut site: Site<'_, 'a>,
        min: &BigInt,
        max: &BigInt,
    ) -> Result<BigInt, Stop> {
        let interval = narrowed(
            self.roles,
            &mut site,
            Interval {
                min: min.clone(),
                max: max.clone(),
            },
        );
        if interval.min > interval.max {
            return reject("no number fits here");
        }
        let interval = match self.roles.trend(site.command) {
            Some(trend) => self.leaving_room(interval, trend),
            None => interval,
        };
        self.has_open_range |= interval.max.to_i32().is_none_or(|max| max >= i32::MAX - 1);
        let is_size = self.roles.is_size(site.command) && !interval.min.is_negative();
        let value = self.write_first_valid(&mut site, |writer, site, attempt| {
            let number = match writer.suggested(site, attempt)? {
                _ if writer.backtracking.is_some() && !is_size => match &interval.min + attempt {
                    number if number > interval.max => return reject("no number is left"),
                    number => number,
                },
                _ if writer.is_overdue(site) => {
                    interval.draw(Numbers::Uniform, &mut writer.style.random)
                }
                Some(Value::Integer(number)) if interval.contains(&number) => number,
                _ => is_size
                    .then(|| writer.size(&interval, attempt))
                    .flatten()
                    .unwrap_or_else(|| writer.number(&interval, &1.into(), attempt)),
            };
            let text = number.to_string().into_bytes();
            Ok(Some((Value::Integer(number), text))
                .filter(|(value, _)| attempt > 16 || !writer.ends_early(site, value)))
        });
        value?.integer()
    }

    fn float(&mut self, mut site: Site<'_, 'a>, format: &FloatFormat) -> Result<BigRational, Stop> {
        let (least, most) = format
            .decimals
            .clone()
            .map_or((0, 400), |decimals| decimals.into_inner());
        if least > MAX_DIGITS {
            return fault("too many decimals");
        }
        let value = self.write_first_valid(&mut site, |writer, site, attempt| {
            // A narrow range may hold no number with few decimals.
            let precision = writer.style.precision + attempt * attempt / 4;
            let precision = precision.min(if format.notation == Notation::Scientific {
                400
            } else {
                most.min(MAX_DIGITS)
            });
            let (min, max) = format.units(precision);
            if min > max {
                return Ok(None);
            }
            let one = power_of_ten(precision);
            let units = match writer.suggested(site, attempt)?.map(Value::number) {
                Some(Ok(number)) => (number * &one).to_integer(),
                _ => writer.number(&Interval { min, max }, &one, attempt),
            };
            let read = |text: String| {
                let (number, length) = format.read(text.as_bytes()).ok()?;
                (length == text.len()).then(|| (Value::Float(number), text.into_bytes()))
            };
            if format.notation != Notation::Fixed && attempt < ATTEMPTS_IN_STYLE {
                let Style {
                    spelling, random, ..
                } = &mut writer.style;
                let unusual = spelling.unusual((&units, precision), (least, most), random);
                if let Some(candidate) = unusual.and_then(read) {
                    return Ok(Some(candidate));
                }
            }
            let text = if format.notation == Notation::Scientific {
                scientific(&units, precision, least, most)
            } else {
                let padding = least.saturating_sub(precision);
                fixed(&(units * power_of_ten(padding)), precision + padding)
            };
            Ok(read(text))
        });
        value?.number()
    }

    fn text(&mut self, mut site: Site<'_, 'a>, pattern: &Pattern) -> Result<Vec<u8>, Stop> {
        let room = self.draft.limit.saturating_sub(self.draft.text.len());
        let lengths = narrowed(
            self.roles,
            &mut site,
            Interval {
                min: 0.into(),
                max: room.into(),
            },
        );
        let Some(lengths) = lengths
            .min
            .to_usize()
            .zip(lengths.max.to_usize())
            .filter(|(least, most)| least <= most)
        else {
            return reject("no string fits here");
        };
        let (alphabet, form) = (self.style.alphabet, self.style.form);
        if let Some((rank, count)) = self.rank() {
            self.style.form = Form::Ranked { rank, count };
        }
        let value = self.write_first_valid(&mut site, |writer, site, attempt| {
            if attempt == ATTEMPTS_IN_STYLE {
                (writer.style.alphabet, writer.style.form) = (Alphabet::Printable, Form::Plain);
            }
            if writer.backtracking.is_some() {
                let rank = attempt.min(STRINGS - 1);
                writer.style.form = Form::Ranked {
                    rank,
                    count: STRINGS,
                };
            }
            let text = match writer.suggested(site, attempt)? {
                Some(Value::String(text))
                    if pattern.find(&text, &mut site.store.work)? == Some(text.len()) =>
                {
                    text
                }
                _ => writer.texts.next(
                    &pattern.hir,
                    lengths,
                    &mut writer.style,
                    &mut site.store.work,
                )?,
            };
            Ok(Some((Value::String(text.clone()), text))
                .filter(|(value, _)| attempt > 16 || !writer.ends_early(site, value)))
        });
        (self.style.alphabet, self.style.form) = (alphabet, form);
        let text = value?.string()?;
        if self.style.chooser.is_none() {
            self.texts.remember(&text);
        }
        Ok(text)
    }

    fn note(&mut self, event: Event<'a>) {
        match (event, self.loops.last_mut()) {
            (Event::Enter(rounds, count), _) => {
                let (test, planned) = match rounds {
                    Rounds::Count(_) => (None, count),
                    Rounds::While(test) => {
                        let limit = Some(count)
                            .filter(|&it| it < usize::MAX && self.style.chooser.is_some());
                        (Some(test), self.style.size(0, limit))
                    }
                };
                self.loops.push(Loop {
                    test,
                    planned,
                    started: 0,
                    in_round: false,
                });
            }
            (Event::RoundStart, Some(running)) => {
                (running.started, running.in_round) = (running.started + 1, true)
            }
            (Event::RoundEnd, Some(running)) => running.in_round = false,
            _ => drop(self.loops.pop()),
        }
    }
}
