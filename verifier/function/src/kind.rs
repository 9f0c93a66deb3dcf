//! The kind of a parameter or a result, from its type in the reference and its description.

use proofmark_ir::{Length, Program, Scalar, Type};
use proofmark_model::settings::{ByteClass, Description};
use serde::{Deserialize, Serialize};

use crate::element::number;
use crate::{Element, Node, Shape};

/// Lengths and ranges are C expressions. Only a node's links have the type `Scalar::Pointer`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    Scalar(Scalar),
    /// A result of which only the sign counts.
    Sign(Scalar),
    /// One struct of numbers, by value or behind a pointer.
    Struct {
        element: Element,
        is_pointer: bool,
    },
    Array {
        element: Element,
        length: String,
        range: Option<(String, String)>,
    },
    Matrix {
        element: Scalar,
        layout: Layout,
        rows: String,
        columns: String,
        range: Option<(String, String)>,
    },
    String {
        element: Scalar,
        max_length: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        class: Option<ByteClass>,
    },
    /// Pointers to strings, and then a null pointer.
    Strings {
        element: Scalar,
        /// The most strings, and the most bytes in each.
        limits: Option<(String, String)>,
        class: Option<ByteClass>,
    },
    Nodes(Node),
    /// An argument that may be null. The inner kind is a pointer that is otherwise never null.
    Optional(Box<Kind>),
    /// A result that is null, or points into the argument at this position.
    Into {
        position: usize,
        /// The declaration of the pointer's target in C, for messages.
        target: String,
    },
}

/// How a matrix lies in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Layout {
    /// `int **m`: an array of pointers, and a separate array for each row.
    Rows,
    /// `int *m`: the rows, one after the other.
    Flat,
    /// `int m[rows][columns]`, which lies in memory as `Flat` does.
    Variable,
    /// `int m[HEIGHT][WIDTH]`, where the height is 0 if it is left out. A smaller matrix lies in the top left corner, and
    /// the other cells are uninitialized.
    Fixed { height: u64, width: u64 },
}

impl Layout {
    /// The rows and the columns of the array that holds a matrix of this size.
    pub(crate) fn capacity(self, rows: usize, columns: usize) -> [usize; 2] {
        match self {
            Self::Fixed { height, width } => [rows.max(height as usize), width as usize],
            _ => [rows, columns],
        }
    }

    /// The layout and the element of a matrix whose pointer has this target.
    fn of(target: &Type, height: u64) -> Option<(Self, Scalar)> {
        Some(match target {
            Type::Pointer(element) => (Self::Rows, number(element)?),
            &Type::Array(ref element, Length::Fixed(width @ 1..)) => {
                (Self::Fixed { height, width }, number(element)?)
            }
            Type::Array(element, Length::Variable(_)) => (Self::Variable, number(element)?),
            _ => (Self::Flat, number(target)?),
        })
    }
}

const CHANGE: &str = "change its type or its description";

fn character(ty: &Type) -> Option<Scalar> {
    number(ty).filter(|element| element.size() == 1)
}

fn pointee(ty: &Type) -> Option<&Type> {
    match ty {
        Type::Pointer(target) => Some(target),
        _ => None,
    }
}

impl Kind {
    /// The kind of a parameter, or of a result that is neither `into` nor `sign`. `height` is the length with which it
    /// is declared as an array, or 0. An error is the end of a sentence whose subject is the parameter or the result.
    pub(crate) fn of(
        program: &Program,
        ty: &Type,
        height: u64,
        description: Option<&Description>,
    ) -> Result<Self, String> {
        let Some(description) = description else {
            return Self::undescribed(program, ty);
        };
        if let Description::Into { .. } | Description::Sign = description {
            return Err(format!(
                "cannot be `{description}`, which describes only a result; change its description"
            ));
        }
        let target = pointee(ty).ok_or("is not a pointer; remove this key")?;
        let nodes = |shape, links: &[&String]| Node::of(program, target, shape, links);
        Ok(match description {
            Description::Array { length, range } => Self::Array {
                element: Element::of(program, target).map_err(|what| match target {
                    Type::Record(_) => format!("points to {what}; {CHANGE}"),
                    _ => format!("does not point to numbers, as an `array` must; {CHANGE}"),
                })?,
                length: length.clone(),
                range: range.clone(),
            },
            Description::Matrix {
                rows,
                columns,
                range,
            } => {
                let (layout, element) = Layout::of(target, height).ok_or_else(|| {
                    format!("does not point to rows of numbers, as a `matrix` must; {CHANGE}")
                })?;
                Self::Matrix {
                    element,
                    layout,
                    rows: rows.clone(),
                    columns: columns.clone(),
                    range: range.clone(),
                }
            }
            Description::String { max_length, class } => Self::String {
                element: character(target).ok_or_else(|| {
                    format!("does not point to `char`, as a `string` must; {CHANGE}")
                })?,
                max_length: max_length.clone(),
                class: class.clone(),
            },
            Description::Strings { limits, class } => Self::Strings {
                element: (pointee(target).and_then(character))
                    .ok_or_else(|| format!("is not a `char **`, as `strings` must be; {CHANGE}"))?,
                limits: limits.clone(),
                class: class.clone(),
            },
            Description::Optional(inner) => {
                match Self::of(program, ty, height, inner.as_deref())? {
                    nullable @ (Self::Nodes(_) | Self::Optional(_)) => nullable,
                    inner => Self::Optional(Box::new(inner)),
                }
            }
            Description::List { next } => Self::Nodes(nodes(Shape::List, &[next])?),
            Description::Dlist { next, prev } => Self::Nodes(nodes(Shape::Dlist, &[next, prev])?),
            Description::Tree { left, right } => Self::Nodes(nodes(Shape::Tree, &[left, right])?),
            Description::Into { .. } | Description::Sign => unreachable!("they were refused"),
        })
    }

