//! Asks a sample of the class for its answer to a few witnesses. Where most give the same one, and it is not
//! the reference's, the reference or the statement of the valid inputs is the suspect.

use proofmark_course::{Digest, Files, Input, excerpts};
use proofmark_plan::{Evidence, QUORUM, Remark};
use proofmark_sandbox::Ending;

use crate::{JobError, Prepared, Trial, Variant, Workbench, driver, suspicion};

/// Every different answer is kept until the end, so a longer one is not counted.
const ANSWER_BYTES: usize = 64 << 10;

struct Question {
    trial: Trial,
    /// The answers that are not the reference's, each with the number of students who give it.
    answers: Vec<(Vec<u8>, usize)>,
}

pub(crate) fn run(
    bench: &Workbench,
    prepared: Digest,
    witnesses: &[Input],
    voters: &[(Files, usize)],
) -> Result<Option<Remark>, JobError> {
    let tests = Prepared::load(bench.blobs, prepared)?.tests(bench)?;
    let mut questions = Vec::new();
    for witness in witnesses {
        let trial = match tests.iter().find(|test| test.input == *witness) {
            Some(test) => Some(test.clone()),
            None => bench.expect(witness)?.ok(),
        };
        let answers = Vec::new();
        questions.extend(trial.map(|trial| Question { trial, answers }));
    }

    let limits = bench.limits(Variant::Plain);
    for (files, students) in voters {
        let binary = bench.rebuild(files)?;
        for question in &mut questions {
            let trial = &question.trial;
            let run =
                bench.with_folder(|folder| bench.run_trial(folder, &binary, trial, limits))?;
            match run.ending {
                Ending::Exited(_) => question.count(bench, run.stdout, *students)?,
                // One slow program must not cost a time limit for each question.
                Ending::Timeout | Ending::Idle => break,
                _ => {}
            }
        }
    }

    let asked: usize = voters.iter().map(|(_, students)| students).sum();
    let answers = questions.iter().rev().flat_map(|question| {
        let answers = question.answers.iter();
        answers.map(|(answer, students)| (&question.trial, answer, *students))
    });
    answers
        .max_by_key(|&(.., agreeing)| agreeing)
        .filter(|&(.., agreeing)| agreeing >= QUORUM && agreeing * 2 > asked)
        .map(|(trial, answer, agreeing)| remark(bench, trial, answer, agreeing, asked))
        .transpose()
}

impl Question {
    fn count(
        &mut self,
        bench: &Workbench,
        answer: Vec<u8>,
        students: usize,
    ) -> Result<(), JobError> {
        let Trial {
            input, expected, ..
        } = &self.trial;
        if answer.len() > ANSWER_BYTES || bench.accepts(input, &expected.stdout, &answer)? {
            return Ok(());
        }
        // A teacher's checker may take its answer file to be right, so it never compares two students.
        let is_same = |known: &[u8]| {
            let printed = |output| driver::printed(input, output);
            !driver::result_differs(bench, input, known, &answer)
                && bench
                    .rule
                    .accepts(printed(known), driver::printed(input, &answer))
        };
        match self.answers.iter_mut().find(|(known, _)| is_same(known)) {
            Some((_, agreeing)) => *agreeing += students,
            None => self.answers.push((answer, students)),
        }
        Ok(())
    }
}

fn remark(
    bench: &Workbench,
    trial: &Trial,
    answer: &[u8],
    agreeing: usize,
    asked: usize,
) -> Result<Remark, JobError> {
    let (expected, actual) = excerpts(&trial.expected.stdout, answer);
    let suspects = match &trial.test {
        Some(name) => format!("test `{name}`"),
        None => suspicion::origin(bench).into(),
    };
    let example = suspicion::example(&trial.input)?;
    Ok(Remark::Backed {
        message: format!(
            "{agreeing} of {asked} submissions that were tried agree on another answer than the reference's; \
             they are refuted for it, so check the reference and {suspects}\n    \
             input: {example}\nreference: {expected:?}\n    class: {actual:?}"
        ),
        evidence: Evidence::ClassDisagrees {
            witness: trial.input.clone(),
            expected,
            actual,
            agreeing,
            asked,
        },
    })
}
