//! Matches the output rule's pattern against symbolic output.
//!
//! The matcher is run on every text that an item can print, which terminates because it has few states. If all the
//! texts leave it in the same state, the item passes whole and the solver is not needed. Otherwise the item is split
//! into cases, and the cases that end in the same state share a path. A case whose texts still end in different states
//! is read part by part.

use std::collections::VecDeque;

use proofmark_smt::Formula;

use super::cases::{self, Cases};
use super::matcher::Matcher;
use super::pattern::Pattern;
use super::{Output, numeral};
use crate::printed::{self, Item};
use crate::{Cause, Path, Step};

/// An item whose texts lead to more matcher states than this cannot pass whole.
const MAX_STATES: usize = 24;
/// Up to this many constant bytes after an item are read together with it, since they often eliminate the candidates
/// that differ.
const LOOKAHEAD: usize = 12;

/// One byte out of some ranges, or any number of such bytes.
struct ByteRun {
    ranges: Vec<(u8, u8)>,
    repeats: bool,
}

/// An over-approximation of the texts that `items` can print. `None` if an item has to be split first.
fn texts(items: &[Item]) -> Option<Vec<ByteRun>> {
    let mut byte_runs = Vec::new();
    for item in items {
        let (ranges, repeats): (_, &[bool]) = match item {
            Item::Byte(byte) => {
                let (low, high) = byte.interval().unwrap_or((0, 255));
                (
                    vec![(low.clamp(0, 255) as u8, high.clamp(0, 255) as u8)],
                    &[false],
                )
            }
            Item::Padding(..) => (vec![(b' ', b' ')], &[true]),
            Item::Digits(b'x', _) => (vec![(b'0', b'9'), (b'a', b'f')], &[false, true]),
            Item::Digits(b'X', _) => (vec![(b'0', b'9'), (b'A', b'F')], &[false, true]),
            Item::Digits(..) | Item::Run(..) => (vec![(b'0', b'9')], &[false, true]),
            _ => return None,
        };
        byte_runs.extend(repeats.iter().map(|&repeats| ByteRun {
            ranges: ranges.clone(),
            repeats,
        }));
    }
    Some(byte_runs)
}

fn read_constant(path: &Path, pattern: &Pattern, matcher: &mut Matcher, item: Item) -> Step<()> {
    matcher.read(path, pattern, item.constant(), true)?;
    matcher.end_item(item);
    Ok(())
}

#[derive(PartialEq)]
enum Outcome {
    /// The state after the item and the lookahead.
    Passed(Matcher),
    Parts(Vec<Item>),
}

/// The work of passing one symbolic item through a matcher.
struct Trial<'t> {
    pattern: &'t Pattern,
    before: &'t Matcher,
    item: Item,
    lookahead: Vec<Item>,
    /// A cache from the state right after the item to the state after the lookahead.
    seen: Vec<(Matcher, Matcher)>,
}

impl Trial<'_> {
    /// The state after the item and the lookahead, if it is the same for all these texts.
    fn after(&mut self, path: &Path, byte_runs: &[ByteRun]) -> Step<Option<Matcher>> {
        let mut states = vec![(self.before.clone(), true)];
        for ByteRun { ranges, repeats } in byte_runs {
            let bytes = ranges.iter().flat_map(|&(low, high)| {
                let classes = self.pattern.classes.iter();
                classes.filter_map(move |class| {
                    Some(class.0.max(low)).filter(|&byte| byte <= class.1.min(high))
                })
            });
            let mut pending = if *repeats {
                states.clone()
            } else {
                std::mem::take(&mut states)
            };
            while let Some((state, is_first)) = pending.pop() {
                for byte in bytes.clone() {
                    let mut next = (state.clone(), false);
                    next.0.read(path, self.pattern, Some(byte), is_first)?;
                    if !states.contains(&next) {
                        pending.extend(repeats.then(|| next.clone()));
                        states.push(next);
                    }
                }
                if states.len() > MAX_STATES {
                    return Ok(None);
                }
            }
        }
        let mut ends = Vec::new();
        for (state, _) in states {
            ends.push(self.look_ahead(path, state)?);
        }
        ends.dedup();
        Ok(ends.pop().filter(|_| ends.is_empty()))
    }

    fn look_ahead(&mut self, path: &Path, mut state: Matcher) -> Step<Matcher> {
        state.end_item(self.item);
        if let Some((_, end)) = self.seen.iter().find(|(start, _)| *start == state) {
            return Ok(end.clone());
        }
        let mut end = state.clone();
        for &item in &self.lookahead {
            read_constant(path, self.pattern, &mut end, item)?;
        }
        self.seen.push((state, end.clone()));
        Ok(end)
    }

    /// Like [`Self::after`] for the texts of `parts`, but `None` if a capture is forgotten on the way.
    fn after_whole(&mut self, path: &Path, parts: &[Item]) -> Step<Option<Matcher>> {
        let Some(byte_runs) = texts(parts) else {
            return Ok(None);
        };
        let forgotten =
            |state: &Matcher| state.items().filter(|&item| item == Item::Unknown).count();
        let after = self.after(path, &byte_runs)?;
        Ok(after.filter(|after| forgotten(after) <= forgotten(self.before)))
    }

    /// The outcome in each case. `None` if the item's texts end in different states and it cannot be split.
    fn outcomes(&mut self, path: &Path) -> Step<Option<Cases<Outcome>>> {
        let passed = |after| vec![(true.into(), Outcome::Passed(after))];
        let mut outcomes = Vec::new();
        if let Item::Byte(byte) = self.item {
            for &(low, high) in &self.pattern.classes {
                let when = byte.within((low.into(), high.into()));
                if when.constant() != Some(false) {
                    let mut state = self.before.clone();
                    state.read(path, self.pattern, Some(low), true)?;
                    outcomes.push((when, Outcome::Passed(self.look_ahead(path, state)?)));
                }
            }
        } else if let Some(after) = self.after_whole(path, &[self.item])? {
            outcomes = passed(after);
        } else if let Some(forms) = numeral::forms(path, self.item)? {
            for (when, parts) in forms {
                let after = self.after_whole(path, &parts)?;
                outcomes.push((when, after.map_or(Outcome::Parts(parts), Outcome::Passed)));
            }
        } else {
            let after = texts(&[self.item]).map(|byte_runs| self.after(path, &byte_runs));
            return Ok(after.transpose()?.flatten().map(passed));
        }
        Ok(Some(merged(outcomes)))
    }
}

