//! Finds candidate pairs of functions, by their position in the call graph, their code, their names
//! and their signatures.

use std::collections::{BTreeMap, BTreeSet};

use petgraph::algo::tarjan_scc;
use petgraph::graphmap::DiGraphMap;
use proofmark_ir::{FunctionId, GlobalId, Program, flow};
use proofmark_product::{Functions, Listing, Mention, Side, Sources};

/// The most partners that are guessed, by signature alone, for one function of the reference.
const MAX_GUESSES: usize = 4;

/// The functions that a program's entry can reach.
pub(super) struct CallGraph {
    callees: BTreeMap<FunctionId, Vec<FunctionId>>,
    /// The strongly connected components, with callees before their callers.
    pub components: Vec<Vec<FunctionId>>,
    pub recursive: BTreeSet<FunctionId>,
    pub looping: BTreeSet<FunctionId>,
}

pub(super) struct Matching {
    pub entries: Functions,
    pub graphs: [CallGraph; 2],
    /// The candidate partners of each function of the reference, the likeliest first.
    pub partners: BTreeMap<FunctionId, Vec<FunctionId>>,
    /// The pairs whose listings are identical.
    pub alike: Vec<Functions>,
    pub globals: Vec<[GlobalId; 2]>,
}

impl CallGraph {
    fn new(sources: &Sources, side: Side, entry: FunctionId) -> Self {
        let (mut callees, mut pending) = (BTreeMap::new(), vec![entry]);
        let mut graph = DiGraphMap::<FunctionId, ()>::new();
        while let Some(caller) = pending.pop() {
            let mut own = Vec::new();
            for mention in &sources.listing(side, caller).mentions {
                if let Mention::Call(callee) | Mention::Address(callee) = *mention {
                    pending.extend(
                        (callee != entry && !graph.contains_node(callee)).then_some(callee),
                    );
                    own.extend(
                        graph
                            .add_edge(caller, callee, ())
                            .is_none()
                            .then_some(callee),
                    );
                }
            }
            graph.add_node(caller);
            callees.insert(caller, own);
        }
        let components = tarjan_scc(&graph);
        let cycles = components
            .iter()
            .filter(|members| members.len() > 1 || graph.contains_edge(members[0], members[0]));
        let has_loop = |id: &FunctionId| {
            let function = sources.task.program(side).function(*id);
            !flow::cycles(function, &vec![false; function.blocks.len()]).is_empty()
        };
        Self {
            recursive: cycles.flatten().copied().collect(),
            looping: callees.keys().copied().filter(has_loop).collect(),
            callees,
            components,
        }
    }

    /// The functions that `caller` can call, directly or indirectly.
    pub fn below(&self, caller: FunctionId) -> BTreeSet<FunctionId> {
        let (mut seen, mut pending) = (BTreeSet::new(), vec![caller]);
        while let Some(next) = pending.pop() {
            pending.extend(
                self.callees[&next]
                    .iter()
                    .filter(|&&callee| seen.insert(callee)),
            );
        }
        seen
    }
}

impl Matching {
    pub fn new(sources: &Sources) -> Option<Self> {
        let entries = sources.task.entries()?;
        let graph = |side: Side| CallGraph::new(sources, side, entries[side as usize]);
        let mut matching = Self {
            entries,
            graphs: [graph(Side::Reference), graph(Side::Submission)],
            partners: BTreeMap::new(),
            alike: Vec::new(),
            globals: Vec::new(),
        };
        matching.follow(sources, entries);
        // A recursive function needs a partner, so guess one among all the other program's
        // functions that loop or recurse.
        let [own, others] = [0, 1].map(|side| {
            let graph = &matching.graphs[side];
            let repeating = graph
                .recursive
                .iter()
                .chain(&graph.looping)
                .chain([&entries[side]]);
            repeating
                .map(|&id| (id, graph.recursive.contains(&id)))
                .collect::<Vec<_>>()
        });
        for (function, is_recursive) in own {
            let guesses = others.iter().filter(|(other, recurses)| {
                (is_recursive || *recurses) && may_fit(sources, [function, *other])
            });
            let guesses: Vec<_> = guesses.take(MAX_GUESSES).collect();
            if !matching.alike.iter().any(|[own, _]| *own == function) {
                guesses
                    .into_iter()
                    .for_each(|&(other, _)| matching.follow(sources, [function, other]));
            }
        }
        matching.pair_other_globals(sources);
        Some(matching)
    }

