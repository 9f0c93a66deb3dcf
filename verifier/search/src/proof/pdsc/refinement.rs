//! Finds the transition that makes an abstract counterexample spurious.
//!
//! It walks back from the alarm, and keeps the bad states: those from which the rest of the run can
//! follow. If the previous step cannot reach any of them, the abstraction has lost information
//! there, and a new predicate must restore it.

use proofmark_product::{Rejection, Sign};
use proofmark_smt::{Formula, Solver};
use proofmark_symbolic::Cut;

use super::abstraction::{Abstraction, Transition};
use super::composition::Counterexample;
use super::examples::Examples;
use super::language::{Linear, Literal, Part, Translation, position};
use super::projection::project;

/// An abduction problem: find a predicate that holds after `transition` and excludes the `bad`
/// states.
pub(super) struct Abduction<'a> {
    pub transition: &'a Transition,
    /// The node at which the transition begins, or `None` for the start.
    pub source: Option<&'a Cut>,
    /// The literals of the abstract state in which it arrives.
    pub known: Vec<Literal>,
    pub bad: Vec<Literal>,
}

impl Abduction<'_> {
    /// The formula that these literals hold after the transition.
    pub fn after<'l>(&self, literals: impl IntoIterator<Item = &'l Literal>) -> Formula {
        let cut = &self.transition.cut;
        Formula::all(
            literals
                .into_iter()
                .filter_map(|literal| literal.formula(cut, &cut.values)),
        )
    }

    /// The formula that these literals hold in an arbitrary state of the target node.
    pub fn anywhere<'l>(&self, literals: impl IntoIterator<Item = &'l Literal>) -> Formula {
        let cut = &self.transition.cut;
        Formula::all(
            literals
                .into_iter()
                .filter_map(|literal| literal.formula(cut, &cut.variables)),
        )
    }

    /// If `part` is a variable that never changes and is known to equal an argument, returns that
    /// argument.
    pub fn original(&self, part: &Part, examples: &Examples) -> Option<&Part> {
        self.known.iter().find_map(|Literal(linear, sign)| {
            match (
                Vec::from_iter(&linear.parts).as_slice(),
                sign,
                linear.constant,
            ) {
                (
                    &[
                        (first @ Part::Number(shared), 1),
                        (second @ Part::Number(own), -1),
                    ],
                    Sign::Zero,
                    0,
                ) if second == part && shared.owner.is_none() && !examples.changes(*own) => {
                    Some(first)
                }
                _ => None,
            }
        })
    }

    /// Rewrites a literal so that each unchanging copy of an argument is replaced by the argument.
    pub fn without_copies(
        &self,
        Literal(linear, sign): &Literal,
        examples: &Examples,
    ) -> Option<Literal> {
        Literal::new(
            linear.mapped(|part| self.original(part, examples).unwrap_or(part).clone().into()),
            *sign,
        )
    }

    /// Whether the transition can arrive in a state where all of `literals` hold. If so, the solver
    /// has a model.
    pub fn can_reach(&self, literals: &[Literal], solver: &mut Solver) -> Result<bool, Rejection> {
        is_satisfiable(
            solver,
            &self.transition.facts,
            self.after(self.known.iter().chain(literals)),
        )
    }

    /// Whether some bad state satisfies all of `literals`. If so, the solver has a model.
    pub fn has_bad_state_with(
        &self,
        literals: &[Literal],
        solver: &mut Solver,
    ) -> Result<bool, Rejection> {
        is_satisfiable(
            solver,
            &[self.anywhere(self.known.iter().chain(&self.bad))],
            self.anywhere(literals),
        )
    }
}

fn is_satisfiable(
    solver: &mut Solver,
    facts: &[Formula],
    query: Formula,
) -> Result<bool, Rejection> {
    Ok(solver.check(facts, query)?.has_example()?)
}

/// A part's value after a step, in terms of the state before it.
pub(super) fn before(part: &Part, after: &Cut, translation: &mut Translation) -> Linear {
    match part {
        Part::Number(origin) if let Some(number) = position(after, *origin) => {
            translation.linear(after.values.numbers[number])
        }
        Part::Element(array, index) => Part::Element(
            *array,
            index.mapped(|part| before(part, after, translation)),
        )
        .into(),
        _ => part.clone().into(),
    }
}

/// Finds the last step at which the counterexample is infeasible. Returns `None` if the whole run
/// may be real.
pub(super) fn find_spurious_step<'a>(
    abstraction: &'a Abstraction,
    Counterexample { steps, alarm }: &'a Counterexample,
    solver: &mut Solver,
) -> Result<Option<Abduction<'a>>, Rejection> {
    let Some(last) = steps.last() else {
        return Ok(None);
    };
    is_satisfiable(solver, alarm, true.into())?;
    let mut translation = Translation::new(&abstraction.node(last.state).cut, solver.model());
    alarm.iter().for_each(|&fact| translation.add(fact));
    let mut bad = project(translation.literals, |part| !part.is_expressible());
    for (number, step) in steps.iter().enumerate().rev() {
        let known = abstraction.states[step.state].literals.iter();
        let problem = Abduction {
            transition: &step.transition,
            source: number
                .checked_sub(1)
                .map(|earlier| &abstraction.node(steps[earlier].state).cut),
            known: known
                .map(|&literal| abstraction.predicates.literals[literal].clone())
                .collect(),
            bad,
        };
        if !problem.can_reach(&problem.bad, solver)? {
            return Ok(Some(problem));
        }
        let Some(source) = problem.source else { break };
        let mut translation = Translation::new(source, solver.model());
        problem
            .transition
            .facts
            .iter()
            .for_each(|&fact| translation.add(fact));
        for Literal(linear, sign) in problem.known.iter().chain(&problem.bad) {
            let linear =
                linear.mapped(|part| before(part, &problem.transition.cut, &mut translation));
            translation.literals.extend(Literal::new(linear, *sign));
        }
        bad = project(translation.literals, |part| !part.is_expressible());
    }
    Ok(None)
}
