//! Compares two outputs by cancelling their common prefix.
//!
//! Equal items always cancel, white space included, so nothing is held back while the outputs agree. White space is
//! dropped only where they differ. Whether the output rule allows that can depend on the text that follows, so the
//! output then gets an [`Obligation`] to print such text. That takes one flag, however much is dropped.

use std::collections::VecDeque;

use proofmark_ir::format::{Style, is_space};
use proofmark_smt::{Formula, Term};

use super::{OutputEquivalence, Spacing, numeral};
use crate::printed::{self, Item};
use crate::{Cause, Path, Step};

/// The text that an output must continue with, unless it ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Obligation {
    /// Blanks up to a line's end.
    LineEnd,
    /// White space, or the end of a capture.
    WordEnd,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Stream {
    pub items: VecDeque<Item>,
    pub obligation: Option<Obligation>,
    /// Whether the items may begin in the middle of a word. It is tracked only if the output rule compares words.
    pub in_word: bool,
}

pub(super) struct Comparison<'c> {
    pub equivalence: &'c OutputEquivalence<'c>,
    /// The reference's stream, and then the submission's.
    pub streams: [&'c mut Stream; 2],
    /// Whether nothing more will be added to each.
    pub complete: [bool; 2],
}

fn is_blank(byte: Term) -> Formula {
    Formula::any(b" \t\r".map(|blank| byte.equals(i128::from(blank))))
}

fn is_white(byte: Term) -> Formula {
    byte.equals(32) | byte.within((9, 13))
}

fn require(path: &mut Path, formula: Formula) -> Step<()> {
    path.require(formula, || Cause::Differs)
}

impl Stream {
    /// Checks items against the obligation, until it is met or no items are left.
    fn discharge(&mut self, path: &mut Path) -> Step<()> {
        while let Some((obligation, &item)) = self.obligation.zip(self.items.front()) {
            match (obligation, item) {
                (Obligation::LineEnd, Item::Byte(byte)) if !path.decide(is_blank(byte))? => {
                    require(path, byte.equals(10))?;
                    self.obligation = None;
                }
                (Obligation::LineEnd, Item::Byte(_) | Item::Padding(..)) => {
                    _ = self.items.pop_front()
                }
                (Obligation::WordEnd, Item::Byte(byte)) => {
                    require(path, is_white(byte))?;
                    self.obligation = None;
                }
                (Obligation::WordEnd, Item::End) => self.obligation = None,
                _ if numeral::refine(path, &mut self.items, 0)? => {}
                _ => return path.fail(Cause::Differs),
            }
        }
        Ok(())
    }

    /// Keeps one byte of each gap between words, so that a loop which prints a gap leaves a bounded backlog.
    fn narrow_gaps(&mut self) {
        let mut in_gap = !self.in_word;
        self.items.retain(|item| {
            let is_gap = item.constant().is_some_and(is_space);
            !(std::mem::replace(&mut in_gap, is_gap) && is_gap)
        });
    }

    /// Whether more digits may directly follow the first item.
    fn may_run_on(&self) -> bool {
        self.items.get(1).is_some_and(|next| match next {
            Item::Byte(byte) => byte.within((48, 57)).constant() != Some(false),
            _ => matches!(next, Item::Number(..) | Item::Digits(..)),
        })
    }
}

