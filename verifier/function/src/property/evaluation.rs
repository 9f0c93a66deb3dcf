//! Evaluates `ensures` one call at a time, so that each call can run either on the interpreter or
//! on the real binary.
//!
//! `ensures` is deterministic, so rerunning it with the results of its first calls always leads to
//! the same next call.

use proofmark_interp::{Ending, Fault, Limits, Machine, Run, Step, Trace};
use proofmark_ir::{At, FaultKind, Program, Scalar, Unsupported};
use proofmark_model::Args;
use serde::{Deserialize, Serialize};

use super::stub::{ANSWER, MAX_CALLS, PASSED, WAITS};
use crate::Claim;
use crate::notation::write_number;
use crate::placement::place;
use crate::precondition::LIMITS;
use crate::{Argument, Clause, Element, Interface, Kind, Node, NodeValue, Shape};

/// The two results of a property, when it is run like a function.
const HOLDS: &str = "holds";
const FAILS: &str = "fails";

/// The most characters of one argument that a message shows.
const MAX_CHARS: usize = 80;
/// The cost in steps of passing one element.
const STEPS_PER_ELEMENT: u64 = 2;

/// How far `ensures` gets with the results that are known.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Progress {
    /// It needs the result of a call with these arguments.
    Needs(Args),
    Holds,
    Fails,
    /// The teacher's own expression has undefined behaviour.
    Undefined(Fault),
    Undecided(Unsupported),
}

impl Interface {
    /// Evaluates a property for these values of its variables, given the results of its first
    /// calls.
    pub fn progress(&self, contract: &Program, args: &Args, results: &[u64]) -> Progress {
        self.evaluate(contract, args, results, None).0
    }

    /// Like [`Self::progress`], but also returns the number of steps taken.
    fn evaluate(
        &self,
        contract: &Program,
        args: &Args,
        results: &[u64],
        trace: Option<&mut Trace>,
    ) -> (Progress, u64) {
        let mut evaluation = Evaluation {
            contract,
            machine: Machine::new(contract, &[], LIMITS).traced(trace),
            at: (Clause::Ensures.find(contract))
                .map_or(At::default(), |id| contract.function(id).end),
            elements: 0,
            variables: Vec::new(),
        };
        let progress = match evaluation
            .run(self, args, results)
            .map_err(|ending| *ending)
        {
            Ok(progress) => progress,
            Err(Ending::Fault(mut fault)) => {
                let line = format!("line {}", fault.line.number);
                fault.message = fault.message.replacen(&line, "`ensures`", 1);
                fault.line.file = "assignment.toml".into();
                Progress::Undefined(fault)
            }
            Err(Ending::Unsupported(cause)) => Progress::Undecided(cause),
            Err(Ending::Exhausted | Ending::Exit(_) | Ending::Abort) => Progress::Undecided(
                contract.unsupported("an expression that gives no value", evaluation.at),
            ),
        };
        let run = evaluation.machine.finish(Ending::Abort, &[]);
        let steps = run.steps + evaluation.elements as u64 * STEPS_PER_ELEMENT;
        (run.doubt.map_or(progress, Progress::Undecided), steps)
    }

    /// Evaluates a property as if it were one call, whose result says whether the property holds.
    /// If `program` is the contract itself, the result is that it holds.
    pub(crate) fn call_property(
        &self,
        claim: &Claim,
        [contract, program]: [&Program; 2],
        args: &Args,
        limits: Limits,
        mut trace: Option<&mut Trace>,
    ) -> (Run, Option<String>) {
        let mut whole = Machine::new(contract, &[], limits).finish(Ending::Exit(Some(0)), &[]);
        if std::ptr::eq(contract, program) {
            return (whole, Some(HOLDS.into()));
        }
        let (mut calls, mut results) = (Vec::new(), Vec::new());
        whole.ending = loop {
            let (progress, steps) = self.evaluate(contract, args, &results, trace.as_deref_mut());
            whole.steps += steps;
            match progress {
                Progress::Needs(call) => calls.push(call),
                Progress::Holds => return (whole, Some(HOLDS.into())),
                Progress::Fails => return (whole, Some(FAILS.into())),
                Progress::Undefined(fault) => break claim.blame(fault, &calls, &results),
                Progress::Undecided(cause) => break Ending::Unsupported(cause),
            }
            let limits = Limits {
                steps: limits.steps.saturating_sub(whole.steps),
                ..limits
            };
            let mut machine = Machine::new(program, &[], limits).traced(trace.as_deref_mut());
            let outcome = claim.call(&mut machine, program, &calls[results.len()]);
            let run = machine.finish(Ending::Abort, &[]);
            whole.steps += run.steps;
            whole.doubt = whole.doubt.or(run.doubt);
            match outcome.map_err(|ending| *ending) {
                Ok(result) => results.push(result),
                Err(Ending::Fault(fault)) => break claim.blame(fault, &calls, &results),
                Err(Ending::Exit(_)) => {
                    let what = "a call that ends the program";
                    break Ending::Unsupported(claim.tested.unsupported(program, what.into()));
                }
                Err(ending) => break ending,
            }
        };
        (whole, None)
    }
}

