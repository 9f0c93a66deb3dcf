//! Random sequences of calls on one file: the interpreter against glibc, and the prover against the interpreter.

use proofmark_checker::{Certificate, check};
use proofmark_interp::Ending;
use proofmark_model::settings::Compare;
use proofmark_model::{Grammars, Input, InputSource, Settings};
use proofmark_product::{Rejection, Side};
use proofmark_search::AnalysisInput;
use proofmark_smt::Budget;
use proofmark_symbolic::{Cause, Spacing};

use crate::encoding::{printing, unit};
use crate::{Dice, assert_certain, assert_none, compare_with_gcc, is_certain};

const PROTOTYPES: &str = "void *fopen(const char *, const char *), rewind(void *), *fgets(char *, int, void *);
    int fclose(void *), fgetc(void *), ungetc(int, void *), feof(void *), ferror(void *), fflush(void *),
        fseek(void *, long, int), fscanf(void *, const char *, ...), fprintf(void *, const char *, ...),
        fputc(int, void *), fputs(const char *, void *), open(const char *, int, ...), close(int);
    long ftell(void *), getline(char **, unsigned long *, void *),
        read(int, void *, unsigned long), write(int, const void *, unsigned long);
    unsigned long fread(void *, unsigned long, unsigned long, void *),
        fwrite(const void *, unsigned long, unsigned long, void *);";
const VARIABLES: &str =
    r#"char b[8] = "zzzzzzz", *line = 0; unsigned long size = 0; int n = -70000;"#;
const SHOW_VARIABLES: &str =
    r#"printf("%s %d %s|", b, n, line && size > 1 && got > 0 ? line : "");"#;

const CONTENTS: &str = ";a;12;12 x\n;ab\ncd;\n\n;-7 345\nlast line\n";
const READS: &str = r#"fgetc(f);fgetc(f);!fgets(b, 4, f);!fgets(b, 8, f);got = getline(&line, &size, f);fread(b, 1, 3, f);fread(b, 2, 3, f);fread(&n, 4, 1, f);fread(&n, 1, 2, f);fread(b, 0, 3, f);fscanf(f, "%d", &n);fscanf(f, "%2d", &n);fscanf(f, "%3s", b);fscanf(f, " %c", b);ungetc('7', f);!feof(f);ferror(f);(rewind(f), 0)"#;
const WRITES: &str = r#"fputc('p', f);fputs("q\n", f) < 0;(fprintf(f, "%d", n), 0);fwrite(&n, 4, 1, f);fwrite(&n, 1, 2, f);fwrite(b, 2, 2, f);fwrite(b, 0, 2, f);fflush(f)"#;
const MOVES: &str = "ftell(f);ftell(f);fseek(f, 0, 0);fseek(f, 1, 0);fseek(f, -1, 1);fseek(f, 0, 1);fseek(f, 0, 2);fseek(f, 2, 2);fseek(f, -3, 2)";
const ON_DESCRIPTORS: &str =
    "read(f, b, 3);read(f, b, 7);read(f, b, 0);write(f, b, 2);write(f, &n, 4);close(f + 9)";

