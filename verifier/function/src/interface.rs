//! A function's parameters and result, from the reference's types and the `[function]` table.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use proofmark_ir::{Function, FunctionId, Program, Scalar, Type};
use proofmark_model::settings::{self, Pointer};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Interface {
    pub name: String,
    /// `None` for `void`.
    pub result: Option<Kind>,
    pub parameters: Vec<Parameter>,
    pub requires: Option<String>,
    /// Set if this is the interface of a property. `name` is then the property's name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub claim: Option<Box<Claim>>,
}

/// What a property asserts about the function under test.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub ensures: String,
    pub tested: Interface,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parameter {
    pub name: String,
    pub kind: Kind,
}

/// The kind of a parameter or a result. Only a node's links have the type `Scalar::Pointer`.
/// Lengths and ranges are C expressions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    Scalar(Scalar),
    Array {
        element: Scalar,
        length: String,
        range: Option<(String, String)>,
    },
    String {
        element: Scalar,
        max_length: Option<String>,
    },
    Nodes(Node),
}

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

/// Formats the message for a teacher's mistake under a key of `[function]`.
pub fn mistake(key: &str, what: impl Display) -> String {
    format!("assignment.toml: `function.{key}`: {what}")
}

/// Formats the message for a teacher's mistake under a key of the `[[property]]` with this name.
pub fn property_mistake(name: &str, key: &str, what: impl Display) -> String {
    format!("assignment.toml: property `{name}`: `{key}`: {what}")
}

impl Interface {
    /// Derives the interface from the reference and the settings. An error describes the teacher's
    /// mistake.
    pub fn of(reference: &Program, settings: &settings::Function) -> Result<Self, String> {
        let name = &settings.name;
        if name == "main" {
            let what = "`main` is a whole program; remove the [function] table";
            return Err(mistake("name", what));
        }
        let Some(id) = reference.find(name) else {
            let defined = listed(reference.functions.iter().map(|function| &function.name));
            let what = format!("the reference defines no `{name}`; name one it does: {defined}");
            return Err(mistake("name", what));
        };
        let function = reference.function(id);
        let names = &function.parameter_names;
        if let Some(unknown) = settings.args.keys().find(|key| !names.contains(key)) {
            let known = listed(names);
            let what = format!("`{name}` has no parameter `{unknown}`; name one it has: {known}");
            return Err(mistake("args", what));
        }
        let result = match (&function.signature.result, &settings.returns) {
            (Type::Void, None) => None,
            (ty, returns) => Some(
                Kind::of(reference, ty, returns.as_ref())
                    .map_err(|what| mistake("returns", format!("the result {what}")))?,
            ),
        };
        Ok(Self {
            name: name.clone(),
            result,
            parameters: parameters(reference, function, &settings.args, |key, what| {
                mistake(key, what)
            })?,
            requires: settings.requires.clone(),
            claim: None,
        })
    }

    /// Formats the message for a teacher's mistake under a key of this interface's table, which is
    /// `[function]` or a `[[property]]`.
    pub fn mistake(&self, key: &str, what: impl Display) -> String {
        match self.claim {
            Some(_) => property_mistake(&self.name, key, what),
            None => mistake(key, what),
        }
    }

    /// Finds the function in a program, and checks that its types and node layouts match the
    /// interface exactly.
    pub fn find(&self, program: &Program) -> Result<FunctionId, String> {
        let missing = || format!("no definition of `{}`", self.name);
        let id = program.find(&self.name).ok_or_else(missing)?;
        let function = program.function(id);
        let types = parameter_types(function);
        let mut pairs = self.parameters.iter().zip(types);
        let same = function.parameters.len() == self.parameters.len()
            && types.len() == self.parameters.len()
            && pairs.all(|(parameter, ty)| parameter.kind.is(program, ty))
            && match (&self.result, &function.signature.result) {
                (Some(kind), ty) => kind.is(program, ty),
                (None, ty) => *ty == Type::Void,
            };
        same.then_some(id).ok_or_else(|| {
            let line = program.line(function.at);
            format!("types that are not exactly those of `{self}`, at {line}")
        })
    }

    /// Whether the function takes ownership of this argument, which is then left out of the result.
    pub fn consumes(&self, parameter: &Parameter) -> bool {
        let returns_a_pointer = self.result.as_ref().is_some_and(Kind::is_pointer);
        returns_a_pointer && matches!(parameter.kind, Kind::Nodes(_))
    }

    /// The parameter list, in C. A property's parameters are `const`, so that gcc rejects `=`
    /// written for `==`.
    pub(crate) fn declarations(&self) -> String {
        let declare = |Parameter { name, kind }: &Parameter| match (&self.claim, kind) {
            (None, _) => kind.declare(name),
            (Some(_), Kind::Scalar(_)) => format!("const {}", kind.declare(name)),
            (Some(_), _) => format!("const {}", kind.declare(&format!("const {name}"))),
        };
        match &self.parameters[..] {
            [] => "void".into(),
            all => all.iter().map(declare).collect::<Vec<_>>().join(", "),
        }
    }
}

