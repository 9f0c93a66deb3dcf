//! The machine that gcc compiles for under an assignment's flags, as its predefined macros describe it.
//!
//! The interpreter and the provers model x86-64. On any other target they are not asked, so the verdicts rest on
//! native runs alone.

use std::sync::LazyLock;

use proofmark_ir::Unit;
use proofmark_model::settings::Compiler;
use quick_cache::sync::Cache;

use crate::{JobContext, JobError, Stage};

const KEPT_TARGETS: usize = 64;

/// Each macro, the definition that it has on x86-64, and what it means if it has another.
#[rustfmt::skip]
const MODEL: [(&str, Option<&str>, &str); 5] = [
    ("__x86_64__", Some("1"), "a machine that is not x86-64"),
    ("__LP64__", Some("1"), "a target without 64-bit `long` and pointers"),
    (UNSIGNED_CHAR, None, "a target where `char` is unsigned"),
    ("__LDBL_MANT_DIG__", Some("64"), "a target where `long double` is not the 80-bit type"),
    ("__FLT_EVAL_METHOD__", Some("0"), "a target that computes floats with extra precision"),
];
/// The prefixes of the flags that change the target or the preprocessed text, and that gcc and clang both take.
#[rustfmt::skip]
const SHARED_FLAGS: [&str; 11] =
    ["-D", "-U", "-I", "-i", "-std=", "-ansi", "-m32", "-mx32", "-mlong-double-", "-funsigned-char", "-fsigned-char"];
const UNSIGNED_CHAR: &str = "__CHAR_UNSIGNED__";

#[derive(Clone, Copy)]
pub(crate) struct Target {
    /// The first way in which this target differs from the modelled one.
    unmodelled: Option<&'static str>,
    unsigned_char: bool,
}

/// A cache keyed by the flags that can change the target. The key omits gcc, since a process uses only one.
static TARGETS: LazyLock<Cache<Vec<String>, Target>> = LazyLock::new(|| Cache::new(KEPT_TARGETS));

impl Target {
    /// Parses the output of `gcc -dM -E`.
    fn of(macros: &str) -> Self {
        let definition = |name: &str| {
            let start = format!("#define {name} ");
            macros.lines().find_map(|line| line.strip_prefix(&start))
        };
        let mut rows = MODEL.into_iter();
        let differing = rows.find(|(name, modelled, _)| definition(name) != *modelled);
        Self {
            unmodelled: differing.map(|(.., meaning)| meaning),
            unsigned_char: definition(UNSIGNED_CHAR).is_some(),
        }
    }

    /// The `cause` of an `unknown`, unless the analysis models this target.
    pub fn difference(self) -> Option<String> {
        let what = self.unmodelled?;
        Some(format!(
            "gcc compiles for {what}, and the analysis models only x86-64 with gcc's defaults"
        ))
    }

    pub fn unit(self, unit: Unit) -> Unit {
        unit.with_unsigned_char(self.unsigned_char)
    }
}

impl JobContext<'_> {
    /// The assignment's flags, less those that only its own compiler may know.
    pub(crate) fn flags_for_gcc(&self) -> Vec<String> {
        let build = &self.assignment.settings.build;
        let is_shared = |flag: &String| {
            !flag.starts_with('-') || SHARED_FLAGS.iter().any(|start| flag.starts_with(start))
        };
        let mut flags = build.flags.clone();
        flags.retain(|flag| build.compiler == Compiler::Gcc || is_shared(flag));
        flags
    }

    pub(crate) fn target(&self) -> Result<Target, JobError> {
        let mut flags = self.flags_for_gcc();
        flags.retain(|flag| flag.starts_with("-m") || flag.starts_with("-f"));
        if let Some(target) = TARGETS.get(&flags) {
            return Ok(target);
        }
        let folder = self.folder()?;
        folder.write("empty.c", b"")?;
        let request = ["-dM", "-E", "empty.c"].map(String::from);
        let arguments = [&flags[..], &request].concat();
        let target = match self.gcc(Stage::Preprocess, &folder, &arguments)? {
            Ok(run) => Target::of(&String::from_utf8_lossy(&run.stdout)),
            Err(_) => Target {
                unmodelled: Some("a target that it does not describe"),
                unsigned_char: false,
            },
        };
        TARGETS.insert(flags, target);
        Ok(target)
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    fn macros(flags: &[&str]) -> String {
        let mut gcc = Command::new("gcc");
        gcc.args(flags).args(["-dM", "-E", "-x", "c", "/dev/null"]);
        String::from_utf8(gcc.output().unwrap().stdout).unwrap()
    }

    #[test]
    #[cfg(target_arch = "x86_64")]
    fn only_the_default_target_of_x86_64_is_modelled() {
        let difference = |flags: &[&str]| Target::of(&macros(flags)).difference();
        assert_eq!(difference(&[]), None);
        assert_eq!(difference(&["-m64", "-fsigned-char"]), None);
        for (flag, word) in [
            ("-m32", "not x86-64"),
            ("-mx32", "64-bit"),
            ("-funsigned-char", "unsigned"),
            ("-mlong-double-128", "long double"),
            ("-mfpmath=387", "extra precision"),
        ] {
            assert!(difference(&[flag]).unwrap().contains(word), "{flag}");
        }
    }

    #[test]
    fn another_processor_is_not_modelled_even_with_the_same_types() {
        let target = Target::of(&macros(&[]).replace("__x86_64__", "__aarch64__"));
        assert!(target.difference().unwrap().contains("not x86-64"));
    }
}
