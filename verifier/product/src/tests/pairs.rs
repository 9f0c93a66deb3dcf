//! The static analyses behind the pairing of functions.

use insta::assert_snapshot;
use proofmark_ir::{FunctionId, GlobalId};

use super::Inputs::Requires;
use super::{budget, check};
use crate::{Footprint, Listing, Mention, Pairing, Sources, Task};

/// Pairs the functions and the globals by position, and says which functions have the same code.
fn same_code(task: &Task) -> Vec<String> {
    let functions = Vec::from_iter(
        (0..task.reference.functions.len()).map(|index| [FunctionId::new(index); 2]),
    );
    let globals =
        Vec::from_iter((0..task.reference.globals.len()).map(|index| [GlobalId::new(index); 2]));
    let sources = Sources::new(task);
    let pairing = Pairing::new(&sources, &globals, &functions, &[]);
    let line = |pair: [FunctionId; 2]| {
        let word = if pairing.are_same(pair) {
            "same"
        } else {
            "different"
        };
        format!("{}: {word}", task.reference.function(pair[0]).name)
    };
    functions.into_iter().map(line).collect()
}

/// What each of the submission's functions may touch.
fn footprints(task: &Task) -> Vec<String> {
    let program = task.submission;
    let line = |id: FunctionId| {
        let Some(footprint) = Footprint::of(program, id) else {
            return format!("{} has no footprint", program.function(id).name);
        };
        let globals = footprint.globals.iter().map(|&(global, _)| {
            let verb = if footprint.writes(Some(global)) {
                "writes"
            } else {
                "reads"
            };
            format!(" {verb} {}", program.globals[global.index()].name)
        });
        let mut line = program.function(id).name.clone();
        line.extend(globals);
        line.extend(footprint.writes(None).then_some(" writes through pointers"));
        line.extend(footprint.prints.then_some(" prints"));
        line
    };
    (0..program.functions.len())
        .map(FunctionId::new)
        .map(line)
        .collect()
}

/// Turns the recursion in `f` into a loop, and compares that with the recursion on every valid input.
fn as_loop(task: &Task) -> Vec<String> {
    let outcome = task.with_loops(|looping, reorders| {
        let listing = Listing::of_function(looping.submission, &looping.submission.functions[0]);
        assert!(!listing.mentions.contains(&Mention::Call(FunctionId(0))));
        let both = Task {
            submission: looping.submission,
            ..*task
        };
        let inputs = both.domain.enumerate(1000).unwrap();
        let verdicts = Vec::from_iter(inputs.iter().map(|input| both.compare(input, &budget())));
        let condition = if reorders { " unless it overflows" } else { "" };
        format!("a loop{condition}: {verdicts:?}")
    });
    vec![outcome.unwrap_or("stays recursive".into())]
}

const CALLS_TWO: &str = "int base = 10;
    int scaled(int n) { return n * base; }
    int negated(int n) { return -n; }
    int f(int n) { return negated(scaled(n)); }";

#[test]
fn names_and_layout_do_not_make_code_different() {
    let renamed = CALLS_TWO
        .replace("base", "radix")
        .replace("scaled", "times")
        .replace('{', "{\n");
    assert_snapshot!(check(Requires("1"), [CALLS_TWO, &renamed], same_code), @r"
    scaled: same
    negated: same
    f: same
    ");
}

#[test]
fn a_difference_spreads_from_a_global_to_its_readers_and_their_callers() {
    assert_snapshot!(check(Requires("1"), [CALLS_TWO, &CALLS_TWO.replace("10", "16")], same_code), @r"
    scaled: different
    negated: same
    f: different
    ");
}

#[test]
fn a_footprint_includes_the_callees() {
    let source = r#"int count;
        int get(void) { return count; }
        void set(int n) { count = n; }
        void clear(int *a) { *a = 0; }
        int ask(void) { int n; scanf("%d", &n); return n; }
        void f(int n) { set(n); printf("done"); }"#;
    assert_snapshot!(check(Requires("1"), [source; 2], footprints), @r"
    get reads count
    set writes count
    clear writes through pointers
    ask has no footprint
    f writes count prints
    ");
}

#[test]
fn a_tail_call_or_one_addition_becomes_a_loop() {
    let returning = |result: &str| {
        let source = format!("int f(int n) {{ if (n == 0) return 1; return {result}; }}");
        check(Requires("0 <= n && n <= 3"), [&source; 2], as_loop)
    };
    assert_snapshot!(returning("f(n - 1)"), @"a loop: [Right, Right, Right, Right]");
    assert_snapshot!(returning("n + f(n - 1)"), @"a loop unless it overflows: [Right, Right, Right, Right]");
    assert_snapshot!(returning("n * f(n - 1)"), @"stays recursive");
}
