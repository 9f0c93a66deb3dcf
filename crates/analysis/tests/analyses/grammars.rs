//! The grammar that is inferred from a reference and its tests.

use proofmark_analysis::{Brief, Question};
use proofmark_course::Input;
use proofmark_ctd::Grammar;
use rand::SeedableRng;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;

use crate::brief;

/// A reference, its tests, an input that is like them, and one that is not.
const FORMS: [(&str, &[&str], &str, &str); 16] = [
    (
        r#"int n, x; scanf("%d", &n); while (n--) scanf("%d", &x);"#,
        &["3\n1 -2 9\n", "0\n", "1\n4\n"],
        "2\n0 0\n",
        "2\n1\n",
    ),
    (
        r#"int n, m, x; scanf("%d%d", &n, &m); for (n *= m; n--;) scanf("%d", &x);"#,
        &["2 2\n1 2\n3 4\n", "1 3\n5 6 7\n"],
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
        &["1 2 3\n", "9\n4"],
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

fn inferred(brief: &mut Brief, tests: &[impl AsRef<[u8]>]) -> Result<(String, Grammar), String> {
    brief.tests = tests
        .iter()
        .map(|test| Input::stdin(test.as_ref()))
        .collect();
    let text: Result<String, String> =
        serde_json::from_slice(&Question::Grammar.answer(brief).unwrap()).unwrap();
    text.map(|text| (text.clone(), Grammar::parse(text.as_bytes()).unwrap()))
}

#[test]
fn it_admits_what_is_like_the_tests() {
    for (reference, tests, like, unlike) in FORMS {
        let (text, grammar) = inferred(&mut brief("", "", reference), tests).expect(reference);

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
        let mut brief = brief("", "", reference);
        let (text, grammar) = inferred(&mut brief, tests).unwrap();
        let samples = grammar.samples(seed, 40);
        assert!(!samples.is_empty(), "{text}");
        let more: Vec<_> = samples
            .choose_multiple(&mut random, 6)
            .map(Vec::as_slice)
            .chain(tests.iter().map(|test| test.as_bytes()))
            .collect();
        let (text, again) = inferred(&mut brief, &more).expect(&text);
        assert!(again.validate(unlike.as_bytes()).is_err(), "{text}");
    }
}

#[test]
fn a_count_that_nothing_explains_gives_no_grammar() {
    let reference = r#"int x, s = 0; while (s < 10) { scanf("%d", &x); s += x; }"#;
    assert!(inferred(&mut brief("", "", reference), &["3 8\n", "1 2 9\n"]).is_err());
}
