//! Matches a `REGEX` at the start of some input, within a step budget.
//!
//! POSIX validators take the longest match, and backtracking validators take the first in order of
//! preference. One NFA simulation finds both. If they differ, as for `a|ab` on `ab`, the grammar
//! has no agreed meaning, and this is reported as a fault of the grammar.

use std::collections::HashSet;

use regex_automata::nfa::thompson::{Compiler, Config, NFA, State, WhichCaptures};
use regex_automata::util::primitives::StateID;
use regex_syntax::hir::{Class, ClassBytesRange, Hir, HirKind};

use crate::error::{Stop, fault, quoted};
use crate::regex_parser::regex_hir;
use crate::work::Work;

const MAX_AUTOMATON_BYTES: usize = 16 << 20;

#[derive(Clone, Debug)]
pub(crate) struct Pattern {
    pub source: Vec<u8>,
    pub hir: Hir,
    matcher: Matcher,
}

#[derive(Clone, Debug)]
enum Matcher {
    /// A single repeated class. It is matched directly, because its automaton would need a state
    /// for every position.
    Run {
        class: Class,
        min: usize,
        max: usize,
    },
    Automaton(NFA),
}

fn ranges(class: &Class) -> &[ClassBytesRange] {
    match class {
        Class::Bytes(class) => class.ranges(),
        Class::Unicode(_) => unreachable!("`regex_hir` builds classes of bytes"),
    }
}

pub(crate) fn members(class: &Class) -> impl Iterator<Item = u8> {
    ranges(class)
        .iter()
        .flat_map(|range| range.start()..=range.end())
}

pub(crate) fn contains(class: &Class, byte: u8) -> bool {
    ranges(class)
        .iter()
        .any(|range| (range.start()..=range.end()).contains(&byte))
}

impl Pattern {
    pub fn new(source: &[u8], work: &mut Work) -> Result<Self, Stop> {
        work.spend(100 + 10 * source.len())?;
        let hir =
            regex_hir(source).or_else(|message| fault(format!("in this REGEX, {message}")))?;
        let matcher = if let HirKind::Repetition(repeated) = hir.kind()
            && let HirKind::Class(class) = repeated.sub.kind()
        {
            Matcher::Run {
                class: class.clone(),
                min: repeated.min as usize,
                max: repeated.max.map_or(usize::MAX, |max| max as usize),
            }
        } else {
            let config = Config::new()
                .utf8(false)
                .which_captures(WhichCaptures::None)
                .nfa_size_limit(Some(MAX_AUTOMATON_BYTES));
            let Ok(automaton) = Compiler::new().configure(config).build_from_hir(&hir) else {
                return fault(
                    "this REGEX is too large; use `*` or `+`, and limit its length with ASSERT and STRLEN",
                );
            };
            work.spend(automaton.memory_usage() / 4)?;
            Matcher::Automaton(automaton)
        };
        Ok(Self {
            source: source.to_vec(),
            hir,
            matcher,
        })
    }

    /// The length of the match that `input` starts with.
    pub fn find(&self, input: &[u8], work: &mut Work) -> Result<Option<usize>, Stop> {
        match &self.matcher {
            Matcher::Run { class, min, max } => {
                let length = input
                    .iter()
                    .take(*max)
                    .take_while(|&&byte| contains(class, byte))
                    .count();
                work.spend(length)?;
                Ok((length >= *min).then_some(length))
            }
            Matcher::Automaton(automaton) => simulate(automaton, input, work),
        }
    }
}

fn simulate(automaton: &NFA, input: &[u8], work: &mut Work) -> Result<Option<usize>, Stop> {
    // The threads are in order of preference. Each has a flag that says whether a thread of higher
    // preference has already matched.
    let mut threads: Vec<(StateID, bool)> = vec![(automaton.start_anchored(), false)];
    let (mut pending, mut seen) = (Vec::new(), HashSet::new());
    let (mut first, mut longest) = (None, None);
    let mut at = 0;
    while !threads.is_empty() {
        pending.extend(threads.drain(..).rev());
        seen.clear();
        while let Some((state, outranked)) = pending.pop() {
            work.spend(1)?;
            if !seen.insert(state) {
                continue;
            }
            let outranked = outranked || first == Some(at);
            let mut step =
                |next: Option<StateID>| threads.extend(next.map(|next| (next, outranked)));
            match automaton.state(state) {
                State::ByteRange { trans } => step(trans.matches(input, at).then_some(trans.next)),
                State::Sparse(transitions) => step(transitions.matches(input, at)),
                State::Dense(transitions) => step(transitions.matches(input, at)),
                State::Union { alternates } => {
                    pending.extend(alternates.iter().rev().map(|&next| (next, outranked)))
                }
                State::BinaryUnion { alt1, alt2 } => {
                    pending.extend([(*alt2, outranked), (*alt1, outranked)])
                }
                State::Capture { next, .. } => pending.push((*next, outranked)),
                State::Look { .. } | State::Fail => {}
                State::Match { .. } => {
                    longest = Some(at);
                    first = if outranked { first } else { longest };
                }
            }
        }
        at += 1;
    }
    match (first, longest) {
        (Some(first), Some(longest)) if first != longest => fault(format!(
            "this REGEX could take {} or {}; put the longer alternative first",
            quoted(&input[..first]),
            quoted(&input[..longest])
        )),
        _ => Ok(longest),
    }
}
