//! Cancels printed numbers that differ by no more than `float_tolerance` allows.
//!
//! The output rule reads a number only if it is a whole word. So the number must start a word, and afterwards each
//! output has the obligation to end that word.

use proofmark_ir::Int;
use proofmark_ir::format::{Style, is_space};

use super::compare::{Comparison, Obligation};
use super::numeral;
use crate::printed::Item;
use crate::{Path, Step, float};

/// A margin for the rounding error when the output rule parses two numbers and subtracts them.
const MARGIN: f64 = 1e-15;

/// The most that rounding to this many decimals moves a number.
fn half_unit(decimals: usize) -> f64 {
    0.5 * 0.1f64.powi(decimals as i32)
}

impl Comparison<'_> {
    pub fn cancel_close_numbers(&mut self, path: &mut Path, fronts: [Item; 2]) -> Step<bool> {
        let Some(tolerance) = self
            .equivalence
            .tolerance
            .filter(|_| !self.streams[0].in_word)
        else {
            return Ok(false);
        };
        let counts = match [0, 1].map(|side| self.constant_word(side)) {
            [Some(expected), Some(actual)]
                if self.equivalence.rule.same_text(&expected, &actual) =>
            {
                [expected.len(), actual.len()]
            }
            _ if are_close(path, fronts, tolerance)? => [1, 1],
            _ => return Ok(false),
        };
        self.cancel(counts, true);
        for stream in &mut self.streams {
            stream.obligation = Some(Obligation::WordEnd);
        }
        Ok(true)
    }

    /// The word that `side` begins with, if all of it is known.
    fn constant_word(&self, side: usize) -> Option<Vec<u8>> {
        let items = &self.streams[side].items;
        let bytes = items.iter().map_while(|item| item.constant());
        let word: Vec<_> = bytes.take_while(|&byte| !is_space(byte)).collect();
        let has_ended = items.get(word.len()).map_or(self.complete[side], |&next| {
            next == Item::End || next.constant().is_some()
        });
        (has_ended && !word.is_empty()).then_some(word)
    }
}

/// Whether two conversions differ, and are certain to print numbers within `tolerance` of each other.
fn are_close(path: &mut Path, fronts: [Item; 2], tolerance: f64) -> Step<bool> {
    let [Item::Number(one, a), Item::Number(other, b)] = fronts else {
        return Ok(false);
    };
    let allows = |error: f64| error * (1.0 + 1e-9) + MARGIN <= tolerance;
    let integer = numeral::plain(Style::Integer(Int::I64, b'd'), None);
    let (key, whole) = match (numeral::decimals(one), numeral::decimals(other)) {
        (Some(p), Some(q)) => {
            // Let one value be printed at both precisions. The finer one can print both ends of the interval that the
            // coarser one rounds to one number, so its result stays within that interval.
            let is_one_value =
                p != q && allows(half_unit(p.min(q))) && path.entails(a.equals(b))?;
            let narrowed = allows(half_unit(p) + half_unit(q) + float::NARROWING_ERROR)
                && (float::is_narrowed(path, a, b)? || float::is_narrowed(path, b, a)?);
            return Ok(is_one_value || narrowed);
        }
        (Some(_), None) if other == integer => (a, b),
        (None, Some(_)) if one == integer => (b, a),
        _ => return Ok(false),
    };
    match float::integer_within(path, key, i128::MAX)? {
        Some(converted) => path.entails(converted.equals(whole)),
        None => Ok(false),
    }
}
