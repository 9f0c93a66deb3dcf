//! The two reasons why a fault on a valid input costs no points, and the warning that it then becomes.
//!
//! The interpreter's findings and the sanitizers' follow the same rules. A warning quotes no value from the run,
//! since the input may be a hidden test.

use proofmark_model::verdict::{FindingKind, Warning};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Uncharged {
    /// C leaves the behaviour undefined, but it has no visible effect in the program that gcc
    /// builds.
    Harmless,
    /// The reference has a fault of the same kind on the same input, and this one is no worse.
    SharedWithReference,
}

/// The blocks that the reference never frees on one input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ReferenceLeaks {
    /// The blocks that are unreachable after the run.
    pub lost: usize,
    /// All unfreed blocks, including those that a global still points to.
    pub unfreed: usize,
}

impl ReferenceLeaks {
    /// Whether a leak of `blocks` blocks, all allocated by one line, is no worse than the
    /// reference's. They are lost early unless `main` still held them all when it returned.
    ///
    /// If neither program frees before it ends, it does not matter how each divides its memory into
    /// blocks. But a leak in every iteration of a loop is worse than the loss of one block.
    pub fn excuse(self, blocks: usize, is_lost_early: bool) -> bool {
        match is_lost_early {
            true => blocks <= self.unfreed,
            false => self.unfreed > 0,
        }
    }
}

impl Uncharged {
    pub fn warning(self, kind: FindingKind, file: &str, line: u32) -> Warning {
        let explanation = match self {
            Self::Harmless => why_it_is_still_wrong(kind).to_owned(),
            Self::SharedWithReference => format!(
                "{}; this is a bug, but it costs no points, since the reference has one like it on the same input",
                description(kind)
            ),
        };
        let name = serde_json::json!(kind);
        Warning {
            kind: name.as_str().unwrap_or_default().to_owned(),
            file: file.to_owned(),
            line,
            message: format!("line {line} {explanation}"),
        }
    }
}

fn why_it_is_still_wrong(kind: FindingKind) -> &'static str {
    match kind {
        FindingKind::SignedOverflow => {
            "computes a value that does not fit in its type; no run was seen to use it, but C leaves an \
             overflow undefined, so an optimiser may break the code around it; use a wider type, or stop a step earlier"
        }
        FindingKind::InvalidShift => {
            "shifts a negative number to the left, or shifts a bit into or past the sign bit; gcc defines the \
             result, but C does not, so another compiler may give another; shift an unsigned number, as in 1u << 31"
        }
        FindingKind::MissingReturn => {
            "ends a function without returning a value; no run was seen to use one, but a caller that did \
             would get garbage; return a value, or declare the function void"
        }
        FindingKind::FormatMismatch => {
            "gives a 64-bit integer to a format that asks for an int; the value fits, but a larger one would be cut \
             short, and other machines print garbage; use %ld, %lld or %zu, or convert the value to int"
        }
        other => description(other),
    }
}

fn description(kind: FindingKind) -> &'static str {
    match kind {
        FindingKind::OutOfBounds => "uses memory outside an array or a block",
        FindingKind::NullDereference => "uses a null pointer",
        FindingKind::DivisionByZero => "divides by zero",
        FindingKind::SignedOverflow => "computes a value that does not fit in its type",
        FindingKind::InvalidShift => "makes a shift that C leaves undefined",
        FindingKind::Uninitialized => "reads a variable before it is given a value",
        FindingKind::UseAfterFree => "uses memory that was freed, or whose block has ended",
        FindingKind::InvalidFree => "frees a pointer that must not be freed",
        FindingKind::MemoryLeak => "leaks memory that is never freed",
        FindingKind::MissingReturn => "ends a function without returning a value",
        FindingKind::FormatMismatch => "passes an argument that does not match its format",
        FindingKind::Assertion => "asserts something that is false",
        FindingKind::DataRace => {
            "uses memory that another thread uses, with no lock or join between them"
        }
    }
}
