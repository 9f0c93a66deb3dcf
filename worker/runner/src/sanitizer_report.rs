//! Parses what ASan, UBSan or a failed `assert` wrote into a `FindingKind` and a line of the student's code.
//!
//! The sentences leave out the report's numbers, which may come from an address or from uninitialized memory.

use std::sync::LazyLock;

use proofmark_model::verdict::FindingKind::{self, *};

use regex::Regex;

use crate::diagnostics::{regex, shortened};
use crate::lines::Lines;

/// A headline, a few lines of detail, and the first stack. `support.c` writes the last two headlines.
static REPORT: LazyLock<Regex> = LazyLock::new(|| {
    regex(concat!(
        r"(?<headline>(?::[0-9]+: runtime error|==ERROR: AddressSanitizer|==ERROR: assert|==ERROR: overflow): .*\n",
        r"(?:(?:==|READ |WRITE |0x|<memory|  ?[0-9a-f]{2} | +\^).*\n){0,6})",
        r"(?<stack>(?: +#[0-9]+ 0x[0-9a-f]+ .*\n)+)",
    ))
});
/// A fault on a heap block, and the stack that freed the block or else allocated it.
static BLOCK: LazyLock<Regex> = LazyLock::new(|| {
    regex(concat!(
        r"AddressSanitizer: (?<fault>heap-use-after-free|attempting double-free|heap-buffer-overflow)(?s:.*?)",
        r"\n(?:freed|allocated) by thread .*\n(?<stack>(?: +#[0-9]+ 0x[0-9a-f]+ .*\n)+)",
    ))
});
static FRAME: LazyLock<Regex> = LazyLock::new(|| regex(r"#[0-9]+ 0x([0-9a-f]+) "));
static WILD: LazyLock<Regex> = LazyLock::new(|| regex(r"SEGV on unknown address 0x([0-9a-f]+)"));
static ROW: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"index (?<index>[0-9]+) out of bounds for type '[^'\[]*\[(?<rows>[0-9]+)\]\[")
});
static WRITTEN: LazyLock<Regex> = LazyLock::new(|| regex(r"\nWRITE of size ([0-9]+) "));

/// The first pattern that matches decides. `{accesses}` becomes "reads" or "writes" where that is known.
#[rustfmt::skip]
const SENTENCES: &[(&str, FindingKind, &str)] = &[
    (r"^==ERROR: assert: (.*)", Assertion, "asserts $1, which is false"),
    (r"^==ERROR: overflow: (.*)", SignedOverflow, "computes a value that does not fit in $1"),
    (r"error: division by zero|Sanitizer: FPE", DivisionByZero, "divides by zero"),
    (r"signed integer overflow: \S+ \+ .* type '([^']*)'", SignedOverflow, "computes a sum that does not fit in $1"),
    (r"signed integer overflow: \S+ \* .* type '([^']*)'", SignedOverflow, "computes a product that does not fit in $1"),
    (r"signed integer overflow: .* type '([^']*)'", SignedOverflow, "computes a difference that does not fit in $1"),
    (r"error: (?:negation|division) of .* type '([^']*)'", SignedOverflow, "changes the sign of the smallest $1, and the result does not fit"),
    (r"outside the range of representable values of type '([^']*)'", SignedOverflow, "converts a floating number that does not fit in $1"),
    (r"shift exponent \S+ is negative", InvalidShift, "shifts by a negative number of bits"),
    (r"shift exponent .* for ([0-9]+)-bit", InvalidShift, "shifts a number of $1 bits by $1 or more"),
    (r"left shift of negative", InvalidShift, "shifts a negative number to the left"),
    (r"left shift of .* type '([^']*)'", InvalidShift, "shifts a number so far that it does not fit in $1"),
    (r"index -[0-9]+ out of bounds", OutOfBounds, "uses a negative index, but an array starts at 0"),
    (r"out of bounds for type '[^'\[]*\[([0-9]+)\]", OutOfBounds, "uses an index past the end of an array of $1 elements"),
    (r"out of bounds for type", OutOfBounds, "uses an index past the end of an array"),
    (r"null pointer passed as argument ([0-9]+)", NullDereference, "passes NULL as argument $1 of a function that needs a real pointer"),
    (r"null pointer of type|address points to the zero page", NullDereference, "{accesses} memory through a pointer that is NULL"),
    (r"Sanitizer: heap-buffer-overflow", OutOfBounds, "{accesses} memory outside a block from malloc; check the block's size and the index"),
    (r"Sanitizer: (\S+-buffer-\S+flow|unknown-crash)|(store to|load of) address \S+ with insufficient space", OutOfBounds, "{accesses} memory outside an array or a variable; check its size and the index"),
    (r"Sanitizer: negative-size-param", OutOfBounds, "gives a library function a negative size"),
    (r"Sanitizer: SEGV", OutOfBounds, "{accesses} memory through a pointer that leads to no variable or block"),
    (r"Sanitizer: heap-use-after-free", UseAfterFree, "{accesses} a block that was already freed"),
    (r"Sanitizer: stack-use-after-", UseAfterFree, "{accesses} a local variable after its block has ended"),
    (r"attempting double-free", InvalidFree, "frees a block that was already freed"),
    (r"attempting free on address", InvalidFree, "frees a pointer that malloc did not return"),
];
static PATTERNS: LazyLock<Vec<Regex>> =
    LazyLock::new(|| SENTENCES.iter().map(|row| regex(row.0)).collect());

const SENTENCE_CHARS: usize = 300;

