//! The grammar that is inferred from a reference and its tests.

use std::collections::BTreeSet;

use proofmark_ctd::{Grammar, InputGrammar};
use proofmark_model::{Grammars, Input, InputSource};
use proofmark_search::request::InferGrammars;
use proofmark_search::{AnalysisInput, Observed, Request};
use proofmark_symbolic::InputAutomaton;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::analysis_input;

/// Each entry has a reference, its tests, an input to admit, and an input to reject.
const FORMS: [(&str, &[&str], &str, &str); 16] = [
    (
        r#"int n, x; scanf("%d", &n); while (n--) scanf("%d", &x);"#,
        &["3\n1 -2 9\n", "0\n", "1\n4\n"],
        "2\n0 0\n",
        "2\n1\n",
    ),
    (
        r#"int n, m, x; scanf("%d%d", &n, &m); for (n *= m; n--;) scanf("%d", &x);"#,
        &["2 2\n1 2\n2 1\n", "1 3\n5 6 7\n"],
        "1 2\n7 7\n",
        "2 2\n1 2 3\n",
    ),
    (
        r#"int t, n, x; scanf("%d", &t); while (t--) { scanf("%d", &n); while (n--) scanf("%d", &x); }"#,
        &["2\n1 5\n3 1 2 3\n", "1\n2 4 4\n"],
        "2\n2 1 1\n1 2\n",
        "1\n2 1\n",
    ),
    (
        r#"int x; while (scanf("%d", &x) == 1);"#,
        &["1 2 2\n", "9\n4"],
        "5 5\n",
        "1 2 3 4\n",
    ),
    (
        r#"int x; do scanf("%d", &x); while (x);"#,
        &["4 9 0\n", "0\n"],
        "7 0\n",
        "7 7\n",
    ),
    (
        r#"int x, y; scanf("%d", &x); while (x >= 0) { scanf("%d", &y);
        scanf("%d", &x); }"#,
        &["1 2\n3 4\n-1\n", "5 6\n-1\n", "-1\n"],
        "2 3\n-1\n",
        "2\n-1\n",
    ),
    (
        r#"char s[9]; int x; while (scanf("%s", s), strcmp(s, "quit")) if (*s == 'a') scanf("%d", &x);"#,
        &["add 3\npop\nquit\n", "pop\nadd 8\nadd 1\nquit\n"],
        "add 5\nquit\n",
        "pop 5\nquit\n",
    ),
    (
        r#"int k; float r; scanf("%d", &k); if (k == 1) scanf("%f", &r); else scanf("%f %f", &r, &r);"#,
        &["1 2.5\n", "3 1.25 4\n", "1 9\n"],
        "1 3.5\n",
        "2 1.25 4\n",
    ),
    (
        r#"int a, b; char c; scanf("%d %c %d", &a, &c, &b);"#,
        &["1 + 2\n", "9 * 7\n"],
        "4 * 4\n",
        "4 - 4\n",
    ),
    (
        r#"int h, m; scanf("%d:%d", &h, &m);"#,
        &["10:30\n", "23:59\n"],
        "12:45\n",
        "12 45\n",
    ),
    (
        "char s[99]; fgets(s, 99, stdin);",
        &["ab cd\n", "Hello there you\n"],
        "so long\n",
        "so  long\n",
    ),
    (
        "while (getchar() != EOF);",
        &["8 + 1\n", "10 - 3 + 25\n"],
        "7 - 42\n",
        "7 42\n",
    ),
    (
        "int c, n = 0; while ((c = getchar()) != EOF) n += c == '(';",
        &["(ab)\n", "(a)(b)\n"],
        "(x)\n",
        ")(\n",
    ),
    (
        r#"char s[9] = ""; scanf("%8s", s);"#,
        &["abc", "", "x"],
        "",
        "a b",
    ),
    (
        r#"int x = 0; scanf("%d", &x);"#,
        &["1\n", "ten\n", "5\n"],
        "3\n",
        "two\n",
    ),
    ("puts(\"hello\");", &[""], "", "1"),
];

