use std::rc::Rc;

use insta::assert_snapshot;
use proofmark_product::{
    Atom, Case, Invariant, Node, Product, Rank, Relation, Schedule, Sign, Sum, Task, follow,
};
use proofmark_smt::{Arithmetic, Solver};
use proofmark_symbolic::{Explorer, Pauses, Role, Spacing};

use super::{Assignment, assignment, budget, check};
use crate::{Alignment, Certificate, Refinement};

const SMALL: &str = "0 <= n && n <= 1000";
const COUNTS_UP: &str =
    "long f(int n) { long s = 0; for (int i = 0; i < n; i++) s += 2; return s; }";
pub(super) const COUNTS_DOWN: &str =
    "long f(int n) { long t = 0; while (n > 0) { t += 2; n--; } return t; }";
pub(super) const MULTIPLIES: &str = "long f(int n) { return 2L * n; }";

/// An invariant in the names of the source, such as `ref.i + sub.n == n`. A bare name is an argument as it was passed.
#[derive(Clone, Copy, Default)]
pub(super) struct Stated {
    /// The runs that are paused in a loop at the node: 0 is the reference, and 1 the submission.
    running: &'static [usize],
    /// A fact that mentions `a[k]` is about every element of the array argument.
    facts: &'static [&'static str],
    cases: &'static [&'static str],
    /// The variable that falls in each step.
    rank: Option<&'static str>,
}

const fn both(facts: &'static [&'static str]) -> Stated {
    Stated {
        running: &[0, 1],
        facts,
        cases: &[],
        rank: None,
    }
}

/// Relates `COUNTS_UP` to `COUNTS_DOWN`.
const TOGETHER: Stated = both(&[
    "ref.i + sub.n == ref.n",
    "ref.s == sub.t",
    "ref.s == ref.i + ref.i",
]);

/// Relates `MULTIPLIES`, which has already returned, to `COUNTS_DOWN`.
pub(super) const ALONE: Stated = Stated {
    running: &[1],
    facts: &[
        "ref.result == sub.t + sub.n + sub.n",
        "0 <= sub.n",
        "0 <= sub.t",
        "ref.result <= 2000",
    ],
    cases: &[],
    rank: Some("sub.n"),
};

/// The index of the node's number that has this name.
fn number(product: &Product, node: &Node, name: &str) -> usize {
    let Task {
        reference,
        submission,
        ..
    } = product.task();
    let mut names = node.cut.origins.iter().map(|origin| {
        let (side, program) = [("ref", reference), ("sub", submission)][origin.run];
        match origin.role {
            Role::Argument(position) => Some(product.parameter_names().remove(position)),
            Role::Register(_, function, register) => {
                let variable = &program.function(function).registers[register.index()];
                Some(format!("{side}.{}", variable.name.as_ref()?))
            }
            Role::Result => Some(format!("{side}.result")),
            _ => None,
        }
    });
    let found = names.position(|own| own.as_deref() == Some(name));
    found.unwrap_or_else(|| panic!("the node has no `{name}`"))
}

/// Parses `SUM == SUM` or `SUM <= SUM`.
fn relation(product: &Product, node: &Node, text: &str) -> Relation {
    let (sign, (left, right)) = match text.split_once(" == ") {
        Some(sides) => (Sign::Zero, sides),
        None => (Sign::NotNegative, text.split_once(" <= ").unwrap()),
    };
    let mut sum = Sum::default();
    for (factor, side) in [(-1, left), (1, right)] {
        for term in side.split(" + ") {
            match (term.parse::<i64>(), term) {
                (Ok(constant), _) => sum.0 += factor * constant,
                (_, "a[k]") => sum
                    .1
                    .push((factor, Atom::Element(0, Sum(0, vec![(1, Atom::Index)])))),
                _ => sum
                    .1
                    .push((factor, Atom::Number(number(product, node, term)))),
            }
        }
    }
    Relation(sum, sign)
}

impl Stated {
    fn at(&self, product: &Product, node: &Node) -> Invariant {
        let facts = |is_quantified| {
            let texts = self
                .facts
                .iter()
                .filter(|text| text.contains("[k]") == is_quantified);
            texts
                .map(|text| relation(product, node, text).into())
                .collect()
        };
        let case = |text: &&str| Case {
            when: vec![relation(product, node, text)],
            movers: self.running.to_vec(),
        };
        Invariant {
            facts: facts(false),
            for_all: facts(true),
            cases: self.cases.iter().map(case).collect(),
            rank: Vec::from_iter(
                self.rank
                    .map(|name| Rank::Falls(number(product, node, name))),
            ),
            ..Invariant::default()
        }
    }

    /// The lockstep alignment that has this invariant. A certificate names a node by a hash of its state, so this walks
    /// the product to learn the names.
    pub(super) fn alignment(&self, assignment: &Assignment, submission: &str) -> Alignment {
        let schedule = Schedule::lockstep(Pauses::Loops);
        let invariants = assignment.with_task(submission, |_, task| {
            let product = Product::new(task, Spacing::Exact).unwrap();
            let (mut solver, anything) = (Solver::new(Arithmetic::Linear, budget()), Rc::default());
            let (mut nodes, mut pending) = (Vec::<Node>::new(), vec![None]);
            while let Some(from) = pending.pop() {
                let mut explorer = Explorer::new(usize::MAX);
                while let Some(mut path) = explorer.next(&mut solver) {
                    let source = from.as_ref().map(|node| (node, &anything));
                    if let Ok(Some(arrival)) = follow(&product, &schedule, source, &mut path)
                        && nodes.iter().all(|node| node.state != arrival.node.state)
                    {
                        nodes.push(arrival.node.clone());
                        pending.push(Some(arrival.node));
                    }
                }
            }
            nodes.retain(|node| node.state.running() == self.running);
            (nodes
                .iter()
                .map(|node| (node.name(), self.at(&product, node))))
            .collect()
        });
        Alignment {
            spacing: Spacing::Exact,
            schedule,
            invariants,
            is_ranked: true,
        }
    }
}

