//! Runs one call on the checking interpreter, either from the program's initial globals or after
//! the earlier calls that its arguments list.

use proofmark_interp::{Ending, Limits, Machine, Run, Step, Trace};
use proofmark_ir::{At, FunctionId, Program, Scalar, Unsupported};
use proofmark_model::Args;

use crate::placement::place;
use crate::precondition::Evaluator;
use crate::result::{EXITED, Memory, PostState};
use crate::{Argument, Element, Interface, Kind, Node, Parameter, RESULT};

/// A call that has returned.
pub(crate) struct CompletedCall {
    function: FunctionId,
    pub arguments: Vec<Argument>,
    pub post_state: PostState,
}

impl Interface {
    /// Calls the function, and returns the run and, if it ends in `Ending::Exit`, its result. A
    /// normal return counts as an exit with status 0.
    ///
    /// The run ends as unsupported if [`Self::find`] fails or the arguments do not have the
    /// parameters' types. The contract gives the length of a returned array.
    pub fn call(
        &self,
        contract: &Program,
        program: &Program,
        args: &Args,
        limits: Limits,
    ) -> (Run, Option<String>) {
        self.call_traced(contract, program, args, limits, None)
    }

    pub fn call_traced(
        &self,
        contract: &Program,
        program: &Program,
        args: &Args,
        limits: Limits,
        trace: Option<&mut Trace>,
    ) -> (Run, Option<String>) {
        if let Some(claim) = &self.claim {
            return self.call_property(claim, [contract, program], args, limits, trace);
        }
        let machine = Machine::new(program, &[], limits).traced(trace);
        self.call_on(machine, [contract, program], args)
    }

    /// Like [`Self::call`], but the run includes a log.
    pub fn call_logged(
        &self,
        contract: &Program,
        program: &Program,
        args: &Args,
        limits: Limits,
    ) -> Run {
        let machine = Machine::new(program, &[], limits).logged(true);
        self.call_on(machine, [contract, program], args).0
    }

    /// Like [`Self::call`], but on a fresh machine for `program` that the caller has configured.
    pub fn call_on(
        &self,
        machine: Machine,
        [contract, program]: [&Program; 2],
        args: &Args,
    ) -> (Run, Option<String>) {
        let names = self.labels();
        let mut machine = machine;
        let outcome =
            (self.invoke(&mut machine, contract, program, args, &names)).and_then(|called| {
                let roots = self
                    .held(&called.post_state)
                    .into_iter()
                    .map(|(_, root)| root);
                Ok((
                    self.read_result(&mut machine, program, &called)?,
                    roots.collect(),
                ))
            });
        let (ending, result, roots) = match outcome {
            Ok((result, roots)) => (Ending::Exit(Some(0)), Some(result), roots),
            Err(ending) => {
                let result = matches!(*ending, Ending::Exit(_)).then(|| EXITED.to_owned());
                (*ending, result, Vec::new())
            }
        };
        let exited = result.as_deref() == Some(EXITED);
        let mut run = machine.finish(ending, &roots);
        if exited || !args.earlier.is_empty() {
            // Leaks are unreliable here: the caller still holds the arguments or the results of
            // earlier calls, and the machine does not know those pointers.
            run.leaks.clear();
        }
        (run, result)
    }

    /// An [`Unsupported`] that is located at the function's definition.
    pub(crate) fn unsupported(&self, program: &Program, what: String) -> Unsupported {
        let at = program.find(&self.name).map(|id| program.function(id).at);
        program.unsupported(what, at.unwrap_or_default())
    }

    /// The function to call, and its arguments.
    pub(crate) fn resolve(
        &self,
        program: &Program,
        args: &Args,
    ) -> Step<(FunctionId, Vec<Argument>)> {
        let id =
            (self.find(program)).map_err(|_| format!("a function that is not exactly `{self}`"));
        id.and_then(|id| Ok((id, self.decode(args)?)))
            .map_err(|what| Box::new(Ending::Unsupported(self.unsupported(program, what))))
    }

    /// The name that messages use for each argument's memory.
    pub(crate) fn labels(&self) -> Vec<String> {
        let label = |Parameter { name, kind }: &Parameter| match kind {
            Kind::Nodes(_) => format!("a node of {name}"),
            _ => name.clone(),
        };
        self.parameters.iter().map(label).collect()
    }

