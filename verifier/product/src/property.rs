//! A property of several runs: each call in `ensures` is a separate run, and the runs advance in product steps.
//!
//! `ensures` is evaluated from its start whenever no run is in progress. It is deterministic, so it reaches the same
//! calls with the same arguments each time. At a call whose run has ended it takes the result, and at the first other
//! call it starts that run. Later calls whose arguments are already known start at the same time, so that their loops
//! can be aligned. If `ensures` then skips such a call, the proof has only shown more than it needed to.

use std::cell::RefCell;

use proofmark_function::{Clause, Interface, Kind, TESTED};
use proofmark_ir::{
    At, BlockId, Call, Callee, Exit, Expr, FaultKind, Function, FunctionId, Instruction, Program,
    Scalar,
};
use proofmark_smt::Term;
use proofmark_symbolic::{
    Cause, Ending, Halt, Handling, Interceptor, MAX_RUNS, ObjectId, Output, Path, ProgramInfo,
    Step, Thread, UbPolicy, Value,
};
use rustc_hash::FxHashSet;

use crate::results::sign;
use crate::{Rejection, State, entry};

const UNNAMED: &str = "a pointer that `forall` does not name";

pub(crate) struct Property<'p> {
    ensures: FunctionId,
    /// The placeholder that `ensures` calls. It stands for `tested`, the submission's function.
    stand_in: FunctionId,
    tested: FunctionId,
    /// The interface of `forall`, and that of `tested`.
    forall: &'p Interface,
    interface: &'p Interface,
    /// The calls in `ensures`, one for each run.
    sites: Vec<Site<'p>>,
}

struct Site<'p> {
    place: (BlockId, usize),
    call: &'p Call,
    /// Whether its arguments are the same wherever in `ensures` they are evaluated.
    is_fixed: bool,
    /// The blocks that may follow it.
    later: FxHashSet<BlockId>,
}

/// Answers the calls of one evaluation of `ensures`, and stops it at the first that has no result yet.
struct Answers<'a> {
    property: &'a Property<'a>,
    submission: &'a Program,
    endings: Vec<Option<Ending>>,
    wanted: RefCell<Option<(usize, Vec<Value>)>>,
}

fn reachable(function: &Function, from: BlockId) -> FxHashSet<BlockId> {
    let (mut seen, mut pending) = (FxHashSet::default(), vec![from]);
    while let Some(block) = pending.pop() {
        let next = function.blocks[block.index()].exit.successors();
        pending.extend(next.into_iter().filter(|&next| seen.insert(next)));
    }
    seen
}

fn unsupported<T>(path: &mut Path, what: &str) -> Step<T> {
    path.fail(Cause::Unsupported(format!("{what}, in a property").into()))
}