fn inferred(
    analysis_input: &mut AnalysisInput,
    tests: &[impl AsRef<[u8]>],
) -> Result<(String, Grammar), String> {
    analysis_input.tests = tests
        .iter()
        .map(|test| Input::stdin(test.as_ref()))
        .collect();
    let analysis_input = analysis_input.clone();
    let observed = Observed {
        examples: analysis_input.tests.clone(),
        ..Observed::default()
    };
    let texts = InferGrammars {
        analysis_input,
        observed,
    }
    .answer();
    let text = texts.map(|texts| texts[&InputSource::Stdin].clone());
    text.map(|text| (text.clone(), Grammar::parse(text.as_bytes()).unwrap()))
}

/// Each word of a command line that ends in `.txt` is a file, which holds `content`.
fn run(line: &str, content: &str) -> Input {
    let words = line.split_whitespace();
    let input = Input::stdin("").with_argv(words.clone().map(String::from).collect());
    let files = words.filter(|word| word.ends_with(".txt"));
    files.fold(input, |input, path| input.with_file(path, content))
}

#[test]
fn command_lines_and_files_are_like_those_of_the_tests() {
    #[rustfmt::skip]
    let cases = [
        (&[("3", ""), ("20", "")][..], ("7", ""), ("7 7", "")),
        (&[("1", ""), ("-4 9", ""), ("1 2 3 4", "")], ("0 0 0", ""), ("", "")),
        (&[("-l a.txt", "ab c\n"), ("a.txt", "d\nef\n"), ("-w a.txt", "")], ("-w a.txt", "x y\nz\n"), ("-x a.txt", "")),
        (&[("-n 2 -r a.txt", "2\n5 6\n"), ("-n 9 a.txt", "1\n9\n"), ("a.txt", "3\n7 5 7\n")], ("-r -n 5 a.txt", "2\n8 5\n"), ("a.txt", "2\n8\n")),
        (&[("one a.txt", "\0\u{1}"), ("three a.txt", "\0")], ("four a.txt", "\u{2}"), ("4 a.txt", "\0")),
    ];
    for (tests, like, unlike) in cases {
        let observed = Observed {
            examples: tests
                .iter()
                .map(|(line, content)| run(line, content))
                .collect(),
            has_arguments: true,
            ..Observed::default()
        };
        let analysis_input = analysis_input("EOF", "", "");
        let texts = InferGrammars {
            analysis_input,
            observed,
        }
        .answer()
        .unwrap();
        let grammars = Grammars {
            texts: (texts.clone().into_iter())
                .map(|(part, text)| (part, text.into()))
                .collect(),
            ..Grammars::default()
        };
        let grammar = InputGrammar::parse(&grammars).unwrap();
        let admits = |(line, content): &(&str, &str)| grammar.validate(&run(line, content)).is_ok();
        assert!(
            tests.iter().all(admits) && admits(&like) && !admits(&unlike),
            "{texts:?}"
        );
        assert!(grammar.samples(0, 10).len() == 10, "{texts:?}");
    }
}

#[test]
fn it_admits_what_is_like_the_tests() {
    for (reference, tests, like, unlike) in FORMS {
        let (text, grammar) =
            inferred(&mut analysis_input("", "", reference), tests).expect(reference);

        assert_eq!(
            [like, unlike].map(|input| grammar.validate(input.as_bytes()).is_ok()),
            [true, false],
            "{text}"
        );
    }
}

#[test]
fn it_is_no_wider_when_inferred_from_its_own_samples() {
    let seed = std::env::var("PROOFMARK_TEST_SEED").map_or(1, |text| text.parse().unwrap());
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    for (reference, tests, _, unlike) in FORMS {
        let mut analysis_input = analysis_input("", "", reference);
        let (text, grammar) = inferred(&mut analysis_input, tests).unwrap();
        let samples = grammar.samples(seed, 40);
        assert!(!samples.is_empty(), "{text}");
        let more: Vec<_> = samples
            .choose_multiple(&mut random, 6)
            .map(Vec::as_slice)
            .chain(tests.iter().map(|test| test.as_bytes()))
            .collect();
        let (text, again) = inferred(&mut analysis_input, &more).expect(&text);
        assert!(again.validate(unlike.as_bytes()).is_err(), "{text}");
    }
}

