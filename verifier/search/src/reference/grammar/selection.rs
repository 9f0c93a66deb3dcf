//! Chooses which of the facts that hold on every test the grammar asserts.
//!
//! That depends on a fact's [`Support`]. A usual fact is kept. A likely fact is kept unless it
//! leaves the generator too few inputs, and so is a computed bound that rules out some generated
//! input. A weak fact is kept if the reference has undefined behaviour on most of the generated
//! inputs that break it, as on a divisor of zero.

use proofmark_ctd::Grammar;
use proofmark_interp::{self as interp, Ending, Limits};
use proofmark_ir::Program;

use super::commands::{self, Command, Fact, Support};

const SAMPLES: usize = 80;
/// The reference is run only on samples up to this size, and for this many steps.
const MOST_SAMPLE_BYTES: usize = 2000;
const MOST_STEPS: u64 = 100_000;
const MOST_TRIED_FACTS: usize = 40;

fn parsed(commands: &[Command], is_kept: &dyn Fn(&Fact) -> bool) -> Option<Grammar> {
    Grammar::parse(commands::text(commands, is_kept).as_bytes()).ok()
}

/// The grammar's samples, or `None` if the generator misses many of the inputs that exist.
fn plenty(grammar: &Grammar) -> Option<Vec<Vec<u8>>> {
    let samples = grammar.samples(0, SAMPLES);
    (samples.len() >= SAMPLES / 2 || grammar.enumerate(SAMPLES).is_some()).then_some(samples)
}

/// The text of a grammar that admits all `tests`, if the commands give one.
pub(super) fn grammar(
    commands: &[Command],
    tests: &[&[u8]],
    reference: Option<&Program>,
) -> Option<String> {
    let admits_tests = |grammar: &Grammar| tests.iter().all(|test| grammar.validate(test).is_ok());
    let levels = [Some(Support::Likely), Some(Support::Usual), None];
    let (level, mut samples) = levels.into_iter().find_map(|level| {
        let grammar = parsed(commands, &|fact| Some(fact.support) <= level).filter(admits_tests)?;
        let samples = match level {
            Some(Support::Likely) => plenty(&grammar),
            _ => Some(grammar.samples(0, SAMPLES)).filter(|it| !it.is_empty()),
        };
        Some((level, samples?))
    })?;

    let all = commands::facts(commands);
    let of = |support| {
        all.iter()
            .copied()
            .filter(move |fact| fact.support == support)
    };
    let mut kept = Vec::from_iter(all.iter().copied().filter(|it| Some(it.support) <= level));
    let with = |kept: &[&Fact], fact: &Fact| {
        parsed(commands, &|it| it == fact || kept.contains(&it)).filter(admits_tests)
    };
    for fact in of(Support::Computed).take(MOST_TRIED_FACTS) {
        if let Some(narrower) = with(&kept, fact)
            && samples.iter().any(|it| narrower.validate(it).is_err())
            && let Some(fewer) = plenty(&narrower)
        {
            samples = fewer;
            kept.push(fact);
        }
    }

    let limits = Limits {
        steps: MOST_STEPS,
        ..crate::reference::LIMITS
    };
    let is_faulty = |sample: &Vec<u8>| {
        let ending = reference.map(|program| interp::run(program, sample, &[], limits).ending);
        matches!(ending, Some(Ending::Fault(_)))
    };
    let small = samples
        .into_iter()
        .filter(|it| it.len() <= MOST_SAMPLE_BYTES);
    let (mut faulty, sound): (Vec<_>, Vec<_>) = small.partition(is_faulty);
    for fact in of(Support::Weak).take(MOST_TRIED_FACTS) {
        if faulty.is_empty() {
            break;
        }
        let Some(narrower) = with(&kept, fact) else {
            continue;
        };
        let is_admitted = |sample: &Vec<u8>| narrower.validate(sample).is_ok();
        let excluded = |samples: &[Vec<u8>]| samples.iter().filter(|it| !is_admitted(it)).count();
        let (explained, lost) = (excluded(&faulty), excluded(&sound));
        // If the reference fails on most inputs anyway, any fact would seem to explain the
        // failures.
        if explained >= 2 + 2 * lost && faulty.len() - explained < sound.len() - lost {
            faulty.retain(is_admitted);
            kept.push(fact);
        }
    }
    Some(commands::text(commands, &|fact| kept.contains(&fact)))
}