    fn undescribed(program: &Program, ty: &Type) -> Result<Self, String> {
        let is_pointer = pointee(ty).is_some();
        match (Element::of(program, pointee(ty).unwrap_or(ty)), ty) {
            (Ok(element @ Element::Struct(_)), _) => Ok(Self::Struct {
                element,
                is_pointer,
            }),
            _ if is_pointer => Err("is a pointer; add this key to say what it points to, \
                                    such as \"array(n)\", \"string\" or \"list(next)\""
                .into()),
            (Ok(Element::Number(ty)), _) => Ok(Self::Scalar(ty)),
            (Err(what), Type::Record(_)) => Err(format!(
                "is {what}; change the function to use a plain struct of numbers"
            )),
            _ => Err("is neither a number nor a pointer, or is a `long double`; \
                      change the function to use integers, `float`, `double` or pointers"
                .into()),
        }
    }

    /// Whether a program's type is exactly the one that this kind lays out in memory.
    pub(crate) fn is(&self, program: &Program, ty: &Type) -> bool {
        match (self.present(), pointee(ty)) {
            (Self::Scalar(scalar) | Self::Sign(scalar), _) => number(ty) == Some(*scalar),
            (
                Self::Struct {
                    element,
                    is_pointer,
                },
                target,
            ) => *is_pointer == target.is_some() && element.is(program, target.unwrap_or(ty)),
            (Self::Array { element, .. }, Some(target)) => element.is(program, target),
            (
                &Self::Matrix {
                    element, layout, ..
                },
                Some(target),
            ) => Layout::of(target, 0).is_some_and(|(other, own)| {
                own == element
                    && match (layout, other) {
                        (Layout::Fixed { width, .. }, Layout::Fixed { width: own, .. }) => {
                            own == width
                        }
                        (Layout::Fixed { .. }, Layout::Variable) => true,
                        _ => other == layout,
                    }
            }),
            (Self::String { element, .. }, Some(target)) => number(target) == Some(*element),
            (Self::Strings { element, .. }, Some(target)) => {
                pointee(target).and_then(number) == Some(*element)
            }
            (Self::Nodes(node), Some(target)) => node.is(program, target),
            (Self::Into { .. }, Some(_)) => true,
            _ => false,
        }
    }

    /// The kind of the value when it is not null.
    pub fn present(&self) -> &Self {
        match self {
            Self::Optional(inner) => inner,
            _ => self,
        }
    }

    pub fn is_pointer(&self) -> bool {
        match self {
            Self::Scalar(_) | Self::Sign(_) => false,
            Self::Struct { is_pointer, .. } => *is_pointer,
            _ => true,
        }
    }

    /// Whether it is a struct that is passed or returned by value. The IR passes its address.
    pub fn is_struct_value(&self) -> bool {
        matches!(self, Self::Struct { is_pointer, .. } if !is_pointer)
    }

    /// What a struct, an array or a matrix holds.
    pub fn element(&self) -> Option<Element> {
        match self.present() {
            Self::Struct { element, .. } | Self::Array { element, .. } => Some(element.clone()),
            Self::Matrix { element, .. } => Some(Element::Number(*element)),
            _ => None,
        }
    }

    pub fn node(&self) -> Option<&Node> {
        match self {
            Self::Nodes(node) => Some(node),
            _ => None,
        }
    }

    /// Whether both are matrices, or both lists of strings, that lie in memory in the same way.
    pub fn has_rows_like(&self, other: &Self) -> bool {
        let rows = |kind: &Self| match *kind.present() {
            Self::Matrix {
                element, layout, ..
            } => Some((element, Some(layout))),
            Self::Strings { element, .. } => Some((element, None)),
            _ => None,
        };
        rows(self).is_some() && rows(self) == rows(other)
    }

    pub(crate) fn declare(&self, name: &str) -> String {
        self.declare_with("", name)
    }

    /// Declares a variable through which nothing can be written.
    pub(crate) fn declare_const(&self, name: &str) -> String {
        format!("const {}", self.declare_with("const ", name))
    }

    /// `qualifier` follows each `*`.
    fn declare_with(&self, qualifier: &str, name: &str) -> String {
        let pointer = format!("*{qualifier}{name}");
        let (element, declarator) = match self {
            Self::Optional(inner) => return inner.declare_with(qualifier, name),
            Self::Nodes(node) => return format!("struct {} {pointer}", node.tag),
            Self::Into { target, .. } => return format!("{target}{pointer}"),
            Self::Struct { element, .. } if !self.is_pointer() => return element.declare(name),
            Self::Struct { element, .. } | Self::Array { element, .. } => {
                return element.declare(&pointer);
            }
            Self::Scalar(ty) | Self::Sign(ty) => (ty, name.to_owned()),
            Self::String { element, .. } => (element, pointer),
            Self::Strings { element, .. } => (element, format!("*{qualifier}{pointer}")),
            Self::Matrix {
                element,
                layout,
                columns,
                ..
            } => {
                let rows = format!("{name}[{}]", qualifier.trim());
                let declarator = match layout {
                    Layout::Rows => format!("*{qualifier}{pointer}"),
                    Layout::Flat => pointer,
                    Layout::Variable => format!("{rows}[{columns}]"),
                    Layout::Fixed { width, .. } => format!("{rows}[{width}]"),
                };
                (element, declarator)
            }
        };
        format!("{} {declarator}", element.name())
    }
}
