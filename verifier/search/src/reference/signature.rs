//! Drafts of `[function]`, from the types and names of a reference that has no `main`.

use proofmark_model::settings::{self, Description};

use proofmark_ir::{Callee, Expr, Function, Int, Program, Type};

/// The ranges of the integer parameters and of the elements of arrays, the widest first. A reference may need at least
/// one element, divide by a number, or overflow on large ones.
const RANGES: [[(i32, i32); 2]; 5] = [
    [(0, 100), (-1000, 1000)],
    [(1, 100), (-1000, 1000)],
    [(0, 9), (-9, 9)],
    [(1, 9), (-9, 9)],
    [(1, 9), (1, 9)],
];

/// Guesses what a pointer points to. `length` names an integer parameter. `elements` is the range
/// of the elements, and is `None` for a result.
fn described(
    program: &Program,
    ty: &Type,
    length: Option<&str>,
    elements: Option<(i32, i32)>,
) -> Option<Description> {
    let Type::Pointer(pointee) = ty else {
        return None;
    };
    Some(match &**pointee {
        Type::Int(Int::I8) => Description::String {
            max_length: elements.map(|_| "100".into()),
            class: None,
        },
        Type::Record(id) => {
            let fields = program.records[id.index()].fields.iter();
            let links: Vec<_> = fields
                .filter(|field| field.ty == *ty)
                .filter_map(|field| field.name.clone())
                .collect();
            match &links[..] {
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
            }
        }
        _ => Description::Array {
            length: length.unwrap_or("1").into(),
            range: elements.map(|(low, high)| {
                let is_unsigned = matches!(**pointee, Type::Int(int) if !int.is_signed());
                let high = if pointee.scalar().is_some_and(|it| it.size() == 1) {
                    high.min(100)
                } else {
                    high
                };
                (
                    if is_unsigned { low.max(0) } else { low }.to_string(),
                    high.to_string(),
                )
            }),
        },
    })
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
    let parameters: Vec<_> = function
        .parameter_names
        .iter()
        .zip(function.signature.parameters.iter().flatten())
        .collect();
    let integers = || {
        parameters
            .iter()
            .filter(|(_, ty)| matches!(ty, Type::Int(_)))
            .map(|(name, _)| name.as_str())
    };
    let is_length = |name: &&str| {
        matches!(*name, "n" | "N") || ["len", "size", "count"].iter().any(|it| name.contains(it))
    };
    let length = integers().find(is_length).or(integers().next());
    let draft = |[(low, high), elements]: [(i32, i32); 2]| {
        let bounds: Vec<_> = integers()
            .map(|name| format!("{name} >= {low} && {name} <= {high}"))
            .collect();
        let pointer = |&(name, ty): &(&String, &Type)| {
            Some((
                name.clone(),
                described(program, ty, length, Some(elements))?,
            ))
        };
        settings::Function {
            name: function.name.clone(),
            requires: (!bounds.is_empty()).then(|| bounds.join(" && ")),
            args: parameters.iter().filter_map(pointer).collect(),
            returns: described(program, &function.signature.result, length, None),
            ..settings::Function::default()
        }
    };
    let mut drafts = RANGES.map(draft).to_vec();
    drafts.dedup();
    drafts
}
