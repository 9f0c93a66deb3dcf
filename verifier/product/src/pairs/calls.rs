//! How calls are handled in one proof of the `regression` method.
//!
//! A call by the reference that has a claim is summarized: it is recorded, and given arbitrary effects. A call by the
//! submission that a claim relates to a recorded call gets the same effects. Every other call is executed.

use proofmark_ir::{At, FunctionId};
use proofmark_smt::{Function, Name, Term};
use proofmark_symbolic::{
    Cause, Handling, Interceptor, ObjectId, Path, Printed, RecordedCall, Region, Step, Thread,
    UbPolicy, Value, range_of,
};

use super::claim::valuation;
use super::{Claim, Footprint, Induction, Pairing, Parameter};
use crate::{Index, Side};

/// At most this many nested calls of one function are executed.
const MAX_NESTING: usize = 4;

pub(crate) struct Calls<'p> {
    pub pairing: &'p Pairing<'p>,
    /// The reference's functions that are run although they have a claim.
    pub inlines: &'p [FunctionId],
    /// Whether outputs are compared in a way that allows for unknown text.
    pub may_print: bool,
    /// The lemma that is being proved. `None` in the proof of the whole programs.
    pub lemma: Option<(&'p Claim, &'p Induction)>,
}

/// The inputs of a call.
struct CallInputs {
    numbers: Vec<Term>,
    /// One for each parameter that is a pointer, and then one for each global.
    objects: Vec<(ObjectId, Region)>,
}

impl Interceptor for Calls<'_> {
    fn call(
        &self,
        path: &mut Path,
        thread: &mut Thread,
        function: FunctionId,
        arguments: Vec<Value>,
        at: At,
    ) -> Step<Handling> {
        let side = match thread.ub_policy() {
            UbPolicy::Assume => Side::Reference,
            UbPolicy::Avoid => Side::Submission,
        };
        let result = match (self.lemma, side) {
            (Some((claim, induction)), _) if let Some(calling) = induction.substitutes() => {
                if (side, function) == (calling, claim.functions()[side as usize]) {
                    return self.substitute(path, thread, (claim, induction), side, &arguments);
                }
                None
            }
            (_, Side::Reference) => self.record(path, thread, function, &arguments, at)?,
            (_, Side::Submission) => self.repeat(path, thread, function, &arguments)?,
        };
        match result {
            Some(result) => Ok(Handling::Done(result)),
            None if thread.calls_of(function) >= MAX_NESTING => refuse(path),
            None => Ok(Handling::Enter(function, arguments)),
        }
    }
}

fn refuse<T>(path: &mut Path) -> Step<T> {
    path.fail(Cause::Unsupported(
        "a recursive call that no lemma covers".into(),
    ))
}

