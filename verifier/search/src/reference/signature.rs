//! Drafts of `[function]`, from the types and names of a reference that has no `main`, and from how it uses its
//! pointers.

mod pointers;

use proofmark_function::Element;
use proofmark_ir::{Callee, Expr, Function, Int, Length, Program, RecordId, Scalar, Type};
use proofmark_model::settings::{self, ByteClass, Description};

use pointers::Uses;

/// What one draft admits.
#[derive(Clone, Copy)]
struct Ranges {
    integers: (i64, i64),
    /// The range of the elements of arrays, and of the members of structs.
    elements: (i64, i64),
    /// The class of the bytes in strings.
    class: Option<&'static str>,
}

const fn ranges(integers: (i64, i64), elements: (i64, i64), class: Option<&'static str>) -> Ranges {
    Ranges {
        integers,
        elements,
        class,
    }
}

/// The widest come first. A reference may need at least one element, divide by a number, overflow on large ones, or
/// index a table with a character.
const RANGES: [Ranges; 6] = [
    ranges((0, 100), (-1000, 1000), None),
    ranges((1, 100), (-1000, 1000), None),
    ranges((0, 9), (-9, 9), Some("[ -~]")),
    ranges((1, 9), (-9, 9), Some("[ -~]")),
    ranges((1, 9), (1, 9), Some("[ -~]")),
    ranges((1, 9), (1, 9), Some("[a-z]")),
];

const STRING_LENGTH: &str = "100";
/// The most strings in a list, and the most bytes in each.
const STRINGS_LIMITS: (i64, i64) = (4, 8);
/// The most rows and columns of a matrix whose type does not limit them.
const MAX_SIDE: i64 = 4;
/// The members of a larger struct get no bounds.
const MAX_BOUNDED_MEMBERS: usize = 16;

const LENGTH_WORDS: [&str; 3] = ["len", "size", "count"];
const ROW_WORDS: [&str; 3] = ["row", "height", "line"];
const COLUMN_WORDS: [&str; 2] = ["col", "width"];
const BUFFER_WORDS: [&str; 5] = ["dst", "dest", "buf", "out", "result"];

fn has_word(name: &str, words: &[&str]) -> bool {
    words.iter().any(|word| name.to_lowercase().contains(word))
}

fn is_length(name: &str) -> bool {
    matches!(name, "n" | "N") || has_word(name, &LENGTH_WORDS)
}

fn is_character(ty: &Type) -> bool {
    *ty == Type::Int(Int::I8)
}

fn pointee(ty: &Type) -> Option<&Type> {
    match ty {
        Type::Pointer(target) => Some(target),
        _ => None,
    }
}

/// The part of a range that a type holds.
fn fitted((low, high): (i64, i64), ty: Option<Scalar>) -> (i64, i64) {
    match ty {
        Some(Scalar::Int(Int::Bool)) => (0, 1),
        Some(Scalar::Int(int)) => {
            let most = if int.size() == 1 { 100 } else { high };
            let least = if int.is_signed() { -most } else { 0 };
            (low.max(least), high.min(most))
        }
        _ => (low, high),
    }
}

/// Guesses the function under test: the last one that no other calls, preferably not a static one.
fn tested(program: &Program) -> Option<&Function> {
    let mut called = vec![false; program.functions.len()];
    for (caller, function) in program.functions.iter().enumerate() {
        function.walk(&mut |expr| {
            if let Expr::Function(Callee::Defined(callee)) = expr {
                called[callee.index()] |= callee.index() != caller;
            }
        });
    }
    let roots = program
        .functions
        .iter()
        .zip(called)
        .filter(|(it, is_called)| !is_called && program.line(it.at).is_own());
    roots
        .map(|(function, _)| function)
        .max_by_key(|function| !function.is_static)
}

/// The drafts, the widest first. There are none if the reference has a `main`.
pub(crate) fn drafts(program: &Program) -> Vec<settings::Function> {
    let Some(function) = tested(program).filter(|_| program.find("main").is_none()) else {
        return Vec::new();
    };
    let uses = Uses::of(program, function);
    let names = function.parameter_names.iter().map(String::as_str);
    let parameters: Vec<_> = names
        .zip(function.signature.parameters.iter().flatten())
        .collect();
    let draft = |ranges| {
        let drafter = Drafter {
            program,
            function,
            uses: &uses,
            parameters: &parameters,
            ranges,
            maxima: Vec::new(),
            conditions: Vec::new(),
        };
        drafter.draft()
    };
    let mut drafts = RANGES.map(draft).to_vec();
    drafts.dedup();
    drafts
}

struct Drafter<'a> {
    program: &'a Program,
    function: &'a Function,
    uses: &'a Uses<'a>,
    parameters: &'a [(&'a str, &'a Type)],
    ranges: Ranges,
    /// Upper bounds that the descriptions put on integer parameters.
    maxima: Vec<(&'a str, i64)>,
    /// What `requires` says after the bounds of the integers.
    conditions: Vec<String>,
}

