//! The product of several runs, which execute side by side on one symbolic input. They are either the reference and the
//! submission, or the calls of a property.

use std::rc::Rc;

use proofmark_function::Kind;
use proofmark_interp::Environment;
use proofmark_ir::{Program, Property as LibraryProperty};
use proofmark_model::Input;
use proofmark_model::settings::{Compare, ExitCode};

use proofmark_smt::{Model, Term};
use proofmark_symbolic::{
    Cause, InputAutomaton, Output, OutputEquivalence, Path, Pauses, ProgramInfo, Spacing, Step,
    Thread, UbPolicy, both, compare_outputs,
};

use crate::entry;
use crate::pairs::{Calls, Lemma};
use crate::property::Property;
use crate::results::{same_arrays, same_call, succeeds};
use crate::{Domain, Rejection, Side, State, Task};

pub struct Product<'p> {
    task: &'p Task<'p>,
    equivalence: Rc<OutputEquivalence<'p>>,
    program_infos: Rc<[ProgramInfo<'p>; 2]>,
    contract: Option<Rc<ProgramInfo<'p>>>,
    /// The ranges that the contract gives the integer arguments, by position.
    ranges: Vec<(usize, (i128, i128))>,
    automaton: Option<Rc<InputAutomaton>>,
    environment: Option<Rc<Environment>>,
    property: Option<Property<'p>>,
    /// If set, the runs are those of the lemma's two functions, and not of the whole programs.
    lemma: Option<Lemma<'p>>,
    calls: Option<Calls<'p>>,
    /// Whether any short command line is passed, which no grammar describes. A proof never sets it.
    pub with_command_line: bool,
}

impl Task<'_> {
    /// The ways to compare outputs that a search should try, the likeliest first.
    pub fn spacings(&self) -> Vec<Spacing> {
        match self.spacing() {
            spacing if self.property.is_some() => vec![spacing],
            Spacing::Tokens => vec![Spacing::Exact, Spacing::Tokens],
            Spacing::Captures => vec![Spacing::Captures, Spacing::Exact],
            // `Lines` needs no exact attempt first, since it compares bytes for as long as the outputs agree.
            spacing => vec![spacing],
        }
    }

    /// The coarsest comparison of white space that the `[output]` rule allows a proof to use.
    pub fn spacing(&self) -> Spacing {
        match (&self.output.pattern, self.output.compare) {
            (Some(_), _) => Spacing::Captures,
            (None, Compare::Exact) => Spacing::Exact,
            (None, Compare::Lines) => Spacing::Lines,
            (None, Compare::Tokens) => Spacing::Tokens,
        }
    }
}

impl<'p> Product<'p> {
    pub fn new(task: &'p Task<'p>, spacing: Spacing) -> Result<Self, Rejection> {
        let equivalence = OutputEquivalence::new(task.output, task.rule, spacing).ok_or(
            Rejection::Incomplete("the output rule does not ignore that white space"),
        )?;
        let (automaton, contract) = match task.domain {
            Domain::Tests => {
                return Err(Rejection::Incomplete(
                    "the assignment does not say which inputs are valid",
                ));
            }
            Domain::Program(grammar) => (
                Some(InputAutomaton::new(grammar).map_err(Rejection::unsupported)?),
                None,
            ),
            Domain::Calls { contract, .. } => (
                None,
                Some(ProgramInfo::new(contract).in_exact_arithmetic(task.is_exact)),
            ),
        };
        let property = match (task.property, task.domain) {
            (Some(tested), Domain::Calls { interface, .. }) => Some(Property::new(
                task.reference,
                task.submission,
                [interface, tested],
            )?),
            (Some(_), _) => return Err(Rejection::Incomplete("the property has no variables")),
            (None, _) => None,
        };
        let entries = task.entries();
        let program_info = |side: Side| {
            ProgramInfo::new(task.program(side))
                .starting_in(entries.map(|both| both[side as usize]))
                .in_exact_arithmetic(task.is_exact)
        };
        Ok(Self {
            task,
            property,
            equivalence: equivalence.into(),
            program_infos: [Side::Reference, Side::Submission].map(program_info).into(),
            contract: contract.map(Rc::new),
            ranges: match task.domain {
                Domain::Calls {
                    interface,
                    contract,
                } => interface.integer_ranges(contract),
                _ => Vec::new(),
            },
            automaton: automaton.map(Rc::new),
            environment: match task.domain {
                Domain::Program(grammar) => Some(
                    task.environment(grammar.file_paths(), grammar.large_files().keys())
                        .into(),
                ),
                _ => None,
            },
            lemma: None,
            calls: None,
            with_command_line: false,
        })
    }

