//! The machine that takes one path of one step, and the ways in which it can stop.

use proofmark_function::{Kind, Node};
use proofmark_ir::{At, FaultKind, Scalar};
use proofmark_smt::{Function, Name, Term};
use proofmark_symbolic::{Cause, Halt, Path, range_of};

use super::HeapProduct;
use super::code::Code;
use super::state::{HeapState, Object, REFERENCE, REQUIRES, Run, Summary, Value};
use crate::Rejection;

/// The ids of new summaries start here, above those of a paused state and of the arguments.
const FIRST_NEW_ID: usize = 1 << 16;

/// Why a run is not executing.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Status {
    Ended,
    /// It needs the first node of a summary, or the last one if the flag is set.
    Needs(Summary, bool),
    /// It needs a deferred call to be made.
    Waits,
}

pub(super) enum Stop {
    Halt(Halt),
    Alarm(Rejection),
    /// The current instruction has had no effect, and is to be executed again later.
    Blocked(Status),
}

impl From<Halt> for Stop {
    fn from(halt: Halt) -> Self {
        Self::Halt(halt)
    }
}

pub(super) type Step<T = ()> = Result<T, Stop>;

/// Ends a path on which the input is not valid.
pub(super) const INVALID_INPUT: Stop = Stop::Halt(Halt::Ended);
pub(super) const DIFFERS: Stop = Stop::Alarm(Rejection::Alarm(Cause::Differs));

pub(super) struct Machine<'m, 's> {
    pub product: &'m HeapProduct<'m>,
    pub path: &'m mut Path<'s>,
    pub state: HeapState,
    /// Whether the runs pause and defer their recursive calls. If not, the arguments' sizes are bounded.
    pub is_stepping: bool,
    /// The run that is executing, and the line that an alarm names.
    pub side: usize,
    pub at: At,
    /// How many loop heads and deferred calls each run has entered in this step.
    pub rounds: [usize; 3],
    /// Whether the next unfolding must wait for a pause.
    pub must_pause: bool,
    pub has_progressed: bool,
    next_id: usize,
}

impl<'m, 's> Machine<'m, 's> {
    pub fn new(product: &'m HeapProduct<'m>, path: &'m mut Path<'s>, is_stepping: bool) -> Self {
        Self {
            product,
            path,
            state: HeapState::default(),
            is_stepping,
            side: REFERENCE,
            at: At::default(),
            rounds: [0; 3],
            must_pause: false,
            has_progressed: false,
            next_id: FIRST_NEW_ID,
        }
    }

    /// The value of the argument at `position`, if it is a number.
    pub fn argument(position: usize, ty: Scalar) -> Term {
        Function::new(Name::Argument(position), range_of(ty)).variable()
    }

    /// Starts each run on the same arguments. A list or a tree is a summary, whose id is its position.
    pub fn start(&mut self) -> Step {
        let interface = self.product.interface;
        for (side, code) in self.product.codes.iter().enumerate() {
            self.side = side;
            let (run, mut arguments) = (self.run(), Vec::new());
            for (position, parameter) in interface.parameters.iter().enumerate() {
                let value = match parameter.kind {
                    Kind::Scalar(ty) => Value::Number(Self::argument(position, ty), ty),
                    _ => run.add(Object::Summary(Summary {
                        is_original: true,
                        ..Summary::whole(position)
                    })),
                };
                if parameter.kind.is_pointer() && !interface.consumes(parameter) && side != REQUIRES
                {
                    run.pins.push(value);
                }
                arguments.push(value);
            }
            self.begin(code.entry, &arguments, true)?;
        }
        Ok(())
    }

    pub fn run(&mut self) -> &mut Run {
        &mut self.state.runs[self.side]
    }

    pub fn code(&self) -> &'m Code<'m> {
        &self.product.codes[self.side]
    }

    pub fn node(&self) -> &'m Node {
        self.product.node
    }

    pub fn new_id(&mut self) -> usize {
        self.next_id += 1;
        self.next_id
    }

    /// Any number of this type.
    pub fn arbitrary(&mut self, ty: Scalar) -> Value {
        Value::Number(self.path.arbitrary(range_of(ty)).variable(), ty)
    }

    /// Splits the path into two cases.
    pub fn either(&mut self) -> Step<bool> {
        let choice = self.path.arbitrary(Some((0, 1))).variable();
        Ok(self.path.decide(choice.equals(0))?)
    }

    /// Whether the reference is executing, and really gets as far as this on a valid input. It may not if a call that
    /// it has deferred can end the program first.
    pub fn is_reference_certain(&self) -> bool {
        let (functions, mut deferred) = (
            &self.product.codes[REFERENCE].functions,
            self.state.runs[REFERENCE].deferred.iter(),
        );
        self.side == REFERENCE
            && deferred.all(|call| !functions[call.function.index()].effects.may_exit)
    }

    /// Stops at what is certainly a fault. In the reference, that makes the input invalid.
    pub fn fault<T>(&self, kind: FaultKind) -> Step<T> {
        if self.is_reference_certain() {
            return Err(INVALID_INPUT);
        }
        let line = self.code().program.line(self.at).clone();
        Err(Stop::Alarm(Rejection::Alarm(Cause::Fault(kind, line))))
    }

    /// Stops at what may be a fault, or is not modelled.
    pub fn alarm<T>(&self, what: &str) -> Step<T> {
        let cause = self.code().program.unsupported(what, self.at);
        Err(Stop::Alarm(cause.into()))
    }
}