/// Statements that open the file `name`, use it and close it, and that print all that they learn.
fn session(name: &str, dice: &mut Dice, moves: bool) -> String {
    let is_stream = dice.below(5) > 0;
    let mode = dice.among("r;r;r;rb;w;a;r+;w+;a+");
    let (opening, closing) = match is_stream {
        true => (
            format!(r#"void *f = fopen("{name}", "{mode}");"#),
            "fclose(f)",
        ),
        false => (
            format!(
                r#"int f = open("{name}", {}, 0644);"#,
                dice.among("0;0;1;2;01101;02101")
            ),
            "close(f)",
        ),
    };
    let calls: Vec<_> = (0..dice.below(7))
        .map(|_| match (dice.below(5), mode) {
            _ if !is_stream => dice.among(ON_DESCRIPTORS),
            (0, _) | (1, "r+" | "w+" | "a+") if moves => dice.among(MOVES),
            (_, "r" | "rb") | (2 | 3, "r+" | "a+") | (2, "w+") => dice.among(READS),
            _ => dice.among(WRITES),
        })
        .collect();
    let end = if is_stream {
        r#"printf("%d ", !feof(f));"#
    } else {
        ""
    };
    let show = |call: &str| format!(r#"{{ long r = ({call}); printf("%ld ", r); }}"#);
    let calls: String = calls
        .into_iter()
        .map(|call| show(call) + if mode.starts_with('r') { end } else { "" })
        .collect();
    format!(
        "{{ {VARIABLES} long got = 0; {opening} {calls} {} {SHOW_VARIABLES} }}",
        show(closing)
    )
}

#[test]
fn the_interpreter_uses_files_as_glibc_does() {
    let case = |number| {
        let (mut dice, name) = (Dice::new(number), format!("file{number}"));
        let contents = dice.among(CONTENTS).escape_default();
        format!(
            r#"void *g = fopen("{name}", "r"); printf("%d ", !g);
               g = fopen("{name}", "w"); fputs("{contents}", g); fclose(g); {}
               g = fopen("./{name}", "r"); for (int c; (c = fgetc(g)) != -1;) printf("%d ", c);"#,
            session(&name, &mut dice, true)
        )
    };
    let cases: Vec<_> = (0..300).map(case).collect();
    let prelude = format!("int printf(const char *, ...); {PROTOTYPES}");
    assert_certain(&compare_with_gcc(&prelude, &cases, "-O1"), 70);
}

/// Whether the prover shows that `body` does what a program does which only prints `stdout` and writes `file`.
fn prove(
    grammars: &Grammars,
    body: &str,
    stdout: &[u8],
    file: Option<&[u8]>,
) -> Result<(), Rejection> {
    let bytes = file
        .into_iter()
        .flatten()
        .map(|byte| format!("fputc({byte}, f);"));
    let writing = file.map(|_| {
        format!(
            r#"void *f = fopen("data", "w"); {}"#,
            String::from_iter(bytes)
        )
    });
    let reference = printing(stdout) + &writing.unwrap_or_default();
    let certificate = Certificate::unrolling(Spacing::Exact);
    let checked = task(grammars, &reference, body)
        .with_task(|task| check(task, certificate, &Budget::of_seconds(0.3)));
    checked.unwrap().map(drop)
}

fn task(grammars: &Grammars, reference: &str, submission: &str) -> AnalysisInput {
    let mut settings = Settings::default();
    settings.output.compare = Compare::Exact;
    let [reference, submission] = [reference, submission]
        .map(|body| vec![unit(&format!("{PROTOTYPES} int main(void) {{ {body} }}"))]);
    AnalysisInput {
        test_names: Vec::new(),
        settings,
        reference,
        submission,
        grammar: Some(grammars.clone()),
        result_parts: Default::default(),
        contract: None,
        tests: Vec::new(),
        pool: Vec::new(),
        seed: 1,
    }
}

#[test]
fn the_prover_uses_files_as_the_interpreter_does() {
    let (mut proved, mut wrong) = (0, Vec::new());
    for number in 0..150 {
        let mut dice = Dice::new(number);
        let (contents, body) = (dice.among(CONTENTS), session("data", &mut dice, false));
        // A number of the grammar is read whole, and any other text byte by byte.
        let grammar = match contents.parse::<u8>() {
            Ok(number) => format!("INT({number}, {number})"),
            Err(_) => format!(r#"STRING("{}")"#, contents.escape_default()),
        };
        let grammars = Grammars {
            texts: [(InputSource::File("data".into()), grammar.into())].into(),
            ..Grammars::default()
        };
        let input = Input::stdin("").with_file("data", contents);
        let observed = task(&grammars, "", &body)
            .with_task(|task| task.observe(Side::Submission, &input, &Budget::of_seconds(1.0)));
        let run = observed.unwrap().run;
        let file = Some(&run.files["data"][..])
            .filter(|_| ["\"w", "01101"].iter().any(|it| body.contains(it)));
        let other_file = [file.unwrap_or_default(), b"?"].concat();
        let agrees = match (prove(&grammars, &body, &run.stdout, file), &run.ending) {
            (Ok(()), _) if is_certain(&run) => {
                proved += 1;
                prove(&grammars, &body, &[&run.stdout[..], b"?"].concat(), file).is_err()
                    && prove(&grammars, &body, &run.stdout, Some(&other_file)).is_err()
            }
            (Err(Rejection::Alarm(Cause::Unsupported(_))), _)
            | (Err(_), Ending::Unsupported(_)) => true,
            _ => false,
        };
        if !agrees {
            let outcome = prove(&grammars, &body, &run.stdout, file);
            wrong.push(format!(
                "{body}\non {contents:?}: {:?}, {outcome:?}",
                run.ending
            ));
        }
    }
    assert_none(&wrong);
    assert!(proved > 60, "{proved}");
}
