//! Random well-typed statements, whose meaning does not depend on the order of evaluation.

use crate::Dice;

const INTEGERS: &str = "_Bool;char;signed char;unsigned char;short;unsigned short;int;int;int;unsigned;long;\
                        unsigned long;long long;unsigned long long";

pub struct Generator {
    pub dice: Dice,
    pub floats: bool,
    /// Passes every value through a volatile, so that gcc folds no operation away before UBSan sees it.
    pub opaque: bool,
}

impl Generator {
    /// A function body that computes from `x0` to `x3`, and prints every variable.
    pub fn body(&mut self, statements: usize, depth: usize) -> String {
        let [a, b, c, element, first, second] = [(); 6].map(|()| self.dice.among(INTEGERS));
        let mut text = format!(
            "{a} a = x0; {b} b = x1; {c} c = x2; {element} v[3] = {{x3, x0}}; \
             struct {{ {first} m; {second} n; }} s = {{x1, x3}}, t = s, *p = &t; "
        );
        if self.floats {
            let (f, d) = (self.dice.floating(), self.dice.floating());
            text += &format!("float f = {f}; double d = {d}; ");
        }
        for _ in 0..statements {
            text += &self.statement(depth);
        }
        for variable in [
            "a", "b", "c", "v[0]", "v[1]", "v[2]", "s.m", "s.n", "t.m", "t.n",
        ] {
            text += &format!(r#"printf("%lld\n", (long long){variable}); "#);
        }
        if self.floats {
            text += r#"printf("%.9g %.17g\n", f == f ? f : 7, d == d ? d : 7);"#;
        }
        text
    }

    fn seen(&self, value: String) -> String {
        if self.opaque {
            format!("({{ volatile __auto_type seen = {value}; seen; }})")
        } else {
            format!("({value})")
        }
    }

    fn variable(&mut self, floating: bool) -> &'static str {
        self.dice.among(if floating {
            "f;d"
        } else {
            "a;b;c;v[0];v[1];s.m;s.n;p->m;p->n"
        })
    }

    fn statement(&mut self, depth: usize) -> String {
        let floating = self.floats && self.dice.below(3) == 0;
        let target = self.variable(floating);
        let inner = depth.saturating_sub(1);
        match self.dice.below(if depth == 0 { 8 } else { 12 }) {
            0..=2 => format!("{target} = {}; ", self.any(depth)),
            3 | 4 => {
                let (operator, value) = if floating || self.dice.below(2) == 0 {
                    (self.dice.among("+;-;*;/"), self.any(inner))
                } else {
                    let operator = self.dice.among("%;&;|;^;<<;>>");
                    (operator, self.right_of(operator, inner))
                };
                self.update(
                    target,
                    operator,
                    &value,
                    format!("{target} {operator}= {value}; "),
                )
            }
            5 => {
                let sign = self.dice.among("+;-");
                self.update(target, sign, "1", format!("{target}{sign}{sign}; "))
            }
            6 => format!(
                "v[(unsigned){} % 3] = {}; ",
                self.integer(inner),
                self.any(inner)
            ),
            7 => self.dice.among("s = *p;*p = s;p = &s").to_owned() + "; ",
            8 | 9 => {
                let (test, yes, no) = (
                    self.any(depth),
                    self.statement(inner),
                    self.statement(inner),
                );
                format!("if ({test}) {{ {yes}}} else {{ {no}}} ")
            }
            10 => format!(
                "for (int i = 0; i < 3; i++) {{ {}}} ",
                self.statement(inner)
            ),
            _ => {
                let value = self.integer(inner);
                let [zero, one, other] = [(); 3].map(|()| self.statement(0));
                format!(
                    "switch ({value}) {{ case 0: {zero}case -1: {one}break; default: {other}}} "
                )
            }
        }
    }

    fn update(&self, target: &str, operator: &str, value: &str, short: String) -> String {
        if self.opaque {
            let old = self.seen(target.into());
            format!(
                "{target} = {}; ",
                self.seen(format!("{old} {operator} {value}"))
            )
        } else {
            short
        }
    }

    fn any(&mut self, depth: usize) -> String {
        if self.floats && self.dice.below(3) == 0 {
            self.floating(depth)
        } else {
            self.integer(depth)
        }
    }

    /// Most shifts and divisions should be defined.
    fn right_of(&mut self, operator: &str, depth: usize) -> String {
        if ["<<", ">>", "/", "%"].contains(&operator) && self.dice.below(4) > 0 {
            let small = self.dice.among("1;2;3;7;31");
            self.seen(small.into())
        } else {
            self.integer(depth)
        }
    }

    fn integer(&mut self, depth: usize) -> String {
        let inner = depth.saturating_sub(1);
        let text = match self.dice.below(if depth == 0 { 3 } else { 14 }) {
            0 | 1 => self.variable(false).into(),
            2 => {
                let value = self.dice.integer().saturating_abs();
                let suffix = self.dice.among(";;;;u;l;ul;LL");
                let (decimal, hex) = (format!("{value}{suffix}"), format!("{value:#x}{suffix}"));
                self.dice.pick(&[&decimal, &hex]).clone()
            }
            3 => format!("{}{}", self.dice.among("-;~;!;+"), self.integer(inner)),
            4 | 5 => format!("({}){}", self.dice.among(INTEGERS), self.any(inner)),
            6 => format!(
                "{} ? {} : {}",
                self.any(inner),
                self.integer(inner),
                self.integer(inner)
            ),
            7 | 8 => {
                let operator = self.dice.among("<;<=;>;>=;==;!=;&&;||");
                format!("{} {operator} {}", self.any(inner), self.any(inner))
            }
            9 => format!("v[(unsigned){} % 3]", self.integer(inner)),
            _ => {
                let operator = self.dice.among("+;-;*;/;%;&;|;^;<<;>>");
                format!(
                    "{} {operator} {}",
                    self.integer(inner),
                    self.right_of(operator, inner)
                )
            }
        };
        self.seen(text)
    }

    fn floating(&mut self, depth: usize) -> String {
        let inner = depth.saturating_sub(1);
        let text = match self.dice.below(if depth == 0 { 2 } else { 8 }) {
            0 => self.variable(true).into(),
            1 => self.dice.floating() + self.dice.among(";f"),
            2 => format!("-{}", self.floating(inner)),
            3 => format!("({}){}", self.dice.among("float;double"), self.any(inner)),
            4 => format!(
                "{} ? {} : {}",
                self.any(inner),
                self.floating(inner),
                self.any(inner)
            ),
            _ => format!(
                "{} {} {}",
                self.any(inner),
                self.dice.among("+;-;*;/"),
                self.floating(inner)
            ),
        };
        self.seen(text)
    }
}
