//! Reads a function's interface from the reference, and finds whether a submission keeps state between calls.

use proofmark_function::{Interface, has_unknown_effects, hints, mistake};
use proofmark_ir::{Dialect, Unit, lower};
use proofmark_model::settings;
use proofmark_product::{Domain, Task};

pub(crate) fn kept_state(task: &Task) -> Result<Option<String>, String> {
    let entry = match task.domain {
        Domain::Calls { interface, .. } => task.submission.find(&interface.name),
        _ => None,
    };
    match task.kept_state() {
        None if entry.is_none_or(|entry| has_unknown_effects(task.submission, entry)) => {
            Err("the function cannot be followed everywhere".into())
        }
        kept => Ok(kept),
    }
}

pub(crate) fn interface(
    reference: &[Unit],
    settings: &settings::Function,
    arity: Option<usize>,
) -> Result<(Interface, Vec<i64>), String> {
    let program = lower(reference, &Dialect::default()).map_err(|cause| {
        let what = format!("the function's types cannot be read, since the reference has {cause}; rewrite that line");
        mistake("name", what)
    })?;
    // The IR's parameter list stops at the first parameter that it cannot lower.
    let function = program.find(&settings.name).map(|id| program.function(id));
    if function.is_some_and(|function| {
        function.signature.variadic
            || arity.is_some_and(|all| all != function.parameter_names.len())
    }) {
        let what = format!(
            "`{}` takes `...` or a type that cannot be analysed; \
             give it a fixed list of integers, `float`s, `double`s and pointers",
            settings.name
        );
        return Err(mistake("name", what));
    }
    Ok((Interface::of(&program, settings)?, hints(&program)))
}
