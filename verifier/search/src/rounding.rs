//! Distinguishes a rounding difference from a wrong answer, by running both programs in exact
//! arithmetic.
//!
//! Such a run prints each float as one end of the interval that contains its true value. So each
//! program is run for both ends, and the two agree if their intervals overlap. That covers a tie
//! such as 0.175, which may print either way.

use proofmark_function::{same_result, split_transcript, transcript};
use proofmark_interp::{Decisions, End, Ending, Limits, Machine, Run};
use proofmark_ir::{Exit, Program, UnsupportedKind};
use proofmark_model::{Channel, Input, Number, Numbers};
use proofmark_product::{Domain, Side, Task};
use proofmark_smt::Budget;
use serde::{Deserialize, Serialize};

use crate::AnalysisInput;

/// Enough for about 100,000 iterations of a loop that computes with floats.
const LIMITS: Limits = Limits {
    steps: 20_000_000,
    memory: 256 << 20,
    output: 16 << 20,
    depth: 100_000,
};
const STEPS_PER_UNIT: u64 = 60;
/// What setting up the four runs of a comparison in exact arithmetic costs.
const UNITS_PER_COMPARISON: u64 = 100;
/// The budget for finding out where the submission's run stops.
const MISMATCH_SECONDS: f64 = 0.2;
/// The reference's number counts as right if its relative error is at most this.
const MILLIONTH: f64 = 1e-6;

/// What the two programs gave on one input: one text of their results, or for a function their transcripts.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Difference {
    pub input: Input,
    pub channel: Channel,
    pub expected: Vec<u8>,
    pub actual: Vec<u8>,
}

impl Difference {
    /// The first text of the reference's result that the submission's run does not match.
    pub(crate) fn first(task: &Task, input: &Input, expected: &Run, actual: &Run) -> Option<Self> {
        let files = expected.files.keys().cloned().map(Channel::File);
        let channels = [Channel::Stdout, Channel::Stderr].into_iter().chain(files);
        let mut all = channels.map(|channel| Self {
            input: input.clone(),
            expected: text(expected, &channel).into(),
            actual: text(actual, &channel).into(),
            channel,
        });
        all.find(|it| !it.is_match(task, &it.expected, &it.actual))
    }

    /// Whether a third run gives the submission's text.
    pub(crate) fn is_shared_by(&self, task: &Task, run: &Run) -> bool {
        self.is_match(task, text(run, &self.channel), &self.actual)
    }

    fn is_match(&self, task: &Task, one: &[u8], other: &[u8]) -> bool {
        match self.channel {
            Channel::Stdout => is_same(task, &self.input, one, other),
            Channel::Stderr => task.rule.without_pattern().accepts(one, other),
            Channel::File(_) => task.rule.accepts_file(one, other),
        }
    }
}

/// That of a missing file is empty.
fn text<'r>(run: &'r Run, channel: &Channel) -> &'r [u8] {
    match channel {
        Channel::Stdout => &run.stdout,
        Channel::Stderr => &run.stderr,
        Channel::File(path) => run.files.get(path).map_or(&[], Vec::as_slice),
    }
}

/// Where a difference comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Origin {
    Rounding,
    /// Rounding has turned a branch, and that leaves a number far off where the reference's is right. It costs nothing,
    /// but rules out a proof in exact arithmetic.
    TurnedBranch,
    /// Rounding could explain it, but a program cannot be run in exact arithmetic on this input.
    PerhapsRounding,
    Mistake,
}

/// One explanation for each difference, unless a program cannot be lowered.
pub fn explain_all(
    analysis_input: &AnalysisInput,
    has_submission: bool,
    differences: &[Difference],
) -> Option<Vec<Origin>> {
    let budget = Budget::of_seconds(analysis_input.settings.budget.proof);
    let all = |task: &Task| {
        let one = |difference| explain(task, has_submission, difference, &budget);
        differences.iter().map(one).collect()
    };
    analysis_input.with_task(all).ok()
}

