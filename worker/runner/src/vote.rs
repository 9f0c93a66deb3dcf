//! Holds a majority vote: runs the programs of a class, and finds the answers on which most agree against the
//! reference.

use proofmark_model::{Files, excerpts};
use proofmark_plan::{Evidence, QUORUM};
use proofmark_sandbox::Ending;

use crate::{Binary, JobContext, JobError, Trial, Variant, WrongText, driver};

/// The longest answer that counts, since a vote keeps every distinct answer in memory until it ends.
const ANSWER_BYTES: usize = 64 << 10;

/// An answer that is not the reference's.
pub(crate) struct Answer<'t> {
    pub trial: &'t Trial,
    pub output: WrongText,
    /// The positions of the voters who give it, and the sum of their weights.
    pub voters: Vec<usize>,
    pub agreeing: usize,
}

/// The votes that a majority needs: more than half of `asked`, and at least the quorum.
pub(crate) fn majority(asked: usize) -> usize {
    QUORUM.max(asked / 2 + 1)
}

/// For each trial in turn, the answer that a majority gives, if there is one. Each voter comes with its weight.
pub(crate) fn hold<'t>(
    context: &JobContext,
    trials: &'t [Trial],
    voters: &[(Files, usize)],
) -> Result<Vec<Answer<'t>>, JobError> {
    let mut unheard: usize = voters.iter().map(|(_, weight)| weight).sum();
    let needed = majority(unheard);
    let mut questions: Vec<(_, Vec<Answer>)> =
        trials.iter().map(|trial| (trial, Vec::new())).collect();
    for (position, (files, weight)) in voters.iter().enumerate() {
        let most = |answers: &[Answer]| answers.iter().map(|it| it.agreeing).max().unwrap_or(0);
        questions.retain(|(_, answers)| most(answers) + unheard >= needed);
        if questions.is_empty() {
            break;
        }
        unheard -= weight;
        let binary = context.binary(files)?;
        for (trial, answers) in &mut questions {
            let output = match ask(context, &binary, trial)? {
                Reply::Wrong(output) if output.text.len() <= ANSWER_BYTES => output,
                Reply::Wrong(_) | Reply::Other => continue,
                // One slow program must not cost a time limit for each question.
                Reply::TooSlow => break,
            };
            let known = answers
                .iter()
                .position(|it| is_same(context, trial, &it.output, &output));
            let known = known.unwrap_or_else(|| {
                answers.push(Answer {
                    trial,
                    output,
                    voters: Vec::new(),
                    agreeing: 0,
                });
                answers.len() - 1
            });
            answers[known].voters.push(position);
            answers[known].agreeing += weight;
        }
    }
    let answers = questions.into_iter().flat_map(|(_, answers)| answers);
    Ok(answers.filter(|answer| answer.agreeing >= needed).collect())
}

pub(crate) enum Reply {
    Wrong(WrongText),
    /// The reference's answer, or none.
    Other,
    TooSlow,
}

pub(crate) fn ask(context: &JobContext, binary: &Binary, trial: &Trial) -> Result<Reply, JobError> {
    let limits = context.limits(Variant::Plain);
    context.with_folder(|folder| {
        let run = context.run_trial(folder, binary, trial, limits)?;
        if matches!(run.ending, Ending::Timeout | Ending::Idle) {
            return Ok(Reply::TooSlow);
        }
        let failure = context.judge(&run, folder, trial, limits)?;
        Ok(failure
            .and_then(|it| it.output)
            .map_or(Reply::Other, Reply::Wrong))
    })
}

/// Whether two students' answers agree. The teacher's checker is not used, since it may assume that its answer file is
/// right. Answers that differ only by rounding agree, if they are not also that close to the reference's.
pub(crate) fn is_same(
    context: &JobContext,
    trial: &Trial,
    one: &WrongText,
    other: &WrongText,
) -> bool {
    let (input, channel) = (&trial.input, &one.channel);
    if *channel != other.channel {
        return false;
    }
    let (one, other) = (&one.text[..], &other.text[..]);
    !driver::result_differs(context, input, one, other)
        && context.is_same_text(
            input,
            channel,
            driver::printed(input, one),
            driver::printed(input, other),
        )
        || context.is_near(input, channel, one, other)
            && !context.is_near(input, channel, trial.expected.text(channel), one)
}

impl Answer<'_> {
    /// The lines that show the input and both answers, and the same as evidence.
    pub fn shown(&self, asked: usize, disputed: bool) -> (String, Evidence) {
        let (expected, actual) = excerpts(
            self.trial.expected.text(&self.output.channel),
            &self.output.text,
        );
        let example = crate::suspicion::example(&self.trial.input);
        let lines = format!("    input: {example}\nreference: {expected:?}\n    class: {actual:?}");
        let evidence = Evidence::ClassDisagrees {
            witness: self.trial.input.clone(),
            expected,
            actual,
            agreeing: self.agreeing,
            asked,
            disputed,
        };
        (lines, evidence)
    }
}
