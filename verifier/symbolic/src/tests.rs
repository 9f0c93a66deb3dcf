//! Small C functions, each beside the paths that a symbolic run finds in it.

mod agreement;

use insta::assert_snapshot;
use proofmark_ir::{Dialect, Program, Unit, lower};
use proofmark_smt::{Answer, Arithmetic, Budget, Formula, Function, Name, Solver, Term};

use crate::{
    Cause, Ending, Explorer, Halt, Output, Path, ProgramInfo, Step, Thread, UbPolicy, Value,
};

/// The values of the unknown argument.
const RANGE: (i128, i128) = (-2, 2);
const MAX_FORKS: usize = 3;

fn program(source: &str) -> Program {
    let unit = Unit::new(format!("# 1 \"test.c\"\n{}", source.trim_start()).as_bytes());
    lower(&[unit], &Dialect::default()).unwrap()
}

/// Runs the function `f` to its end, and gives its result and its output.
fn call(
    path: &mut Path,
    info: &ProgramInfo,
    policy: UbPolicy,
    arguments: &[Value],
) -> Step<(Term, Vec<Term>)> {
    let mut thread = Thread::new(info, None, policy, Output::exact());
    thread.start(path, info.program.find("f").unwrap(), arguments)?;
    thread.advance(path, None)?;
    let Some(Ending::Returned(Value::Number(result))) = thread.ending() else {
        panic!("f returns no number");
    };
    let output = std::mem::take(thread.output()).into_bytes(path)?;
    Ok((result, output.unwrap()))
}

/// Runs `int f(int x)` as a submission.
fn check(source: &str) -> String {
    check_as(UbPolicy::Avoid, source)
}

/// Gives a line for each alarm and for each path, with the values of `x` that lead there.
fn check_as(policy: UbPolicy, source: &str) -> String {
    let program = program(source);
    let info = ProgramInfo::new(&program);
    let x = Function::new(Name::Argument(0), Some(RANGE)).variable();
    let mut solver = Solver::new(Arithmetic::Exact, Budget::of_seconds(60.0));
    let (mut explorer, mut lines) = (Explorer::new(MAX_FORKS), Vec::new());
    while let Some(mut path) = explorer.next(&mut solver) {
        let outcome = call(&mut path, &info, policy, &[Value::Number(x)]);
        let facts = path.facts().to_vec();
        let mut values = |facts: &[Formula], condition: Formula, terms: &[Term]| {
            let found = (RANGE.0..=RANGE.1).filter_map(|value| {
                let answer = path
                    .solver
                    .check(facts, condition & x.equals(value))
                    .unwrap();
                let mut model = path.solver.model().filter(|_| answer == Answer::Sat)?;
                Some((
                    value,
                    Vec::from_iter(terms.iter().map(|&it| model.value(it))),
                ))
            });
            found.unzip::<_, _, Vec<_>, Vec<_>>()
        };
        for alarm in &path.alarms {
            let (xs, _) = values(&alarm.facts, alarm.condition, &[]);
            lines.push(match &alarm.cause {
                Cause::Unsupported(cause) => format!("x in {xs:?}: unsupported: {cause}"),
                Cause::Fault(kind, line) => format!("x in {xs:?}: {kind:?} at {line}"),
                Cause::DivisionOverflow(line) => format!("x in {xs:?}: DivisionOverflow at {line}"),
                cause => format!("x in {xs:?}: {cause:?}"),
            });
        }
        match outcome {
            Ok((result, output)) => {
                let (xs, rows) = values(&facts, true.into(), &[&[result][..], &output].concat());
                let results = Vec::from_iter(rows.iter().map(|row| row[0]));
                let text = |row: &Vec<i128>| {
                    String::from_iter(row[1..].iter().map(|&it| char::from(it as u8)))
                };
                lines.push(match output.is_empty() {
                    true => format!("x in {xs:?}: returns {results:?}"),
                    false => format!(
                        "x in {xs:?}: prints {:?}",
                        Vec::from_iter(rows.iter().map(text))
                    ),
                });
            }
            Err(Halt::Ended) => {}
            Err(halt) => lines.push(format!(
                "x in {:?}: {halt:?}",
                values(&facts, true.into(), &[]).0
            )),
        }
    }
    lines.join("\n")
}

#[test]
fn one_path_stands_for_many_inputs() {
    let source = "int f(int x) { return 3 * x + 1; }";
    assert_snapshot!(check(source), @"x in [-2, -1, 0, 1, 2]: returns [-5, -2, 1, 4, 7]");
}