impl Claim {
    /// Makes one call and returns its value, which is 0 for `void`.
    fn call<'p>(&'p self, machine: &mut Machine<'p>, program: &Program, args: &Args) -> Step<u64> {
        let (id, arguments) = self.tested.resolve(program, args)?;
        let names = self.tested.parameters.iter().map(|each| &*each.name);
        machine.start()?;
        let at = program.function(id).at;
        let passed = place(machine, &self.tested, &arguments, names, at)?;
        self.tested.call_placed(machine, id, &passed)
    }

    fn blame(&self, mut fault: Fault, calls: &[Args], results: &[u64]) -> Ending {
        fault.message += &self.circumstances(calls, results);
        Ending::Fault(fault)
    }

    /// Describes the calls as the end of a sentence, such as ", in f(3), where f(1) returns 3". The
    /// last call may have no result.
    pub fn circumstances(&self, calls: &[Args], results: &[u64]) -> String {
        let written = |call: &Args| {
            let arguments = self.tested.parameters.iter().map(|parameter| {
                let text = (call.get(&parameter.name)).map_or("NULL".into(), ToString::to_string);
                match text.char_indices().nth(MAX_CHARS) {
                    Some((end, _)) => format!("{}…", &text[..end]),
                    None => text,
                }
            });
            let arguments = arguments.collect::<Vec<_>>().join(", ");
            format!("{}({arguments})", self.tested.name)
        };
        let returned = |(call, &bits): (&Args, &u64)| {
            let value = match self.tested.result {
                Some(Kind::Scalar(Scalar::Float(float))) if !float.value(bits).is_finite() => {
                    format!(" {}", float.value(bits))
                }
                Some(Kind::Scalar(ty) | Kind::Sign(ty)) => format!(" {}", write_number(ty, bits)),
                _ => String::new(),
            };
            format!("{} returns{value}", written(call))
        };
        let mut text = (calls.get(results.len()))
            .map_or(String::new(), |call| format!(", in {}", written(call)));
        let ended: Vec<_> = calls.iter().zip(results).map(returned).collect();
        match &ended[..] {
            [] => {}
            [only] => text += &format!(", where {only}"),
            [first @ .., last] => text += &format!(", where {} and {last}", first.join(", ")),
        }
        text
    }
}

struct Evaluation<'p> {
    contract: &'p Program,
    machine: Machine<'p>,
    /// The source position of `ensures`.
    at: At,
    /// The total number of elements in the variables of `forall`.
    elements: usize,
    /// The kind, the value and the address of each variable of `forall`.
    variables: Vec<(&'p Kind, Argument, u64)>,
}

impl<'p> Evaluation<'p> {
    fn unsupported(&self, what: impl Into<String>) -> Box<Ending> {
        let cause = self.contract.unsupported(what, self.at);
        Box::new(Ending::Unsupported(cause))
    }

    fn call(&mut self, name: &str, arguments: &[u64]) -> Step<u64> {
        let id = (self.contract.find(name)).ok_or_else(|| self.unsupported("no property"))?;
        Ok(self.machine.call(id, arguments)?.unwrap_or(0))
    }

    fn run(&mut self, property: &'p Interface, args: &Args, results: &[u64]) -> Step<Progress> {
        let claim = (property.claim.as_ref()).ok_or_else(|| self.unsupported("no property"))?;
        let variables = (property.decode(args)).map_err(|what| self.unsupported(what))?;
        self.elements = variables.iter().map(Argument::size).sum();
        self.machine.start()?;
        let names = property.parameters.iter().map(|each| &*each.name);
        let passed = place(&mut self.machine, property, &variables, names, self.at)?;
        let kinds = property.parameters.iter().map(|each| &each.kind);
        self.variables = (kinds.zip(variables).zip(&passed))
            .map(|((kind, value), &address)| (kind, value, address))
            .collect();
        for &result in results {
            self.call(ANSWER, &[result])?;
        }
        match self.call(&Clause::Ensures.name(), &passed) {
            Ok(0) => Ok(Progress::Fails),
            Ok(_) => Ok(Progress::Holds),
            Err(ending) if *ending != Ending::Abort || self.call(WAITS, &[])? == 0 => Err(ending),
            Err(_) if results.len() == MAX_CALLS => {
                Err(self.unsupported(format!("more than {MAX_CALLS} calls")))
            }
            Err(_) => self.next_call(&claim.tested).map(Progress::Needs),
        }
    }

