//! Lowers the expressions in which two unsequenced accesses may overlap, such as `s->items[s->top++] = x`.
//!
//! The first lowering of a program finds these hazards, and a second one handles them. Where both
//! accesses are to memory and always happen together, the IR tests at run time that they are apart.
//! Their order then does not matter. Any other hazard makes its statement unsupported.

use rustc_hash::{FxHashMap, FxHashSet};

use super::order::{CAUSE, Hazard};
use super::{Lowered, Lowering};
use crate::{Argument, At, BlockId, Expr, Library, Scalar, Type};

#[derive(Default)]
pub(super) struct Hazards {
    all: Vec<Hazard>,
    tested: FxHashSet<Hazard>,
    /// The block, the address and the size of each access that has a hazard, by its position in the log.
    accesses: FxHashMap<usize, (BlockId, [Argument; 2])>,
}

impl Hazards {
    pub fn new(all: Vec<Hazard>) -> Self {
        Self {
            all,
            ..Self::default()
        }
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }
}

impl Lowering<'_> {
    /// Tests the access that was logged last against the earlier ones that it may overlap. Returns the
    /// address to use for it.
    pub(super) fn test_hazards(&mut self, address: Expr, ty: &Type, at: At) -> Expr {
        let position = self.linked.effects.mark() - 1;
        let mut own = self.linked.hazards.all.clone();
        own.retain(|hazard| [hazard.earlier, hazard.later].contains(&position));
        let Some(size) = self.size_of(ty).filter(|_| !own.is_empty()) else {
            return address;
        };
        let address = self.body.save(address, Scalar::Pointer, at);
        let access = [
            Argument::of(address.clone(), Scalar::Pointer),
            Argument::of(Expr::long(size as i64), Scalar::LONG),
        ];
        let hazards = &mut self.linked.hazards;
        for hazard in own {
            if let Some((block, earlier)) = hazards.accesses.get(&hazard.earlier)
                && *block == self.body.current
            {
                let arguments = [earlier.clone(), access.clone()].concat();
                self.body
                    .call_library(Library::RequireApart, arguments, None, at);
                hazards.tested.insert(hazard);
            }
        }
        hazards
            .accesses
            .insert(position, (self.body.current, access));
        address
    }

    /// Runs `lower`, and fails if what it lowers has a hazard that is not tested.
    pub(super) fn without_hazard(
        &mut self,
        lower: impl FnOnce(&mut Self) -> Lowered<()>,
    ) -> Lowered<()> {
        let start = self.linked.effects.mark();
        lower(self)?;
        let (logged, Hazards { all, tested, .. }) =
            (start..self.linked.effects.mark(), &self.linked.hazards);
        match all
            .iter()
            .find(|it| logged.contains(&it.earlier) && !tested.contains(it))
        {
            Some(hazard) => self.unsupported(CAUSE, hazard.at),
            None => Ok(()),
        }
    }
}
