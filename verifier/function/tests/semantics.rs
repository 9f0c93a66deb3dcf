//! Valid arguments and results, on C that the system's gcc preprocesses.

use std::collections::HashSet;
use std::process::Command;

use proofmark_function::{Interface, same_result};
use proofmark_interp::{Ending, Limits};
use proofmark_ir::{Dialect, Program, Unit, lower};
use proofmark_model::Args;
use proofmark_model::settings::ByteClass;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

const LIMITS: Limits = Limits {
    steps: 1_000_000,
    memory: 1 << 24,
    output: 1 << 16,
    depth: 100,
};
const PRELUDE: &str = "void *malloc(unsigned long); void free(void *); void exit(int); \
    struct n { int v; struct n *next; }; struct d { int v; struct d *next, *prev; }; \
    struct t { struct t *l; char v; struct t *r; };\n";

fn program(source: &str) -> Program {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.c"), source).unwrap();
    let output = Command::new("gcc")
        .args(["-E", "-std=gnu17", "a.c"])
        .current_dir(&folder)
        .output()
        .unwrap();
    assert!(output.status.success());
    lower(&[Unit::new(&output.stdout)], &Dialect::default()).unwrap()
}

fn args(value: Value) -> Args {
    serde_json::from_value(value).unwrap()
}

fn array(length: &str, range: Option<(&str, &str)>) -> Value {
    json!({"array": {"length": length, "range": range}})
}

fn list() -> Value {
    json!({"list": {"next": "next"}})
}

fn tree() -> Value {
    json!({"tree": {"left": "l", "right": "r"}})
}

struct Case {
    interface: Interface,
    contract: Program,
    reference: Program,
}

impl Case {
    /// The function is `f`, from line 2 on.
    fn new(source: &str, mut settings: Value) -> Self {
        settings["name"] = "f".into();
        let reference = program(&format!("{PRELUDE}{source}"));
        let interface =
            Interface::of(&reference, &serde_json::from_value(settings).unwrap()).unwrap();
        let contract = program(&interface.contract_source(&[]));
        Self {
            interface,
            contract,
            reference,
        }
    }

    fn requiring(parameters: &str, requires: &str, pointers: Value) -> Self {
        Self::new(
            &format!("void f({parameters}) {{}}"),
            json!({"requires": requires, "args": pointers}),
        )
    }

    fn samples(&self, seed: u64, count: usize) -> Vec<Args> {
        self.interface.samples(&self.contract, seed, count, &[777])
    }

    fn enumerate(&self, limit: usize) -> Option<Vec<Args>> {
        self.interface.enumerate(&self.contract, limit)
    }

    fn admits(&self, args: &Args) -> bool {
        self.interface.admits(&self.contract, args)
    }

    /// The result or the fault, and then the leaks.
    #[track_caller]
    fn gives(&self, input: Value, expected: &str) {
        let (run, result) =
            self.interface
                .call(&self.contract, &self.reference, &args(input), LIMITS);
        let told = match run.ending {
            Ending::Fault(fault) => format!("{:?} at {}", fault.kind, fault.line.number),
            Ending::Exit(_) => result.unwrap(),
            other => format!("{other:?}"),
        };
        assert_eq!(told + &" (leak)".repeat(run.leaks.len()), expected);
    }

    #[track_caller]
    fn shrinks(&self, fails: impl Fn(&Args) -> bool, expected: Value) {
        let start = self.samples(1, 100).into_iter().rfind(&fails).unwrap();
        let mut still_fails = |args: &Args| {
            assert!(self.admits(args));
            fails(args)
        };
        assert_eq!(
            self.interface
                .shrink(&self.contract, &start, 300, &mut still_fails),
            args(expected)
        );
    }
}

