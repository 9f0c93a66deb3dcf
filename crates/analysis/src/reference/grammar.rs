//! Infers `input.ctd` from how the reference reads the tests.
//!
//! Each test becomes a row of tokens, by the sites that read them. Sites that repeat are a loop, whose count is explained by
//! earlier numbers, a sentinel or the end. Every value stays within what the tests show at its site.

mod fold;
mod spelling;
mod tokens;

use std::collections::BTreeSet;

use proofmark_course::Input;
use proofmark_ctd::Grammar;
use proofmark_function::hints;
use proofmark_ir::Program;

use tokens::{Reading, Sites};

/// Larger tests are left out.
const MOST_BYTES: usize = 1 << 20;
const MOST_PRIMINGS: usize = 8;

pub(super) fn infer(program: &Program, tests: &[Input]) -> Result<String, String> {
    let stdins: BTreeSet<_> = tests
        .iter()
        .filter_map(|test| match test {
            Input::Program { stdin, argv } if argv.is_empty() => Some(&stdin[..]),
            _ => None,
        })
        .collect();
    let mut sites = Sites::default();
    let readings = stdins
        .iter()
        .filter(|stdin| stdin.len() <= MOST_BYTES)
        .map(|stdin| Reading::of(program, stdin, &mut sites));
    let readings = readings.collect::<Result<Vec<_>, _>>()?;
    if readings.is_empty() {
        return Err("there is no test that has standard input alone".into());
    }
    let constants = hints(program);
    // Some tests show what a program does with input that is cut short or malformed.
    let is_regular = |it: &&Reading| !it.meets_end && it.rest.trim_ascii().is_empty();
    let filled: Vec<_> = readings
        .iter()
        .filter(|it| !it.input.is_empty())
        .cloned()
        .collect();
    let regular: Vec<_> = readings.iter().filter(is_regular).cloned().collect();
    let or_nothing = |text: String| fold::block("IF(!ISEOF)", &text).trim_start().into();
    explain(&readings, &constants)
        .or_else(|| explain(&filled, &constants).map(or_nothing))
        .or_else(|| explain(&regular, &constants))
        .ok_or("the tests have no one form that the reference's reads explain".into())
}

/// A grammar that admits them all.
fn explain(readings: &[Reading], constants: &[i64]) -> Option<String> {
    let primed = tokens::primings(readings)
        .into_iter()
        .take(MOST_PRIMINGS)
        .map(|(first, later)| tokens::merged(readings, first, later));
    let drafts = [readings.to_vec()]
        .into_iter()
        .chain(primed)
        .flat_map(|readings| [constants, &[]].map(|constants| fold::grammar(&readings, constants)));
    let admits_all = |text: &String| {
        Grammar::parse(text.as_bytes())
            .is_ok_and(|grammar| readings.iter().all(|it| grammar.validate(it.input).is_ok()))
    };
    drafts
        .flatten()
        .find(admits_all)
        .filter(|_| !readings.is_empty())
}
