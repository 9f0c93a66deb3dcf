//! Which inputs grammars accept and reject, and the messages for mistakes.

use proofmark_ctd::syntax::{CommandKind, Expr};
use proofmark_ctd::{Grammar, MismatchKind, regex_hir};

#[track_caller]
fn check(grammar: &str, valid: &[&str], invalid: &[&str]) {
    let grammar = Grammar::parse(grammar.as_bytes()).unwrap();
    for input in valid {
        assert_eq!(grammar.validate(input.as_bytes()), Ok(()), "{input:?}");
    }
    for input in invalid {
        let kind = grammar
            .validate(input.as_bytes())
            .map_err(|mismatch| mismatch.kind);
        assert_eq!(kind, Err(MismatchKind::Rejected), "{input:?}");
    }
}

#[track_caller]
fn check_fault(grammar: &str, input: &str, words: &str) {
    let mismatch = Grammar::parse(grammar.as_bytes())
        .unwrap()
        .validate(input.as_bytes())
        .unwrap_err();
    assert_eq!(mismatch.kind, MismatchKind::Fault, "{mismatch}");
    assert!(mismatch.message.contains(words), "{mismatch}");
}

#[track_caller]
fn check_error(grammar: impl AsRef<[u8]>, words: &str) {
    let error = Grammar::parse(grammar.as_ref()).unwrap_err().to_string();
    assert!(error.contains(words), "{error}");
}

#[test]
fn integers_have_one_spelling() {
    check(
        "INT(-5, 10)",
        &["-5", "0", "10"],
        &["", "-", "-6", "11", "-0", "01", "+1", "1 ", "1\n", "1.0"],
    );
    check(
        "INT(0, 10^30)",
        &["1000000000000000000000000000000"],
        &["1000000000000000000000000000001", &"9".repeat(1 << 20)],
    );
    check("INT(0, 9) INT(0, 9)", &[], &["12"]);
}

#[test]
fn floats_are_exact() {
    check(
        "FLOAT(-1, 0.3)",
        &["0", "-1.000", "0.3", "3e-1", "30E-2", "0e+5"],
        &[
            "-0",
            "-0.0",
            "-0e1",
            ".1",
            "0.",
            "00.1",
            "1e-01",
            "0e",
            "0.30000000000000000000001",
        ],
    );
    check("FLOAT(0, 99, x, FIXED)", &["1.5", "15"], &["1e1"]);
    check("FLOAT(0, 99, x, SCIENTIFIC)", &["1e1", "15.0e0"], &["1.5"]);
    check(
        "FLOATP(0, 99, 0, 2)",
        &["1", "1.25", "1.5e1"],
        &["1.250", "15.0e0", "0.5e1", "1e1"],
    );
    check("FLOATP(0, 99, 2, 2)", &["1.00"], &["1", "1.0"]);
}

#[test]
fn arithmetic_and_tests_have_the_usual_meaning() {
    for test in [
        "1 + 2 * 3 == 7 && (1 + 2) * 3 == 9 && 7 - 2 - 1 == 4",
        "-7 / 2 == -3 && -7 % 2 == -1 && 7.0 / 2 == 3.5",
        "-2^2 == -4 && 2^3^2 == 64 && 0.5^2 == 25e-2 && -two^2 == -4",
        r#""ab" < "b" && STRLEN("a\n\101\"\q") == 6"#,
        "1 == 1 || 1 == 2 && 1 == 3",
        "!(!1 == 1 && 1 == 2)",
        "two == 2 || unset == 1",
    ] {
        check(
            &format!("SET(one = 1, two = one + 1) ASSERT({test})"),
            &[""],
            &[],
        );
        check(
            &format!("SET(one = 1, two = one + 1) ASSERT(!({test}))"),
            &[],
            &[""],
        );
    }
}

#[test]
fn loops_and_branches() {
    check(
        "INT(0, 3, n) NEWLINE REPI(i, n, SPACE) INT(i, i) END ASSERT(i == n)",
        &["0\n", "3\n0 1 2"],
        &["2\n0 1 ", "2\n0", "2\n1 0"],
    );
    check(
        "WHILEI(i, !ISEOF, SPACE) INT(0, 9) END ASSERT(i < 3)",
        &["", "1 2"],
        &["1 ", "1 2 3"],
    );
    check(
        r#"IF(MATCH("ab")) REGEX("[a-z]") ELSE INT(0, 9) END EOF"#,
        &["b", "7"],
        &["c", ""],
    );
}

#[test]
fn arrays() {
    check(
        "REPI(i, 2, SPACE) INT(0, 9, a[i]) END ASSERT(UNIQUE(a))",
        &["1 2"],
        &["1 1"],
    );
    check(
        "REPI(i, 2, SPACE) INT(0, 9, x[i]) SPACE INT(0, 9, y[i]) END ASSERT(UNIQUE(x, y))",
        &["1 1 1 2"],
        &["1 2 1 2"],
    );
    check("SET(x[0] = 1, y[1] = 1) ASSERT(UNIQUE(x, y))", &[], &[""]);
    check(
        "SET(a[0, 0] = 1, a[0, 1] = 2.0) ASSERT(INARRAY(1, a)) SET(a[0, 0] = 3) INT(0, 9, x) ASSERT(INARRAY(x, a))",
        &["2", "3"],
        &["1"],
    );
    check(
        "SET(a[0] = 1) UNSET(a) ASSERT(!INARRAY(1, a) && UNIQUE(a))",
        &[""],
        &[],
    );
}