    fn next_call(&mut self, tested: &Interface) -> Step<Args> {
        if tested.result.as_ref().is_some_and(Kind::is_pointer) {
            return Err(self.unsupported("a call of a function that returns a pointer"));
        }
        if tested.returns_a_struct() {
            return Err(self.unsupported("a call of a function that returns a struct"));
        }
        let mut arguments = Vec::new();
        for (position, parameter) in tested.parameters.iter().enumerate() {
            let bits = self.call(&format!("{PASSED}_{position}"), &[])?;
            let copy = self.copy(&parameter.kind, bits).ok_or_else(|| {
                let name = &parameter.name;
                self.unsupported(format!("a pointer that does not suit `args.{name}`"))
            })?;
            arguments.push(copy);
        }
        let call = tested.encode(&arguments);
        match tested.decode(&call) {
            Ok(decoded) if decoded == arguments => Ok(call),
            _ => Err(self.unsupported("an argument that is not a finite number")),
        }
    }

    /// Copies a value that `ensures` passes into an argument for the call.
    fn copy(&mut self, kind: &Kind, bits: u64) -> Option<Argument> {
        Some(match kind {
            Kind::Scalar(_) => Argument::Number(bits),
            Kind::Optional(_) if bits == 0 => Argument::Null,
            Kind::Optional(inner) => self.copy(inner, bits)?,
            Kind::Struct { element, .. } => Argument::Array(
                self.elements(bits, element, 1)
                    .filter(|it| !it.is_empty())?,
            ),
            Kind::Array { element, .. } => {
                Argument::Array(self.elements(bits, element, usize::MAX)?)
            }
            // Only a whole variable has known rows.
            Kind::Matrix { .. } | Kind::Strings { .. } => {
                let mut variables = self.variables.iter();
                let found =
                    variables.find(|(own, _, address)| *address == bits && own.has_rows_like(kind));
                found.filter(|_| bits != 0)?.1.clone()
            }
            Kind::Sign(_) | Kind::Into { .. } => return None,
            &Kind::String { element, .. } => {
                let mut bytes = self.elements(bits, &Element::Number(element), usize::MAX)?;
                bytes.pop_if(|last| *last == 0)?;
                let bytes = bytes.iter().map(|&byte| (byte != 0).then_some(byte as u8));
                Argument::String(bytes.collect::<Option<_>>()?)
            }
            Kind::Nodes(node) => self.nodes(node, bits)?,
        })
    }

    /// The numbers of at most `most` elements, from an address to the end of its object.
    fn elements(&mut self, address: u64, element: &Element, most: usize) -> Option<Vec<u64>> {
        let mut numbers = Vec::new();
        for (offset, ty) in element.places().take(most.saturating_mul(element.width())) {
            let read = self.machine.read(address.wrapping_add(offset), ty, self.at);
            match read.map_err(|end| *end) {
                Ok(bits) => numbers.push(bits),
                Err(Ending::Fault(fault)) if fault.kind == FaultKind::OutOfBounds => break,
                Err(_) => return None,
            }
        }
        numbers
            .len()
            .is_multiple_of(element.width())
            .then_some(numbers)
    }

    /// Reads the list or the tree that starts at `root`.
    fn nodes(&mut self, node: &Node, root: u64) -> Option<Argument> {
        let mut nodes: Vec<NodeValue> = Vec::new();
        let mut pending = vec![(root, None::<(usize, usize)>)];
        while let Some((address, parent)) = pending.pop() {
            if address == 0 {
                continue;
            }
            // Visiting more nodes than exist means that there is a cycle.
            let index = Some(nodes.len()).filter(|&index| index < self.elements)?;
            let members = (node.members()).map(|member| {
                self.machine
                    .read(address + member.offset, member.ty, self.at)
            });
            let mut fields = members.collect::<Step<Vec<_>>>().ok()?;
            let links = fields.split_off(node.fields.len());
            let sides = (0..node.children()).rev();
            pending.extend(sides.map(|side| (links[side], Some((index, side)))));
            if let Some((parent, side)) = parent {
                nodes[parent].links[side] = Some(index);
            }
            let links = [None; 2];
            nodes.push(NodeValue { fields, links });
        }
        Some(match node.shape {
            Shape::Tree => Argument::Nodes(nodes),
            _ => Argument::list(node, nodes.into_iter().map(|it| it.fields).collect()),
        })
    }
}