#[test]
fn a_count_that_nothing_explains_gives_no_grammar() {
    let reference = r#"int x, s = 0; while (s < 10) { scanf("%d", &x); s += x; }"#;
    assert!(
        inferred(
            &mut analysis_input("", "", reference),
            &["3 8\n", "1 2 9\n"]
        )
        .is_err()
    );
}

const PAIR: &str = r#"int a, b; scanf("%d%d", &a, &b);"#;
const LIST: &str = r#"int n, x; scanf("%d", &n); while (n--) scanf("%d", &x);"#;
const PAIRS: &str = r#"int n, x; scanf("%d", &n); while (n--) scanf("%d%d", &x, &x);"#;
const WORD: &str = r#"char s[99]; scanf("%s", s);"#;

/// The grammar admits the tests and `like`, rejects all of `unlike`, and has many inputs.
#[track_caller]
fn check(reference: &str, tests: &[&str], like: &str, unlike: &[&str]) -> String {
    let (text, grammar) = inferred(&mut analysis_input("", "", reference), tests).expect(reference);
    for input in tests.iter().chain([&like]) {
        assert!(
            grammar.validate(input.as_bytes()).is_ok(),
            "{input:?} in\n{text}"
        );
    }
    for input in unlike {
        assert!(
            grammar.validate(input.as_bytes()).is_err(),
            "{input:?} in\n{text}"
        );
    }
    assert!(
        grammar.samples(1, 30).len() == 30 || grammar.enumerate(30).is_some(),
        "{text}"
    );
    assert!(
        InputAutomaton::new(&InputGrammar::parse(&text.as_str().into()).unwrap()).is_ok(),
        "{text}"
    );
    text
}

#[test]
fn it_keeps_how_two_numbers_compare() {
    check(PAIR, &["1 10\n", "5 5\n", "20 30\n"], "7 7\n", &["7 5\n"]);
    check(PAIR, &["9 1\n", "4 3\n", "30 20\n"], "7 6\n", &["7 7\n"]);
    check(PAIR, &["1 10\n", "9 2\n", "4 4\n"], "8 3\n", &[]);
    let floats = r#"double a, b; scanf("%lf%lf", &a, &b);"#;
    check(
        floats,
        &["0.5 1.5\n", "7.5 9.5\n"],
        "2.5 3.5\n",
        &["3.5 2.5\n"],
    );
}

