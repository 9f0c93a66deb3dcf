//! Loop acceleration: skips the iterations of a counting loop that all take the same branches.
//!
//! Along one sequence of branches, such a loop is an affine map. If two iterations in a row add the same constants, so
//! do all later ones, and each test and each check for overflow is linear in the number of iterations. The first
//! iteration at which one of them changes is then a quotient, and the run goes straight to it. So
//! `while (cents >= 25) { cents -= 25; coins++; }` takes two paths, and not one for each number of coins.

use std::collections::BTreeMap;

use proofmark_ir::{
    Binary, Comparison, Exit, Expr, Instruction, Int, Register, Scalar, flow::Local,
};
use proofmark_smt::{Formula, Term};

use crate::memory::Contents;
use crate::program_info::{CountingLoop, Variable};
use crate::{ObjectId, Path, Step, Thread, Value, integer};

/// Where a variable lives. Two variables that share memory have the same place.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Register(Register),
    /// The start of an object.
    Object(ObjectId),
}

/// One iteration, computed on mathematical integers.
#[derive(Default)]
struct Iteration {
    /// The variables that have been written, each with its type and its value.
    written: BTreeMap<Place, Option<(Int, Term)>>,
    /// Each test: how it compares a term with 0, and its result.
    tests: Vec<(Comparison, Term, bool)>,
    /// No value leaves its type if each of these is at most 0.
    excesses: Vec<Term>,
}

impl Iteration {
    fn fitted(&mut self, value: Term, ty: Int) -> Term {
        let (low, high) = ty.range();
        self.excesses
            .extend([Term::from(low) - value, value - high.into()]);
        value
    }
}

/// A run at the head of a counting loop.
struct Loop<'a, 'c, 's> {
    thread: &'a mut Thread<'c>,
    path: &'a mut Path<'s>,
    code: &'c CountingLoop,
}

impl<'c> Thread<'c> {
    /// If the run is at the head of a counting loop, skips all iterations that are like the next one.
    pub(crate) fn accelerate(&mut self, path: &mut Path) -> Step<()> {
        let (function, head) = (self.frame().function, self.frame().block);
        match self.context.program_info.counting_loop(function, head) {
            Some(code) if !self.is_stepping && !self.context.merges && !path.is_in_case() => {
                let thread = self;
                Loop { thread, path, code }.skip().map(drop)
            }
            _ => Ok(()),
        }
    }
}

/// Like `?` on an option, in a function that returns a `Step<Option<_>>`.
macro_rules! some {
    ($option:expr) => {
        match $option {
            Some(value) => value,
            None => return Ok(None),
        }
    };
}

impl<'c> Loop<'_, 'c, '_> {
    /// Returns `None` if the loop cannot be accelerated here. The run is then unchanged.
    fn skip(&mut self) -> Step<Option<()>> {
        let first = some!(self.iterate(None)?);
        let second = some!(self.iterate(Some(&first))?);
        let (function, frame) = (self.thread.function(), self.thread.frame().clone());
        let facts = &self.thread.context.program_info.functions[frame.function.index()];
        let live = facts.liveness.before(function, frame.block, 0);
        let mut changes = Vec::new();
        for (&variable, &once) in &first.written {
            if matches!(variable, Place::Register(it) if !live.contains(&Local::Register(it))) {
                continue;
            }
            let ((ty, once), (_, twice)) = some!(once.zip(second.written[&variable]));
            let start = some!(self.read(variable, ty));
            let step = some!(
                (once - start)
                    .constant()
                    .filter(|_| twice - once == once - start)
            );
            changes.push((variable, ty, start, step));
        }
        let count = some!(self.count_alike(&first, &second)?);
        for (variable, ty, start, step) in changes {
            self.write(variable, ty, start + count * step.into());
        }
        Ok(Some(()))
    }

