//! Recursion without a growing stack.
//!
//! A recursive call is *deferred*: its caller first runs to its own end, with a *promise* in the place of the result.
//! For a number that is a prophecy variable, which may have any value until the call returns. For a pointer it is an
//! object that can only be copied. This order gives the same result as the real one, since the caller is blocked where it
//! would touch what the call may write, or write what the call may read. Globals are never accessed.
//!
//! A deferred call is then either made, which turns recursion along a list into a loop, or *paired* with one of the other
//! program. A pair splits the path: one case starts both calls afresh and must reach their [`Goal`], and the other
//! assumes that goal. That is sound by induction on the length of the reference's run.

use proofmark_ir::{FunctionId, Scalar};
use proofmark_smt::{Formula, Term};

use super::ResultRange;
use super::code::Effects;
use super::machine::{Machine, Status, Step, Stop};
use super::matching::Matching;
use super::state::{
    Deferred, Footprint, Goal, Object, PROGRAMS, REQUIRES, Run, SUBMISSION, Summary, Token, Value,
};

/// The most calls that a run may have deferred. Without pairing, recursion that branches only adds more.
const MAX_DEFERRED: usize = 8;
const MAX_UNPAIRED: usize = 2;

impl ResultRange {
    pub(super) fn contains(self, number: Term) -> Formula {
        match self {
            Self::ZeroOrOne => number.within((0, 1)),
            Self::FromZero => number.at_least(0),
            Self::FromMinusOne => number.at_least(-1),
            Self::Any => true.into(),
        }
    }
}

impl Deferred {
    fn pointers(&self) -> Vec<Value> {
        let is_pointer = |it: &&Value| **it == Value::Null || it.object().is_some();
        self.arguments.iter().filter(is_pointer).copied().collect()
    }

    /// The pointer behind which the call leaves its list or tree: its result, or else its only pointer argument.
    fn handle(&self) -> Option<Value> {
        match (self.promise, &self.pointers()[..]) {
            (handle @ Value::Pointer(..), _) | (_, &[handle]) => Some(handle),
            _ => None,
        }
    }
}

impl Run {
    /// Removes a deferred call, and returns it with its position in the output.
    fn take_call(&mut self, index: usize) -> (Deferred, usize) {
        let mut positions = (0..self.output.len()).filter(|&at| self.output[at] == Token::Call);
        let position = positions.nth(index).expect("each call has a token");
        self.later -= usize::from(position >= self.cursor());
        self.output.remove(position);
        (self.deferred.remove(index), position)
    }
}

impl Machine<'_, '_> {
    fn effects(&self, side: usize, function: FunctionId) -> Effects {
        self.product.codes[side].functions[function.index()].effects
    }

    pub fn is_deferred(&self, function: FunctionId) -> bool {
        self.is_stepping && self.code().functions[function.index()].is_recursive
    }

    /// The deferred call that a run is inside. There is at most one.
    pub fn recursion(&self, side: usize) -> Option<FunctionId> {
        let mut frames = self.state.runs[side].frames.iter();
        frames.find_map(|frame| frame.promise.map(|_| frame.function))
    }

    /// Whether an access to an object conflicts with a deferred call.
    pub fn is_locked(&self, index: usize, writes: bool) -> bool {
        let run = &self.state.runs[self.side];
        run.deferred.iter().any(|call| {
            (writes || self.effects(self.side, call.function).writes)
                && run.reach(&call.arguments).contains(&index)
        })
    }

    fn new_promise(&mut self, result: Option<Scalar>) -> Value {
        match result {
            None => Value::Unset,
            Some(Scalar::Pointer) => self.run().add(Object::Promise),
            Some(Scalar::Extended) => Value::Unset,
            Some(ty) => self.arbitrary(ty),
        }
    }

    /// Starts a run in `function`. That call itself is never paired, since the induction needs a shorter one.
    pub fn begin(&mut self, function: FunctionId, arguments: &[Value], is_used: bool) -> Step {
        let result = self.code().program.function(function).result();
        let promise =
            (self.is_deferred(function)).then(|| self.new_promise(result.filter(|_| is_used)));
        self.run().result = promise.unwrap_or_default();
        self.enter(function, arguments, promise)
    }

