//! The C code that takes one call's arguments from the runtime, makes the call, and hands back what it left.
//!
//! It names the submission's types only through the submission's own declarations. So a struct may have another name,
//! and its members another order and other sizes.

use std::collections::BTreeSet;

use proofmark_ir::Scalar;

use crate::contract::identifiers;
use crate::{Clause, Contract, Element, Interface, Kind, Layout, Node, Parameter, RESULT};

const PROTOTYPES: &str = "\
void __proofmark_take_number(void *, unsigned long);
int __proofmark_take_flag(void);
void *__proofmark_take_array(unsigned long *);
void *__proofmark_take_structs(unsigned long *, const unsigned long *);
void *__proofmark_take_rows(unsigned long *, unsigned long);
void *__proofmark_take_nodes(const unsigned long *);
void *__proofmark_as_in_reference(const void *, unsigned long, const unsigned long *);
void __proofmark_measure(void **, unsigned long *);
void __proofmark_put_number(const void *, unsigned long);
void __proofmark_put_array(const void *, unsigned long);
void __proofmark_put_string(const void *);
void __proofmark_put_structs(const void *, unsigned long, const unsigned long *);
void __proofmark_put_rows(const void *, unsigned long, unsigned long);
void __proofmark_put_strings(const void *, unsigned long);
void __proofmark_put_nodes(const void *, const unsigned long *, int);
void __proofmark_call(void);";

/// The form of a float in `runtime.h`. That of an integer is 1 if it is signed, and else 0.
const FLOATING: &str = "2";

/// A parameter as a submission declares it, such as `a` and `const int *a`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Declared {
    pub name: String,
    pub declaration: String,
}

impl Contract {
    /// A header that must be linked in with the caller, if the result has lengths. It computes them from the addresses
    /// of the arguments.
    pub fn native_source(&self) -> Option<String> {
        let interface = &self.interface;
        let clauses = match interface.result {
            Some(Kind::Array { .. }) => &[Clause::Length(RESULT)][..],
            Some(Kind::Matrix { .. }) => &[Clause::Length(RESULT), Clause::Columns(RESULT)],
            _ => return None,
        };
        let argument = |(position, Parameter { kind, .. }): (usize, &Parameter)| {
            let (stars, ty) = match kind {
                Kind::Scalar(_) => ("*", kind.declare("*")),
                _ if kind.is_struct_value() => ("**", kind.declare("**")),
                _ => ("*", "void **".into()),
            };
            format!("{stars}({ty})__proofmark_in[{position}]")
        };
        let arguments = Vec::from_iter(interface.parameters.iter().enumerate().map(argument));
        let measure = |(index, clause): (usize, &Clause)| {
            let call = format!("{}({})", clause.name(), arguments.join(", "));
            format!(
                "__proofmark_n = {call};\n__proofmark_out[{index}] = __proofmark_n < 0 ? 0 : __proofmark_n;\n"
            )
        };
        Some(format!(
            "#pragma GCC system_header\n{}void __proofmark_measure(void **__proofmark_in, unsigned long *__proofmark_out) {{\n\
             long __proofmark_n;\n{}}}\n",
            self.source,
            clauses.iter().enumerate().map(measure).collect::<String>(),
        ))
    }
}

