//! Programs whose command line `args.ctd` describes.

use proofmark_model::{InputSource, Method};
use proofmark_search::AnalysisInput;

use crate::{analysis_input, on_large_stack, verdict};

const KEY: &str = "INT(0, 2000000000) NEWLINE";
const WORD: &str = r#"REGEX("[a-zA-Z]{0,500}") NEWLINE"#;

fn task(arguments: &str, stdin: &str, bodies: [&str; 2]) -> AnalysisInput {
    let [reference, submission] =
        bodies.map(|body| format!("int main(int argc, char **argv) {{ {body} }}"));
    let mut task = analysis_input(stdin, &reference, &submission);
    let grammars = task.grammar.as_mut().unwrap();
    grammars
        .texts
        .insert(InputSource::Arguments, arguments.into());
    grammars.states_arguments = true;
    task
}

/// The command line on which the solver finds the programs to differ.
fn difference(arguments: &str, bodies: [&str; 2]) -> Vec<String> {
    let outcome = on_large_stack(|| {
        proofmark_search::prove(&task(arguments, "EOF", bodies), &[Method::Unrolling])
    });
    assert!(!outcome.suspects.is_empty(), "{}: {outcome:?}", bodies[1]);
    outcome.suspects[0].argv().to_vec()
}

#[test]
fn a_number_is_the_same_however_it_is_read() {
    let by_atoi = r#"printf("%d", atoi(argv[1]));"#;
    for other in [
        r#"char *end; long n = strtol(argv[1], &end, 10); if (!*end && argc == 2) printf("%ld", n);"#,
        r#"int n; sscanf(argv[1], "%d", &n); printf("%d", n);"#,
        r#"int n = 0, m = *argv[1] == '-'; for (char *s = argv[1] + m; *s; s++) n = 10 * n + *s - '0';
           printf("%d", m ? -n : n);"#,
    ] {
        let task = task("INT(-9999, 9999) NEWLINE", "EOF", [by_atoi, other]);
        assert_eq!(verdict(&task, &[Method::Unrolling]), "Unrolling", "{other}");
    }
}

#[test]
fn a_difference_becomes_a_command_line() {
    let rare = r#"if (atoi(argv[1]) / 3 == 123456789 && argv[1][8] == '8') puts("!");"#;
    assert_eq!(difference(KEY, ["", rare]), ["370370368"]);
    let rare = r#"if (argv[1][0] == 'Q' && argv[1][1] + 3 == 'x' && !argv[1][2] && atoi(argv[2]) * 3 == 1311) puts("!");"#;
    let two = format!("{WORD} INT(0, 1000000) NEWLINE");
    assert_eq!(difference(&two, ["", rare]), ["Qu", "437"]);
}

#[test]
fn slow_a_key_is_checked_and_then_used_in_a_loop() {
    let reference = r#"int key = atoi(argv[1]) % 26, c; while ((c = getchar()) != EOF) putchar('a' + (c - 'a' + key) % 26);"#;
    let checking = |digits: &str| {
        format!(
            r#"for (int i = 0; i < strlen(argv[1]); i++) if (!isdigit(argv[1][i]) || {digits}) return 1;
               int key = atoi(argv[1]) % 26;
               for (int c; (c = getchar()) != EOF;) putchar(c + key > 'z' ? c + key - 26 : c + key);"#
        )
    };
    let aligned = |digits| {
        let task = task(
            KEY,
            r#"REGEX("[a-z]{0,1000}")"#,
            [reference, &checking(digits)],
        );
        verdict(&task, &[Method::Alignment])
    };
    assert_eq!(aligned("i > 9"), "Alignment");
    assert_ne!(aligned("i > 8"), "Alignment");
}

#[test]
fn slow_a_word_has_any_length() {
    let aligned = |other| {
        verdict(
            &task(WORD, "EOF", [r#"printf("%s", argv[1]);"#, other]),
            &[Method::Alignment],
        )
    };
    let spelling =
        "for (int i = 0; argv[1][i]; i++) putchar(isalpha(argv[1][i]) ? argv[1][i] : '?');";
    assert_eq!(aligned(spelling), "Alignment");
    assert_ne!(
        aligned("for (int i = 0; argv[1][i] && i < 499; i++) putchar(argv[1][i]);"),
        "Alignment"
    );
}

#[test]
fn standard_input_gets_the_variables_of_the_command_line() {
    let counting = r#"int n = 0; while (getchar() != EOF) n++; printf("%d", n);"#;
    let task = task(
        "INT(0, 5, n) NEWLINE",
        r#"REP(n) REGEX("[a-z]") END"#,
        [r#"printf("%s", argv[1]);"#, counting],
    );
    assert_eq!(verdict(&task, &[Method::Unrolling]), "Unrolling");
}
