//! Programs that read and write files, and whose standard error counts.

use proofmark_model::verdict::FindingKind;
use proofmark_model::{Input, InputSource, Method};
use proofmark_search::AnalysisInput;

use crate::{analysis_input, on_large_stack, verdict};

const TEXT: &str = r#"REGEX("[ -~\n]{0,500}")"#;
const COPY: &str = "for (int c; (c = fgetc(in)) != EOF;) putchar(c);";
const COPY_TO_FILE: &str =
    r#"FILE *out = fopen("out", "w"); for (int c; (c = fgetc(in)) != EOF;) fputc(c, out);"#;

/// Both programs have the file `in` open as `in`.
fn task(grammar: &str, bodies: [&str; 2]) -> AnalysisInput {
    let [reference, submission] = bodies.map(|body| {
        format!("#include <fcntl.h>\n#include <unistd.h>\n#line 1\nint main(void) {{ FILE *in = fopen(\"in\", \"r\");\n{body} }}")
    });
    let mut task = analysis_input("EOF", &reference, &submission);
    let texts = &mut task.grammar.as_mut().unwrap().texts;
    texts.insert(InputSource::File("in".into()), grammar.into());
    task.result_parts.stderr = true;
    task.settings.budget.proof = 3.0;
    task
}

fn aligned(bodies: [&str; 2]) -> String {
    verdict(&task(TEXT, bodies), &[Method::Alignment])
}

/// Whether the checker accepts an alignment. No run can refute the submission first.
fn is_aligned(grammar: &str, bodies: [&str; 2]) -> bool {
    let align = |task: &proofmark_product::Task| {
        proofmark_search::align(task, &proofmark_smt::Budget::of_seconds(0.5)).is_some()
    };
    on_large_stack(|| task(grammar, bodies).with_task(align).unwrap())
}

fn unrolled(bodies: [&str; 2]) -> String {
    verdict(&task("INT(0, 1000000000)", bodies), &[Method::Unrolling])
}

#[test]
fn slow_a_file_is_the_same_by_bytes_by_lines_and_by_blocks() {
    let by_lines = r#"char s[16]; while (fgets(s, sizeof s, in)) printf("%s", s);"#;
    let by_getline =
        "char *s = NULL; size_t n; while (getline(&s, &n, in) != -1) fputs(s, stdout); free(s);";
    for bodies in [
        [COPY, by_lines],
        [by_lines, by_getline],
        [COPY, by_getline],
        [
            COPY,
            "char s[64]; for (size_t n; (n = fread(s, 1, sizeof s, in)) > 0;) fwrite(s, 1, n, stdout);",
        ],
        [
            COPY,
            r#"char s[64]; int fd = open("in", O_RDONLY), n; while ((n = read(fd, s, 64)) > 0) write(1, s, n);"#,
        ],
        [
            COPY,
            "for (;;) { int c = getc(in); if (feof(in)) break; putchar(c); }",
        ],
        [
            COPY_TO_FILE,
            r#"FILE *out = fopen("./out", "wb"); char s[99]; while (fgets(s, 99, in)) fputs(s, out); fclose(out);"#,
        ],
    ] {
        assert_eq!(aligned(bodies), "Alignment", "{}", bodies[1]);
    }
}

