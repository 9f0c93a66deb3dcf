//! Merges the states of two arms that are at the same place. They may differ only in numbers, so that every pointer,
//! the position in the input and the length of the output stay known, and so does whether a variable is initialized.

use std::collections::BTreeMap;

use proofmark_ir::Scalar;
use proofmark_ir::flow::Local;
use proofmark_smt::{Formula, Term, TermKind};

use crate::memory::{Base, Contents, Object};
use crate::path::Guard;
use crate::printed::Item;
use crate::{Array, Ending, ObjectId, Path, Step, Thread, Value};

/// An array's weight pays for searching this many of its writes.
const SHORT_ARRAY: usize = 128;
/// The most writes that one merge of two arrays may search through.
const MAX_SEARCH: u64 = 1 << 20;

type Cells = BTreeMap<u64, (Scalar, Value)>;

/// Makes the first state stand for both, if it can, and returns their joint guard. `guards` gives that, with the
/// condition of the first state. Either way, each state still means what it did.
pub(super) fn merge<'c>(
    path: &mut Path,
    [one, other]: [&mut Thread<'c>; 2],
    guards: impl FnOnce() -> (Guard, Formula),
) -> Step<Option<Guard>> {
    path.spend(1)?;
    if !one.has_the_streams_of(other) {
        return Ok(None);
    }
    path.spend(one.weight())?;
    // A first pass pairs the numbers and changes none.
    let fits = |one: &mut Thread, other: &mut Thread| {
        let mut pairs = Pairs::default();
        let fits = pairs.threads(one, other).is_some();
        path.spend(pairs.searched).map(|()| fits)
    };
    if !fits(one, other)? {
        path.spend(one.weight() + 8)?;
        one.forget_dead_variables();
        other.forget_dead_variables();
        if !fits(one, other)? {
            return Ok(None);
        }
    }
    let (guard, condition) = guards();
    let mut pairs = Pairs {
        condition: Some(condition),
        ..Pairs::default()
    };
    let paired = pairs.threads(one, other);
    assert!(paired.is_some(), "the first pass has paired the states");
    path.spend(12 + 8 * pairs.count)?;
    Ok(Some(guard))
}

/// The number that is `a` where `condition` holds, and `b` elsewhere. What is added to a count or a sum stays a summand,
/// so that two programs that add in different orders build the same term.
fn choice(condition: Formula, a: Term, b: Term) -> Term {
    let ((first, parts), (second, others)) = (a.parts(), b.parts());
    let shared = parts
        .into_iter()
        .filter(|part| others.binary_search(part).is_ok());
    let base = Term::of_parts(first.min(second), &Vec::from_iter(shared));
    let as_formula = |term: Term| match *term.kind() {
        TermKind::Choice(holds, ..) if term == holds.term() => Some(holds),
        _ => term
            .constant()
            .filter(|it| (0..=1).contains(it))
            .map(|it| (it == 1).into()),
    };
    let (own, other) = (a - base, b - base);
    match (as_formula(own), as_formula(other)) {
        (Some(own), Some(other)) => base + (condition & own | !condition & other).term(),
        _ if base.constant().is_none() && own.constant() == Some(0) => {
            base + (!condition).choose(other, own)
        }
        _ if base.constant().is_none() => base + condition.choose(own, other),
        // A comparison with a constant looks into a choice whose first alternative is one.
        _ if a.constant().is_none() && b.constant().is_some() => (!condition).choose(b, a),
        _ => condition.choose(a, b),
    }
}

impl Thread<'_> {
    /// What copying the state costs, in steps.
    pub(crate) fn weight(&self) -> u64 {
        let objects = self.objects.values().map(|object| match &object.contents {
            Contents::Cells(cells, _) => 4 + cells.len(),
            Contents::Array(array) => 4 + array.writes.len() / 4,
        });
        let registers = self
            .frames
            .iter()
            .map(|frame| 4 + frame.registers.len() / 4);
        (objects.chain(registers).sum::<usize>() + self.backlog() / 4) as u64 / 3 + 12
    }

    /// Keeps only what a whole program's result is made of.
    pub(super) fn forget_all_but_outputs(&mut self) {
        self.forget_memory();
        self.forget_unobserved_stream_state();
        self.reader = crate::input::Reader::new(None);
    }

    fn has_the_streams_of(&self, other: &Self) -> bool {
        self.output.backlog() == other.output.backlog()
            && (&self.reader, &self.files) == (&other.reader, &other.files)
            && (&self.forgotten, &self.sorting) == (&other.forgotten, &other.sorting)
            && (self.next_token, &self.progress) == (other.next_token, &other.progress)
    }

    /// Clears the current function's variables that are written before they are next read.
    fn forget_dead_variables(&mut self) {
        let (info, depth) = (self.context.program_info, self.depth());
        let Some(frame) = self.frames.last_mut() else {
            return;
        };
        let function = info.program.function(frame.function);
        let live = (info.functions[frame.function.index()].liveness).before(
            function,
            frame.block,
            frame.next,
        );
        for (index, value) in frame.registers.iter_mut().enumerate() {
            if !live.contains(&Local::Register(proofmark_ir::Register::new(index))) {
                *value = Value::Unset;
            }
        }
        for (id, object) in &mut self.objects {
            if matches!(*id, ObjectId::Slot(own, slot) if own == depth && !live.contains(&Local::Slot(slot)))
            {
                object.contents = Contents::Cells(BTreeMap::new(), false);
            }
        }
    }
}

/// Walks two states, and replaces each number of the first that differs from the second's with a choice of the two.
/// Each method returns `None` if they differ in anything else.
#[derive(Default)]
struct Pairs {
    /// The condition of the first state. Without one, no number is replaced.
    condition: Option<Formula>,
    count: u64,
    /// How many writes to long arrays were searched through.
    searched: u64,
}

