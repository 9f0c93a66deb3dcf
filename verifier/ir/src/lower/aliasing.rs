//! Finds programs that may break strict aliasing, which gcc assumes from `-O2` on, by accessing one
//! object through pointers to two types.
//!
//! A pointer changes its type either in one conversion, or by type erasure: it passes through a
//! `void *`, a `char *` or a union, or its bytes are copied. The analysis does not track erased
//! pointers, so it requires them all to have the same type.
//!
//! `long` and `long long` are one type in the IR, but two for gcc. So a program that has both in
//! memory may not assign, pass or return a pointer to either.

use lang_c::span::Span;

use super::declarator::Qualified;
use super::operand::Value;
use super::spelling::{Spelling, mentions_long};
use super::{Lowered, Lowering};
use crate::{At, Callee, Expr, Library, Scalar, Type};

/// A place where a pointer's type is erased, or where an erased pointer gets a type again.
pub(super) struct Erasure {
    pointee: Type,
    /// Whether the pointer gets this type here. If no pointer is ever recovered, no access can
    /// break the rule.
    is_recovery: bool,
    at: At,
}

pub(super) const CAUSE: &str = "a conversion between pointers, under strict aliasing";

pub(super) const LONG_CAUSE: &str =
    "a pointer that may be to `long` or to `long long`, under strict aliasing";

/// What a program does with `long` and `long long`.
#[derive(Default)]
pub(super) struct Longs {
    /// The spellings of the objects that a pointer can reach, and of the declared targets of
    /// pointers.
    in_memory: Spelling,
    first_conversion: Option<At>,
}

impl Longs {
    pub fn note(&mut self, spelling: Spelling) {
        self.in_memory.long |= spelling.long;
        self.in_memory.long_long |= spelling.long_long;
    }

    /// The first place where a `long *` may become a `long long *`, or the reverse.
    pub fn first_confusion(&self) -> Option<At> {
        self.first_conversion
            .filter(|_| self.in_memory.long && self.in_memory.long_long)
    }
}

/// Whether gcc may treat these as different types.
fn may_differ(one: &Type, other: &Type) -> bool {
    one != other || mentions_long(one)
}

/// The first place where an erased pointer may be recovered with a different type.
pub(super) fn first_confusion(erasures: &[Erasure]) -> Option<At> {
    let recovery = erasures.iter().find(|erasure| erasure.is_recovery)?;
    erasures
        .iter()
        .any(|other| may_differ(&other.pointee, &recovery.pointee))
        .then_some(recovery.at)
}

impl Lowering<'_> {
    /// The type that a pointer points to, or `None` if accesses through it may alias anything.
    fn strict_pointee(&self, ty: &Type) -> Option<Type> {
        let Type::Pointer(pointee) = ty else {
            return None;
        };
        let pointee = pointee.innermost();
        let is_strict = matches!(pointee, Type::Function(_))
            || self.size_of(pointee).is_some_and(|size| size > 1);
        (is_strict && self.dialect.strict_aliasing).then(|| pointee.clone())
    }

    /// Records how a declared type is spelled. An integer variable matters only if its address may
    /// be taken.
    pub(super) fn note_spelling(&mut self, declared: &Qualified, is_addressed: bool, span: Span) {
        let is_in_memory = match &declared.ty {
            Type::Int(_) => is_addressed,
            Type::Function(signature) => signature.result.scalar() == Some(Scalar::Pointer),
            _ => true,
        };
        if is_in_memory && !self.unit.map.is_system(span.start) {
            self.linked.longs.note(declared.spelling);
        }
    }

    /// Records that a pointer of this type is erased or recovered, as when it passes through a
    /// union.
    pub(super) fn note_erasure(&mut self, ty: &Type, is_recovery: bool, at: At) {
        let erasure = self.strict_pointee(ty).map(|pointee| Erasure {
            pointee,
            is_recovery,
            at,
        });
        self.linked.erasures.extend(erasure);
    }

    pub(super) fn permit_cast(&self, from: &Type, to: &Type, at: At) -> Lowered<()> {
        match (self.strict_pointee(from), self.strict_pointee(to)) {
            (Some(from), Some(to)) if may_differ(&from, &to) => self.unsupported(CAUSE, at),
            _ => Ok(()),
        }
    }

    /// Records a conversion from one pointer type to another.
    pub(super) fn note_conversion(&mut self, value: &Value, to: &Type, at: At) -> Lowered<()> {
        match value.expr {
            Expr::Constant(..) => return Ok(()),
            // Newly allocated memory takes the first type that it is given.
            Expr::Register(register, _) if self.body.allocations.remove(&register) => return Ok(()),
            _ => {}
        }
        match (self.strict_pointee(&value.ty), self.strict_pointee(to)) {
            (Some(from), Some(to)) if from != to => return self.unsupported(CAUSE, at),
            (Some(from), Some(_)) if mentions_long(&from) => {
                self.linked.longs.first_conversion.get_or_insert(at);
            }
            (Some(_), None) => self.note_erasure(&value.ty, false, at),
            (None, Some(_)) => self.note_erasure(to, true, at),
            _ => {}
        }
        Ok(())
    }

    /// Adjusts the erasures that were recorded since `mark` while converting an argument of type
    /// `ty`, for library functions whose use of the pointer is known.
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
                self.note_erasure(ty, true, at)
            }
            Expr::Function(Callee::Library(Memcpy | Memmove | Memset)) if is_used => {}
            Expr::Function(Callee::Library(
                Free | Memcmp | Memcpy | Memmove | Memset | Realloc,
            )) => self.linked.erasures.truncate(mark),
            _ => {}
        }
    }

    /// Refuses a pointer argument without a prototype, since the callee may treat it as pointing to
    /// any type.
    pub(super) fn require_prototype(&self, callee: &Expr, ty: &Type, at: At) -> Lowered<()> {
        match (callee, self.strict_pointee(ty)) {
            (Expr::Function(Callee::Library(_)), _) | (_, None) => Ok(()),
            _ => self.unsupported(CAUSE, at),
        }
    }
}
