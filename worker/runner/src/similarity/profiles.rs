//! Reads each submission's text once, to compute its hints, its family and its entry in the index.

use std::collections::HashMap;

use proofmark_course::StudentRule;
use proofmark_model::Files;
use proofmark_model::verdict::{Family, Hint, Similarity};
use proofmark_search::request::Profiles;
use proofmark_similarity::{Approach, Collection, Index, Profile, families};

use super::batches::{Answer, ask_each};
use super::identity::TextNumbers;
use super::{Class, blank, models, texts};
use crate::{JobContext, JobError};

pub(super) fn run(
    context: &JobContext,
    class: &Class,
) -> Result<(Index, Vec<Similarity>), JobError> {
    let assignment = &context.assignment;
    let mut handed_out = Vec::new();
    let given = [&assignment.starter, &assignment.provided].into_iter();
    read(context, given.filter(|files| !files.is_empty()), |answer| {
        handed_out.push(answer);
    })?;
    let handed_out = handed_out.into_iter().filter_map(Result::transpose);
    let handed_out = handed_out.map(|profile| profile.map(|profile| profile.fingerprints));
    let handed_out = handed_out
        .collect::<Result<Vec<_>, _>>()
        .map_err(JobError::internal)?;

    let rule = StudentRule::new(assignment.settings.similarity.student.as_deref());
    let (rule, mut authors) = (rule.map_err(JobError::internal)?, HashMap::new());
    let mut collection = Collection::new(&handed_out);
    let mut numbers = TextNumbers::new(&super::handed_out(context)?);
    let number = |files| Ok(numbers.of(&texts(context, files)?));
    let text_numbers = class.files.iter().map(number);
    let text_numbers = text_numbers.collect::<Result<Vec<_>, JobError>>()?;
    let (mut all, mut approaches) = (Vec::new(), Vec::new());
    read(context, class.files.iter(), |answer| {
        let (at, mut similarity) = (all.len(), blank(answer.is_ok()));
        let profile = answer.ok().flatten();
        let was_read = profile.is_some();
        let profile = profile.unwrap_or_default();
        let fresh = authors.len() as u32;
        collection.add(
            *authors.entry(rule.student(&class.ids[at])).or_insert(fresh),
            text_numbers[at],
            was_read.then_some(profile.fingerprints),
        );
        approaches.push(profile.approach);
        similarity
            .hints
            .extend(profile.hints.into_iter().filter_map(|hint| {
                Some(Hint {
                    kind: hint.kind,
                    file: class.file(at, hint.lines.file)?,
                    line: hint.lines.first,
                    message: hint.message,
                })
            }));
        all.push(similarity);
    })?;
    all.truncate(class.graded);

    let (centres, members) = families(&approaches[..class.graded]);
    let words: Vec<_> = centres.iter().map(Approach::describe).collect();
    for (similarity, member) in all.iter_mut().zip(members) {
        similarity.family = Some(Family {
            number: member.family + 1,
            approach: words[member.family].clone(),
            distance: member.distance,
        });
    }
    Ok((collection.index(), all))
}

fn read<'a>(
    context: &JobContext,
    programs: impl Iterator<Item = &'a Files>,
    take: impl FnMut(Answer<Profile>),
) -> Result<(), JobError> {
    let models = models(context)
        .into_iter()
        .map(|files| texts(context, &files));
    let models = models.collect::<Result<Vec<_>, _>>()?;
    let questions = programs.map(|files| {
        let texts = texts(context, files)?;
        let bytes = texts.iter().map(Vec::len).sum();
        Ok((texts, bytes))
    });
    let request = |submissions| Profiles {
        submissions,
        models: models.clone(),
        with_main: context.assignment.settings.function.is_none(),
    };
    ask_each(context, questions, request, take)
}