#[test]
fn it_keeps_an_index_within_its_count() {
    let reference = &format!(r#"{LIST} scanf("%d", &x);"#);
    let tests = ["2\n7 7\n2\n", "4\n1 9 1 3\n3\n", "1\n4\n1\n"];
    check(reference, &tests, "3\n5 5 5\n3\n", &["2\n5 5\n3\n"]);
}

#[test]
fn it_keeps_a_list_sorted_or_distinct() {
    let sorted = ["4\n1 3 5 9\n", "3\n2 2 8\n", "1\n7\n"];
    check(LIST, &sorted, "3\n4 4 9\n", &["3\n4 6 5\n"]);
    check(
        LIST,
        &["3\n9 5 1\n", "2\n8 2\n"],
        "2\n4 3\n",
        &["2\n4 4\n", "2\n3 4\n"],
    );
    let permutations = ["3\n2 3 1\n", "1\n1\n", "5\n5 1 4 2 3\n"];
    check(
        LIST,
        &permutations,
        "4\n4 1 3 2\n",
        &["3\n1 2 1\n", "3\n1 4 2\n"],
    );
    let first_apart = r#"int n, x; scanf("%d%d", &n, &x); while (--n) scanf("%d", &x);"#;
    check(first_apart, &permutations, "2\n1 2\n", &["2\n2 2\n"]);
    let until_zero = r#"int x; do scanf("%d", &x); while (x);"#;
    check(
        until_zero,
        &["1 4 9 0\n", "2 3 7 0\n", "0\n"],
        "5 8 0\n",
        &["8 5 0\n"],
    );
}

#[test]
fn it_keeps_intervals_apart_and_edges_distinct() {
    let intervals = ["2\n1 4\n6 9\n", "3\n2 3\n5 8\n11 20\n", "1\n15 16\n"];
    check(
        PAIRS,
        &intervals,
        "2\n3 7\n8 9\n",
        &["2\n3 7\n6 9\n", "1\n9 5\n"],
    );
    let edges = [
        "3\n1 2\n3 1\n2 3\n",
        "4\n2 1\n2 4\n4 1\n3 4\n",
        "1\n4 3\n",
        "3\n1 3\n1 4\n4 2\n",
    ];
    check(
        PAIRS,
        &edges,
        "2\n1 4\n3 2\n",
        &["2\n1 2\n2 1\n", "1\n2 2\n"],
    );
}

#[test]
fn it_keeps_the_length_and_the_letters_of_a_string() {
    let reference = r#"int n; char s[99]; scanf("%d%s", &n, s);"#;
    let tests = ["2\nBG\n", "5\nGGBGB\n", "9\nBBBGGBGBG\n"];
    check(reference, &tests, "3\nGGG\n", &["3\nGG\n", "3\nGAG\n"]);
    let tests = ["09:05\n", "23:59\n", "00:00\n"];
    check(WORD, &tests, "17:48\n", &["24:00\n", "12:60\n", "1234\n"]);
}

#[test]
fn it_drops_an_input_that_only_the_reference_shows_to_be_invalid() {
    let reference = &format!(r#"{PAIR} printf("%d", a / b);"#);
    check(
        reference,
        &["1 3\n", "9 -3\n", "-4 2\n"],
        "0 1\n",
        &["5 0\n"],
    );
    check(PAIR, &["1 3\n", "9 -3\n", "-4 2\n"], "5 0\n", &[]);
}

#[test]
fn it_holds_no_value_of_a_test() {
    let stops_early = r#"int n, x; scanf("%d", &n); while (n-- && scanf("%d", &x) && x < 5);"#;
    let text = check(
        stops_early,
        &["3\n9 271 4\n", "2\n1 1\n", "4\n1 828 314 2\n"],
        "2\n7 7\n",
        &["2\n7\n"],
    );
    assert!(!text.contains("REGEX"), "{text}");
    let number = r#"int x; scanf("%d", &x);"#;
    check(number, &["007\n", "+12\n", "31415\n"], "42\n", &["x\n"]);
    check(
        WORD,
        &["ana\n", "ana\n", "bruno\n"],
        "carla\n",
        &["Carla\n"],
    );
    let brackets = "int c, n = 0; while ((c = getchar()) != EOF) n += c == '(';";
    check(brackets, &["(()))(\n", ")\n", "((\n"], "()()\n", &["(a)\n"]);
}

/// Whatever the tests are, the grammar admits them, and what holds of all of them holds of its samples.
#[test]
fn random_lists_keep_their_order_in_the_samples() {
    let seed = std::env::var("PROOFMARK_TEST_SEED").map_or(1, |text| text.parse().unwrap());
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let mut analysis_input = analysis_input("", "", LIST);
    for round in 0..8 {
        let (is_sorted, is_distinct) = (round & 1 == 1, round & 2 == 2);
        let test = |length: usize| {
            let mut items: Vec<i64> = match is_distinct {
                true => Vec::from_iter(-40..40)
                    .choose_multiple(&mut random, length)
                    .copied()
                    .collect(),
                false => (0..length).map(|_| random.random_range(-40..40)).collect(),
            };
            if is_sorted {
                items.sort();
            }
            format!(
                "{length}\n{}\n",
                Vec::from_iter(items.iter().map(i64::to_string)).join(" ")
            )
        };
        let tests = [1, 4, 17, 60].map(test);
        let (text, grammar) = inferred(&mut analysis_input, &tests).unwrap();
        assert!(
            tests
                .iter()
                .all(|test| grammar.validate(test.as_bytes()).is_ok()),
            "{text}"
        );
        let samples = grammar.samples(seed, 60);
        assert_eq!(samples.len(), 60, "{text}");
        assert!(
            samples.iter().any(|sample| sample.starts_with(b"60\n")),
            "{text}"
        );
        for sample in samples {
            let words = str::from_utf8(&sample).unwrap().split_whitespace().skip(1);
            let items: Vec<i64> = words.map(|word| word.parse().unwrap()).collect();
            assert!(!is_sorted || items.is_sorted(), "{items:?} in\n{text}");
            assert!(
                !is_distinct || BTreeSet::from_iter(&items).len() == items.len(),
                "{text}"
            );
        }
    }
}
