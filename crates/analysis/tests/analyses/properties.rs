//! Properties of several runs, and pairs of functions. Each proof has a wrong twin that must not get one.

use proofmark_analysis::Brief;
use proofmark_function::{Contract, Interface};
use proofmark_ir::{Dialect, Program, Unit, lower};
use proofmark_plan::Method;
use serde_json::{Value, from_value, json};

use crate::{brief, unit, verdict};

fn functions(source: &str) -> Unit {
    unit(&format!("{source}\nint main(void);"))
}

fn lowered(source: &str) -> Program {
    lower(&[functions(source)], &Dialect::default()).unwrap()
}

/// Each pointer in `names` is an array of `n` numbers from -1000 to 1000.
fn arrays(names: &[String], declared: &str) -> Value {
    let pointers = names.iter().filter(|name| declared.contains(&format!("*{name}")));
    let array = json!({"array": {"length": "n", "range": ["-1000", "1000"]}});
    Value::Object(pointers.map(|name| (name.clone(), array.clone())).collect())
}

fn interface(source: &str, requires: &str) -> Interface {
    let program = lowered(source);
    let names = &program.function(program.find("f").unwrap()).parameter_names;
    let (declared, _) = source.split_once("f(").unwrap().1.split_once(')').unwrap();
    let table = json!({"name": "f", "requires": requires, "args": arrays(names, declared)});
    Interface::of(&program, &from_value(table).unwrap()).unwrap()
}

fn task(interface: Interface, reference: &str, submission: &str) -> Brief {
    let source = interface.contract_source(&[]);
    let mut brief = Brief {
        reference: vec![functions(reference)],
        submission: vec![functions(submission)],
        grammar: None,
        contract: Some(Contract {
            interface,
            unit: functions(&source),
            source,
            hints: Vec::new(),
        }),
        ..brief("", "", "")
    };
    brief.settings.budget.proof = 4.0;
    brief
}

/// Of the function `f`.
fn property(source: &str, [forall, requires, ensures]: [&str; 3]) -> Brief {
    let tested = interface(source, "1");
    let variables = lowered(&tested.forall_source(forall, &[]));
    let args = arrays(&variables.functions[0].parameter_names, forall);
    let stated = json!({"name": "law", "forall": forall, "requires": requires, "ensures": ensures, "args": args});
    let interface = tested.property(&variables, &from_value(stated).unwrap());
    task(interface.unwrap(), source, source)
}

#[test]
fn calls_may_be_nested_or_skipped() {
    let larger = "int f(int a, int b) { return a > b ? a : b; }";
    let law = ["int x, int y, int z", "1", "f(f(x, y), z) == f(x, f(y, z))"];
    assert_eq!(verdict(&property(larger, law), &[]), "Unrolling");
    let mean = "int f(int a, int b) { return a / 2 + b / 2; }";
    assert_eq!(verdict(&property(mean, law), &[]), "suspect");

    let share = "int f(int a) { return 100 / a; }";
    for method in [Method::Unrolling, Method::Exhaustive] {
        let of = |ensures| verdict(&property(share, ["int f", "f >= 0 && f < 9", ensures]), &[method]);
        assert_eq!(of("f == 0 || f(f) > 0"), format!("{method:?}"));
        assert_eq!(of("f == 1 || f(f) > 0"), "DivisionByZero");
    }
}

#[test]
fn each_call_has_its_own_globals_and_arrays() {
    let spoils = "int calls; int f(int *a, int n) { return a[0]++ + calls++ + printf(\"x\"); }";
    let of = |ensures| verdict(&property(spoils, ["int *a, int n", "n == 2", ensures]), &[]);
    assert_eq!(of("f(a, n) == f(a, n)"), "Unrolling");
    assert_eq!(of("f(a, n) == f(a + 1, n)"), "suspect");
    assert_eq!(of("f(a + 2, n) < 5000"), "OutOfBounds");
    assert!(of("f(a, n) == a[0] + 1").starts_with("unknown: `ensures` reads memory"));
}