impl<'a> Drafter<'a> {
    fn draft(mut self) -> settings::Function {
        let args = (0..self.parameters.len())
            .filter_map(|position| {
                Some((
                    self.parameters[position].0.to_owned(),
                    self.parameter(position)?,
                ))
            })
            .collect();
        let returns = self.result();
        let (low, high) = self.ranges.integers;
        let bound = |name: &str| {
            let maxima = self.maxima.iter().filter(|(own, _)| *own == name);
            let high = maxima.fold(high, |high, (_, most)| high.min(*most));
            format!("{name} >= {low} && {name} <= {high}")
        };
        let conditions: Vec<_> = (self.integers().map(bound))
            .chain(self.conditions.clone())
            .collect();
        settings::Function {
            name: self.function.name.clone(),
            requires: (!conditions.is_empty()).then(|| conditions.join(" && ")),
            args,
            returns,
            ..settings::Function::default()
        }
    }

    fn integers(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let is_integer = |ty: &Type| matches!(ty, Type::Int(int) if *int != Int::Bool);
        let integers = self.parameters.iter().filter(move |(_, ty)| is_integer(ty));
        integers.map(|(name, _)| *name)
    }

    /// The integer that is named like a length and stands nearest to the parameter at `position`, preferably after it.
    fn named_length(&self, position: usize) -> Option<&'a str> {
        let lengths = (self.parameters.iter().enumerate())
            .filter(|(_, (name, _))| is_length(name) && self.integers().any(|it| it == *name));
        let nearest = lengths.min_by_key(|(own, _)| (own.abs_diff(position), *own < position));
        nearest.map(|(_, (name, _))| *name)
    }

    fn length(&self, position: usize) -> Option<&'a str> {
        self.named_length(position).or(self.integers().next())
    }

    fn declared_length(&self, name: &str) -> Option<u64> {
        let declared = self
            .function
            .declared_lengths
            .iter()
            .find(|(own, _)| own == name);
        declared.map(|(_, length)| *length)
    }

    fn class(&self) -> Option<ByteClass> {
        ByteClass::parse(self.ranges.class?)
    }

    fn range(&self, element: &Type) -> Option<(String, String)> {
        let (low, high) = fitted(self.ranges.elements, element.innermost().scalar());
        (*element != Type::Void).then(|| (low.to_string(), high.to_string()))
    }

    fn parameter(&mut self, position: usize) -> Option<Description> {
        let (name, ty) = self.parameters[position];
        let Some(target) = pointee(ty) else {
            self.bound_members(&format!("{name}."), ty);
            return None;
        };
        if let Type::Record(id) = target
            && let Some(nodes) = nodes(self.program, *id)
        {
            return Some(nodes);
        }
        let is_optional = self.uses.tests_for_null(position);
        let description = self.pointer(position, target);
        if description.is_none() && !is_optional {
            self.bound_members(&format!("{name}->"), target);
        }
        match is_optional {
            true => Some(Description::Optional(description.map(Box::new))),
            false => description,
        }
    }

    /// Bounds the integers in a struct, which `prefix` leads to.
    fn bound_members(&mut self, prefix: &str, ty: &Type) {
        let Ok(element @ Element::Struct(_)) = Element::of(self.program, ty) else {
            return;
        };
        for field in element.numbers() {
            if matches!(field.ty, Scalar::Int(int) if int != Int::Bool)
                && element.width() <= MAX_BOUNDED_MEMBERS
            {
                let (low, high) = fitted(self.ranges.elements, Some(field.ty));
                let member = format!("{prefix}{}", &field.name[1..]);
                self.conditions
                    .push(format!("{member} >= {low} && {member} <= {high}"));
            }
        }
    }

    /// Describes a pointer parameter. A pointer to one struct needs no description.
    fn pointer(&mut self, position: usize, target: &Type) -> Option<Description> {
        let name = self.parameters[position].0;
        let declared = self.declared_length(name).map(|length| length.to_string());
        let length = match target {
            _ if is_character(target) => return Some(self.text(position)),
            Type::Pointer(row) if is_character(row) && self.named(&COLUMN_WORDS).is_none() => {
                return Some(self.strings(position));
            }
            Type::Pointer(element) | Type::Array(element, _) => {
                let (rows, columns) = self.sides(name, target);
                let range = self.range(element);
                return Some(Description::Matrix {
                    rows,
                    columns,
                    range,
                });
            }
            Type::Record(_) if !self.uses.indexes(position) => return None,
            Type::Int(_) | Type::Float(_) if !self.uses.indexes(position) && declared.is_none() => {
                None
            }
            _ if let Some((rows, columns)) =
                self.named(&ROW_WORDS).zip(self.named(&COLUMN_WORDS)) =>
            {
                Some(format!("{rows} * {columns}"))
            }
            _ => declared.or(self.length(position).map(str::to_owned)),
        };
        Some(Description::Array {
            length: length.unwrap_or_else(|| self.uses.constant_length(position).to_string()),
            range: self.range(target),
        })
    }

    /// A string, or else the buffer that another string is written to.
    fn text(&self, position: usize) -> Description {
        let is_buffer = |name: &str| has_word(name, &BUFFER_WORDS);
        let source = (self.parameters.iter())
            .find(|(name, ty)| pointee(ty).is_some_and(is_character) && !is_buffer(name));
        let room = (self.named_length(position).map(str::to_owned))
            .or(source.map(|(name, _)| format!("strlen({name}) + 1")));
        match room.filter(|_| is_buffer(self.parameters[position].0) && source.is_some()) {
            Some(length) => Description::Array {
                length,
                range: None,
            },
            None => Description::String {
                max_length: Some(STRING_LENGTH.into()),
                class: self.class(),
            },
        }
    }

    fn strings(&mut self, position: usize) -> Description {
        let (name, (count, length)) = (self.parameters[position].0, STRINGS_LIMITS);
        if let Some(counter) = self.named_length(position).or(self.named(&["argc"])) {
            self.maxima.push((counter, count));
            self.conditions.push(format!("!{name}[{counter}]"));
        }
        Description::Strings {
            limits: Some((count.to_string(), length.to_string())),
            class: self.class(),
        }
    }

    fn named(&self, words: &[&str]) -> Option<&'a str> {
        self.integers().find(|name| has_word(name, words))
    }

    /// The rows and the columns of the matrix `name`, whose pointer has this target.
    fn sides(&mut self, name: &str, target: &Type) -> (String, String) {
        let (mut variable, mut width) = (None, None);
        match *target {
            Type::Array(_, Length::Fixed(length)) => width = Some(length),
            Type::Array(_, Length::Variable(register)) => {
                variable = self
                    .uses
                    .source_of(register)
                    .map(|position| self.parameters[position].0)
            }
            _ => {}
        }
        let height = self.declared_length(name);
        let is_side =
            |name: &&str| is_length(name) || matches!(*name, "m" | "M" | "r" | "c" | "h" | "w");
        let columns = variable.or(self.named(&COLUMN_WORDS));
        let mut others = self
            .integers()
            .filter(is_side)
            .filter(|it| Some(*it) != columns);
        let rows = self.named(&ROW_WORDS).or_else(|| others.next());
        // One length stands for both sides, unless the type gives the width alone.
        let square = rows.filter(|_| width.is_none() || width == height);
        let columns = columns.or(others.find(|it| Some(*it) != rows)).or(square);
        let rows = rows.or(columns.filter(|_| height.is_none()));
        let mut side = |parameter: Option<&'a str>, declared: Option<u64>| {
            let most = declared.map_or(MAX_SIDE, |it| it as i64);
            self.maxima
                .extend(parameter.map(|name| (name, most.min(MAX_SIDE))));
            parameter.map_or(most.to_string(), str::to_owned)
        };
        (side(rows, height.or(width)), side(columns, width))
    }

    fn result(&mut self) -> Option<Description> {
        let ty = &self.function.signature.result;
        let Some(target) = pointee(ty) else {
            let is_order = *ty == Type::INT && has_word(&self.function.name, &["cmp", "compar"]);
            return is_order.then_some(Description::Sign);
        };
        let nodes = match target {
            Type::Record(id) => nodes(self.program, *id),
            _ => None,
        };
        if let Some(position) = self
            .uses
            .returns_into()
            .filter(|_| nodes.is_none() || self.uses.only_reads())
            && let Some((argument, Type::Pointer(_))) = self.parameters.get(position)
        {
            let argument = (*argument).into();
            return Some(Description::Into { argument });
        }
        let last = self.parameters.len();
        let length = match target {
            _ if is_character(target) => {
                let (max_length, class) = (None, None);
                return Some(Description::String { max_length, class });
            }
            Type::Pointer(row) if is_character(row) => {
                let (limits, class) = (None, None);
                return Some(Description::Strings { limits, class });
            }
            Type::Pointer(_) => {
                let ((rows, columns), range) = (self.sides("", target), None);
                return Some(Description::Matrix {
                    rows,
                    columns,
                    range,
                });
            }
            Type::Record(_) if nodes.is_some() => return nodes,
            Type::Record(_) => self.named_length(last)?,
            _ => self.length(last).unwrap_or("1"),
        };
        let (length, range) = (length.into(), None);
        Some(Description::Array { length, range })
    }
}

/// A list or a tree, if the struct has links to its own type.
fn nodes(program: &Program, id: RecordId) -> Option<Description> {
    let fields = program.records[id.index()].fields.iter();
    let links: Vec<_> = fields
        .filter(|field| pointee(&field.ty) == Some(&Type::Record(id)))
        .filter_map(|field| field.name.clone())
        .collect();
    Some(match &links[..] {
        [next] => Description::List { next: next.clone() },
        [prev, next] | [next, prev] if prev.starts_with("prev") => Description::Dlist {
            next: next.clone(),
            prev: prev.clone(),
        },
        [left, right] => Description::Tree {
            left: left.clone(),
            right: right.clone(),
        },
        _ => return None,
    })
}
