//! Bytecode gives the same run as the tree walker alone, which is what a logged run uses.

use proofmark_interp::{Ending, Limits, Machine, Run, Series};
use proofmark_ir::Program;

use crate::generator::Generator;
use crate::language::{CONTROL, DATA, DIALECT};
use crate::native::{self, Sources};
use crate::{Dice, lowered};

const LIMITS: Limits = Limits {
    steps: 1 << 30,
    memory: 64 << 20,
    output: 1 << 20,
    depth: 200,
};

const PRELUDE: &str = r#"#include <math.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <string.h>
    int counter; const int fixed[2] = {1, 2}; char line[8];
    int even(int n) { if (n % 2 == 0) return n; }
    int square(int n) { return n * n; }
    int idle(int n) { int unset, copy = unset; return n; }
    int shifted(int n) { n << 30; int kept = n << 30; return n; }
    int counted(int n) { return counter += n; }
    long mixed(int a, long b, int c) { return a > 0 ? mixed(a - 1, b * 2, c) + 1 : b - c; }
    int deep(int n) { int local[2] = {n}; return n > 0 ? deep(n - 1) + local[0] : 0; }
    int *dangling(int n) { int local = n; int *address = &local; return address; }
    int sum(int rows, int columns, int m[rows][columns], int i, int j) { return m[i][j] + *&m[0][0]; }"#;

/// Statements on `i`, which each turn unusual once `i` is large.
const UNUSUAL: &[&str] = &[
    "s += 2147483647 - 5000 + i * (i > K);",
    "int unused = 2147483647 - K + i;",
    "if (2147483647 - K + i > 5) s++;",
    "if (i * (2147483647 / K) > i) s++;",
    "if (i % (K - i) == 1) s++;",
    "s += (-2147483647 - (i > K)) / (i - K - 2 | 1) % 2;",
    "s += (-2147483647 - (i > K)) % (i > K ? -1 : 1);",
    "long big = 9223372036854775807 - K; if (big + i < 0) s++;",
    "long big = -9223372036854775807 - (i > K); s += big / (i > K ? -1 : 1) % 2;",
    "long big = 9223372036854775807 / K; s += big * i % 2 + (-big * K - i) % 2;",
    "s += 1 << i / 9 & 1;",
    "s += (int)(i * 1e7f) % 2;",
    "int x; if (i < K) x = i; s += x;",
    "int x; if (i < K) x = i; x = x; int y = x; long z = y;",
    "int x; if (i < K) x = i; printf(\"a%d %d\", i, x);",
    "int x; if (i < K) x = i; putchar(x);",
    "int x, *p = &x; if (i < K) *p = i; if (i <= x) s++;",
    "int v[K]; v[i] = i; s += v[i];",
    "int v[K]; v[0] = 1; s += v[i > K / 2];",
    "static int v[K]; s += v[K - 1 - i]; v[i / 2] = 1;",
    "int v[K], *p = v + i; if (p > v) s++;",
    "int v[K], *p = &v[i]; s += p != 0;",
    "static int m[3][K]; s += m[1][i]++;",
    "static int m[3][K]; int *row = m[1]; s += row[i];",
    "int n = K, m[2][n]; m[0][0] = m[1][i] = i; s += sum(2, n, m, 1, i);",
    "int m[2][3] = {0}; s += sum(2, 3, m, i / K * 2, 1);",
    "int *p = i < K ? &counter : 0; s += *p;",
    "int *p = i < K ? &counter : (int *)fixed; *p = i;",
    "int *p = malloc(8); p[0] = i; if (i > K) free(p); s += p[0];",
    "int *p = calloc(2, 4); p[0] = i; s += p[1]; if (i < K) free(p);",
    "int *p = i < K ? &counter : dangling(i); s += *p;",
    "int a, b, *p = &a, *q = i < K ? &a : &b; if (p < q) s++;",
    "union { int *p; long n; } u; u.n = i; if (i > K) u.p = &counter; s += u.n > 0;",
    "union { int *p; long n; } u; u.n = i > K; s += u.p == 0;",
    "union { short h[2]; int n; } u; u.h[0] = -i; if (i < K) u.h[1] = -1; s += u.n;",
    "s += even(i < K ? 2 * i : i);",
    "even(i); int unused = even(i % 4);",
    "s += square(i < K ? i % 5 : 50000) % 2;",
    "int unused = square(i < K ? i % 5 : 50000);",
    "s += idle(i % 3) + shifted(i % 3) + counted(i % 2);",
    "s += mixed(i % 7, i % 5 * 4294967296, i % 3) % 1000;",
    "s += deep(i);",
    "int (*f)(int) = i % 2 ? square : even; s += f(i);",
    "printf(\"%5d|%-3u|%x|%+d|%ld|%c|%%|%hhd\\n\", -i, i, -i, i, i * -9999999999, 'a' + i % 26, i);",
    "printf(\"%d\", i < K ? 0 : -i); putchar(i); s += printf(\"ab\");",
    "if (i > K) printf(\"%d %d\", i);",
    "printf(\"%d\", (long)i << i / K * 40);",
    "printf(\"%d\", i); if (i == K) fclose(stdout);",
    "strcpy(line, i < K ? \"%d\" : \"%x\"); printf(line, i);",
    "double zero = i < K, d = 0.0 - zero * 2; float f = i / 3.0f; s += d < f;",
    "double n = 0.0 / (i < K); s += !(n < 1) + (n != n); if (n >= 0) s++;",
    "unsigned long u = K - i; if (u > 1000) s++; unsigned w = K - i; if (w < 1000) s++;",
    "long double l = i; l *= 2; s += l > K;",
    "if (i == K) goto skip; { int x = i; skip: s += x; }",
    "if (i == K) goto skip; { int x[1] = {i}; skip: s += x[0]; }",
    "if (i == K) exit(s);",
    "if (i == K) s += rand();",
];