#[test]
fn slow_a_copy_that_loses_or_changes_a_byte_is_not_proved() {
    for wrong in [
        "char s[400]; while (fgets(s, 401, in)) fputs(s, stdout);",
        "char s[400]; while (fgets(s, 400, in)) { s[398] = 0; fputs(s, stdout); }",
        "char s[400]; while (fgets(s, 400, in)) { fputs(s, stdout); if (strlen(s) == 399) fgetc(in); }",
        "char s[400]; while (fgets(s, 400, in) && !feof(in)) fputs(s, stdout);",
        "char s[400]; for (size_t n; (n = fread(s, 1, 400, in)) > 0;) fwrite(s, 1, n - (n == 400), stdout);",
        "char *s = NULL, *first = NULL; size_t n; while (getline(&s, &n, in) > 0) fputs(first = first ? first : s, stdout);",
    ] {
        assert!(!is_aligned(TEXT, [COPY, wrong]), "{wrong}");
    }
    let by_lines = "char s[400]; while (fgets(s, 400, in)) fputs(s, stdout);";
    assert!(is_aligned(TEXT, [COPY, by_lines]));
    assert!(
        !is_aligned(r#"REGEX("[^a]{0,500}")"#, [COPY, by_lines]),
        "a zero byte ends the string"
    );
}

/// A node forgets the line that was read, and the reference may still use it.
#[test]
fn slow_the_last_line_stays_in_its_buffer() {
    let reading = r#"char s[9] = "a"; while (fgets(s, 9, in)) {}"#;
    let printing = |text: &str| format!("{reading} if (feof(in)) fputs({text}, stdout);");
    assert!(!is_aligned(TEXT, [&printing("s"), &printing(r#""a""#)]));
    assert!(!is_aligned(TEXT, [&printing(r#""a""#), &printing("s")]));
    assert!(!is_aligned(TEXT, [&printing(r#""a""#), reading]));
}

#[test]
fn slow_runs_of_bytes_are_counted_alike() {
    let reference = "int n = 0, last = 0;
        for (int c; (c = fgetc(in)) != EOF; last = c, n++)
            if (n > 0 && c != last) { fwrite(&n, 4, 1, stdout); putchar(last); n = 0; }";
    let counting = |ty: &str| {
        format!(
            "{ty} n = 0; char c, last = 0;
             while (fread(&c, 1, 1, in) == 1) {{
                 if (n && c != last) {{ int whole = n; fwrite(&whole, 1, 4, stdout); fwrite(&last, 1, 1, stdout); n = 0; }}
                 last = c; n++;
             }}"
        )
    };
    assert_eq!(aligned([reference, &counting("int")]), "Alignment");
    assert!(!is_aligned(TEXT, [reference, &counting("unsigned char")]));
}

#[test]
fn slow_a_flag_for_the_inside_of_a_word_matches_the_last_byte() {
    let by_flag = r#"int words = 0, inside = 0;
        for (int c; (c = fgetc(in)) != EOF;) if (c == ' ' || c == '\n') inside = 0; else if (!inside) inside = 1, words++;
        printf("%d", words);"#;
    let by_last = r#"int words = 0, last = ' ';
        for (int c = getc(in); c != EOF; c = getc(in)) { words += isspace(last) && !isspace(c); last = c; }
        fclose(in); printf("%d", words);"#;
    let task = task(r#"REGEX("[a-z \n]{0,200}")"#, [by_flag, by_last]);
    assert_eq!(verdict(&task, &[Method::Alignment]), "Alignment");
}

/// A summarized call has only standard output.
#[test]
fn a_paired_function_cannot_hide_what_it_writes_elsewhere() {
    let paired = |test: &str| {
        format!(
            r#"void warn(int n) {{ if ({test}) fputs("!", stderr); printf("%d", n); }}
               int main(void) {{ int n; scanf("%d", &n); warn(n); }}"#
        )
    };
    let mut task = analysis_input(
        "INT(0, 1000000000)",
        &paired("n < 0"),
        &paired("n % 99991 * 7 == 86415"),
    );
    task.settings.budget.proof = 0.5;
    assert_eq!(verdict(&task, &[Method::Regression]), "Regression");
    task.result_parts.stderr = true;
    assert_ne!(verdict(&task, &[Method::Regression]), "Regression");
}

#[test]
fn each_stream_has_its_own_position_and_its_own_end() {
    let two = r#"FILE *again = fopen("in", "r"); int a, b;"#;
    let once = format!(r#"{two} fscanf(in, "%d", &a); printf("%d %d 1 0", a, a);"#);
    let twice = format!(
        r#"{two} fscanf(in, "%d", &a); fscanf(again, "%d", &b); rewind(again);
           printf("%d %d %d", a, b, feof(in)); printf(" %d", feof(again));"#
    );
    assert_eq!(unrolled([&once, &twice]), "Unrolling");
}

#[test]
fn the_bytes_of_a_number_are_the_same_however_they_are_written() {
    let number = r#"int n; fscanf(in, "%d", &n);"#;
    let whole = format!("{number} fwrite(&n, sizeof n, 1, stdout);");
    let by_bytes =
        |last| format!("{number} fwrite(&n, 1, 2, stdout); putchar(n / 65536); putchar({last});");
    assert_eq!(unrolled([&whole, &by_bytes("n / 16777216")]), "Unrolling");
    assert_eq!(
        unrolled([&whole, &by_bytes("n / 16777216 + (n == 7654321)")]),
        "suspect"
    );
}

#[test]
fn every_part_of_the_result_is_compared() {
    let rarely = |statement: &str| {
        format!(r#"int n; fscanf(in, "%d", &n); if (n / 7 == 1234567) {{ {statement} }}"#)
    };
    let out = r#"FILE *out = fopen("out", "w");"#;
    for (reference, submission, expected) in [
        (
            r#"fputs("a", stderr);"#,
            r#"fprintf(stderr, "%c", 97);"#,
            "Unrolling",
        ),
        (
            r#"fputs("a", stderr);"#,
            r#"fputs("b", stderr);"#,
            "suspect",
        ),
        (
            r#"fputs("a", stderr);"#,
            r#"fputs("a", stdout);"#,
            "suspect",
        ),
        (
            r#"fputs("x: No such file or directory\n", stderr);"#,
            r#"if (!fopen("x", "r")) perror("x");"#,
            "Unrolling",
        ),
        (out, "", "suspect"),
        ("", out, "Unrolling"),
        ("", r#"fopen("in", "r"); fclose(in);"#, "Unrolling"),
        ("", r#"fclose(in); fopen("in", "w");"#, "suspect"),
        (
            &format!("{out} fputc(1, out);"),
            &format!(r#"{out} fputc(1, fopen("other", "w"));"#),
            "suspect",
        ),
        (
            &format!(r#"{out} fputs("ab", out);"#),
            &format!(r#"{out} fputs("a", out); fclose(out); fputs("b", fopen("out", "a"));"#),
            "Unrolling",
        ),
        (
            &format!(r#"{out} fputs("ab", out);"#),
            &format!(r#"{out} fputs("a", out); fclose(out); fputs("b", fopen("out", "w"));"#),
            "suspect",
        ),
    ] {
        assert_eq!(
            unrolled([&rarely(reference), &rarely(submission)]),
            expected,
            "{submission}"
        );
    }
}

#[test]
fn what_a_buffer_could_change_is_neither_proved_nor_refuted() {
    for (reference, submission) in [
        (r#"printf("ab");"#, r#"printf("a"); write(1, "b", 1);"#),
        (r#"printf("a");"#, r#"printf("a"); close(1);"#),
        ("", "char c; getchar(); read(0, &c, 1);"),
        (
            "",
            r#"fputc(1, fopen("new", "w")); fgetc(fopen("new", "r"));"#,
        ),
        ("", r#"if (!fopen("/dev/zero", "r")) puts("a");"#),
        ("", r#"if (fopen(".", "r")) puts("a");"#),
    ] {
        let verdict = unrolled([reference, submission]);
        assert!(verdict.starts_with("unknown"), "{submission}: {verdict}");
    }
    assert_eq!(
        unrolled([
            r#"printf("ab");"#,
            r#"printf("a"); fflush(stdout); write(1, "b", 1);"#
        ]),
        "Unrolling"
    );
}

#[test]
fn a_misused_stream_is_a_finding_at_its_line() {
    use FindingKind::*;
    for (statement, expected) in [
        (r#"fgetc(fopen("missing", "r"));"#, &[NullDereference][..]),
        ("fclose(NULL);", &[NullDereference]),
        ("fclose(in); fgetc(in);", &[UseAfterFree]),
        (
            r#"fclose(in); FILE *again = fopen("in", "r"); fclose(in);"#,
            &[InvalidFree],
        ),
        ("free(in);", &[InvalidFree]),
        ("char s[3]; fread(s, 1, 9, in);", &[OutOfBounds]),
        ("int n; fwrite(&n, 4, 1, stdout);", &[Uninitialized]),
        (
            "char *s = NULL; size_t n; getline(&s, &n, in);",
            &[MemoryLeak],
        ),
        ("char s[4]; fread(s, 1, 9, in);", &[]),
        (
            r#"struct { char c; int n; } r; r.c = r.n = 1; fwrite(&r, sizeof r, 1, fopen("new", "w"));"#,
            &[],
        ),
    ] {
        let mut task = task(r#"STRING("1234")"#, ["", statement]);
        task.pool.push(Input::stdin("").with_file("in", "1234"));
        let findings = proofmark_search::check(&task).check.findings;
        assert_eq!(
            Vec::from_iter(findings.iter().map(|it| it.kind)),
            expected,
            "{statement}"
        );
        assert!(findings.iter().all(|it| it.line == 2), "{findings:?}");
    }
}

#[test]
fn a_program_may_have_its_own_read() {
    let own = r#"int read(void) { return getchar(); } int main(void) { putchar(read()); }"#;
    let task = analysis_input(r#"REGEX("[a-z]")"#, "putchar(getchar());", own);
    assert_eq!(verdict(&task, &[Method::Unrolling]), "Unrolling");
}