#[test]
fn a_branch_forks_only_if_both_sides_are_possible() {
    let source = "int f(int x) { if (x < 0) return -x; if (x + 1 < 1) return 99; return x; }";
    assert_snapshot!(check(source), @r"
    x in [0, 1, 2]: returns [0, 1, 2]
    x in [-2, -1]: returns [2, 1]
    ");
}

#[test]
fn a_loop_has_a_path_for_each_number_of_rounds() {
    let source =
        "int f(int x) { int sum = 0; for (int i = 0; i < x; i++) sum += 10 + i; return sum; }";
    assert_snapshot!(check(source), @r"
    x in [-2, -1, 0]: returns [0, 0, 0]
    x in [1]: returns [10]
    x in [2]: returns [21]
    ");
}

#[test]
fn a_loop_that_only_counts_has_one_path_for_all_its_rounds() {
    let source = "int f(int x) { int sum = 0; for (int i = 0; i < x; i++) sum += 10; return sum; }";
    assert_snapshot!(check(source), @r"
    x in [-2, -1, 0]: returns [0, 0, 0]
    x in [1, 2]: returns [10, 20]
    ");
}

#[test]
fn a_path_with_too_many_forks_is_deferred() {
    let source = "int f(int x) { int n = 0; while (x < 2) x++, n = 2 * n | 1; return n; }";
    assert_snapshot!(check(source), @r"
    x in [2]: returns [0]
    x in [1]: returns [1]
    x in [0]: returns [3]
    x in [-2, -1]: Deferred
    ");
}

#[test]
fn a_fault_raises_an_alarm_and_the_other_inputs_go_on() {
    let source = "int f(int x) { return 6 / x; }";
    assert_snapshot!(check(source), @r"
    x in [0]: DivisionByZero at line 1 of test.c
    x in [-2, -1, 1, 2]: returns [-3, -6, 6, 3]
    ");
    let source = "int f(int x) { return 2147483646 + x; }";
    assert_snapshot!(check(source), @r"
    x in [2]: SignedOverflow at line 1 of test.c
    x in [-2, -1, 0, 1]: returns [2147483644, 2147483645, 2147483646, 2147483647]
    ");
    let source = "int f(int x) { int a[2] = {4, 5}; return a[x]; }";
    assert_snapshot!(check(source), @r"
    x in [-2, -1, 2]: OutOfBounds at line 1 of test.c
    x in [0, 1]: returns [4, 5]
    ");
    let source = "int f(int x) { int y; if (x > 0) y = 1; return y; }";
    assert_snapshot!(check(source), @r"
    x in [-2, -1, 0]: Uninitialized at line 1 of test.c
    x in [1, 2]: returns [1, 1]
    ");
}

#[test]
fn the_least_value_divided_by_minus_one_is_no_ordinary_overflow() {
    let source = "int f(int x) { return x ? (-2147483647 - 1) % x : 1; }";
    assert_snapshot!(check(source), @r"
    x in [0]: returns [1]
    x in [-1]: DivisionOverflow at line 1 of test.c
    x in [-2, 1, 2]: returns [0, 0, 0]
    ");
}

#[test]
fn an_unsupported_construct_raises_an_alarm_where_it_is_reached() {
    let source = "int f(int x) { if (x == 2) { long double y = x; x = y; } return x; }";
    assert_snapshot!(check(source), @r"
    x in [-2, -1, 0, 1]: returns [-2, -1, 0, 1]
    x in [2]: unsupported: long double, at line 1 of test.c
    ");
}

#[test]
fn output_is_a_function_of_the_input() {
    let source = r#"
        int printf(const char *, ...);
        int f(int x) { printf("<%d>", 7 * x); return 0; }"#;
    assert_snapshot!(check(source), @r#"
    x in [2]: prints ["<14>"]
    x in [0, 1]: prints ["<0>", "<7>"]
    x in [-2]: prints ["<-14>"]
    x in [-1]: prints ["<-7>"]
    "#);
}

#[test]
fn an_input_on_which_the_reference_faults_is_dropped_without_an_alarm() {
    let source = "int f(int x) { return 6 / x; }";
    assert_snapshot!(check_as(UbPolicy::Assume, source), @"x in [-2, -1, 1, 2]: returns [-3, -6, 6, 3]");
}
