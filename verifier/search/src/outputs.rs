//! Decides when a run on the interpreter can stand in for a native run.

use proofmark_interp::Ending;
use proofmark_model::settings::ExitCode;
use proofmark_product::{Observation, Side, Task};
use proofmark_smt::Budget;

use crate::AnalysisInput;

/// A run within these bounds is far from any limit when it runs natively.
const SHORT_RUN_STEPS: u64 = 1_000_000;
const SHORT_OUTPUT_BYTES: usize = 8 << 10;
/// A longer run is cheaper under the sanitizers.
const RUN_SECONDS: f64 = 0.005;

/// The submission's output, if C leaves the real binary no other: the run is short, and meets no undefined or
/// unspecified behaviour. An exit status that counts must be 0.
pub(crate) fn certain_output(task: &Task, observed: &Observation) -> Option<String> {
    let run = &observed.run;
    let has_exited = match task.output.exit_code {
        ExitCode::Zero => run.ending == Ending::Exit(Some(0)),
        ExitCode::Ignore => matches!(run.ending, Ending::Exit(_)),
    };
    let is_defined = run.harmless.is_empty() && run.doubt.is_none();
    let is_specified = !run.has_unspecified_order && task.submission.order_dependent.is_none();
    let is_short = run.steps <= SHORT_RUN_STEPS && run.stdout.len() <= SHORT_OUTPUT_BYTES;
    let is_certain = has_exited && is_defined && is_specified && is_short;
    let transcript = is_certain.then(|| observed.transcript())?;
    (String::from_utf8(transcript).ok()).filter(|text| text.len() <= SHORT_OUTPUT_BYTES)
}

/// The [`certain_output`] on each input of the pool. The list is empty if the submission cannot be interpreted.
pub(crate) fn on_the_pool(analysis_input: &AnalysisInput) -> Vec<Option<String>> {
    let all = |task: &Task| {
        let observe =
            |input| task.observe(Side::Submission, input, &Budget::of_seconds(RUN_SECONDS));
        let observed = analysis_input.pool.iter().map(observe);
        observed.map(|it| certain_output(task, &it)).collect()
    };
    analysis_input.with_task(all).unwrap_or_default()
}
