//! Finds programs that may reach one object by pointers to two types, which gcc from `-O2` on assumes that none does.
//!
//! A pointer changes its type in one conversion, or on a way that forgets it: through a `void *` or a `char *`, a
//! union, or a copy of its bytes. Nobody follows those ways, so all pointers that take them must have one type.
//!
//! `long` and `long long` are one type in the IR and two for gcc. So a program that has both in memory may not
//! assign, pass or return a pointer to either.

use lang_c::span::Span;

use super::declarator::Qualified;
use super::expression::Value;
use super::{Lowered, Lowering};
use crate::{At, Callee, Expr, Int, Library, Scalar, Type};

/// A pointer that takes a way which forgets its type.
pub(super) struct Passage {
    pointee: Type,
    /// Whether it comes out with this type. If none does, nothing is accessed.
    is_exit: bool,
    at: At,
}

pub(super) const CAUSE: &str = "a conversion between pointers, under strict aliasing";

pub(super) const LONG_CAUSE: &str =
    "a pointer that may be to `long` or to `long long`, under strict aliasing";

/// The ways in which a 64-bit integer type may have been written.
#[derive(Clone, Copy, Default)]
pub(super) struct Spelling {
    long: bool,
    long_long: bool,
}

impl Spelling {
    /// For a type in which the keyword `long` appears `count` times.
    pub fn with_longs(count: usize) -> Self {
        Self {
            long: count == 1,
            long_long: count == 2,
        }
    }

    /// For a type whose keywords are not at hand.
    pub fn unknown(ty: &Type) -> Self {
        Self {
            long: mentions_long(ty),
            long_long: mentions_long(ty),
        }
    }
}

/// What a program does with `long` and `long long`.
#[derive(Default)]
pub(super) struct Longs {
    /// Of the objects that a pointer can reach, and of the types that pointers are declared to point to.
    in_memory: Spelling,
    first_conversion: Option<At>,
}

impl Longs {
    pub fn note(&mut self, spelling: Spelling) {
        self.in_memory.long |= spelling.long;
        self.in_memory.long_long |= spelling.long_long;
    }

    /// Where a pointer to one of the two may become a pointer to the other.
    pub fn first_confusion(&self) -> Option<At> {
        self.first_conversion
            .filter(|_| self.in_memory.long && self.in_memory.long_long)
    }
}

fn mentions_long(ty: &Type) -> bool {
    match ty {
        Type::Int(int) => matches!(int, Int::I64 | Int::U64),
        Type::Pointer(inner) | Type::Array(inner, _) => mentions_long(inner),
        Type::Function(signature) => (signature.parameters.iter().flatten())
            .chain([&signature.result])
            .any(|ty| ty.scalar() == Some(Scalar::Pointer) && mentions_long(ty)),
        _ => false,
    }
}

/// Whether gcc may take them for two types.
fn may_differ(one: &Type, other: &Type) -> bool {
    one != other || mentions_long(one)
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

    /// Notes a declared type. A plain number matters only if its address may be taken.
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
            (Some(from), Some(_)) if mentions_long(&from) => {
                self.linked.longs.first_conversion.get_or_insert(at);
            }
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