impl Calls<'_> {
    /// The inputs of a call of one of a claim's functions, in the order of the reference's parameters. `None` if the
    /// claim does not cover this call.
    fn inputs(
        &self,
        path: &mut Path,
        thread: &Thread,
        claim: &Claim,
        side: Side,
        arguments: &[Value],
    ) -> Step<Option<CallInputs>> {
        let Some([footprint, _]) = self.pairing.footprints(claim) else {
            return Ok(None);
        };
        let (mut numbers, mut wanted) = (Vec::new(), Vec::new());
        for (position, parameter) in footprint.parameters.iter().enumerate() {
            let own = if side == Side::Reference {
                Some(position)
            } else {
                claim.partner(position)
            };
            numbers.push(match (*parameter, own.map(|own| arguments[own])) {
                (Parameter::Number(_), Some(Value::Number(number))) => number,
                // This parameter has no partner, so its value is never compared.
                (Parameter::Number(_), None) => 0.into(),
                (Parameter::Pointer(element), Some(Value::Pointer(id, offset)))
                    if let Some(index) = offset.divided_exactly(element.size().into()) =>
                {
                    wanted.push((id, element, index));
                    index
                }
                _ => return Ok(None),
            });
        }
        let globals = self
            .pairing
            .globals_of(footprint, side)
            .into_iter()
            .flatten();
        wanted.extend(globals.map(|(id, element)| (ObjectId::Global(id), element, 0.into())));
        // A read-only object may share its address with an equal one, as string literals do. So a claim covers a call
        // with at most one of them, and only if neither function writes through or compares pointers.
        let constants = wanted
            .iter()
            .filter(|(id, ..)| thread.is_read_only(*id))
            .count();
        let mut footprints = self.pairing.footprints(claim).into_iter().flatten();
        let tells_a_copy = footprints.any(|own| own.writes(None) || own.relates_pointers);
        if constants > usize::from(!tells_a_copy) {
            return Ok(None);
        }
        let mut objects: Vec<(ObjectId, Region)> = Vec::new();
        for (id, element, index) in wanted {
            match thread.region(id, element) {
                Some(region)
                    if objects.iter().all(|(other, _)| *other != id)
                        && path.entails(index.at_least(0) & index.at_most(region.length))?
                        && region.is_initialized(path)? =>
                {
                    objects.push((id, region))
                }
                _ => return Ok(None),
            }
        }
        Ok(Some(CallInputs { numbers, objects }))
    }

    /// Summarizes and records a call by the reference. Returns its result, or `None` if the call must be executed.
    fn record(
        &self,
        path: &mut Path,
        thread: &mut Thread,
        function: FunctionId,
        arguments: &[Value],
        at: At,
    ) -> Step<Option<Value>> {
        let mut claims = self.pairing.claims(Side::Reference, function);
        let Some((claim, [footprint, _])) =
            claims.find_map(|claim| Some((claim, self.pairing.footprints(claim)?)))
        else {
            return Ok(None);
        };
        if self.inlines.contains(&function) || footprint.prints && !self.may_print {
            return Ok(None);
        }
        let Some(CallInputs { numbers, objects }) =
            self.inputs(path, thread, claim, Side::Reference, arguments)?
        else {
            return Ok(None);
        };
        let is_unrolled = matches!(self.lemma, Some((own, Induction::Calls { unrolls }))
            if own.reference == function && thread.calls_of(function) <= (*unrolls).min(MAX_NESTING));
        let start = thread.output().mark();
        let result = if is_unrolled {
            thread.call_back(path, function, arguments, at)?
        } else {
            assume_any_effects(path, thread, function, footprint, &numbers, &objects)
        };
        let after = objects
            .iter()
            .map(|(id, before)| thread.region(*id, before.array.element));
        let (Some(after), true) = (
            after.collect(),
            footprint.result.is_none() || result != Value::Unset,
        ) else {
            return refuse(path);
        };
        path.recorded_calls.push(RecordedCall {
            function,
            numbers,
            before: objects.into_iter().map(|(_, region)| region).collect(),
            after,
            result,
            printed: thread.output().since(start),
        });
        Ok(Some(result))
    }

    /// Gives a call by the submission the effects of a related recorded call. Returns its result, or `None` if there is
    /// no such call.
    fn repeat(
        &self,
        path: &mut Path,
        thread: &mut Thread,
        function: FunctionId,
        arguments: &[Value],
    ) -> Step<Option<Value>> {
        for claim in self.pairing.claims(Side::Submission, function) {
            let recorded = path
                .recorded_calls
                .iter()
                .filter(|recorded| recorded.function == claim.reference);
            let mut recorded: Vec<_> = recorded.cloned().collect();
            if recorded.is_empty() {
                continue;
            }
            let Some(inputs) = self.inputs(path, thread, claim, Side::Submission, arguments)?
            else {
                continue;
            };
            // Try the calls with identical argument terms first, since that is the usual match.
            recorded.sort_by_key(|recorded| recorded.numbers != inputs.numbers);
            for recorded in recorded {
                if are_related(path, claim, &recorded, &inputs)? {
                    for ((id, _), (before, after)) in inputs
                        .objects
                        .iter()
                        .zip(recorded.before.iter().zip(&recorded.after))
                    {
                        if before != after {
                            thread.set_region(*id, &after.array);
                        }
                    }
                    thread.output().append(&recorded.printed);
                    let Value::Number(result) = recorded.result else {
                        return Ok(Some(recorded.result));
                    };
                    let number = |value: &Value| {
                        if let Value::Number(number) = value {
                            *number
                        } else {
                            0.into()
                        }
                    };
                    let own: Vec<_> = arguments.iter().map(number).collect();
                    return Ok(Some(Value::Number(
                        claim.result(result, [&recorded.numbers, &own]),
                    )));
                }
            }
        }
        Ok(None)
    }

    /// Handles a recursive call by running the other program's function instead.
    fn substitute(
        &self,
        path: &mut Path,
        thread: &Thread,
        (claim, induction): (&Claim, &Induction),
        side: Side,
        arguments: &[Value],
    ) -> Step<Handling> {
        let Some(CallInputs { numbers, .. }) = self.inputs(path, thread, claim, side, arguments)?
        else {
            return refuse(path);
        };
        let mut holds = claim.admits(&numbers);
        if let (Induction::SubmissionCallsReference { rank }, Some([footprint, _])) =
            (induction, self.pairing.footprints(claim))
        {
            let [now, before] = [numbers, super::lemma::numbers(footprint)]
                .map(|numbers| rank.term(&valuation(&numbers), Index::none()));
            holds = holds & now.below(before);
        }
        if !path.entails(holds)? {
            return refuse(path);
        }
        let position = |own: usize| {
            if side == Side::Reference {
                claim.arguments[own]
            } else {
                claim.partner(own)
            }
        };
        let passed = (0..arguments.len()).map(|own| Some(arguments[position(own)?]));
        let Some(passed) = passed.collect() else {
            return refuse(path);
        };
        let first = self.pairing.sources.task.program(side).functions.len();
        let other = claim.functions()[1 - side as usize];
        Ok(Handling::Enter(
            FunctionId::new(first + other.index()),
            passed,
        ))
    }
}

