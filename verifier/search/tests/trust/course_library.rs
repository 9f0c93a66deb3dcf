//! What a course's library needs: variadic functions, `errno`, and code around `main`. Each program
//! runs as gcc's binary, on the interpreter and in the prover.

use proofmark_interp::Ending;
use proofmark_ir::{Dialect, FaultKind, lower};
use proofmark_product::Rejection;
use proofmark_symbolic::Cause;

use crate::encoding::{Case, PRELUDE, unit};
use crate::native::Sources;
use crate::{interpret, is_certain, lowered};

const LIBRARY: &str = r#"
typedef __builtin_va_list va_list;
int vprintf(const char *, va_list), vsnprintf(char *, unsigned long, const char *, va_list);
int atexit(void (*)(void)), *__errno_location(void);
long strtol(const char *, char **, int); unsigned long strtoul(const char *, char **, int);
double strtod(const char *, char **), sqrt(double); float strtof(const char *, char **);
void exit(int), free(void *), *malloc(unsigned long);
"#;

const VARIADIC: &str = r#"
long take(const char *kinds, va_list list) {
    long sum = 0;
    for (; *kinds; kinds++)
        sum = 3 * sum + (*kinds == 'i' ? va_arg(list, int) : *kinds == 'l' ? va_arg(list, long)
            : *kinds == 'd' ? (long)va_arg(list, double) : *va_arg(list, char *));
    return sum;
}
long sum(const char *kinds, ...) { va_list list; va_start(list, kinds); long all = take(kinds, list); va_end(list); return all; }
void twice(va_list *given, const char *format) {
    for (int i = 0; i < 2; i++) { va_list copy; va_copy(copy, *given); vprintf(format, copy); va_end(copy); }
}
void say(const char *format, ...) { va_list list; va_start(list, format); twice(&list, format); va_end(list); }
"#;

/// The program whose `main` reads `x`, which is 7, and then runs `body`.
fn case(definitions: &str, body: &str) -> Case {
    let text = format!(r#"{definitions} int main(void) {{ int x; scanf("%d ", &x); {body} }}"#);
    let text = text.replace("errno", "(*__errno_location())");
    let built_in = [
        "va_start",
        "va_arg",
        "va_copy",
        "va_end",
        "isfinite",
        "isnan",
        "isinf_sign",
    ];
    let text = (built_in.iter()).fold(text, |text, name| {
        text.replace(name, &format!("__builtin_{name}"))
    });
    Case::on(&[7], LIBRARY.to_owned() + &text)
}

/// Checks that gcc's binary, the interpreter and the prover all give the same output.
#[track_caller]
pub fn assert_agreement(definitions: &str, body: &str) {
    let case = case(definitions, body);
    let run = interpret(&lowered(&[unit(&case.body)]), &case.stdin, &[]);
    assert!(is_certain(&run) && run.leaks.is_empty(), "{run:?}");
    let real = Sources::new(&[&format!("{PRELUDE} {}", case.body)]).run(&["-O1"], &case.stdin, &[]);
    assert_eq!(
        run.stdout.escape_ascii().to_string(),
        real.stdout.escape_ascii().to_string()
    );
    let outcome = case.against(&run.stdout);
    assert!(outcome.is_ok(), "{outcome:?}");
    assert!(case.against(&[&run.stdout[..], b"?"].concat()).is_err());
}

#[track_caller]
pub fn assert_fault(definitions: &str, body: &str, kind: FaultKind) {
    let case = case(definitions, body);
    let run = interpret(&lowered(&[unit(&case.body)]), &case.stdin, &[]);
    assert!(
        matches!(&run.ending, Ending::Fault(fault) if fault.kind == kind),
        "{run:?}"
    );
    let outcome = case.against(&run.stdout);
    let is_found =
        matches!(&outcome, Err(Rejection::Alarm(Cause::Fault(found, _))) if *found == kind);
    assert!(is_found, "{outcome:?}");
}

/// Checks that the program is neither followed to its end nor blamed, and that the cause has these words.
#[track_caller]
pub fn assert_unsupported(definitions: &str, body: &str, words: &str) {
    let case = case(definitions, body);
    let program = lower(&[unit(&case.body)], &Dialect::default()).unwrap();
    let run = interpret(&program, &case.stdin, &[]);
    assert!(
        matches!(&run.ending, Ending::Unsupported(cause) if cause.what.contains(words)),
        "{run:?}"
    );
    if program.unfaithful.is_none() {
        let outcome = case.against(&run.stdout);
        assert!(
            matches!(outcome, Err(Rejection::Alarm(Cause::Unsupported(_)))),
            "{outcome:?}"
        );
    }
}

#[test]
fn a_variadic_function_takes_its_arguments_in_order() {
    let body = r#"long (*pointer)(const char *, ...) = sum; char small = x;
        printf("%ld ", sum("")); printf("%ld ", sum("ildsi", small, 5000000000, 2.5f, "a", 3u, "unused"));
        printf("%ld ", pointer("ii", x, 1));
        say("[%d %s %c]", x, "word", 'c'); say("none");"#;
    assert_agreement(VARIADIC, body);
    let format = r#"int write(char *to, int room, const char *format, ...) {
        va_list list; va_start(list, format); int length = vsnprintf(to, room, format, list); va_end(list); return length; }"#;
    let body = r#"char text[4]; printf("%d ", write(0, 0, "%d", x)); write(text, 4, "%d%s", x, "long"); printf("%s", text);"#;
    assert_agreement(format, body);
}