#[test]
fn a_result_holds_all_that_the_arguments_reach() {
    let pointers = json!({"a": array("n", None), "s": {"string": {}}});
    let case = Case::new(
        "long f(int *a, int n, char *s) { a[0] = -1; s[2] = 0; return -n; }",
        json!({"args": pointers}),
    );
    case.gives(
        json!({"a": [5, 6], "n": 2, "s": "é!"}),
        r#"return -2; a = [-1, 6]; s = "\xc3\xa9""#,
    );
    case.gives(json!({"a": [], "n": 0, "s": "abc"}), "OutOfBounds at 2");
    case.gives(json!({"a": [1], "n": 1, "s": "a"}), "OutOfBounds at 2");
    Case::new("float f(float x) { return -x; }", json!({})).gives(json!({"x": 0}), "return 0.0");
    Case::new("int f(void) { exit(3); }", json!({})).gives(json!({}), "exit, with no return");
    let free = Case::new(
        "void f(int *a) { free(a); }",
        json!({"args": {"a": array("1", None)}}),
    );
    free.gives(json!({"a": [1]}), "InvalidFree at 2");
    let fresh = "int *f(int n) { int *a = malloc(4 * n); a[0] = 7;\nreturn a;\n}";
    let fresh = Case::new(fresh, json!({"returns": array("n", None)}));
    fresh.gives(json!({"n": 1}), "return [7]");
    fresh.gives(json!({"n": 2}), "Uninitialized at 4");
}

#[test]
fn nodes_are_heap_blocks() {
    let check = |body: &str, expected: &str| {
        let case = Case::new(
            &format!("void f(struct n *h) {{ {body}\n}}"),
            json!({"args": {"h": list()}}),
        );
        case.gives(json!({"h": [{"v": 1}, {"v": 2}]}), expected);
    };
    check("", "return; h = [{ v = 1 }, { v = 2 }]");
    check(
        "h->next->next = h;",
        "return; h = [{ v = 1 }, { v = 2 }, <node 1>]",
    );
    check("free(h->next); free(h);", "return; h = freed");
    check("free(h);", "return; h = freed (leak)");
    check("free(h->next);", "UseAfterFree at 3");
    check("h->next->next = malloc(sizeof *h);", "Uninitialized at 3");

    let tail = Case::new(
        "struct n *f(struct n *h) { return h->next; }",
        json!({"args": {"h": list()}, "returns": list()}),
    );
    tail.gives(
        json!({"h": [{"v": 1}, {"v": 2}]}),
        "return [{ v = 2 }] (leak)",
    );
    let dlist = json!({"args": {"h": {"dlist": {"next": "next", "prev": "prev"}}}});
    Case::new("void f(struct d *h) { h->next->prev = 0; }", dlist).gives(
        json!({"h": [{"v": 1}, {"v": 2}, {"v": 3}]}),
        "return; h = [{ v = 1 }, { v = 2, prev = NULL }, { v = 3 }]",
    );
    Case::new(
        "void f(struct t *t) { t->r = t->l; }",
        json!({"args": {"t": tree()}}),
    )
    .gives(
        json!({"t": {"v": 1, "l": {"v": -2}}}),
        "return; t = { v = 1, l = { v = -2 }, r = <node 2> }",
    );
}

#[test]
fn only_exact_types_are_found() {
    let case = Case::new(
        "int f(struct n *h, int *a) { return 0; }",
        json!({"args": {"h": list(), "a": array("1", None)}}),
    );
    let finds = |node: &str, function: &str| {
        let source = format!("struct m {{ {node} }}; {function} {{ return 0; }}");
        case.interface.find(&program(&source)).is_ok()
    };
    let node = "int v; struct m *next;";
    assert!(finds(node, "static int f(const struct m *x, int y[])"));
    assert!(!finds(
        "struct m *next; int v;",
        "int f(struct m *x, int *y)"
    ));
    for other in [
        "long f(struct m *x, int *y)",
        "int f(struct m *x, unsigned *y)",
        "int f(struct m *x)",
        "int g()",
    ] {
        assert!(!finds(node, other), "{other}");
    }
}

