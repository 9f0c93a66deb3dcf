//! Lists each submission's nearest neighbours, and finds the matching regions of the best leads.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use proofmark_model::verdict::{Match, MatchEvidence, Region, Similarity, Span};
use proofmark_search::request::Regions;
use proofmark_similarity::{Aspect, Index, Lines, Neighbour};

use super::batches::ask_each;
use super::{Class, blank, handed_out, texts};
use crate::{JobContext, JobError};

/// The most pairs for which one job finds matching regions. Nobody would read more.
const MAX_PAIRS: usize = 300;
const MAX_REGIONS: usize = 100;

/// Two positions in the class, ascending.
type Pair = [usize; 2];

pub(super) fn run(
    context: &JobContext,
    class: &Class,
    index: &Index,
    part: Range<usize>,
) -> Result<Vec<Similarity>, JobError> {
    let closest = index.rank(part.clone());
    let regions = regions(context, class, &pairs_to_show(part.clone().zip(&closest)))?;
    let listed = |(one, closest): (usize, Vec<Neighbour>)| {
        let named = |neighbour: Neighbour| {
            let Neighbour {
                other,
                score,
                is_lead,
                identical,
                ..
            } = neighbour;
            let found = regions
                .get(&pair(one, other))
                .filter(|_| is_lead)
                .into_iter()
                .flatten();
            let found = found.take(MAX_REGIONS).filter_map(|lines| {
                Some(Region {
                    own: span(class, one, lines[usize::from(one > other)])?,
                    other: span(class, other, lines[usize::from(one < other)])?,
                })
            });
            Match {
                submission: class.ids[other].clone(),
                score,
                identical: identical.is_some(),
                shared_by: identical.map(|text| text.authors),
                untouched: identical.is_some_and(|text| text.is_untouched),
                lead: is_lead,
                evidence: evidence(&neighbour),
                bugs: Vec::new(),
                regions: found.collect(),
            }
        };
        Similarity {
            matches: closest.into_iter().map(named).collect(),
            ..blank(true)
        }
    };
    Ok(part.zip(closest).map(listed).collect())
}

fn evidence(neighbour: &Neighbour) -> Vec<MatchEvidence> {
    let shared = neighbour.evidence.iter().map(|aspect| match aspect {
        Aspect::Code => MatchEvidence::Code,
        Aspect::Names => MatchEvidence::Names,
        Aspect::Comments => MatchEvidence::Comments,
        Aspect::Layout => MatchEvidence::Layout,
    });
    let group = neighbour
        .has_common_neighbour
        .then_some(MatchEvidence::Group);
    shared.chain(group).collect()
}

fn pair(one: usize, other: usize) -> Pair {
    [one.min(other), one.max(other)]
}

fn span(class: &Class, submission: usize, Lines { file, first, last }: Lines) -> Option<Span> {
    let file = class.file(submission, file)?;
    Some(Span { file, first, last })
}

/// Every submission's best lead comes before any second-best, so that one large group does not crowd out the others.
/// Identical pairs come last, since they need regions least.
fn pairs_to_show<'a>(closest: impl Iterator<Item = (usize, &'a Vec<Neighbour>)>) -> Vec<Pair> {
    let mut leads = Vec::new();
    for (one, closest) in closest {
        for is_identical in [false, true] {
            let is_wanted = |it: &&Neighbour| it.is_lead && it.identical.is_some() == is_identical;
            for (place, it) in closest.iter().filter(is_wanted).enumerate() {
                leads.push(((is_identical, place), it.score, pair(one, it.other)));
            }
        }
    }
    leads.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
    let mut seen = HashSet::new();
    let pairs = leads.into_iter().map(|(_, _, pair)| pair);
    pairs
        .filter(|&pair| seen.insert(pair))
        .take(MAX_PAIRS)
        .collect()
}

fn regions(
    context: &JobContext,
    class: &Class,
    pairs: &[Pair],
) -> Result<HashMap<Pair, Vec<[Lines; 2]>>, JobError> {
    let handed_out = handed_out(context)?;
    let questions = pairs.iter().map(|&[one, other]| {
        let both = [
            texts(context, &class.files[one])?,
            texts(context, &class.files[other])?,
        ];
        let bytes = both.iter().flatten().chain(&handed_out).map(Vec::len).sum();
        Ok((both, bytes))
    });
    let request = |pairs| Regions {
        pairs,
        handed_out: handed_out.clone(),
    };
    let mut answers = Vec::new();
    ask_each(context, questions, request, |answer| answers.push(answer))?;
    let found = |(&pair, answer): (&Pair, Result<Option<_>, String>)| {
        Ok((
            pair,
            answer.map_err(JobError::internal)?.unwrap_or_default(),
        ))
    };
    pairs.iter().zip(answers).map(found).collect()
}