impl<'p> Property<'p> {
    pub fn new(
        contract: &'p Program,
        submission: &Program,
        [forall, interface]: [&'p Interface; 2],
    ) -> Result<Self, Rejection> {
        if interface.returns_a_struct() {
            return Err(Rejection::unsupported(
                "a property of a function that returns a struct".into(),
            ));
        }
        let (ensures, stand_in) = (Clause::Ensures.find(contract))
            .zip(contract.find(TESTED))
            .ok_or(Rejection::Incomplete("the contract states no property"))?;
        let function = contract.function(ensures);
        let is_tested =
            |expr: &Expr| matches!(expr, Expr::Function(Callee::Defined(id)) if *id == stand_in);
        let changes_arguments = |instruction: &Instruction| match instruction {
            Instruction::Store { .. } | Instruction::Copy { .. } => true,
            Instruction::Call(call)
                if !is_tested(&call.callee)
                    && call.arguments.iter().any(|each| each.ty == Scalar::Pointer) =>
            {
                true
            }
            _ => (instruction.target()).is_some_and(|target| function.parameters.contains(&target)),
        };
        let mut instructions = function.instructions();
        let is_steady = !instructions.any(changes_arguments);
        let mut sites = Vec::new();
        for (block, code) in (0..).map(BlockId).zip(&function.blocks) {
            for (index, instruction) in code.instructions.iter().enumerate() {
                let Instruction::Call(call) = instruction else {
                    continue;
                };
                let mut is_fixed = is_steady;
                for argument in &call.arguments {
                    argument.value.walk(&mut |part| match part {
                        Expr::Register(register, _) => {
                            is_fixed &= function.parameters.contains(register)
                        }
                        Expr::Slot(_) => is_fixed = false,
                        _ => {}
                    });
                }
                sites.extend(is_tested(&call.callee).then(|| Site {
                    place: (block, index),
                    call,
                    is_fixed,
                    later: reachable(function, block),
                }));
            }
        }
        if sites.len() > MAX_RUNS || sites.iter().any(|site| site.later.contains(&site.place.0)) {
            return Err(Rejection::unsupported(format!(
                "a property with a call in a loop, or with more than {MAX_RUNS} calls"
            )));
        }
        Ok(Self {
            ensures,
            stand_in,
            tested: interface.find(submission).map_err(Rejection::unsupported)?,
            forall,
            interface,
            sites,
        })
    }

    pub fn runs(&self) -> usize {
        self.sites.len()
    }

    /// Whether `ensures` is certain to make each call whose run starts early. If it may skip one, an assumption about
    /// that run could exclude inputs on which the property fails.
    pub fn makes_every_run(&self, contract: &Program) -> bool {
        let function = contract.function(self.ensures);
        let forks_before_a_call = |&block: &BlockId| {
            let later = reachable(function, block);
            matches!(function.blocks[block.index()].exit, Exit::Branch { .. })
                && self.sites.iter().any(|site| later.contains(&site.place.0))
        };
        let mut blocks =
            (self.sites.iter()).flat_map(|site| site.later.iter().chain([&site.place.0]));
        !blocks.any(forks_before_a_call)
    }

    /// Starts the next runs, or requires that `ensures` holds if it needs no more. No run may be in progress.
    pub fn proceed(
        &self,
        path: &mut Path,
        [contract, submission]: [&ProgramInfo; 2],
        state: &mut State,
        starts_early: bool,
    ) -> Step<()> {
        let answers = Answers {
            property: self,
            submission: submission.program,
            endings: state.threads.iter().map(Thread::ending).collect(),
            wanted: RefCell::default(),
        };
        let mut caller =
            Thread::new(contract, None, UbPolicy::Avoid, Output::exact()).intercepted_by(&answers);
        let arguments = entry::pass(&mut caller, &state.arguments);
        caller.start(path, self.ensures, &arguments)?;
        let outcome = caller.advance(path, None);
        let Some((first, arguments)) = answers.wanted.take() else {
            outcome?;
            return match caller.ending() {
                Some(Ending::Returned(Value::Number(truth))) => {
                    path.require(!truth.equals(0), || Cause::Differs)
                }
                _ => unsupported(path, "a call that ends the program"),
            };
        };
        self.start(
            path,
            &caller,
            &self.sites[first],
            &mut state.threads[first],
            &arguments,
        )?;
        let Site { place, later, .. } = &self.sites[first];
        for (site, run) in self.sites.iter().zip(&mut state.threads) {
            let follows = later.contains(&site.place.0) || site.place.0 == place.0;
            let is_new = !run.is_running() && run.ending().is_none();
            if starts_early && site.is_fixed && follows && is_new {
                let arguments = caller.arguments(path, site.call)?;
                self.start(path, &caller, site, run, &arguments)?;
            }
        }
        Ok(())
    }

    /// Starts `run` with its own copy of each object. The run may access only the elements from the passed pointer
    /// onwards.
    fn start(
        &self,
        path: &mut Path,
        caller: &Thread,
        site: &Site,
        run: &mut Thread,
        arguments: &[Value],
    ) -> Step<()> {
        let mut passed = arguments.to_vec();
        for (position, parameter) in self.interface.parameters.iter().enumerate() {
            let (id, offset) = match passed[position] {
                Value::Number(_) => continue,
                null if null == Value::null() && matches!(parameter.kind, Kind::Optional(_)) => {
                    continue;
                }
                Value::Pointer(id, offset) => (id, offset),
                _ => return unsupported(path, UNNAMED),
            };
            if !site.is_fixed && offset.constant().is_none() {
                return unsupported(path, "a pointer whose offset depends on another call");
            }
            let Some(size) = run.pass_copy(caller, id, position, Some(arguments.len())) else {
                return unsupported(path, UNNAMED);
            };
            if !self.suits(parameter.kind.present(), id, offset, size) {
                return unsupported(path, UNNAMED);
            }
            run.pass_tail(position, offset);
            passed[position] = Value::Pointer(ObjectId::Argument(position), offset);
        }
        run.start(path, self.tested, &passed)
    }

    /// Whether a pointer into an object of `size` bytes gives the run no more memory than a parameter of this kind has.
    fn suits(&self, kind: &Kind, id: ObjectId, offset: Term, size: Term) -> bool {
        match (kind, id) {
            _ if kind.is_struct_value() => true,
            (Kind::Struct { element, .. }, _) => {
                (size - offset).constant() == Some(element.size().into())
            }
            (Kind::Matrix { .. } | Kind::Strings { .. }, ObjectId::Argument(position)) => {
                let variable = self.forall.parameters.get(position);
                offset.constant() == Some(0)
                    && variable.is_some_and(|it| it.kind.has_rows_like(kind))
            }
            (Kind::Array { .. } | Kind::String { .. }, ObjectId::Argument(_)) => true,
            _ => false,
        }
    }
}

impl Interceptor for Answers<'_> {
    fn call(
        &self,
        path: &mut Path,
        caller: &mut Thread,
        function: FunctionId,
        arguments: Vec<Value>,
        _: At,
    ) -> Step<Handling> {
        let Property { sites, tested, .. } = self.property;
        if function != self.property.stand_in {
            return Ok(Handling::Enter(function, arguments));
        }
        let place = (caller.depth() == 1).then(|| caller.call_site());
        let Some(run) = sites.iter().position(|site| Some(site.place) == place) else {
            return unsupported(path, "an indirect call");
        };
        match self.endings[run] {
            None => {
                self.wanted.replace(Some((run, arguments)));
                Err(Halt::Ended)
            }
            Some(Ending::Returned(Value::Unset)) if sites[run].call.result.is_some() => {
                let end = self.submission.line(self.submission.function(*tested).end);
                path.fail(Cause::Fault(FaultKind::MissingReturn, end.clone()))
            }
            Some(Ending::Returned(Value::Number(number)))
                if let Some(Kind::Sign(_)) = self.property.interface.result =>
            {
                Ok(Handling::Done(sign(number).into()))
            }
            Some(Ending::Returned(value @ (Value::Number(_) | Value::Unset))) => {
                Ok(Handling::Done(value))
            }
            Some(_) => unsupported(path, "a run that exits or returns a pointer"),
        }
    }
}
