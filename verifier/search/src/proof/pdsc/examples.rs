//! The values of the runs' variables at their first and last pause, on small inputs. These two
//! states do not depend on the schedule, so an equality that holds in both is likely to be part of
//! any invariant.

use std::collections::{BTreeMap, BTreeSet};

use proofmark_product::{Product, Side, Sign};
use proofmark_smt::{Arithmetic, Budget, Function, Name, Sample, Solver};
use proofmark_symbolic::{Explorer, Halt, Kind, Origin, Path, Pauses, Role, Step};
use rand::Rng;

use super::language::{Linear, Literal, Part};
use crate::proof::constants::Constants;
use crate::proof::hull::Hull;
use crate::proof::samples::{chooser, seeded};

const RUNS: usize = 48;
/// The most inputs that are tried. Most are rejected at once if `requires` orders several
/// arguments.
const MAX_TRIES: usize = 1500;
const MAX_STEPS: usize = 60;
/// With fewer runs, too many equalities hold by chance.
const MIN_RUNS: usize = 5;

type Values = BTreeMap<Origin, i128>;

#[derive(Default)]
pub(super) struct Examples {
    /// The first and the last values in each run.
    runs: Vec<[Values; 2]>,
    /// Whether a run of the submission was cut short.
    pub may_hang: bool,
}

fn sample(product: &Product, constants: &Constants, run: usize) -> Sample {
    let mut choose = chooser(product, constants, run % 7);
    Sample::new(
        move |function: Function, position| match (function, position) {
            (
                Function {
                    name: name @ Name::Argument(_),
                    range: Some((low, high)),
                },
                None,
            ) if high <= u64::MAX.into() => {
                let mut random = seeded((run, name));
                // Make 0 more likely than the other values, since flags are often tested against
                // it.
                random.random_range(-2..=9).max(0).clamp(low, high)
            }
            _ => choose(
                function,
                position.map(|position| position + 100 * run as i128),
            ),
        },
    )
}

impl Examples {
    pub fn new(product: &Product, budget: &Budget) -> Self {
        let (mut examples, constants) = (Self::default(), Constants::new(product.task(), product));
        let mut solver = Solver::new(Arithmetic::Linear, budget.clone());
        for number in 0..MAX_TRIES {
            solver.sample = Some(sample(product, &constants, number));
            let mut explorer = Explorer::new(0);
            let outcome = explorer
                .next(&mut solver)
                .map(|mut path| examples.run(product, &mut path));
            if outcome == Some(Err(Halt::OutOfBudget)) || examples.runs.len() == RUNS {
                break;
            }
        }
        examples.may_hang |= examples.runs.len() < MIN_RUNS;
        examples
    }

    fn run(&mut self, product: &Product, path: &mut Path) -> Step<()> {
        let mut state = product.start(path, &[Side::Reference, Side::Submission])?;
        let value = |path: &mut Path, term| {
            path.solver
                .sample
                .as_mut()
                .map_or(0, |sample| sample.value(term))
        };
        let arguments = state.scalars().enumerate().map(|(position, (term, _))| {
            (
                Origin {
                    role: Role::Argument(position),
                    ..Origin::default()
                },
                value(path, term),
            )
        });
        let arguments: Values = arguments.collect();
        let [mut first, mut last] = [arguments.clone(), arguments];
        product.proceed(path, &mut state, true)?;
        for run in state.running() {
            for step in 0.. {
                product.advance(path, &mut state, run, Some(Pauses::Loops))?;
                let thread = &state.threads[run];
                if !thread.is_running() {
                    break;
                }
                if step == MAX_STEPS {
                    self.may_hang |= run > 0 || product.task().property.is_some();
                    return Ok(());
                }
                for (role, term, _) in thread
                    .numbers()
                    .into_iter()
                    .filter(|(.., kind)| *kind == Kind::Integer)
                {
                    let origin = Origin {
                        owner: Some(thread.ub_policy()),
                        run,
                        role,
                        ..Origin::default()
                    };
                    let value = value(path, term);
                    first.entry(origin).or_insert(value);
                    last.insert(origin, value);
                }
            }
        }
        self.runs.push([first, last]);
        Ok(())
    }

    pub fn changes(&self, origin: Origin) -> bool {
        self.runs
            .iter()
            .any(|[first, last]| first.get(&origin) != last.get(&origin))
    }

    pub fn start_apart(&self, origins: [Origin; 2]) -> bool {
        let values = self
            .runs
            .iter()
            .map(|[first, _]| origins.map(|origin| first.get(&origin)));
        values
            .filter_map(|[one, other]| one.zip(other))
            .any(|(one, other)| one != other)
    }

    /// The equalities that hold in all runs, and those that hold in each class of runs that agree
    /// on the loop-invariant tests.
    pub fn equalities(&self, origins: &BTreeSet<Origin>, tests: &[Literal]) -> Vec<Literal> {
        let outcome = |test: &Literal, values: &Values| {
            let sum = test
                .0
                .parts
                .iter()
                .try_fold(test.0.constant, |sum, (part, factor)| match part {
                    Part::Number(origin) if !self.changes(*origin) => {
                        Some(sum + factor * values.get(origin)?)
                    }
                    _ => None,
                })?;
            Some(if test.1 == Sign::NotNegative {
                sum >= 0
            } else {
                sum == 0
            })
        };
        let mut classes: BTreeMap<_, Vec<_>> =
            BTreeMap::from([(Vec::new(), self.runs.iter().collect())]);
        for run in &self.runs {
            let outcomes = tests
                .iter()
                .map(|test| outcome(test, &run[0]))
                .chain([None]);
            classes.entry(outcomes.collect()).or_default().push(run);
        }
        let large = classes.values().filter(|runs| runs.len() >= MIN_RUNS);
        large.flat_map(|runs| self.common(origins, runs)).collect()
    }

    fn common(&self, origins: &BTreeSet<Origin>, runs: &[&[Values; 2]]) -> Vec<Literal> {
        let mut origins: Vec<_> = origins
            .iter()
            .copied()
            .filter(|origin| runs.iter().all(|[first, _]| first.contains_key(origin)))
            .collect();
        // Put the unchanging variables first, so that each equality expresses a later variable in
        // terms of them.
        origins.sort_by_key(|&origin| self.changes(origin));
        let points = runs
            .iter()
            .copied()
            .flatten()
            .map(|values| origins.iter().map(|origin| values[origin]).collect());
        let rows = Hull::new(&points.collect::<Vec<_>>(), 0..origins.len()).rows;
        let literal = |row: Vec<i128>| {
            let parts = origins
                .iter()
                .copied()
                .map(Part::Number)
                .zip(row.iter().copied());
            Literal::new(Linear::new(row[origins.len()], parts), Sign::Zero)
        };
        rows.into_iter().filter_map(literal).collect()
    }
}