#[test]
fn a_missing_or_mistyped_argument_is_a_fault() {
    for body in [
        r#"sum("ii", x);"#,
        r#"sum("l", x);"#,
        r#"sum("d", x);"#,
        r#"sum("s", 0);"#,
        r#"say("%d %d", x);"#,
        r#"say("%s", x);"#,
    ] {
        assert_fault(VARIADIC, body, FaultKind::FormatMismatch);
    }
    let again = "void again(const char *f, ...) { va_list list; va_start(list, f); vprintf(f, list); vprintf(f, list); }";
    assert_fault(again, r#"again("%d", x);"#, FaultKind::FormatMismatch);
    let unstarted = "int first(int n, ...) { va_list list; return va_arg(list, int); }";
    let run = interpret(
        &lowered(&[unit(&case(unstarted, "first(1, x);").body)]),
        "7",
        &[],
    );
    assert!(matches!(run.ending, Ending::Fault(fault) if fault.kind == FaultKind::Uninitialized));
}

#[test]
fn a_mistake_that_gcc_forgives_is_neither_blamed_nor_proved() {
    assert_unsupported(VARIADIC, r#"sum("i", sizeof x);"#, "64-bit");
    let late = "int late(int n, ...) { va_list list; va_start(list, n); va_end(list); return va_arg(list, int); }";
    assert_unsupported(late, "late(1, x);", "va_end");
    assert_unsupported(
        VARIADIC,
        r#"((long (*)(const char *, void *))sum)("", 0);"#,
        "does not match",
    );
}

#[test]
fn errno_tells_of_a_number_that_is_out_of_range() {
    let body = r#"char text[] = " -922337203685477580?x", *end;
        for (int i = 1; i < 3; i++) {
            text[20] = '0' + x + i; errno = 0;
            int is_least = strtol(text, &end, 10) < -9223372036854775807;
            printf("%d %d %d, ", is_least, errno, (int)(end - text));
        }
        errno = 5; printf("%lu ", strtoul("-0x1g", &end, 0)); printf("%d %s", errno, end);
        strtoul("18446744073709551616", 0, 10); printf(" %d", errno);"#;
    assert_agreement("", body);
    assert_unsupported("", r#"errno = 0; sqrt(-x); printf("%d", errno);"#, "errno");
    assert_unsupported("", "int *p = &errno; *p = 0;", "errno");
}

#[test]
fn a_decimal_fraction_is_rounded_once() {
    let body = r#"char *end; double d = strtod(" -12.345,", &end); float f = strtof("0.1", 0);
        printf("%.17g %s %.9g ", d, end, f); printf("%g ", strtod("-0", 0));
        printf("%g ", strtod("-.", &end)); printf("%s ", end);
        printf("%d %d %d", isfinite(d), isnan(f), isinf_sign(-__builtin_inf() * f));"#;
    assert_agreement("", body);
}

#[test]
fn code_runs_before_and_after_main_in_order() {
    let hooks = r#"char *kept;
        void first(void) { printf("first "); free(kept); } void second(void) { printf("second "); }
        static void setup(void) __attribute__((constructor));
        static void setup(void) { printf("setup "); kept = malloc(1); atexit(first); }
        __attribute__((constructor(200))) void early(void) { printf("early "); }
        __attribute__((destructor(200))) void last(void) { printf("last "); }
        __attribute__((destructor)) void late(void) { printf("late "); }
        void leave(void) { exit(0); }"#;
    assert_agreement(hooks, "atexit(second); return x - 7;");
    assert_agreement(hooks, "if (x) leave();");
    assert_agreement(
        hooks,
        r#"static int calls; if (!calls++) return main(); printf("again ");"#,
    );
    assert_fault(hooks, "free(kept);", FaultKind::InvalidFree);
    let stale = r#"int *seen; void show(void) { printf("%d", *seen); }"#;
    assert_fault(
        stale,
        "seen = &x; atexit(show); return 0;",
        FaultKind::UseAfterFree,
    );
    assert_agreement(stale, "seen = &x; atexit(show); exit(0);");
}

#[test]
fn an_ending_whose_order_is_not_certain_is_unsupported() {
    let two =
        "__attribute__((constructor)) void a(void) {} __attribute__((constructor)) void b(void) {}";
    assert_unsupported(two, "", "order");
    assert_unsupported("void a(void) { exit(0); }", "atexit(a);", "calls `exit`");
    assert_unsupported("void a(void) {}", "while (x--) atexit(a);", "more than");
    assert_unsupported(
        "void a(void) {} void (*end)(int) = exit;",
        "atexit(a); end(0);",
        "pointer",
    );
}
