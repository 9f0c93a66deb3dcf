//! The coverage-guided search finds bugs that samples miss.

use std::ops::ControlFlow;

use proofmark_function::{Contract, Interface, hints};
use proofmark_interp::{Limits, Machine, Trace};
use proofmark_ir::{Dialect, lower};
use proofmark_model::Input;
use proofmark_product::{Domain, Side, Task, Verdict};
use proofmark_search::{AnalysisInput, by_coverage};
use proofmark_smt::Budget;
use serde_json::{Value, json};

use crate::{analysis_input, unit};

const LINE: &str = r#"REGEX("[ -~]{1,60}") NEWLINE"#;
const LIST: &str = "INT(1, 50, n) NEWLINE REP(n, SPACE) INT(-100000, 100000) END NEWLINE";
const SECONDS: f64 = 0.6;

fn samples(task: &Task) -> Vec<Input> {
    match task.domain {
        Domain::Program(grammar) => grammar.samples(1, 200),
        Domain::Calls {
            interface,
            contract,
        } => {
            let samples = interface.samples(contract, 1, 200, &[]);
            samples.into_iter().map(Input::Call).collect()
        }
        Domain::Tests => Vec::new(),
    }
}

fn fails(task: &Task, input: &Input) -> bool {
    let verdict = task.compare(input, &Budget::of_seconds(0.1));
    matches!(verdict, Verdict::Wrong | Verdict::Fault(_) | Verdict::Slow)
}

/// Checks that no sample exposes the bug, and that the search does with each of a few seeds.
#[track_caller]
fn finds(analysis_input: &AnalysisInput) {
    let missed = analysis_input.with_task(|task| {
        let samples = samples(task);
        assert_eq!(samples.iter().find(|input| fails(task, input)), None);
        let misses = |&seed: &u64| {
            let budget = Budget::of_seconds(SECONDS);
            let search = by_coverage(task, &samples, seed, &budget, |input| {
                assert!(task.domain.admits(input), "{input:?}");
                match fails(task, input) {
                    true => ControlFlow::Break(()),
                    false => ControlFlow::Continue(()),
                }
            });
            search.is_continue()
        };
        (0..3).filter(misses).collect::<Vec<_>>()
    });
    assert_eq!(missed, Ok(Vec::new()));
}

