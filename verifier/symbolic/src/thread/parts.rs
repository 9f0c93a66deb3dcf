//! Keeps a pointer inside the row or the field that it was taken from.
//!
//! The submission must stay inside the part on every access. The reference is assumed to stay inside only where the
//! interpreter would report a fault, since an input is valid otherwise.

use proofmark_ir::{At, FaultKind, Library, Overrun};
use proofmark_smt::Term;

use crate::memory::Part;
use crate::{Path, Step, Thread, UbPolicy, Value};

impl Thread<'_> {
    /// Confines a pointer to the `size` bytes that start `position` bytes before it.
    pub(crate) fn confine(
        &self,
        path: &mut Path,
        pointer: Value,
        [position, size]: [Term; 2],
        overrun: Overrun,
    ) -> Step<Value> {
        let Value::Pointer(id, offset) = pointer.unconfined() else {
            return Ok(pointer);
        };
        let stays = match (self.ub_policy, pointer) {
            _ if !self.objects.contains_key(&id) => true,
            (UbPolicy::Assume, _) if overrun == Overrun::Doubt => return Ok(pointer.unconfined()),
            // If the new part lies outside the pointer's current part, the current one stays in force.
            (UbPolicy::Avoid, Value::Confined(.., outer)) => {
                !path.decide(outer.contains(position, size))?
            }
            _ => false,
        };
        let part = Part {
            position,
            size,
            overrun,
        };
        Ok(if stays {
            pointer
        } else {
            Value::Confined(id, offset, part)
        })
    }

    /// Checks an access of `size` bytes against the pointer's part, if it has one.
    pub(crate) fn stay_in_part(
        &self,
        path: &mut Path,
        pointer: Value,
        size: u64,
        at: At,
    ) -> Step<()> {
        let Value::Confined(.., part) = pointer else {
            return Ok(());
        };
        if self.ub_policy == UbPolicy::Assume && part.overrun != Overrun::Fault {
            return Ok(());
        }
        let is_inside = part.contains(0.into(), i128::from(size).into());
        self.demand(path, is_inside, FaultKind::OutOfBounds, at)
    }

    /// Adapts the arguments of a library call: a pointer stays confined only if this function must keep to its part.
    pub(crate) fn for_library(
        &self,
        path: &mut Path,
        function: Library,
        values: &[Value],
    ) -> Step<Vec<Value>> {
        let mut adapted = values.to_vec();
        for (position, value) in adapted.iter_mut().enumerate() {
            let Value::Confined(id, offset, part) = value else {
                continue;
            };
            let is_free = match function.block_size_factors(position) {
                // The interpreter lets some block operations run past the part's end, so nothing may be assumed about
                // the reference's.
                Some(_) if self.ub_policy == UbPolicy::Assume => true,
                Some(mut factors) => {
                    let size =
                        factors.try_fold(Term::from(1), |size, factor| match values[factor] {
                            Value::Number(factor) => Some(size * factor),
                            _ => None,
                        });
                    match size.zip(self.objects.get(id)) {
                        Some((size, object)) => {
                            path.entails(offset.equals(0) & size.equals(object.size))?
                        }
                        None => false,
                    }
                }
                None => function.may_free(),
            };
            if is_free {
                *value = value.unconfined();
            } else if part.overrun == Overrun::FaultInText
                && function.handles_text()
                && part.position.constant() == Some(0)
            {
                part.overrun = Overrun::Fault;
            }
        }
        Ok(adapted)
    }
}
