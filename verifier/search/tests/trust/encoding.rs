//! The symbolic encoding against the interpreter.
//!
//! A grammar admits one input, but only through an `ASSERT`, so the values stay symbolic. The checker must then
//! prove the program equal to one that prints what the interpreter printed, and to no other.

use proofmark_checker::{Certificate, check};
use proofmark_interp::{Ending, Run};
use proofmark_ir::{FaultKind, Unit};
use proofmark_model::Settings;
use proofmark_model::settings::Compare;
use proofmark_product::Rejection;
use proofmark_search::AnalysisInput;
use proofmark_smt::Budget;
use proofmark_symbolic::{Cause, Spacing};

use crate::generator::Generator;
use crate::library::call::COMPARATOR;
use crate::{Dice, assert_none, formats, interpret, is_certain, lowered};

pub const PRELUDE: &str = "int printf(const char *, ...), scanf(const char *, ...), getchar(void); extern void *stdin, *stdout;";

pub struct Case {
    grammar: String,
    pub stdin: String,
    pub body: String,
}

impl Case {
    /// The input is these numbers, a line for each.
    pub fn on(values: &[i64], body: String) -> Self {
        let pin = |&value: &i64| {
            let (least, greatest) = (
                value.saturating_sub(1000).min(-1000),
                value.saturating_add(1000).max(1000),
            );
            format!("INT({least}, {greatest}, x) ASSERT(x * 1 == {value}) NEWLINE ")
        };
        Self {
            grammar: values.iter().map(pin).collect(),
            stdin: values.iter().map(|value| format!("{value}\n")).collect(),
            body,
        }
    }