impl Pairs {
    fn term(&mut self, one: &mut Term, other: Term) {
        if let Some(condition) = self.condition.filter(|_| *one != other) {
            (*one, self.count) = (choice(condition, *one, other), self.count + 1);
        }
    }

    /// Like [`Self::term`], but sees that an element has the same value in both, as after
    /// `if (seen[x] == 1) found = 1; else seen[x] = 1;`.
    fn element(&mut self, one: &mut Term, other: Term) {
        match self.condition.filter(|_| *one != other) {
            Some(condition) if other.constant().is_some() && condition == one.equals(other) => {
                *one = other
            }
            Some(condition) if one.constant().is_some() && !condition == other.equals(*one) => {}
            _ => self.term(one, other),
        }
    }

    fn value(&mut self, one: &mut Value, other: Value) -> Option<()> {
        match (one, other) {
            (Value::Number(one), Value::Number(other)) => self.term(one, other),
            (one, _) => (*one == other).then_some(())?,
        }
        Some(())
    }

    fn threads(&mut self, one: &mut Thread, other: &mut Thread) -> Option<()> {
        match (&mut one.ending, other.ending) {
            (None, None) => {}
            (Some(Ending::Returned(one)), Some(Ending::Returned(other))) => {
                self.value(one, other)?
            }
            (Some(Ending::Exited(one)), Some(Ending::Exited(other))) => self.term(one, other),
            _ => return None,
        }
        (one.frames.len() == other.frames.len() && one.objects.keys().eq(other.objects.keys()))
            .then_some(())?;
        for (one, other) in one.frames.iter_mut().zip(&other.frames) {
            ((one.function, one.block, one.next) == (other.function, other.block, other.next))
                .then_some(())?;
            for (one, other) in one.registers.iter_mut().zip(&other.registers) {
                self.value(one, *other)?;
            }
        }
        for (one, other) in one.output.paired_with(&other.output)? {
            match (one, *other) {
                (Item::Byte(one), Item::Byte(other)) => self.term(one, other),
                (Item::Number(own, one), Item::Number(spec, other)) if *own == spec => {
                    self.term(one, other)
                }
                (one, other) => (*one == other).then_some(())?,
            }
        }
        let mut objects = one.objects.values_mut().zip(other.objects.values_mut());
        objects.try_for_each(|(one, other)| self.objects(one, other))
    }

    fn objects(&mut self, one: &mut Object, other: &mut Object) -> Option<()> {
        ((one.start, one.size, one.read_only) == (other.start, other.size, other.read_only))
            .then_some(())?;
        match (&mut one.contents, &mut other.contents) {
            (Contents::Cells(one, are_zeros), Contents::Cells(other, also))
                if are_zeros == also =>
            {
                if *are_zeros && !one.keys().eq(other.keys()) {
                    spell_zeros(one, other)?;
                    spell_zeros(other, one)?;
                }
                (one.len() == other.len()).then_some(())?;
                one.iter_mut()
                    .zip(&*other)
                    .try_for_each(|((offset, one), (place, other))| {
                        ((offset, one.0) == (place, other.0)).then_some(())?;
                        self.value(&mut one.1, other.1)
                    })
            }
            (Contents::Array(one), Contents::Array(other)) => {
                // What an uninitialized element happens to hold is arbitrary in both.
                let have_one_base =
                    matches!((&one.base, &other.base), (Base::Unset(_), Base::Unset(_)));
                (one.element == other.element && (have_one_base || one.base == other.base))
                    .then_some(())?;
                align_writes(one, other, &mut self.searched)?;
                for (one, other) in one.writes.iter_mut().zip(&other.writes) {
                    self.element(&mut one.1, other.1);
                }
                Some(())
            }
            _ => None,
        }
    }
}

/// Gives a zeroed object a cell wherever `model` has one.
fn spell_zeros(cells: &mut Cells, model: &Cells) -> Option<()> {
    for (&offset, &(ty, _)) in model {
        if !cells.contains_key(&offset) {
            crate::access::overlapping(cells, offset, ty.size())
                .is_empty()
                .then_some(())?;
            cells.insert(offset, (ty, Value::zero(ty)));
        }
    }
    Some(())
}

/// Makes both arrays write to the same indices in the same order, by writing back what an element holds already. `None`
/// if one of those elements may be uninitialized, or if finding them all would take too long.
fn align_writes(one: &mut Array, other: &mut Array, searched: &mut u64) -> Option<()> {
    let shared = one
        .writes
        .iter()
        .zip(&other.writes)
        .take_while(|(a, b)| a.0 == b.0)
        .count();
    let mut indices = Vec::from_iter(
        one.writes[shared..]
            .iter()
            .chain(&other.writes[shared..])
            .map(|it| it.0),
    );
    indices.sort();
    indices.dedup();
    let long_part = (one.writes.len().max(other.writes.len())).saturating_sub(SHORT_ARRAY);
    let search = (indices.len() * long_part) as u64;
    (search <= MAX_SEARCH).then_some(())?;
    *searched += search;
    let writes = |array: &Array| {
        let write = |&index: &Term| {
            let (value, is_defined) = array.element(index);
            (is_defined == true.into()).then_some((index, value))
        };
        indices.iter().map(write).collect::<Option<Vec<_>>>()
    };
    let rests = [writes(one)?, writes(other)?];
    for (array, rest) in [one, other].into_iter().zip(rests) {
        array.writes.truncate(shared);
        array.writes.extend(rest);
    }
    Some(())
}
