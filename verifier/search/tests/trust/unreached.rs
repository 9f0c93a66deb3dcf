//! An unsupported construct matters only to the runs that reach it, unless it can change the meaning of
//! the program without being reached.

use crate::course_library::{assert_agreement, assert_unsupported};

/// Definitions, a statement that uses them, and words of the cause that it then gives.
const LOCAL: &[(&str, &str, &str)] = &[
    ("int rand(void);", "int r = rand();", "rand"),
    (
        "int rand(void); int (*pick)(void) = rand;",
        "pick();",
        "rand",
    ),
    ("_Complex double z;", "z = 1;", "complex"),
    (
        "long address = (long)&address;",
        "x = address;",
        "a pointer and an integer",
    ),
    (
        "int late; int get(void) { return late; } int late = _Generic(1, int: 5);",
        "get();",
        "late",
    ),
    (
        "typedef int small __attribute__((mode(QI)));",
        "small s = x;",
        "mode",
    ),
    (
        "typedef int loose __attribute__((aligned(1)));",
        "x = _Alignof(loose);",
        "aligned",
    ),
    (
        "enum __attribute__((packed)) size { ONE = 1 };",
        "x = sizeof(enum size);",
        "not supported",
    ),
    (
        "int BIG;",
        "enum { BIG = 1L << 40 }; x = BIG;",
        "enumerator",
    ),
    (
        "int copy(int *restrict to) { return *to; }",
        "copy(&x);",
        "restrict",
    ),
    (
        "__attribute__((const)) int next(void); int next(void) { return 1; }",
        "next();",
        "const",
    ),
    ("_Noreturn void stop(void) {}", "stop();", "never to return"),
    (
        "void stop(void) {} void stop(void) __attribute__((noreturn));",
        "stop();",
        "never to return",
    ),
    ("", r#"__asm__ volatile("nop" ::: "memory");"#, "assembler"),
    ("", "x = x++ + 1;", "order of evaluation"),
    (
        "",
        "switch (x) { case _Generic(1, int: 7): x = 0; }",
        "_Generic",
    ),
];

#[test]
fn what_is_not_reached_does_not_matter() {
    let bodies = LOCAL
        .iter()
        .map(|(_, body, _)| format!("if (x == 8) {{ {body} }}"));
    let mut definitions: Vec<_> = LOCAL.iter().map(|(definitions, ..)| *definitions).collect();
    definitions.retain(|it| !it.starts_with("void stop"));
    definitions
        .push("long double tiny = 1e-4000L; int unsure(void) { return getchar() - getchar(); }");
    let body = bodies.collect::<String>() + r#"if (x == 9) x = tiny; printf("%d", x);"#;
    assert_agreement(&definitions.concat(), &body);
}

#[test]
fn what_is_reached_is_unsupported() {
    for (definitions, body, words) in LOCAL {
        assert_unsupported(definitions, body, words);
    }
}

#[test]
fn a_name_never_falls_back_on_an_outer_declaration() {
    let skipped =
        |declaration: &str, used: &str| format!("goto after; {declaration}; after: x = {used};");
    for (outer, inner, used, words) in [
        ("int n;", "_Complex double n", "n", "complex"),
        ("int n;", "enum { m = 1L << 40, n }", "n", "enumerator"),
        (
            "int a[9];",
            "int a[] = {1, _Generic(1, int: 2)}",
            "a[0]",
            "_Generic",
        ),
        (
            "struct s { int n; };",
            "struct { int *restrict p; struct s { long n; } q; } r",
            "sizeof(struct s)",
            "size",
        ),
    ] {
        assert_unsupported(outer, &skipped(inner, used), words);
    }
}

#[test]
fn some_constructs_matter_without_being_reached() {
    for (definitions, words) in [
        (
            r#"void f(void) {} void (*run)(void) __attribute__((section(".init_array"))) = f;"#,
            "section",
        ),
        (
            r#"_Complex double z, y __attribute__((section(".init_array")));"#,
            "section",
        ),
        (
            r#"int f(void) { return 1; } int g(void) __attribute__((alias("f")));"#,
            "alias",
        ),
        (r#"int f(void) __asm__("getchar");"#, "asm"),
        (
            r#"void f(void) { __asm__(".globl getchar"); }"#,
            "assembler",
        ),
        (
            r#"void f(void) { __asm__("getchar\x3a ret"); }"#,
            "assembler",
        ),
        (
            "void f(void) {} void f(void) __attribute__((constructor));",
            "constructor",
        ),
        ("void (*stop)(void) __attribute__((noreturn));", "noreturn"),
        ("_Noreturn int getchar(void);", "_Noreturn"),
        (
            "int puts(const char *text) { return 0; }",
            "second definition",
        ),
        (
            "int atexit(void (*handler)(void)) { return 0; }",
            "second definition",
        ),
        ("_Complex double puts;", "second definition"),
        ("\n#pragma GCC optimize(\"fast-math\")\n", "#pragma"),
        ("\n#pragma pack(push, named, 1)\n", "#pragma"),
    ] {
        assert_unsupported(definitions, "", words);
    }
}

#[test]
fn a_function_that_never_returns_is_followed() {
    let fail = r#"_Noreturn void exit(int); static _Noreturn void fail(int n) { printf("%d", n); exit(0); }"#;
    assert_agreement(fail, "if (x) fail(x);");
}

#[test]
fn unsequenced_accesses_matter_only_where_they_overlap() {
    let stack = "struct stack { int *items, top; } one; int all[9], *same = &one.top; struct stack *s = &one;";
    let body = r#"s->items = all; s->items[s->top++] = x; s->items[s->top++] = all[0] + 1;
        all[x] = all[x - 1]++; printf("%d %d", s->items[--s->top], all[6]);"#;
    assert_agreement(stack, body);
    for body in [
        "all[x] = all[7]++;",
        "*same = s->top++;",
        "x = *same + s->top++;",
        "x = ((char *)same)[3] + s->top++;",
        "x = (x ? s->top++ : 0) + *same;",
        "x = sizeof(*same + s->top) + (x++ + x);",
    ] {
        assert_unsupported(stack, body, "order of evaluation");
    }
}
