//! Proofs about lists and trees of every size, from a set of abstract heaps that is closed under every step.
//!
//! Such a set covers every state of every run, and no step from it raises an alarm, so no run has a fault. The heaps in
//! which the function has returned then give facts about its result. Where those facts determine the result, they can
//! also prove two programs equivalent.

mod closure;
mod termination;

use std::collections::BTreeMap;

use proofmark_function::{Clause, Fact, Interface};
use proofmark_ir::Program;
use proofmark_model::verdict::Assumption;
use proofmark_product::{Domain, Rejection, Task};
use proofmark_shape::{Effects, Relation, ResultFacts, State, Subject};
use proofmark_smt::Budget;

use crate::{Certificate, Heaps, NO_VALID_INPUT, Proved, Shapes, assumptions};

/// What the heaps of one program show.
struct Behaviour {
    result_facts: ResultFacts,
    effects: Effects,
    ends: bool,
    /// Whether every call leaves the globals as it found them, so that each call is like the first.
    restores_globals: bool,
}

/// The result of a call, as a function of its arguments.
#[derive(PartialEq)]
struct Outcome {
    links: Links,
    /// The constant that every node holds in each written field, by offset.
    written: BTreeMap<u32, i64>,
    returned: Option<i64>,
}

#[derive(PartialEq)]
enum Links {
    Freed,
    Unchanged,
    Reversed,
}

/// Proves the `[shape]` of the submission.
pub fn check_shape(
    task: &Task,
    facts: &[Fact],
    shapes: Shapes,
    budget: &Budget,
) -> Result<Proved, Rejection> {
    if let Some(cause) = &task.submission.order_dependent {
        return Err(cause.clone().into());
    }
    let (interface, admitted) = shapes.admitted(task, budget)?;
    let behaviour = shapes.behaviour(
        interface,
        task.submission,
        &shapes.submission,
        admitted.as_deref(),
        budget,
    )?;
    let Behaviour {
        result_facts,
        effects,
        ends,
        restores_globals,
    } = &behaviour;
    let has_same_nodes = !effects.frees_given && !result_facts.has_new_nodes;
    for fact in facts {
        let (holds, doubt) = match fact {
            Fact::SameNodes => (has_same_nodes, "`same_nodes` may be false"),
            Fact::Unchanged => (
                has_same_nodes && result_facts.is_unchanged,
                "`unchanged` may be false",
            ),
            Fact::Reversed => {
                let is_alone = interface.node_arguments().count() == 1;
                (
                    has_same_nodes && is_alone && result_facts.is_reversed,
                    "`reversed` may be false",
                )
            }
            Fact::Sorted(field) => (
                shapes.precision.key == Some(field.offset as u32) && result_facts.is_sorted,
                "`sorted` may be false",
            ),
            Fact::VisitsAll(field) => {
                let values = result_facts.fields.get(&(field.offset as u32));
                (
                    values.is_none_or(|values| values.sign.implies(Relation::UNEQUAL)),
                    "`visits_all` may be false",
                )
            }
            Fact::Terminates => (*ends, "no argument was found that it ends"),
        };
        if !holds {
            return Err(Rejection::Incomplete(doubt));
        }
    }
    if !restores_globals {
        crate::kept_state::check(task)?;
    }
    Ok(Proved {
        native_runs: Vec::new(),
        assumes: behaviour.assumes()?,
        certificate: Certificate::Shape(shapes.into()),
    })
}

impl Shapes {
    /// Checks the heaps as a proof that the submission is equivalent to the reference.
    pub(crate) fn check(&self, task: &Task, budget: &Budget) -> Result<Vec<Assumption>, Rejection> {
        const OPEN: Rejection = Rejection::Incomplete("the shapes do not fix the result");
        let (interface, admitted) = self.admitted(task, budget)?;
        let behaviour =
            |program, heaps| self.behaviour(interface, program, heaps, admitted.as_deref(), budget);
        let expected = behaviour(task.reference, self.reference.as_ref().ok_or(OPEN)?)?;
        // The abstract heaps leave out the runs that overflow. But an overflow whose value is unused leaves the input
        // valid, so those runs would matter.
        if expected.effects.may_overflow {
            return Err(Rejection::Incomplete("the reference may overflow"));
        }
        let expected = expected.outcome(interface).ok_or(OPEN)?;
        let actual = behaviour(task.submission, &self.submission)?;
        match actual.outcome(interface) == Some(expected) {
            true => actual.assumes(),
            false => Err(OPEN),
        }
    }

