//! Finds the regions in which two submissions match, for a person to read.
//!
//! This is greedy tiling over normalized statements: the heaviest run of equal statements is taken first, and
//! each statement is used once. A run beside an earlier one joins its region, which bridges small changes.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

use super::fingerprints::steps;
use super::runs::Runs;
use crate::source::{Lines, Source};

/// The least number of symbols that a run needs to start a region.
const LIGHTEST: usize = 10;
/// A run joins a region that lies within this many statements of it, on both sides.
const GAP: usize = 3;
/// These two bound the work on programs that repeat one statement.
const MAX_STEPS: usize = 5000;
const MAX_STARTS: usize = 64;

struct Step {
    hash: u64,
    weight: usize,
    function: usize,
    lines: Lines,
    owner: Owner,
}

#[derive(Clone, Copy, PartialEq)]
enum Owner {
    Nobody,
    Starter,
    Region(usize),
}

/// `length` equal steps, from one position on each side.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Run {
    starts: [usize; 2],
    length: usize,
}

/// Each region's lines in `one` and in `other`, in the order of `one`. What was `handed_out` is in none.
pub fn regions(one: &[&[u8]], other: &[&[u8]], handed_out: &[&[u8]]) -> Vec<[Lines; 2]> {
    let [mut one, mut other] = [one, other].map(|files| {
        let mut own = read(files);
        tile([&mut own, &mut read(handed_out)]);
        let given = own.iter_mut().filter(|step| step.owner != Owner::Nobody);
        given.for_each(|step| step.owner = Owner::Starter);
        own
    });
    let mut regions = tile([&mut one, &mut other]);
    regions.sort_unstable();
    regions
}

fn read(files: &[&[u8]]) -> Vec<Step> {
    let source = Source::read(files);
    let steps = steps(&source.statements).into_iter().take(MAX_STEPS);
    let steps = steps.map(|(function, statement)| Step {
        hash: Runs::across([statement]).whole(),
        weight: 1 + statement.symbols.len(),
        function,
        lines: statement.lines,
        owner: Owner::Nobody,
    });
    steps.collect()
}

fn tile(mut sides: [&mut [Step]; 2]) -> Vec<[Lines; 2]> {
    let weighed = |run: Run, one: &[Step]| {
        let steps = one[run.starts[0]..][..run.length].iter();
        (steps.map(|step| step.weight).sum::<usize>(), Reverse(run))
    };
    let runs = longest_runs(sides[0], sides[1]).into_iter();
    let mut runs: BinaryHeap<_> = runs.map(|run| weighed(run, sides[0])).collect();
    let mut regions = Vec::new();
    while let Some((weight, Reverse(run))) = runs.pop() {
        let is_free = |offset: usize| {
            (0..2).all(|side| sides[side][run.starts[side] + offset].owner == Owner::Nobody)
        };
        let free: Vec<_> = (0..run.length).filter(|&offset| is_free(offset)).collect();
        if free.len() < run.length {
            let parts = free.chunk_by(|a, b| a + 1 == *b).map(|part| Run {
                starts: run.starts.map(|start| start + part[0]),
                length: part.len(),
            });
            runs.extend(parts.map(|part| weighed(part, sides[0])));
            continue;
        }
        let [ours, theirs] =
            [0, 1].map(|side| regions_beside(sides[side], run.starts[side], run.length));
        let region = match ours.into_iter().find(|region| theirs.contains(region)) {
            Some(region) => region,
            None if weight < LIGHTEST => continue,
            None => {
                regions.push([0, 1].map(|side| sides[side][run.starts[side]].lines));
                regions.len() - 1
            }
        };
        for ((side, start), lines) in sides.iter_mut().zip(run.starts).zip(&mut regions[region]) {
            for step in &mut side[start..][..run.length] {
                step.owner = Owner::Region(region);
                *lines = lines.join(step.lines);
            }
        }
    }
    regions
}

/// The runs that cannot be made longer inside their functions.
fn longest_runs(one: &[Step], other: &[Step]) -> Vec<Run> {
    let mut positions = FxHashMap::<_, Vec<_>>::default();
    for (at, step) in other.iter().enumerate() {
        positions.entry(step.hash).or_default().push(at);
    }
    let goes_on = |ours: usize, theirs: usize| match (&one[ours..], &other[theirs..]) {
        ([a, b, ..], [c, d, ..]) => {
            (a.hash, b.hash) == (c.hash, d.hash)
                && (a.function, c.function) == (b.function, d.function)
        }
        _ => false,
    };
    let mut runs = Vec::new();
    for (ours, step) in one.iter().enumerate() {
        for &theirs in positions
            .get(&step.hash)
            .into_iter()
            .flatten()
            .take(MAX_STARTS)
        {
            if ours == 0 || theirs == 0 || !goes_on(ours - 1, theirs - 1) {
                let more = (0..).take_while(|more| goes_on(ours + more, theirs + more));
                runs.push(Run {
                    starts: [ours, theirs],
                    length: 1 + more.count(),
                });
            }
        }
    }
    runs
}

/// The nearest region before the run and the nearest after it, within its function.
fn regions_beside(steps: &[Step], start: usize, length: usize) -> Vec<usize> {
    let nearest = |outwards: &mut dyn Iterator<Item = &Step>| {
        let mut near = outwards
            .take(GAP + 1)
            .filter(|step| step.function == steps[start].function);
        match near.find(|step| step.owner != Owner::Nobody)?.owner {
            Owner::Region(region) => Some(region),
            _ => None,
        }
    };
    let before = nearest(&mut steps[..start].iter().rev());
    before
        .into_iter()
        .chain(nearest(&mut steps[start + length..].iter()))
        .collect()
}
