//! Builds the program of tests.
//!
//! The submission is compiled in a folder that holds nothing of `unit/`, so it cannot include a hidden test. Its symbols
//! are then renamed, and so are the tests' references to what they need of it. Whatever else it defines, such as
//! `__assert_fail`, `strcmp` or a function of the framework, is therefore seen by its own code alone.

use std::sync::{Arc, LazyLock, OnceLock};

use proofmark_model::{Digest, Files};
use quick_cache::sync::Cache;
use regex::Regex;

use super::object::{Object, Symbol};
use super::sources::{Layout, PREFIX, PRELUDE, ending};
use super::{Names, Suite, Visibility, report};
use crate::build::kind_of_build;
use crate::diagnostics::regex;
use crate::layout::{Tree, listed};
use crate::{Binary, BuildFailure, Built, Generated, JobContext, JobError, Stage};

/// The name of the provided source that stands in for the tests.
pub(crate) const STAND_IN: &str = "proofmark-unit-tests.c";
const OBJECT: &str = "proofmark-object.o";
const HARNESS: &str = "proofmark-harness.o";
/// What is appended to the names of a submission's symbols, and of the tests' private ones.
const OWN: &str = ".proofmark-own";
const PRIVATE: &str = ".proofmark-tests";

/// `-fno-builtin` keeps each call of a function such as `strlen`, which may be the one under test.
#[rustfmt::skip]
pub(super) const TEST_FLAGS: [&str; 6] =
    ["-w", "-UNDEBUG", "-fno-builtin", "-DUNITY_INCLUDE_DOUBLE", "-include", PRELUDE];

const KEPT_OBJECTS: usize = 64;
/// The objects of sources that include nothing of a submission, by a hash of all that the compiler reads.
static OBJECTS: LazyLock<Cache<Digest, Object>> = LazyLock::new(|| Cache::new(KEPT_OBJECTS));

static ERROR_LINE: LazyLock<Regex> = LazyLock::new(|| regex(r"^[^ ].*:[0-9]+: (fatal )?error: "));
static STRING: LazyLock<Regex> = LazyLock::new(|| regex(r#"".*""#));
/// Where a linker's message names an object of the tests, and the test in it.
static IN_TESTS: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"proofmark-tests-[0-9]+\.o(: in function `[^']*':\n\S*|\S*(function \S+)?)")
});

/// Passes a failed build on to the caller.
macro_rules! built {
    ($result:expr) => {
        match $result? {
            Ok(value) => value,
            Err(failure) => return Ok(Err(failure.into())),
        }
    };
}
pub(super) use built;

/// `flags` are the whole build's, with those of `generated`.
pub(crate) fn build(
    context: &JobContext,
    suite: &Suite,
    files: &Files,
    flags: &[String],
    generated: &Generated,
) -> Result<Built<Binary>, JobError> {
    // Tests often pass an empty array as NULL, which `memcpy` does not touch. A real access is still reported.
    let flags = &[flags, &["-fno-sanitize=nonnull-attribute".into()]].concat()[..];
    let tree = built!(context.lay_out(files, generated));
    let own = built!(own_objects(context, &tree, flags));
    let tests = built!(test_objects(context, suite, files, flags));
    let namespaces = Namespaces::new(suite, &own, &tests);
    if let Some(message) = namespaces.mistake(&own, &tests, &tree) {
        return Ok(Err(BuildFailure::Error(message)));
    }

    // The harness comes first, so that it starts before anything of the submission's.
    let mut objects = vec![(HARNESS.to_owned(), harness(context)?.to_vec())];
    for (index, object) in tests.iter().enumerate() {
        let bytes = object.renamed(|symbol| namespaces.in_tests(symbol, index));
        objects.push((format!("proofmark-tests-{index}.o"), bytes));
    }
    for (index, object) in own.iter().enumerate() {
        let bytes = object.renamed(|symbol| namespaces.in_submission(symbol, index));
        objects.push((format!("proofmark-own-{index}.o"), bytes));
    }
    for (name, bytes) in &objects {
        tree.folder.write(name, bytes)?;
    }
    let names: Vec<_> = objects.into_iter().map(|(name, _)| name).collect();
    // What only an ignored `main` uses need not be defined.
    let flags = [flags, &["-Wl,--gc-sections".into()]].concat();
    let variant = kind_of_build(&flags).0;
    if let Err(failure) = context.link_files(&tree, "none", &names, &flags)? {
        return Ok(Err(BuildFailure::Error(linker_message(&failure, &own))));
    }
    Ok(Binary::take(tree.folder, variant)?.ok_or_else(no_object))
}

fn no_object() -> BuildFailure {
    let message = "error: unit tests need a 64-bit program; remove flags such as `-m32` or `-E` from `[build] flags`";
    BuildFailure::Error(message.into())
}