    /// How many iterations, from `first` on, have the same results of all tests and no overflow. `None` if there is no
    /// end to them, or if that cannot be told.
    fn count_alike(&mut self, first: &Iteration, second: &Iteration) -> Step<Option<Term>> {
        let fits = Formula::all(first.excesses.iter().map(|excess| excess.at_most(0)));
        some!(self.path.entails(fits)?.then_some(()));
        // Terms that are at most 0 in the first iteration and must stay so, each with what an iteration adds to it.
        let mut bounds = Vec::new();
        for (&(op, value, truth), (_, later, _)) in first.tests.iter().zip(&second.tests) {
            let rate = some!((*later - value).constant());
            // The result is the same for all values on one side of 0, and may also be that for 0.
            let is_same =
                |value: i128| integer::compare(op, value.into(), 0.into()) == truth.into();
            let (is_rising, sign) = (rate > 0, rate.signum());
            let is_beyond = if is_rising {
                value.at_least(1)
            } else {
                value.below(0)
            };
            let passes = is_same(0) && is_same(sign);
            if rate == 0 || passes || is_same(sign) && self.path.decide(is_beyond)? {
                continue;
            }
            let excess = value * sign.into() + i128::from(!is_same(0)).into();
            bounds.push((excess, rate.abs()));
        }
        for (&excess, &later) in first.excesses.iter().zip(&second.excesses) {
            bounds.push((excess, some!((later - excess).constant())));
        }
        let mut least: Option<Term> = None;
        for (excess, rate) in bounds.into_iter().filter(|(_, rate)| *rate > 0) {
            let count = (-excess).quotient(rate.into()) + 1.into();
            least = match least {
                Some(least) if self.path.decide(least.at_most(count))? => Some(least),
                _ => Some(count),
            };
        }
        Ok(least)
    }

    /// Computes the next iteration, or the one after `earlier` along the same branches. `None` if it leaves the loop.
    fn iterate(&mut self, earlier: Option<&Iteration>) -> Step<Option<Iteration>> {
        let mut iteration = Iteration {
            written: earlier.map_or_else(BTreeMap::new, |earlier| earlier.written.clone()),
            ..Iteration::default()
        };
        let (function, head) = (self.thread.function(), self.thread.frame().block);
        let mut current = head;
        loop {
            self.path.spend(2)?;
            let block = &function.blocks[current.index()];
            for instruction in &block.instructions {
                some!(self.execute(&mut iteration, instruction)?);
            }
            current = match &block.exit {
                Exit::Jump(next) => *next,
                Exit::Branch {
                    condition,
                    then,
                    otherwise,
                    ..
                } => {
                    let (op, value) = some!(self.test(&mut iteration, condition)?);
                    let truth = match earlier {
                        Some(earlier) => earlier.tests[iteration.tests.len()].2,
                        None => self.path.decide(integer::compare(op, value, 0.into()))?,
                    };
                    iteration.tests.push((op, value, truth));
                    *if truth { then } else { otherwise }
                }
                Exit::Return { .. } | Exit::Unsupported(_) => return Ok(None),
            };
            if current == head {
                return Ok(Some(iteration));
            }
            some!(self.code.blocks.get(&current));
        }
    }

    fn execute(
        &mut self,
        iteration: &mut Iteration,
        instruction: &'c Instruction,
    ) -> Step<Option<()>> {
        let place = some!(self.place(iteration, some!(Variable::written_by(instruction))));
        let assigned = match instruction {
            Instruction::Assign { register, value } => {
                Some((self.thread.function().registers[register.index()].ty, value))
            }
            Instruction::Store { ty, value, .. } => Some((*ty, value)),
            _ => None,
        };
        let value = match assigned {
            Some((Scalar::Int(ty), value)) => Some((ty, some!(self.value(iteration, value)?))),
            Some(_) => return Ok(None),
            None => None,
        };
        // A store of another type than the cell's could reach further, and a later store would hide that.
        if let (Place::Object(_), Some((ty, _))) = (place, value) {
            some!(self.read(place, ty));
        }
        iteration.written.insert(place, value);
        Ok(Some(()))
    }

