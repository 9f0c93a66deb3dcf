//! Lowering, on mutated programs and at its limits.

use std::panic::catch_unwind;

use proofmark_ir::{Dialect, Unit, lower};
use regex::Regex;

use crate::language::{CONTROL, DATA, DIALECT};
use crate::native::Sources;
use crate::{Dice, assert_none};

const WORDS: &str = "void;int;char;double;unsigned;long;static;extern;const;typedef;struct;union;enum;sizeof;0;-1;\
                     1.5;4294967296;9223372036854775807;\"\";*;&;[];[0];();{};{0};(void);,;-;.;goto;break;default:";

/// Most changes keep a token's class, so that many mutants still parse.
fn mutant(dice: &mut Dice, original: &[&str]) -> String {
    let class = |token: &str| {
        let first = token.as_bytes()[0];
        (first.is_ascii_alphabetic(), first.is_ascii_digit())
    };
    let mut tokens = original.to_vec();
    for _ in 0..=dice.below(4) / 3 {
        let at = dice.below(tokens.len());
        match dice.below(6) {
            0 => drop(tokens.remove(at)),
            1 => tokens.insert(at, dice.among(WORDS)),
            2 => tokens[at] = dice.among(WORDS),
            _ => {
                let mut alike = original.to_vec();
                alike.retain(|token| class(token) == class(tokens[at]));
                tokens[at] = dice.pick(&alike);
            }
        }
    }
    tokens.join(" ")
}

#[test]
fn no_source_that_gcc_accepts_panics() {
    let token = Regex::new(r#""[^"]*"|'[^']*'|[0-9][\w.]*|\w+|\.\.\.|[-+*/<>=!&|%:]+|\S"#).unwrap();
    let (mut dice, mut lowered, mut wrong) = (Dice::new(0), 0, Vec::new());
    for program in [DATA, CONTROL, DIALECT] {
        let (_comment, code) = program.split_once('\n').unwrap();
        let tokens: Vec<_> = token.find_iter(code).map(|found| found.as_str()).collect();
        for _ in 0..200 {
            let source = mutant(&mut dice, &tokens);
            match catch_unwind(|| lower(&[Unit::new(source.as_bytes())], &Dialect::default())) {
                Ok(outcome) => lowered += usize::from(outcome.is_ok()),
                Err(_) if Sources::new(&[&source]).are_accepted() => wrong.push(source),
                Err(_) => {}
            }
        }
    }
    assert_none(&wrong);
    println!("{lowered} mutants were lowered");
    assert!(lowered >= 100);
}

/// Why the source is not analysed, on a stack like the analysis's own.
fn refusal(source: String) -> Option<String> {
    let work = move || {
        lower(&[Unit::new(source.as_bytes())], &Dialect::default())
            .map_or_else(Some, |program| program.unfaithful)
            .map(|cause| cause.what)
    };
    let thread = std::thread::Builder::new().stack_size(256 << 20);
    thread.spawn(work).unwrap().join().unwrap()
}

#[test]
fn a_source_may_have_4_mib() {
    let padded = |size: usize| refusal("int x;".to_owned() + &" ".repeat(size - 6));
    assert_eq!(padded(4 << 20), None);
    assert!(padded((4 << 20) + 1).unwrap().contains("4 MiB"));
}

#[test]
fn brackets_may_nest_200_deep() {
    for (open, core, close) in [
        ("(", "x", ")"),
        ("{", "x;", "}"),
        ("v[", "0", "]"),
        ("f(", "0", ")"),
        ("-(x + ", "1", ")"),
    ] {
        let nested = |depth: usize| {
            let (opens, closes) = (open.repeat(depth - 1), close.repeat(depth - 1));
            refusal(format!(
                "int v[1]; int f(int x) {{ {opens}{core}{closes}; return 0; }}"
            ))
        };
        assert_eq!(nested(200), None, "{open}");
        assert!(nested(201).unwrap().contains("200 deep"), "{open}");
    }
}

#[test]
fn a_program_may_have_30_000_lines_of_code() {
    let long = |lines: usize| refusal(format!("void f(int x) {{\n{}}}", "x = 1;\n".repeat(lines)));
    assert_eq!(long(29_990), None);
    assert!(long(30_001).unwrap().contains("lines of code"));
}
