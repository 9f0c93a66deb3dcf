//! Finds expressions whose meaning may depend on the order in which their operands are evaluated.
//!
//! Lowering logs every read, write and call. The operands of one operator are ranges of that log,
//! and they conflict if one may write what another accesses. A call stands for everything that the
//! function and its callees may access outside their own locals. The analysis may report a spurious
//! conflict, but misses none.

use std::ops::Range;

use rustc_hash::FxHashSet;

use crate::library::Effect;
use crate::{At, Callee, Expr, FunctionId, GlobalId, Program, Property, Register, SlotId};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Location {
    Register(Register),
    Slot(SlotId),
    Global(GlobalId),
    /// Any memory that a pointer may point to.
    Pointee,
    Streams,
    /// A pseudo-location that a division reads, since a call that exits first would hide its trap.
    Trap,
    /// `errno`, as a library function writes it. Two writes that both make it unknown do not conflict.
    Errno,
    Anywhere,
}

impl Location {
    pub fn of(address: &Expr) -> Self {
        match address {
            Expr::Slot(slot) => Self::Slot(*slot),
            Expr::Global(global) => Self::Global(*global),
            Expr::Offset { base, .. } => Self::of(base),
            _ => Self::Pointee,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Access {
    location: Location,
    writes: bool,
}

#[derive(Clone, Copy)]
enum Event {
    Access(Access),
    /// `None` for a call through a pointer.
    Call(Option<Callee>),
}

pub(super) const CAUSE: &str = "an expression that may depend on the order of evaluation";

/// An expression whose operands conflict.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Conflict {
    pub at: At,
    /// Where its operands start in the log.
    pub position: usize,
}

type Accesses = FxHashSet<Access>;

#[derive(Default)]
pub(super) struct Effects {
    log: Vec<Event>,
    /// The position of the last write or call in the log.
    last_effect: Option<usize>,
    /// Each function's range of the log.
    functions: Vec<Range<usize>>,
    /// For each group of unsequenced operands, the log positions that delimit them.
    groups: Vec<(Vec<usize>, At)>,
    /// The operands of an assignment, and what it stores to.
    stores: Vec<(Range<usize>, Location, At)>,
    /// The globals that `&` is applied to.
    exposed: FxHashSet<GlobalId>,
    pub errno: Option<GlobalId>,
}

impl Effects {
    pub fn mark(&self) -> usize {
        self.log.len()
    }

    pub fn has_effects_since(&self, mark: usize) -> bool {
        self.last_effect.is_some_and(|position| position >= mark)
    }

    pub fn forget_since(&mut self, mark: usize) {
        self.log.truncate(mark);
        while self
            .groups
            .pop_if(|(marks, _)| marks.last() > Some(&mark))
            .is_some()
        {}
        while self
            .stores
            .pop_if(|(operands, ..)| operands.end > mark)
            .is_some()
        {}
        if self.has_effects_since(mark) {
            self.last_effect = mark.checked_sub(1);
        }
    }

    pub fn read(&mut self, location: Location) {
        self.log.push(Event::Access(Access {
            location,
            writes: false,
        }));
    }

    pub fn write(&mut self, location: Location) {
        self.last_effect = Some(self.mark());
        self.log.push(Event::Access(Access {
            location,
            writes: true,
        }));
    }

    pub fn call(&mut self, callee: &Expr) {
        self.last_effect = Some(self.mark());
        self.log
            .push(Event::Call(if let Expr::Function(callee) = callee {
                Some(*callee)
            } else {
                None
            }));
    }

    pub fn expose(&mut self, address: &Expr) {
        if let Location::Global(global) = Location::of(address) {
            self.exposed.insert(global);
        }
    }

    pub fn unsequenced(&mut self, marks: &[usize], at: At) {
        if self.has_effects_since(marks[0]) {
            self.groups.push((marks.to_vec(), at));
        }
    }

    /// Records an assignment's store. It is sequenced after its operands' values and calls, but not
    /// after their other writes.
    pub fn store_after(&mut self, operands: Range<usize>, location: Location, at: At) {
        if self.has_effects_since(operands.start) {
            self.stores.push((operands, location, at));
        }
    }

    pub fn start_function(&mut self) {
        self.functions.push(self.mark()..self.mark());
    }

    pub fn end_function(&mut self) {
        let end = self.mark();
        self.functions
            .last_mut()
            .expect("a function was started")
            .end = end;
    }

    /// The function that has this position of the log.
    pub fn function_at(&self, position: usize) -> Option<FunctionId> {
        (self
            .functions
            .iter()
            .position(|range| range.contains(&position)))
        .map(FunctionId::new)
    }

    /// The conflicts, in the order of their lines.
    pub fn conflicts(&self, program: &Program, with_calls: bool) -> Vec<Conflict> {
        let summaries = with_calls.then(|| self.summaries());
        let overlap = |a, b| self.covers(a, b, program) || self.covers(b, a, program);
        let groups = self.groups.iter().filter(|(marks, _)| {
            let mut earlier = Accesses::default();
            marks.windows(2).any(|operand| {
                let own = self.accesses(operand[0]..operand[1], summaries.as_deref());
                let conflicts = own.iter().any(|a| {
                    earlier
                        .iter()
                        .any(|b| (a.writes || b.writes) && overlap(a.location, b.location))
                });
                earlier.extend(own);
                conflicts
            })
        });
        let stores = self.stores.iter().filter(|(operands, target, _)| {
            let mut events = self.log[operands.clone()].iter();
            events.any(|event| matches!(event, Event::Access(access) if access.writes && overlap(access.location, *target)))
        });
        let places = (groups.map(|(marks, at)| (*at, marks[0])))
            .chain(stores.map(|(operands, _, at)| (*at, operands.start)));
        let mut conflicts: Vec<_> = places
            .map(|(at, position)| Conflict { at, position })
            .collect();
        conflicts.sort_unstable();
        conflicts
    }

    fn covers(&self, wide: Location, other: Location, program: &Program) -> bool {
        match (wide, other) {
            (Location::Anywhere, other) => !matches!(other, Location::Register(_)),
            (Location::Errno, other) => self.errno.map(Location::Global) == Some(other),
            (Location::Pointee, Location::Slot(_)) => true,
            (Location::Pointee, Location::Global(global)) => {
                self.exposed.contains(&global)
                    || program.globals[global.index()].ty.scalar().is_none()
            }
            _ => wide == other,
        }
    }

    /// What a call of each function may touch.
    fn summaries(&self) -> Vec<Accesses> {
        let mut summaries = vec![Accesses::default(); self.functions.len()];
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (index, range) in self.functions.iter().enumerate() {
                let mut accesses = self.accesses(range.clone(), Some(&summaries));
                accesses.retain(|access| {
                    !matches!(access.location, Location::Register(_) | Location::Slot(_))
                });
                changed |= accesses.len() != summaries[index].len();
                summaries[index] = accesses;
            }
        }
        summaries
    }

    /// The accesses in a range of the log. Calls are ignored if there are no `summaries`.
    fn accesses(&self, range: Range<usize>, summaries: Option<&[Accesses]>) -> Accesses {
        let [reads, writes] =
            [false, true].map(|writes| move |location| Access { location, writes });
        let mut accesses = Accesses::default();
        for event in &self.log[range] {
            if let (Event::Call(Some(Callee::Library(function))), Some(errno), Some(_)) =
                (event, self.errno, summaries)
            {
                accesses.extend(
                    function
                        .may_clobber_errno()
                        .then_some(writes(Location::Errno)),
                );
                let is_set = function.has(Property::SetsErrno);
                accesses.extend(is_set.then_some(writes(Location::Global(errno))));
            }
            match *event {
                Event::Access(access) => accesses.extend([access]),
                Event::Call(_) if summaries.is_none() => {}
                Event::Call(Some(Callee::Defined(function))) => {
                    accesses.extend(summaries.iter().flat_map(|all| &all[function.index()]))
                }
                Event::Call(Some(Callee::Library(function))) => match function.row().effect {
                    Effect::Pure => {}
                    Effect::Reads => accesses.extend([reads(Location::Pointee)]),
                    Effect::Writes => accesses.extend([writes(Location::Pointee)]),
                    Effect::Io => accesses.extend([writes(Location::Streams)]),
                    Effect::ReadsAndIo => {
                        accesses.extend([reads(Location::Pointee), writes(Location::Streams)])
                    }
                    Effect::Anything => accesses.extend([writes(Location::Anywhere)]),
                },
                Event::Call(None) => accesses.extend([writes(Location::Anywhere)]),
            }
        }
        accesses
    }
}