    fn sharing(&self, lemma: Option<Lemma<'p>>, calls: Option<Calls<'p>>) -> Self {
        Self {
            task: self.task,
            equivalence: self.equivalence.clone(),
            program_infos: self.program_infos.clone(),
            contract: self.contract.clone(),
            ranges: self.ranges.clone(),
            automaton: self.automaton.clone(),
            environment: self.environment.clone(),
            property: None,
            lemma,
            calls,
            with_command_line: false,
        }
    }

    pub(crate) fn intercepted_by(&self, calls: Calls<'p>) -> Self {
        self.sharing(None, Some(calls))
    }

    /// The product of a lemma's two functions. Their output may occur anywhere in the program's, so it must agree in
    /// every byte.
    pub(crate) fn of_lemma(&self, lemma: Lemma<'p>, calls: Option<Calls<'p>>) -> Self {
        Self {
            equivalence: OutputEquivalence::none(self.task.rule).into(),
            automaton: None,
            environment: None,
            ..self.sharing(Some(lemma), calls)
        }
    }

    /// Whether a call that prints may be summarized. A summary has only standard output, and none of a stream's state.
    pub(crate) fn allows_unknown_text(&self) -> bool {
        let uses_files =
            |program: &Program| program.uses_library(|it| it.has(LibraryProperty::UsesFiles));
        self.equivalence.allows_unknown_text()
            && !(self.task.result_parts.stderr
                || uses_files(self.task.reference)
                || uses_files(self.task.submission))
    }

    /// The arguments of a lemma's two functions, as its claim sees them.
    pub fn lemma_arguments(&self) -> Option<[Vec<Term>; 2]> {
        self.lemma.as_ref().map(Lemma::numbers)
    }

    pub fn task(&self) -> &'p Task<'p> {
        self.task
    }

    pub fn spacing(&self) -> Spacing {
        self.equivalence.spacing()
    }

    /// Whether an alignment of this product may make an assumption: that the runs end or, in a bounded result, that
    /// they do not overflow.
    pub fn may_assume(&self) -> bool {
        // An assumption is about the submission's real runs. A run in which one function is substituted for another is
        // not one of those.
        let lemma = self.calls.as_ref().and_then(|calls| calls.lemma);
        lemma.is_none_or(|(_, induction)| induction.substitutes().is_none())
            && (self.property.as_ref())
                .is_none_or(|property| property.makes_every_run(self.task.reference))
    }

    /// The source names of the symbolic arguments.
    pub fn parameter_names(&self) -> Vec<String> {
        match (self.task.domain, &self.lemma) {
            (_, Some(lemma)) => self
                .task
                .reference
                .function(lemma.claim.reference)
                .parameter_names
                .clone(),
            (Domain::Calls { interface, .. }, _) => interface
                .parameters
                .iter()
                .map(|parameter| parameter.name.clone())
                .collect(),
            _ => Vec::new(),
        }
    }

    pub fn has_short_loops(&self) -> bool {
        self.program_infos.iter().any(ProgramInfo::has_short_loops)
    }

    /// The input automaton, if the runs are those of whole programs.
    pub fn automaton(&self) -> Option<&InputAutomaton> {
        self.automaton.as_deref()
    }

