//! Links the units' names to definitions, and finds what the program reaches and where it recurses.

use std::collections::BTreeSet;

use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;
use rustc_hash::FxHashMap;

use super::Source;
use super::authors::Author;
use super::declarator::Kind;
use super::syntax::{Access, Definition, Use, What};

/// The library functions that call a function which is passed to them.
const CALLS_BACK: [&str; 4] = ["qsort", "bsearch", "pthread_create", "thrd_create"];
/// In the call graph, the node that stands between each call through a pointer and each function whose address is taken.
const POINTER: usize = usize::MAX;

/// Positions in [`Program::definitions`].
pub(super) type Definitions = BTreeSet<usize>;

pub(super) struct Program<'t> {
    pub sources: &'t [Source<'t>],
    /// Each definition, after the position of its source.
    pub definitions: Vec<(usize, &'t Definition<'t>)>,
    /// The definitions of each symbol. That of a `static` name comes with the position of its source.
    symbols: FxHashMap<(Option<usize>, &'t str), Vec<usize>>,
}

impl<'t> Program<'t> {
    pub fn link(sources: &'t [Source<'t>]) -> Self {
        let (mut definitions, mut symbols) = (Vec::new(), FxHashMap::<_, Vec<_>>::default());
        for (at, source) in sources.iter().enumerate() {
            for definition in &source.syntax.definitions {
                let symbol = source.symbol(definition.name);
                // The compiler may ignore an `inline` definition, and call the library's function.
                if !source.compiled.undefined.contains(symbol) {
                    let scope = source.syntax.names[definition.name].is_static.then_some(at);
                    let known = symbols.entry((scope, symbol)).or_default();
                    known.push(definitions.len());
                }
                definitions.push((at, definition));
            }
        }
        Self {
            sources,
            definitions,
            symbols,
        }
    }

    /// The definitions that a name in this source refers to. There are several where one replaces another.
    pub fn resolve(&self, source: usize, name: &'t str) -> &[usize] {
        let symbol = self.sources[source].symbol(name);
        let found = [Some(source), None].map(|scope| self.symbols.get(&(scope, symbol)));
        found.into_iter().flatten().next().map_or(&[], |it| it)
    }

    pub fn author(&self, at: usize) -> Author {
        self.definitions[at].1.author
    }

    pub fn is_function(&self, at: usize) -> bool {
        self.definitions[at].1.kind == Kind::Function
    }

    /// Each use in a definition, with the definitions that it refers to.
    pub fn uses(&self, at: usize) -> impl Iterator<Item = (&'t Use<'t>, &[usize])> {
        let (source, definition) = self.definitions[at];
        definition.uses.iter().map(move |it| match it.what {
            What::Name(name, _) => (it, self.resolve(source, name)),
            _ => (it, &[][..]),
        })
    }

    /// Returns where the program starts, and the student's `main` if that is ignored.
    pub fn starts(
        &self,
        entries: &BTreeSet<String>,
        runs_main: bool,
    ) -> (Definitions, Definitions) {
        let unparsed = Vec::from_iter(self.sources.iter().filter(|it| !it.is_parsed));
        let all = 0..self.definitions.len();
        let is_main = |&at: &usize| self.definitions[at].1.name == "main";
        let (mut ignored, others): (Definitions, Definitions) =
            (all.clone().filter(is_main)).partition(|&at| self.author(at) == Author::Student);
        let mut starts = Definitions::from_iter(all.filter(|&at| {
            let (source, Definition { name, .. }) = self.definitions[at];
            entries.contains(*name)
                || self.sources[source].syntax.names[name].runs_by_itself
                || unparsed
                    .iter()
                    .any(|it| it.compiled.undefined.contains(*name))
        }));
        if runs_main {
            if others.is_empty()
                && !unparsed
                    .iter()
                    .any(|it| it.compiled.defined.contains("main"))
            {
                starts.append(&mut ignored);
            }
            starts.extend(others);
        }
        (starts, ignored)
    }

    /// What these definitions refer to, directly or not, by uses that `counts`.
    pub fn reached(&self, from: &Definitions, counts: fn(&Use) -> bool) -> Definitions {
        let (mut reached, mut pending) = (from.clone(), Vec::from_iter(from.iter().copied()));
        while let Some(at) = pending.pop() {
            for (_, targets) in self.uses(at).filter(|(it, _)| counts(it)) {
                pending.extend(targets.iter().filter(|&&target| reached.insert(target)));
            }
        }
        reached
    }

    /// The calls on a cycle among these definitions, each as its caller and its offset. With `through_pointers`, a call
    /// through a pointer may go to any function whose address is taken. Otherwise it goes to none.
    pub fn recursive_calls(
        &self,
        among: &Definitions,
        through_pointers: bool,
    ) -> Vec<(usize, usize)> {
        let (mut graph, mut calls) = (DiGraphMap::<usize, ()>::new(), Vec::new());
        for &caller in among {
            for (used, targets) in self.uses(caller).filter(|(it, _)| it.is_live) {
                let functions = targets.iter().copied().filter(|&it| self.is_function(it));
                let mut callees = Vec::from_iter(functions);
                match used.what {
                    What::Name(name, Access::Call) if callees.is_empty() => callees.extend(
                        (!targets.is_empty() || CALLS_BACK.contains(&name)).then_some(POINTER),
                    ),
                    What::Name(_, Access::Call) => {}
                    What::CallThroughPointer => callees.push(POINTER),
                    _ if through_pointers => {
                        (callees.drain(..)).for_each(|it| _ = graph.add_edge(POINTER, it, ()))
                    }
                    _ => continue,
                }
                for callee in callees {
                    graph.add_edge(caller, callee, ());
                    calls.push((caller, callee, used.offset));
                }
            }
        }
        let mut components = FxHashMap::default();
        for (number, members) in kosaraju_scc(&graph).into_iter().enumerate() {
            components.extend(members.into_iter().map(|member| (member, number)));
        }
        calls.retain(|(caller, callee, _)| components[caller] == components[callee]);
        let placed = |(caller, _, offset)| (caller, offset);
        calls.into_iter().map(placed).collect()
    }
}
