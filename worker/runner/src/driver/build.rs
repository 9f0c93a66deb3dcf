//! Builds a function with its driver.
//!
//! The caller is appended to the source that defines the function, which keeps its name and its lines.

use proofmark_function::Interface;
use proofmark_function::native::{FLAGS, RUNTIME};
use proofmark_model::{Files, readable};

use super::contract_of;
use super::definition::{Definition, find_definition};
use crate::{Binary, BuildFailure, Built, Generated, JobContext, JobError, Variant, diagnostics};

const CALLER: &str = "proofmark-caller.h";
const PRELUDE: &str = "proofmark-prelude.h";

/// Builds a submission or the reference: as it is, or with the driver if there is a `[function]`.
/// `flags` follow the assignment's.
pub(crate) fn build(
    context: &JobContext,
    files: &Files,
    variant: Variant,
    flags: &[&str],
) -> Result<Built<Binary>, JobError> {
    if context.assignment.settings.function.is_none() {
        let generated = Generated {
            flags: flags.iter().map(|&flag| flag.into()).collect(),
            ..Generated::default()
        };
        return context.build_with(files, variant, &generated);
    }
    let contract = contract_of(context)?;
    let interface = &contract.interface;
    let definition = match find_definition(context, files, &interface.name)? {
        Ok(Some(definition)) if definition.parameters.len() == interface.parameters.len() => {
            definition
        }
        Ok(Some(definition)) => return Ok(Err(unsuitable(interface, &definition))),
        Ok(None) => {
            let name = &interface.name;
            let message =
                format!("error: the function `{name}` is not defined; define it as `{interface}`");
            return Ok(Err(BuildFailure::Error(message)));
        }
        Err(failure) => return Ok(Err(failure)),
    };

    let up = "../".repeat(definition.source.matches('/').count());
    let mut added = vec![
        (CALLER, interface.caller(&definition.parameters)),
        // Any number of files may have a `main`.
        (PRELUDE, "#pragma weak main\n".into()),
        ("proofmark-runtime.h", RUNTIME.into()),
        (
            "proofmark-runtime.c",
            "#include \"proofmark-runtime.h\"\n".into(),
        ),
    ];
    if let Some(source) = contract.native_source() {
        added.push(("proofmark-contract.h", source));
        added.push((
            "proofmark-contract.c",
            "#include \"proofmark-contract.h\"\n".into(),
        ));
    }
    let generated = Generated {
        files: added
            .into_iter()
            .map(|(path, text)| (path.into(), text.into()))
            .collect(),
        endings: vec![(
            definition.source.clone(),
            format!("\n\n#include \"{up}{CALLER}\"\n"),
        )],
        flags: FLAGS
            .iter()
            .chain(&["-include", PRELUDE])
            .chain(flags)
            .map(|&flag| flag.into())
            .collect(),
    };
    let built = context.build_with(files, variant, &generated)?;
    Ok(
        built.map_err(|failure| match failure.to_string().contains(CALLER) {
            true => unsuitable(interface, &definition),
            false => failure,
        }),
    )
}

fn unsuitable(interface: &Interface, definition: &Definition) -> BuildFailure {
    let Definition {
        place, prototype, ..
    } = definition;
    // gcc's listing repeats the `const` of a parameter.
    let prototype = prototype
        .replacen(" (", "(", 1)
        .replace("const const ", "const ");
    let prototype = diagnostics::shortened(&prototype, 300);
    let structs = interface.definitions().into_iter();
    let structs: String = structs.map(|text| format!(", with `{text}`")).collect();
    let message = format!(
        "{place}: error: `{prototype}` does not have the types that are asked for; define it as `{interface}`{structs}"
    );
    BuildFailure::Error(readable(message.as_bytes()))
}
