//! Equality with the reference on lists and trees of every size.
//!
//! The search for a proof is mostly asked directly, so that no witness hides its answer.

use proofmark_checker::{Certificate, Goal, HeapInvariants, Proved, check};
use proofmark_model::Input;
use proofmark_model::settings::Compare;
use proofmark_model::verdict::{Assumption, Proof};
use proofmark_product::{Domain, HeapProduct, Rejection, ResultRange, Strategy, Task, Verdict};
use proofmark_search::{AnalysisInput, prove, prove_on_heaps};
use proofmark_smt::{Arithmetic, Budget, Solver};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::exercises::{CHANGED_LISTS, Class, READ_LISTS, TREES};
use super::mutants::{mutants, setting};
use crate::on_large_stack;

/// Enough for each right program, and less than the method gets by default.
const SECONDS: f64 = 1.5;
const MUTANT_SECONDS: f64 = 0.4;
const RUN_SECONDS: f64 = 0.001;

fn classes() -> impl Iterator<Item = &'static Class> {
    [READ_LISTS, CHANGED_LISTS, TREES].into_iter().flatten()
}

impl Class {
    fn named(name: &str) -> &'static Self {
        classes().find(|class| class.name == name).unwrap()
    }

    fn analysis_input(&self, submission: &str) -> AnalysisInput {
        let mut analysis_input = self.reference.analysis_input(submission);
        analysis_input.settings.output.compare = Compare::Lines;
        analysis_input
    }
}

fn proof(task: &Task, seconds: f64) -> Result<Proved, Rejection> {
    prove_on_heaps(task, &[], &Budget::of_seconds(seconds))
}

fn judge(classes: &[Class]) {
    let mut misjudged = Vec::new();
    for class in classes {
        let mut analysis_input = class.analysis_input(class.reference.source);
        for source in class.right.iter().chain(class.wrong) {
            analysis_input.submission = vec![class.reference.unit(source)];
            let proof = analysis_input.with_task(|task| proof(task, SECONDS));
            let assumes = proof.unwrap().map(|proved| proved.assumes().to_vec());
            let is_expected = match class.right.contains(source) {
                true => assumes == Ok(Vec::new()),
                false => assumes.is_err(),
            };
            if !is_expected {
                misjudged.push(format!("{}: {assumes:?}: {source}", class.name));
            }
        }
    }
    assert_eq!(misjudged, [""; 0]);
}

#[test]
fn only_right_programs_that_read_a_list_are_proved() {
    on_large_stack(|| judge(READ_LISTS));
}

#[test]
fn only_right_programs_that_change_a_list_are_proved() {
    on_large_stack(|| judge(CHANGED_LISTS));
}

#[test]
fn only_right_programs_on_trees_are_proved() {
    on_large_stack(|| judge(TREES));
}

#[test]
fn a_walk_over_the_same_nodes_again_and_again_is_not_shown_to_end() {
    let endless = "int f(N *h) { int n = 0; for (N *p = h; p; p = p->next) n++;
        while (n == 99) for (N *p = h; p; p = p->next); return n; }";
    let analysis_input = Class::named("length").analysis_input(endless);
    let proof = analysis_input.with_task(|task| proof(task, SECONDS));
    assert!(!proof.unwrap().is_ok_and(|it| it.assumes().is_empty()));
}

#[test]
fn a_stored_certificate_is_confirmed_and_a_weakened_one_is_refused() {
    let class = Class::named("size");
    let analysis_input = class.analysis_input(class.right[2]);
    let proved = (analysis_input.with_task(|task| proof(task, SECONDS).unwrap())).unwrap();
    let Certificate::HeapProduct(whole) = proved.certificate().clone() else {
        unreachable!()
    };
    let stored = Proof::from(proved);
    // Another thread numbers its terms differently, as another process would.
    let recheck = |task: &Task| {
        let (statement, budget) = (analysis_input.statement(), Budget::of_seconds(SECONDS));
        let confirmed = statement.check_stored(task, Goal::Behaviour, &stored, None, &budget);
        assert_eq!(confirmed.err(), None);
        let changes: [fn(&mut HeapInvariants); 5] = [
            |it| _ = it.invariants.pop(),
            |it| it.invariants.iter_mut().for_each(Vec::clear),
            |it| (it.invariants.iter_mut().flatten()).for_each(|it| it.signs = [false; 3]),
            |it| it.strategy.results = ResultRange::ZeroOrOne,
            |it| it.strategy.pairs_calls = false,
        ];
        for (index, change) in changes.into_iter().enumerate() {
            let mut changed = whole.clone();
            change(&mut changed);
            let checked = check(task, Certificate::HeapProduct(changed), &budget);
            assert!(checked.is_err(), "{index}");
        }
    };
    on_large_stack(|| analysis_input.with_task(recheck).unwrap());
}