    /// Defers a call, and returns the promise of its result.
    pub fn defer(
        &mut self,
        function: FunctionId,
        arguments: Vec<Value>,
        result: Option<Scalar>,
    ) -> Step<Value> {
        let (effects, run) = (
            self.effects(self.side, function),
            &self.state.runs[self.side],
        );
        let is_same = |call: &&Deferred| {
            call.function == function && call.arguments == arguments && call.promise != Value::Unset
        };
        if !effects.writes
            && !effects.prints
            && let Some(earlier) = run.deferred.iter().find(is_same)
        {
            return Ok(earlier.promise);
        }
        let limit = match self.product.strategy.pairs_calls {
            true => MAX_DEFERRED,
            false => MAX_UNPAIRED,
        };
        if self.side == REQUIRES || run.deferred.len() == limit {
            return self.alarm("recursion that the other program does not keep pace with");
        }
        let conflicts = |index: usize| {
            run.objects[index] == Object::Promise || self.is_locked(index, effects.writes)
        };
        if run.reach(&arguments).into_iter().any(conflicts) {
            return Err(Stop::Blocked(Status::Waits));
        }
        let (promise, run) = (self.new_promise(result), self.run());
        let cursor = run.cursor();
        let earlier = run.output[..cursor].iter().filter(|it| **it == Token::Call);
        let call = Deferred {
            function,
            arguments,
            promise,
        };
        run.deferred.insert(earlier.count(), call);
        run.output.insert(cursor, Token::Call);
        Ok(promise)
    }

    /// Ends a deferred call that has returned `value`.
    pub fn fulfil(&mut self, promise: Value, value: Value) -> Step {
        self.run().later = 0;
        match (promise, value) {
            (Value::Unset, _) => return Ok(()),
            // The submission has overflowed, so its results no longer matter.
            (_, Value::Poison) if self.side == SUBMISSION && self.state.has_overflowed => {
                return Ok(());
            }
            (_, Value::Unset | Value::Poison) => {
                return self.alarm("a recursive call that may return no value, or overflow");
            }
            (Value::Number(promised, _), Value::Number(returned, _)) => {
                self.path.assume(promised.equals(returned))?
            }
            _ => {}
        }
        self.run().replace(promise, value);
        Ok(())
    }

    /// Makes the deferred call with the most nodes, in one program or in both. A call without nodes goes first, since
    /// it is a base case. Returns whether there was a call to make.
    pub fn make_calls(&mut self, statuses: [Status; 2]) -> Step<bool> {
        let choices = PROGRAMS.map(|side| {
            let (run, other) = (&self.state.runs[side], 1 - side);
            let may_be_paired = self.product.strategy.pairs_calls
                && matches!(statuses[other], Status::Needs(..))
                && (self.recursion(other))
                    .is_some_and(|it| run.deferred.len() > 1 || !self.effects(other, it).loops);
            let priorities =
                run.deferred
                    .iter()
                    .map(|call| match run.reach(&call.arguments).len() {
                        0 => usize::MAX,
                        size => size,
                    });
            (priorities.enumerate().rev())
                .max_by_key(|&(_, priority)| priority)
                .filter(|&(_, priority)| priority == usize::MAX || !may_be_paired)
                .filter(|_| self.recursion(side).is_none())
        });
        let highest = choices.iter().flatten().map(|&(_, it)| it).max();
        for (side, choice) in choices.into_iter().enumerate() {
            if let Some((index, priority)) = choice.filter(|&(_, it)| Some(it) == highest) {
                self.side = side;
                self.must_pause |= priority != usize::MAX;
                self.count_round()?;
                let run = self.run();
                let (call, position) = run.take_call(index);
                run.later = run.output.len() - position;
                self.enter(call.function, &call.arguments, Some(call.promise))?;
            }
        }
        Ok(highest.is_some())
    }

