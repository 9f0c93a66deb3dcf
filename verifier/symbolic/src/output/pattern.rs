//! The `[output]` rule's pattern as the automaton that the `regex` crate builds for it.

use std::ops::Range;

use regex_automata::nfa::thompson::{Compiler, Config, NFA, State};
use regex_automata::util::look::Look;
use regex_automata::util::primitives::StateID;
use regex_automata::util::syntax;
use rustc_hash::FxHashSet;

/// One example of each kind of neighbouring byte that an assertion such as `\b` or `$` can tell apart.
const NEIGHBOURS: [Option<u8>; 5] = [None, Some(b' '), Some(b'a'), Some(b'\n'), Some(b'\r')];

pub(super) struct Pattern {
    pub nfa: NFA,
    /// The capture groups that are compared. If the pattern has none, that is the whole match.
    pub groups: Range<usize>,
    /// Ranges that cover all bytes, and within which the automaton treats them alike.
    pub classes: Vec<(u8, u8)>,
    /// For each byte, the first of `NEIGHBOURS` that every assertion treats in the same way when it is the previous
    /// byte.
    behind: Vec<Option<u8>>,
}

impl Pattern {
    /// Compiles `pattern`. `None` if it has a Unicode word boundary, which looks at more than one byte.
    pub fn new(pattern: &str, ignore_case: bool) -> Option<Self> {
        let syntax = syntax::Config::new().unicode(false).utf8(false);
        let nfa = Compiler::new()
            .syntax(syntax.case_insensitive(ignore_case))
            .configure(Config::new().utf8(false))
            .build(pattern)
            .ok()
            .filter(|nfa| !nfa.look_set_any().contains_word_unicode())?;
        let count = nfa.group_info().all_group_len();
        let behind = (0..=u8::MAX).map(|byte| {
            let is_alike = |neighbour: &Option<u8>| {
                nfa.look_set_any().iter().all(|look| {
                    NEIGHBOURS.into_iter().all(|next| {
                        holds(&nfa, look, Some(byte), next) == holds(&nfa, look, *neighbour, next)
                    })
                })
            };
            NEIGHBOURS.into_iter().find(is_alike).unwrap_or(Some(byte))
        });
        let bytes: Vec<_> = (0..=u8::MAX).collect();
        let classes = bytes
            .chunk_by(|&a, &b| nfa.byte_classes().get(a) == nfa.byte_classes().get(b))
            .map(|class| (class[0], class[class.len() - 1]));
        Some(Self {
            groups: usize::from(count > 1)..count,
            classes: classes.collect(),
            behind: behind.collect(),
            nfa,
        })
    }

    /// A representative of `byte` as the previous byte, which is all that assertions need to know about it.
    pub fn behind(&self, byte: u8) -> Option<u8> {
        self.behind[usize::from(byte)]
    }

    /// Adds the states that `start` leads to without a byte or an assertion. Returns whether one of the new states is a
    /// match.
    pub fn reach(&self, start: StateID, reached: &mut FxHashSet<StateID>) -> bool {
        let (mut stack, mut matches) = (vec![start], false);
        while let Some(state) = stack.pop() {
            match self.nfa.state(state) {
                _ if !reached.insert(state) => {}
                State::Union { alternates } => stack.extend(alternates),
                State::BinaryUnion { alt1, alt2 } => stack.extend([alt1, alt2]),
                State::Capture { next, .. } => stack.push(*next),
                State::Match { .. } => matches = true,
                _ => {}
            }
        }
        matches
    }
}

/// Whether `look` holds between two bytes, where `None` is an end of the text.
pub(super) fn holds(nfa: &NFA, look: Look, previous: Option<u8>, next: Option<u8>) -> bool {
    let text: Vec<_> = previous.into_iter().chain(next).collect();
    nfa.look_matcher()
        .matches(look, &text, previous.is_some().into())
}
