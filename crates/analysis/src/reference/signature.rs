//! A draft of `[function]`, from the types and names of a reference that has no `main`.

use proofmark_ir::{Callee, Expr, Function, Int, Program, Type};

/// What a pointer is likely to point to. `length` names an integer parameter.
fn described(program: &Program, ty: &Type, length: Option<&str>) -> Option<String> {
    let Type::Pointer(pointee) = ty else {
        return None;
    };
    Some(match &**pointee {
        Type::Int(Int::I8) => "string(100)".into(),
        Type::Record(id) => {
            let fields = program.records[id.index()].fields.iter();
            let links: Vec<_> = fields
                .filter(|field| field.ty == *ty)
                .filter_map(|field| field.name.as_deref())
                .collect();
            match links[..] {
                [next] => format!("list({next})"),
                [back, next] | [next, back] if back.starts_with("prev") => {
                    format!("dlist({next}, {back})")
                }
                _ => format!("tree({})", links.join(", ")),
            }
        }
        _ => format!("array({}, -1000, 1000)", length.unwrap_or("1")),
    })
}

/// The last that no other calls.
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

pub(super) fn draft(program: &Program) -> Option<String> {
    let function = tested(program).filter(|_| program.find("main").is_none())?;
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
    let args: Vec<_> = parameters
        .iter()
        .filter_map(|(name, ty)| Some(format!("{name} = \"{}\"", described(program, ty, length)?)))
        .collect();
    let bounds: Vec<_> = integers()
        .map(|name| format!("{name} >= 0 && {name} <= 100"))
        .collect();
    let mut lines = vec!["[function]".into(), format!("name = \"{}\"", function.name)];
    lines.extend((!bounds.is_empty()).then(|| format!("requires = \"{}\"", bounds.join(" && "))));
    lines.extend((!args.is_empty()).then(|| format!("args = {{ {} }}", args.join(", "))));
    lines.extend(
        described(program, &function.signature.result, length).map(|it| {
            format!(
                "returns = \"{}\"",
                it.replace(", -1000, 1000", "").replace("(100)", "")
            )
        }),
    );
    Some(lines.join("\n") + "\n")
}
