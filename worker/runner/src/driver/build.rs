//! Builds a function with its driver.
//!
//! gcc itself says which source defines the function, and with which parameters, so this works for
//! any C that compiles. The caller is appended to that source, which keeps its name and its lines.

use std::sync::LazyLock;

use proofmark_function::native::{Declared, FLAGS, RUNTIME};
use proofmark_function::{Interface, Kind};
use proofmark_model::{Files, readable};
use regex::Regex;

use super::contract_of;
use crate::{
    Binary, BuildFailure, Built, Generated, JobContext, JobError, Stage, Variant, diagnostics,
};

const CALLER: &str = "proofmark-caller.h";
const PRELUDE: &str = "proofmark-prelude.h";
const PROTOTYPES: &str = "proofmark-prototypes";

/// A definition in the file that `-aux-info` writes, such as
/// `/* a.c:3:NF */ extern int sum (int n, int *a); /* (n, a) int n; int *a; */`.
static DEFINITION: LazyLock<Regex> = LazyLock::new(|| {
    diagnostics::regex(
        r"(?m)^/\* (?:\./)?(?<place>.*:\d+):[NO]F \*/ (?<storage>extern|static) (?<prototype>[^(\n]*?(?<name>[\w$]+) \(.*); /\* \((?<names>[^)\n]*)\)(?<declarations>.*) \*/$",
    )
});

pub(super) struct Definition {
    source: String,
    /// The file and the line.
    place: String,
    prototype: String,
    is_static: bool,
    pub parameters: Vec<Declared>,
}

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
    if let Some(Kind::Array { .. }) = interface.result {
        added.push((
            "proofmark-contract.h",
            format!("#pragma GCC system_header\n{}", contract.source),
        ));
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

/// The external definition of a function, or else the first `static` one.
pub(super) fn find_definition(
    context: &JobContext,
    files: &Files,
    name: &str,
) -> Result<Built<Option<Definition>>, JobError> {
    let tree = match context.lay_out(files, &Generated::default())? {
        Ok(tree) => tree,
        Err(failure) => return Ok(Err(failure)),
    };
    let mut first = None;
    for source in &tree.sources {
        // Warnings wait for the real build, in which a `static` function is not unused.
        let request = [
            "-w",
            "-fsyntax-only",
            "-aux-info",
            PROTOTYPES,
            "-x",
            "c",
            &source.argument,
        ]
        .map(String::from);
        if let Err(failure) = context.compile(
            Stage::Build,
            &tree,
            &[context.flags(), request.into()].concat(),
        )? {
            return Ok(Err(failure));
        }
        let listing = tree.folder.read(PROTOTYPES)?.unwrap_or_default();
        match definition_in(&String::from_utf8_lossy(&listing), &source.path, name) {
            Some(found) if !found.is_static => return Ok(Ok(Some(found))),
            found => first = first.or(found),
        }
    }
    Ok(Ok(first))
}

fn definition_in(listing: &str, source: &str, name: &str) -> Option<Definition> {
    let named = listing.lines().filter(|line| line.contains(name));
    // The system's headers define some of the library's functions inline.
    let own = named.filter(|line| !line.starts_with("/* /"));
    let found = own
        .filter_map(|line| DEFINITION.captures(line))
        .find(|found| found["name"] == *name)?;
    let declared = |(name, declaration): (&str, &str)| Declared {
        name: name.into(),
        declaration: declaration.into(),
    };
    let pairs = found["names"]
        .split(", ")
        .zip(found["declarations"].split_terminator(';'));
    Some(Definition {
        source: source.into(),
        place: found["place"].into(),
        prototype: found["prototype"].into(),
        is_static: &found["storage"] == "static",
        parameters: pairs.map(declared).collect(),
    })
}

fn unsuitable(interface: &Interface, definition: &Definition) -> BuildFailure {
    let Definition {
        place, prototype, ..
    } = definition;
    let prototype = diagnostics::shortened(&prototype.replacen(" (", "(", 1), 300);
    let kinds = interface.parameters.iter().map(|parameter| &parameter.kind);
    let mut structs: Vec<_> = (kinds.chain(&interface.result))
        .filter_map(|kind| match kind {
            Kind::Nodes(node) => Some(format!(", with `{}`", node.definition())),
            _ => None,
        })
        .collect();
    structs.dedup();
    let structs = structs.concat();
    let message = format!(
        "{place}: error: `{prototype}` does not have the types that are asked for; define it as `{interface}`{structs}"
    );
    BuildFailure::Error(readable(message.as_bytes()))
}
