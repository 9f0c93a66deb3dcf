//! Cuts: from the states of paused runs to a finite description that stands for many states.
//!
//! Each term is replaced by a variable, and each array that was written by an unknown one. What is left,
//! such as where each run stands and which objects its pointers name, identifies a node of the product. The
//! state is an instance of that node, with the replaced terms as the values of its variables. Keeping a
//! constant, or the distance between two positions, is therefore always sound; it only makes more nodes.

use proofmark_ir::{Register, Scalar};

use crate::memory::{self, Base, Contents};
use crate::{Array, Duty, Ending, Function, Interval, Name, ObjectId, Term, Thread, Value};

/// A greater distance between two positions in the input is not kept.
const MAX_LEAD: i128 = 4;
/// The offset of a pointer is kept in units of this, where it is a multiple, so that alignment is not lost.
const ALIGNMENTS: [i128; 4] = [8, 4, 2, 1];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Integer,
    Float,
}

/// Values for the variables of a node.
#[derive(Clone, Debug, Default)]
pub struct Valuation {
    pub numbers: Vec<Term>,
    pub arrays: Vec<Array>,
}

#[derive(Default)]
pub struct Cut {
    /// The node's variables themselves.
    pub variables: Valuation,
    /// What they stand for in the state that was cut.
    pub values: Valuation,
    pub kinds: Vec<Kind>,
    /// Whose each array is, and its length where that is a constant.
    pub owners: Vec<(Duty, Option<i128>)>,
    /// The first run's position in the input, and its variable.
    position: Option<(Term, Term)>,
}

impl Cut {
    /// Adds a term that is the same in every state, such as an argument, for invariants to speak of.
    pub fn mention(&mut self, term: Term, kind: Kind) {
        self.variables.numbers.push(term);
        self.values.numbers.push(term);
        self.kinds.push(kind);
    }

    pub(crate) fn replace(&mut self, term: &mut Term, range: Interval, kind: Kind) {
        let variable = Function::new(Name::Number(self.kinds.len()), range).variable();
        self.variables.numbers.push(variable);
        self.values.numbers.push(std::mem::replace(term, variable));
        self.kinds.push(kind);
    }

    fn value(&mut self, value: &mut Value, ty: Scalar) {
        match value {
            Value::Number(term) => self.replace(
                term,
                memory::range_of(ty),
                if let Scalar::Int(_) = ty {
                    Kind::Integer
                } else {
                    Kind::Float
                },
            ),

            Value::Pointer(_, offset) if offset.constant() != Some(0) => {
                let (unit, mut units) = ALIGNMENTS
                    .into_iter()
                    .find_map(|unit| Some((unit, offset.divided_exactly(unit)?)))
                    .expect("1 divides all");
                self.replace(&mut units, None, Kind::Integer);
                *offset = units * unit.into();
            }
            _ => {}
        }
    }

    pub(crate) fn byte(&mut self, byte: &mut Term) {
        if byte.constant().is_none() {
            self.replace(byte, Some((0, 255)), Kind::Integer);
        }
    }

    fn array(&mut self, array: &mut Array, uninitialized: usize) {
        let (number, range) = (self.values.arrays.len(), memory::range_of(array.element));
        let base = match array.base {
            // Nothing is known of its contents, which need only be unrelated to all else.
            Base::Unset(_) if array.writes.is_empty() => {
                return array.base = Base::Unset(Function::new(Name::Unset(uninitialized), range));
            }
            Base::Table(_) if array.writes.is_empty() => return,
            Base::Given(_) | Base::Text(..) if array.writes.is_empty() => array.base.clone(),
            _ => Base::Partial(
                Function::new(Name::Cells(number), range),
                Function::new(Name::Defined(number), Some((0, 1))),
            ),
        };
        self.variables.arrays.push(Array {
            element: array.element,
            base,
            writes: Vec::new(),
        });
        self.values.arrays.push(std::mem::replace(
            array,
            self.variables.arrays[number].clone(),
        ));
    }

    /// Turns a paused or ended run into its part of a node.
    pub fn thread(&mut self, thread: &mut Thread) {
        let outline = thread.context.outline;
        for frame in &mut thread.frames {
            let (function, facts) = (
                outline.program.function(frame.function),
                &outline.functions[frame.function.index()],
            );
            let live = facts.liveness.before(function, frame.block, frame.next);
            for (index, value) in frame.registers.iter_mut().enumerate() {
                if !live.contains(&Register::new(index)) {
                    *value = Value::Unset;
                } else if !facts.is_flag[index] {
                    self.value(value, function.registers[index].ty);
                }
            }
        }
        self.value(&mut thread.next_token, Scalar::Pointer);
        let ended = thread.ending.is_some();
        thread
            .objects
            .retain(|id, _| !ended || matches!(id, ObjectId::Argument(_)));
        for (number, (id, object)) in thread.objects.iter_mut().enumerate() {
            if object.size.constant().is_none() && !matches!(id, ObjectId::Argument(_)) {
                self.replace(&mut object.size, None, Kind::Integer);
            }
            match &mut object.contents {
                Contents::Array(array) => {
                    self.array(array, 2 * number + thread.duty as usize);
                    let length = object
                        .size
                        .constant()
                        .map(|size| size / i128::from(array.element.size()));
                    self.owners
                        .resize(self.values.arrays.len(), (thread.duty, length));
                }
                Contents::Cells(..) if object.read_only && matches!(id, ObjectId::Global(_)) => {}
                Contents::Cells(cells, _) => cells
                    .values_mut()
                    .for_each(|(ty, value)| self.value(value, *ty)),
            }
        }
        match &mut thread.ending {
            Some(
                Ending::Exited(term)
                | Ending::Returned(Value::Number(term) | Value::Pointer(_, term)),
            ) if term.constant().is_none() => {
                self.replace(term, None, Kind::Integer);
            }
            _ => {}
        }
        thread.output.cut(self);
        self.reader(thread);
    }

    fn reader(&mut self, thread: &mut Thread) {
        if thread.ending.is_some() || thread.context.recipe.is_none() {
            thread.reader = crate::input::Reader::new(None);
            return;
        }
        let reader = &mut thread.reader;
        reader.pending.iter_mut().for_each(|byte| self.byte(byte));
        reader
            .variables
            .iter_mut()
            .for_each(|variable| self.replace(variable, None, Kind::Integer));
        let lead = self
            .position
            .and_then(|(first, variable)| Some((variable, (reader.position - first).constant()?)));
        match lead {
            Some((variable, lead)) if lead.abs() <= MAX_LEAD => {
                reader.position = variable + lead.into()
            }
            _ => {
                let position = reader.position;
                self.replace(&mut reader.position, None, Kind::Integer);
                self.position = Some((position, reader.position));
            }
        }
    }
}