    /// A deferred call of each program that gets the same nodes, and what their goal says of those.
    pub fn find_pair(&self) -> Option<([usize; 2], Footprint)> {
        let [expected, actual] = PROGRAMS.map(|side| &self.state.runs[side].deferred);
        let mut pairs = (0..expected.len()).flat_map(|a| (0..actual.len()).map(move |b| [a, b]));
        pairs.find_map(|[a, b]| {
            let calls = [&expected[a], &actual[b]];
            let [left, right] = calls.map(Deferred::pointers);
            let mut matching = Matching::new(&self.state, self.node());
            let are_alike = left.len() == right.len()
                && (left.into_iter().zip(right)).all(|roots| matching.structures(roots.into()))
                && matching.equal == true.into()
                && !matching.is_shared
                && !matching.pairs.is_empty();
            Some(([a, b], self.footprint(calls).filter(|_| are_alike)?))
        })
    }

    fn footprint(&self, calls: [&Deferred; 2]) -> Option<Footprint> {
        let effects = PROGRAMS.map(|side| self.effects(side, calls[side].function));
        let promises = calls.map(|call| call.promise);
        let returns_pointer = promises.iter().any(|it| it.object().is_some());
        match promises {
            [
                Value::Number(_, Scalar::Int(_)),
                Value::Number(_, Scalar::Int(_)),
            ] => {}
            [Value::Number(..), _] | [_, Value::Number(..)] => return None,
            _ => {}
        }
        if !effects.iter().any(|it| it.writes) {
            (!returns_pointer).then_some(Footprint::Unchanged)
        } else if !returns_pointer && effects.iter().any(|it| it.frees) {
            Some(Footprint::Dropped)
        } else {
            (calls.iter().all(|it| it.handle().is_some())).then_some(Footprint::Rebuilt)
        }
    }

    /// Replaces the state by the start of two paired calls.
    pub fn start_pair(&mut self, indices: [usize; 2], footprint: Footprint) -> Step {
        let callers = std::mem::take(&mut self.state).runs;
        (self.state.goal, self.has_progressed) = (Goal::Pair(footprint), true);
        for (side, caller) in PROGRAMS.into_iter().zip(callers) {
            let call = &caller.deferred[indices[side]];
            let pin =
                (call.handle()).filter(|&it| footprint == Footprint::Rebuilt && it != call.promise);
            self.side = side;
            *self.run() = Run {
                objects: caller.objects,
                pins: Vec::from_iter(pin),
                ..Run::default()
            };
            self.begin(call.function, &call.arguments, call.promise != Value::Unset)?;
        }
        Ok(())
    }

    /// Replaces two paired calls by what their goal says.
    pub fn assume_pair(&mut self, indices: [usize; 2], footprint: Footprint) -> Step {
        let strategy = self.product.strategy;
        let is_poisoned =
            strategy.may_poison && footprint == Footprint::Rebuilt && self.either()?;
        let left = Object::Summary(Summary {
            is_poisoned,
            ..Summary::whole(self.new_id())
        });
        let text = Token::Text(self.arbitrary(Scalar::LONG));
        let calls = PROGRAMS.map(|side| self.state.runs[side].deferred[indices[side]].clone());
        let prints = (PROGRAMS.iter()).any(|&side| self.effects(side, calls[side].function).prints);
        for (side, call) in calls.iter().enumerate() {
            let run = &mut self.state.runs[side];
            let later = run.later;
            let (_, position) = run.take_call(indices[side]);
            if prints {
                run.output.insert(position, text);
                run.later = later;
            }
            if footprint != Footprint::Unchanged {
                let reached = run.reach(&call.arguments);
                let handle = call.handle().filter(|_| footprint == Footprint::Rebuilt);
                run.rewrite(|value| match value.object() {
                    Some(index) if reached.contains(&index) && Some(value) != handle => {
                        Value::Unset
                    }
                    _ => value,
                });
                if let Some(index) = handle.and_then(Value::object) {
                    run.objects[index] = left.clone();
                }
            }
        }
        self.state.has_overflowed |= is_poisoned;
        if let [
            Value::Number(expected, _),
            promise @ Value::Number(actual, ty),
        ] = calls.map(|call| call.promise)
            && !is_poisoned
        {
            (self.path).assume(expected.equals(actual) & strategy.results.contains(expected))?;
            self.state.runs[SUBMISSION].replace(promise, Value::Number(expected, ty));
        }
        Ok(())
    }
}