    /// A test, as the comparison of a term with 0.
    fn test(
        &mut self,
        iteration: &mut Iteration,
        test: &'c Expr,
    ) -> Step<Option<(Comparison, Term)>> {
        Ok(Some(match test {
            Expr::Compare {
                op, left, right, ..
            } if !self.code.is_invariant(test) => {
                let left = some!(self.value(iteration, left)?);
                (*op, left - some!(self.value(iteration, right)?))
            }
            _ => (Comparison::NotEqual, some!(self.value(iteration, test)?)),
        }))
    }

    fn value(&mut self, iteration: &mut Iteration, expr: &'c Expr) -> Step<Option<Term>> {
        self.path.spend(1)?;
        let (variable, ty) = match expr {
            // The real iteration evaluates this too, so its checks apply.
            _ if self.code.is_invariant(expr) => {
                return Ok(match self.thread.evaluate(self.path, expr)? {
                    Value::Number(number) => Some(number),
                    _ => None,
                });
            }
            Expr::Register(register, _) => {
                let ty = self.thread.function().registers[register.index()].ty;
                (Variable::Register(*register), ty)
            }
            Expr::Load { ty, address, .. } => (some!(Variable::at(address)), *ty),
            Expr::Convert {
                to: Scalar::Int(to),
                operand,
                ..
            } => {
                let value = some!(self.value(iteration, operand)?);
                return Ok(Some(iteration.fitted(value, *to)));
            }
            Expr::Binary {
                op,
                ty: Scalar::Int(ty),
                left,
                right,
                ..
            } => {
                let a = some!(self.value(iteration, left)?);
                let b = some!(self.value(iteration, right)?);
                let value = match op {
                    Binary::Add => a + b,
                    Binary::Subtract => a - b,
                    Binary::Multiply => a * b,
                    _ => return Ok(None),
                };
                return Ok(Some(iteration.fitted(value, *ty)));
            }
            _ => return Ok(None),
        };
        let Scalar::Int(ty) = ty else { return Ok(None) };
        let place = some!(self.place(iteration, variable));
        Ok(match iteration.written.get(&place) {
            Some(written) => written.filter(|(own, _)| *own == ty).map(|(_, it)| it),
            None => self.read(place, ty),
        })
    }

    fn place(&mut self, iteration: &Iteration, variable: Variable) -> Option<Place> {
        Some(match variable {
            Variable::Register(register) => Place::Register(register),
            Variable::Slot(slot) => Place::Object(self.thread.slot_id(slot)),
            Variable::Global(global) => Place::Object(ObjectId::Global(global)),
            Variable::PointedTo(register) => {
                match self.thread.frame().registers[register.index()] {
                    _ if iteration.written.contains_key(&Place::Register(register)) => return None,
                    Value::Pointer(id, offset) if offset.constant() == Some(0) => Place::Object(id),
                    _ => return None,
                }
            }
        })
    }

    /// The value at a place, if it is an initialized and writable integer of this type.
    fn read(&mut self, place: Place, ty: Int) -> Option<Term> {
        let value = match place {
            Place::Register(register) => self.thread.frame().registers[register.index()],
            Place::Object(id) => {
                let object = self.thread.objects.get(&id).filter(|it| !it.read_only)?;
                let fits = object.size.constant()? >= Scalar::Int(ty).size().into();
                match &object.contents {
                    _ if !fits || self.thread.forgotten.contains_key(&id) => return None,
                    Contents::Cells(cells, true) if cells.is_empty() => Value::Number(0.into()),
                    Contents::Cells(cells, _) => {
                        cells.get(&0).filter(|cell| cell.0 == Scalar::Int(ty))?.1
                    }
                    Contents::Array(_) => return None,
                }
            }
        };
        match value {
            Value::Number(number) => Some(number),
            _ => None,
        }
    }

    /// Changes a value that [`Self::read`] can read.
    fn write(&mut self, place: Place, ty: Int, value: Term) {
        match place {
            Place::Register(register) => {
                self.thread.frame().registers[register.index()] = value.into()
            }
            Place::Object(id) => {
                if let Some(object) = self.thread.objects.get_mut(&id)
                    && let Contents::Cells(cells, _) = &mut object.contents
                {
                    cells.insert(0, (Scalar::Int(ty), value.into()));
                }
            }
        }
    }
}