/// Classifies one difference. Without `has_submission`, only the task's reference is run. The work
/// is charged to `budget` but not limited by it, so that an input always gets the same explanation.
pub(crate) fn explain(
    task: &Task,
    has_submission: bool,
    difference: &Difference,
    budget: &Budget,
) -> Origin {
    let input = &difference.input;
    if !task.reference.computes_with_floats() {
        return Origin::Mistake;
    }
    let plain = task.rule.without_pattern();
    let task = &Task {
        rule: if difference.channel == Channel::Stdout {
            task.rule
        } else {
            &plain
        },
        ..*task
    };
    let [expected, actual] =
        [&difference.expected, &difference.actual].map(|output| numbers(task, input, output));
    if expected.differ_in_the_sign_of_zero(&actual) {
        return Origin::Rounding;
    }
    let exact = |side| Exact::of(task, side, difference, budget);
    let reference = exact(Side::Reference);
    let is_too_long = matches!(reference, Err(Ending::Exhausted));
    let reference = reference.ok();
    let submission = (has_submission && reference.is_some())
        .then(|| exact(Side::Submission).ok())
        .flatten();
    if let Some((reference, submission)) = reference.as_ref().zip(submission) {
        // If rounding flipped a branch, the printed numbers may be different quantities.
        let is_comparable = !reference.decisions.flipped && !submission.decisions.flipped;
        let [right, meant] = [reference, &submission].map(|exact| exact.ranges(task, input));
        let agree = (submission.outputs.iter())
            .any(|output| reference.accepts(task, input, output))
            || overlap(task, &right, &meant);
        return match agree.then(|| loss([&expected, &actual], [&right, &meant]) > 1.0) {
            Some(false) => Origin::Rounding,
            Some(true) if !is_comparable => Origin::TurnedBranch,
            _ => Origin::Mistake,
        };
    }
    if reference
        .as_ref()
        .is_some_and(|exact| exact.accepts(task, input, &difference.actual))
    {
        return Origin::Rounding;
    }
    // If the reference cannot be interpreted, an integer may be a count of branches that rounding
    // flipped.
    let may_be_a_count = reference.is_none() && has_unsupported_code(task.reference);
    let is_near = (expected.beside(&actual)).is_none_or(|mut pairs| {
        !pairs.any(|(expected, actual)| {
            actual.is_far_from(expected.value) && (expected.is_float || !may_be_a_count)
        })
    });
    let may_have_turned = match reference {
        Some(reference) if reference.decisions.close => {
            is_near || !has_submission || !reaches_mismatched_call(task, input, budget)
        }
        Some(_) => false,
        // A branch that rounding turns may change any number, as that of the values above their mean.
        None => is_near || is_too_long && task.reference.decides_by_floats(),
    };
    match may_have_turned || expected.differ_in_last_digits(&actual) {
        true => Origin::PerhapsRounding,
        false => Origin::Mistake,
    }
}

/// Whether the submission reaches a call that does not match its prototype, such as `abs(2.5)`
/// without `stdlib.h`. That gives garbage, which explains a number that is far off.
fn reaches_mismatched_call(task: &Task, input: &Input, budget: &Budget) -> bool {
    let own = Budget::of_seconds(MISMATCH_SECONDS);
    let ending = task.observe(Side::Submission, input, &own).run.ending;
    budget.charge(own.spent());
    matches!(ending, Ending::Unsupported(cause) if cause.kind == UnsupportedKind::MismatchedCall)
}

fn has_unsupported_code(program: &Program) -> bool {
    let mut blocks = program
        .functions
        .iter()
        .flat_map(|function| &function.blocks);
    program.unfaithful.is_some() || blocks.any(|block| matches!(block.exit, Exit::Unsupported(_)))
}

/// What a program gives on the interpreter, in exact arithmetic if there is an `end`. Fails unless it exits.
pub(crate) fn output(
    task: &Task,
    program: &Program,
    input: &Input,
    end: Option<End>,
    budget: &Budget,
) -> Result<Run, Ending> {
    let machine = task.machine(program, input, LIMITS);
    let machine = end.into_iter().fold(machine, Machine::in_exact_arithmetic);
    let run = match (input, task.domain) {
        (Input::Program { argv, .. }, _) => machine.run(argv),
        (
            Input::Call(args),
            Domain::Calls {
                interface,
                contract,
            },
        ) => {
            let (mut run, result) = interface.call_on(machine, [contract, program], args);
            run.stdout = transcript(&result.unwrap_or_default(), &run.stdout);
            run
        }
        (Input::Call(_), _) => unreachable!("only a function assignment has calls"),
    };
    budget.charge(1 + run.steps / STEPS_PER_UNIT);
    match run.ending {
        Ending::Exit(_) => Ok(run),
        ending => Err(ending),
    }
}

/// Whether two outputs, or two transcripts, count as the same.
pub(crate) fn is_same(task: &Task, input: &Input, expected: &[u8], actual: &[u8]) -> bool {
    if let Input::Program { .. } = input {
        return task.rule.accepts(expected, actual);
    }
    let [expected, actual] = [expected, actual].map(split_transcript);
    same_result(expected.0, actual.0, task.output.float_tolerance)
        && task.rule.accepts(expected.1, actual.1)
}

