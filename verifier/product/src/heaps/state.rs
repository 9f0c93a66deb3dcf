//! The state of the product: a heap, a stack and the pending output of each run.

use std::collections::BTreeMap;

use proofmark_ir::format::Spec;
use proofmark_ir::{BlockId, FunctionId, GlobalId, Scalar};
use proofmark_smt::{Function, Name, Term};
use proofmark_symbolic::range_of;

/// The indices of the runs.
pub(super) const REFERENCE: usize = 0;
pub(super) const SUBMISSION: usize = 1;
pub(super) const REQUIRES: usize = 2;
pub(super) const PROGRAMS: [usize; 2] = [REFERENCE, SUBMISSION];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) enum Value {
    /// Uninitialized or forgotten. Reading it raises an alarm.
    #[default]
    Unset,
    /// An integer by its mathematical value, or a float by its key.
    Number(Term, Scalar),
    /// The result of a signed overflow, or a number that was computed from one.
    Poison,
    Null,
    /// An object, and an offset inside it. For a summary, that is its first node.
    Pointer(usize, u64),
    /// The last node of a segment of a doubly linked list.
    Last(usize),
    /// A pointer to an object that has been freed, or has gone out of scope.
    Dangling,
    /// The address of a global. It can only be printed, if it is a constant string.
    Global(GlobalId),
    Stdout,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Object {
    Block(Block),
    Summary(Summary),
    /// Stands for the pointer that a deferred call will return.
    Promise,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Block {
    pub size: u64,
    pub is_on_heap: bool,
    /// Whether the bytes outside its cells are zero, and not uninitialized.
    pub is_zeroed: bool,
    pub cells: BTreeMap<u64, (Scalar, Value)>,
}

/// Well-formed nodes, which are the same in every run that has a summary with this id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Summary {
    pub id: usize,
    /// `None` for a whole list or tree. That may be empty, and the pointers to it are then null. Otherwise it is a
    /// *segment* of one or more nodes, in which one link has this value.
    pub hole: Option<Value>,
    /// In a doubly linked list, the back link of the first node. Otherwise null.
    pub back: Value,
    /// Whether it is a part of the arguments that has never been unfolded.
    pub is_original: bool,
    /// Whether the reference has a poison value in one of the nodes. The submission's number there is unknown.
    pub is_poisoned: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Frame {
    pub function: FunctionId,
    pub block: BlockId,
    /// The index of the next instruction.
    pub next: usize,
    pub registers: Vec<Value>,
    /// The address of each slot that is live.
    pub slots: Vec<Value>,
    /// If the call was deferred, the value that has stood for its result.
    pub promise: Option<Value>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Deferred {
    pub function: FunctionId,
    pub arguments: Vec<Value>,
    /// The value that stands for its result. `Unset` if the caller ignores that.
    pub promise: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Token {
    Byte(u8),
    Converted(Spec, Value),
    /// What a deferred call will print. These are in the order of [`Run::deferred`].
    Call,
    /// What two paired calls have printed. Equal numbers name the same text.
    Text(Value),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Run {
    pub frames: Vec<Frame>,
    pub deferred: Vec<Deferred>,
    pub objects: Vec<Object>,
    /// The arguments that are part of the result.
    pub pins: Vec<Value>,
    pub result: Value,
    /// The output that has not been compared yet.
    pub output: Vec<Token>,
    /// How many of those tokens come after all that the running call prints.
    pub later: usize,
    /// The objects that the current instruction has accessed, which stay unfolded while it is blocked.
    pub touched: Vec<Value>,
}

/// What the two runs must have in common when they end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) enum Goal {
    /// The result of the function under test.
    #[default]
    Whole,
    /// The output and the returned number of two recursive calls, and this about their nodes.
    Pair(Footprint),
}

/// What becomes of the nodes that two paired calls can reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Footprint {
    /// Neither function writes to memory.
    Unchanged,
    /// Both leave the same list or tree, as their result or else behind their one pointer argument.
    Rebuilt,
    /// Nothing is claimed, so the callers may not use them again.
    Dropped,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct HeapState {
    pub(super) goal: Goal,
    /// Whether the submission has had a signed overflow. It is then left to show that the input is not valid.
    pub has_overflowed: bool,
    pub(super) runs: [Run; 3],
}

impl Value {
    pub fn int(number: i128) -> Self {
        Self::Number(number.into(), Scalar::INT)
    }

    pub fn object(self) -> Option<usize> {
        match self {
            Self::Pointer(index, _) | Self::Last(index) => Some(index),
            _ => None,
        }
    }

    pub fn constant(self) -> Option<i128> {
        match self {
            Self::Number(term, Scalar::Int(_)) => term.constant(),
            _ => None,
        }
    }
}

impl Object {
    pub fn values(&self) -> Vec<Value> {
        match self {
            Self::Block(block) => block.cells.values().map(|&(_, value)| value).collect(),
            Self::Summary(summary) => summary.hole.into_iter().chain([summary.back]).collect(),
            Self::Promise => Vec::new(),
        }
    }

    fn values_mut(&mut self) -> Vec<&mut Value> {
        match self {
            Self::Block(block) => block.cells.values_mut().map(|(_, value)| value).collect(),
            Self::Summary(Summary { hole, back, .. }) => hole.iter_mut().chain([back]).collect(),
            Self::Promise => Vec::new(),
        }
    }
}

impl Run {
    /// The values outside the objects.
    pub fn roots(&mut self) -> impl Iterator<Item = &mut Value> {
        let locals = self.frames.iter_mut().flat_map(|frame| {
            let variables = frame.registers.iter_mut().chain(&mut frame.slots);
            variables.chain(&mut frame.promise)
        });
        let passed = (self.deferred.iter_mut())
            .flat_map(|call| call.arguments.iter_mut().chain([&mut call.promise]));
        let printed = self.output.iter_mut().filter_map(|token| match token {
            Token::Converted(_, value) | Token::Text(value) => Some(value),
            Token::Byte(_) | Token::Call => None,
        });
        let held = self.pins.iter_mut().chain([&mut self.result]);
        (held.chain(locals).chain(passed).chain(printed)).chain(&mut self.touched)
    }

    /// Applies `change` to every value.
    pub fn rewrite(&mut self, mut change: impl FnMut(Value) -> Value) {
        self.roots().for_each(|value| *value = change(*value));
        let stored = self.objects.iter_mut().flat_map(Object::values_mut);
        stored.for_each(|value| *value = change(*value));
    }

    pub fn replace(&mut self, old: Value, new: Value) {
        self.rewrite(|value| if value == old { new } else { value });
    }

    pub fn add(&mut self, object: Object) -> Value {
        self.objects.push(object);
        Value::Pointer(self.objects.len() - 1, 0)
    }

    /// The objects that these values lead to, in breadth-first order.
    pub fn reach(&self, roots: &[Value]) -> Vec<usize> {
        let (mut found, mut values) = (Vec::new(), roots.to_vec());
        for next in 0.. {
            for index in values.into_iter().filter_map(Value::object) {
                if !found.contains(&index) {
                    found.push(index);
                }
            }
            match found.get(next) {
                Some(&index) => values = self.objects[index].values(),
                None => break,
            }
        }
        found
    }

    /// Drops the objects that nothing leads to, and numbers the others in the order in which they are reached.
    pub fn collect_garbage(&mut self) {
        let roots: Vec<_> = self.roots().map(|value| *value).collect();
        let order = self.reach(&roots);
        let mut numbers = vec![0; self.objects.len()];
        (order.iter().enumerate()).for_each(|(new, &old)| numbers[old] = new);
        self.objects = order.iter().map(|&old| self.objects[old].clone()).collect();
        self.rewrite(|value| match value {
            Value::Pointer(index, offset) => Value::Pointer(numbers[index], offset),
            Value::Last(index) => Value::Last(numbers[index]),
            _ => value,
        });
    }
}

/// The position of `item` in `all`, to which it is added if it is new.
fn intern<T: PartialEq>(all: &mut Vec<T>, item: T) -> usize {
    all.iter().position(|it| *it == item).unwrap_or_else(|| {
        all.push(item);
        all.len() - 1
    })
}

impl HeapState {
    /// The variables of a paused state. It is already general, so generalizing it only lists them.
    pub fn variables(&self) -> Vec<Term> {
        self.clone().generalize()
    }

    /// Renumbers the summaries, and replaces each distinct number other than -1, 0 and 1 by a variable. Returns those
    /// numbers.
    pub(super) fn generalize(&mut self) -> Vec<Term> {
        let (mut ids, mut values, mut variables) = (Vec::new(), Vec::new(), Vec::new());
        for run in &mut self.runs {
            for object in &mut run.objects {
                if let Object::Summary(summary) = object {
                    summary.id = intern(&mut ids, summary.id);
                }
            }
            run.rewrite(|value| match value {
                Value::Number(term, ty) if !matches!(term.constant(), Some(-1..=1)) => {
                    let index = intern(&mut values, term);
                    if index == variables.len() {
                        variables.push(Function::new(Name::Number(index), range_of(ty)).variable());
                    }
                    Value::Number(variables[index], ty)
                }
                _ => value,
            });
        }
        values
    }
}