/// The flags without those that only the linker reads.
pub(super) fn compiler_flags(flags: &[String], more: &[&str]) -> Vec<String> {
    let is_linkers = |flag: &&String| {
        flag.starts_with("-Wl,") || flag.ends_with(".o") || flag.starts_with("-l") && flag.len() > 2
    };
    let kept = flags.iter().filter(|flag| !is_linkers(flag)).cloned();
    kept.chain(more.iter().map(|&flag| flag.into())).collect()
}

fn compile(
    context: &JobContext,
    tree: &Tree,
    (path, argument): (&str, &str),
    flags: &[String],
) -> Result<Built<Object>, JobError> {
    #[rustfmt::skip]
    let request = ["-ffunction-sections", "-fno-lto", "-c", "-o", OBJECT, "-x", "c", argument];
    built!(context.compile(
        kind_of_build(flags).1,
        tree,
        &compiler_flags(&[tree.flags(path), flags].concat(), &request)
    ));
    let bytes = tree.folder.read(OBJECT)?.unwrap_or_default();
    Ok(Object::parse(path, Arc::from(bytes)).ok_or_else(no_object))
}

/// The objects of a submission's sources, and of the provided ones that it needs.
pub(super) fn own_objects(
    context: &JobContext,
    tree: &Tree,
    flags: &[String],
) -> Result<Built<Vec<Object>>, JobError> {
    let mut objects = Vec::new();
    for source in tree
        .sources
        .iter()
        .filter(|it| !it.path.ends_with(STAND_IN))
    {
        objects.push(built!(compile(
            context,
            tree,
            (&source.path, &source.argument),
            flags
        )));
    }
    Ok(Ok(objects))
}

/// The object of each of the suite's sources.
pub(super) fn test_objects(
    context: &JobContext,
    suite: &Suite,
    files: &Files,
    flags: &[String],
) -> Result<Built<Vec<Object>>, JobError> {
    let project = built!(context.project(files));
    let (alone, mut objects) = (Layout::new(context, &project, &Files::new())?, Vec::new());
    let mut flags = compiler_flags(flags, &TEST_FLAGS);
    let optimized = flags.clone();
    // A framework takes seconds to optimize. A submission's `inline` function may link only if it is inlined.
    flags.push("-O0".into());
    for (index, source) in suite.sources.iter().enumerate() {
        let path = &source.path;
        let make = |layout: &Layout, flags| -> Result<Built<Object>, JobError> {
            let tree = built!(layout.write(context, suite));
            let made = compile(context, &tree, (path, path), flags)?;
            Ok(
                made.map_err(|failure| match *files == context.assignment.reference {
                    true => failure,
                    false => without_the_tests_text(&failure),
                }),
            )
        };
        if source.includes_submission {
            objects.push(built!(make(
                &Layout::new(context, &project, files)?,
                &optimized
            )));
            continue;
        }
        let read = alone.project.included_by([path]);
        let flags = match read.iter().all(|it| it.starts_with(super::FOLDER)) {
            true => &flags,
            false => &optimized,
        };
        let read = read.into_iter().chain([path.as_str()]);
        let read: Vec<_> = read
            .map(|it| (it, Digest::of(alone.project.text(it))))
            .collect();
        let given = (
            read,
            ending(suite, index),
            flags,
            &context.assignment.settings.build,
            context.made_digest(&context.assignment.reference)?,
        );
        let key = Digest::of(&serde_json::to_vec(&given).map_err(JobError::internal)?);
        let object = match OBJECTS.get(&key) {
            Some(object) => object,
            None => built!(make(&alone, flags)),
        };
        OBJECTS.insert(key, object.clone());
        objects.push(object);
    }
    Ok(Ok(objects))
}

/// Keeps the errors alone, since the compiler's quotes and notes may show a hidden test.
fn without_the_tests_text(failure: &BuildFailure) -> BuildFailure {
    let mut lines =
        vec!["error: the unit tests do not compile with the submission's headers".into()];
    for line in failure
        .to_string()
        .lines()
        .filter(|it| ERROR_LINE.is_match(it))
    {
        let line = STRING.replace_all(line, "\"…\"").into_owned();
        let reason = line.split_once("error: ").unwrap_or_default().1;
        if !lines
            .iter()
            .any(|earlier: &String| earlier.ends_with(reason))
        {
            lines.push(line);
        }
    }
    BuildFailure::Error(lines.join("\n"))
}

fn linker_message(failure: &BuildFailure, own: &[Object]) -> String {
    let message = failure.to_string().replace(OWN, "");
    let message = IN_TESTS
        .replace_all(&message, "the unit tests:")
        .into_owned();
    own.iter()
        .enumerate()
        .fold(message, |message, (index, object)| {
            crate::build::name_source(&message, &format!("proofmark-own-{index}.o"), &object.path)
        })
}

/// Decides which symbols are the submission's, and gives each symbol its name in the linked program.
struct Namespaces<'a> {
    suite: &'a Suite,
    /// What the submission defines, in its sources or in a header that the tests include.
    own: Names,
}

