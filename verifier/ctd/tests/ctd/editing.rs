//! Edits of valid inputs, and the unusual spellings of floats.

use std::collections::BTreeSet;

use proofmark_ctd::{Editor, Grammar, InputGrammar, Part};
use proofmark_model::Input;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

const LIST: &str = "INT(1, 9, n) NEWLINE REP(n, SPACE) INT(-99, 99) END NEWLINE";
const FLOATS: &str = "INT(1, 9, n) REP(n) SPACE FLOATP(-1000, 1000, 0, 2) END";

fn parse(grammar: &str) -> Grammar {
    Grammar::parse(grammar.as_bytes()).unwrap()
}

fn text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap()
}

fn whole(grammar: &str) -> InputGrammar {
    InputGrammar::parse(&grammar.into()).unwrap()
}

fn stdin(input: Input) -> String {
    let Input::Program { stdin, .. } = input else {
        panic!("{input:?}")
    };
    text(stdin)
}

fn with_part(grammar: &str, input: &str, at: usize, part: Part) -> Option<String> {
    let changed =
        Editor::new(&whole(grammar), 1).changed(&Input::stdin(input), |parts| parts[at] = part);
    changed.map(stdin)
}

#[test]
fn a_value_is_changed_and_the_rest_is_kept() {
    let list = |at, number| with_part(LIST, "3\n5 6 7\n", at, Part::Integer(number)).unwrap();
    assert_eq!(list(2, -42), "3\n5 -42 7\n");
    assert_eq!(list(2, 1000), "3\n5 99 7\n");
    assert_eq!(list(0, 2), "2\n5 6\n");
    assert!(list(0, 5).starts_with("5\n5 6 7 "));
    let float = |number| with_part(FLOATS, "1 2.5", 1, Part::Real(number)).unwrap();
    assert_eq!(
        [0.126, -0.001, 1e9].map(float),
        ["1 0.13", "1 0.00", "1 1000"]
    );
    let word = |word: &str| {
        with_part(
            r#"REGEX("[a-z]{1,4}") NEWLINE"#,
            "ab\n",
            0,
            Part::Text(word.into()),
        )
    };
    assert_eq!(
        ["quit", "Quit", "quits"].map(word),
        [Some("quit\n".into()), None, None]
    );
}

#[test]
fn rounds_come_and_go_with_their_count() {
    let grammar = whole(LIST);
    let mut editor = Editor::new(&grammar, 1);
    let resized: BTreeSet<_> = (0..200)
        .filter_map(|_| editor.resized(&Input::stdin("2\n5 6\n")))
        .map(stdin)
        .collect();
    for expected in ["1\n5\n", "1\n6\n", "3\n6 5 6\n", "4\n5 6 5 6\n"] {
        assert!(resized.contains(expected), "{resized:?}");
    }
}

#[test]
fn every_edit_is_valid() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    for source in [
        "INT(1, 5, r) SPACE INT(1, 5, c) REP(r) NEWLINE REP(c, SPACE) FLOAT(0, 9, x, SCIENTIFIC) END END",
        "INT(0, 9, n) REPI(i, n) SPACE INT(0, 20, a[i]) END ASSERT(UNIQUE(a))",
        "SET(x = 1) WHILE(x != 0) INT(-9, 10^50, x) NEWLINE END",
        r#"WHILE(!ISEOF) INT(1, 5, n) REGEX("[a-c]+", s) ASSERT(STRLEN(s) == n) NEWLINE END"#,
    ] {
        let grammar = whole(source);
        let (mut editor, mut edited) = (Editor::new(&grammar, 1), 0);
        for input in grammar.samples(1, 60) {
            let changed = editor.changed(&input, |parts| {
                match parts.get_mut(random.random_range(0..4)) {
                    Some(Part::Integer(number)) => *number = random.random_range(-1..7),
                    Some(Part::Real(number)) => *number = random.random_range(-1.0..11.0),
                    Some(Part::Text(text)) => text.push(b'a'),
                    None => {}
                }
            });
            for input in changed.into_iter().chain(editor.resized(&input)) {
                assert_eq!(grammar.validate(&input), Ok(()), "{source}");
                edited += 1;
            }
        }
        assert!(edited >= 30, "{source}: {edited}");
    }
}

#[test]
fn a_few_samples_have_exponents_and_numbers_that_vanish() {
    let samples = |grammar| {
        parse(grammar)
            .samples(1, 200)
            .into_iter()
            .map(text)
            .collect::<Vec<_>>()
    };
    for grammar in [FLOATS, "REP(3, SPACE) FLOAT(-5, 5) END"] {
        let samples = samples(grammar);
        let unusual = samples.iter().filter(|sample| sample.contains(['e', 'E']));
        assert!((10..=25).contains(&unusual.count()), "{grammar}");
        let both_zeros = |sample: &String| {
            let read: Vec<_> = sample
                .split(' ')
                .map(|word| word.parse::<f32>().unwrap().to_bits())
                .collect();
            read.contains(&0) && read.contains(&(-0.0f32).to_bits())
        };
        assert!(samples.iter().any(both_zeros), "{grammar}");
    }
    let fixed = samples("REP(3, SPACE) FLOAT(-5, 5, x, FIXED) END");
    assert!(!fixed.concat().contains(['e', 'E']));
}

#[test]
fn an_exponent_stays_in_a_witness_only_where_it_is_needed() {
    let shrunk = |grammar, input: &str, fails: fn(f32) -> bool| {
        let mut fails = |input: &[u8]| {
            let mut words = str::from_utf8(input).unwrap().split(' ').skip(1);
            words.any(|word| fails(word.parse().unwrap()))
        };
        text(parse(grammar).shrink(input.as_bytes(), 300, &mut fails))
    };
    assert_eq!(shrunk(FLOATS, "2 1.5e1 7.25E+2", |x| x == 725.0), "1 725");
    assert_eq!(shrunk(FLOATS, "2 -1.0e-9 0", |x| x < 0.0), "1 -1");
    assert_eq!(
        shrunk("INT(1, 1) SPACE FLOAT(0, 10^7)", "1 1e6", |x| x == 1e6),
        "1 1000000"
    );
    let is_negative_zero = |x: f32| x == 0.0 && x.is_sign_negative();
    assert_eq!(
        shrunk(FLOATS, "2 3.5e0 -4.25E-400", is_negative_zero),
        "1 -1.0e-60"
    );
}
