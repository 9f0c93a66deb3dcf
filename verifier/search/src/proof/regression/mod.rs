//! `regression`: regression verification. It pairs the functions of the two programs, and proves
//! each pair with its calls summarized.
//!
//! Functions with the same code need no solver query, so the effort depends on the size of the
//! difference.

mod claims;
mod lemmas;
mod limits;
mod matching;

use proofmark_checker::{Argument, Certificate, Proved, Regression, check};
use proofmark_interp::Ending;
use proofmark_model::Input;
use proofmark_product::{Functions, Pairing, Product, Rejection, Side, Sources, Task};
use proofmark_smt::Budget;
use proofmark_symbolic::Spacing;

use crate::inputs;
use lemmas::Lemmas;
use limits::Limits;
use matching::Matching;

/// The share of the remaining budget for each strategy for recursion, except the last.
const FIRST_SHARE: f64 = 0.6;
/// The shares of the remaining budget for the lemmas, for one proof of the whole programs, for one
/// run of the reference, and for the checker.
const LEMMAS_SHARE: f64 = 0.8;
const WHOLE_SHARE: f64 = 0.5;
const RUN_SHARE: f64 = 0.02;
const CHECK_SHARE: f64 = 0.7;
/// How many inputs are tried in the search for a valid one.
const EXAMPLES: usize = 20;

/// How likely the method is to help with these programs.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(super) enum Prospects {
    /// There are no functions to pair, so it would only align the programs.
    Poor,
    /// Some of their functions may be pairs.
    Fair,
    /// The programs are mostly the same, or they recurse, which no other method follows far.
    Good,
}

pub(super) enum Outcome {
    Proved(Box<Proved>),
    /// The checker rejects the proof only because it allows an overflow.
    MayOverflow,
    /// The names of the submission's functions that are proved equal to one of the reference's.
    Partly(Vec<String>),
}

impl Outcome {
    fn assumptions(&self) -> usize {
        match self {
            Self::Proved(proved) => proved.assumes().len(),
            Self::MayOverflow => usize::MAX - 1,
            Self::Partly(_) => usize::MAX,
        }
    }
}

pub(super) struct Search<'t> {
    sources: Sources<'t>,
    matching: Matching,
    /// The original task, if `sources` are its programs with recursion turned into loops.
    original: Option<&'t Task<'t>>,
    /// The budget for checking a result, since the search may have used up its own share.
    checking: Budget,
}

impl<'t> Search<'t> {
    pub fn new(task: &'t Task<'t>, checking: &Budget) -> Option<Self> {
        let sources = Sources::new(task);
        Some(Self {
            matching: Matching::new(&sources)?,
            sources,
            original: None,
            checking: checking.clone(),
        })
    }

    pub fn prospects(&self) -> Prospects {
        match &self.matching {
            matching
                if matching.has_recursion()
                    || matching.is_mostly_alike(self.sources.task.reference) =>
            {
                Prospects::Good
            }
            matching if matching.partners.len() > 1 => Prospects::Fair,
            _ => Prospects::Poor,
        }
    }

    pub fn run(&self, known: &[&Input], budget: &Budget) -> Option<Outcome> {
        let (task, example) = (self.sources.task, self.example(known, budget)?);
        let Matching {
            globals,
            alike,
            entries,
            ..
        } = &self.matching;
        let pairing = Pairing::new(&self.sources, globals, alike, &[]);
        if pairing.are_same(*entries) {
            return Some(self.submit(self.certificate(&pairing, &example, Vec::new(), None)));
        }
        let base = Product::new(task, Spacing::Exact).ok()?;
        if !self.matching.has_recursion() {
            return Some(self.prove(&base, &example, None, budget));
        }
        let as_loops = |budget: &Budget| {
            task.with_loops(|looping, _| {
                let search = Search {
                    original: Some(task),
                    ..Search::new(looping, &self.checking)?
                };
                Some(search.prove(
                    &Product::new(looping, Spacing::Exact).ok()?,
                    &example,
                    None,
                    budget,
                ))
            })?
        };
        let within_limits = |budget: &Budget| {
            let limits = Limits::new(&base, budget)?;
            Some(self.prove(&base, &example, Some(&limits), budget))
        };
        let mut best = self.prove(&base, &example, None, &budget.share(FIRST_SHARE));
        for (way, share) in [
            (&within_limits as &dyn Fn(&Budget) -> _, FIRST_SHARE),
            (&as_loops, 1.0),
        ] {
            if best.assumptions() > 0
                && let Some(next) = way(&budget.share(share))
                && next.assumptions() < best.assumptions()
            {
                best = next;
            }
        }
        Some(best)
    }