    /// The function's interface, and the states in which `requires` has returned, unless the proof ignores `requires`.
    fn admitted<'p>(
        &self,
        task: &Task<'p>,
        budget: &Budget,
    ) -> Result<(&'p Interface, Option<Vec<State>>), Rejection> {
        let (
            Domain::Calls {
                interface,
                contract,
            },
            None,
        ) = (task.domain, task.property)
        else {
            return Err(Rejection::Incomplete("only a function has a shape"));
        };
        let Some((requires, heaps)) = Clause::Requires.find(contract).zip(self.admitted.as_ref())
        else {
            return Ok((interface, None));
        };
        let subject = Subject::new(contract, interface, self.precision);
        let closed = heaps.close(&subject, subject.admitting(requires)?, budget)?;
        // A real run evaluates `requires` on a copy of the arguments, so these states are valid starts only if it
        // changed nothing.
        match closed.effects.frees_given || !closed.effects.written.is_empty() {
            true => Err(Rejection::Incomplete("`requires` changes the arguments")),
            false => Ok((interface, Some(closed.exits))),
        }
    }

    fn behaviour(
        &self,
        interface: &Interface,
        program: &Program,
        heaps: &Heaps,
        admitted: Option<&[State]>,
        budget: &Budget,
    ) -> Result<Behaviour, Rejection> {
        let function = interface.find(program).map_err(Rejection::unsupported)?;
        let subject = Subject::new(program, interface, self.precision);
        let starts = subject.starts(function, admitted)?;
        let start = starts.first().ok_or(NO_VALID_INPUT)?.skeleton.clone();
        let closed = heaps.close(&subject, starts, budget)?;
        if closed.exits.is_empty() {
            return Err(NO_VALID_INPUT);
        }
        let mut result_facts = ResultFacts::default();
        for exit in &closed.exits {
            subject
                .collect_result_facts(exit, &mut result_facts)
                .map_err(Rejection::Incomplete)?;
        }
        let ends = closed.steps.is_some_and(|steps| steps.all_runs_end(budget));
        Ok(Behaviour {
            result_facts,
            restores_globals: (closed.exits.iter())
                .all(|exit| exit.skeleton.has_same_globals(&start)),
            effects: closed.effects,
            ends,
        })
    }
}

impl Behaviour {
    fn assumes(&self) -> Result<Vec<Assumption>, Rejection> {
        assumptions(self.ends, self.effects.may_overflow)
    }

    fn outcome(&self, interface: &Interface) -> Option<Outcome> {
        let Self {
            result_facts,
            effects,
            ..
        } = self;
        // With several lists or trees as arguments, the links alone do not say which nodes end up where.
        let is_kept = !effects.frees_given
            && !result_facts.has_new_nodes
            && interface.node_arguments().count() == 1;
        let links = match () {
            _ if effects.prints => return None,
            _ if !result_facts.has_nodes => Links::Freed,
            _ if is_kept && result_facts.is_unchanged => Links::Unchanged,
            _ if is_kept && result_facts.is_reversed => Links::Reversed,
            _ => return None,
        };
        let written = result_facts
            .fields
            .iter()
            .filter(|(offset, _)| effects.written.contains(offset));
        Some(Outcome {
            links,
            written: written
                .map(|(&offset, values)| Some((offset, values.constant?)))
                .collect::<Option<_>>()?,
            returned: result_facts
                .result
                .map_or(Some(None), |values| values.constant.map(Some))?,
        })
    }
}
