//! Refinement by enumerative synthesis: the shortest predicate of this grammar that solves the
//! abduction problem.
//!
//! ```text
//! predicate = term { "+" term } "+" constant ( "= 0" | ">= 0" )      with at most four terms
//! term      = ( "1" | "-1" | "2" | "-2" ) "*" ( variable | element )
//! constant  = "-2" | ... | "2"
//! ```
//!
//! A candidate is first tested on the solver's earlier models, so few candidates need a query.

use proofmark_product::{Rejection, Sign};
use proofmark_smt::Solver;
use proofmark_symbolic::{Kind, Valuation};

use super::examples::Examples;
use super::language::{Linear, Literal, Part};
use super::predicates::Predicates;
use super::refinement::Abduction;

const MAX_TERMS: usize = 4;
const FACTORS: [i128; 4] = [1, -1, 2, -2];
const MAX_CONSTANT: i128 = 2;
/// Trying this many candidates on the examples costs one unit of a budget.
const CANDIDATES_PER_UNIT: u64 = 8;

struct Synthesis<'a> {
    problem: &'a Abduction<'a>,
    parts: Vec<Part>,
    /// The values of `parts` in states that the transition reaches, and in bad states.
    reached: Vec<Vec<i128>>,
    bad: Vec<Vec<i128>>,
    tried: u64,
}

pub(super) fn refine(
    problem: &Abduction,
    examples: &Examples,
    predicates: &mut Predicates,
    solver: &mut Solver,
) -> Result<(), Rejection> {
    let cut = &problem.transition.cut;
    let integers = cut
        .origins
        .iter()
        .zip(&cut.kinds)
        .filter(|(_, kind)| **kind == Kind::Integer);
    let mut parts: Vec<_> = integers.map(|(origin, _)| Part::Number(*origin)).collect();
    parts.extend(
        problem
            .bad
            .iter()
            .flat_map(|literal| literal.0.parts.keys().cloned()),
    );
    parts.sort();
    parts.dedup();
    parts.retain(|part| {
        part.term(cut, &cut.values).is_some() && problem.original(part, examples).is_none()
    });
    let mut synthesis = Synthesis {
        problem,
        parts,
        reached: Vec::new(),
        bad: Vec::new(),
        tried: 0,
    };
    if problem.can_reach(&[], solver)? {
        synthesis
            .reached
            .extend(synthesis.example(&cut.values, solver));
    }
    for terms in 1..=MAX_TERMS {
        if let Some(literal) = synthesis.extend(&mut Vec::new(), terms, solver)? {
            predicates.add(literal);
            break;
        }
    }
    Ok(())
}

impl Synthesis<'_> {
    fn example(&self, values: &Valuation, solver: &mut Solver) -> Option<Vec<i128>> {
        let mut model = solver.model()?;
        let terms = self
            .parts
            .iter()
            .map(|part| part.term(&self.problem.transition.cut, values));
        terms.map(|term| Some(model.value(term?))).collect()
    }

    /// Tries each sum that has `more` terms after these.
    fn extend(
        &mut self,
        terms: &mut Vec<(usize, i128)>,
        more: usize,
        solver: &mut Solver,
    ) -> Result<Option<Literal>, Rejection> {
        if more == 0 {
            return self.attempt(terms, solver);
        }
        for part in terms.last().map_or(0, |(last, _)| last + 1)..self.parts.len() {
            for factor in FACTORS {
                terms.push((part, factor));
                let found = self.extend(terms, more - 1, solver)?;
                terms.pop();
                if found.is_some() {
                    return Ok(found);
                }
            }
        }
        Ok(None)
    }

    /// Tries the strongest predicates about one sum that the examples allow.
    fn attempt(
        &mut self,
        terms: &[(usize, i128)],
        solver: &mut Solver,
    ) -> Result<Option<Literal>, Rejection> {
        self.tried += 1;
        solver
            .budget
            .spend(self.tried.is_multiple_of(CANDIDATES_PER_UNIT).into())?;
        let (problem, sum) = (self.problem, |values: &Vec<i128>| {
            terms
                .iter()
                .map(|&(part, factor)| values[part] * factor)
                .sum::<i128>()
        });
        for sign in [Sign::Zero, Sign::NotNegative] {
            while let Some(least) = self
                .reached
                .iter()
                .map(sum)
                .min()
                .map(|least| least.min(MAX_CONSTANT))
                && least >= -MAX_CONSTANT
            {
                let holds = |values| {
                    if sign == Sign::Zero {
                        sum(values) == least
                    } else {
                        sum(values) >= least
                    }
                };
                if !self.reached.iter().all(holds) || self.bad.iter().any(holds) {
                    break;
                }
                let parts = terms
                    .iter()
                    .map(|&(part, factor)| (self.parts[part].clone(), factor));
                let Some(literal) = Literal::new(Linear::new(-least, parts), sign) else {
                    break;
                };
                let cut = &problem.transition.cut;
                let (example, examples) = if problem.can_reach(&[literal.negated()], solver)? {
                    (self.example(&cut.values, solver), &mut self.reached)
                } else if problem.has_bad_state_with(std::slice::from_ref(&literal), solver)? {
                    (self.example(&cut.variables, solver), &mut self.bad)
                } else {
                    return Ok(Some(literal));
                };
                match example.filter(|example| !examples.contains(example)) {
                    Some(example) => examples.push(example),
                    None => break,
                }
            }
        }
        Ok(None)
    }
}
