//! Advances a run from one pause to the next. A pause may lie in the middle of a library call.

use proofmark_ir::{Call, Callee, Expr, Instruction, Kind, Library, Property, Register};
use proofmark_smt::Term;

use crate::thread::Progress;
use crate::{Activity, ObjectId, Path, Pauses, Step, Thread, Value, program_info};

impl Thread<'_> {
    /// What it was doing when it paused.
    pub fn activity(&self) -> Option<Activity> {
        self.pause
    }

    /// Whether it is paused inside a call of the library.
    pub fn is_in_call(&self) -> bool {
        self.progress.is_some()
    }

    /// Runs to the next pause, or with `None` to the end.
    pub fn advance(&mut self, path: &mut Path, pauses: Option<Pauses>) -> Step<()> {
        path.is_exact = self.context.program_info.is_exact;
        let mut resuming = self.pause.take().is_some();
        self.is_stepping = pauses.is_some_and(|pauses| pauses != Pauses::Rounds);
        self.leave_entry(path)?;
        while self.is_running() {
            path.spend(2)?;
            if let (Some(pauses), false) = (pauses, std::mem::take(&mut resuming)) {
                self.pause = match (&self.progress, pauses) {
                    (Some(progress), _) => Some(progress.activity),
                    (None, Pauses::Rounds) => self.pause_before_round(path)?,
                    (None, _) => self.pause_here(pauses),
                };
                if self.pause.is_some() {
                    break;
                }
            }
            self.step(path)?;
        }
        Ok(())
    }

    /// The library function that the next step calls, if it reads input.
    pub(crate) fn next_read(&self) -> Option<Library> {
        match self.next_instruction()? {
            Instruction::Call(Call {
                callee: Expr::Function(Callee::Library(function)),
                ..
            }) => Some(*function).filter(|function| function.has(Property::ReadsInput)),
            _ => None,
        }
    }

    fn pause_before_round(&mut self, path: &mut Path) -> Step<Option<Activity>> {
        let Some((function, automaton)) = self.next_read().zip(self.context.automaton) else {
            return Ok(None);
        };
        let skips_space = function.kinds().contains(&Kind::ScanFormat);
        if !self.reader.is_before_round(automaton, path, skips_space)? {
            return Ok(None);
        }
        self.forget_garbage(path).map(|()| Some(Activity::Reading))
    }

    /// Runs to the end, and handles each string as a whole, as a run in product steps does.
    pub fn finish_with_whole_strings(&mut self, path: &mut Path) -> Step<()> {
        self.is_stepping = true;
        while self.is_running() {
            path.spend(2)?;
            self.step(path)?;
        }
        Ok(())
    }

    fn pause_here(&self, pauses: Pauses) -> Option<Activity> {
        let (program_info, frame) = (self.context.program_info, self.frames.last()?);
        let (facts, block) = (
            &program_info.functions[frame.function.index()],
            frame.block.index(),
        );
        if pauses == Pauses::Loops {
            return facts.heads[block].filter(|_| frame.next == 0);
        }
        let is_counted = |counter: Register| matches!(frame.registers[counter.index()], Value::Number(count) if count.constant().is_some_and(|count| count.abs() <= program_info::SHORT));
        if pauses == Pauses::LongLoops && facts.counters[block].is_some_and(is_counted) {
            return None;
        }
        let in_loop = || {
            self.frames.iter().any(|frame| {
                program_info.functions[frame.function.index()].in_loop[frame.block.index()]
            })
        };
        if self.next_read().is_some() && in_loop() {
            Some(Activity::Reading)
        } else if pauses == Pauses::Exits && facts.is_exit[block] && frame.next == 0 && !in_loop() {
            Some(Activity::Computing)
        } else {
            facts.activity[block].filter(|_| frame.next == 0)
        }
    }

    /// Suspends the current library call, which resumes in the next step.
    pub(crate) fn suspend(&mut self, piece: usize, count: Option<Term>, activity: Activity) {
        self.progress = Some(Progress {
            arguments: Vec::new(),
            piece,
            count,
            activity,
        });
    }

    /// Runs a part of a library call that cannot be suspended.
    pub(crate) fn without_pausing<T>(&mut self, part: impl FnOnce(&mut Self) -> T) -> T {
        let is_stepping = std::mem::take(&mut self.is_stepping);
        let result = part(self);
        self.is_stepping = is_stepping;
        result
    }

    /// Whether `pointer` is the start of a read-only global. Only such a string is known to be the same after a cut,
    /// which replaces every offset but 0 with a variable.
    pub(crate) fn is_constant(&self, pointer: Value) -> bool {
        matches!(pointer, Value::Pointer(id, offset) if offset.constant() == Some(0) && self.objects.get(&id).is_some_and(|object| object.read_only && matches!(id, ObjectId::Global(_))))
    }
}
