//! Lays out a struct or a union as gcc does on x86-64.

use crate::{BitField, Field, Layout, Length, Record, Type};

/// What attributes say about the layout of a record or of one member.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Packing {
    pub is_packed: bool,
    /// The least alignment.
    pub align: Option<u64>,
}

impl Packing {
    pub fn and(self, other: Self) -> Self {
        Self {
            is_packed: self.is_packed || other.is_packed,
            align: self.align.max(other.align),
        }
    }
}

/// A member as it is declared.
pub(super) struct Member {
    pub name: Option<String>,
    pub ty: Type,
    /// Set for a bit-field.
    pub width: Option<u64>,
    pub packing: Packing,
}

/// The fields and the layout of a record with these attributes. `limit` is the greatest alignment
/// that `#pragma pack` allows. `None` if a member cannot be laid out.
pub(super) fn lay_out(
    members: &[Member],
    is_union: bool,
    (packing, limit): (Packing, Option<u64>),
    records: &[Record],
) -> Option<(Vec<Field>, Layout)> {
    // Positions count bits.
    let (mut fields, mut end, mut whole_align) = (Vec::new(), 0u128, packing.align.unwrap_or(1));
    for member in members {
        let own = match &member.ty {
            Type::Array(element, Length::Unknown) => Layout {
                size: 0,
                ..element.layout(records)?
            },
            ty => ty.layout(records)?,
        };
        let is_packed = packing.is_packed || member.packing.is_packed;
        let natural = if is_packed { 1 } else { own.align };
        let align = (natural.max(member.packing.align.unwrap_or(1))).min(limit.unwrap_or(u64::MAX));
        let (free, unit) = (if is_union { 0 } else { end }, 8 * u128::from(own.align));
        let (start, bits) = match member.width.map(u128::from) {
            None => (
                free.next_multiple_of(8 * u128::from(align)),
                8 * u128::from(own.size),
            ),
            // gcc and clang are not known to agree on these.
            Some(_) if member.packing.align.is_some() || is_packed && limit.is_some() => {
                return None;
            }
            Some(0) => (free.next_multiple_of(unit), 0),
            // Unless it is packed, a bit-field does not straddle two units of its type.
            Some(width) if !is_packed && limit.is_none() && free % unit + width > unit => {
                (free.next_multiple_of(unit), width)
            }
            Some(width) => (free, width),
        };
        end = end.max(start + bits);
        let (ty, bit_field) = match (member.width, &member.ty, &member.name) {
            (None, ty, _) => (ty.clone(), None),
            (Some(_), _, None) => continue,
            (Some(width), &Type::Int(int), _) => {
                let (start, width) = ((start % 8) as u32, width as u32);
                (
                    Type::Opaque("a bit-field"),
                    Some(BitField { int, start, width }),
                )
            }
            (Some(_), ..) => return None,
        };
        whole_align = whole_align.max(align);
        fields.push(Field {
            name: member.name.clone(),
            ty,
            offset: (start / 8).try_into().ok()?,
            bit_field,
        });
    }
    let size = u64::try_from(end.div_ceil(8)).ok()?;
    let (size, align) = (size.checked_next_multiple_of(whole_align)?, whole_align);
    Some((fields, Layout { size, align }))
}
