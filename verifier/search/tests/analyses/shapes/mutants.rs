//! No small change of a proved program stays proved if a run on some small heap shows it wrong.
//!
//! The search for a proof is asked directly, so that no witness hides its answer. The checker also gets the
//! certificate of the unchanged program.

use proofmark_checker::check_shape;
use proofmark_function::{Fact, Inspector};
use proofmark_interp::Ending;
use proofmark_model::Input;
use proofmark_model::verdict::Assumption;
use proofmark_product::{Domain, Side, Task};
use proofmark_smt::Budget;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use regex::Regex;

use super::programs::ALL;

/// The number of mutants of each program, unless `PROOFMARK_TEST_MUTANTS` is set.
const MUTANTS: usize = 25;
const SMALL_HEAPS: usize = 400;
const RUN_SECONDS: f64 = 0.001;
const PROOF_SECONDS: f64 = 0.5;

const GROUPS: [&[&str]; 6] = [
    &["next", "prev"],
    &["left", "right"],
    &["==", "!="],
    &["<", "<=", ">", ">=", "!="],
    &["&&", "||"],
    &["0", "1"],
];

/// Every source that differs in one token, link or statement. Not all of them compile.
pub(super) fn mutants(source: &str) -> Vec<String> {
    let all = |pattern| {
        Regex::new(pattern)
            .unwrap()
            .find_iter(source)
            .collect::<Vec<_>>()
    };
    let mut pointers = vec!["NULL"];
    pointers.extend(all(r"\*\w+").iter().map(|name| &name.as_str()[1..]));
    let mut edits = Vec::new();
    for token in all(r"\w+|->|[<>=!]=|&&|\|\||\S") {
        let groups = GROUPS.into_iter().chain([&pointers[..]]);
        let others = groups
            .filter(|group| group.contains(&token.as_str()))
            .flatten();
        edits.extend(others.map(|other| (token.range(), other.to_string())));
    }
    for link in all(r"->(next|prev|left|right)") {
        edits.extend([0, 2].map(|times| (link.range(), link.as_str().repeat(times))));
    }
    let statements = all(r"[^;{}]+;");
    edits.extend(statements.iter().map(|it| (it.range(), ";".into())));
    for pair in statements
        .windows(2)
        .filter(|pair| pair[0].end() == pair[1].start())
    {
        let swapped = [pair[1].as_str(), pair[0].as_str()].concat();
        edits.push((pair[0].start()..pair[1].end(), swapped));
    }
    let edited = edits
        .into_iter()
        .map(|(range, text)| [&source[..range.start], &text, &source[range.end..]].concat());
    let mut mutants: Vec<_> = edited.filter(|mutant| mutant != source).collect();
    mutants.sort();
    mutants.dedup();
    mutants
}

/// Whether some small heap shows a failure, other than an endless run where that is `excused`.
fn fails(task: &Task, facts: &[Fact], excused: &[Assumption]) -> bool {
    let Domain::Calls {
        interface,
        contract,
    } = task.domain
    else {
        unreachable!()
    };
    let inspector = Inspector {
        interface,
        contract,
        facts,
        draws: false,
    };
    let key = interface.node().and_then(|node| node.fields.first());
    let mut admitted = interface.small_heaps(key, SMALL_HEAPS).inputs;
    admitted.retain(|args| task.domain.admits(&Input::Call(args.clone())));
    admitted.iter().any(|args| {
        let seen = task.inspect(
            inspector,
            Side::Submission,
            args,
            &Budget::of_seconds(RUN_SECONDS),
        );
        match seen.run.ending {
            Ending::Exit(_) => seen.flaw.is_some(),
            Ending::Exhausted => !excused.contains(&Assumption::Termination),
            _ => true,
        }
    })
}

#[test]
fn slow_no_mutant_that_fails_on_a_small_heap_is_proved() {
    crate::on_large_stack(judge_mutants);
}

pub(super) fn setting(name: &str) -> Option<usize> {
    std::env::var(name).ok().map(|text| text.parse().unwrap())
}

fn judge_mutants() {
    let mut random = ChaCha8Rng::seed_from_u64(setting("PROOFMARK_TEST_SEED").unwrap_or(1) as u64);
    let count = setting("PROOFMARK_TEST_MUTANTS").unwrap_or(MUTANTS);
    let (mut tried, mut wrong, mut proved) = (0, 0, 0);
    for exercise in ALL {
        let mut analysis_input = exercise.analysis_input(exercise.source);
        let original = analysis_input.with_task(|task| {
            assert!(
                !fails(task, &exercise.facts(task), &[]),
                "{}",
                exercise.source
            );
            exercise.proof(task, PROOF_SECONDS)
        });
        let (known, _) = original.unwrap().unwrap();
        let mut mutants = mutants(exercise.source);
        mutants.shuffle(&mut random);
        let mut judge = |task: &Task, mutant: &str| {
            let facts = exercise.facts(task);
            let found = exercise
                .proof(task, PROOF_SECONDS)
                .ok()
                .map(|(_, assumed)| assumed);
            let reused = check_shape(
                task,
                &facts,
                known.clone(),
                &Budget::of_seconds(PROOF_SECONDS),
            );
            let reused = reused.ok().map(|proved| proved.assumes().to_vec());
            for assumed in found.iter().chain(&reused) {
                assert!(
                    !fails(task, &facts, assumed),
                    "proved, assuming {assumed:?}: {mutant}"
                );
            }
            wrong += usize::from(fails(task, &facts, &[]));
            proved += usize::from(found.is_some());
        };
        let judged = mutants.iter().filter(|mutant| {
            analysis_input.submission = vec![exercise.unit(mutant)];
            analysis_input.with_task(|task| judge(task, mutant)).is_ok()
        });
        tried += judged.take(count).count();
    }
    println!("{tried} mutants: {wrong} fail on a small heap, and {proved} are proved");
    assert!(wrong * 2 > tried && proved > 0);
}
