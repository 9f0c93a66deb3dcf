//! Structs, unions and enums: their tags and members.

use lang_c::ast::{
    EnumType, MemberExpression, SpecifierQualifier, StructDeclaration, StructKind, StructType,
    TypeSpecifier,
};
use lang_c::span::Node;

use super::layout::{Member, Packing, lay_out};
use super::{Lowered, Lowering, Symbol, declarator};
use crate::{Field, Int, Record, RecordId, Type};

impl Lowering<'_> {
    fn tag(&self, name: &str) -> Option<Type> {
        self.scopes
            .iter()
            .rev()
            .find_map(|scope| scope.tags.get(name))
            .cloned()
    }

    /// Lowers a struct or union specifier. If `declares` is set, tags of outer scopes are ignored.
    pub(super) fn record(
        &mut self,
        record: &Node<StructType>,
        declares: bool,
        packing: Packing,
    ) -> Lowered<Type> {
        let tag = record
            .node
            .identifier
            .as_ref()
            .map(|tag| tag.node.name.clone());
        let is_union = record.node.kind.node == StructKind::Union;
        let known = match (&tag, declares || record.node.declarations.is_some()) {
            (Some(tag), true) => self.scope().tags.get(tag).cloned(),
            (Some(tag), false) => self.tag(tag),
            (None, _) => None,
        };
        let id = match known {
            Some(Type::Record(id)) => id,
            _ => {
                let records = &mut self.linked.program.records;
                records.push(Record {
                    tag: tag.clone(),
                    is_union,
                    ..Record::default()
                });
                let id = RecordId::new(records.len() - 1);
                self.scope()
                    .tags
                    .extend(tag.map(|tag| (tag, Type::Record(id))));
                id
            }
        };
        if let Some(declarations) = &record.node.declarations {
            let members = self.members(declarations)?;
            // gcc applies the `#pragma pack` that holds at the closing brace, and clang the one at the opening brace.
            let [limit, at_end] =
                [record.span.start, record.span.end - 1].map(|at| self.unit.map.pack(at));
            if limit != at_end {
                return self.refuse("a #pragma inside a struct", record.span);
            }
            let records = &mut self.linked.program.records;
            if let Some((fields, layout)) = lay_out(&members, is_union, (packing, limit), records) {
                let record = &mut records[id.index()];
                (record.fields, record.layout) = (fields, Some(layout));
            }
        }
        Ok(Type::Record(id))
    }

    fn members(&mut self, declarations: &[Node<StructDeclaration>]) -> Lowered<Vec<Member>> {
        let mut fields = Vec::new();
        for declaration in declarations {
            let StructDeclaration::Field(field) = &declaration.node else {
                continue;
            };
            let base = self.member_base(&field.node.specifiers)?;
            if let (Type::Record(id), []) = (&base.ty, &field.node.declarators[..])
                && self.linked.program.records[id.index()].tag.is_none()
&& field.node.specifiers.iter().any(|each| matches!(&each.node, SpecifierQualifier::TypeSpecifier(ty) if matches!(ty.node, TypeSpecifier::Struct(_))))
            {
                if base.packing != Packing::default() {
                    return self.refuse("an attribute of an anonymous member", field.span);
                }
                fields.push(Member {
                    name: None,
                    ty: base.ty.clone(),
                    width: None,
                    packing: base.packing,
                });
            }
            for member in &field.node.declarators {
                let declarator = member.node.declarator.as_ref();
                let declared = self.derive(base.clone(), declarator)?;
                self.note_spelling(&declared, true, member.span);
                let width = member
                    .node
                    .bit_width
                    .as_ref()
                    .map(|width| self.constant(width));
                // The parser drops the attributes of a bit-field without a name.
                if declarator.is_none()
                    && self.unit.text[member.span.start..member.span.end].contains("__attribute")
                {
                    return self.refuse("an attribute of a bit-field", member.span);
                }
                let name = declarator.and_then(|declarator| declarator::name(&declarator.node));
                fields.push(Member {
                    name: name.map(str::to_owned),
                    ty: declared.ty,
                    width: width.transpose()?.map(|width| width as u64),
                    packing: declared.packing,
                });
            }
        }
        Ok(fields)
    }

    /// The positions of the fields that lead to the member `name`, through anonymous members.
    pub(super) fn member_path(&self, record: RecordId, name: &str) -> Option<Vec<usize>> {
        let record = &self.linked.program.records[record.index()];
        record.layout?;
        record
            .fields
            .iter()
            .enumerate()
            .find_map(|(index, field)| match (&field.name, &field.ty) {
                (Some(own), _) => (own == name).then(|| vec![index]),
                (None, Type::Record(inner)) => {
                    Some([vec![index], self.member_path(*inner, name)?].concat())
                }
                (None, _) => None,
            })
    }

    pub(super) fn is_last_member(&mut self, member: &MemberExpression) -> Lowered<bool> {
        let owner = super::declarator::decayed(self.type_of(&member.expression)?);
        let Type::Record(id) = (if let Type::Pointer(pointee) = &owner {
            &**pointee
        } else {
            &owner
        }) else {
            return Ok(false);
        };
        let last = self.linked.program.records[id.index()].fields.last();
        Ok(last.is_some_and(|field| field.name.as_ref() == Some(&member.identifier.node.name)))
    }

    /// A member, with its offset from the start of `ty`.
    pub(super) fn member(&self, ty: &Type, name: &str) -> Option<Field> {
        let mut found = Field {
            name: None,
            ty: ty.clone(),
            offset: 0,
            bit_field: None,
        };
        let Type::Record(outermost) = *ty else {
            return None;
        };
        for index in self.member_path(outermost, name)? {
            let Type::Record(record) = found.ty else {
                return None;
            };
            let field = self.linked.program.records[record.index()].fields[index].clone();
            let offset = found.offset + field.offset;
            found = Field { offset, ..field };
        }
        Some(found)
    }

    /// gcc gives an enum the type `unsigned int` unless one of its values is negative.
    pub(super) fn enumeration(&mut self, enumeration: &Node<EnumType>) -> Lowered<Type> {
        let tag = enumeration
            .node
            .identifier
            .as_ref()
            .map(|tag| &tag.node.name);
        if enumeration.node.enumerators.is_empty() {
            return Ok(tag
                .and_then(|tag| self.tag(tag))
                .unwrap_or(Type::Opaque("an enum that is used before its definition")));
        }
        let (mut next, mut int) = (0, Int::U32);
        for enumerator in &enumeration.node.enumerators {
            if let Some(expression) = &enumerator.node.expression {
                next = self.constant(expression)?;
            }
            let Ok(value) = i32::try_from(next) else {
                return self.refuse("an enumerator that is not an int", enumerator.span);
            };
            self.declare(
                &enumerator.node.identifier.node.name,
                Symbol::Enumerator(value),
            );
            int = if value < 0 { Int::I32 } else { int };
            next += 1;
        }
        self.scope()
            .tags
            .extend(tag.map(|tag| (tag.clone(), Type::Int(int))));
        Ok(Type::Int(int))
    }
}
