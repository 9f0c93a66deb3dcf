//! The state of one program's symbolic run, and how it handles undefined behaviour.

mod caller;
mod command_line;
mod files;
mod harmless;
mod intercept;
mod parts;

use std::collections::BTreeMap;
use std::fmt;
use std::hash::{Hash, Hasher};

use proofmark_ir::{At, BlockId, FaultKind, FunctionId, Scalar};
use proofmark_libc::Environment;
use proofmark_smt::{Formula, Term};

use crate::garbage::Forgotten;
use crate::input::Reader;
use crate::memory::{Contents, Object};
use crate::output::{self, Output, OutputEquivalence};
use crate::{Activity, Array, Cause, InputAutomaton, ObjectId, Path, ProgramInfo, Step, Value};
use files::Files;
pub use intercept::{Handling, Interceptor};

/// How a run handles undefined behaviour.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum UbPolicy {
    /// Assume that there is none, and drop the runs that have some. This is the reference's policy, since an input on
    /// which it has undefined behaviour is invalid.
    Assume,
    /// Raise an alarm wherever there may be some. This is the submission's policy.
    Avoid,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ending {
    Returned(Value),
    Exited(Term),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Frame {
    pub function: FunctionId,
    pub block: BlockId,
    /// The index of the next instruction. In a caller, that is the instruction after the call.
    pub next: usize,
    pub registers: Vec<Value>,
}

/// The progress of a library call that reads or prints a string, one byte in each product step.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Progress {
    pub arguments: Vec<(Scalar, Value)>,
    /// The index of the current piece of the format.
    pub piece: usize,
    /// How many bytes have been read or printed. `None` while `scanf` skips white space.
    pub count: Option<Term>,
    pub activity: Activity,
}

/// The read-only data that a run refers to. It is left out of a state's hash.
#[derive(Clone, Copy)]
pub(crate) struct Context<'c> {
    pub program_info: &'c ProgramInfo<'c>,
    /// `None` for a function under test, which has no input to read.
    pub automaton: Option<&'c InputAutomaton>,
    /// `None` unless the run is that of a whole program.
    pub environment: Option<&'c Environment>,
    pub interceptor: Option<&'c dyn Interceptor>,
    /// Whether the run is an arm of [`Thread::finish_merging`].
    pub merges: bool,
}

impl PartialEq for Context<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.program_info, other.program_info)
    }
}

impl Eq for Context<'_> {}

impl Hash for Context<'_> {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

impl fmt::Debug for Context<'_> {
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        Ok(())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Thread<'c> {
    pub(crate) context: Context<'c>,
    pub(crate) ub_policy: UbPolicy,
    pub(crate) frames: Vec<Frame>,
    pub(crate) objects: BTreeMap<ObjectId, Object>,
    /// The forgotten entries of each list that has some.
    pub(crate) forgotten: BTreeMap<ObjectId, Forgotten>,
    /// Standard input, and standard output.
    pub(crate) reader: Reader,
    pub(crate) output: Output,
    pub(crate) files: Files,
    /// The arrays that `qsort` is sorting, which its comparator may not access.
    pub(crate) sorting: Vec<ObjectId>,
    /// Where the next call of `strtok` continues.
    pub(crate) next_token: Value,
    pub(crate) ending: Option<Ending>,
    /// Set while the run is paused, so that it does not pause at the same place again when it resumes.
    pub(crate) pause: Option<Activity>,
    /// Whether the run advances in product steps, pausing in loops. A string of unknown length then does not need a
    /// path for each length.
    pub(crate) is_stepping: bool,
    /// The library call in which the run is paused.
    pub(crate) progress: Option<Progress>,
    /// Whether the call of the entry function has yet to be offered to the interceptor.
    pub(crate) is_at_entry: bool,
}

impl<'c> Thread<'c> {
    pub fn new(
        program_info: &'c ProgramInfo<'c>,
        automaton: Option<&'c InputAutomaton>,
        ub_policy: UbPolicy,
        output: Output,
    ) -> Self {
        let (context, reader) = (
            Context {
                program_info,
                automaton,
                environment: None,
                interceptor: None,
                merges: false,
            },
            Reader::new(automaton),
        );
        Self {
            context,
            ub_policy,
            frames: Vec::new(),
            objects: BTreeMap::new(),
            forgotten: BTreeMap::new(),
            reader,
            output,
            files: Files::default(),
            sorting: Vec::new(),
            next_token: Value::null(),
            ending: None,
            pause: None,
            is_stepping: false,
            progress: None,
            is_at_entry: false,
        }
    }

    /// Makes the array that the argument at `position` points to.
    pub fn pass_array(&mut self, position: usize, array: Array, length: Term) -> Value {
        let size = length * i128::from(array.element.size()).into();
        self.objects.insert(
            ObjectId::Argument(position),
            Object {
                start: 0.into(),
                size,
                read_only: false,
                contents: Contents::Array(array),
            },
        );
        Value::Pointer(ObjectId::Argument(position), 0.into())
    }

