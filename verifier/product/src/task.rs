//! What is to be proved: that a submission does what the reference does, on every valid input.

use proofmark_ctd::InputGrammar;
use proofmark_function::{Inspection, Inspector, Interface, same_result, transcript};
use proofmark_interp::{self as interp, Ending, Environment, Folder, Machine, Run, Series};
use proofmark_ir::{FunctionId, Program, Unsupported};
use proofmark_model::settings::{ExitCode, Limits, Output};
use proofmark_model::{Args, Input, OutputRule, ResultParts};
use proofmark_smt::Budget;
use serde::{Deserialize, Serialize};

/// How many steps of the interpreter cost one unit of a budget.
const STEPS_PER_UNIT: u64 = 60;
/// What a run costs before its first step.
const UNITS_PER_RUN: u64 = 10;
/// The most nested calls in the interpreter. The stack of the analysis has room for this many.
const MAX_DEPTH: usize = 110_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    Reference,
    Submission,
}

/// The inputs that the teacher admits.
#[derive(Clone, Copy)]
pub enum Domain<'p> {
    /// Only the inputs of the tests.
    Tests,
    /// The command lines, files and standard inputs of a whole program.
    Program(&'p InputGrammar),
    Calls {
        interface: &'p Interface,
        contract: &'p Program,
    },
}

pub struct Task<'p> {
    pub reference: &'p Program,
    pub submission: &'p Program,
    pub domain: Domain<'p>,
    /// If set, the task is to prove a property of this function instead. `domain` is then the domain of its `forall`,
    /// and `reference` is that domain's contract, which has an `ensures`. On the interpreter, a run is then one
    /// evaluation of `ensures`, and the reference's run always satisfies it.
    pub property: Option<&'p Interface>,
    pub output: &'p Output,
    /// The rule that is built from `output`.
    pub rule: &'p OutputRule,
    pub result_parts: &'p ResultParts,
    pub limits: Limits,
    /// Whether symbolic runs compute with real numbers in the place of floats. Runs on the interpreter never do.
    pub is_exact: bool,
}

/// A run on the checking interpreter.
pub struct Observation {
    pub run: Run,
    /// The encoded result, if a function was called.
    result: Option<String>,
}

impl Observation {
    /// What a native run would give: the output, after the result if a function was called.
    pub fn transcript(&self) -> Vec<u8> {
        match &self.result {
            Some(result) => transcript(result, &self.run.stdout),
            None => self.run.stdout.clone(),
        }
    }
}

impl Domain<'_> {
    pub fn admits(self, input: &Input) -> bool {
        match (self, input) {
            (Self::Program(grammar), _) => grammar.validate(input).is_ok(),
            (
                Self::Calls {
                    interface,
                    contract,
                },
                Input::Call(args),
            ) => interface.admits(contract, args),
            _ => false,
        }
    }

    /// Every admitted input, unless there may be more than `limit`.
    pub fn enumerate(self, limit: usize) -> Option<Vec<Input>> {
        match self {
            Self::Tests => None,
            Self::Program(grammar) => grammar.enumerate(limit),
            Self::Calls {
                interface,
                contract,
            } => Some(
                interface
                    .enumerate(contract, limit)?
                    .into_iter()
                    .map(Input::Call)
                    .collect(),
            ),
        }
    }
}

