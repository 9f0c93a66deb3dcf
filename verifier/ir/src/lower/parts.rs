//! Subobject bounds: confines a pointer that is taken from a row or a field to that row or field.
//!
//! C leaves any access outside the subobject undefined, but teachers accept some, such as a walk
//! through a whole matrix from `&m[0][0]`. So each pointer records how to treat an overrun: as a
//! fault, or as a *doubt*, which only prevents a proof.
//!
//! | the pointer | an overrun |
//! | --- | --- |
//! | `s.name`, `&s.name`, `&s.name[j]`, `m[i]`, `&m[i][0]` | is a fault |
//! | `m[0]`, `*m`, `&m[i][j]`, `&s.x`, a member of a union, `&m[i]` used as a pointer to elements | is a fault in text, and otherwise a doubt |
//! | `&m[0][0]` | is a doubt |

use super::build::length_of;
use super::operand::{Operand, Part, Value};
use super::{Lowered, Lowering};
use crate::{At, Bound, Confinement, Expr, Int, Length, Overrun, RecordId, Type, Usage};

/// How to treat an overrun by a pointer that an accepted idiom may move beyond its part.
fn lenient(ty: &Type) -> Overrun {
    match ty {
        Type::Int(Int::I8 | Int::U8) => Overrun::FaultInText,
        _ => Overrun::Doubt,
    }
}

impl Part {
    /// The part that `*pointer` denotes, which is a row if the pointer points to an array.
    pub fn behind(pointer: &Value) -> Option<Self> {
        let is_first = match &pointer.expr {
            Expr::Offset { index, .. } => matches!(**index, Expr::Constant(_, 0)),
            _ => true,
        };
        matches!(&pointer.ty, Type::Pointer(row) if matches!(**row, Type::Array(..)))
            .then_some(Self::Row { is_first })
    }

    fn with(self, overrun: Overrun) -> Confinement {
        Confinement {
            overrun,
            is_row: matches!(self, Self::Row { .. }),
            struct_size: match self {
                Self::Field { starts } => starts,
                _ => None,
            },
        }
    }

    /// The confinement of the pointer that this array of `element`s decays to.
    fn of_array(self, element: &Type) -> Confinement {
        self.with(match self {
            Self::Row { is_first: true } | Self::UnionMember => lenient(element),
            Self::Row { .. } | Self::Field { .. } => Overrun::Fault,
        })
    }

    /// The confinement of the address of one of this array's elements.
    pub fn of_element(self, element: &Type, index: &Expr) -> Confinement {
        match (self, matches!(index, Expr::Constant(_, 0))) {
            (Self::Row { is_first: true }, true) => self.with(Overrun::Doubt),
            (Self::Row { .. }, false) => self.with(lenient(element)),
            _ => self.of_array(element),
        }
    }
}

fn is_decay(expr: &Expr) -> bool {
    matches!(expr, Expr::Offset { bound: Some(bound), .. } if bound.usage == Usage::Decay)
}

impl Lowering<'_> {
    /// The part that a member denotes. Returns `None` if a pointer may leave the member, as for a
    /// flexible array, or a first member that serves as a base struct.
    pub(super) fn field(&self, id: RecordId, name: &str, offset: u64, ty: &Type) -> Option<Part> {
        let record = &self.linked.program.records[id.index()];
        let is_last = (record.fields.last()).is_some_and(|last| last.name.as_deref() == Some(name));
        match ty {
            Type::Array(_, Length::Unknown | Length::Fixed(0)) => None,
            Type::Array(_, Length::Fixed(1)) if is_last => None,
            Type::Record(_) if offset == 0 => None,
            Type::Array(..) if record.is_union => Some(Part::UnionMember),
            _ if record.is_union => None,
            _ => Some(Part::Field {
                starts: self.size_of(&Type::Record(id)).filter(|_| offset == 0),
            }),
        }
    }

    fn confined(&self, base: Expr, ty: &Type, confinement: Confinement, at: At) -> Lowered<Expr> {
        let (element, length) = match ty {
            Type::Array(element, length) => (&**element, length_of(*length, at)),
            _ => (ty, Some(Expr::long(1))),
        };
        let Some(length) = length else {
            return Ok(base);
        };
        Ok(Expr::Offset {
            base: Box::new(base),
            index: Box::new(Expr::long(0)),
            stride: Box::new(self.size(element, at)?),
            bound: Some(Box::new(Bound {
                length,
                name: "the array".into(),
                usage: Usage::Decay,
                confinement: Some(confinement),
            })),
            at,
        })
    }

    /// The pointer that the array at `address` decays to.
    pub(super) fn decay(
        &self,
        address: Expr,
        ty: &Type,
        part: Option<Part>,
        at: At,
    ) -> Lowered<Expr> {
        match (part, ty) {
            (Some(part), Type::Array(element, _)) => {
                self.confined(address, ty, part.of_array(element), at)
            }
            _ => Ok(address),
        }
    }

    /// The value of `&operand`. A pointer to a row may move through the whole matrix, so only
    /// fields are confined.
    pub(super) fn address_of(&self, address: Expr, operand: &Operand) -> Lowered<Expr> {
        let Operand { ty, part, at, .. } = operand;
        match (part, ty) {
            (None | Some(Part::Row { .. }), _) => Ok(address),
            (Some(_), Type::Array(..)) => self.decay(address, ty, *part, *at),
            (Some(part), _) => self.confined(address, ty, part.with(lenient(ty)), *at),
        }
    }

    /// Confines a pointer such as `&m[i]` that is about to be used as a pointer to the row's
    /// elements. `wanted` is the type that it is converted to, if any.
    pub(super) fn as_elements(
        &self,
        pointer: Value,
        wanted: Option<&Type>,
        at: At,
    ) -> Lowered<Expr> {
        if let (Type::Pointer(row), Expr::Offset { .. }) = (&pointer.ty, &pointer.expr)
            && let Type::Array(element, _) = &**row
            && wanted.is_none_or(|wanted| *wanted == Type::Pointer(element.clone()))
            && !is_decay(&pointer.expr)
        {
            let confinement = Part::Row { is_first: false }.with(lenient(element));
            return self.confined(pointer.expr, row, confinement, at);
        }
        Ok(pointer.expr)
    }
}
