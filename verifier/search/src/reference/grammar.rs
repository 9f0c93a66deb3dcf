//! Infers the grammars from the tests, and from how the reference reads them. `arguments` and `files` describe those
//! parts, and the rest of this module standard input.
//!
//! Each test becomes a row of tokens. Each token has a site: the place in the reference that reads
//! it (`tokens`), or its column in the test's lines (`layout`). Sites that repeat form a loop,
//! which ends by an earlier count, a sentinel or the end of input (`fold`). Every value stays
//! within what the tests show at its site (`spelling`), and keeps the relations to other values
//! that hold in every test (`relations`, `lists`).

mod arguments;
mod commands;
mod files;
mod fold;
mod layout;
mod lists;
mod patterns;
mod relations;
mod retries;
mod selection;
mod spelling;
mod terms;
mod tokens;

use std::collections::{BTreeMap, BTreeSet};

use proofmark_interp::Form;
use proofmark_ir::{Expr, Program};
use proofmark_model::{Input, InputSource};
use serde::{Deserialize, Serialize};

use commands::Command;
use tokens::{Reading, Sites};

/// Larger tests are left out.
const MOST_BYTES: usize = 1 << 20;
const MOST_PRIMINGS: usize = 8;

/// The most files that get a grammar although no command line names them.
const MOST_UNNAMED_FILES: usize = 3;

/// What native runs of the reference have shown of the tests.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Observed {
    /// The tests that show what valid inputs are like, without the lines in `rejected`.
    pub examples: Vec<Input>,
    /// The lines that the reference asks for again, each with the number of the accepted lines before it.
    pub rejected: Vec<(usize, Vec<u8>)>,
    /// The files that the reference writes.
    pub written: BTreeSet<String>,
    /// Whether any test passes arguments.
    pub has_arguments: bool,
}

/// The text of each part's grammar. `program` is the reference, unless it cannot be analysed.
pub(crate) fn infer(
    program: Option<&Program>,
    observed: &Observed,
) -> Result<BTreeMap<InputSource, String>, String> {
    let keywords = program.map(string_literals).unwrap_or_default();
    let is_plain = |test: &&Input| !test.argv().iter().any(|word| word.contains('\n'));
    let tests = Vec::from_iter(observed.examples.iter().filter(is_plain));
    let (mut texts, mut contents) = (BTreeMap::new(), BTreeMap::new());
    if observed.has_arguments {
        let arguments = arguments::infer(&tests, &keywords, &observed.written);
        texts.insert(InputSource::Arguments, arguments.text);
        contents = arguments.files;
    }
    let (mut unnamed, mut stdins) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::new());
    for &test in &tests {
        if let Input::Program {
            stdin, argv, files, ..
        } = test
        {
            for (path, bytes) in files.iter().filter(|(path, _)| !argv.contains(path)) {
                unnamed.entry(path.as_str()).or_default().push(&bytes[..]);
            }
            if stdin.len() <= MOST_BYTES {
                stdins.entry(&stdin[..]).or_insert(test);
            }
        }
    }
    let are_few = unnamed.len() <= MOST_UNNAMED_FILES;
    for (path, seen) in unnamed
        .into_iter()
        .filter(|(_, seen)| are_few || seen.len() == tests.len())
    {
        contents.entry(path).or_default().extend(seen);
    }
    // Some names stand only for files that are too large to be read here.
    let all = Vec::from_iter(contents.values().flatten().copied());
    for (path, seen) in contents.iter().filter(|_| !all.is_empty()) {
        let seen = if seen.is_empty() { &all } else { seen };
        texts.insert(
            InputSource::File(path.to_string()),
            files::infer(seen, &keywords),
        );
    }
    let filled = Vec::from_iter(stdins.iter().filter(|(stdin, _)| !stdin.is_empty()));
    let has_no_file = |(_, test): &(_, &&Input)| test.file_digests().is_empty();
    if !all.is_empty() && !filled.is_empty() && filled.iter().all(has_no_file) {
        // Standard input takes the place of a file.
        let seen = [Vec::from_iter(stdins.keys().copied()), all].concat();
        texts.insert(InputSource::Stdin, files::infer(&seen, &keywords));
    } else if texts.is_empty() || !filled.is_empty() {
        let inference = Inference {
            program,
            keywords,
            rejected: &observed.rejected,
        };
        texts.insert(InputSource::Stdin, standard_input(&inference, &stdins)?);
    }
    Ok(texts)
}

/// `tests` has one test for each standard input.
fn standard_input(
    inference: &Inference,
    tests: &BTreeMap<&[u8], &Input>,
) -> Result<String, String> {
    if tests.is_empty() {
        return Err("there is no test of at most 1 MiB".into());
    }
    let (stdins, mut sites) = (BTreeSet::from_iter(tests.keys().copied()), Sites::default());
    let readings = tests
        .iter()
        .map(|(stdin, test)| Reading::of(inference.program, stdin, test, &mut sites));
    let readings: Vec<_> = readings.collect();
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

#[derive(Default)]
struct Inference<'p> {
    program: Option<&'p Program>,
    keywords: BTreeSet<Vec<u8>>,
    rejected: &'p [(usize, Vec<u8>)],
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
            commands = retries::with_loops(commands, self.rejected);
            if lacks_empty {
                commands = vec![Command::block("IF(!ISEOF)".into(), commands)];
            }
            selection::grammar(&commands, &inputs, self.program)
        })
    }
}