#[test]
fn the_tolerance_is_for_floats_alone() {
    assert!(same_result(
        "return 1.0; a = [2.0, 3.0]",
        "return 1.001; a = [2.0, 2.999]",
        Some(0.01)
    ));
    assert!(!same_result("return 1.0", "return 1.001", None));
    assert!(!same_result("return 1000", "return 1001", Some(0.01)));
    assert!(!same_result("return 1.0", "return NaN", Some(0.01)));
    assert!(!same_result(
        r#"return "\" 1.0 ""#,
        r#"return "\" 1.001 ""#,
        Some(0.01)
    ));
}

#[test]
fn samples_are_admitted_distinct_and_repeatable() {
    let none = || json!({});
    let cases = [
        Case::requiring(
            "int a, int b, int c",
            "a >= 0 && b >= 0 && c >= 0 && a + b + c == 1000000",
            none(),
        ),
        Case::requiring(
            "long a, long b",
            "a > 5000000000 && a < 5000000900 && b == 3 * a + 1",
            none(),
        ),
        Case::requiring(
            "unsigned long a, _Bool b, char c",
            "a > ULONG_MAX - 500 && isalpha(c)",
            none(),
        ),
        Case::requiring(
            "double x, float y, double z",
            "x > 0.25 && x < 0.26 && y >= 0.1 && y <= 0.2 && z == x",
            none(),
        ),
        Case::requiring(
            "int a, int b",
            "abs(a) <= 1000 && a % 7 == 3 && b / 100 == 12",
            none(),
        ),
        Case::requiring(
            "int r, int c, short *m",
            "r >= 1 && c >= 1 && r <= 99 && c <= 99 && m[0] > 0",
            json!({"m": array("r * c", Some(("-r", "c")))}),
        ),
        Case::requiring(
            "float *a, char *s",
            "1",
            json!({"a": array("strlen(s)", Some(("0", "0.1"))), "s": {"string": {"max_length": "9"}}}),
        ),
        Case::requiring(
            "struct n *h, struct t *t",
            "h != NULL && h->v > 0",
            json!({"h": list(), "t": tree()}),
        ),
    ];
    for (seed, case) in (0..).zip(cases) {
        let (samples, name) = (case.samples(seed, 60), case.interface.to_string());
        assert_eq!(samples.iter().collect::<HashSet<_>>().len(), 60, "{name}");
        assert_eq!(samples, case.samples(seed, 60), "{name}");
        for sample in samples {
            let travelled = serde_json::from_str(&serde_json::to_string(&sample).unwrap()).unwrap();
            assert!(
                sample == travelled && case.admits(&sample),
                "{name}: {sample:?}"
            );
        }
    }
    assert_eq!(
        Case::requiring("int a", "a > 1 && a < 0", none()).samples(0, 9),
        []
    );
}

#[test]
fn samples_lean_to_the_edges() {
    let pointers =
        json!({"a": array("n", Some(("-1000", "1000"))), "b": array("n", Some(("-1000", "1000")))});
    let samples = Case::requiring(
        "int *a, int *b, int n, int x",
        "n >= 0 && n <= 5000",
        pointers,
    )
    .samples(3, 200);
    let sizes: Vec<_> = samples
        .iter()
        .map(|sample| sample["n"].as_i64().unwrap())
        .collect();
    assert!(
        sizes.is_sorted()
            && sizes.starts_with(&[0])
            && sizes.contains(&1)
            && sizes.ends_with(&[5000])
    );
    for x in [i32::MIN, 0, 777, i32::MAX] {
        assert!(samples.iter().any(|sample| sample["x"] == x), "{x}");
    }
    let varied = samples.iter().filter_map(|sample| {
        let a: Vec<i64> = serde_json::from_value(sample["a"].clone()).unwrap();
        (a.iter().collect::<HashSet<_>>().len() > 5).then(|| (a, sample["a"] == sample["b"]))
    });
    let varied: Vec<_> = varied.collect();
    assert!(varied.iter().any(|(_, twins)| *twins));
    assert!(varied.iter().any(|(a, _)| a.is_sorted()));
    assert!(varied.iter().any(|(a, _)| a.iter().rev().is_sorted()));
}