    fn example(&self, known: &[&Input], budget: &Budget) -> Option<Input> {
        let task = self.sources.task;
        let is_valid = |input: &&Input| {
            let run = || {
                task.observe(Side::Reference, input, &budget.share(RUN_SHARE))
                    .run
            };
            task.domain.admits(input) && matches!(run().ending, Ending::Exit(_))
        };
        let known = known.iter().copied().take(EXAMPLES).find(is_valid).cloned();
        known.or_else(|| {
            inputs::near_constants(task, 0, EXAMPLES)
                .iter()
                .find(is_valid)
                .cloned()
        })
    }

    fn prove(
        &self,
        base: &Product,
        example: &Input,
        limits: Option<&Limits>,
        budget: &Budget,
    ) -> Outcome {
        let mut lemmas = Lemmas::new(&self.sources, &self.matching, base, limits);
        lemmas.prove(&budget.share(LEMMAS_SHARE));
        let pairing = lemmas.pairing(&[]);
        let entries = self.matching.entries;
        let whole = (!pairing.are_same(entries))
            .then(|| self.prove_whole(&pairing, &lemmas.inlinings(&pairing, entries[0]), budget));
        self.submit(self.certificate(&pairing, example, lemmas.proven.clone(), whole.flatten()))
    }

    fn prove_whole(
        &self,
        pairing: &Pairing,
        inlinings: &[Vec<proofmark_ir::FunctionId>],
        budget: &Budget,
    ) -> Option<Argument> {
        let task = self.sources.task;
        let bases: Vec<_> = task
            .spacings()
            .into_iter()
            .filter_map(|spacing| Product::new(task, spacing).ok())
            .collect();
        let ways = inlinings
            .iter()
            .flat_map(|inlines| bases.iter().map(move |base| (inlines, base)));
        let mut overflowing = None;
        for (inlines, base) in ways {
            let product = pairing.whole(base, inlines);
            let Ok(found) = lemmas::prove_runs(&product, &budget.share(WHOLE_SHARE)) else {
                continue;
            };
            let argument = Argument {
                inlines: inlines.clone(),
                certificate: found.certificate,
            };
            if !found.may_overflow {
                return Some(argument);
            }
            overflowing.get_or_insert(argument);
        }
        overflowing
    }

    fn certificate(
        &self,
        pairing: &Pairing,
        example: &Input,
        lemmas: Vec<proofmark_checker::Proven>,
        whole: Option<Argument>,
    ) -> Regression {
        let Task {
            reference,
            submission,
            ..
        } = self.sources.task;
        let same: Vec<_> = self
            .matching
            .alike
            .iter()
            .copied()
            .filter(|&pair| pairing.are_same(pair))
            .collect();
        let pairs = same
            .iter()
            .copied()
            .chain(lemmas.iter().map(|lemma| lemma.claim.functions()));
        let name = |[own, other]: Functions| {
            [
                reference.function(own).name.clone(),
                submission.function(other).name.clone(),
            ]
        };
        Regression {
            example: example.clone(),
            has_loops: self.original.is_some(),
            globals: self.matching.globals.clone(),
            names: pairs.map(name).collect(),
            same,
            lemmas,
            whole,
        }
    }

    fn submit(&self, regression: Regression) -> Outcome {
        let (task, budget) = (self.sources.task, &self.checking.share(CHECK_SHARE));
        if regression.whole.is_some() || regression.same.contains(&self.matching.entries) {
            let certificate = Certificate::Regression(regression.clone().into());
            match check(self.original.unwrap_or(task), certificate, budget) {
                Ok(proved) => return Outcome::Proved(proved.into()),
                Err(Rejection::MayOverflow) => return Outcome::MayOverflow,
                Err(_) => {}
            }
        }
        let holds = regression
            .check_pairs(task, budget)
            .is_ok_and(|assumes| assumes.is_empty());
        let is_plain = |lemma: &proofmark_checker::Proven| {
            lemma.claim.requires.is_empty() && lemma.claim.accumulator.is_none()
        };
        let program = task.submission;
        let are_plain = (regression.same.iter())
            .map(|&[_, id]| program.line(program.function(id).at).is_own())
            .chain(regression.lemmas.iter().map(is_plain));
        let names = regression
            .names
            .into_iter()
            .zip(are_plain)
            .filter(|(_, is_plain)| holds && *is_plain);
        let mut names: Vec<_> = names.map(|([_, name], _)| name).collect();
        names.sort();
        names.dedup();
        Outcome::Partly(names)
    }
}
