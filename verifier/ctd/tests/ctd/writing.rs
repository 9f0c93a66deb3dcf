//! Sampling, enumeration and shrinking.

use std::collections::{BTreeSet, HashSet};

use proofmark_ctd::{Enumeration, Grammar, InputGrammar, Values};
use proofmark_model::Input;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

const LIST: &str = "INT(1, 1000, n) NEWLINE REP(n, SPACE) INT(-1000000, 1000000) END NEWLINE";
const TWO_WORDS: &str =
    r#"REGEX("[0-9]{1,100}", a) SPACE REGEX("[0-9]{1,100}", b) ASSERT(STRLEN(a) == STRLEN(b))"#;

fn parse(grammar: &str) -> Grammar {
    Grammar::parse(grammar.as_bytes()).unwrap()
}

fn numbers(input: &[u8]) -> Vec<i64> {
    str::from_utf8(input)
        .unwrap()
        .split_whitespace()
        .map(|word| word.parse().unwrap())
        .collect()
}

#[test]
fn samples_are_distinct_valid_sorted_and_repeatable() {
    for (text, longest) in [
        (LIST, 8000),
        (TWO_WORDS, 201),
        ("WHILE(!ISEOF) INT(0, 99) IF(!ISEOF) NEWLINE END END", 500),
        (r#"WHILE(!MATCH("\n"), SPACE) INT(0, 99) END NEWLINE"#, 500),
        (
            r#"IF(MATCH("-")) INT(-99, 99) ELSE REGEX("[a-z]{3}") END"#,
            3,
        ),
        (
            "SET(x = 1) WHILE(x != 0) INT(-999, 999, x) NEWLINE END",
            500,
        ),
        (
            "INT(1, 500, n) REPI(i, n) SPACE INT(1, n, p[i]) END ASSERT(UNIQUE(p))",
            1895,
        ),
        (
            "INT(1, 200, n) REPI(i, n) SPACE INT(1, 20, x[i]) SPACE INT(1, 20, y[i]) END ASSERT(UNIQUE(x, y))",
            800,
        ),
        (
            "INT(1, 200, n) REPI(i, n) SPACE INT(0, 10^6, a[i]) IF(i > 0) ASSERT(a[i] > a[i - 1]) END END",
            600,
        ),
        (
            "INT(1, 200, n) REPI(i, n) SPACE INT(0, 10^6, a[i]) END SPACE INT(0, 10^6, x) ASSERT(INARRAY(x, a))",
            1600,
        ),
        (
            "INT(1, 200, n) REP(n) SPACE INT(0, 10^6, x) ASSERT(x % 2 == 1) END",
            1000,
        ),
        (
            r#"INT(1, 500, n) NEWLINE REGEX("[a-z]+", s) ASSERT(STRLEN(s) == n)"#,
            504,
        ),
        (
            "FLOAT(0.00001, 0.00002) SPACE FLOATP(-10^9, 10^9, 1, 3, x, SCIENTIFIC)",
            14,
        ),
    ] {
        let grammar = parse(text);
        let samples = grammar.samples(1, 100);
        assert_eq!(samples.iter().collect::<BTreeSet<_>>().len(), 100, "{text}");
        assert!(samples.is_sorted_by_key(Vec::len), "{text}");
        assert!(
            samples.iter().all(|input| grammar.validate(input).is_ok()),
            "{text}"
        );
        assert!(
            samples[99].len() >= longest,
            "{text}: {}",
            samples[99].len()
        );
        assert_eq!(samples, grammar.samples(1, 100), "{text}");
        assert_ne!(samples, grammar.samples(2, 100), "{text}");
    }
}

#[test]
fn samples_put_three_numbers_in_every_order() {
    for seed in 0..5 {
        let samples = parse("REP(3, SPACE) INT(-10^8, 10^8) END").samples(seed, 200);
        let orders = samples
            .iter()
            .map(|input| numbers(input))
            .map(|n| [n[0].cmp(&n[1]), n[1].cmp(&n[2]), n[0].cmp(&n[2])]);
        assert_eq!(orders.collect::<BTreeSet<_>>().len(), 13);
    }
}

#[test]
fn samples_have_the_shapes_that_expose_faults() {
    let lists: Vec<_> = parse(LIST)
        .samples(0, 200)
        .iter()
        .map(|input| numbers(input)[1..].to_vec())
        .collect();
    let some_long =
        |shape: fn(&[i64]) -> bool| lists.iter().any(|list| list.len() > 4 && shape(list));
    assert!(some_long(|list| list == [1_000_000; 1000]));
    assert!(some_long(|list| list.is_sorted_by(|a, b| a < b)));
    assert!(some_long(|list| list.is_sorted_by(|a, b| a > b)));
    assert!(some_long(
        |list| list.iter().all(|&item| item < 0) && list[0] != list[1]
    ));
    assert!(lists.contains(&vec![-1_000_000]) && lists.contains(&vec![0]));
    assert!(lists.iter().filter(|list| list.len() > 300).count() <= 10);

    let lines = parse(r#"REGEX("[^\n]{1,80}")"#).samples(0, 200);
    assert!(
        lines
            .iter()
            .any(|line| line.len() > 4 && line[0] != line[1] && line.iter().eq(line.iter().rev()))
    );
    assert!(
        b"azAZ`{@[09 \x80\xff"
            .iter()
            .all(|edge| lines.iter().any(|line| line.contains(edge)))
    );
}

#[test]
fn hints_become_values_lengths_and_bytes() {
    let samples = parse(LIST).samples_near(0, 200, &[777, 123_456]);
    assert!(samples.iter().any(|input| numbers(input)[0] == 777));
    assert!(
        [123_455, 123_456, 123_457]
            .iter()
            .all(|near| samples.iter().any(|input| numbers(input).contains(near)))
    );
    let lines = parse(r#"REGEX(".{0,5000}")"#).samples_near(0, 100, &[777, 7]);
    assert!(lines.iter().any(|line| line.len() == 777));
    assert!(
        lines
            .iter()
            .any(|line| line.len() < 10 && line.contains(&7))
    );
}

#[test]
fn huge_and_hopeless_grammars_end() {
    let samples = parse("INT(1, 10^9, n) REP(n) REP(n) SPACE INT(0, 10^9) END END").samples(0, 20);
    assert_eq!(samples.len(), 20);
    assert!((10_000..=1 << 20).contains(&samples[19].len()));
    for text in [
        "INT(1, 10^9, n) ASSERT(n < 0)",
        "WHILE(1 == 1) END",
        "INT(1, unset)",
    ] {
        assert!(parse(text).samples(0, 20).is_empty(), "{text}");
    }
}

#[test]
fn enumeration_counts() {
    let count = |text: &str, limit| parse(text).enumerate(limit).map(|all| all.len());
    assert_eq!(count(r#"INT(2, 200) REGEX("\n?")"#, 398), Some(398));
    assert_eq!(count(r#"INT(2, 200) REGEX("\n?")"#, 397), None);
    assert_eq!(
        count("INT(0, 3, n) REP(n) SPACE INT(0, 1) END", 99),
        Some(15)
    );
    assert_eq!(count("INT(1, 5) IF(!ISEOF) NEWLINE END", 99), Some(10));
    assert_eq!(count("FLOATP(-1, 1, 0, 1, x, FIXED)", 99), Some(24));
    assert_eq!(count("INT(5, 1)", 99), Some(0));
    for text in [
        "FLOATP(1, 1, 1, 1)",
        r#"REGEX("a*")"#,
        "WHILE(!ISEOF) SPACE END",
        LIST,
        "INT(0, 1, n) SET(x = 1 / n)",
    ] {
        assert_eq!(count(text, 1_000_000), None, "{text}");
    }
}

/// Commands that read only the bytes of `01- a`.
fn random_commands(random: &mut ChaCha8Rng, depth: usize) -> String {
    let plain = [
        "SPACE",
        "EOF",
        "INT(-1, 1, x)",
        "INT(0, 1, n)",
        "INT(10, 11)",
        "ASSERT(x != n)",
        "ASSERT(!ISEOF)",
        r#"STRING("0")"#,
        r#"REGEX("a?")"#,
        r#"REGEX("[01]{0,2}")"#,
        r#"REGEX("(a1|a|-)1?")"#,
    ];
    let blocks = [
        "REP(n + 1, SPACE)",
        "IF(ISEOF)",
        r#"IF(!MATCH("1a"))"#,
        "IF(x < 0) SPACE ELSE",
        r#"WHILEI(i, i < 2 && MATCH("0 "))"#,
    ];
    (0..random.random_range(1..4))
        .map(|_| match depth > 0 && random.random_ratio(1, 3) {
            true => format!(
                "{} {}END ",
                blocks.choose(random).unwrap(),
                random_commands(random, depth - 1)
            ),
            false => format!("{} ", plain.choose(random).unwrap()),
        })
        .collect()
}

#[test]
fn enumeration_misses_nothing_that_validates() {
    let mut strings = vec![Vec::new()];
    for next in 0..156 {
        strings.extend(b"01- a".map(|byte| [&strings[next][..], &[byte]].concat()));
    }
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let mut compared = 0;
    for _ in 0..300 {
        let text = format!("SET(x = 1, n = 0) {}", random_commands(&mut random, 2));
        let grammar = parse(&text);
        let Some(all) = grammar.enumerate(500) else {
            continue;
        };
        let valid: BTreeSet<_> = strings
            .iter()
            .filter(|input| grammar.validate(input).is_ok())
            .collect();
        assert_eq!(
            all.iter()
                .filter(|input| input.len() <= 4)
                .collect::<BTreeSet<_>>(),
            valid,
            "{text}"
        );
        compared += usize::from(!valid.is_empty());
    }
    assert!(compared > 150, "{compared}");
}

#[track_caller]
fn check_shrink(grammar: &str, input: &str, fails: fn(&[u8]) -> bool, expected: &str) {
    let grammar = parse(grammar);
    for tries in [0, 3, 300] {
        let mut calls = 0;
        let shrunk = grammar.shrink(input.as_bytes(), tries, &mut |candidate| {
            assert_eq!(grammar.validate(candidate), Ok(()));
            calls += 1;
            fails(candidate)
        });
        assert!(calls <= tries && fails(&shrunk));
        if tries == 300 {
            assert_eq!(str::from_utf8(&shrunk).unwrap(), expected);
        }
    }
}

#[test]
fn shrinking() {
    let long = format!(
        "1000\n{}-98765 {}7\n",
        "4321 ".repeat(700),
        "55 ".repeat(298)
    );
    check_shrink(
        LIST,
        &long,
        |input| numbers(input).iter().any(|&item| item < 0),
        "1\n-1\n",
    );
    check_shrink(
        "INT(5, 10^9)",
        "987654321",
        |input| numbers(input)[0] >= 1000,
        "1000",
    );
    check_shrink(
        "REP(3, SPACE) INT(-999, 999) END",
        "512 512 -77",
        |input| matches!(numbers(input)[..], [a, b, c] if a == b && b > c),
        "1 1 0",
    );
    check_shrink(
        "INT(1, 9, n) NEWLINE REP(n) REP(n, SPACE) INT(0, 9) END NEWLINE END",
        "3\n1 2 3\n4 5 6\n7 8 9\n",
        |input| input.contains(&b'5'),
        "1\n5\n",
    );
    check_shrink(
        "WHILE(!ISEOF, SPACE) INT(0, 9) END",
        "1 2 3 4 5",
        |input| input.contains(&b'3'),
        "3",
    );
    check_shrink(
        TWO_WORDS,
        "123456 654329",
        |input| input.ends_with(b"9"),
        "0 9",
    );
    check_shrink(
        r#"REGEX("[ -~]{1,79}")"#,
        "x#! {Zq%",
        |input| input.len() > 1 && input.contains(&b'{'),
        "{0",
    );
    check_shrink(
        "FLOATP(-99, 99, 0, 2)",
        "-73.25",
        |input| input[0] == b'-',
        "-1",
    );
}

#[test]
fn random_grammars_give_valid_samples_that_shrink_to_valid_ones() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let mut shortened = 0;
    for seed in 0..200 {
        let [head, round] = [(); 2].map(|()| random_commands(&mut random, 2));
        let text =
            format!("SET(x = 1, n = 0) {head} INT(0, 40, size) REP(size, NEWLINE) {round} END");
        let grammar = parse(&text);
        for input in grammar.samples_near(seed, 8, &[i64::MIN, 0, 17, i64::MAX]) {
            let shrunk = grammar.shrink(&input, 30, &mut |_| random.random());
            assert_eq!(
                (grammar.validate(&input), grammar.validate(&shrunk)),
                (Ok(()), Ok(())),
                "{text}"
            );
            assert!(shrunk.len() <= input.len(), "{text}");
            shortened += usize::from(shrunk.len() < input.len());
        }
    }
    assert!(shortened > 50, "{shortened}");
}

#[test]
fn a_search_finds_the_largest_input_where_assertions_leave_little_room() {
    let search = |values, text: &str| {
        let grammar = InputGrammar::parse(&text.into()).unwrap();
        let found = grammar.largest(values, 0, &|limit| limit.unwrap());
        found.input.map(|input| match input {
            Input::Program { stdin, .. } => String::from_utf8(stdin).unwrap(),
            Input::Call(_) => unreachable!(),
        })
    };
    let searched = |text: &str| search(Values::SearchedLeast, text);
    let board = "INT(1, 81, n) REPI(i, n) NEWLINE INT(1, 9, x[i]) SPACE INT(1, 9, y[i]) END ASSERT(UNIQUE(x, y))";
    assert!(
        searched(board).is_some_and(|it| it.starts_with("81\n1 1\n1 2\n") && it.ends_with("\n9 9"))
    );
    assert_eq!(searched(&board.replace("81", "82")), None);
    let letters = r#"INT(1, 26, n) SET(last = "") REP(n) REGEX("[A-Z]", c) ASSERT(c > last) SET(last = c) END"#;
    assert_eq!(searched(letters).unwrap(), "26ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    let power = format!("{letters} INT(0, 9, k) ASSERT(n^k < 1000)");
    assert!(searched(&power).unwrap().ends_with("YZ0"));
    assert!(
        search(Values::SearchedGreatest, &power)
            .unwrap()
            .ends_with("YZ2")
    );
    let total = "SET(s = 0) REP(3, SPACE) INT(0, 9, x) SET(s = s + x) END ASSERT(s == 26)";
    assert_eq!(searched(total).unwrap(), "8 9 9");
}

#[test]
fn a_stream_has_every_valid_input() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let mut compared = 0;
    for _ in 0..200 {
        let text = format!("SET(x = 1, n = 0) {}", random_commands(&mut random, 2));
        let grammar = InputGrammar::parse(&text.as_str().into()).unwrap();
        let Some(all) = grammar.enumerate(500) else {
            continue;
        };
        let written = Enumeration::new(&grammar).filter_map(|it| it.ok().unwrap().input);
        let valid = HashSet::<_>::from_iter(written.filter(|it| grammar.validate(it).is_ok()));
        compared += usize::from(!all.is_empty());
        assert_eq!(valid, HashSet::from_iter(all), "{text}");
    }
    assert!(compared > 100, "{compared}");
}