impl Interface {
    /// A header that calls the function. It fails to compile if the declared types are incompatible.
    pub fn caller(&self, declared: &[Declared]) -> String {
        let variables: Vec<_> = (self.parameters.iter().enumerate())
            .map(|(position, parameter)| Variable {
                name: format!("__proofmark_{position}"),
                kind: &parameter.kind,
            })
            .collect();
        let (mut body, mut contents) = (Vec::new(), Vec::new());
        for ((variable, parameter), declared) in
            variables.iter().zip(&self.parameters).zip(declared)
        {
            body.push(variable.declare(&declared.declaration, &declared.name));
            body.push(variable.take());
            if parameter.kind.is_pointer() && !self.consumes(parameter) {
                contents.push(variable.put(true));
            }
        }
        let arguments: Vec<_> = variables.iter().map(Variable::argument).collect();
        // Call through a pointer, so that gcc neither inlines the function nor treats it as a built-in.
        let call = format!("__proofmark_function({})", arguments.join(", "));
        // The result's two lengths, and the size of the struct that it points into.
        body.push("unsigned long __proofmark_extent[3];".into());
        body.push(
            "__proofmark_extent[0] = __proofmark_extent[1] = __proofmark_extent[2] = 0;".into(),
        );
        match &self.result {
            None => body.push(format!("long __proofmark_result = 0;\n{call};")),
            Some(kind) => {
                let name = "__proofmark_result".into();
                let result = Variable { name, kind };
                body.push(result.declare("", &call));
                body.push(result.measure(&variables));
                body.push(result.assign(&call));
                contents.push(result.put(false));
            }
        }
        let names = variables.iter().map(|variable| variable.name.clone());
        let extent = (0..3).map(|index| format!("__proofmark_extent[{index}]"));
        for name in names.chain(["__proofmark_result".into()]).chain(extent) {
            body.push(format!("__proofmark_put_number(&{name}, sizeof {name});"));
        }
        let (name, body) = (&self.name, [body, contents].concat().join("\n"));
        // The redeclaration gives an `inline` function a body that can be called.
        let code = format!(
            "{PROTOTYPES}\nextern __typeof__({name}) {name};\nvoid __proofmark_call(void) {{\n\
             __typeof__({name}) *volatile __proofmark_function = {name};\n{body}\n}}\n"
        );
        let words: BTreeSet<_> = identifiers(&code)
            .filter(|&word| !word.starts_with("__") && word != "defined")
            .collect();
        let undefine: String = words
            .iter()
            .map(|word| format!("#undef {word}\n"))
            .collect();
        format!("#pragma GCC system_header\n{undefine}{code}")
    }
}

/// The caller's variable for an argument or for the result. It holds a number, or else an address.
///
/// Two arrays go with it. `NAME_sizes` holds a count of bytes, structs or rows, and then the bytes in a row.
/// `NAME_layout` describes the submission's struct to the runtime.
struct Variable<'k> {
    name: String,
    kind: &'k Kind,
}

