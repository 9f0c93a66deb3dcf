//! Finds expressions whose meaning may depend on the order in which their operands are evaluated.
//!
//! Lowering logs every read, write and call. The operands of one operator are ranges of that log,
//! and they conflict if one may write what another accesses. A call stands for everything that the
//! function and its callees may access outside their own locals. The analysis may report a spurious
//! conflict, but misses none.

use std::cell::OnceCell;
use std::ops::Range;

use rustc_hash::FxHashSet;

use super::counter::only_counts_up;
use crate::library::Effect;
use crate::{
    At, Callee, Expr, Function, FunctionId, GlobalId, Program, Property, Register, SlotId, flow,
};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Location {
    Register(Register),
    Slot(SlotId),
    Global(GlobalId),
    /// A global, as a call writes it that only counts it up. Two such calls do not conflict.
    Counter(GlobalId),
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

/// The most pairs of accesses that are listed for one expression.
const MAX_HAZARDS: usize = 32;

/// Two unsequenced accesses, of which one writes, and which may overlap. It is undefined if they do.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Hazard {
    /// Their positions in the log. They are equal in a hazard that stands for all those not listed.
    pub earlier: usize,
    pub later: usize,
    pub at: At,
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
    /// The operands of an assignment, and the position and the target of its store.
    stores: Vec<(Range<usize>, (usize, Location), At)>,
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
            self.stores.push((operands, (self.mark(), location), at));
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

    /// The reads and the writes in a range of the log, with their positions.
    fn direct(&self, range: Range<usize>) -> impl Iterator<Item = (usize, Access)> + Clone {
        range.filter_map(|position| match self.log[position] {
            Event::Access(access) => Some((position, access)),
            Event::Call(_) => None,
        })
    }

    fn overlap(&self, one: Location, other: Location, program: &Program) -> bool {
        self.covers(one, other, program) || self.covers(other, one, program)
    }

    /// The conflicts between operands themselves, which are undefined.
    pub fn hazards(&self, program: &Program) -> Vec<Hazard> {
        let mut hazards = Vec::new();
        let mut add = |pairs: &mut dyn Iterator<Item = (usize, usize)>, at| {
            for (count, (one, other)) in pairs.take(MAX_HAZARDS + 1).enumerate() {
                let earlier = one.min(other);
                let later = if count < MAX_HAZARDS {
                    one.max(other)
                } else {
                    earlier
                };
                hazards.push(Hazard { earlier, later, at });
            }
        };
        for (marks, at) in &self.groups {
            let operand = |position| marks.partition_point(|&mark| mark <= position);
            let all = self.direct(marks[0]..marks[marks.len() - 1]);
            let mut pairs = all
                .clone()
                .filter(|(_, it)| it.writes)
                .flat_map(|(one, write)| {
                    let conflicts = move |&(other, access): &(usize, Access)| {
                        (!access.writes || one < other)
                            && self.overlap(write.location, access.location, program)
                            && operand(one) != operand(other)
                    };
                    all.clone()
                        .filter(conflicts)
                        .map(move |(other, _)| (one, other))
                });
            add(&mut pairs, *at);
        }
        for (operands, (store, target), at) in &self.stores {
            let writes = self
                .direct(operands.clone())
                .filter(|(_, it)| it.writes && self.overlap(it.location, *target, program));
            add(&mut writes.map(|(write, _)| (write, *store)), *at);
        }
        hazards
    }

    /// The expressions in which a call conflicts with another operand, each with its function. Their
    /// order is only unspecified.
    pub fn call_conflicts(&self, program: &Program) -> Vec<(At, Option<FunctionId>)> {
        let summaries = self.summaries(program);
        let function = |position| {
            self.functions
                .iter()
                .position(|range| range.contains(position))
        };
        let escaping = Vec::from_iter(self.functions.iter().map(|_| OnceCell::new()));
        let groups = self.groups.iter().filter(|(marks, _)| {
            // No pointer leads to a local whose address only `scanf` gets.
            let is_out_of_reach = |locations: [Location; 2]| match (locations, function(&marks[0]))
            {
                (
                    [Location::Pointee, Location::Slot(slot)]
                    | [Location::Slot(slot), Location::Pointee],
                    Some(own),
                ) => {
                    let find = || flow::escaping_slots(&program.functions[own]);
                    escaping[own].get_or_init(find).get(slot.index()) == Some(&false)
                }
                _ => false,
            };
            let conflict = |ones: &Accesses, others: &Accesses| {
                let conflicts = |a: &Access, b: &Access| {
                    (a.writes || b.writes)
                        && self.overlap(a.location, b.location, program)
                        && !is_out_of_reach([a.location, b.location])
                };
                ones.iter()
                    .any(|one| others.iter().any(|other| conflicts(one, other)))
            };
            let (mut earlier_called, mut earlier) = (Accesses::default(), Accesses::default());
            marks.windows(2).any(|operand| {
                let called = self.called(operand[0]..operand[1], &summaries);
                let direct = self
                    .direct(operand[0]..operand[1])
                    .map(|(_, access)| access)
                    .collect();
                let conflicts = conflict(&called, &earlier) || conflict(&direct, &earlier_called);
                earlier.extend(direct.iter().chain(&called));
                earlier_called.extend(called);
                conflicts
            })
        });
        let mut places: Vec<_> = groups
            .map(|(marks, at)| (*at, function(&marks[0]).map(FunctionId::new)))
            .collect();
        places.sort_unstable();
        places
    }

    fn covers(&self, wide: Location, other: Location, program: &Program) -> bool {
        match (wide, other) {
            (Location::Counter(_), _) => false,
            (_, Location::Counter(global)) => self.covers(wide, Location::Global(global), program),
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
    fn summaries(&self, program: &Program) -> Vec<Accesses> {
        let own = Vec::from_iter(
            (self.functions.iter().zip(&program.functions))
                .map(|(range, function)| self.seen_by_caller(range.clone(), function, program)),
        );
        let mut summaries = vec![Accesses::default(); self.functions.len()];
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (index, range) in self.functions.iter().enumerate() {
                let mut accesses = self.called(range.clone(), &summaries);
                accesses.extend(&own[index]);
                changed |= accesses.len() != summaries[index].len();
                summaries[index] = accesses;
            }
        }
        summaries
    }

    /// The reads and the writes of a function itself, outside its locals.
    fn seen_by_caller(
        &self,
        range: Range<usize>,
        function: &Function,
        program: &Program,
    ) -> Accesses {
        let all = Accesses::from_iter(self.direct(range).map(|(_, access)| access));
        let seen = |access: Access| match access.location {
            Location::Register(_) | Location::Slot(_) => None,
            Location::Global(global) if only_counts_up(program, function, global) => Some(Access {
                location: Location::Counter(global),
                writes: true,
            }),
            _ => Some(access),
        };
        all.into_iter().filter_map(seen).collect()
    }

    /// What the calls in a range of the log may access.
    fn called(&self, range: Range<usize>, summaries: &[Accesses]) -> Accesses {
        let [reads, writes] =
            [false, true].map(|writes| move |location| Access { location, writes });
        let mut accesses = Accesses::default();
        for event in &self.log[range] {
            if let (Event::Call(Some(Callee::Library(function))), Some(errno)) = (event, self.errno)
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
                Event::Access(_) => {}
                Event::Call(Some(Callee::Defined(function))) => {
                    accesses.extend(&summaries[function.index()])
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
