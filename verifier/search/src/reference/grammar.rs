//! Infers `input.ctd` from the tests, and from how the reference reads them.
//!
//! Each test becomes a row of tokens. Each token has a site: the place in the reference that reads
//! it (`tokens`), or its column in the test's lines (`layout`). Sites that repeat form a loop,
//! which ends by an earlier count, a sentinel or the end of input (`fold`). Every value stays
//! within what the tests show at its site (`spelling`), and keeps the relations to other values
//! that hold in every test (`relations`, `lists`).

mod commands;
mod fold;
mod layout;
mod lists;
mod patterns;
mod relations;
mod selection;
mod spelling;
mod terms;
mod tokens;

use std::collections::BTreeSet;

use proofmark_interp::Form;
use proofmark_ir::{Expr, Program};
use proofmark_model::Input;

use commands::Command;
use tokens::{Reading, Sites};

/// Larger tests are left out.
const MOST_BYTES: usize = 1 << 20;
const MOST_PRIMINGS: usize = 8;

/// `program` is the reference, unless it cannot be analysed.
pub(crate) fn infer(program: Option<&Program>, tests: &[Input]) -> Result<String, String> {
    let stdins: BTreeSet<_> = tests
        .iter()
        .filter_map(|test| match test {
            Input::Program { stdin, argv, .. } if argv.is_empty() => Some(&stdin[..]),
            _ => None,
        })
        .filter(|stdin| stdin.len() <= MOST_BYTES)
        .collect();
    if stdins.is_empty() {
        return Err("there is no test that has standard input alone".into());
    }
    let mut sites = Sites::default();
    let readings = stdins
        .iter()
        .map(|stdin| Reading::of(program, stdin, &mut sites));
    let readings: Vec<_> = readings.collect();
    let inference = Inference {
        program,
        keywords: program.map(string_literals).unwrap_or_default(),
    };
    let only = |is_kept: fn(&Reading) -> bool| -> Vec<_> {
        readings.iter().filter(|it| is_kept(it)).cloned().collect()
    };
    // Some tests have truncated or malformed input on purpose. A test is regular if the reference
    // reads all of it and no more.
    let regular = only(|it| !it.meets_end && it.rest.trim_ascii().is_empty());
    let by_any_means = |readings: &[Reading]| inference.by_reads_or_layout(readings, &stdins);
    let filled = only(|it| !it.input.is_empty());
    let as_text = || {
        let lines = layout::readings(&inputs(&filled), true).filter(|_| !has_malformed(&filled));
        inference.explain(&lines?, &stdins)
    };
    by_any_means(&readings)
        .or_else(|| (filled.len() < readings.len()).then(|| by_any_means(&filled))?)
        .or_else(|| (2 * regular.len() >= filled.len()).then(|| by_any_means(&regular))?)
        .or_else(as_text)
        .or_else(|| by_any_means(&regular))
        .ok_or(
            "the tests have no one form that the reference's reads or their lines explain".into(),
        )
}

fn inputs<'t>(readings: &[Reading<'t>]) -> Vec<&'t [u8]> {
    readings.iter().map(|reading| reading.input).collect()
}

/// Whether the reference stops at a word in one test, at a point where it reads a number in
/// another. Inference by layout would mistake that word for a value.
fn has_malformed(readings: &[Reading]) -> bool {
    let mut before_numbers = BTreeSet::new();
    for reading in readings {
        let before = [None]
            .into_iter()
            .chain(reading.tokens.iter().map(|it| Some(it.site)));
        let numbers = before
            .zip(&reading.tokens)
            .filter(|(_, token)| is_number(token.form));
        before_numbers.extend(numbers.map(|(site, _)| site));
    }
    readings.iter().any(|reading| {
        let unread = reading.rest.trim_ascii_start().first();
        unread.is_some_and(|byte| !byte.is_ascii_digit() && *byte != b'-')
            && before_numbers.contains(&reading.tokens.last().map(|token| token.site))
    })
}

fn is_number(form: Form) -> bool {
    matches!(form, Form::Integer | Form::Float)
}

fn forms<'r>(readings: &'r [Reading]) -> impl Iterator<Item = Form> + 'r {
    let tokens = readings.iter().flat_map(|reading| &reading.tokens);
    tokens.map(|token| token.form)
}

/// Whether the reference reads characters or lines, from which it may parse numbers itself.
fn reads_text(readings: &[Reading]) -> bool {
    forms(readings).any(tokens::is_text)
}

fn numbers(readings: &[Reading]) -> usize {
    forms(readings).filter(|&form| is_number(form)).count()
}

fn string_literals(program: &Program) -> BTreeSet<Vec<u8>> {
    let mut literals = BTreeSet::new();
    for global in &program.globals {
        let bytes: Vec<_> = (global.values.iter())
            .filter_map(|(offset, ty, value)| match value {
                Expr::Constant(_, bits @ 1..) if ty.size() == 1 => Some((*offset, *bits as u8)),
                _ => None,
            })
            .collect();
        let strings = bytes.chunk_by(|a, b| a.0 + 1 == b.0);
        literals.extend(strings.map(|string| string.iter().map(|(_, byte)| *byte).collect()));
    }
    literals
}

struct Inference<'p> {
    program: Option<&'p Program>,
    keywords: BTreeSet<Vec<u8>>,
}

impl Inference<'_> {
    fn by_reads_or_layout(&self, readings: &[Reading], tests: &BTreeSet<&[u8]>) -> Option<String> {
        let laid_out =
            layout::readings(&inputs(readings), false).filter(|_| !has_malformed(readings));
        let mut candidates = vec![readings];
        if let Some(laid_out) = &laid_out {
            let has_short_loop = |readings| {
                fold::commands(readings, &self.keywords).map(|it| commands::has_short_loop(&it))
            };
            let is_better = reads_text(readings) && numbers(laid_out) > numbers(readings)
                || has_short_loop(readings) == Some(true)
                    && has_short_loop(laid_out) == Some(false);
            candidates.insert(usize::from(!is_better), laid_out);
        }
        candidates
            .into_iter()
            .find_map(|it| self.explain(it, tests))
    }

    /// A grammar that admits all `readings`, and the empty input too if that is one of the `tests`.
    fn explain(&self, readings: &[Reading], tests: &BTreeSet<&[u8]>) -> Option<String> {
        let inputs = Some(inputs(readings)).filter(|inputs| !inputs.is_empty())?;
        let lacks_empty = tests.contains(&b""[..]) && !inputs.contains(&&b""[..]);
        let primed = tokens::primings(readings)
            .into_iter()
            .take(MOST_PRIMINGS)
            .map(|(first, later)| tokens::merged(readings, first, later));
        let mut variants = [readings.to_vec()].into_iter().chain(primed);
        variants.find_map(|readings| {
            let mut commands = fold::commands(&readings, &self.keywords)?;
            if lacks_empty {
                commands = vec![Command::block("IF(!ISEOF)".into(), commands)];
            }
            selection::grammar(&commands, &inputs, self.program)
        })
    }
}