    /// Adds a pair, and the pairs that their callees suggest.
    fn follow(&mut self, sources: &Sources, first: Functions) {
        let mut pending = vec![first];
        while let Some(pair @ [own, other]) = pending.pop() {
            let partners = self.partners.entry(own).or_default();
            if partners.contains(&other) {
                continue;
            }
            partners.push(other);
            let Some(mut mentions) = sources.mentions(pair) else {
                pending.extend(self.likely_callees(sources, pair).into_iter().rev());
                continue;
            };
            self.alike.push(pair);
            while let Some(mention) = mentions.pop() {
                match mention {
                    [Mention::Global(one), Mention::Global(other)]
                        if !self.globals.contains(&[one, other]) =>
                    {
                        self.globals.push([one, other]);
                        mentions
                            .extend(sources.global_mentions([one, other]).into_iter().flatten());
                    }
                    [
                        Mention::Call(one) | Mention::Address(one),
                        Mention::Call(other) | Mention::Address(other),
                    ] => pending.push([one, other]),
                    _ => {}
                }
            }
        }
    }

    /// Guesses the pairs among the callees of two functions whose code differs.
    fn likely_callees(&self, sources: &Sources, callers: Functions) -> Vec<Functions> {
        let [own, others] = [0, 1].map(|side| &self.graphs[side].callees[&callers[side]]);
        let task = sources.task;
        let has_one_name = |[own, other]: Functions| {
            task.reference.function(own).name == task.submission.function(other).name
        };
        let all = || {
            own.iter()
                .flat_map(|&own| others.iter().map(move |&other| [own, other]))
        };
        let mut pairs: Vec<_> = all().filter(|&pair| has_one_name(pair)).collect();
        let is_free = |pair: &Functions, pairs: &[Functions]| {
            pairs
                .iter()
                .all(|taken| taken[0] != pair[0] && taken[1] != pair[1])
        };
        let alike = all().filter(|pair| is_free(pair, &pairs) && sources.mentions(*pair).is_some());
        pairs.extend(alike.collect::<Vec<_>>());
        let taken = pairs.clone();
        for &own in own {
            let guesses = others.iter().map(|&other| [own, other]);
            pairs.extend(
                guesses
                    .filter(|pair| is_free(pair, &taken) && may_fit(sources, *pair))
                    .take(MAX_GUESSES),
            );
        }
        pairs
    }

    /// Pairs the globals that no identical code has paired: by name, and then by their order.
    fn pair_other_globals(&mut self, sources: &Sources) {
        let programs = [sources.task.reference, sources.task.submission];
        let [own, others] = programs.map(|program| {
            let variables = (0..program.globals.len()).filter(|&id| !program.globals[id].read_only);
            let listed = variables.map(GlobalId::new).map(|id| {
                (
                    id,
                    &program.globals[id.index()].name,
                    Listing::of_global(program, id),
                )
            });
            listed.collect::<Vec<_>>()
        });
        for needs_one_name in [true, false] {
            for (id, name, listing) in &own {
                let partner = others.iter().find(|(other, other_name, other_listing)| {
                    (name == other_name || !needs_one_name)
                        && listing.is_like(other_listing)
                        && self
                            .globals
                            .iter()
                            .all(|taken| taken[0] != *id && taken[1] != *other)
                });
                self.globals
                    .extend(partner.map(|(other, ..)| [*id, *other]));
            }
        }
    }

    pub fn has_recursion(&self) -> bool {
        self.graphs.iter().any(|graph| !graph.recursive.is_empty())
    }

    /// Whether at least half of the reference's own functions appear unchanged in the submission. Those of a provided
    /// library always do.
    pub fn is_mostly_alike(&self, reference: &Program) -> bool {
        let is_own = |id: &&FunctionId| reference.line(reference.function(**id).at).is_own();
        let alike = self.alike.iter().map(|[own, _]| own).filter(is_own);
        2 * alike.count() >= self.graphs[0].callees.keys().filter(is_own).count()
    }
}

fn may_fit(sources: &Sources, functions: Functions) -> bool {
    let fit = |[own, other]: [&proofmark_product::Footprint; 2]| {
        own.result == other.result && own.parameters.len().abs_diff(other.parameters.len()) <= 1
    };
    sources.footprints(functions).is_some_and(fit)
}
