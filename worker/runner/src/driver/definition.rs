//! Asks the compiler which source defines a function, and with which parameters. This works for any C that compiles.

use std::sync::LazyLock;

use proofmark_function::native::Declared;
use proofmark_ir::normal_path;
use proofmark_model::Files;
use proofmark_model::settings::Compiler;
use regex::Regex;
use serde::Deserialize;

use crate::{Built, Generated, JobContext, JobError, Stage, diagnostics};

const PROTOTYPES: &str = "proofmark-prototypes";

/// A definition in the file that `-aux-info` writes, such as
/// `/* a.c:3:NF */ extern int sum (int n, int *a); /* (n, a) int n; int *a; */`.
static DEFINITION: LazyLock<Regex> = LazyLock::new(|| {
    diagnostics::regex(
        r"(?m)^/\* (?:\./)?(?<place>.*:\d+):[NO]F \*/ (?<storage>extern|static) (?<prototype>[^(\n]*?(?<name>[\w$]+) \(.*); /\* \((?<names>[^)\n]*)\)(?<declarations>.*) \*/$",
    )
});

static VARIABLE_LENGTH: LazyLock<Regex> =
    LazyLock::new(|| diagnostics::regex(r"\[[^\]]*[A-Za-z_][^\]]*\]"));

pub(super) struct Definition {
    pub source: String,
    /// The file and the line.
    pub place: String,
    pub prototype: String,
    is_static: bool,
    pub parameters: Vec<Declared>,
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
        let filter = format!("-ast-dump-filter={name}");
        let listing: &[&str] = match tree.compiler {
            Compiler::Gcc => &["-aux-info", PROTOTYPES],
            Compiler::Clang => &["-Xclang", "-ast-dump=json", "-Xclang", &filter],
        };
        // Warnings wait for the real build, in which a `static` function is not unused.
        let request = [&["-w", "-fsyntax-only"], listing].concat();
        let run = match context.compile_source(Stage::Build, &tree, source, &request)? {
            Ok(run) => run,
            Err(failure) => return Ok(Err(failure)),
        };
        let found = match tree.compiler {
            Compiler::Gcc => {
                let listing = tree.folder.read(PROTOTYPES)?.unwrap_or_default();
                in_prototypes(&String::from_utf8_lossy(&listing), &source.path, name)
            }
            Compiler::Clang => {
                in_syntax_trees(&String::from_utf8_lossy(&run.stdout), &source.path, name)
            }
        };
        match found {
            Some(found) if !found.is_static => return Ok(Ok(Some(found))),
            found => first = first.or(found),
        }
    }
    Ok(Ok(first))
}

fn in_prototypes(listing: &str, source: &str, name: &str) -> Option<Definition> {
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

/// A node of the syntax tree that clang prints as JSON. Its children are `Inner`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Node<Inner> {
    kind: String,
    name: String,
    loc: Location,
    #[serde(rename = "type")]
    ty: Type,
    storage_class: String,
    inner: Inner,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Location {
    file: String,
    line: u32,
    /// Where the macro is used, if the name comes from one.
    expansion_loc: Option<Box<Location>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Type {
    qual_type: String,
}

/// `dump` has a tree for each declaration whose name contains `name`. Only a tree's own braces start a line.
fn in_syntax_trees(dump: &str, source: &str, name: &str) -> Option<Definition> {
    type Function = Node<Vec<Node<serde::de::IgnoredAny>>>;
    let trees = dump.split_inclusive("\n}");
    let mut nodes =
        trees.filter_map(|tree| serde_json::from_str::<Function>(&tree[tree.find('{')?..]).ok());
    let function = nodes.find(|node| {
        let has_body = node.inner.iter().any(|it| it.kind == "CompoundStmt");
        node.kind == "FunctionDecl"
            && node.name == name
            && has_body
            && !node.loc.file.starts_with('/')
    })?;
    let parameters = function.inner.iter().filter(|it| it.kind == "ParmVarDecl");
    // The length of a row may name another parameter, which the caller does not declare.
    let parameters = parameters.map(|it| Declared {
        name: it.name.clone(),
        declaration: format!(
            "__typeof__({}) {}",
            VARIABLE_LENGTH.replace_all(&it.ty.qual_type, "[]"),
            it.name
        ),
    });
    let location = function
        .loc
        .expansion_loc
        .as_deref()
        .unwrap_or(&function.loc);
    let file = Some(normal_path(&location.file)).filter(|it| !it.is_empty());
    Some(Definition {
        source: source.into(),
        place: format!("{}:{}", file.as_deref().unwrap_or(source), location.line),
        prototype: function.ty.qual_type.replacen('(', &format!("{name} ("), 1),
        is_static: function.storage_class == "static",
        parameters: parameters.collect(),
    })
}
