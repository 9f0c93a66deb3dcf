//! The context of one job: its assignment, the blob store, and the programs built so far.
//!
//! Other modules add its methods: `build`, `preprocess`, `run`, `judge`, `reference`, `refute` and `ask`.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use proofmark_course::{Assignment, GrammarTexts};
use proofmark_ctd::InputGrammar;
use proofmark_function::Contract;
use proofmark_model::{Blobs, Digest, Files, Grammars, OutputRule, ResultParts};
use proofmark_sandbox::{Account, Command, Folder, Run, Server};
use proofmark_search::AnalysisInput;
use rustix::time::{ClockId, clock_gettime};

use crate::excused::Excuses;
use crate::make::Makes;
use crate::unit::Suite;
use crate::{Binary, Costs, JobError, Runner, Stage};

pub struct JobContext<'a> {
    pub blobs: &'a dyn Blobs,
    pub assignment: Assignment,
    pub(crate) runner: &'a Runner,
    /// The disk account that all of the job's folders are charged to.
    pub(crate) account: Account,
    pub(crate) rule: OutputRule,
    pub(crate) result_parts: ResultParts,
    pub(crate) plain_reference: OnceCell<Binary>,
    pub(crate) sanitized_reference: OnceCell<Binary>,
    pub(crate) checker: OnceCell<Binary>,
    pub(crate) contract: OnceCell<Contract>,
    /// The analysis input that pairs the reference with itself. It is set when the job first builds an analysis input.
    pub(crate) reference_analysis_input: OnceCell<AnalysisInput>,
    /// The grammars that were inferred because the teacher wrote none.
    pub(crate) inferred: OnceCell<GrammarTexts>,
    pub(crate) excuses: Excuses,
    /// Whether a failing input is made smaller.
    pub(crate) shrinks: bool,
    /// The analysis child, between two requests.
    pub(crate) analysis: Cell<Option<Box<Server>>>,
    /// The submission, and its plain build as the `test` job stored it.
    pub(crate) stored_build: Option<(Files, Digest)>,
    /// The unit tests, in a context that builds and runs them in place of the program.
    pub(crate) unit: Option<Suite>,
    pub(crate) makes: Rc<Makes>,
    grammar: OnceCell<InputGrammar>,
    /// Most runs leave their folder empty, and making a new one would be a tenth of their cost.
    spare_folder: Cell<Option<Folder>>,
    thread_cpu_before: Duration,
    children: RefCell<Costs>,
    children_idle: Cell<Duration>,
}

impl<'a> JobContext<'a> {
    pub fn new(
        runner: &'a Runner,
        blobs: &'a dyn Blobs,
        assignment: Digest,
    ) -> Result<Self, JobError> {
        let thread_cpu_before = thread_cpu();
        Ok(Self {
            thread_cpu_before,
            ..Self::of(runner, blobs, blobs.get_json(assignment)?)?
        })
    }

    fn of(
        runner: &'a Runner,
        blobs: &'a dyn Blobs,
        assignment: Assignment,
    ) -> Result<Self, JobError> {
        let output = &assignment.settings.output;
        Ok(Self {
            blobs,
            runner,
            account: Account::default(),
            rule: OutputRule::new(output).map_err(JobError::internal)?,
            result_parts: assignment.result_parts(),
            assignment,
            plain_reference: OnceCell::new(),
            sanitized_reference: OnceCell::new(),
            checker: OnceCell::new(),
            contract: OnceCell::new(),
            reference_analysis_input: OnceCell::new(),
            inferred: OnceCell::new(),
            excuses: Excuses::default(),
            shrinks: true,
            analysis: Cell::new(None),
            stored_build: None,
            makes: Rc::default(),
            grammar: OnceCell::new(),
            spare_folder: Cell::new(None),
            unit: None,
            thread_cpu_before: thread_cpu(),
            children: RefCell::default(),
            children_idle: Cell::default(),
        })
    }

    /// Does a part of this job in a context for the unit tests.
    pub(crate) fn nested<T>(
        &self,
        assignment: Assignment,
        suite: Suite,
        work: impl FnOnce(&JobContext) -> Result<T, JobError>,
    ) -> Result<T, JobError> {
        let inner = Self {
            account: self.account.clone(),
            unit: Some(suite),
            makes: self.makes.clone(),
            ..Self::of(self.runner, self.blobs, assignment)?
        };
        inner.children.swap(&self.children);
        let result = work(&inner);
        inner.children.swap(&self.children);
        self.children_idle
            .update(|idle| idle + inner.children_idle.get());
        result
    }

    /// Turns shrinking off, for a replay that must run only the input that it is given.
    pub fn without_shrinking(mut self) -> Self {
        self.shrinks = false;
        self
    }

    /// The job's CPU time so far, with its children's.
    pub(crate) fn costs(&self) -> Costs {
        let mut costs = self.children.borrow().clone();
        costs.charge(
            Stage::Runner,
            thread_cpu().saturating_sub(self.thread_cpu_before),
        );
        costs
    }

    /// How long the job's children have computed or slept.
    pub(crate) fn occupied(&self) -> Duration {
        self.children.borrow().cpu() + self.children_idle.get()
    }

    /// The function's contract, or `None` if the assignment is a whole program.
    pub fn contract(&self) -> Option<&Contract> {
        self.contract.get()
    }

    /// The teacher's grammars, or else the inferred ones. `None` if no input of a program can be generated.
    pub(crate) fn grammars(&self) -> Result<Option<Grammars>, JobError> {
        let stated = self.assignment.stated_grammars();
        let described = self.inferred.get().unwrap_or(&stated);
        Ok(self.assignment.grammars(described, self.blobs)?)
    }

    /// The same, parsed.
    pub fn grammar(&self) -> Result<Option<&InputGrammar>, JobError> {
        if self.grammar.get().is_none()
            && let Some(grammars) = self.grammars()?
        {
            let parsed = InputGrammar::parse(&grammars).map_err(JobError::internal)?;
            self.grammar.get_or_init(|| parsed);
        }
        Ok(self.grammar.get())
    }

    pub(crate) fn confine(&self, stage: Stage, command: &Command) -> Result<Run, JobError> {
        let run = self.runner.sandbox.run(command)?;
        self.count(stage, &run);
        Ok(run)
    }

    pub(crate) fn count(&self, stage: Stage, run: &Run) {
        self.charge(stage, run.cpu);
        self.children_idle.update(|idle| idle + run.idle);
    }

    pub(crate) fn charge(&self, stage: Stage, cpu: Duration) {
        self.children.borrow_mut().charge(stage, cpu);
    }

    pub(crate) fn folder(&self) -> Result<Folder, JobError> {
        Ok(self.runner.sandbox.folder_on(&self.account)?)
    }

    /// Lends an empty folder.
    pub(crate) fn with_folder<T>(
        &self,
        work: impl FnOnce(&Folder) -> Result<T, JobError>,
    ) -> Result<T, JobError> {
        let folder = match self.spare_folder.take() {
            Some(folder) => folder,
            None => self.folder()?,
        };
        let result = work(&folder)?;
        if folder.is_empty()? {
            self.spare_folder.set(Some(folder));
        }
        Ok(result)
    }
}

/// `OnceCell::get_or_try_init`, which is not stable yet.
pub(crate) fn once<T>(
    cell: &OnceCell<T>,
    make: impl FnOnce() -> Result<T, JobError>,
) -> Result<&T, JobError> {
    match cell.get() {
        Some(made) => Ok(made),
        None => make().map(|made| cell.get_or_init(|| made)),
    }
}

fn thread_cpu() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime)
        .try_into()
        .unwrap_or_default()
}