    pub(crate) fn invoke<'p>(
        &self,
        machine: &mut Machine<'p>,
        contract: &Program,
        program: &Program,
        args: &Args,
        names: &'p [String],
    ) -> Step<CompletedCall> {
        let unsupported = |what| Box::new(Ending::Unsupported(self.unsupported(program, what)));
        let (id, arguments) = self.resolve(program, args)?;
        let function = program.function(id);
        let lengths = match self.result {
            Some(Kind::Array { .. } | Kind::Matrix { .. }) => {
                Evaluator::new(self, contract, &arguments)
                    .and_then(|mut it| Ok([it.length(RESULT)?, it.columns(RESULT)?]))
                    .map_err(|_| unsupported("a length in `returns` that has no value".into()))?
            }
            _ => [None; 2],
        };
        machine.start()?;
        for earlier in &args.earlier {
            let (_, arguments) = self.resolve(program, earlier)?;
            let names = names.iter().map(String::as_str);
            let passed = place(machine, self, &arguments, names, function.at)?;
            self.call_placed(machine, id, &passed)?;
            machine.discard_output();
        }
        let passed = place(
            machine,
            self,
            &arguments,
            names.iter().map(String::as_str),
            function.at,
        )?;
        let post_state = PostState {
            returned: self.call_placed(machine, id, &passed)?,
            lengths: lengths.map(|length| length.unwrap_or(0).max(0) as usize),
            stride: None,
            passed,
        };
        Ok(CompletedCall {
            function: id,
            arguments,
            post_state,
        })
    }

    /// Reads the result from memory, as the caller would. A fault in doing so is reported at the
    /// function's end.
    pub(crate) fn read_result(
        &self,
        machine: &mut Machine,
        program: &Program,
        called: &CompletedCall,
    ) -> Step<String> {
        let function = program.function(called.function);
        let mut memory = Interpreted {
            machine,
            at: function.end,
        };
        self.describe(&called.arguments, &called.post_state, &mut memory)
            .map_err(|mut ending| {
                let closing = program.line(function.end);
                if let Ending::Fault(fault) = &mut *ending
                    && fault.line == *closing
                {
                    let line = format!("line {}", closing.number);
                    let prefix = format!("{line} ends {}, and its caller then", self.name);
                    fault.message = fault.message.replacen(&line, &prefix, 1);
                }
                ending
            })
    }

    /// The pointers that the caller holds after the call, with their names.
    pub(crate) fn held(&self, post_state: &PostState) -> Vec<(String, u64)> {
        // Only a returned list or tree can take over the nodes that were passed in.
        let takes_over = matches!(self.result, Some(Kind::Nodes(_)));
        let pointers = self.parameters.iter().zip(&post_state.passed);
        let held = pointers.filter(|(parameter, _)| parameter.kind.is_pointer() && !takes_over);
        let returned = self.result.iter().filter(|kind| kind.is_pointer());
        (held.map(|(parameter, &address)| (parameter.name.clone(), address)))
            .chain(returned.map(|_| (RESULT.into(), post_state.returned)))
            .collect()
    }
}

struct Interpreted<'m, 'p> {
    machine: &'m mut Machine<'p>,
    at: At,
}

impl Memory for Interpreted<'_, '_> {
    type Fault = Box<Ending>;

    fn is_freed(&self, address: u64) -> bool {
        self.machine.is_dead(address)
    }

    fn array(&mut self, address: u64, element: &Element, length: usize) -> Step<Vec<u64>> {
        let places = element
            .places()
            .take(length.saturating_mul(element.width()));
        places
            .map(|(offset, ty)| self.machine.read(address + offset, ty, self.at))
            .collect()
    }

    fn pointers(&mut self, address: u64) -> Step<Vec<u64>> {
        let read = |address| self.machine.read(address, Scalar::Pointer, self.at);
        let pointers = (address..).step_by(8).map(read);
        pointers.take_while(|it| !matches!(it, Ok(0))).collect()
    }

    fn string(&mut self, address: u64, _room: Option<usize>) -> Step<Vec<u8>> {
        self.machine.string(address, self.at)
    }

    fn node(&mut self, address: u64, node: &Node) -> Step<Vec<u64>> {
        let read = |member: &crate::Field| {
            self.machine
                .read(address + member.offset, member.ty, self.at)
        };
        node.members().map(read).collect()
    }
}
