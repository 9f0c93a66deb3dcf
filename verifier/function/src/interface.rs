//! A function's parameters and result, from the reference's types and the `[function]` table.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use proofmark_ir::{Function, FunctionId, Program, Scalar, Type};
use proofmark_model::settings::{self, Description};
use serde::{Deserialize, Serialize};

use crate::{Element, Kind, Layout};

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
        let parameters = parameters(reference, function, &settings.args, |key, what| {
            mistake(key, what)
        })?;
        let result = match (&function.signature.result, &settings.returns) {
            (Type::Void, None) => None,
            (ty, returns) => Some(
                result(reference, ty, returns.as_ref(), &parameters)
                    .map_err(|what| mistake("returns", format!("the result {what}")))?,
            ),
        };
        Ok(Self {
            name: name.clone(),
            result,
            parameters,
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
        let hidden = usize::from(self.returns_a_struct());
        let same = function.parameters.len() == self.parameters.len() + hidden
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

    /// Whether the result is a struct by value. The IR then passes its address before the other arguments.
    pub fn returns_a_struct(&self) -> bool {
        self.result.as_ref().is_some_and(Kind::is_struct_value)
    }

    /// Whether the function takes ownership of this argument, which is then left out of the result.
    pub fn consumes(&self, parameter: &Parameter) -> bool {
        let takes_over = |result: &Kind| {
            result.is_pointer() && !matches!(result, Kind::Into { .. } | Kind::Struct { .. })
        };
        self.result.as_ref().is_some_and(takes_over) && matches!(parameter.kind, Kind::Nodes(_))
    }

    /// The kinds of the parameters and the result.
    pub(crate) fn kinds(&self) -> impl Iterator<Item = &Kind> {
        let parameters = self.parameters.iter().map(|parameter| &parameter.kind);
        parameters.chain(&self.result)
    }

    /// The structs that its types need, in C, each after those that it contains.
    pub fn definitions(&self) -> Vec<String> {
        let tested = self.claim.iter().flat_map(|claim| claim.tested.kinds());
        let mut definitions = Vec::new();
        for kind in tested.chain(self.kinds()) {
            let element = kind.element();
            let structs = element.iter().flat_map(Element::structs);
            let own = structs.map(|record| record.definition());
            for definition in own.chain(kind.node().map(|node| node.definition())) {
                if !definitions.contains(&definition) {
                    definitions.push(definition);
                }
            }
        }
        definitions
    }

    /// The parameter list, in C. A property's parameters are `const`, so that gcc rejects `=`
    /// written for `==`.
    pub(crate) fn declarations(&self) -> String {
        let declare = |Parameter { name, kind }: &Parameter| match self.claim {
            None => kind.declare(name),
            Some(_) => kind.declare_const(name),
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
    descriptions: &BTreeMap<String, Description>,
    mistake: impl Fn(&str, String) -> String,
) -> Result<Vec<Parameter>, String> {
    let parameter = |(name, ty): (&String, &Type)| {
        let declared = (function.declared_lengths.iter()).find(|(own, _)| own == name);
        let height = declared.map_or(0, |(_, length)| *length);
        let kind = Kind::of(program, ty, height, descriptions.get(name))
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

/// The kind of the result. An error is the end of a sentence whose subject is the result.
fn result(
    program: &Program,
    ty: &Type,
    returns: Option<&Description>,
    parameters: &[Parameter],
) -> Result<Kind, String> {
    match (returns, ty) {
        // Any pointer result may be null.
        (Some(Description::Optional(inner)), Type::Pointer(_)) => {
            result(program, ty, inner.as_deref(), parameters)
        }
        (Some(Description::Sign), &Type::Int(int)) => Ok(Kind::Sign(Scalar::Int(int))),
        (Some(Description::Sign), _) => {
            Err("is not an integer, as a `sign` must be; remove this key".into())
        }
        (Some(Description::Into { .. }), _) if !matches!(ty, Type::Pointer(_)) => {
            Err("is not a pointer; remove this key".into())
        }
        (Some(Description::Into { argument }), Type::Pointer(target)) => {
            let is_named = |own: &Parameter| own.name == *argument && own.kind.is_pointer();
            let position = parameters.iter().position(is_named).ok_or_else(|| {
                let pointers = parameters.iter().filter(|own| own.kind.is_pointer());
                let known = listed(pointers.map(|own| &own.name));
                format!("cannot point into `{argument}`; name a parameter that is a pointer: {known}")
            })?;
            let own = &parameters[position].kind;
            let target = match Element::of(program, target) {
                Ok(element @ Element::Number(_)) => element.declare(""),
                _ if own.is(program, ty) => {
                    own.declare("").strip_suffix('*').unwrap_or("void ").into()
                }
                _ => "void ".into(),
            };
            Ok(Kind::Into { position, target })
        }
        _ => match Kind::of(program, ty, 0, returns)? {
            Kind::Matrix {
                layout: Layout::Variable | Layout::Fixed { .. },
                ..
            } => Err("points to an array; return a pointer to the rows' pointers, or to the first number".into()),
            kind => Ok(kind),
        },
    }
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