fn random_expression(rng: &mut ChaCha8Rng, depth: u32) -> String {
    let leaves = [
        "a", "a", "a", "b", "b", "0", "2", "-3", "100", "200u", "20000000", "-1L",
    ];
    let operators = [
        "+", "-", "*", "/", "%", "&", "<", "<=", ">", ">=", "==", "!=", "&&", "||",
    ];
    if depth == 0 {
        return leaves.choose(rng).unwrap().to_string();
    }
    let (left, right) = (
        random_expression(rng, depth - 1),
        random_expression(rng, depth - 1),
    );
    match rng.random_range(0..10) {
        0 => format!(
            "({}({left}))",
            ["-", "!", "(char)", "(unsigned)", "(_Bool)", "abs"]
                .choose(rng)
                .unwrap()
        ),
        1 => format!(
            "({left} < {})",
            ["2.5", "-0.0f", "(float)b"].choose(rng).unwrap()
        ),
        2 => format!("({left} ? {right} : a)"),
        _ => format!("({left} {} {right})", operators.choose(rng).unwrap()),
    }
}

#[test]
fn slow_an_enumeration_is_what_trying_everything_gives() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for _ in 0..100 {
        let depth = rng.random_range(2..=3);
        let requires = format!("b < 4 && {}", random_expression(&mut rng, depth));
        let case = Case::requiring("char a, unsigned char b", &requires, json!({}));
        let all = (-128..128).flat_map(|a| (0..4).map(move |b| args(json!({"a": a, "b": b}))));
        let admitted: HashSet<_> = all.filter(|args| case.admits(args)).collect();
        let listed = case.enumerate(1024).expect(&requires);
        assert_eq!(listed.len(), admitted.len(), "{requires}");
        assert!(
            listed.iter().all(|args| admitted.contains(args)),
            "{requires}"
        );
    }
}

#[test]
fn an_enumeration_is_whole_or_absent() {
    let count = |parameters, requires, pointers, limit| {
        Case::requiring(parameters, requires, pointers)
            .enumerate(limit)
            .map(|all| all.len())
    };
    let bits = || json!({"a": array("n", Some(("0", "1")))});
    assert_eq!(
        count("int n, int *a", "n <= 3 && n >= -2", bits(), 15),
        Some(15)
    );
    assert_eq!(
        count("int n, int *a", "n <= 3 && n >= -2", bits(), 14),
        None
    );
    assert_eq!(
        count("int x", "x == 7 || x == -2000000000", json!({}), 9),
        Some(2)
    );
    assert_eq!(count("int x", "(x & 0xfffffff) == 1", json!({}), 99), None);
    assert_eq!(
        count(
            "char *s",
            "1",
            json!({"s": {"string": {"max_length": "1"}}}),
            999
        ),
        Some(256)
    );
    assert_eq!(
        count("char *s", "!*s", json!({"s": {"string": {}}}), 999),
        None
    );
    assert_eq!(count("struct n *h", "!h", json!({"h": list()}), 999), None);
    assert_eq!(count("double x", "x == 1", json!({}), 999), None);
    assert_eq!(count("void", "1", json!({}), 9), Some(1));
}

