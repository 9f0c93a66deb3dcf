//! Finds all matches of a pattern in a text that arrives byte by byte, and keeps none of the text but captures.
//!
//! A search is a Pike VM, as in the `regex` crate: it keeps candidates in order of priority, and the first to reach a
//! state takes it. A match is final once all candidates of higher priority have failed. Until then the search for the
//! next match runs speculatively, and is discarded if a better match turns up.

use regex_automata::nfa::thompson::State;
use regex_automata::util::primitives::StateID;
use rustc_hash::FxHashSet;

use super::pattern::{self, Pattern};
use crate::encoding::Encode;
use crate::printed::Item;
use crate::{Path, Step, encode_struct};

/// A capture with more unknown items than this, or more items in all, is forgotten at a cut.
const MAX_UNKNOWNS: usize = 6;
const MAX_LENGTH: usize = 60;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Capture {
    pub items: Vec<Item>,
    is_open: bool,
    /// Whether the capture also contains, after `items`, all the bytes so far of the item that is being read.
    has_current: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Candidate {
    state: StateID,
    /// One for each group that is compared.
    captures: Vec<Capture>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Search {
    candidates: Vec<Candidate>,
    /// The best match so far. Every search but the last has one.
    found: Option<Vec<Capture>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Matcher {
    previous: Option<u8>,
    /// Empty once the text has ended.
    searches: Vec<Search>,
    /// The captures of the final matches, each followed by [`Item::End`].
    pub taken: Vec<Item>,
}

encode_struct!(Capture, "capture": items, is_open, has_current);
encode_struct!(Candidate, "candidate": state, captures);
encode_struct!(Search, "search": candidates, found);
encode_struct!(Matcher, "matcher": previous, searches, taken);

impl Encode for StateID {
    fn encode(&self) -> String {
        self.as_u32().encode()
    }
}

impl Default for Matcher {
    fn default() -> Self {
        Self {
            previous: None,
            searches: vec![Search::default()],
            taken: Vec::new(),
        }
    }
}

impl Capture {
    fn forget(&mut self) {
        (self.items, self.has_current) = (vec![Item::Unknown], false);
    }

    fn is_forgotten(&self) -> bool {
        self.items == [Item::Unknown]
    }
}

impl Search {
    /// Moves the candidates over `next`, and returns the best match that ends before it.
    fn advance(
        &mut self,
        path: &Path,
        pattern: &Pattern,
        [previous, next]: [Option<u8>; 2],
    ) -> Step<Option<Vec<Capture>>> {
        let mut stack = std::mem::take(&mut self.candidates);
        stack.extend(self.found.is_none().then(|| Candidate {
            state: pattern.nfa.start_anchored(),
            captures: vec![Capture::default(); pattern.groups.len()],
        }));
        stack.reverse();
        let (mut visited, mut found) = (FxHashSet::default(), None);
        while let Some(Candidate {
            state,
            mut captures,
        }) = stack.pop()
        {
            if !visited.insert(state) {
                continue;
            }
            let (onward, moved): (&[StateID], _) = match pattern.nfa.state(state) {
                State::Match { .. } => {
                    found = Some(captures);
                    break;
                }
                State::ByteRange { trans } => (
                    &[],
                    next.filter(|&byte| trans.matches_byte(byte))
                        .map(|_| trans.next),
                ),
                State::Sparse(sparse) => (&[], next.and_then(|byte| sparse.matches_byte(byte))),
                State::Dense(dense) => (&[], next.and_then(|byte| dense.matches_byte(byte))),
                State::Union { alternates } => (alternates, None),
                State::BinaryUnion { alt1, alt2 } => (&[*alt1, *alt2], None),
                State::Look { look, next: onward }
                    if pattern::holds(&pattern.nfa, *look, previous, next) =>
                {
                    (&[*onward], None)
                }
                State::Look { .. } | State::Fail => (&[], None),
                State::Capture {
                    next: onward,
                    group_index,
                    slot,
                    ..
                } => {
                    let group = group_index.as_usize().checked_sub(pattern.groups.start);
                    match group.and_then(|group| captures.get_mut(group)) {
                        // A group's even slot is its start.
                        Some(capture) if slot.as_usize() % 2 == 0 => {
                            *capture = Capture {
                                is_open: true,
                                ..Capture::default()
                            }
                        }
                        Some(capture) => capture.is_open = false,
                        None => {}
                    }
                    (&[*onward], None)
                }
            };
            let candidate = |state| Candidate {
                state,
                captures: captures.clone(),
            };
            stack.extend(onward.iter().rev().copied().map(candidate));
            self.candidates.extend(moved.map(candidate));
        }
        path.spend(1 + visited.len() as u64 / 8)?;
        Ok(found)
    }

    /// Drops the candidates that cannot win. Returns whether one is certain to match at this position.
    fn prune(&mut self, pattern: &Pattern) -> bool {
        let (mut reached, mut matches) = (FxHashSet::default(), false);
        self.candidates.retain(|candidate| {
            let may_win = !matches && !reached.contains(&candidate.state);
            matches |= may_win && pattern.reach(candidate.state, &mut reached);
            may_win
        });
        matches
    }
}

impl Matcher {
    /// Reads a byte of the current item, or with `None` the end of the text. A capture that has only a part of
    /// the item is forgotten.
    pub fn read(
        &mut self,
        path: &Path,
        pattern: &Pattern,
        next: Option<u8>,
        is_first: bool,
    ) -> Step<()> {
        self.advance(path, pattern, next)?;
        for capture in self.captures_mut() {
            match (capture.is_open, is_first, capture.has_current) {
                (true, true, _) => capture.has_current = !capture.is_forgotten(),
                (true, false, false) | (false, _, true) => capture.forget(),
                _ => {}
            }
        }
        let is_over = |search: &&Search| {
            search.candidates.is_empty() && (search.found.is_some() || next.is_none())
        };
        let over = self.searches.iter().take_while(is_over).count();
        for capture in self
            .searches
            .drain(..over)
            .flat_map(|search| search.found)
            .flatten()
        {
            self.taken
                .extend(capture.items.into_iter().chain([Item::End]));
        }
        Ok(())
    }

    /// Ends the current item, and appends it to each capture that contains all of its bytes.
    pub fn end_item(&mut self, item: Item) {
        for capture in self.captures_mut() {
            if std::mem::take(&mut capture.has_current) {
                capture.items.push(item);
            }
        }
    }

    fn advance(&mut self, path: &Path, pattern: &Pattern, next: Option<u8>) -> Step<()> {
        let (mut index, mut follows_match) = (0, false);
        while let Some(search) = self.searches.get_mut(index) {
            index += 1;
            if let Some(captures) = search.advance(path, pattern, [self.previous, next])? {
                // An empty match right after another is skipped, and the next search starts a byte later.
                search.found = Some(if follows_match { Vec::new() } else { captures });
                self.searches.truncate(index);
                self.searches.push(Search::default());
                if std::mem::replace(&mut follows_match, true) {
                    break;
                }
            }
        }
        self.previous = next.and_then(|byte| pattern.behind(byte));
        // Drop a match that is certain to be replaced now, so that texts with the same future leave the same state.
        if let Some(index) = self
            .searches
            .iter_mut()
            .position(|search| search.prune(pattern))
        {
            self.searches[index].found = None;
            self.searches.truncate(index + 1);
        }
        Ok(())
    }

    /// The captures of each match that has been found, and of each candidate.
    pub fn matches(&self) -> impl Iterator<Item = &Vec<Capture>> {
        self.searches.iter().flat_map(|search| {
            let candidates = search.candidates.iter().map(|each| &each.captures);
            candidates.chain(&search.found)
        })
    }

    pub fn captures_mut(&mut self) -> impl Iterator<Item = &mut Capture> {
        self.searches.iter_mut().flat_map(|search| {
            let candidates = search.candidates.iter_mut().map(|each| &mut each.captures);
            candidates.chain(&mut search.found).flatten()
        })
    }

    /// Every item that it holds.
    pub fn items(&self) -> impl Iterator<Item = Item> {
        let captured = self.matches().flatten().flat_map(|capture| &capture.items);
        captured.chain(&self.taken).copied()
    }

    /// How many captured items may still have to be compared.
    pub fn backlog(&self) -> usize {
        let is_own = |item: &Item| !matches!(item, Item::Shared(_) | Item::Unknown);
        self.items().filter(is_own).count()
    }

    /// Forgets long captures. That keeps the number of states finite where one program's loop prints text that may yet
    /// be captured, and the other program does not.
    pub fn forget_long_captures(&mut self) {
        for capture in self.captures_mut() {
            let unknowns = capture
                .items
                .iter()
                .filter(|item| item.constant().is_none());
            if unknowns.count() > MAX_UNKNOWNS || capture.items.len() > MAX_LENGTH {
                capture.forget();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proofmark_smt::{Arithmetic, Budget, Solver};
    use rand::seq::IndexedRandom;
    use rand::{Rng, SeedableRng};
    use rand_chacha::ChaCha8Rng;
    use regex::bytes::RegexBuilder;

    use super::*;
    use crate::Explorer;
    use crate::printed::text;

    fn random_pattern(random: &mut ChaCha8Rng, depth: u32) -> String {
        let atoms = r"a;b;A;1; ;\n;;.;\d;\w;\s;\D;[^a];\xe9;é;\b;\B;\<;\>;^;$;(?m:^);(?m:$);(?mR:^);(?mR:$)";
        let shapes =
            "@#;@#;@#;@|#;(@);(@)#;(?:@)*;(@)*;(?:@)+;(@)+?;(?:@)*?;(@)?;(?:@)??;(@){2};(@){0}";
        let choices: Vec<_> = if depth == 0 { atoms } else { shapes }.split(';').collect();
        let chosen = *choices.choose(random).unwrap();
        let mut part = |symbol| match symbol {
            '@' | '#' => {
                let depth = random.random_range(0..depth);
                random_pattern(random, depth)
            }
            _ => symbol.to_string(),
        };
        chosen.chars().map(&mut part).collect()
    }

    #[test]
    fn captures_are_those_of_the_regex_crate() {
        let mut random = ChaCha8Rng::seed_from_u64(1);
        let mut solver = Solver::new(Arithmetic::Linear, Budget::of_seconds(1e3));
        let mut explorer = Explorer::new(0);
        let path = explorer.next(&mut solver).unwrap();
        for _ in 0..1000 {
            let (source, ignore_case) = (random_pattern(&mut random, 5), random.random());
            let regex = RegexBuilder::new(&source)
                .unicode(false)
                .case_insensitive(ignore_case)
                .build()
                .unwrap();
            let pattern = Pattern::new(&source, ignore_case).unwrap();
            for length in 0..12 {
                let bytes: Vec<_> = (0..length)
                    .map(|_| *b"aaabbA11  \n\r\xe9".choose(&mut random).unwrap())
                    .collect();
                let mut expected = Vec::new();
                for found in regex.captures_iter(&bytes) {
                    for group in found.iter().skip((found.len() > 1).into()) {
                        expected.extend(text(group.map_or(&[], |part| part.as_bytes())));
                        expected.push(Item::End);
                    }
                }
                let mut matcher = Matcher::default();
                for item in text(&bytes) {
                    matcher
                        .read(&path, &pattern, item.constant(), true)
                        .unwrap();
                    matcher.end_item(item);
                }
                matcher.read(&path, &pattern, None, true).unwrap();
                assert_eq!(
                    matcher.taken,
                    expected,
                    "{source} on {}",
                    bytes.escape_ascii()
                );
            }
        }
    }
}
