//! Random formats and texts on the interpreter's `printf`, `scanf` and `strtol`, against glibc's.

use crate::{Dice, assert_certain, compare_with_gcc};

const PRELUDE: &str = "#include <stdio.h>\n#include <stdlib.h>";

/// A conversion of `printf`, and its arguments. `integer` is the value for one that takes an integer.
pub fn printing(dice: &mut Dice, integer: &str) -> (String, String) {
    let flags: String = (0..dice.below(3))
        .map(|_| dice.among("-;+; ;#;0"))
        .collect();
    let shape = [dice.among(";;1;5;12;*"), dice.among(";;;.;.0;.1;.3;.17;.*")].concat();
    let mut arguments: String = shape
        .matches('*')
        .map(|_| format!("{}, ", dice.among("-7;-1;0;2;9")))
        .collect();
    let (conversion, value) = match dice.below(8) {
        0..=3 => {
            let (size, ty) = dice.pick(&[
                ("hh", "int"),
                ("h", "int"),
                ("", "int"),
                ("l", "long"),
                ("ll", "long long"),
                ("z", "long"),
            ]);
            (
                [size, dice.among("d;i;u;o;x;X")].concat(),
                format!("({ty}){integer}"),
            )
        }
        4..=6 => {
            let value = dice.floating() + dice.among(";;;;;;;;; * 1e308 * 1e308");
            (dice.among("f;F;e;E;g;G;lf;a;A").into(), value)
        }
        _ => {
            let (letter, value) = dice.pick(&[("c", "'q'"), ("s", r#""""#), ("s", r#""words""#)]);
            (letter.into(), value.into())
        }
    };
    arguments += &value;
    (format!("%{flags}{shape}{conversion}"), arguments)
}

/// Random input text, escaped for a string literal.
fn text(dice: &mut Dice) -> String {
    let piece = |_| {
        match dice.below(6) {
        0 | 1 => dice.integer().to_string(),
        2 => dice.floating(),
        3 => dice.among(" ; ;\\n;\\t ;,").into(),
        _ => dice
            .among("-;+;0;0x;0X1f;017;08;.;.5;e;e+;E2;ab;z;%;];99999999999999999999;18446744073709551615;inf")
            .into(),
    }
    };
    (0..5).map(piece).collect::<Vec<_>>()[dice.below(6)..].join(dice.among(";; "))
}

fn scanning(dice: &mut Dice) -> String {
    let [mut declared, mut format, mut targets, mut shown] = [const { String::new() }; 4];
    for index in 0..=dice.below(3) {
        let (conversion, ty, show) = match dice.below(8) {
            0..=3 => {
                let (size, ty) =
                    dice.pick(&[("hh", "char"), ("h", "short"), ("", "int"), ("l", "long")]);
                let show = if size == "l" { "%ld" } else { "%d" };
                ([size, dice.among("d;d;i;u;o;x")].concat(), ty, show)
            }
            4 => (dice.among("f;e;g").into(), "float", "%.9g"),
            5 => ("lf".into(), "double", "%.17g"),
            _ => (
                dice.among("s;c;[0-9];[^ ,];[]a-e];[^\\n];[+-]").into(),
                "char",
                "%s",
            ),
        };
        let star = dice.among(";;;;*");
        format += &format!(
            "{}%{star}{}{conversion}",
            dice.among(";;;; ; ;,;%%;-"),
            dice.among(";;;1;2;3;6")
        );
        if star.is_empty() {
            let value = format!("{}v{index}", if show == "%s" { "" } else { "*" });
            declared += &format!("{ty} v{index}[200] = {{7}}; ");
            targets += &format!("v{index}, ");
            shown += &format!(r#"printf("|{show}", {value}); "#);
        }
    }
    let (text, end) = (text(dice), dice.among(";; "));
    format!(
        r#"{declared}int n = -1; int r = sscanf("{text}", "{format}{end}%n", {targets}&n); printf("%d %d", r, n); {shown}"#
    )
}

#[test]
fn printf_prints_what_glibc_prints() {
    let mut dice = Dice::new(0);
    let case = |_| {
        let integer = format!("{}u", dice.integer() as u64);
        let (format, arguments) = printing(&mut dice, &integer);
        format!(r#"int n = printf("[{format}]%%", {arguments}); printf("%d", n);"#)
    };
    let cases: Vec<_> = (0..600).map(case).collect();
    assert_certain(&compare_with_gcc(PRELUDE, &cases, "-O0"), 90);
}

/// At a power of ten, a conversion changes its number of digits or its form.
#[test]
fn rounding_up_to_a_power_of_ten_prints_what_glibc_prints() {
    let mut cases = Vec::new();
    for flags in ["", "#", "+012"] {
        for precision in ["", ".0", ".1", ".2", ".3"] {
            for conversion in ["f", "e", "g", "G", "a", "Lf", "Le", "Lg"] {
                let suffix = if conversion.starts_with('L') { "L" } else { "" };
                let print = |value| {
                    format!(r#"printf("%{flags}{precision}{conversion} ", {value}{suffix});"#)
                };
                let values = [
                    "0.000099999996",
                    "0.99999996",
                    "9.5",
                    "9.96",
                    "99.6",
                    "999.9",
                    "999999.5",
                    "1.9999",
                ];
                cases.push(values.map(print).concat());
            }
        }
    }
    assert_certain(&compare_with_gcc(PRELUDE, &cases, "-O0"), 85);
}

#[test]
fn scanf_reads_what_glibc_reads() {
    let mut dice = Dice::new(0);
    let cases: Vec<_> = (0..600).map(|_| scanning(&mut dice)).collect();
    assert_certain(&compare_with_gcc(PRELUDE, &cases, "-O0"), 90);
}

#[test]
fn strtol_and_its_kin_read_what_glibc_reads() {
    let mut dice = Dice::new(0);
    let case = |_| {
        let (text, base) = (text(&mut dice), dice.among("0;0;2;8;10;16;36"));
        let call = match dice.below(6) {
            0 | 1 => format!(r#""%ld", strtol(text, &end, {base})"#),
            2 => format!(r#""%lu", strtoul(text, &end, {base})"#),
            3 | 4 => r#""%.17g", strtod(text, &end)"#.into(),
            _ => r#""%d %ld", atoi(text), atol(text)"#.into(),
        };
        format!(
            r#"char text[] = "{text}", *end = text; printf({call}); printf(" %ld", end - text);"#
        )
    };
    let cases: Vec<_> = (0..300).map(case).collect();
    assert_certain(&compare_with_gcc(PRELUDE, &cases, "-O0"), 85);
}