fn align(reference: &'static str, submission: &str, invariant: Stated) -> String {
    let assignment = assignment(SMALL, reference);
    let alignment = invariant.alignment(&assignment, submission);
    check(&assignment, submission, Certificate::Alignment(alignment))
}

#[test]
fn an_inductive_invariant_proves_two_loops_equal() {
    assert_snapshot!(align(COUNTS_UP, COUNTS_DOWN, TOGETHER), @"proved");
}

#[test]
fn every_reachable_node_needs_an_invariant() {
    assert_snapshot!(align(COUNTS_UP, COUNTS_DOWN, Stated::default()), @"a node has no invariant");
}

#[test]
fn the_invariant_must_hold_on_entry() {
    let starts_at_one = COUNTS_DOWN.replace("t = 0", "t = 1");
    assert_snapshot!(align(COUNTS_UP, &starts_at_one, TOGETHER), @"an invariant does not hold");
}

#[test]
fn each_step_must_preserve_the_invariant() {
    let skips_once = COUNTS_DOWN.replace("t += 2", "t += n == 777 ? 0 : 2");
    assert_snapshot!(align(COUNTS_UP, &skips_once, TOGETHER), @"an invariant does not hold");
}

#[test]
fn the_invariant_must_imply_equal_results() {
    let counters_only = both(&["ref.i + sub.n == ref.n"]);
    assert_snapshot!(align(COUNTS_UP, COUNTS_DOWN, counters_only), @"the results may differ");
}

#[test]
fn the_invariant_must_rule_out_faults() {
    let divides = COUNTS_DOWN.replace("n--;", "n--; int unused = 1 / n;");
    assert_snapshot!(align(COUNTS_UP, &divides, TOGETHER), @"DivisionByZero in line 1 of a.c");
}

#[test]
fn the_invariant_must_rule_out_overflow() {
    let narrow = COUNTS_DOWN.replace("long t", "int t");
    assert_snapshot!(align(COUNTS_UP, &narrow, TOGETHER), @"may overflow");
    let bounded = both(&[
        "ref.i + sub.n == ref.n",
        "ref.s == sub.t",
        "ref.s == ref.i + ref.i",
        "ref.n <= 1000",
    ]);
    assert_snapshot!(align(COUNTS_UP, &narrow, bounded), @"proved");
}

#[test]
fn a_quantified_fact_must_hold_for_every_element() {
    let finds = "int f(int *a, int n) { while (n > 0) if (a[--n] == 7) return 1; return 0; }";
    let at_most_9 = both(&["ref.n == sub.n", "sub.n <= n", "a[k] <= 9"]);
    assert_snapshot!(align(finds, finds, at_most_9), @"proved");
    let at_most_8 = both(&["ref.n == sub.n", "sub.n <= n", "a[k] <= 8"]);
    assert_snapshot!(align(finds, finds, at_most_8), @"an invariant does not hold");
}

#[test]
fn a_loop_that_the_submission_runs_alone_needs_a_rank_that_falls() {
    assert_snapshot!(align(MULTIPLIES, COUNTS_DOWN, ALONE), @"proved");
    for rank in [None, Some("sub.t")] {
        let answer = align(MULTIPLIES, COUNTS_DOWN, Stated { rank, ..ALONE });
        assert_eq!(answer, "a loop of the submission may not end");
    }
}

#[test]
fn a_proof_without_ranks_assumes_termination() {
    let doubling = assignment(SMALL, MULTIPLIES);
    let unranked = Certificate::Alignment(Alignment {
        is_ranked: false,
        ..ALONE.alignment(&doubling, COUNTS_DOWN)
    });
    assert_snapshot!(check(&doubling, COUNTS_DOWN, unranked), @"proved, assuming [Termination]");
}

#[test]
fn every_loop_must_have_an_exit() {
    let hangs = "int f(int n) { if (n == 7) for (;;) {} return n; }";
    assert_snapshot!(align(hangs, hangs, both(&[])), @"the programs cannot leave a loop");
}

#[test]
fn some_input_must_be_valid() {
    let always_faulty = "long f(int n) { return 1 / (n - n); }";
    assert_snapshot!(align(always_faulty, COUNTS_DOWN, ALONE), @"no input was shown to be valid");
}

#[test]
fn the_cases_of_a_pdsc_invariant_must_cover_every_state() {
    let pdsc = |cases| {
        let doubling = assignment(SMALL, COUNTS_UP);
        let certificate = Certificate::Pdsc {
            alignment: Stated { cases, ..TOGETHER }.alignment(&doubling, COUNTS_DOWN),
            refinement: Refinement::Elimination,
            initial_predicates: 0,
            added_predicates: 0,
        };
        check(&doubling, COUNTS_DOWN, certificate)
    };
    assert_snapshot!(pdsc(&["sub.n <= 0", "1 <= sub.n"]), @"proved");
    assert_snapshot!(pdsc(&["sub.n <= 0", "2 <= sub.n"]), @"an invariant does not hold");
}
