//! The pool of generated arguments, and the witnesses that come from it.

use proofmark_function::transcript;
use proofmark_ir::{Dialect, Unit, lower};
use proofmark_model::Input;
use proofmark_runner::{Search, Variant};
use serde_json::{Value, json};

use super::{Ready, SUM, SUM_SETTINGS, stored};

#[test]
fn generated_arguments_refute_with_a_small_witness() {
    let settings = SUM_SETTINGS.replace("n <= 50", "n <= MOST && is_any(a)");
    let sum = Ready::with(
        &settings,
        &[
            ("reference.c", SUM),
            (
                "provided/most.h",
                "#define MOST 50\nstatic int is_any(const int *a) { return a != 0; }\n",
            ),
        ],
        true,
    );
    assert_eq!(sum.warnings, [""; 0]);
    let (context, prepared) = sum.context();
    let build = |source: &str| {
        context
            .build(&stored(&[("ana.c", source)]), Variant::Plain)
            .unwrap()
            .unwrap()
    };
    let pool = prepared.pool(&context).unwrap();
    assert_eq!(
        context.refute(&prepared, &build(SUM), &pool).unwrap(),
        Search::Passed
    );
    let wrong = build(&SUM.replace("int s", "signed char s"));
    let Search::Refuted(refutation) = context.refute(&prepared, &wrong, &pool).unwrap() else {
        panic!("a sum in a `char` is not refuted");
    };
    assert_eq!(
        json!(refutation.witness),
        json!({"args": {"n": 1, "a": [128]}})
    );
    assert_eq!(refutation.actual.unwrap(), "return -128; a = [128]\n");

    let replay = |args: Value| {
        let input = Input::Call(serde_json::from_value(args).unwrap());
        context
            .replay(&prepared, &wrong, &input)
            .unwrap()
            .map(|found| found.witness)
    };
    assert_eq!(
        replay(json!({"n": 3, "a": [5, 900, 7]})),
        Some(refutation.witness)
    );
    assert_eq!(replay(json!({"n": 1, "a": [1001]})), None);
    assert_eq!(replay(json!({"n": 1, "a": [100]})), None);

    let overflowing = Ready::with(
        "",
        &[("reference.c", "int f(int x) { return x + 1; }")],
        true,
    );
    assert!(
        overflowing.warnings[0].ends_with(r#"input: {"x":2147483647}"#),
        "{:?}",
        overflowing.warnings
    );
}

#[test]
fn the_interpreter_and_the_driver_agree() {
    let cases = [
        (
            "args = { s = \"string(30)\", v = \"array(3, -1, 1)\" }\nreturns = \"array(strlen(s) + 1)\"",
            "unsigned long *f(char *s, float *v, _Bool b, char c, unsigned long u, double x) {
                unsigned long i, *r = calloc(31, 8);
                for (i = 0; s[i]; i++) r[i] = u + s[i] * c;
                if (b) s[i / 2] = 0;
                v[b] = v[2] / x;
                if (c == 1) exit(0);
                printf(\"%d\\n\", c);
                return r;
            }",
        ),
        (
            "args = { t = \"tree(l, r)\", d = \"dlist(next, prev)\" }",
            "struct t { struct t *l; short k; struct t *r; double w; };
            struct d { unsigned char v; struct d *prev, *next; };
            short f(struct t *t, struct d *d, int k) {
                if (t && t->l && k < 0) t->l->r = t;
                if (d && d->next && k % 2) d->next->prev = d->next;
                else while (d && k > 3) { struct d *rest = d->next; free(d); d = rest; }
                return t ? t->k : -1;
            }",
        ),
        (
            "args = { h = \"list(next)\" }\nreturns = \"list(next)\"",
            "struct n { long v; struct n *next; };
            struct n *f(struct n *h) {
                struct n *r = 0;
                while (h) { struct n *old = h, *c = malloc(sizeof *c); c->v = ~h->v; c->next = r; r = c; h = h->next; free(old); }
                return r;
            }",
        ),
    ];
    let limits = proofmark_interp::Limits {
        steps: 1 << 24,
        memory: 1 << 26,
        output: 1 << 20,
        depth: 100,
    };
    for (settings, reference) in cases {
        let reference = format!("#include <stdio.h>\n#include <stdlib.h>\n{reference}");
        let ready = Ready::with(settings, &[("reference.c", &reference)], true);
        assert_eq!(ready.warnings, [""; 0]);
        let (context, prepared) = ready.context();
        let units = context
            .preprocess(&context.assignment.reference)
            .unwrap()
            .unwrap();
        let program = lower(&[Unit::new(&units[0].text)], &Dialect::default()).unwrap();
        let contract = context.contract().unwrap();
        let (lowered, pool) = (contract.lower().unwrap(), prepared.pool(&context).unwrap());
        assert!(pool.len() >= 100, "{settings}");
        for trial in pool {
            let Input::Call(args) = &trial.input else {
                panic!("{:?} is no call", trial.input);
            };
            let (run, result) = contract.interface.call(&lowered, &program, args, limits);
            let result = result.unwrap_or_else(|| format!("{:?}", run.ending));
            let interpreted = transcript(&result, &run.stdout);
            assert_eq!(
                str::from_utf8(&interpreted),
                str::from_utf8(&trial.expected.stdout),
                "{args:?}"
            );
        }
    }
}