impl<'a> Namespaces<'a> {
    fn new(suite: &'a Suite, own: &[Object], tests: &[Object]) -> Self {
        let is_replaced =
            |it: &Symbol| it.is_weak && suite.defined.get(&it.name) == Some(&Visibility::Replacing);
        let is_tests =
            |it: &Symbol| suite.defined.contains_key(&it.name) || it.name.starts_with(PREFIX);
        let in_sources = own
            .iter()
            .flat_map(Object::defined)
            .filter(|it| !is_replaced(it));
        let in_headers = tests
            .iter()
            .flat_map(Object::defined)
            .filter(|it| !is_tests(it));
        let own = in_sources
            .chain(in_headers)
            .map(|it| it.name.clone())
            .collect();
        Self { suite, own }
    }

    fn in_submission(&self, Symbol { name, .. }: &Symbol, object: usize) -> Option<String> {
        if is_sanitizers_marker(name) {
            return Some(format!("{name}{OWN}{object}"));
        }
        (self.own.contains(name) || name.contains("proofmark")).then(|| format!("{name}{OWN}"))
    }

    fn in_tests(&self, symbol: &Symbol, object: usize) -> Option<String> {
        let name = &symbol.name;
        match self.suite.defined.get(name) {
            _ if name.starts_with(PREFIX) => None,
            _ if name == "__assert_fail" => Some(format!("{PREFIX}assert_fail")),
            _ if name == "main" && self.suite.tap.is_some() => Some(format!("{PREFIX}main")),
            _ if is_sanitizers_marker(name) => Some(format!("{name}{PRIVATE}{object}")),
            Some(Visibility::Source) => symbol
                .is_defined
                .then(|| format!("{name}{PRIVATE}{object}")),
            Some(Visibility::Tests) => Some(format!("{name}{PRIVATE}")),
            Some(Visibility::Offered | Visibility::Replacing) => None,
            None if self.suite.library.contains(name) => None,
            None => self.own.contains(name).then(|| format!("{name}{OWN}")),
        }
    }

    /// Why the submission cannot be linked with the tests, in plainer words than the linker's.
    fn mistake(&self, own: &[Object], tests: &[Object], tree: &Tree) -> Option<String> {
        let symbols = own.iter().chain(tests).flat_map(|it| &it.symbols);
        if let Some(symbol) = symbols.into_iter().find(|it| it.is_resolver) {
            let name = &symbol.name;
            return Some(format!(
                "error: `{name}` is an indirect function, which unit tests do not allow"
            ));
        }
        let mut defined = tests.iter().flat_map(Object::defined);
        if let Some(symbol) = defined.find(|it| self.suite.library.contains(&it.name)) {
            let name = &symbol.name;
            return Some(format!(
                "error: a header defines `{name}`, which the unit tests take from the C library; rename it"
            ));
        }
        let wanted = tests
            .iter()
            .flat_map(Object::undefined)
            .filter(|it| !it.is_weak);
        let missing: Names = (wanted.map(|symbol| symbol.name.clone()))
            .filter(|name| self.suite.needed.contains(name) && !self.own.contains(name))
            .collect();
        if missing.is_empty() {
            return None;
        }
        let names = listed(&Vec::from_iter(missing.iter().map(String::as_str)));
        let mut message =
            format!("error: the unit tests use {names}, which the submission does not define");
        for object in own {
            for name in object
                .static_functions
                .iter()
                .filter(|it| missing.contains(*it))
            {
                message += &format!(
                    "\nnote: `{name}` in {} is `static`; remove that word",
                    object.path
                );
            }
        }
        if let Some(error) = &tree.error_elsewhere {
            message += &format!(
                "\nnote: what is missing may be in a file that does not compile:\n{error}"
            );
        }
        Some(message)
    }
}

/// AddressSanitizer defines one for each global variable, and two objects may have variables of the same name.
fn is_sanitizers_marker(name: &str) -> bool {
    name.starts_with("__odr_asan")
}

/// `harness.c`, which is compiled when a job first needs it.
fn harness(context: &JobContext) -> Result<&'static [u8], JobError> {
    static KEPT: OnceLock<Vec<u8>> = OnceLock::new();
    if let Some(object) = KEPT.get() {
        return Ok(object);
    }
    let folder = context.folder()?;
    folder.write("harness.c", include_bytes!("harness.c"))?;
    folder.write("prelude.h", include_bytes!("prelude.h"))?;
    #[rustfmt::skip]
    let request = ["-c", "-O1", "-fPIC", "-fno-omit-frame-pointer", "-fno-builtin", "harness.c", "-o", HARNESS];
    let arguments = [&report::definitions()[..], &request.map(String::from)].concat();
    (context.gcc(Stage::Build, &folder, &arguments)?).map_err(JobError::internal)?;
    let object = folder.read(HARNESS)?.unwrap_or_default();
    Ok(KEPT.get_or_init(|| object))
}
