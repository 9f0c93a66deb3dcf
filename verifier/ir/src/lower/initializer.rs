//! Flattens initializers to values at offsets, handling omitted braces, designators and strings.

use std::ops::Range;

use lang_c::ast::{Designator, Expression, Initializer, InitializerListItem};
use lang_c::span::Node;

use super::operand::Value;
use super::{Lowered, Lowering};
use crate::{At, BitField, Expr, Length, Scalar, Type};

/// An object's initial value. Bytes that no piece covers are zero.
pub(super) struct Initial {
    /// The declared type, with the length of an array filled in.
    pub ty: Type,
    pub pieces: Vec<Piece>,
}

pub(super) struct Piece {
    pub offset: u64,
    /// The value, converted to the type of the part that it initializes: a scalar or a record.
    pub value: Value,
    /// Set if that part is a bit-field. The value is then its bits.
    pub bit_field: Option<BitField>,
    pub at: At,
}

/// An aggregate that a list is filling, and the position of its next part.
struct Level {
    ty: Type,
    offset: u64,
    next: u64,
}

impl Lowering<'_> {
    pub(super) fn initial(
        &mut self,
        ty: Type,
        initializer: &Node<Initializer>,
    ) -> Lowered<Initial> {
        let at = self.at(initializer.span);
        match &initializer.node {
            Initializer::List(items) => self.initial_list(ty, items, at),
            Initializer::Expression(expression) => {
                let mut pieces = Vec::new();
                let length = match self.text(&ty, 0, expression, &mut pieces)? {
                    Some(length) => length,
                    None => {
                        let value = self.value(expression)?;
                        pieces.push(self.piece(&ty, 0, value, at)?);
                        1
                    }
                };
                Ok(Initial {
                    ty: completed(ty, length),
                    pieces,
                })
            }
        }
    }

    pub(super) fn initial_list(
        &mut self,
        ty: Type,
        items: &[Node<InitializerListItem>],
        at: At,
    ) -> Lowered<Initial> {
        let (mut pieces, mut marks) = (Vec::new(), vec![self.linked.effects.mark()]);
        let length = self.list(&ty, 0, items, &mut pieces, &mut marks)?;
        self.linked.effects.unsequenced(&marks, at);
        Ok(Initial {
            ty: completed(ty, length),
            pieces,
        })
    }

    fn piece(&mut self, ty: &Type, offset: u64, value: Value, at: At) -> Lowered<Piece> {
        Ok(Piece {
            offset,
            value: Value {
                expr: self.convert(value, ty, at)?,
                ty: ty.clone(),
            },
            bit_field: None,
            at,
        })
    }

    /// If `ty` is a character array and `expression` a string literal, fills the array and returns
    /// the literal's length.
    fn text(
        &mut self,
        ty: &Type,
        offset: u64,
        expression: &Node<Expression>,
        pieces: &mut Vec<Piece>,
    ) -> Lowered<Option<u64>> {
        let (Type::Array(element, length), Expression::StringLiteral(literal)) =
            (ty, &expression.node)
        else {
            return Ok(None);
        };
        let Type::Int(int) = **element else {
            return Ok(None);
        };
        let at = self.at(expression.span);
        let bytes = self.string_bytes(literal)?;
        let room = if let Length::Fixed(length) = length {
            *length
        } else {
            u64::MAX
        };
        for (index, byte) in (0..room).zip(&bytes) {
            let value = Value {
                expr: Expr::Constant(Scalar::Int(int), int.wrap((*byte).into())),
                ty: Type::Int(int),
            };
            pieces.push(Piece {
                offset: offset + index,
                value,
                bit_field: None,
                at,
            });
        }
        Ok(Some(bytes.len() as u64))
    }

    /// The type and the offset of the part that `level` fills next, unless it is full.
    fn part(&self, level: &Level) -> Option<(Type, u64)> {
        match &level.ty {
            Type::Array(_, Length::Fixed(length)) if level.next >= *length => None,
            Type::Array(element, _) => Some((
                (**element).clone(),
                self.size_of(element)?
                    .checked_mul(level.next)?
                    .checked_add(level.offset)?,
            )),
            Type::Record(id) => {
                let field = self.linked.program.records[id.index()]
                    .fields
                    .get(level.next as usize)?;
                (!matches!(field.ty, Type::Array(_, Length::Unknown)))
                    .then(|| (field.ty.clone(), level.offset + field.offset))
            }
            scalar => (level.next == 0).then(|| (scalar.clone(), level.offset)),
        }
    }

    fn is_union(&self, ty: &Type) -> bool {
        matches!(ty, Type::Record(id) if self.linked.program.records[id.index()].is_union)
    }

    /// Whether an earlier piece overlaps `part`, or a union that contains it. Initializing either
    /// again also zeroes what the new value omits, which pieces cannot express.
    fn is_initialized(&self, levels: &[Level], part: (&Type, u64), pieces: &[Piece]) -> bool {
        let union = levels.iter().find(|level| self.is_union(&level.ty));
        let wanted = match union {
            Some(level) => self.bits(&level.ty, level.offset, None),
            None => self.bits(part.0, part.1, self.next_bit_field(levels)),
        };
        let mut given = pieces
            .iter()
            .map(|it| self.bits(&it.value.ty, it.offset, it.bit_field));
        given.any(|given| given.start < wanted.end && wanted.start < given.end)
    }

    /// The bits of an object that one of its parts takes.
    fn bits(&self, ty: &Type, offset: u64, bit_field: Option<BitField>) -> Range<u128> {
        let (start, width) = match bit_field {
            Some(field) => (field.start.into(), field.width.into()),
            None => (0, 8 * u128::from(self.size_of(ty).unwrap_or(0))),
        };
        let start = 8 * u128::from(offset) + start;
        start..start + width
    }

    /// The next part, if it is a bit-field.
    fn next_bit_field(&self, levels: &[Level]) -> Option<BitField> {
        let Level {
            ty: Type::Record(id),
            next,
            ..
        } = levels.last()?
        else {
            return None;
        };
        self.linked.program.records[id.index()]
            .fields
            .get(*next as usize)?
            .bit_field
    }

    /// Moves on to the next part, leaving each inner aggregate that is full.
    fn advance(&self, levels: &mut Vec<Level>) {
        while let Some(level) = levels.last_mut() {
            level.next = if self.is_union(&level.ty) {
                u64::MAX
            } else {
                level.next + 1
            };
            if self.part(level).is_some() || levels.len() == 1 {
                return;
            }
            levels.pop();
        }
    }

    fn next_part(&self, levels: &[Level], at: At) -> Lowered<(Type, u64)> {
        match levels.last().and_then(|level| self.part(level)) {
            Some(part) => Ok(part),
            None => self.unsupported(
                "an initializer with more values than its object has parts",
                at,
            ),
        }
    }

    fn descend(&self, levels: &mut Vec<Level>, at: At) -> Lowered<()> {
        let (ty, offset) = self.next_part(levels, at)?;
        levels.push(Level {
            ty,
            offset,
            next: 0,
        });
        Ok(())
    }

    fn designate(
        &mut self,
        levels: &mut Vec<Level>,
        designation: &[Node<Designator>],
        at: At,
    ) -> Lowered<()> {
        levels.truncate(1);
        let mut first = true;
        for designator in designation {
            let owner = if first {
                levels[0].ty.clone()
            } else {
                self.next_part(levels, at)?.0
            };
            let path = match (&designator.node, owner) {
                (Designator::Index(index), Type::Array(..)) => {
                    Some(vec![self.constant(index)? as usize])
                }
                (Designator::Member(name), Type::Record(id)) => {
                    self.member_path(id, &name.node.name)
                }
                _ => None,
            };
            let Some(path) = path else {
                return self.unsupported("this kind of designator", at);
            };
            for position in path {
                if !std::mem::take(&mut first) {
                    self.descend(levels, at)?;
                }
                levels.last_mut().expect("the outermost level stays").next = position as u64;
            }
        }
        Ok(())
    }

    /// Flattens one braced list. Returns how many parts of `ty` it covers.
    fn list(
        &mut self,
        ty: &Type,
        offset: u64,
        items: &[Node<InitializerListItem>],
        pieces: &mut Vec<Piece>,
        marks: &mut Vec<usize>,
    ) -> Lowered<u64> {
        if let [item] = items
            && let (Initializer::Expression(expression), []) =
                (&item.node.initializer.node, &item.node.designation[..])
            && let Some(length) = self.text(ty, offset, expression, pieces)?
        {
            return Ok(length);
        }
        let (mut levels, mut length) = (
            vec![Level {
                ty: ty.clone(),
                offset,
                next: 0,
            }],
            0,
        );
        let mut designated = false;
        for item in items {
            let at = self.at(item.span);
            if !item.node.designation.is_empty() {
                designated = true;
                self.designate(&mut levels, &item.node.designation, at)?;
            }
            let (part, start) = self.next_part(&levels, at)?;
            if designated && self.is_initialized(&levels, (&part, start), pieces) {
                return self.unsupported("a part that is initialized twice", at);
            }
            match &item.node.initializer.node {
                Initializer::List(inner) => drop(self.list(&part, start, inner, pieces, marks)?),
                Initializer::Expression(expression) => {
                    self.item(&mut levels, expression, pieces, at)?
                }
            }
            marks.push(self.linked.effects.mark());
            length = length.max(levels[0].next + 1);
            self.advance(&mut levels);
        }
        Ok(length)
    }

    /// Places an expression at the next part, descending into aggregates whose braces are left out.
    fn item(
        &mut self,
        levels: &mut Vec<Level>,
        expression: &Node<Expression>,
        pieces: &mut Vec<Piece>,
        at: At,
    ) -> Lowered<()> {
        let value = self.value(expression)?;
        loop {
            let (part, offset) = self.next_part(levels, at)?;
            if let bit_field @ Some(field) = self.next_bit_field(levels) {
                let (expr, ty) = (self.bits_for(value, field, at)?, Type::LONG);
                pieces.push(Piece {
                    offset,
                    value: Value { expr, ty },
                    bit_field,
                    at,
                });
                return Ok(());
            }
            if self.text(&part, offset, expression, pieces)?.is_some() {
                return Ok(());
            }
            if !matches!(part, Type::Array(..) | Type::Record(_)) || part == value.ty {
                pieces.push(self.piece(&part, offset, value, at)?);
                return Ok(());
            }
            self.descend(levels, at)?;
        }
    }
}

fn completed(ty: Type, length: u64) -> Type {
    match ty {
        Type::Array(element, Length::Unknown) => Type::Array(element, Length::Fixed(length)),
        _ => ty,
    }
}