fn numbers<'a>(task: &Task<'a>, input: &Input, output: &'a [u8]) -> Numbers<'a> {
    let (result, printed) = match input {
        Input::Program { .. } => ("", output),
        _ => split_transcript(output),
    };
    Numbers::of(
        [result.as_bytes()]
            .into_iter()
            .chain(task.rule.pieces(printed)),
    )
}

/// A program's outputs in exact arithmetic, with the low and with the high end of each float.
struct Exact {
    outputs: [Vec<u8>; 2],
    decisions: Decisions,
}

type Ranges<'a> = [Numbers<'a>; 2];

impl Exact {
    fn of(
        task: &Task,
        side: Side,
        difference: &Difference,
        budget: &Budget,
    ) -> Result<Self, Ending> {
        let Difference { input, channel, .. } = difference;
        let run = |end| output(task, task.program(side), input, Some(end), budget);
        let (low, high) = (run(End::Low)?, run(End::High)?);
        Ok(Self {
            outputs: [&low, &high].map(|run| text(run, channel).to_vec()),
            decisions: low.decisions,
        })
    }

    fn accepts(&self, task: &Task, input: &Input, actual: &[u8]) -> bool {
        self.outputs
            .iter()
            .any(|expected| is_same(task, input, expected, actual))
    }

    fn ranges<'a>(&'a self, task: &Task<'a>, input: &Input) -> Ranges<'a> {
        self.outputs
            .each_ref()
            .map(|output| numbers(task, input, output))
    }
}

/// Whether all the text is the same, and the intervals of each number overlap.
fn overlap(task: &Task, right: &Ranges, meant: &Ranges) -> bool {
    let same_text = |a: &[u8], b: &[u8]| task.rule.same_text(a, b);
    let first = &right[0];
    let is_alike = |other: &Numbers| {
        first.beside(other).is_some()
            && first
                .between
                .iter()
                .zip(&other.between)
                .all(|(a, b)| same_text(a, b))
    };
    let may_be_equal = |position| {
        let [a, b, c, d]: [Number; 4] =
            [&right[0], &right[1], &meant[0], &meant[1]].map(|all| all.numbers[position]);
        let is_certain = a.text == b.text && c.text == d.text;
        same_text(a.text, c.text) || !is_certain && a.value <= d.value && c.value <= b.value
    };
    right.iter().chain(meant).all(is_alike) && (0..first.numbers.len()).all(may_be_equal)
}

/// How far the submission's floats left a number from its true value, where the reference's is right. Above 1, that is
/// more than rounding.
fn loss([expected, actual]: [&Numbers; 2], [right, meant]: [&Ranges; 2]) -> f64 {
    let nearest = |[low, high]: &Ranges, position: usize, value: f64| {
        value
            .max(low.numbers[position].value)
            .min(high.numbers[position].value)
    };
    let at = |position: usize| {
        let (expected, mut actual) = (expected.numbers[position], actual.numbers[position]);
        let truth = nearest(meant, position, actual.value);
        if truth.abs() < MILLIONTH {
            // A result such as 1e-17 for zero is wrong in all its digits, and is plain rounding.
            actual.unit = actual.unit.max(MILLIONTH);
        }
        let error = (expected.value - nearest(right, position, expected.value)).abs();
        (error <= expected.value.abs() * MILLIONTH).then(|| actual.distance_from(truth))
    };
    let mut all = right.iter().chain(meant).chain([actual]);
    match all.all(|other| expected.beside(other).is_some()) {
        true => (0..expected.numbers.len())
            .filter_map(at)
            .fold(0.0, f64::max),
        false => 0.0,
    }
}

/// The [`loss`] on one input. It is 0 if the programs agree there, and infinite if only the reference ends normally.
pub(crate) fn loss_on(task: &Task, input: &Input, budget: &Budget) -> Option<f64> {
    let run = |side| output(task, task.program(side), input, None, budget).ok();
    let expected = run(Side::Reference)?;
    let Some(actual) = run(Side::Submission) else {
        return Some(f64::INFINITY);
    };
    let Some(difference) = Difference::first(task, input, &expected, &actual) else {
        return Some(0.0);
    };
    budget.charge(UNITS_PER_COMPARISON);
    let exact = |side| Exact::of(task, side, &difference, budget).ok();
    let (right, meant) = (exact(Side::Reference)?, exact(Side::Submission)?);
    let [expected, actual] =
        [&difference.expected, &difference.actual].map(|it| numbers(task, input, it));
    Some(loss(
        [&expected, &actual],
        [&right.ranges(task, input), &meant.ranges(task, input)],
    ))
}
