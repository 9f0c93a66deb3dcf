//! Which functions may depend on earlier calls, by the dataflow analysis and by running them.

use proofmark_function::kept_state;
use proofmark_interp::{Limits, Machine};
use proofmark_ir::{Dialect, Program, lower};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::unit;

fn program(source: &str) -> Program {
    let source = format!("{source}\nint main(void) {{ return 0; }}");
    lower(&[unit(&source)], &Dialect::default()).unwrap()
}

fn may_keep_state(program: &Program, name: &str) -> bool {
    kept_state(program, program.find(name).unwrap()).is_some()
}

#[test]
fn these_start_each_call_afresh() {
    for source in [
        "int t[3] = {1, 2, 3}; int f(int *a) { *a = t[*a]; return 0; }",
        "int c; int f(int n) { c = 0; while (n--) c++; return c; }",
        "int c; void clear(void) { c = 0; } int f(int n) { clear(); return c += n; }",
        "int c; int f(int n) { if (n) c = 1; else c = 2; return c; }",
        "int c = 7; int f(int n) { c += n; n = c; c = 7; return n; }",
        "int f(int n) { static unsigned calls; calls++; return n; }",
        "int last[9]; int f(int n) { last[n] = n; return n; }",
        "struct { int a, b; } s; int f(int n) { s.a = 0; s.b = n; return s.a + s.b; }",
        "int t[9]; int f(int n) { memset(t, 0, sizeof t); t[n]++; return t[1]; }",
        "int c; void add(int n) { if (n) { c++; add(n - 1); } } int f(int n) { c = 0; add(n); return c; }",
        "int c; int unused(void) { return c++; } int f(int n) { return c + n; }",
        "int f(char *s) { int n = 0; for (s = strtok(s, \" \"); s; s = strtok(0, \" \")) n++; return n; }",
    ] {
        assert!(!may_keep_state(&program(source), "f"), "{source}");
    }
}

#[test]
fn these_may_depend_on_an_earlier_call() {
    for source in [
        "int f(int n) { static int c; return c += n; }",
        "int c; int f(int n) { if (n) c = n; return c; }",
        "int c; int f(int n) { c += n; if (n > 5) return c; n = c; c = 0; return n; }",
        "int c = 7; int f(int n) { c += n; n = c; c = 0; return n; }",
        "int f(int n) { static int calls; calls++; return n; }",
        "unsigned a, b; int f(int n) { int r = b; b = a; a++; return r; }",
        "int c; void add(int *p) { ++*p; } int f(int n) { add(&c); return n; }",
        "int c, *p = &c; int f(int n) { return ++*p; }",
        "int c; int next(void) { return c++; } int (*g)(void) = next; int f(int n) { return g(); }",
        "int c; int by(const void *a, const void *b) { return c++; } void f(int *a) { qsort(a, 2, 4, by); }",
        "struct { int a, b; } s; int f(int n) { s.a = 0; return s.b += n; }",
        "union { char a; int b; } u; int f(int n) { u.a = 0; return u.b += n; }",
        "struct s { int a; } s; int f(int n) { struct s t = s; t.a++; s = t; return t.a; }",
        "int t[9]; int f(int n) { memset(t, 0, 9); return t[n]++; }",
        "int t[9]; int f(int n) { t[n] = 1; return t[0]; }",
        "char *f(char *s) { static char text[99]; return strcat(text, s); }",
        "int f(int n) { static int *p; if (!p) p = calloc(1, 4); return *p += n; }",
        "int f(int n) { int c = getchar(); ungetc(n, stdin); return c; }",
    ] {
        assert!(may_keep_state(&program(source), "f"), "{source}");
    }
}

#[test]
fn a_function_that_is_said_to_keep_nothing_repeats_its_results() {
    const STATEMENTS: [&str; 14] = [
        "A = 0;",
        "A = n;",
        "A += B;",
        "r += A;",
        "A++;",
        "if (n & 1) A = 0;",
        "if (n & 2) return r;",
        "if (A & 1) r++;",
        "clear();",
        "r += next();",
        "add(&A);",
        "t[n & 1] = r;",
        "r += t[n & 1];",
        "memset(t, 0, sizeof t);",
    ];
    const FUNCTIONS: usize = 150;
    let seed = std::env::var("PROOFMARK_TEST_SEED").map_or(1, |text| text.parse().unwrap());
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let mut source =
        "unsigned a, b = 1, t[2]; void clear(void) { a = 0; } unsigned next(void) { return b++; }
        void add(unsigned *p) { ++*p; }\n"
            .to_owned();
    for number in 0..FUNCTIONS {
        let mut body = String::new();
        for _ in 0..random.random_range(2..6) {
            let [a, b] = [0; 2].map(|_| *["a", "b", "t[0]", "t[1]"].choose(&mut random).unwrap());
            body += &STATEMENTS
                .choose(&mut random)
                .unwrap()
                .replace('A', a)
                .replace('B', b);
        }
        source +=
            &format!("unsigned f{number}(unsigned n) {{ unsigned r = 0; {body} return r; }}\n");
    }
    let program = program(&source);
    let limits = Limits {
        steps: 100_000,
        memory: 1 << 20,
        output: 0,
        depth: 9,
    };
    let names = (0..FUNCTIONS).map(|number| format!("f{number}"));
    let stateless: Vec<_> = names
        .filter(|name| !may_keep_state(&program, name))
        .collect();
    assert!(
        (20..FUNCTIONS - 20).contains(&stateless.len()),
        "{}",
        stateless.len()
    );
    for name in stateless {
        let last_result = |calls: &[u64]| {
            let mut machine = Machine::new(&program, &[], limits);
            machine.start().unwrap();
            let id = program.find(&name).unwrap();
            Vec::from_iter(calls.iter().map(|&n| machine.call(id, &[n]).unwrap())).pop()
        };
        for _ in 0..20 {
            let calls = [0; 3].map(|_| random.random_range(0..8));
            assert_eq!(
                last_result(&calls),
                last_result(&calls[2..]),
                "{name} in\n{source}"
            );
        }
    }
}