/// Gives a call arbitrary effects within its footprint, and returns its result.
fn assume_any_effects(
    path: &mut Path,
    thread: &mut Thread,
    function: FunctionId,
    footprint: &Footprint,
    numbers: &[Term],
    objects: &[(ObjectId, Region)],
) -> Value {
    let pointers = objects.len() - footprint.globals.len();
    let globals = std::iter::repeat_n(None, pointers)
        .chain(footprint.globals.iter().map(|&(id, _)| Some(id)));
    for ((id, region), _) in objects
        .iter()
        .zip(globals)
        .filter(|(_, global)| footprint.writes(*global))
    {
        thread.set_region(*id, &region.overwritten(path).array);
    }
    if footprint.prints {
        thread
            .output()
            .append(&Printed::unknown(path.recorded_calls.len()));
    }
    footprint.result.map_or(Value::Unset, |ty| {
        Value::Number(match objects {
            [] => Function::new(Name::Result(function), range_of(ty)).at(numbers),
            _ => path.arbitrary(range_of(ty)).variable(),
        })
    })
}

fn are_related(
    path: &mut Path,
    claim: &Claim,
    recorded: &RecordedCall,
    inputs: &CallInputs,
) -> Step<bool> {
    let shared = claim.arguments.iter().flatten();
    let equal = shared.map(|&position| recorded.numbers[position].equals(inputs.numbers[position]));
    if !path.entails(equal.fold(claim.admits(&recorded.numbers), |all, one| all & one))? {
        return Ok(false);
    }
    for (theirs, (_, own)) in recorded.before.iter().zip(&inputs.objects) {
        if !theirs.equals(path, own)? {
            return Ok(false);
        }
    }
    Ok(true)
}
