//! Calls of library functions without their headers, against gcc.

use proofmark_interp::Ending;
use proofmark_ir::{Dialect, lower};

use crate::native::Sources;
use crate::{interpret, is_certain};

const VARIABLES: &str =
    r#"char s[9] = "12", t[9] = "13"; int i = -3, n = 2; long l = -4294967301L; double d = -2.5;"#;

/// Whether the interpreter gives the call a value. If it does, the value must equal gcc's.
fn is_followed(declaration: &str, call: &str, standard: &str) -> bool {
    let source = format!(
        "int printf(const char *, ...); {declaration}
         int main(void) {{ {VARIABLES} printf(\"%ld\", (long)({call})); return 0; }}"
    );
    let (sources, flag) = (Sources::new(&[&source]), format!("-std={standard}"));
    let program = lower(
        &sources.units(&flag),
        &Dialect::of(std::slice::from_ref(&flag)),
    );
    let run = interpret(&program.unwrap(), "", &[]);
    if is_certain(&run) {
        let native = sources.run(&[&flag, "-O1"], "", &[]).stdout;
        assert_eq!(run.stdout, native, "{call} in {standard}");
    } else {
        assert!(matches!(run.ending, Ending::Unsupported(_)), "{call}");
    }
    is_certain(&run)
}

#[test]
fn a_call_without_a_prototype_means_what_it_does_for_gcc_or_nothing() {
    for (declaration, call, standard, expected) in [
        (
            "",
            "abs(i) + abs(l) + abs('a') + toupper(97L)",
            "gnu17",
            true,
        ),
        (
            "",
            "sqrt(16) + pow(n, 3) + round(d) + fabsf(d)",
            "gnu17",
            true,
        ),
        (
            "",
            "labs(i) + llabs(l) + strlen(s) + *strchr(t, '3')",
            "c99",
            true,
        ),
        (
            "",
            "strncmp(s, t, 1) + atoi(s) + strtol(t, 0, 10)",
            "c89",
            true,
        ),
        ("", "atol(\"4294967298\") + *strdup(s)", "gnu89", true),
        (
            "int abs(); double sqrt();",
            "abs(i) + sqrt(9.0)",
            "gnu17",
            true,
        ),
        ("", "abs(d)", "gnu17", false),
        ("", "toupper(d)", "gnu17", false),
        ("", "abs(i, i)", "gnu17", false),
        ("", "strncmp(s, t, n)", "gnu17", false),
        ("", "gets(s)", "gnu17", false),
        ("", "strtok(s, t)", "gnu17", false),
        ("", "atof(s)", "gnu17", false),
        ("", "round(d)", "c89", false),
        ("", "llabs(i)", "c89", false),
        ("", "strdup(s)", "c17", false),
        ("int abs();", "abs(d)", "gnu17", false),
        ("double sqrt();", "sqrt(n)", "gnu17", false),
        ("float sqrtf();", "sqrtf(4.0f)", "gnu17", false),
    ] {
        let is_followed = is_followed(declaration, call, standard);
        assert_eq!(is_followed, expected, "{call} in {standard}");
    }
}