    pub fn array(&self, position: usize) -> Option<&Array> {
        match &self.objects.get(&ObjectId::Argument(position))?.contents {
            Contents::Array(array) => Some(array),
            Contents::Cells(..) => None,
        }
    }

    /// Initializes the globals, and places the run at the start of `function`.
    pub fn start(
        &mut self,
        path: &mut Path,
        function: FunctionId,
        arguments: &[Value],
    ) -> Step<()> {
        let program = self.context.program_info.program;
        path.is_exact = self.context.program_info.is_exact;
        if let Some(cause) = &program.unfaithful {
            return path.fail(Cause::Unsupported(cause.clone()));
        }
        self.enter(path, function, arguments)?;
        (0..program.globals.len())
            .try_for_each(|global| self.define_global(path, proofmark_ir::GlobalId::new(global)))
    }

    /// Starts at `main`, with these strings after the program's name.
    pub fn start_main(&mut self, path: &mut Path, command_line: &[Value]) -> Step<()> {
        let program = self.context.program_info.program;
        let Some(main) = program.find("main") else {
            return path.fail(Cause::Unsupported("a program without `main`".into()));
        };
        let function = program.function(main);
        let types: Vec<_> = function
            .parameters
            .iter()
            .map(|register| function.registers[register.index()].ty)
            .collect();

        match types[..] {
            [] => self.start(path, main, &[]),
            [Scalar::INT, Scalar::Pointer] => {
                let argv = self.make_argv(command_line);
                self.start(
                    path,
                    main,
                    &[Value::Number((command_line.len() as i128 + 1).into()), argv],
                )
            }
            _ => self.unsupported(path, "these parameters of `main`", function.at),
        }
    }

    pub fn ending(&self) -> Option<Ending> {
        self.ending
    }

    /// Whether it has started and not ended.
    pub fn is_running(&self) -> bool {
        self.ending.is_none() && !self.frames.is_empty()
    }

    pub fn ub_policy(&self) -> UbPolicy {
        self.ub_policy
    }

    /// How far the run has read, counted in choices of the input automaton. A file that it has open, or has just
    /// closed, goes before standard input.
    pub fn position(&self) -> Term {
        let file = self.files.readers.values().next_back();
        let in_file = file
            .map(|(_, reader)| reader.position)
            .or(self.files.closed_at);
        in_file.unwrap_or(self.reader.position)
    }

    /// The amount of output that has not been compared yet.
    pub fn backlog(&self) -> usize {
        let outputs = self.files.outputs.values().chain([&self.output]);
        outputs.map(Output::backlog).sum()
    }

    pub fn output(&mut self) -> &mut Output {
        &mut self.output
    }

    /// The depth of the call stack.
    pub fn depth(&self) -> usize {
        self.frames.len()
    }

    /// Applies the UB policy to an operation that is defined only where `condition` holds: the reference assumes the
    /// condition, and the submission raises an alarm if it may fail.
    pub(crate) fn demand(
        &self,
        path: &mut Path,
        condition: Formula,
        kind: FaultKind,
        at: At,
    ) -> Step<()> {
        match self.ub_policy {
            UbPolicy::Assume => path.assume(condition),
            UbPolicy::Avoid => path.require(condition, || {
                Cause::Fault(kind, self.context.program_info.program.line(at).clone())
            }),
        }
    }

    pub(crate) fn fault<T>(&self, path: &mut Path, kind: FaultKind, at: At) -> Step<T> {
        self.demand(path, false.into(), kind, at)?;
        Err(crate::Halt::Ended)
    }

    /// Handles a case that the interpreter reports as a doubt. Where `condition` fails, the input stays valid, but
    /// nothing can be proved about the submission.
    pub(crate) fn doubt(
        &self,
        path: &mut Path,
        condition: Formula,
        what: &str,
        at: At,
    ) -> Step<()> {
        if self.ub_policy == UbPolicy::Avoid {
            self.support(path, condition, what, at)
        } else {
            Ok(())
        }
    }

    /// Raises an alarm for the unsupported construct `what` if `condition` may fail, and continues where it holds.
    pub(crate) fn support(
        &self,
        path: &mut Path,
        condition: Formula,
        what: &str,
        at: At,
    ) -> Step<()> {
        path.require(condition, || {
            Cause::Unsupported(self.context.program_info.program.unsupported(what, at))
        })
    }

    pub(crate) fn unsupported<T>(&self, path: &mut Path, what: &str, at: At) -> Step<T> {
        self.support(path, false.into(), what, at)?;
        Err(crate::Halt::Ended)
    }
}

/// Compares and drops as much output as both runs have printed. Once both have ended, that is all of it.
pub fn compare_outputs<'c>(
    path: &mut Path,
    reference: &mut Thread<'c>,
    submission: &mut Thread<'c>,
    equivalence: &OutputEquivalence,
) -> Step<()> {
    let ended = [reference.ending.is_some(), submission.ending.is_some()];
    let outputs = [&mut reference.output, &mut submission.output];
    output::cancel(path, outputs, ended, equivalence)?;
    files::compare(path, [reference, submission], equivalence)
}