#[test]
fn regexes_are_greedy_and_speak_of_bytes() {
    check(r#"REGEX("a*") STRING("a")"#, &[], &["a", "aa"]);
    check(
        r#"REGEX("(ab|a)(b|c){2,3}")"#,
        &["abb", "abbbc"],
        &["ab", "abbbbb"],
    );
    check(r#"REGEX("..")"#, &["é", "\n\0"], &["éé"]);
    check(
        r#"REGEX("[]a-][^\n][[:digit:]x]\.\\\\")"#,
        &["]a1.\\", "-]x.\\"],
        &["a\n1.\\", "aa1x\\"],
    );
    check(r#"REGEX("[a-z]{2,1000000000}")"#, &["ab"], &["a"]);
    check(
        r#"REGEX("[a-z]+", word) SPACE REGEX(word) SPACE STRING(word)"#,
        &["ab ab ab"],
        &["ab ab a"],
    );
    assert!(!format!("{:?}", regex_hir("a|é|è".as_bytes()).unwrap()).contains("Class"));
}

#[test]
fn a_mismatch_names_both_places() {
    let grammar =
        Grammar::parse(b"INT(1, 9, n) NEWLINE\nREP(n, SPACE)\n  INT(0, 5)\nEND NEWLINE").unwrap();
    let message = |input: &[u8]| grammar.validate(input).unwrap_err().to_string();
    assert_eq!(
        message(b"2\n1 6\n"),
        "line 2, column 3 of the input: `6` is not between 0 and 5 (line 3 of the grammar)"
    );
    assert!(message(b"1\r\n1\r\n").contains("saved on Windows"));
}

#[test]
fn faults_of_the_grammar_are_not_rejections() {
    check_fault("INT(1, n)", "1", "`n` has no value");
    check_fault("SET(a[1] = 1) INT(1, a[2])", "1", "`a[2]` has no value");
    check_fault("INT(0, 1, n) SET(x = 1 / n)", "0", "division by zero");
    check_fault("INT(0, 1e9)", "1", "10^9");
    check_fault("REP(-1) END", "", "count");
    check_fault(r#"REGEX("1|10")"#, "10", "longer alternative first");
    check_fault("FLOAT(0, 1)", "1e-999999999", "exponent");
    check_fault("WHILE(1 == 1) END", "", "too many steps");
    check_fault("REP(4000000000) END", "", "too many steps");
    check_fault("SET(x = 2) REP(99) SET(x = x * x) END", "", "bits");
}

#[test]
fn mistakes_name_the_place_and_the_fix() {
    check_error(
        "SPACE\n REP(3) SPACE",
        "2:2: this `REP` is never closed; add `END`",
    );
    check_error("SPACE END", "1:7: this `END` belongs to no block");
    check_error("INT(1 2)", "1:7: expected `,`, found a number");
    check_error("int(1, 2)", "expected a command");
    check_error("INT(1, 2, max_n)", "lower-case letters and digits");
    check_error("ASSERT(1 < 2 < 3)", "join comparisons with `&&`");
    check_error("IF(1) END", "compare it");
    check_error("INT(010, 20)", "octal");
    check_error("STRING(\"a", "closing");
    check_error(r#"STRING("\400")"#, "not a byte");
    check_error(r#"REGEX("\d+")"#, r"`\d` is not an escape here");
    check_error(r#"REGEX("^a$")"#, "anchors");
    check_error(r#"REGEX("a+?")"#, "nothing to repeat");
    check_error(r#"REGEX("(|a)+")"#, "put that one last");
    check_error(r#"REGEX("[z-a]")"#, "backwards");
    check_error(b"\xff\xfeI\0", "UTF-16");
}

#[test]
fn limits_are_refused() {
    check_error("INT(0, 10^(10^10))", "bits");
    check_error("INT(0, 1e999999999)", "exponent");
    check_error("SPACE ".repeat(50_000), "256 KiB");
    check_error("REP(1) ".repeat(1000), "nested");
    check_error(format!("INT({}", "(".repeat(100_000)), "nested");
    check_error(format!("INT({}", "-".repeat(100_000)), "nested");
    check_error(format!("INT({}", "a+".repeat(100_000)), "operators");
    check_error(format!("REGEX(\"{}\")", "(".repeat(100_000)), "nested");
    check_error(r#"REGEX("((ab){9999}c){9999}")"#, "too large");
}

#[test]
fn a_file_saved_on_windows_means_the_same() {
    let clean = "# size\nINT(-10^2, 9)\nSTRING(\"a\nb\\\nc\")\n";
    let saved = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    let [clean, saved] = [clean, &saved].map(|text| Grammar::parse(text.as_bytes()).unwrap());
    assert_eq!(clean.commands(), saved.commands());
    assert!(
        matches!(&clean.commands()[0].kind, CommandKind::Int { min: Expr::Integer(min), .. } if *min == (-100).into())
    );
}

#[test]
fn a_grammar_never_turns_out_empty_by_accident() {
    check("# one digit\rINT(0, 9)\r", &["7"], &[""]);
    check_error("# a typo\r\r\nINT(0, 9)\r;", "4:1: ");
    check_error("", "no command");
    check_error("# INT(0, 9)\n", "no command");
    check("EOF", &[""], &["7"]);
}