/// The submission is the reference with a `bug` that sets `wrong`.
fn with_bug(grammar: &str, reading: &str, bug: &str) -> AnalysisInput {
    let program = |bug| format!(r#"int wrong = 0; {reading} {bug} printf("%d", wrong);"#);
    analysis_input(grammar, &program(""), &program(bug))
}

fn in_line(bug: &str) -> AnalysisInput {
    with_bug(LINE, "char s[99]; fgets(s, 99, stdin);", bug)
}

fn in_list(bug: &str) -> AnalysisInput {
    let reading =
        r#"int n, v[50]; scanf("%d", &n); for (int i = 0; i < n; i++) scanf("%d", v + i);"#;
    with_bug(LIST, reading, bug)
}

#[test]
fn a_magic_word_in_a_line() {
    for bug in [
        "for (char *p = s; *p; p++) wrong |= p[0] == 'q' && p[1] == 'u' && p[2] == 'i' && p[3] == 't';",
        r#"int k = 0; for (char *p = s; *p && k < 6; p++) k = tolower(*p) == "sesame"[k] ? k + 1 : 0; wrong = k == 6;"#,
        r#"for (char *w = strtok(s, " \n"); w; w = strtok(0, " \n")) wrong |= !strcmp(w, "Goodbye");"#,
        r#"wrong = strstr(s, "/*") && strstr(s, "TODO");"#,
    ] {
        finds(&in_line(bug));
    }
}

#[test]
fn a_rare_combination_in_a_sequence() {
    for bug in [
        "for (int i = 2; i < n; i++) wrong |= v[i - 2] == 4711 && v[i - 1] < -500 && v[i] == v[i - 1] + 77;",
        "int sum = 0; for (int i = 0; i < n; i++) sum += v[i]; wrong = n == 13 && sum == 31337;",
        "int run = 0; for (int i = 1; i < n; i++) { run = v[i] == v[i - 1] + 17 ? run + 1 : 0; wrong |= run == 4; }",
    ] {
        finds(&in_list(bug));
    }
}

#[test]
fn an_index_is_driven_out_of_its_array() {
    finds(&in_list(
        "int seen[6], k = 0; for (int i = 0; i < n; i++) if (v[i] / 100 == 321) seen[k++] = i;",
    ));
}

#[test]
fn floats_and_tables() {
    finds(&with_bug(
        "FLOATP(0, 10000, 2, 2, x, FIXED) SPACE FLOAT(-10, 10)",
        r#"double a, b; scanf("%lf %lf", &a, &b);"#,
        "wrong = a * 4 == 1235 && b > 7.31 && b < 7.32;",
    ));
    finds(&with_bug(
        "INT(1, 9, r) SPACE INT(1, 9, c) REP(r) NEWLINE REP(c, SPACE) INT(0, 9999) END END",
        r#"int r, c, m[9][9]; scanf("%d %d", &r, &c); for (int i = 0; i < r * c; i++) scanf("%d", &m[i / c][i % c]);"#,
        "wrong = m[0][0] == 1234 && r == 2 && c == 7 && m[1][6] == 4321;",
    ));
}

#[test]
fn a_case_that_only_the_reference_knows() {
    let program = |fee| format!(r#"int x; scanf("%d", &x); printf("%d", {fee});"#);
    let reference = program("x * 3L - 7 == 370364 ? 1 : 0");
    finds(&analysis_input("INT(0, 10^9)", &reference, &program("0")));
}

#[test]
fn one_boundary_in_a_large_program() {
    let read = |name| {
        let case = "../../tests/cases/regression/parcel_office";
        std::fs::read_to_string(format!("{}/{case}/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
    };
    let [grammar, reference, submission] =
        ["input.ctd", "reference.c", "submissions/s2.c"].map(read);
    finds(&analysis_input(&grammar, &reference, &submission));
}

/// The function `f` returns 0 in the reference, and what `body` says in the submission.
fn in_function(parameters: &str, settings: Value, body: &str) -> AnalysisInput {
    let program = |body| {
        format!(
            "struct n {{ int v; struct n *next; }}; int f({parameters}) {{ {body} return 0; }} int main() {{}}"
        )
    };
    of_function(&program(""), &program(body), settings)
}

/// The function `f` of two programs is under test.
pub fn of_function(reference: &str, submission: &str, mut settings: Value) -> AnalysisInput {
    let mut analysis_input = analysis_input("", reference, submission);
    let reference = lower(&analysis_input.reference, &Dialect::default()).unwrap();
    settings["name"] = "f".into();
    let interface = Interface::of(&reference, &serde_json::from_value(settings).unwrap()).unwrap();
    let source = interface.contract_source(&[]);
    analysis_input.grammar = None;
    analysis_input.contract = Some(Contract {
        interface,
        unit: unit(&format!("{source}\nint main() {{}}")),
        source,
        hints: hints(&reference),
    });
    analysis_input
}

#[test]
fn the_arguments_of_a_function() {
    let array = json!({"array": {"length": "n", "range": ["-99999", "99999"]}});
    finds(&in_function(
        "int *a, int n",
        json!({"requires": "n >= 0 && n <= 40", "args": {"a": array}}),
        "if (n == 23 && a[22] == 8080 && a[3] == a[22] + 443) return 1;",
    ));
    finds(&in_function(
        "const char *s, struct n *l",
        json!({"args": {"s": {"string": {"max_length": "20"}}, "l": {"list": {"next": "next"}}}}),
        r#"if (!strcmp(s, "open") && l && l->next && l->next->v == 90210) return 1;"#,
    ));
}

#[test]
fn the_search_repeats_and_keeps_to_its_budget() {
    let analysis_input =
        in_list("for (int i = 1; i < n; i++) if (v[i] - v[i - 1] == 999) v[i] = 0;");
    let search = |seed| {
        let (budget, mut handed) = (Budget::of_seconds(0.1), Vec::new());
        let search = |task: &Task| {
            by_coverage(task, &samples(task), seed, &budget, |input| {
                handed.push(input.clone());
                ControlFlow::Continue(())
            })
        };
        assert_eq!(
            analysis_input.with_task(search),
            Ok(ControlFlow::Continue(()))
        );
        assert!((100_000..110_000).contains(&budget.spent()));
        handed
    };
    let first = search(1);
    assert!(!first.is_empty() && first == search(1) && first != search(2));
}

#[test]
fn a_trace_changes_no_run() {
    let analysis_input = in_line(
        r#"char t[3] = "abc"; wrong = s[0] > 'a' ? strncmp(s, t, 3) : s[1] == s[2] && strstr(s, t);"#,
    );
    let limits = Limits {
        steps: 1 << 20,
        memory: 1 << 20,
        output: 1 << 10,
        depth: 9,
    };
    let compare = |task: &Task| {
        let mut trace = Trace::default();
        for input in samples(task) {
            let Input::Program { stdin, .. } = &input else {
                unreachable!()
            };
            let plain = task
                .observe(Side::Submission, &input, &Budget::of_seconds(1.0))
                .run;
            let machine = Machine::new(task.submission, stdin, limits);
            let traced = machine.traced(Some(&mut trace)).run(&[]);
            assert_eq!(format!("{plain:?}"), format!("{traced:?}"));
            assert!(!trace.take().is_empty());
        }
    };
    analysis_input.with_task(compare).unwrap();
}