/// All that a run shows, but for its costs.
fn shown(run: &Run) -> String {
    let run = Run {
        steps: 0,
        skipped: 0,
        log: None,
        ..run.clone()
    };
    format!("{run:?}")
}

/// Compares a run that compiles what is hot, and runs that compile everything, with the walker's.
fn compare(
    program: &Program,
    series: &Series,
    arguments: &[String],
    dice: &mut Dice,
    case: &str,
) -> Run {
    let run = |limits, is_logged| {
        Machine::new(program, &[], limits)
            .logged(is_logged)
            .run(arguments)
    };
    let walked = run(LIMITS, true);
    // The second time, the memo is full.
    for _ in 0..2 {
        let mut machine = Machine::new(program, &[], LIMITS);
        machine.join(series);
        assert_eq!(shown(&machine.run(arguments)), shown(&walked), "{case}");
    }
    let compiled = run(LIMITS, false);
    assert_eq!(
        (compiled.steps, shown(&compiled)),
        (walked.steps, shown(&walked)),
        "{case}"
    );
    let (steps, output) = (
        dice.below(walked.steps as usize) as u64,
        dice.below(walked.stdout.len() + 1),
    );
    for limits in [
        Limits { steps, ..LIMITS },
        Limits {
            steps: walked.steps - 1,
            ..LIMITS
        },
        Limits { output, ..LIMITS },
    ] {
        assert_eq!(
            shown(&run(limits, false)),
            shown(&run(limits, true)),
            "{limits:?} {case}"
        );
    }
    walked
}

fn compare_each(cases: &[String]) -> Vec<Run> {
    let main = "int main(int argc, char **argv) { run_case(atoi(argv[1])); return 0; }";
    let source = native::batch(PRELUDE, cases) + main;
    let program = lowered(&Sources::new(&[&source]).units("-O1"));
    let (series, mut dice) = (Series::new(&program), Dice::new(0));
    let each = cases.iter().enumerate();
    each.map(|(index, case)| compare(&program, &series, &[index.to_string()], &mut dice, case))
        .collect()
}

#[test]
fn unusual_cases_in_hot_loops() {
    let looped = |body: &&str| {
        let body = body.replace('K', "250");
        format!(r#"long s = 0; for (int i = 0; i < 400; i++) {{ {body} }} printf("%ld", s);"#)
    };
    let runs = compare_each(&Vec::from_iter(UNUSUAL.iter().map(looped)));
    let faults = runs
        .iter()
        .filter(|run| matches!(run.ending, Ending::Fault(_)));
    assert!(faults.count() >= 25);
    for (run, case) in runs.iter().zip(UNUSUAL) {
        assert!(run.steps > 2000, "{case}: {:?}", run.ending);
    }
}

#[test]
fn random_statements() {
    let case = |index| {
        let mut dice = Dice::new(index);
        let [x0, x1, x2, x3] = [(); 4].map(|()| dice.integer() as u64);
        let (floats, opaque) = (index % 2 == 0, false);
        let body = Generator {
            dice,
            floats,
            opaque,
        }
        .body(4, 3);
        format!(
            "for (long x0 = {x0}u, x1 = {x1}u, x2 = {x2}u, x3 = {x3}u, k = 0; k < 60; k++, x1 ^= k) {{ {body} }}"
        )
    };
    let runs = compare_each(&Vec::from_iter((0..150).map(case)));
    let ended = runs
        .iter()
        .filter(|run| run.ending == Ending::Exit(Some(0)));
    assert!((40..140).contains(&ended.count()));
}

#[test]
fn whole_programs() {
    let with_handler = r#"#include <stdlib.h>
        int *kept; void tidy(void) { free(kept); }
        int main(void) { int *lost = malloc(1); kept = malloc(1); atexit(tidy); for (int i = 0; i < 999; i++); return 0; }"#;
    for source in [DATA, CONTROL, DIALECT, with_handler] {
        let program = lowered(&Sources::new(&[source]).units("-O1"));
        let run = compare(
            &program,
            &Series::new(&program),
            &[],
            &mut Dice::new(0),
            source,
        );
        assert!(matches!(run.ending, Ending::Exit(_)));
    }
}
