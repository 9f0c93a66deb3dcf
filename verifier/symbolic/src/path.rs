//! Paths, and the exploration of all of them.
//!
//! Code that runs on a [`Path`] is written as if it were concrete: it calls `decide` at a branch and continues with the
//! answer. The explorer runs the code again for each other feasible answer, replaying the earlier answers. So the code
//! must be deterministic, and no state is ever forked.

mod case;
mod guard;
mod quantified;
mod size;

use std::cell::Cell;

use proofmark_ir::{FaultKind, Line, Unsupported};
use proofmark_smt::{Answer, Formula, Function, Interval, Name, OutOfBudget, Solver, Term};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::RecordedCall;
use case::Case;
pub(crate) use guard::Guard;
use guard::Splits;
use quantified::Quantified;
pub(crate) use quantified::indices_up_to;

/// Why a path stopped before its code had finished.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Halt {
    /// No run on a valid input gets further, apart from those for which an alarm was raised.
    Ended,
    /// The path has more forks, or a larger input, than the explorer allows for now.
    Deferred,
    OutOfBudget,
}

impl From<OutOfBudget> for Halt {
    fn from(_: OutOfBudget) -> Self {
        Self::OutOfBudget
    }
}

/// The result of code that runs on a [`Path`], and that may end the path early.
pub type Step<T> = Result<T, Halt>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    Fault(FaultKind, Line),
    /// The least value may be divided by -1. Unlike another overflow this ends the program, so no proof may assume it
    /// away.
    DivisionOverflow(Line),
    /// The submission's result may not be the reference's.
    Differs,
    Unsupported(Unsupported),
}

impl Cause {
    /// Whether this is a signed overflow that the program survives. That is the one fault that a search continues
    /// past, in order to rule it out once the rest of the proof holds.
    pub fn is_overflow(&self) -> bool {
        matches!(self, Self::Fault(FaultKind::SignedOverflow, _))
    }
}

/// A fault, a difference or an unsupported construct that could not be ruled out. It prevents a proof, but may be
/// spurious.
#[derive(Clone, Debug)]
pub struct Alarm {
    pub cause: Cause,
    /// The path condition. The alarm applies where these facts and `condition` hold.
    pub facts: Vec<Formula>,
    pub condition: Formula,
}

pub struct Path<'s> {
    pub solver: &'s mut Solver,
    /// The alarms raised after the prefix that an earlier path has already explored.
    pub alarms: Vec<Alarm>,
    /// Whether the path belongs to a search for the submission's faults, and not to a proof.
    pub seeks_faults: bool,
    /// In a search for faults, the possibly harmful faults that the path has continued past, each with the condition
    /// under which it happens.
    pub passed: Vec<(Cause, Formula)>,
    pub recorded_calls: Vec<RecordedCall>,
    /// Whether the run that is being executed is in exact arithmetic.
    pub(crate) is_exact: bool,
    facts: Vec<Formula>,
    known: FxHashSet<Formula>,
    /// The solver's answers along this path, and how many of them have been replayed.
    trail: Vec<bool>,
    replayed: usize,
    /// Whether the solver has found the facts satisfiable since the last assumption.
    consistent: bool,
    forks: usize,
    explorer: &'s mut Explorer,
    arbitrary: usize,
    /// Assumptions and requirements apply only where this holds. See [`Self::under`].
    guard: Formula,
    /// The same for the arm that is being executed, if the run merges its branches.
    arm: Guard,
    splits: Option<Splits>,
    /// The value of each count of the input that is fixed on this path.
    counts: FxHashMap<Term, Term>,
    /// Work that does not add up to a unit of the budget yet.
    steps: Cell<u64>,
    case: Option<Case>,
    quantified: Quantified,
}

/// The paths that are still to be explored.
pub struct Explorer {
    pending: Vec<Vec<bool>>,
    deferred: Vec<Vec<bool>>,
    most_forks: usize,
    /// If set, the counts of the input are fixed on each path, and are at most this.
    size: Option<i128>,
    greatest_count: Option<i128>,
}

impl Explorer {
    pub fn new(most_forks: usize) -> Self {
        Self {
            pending: vec![Vec::new()],
            deferred: Vec::new(),
            most_forks,
            size: None,
            greatest_count: None,
        }
    }

