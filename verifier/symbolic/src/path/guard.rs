//! Guards: the branches that lead to one arm of a path whose arms run side by side.
//!
//! Inside an arm, what the code assumes or requires applies only where its guard holds. The guards of a run's arms are
//! disjoint, and cover the path.

use std::rc::Rc;

use proofmark_smt::Formula;

use crate::{Halt, Path, Step};

/// How many of its latest branches a guard is searched for a formula.
const MAX_SEARCHED: usize = 256;

/// A conjunction, as a list that shares its start with the guards that it was split from. The empty one is `true`.
#[derive(Clone, Default)]
pub(crate) struct Guard(Option<Rc<Link>>);

struct Link {
    parent: Guard,
    last: Formula,
    whole: Formula,
    depth: usize,
}

/// The arms that a library call has split off so far.
pub(super) struct Splits {
    /// How many unknowns there were when the call began.
    arbitraries: usize,
    others: Vec<Guard>,
}

impl Guard {
    pub fn and(&self, last: Formula) -> Self {
        if last.constant() == Some(true) {
            return self.clone();
        }
        Self(Some(Rc::new(Link {
            parent: self.clone(),
            last,
            whole: self.formula() & last,
            depth: self.depth() + 1,
        })))
    }

    pub fn formula(&self) -> Formula {
        self.0.as_ref().map_or(true.into(), |link| link.whole)
    }

    pub fn depth(&self) -> usize {
        self.0.as_ref().map_or(0, |link| link.depth)
    }

    pub fn is(&self, other: &Self) -> bool {
        self.0.as_ref().map(Rc::as_ptr) == other.0.as_ref().map(Rc::as_ptr)
    }

    /// Whether the two come from the two sides of one branch.
    pub fn is_sibling(&self, other: &Self) -> bool {
        let links = self.0.as_ref().zip(other.0.as_ref());
        links.is_some_and(|(one, other)| one.parent.is(&other.parent) && one.last == !other.last)
    }

    pub(super) fn truth_of(&self, formula: Formula) -> Option<bool> {
        let opposite = !formula;
        std::iter::successors(self.0.as_ref(), |link| link.parent.0.as_ref())
            .take(MAX_SEARCHED)
            .find(|link| link.last == formula || link.last == opposite)
            .map(|link| link.last == formula)
    }

    /// The guard of two arms together, and a condition that holds in the first arm and not in the second.
    pub fn or(&self, other: &Self) -> (Self, Formula) {
        let (mut guards, mut rests) = ([self, other], [Vec::new(), Vec::new()]);
        while !guards[0].is(guards[1]) {
            let deeper = usize::from(guards[0].depth() < guards[1].depth());
            let link = guards[deeper]
                .0
                .as_ref()
                .expect("only two empty guards have no link");
            rests[deeper].push(link.last);
            guards[deeper] = &link.parent;
        }
        let [first, second] = rests.each_ref().map(|it| Formula::all(it.iter().copied()));
        let condition = match rests.each_ref().map(|rest| rest.last().copied()) {
            // The arms parted at one branch, which alone tells them apart.
            [Some(one), Some(other)] if one == !other => one,
            _ if rests[0].len() <= rests[1].len() => first,
            _ => !second,
        };
        let either = if first == !second {
            true.into()
        } else {
            first | second
        };
        (guards[0].and(either), condition)
    }
}

impl Path<'_> {
    pub(super) fn is_in_arm(&self) -> bool {
        self.arm.0.is_some()
    }

    pub(crate) fn is_arm_infeasible(&mut self) -> Step<bool> {
        self.entails_always(!self.arm.formula())
    }

    /// Narrows the current arm to where `formula` holds, and returns the guard of the rest.
    pub(crate) fn narrow_arm(&mut self, formula: Formula) -> Guard {
        let rest = self.arm.and(!formula);
        self.arm = self.arm.and(formula);
        rest
    }

    /// Runs `code` in the arm that has this guard. `None` if the arm ends there, which the path then assumes.
    pub(crate) fn in_arm<T>(
        &mut self,
        guard: &mut Guard,
        code: impl FnOnce(&mut Self) -> Step<T>,
    ) -> Step<Option<T>> {
        self.arm = guard.clone();
        let outcome = code(self);
        *guard = std::mem::take(&mut self.arm);
        match outcome {
            Err(Halt::Ended) => self.assume_always(!guard.formula()).map(|()| None),
            other => other.map(Some),
        }
    }

    /// Runs `code` where `condition` holds.
    pub fn wherever(
        &mut self,
        condition: Formula,
        code: impl FnOnce(&mut Self) -> Step<()>,
    ) -> Step<()> {
        if self.evident(condition) != Some(false) {
            self.in_arm(&mut Guard::default().and(condition), code)?;
        }
        Ok(())
    }

    /// Runs a library call in the current arm. Where the call branches, the arm narrows to one side. The guards of the
    /// other sides are returned, and the caller has to run the call again in each.
    pub(crate) fn splitting<T>(&mut self, call: impl FnOnce(&mut Self) -> T) -> (T, Vec<Guard>) {
        self.splits = Some(Splits {
            arbitraries: self.arbitrary,
            others: Vec::new(),
        });
        let outcome = call(self);
        (
            outcome,
            self.splits.take().map_or(Vec::new(), |it| it.others),
        )
    }

    /// Narrows the arm to where `formula` holds, if a library call may split here. It may not once it has made an
    /// unknown, since running it again would make another, and so split again.
    pub(super) fn split(&mut self, formula: Formula) -> bool {
        let is_fresh = |splits: &Splits| splits.arbitraries == self.arbitrary;
        let may_split = self.splits.as_ref().is_some_and(is_fresh) && self.guard == true.into();
        let rest = may_split.then(|| self.narrow_arm(formula));
        self.splits
            .iter_mut()
            .for_each(|it| it.others.extend(rest.clone()));
        may_split
    }
}
