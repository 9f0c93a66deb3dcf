//! The symbolic comparison of outputs against the `[output]` rule itself.
//!
//! Two programs print nearly the same. Their inputs are few, but only through an `ASSERT`, so the values stay
//! symbolic. Whenever the checker proves them equal, the rule must accept what they print on each input.

use proofmark_checker::{Certificate, check};
use proofmark_ir::Unit;
use proofmark_model::Settings;
use proofmark_product::Side;
use proofmark_search::AnalysisInput;
use proofmark_smt::Budget;
use serde_json::{Value, json};

use crate::{Dice, assert_none, interpret};

const TEXTS: &str = r#"" ";" ";"\n";"\n";"\t";"a";"b";"A";"ab";"=";"-";".";"0";"1";"00";"e""#;
const INTEGERS: &str = "%d;%d;%d;%3d;%-3d;%02d;%03d;%.2d;%.0d;%+d;% d;%4.2d;%u;%x;%#x;%02X;%#o";
const FLOATS: &str = "%.2f;%.2f;%.0f;%.1f;%f;%6.1f;%-6.1f;%06.1f;%+.1f;%g;%.2g;%.1e;%G";
const ATOMS: &str =
    r"a;b;=; ;\n;-?;\d;\d+;\d+;\d*;-?\d+;\D*;\.;\w+;\s*;\S+;.;.*;[1-9];0;\b;\B;^;$;(?m:^);(?m:$)";
const USUAL: &str = r"(-?\d+);(\d+);(-?\d+\.\d+);(-?\d+\.?\d*);=\D*(-?\d+);(?m)^(\d)$;(-?\d+)\s*$;\b(a|b)\b;=(.);(\S+)";

/// One call of `printf`, by its arguments.
fn piece(dice: &mut Dice, floats: bool) -> String {
    let integer = dice.among("x;x;x;-x;x / 10;x % 10;7");
    match dice.below(if floats { 8 } else { 6 }) {
        0..3 => dice.among(TEXTS).into(),
        3 => r#""%c", c"#.into(),
        4 | 5 => format!(r#""{}", {integer}"#, dice.among(INTEGERS)),
        _ => {
            let float =
                dice.among("(double)x;x / 8.0;-(x / 8.0);1.0 / x;x * 1e-5;(float)(x / 8.0)");
            format!(r#""{}", {float}"#, dice.among(FLOATS))
        }
    }
}

/// Adds, drops or changes a piece, or changes a conversion.
fn mutate(dice: &mut Dice, pieces: &mut Vec<String>, floats: bool) {
    let at = dice.below(pieces.len());
    match (dice.below(6), pieces[at].clone().split_once(", ")) {
        (0, _) if pieces.len() > 1 => _ = pieces.remove(at),
        (1, _) => pieces[at] = piece(dice, floats),
        (2 | 3, Some((format, value))) if value != "c" => {
            let is_float = format.contains(['f', 'g', 'e', 'G']);
            let format = dice.among(if is_float { FLOATS } else { INTEGERS });
            pieces[at] = format!(r#""{format}", {value}"#);
        }
        _ => pieces.insert(at + dice.below(2), dice.among(TEXTS).into()),
    }
}

fn program(pieces: &[String]) -> Vec<Unit> {
    let calls: String = pieces
        .iter()
        .map(|piece| format!("printf({piece}); "))
        .collect();
    let source = format!(
        r#"int printf(const char *, ...), scanf(const char *, ...);
        int main(void) {{ int x, c; scanf("%d %d ", &x, &c); {calls} return 0; }}"#
    );
    vec![Unit::new(source.as_bytes())]
}

fn pattern(dice: &mut Dice) -> String {
    if dice.below(2) == 0 {
        return dice.among(USUAL).into();
    }
    let part = |dice: &mut Dice| {
        let [a, b] = [(); 2].map(|()| dice.among(ATOMS));
        dice.among("@;@;(@);(@#);(@|#);(?:@|(#))")
            .replace('@', a)
            .replace('#', b)
    };
    (0..=dice.below(3)).map(|_| part(dice)).collect()
}

/// At least `percent` of the pairs that the rule accepts must be proved.
fn compare(count: u64, floats: bool, percent: usize, rule: impl Fn(&mut Dice) -> Value) {
    let (mut accepted, mut proved, mut wrong) = (0, 0, Vec::new());
    for index in 0..count {
        let dice = &mut Dice::new(index);
        let mut settings = Settings::default();
        let rule = rule(dice);
        settings.output = serde_json::from_value(rule.clone()).unwrap();
        let x: i32 = dice.pick(&[-101, -10, -2, -1, 0, 1, 9, 10, 15, 79, 99, 799, 999_999]);
        let c = i32::from(dice.pick(b"\t\n\x0c\x1f ,/9=@`a"));
        let reference: Vec<_> = (0..=dice.below(5)).map(|_| piece(dice, floats)).collect();
        let mut submission = reference.clone();
        (0..=dice.below(2)).for_each(|_| mutate(dice, &mut submission, floats));
        let grammar = format!(
            "INT(-2000000, 2000000, x) ASSERT(x * 1 >= {x} && x * 1 <= {x} + 1) NEWLINE \
             INT(0, 255, c) ASSERT(c * 1 >= {c} && c * 1 <= {c} + 1) NEWLINE"
        );
        let analysis_input = AnalysisInput {
            test_names: Vec::new(),
            settings,
            reference: program(&reference),
            submission: program(&submission),
            grammar: Some(grammar.into()),
            result_parts: Default::default(),
            contract: None,
            tests: Vec::new(),
            pool: Vec::new(),
            seed: 1,
        };
        let outcome = analysis_input.with_task(|task| {
            let is_accepted =
                [(x, c), (x + 1, c), (x, c + 1), (x + 1, c + 1)]
                    .iter()
                    .all(|(x, c)| {
                        let [expected, actual] = [Side::Reference, Side::Submission].map(|side| {
                            interpret(task.program(side), &format!("{x}\n{c}\n"), &[]).stdout
                        });
                        task.rule.accepts(&expected, &actual)
                    });
            let certificate = Certificate::unrolling(task.spacing());
            (
                is_accepted,
                check(task, certificate, &Budget::of_seconds(0.2)).is_ok(),
            )
        });
        let (is_accepted, is_proved) = outcome.unwrap();
        accepted += usize::from(is_accepted);
        proved += usize::from(is_proved);
        if is_proved && !is_accepted {
            wrong.push(format!(
                "{rule}, x from {x}, c from {c}\n{reference:?}\n{submission:?}"
            ));
        }
    }
    println!("{proved} proved of {accepted} accepted");
    assert_none(&wrong);
    assert!(proved > 0 && proved * 100 >= accepted * percent);
}

fn by_spacing(dice: &mut Dice) -> Value {
    json!({"compare": dice.among("exact;lines;lines;tokens;tokens"), "ignore_case": dice.below(3) == 0})
}

fn by_pattern(dice: &mut Dice) -> Value {
    json!({"pattern": pattern(dice), "ignore_case": dice.below(3) == 0})
}

#[test]
fn integers_and_white_space() {
    compare(150, false, 90, by_spacing);
}

#[test]
fn integers_and_patterns() {
    compare(150, false, 90, by_pattern);
}

#[test]
fn floats_under_every_rule() {
    compare(150, true, 50, |dice| {
        let mut rule = dice.pick(&[by_spacing, by_pattern])(dice);
        rule["float_tolerance"] =
            json!(dice.pick(&[None, None, Some(0.0), Some(0.006), Some(0.051), Some(0.6)]));
        rule
    });
}