    /// Makes each `%lld` print whether its number is the interpreter's. The digits of a long number are more
    /// than the solver can afford.
    fn without_digits(mut self) -> Self {
        let run = interpret(&lowered(&[unit(&self.body)]), &self.stdin, &[]);
        for number in String::from_utf8(run.stdout).unwrap().lines() {
            let bits = number.parse::<i64>().unwrap() as u64;
            let comparison = format!(r#""%d\n", (long){bits}u == "#);
            self.body = self.body.replacen(r#""%lld\n", "#, &comparison, 1);
        }
        self
    }

    pub fn against(&self, output: &[u8]) -> Result<(), Rejection> {
        // A grammar is followed only as far as it is read, and an `ASSERT` comes after its number.
        let skip = r#"scanf("%*d ");"#.repeat(self.stdin.lines().count());
        self.against_program(&(skip + &printing(output)))
    }

    /// What the interpreter and the checker made of this case, for a failure's message.
    pub fn story(&self, run: &Run, outcome: &Result<(), Rejection>) -> String {
        let (body, stdin, printed) = (&self.body, &self.stdin, run.stdout.escape_ascii());
        format!(
            "{body}\n{stdin:?} gives {:?} and `{printed}`: {outcome:?}",
            run.ending
        )
    }

    fn against_program(&self, reference: &str) -> Result<(), Rejection> {
        let mut settings = Settings::default();
        settings.output.compare = Compare::Exact;
        let analysis_input = AnalysisInput {
            test_names: Vec::new(),
            settings,
            reference: vec![unit(reference)],
            submission: vec![unit(&self.body)],
            grammar: Some(self.grammar.clone().into()),
            result_parts: Default::default(),
            contract: None,
            tests: Vec::new(),
            pool: Vec::new(),
            seed: 1,
        };
        // Half of the cases are run with merged paths.
        let (spacing, merges) = (Spacing::Exact, self.body.len() % 2 == 1);
        let certificate = Certificate::Unrolling { spacing, merges };
        let checked =
            analysis_input.with_task(|task| check(task, certificate, &Budget::of_seconds(0.3)));
        checked.unwrap().map(drop)
    }
}

/// A text without `main` is treated as the body of `main`.
pub fn unit(body: &str) -> Unit {
    if body.contains("main(") {
        return Unit::new(format!("{PRELUDE} {body}").as_bytes());
    }
    Unit::new(format!("{PRELUDE} {COMPARATOR} int main(void) {{ {body} return 0; }}").as_bytes())
}

pub fn printing(text: &[u8]) -> String {
    let string = |bytes: &[u8]| {
        let escaped: String = bytes.iter().map(|byte| format!("\\{byte:03o}")).collect();
        format!(r#"printf("%s", "{escaped}");"#)
    };
    Vec::from_iter(text.split(|&byte| byte == 0).map(string)).join(r#"printf("%c", 0);"#)
}

/// At most a tenth of the cases may go undecided.
pub fn compare(count: u64, case: impl Fn(&mut Dice) -> Case) {
    let (mut proved, mut faults, mut undecided, mut wrong) = (0, 0, Vec::new(), Vec::new());
    for index in 0..count {
        let mut dice = Dice::new(index);
        let case = case(&mut dice);
        let run = interpret(&lowered(&[unit(&case.body)]), &case.stdin, &[]);
        let outcome = case.against(&run.stdout);
        let story = case.story(&run, &outcome);
        let overflows = (run.harmless.iter()).any(|it| it.kind == FaultKind::SignedOverflow);
        match (&run.ending, outcome) {
            (_, Err(Rejection::OutOfBudget | Rejection::Alarm(Cause::Unsupported(_)))) => {
                undecided.push(story)
            }
            (Ending::Fault(fault), Err(Rejection::Alarm(Cause::Fault(kind, ..))))
                if kind == fault.kind =>
            {
                faults += 1
            }
            // An overflow prevents a proof even if nothing uses its value.
            (_, Err(Rejection::Alarm(cause))) if overflows && cause.is_overflow() => faults += 1,
            (_, Err(_)) if run.doubt.is_some() => undecided.push(story),
            (_, Ok(())) if is_certain(&run) && !overflows => {
                proved += 1;
                let mut other = run.stdout.clone();
                let at = dice.below(other.len());
                other[at] = if other[at] == b'1' { b'2' } else { b'1' };
                if case.against(&other).is_ok() {
                    wrong.push(format!("{story}\nand also `{}`", other.escape_ascii()));
                }
            }
            _ => wrong.push(story),
        }
    }
    println!(
        "{proved} proved, {faults} faults, {} undecided",
        undecided.len()
    );
    assert_none(&wrong);
    if undecided.len() as u64 * 10 > count {
        assert_none(&undecided);
    }
}

#[test]
fn integers_arrays_and_structs() {
    compare(80, |dice| {
        let values = [(); 4].map(|()| dice.integer());
        let dice = Dice(dice.0.clone());
        let body = Generator {
            dice,
            floats: false,
            opaque: false,
        }
        .body(2, 2);
        let read = r#"long x0, x1, x2, x3; scanf("%ld%ld%ld%ld", &x0, &x1, &x2, &x3);"#;
        Case::on(&values, format!("{read} {body}")).without_digits()
    });
}

#[test]
fn faults_of_memory() {
    compare(40, |dice| {
        let values = [(); 2].map(|()| dice.pick(&[-1, 0, 0, 1, 1, 2, 2, 3]));
        let body = dice.pick(&[
            "int v[3]; v[0] = 4; v[i] = 5; r = v[j] ? 1 : 2;",
            "int v[2][3] = {1, 2, 3, 4, 5, 6}; r = v[i][j];",
            "int v[i + 2]; v[j] = 6; r = v[j];",
            "struct { short m[2]; int n; } s[3] = {{1, 2, 3}, {4, 5, 6}}; r = s[i].m[j] + s[i].n;",
            "int *p = i ? &j : 0; r = *p;",
            r#"r = "ab"[i + j];"#,
        ]);
        Case::on(
            &values,
            format!(r#"int i, j, r; scanf("%d%d", &i, &j); {body} printf("%d\n", r);"#),
        )
    });
}

#[test]
fn loops_that_only_count() {
    compare(60, |dice| {
        let values = [(); 2].map(|()| dice.below(600) as i64 - 300);
        let [one, other] = [(); 2].map(|()| dice.among("int;long;short;signed char;unsigned char"));
        let mut test = || {
            format!(
                "{} {} {}",
                dice.among("a;b;*p;a + 3;2 * a"),
                dice.among("<;<=;>;>=;==;!="),
                dice.among("0;25;-7;b;120")
            )
        };
        let (outer, inner) = (test(), test());
        let [then, otherwise] = [(); 2].map(|()| {
            dice.among("a -= 25;a++;*p += 7;b -= 3;a = b + 1;b = -b;a -= 10, b++;n += 90000000")
        });
        let body = format!(
            r#"int x, y, n = 0, i = 0; scanf("%d %d ", &x, &y); {one} a = x, *p = &a; {other} b = y;
            while (i++ < 40 && {outer}) {{ if ({inner}) {then}; else {otherwise}; }}
            printf("%lld\n", (long long)a); printf("%lld\n", (long long)b); printf("%lld\n", n + 0LL + i);"#
        );
        Case::on(&values, body).without_digits()
    });
}

#[test]
fn branches_on_one_digit() {
    let sum = |function: &str| {
        format!(
            r#"int f(int d) {{ int v[2] = {{1, 2}}, r = 0; {function} return r + v[1]; }}
            int main(void) {{ int sum = 0; for (int c; (c = getchar()) != 10;) sum += f(c - 48); printf("%d", sum); }}"#
        )
    };
    for index in 0..20 {
        let mut dice = Dice::new(index);
        let mut branch = || {
            let test = dice.among("d > 4;d % 2;d * 2 >= 10 && d != 7;d / 3 == r;v[0] < d");
            let [then, otherwise] = [(); 2].map(|()| dice.among("r += d;r = 2 * d - 9;v[1] = d % 3;d = d * d % 10;return r - 1;while (d > 2) d -= 3"));
            format!("if ({test}) {then}; else {otherwise};")
        };
        let body = sum(&(branch() + &branch()));
        let value = |digit| interpret(&lowered(&[unit(&body)]), &format!("{digit}\n"), &[]).stdout;
        let mut table =
            Vec::from_iter((0..10).map(|digit| String::from_utf8(value(digit)).unwrap()));
        let by_table = |table: &[String]| {
            let cases = (0..)
                .zip(table)
                .map(|(digit, value)| format!("(d == {digit}) * ({value})"));
            sum(&format!("return {};", Vec::from_iter(cases).join(" + ")))
        };
        let case = Case {
            grammar: "INT(10, 99) NEWLINE".into(),
            stdin: String::new(),
            body: body.clone(),
        };
        assert_eq!(case.against_program(&by_table(&table)), Ok(()), "{body}");
        table[dice.below(10)] += " + 1";
        assert_eq!(
            case.against_program(&by_table(&table)),
            Err(Rejection::Alarm(Cause::Differs)),
            "{body}"
        );
    }
}

#[test]
fn comparisons_of_floats() {
    compare(40, |dice| {
        // The encoding knows little more than the sign of a float that is read from an unknown
        // integer.
        let values = [(); 2].map(|()| dice.pick(&[-2, 0, 2]));
        let choices = dice.pick(&["f;d", "f;-f;0.0;-0.0", "d;-d;0;-0.0"]);
        let [left, right] = [(); 2].map(|()| dice.among(choices));
        let operator = dice.among("<;<=;>;>=;==;!=;&&;||");
        let read = r#"float f; double d; scanf("%f%lf", &f, &d);"#;
        Case::on(
            &values,
            format!(r#"{read} printf("%d\n", {left} {operator} {right});"#),
        )
    });
}

#[test]
fn the_model_of_printf() {
    compare(80, |dice| {
        let value = dice.integer() % 1000;
        let (format, mut arguments) = formats::printing(dice, "x");
        // Only a signed decimal without a precision can be compared with text while it is symbolic.
        if !format.ends_with(['d', 'i']) || format.contains('.') {
            arguments = arguments.replace('x', &value.to_string());
        }
        let show = format!(r#"long x; scanf("%ld", &x); printf("[{format}]", {arguments});"#);
        Case::on(&[value], show)
    });
}

#[test]
fn conversions_are_taken_for_equal_only_if_they_print_the_same() {
    let (mut dice, mut proved) = (Dice::new(0), 0);
    for _ in 0..100 {
        let value = dice.pick(&[-300, -1, 0, 7, 200]);
        let shape = dice.among(";;+; ;#;03;.0;.2");
        let [one, other] = [(); 2].map(|()| {
            let format = [
                dice.pick(&[shape, shape, ""]),
                dice.among(";;hh"),
                dice.among("d;i;u;x"),
            ]
            .concat();
            format!(r#"int x; scanf("%d ", &x); printf("[%{format}]", x);"#)
        });
        let case = Case::on(&[value], one);
        if case.against_program(&other).is_ok() {
            let [one, other] = [&case.body, &other]
                .map(|body| interpret(&lowered(&[unit(body)]), &case.stdin, &[]));
            assert_eq!(one.stdout, other.stdout, "{}", case.body);
            proved += 1;
        }
    }
    assert!(proved >= 10, "{proved}");
}

#[test]
fn the_model_of_scanf() {
    compare(60, |dice| {
        let mut values = [(); 2].map(|()| dice.integer());
        let mut body = "int r;".to_owned();
        for _ in 0..3 {
            let (format, ty) = dice.pick(&[
                ("%d", "int"),
                ("%i", "int"),
                ("%u", "unsigned"),
                ("%hd", "short"),
                ("%hhu", "unsigned char"),
                ("%ld", "long"),
                ("%lu", "unsigned long"),
                ("%d ", "int"),
                ("%d,", "int"),
                ("%*d%d", "int"),
                (",%d", "int"),
            ]);
            body += &format!(
                r#"{{ {ty} x = 7; r = scanf("{format}", &x); printf("%lld\n", (long)r); printf("%lld\n", (long)x); }}"#
            );
        }
        // Looking for the comma takes a number apart into digits.
        if body.contains(",%d") {
            values = values.map(|value| value % 100_000);
        }
        Case::on(&values, body).without_digits()
    });
}

#[test]
fn the_model_of_reading_bytes() {
    compare(60, |dice| {
        let stdin: String = (0..4)
            .map(|_| char::from(dice.pick(b"aab170- ,")))
            .collect();
        let mut body = "int r;".to_owned();
        for _ in 0..2 {
            let format = dice.among("%s;%2s;%c; %c;%2c;%[a-z];%[^,];a%s;%*c%s");
            body += &match dice.below(3) {
                0 => format!(
                    r#"{{ int x = 7; r = scanf("%{}d", &x); printf("%d %d\n", r, x); }}"#,
                    dice.among(";1;2")
                ),
                _ => format!(
                    r#"{{ char s[9] = ""; r = scanf("{format}", s); printf("%d %s\n", r, s); }}"#
                ),
            };
        }
        Case {
            grammar: format!(r#"STRING("{stdin}") NEWLINE"#),
            stdin: stdin + "\n",
            body: body + r#"printf("%d", getchar());"#,
        }
    });
}
