use insta::assert_snapshot;
use proofmark_function::Clause;
use proofmark_product::Domain;
use proofmark_shape::{Precision, State, Subject};

use super::{Assignment, answer, assignment, budget, check};
use crate::{Certificate, Heaps, Shapes, check_shape};

const PRECISION: Precision = Precision {
    ghosts: true,
    key: Some(0),
    fine: false,
};

/// A function `f` on lists that has this body.
macro_rules! on_lists {
    ($body:literal) => {
        concat!(
            "struct node { int key; struct node *next; }; void free(void *);
             struct node *f(struct node *list) { struct node *p = 0, *q; ",
            $body,
            " }"
        )
    };
}

const REVERSES: &str =
    on_lists!("while (list) { q = list->next; list->next = p; p = list; list = q; } return p;");
const KEEPS: &str = on_lists!("return list;");

fn reversing() -> Assignment {
    assignment("1", REVERSES)
}

/// The abstract heaps that a function without recursion reaches before any alarm. They are too many to write by hand.
fn heaps(subject: &Subject, mut pending: Vec<State>) -> Heaps {
    let mut states = Vec::<State>::new();
    while let Some(mut state) = pending.pop() {
        if let Some(at) = states
            .iter()
            .position(|known| known.skeleton == state.skeleton)
        {
            if states[at].covers(&state) {
                continue;
            }
            state.join(&states.remove(at));
        }
        if !state.skeleton.has_returned()
            && let Ok(step) = subject.successors(&state, &|_| Vec::new())
        {
            pending.extend(
                step.transitions
                    .into_iter()
                    .map(|transition| transition.state),
            );
        }
        states.push(state);
    }
    Heaps(vec![states])
}

fn shapes(assignment: &Assignment, submission: &str) -> Shapes {
    assignment.with_task(submission, |_, task| {
        let Domain::Calls {
            interface,
            contract,
        } = task.domain
        else {
            unreachable!("the assignment is a function")
        };
        let of = |program| {
            let subject = Subject::new(program, interface, PRECISION);
            heaps(
                &subject,
                subject
                    .starts(interface.find(program).unwrap(), None)
                    .unwrap(),
            )
        };
        let subject = Subject::new(contract, interface, PRECISION);
        let starts = subject
            .admitting(Clause::Requires.find(contract).unwrap())
            .unwrap();
        Shapes {
            precision: PRECISION,
            admitted: Some(heaps(&subject, starts)),
            submission: of(task.submission),
            reference: Some(of(task.reference)),
        }
    })
}

/// The checker's answer to the claim that `submission` has this entry of `[shape] ensures`.
fn ensures(submission: &str, fact: &str) -> String {
    let facts = reversing()
        .contract()
        .interface
        .facts(&[fact.into()])
        .unwrap();
    reversing().with_task(submission, |_, task| {
        answer(check_shape(
            task,
            &facts,
            shapes(&reversing(), submission),
            &budget(),
        ))
    })
}

fn equivalent(assignment: &Assignment, submission: &str) -> String {
    check(
        assignment,
        submission,
        Certificate::Shape(shapes(assignment, submission).into()),
    )
}

#[test]
fn two_functions_that_reverse_every_list_are_equivalent() {
    let submission =
        on_lists!("while ((q = list)) { list = q->next; q->next = p; p = q; } return p;");
    assert_snapshot!(equivalent(&reversing(), submission), @"proved");
    assert_snapshot!(equivalent(&reversing(), KEEPS), @"the shapes do not fix the result");
}

#[test]
fn the_heaps_must_be_closed_under_every_step() {
    let mut shapes = shapes(&reversing(), REVERSES);
    shapes.submission.0[0].retain(|state| !state.skeleton.has_returned());
    let certificate = Certificate::Shape(shapes.into());
    assert_snapshot!(check(&reversing(), REVERSES, certificate), @"a step leads out of the abstract heaps");
}

#[test]
fn no_step_may_raise_an_alarm() {
    let reads_the_head = on_lists!("p = list->next; return list;");
    assert_snapshot!(ensures(reads_the_head, "same_nodes"), @"stops at a pointer that may be null, at line 2 of a.c");
}

#[test]
fn neither_program_may_overflow() {
    let overflows = on_lists!("if (list) { int next = list->key + 1; } return list;");
    assert_snapshot!(equivalent(&assignment("1", KEEPS), overflows), @"may overflow");
    assert_snapshot!(equivalent(&assignment("1", overflows), KEEPS), @"the reference may overflow");
}

#[test]
fn the_precondition_must_not_change_the_arguments() {
    let writing = assignment("!list || (list->key = 1)", KEEPS);
    assert_snapshot!(equivalent(&writing, KEEPS), @"`requires` changes the arguments");
}

#[test]
fn a_fact_must_hold_in_every_final_heap() {
    assert_snapshot!(ensures(REVERSES, "reversed"), @"proved");
    assert_snapshot!(ensures(KEEPS, "reversed"), @"`reversed` may be false");

    assert_snapshot!(ensures(KEEPS, "unchanged"), @"proved");
    assert_snapshot!(ensures(REVERSES, "unchanged"), @"`unchanged` may be false");

    let frees = on_lists!("while ((p = list)) { list = p->next; free(p); } return 0;");
    assert_snapshot!(ensures(REVERSES, "same_nodes"), @"proved");
    assert_snapshot!(ensures(frees, "same_nodes"), @"`same_nodes` may be false");

    assert_snapshot!(ensures(frees, "sorted(key)"), @"proved");
    assert_snapshot!(ensures(KEEPS, "sorted(key)"), @"`sorted` may be false");

    let marks = on_lists!("for (p = list; p; p = p->next) p->key = 1; return list;");
    assert_snapshot!(ensures(marks, "visits_all(key)"), @"proved");
    assert_snapshot!(ensures(KEEPS, "visits_all(key)"), @"`visits_all` may be false");
}

#[test]
fn a_loop_ends_if_each_iteration_uses_up_a_node() {
    let stays = on_lists!("for (p = list; p;) if (p->key) p = p->next; return list;");
    assert_snapshot!(ensures(REVERSES, "terminates"), @"proved");
    assert_snapshot!(ensures(stays, "terminates"), @"no argument was found that it ends");
    assert_snapshot!(ensures(stays, "unchanged"), @"proved, assuming [Termination]");
}
