//! Finds programs that may reach one object by pointers to two types, which gcc from `-O2` on assumes that none does.
//!
//! A pointer changes its type in one conversion, or on a way that forgets it: through a `void *` or a `char *`, a
//! union, or a copy of its bytes. Nobody follows those ways, so all pointers that take them must have one type.

use super::expression::Value;
use super::{Lowered, Lowering};
use crate::{At, Callee, Expr, Int, Library, Type};

/// A pointer that takes a way which forgets its type.
pub(super) struct Passage {
    pointee: Type,
    /// Whether it comes out with this type. If none does, nothing is accessed.
    is_exit: bool,
    at: At,
}

pub(super) const CAUSE: &str = "a conversion between pointers, under strict aliasing";

/// `long` and `long long` are one type here, and two for gcc.
fn may_differ(one: &Type, other: &Type) -> bool {
    match one.innermost() {
        Type::Int(Int::I64 | Int::U64) => true,
        Type::Pointer(pointee) => one != other || may_differ(pointee, pointee),
        _ => one != other,
    }
}

/// Where a pointer may come out with another type than it had.
pub(super) fn first_confusion(passages: &[Passage]) -> Option<At> {
    let exit = passages.iter().find(|passage| passage.is_exit)?;
    passages
        .iter()
        .any(|other| may_differ(&other.pointee, &exit.pointee))
        .then_some(exit.at)
}

impl Lowering<'_> {
    /// What a pointer leads to, unless that may alias anything.
    fn strict_pointee(&self, ty: &Type) -> Option<Type> {
        let Type::Pointer(pointee) = ty else {
            return None;
        };
        let pointee = pointee.innermost();
        let is_strict = matches!(pointee, Type::Function(_))
            || self.size_of(pointee).is_some_and(|size| size > 1);
        (is_strict && self.dialect.strict_aliasing).then(|| pointee.clone())
    }

    /// Notes a pointer of this type that passes through a union, or another way that forgets types.
    pub(super) fn note_passage(&mut self, ty: &Type, is_exit: bool, at: At) {
        let passage = self.strict_pointee(ty).map(|pointee| Passage {
            pointee,
            is_exit,
            at,
        });
        self.linked.passages.extend(passage);
    }

    pub(super) fn permit_cast(&self, from: &Type, to: &Type, at: At) -> Lowered<()> {
        match (self.strict_pointee(from), self.strict_pointee(to)) {
            (Some(from), Some(to)) if may_differ(&from, &to) => self.unsupported(CAUSE, at),
            _ => Ok(()),
        }
    }

    /// Of one pointer to another.
    pub(super) fn note_conversion(&mut self, value: &Value, to: &Type, at: At) -> Lowered<()> {
        match value.expr {
            Expr::Constant(..) => return Ok(()),
            // New memory takes the first type that it is given.
            Expr::Register(register, _) if self.body.allocations.remove(&register) => return Ok(()),
            _ => {}
        }
        match (self.strict_pointee(&value.ty), self.strict_pointee(to)) {
            (Some(from), Some(to)) if from != to => return self.unsupported(CAUSE, at),
            (Some(_), None) => self.note_passage(&value.ty, false, at),
            (None, Some(_)) => self.note_passage(to, true, at),
            _ => {}
        }
        Ok(())
    }

    /// Corrects the passages since `mark`, which converting an argument of type `ty` has noted.
    pub(super) fn note_argument(
        &mut self,
        callee: &Expr,
        is_used: bool,
        ty: &Type,
        mark: usize,
        at: At,
    ) {
        use Library::{Free, Memcmp, Memcpy, Memmove, Memset, Realloc};
        let holds_pointers = matches!(
            self.strict_pointee(ty),
            Some(Type::Pointer(_) | Type::Record(_))
        );
        match callee {
            Expr::Function(Callee::Library(Memcpy | Memmove)) if holds_pointers => {
                self.note_passage(ty, true, at)
            }
            Expr::Function(Callee::Library(Memcpy | Memmove | Memset)) if is_used => {}
            Expr::Function(Callee::Library(
                Free | Memcmp | Memcpy | Memmove | Memset | Realloc,
            )) => self.linked.passages.truncate(mark),
            _ => {}
        }
    }

    /// Without a prototype, a function may take a pointer for one to any type.
    pub(super) fn require_prototype(&self, callee: &Expr, ty: &Type, at: At) -> Lowered<()> {
        match (callee, self.strict_pointee(ty)) {
            (Expr::Function(Callee::Library(_)), _) | (_, None) => Ok(()),
            _ => self.unsupported(CAUSE, at),
        }
    }
}
