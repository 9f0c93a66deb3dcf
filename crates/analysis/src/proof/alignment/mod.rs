//! `alignment`: searches for a schedule, and for invariants that prove the two programs equal under it.
//!
//! Each node's invariant starts as strong as it can be, and is weakened by every example of a state that
//! arrives there and breaks it, until none does. Invariants only get weaker, so the first alarm ends the
//! attempt with that schedule.

mod candidates;
mod hull;

use std::collections::BTreeSet;
use std::rc::Rc;

use proofmark_checker::{
    Alignment, Arrival, Certificate, Invariant, Node, Product, Proved, Rank, Rejection, Schedule,
    State, Task, check, edges,
};
use proofmark_ir::{Expr, Scalar};
use proofmark_symbolic::{Answer, Arithmetic, Budget, Cut, Formula, Path, Pauses, Solver, Spacing};
use rustc_hash::FxHashMap;

use candidates::Candidates;

const MAX_NODES: usize = 120;
/// More than this means that one program prints in a loop while the other does not, or that they recurse.
const MAX_BACKLOG: usize = 120;
const MAX_DEPTH: usize = 6;

const fn schedule(pauses: Pauses, follows_output: bool, head_start: [u8; 2]) -> Schedule {
    Schedule {
        pauses,
        follows_output,
        head_start,
    }
}

const SCHEDULES: [Schedule; 5] = [
    schedule(Pauses::Reads, false, [0, 0]),
    schedule(Pauses::Loops, false, [0, 0]),
    schedule(Pauses::Reads, true, [0, 0]),
    schedule(Pauses::Loops, false, [1, 0]),
    schedule(Pauses::Loops, false, [0, 1]),
];

/// Tries each schedule in turn. A failed one names no cause, since its alarm may come from a weak invariant.
pub fn align(task: &Task, budget: &Budget) -> Option<Proved> {
    let spacings = task.spacings();
    let mut attempts = SCHEDULES
        .into_iter()
        .flat_map(|schedule| spacings.iter().map(move |&spacing| (schedule, spacing)));
    attempts.find_map(|(schedule, spacing)| {
        let alignment = infer(task, schedule, spacing, &budget.share(0.7));
        check(task, Certificate::Alignment(alignment.ok()?), budget).ok()
    })
}

/// The numbers at which a bound is worth stopping: those that the programs compare with, and the grammar's.
fn thresholds(task: &Task, product: &Product) -> Vec<i128> {
    let mut found = BTreeSet::from([-1, 0, 1]);
    found.extend(
        product
            .recipe()
            .iter()
            .flat_map(|recipe| recipe.constants()),
    );
    let contract = if let proofmark_checker::Domain::Calls { contract, .. } = task.domain {
        Some(contract)
    } else {
        None
    };
    for function in [task.reference, task.submission]
        .into_iter()
        .chain(contract)
        .flat_map(|program| &program.functions)
    {
        function.walk(&mut |expr| {
            if let Expr::Compare { left, right, .. } = expr
                && let (Expr::Constant(Scalar::Int(int), bits), _)
                | (_, Expr::Constant(Scalar::Int(int), bits)) = (&**left, &**right)
            {
                found.extend([-1, 0, 1].map(|step| int.value(*bits) + step));
            }
        });
    }
    found.into_iter().collect()
}

struct Place<'c> {
    node: Node<'c>,
    candidates: Candidates,
    invariant: Rc<Invariant>,
    ranks: Vec<Rank>,
}

struct Inference<'c> {
    places: Vec<Place<'c>>,
    numbers: FxHashMap<State<'c>, usize>,
    /// The places whose invariant has changed since their paths were followed. The earliest goes first, so
    /// that a loop settles before what follows it is looked at.
    pending: BTreeSet<usize>,
    thresholds: Vec<i128>,
}

fn infer(
    task: &Task,
    schedule: Schedule,
    spacing: Spacing,
    budget: &Budget,
) -> Result<Alignment, Rejection> {
    let (product, mut solver) = (
        Product::new(task, spacing)?,
        Solver::new(Arithmetic::Linear, budget.clone()),
    );
    let mut inference = Inference {
        places: Vec::new(),
        numbers: FxHashMap::default(),
        pending: BTreeSet::new(),
        thresholds: thresholds(task, &product),
    };
    edges(&product, schedule, None, &mut solver, |path, arrival| {
        inference.arrive(None, path, arrival)
    })?;
    while let Some(number) = inference.pending.pop_first() {
        let (node, invariant) = (
            inference.places[number].node.clone(),
            inference.places[number].invariant.clone(),
        );
        edges(
            &product,
            schedule,
            Some((&node, &invariant)),
            &mut solver,
            |path, arrival| inference.arrive(Some(number), path, arrival),
        )?;
    }
    let named = |place: Place| {
        (
            place.node.name(),
            Invariant {
                rank: place.ranks.first().copied(),
                ..Rc::unwrap_or_clone(place.invariant)
            },
        )
    };
    let invariants = inference.places.into_iter().map(named).collect();
    Ok(Alignment {
        spacing,
        schedule,
        invariants,
    })
}