    pub fn next<'s>(&'s mut self, solver: &'s mut Solver) -> Option<Path<'s>> {
        Some(Path {
            trail: self.pending.pop()?,
            solver,
            alarms: Vec::new(),
            seeks_faults: false,
            passed: Vec::new(),
            recorded_calls: Vec::new(),
            is_exact: false,
            facts: Vec::new(),
            known: FxHashSet::default(),
            replayed: 0,
            consistent: true,
            forks: 0,
            explorer: self,
            arbitrary: 0,
            guard: true.into(),
            arm: Guard::default(),
            splits: None,
            counts: FxHashMap::default(),
            steps: Cell::new(0),
            case: None,
            quantified: Quantified::default(),
        })
    }

    /// Raises the limit on forks, and resumes the deferred paths. Returns whether any path is left to explore.
    pub fn deepen(&mut self, most_forks: usize) -> bool {
        self.most_forks = most_forks;
        self.pending.extend(self.deferred.drain(..).rev());
        !self.pending.is_empty()
    }
}

impl Path<'_> {
    pub fn facts(&self) -> &[Formula] {
        &self.facts
    }

    pub fn spend(&self, units: u64) -> Step<()> {
        (self.solver.budget).charge(proofmark_smt::take_cost_of_long_sums());
        if !self.fixes_counts() {
            return Ok(self.solver.budget.spend(units)?);
        }
        let steps = self.steps.get() + units;
        self.steps.set(steps % size::STEPS_PER_UNIT);
        Ok(self.solver.budget.spend(steps / size::STEPS_PER_UNIT)?)
    }

    /// Asks the solver without recording the answer for replay. Use it only after the path's code has run.
    pub fn check(&mut self, question: Formula) -> Result<Answer, OutOfBudget> {
        self.solver.check(&self.facts, question)
    }

    /// The truth value of `formula`, if it is known without the solver.
    pub fn evident(&self, formula: Formula) -> Option<bool> {
        match self.evident_always(formula) {
            None if self.is_in_arm() => self.arm.truth_of(formula),
            truth => truth,
        }
    }

    /// Like [`Self::evident`], on the whole path and not only in the current arm.
    fn evident_always(&self, formula: Formula) -> Option<bool> {
        formula.constant().or_else(|| {
            [true, false]
                .into_iter()
                .find(|&truth| self.known.contains(&if truth { formula } else { !formula }))
        })
    }

    fn replay(&mut self) -> Option<bool> {
        self.trail
            .get(self.replayed)
            .copied()
            .inspect(|_| self.replayed += 1)
    }

    fn record(&mut self, answers: &[bool]) {
        self.trail.extend(answers);
        self.replayed = self.trail.len();
    }

    fn possible(&mut self, formula: Formula) -> Step<bool> {
        let answer = self.check(formula)?;
        self.consistent |= answer == Answer::Sat;
        Ok(answer != Answer::Unsat)
    }

    /// Runs `code` as if its operations happened only where `guard` holds. `None` if it ends the path.
    pub(crate) fn under<T>(
        &mut self,
        guard: Formula,
        code: impl FnOnce(&mut Self) -> Step<T>,
    ) -> Step<Option<T>> {
        let outer = self.guard;
        self.guard = outer & guard;
        let outcome = code(self);
        self.guard = outer;
        match outcome {
            Err(Halt::Ended) => Ok(None),
            other => other.map(Some),
        }
    }

    pub fn assume(&mut self, formula: Formula) -> Step<()> {
        self.assume_always(self.condition().implies(formula))?;
        match (self.case.is_some() || self.is_in_arm()) && formula.constant() == Some(false) {
            true => Err(Halt::Ended),
            false => Ok(()),
        }
    }

    pub(crate) fn assume_always(&mut self, formula: Formula) -> Step<()> {
        match self.evident_always(formula) {
            Some(true) => {}
            Some(false) => return Err(Halt::Ended),
            None if self
                .solver
                .sample
                .as_mut()
                .is_some_and(|sample| !sample.holds(formula)) =>
            {
                return Err(Halt::Ended);
            }
            None => {
                self.known.insert(formula);
                self.known.extend(formula.conjuncts());
                self.facts.push(formula);
                self.consistent = false;
            }
        }
        Ok(())
    }

    /// Whether `formula` is certain to hold on this path, or in the current arm of it.
    pub fn entails(&mut self, formula: Formula) -> Step<bool> {
        match self.evident(formula) {
            Some(truth) => Ok(truth),
            None => self.entails_always(self.arm.formula().implies(formula)),
        }
    }

    fn entails_always(&mut self, formula: Formula) -> Step<bool> {
        if let Some(truth) = self.evident_always(formula) {
            return Ok(truth);
        }
        let holds = match self.replay() {
            Some(holds) => holds,
            None => {
                let holds = !self.possible(!formula)?;
                self.record(&[holds]);
                holds
            }
        };
        if holds {
            self.known.insert(formula);
        }
        Ok(holds)
    }

    /// Follows one truth value of `formula`, and leaves the other, if it is possible, to a later path.
    pub fn decide(&mut self, formula: Formula) -> Step<bool> {
        if let Some(truth) = self.evident(formula) {
            return Ok(truth);
        }
        if let Some(case) = &mut self.case {
            return case.decide(formula);
        }
        if self.split(formula) || self.is_in_arm() && self.entails(formula)? {
            return Ok(true);
        }
        if self.is_in_arm() && self.entails(!formula)? {
            return Ok(false);
        }
        self.decide_always(formula)
    }

    /// Like [`Self::decide`], for the whole path and not only for the current arm.
    pub(crate) fn decide_always(&mut self, formula: Formula) -> Step<bool> {
        if let Some(truth) = self.evident_always(formula) {
            return Ok(truth);
        }
        let (forks, truth) = match self.replay().zip(self.replay()) {
            Some(answers) => answers,
            None => self.fork(formula)?,
        };
        let chosen = if truth { formula } else { !formula };
        self.known.insert(chosen);
        if forks {
            self.forks += 1;
            self.facts.push(chosen);
        }
        Ok(truth)
    }

    /// Whether both truth values are possible, and the one to follow.
    fn fork(&mut self, formula: Formula) -> Step<(bool, bool)> {
        let can_hold = self.possible(formula)?;
        let can_fail = !can_hold && self.consistent || self.possible(!formula)?;
        let with = |truth| [&self.trail[..], &[true, truth]].concat();
        match (can_hold, can_fail) {
            (false, false) => return Err(Halt::Ended),
            (true, true) if self.forks >= self.explorer.most_forks => {
                self.explorer.deferred.extend([with(false), with(true)]);
                return Err(Halt::Deferred);
            }
            (true, true) => self.explorer.pending.push(with(true)),
            _ => {}
        }
        self.record(&[can_hold && can_fail, !can_fail]);
        Ok((can_hold && can_fail, !can_fail))
    }

    /// Raises an alarm if `formula` may fail, and goes on where it holds.
    pub fn require(&mut self, formula: Formula, cause: impl FnOnce() -> Cause) -> Step<()> {
        self.suspect(formula, cause)?;
        self.assume(formula)
    }

    /// Raises an alarm if `formula` may fail, and goes on either way. Returns whether it is certain to hold.
    pub(crate) fn suspect(
        &mut self,
        formula: Formula,
        cause: impl FnOnce() -> Cause,
    ) -> Step<bool> {
        if self.evident(formula) == Some(true) {
            return Ok(true);
        }
        let formula = self.condition().implies(formula);
        let is_new = self.replayed == self.trail.len();
        let holds = match self.evident_always(formula) {
            Some(false) => !self.possible(true.into())?,
            _ => self.entails_always(formula)?,
        };
        if !holds && is_new {
            self.alarms.push(Alarm {
                cause: cause(),
                facts: self.facts.clone(),
                condition: !formula,
            });
        }
        Ok(holds)
    }

    /// Ends the path with an alarm.
    pub fn fail<T>(&mut self, cause: Cause) -> Step<T> {
        self.require(false.into(), || cause)?;
        Err(Halt::Ended)
    }

    /// Forks into one path for each value of `term` among `candidates`. Returns `None` on the path for all other
    /// values.
    pub fn enumerate(
        &mut self,
        term: Term,
        candidates: impl IntoIterator<Item = i128>,
    ) -> Step<Option<i128>> {
        if let Some(constant) = term.constant() {
            return Ok(Some(constant));
        }
        for candidate in candidates {
            self.spend(1)?;
            if self.decide(term.equals(candidate))? {
                return Ok(Some(candidate));
            }
        }
        Ok(None)
    }

    /// How many times [`Self::arbitrary`] has been called.
    pub fn arbitraries(&self) -> usize {
        self.arbitrary
    }

    pub fn arbitrary(&mut self, range: Interval) -> Function {
        self.arbitrary += 1;
        Function::new(Name::Arbitrary(self.arbitrary), range)
    }
}