#[test]
fn a_bound_covers_all_values_and_stops_before_the_first_wrong_size() {
    let rare = "int f(N *h) { int n = 0, last = 0; for (; h; h = h->next) {
        if (n == 3 && h->key / 7 == 1234 && last == h->key + 5) return 0; last = h->key; n++; } return n; }";
    let up_to = |task: &Task| {
        let product = HeapProduct::new(task, Strategy::default()).unwrap();
        let budget = Budget::of_seconds(SECONDS);
        let mut solver = Solver::new(Arithmetic::Exact, budget.clone());
        assert_eq!(product.check_up_to(3, &mut solver), Ok(()));
        let Err(Rejection::Input(input)) = product.check_up_to(4, &mut solver) else {
            panic!("no input")
        };
        assert_eq!(task.compare(&input, &budget), Verdict::Wrong);
    };
    let analysis_input = Class::named("length").analysis_input(rare);
    analysis_input.with_task(up_to).unwrap();
}

#[test]
fn a_right_program_that_relies_on_a_count_is_bounded_with_a_size() {
    let counts = "int f(N *h, int k) { int n = 0; for (N *p = h; p; p = p->next) n++;
        for (; n > 0; n--, h = h->next) if (h->key == k) return 1; return 0; }";
    let mut analysis_input = Class::named("contains").analysis_input(counts);
    analysis_input.settings.budget.proof = 4.0;
    let proof = on_large_stack(|| prove(&analysis_input, &[])).proof;
    assert!(
        matches!(proof, Proof::Bounded { ref bound, size: Some(8), .. } if bound.contains("up to 8 nodes each")),
        "{proof:?}"
    );
}

/// The inputs on which a proved mutant is run: all small heaps with three keys, and generated ones.
fn inputs(task: &Task) -> Vec<Input> {
    let Domain::Calls {
        interface,
        contract,
    } = task.domain
    else {
        unreachable!()
    };
    let key = interface.node().and_then(|node| node.fields.first());
    let small = interface.small_heaps(key, 500).inputs;
    let all = small
        .into_iter()
        .chain(interface.samples(contract, 1, 60, &[]));
    all.map(Input::Call)
        .filter(|it| task.domain.admits(it))
        .collect()
}

fn fails(task: &Task, inputs: &[Input], assumes: &[Assumption]) -> bool {
    inputs.iter().any(
        |input| match task.compare(input, &Budget::of_seconds(RUN_SECONDS)) {
            Verdict::Wrong | Verdict::Fault(_) => true,
            Verdict::Slow => {
                assumes.is_empty()
                    && task.compare(input, &Budget::of_seconds(0.05)) == Verdict::Slow
            }
            _ => false,
        },
    )
}

/// Changes the submission or the reference of each proved pair. The checker also gets the certificate of the
/// unchanged pair. Unless `PROOFMARK_TEST_MUTANTS` is set, it takes one mutant of each side of a class's first pair.
#[test]
fn slow_no_mutant_that_fails_on_a_run_is_proved_equal() {
    on_large_stack(|| {
        let seed = setting("PROOFMARK_TEST_SEED").unwrap_or(1);
        let mut random = ChaCha8Rng::seed_from_u64(seed as u64);
        let count = setting("PROOFMARK_TEST_MUTANTS");
        let mut totals = [0; 3];
        for class in classes() {
            for source in class.right.iter().take(count.map_or(1, |_| usize::MAX)) {
                judge_mutants(class, source, count.unwrap_or(1), &mut random, &mut totals);
            }
        }
        let [tried, wrong, proved] = totals;
        println!("{tried} mutants: {wrong} fail on a run, and {proved} are proved");
        assert!(wrong * 3 > tried && proved > 0);
    });
}

fn judge_mutants(
    class: &Class,
    source: &str,
    count: usize,
    random: &mut ChaCha8Rng,
    [tried, wrong, proved]: &mut [usize; 3],
) {
    let mut analysis_input = class.analysis_input(source);
    let original = analysis_input.with_task(|task| (inputs(task), proof(task, SECONDS).unwrap()));
    let (inputs, known) = original.unwrap();
    let pair = [class.reference.source, source];
    for side in 0..2 {
        let mut mutants = mutants(pair[side]);
        mutants.shuffle(random);
        let judged = mutants.iter().filter(|mutant| {
            let mut sources = pair;
            sources[side] = mutant;
            [analysis_input.reference, analysis_input.submission] =
                sources.map(|source| vec![class.reference.unit(source)]);
            let judge = |task: &Task| {
                let budget = Budget::of_seconds(MUTANT_SECONDS);
                let reused = check(task, known.certificate().clone(), &budget);
                let proof = proof(task, MUTANT_SECONDS).or(reused).ok();
                let fails = fails(task, &inputs, proof.as_ref().map_or(&[], Proved::assumes));
                assert!(!fails || proof.is_none(), "proved: {sources:?}");
                *wrong += usize::from(fails);
                *proved += usize::from(proof.is_some());
            };
            analysis_input.with_task(judge).is_ok()
        });
        *tried += judged.take(count).count();
    }
}