impl<'p> Task<'p> {
    pub fn program(&self, side: Side) -> &'p Program {
        if side == Side::Reference {
            self.reference
        } else {
            self.submission
        }
    }

    /// The functions in which the two programs start.
    pub fn entries(&self) -> Option<[FunctionId; 2]> {
        let entry = |program: &Program| match self.domain {
            _ if program.unfaithful.is_some() || self.property.is_some() => None,
            Domain::Calls { interface, .. } => interface.find(program).ok(),
            Domain::Program(_) => program.find("main"),
            Domain::Tests => None,
        };
        Some([entry(self.reference)?, entry(self.submission)?])
    }

    /// The same task in exact arithmetic. `None` unless the reference computes with floats, since only then can a
    /// difference count as rounding.
    pub fn in_exact_arithmetic(&self) -> Option<Self> {
        let may_round = self.property.is_none() && self.reference.computes_with_floats();
        may_round.then_some(Self {
            is_exact: true,
            ..*self
        })
    }

    /// Whether the submission may take other branches with rounded floats than with real numbers.
    pub fn may_turn_by_rounding(&self) -> bool {
        self.submission.decides_by_floats() && self.submission.does_float_arithmetic()
    }

    /// An expression of either program whose meaning may depend on the order of evaluation.
    pub fn order_dependence(&self) -> Option<&'p Unsupported> {
        self.submission
            .order_dependent
            .as_ref()
            .or(self.reference.order_dependent.as_ref())
    }

    /// Describes the state that one call of the submission's function may leave for a later call, if that matters. It
    /// does not matter in a property, where each call is a separate run.
    pub fn kept_state(&self) -> Option<String> {
        match self.domain {
            Domain::Calls {
                interface,
                contract,
            } if self.property.is_none() => {
                interface.state_that_counts(contract, [self.reference, self.submission])
            }
            _ => None,
        }
    }

    pub(crate) fn allowance(&self, budget: &Budget) -> interp::Limits {
        interp::Limits {
            steps: budget.left().saturating_mul(STEPS_PER_UNIT),
            memory: self.limits.memory_mib.min(256) << 20,
            output: self.limits.output_kib.min(1 << 16) as usize * 1024,
            depth: MAX_DEPTH,
        }
    }

    /// What surrounds a run in a folder that has these files.
    pub(crate) fn environment<'a>(
        &self,
        files: impl Iterator<Item = &'a String>,
        large_files: impl Iterator<Item = &'a String>,
    ) -> Environment {
        Environment {
            folder: Some(Folder {
                files: files.cloned().collect(),
                large_files: large_files.cloned().collect(),
                expected: self.result_parts.files.clone(),
            }),
            keeps_stderr: self.result_parts.stderr,
        }
    }

    /// An interpreter that has the standard input and the files of `input`.
    pub fn machine<'m>(
        &self,
        program: &'m Program,
        input: &Input,
        limits: interp::Limits,
    ) -> Machine<'m> {
        let Input::Program {
            stdin,
            files,
            large_files,
            ..
        } = input
        else {
            return Machine::new(program, &[], limits);
        };
        let environment = self.environment(files.keys(), large_files.keys());
        Machine::new(program, stdin, limits).within(environment, files.clone())
    }

    /// Like [`Self::observe`], but also checks the facts of a `[shape]` table on the call.
    pub fn inspect(
        &self,
        inspector: Inspector,
        side: Side,
        args: &Args,
        budget: &Budget,
    ) -> Inspection {
        let inspection = inspector.inspect(self.program(side), args, self.allowance(budget));
        budget.charge(2 * UNITS_PER_RUN + inspection.run.steps / (STEPS_PER_UNIT / 2));
        inspection
    }

    /// Runs one side on the interpreter. The run ends as exhausted if it needs more than is left of `budget`, and
    /// at once if the input has files that it does not hold.
    pub fn observe(&self, side: Side, input: &Input, budget: &Budget) -> Observation {
        let observed = self.run(side, input, self.allowance(budget), None);
        budget.charge(UNITS_PER_RUN + observed.run.steps / STEPS_PER_UNIT);
        observed
    }

    /// Runs one side, perhaps as one of a series. The runs of a property cannot be in one.
    pub(crate) fn run(
        &self,
        side: Side,
        input: &Input,
        mut limits: interp::Limits,
        series: Option<&Series>,
    ) -> Observation {
        if input.has_large_files() {
            limits.steps = 0;
        }
        let program = self.program(side);
        let machine = || {
            let mut machine = self.machine(program, input, limits);
            series.inspect(|series| machine.join(series));
            machine
        };
        let (mut run, result) = match (input, self.domain) {
            (
                Input::Call(args),
                Domain::Calls {
                    interface,
                    contract,
                },
            ) => match series {
                Some(_) => interface.call_on(machine(), [contract, program], args),
                None => interface.call(contract, program, args, limits),
            },
            (Input::Program { argv, .. }, _) => (machine().run(argv), None),
            (Input::Call(_), _) => unreachable!("only a function assignment has calls"),
        };
        if self.output.exit_code == ExitCode::Zero {
            run = run.using_exit_status();
        }
        Observation { run, result }
    }

    /// Whether an input is admitted, and the reference is seen to end on it without a fault.
    pub fn is_valid(&self, input: &Input, budget: &Budget) -> bool {
        let ending = || self.observe(Side::Reference, input, budget).run.ending;
        self.domain.admits(input) && matches!(ending(), Ending::Exit(_))
    }

    /// Whether the submission, which ended normally, gave the reference's result.
    pub fn accepts(&self, expected: &Observation, actual: &Observation) -> bool {
        let status_counts = self.output.exit_code == ExitCode::Zero
            && !matches!(expected.run.ending, Ending::Exit(Some(1..)));
        let results = expected.result.as_ref().zip(actual.result.as_ref());
        (!status_counts || actual.run.ending == Ending::Exit(Some(0)))
            && results.is_none_or(|(expected, actual)| {
                same_result(expected, actual, self.output.float_tolerance)
            })
            && self.accepts_outputs(&expected.run, &actual.run)
    }

    /// Whether the submission printed what the reference did, and left each of its files. That includes the files which
    /// the reference did not touch, so that a proof also holds through a third program.
    pub fn accepts_outputs(&self, expected: &Run, actual: &Run) -> bool {
        let is_left = |(path, bytes): (&String, &Vec<u8>)| {
            (actual.files.get(path)).is_some_and(|actual| self.rule.accepts_file(bytes, actual))
        };
        self.rule.accepts(&expected.stdout, &actual.stdout)
            && (expected.stderr == actual.stderr
                || self
                    .rule
                    .without_pattern()
                    .accepts(&expected.stderr, &actual.stderr))
            && expected.files.iter().all(is_left)
    }
}
