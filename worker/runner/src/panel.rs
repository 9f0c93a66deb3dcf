//! Disputes: wrong answers on which most of a class agrees, which cost nothing until the teacher decides.
//!
//! A mistake of the reference shows on many inputs, and the whole class votes only on the few that its first round
//! found. So the pool also names a panel of its programs, which votes on any other input that a search meets.

use std::cell::{Cell, OnceCell};
use std::collections::BTreeSet;

use proofmark_model::{BlobError, Channel, Digest, Files, Input};
use proofmark_plan::Remark;
use proofmark_search::Classmates;
use serde::{Deserialize, Serialize};

use crate::excused::{Member, Panel};
use crate::job_context::once;
use crate::trial::{load_trials, store_trials};
use crate::vote::{self, Reply};
use crate::{JobContext, JobError, Trial, WrongText, driver, suspicion};

/// A class of up to this many programs is its own panel. A larger one is represented by the programs that dispute the
/// reference.
const PANEL: usize = 24;
/// The most disputed inputs that the teacher is shown for one assignment.
const SHOWN: usize = 4;

/// A class's disputes, as its pool stores them.
#[derive(Serialize, Deserialize)]
pub(crate) struct Disputes {
    /// The disputed inputs with the reference's outputs, and the same with the class's.
    expected: Option<Digest>,
    answered: Option<Digest>,
    panel: Vec<Files>,
}

/// Has the class vote on its witnesses. Returns the disputes and the remarks for the teacher, or `None` if there is no
/// dispute.
pub(crate) fn find(
    context: &JobContext,
    witnesses: &[Input],
    class: &[Files],
) -> Result<Option<(Disputes, Vec<Remark>)>, JobError> {
    let mut trials = Vec::new();
    for witness in witnesses {
        trials.extend(context.expect(witness)?);
    }
    let voters: Vec<_> = class.iter().map(|files| (files.clone(), 1)).collect();
    let answers = vote::hold(context, &trials, &voters)?;
    if answers.is_empty() {
        return Ok(None);
    }
    // One mistake is shown once: an input is left out if all who dispute it dispute an earlier one too.
    let (mut disputing, mut remarks) = (BTreeSet::new(), Vec::new());
    for answer in &answers {
        let before = disputing.len();
        disputing.extend(answer.voters.iter().copied());
        if disputing.len() > before && remarks.len() < SHOWN {
            let (lines, evidence) = answer.shown(class.len(), true);
            let message = format!(
                "{} of {} different programs agree on another answer than the reference's, which costs them no points \
                 until you decide\n{lines}\nif the reference is right, make this input a test; if the class is, correct \
                 the reference; if the input is not valid, narrow {}",
                answer.agreeing,
                class.len(),
                suspicion::origin(context)
            );
            remarks.push(Remark::Backed { message, evidence });
        }
    }
    let others =
        (0..class.len()).filter(|position| class.len() <= PANEL && !disputing.contains(position));
    let panel = disputing.iter().copied().chain(others).take(PANEL);
    let store = |trial: fn(&vote::Answer) -> Trial| {
        store_trials(context.blobs, answers.iter().map(trial).collect())
    };
    let disputes = Disputes {
        expected: store(|answer| answer.trial.clone())?,
        answered: store(|answer| as_trial(&answer.trial.input, &answer.output))?,
        panel: panel.map(|position| class[position].clone()).collect(),
    };
    Ok(Some((disputes, remarks)))
}

/// The class's answer is stored as a trial that expects it.
fn as_trial(input: &Input, answer: &WrongText) -> Trial {
    match answer.channel.clone() {
        Channel::Stdout => Trial::generated(input.clone(), &answer.text[..]),
        other => Trial::generated(input.clone(), [])
            .with_others([(other, answer.text[..].into())].into()),
    }
}

fn as_answer(trial: &Trial) -> WrongText {
    let channel = trial
        .expected
        .others
        .keys()
        .next()
        .cloned()
        .unwrap_or_default();
    let text = trial.expected.text(&channel).to_vec();
    WrongText { channel, text }
}

impl Disputes {
    /// Installs the panel, so that the job excuses the class's answers. Returns the disputed inputs, which are to be
    /// tried first.
    pub fn convene(&self, context: &JobContext) -> Result<Vec<Trial>, JobError> {
        let mut members = Vec::new();
        for files in &self.panel {
            match files
                .values()
                .try_for_each(|&file| context.blobs.get(file).map(drop))
            {
                Err(BlobError::Missing(_)) => continue,
                other => other?,
            }
            members.push(Member {
                files: files.clone(),
                binary: OnceCell::new(),
                too_slow_from: Cell::new(usize::MAX),
            });
        }
        let panel = Panel {
            answered: load_trials(context.blobs, self.answered)?,
            missing: self.panel.len() - members.len(),
            members,
            disputes: Cell::new(false),
        };
        context.excuses.panel.get_or_init(|| panel);
        load_trials(context.blobs, self.expected)
    }
}

impl Panel {
    /// Whether this wrong output is the class's answer.
    pub fn agrees(
        &self,
        context: &JobContext,
        trial: &Trial,
        output: &WrongText,
    ) -> Result<bool, JobError> {
        if let Some(known) = self
            .answered
            .iter()
            .find(|known| known.input == trial.input)
        {
            let agrees = vote::is_same(context, trial, &as_answer(known), output);
            self.disputes.update(|before| before || agrees);
            return Ok(agrees);
        }
        // A member who is gone or too slow is taken to side with a submission that shares the class's dispute, so that
        // neither an erasure nor a classmate's slowness costs it a point.
        let absent_vote = usize::from(self.disputes.get());
        let mut agreeing = self.missing * absent_vote;
        let size = driver::size(&trial.input)?;
        let needed = vote::majority(self.members.len() + self.missing);
        for (heard, member) in self.members.iter().enumerate() {
            if agreeing >= needed || agreeing + self.members.len() - heard < needed {
                break;
            }
            if size >= member.too_slow_from.get() {
                agreeing += absent_vote;
                continue;
            }
            let binary = once(&member.binary, || context.binary(&member.files))?;
            match vote::ask(context, binary, trial)? {
                Reply::Wrong(answer) => {
                    agreeing += usize::from(vote::is_same(context, trial, &answer, output))
                }
                Reply::TooSlow => {
                    member.too_slow_from.set(size);
                    agreeing += absent_vote;
                }
                Reply::Other => {}
            }
        }
        Ok(agreeing >= needed)
    }

    /// The panel's programs, with which the analysis skips disputed inputs.
    pub fn classmates(&self, context: &JobContext) -> Result<Classmates, JobError> {
        let mut programs = Vec::new();
        for member in &self.members {
            programs.extend(context.units(&member.files)?);
        }
        let majority = vote::majority(self.members.len() + self.missing);
        Ok(Classmates { programs, majority })
    }
}