/// Whether `question` is possible, in which case the solver has an example.
fn has_example(path: &mut Path, question: Formula) -> Result<bool, Rejection> {
    match path.check(question)? {
        Answer::Unknown => Err(Rejection::OutOfBudget),
        answer => Ok(answer == Answer::Possible),
    }
}

impl<'c> Inference<'c> {
    fn arrive(
        &mut self,
        source: Option<usize>,
        path: &mut Path,
        arrival: Option<Arrival<'c>>,
    ) -> Result<(), Rejection> {
        let Some(Arrival {
            state,
            cut,
            reference_moved,
        }) = arrival
        else {
            return Ok(());
        };
        let Some(target) = self.place(path, state, &cut)? else {
            return Ok(());
        };
        let (place, values) = (&mut self.places[target], &cut.values);
        let stuck = || Rejection::Incomplete("the solver's example breaks no candidate");
        loop {
            path.solver
                .budget
                .spend(place.invariant.facts.len() as u64 * 3)?;
            if !has_example(path, !place.invariant.of_numbers(values))? {
                break;
            }
            let mut model = path.solver.model().ok_or_else(stuck)?;
            let example: Vec<_> = values
                .numbers
                .iter()
                .map(|&number| model.value(number))
                .collect();
            place.candidates.admit(&example, &self.thresholds);
            let facts = Some(place.candidates.facts())
                .filter(|facts| *facts != place.invariant.facts)
                .ok_or_else(stuck)?;
            Rc::make_mut(&mut place.invariant).facts = facts;
            self.pending.insert(target);
        }
        let index = path.arbitrary(None).variable();
        while !place.invariant.for_all.is_empty()
            && has_example(
                path,
                path.for_all(index) & !place.invariant.of_arrays(values, index),
            )?
        {
            path.solver
                .budget
                .spend(place.invariant.for_all.len() as u64 * 10)?;
            let (mut model, for_all) = (
                path.solver.model().ok_or_else(stuck)?,
                &mut Rc::make_mut(&mut place.invariant).for_all,
            );
            let before = for_all.len();
            for_all.retain(|fact| model.holds(fact.formula(values, index)));
            if for_all.len() == before {
                return Err(stuck());
            }
            self.pending.insert(target);
        }
        if source == Some(target) && !reference_moved {
            let progress = |rank: &Rank| rank.progress(&place.node.variables, values);
            while has_example(path, !Formula::all(place.ranks.iter().map(progress)))? {
                let (mut model, before) =
                    (path.solver.model().ok_or_else(stuck)?, place.ranks.len());
                place.ranks.retain(|rank| model.holds(progress(rank)));
                if place.ranks.is_empty() || place.ranks.len() == before {
                    return Err(Rejection::Incomplete(
                        "a loop of the submission has no rank",
                    ));
                }
            }
        }
        Ok(())
    }

    /// The place of a node, which is made from the first example that arrives. `None` if none does.
    fn place(
        &mut self,
        path: &mut Path,
        state: State<'c>,
        cut: &Cut,
    ) -> Result<Option<usize>, Rejection> {
        if let Some(&known) = self.numbers.get(&state) {
            return Ok(Some(known));
        }
        // The question names every number, so that each gets a value that it can have.
        let named = Formula::all(
            cut.values
                .numbers
                .iter()
                .map(|number| number.equals(path.arbitrary(None).variable())),
        );
        if !has_example(path, named)? {
            return Ok(None);
        }
        if self.places.len() == MAX_NODES
            || state
                .threads
                .iter()
                .any(|thread| thread.backlog() > MAX_BACKLOG || thread.depth() > MAX_DEPTH)
        {
            return Err(Rejection::Incomplete(
                "the programs drift apart under this schedule",
            ));
        }
        let mut model = path.solver.model().ok_or(Rejection::OutOfBudget)?;
        let example: Vec<_> = cut
            .values
            .numbers
            .iter()
            .map(|&number| model.value(number))
            .collect();
        let candidates = Candidates::new(cut, &example, &self.thresholds);
        let invariant = Rc::new(Invariant {
            facts: candidates.facts(),
            for_all: candidates::of_arrays(cut),
            rank: None,
        });
        let ranks = (0..example.len())
            .flat_map(|number| [Rank::Rises(number), Rank::Falls(number)])
            .collect();
        self.numbers.insert(state.clone(), self.places.len());
        self.pending.insert(self.places.len());
        self.places.push(Place {
            node: Node {
                state,
                variables: cut.variables.clone(),
            },
            candidates,
            invariant,
            ranks,
        });
        Ok(Some(self.places.len() - 1))
    }
}