#[test]
fn slow_shrinking_ends_at_a_small_admitted_input() {
    let number = |args: &Args, name: &str| args[name].as_i64().unwrap();
    let numbers = Case::requiring("int a, int b", "a >= 5", json!({}));
    numbers.shrinks(
        |args| number(args, "a") >= 123_456,
        json!({"a": 123_456, "b": 0}),
    );
    numbers.shrinks(|args| args["a"] == args["b"], json!({"a": 5, "b": 5}));
    let arrays = Case::requiring(
        "int *a, int n",
        "n >= 0 && n <= 3000",
        json!({"a": array("n", Some(("1", "999")))}),
    );
    arrays.shrinks(
        |args| {
            args["a"]
                .as_array()
                .unwrap()
                .iter()
                .any(|x| x.as_i64() > Some(500))
        },
        json!({"a": [501], "n": 1}),
    );
    let others = Case::requiring(
        "char *s, struct n *h, struct t *t",
        "1",
        json!({"s": {"string": {}}, "h": list(), "t": tree()}),
    );
    others.shrinks(
        |args| args["s"] != "" && args["h"].get(1).is_some() && args["t"].get("r").is_some(),
        json!({"s": "a", "h": [{"v": 0}, {"v": 0}], "t": {"v": 0, "r": {"v": 0}}}),
    );
}

const STRUCTS: &str = "struct p { char x; _Bool y; }; struct box { struct p at; int v[2]; };";

fn described(parameters: &str, requires: &str, args: Value) -> Case {
    let source = format!("{STRUCTS} void f({parameters}) {{}}");
    Case::new(&source, json!({"requires": requires, "args": args}))
}

fn matrix(range: [&str; 2]) -> Value {
    json!({"m": {"matrix": {"rows": "r", "columns": "c", "range": range}}})
}

fn words(limits: [&str; 2], class: &str) -> Value {
    json!({"w": {"strings": {"limits": limits, "class": ByteClass::parse(class)}}})
}

#[test]
fn each_description_is_enumerated_whole() {
    let sides = "r >= 0 && r <= 2 && c >= 1 && c <= 3";
    let optional = json!({"a": {"optional": array("n", Some(("0", "2")))}});
    let members = "b.at.x == 7 && b.v[0] >= 5 && b.v[0] <= b.v[1] && b.v[1] <= 7";
    for (case, count) in [
        (
            described("int r, int c, int **m", sides, matrix(["0", "1"])),
            3 + 14 + 84,
        ),
        (
            described("int r, int c, int m[][2]", sides, matrix(["0", "1"])),
            2 + 6 + 20,
        ),
        (
            described("char **w", "1", words(["2", "1"], "[ax]")),
            1 + 3 + 9,
        ),
        (
            described("int n, struct p *a", "n >= -1 && n <= 1", optional),
            3 + 1 + 6,
        ),
        (described("struct box b", members, json!({})), 2 * 6),
        (described("struct p *p", "p->x > 120 && p->y", json!({})), 7),
    ] {
        let all = case.enumerate(200).unwrap();
        assert!(all.iter().all(|args| case.admits(args)));
        assert_eq!(
            HashSet::<_>::from_iter(&all).len(),
            count,
            "{}",
            case.interface
        );
    }
}

#[test]
fn each_description_is_sampled_and_shrunk() {
    let sides = "r >= 0 && r <= 6 && c >= 0 && c <= 6";
    described("int r, int c, long m[r][c]", sides, matrix(["3", "90"])).shrinks(
        |args| args["m"].get(1).is_some_and(|row| row.get(0).is_some()),
        json!({"r": 2, "c": 1, "m": [[3], [3]]}),
    );
    described("char **w", "1", words(["5", "5"], "[x-z,]")).shrinks(
        |args| args["w"].to_string().contains('z'),
        json!({"w": ["z"]}),
    );
    let optional = json!({"a": {"optional": array("1", None)}});
    described(
        "struct box b, int *a",
        "b.v[1] >= 1900 && b.v[1] <= 2100",
        optional,
    )
    .shrinks(
        |args| args["b"]["v"][1] == 2100,
        json!({"b": {"at": {"x": 0, "y": 0}, "v": [0, 2100]}}),
    );
}
