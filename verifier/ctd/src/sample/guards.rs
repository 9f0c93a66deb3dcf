//! Checks a value against the assertions that follow it, at the time when it is chosen. Otherwise a
//! long input would rarely pass them all.

use crate::error::{Stop, fault};
use crate::machine::Site;
use crate::roles::{Guard, Roles};
use crate::store::{Lookahead, Store};
use crate::syntax::{BigInt, Comparison, Expr, Test};
use crate::value::Value;

use super::numbers::Interval;

/// The input after the value is not written yet, so a guard that asks about it is left undecided.
struct Unwritten;

impl Lookahead for Unwritten {
    fn at_end(&mut self) -> Result<bool, Stop> {
        fault("not written yet")
    }

    fn next_is_in(&mut self, _: &[u8]) -> Result<bool, Stop> {
        self.at_end()
    }
}

fn applies(guard: &Guard, store: &mut Store) -> bool {
    guard
        .premise
        .is_none_or(|(test, outcome)| store.holds(test, &mut Unwritten).ok() == Some(outcome))
}

/// Assigns `value`, and returns false if a guard or a `UNIQUE` is known to fail on it.
pub(super) fn admits(roles: &Roles, site: &mut Site, value: &Value) -> Result<bool, Stop> {
    let Some(variable) = site.command.target() else {
        return Ok(true);
    };
    let (guards, unique) = (roles.guards(site.command), roles.unique(&variable.name));
    if guards.is_empty() && unique.is_empty() {
        return Ok(true);
    }
    let index = site.store.index(variable)?;
    site.store
        .set_at(&variable.name, index.clone(), value.clone())?;
    for names in unique {
        if site.store.repeats(names, &index)? {
            return Ok(false);
        }
    }
    Ok(guards.iter().all(|guard| {
        !applies(guard, site.store) || site.store.holds(guard.test, &mut Unwritten).unwrap_or(true)
    }))
}

/// Narrows `interval` to what the guards allow for the value or, for a string, for its length.
pub(super) fn narrowed(roles: &Roles, site: &mut Site, mut interval: Interval) -> Interval {
    let Some(variable) = site.command.target() else {
        return interval;
    };
    let is_subject = |expr: &Expr| {
        let inner = if let Expr::Strlen(inner) = expr {
            inner
        } else {
            expr
        };
        matches!(inner, Expr::Variable(other) if other == variable)
    };
    for guard in roles.guards(site.command) {
        let (how, bound) = match guard.test {
            Test::Compare(how, left, right) if is_subject(left) => (*how, right),
            Test::Compare(how, left, right) if is_subject(right) => (how.mirrored(), left),
            _ => continue,
        };
        let circular =
            variable.indices.is_empty() && bound.names().contains(&variable.name.as_str());
        if circular || !applies(guard, site.store) {
            continue;
        }
        let Ok(Value::Integer(bound)) = site.store.eval(bound) else {
            continue;
        };
        let (min, max): (Option<BigInt>, Option<BigInt>) = match how {
            Comparison::Less => (None, Some(bound - 1)),
            Comparison::LessOrEqual => (None, Some(bound)),
            Comparison::Greater => (Some(bound + 1), None),
            Comparison::GreaterOrEqual => (Some(bound), None),
            Comparison::Equal => (Some(bound.clone()), Some(bound)),
            Comparison::NotEqual => (None, None),
        };
        interval.min = min.into_iter().fold(interval.min, Ord::max);
        interval.max = max.into_iter().fold(interval.max, Ord::min);
    }
    interval
}

/// The array that must contain the value, according to an `INARRAY` guard.
pub(super) fn source_array<'a>(roles: &Roles<'a>, site: &Site) -> Option<&'a str> {
    roles
        .guards(site.command)
        .iter()
        .find_map(|guard| match guard.test {
            Test::InArray(Expr::Variable(variable), array)
                if site.command.target() == Some(variable) =>
            {
                Some(array.as_str())
            }
            _ => None,
        })
}
