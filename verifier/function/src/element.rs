//! The plain data that an array or a struct holds: numbers, and structs of numbers.
//!
//! A value is stored flat, as its numbers in the order of [`Element::numbers`]. Padding is no part of a value.

use proofmark_ir::{Int, Length, Program, RecordId, Scalar, Type};
use serde::{Deserialize, Serialize};

use crate::Field;

/// The most numbers in one struct.
const MAX_NUMBERS: usize = 1024;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Element {
    /// What a `void *` points to.
    Byte,
    Struct(Struct),
    /// A member of a struct that is an array, and its length.
    Array(Box<Element>, u64),
    #[serde(untagged)]
    Number(Scalar),
}

/// A struct without pointers. It has a tag, an alias from a `typedef`, or both.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Struct {
    tag: Option<String>,
    pub(crate) alias: Option<String>,
    size: u64,
    pub(crate) members: Vec<Member>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Member {
    pub name: String,
    offset: u64,
    pub element: Element,
}

/// A notation for values, such as JSON.
pub(crate) trait Notation: Sized {
    fn number(ty: Scalar, bits: u64) -> Self;
    fn list(items: Vec<Self>) -> Self;
    fn table(entries: Vec<(&str, Self)>) -> Self;
}

pub(crate) fn number(ty: &Type) -> Option<Scalar> {
    ty.scalar()
        .filter(|scalar| matches!(scalar, Scalar::Int(_) | Scalar::Float(_)))
}

impl Element {
    /// An error is a noun phrase that names the type and its problem.
    pub fn of(program: &Program, ty: &Type) -> Result<Self, String> {
        match ty {
            Type::Void => Ok(Self::Byte),
            Type::Record(id) => Struct::of(program, *id).map(Self::Struct),
            _ => number(ty)
                .map(Self::Number)
                .ok_or_else(|| "neither a number nor a struct of numbers".into()),
        }
    }

    /// Whether a type has the same numbers, with the same names and in the same places. The name of a struct does not
    /// matter.
    pub(crate) fn is(&self, program: &Program, ty: &Type) -> bool {
        match (self, Self::of(program, ty)) {
            (Self::Byte, Ok(Self::Number(Scalar::Int(Int::I8 | Int::U8)))) => true,
            (Self::Number(_), Ok(Self::Byte)) | (_, Err(_)) => false,
            (_, Ok(other)) => other.size() == self.size() && other.numbers() == self.numbers(),
        }
    }

    pub fn size(&self) -> u64 {
        match self {
            Self::Byte => 1,
            Self::Struct(record) => record.size,
            Self::Array(element, length) => element.size() * length,
            Self::Number(ty) => ty.size(),
        }
    }

    fn align(&self) -> u64 {
        let sizes = self.numbers().into_iter().map(|field| field.ty.size());
        sizes.max().unwrap_or(1)
    }

    /// How many numbers it holds. That is at least one.
    pub fn width(&self) -> usize {
        match self {
            Self::Byte | Self::Number(_) => 1,
            Self::Struct(record) => (record.members.iter())
                .map(|member| member.element.width())
                .sum(),
            Self::Array(element, length) => element.width().saturating_mul(*length as usize),
        }
    }

    /// Its numbers. The name of each is its path from the element, such as `.corner.x` or `.v[2]`.
    pub fn numbers(&self) -> Vec<Field> {
        let inside = |element: &Self, prefix: String, start: u64| {
            (element.numbers().into_iter()).map(move |field| Field {
                name: prefix.clone() + &field.name,
                offset: start + field.offset,
                ty: field.ty,
            })
        };
        let only = |ty| {
            let (name, offset) = (String::new(), 0);
            vec![Field { name, ty, offset }]
        };
        match self {
            Self::Byte => only(Scalar::Int(Int::U8)),
            Self::Number(ty) => only(*ty),
            Self::Struct(record) => (record.members.iter())
                .flat_map(|it| inside(&it.element, format!(".{}", it.name), it.offset))
                .collect(),
            Self::Array(element, length) => (0..*length)
                .flat_map(|index| inside(element, format!("[{index}]"), index * element.size()))
                .collect(),
        }
    }

    /// The offset and the type of each number in an endless array of such elements.
    pub fn places(&self) -> impl Iterator<Item = (u64, Scalar)> + use<> {
        let (numbers, size) = (self.numbers(), self.size());
        (0..).map(move |index: usize| {
            let field = &numbers[index % numbers.len()];
            (
                (index / numbers.len()) as u64 * size + field.offset,
                field.ty,
            )
        })
    }

    /// The types of its numbers, each once.
    pub fn types(&self) -> Vec<Scalar> {
        let mut types: Vec<_> = self.numbers().iter().map(|field| field.ty).collect();
        types.sort_unstable();
        types.dedup();
        types
    }