impl Comparison<'_> {
    pub fn run(mut self, path: &mut Path) -> Step<()> {
        loop {
            path.spend(1)?;
            for stream in &mut self.streams {
                stream.discharge(path)?;
            }
            match [0, 1].map(|side| self.streams[side].items.front().copied()) {
                [Some(one), Some(other)] => self.step(path, [one, other])?,
                [Some(item), None] if self.complete[1] => self.drop_trailing(path, 0, item)?,
                [None, Some(item)] if self.complete[0] => self.drop_trailing(path, 1, item)?,
                _ => break,
            }
        }
        if self.equivalence.spacing == Spacing::Tokens {
            self.streams.into_iter().for_each(Stream::narrow_gaps);
        }
        Ok(())
    }

    /// Drops this many leading items from each stream, which the output rule treats as equal.
    pub fn cancel(&mut self, counts: [usize; 2], in_word: bool) {
        let has_words = self.has_words();
        for (stream, count) in self.streams.iter_mut().zip(counts) {
            stream.items.drain(..count);
            stream.in_word = in_word && has_words;
        }
    }

    fn has_words(&self) -> bool {
        self.equivalence.spacing == Spacing::Tokens || self.equivalence.tolerance.is_some()
    }

    /// Drops an item that comes after the other output's end.
    fn drop_trailing(&mut self, path: &mut Path, side: usize, item: Item) -> Step<()> {
        let is_ignored = match (self.equivalence.spacing, item) {
            (Spacing::Lines, Item::Byte(byte)) => is_blank(byte) | byte.equals(10),
            (Spacing::Tokens, Item::Byte(byte)) => is_white(byte),
            (Spacing::Lines | Spacing::Tokens, Item::Padding(..)) => true.into(),
            _ => false.into(),
        };
        self.streams[side].items.pop_front();
        require(path, is_ignored)
    }

    /// Cancels, drops or takes apart one of the first items.
    fn step(&mut self, path: &mut Path, fronts: [Item; 2]) -> Step<()> {
        if self.cancel_close_numbers(path, fronts)?
            || self.cancel_equal(path, fronts)?
            || self.drop_space(path, fronts)?
        {
            return Ok(());
        }
        if let [Item::Slice(one, start, a), Item::Slice(other, from, b)] = fronts {
            require(path, start.equals(from) & (one == other).into())?;
            self.cancel([1, 1], true);
            // The rest of the longer slice stays.
            for (side, own, cancelled) in [(0, a, b), (1, b, a)] {
                if path.decide(cancelled.below(own))? {
                    let rest = Item::Slice(one, start + cancelled, own - cancelled);
                    self.streams[side].items.push_front(rest);
                }
            }
            return Ok(());
        }
        let coarseness = |item| match item {
            Item::Slice(..) | Item::Binary(..) => 6,
            Item::Number(spec, _) if spec.width > 0 => 5,
            Item::Padding(..) => 4,
            Item::Number(spec, _) if let Style::Floating(_) = spec.style => 3,
            Item::Number(..) => 2,
            Item::Digits(..) => 1,
            _ => 0,
        };
        let side = usize::from(match fronts {
            [Item::Digits(_, a), Item::Digits(_, b)] => path.decide(a.below(b))?,
            [one, other] => coarseness(one) < coarseness(other),
        });
        if let Some(parts) = numeral::of_whole_float(path, fronts[side])? {
            printed::replace(&mut self.streams[side].items, 0, parts);
        } else if !(self.cancel_spelled(path, side, fronts[side])?
            || numeral::refine(path, &mut self.streams[side].items, 0)?)
        {
            return path.fail(Cause::Differs);
        }
        Ok(())
    }

    fn cancel_equal(&mut self, path: &mut Path, [one, other]: [Item; 2]) -> Step<bool> {
        let Some(same) = one.same(other, self.equivalence.ignore_case) else {
            return Ok(false);
        };
        let may_run_on = self.streams.iter().any(|stream| stream.may_run_on());
        let is_same = match one {
            Item::Byte(_)
                if matches!(self.equivalence.spacing, Spacing::Lines | Spacing::Tokens) =>
            {
                path.entails(same)? || path.decide(same)?
            }
            Item::Padding(..) | Item::Binary(..) => path.entails(same)?,
            // 1 and 23 print what 12 and 3 do.
            Item::Digits(..) if may_run_on => path.entails(same)?,
            Item::Number(spec, _) if may_run_on && matches!(spec.style, Style::Integer(..)) => {
                path.entails(same)?
            }
            _ => require(path, same).map(|()| true)?,
        };
        if is_same {
            let in_word = match one {
                Item::Byte(byte) => self.has_words() && !path.entails(is_white(byte))?,
                Item::Padding(..) => self.streams[0].in_word,
                _ => one != Item::End,
            };
            self.cancel([1, 1], in_word);
        }
        Ok(is_same)
    }

    /// Drops white space that the other output lacks.
    fn drop_space(&mut self, path: &mut Path, fronts: [Item; 2]) -> Step<bool> {
        let spacing = self.equivalence.spacing;
        for (stream, item) in self.streams.iter_mut().zip(fronts) {
            let is_dropped = match (spacing, item, fronts) {
                (Spacing::Lines, Item::Byte(byte), [Item::Byte(_), Item::Byte(_)]) => {
                    path.decide(is_blank(byte))?
                }
                (Spacing::Tokens, Item::Byte(byte), _) if !stream.in_word => {
                    path.decide(is_white(byte))?
                }
                (Spacing::Tokens, Item::Padding(..), _) => !stream.in_word,
                _ => false,
            };
            if is_dropped {
                stream.items.pop_front();
                stream.obligation = (spacing == Spacing::Lines).then_some(Obligation::LineEnd);
                return Ok(true);
            }
        }
        let (Spacing::Tokens, [Item::Byte(a), Item::Byte(b)]) = (spacing, fronts) else {
            return Ok(false);
        };
        require(path, is_white(a) & is_white(b))?;
        self.cancel([1, 1], false);
        Ok(true)
    }

    /// Cancels the number at the front of `side` against the bytes and shorter numbers that spell it in the other
    /// stream.
    fn cancel_spelled(&mut self, path: &mut Path, side: usize, number: Item) -> Step<bool> {
        let others = &mut self.streams[1 - side].items;
        let spelled = match number {
            Item::Digits(b'd', value) => as_digits(path, value, others)?,
            Item::Number(spec, key) if let Some(decimals) = numeral::decimals(spec) => {
                let mut text: Vec<_> = others.iter().map_while(|item| item.constant()).collect();
                let whole = text.iter().take_while(|byte| b"-0123456789".contains(byte));
                text.truncate(whole.count() + decimals + decimals.min(1));
                let keys = numeral::keys_printed_as(path, spec, &text)?;
                // The solver for reals knows only equations of keys.
                let is_zero = |(low, high)| {
                    key.equals(0) & (path.is_exact && (low..=high).contains(&0)).into()
                };
                keys.map(|keys| (text.len(), key.within(keys) | is_zero(keys)))
            }
            _ => None,
        };
        let Some((count, same)) = spelled else {
            return Ok(false);
        };
        require(path, same)?;
        self.cancel(if side == 0 { [1, count] } else { [count, 1] }, true);
        Ok(true)
    }
}

/// Returns how many of `items` together are as long as the digits of `value`, and the condition that they spell those
/// digits. It computes the number that they spell, which is far easier for the solver than splitting `value` into
/// digits.
fn as_digits(
    path: &mut Path,
    value: Term,
    items: &mut VecDeque<Item>,
) -> Step<Option<(usize, Formula)>> {
    let (mut missing, mut count) = (numeral::length(path, value)?, 0);
    let (mut sum, mut are_digits) = (Term::from(0), Vec::new());
    while missing > 0 {
        let (part, length) = match items.get(count).copied() {
            Some(Item::Byte(byte)) => {
                are_digits.push(byte.within((48, 57)));
                (byte - 48.into(), 1)
            }
            Some(Item::Digits(b'd', part)) => (part, numeral::length(path, part)?),
            Some(_) if numeral::refine(path, items, count)? => continue,
            _ => return Ok(None),
        };
        let Some(rest) = missing.checked_sub(length) else {
            return Ok(None);
        };
        sum = sum + part * 10i128.pow(rest).into();
        (missing, count) = (rest, count + 1);
    }
    Ok(Some((count, Formula::all(are_digits) & sum.equals(value))))
}