impl Variable<'_> {
    fn has_structs(&self) -> bool {
        matches!(self.kind.element(), Some(Element::Struct(_)))
    }

    fn c_type(&self) -> &'static str {
        match self.kind {
            Kind::Scalar(ty) => ty.name(),
            Kind::Sign(_) => "long",
            _ => "void *",
        }
    }

    /// Declares the variable, and asserts at compile time that the type of the student's `value` suits it.
    fn declare(&self, declaration: &str, value: &str) -> String {
        let (name, ty) = (&self.name, self.c_type());
        let (suits, layout) = requirements(self.kind.present(), value);
        let mut lines = vec![
            format!("{ty} {name} = 0;"),
            format!(
                "unsigned long {name}_sizes[2], {name}_layout[{}];",
                layout.len() + 1
            ),
            format!("{name}_sizes[0] = {name}_sizes[1] = 0;"),
            format!("{{ {declaration};\n(void)sizeof(char[{suits} ? 1 : -1]);"),
        ];
        let set = |(index, entry)| format!("{name}_layout[{index}] = {entry};");
        lines.extend(layout.iter().enumerate().map(set));
        lines.push("}".into());
        if self.kind.is_struct_value() || matches!(self.kind, Kind::Sign(_)) {
            lines.push(format!(
                "typedef __typeof__(({{ {declaration}; {value}; }})) {name}_type;"
            ));
        }
        lines.join("\n")
    }

    fn take(&self) -> String {
        let name = &self.name;
        let value = match self.kind.present() {
            Kind::Scalar(_) => return format!("__proofmark_take_number(&{name}, sizeof {name});"),
            Kind::Nodes(_) => format!("__proofmark_take_nodes({name}_layout)"),
            Kind::Strings { .. } => format!("__proofmark_take_rows({name}_sizes, 1)"),
            Kind::Matrix {
                layout: Layout::Rows,
                ..
            } => format!("__proofmark_take_rows({name}_sizes, 0)"),
            _ if self.has_structs() => {
                format!("__proofmark_take_structs({name}_sizes, {name}_layout)")
            }
            _ => format!("__proofmark_take_array({name}_sizes)"),
        };
        match self.kind {
            Kind::Optional(_) => format!("if (__proofmark_take_flag()) {name} = {value};"),
            _ => format!("{name} = {value};"),
        }
    }

    /// The expression that passes it.
    fn argument(&self) -> String {
        match self.kind.is_struct_value() {
            true => format!("*({0}_type *){0}", self.name),
            false => self.name.clone(),
        }
    }

    /// Sets the sizes of the result, before the call.
    fn measure(&self, arguments: &[Self]) -> String {
        let name = &self.name;
        let [length, columns] = ["__proofmark_extent[0]", "__proofmark_extent[1]"];
        let size = self.kind.element().map_or(0, |element| element.size());
        let sizes = match *self.kind {
            Kind::Into { position, .. } if arguments[position].has_structs() => {
                return format!(
                    "__proofmark_extent[2] = {}_layout[0];",
                    arguments[position].name
                );
            }
            Kind::Struct { .. } => return format!("{name}_sizes[0] = 1;"),
            Kind::Strings { .. } => return format!("{name}_sizes[0] = -1;"),
            Kind::Array { .. } if self.has_structs() => format!("{name}_sizes[0] = {length};"),
            Kind::Array { .. } => format!("{name}_sizes[0] = {length} * {size};"),
            Kind::Matrix {
                layout: Layout::Rows,
                ..
            } => format!("{name}_sizes[0] = {length};\n{name}_sizes[1] = {columns} * {size};"),
            Kind::Matrix { .. } => format!("{name}_sizes[0] = {length} * {columns} * {size};"),
            _ => return String::new(),
        };
        let mut lines = vec![format!(
            "void *__proofmark_addresses[{}];",
            arguments.len() + 1
        )];
        for (position, argument) in arguments.iter().enumerate() {
            let mut own = argument.name.clone();
            if argument.has_structs() {
                lines.push(format!(
                    "void *{own}_copy = __proofmark_as_in_reference({own}, {own}_sizes[0], {own}_layout);"
                ));
                own += "_copy";
            }
            lines.push(format!("__proofmark_addresses[{position}] = &{own};"));
        }
        lines.push("__proofmark_measure(__proofmark_addresses, __proofmark_extent);".into());
        lines.join("\n") + "\n" + &sizes
    }

    /// Makes the call, and keeps its result.
    fn assign(&self, call: &str) -> String {
        let name = &self.name;
        let kept = format!("{name}_type {name}_value = {call};\n");
        match self.kind {
            // The sign is taken in the submission's own type, since a conversion could change it.
            Kind::Sign(_) => format!("{kept}{name} = ({name}_value > 0) - ({name}_value < 0);"),
            _ if self.kind.is_struct_value() => format!("{kept}{name} = (void *)&{name}_value;"),
            _ => format!("{name} = ({}){call};", self.c_type()),
        }
    }

    /// Hands the memory that it points to to the runtime.
    fn put(&self, may_be_freed: bool) -> String {
        let name = &self.name;
        match self.kind.present() {
            Kind::Scalar(_) | Kind::Sign(_) | Kind::Into { .. } => String::new(),
            Kind::String { .. } => format!("__proofmark_put_string({name});"),
            Kind::Strings { .. } => format!("__proofmark_put_strings({name}, {name}_sizes[0]);"),
            Kind::Matrix {
                layout: Layout::Rows,
                ..
            } => format!("__proofmark_put_rows({name}, {name}_sizes[0], {name}_sizes[1]);"),
            Kind::Nodes(_) => format!(
                "__proofmark_put_nodes({name}, {name}_layout, {});",
                u8::from(may_be_freed)
            ),
            _ if self.has_structs() => {
                format!("__proofmark_put_structs({name}, {name}_sizes[0], {name}_layout);")
            }
            _ => format!("__proofmark_put_array({name}, {name}_sizes[0]);"),
        }
    }
}

/// gcc's class of a value's type: 1 to 4 are integers, 5 is a pointer and 8 is a float.
fn class(value: &str) -> String {
    format!("__builtin_classify_type({value})")
}

