//! The nodes of lists and trees.

use proofmark_ir::{Program, Scalar, Type};
use serde::{Deserialize, Serialize};

use crate::element::number;
use crate::interface::listed;

/// The struct that a list or a tree is made of.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Node {
    pub tag: String,
    pub size: u64,
    pub shape: Shape,
    /// The numeric fields.
    pub fields: Vec<Field>,
    /// `next`; `next` and `prev`; or `left` and `right`.
    pub links: Vec<Field>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Shape {
    List,
    Dlist,
    Tree,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    pub ty: Scalar,
    pub offset: u64,
}

impl Node {
    pub(crate) fn of(
        program: &Program,
        ty: &Type,
        shape: Shape,
        links: &[&String],
    ) -> Result<Self, String> {
        let no_struct = "does not point to a plain struct that the reference defines, \
                         as a list or a tree must; change its type or its description";
        let record = match ty {
            Type::Record(id) => &program.records[id.index()],
            _ => return Err(no_struct.into()),
        };
        let (Some(tag), Some(layout), false) = (&record.tag, record.layout, record.is_union) else {
            return Err(no_struct.into());
        };
        let link = |&name: &&String| {
            let own = Type::pointer(ty.clone());
            let pointers = || record.fields.iter().filter(|field| field.ty == own);
            let found = pointers().find(|field| field.name.as_ref() == Some(name));
            let offset = found.map(|field| field.offset).ok_or_else(|| {
                let known = listed(pointers().flat_map(|field| &field.name));
                format!(
                    "points to `struct {tag}`, which has no link `{name}`; name one it has: {known}"
                )
            })?;
            Ok(Field {
                name: name.clone(),
                ty: Scalar::Pointer,
                offset,
            })
        };
        let links = links.iter().map(link).collect::<Result<Vec<_>, String>>()?;
        let mut fields = Vec::new();
        for field in &record.fields {
            let name = field.name.clone().unwrap_or_default();
            if links.iter().all(|link| link.name != name) {
                let ty = number(&field.ty).ok_or_else(|| {
                    format!(
                        "points to `struct {tag}`, whose field `{name}` is neither a number nor a \
                         described link; describe it, or take it out of the struct"
                    )
                })?;
                let offset = field.offset;
                fields.push(Field { name, ty, offset });
            }
        }
        Ok(Self {
            tag: tag.clone(),
            size: layout.size,
            shape,
            fields,
            links,
        })
    }

    /// Whether a type has exactly this layout. Its tag does not matter.
    pub(crate) fn is(&self, program: &Program, ty: &Type) -> bool {
        let links: Vec<_> = self.links.iter().map(|link| &link.name).collect();
        Self::of(program, ty, self.shape, &links)
            .is_ok_and(|other| other.size == self.size && other.members().eq(self.members()))
    }

    /// The numeric fields, followed by the links.
    pub fn members(&self) -> impl Iterator<Item = &Field> {
        self.fields.iter().chain(&self.links)
    }

    /// How many links lead away from the root. They come first in `links`.
    pub fn children(&self) -> usize {
        if self.shape == Shape::Tree { 2 } else { 1 }
    }

    /// The struct, in C.
    pub fn definition(&self) -> String {
        let mut members: Vec<_> = self.members().collect();
        members.sort_by_key(|member| member.offset);
        let declare = |member: &&Field| match member.ty {
            Scalar::Pointer => format!("struct {} *{}; ", self.tag, member.name),
            ty => format!("{} {}; ", ty.name(), member.name),
        };
        let members: String = members.iter().map(declare).collect();
        format!("struct {} {{ {members}}}", self.tag)
    }
}