/// The prototype, in C.
impl Display for Interface {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let declarator = format!("{}({})", self.name, self.declarations());
        match &self.result {
            Some(kind) => f.write_str(&kind.declare(&declarator)),
            None => write!(f, "void {declarator}"),
        }
    }
}

/// Describes the parameters of `function`. `mistake` formats an error from a key and a problem.
pub(crate) fn parameters(
    program: &Program,
    function: &Function,
    pointers: &BTreeMap<String, Pointer>,
    mistake: impl Fn(&str, String) -> String,
) -> Result<Vec<Parameter>, String> {
    let parameter = |(name, ty): (&String, &Type)| {
        let kind = Kind::of(program, ty, pointers.get(name))
            .map_err(|what| mistake(&format!("args.{name}"), format!("`{name}` {what}")))?;
        let name = name.clone();
        Ok(Parameter { name, kind })
    };
    let names = function.parameter_names.iter();
    names
        .zip(parameter_types(function))
        .map(parameter)
        .collect()
}

fn parameter_types(function: &Function) -> &[Type] {
    function.signature.parameters.as_deref().unwrap_or_default()
}

pub(crate) fn listed<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    let quoted: Vec<_> = names.into_iter().map(|name| format!("`{name}`")).collect();
    match quoted.is_empty() {
        true => "there is none".into(),
        false => quoted.join(", "),
    }
}

fn number(ty: &Type) -> Option<Scalar> {
    ty.scalar()
        .filter(|scalar| matches!(scalar, Scalar::Int(_) | Scalar::Float(_)))
}

impl Kind {
    /// An error is the end of a sentence whose subject is the parameter or the result.
    fn of(program: &Program, ty: &Type, pointer: Option<&Pointer>) -> Result<Self, String> {
        let (target, pointer) = match (ty, pointer) {
            (Type::Pointer(target), Some(pointer)) => (&**target, pointer),
            (Type::Pointer(_), None) => {
                return Err("is a pointer; add this key to say what it points to, \
                            such as \"array(n)\", \"string\" or \"list(next)\""
                    .into());
            }
            (_, Some(_)) => return Err("is not a pointer; remove this key".into()),
            (_, None) => {
                let what = "is neither a number nor a pointer, or is a `long double`; \
                            change the function to use integers, `float`, `double` or pointers";
                return number(ty).map(Self::Scalar).ok_or_else(|| what.into());
            }
        };
        let nodes = |shape, links: &[&String]| Node::of(program, target, shape, links);
        Ok(match pointer {
            Pointer::Array { length, range } => Self::Array {
                element: number(target).ok_or(
                    "does not point to numbers, as an `array` must; change its type or its description",
                )?,
                length: length.clone(),
                range: range.clone(),
            },
            Pointer::String { max_length } => Self::String {
                element: number(target).filter(|element| element.size() == 1).ok_or(
                    "does not point to `char`, as a `string` must; change its type or its description",
                )?,
                max_length: max_length.clone(),
            },
            Pointer::List { next } => Self::Nodes(nodes(Shape::List, &[next])?),
            Pointer::Dlist { next, prev } => Self::Nodes(nodes(Shape::Dlist, &[next, prev])?),
            Pointer::Tree { left, right } => Self::Nodes(nodes(Shape::Tree, &[left, right])?),
        })
    }

    fn is(&self, program: &Program, ty: &Type) -> bool {
        match (self, ty) {
            (Self::Scalar(scalar), _) => number(ty) == Some(*scalar),
            (Self::Array { element, .. } | Self::String { element, .. }, Type::Pointer(target)) => {
                number(target) == Some(*element)
            }
            (Self::Nodes(node), Type::Pointer(target)) => {
                let links: Vec<_> = node.links.iter().map(|link| &link.name).collect();
                Node::of(program, target, node.shape, &links).is_ok_and(|other| {
                    other.size == node.size && other.members().eq(node.members())
                })
            }
            _ => false,
        }
    }

    /// The type of the value that is passed or returned.
    pub fn scalar(&self) -> Scalar {
        match self {
            Self::Scalar(scalar) => *scalar,
            _ => Scalar::Pointer,
        }
    }

    pub fn is_pointer(&self) -> bool {
        self.scalar() == Scalar::Pointer
    }

    pub(crate) fn declare(&self, name: &str) -> String {
        match self {
            Self::Scalar(scalar) => format!("{} {name}", scalar.name()),
            Self::Array { element, .. } | Self::String { element, .. } => {
                format!("{} *{name}", element.name())
            }
            Self::Nodes(node) => format!("struct {} *{name}", node.tag),
        }
    }
}

impl Node {
    fn of(program: &Program, ty: &Type, shape: Shape, links: &[&String]) -> Result<Self, String> {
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