    /// The initial state. Only the sides in `started` get their globals and arguments. The runs of a property start
    /// later, in [`Self::proceed`].
    pub fn start(&self, path: &mut Path, started: &[Side]) -> Step<State<'_>> {
        let thread = |side: Side, ub_policy| {
            let thread = Thread::new(
                &self.program_infos[side as usize],
                self.automaton(),
                ub_policy,
                Output::exact(),
            )
            .within(self.environment.as_deref());
            match &self.calls {
                Some(calls) => thread.intercepted_by(calls),
                None => thread,
            }
        };
        let mut state = State {
            threads: match &self.property {
                Some(property) => vec![thread(Side::Submission, UbPolicy::Avoid); property.runs()],
                None => vec![
                    thread(Side::Reference, UbPolicy::Assume),
                    thread(Side::Submission, UbPolicy::Avoid),
                ],
            },
            arguments: Vec::new(),
            pass: None,
        };
        if let Some(lemma) = &self.lemma {
            return lemma.start(path, &mut state).map(|()| state);
        }
        let (Domain::Calls { interface, .. }, Some(contract)) = (self.task.domain, &self.contract)
        else {
            self.start_programs(path, &mut state, started)?;
            return Ok(state);
        };
        state.arguments = entry::unknowns(path, interface, contract, &self.ranges)?;
        for &side in started.iter().filter(|_| self.property.is_none()) {
            let function = interface
                .find(self.task.program(side))
                .or_else(|cause| path.fail(Cause::Unsupported(cause.into())))?;
            let thread = &mut state.threads[side as usize];
            let mut arguments = entry::pass(thread, &state.arguments);
            if let Some(Kind::Struct { element, .. }) = &interface.result
                && interface.returns_a_struct()
            {
                let position = state.arguments.len();
                arguments.insert(0, thread.pass_cells(position, element.size(), [], false));
            }
            thread.start(path, function, &arguments)?;
            thread.intercept_entry();
        }
        Ok(state)
    }

    fn start_programs(&self, path: &mut Path, state: &mut State, started: &[Side]) -> Step<()> {
        let described = self.automaton().filter(|_| !self.with_command_line);
        described.map_or(Ok(()), |it| it.assume_valid(path, self.task.is_exact))?;
        let command_line = described.map(|it| it.command_line(path)).transpose()?;
        state.arguments = match &command_line {
            Some(command_line) => entry::of_command_line(command_line),
            None => entry::command_line(path)?,
        };
        started.iter().try_for_each(|&side| {
            let thread = &mut state.threads[side as usize];
            match &command_line {
                Some(command_line) => thread.start_with(path, command_line),
                None => {
                    let words = entry::pass(thread, &state.arguments);
                    thread.start_main(path, &words)
                }
            }
        })
    }

    /// Advances one run to its next pause, or to its end if `pauses` is `None`, and compares the output.
    pub fn advance(
        &self,
        path: &mut Path,
        state: &mut State,
        run: usize,
        pauses: Option<Pauses>,
    ) -> Step<()> {
        state.threads[run].advance(path, pauses)?;
        self.compare_outputs(path, state)
    }

    pub(crate) fn compare_outputs(&self, path: &mut Path, state: &mut State) -> Step<()> {
        self.lemma
            .as_ref()
            .inspect(|lemma| lemma.keep_globals(state));
        if let ([reference, submission], None) = (&mut state.threads[..], &self.property) {
            return compare_outputs(path, reference, submission, &self.equivalence);
        }
        // A property is only about results, so output is discarded.
        for thread in &mut state.threads {
            thread.discard_outputs();
            if !thread.is_running() {
                thread.forget_memory();
            }
        }
        Ok(())
    }

    /// If no run is in progress, starts a property's next runs or checks the results. Returns whether a run is then in
    /// progress.
    pub fn proceed(&self, path: &mut Path, state: &mut State, is_stepping: bool) -> Step<bool> {
        match &self.property {
            _ if state.is_running() => {}
            Some(property) => {
                property.proceed(path, self.program_infos.each_ref(), state, is_stepping)?
            }
            None => self.compare_results(path, state)?,
        }
        Ok(state.is_running())
    }

    /// Like [`Self::proceed`], but runs that start are taken to their first pause.
    pub fn continue_steps(&self, path: &mut Path, state: &mut State, pauses: Pauses) -> Step<bool> {
        while !state.is_running() {
            if !self.proceed(path, state, true)? {
                return Ok(false);
            }
            for run in state.running() {
                self.advance(path, state, run, Some(pauses))?;
            }
        }
        Ok(true)
    }

    /// Runs `state` to its end, one run after the other. Where the path fixes the input's counts, each run merges its
    /// branches.
    pub fn complete(&self, path: &mut Path, state: &mut State) -> Step<()> {
        if path.fixes_counts()
            && self.property.is_none()
            && self.calls.is_none()
            && self.lemma.is_none()
        {
            return self.complete_merging(path, state);
        }
        while self.proceed(path, state, false)? {
            for run in state.running() {
                self.advance(path, state, run, None)?;
            }
        }
        Ok(())
    }

    /// Compares each way in which the reference may end with each way in which the submission may.
    fn complete_merging(&self, path: &mut Path, state: &State) -> Step<()> {
        let expected = state.threads[0].finish_merging(path)?;
        let actual = state.threads[1].finish_merging(path)?;
        for (one, reference) in &expected {
            for (other, submission) in &actual {
                path.wherever(both(path, *one, *other)?, |path| {
                    let mut pair = State {
                        threads: vec![reference.clone(), submission.clone()],
                        arguments: state.arguments.clone(),
                        pass: None,
                    };
                    self.compare_outputs(path, &mut pair)?;
                    self.compare_results(path, &pair)
                })?;
            }
        }
        Ok(())
    }

    pub fn run_to_end(&self, path: &mut Path) -> Step<()> {
        let mut state = self.start(path, &[Side::Reference, Side::Submission])?;
        self.complete(path, &mut state)
    }

    /// Runs both programs to their ends, which raises an alarm only for a fault or an unsupported construct.
    pub fn run_without_comparing(&self, path: &mut Path) -> Step<()> {
        let state = self.start(path, &[Side::Reference, Side::Submission])?;
        state
            .threads
            .into_iter()
            .try_for_each(|mut thread| match path.fixes_counts() {
                true => thread.finish_merging(path).map(drop),
                false => thread.advance(path, None),
            })
    }

    /// Requires that the results agree. Both runs must have ended.
    fn compare_results(&self, path: &mut Path, state: &State) -> Step<()> {
        let [expected, actual] = [0, 1].map(|run| state.threads[run].ending());
        let same = match (&self.lemma, self.task.domain) {
            // A lemma's callers go on to use its results, so those must have the same bits.
            (Some(lemma), _) => {
                lemma.results([expected, actual])
                    & same_arrays(path, state, usize::MAX, |_, a, b| a.equals(b))?
            }
            (_, Domain::Calls { interface, .. }) if let Some(contract) = &self.contract => {
                same_call(path, state, self.task, interface, contract)?
            }
            _ if self.task.output.exit_code == ExitCode::Zero => succeeds(expected)
                .unwrap_or(true.into())
                .implies(succeeds(actual).unwrap_or(false.into())),
            _ => true.into(),
        };
        path.require(same, || Cause::Differs)
    }

    /// The input that `model` describes, as a candidate.
    pub fn input(&self, state: &State, model: &mut Model) -> Option<Input> {
        match self.task.domain {
            Domain::Calls { interface, .. } => {
                entry::example(interface, &state.arguments, model).map(Input::Call)
            }
            Domain::Program(grammar) => {
                let input = grammar.input_of(&self.automaton.as_ref()?.input(model)?);
                if !self.with_command_line {
                    return Some(input);
                }
                let argv = state.arguments.iter().map(|word| entry::word(word, model));
                Some(input.with_argv(argv.collect::<Option<_>>()?))
            }
            Domain::Tests => None,
        }
    }
}