fn is_like(ty: Scalar, value: &str) -> String {
    let classes = match ty {
        Scalar::Int(_) => "< 5",
        Scalar::Float(_) | Scalar::Extended => "== 8",
        Scalar::Pointer => "== 5",
    };
    format!(
        "{} {classes} && sizeof({value}) == {}",
        class(value),
        ty.size()
    )
}

/// A constant expression that says whether the type of `value` suits `kind`, and the entries of its struct's layout.
fn requirements(kind: &Kind, value: &str) -> (String, Vec<String>) {
    let (target, cell) = (format!("(*{value})"), format!("(*{value})[0]"));
    let is = |ty: String| format!("__builtin_types_compatible_p(__typeof__({target}), {ty})");
    let is_row_of = |width: u64| is(format!("__typeof__({cell})[{width}]"));
    let points_to_rows =
        |element| is_like(element, &cell) + " && " + &is(format!("__typeof__(&{cell})"));
    let suits = match kind {
        Kind::Scalar(_) | Kind::Sign(_) => format!("({0} < 5 || {0} == 8)", class(value)),
        Kind::Into { .. } | Kind::Optional(_) => format!("{} == 5", class(value)),
        Kind::Nodes(node) => return node_requirements(node, value),
        Kind::Struct { element, .. } if kind.is_struct_value() => {
            return struct_requirements(element, &format!("({value})"));
        }
        Kind::Struct { element, .. } | Kind::Array { element, .. } => match element {
            Element::Byte => format!("{} == 5 && sizeof{target} == 1", class(value)),
            Element::Number(ty) => is_like(*ty, &target),
            _ => return struct_requirements(element, &target),
        },
        Kind::String { element, .. } => is_like(*element, &target),
        Kind::Strings { element, .. } => points_to_rows(*element),
        &Kind::Matrix {
            element, layout, ..
        } => match layout {
            Layout::Rows => points_to_rows(element),
            Layout::Flat => is_like(element, &target),
            // Only a row of variable length is compatible with two lengths.
            Layout::Variable => [is_like(element, &cell), is_row_of(1), is_row_of(2)].join(" && "),
            Layout::Fixed { width, .. } => [is_like(element, &cell), is_row_of(width)].join(" && "),
        },
    };
    (suits, Vec::new())
}

/// The layout is that of `enum layout` in `runtime.h`.
fn node_requirements(node: &Node, value: &str) -> (String, Vec<String>) {
    let counts = [node.fields.len(), node.members().count(), node.children()];
    let (mut suits, mut layout) = (Vec::new(), vec![format!("sizeof *{value}")]);
    layout.extend(counts.map(|count| count.to_string()));
    for member in node.members() {
        let name = &member.name;
        suits.push(is_like(member.ty, &format!("{value}->{name}")));
        layout.push(format!("__builtin_offsetof(__typeof__(*{value}), {name})"));
        layout.push(member.ty.size().to_string());
    }
    (suits.join(" && "), layout)
}

/// The layout is that of `enum conversion` in `runtime.h`.
fn struct_requirements(element: &Element, value: &str) -> (String, Vec<String>) {
    let numbers = element.numbers();
    let counts = [element.size(), numbers.len() as u64];
    let (mut suits, mut layout) = (Vec::new(), vec![format!("sizeof{value}")]);
    layout.extend(counts.map(|count| count.to_string()));
    for number in &numbers {
        let path = &number.name;
        let offset = format!("__builtin_offsetof(__typeof__({value}), {})", &path[1..]);
        let (member, is_float) = (
            format!("{value}{path}"),
            matches!(number.ty, Scalar::Float(_)),
        );
        let classes = if is_float { "== 8" } else { "< 5" };
        suits.push(format!(
            "{} {classes} && sizeof({member}) <= 8",
            class(&member)
        ));
        suits.push(format!("{offset} < sizeof{value}"));
        layout.extend([offset, number.offset.to_string()]);
        layout.extend([format!("sizeof({member})"), number.ty.size().to_string()]);
        layout.extend(match number.ty {
            Scalar::Int(int) => [
                format!("(__typeof__({member}))-1 < 0"),
                u8::from(int.is_signed()).to_string(),
            ],
            _ => [FLOATING.into(), FLOATING.into()],
        });
    }
    (suits.join(" && "), layout)
}