    /// Writes one element, from its numbers.
    pub(crate) fn write<N: Notation>(&self, mut numbers: &[u64]) -> N {
        match self {
            Self::Byte => N::number(Scalar::Int(Int::U8), numbers[0]),
            Self::Number(ty) => N::number(*ty, numbers[0]),
            Self::Array(element, _) => element.write_all(numbers),
            Self::Struct(record) => {
                let mut entries = Vec::new();
                for Member { name, element, .. } in &record.members {
                    let own;
                    (own, numbers) = numbers.split_at(element.width());
                    entries.push((name.as_str(), element.write(own)));
                }
                N::table(entries)
            }
        }
    }

    /// Writes an array of such elements.
    pub(crate) fn write_all<N: Notation>(&self, numbers: &[u64]) -> N {
        let elements = numbers.chunks_exact(self.width());
        N::list(elements.map(|own| self.write(own)).collect())
    }

    pub(crate) fn declare(&self, declarator: &str) -> String {
        match self {
            Self::Byte => format!("void {declarator}"),
            Self::Struct(record) => format!("{} {declarator}", record.name()),
            Self::Array(element, length) => element.declare(&format!("{declarator}[{length}]")),
            Self::Number(ty) => format!("{} {declarator}", ty.name()),
        }
    }

    /// The structs in it, each after those that it contains.
    pub(crate) fn structs(&self) -> Vec<&Struct> {
        match self {
            Self::Byte | Self::Number(_) => Vec::new(),
            Self::Array(element, _) => element.structs(),
            Self::Struct(record) => (record.members.iter())
                .flat_map(|member| member.element.structs())
                .chain([record])
                .collect(),
        }
    }

    /// The element of a struct's member. An array of `char` is refused, since it may be a string, whose bytes after the
    /// terminator must not count.
    fn of_member(program: &Program, ty: &Type) -> Result<Self, String> {
        match ty {
            Type::Array(..) if *ty.innermost() == Type::Int(Int::I8) => {
                Err("an array of `char`".into())
            }
            Type::Array(element, Length::Fixed(length @ 1..)) => Ok(Self::Array(
                Box::new(Self::of_member(program, element)?),
                *length,
            )),
            _ => Self::of(program, ty),
        }
    }
}

impl Struct {
    fn of(program: &Program, id: RecordId) -> Result<Self, String> {
        let record = &program.records[id.index()];
        let unnamed = || record.alias.is_none().then(|| format!("unnamed_{}", id.0));
        let mut own = Self {
            tag: record.tag.clone().or_else(unnamed),
            alias: record.alias.clone(),
            size: 0,
            members: Vec::new(),
        };
        let name = own.name();
        let (Some(layout), false) = (record.layout, record.is_union || record.fields.is_empty())
        else {
            return Err("a union, or a struct whose members are not known".into());
        };
        // The contract defines the struct again, without attributes, and must get the same layout.
        let unusual = || format!("`{name}`, which is packed or aligned, or has a bit-field");
        let (mut end, mut align, mut width) = (0_u64, 1, 0_usize);
        for field in &record.fields {
            let Some(member) = field.name.clone() else {
                return Err(format!("`{name}`, which has a member without a name"));
            };
            let element = Element::of_member(program, &field.ty)
                .map_err(|what| format!("`{name}`, whose member `{member}` is {what}"))?;
            width = width.saturating_add(element.width());
            if width > MAX_NUMBERS {
                return Err(format!("`{name}`, which holds over {MAX_NUMBERS} numbers"));
            }
            if field.offset != end.next_multiple_of(element.align()) {
                return Err(unusual());
            }
            (end, align) = (field.offset + element.size(), align.max(element.align()));
            own.members.push(Member {
                name: member,
                offset: field.offset,
                element,
            });
        }
        own.size = end.next_multiple_of(align);
        (own.size == layout.size).then_some(own).ok_or_else(unusual)
    }

    fn name(&self) -> String {
        let tagged = self.tag.as_ref().map(|tag| format!("struct {tag}"));
        self.alias.clone().or(tagged).unwrap_or_default()
    }

    /// The struct in C, without the final semicolon.
    pub(crate) fn definition(&self) -> String {
        let members = (self.members.iter()).map(|it| it.element.declare(&it.name) + "; ");
        let tag = self
            .tag
            .as_ref()
            .map_or(String::new(), |it| format!("{it} "));
        let body = format!("struct {tag}{{ {}}}", members.collect::<String>());
        match &self.alias {
            Some(alias) => format!("typedef {body} {alias}"),
            None => body,
        }
    }
}