/// The faults that may be harmless. A tolerant build goes on after them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tolerated {
    /// A left shift of a signed number by a valid count, which gcc defines.
    Shift,
    /// An overflow of integer arithmetic, other than a division, which kills the program.
    Overflow,
    /// A float that does not fit the integer type that it is converted to.
    Conversion,
    /// The row just past a matrix. `&m[ROWS][0]` is a usual way to write its end, and ASan tells whether it is accessed.
    RowEnd,
}

impl Tolerated {
    fn of(headline: &str) -> Option<Self> {
        #[rustfmt::skip]
        const PHRASES: [(&str, Tolerated); 5] = [
            ("runtime error: left shift of", Tolerated::Shift),
            ("runtime error: signed integer overflow", Tolerated::Overflow),
            ("runtime error: negation of", Tolerated::Overflow),
            ("==ERROR: overflow", Tolerated::Overflow),
            ("outside the range of representable values", Tolerated::Conversion),
        ];
        // The headline of an assertion quotes the program's text, which may hold any phrase.
        if headline.starts_with("==ERROR: assert") {
            return None;
        }
        let found = PHRASES.iter().find(|(phrase, _)| headline.contains(phrase));
        let is_row_end = || {
            ROW.captures(headline)
                .is_some_and(|row| row["index"] == row["rows"])
        };
        found
            .map(|&(_, tolerated)| tolerated)
            .or_else(|| is_row_end().then_some(Self::RowEnd))
    }
}

/// For each report, whether its fault may be harmless.
pub(crate) fn tolerated(stderr: &[u8]) -> Vec<Option<Tolerated>> {
    let text = String::from_utf8_lossy(stderr);
    let reports = REPORT.captures_iter(&text);
    reports
        .map(|report| Tolerated::of(&report["headline"]))
        .collect()
}

#[derive(Clone)]
pub(crate) struct Fault<'f> {
    pub kind: FindingKind,
    pub file: &'f str,
    pub line: u32,
    pub message: String,
}

impl Fault<'_> {
    pub fn place(&self) -> (&str, u32, FindingKind) {
        (self.file, self.line, self.kind)
    }
}

pub(crate) struct Report<'f> {
    pub tolerated: Option<Tolerated>,
    /// `None` if the report matches no `FindingKind`, names no line of the student's, or may be spurious.
    pub fault: Option<Fault<'f>>,
}

/// Every report, in order.
pub(crate) fn read<'f>(stderr: &[u8], program: &[u8], lines: &Lines<'f>) -> Vec<Report<'f>> {
    let text = String::from_utf8_lossy(stderr);
    let report = |report: regex::Captures| Report {
        tolerated: Tolerated::of(&report["headline"]),
        fault: fault(&report, program, lines),
    };
    REPORT.captures_iter(&text).map(report).collect()
}

/// The line to blame where a unit test itself faults on a block: the one that freed it too early, or made it too small.
pub(crate) fn blame_for_block<'f>(stderr: &[u8], lines: &Lines<'f>) -> Option<Fault<'f>> {
    let text = String::from_utf8_lossy(stderr);
    let report = BLOCK.captures(&text)?;
    let mut frames = FRAME.captures_iter(&report["stack"]);
    let (file, line) = frames.find_map(|it| lines.at(u64::from_str_radix(&it[1], 16).ok()?))?;
    let (kind, deed) = match &report["fault"] {
        "heap-use-after-free" => (UseAfterFree, "frees a block that the test uses afterwards"),
        "heap-buffer-overflow" => (
            OutOfBounds,
            "allocates a block that is too small for what the test does with it",
        ),
        _ => (InvalidFree, "frees a block that the test frees too"),
    };
    let message = format!("line {line} {deed}");
    Some(Fault {
        kind,
        file,
        line,
        message,
    })
}

fn fault<'f>(report: &regex::Captures, program: &[u8], lines: &Lines<'f>) -> Option<Fault<'f>> {
    let (headline, stack) = (&report["headline"], &report["stack"]);
    let address = |found: regex::Captures| u64::from_str_radix(&found[1], 16).ok();
    let frames: Vec<_> = FRAME.captures_iter(stack).filter_map(address).collect();

    let wild = WILD.captures(headline).and_then(address);
    let writes_a_constant = wild.is_some_and(|address| lines.is_loaded(address));
    let in_library = !lines.is_loaded(*frames.first()?);
    if writes_a_constant || in_library && may_be_a_scanf_width(headline, program) {
        return None;
    }

    let (file, line) = frames.iter().find_map(|&frame| lines.at(frame))?;
    let (found, &(_, kind, template)) = (PATTERNS.iter().zip(SENTENCES))
        .find_map(|(pattern, row)| Some((pattern.captures(headline)?, row)))?;
    let says = |words: [&str; 2]| words.iter().any(|word| headline.contains(word));
    let accesses = match (says(["WRITE", "store to"]), says(["READ", "load of"])) {
        (true, _) => "writes",
        (_, true) => "reads",
        _ => "uses",
    };
    let mut message = format!("line {line} ");
    found.expand(&template.replace("{accesses}", accesses), &mut message);
    Some(Fault {
        kind,
        file,
        line,
        message: shortened(&message, SENTENCE_CHARS),
    })
}

/// Whether the report may be spurious: ASan assumes that `scanf("%20s", s)` writes 21 bytes, however short the word
/// was.
fn may_be_a_scanf_width(headline: &str, program: &[u8]) -> bool {
    let size = WRITTEN.captures(headline);
    let Some(width) = size.and_then(|size| size[1].parse::<u64>().ok()?.checked_sub(1)) else {
        return false;
    };
    headline.contains("-buffer-overflow")
        && regex::bytes::Regex::new(&format!(r"%0*{width}[s\[]"))
            .is_ok_and(|conversion| conversion.is_match(program))
}