fn merged(outcomes: Cases<Outcome>) -> Cases<Outcome> {
    let mut groups: Vec<(Vec<Formula>, Outcome)> = Vec::new();
    for (when, outcome) in outcomes {
        match groups.iter_mut().find(|(_, same)| *same == outcome) {
            Some((conditions, _)) => conditions.push(when),
            None => groups.push((vec![when], outcome)),
        }
    }
    // The last case needs no question to the solver, so it should be the one with the longest condition.
    groups.sort_by_key(|(conditions, _)| conditions.len());
    let case = |(conditions, outcome)| (Formula::any(conditions), outcome);
    groups.into_iter().map(case).collect()
}

fn read_all(path: &mut Path, pattern: &Pattern, output: &mut Output, has_ended: bool) -> Step<()> {
    let Output {
        printed,
        matcher,
        stream,
    } = output;
    while let Some(&item) = printed.front() {
        if item.constant().is_some() {
            read_constant(path, pattern, matcher, item)?;
            printed.pop_front();
        } else {
            read_unknown(path, pattern, matcher, printed)?;
        }
        stream.items.extend(matcher.taken.drain(..));
    }
    if has_ended {
        matcher.read(path, pattern, None, true)?;
        stream.items.extend(matcher.taken.drain(..));
    }
    Ok(())
}

fn read_unknown(
    path: &mut Path,
    pattern: &Pattern,
    matcher: &mut Matcher,
    printed: &mut VecDeque<Item>,
) -> Step<()> {
    let constants = printed
        .iter()
        .skip(1)
        .take_while(|item| item.constant().is_some());
    let lookahead: Vec<_> = constants.take(LOOKAHEAD).copied().collect();
    let count = 1 + lookahead.len();
    let mut trial = Trial {
        pattern,
        before: matcher,
        item: printed[0],
        lookahead,
        seen: Vec::new(),
    };
    let Some(outcomes) = trial.outcomes(path)? else {
        return path.fail(Cause::Differs);
    };
    match cases::choose(path, outcomes)? {
        Outcome::Passed(after) => {
            *matcher = after;
            printed.drain(..count);
        }
        Outcome::Parts(parts) => printed::replace(printed, 0, parts),
    }
    Ok(())
}

/// Whether both outputs are certain to have the same remaining matches, given that nothing more is printed.
fn end_alike(path: &mut Path, one: &Output, other: &Output) -> Step<bool> {
    let items = one.printed.iter().zip(&other.printed);
    let same: Option<Vec<_>> = items.map(|(a, &b)| a.same(b, false)).collect();
    let is_comparable = one.printed.len() == other.printed.len()
        && one.matcher == other.matcher
        && !one.matcher.items().any(|item| item == Item::Unknown)
        && one.stream.items.is_empty()
        && other.stream.items.is_empty();
    match same {
        Some(same) if is_comparable => path.entails(Formula::all(same)),
        _ => Ok(false),
    }
}

/// Matches the printed text, and moves the captures into the streams. Returns whether each stream is complete.
pub(super) fn apply(
    path: &mut Path,
    pattern: &Pattern,
    outputs: &mut [&mut Output; 2],
    ended: [bool; 2],
) -> Step<[bool; 2]> {
    if ended == [true; 2] && end_alike(path, outputs[0], outputs[1])? {
        outputs
            .iter_mut()
            .for_each(|output| **output = Output::default());
        return Ok(ended);
    }
    let mut complete = [false; 2];
    for side in if ended[0] { [1, 0] } else { [0, 1] } {
        // The output of a run that has ended is not matched until there is something to compare it with. Matching may
        // fork, and a cut would lose the conditions of those forks.
        if !ended[side] || ended[1 - side] || !outputs[1 - side].stream.items.is_empty() {
            read_all(path, pattern, outputs[side], ended[side])?;
            complete[side] = ended[side];
        }
    }
    Ok(complete)
}
