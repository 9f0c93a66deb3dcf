//! Flattens the condition under which an arm ends.
//!
//! A search may leave its loop at the first match, set a flag, or count the matches. Each way nests the same tests
//! differently. Once flattened they are one formula, and the solver is not needed to see that.

use proofmark_smt::{Formula, Term, TermKind};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Path, Step};

/// An equivalent formula, in which conjunctions are not nested and repeat nothing that their other parts say.
pub(super) fn flat(path: &Path, formula: Formula) -> Step<Formula> {
    let mut flattener = Flattener {
        path,
        known: FxHashMap::default(),
    };
    flattener.flat(formula)
}

/// The conjunction of two conditions that [`crate::Thread::finish_merging`] gave.
pub fn both(path: &Path, one: Formula, other: Formula) -> Step<Formula> {
    flat(
        path,
        Formula::all([one.conjuncts(), other.conjuncts()].concat()),
    )
}

struct Flattener<'p, 's> {
    path: &'p Path<'s>,
    known: FxHashMap<Formula, Formula>,
}

impl Flattener<'_, '_> {
    fn flat(&mut self, formula: Formula) -> Step<Formula> {
        if let Some(&known) = self.known.get(&formula) {
            return Ok(known);
        }
        let flat = match formula.kind() {
            TermKind::Not(inner) => !self.flat(*inner)?,
            TermKind::All(_) => self.conjunction(formula)?,
            _ => unfolded(formula).map_or(Ok(formula), |unfolded| self.flat(unfolded))?,
        };
        self.known.insert(formula, flat);
        Ok(flat)
    }

    /// A part is simplified only with formulas that are smaller than itself, so no two parts justify each other.
    fn conjunction(&mut self, formula: Formula) -> Step<Formula> {
        let (mut holding, mut pending, mut parts) =
            (FxHashSet::default(), vec![formula], Vec::new());
        while let Some(part) = pending.pop() {
            let consequences = match *part.kind() {
                TermKind::All(ref parts) => parts.to_vec(),
                TermKind::Not(inner) if let TermKind::All(ref denied) = *inner.kind() => {
                    self.path.spend(denied.len() as u64)?;
                    if denied.iter().any(|it| holding.contains(&!*it)) {
                        continue;
                    }
                    match Formula::all(denied.iter().copied().filter(|it| !holding.contains(it))) {
                        rest if rest != inner => vec![!rest],
                        _ => self.finished(part, &mut parts)?,
                    }
                }
                _ => self.finished(part, &mut parts)?,
            };
            self.path.spend(4 + consequences.len() as u64)?;
            for consequence in consequences {
                if holding.contains(&!consequence) {
                    return Ok(false.into());
                }
                if holding.insert(consequence) {
                    pending.push(consequence);
                }
            }
        }
        Ok(Formula::all(parts))
    }

    /// Adds the flat form of a part to `parts`, and returns what it added.
    fn finished(&mut self, part: Formula, parts: &mut Vec<Formula>) -> Step<Vec<Formula>> {
        let flat = self.flat(part)?;
        self.known.insert(flat, flat);
        parts.extend(flat.conjuncts());
        Ok(flat.conjuncts())
    }
}

/// What an atom says about the conditions in it, if it counts them or compares two magnitudes.
fn unfolded(atom: Formula) -> Option<Formula> {
    let (TermKind::IsZero(term) | TermKind::AtMostZero(term)) = *atom.kind() else {
        return None;
    };
    let (is_equation, (offset, parts)) = (matches!(atom.kind(), TermKind::IsZero(_)), term.parts());
    if let (true, 0, &[(a, 1), (b, -1)]) = (is_equation, offset, &parts[..])
        && let Some((a, b)) = inside_magnitude(a).zip(inside_magnitude(b))
    {
        return Some(a.equals(b) | a.equals(-b));
    }
    // The conditions under which each summand is as small as it can be.
    let (mut least, mut greatest, mut are_least) = (offset, offset, Vec::new());
    for (part, factor) in parts {
        let TermKind::Choice(condition, ..) = *part.kind() else {
            return None;
        };
        (part == condition.term() && factor.abs() == 1).then_some(())?;
        (least, greatest) = (least + factor.min(0), greatest + factor.max(0));
        are_least.push(if factor > 0 { !condition } else { condition });
    }
    let is_greatest = || Formula::all(are_least.iter().map(|it| !*it));
    match (is_equation, least, greatest) {
        (_, 0, _) => Some(Formula::all(are_least)),
        (true, _, 0) => Some(is_greatest()),
        (false, _, 1) => Some(!is_greatest()),
        _ => None,
    }
}

/// `x`, if the term is the magnitude of `x`.
fn inside_magnitude(term: Term) -> Option<Term> {
    let TermKind::Choice(condition, a, b) = *term.kind() else {
        return None;
    };
    (a == -b && [a.at_least(0), a.at_least(1)].contains(&condition)).then_some(a)
}
