//! Generated arithmetic on the interpreter, against gcc's binary and against UBSan.

use proofmark_interp::Ending;
use proofmark_ir::FaultKind;

use crate::generator::Generator;
use crate::{
    Dice, assert_certain, assert_none, compare_with_gcc, interpret_each, is_certain, native,
};

const PRELUDE: &str = "int printf(const char *, ...);";

fn cases(count: u64, opaque: bool) -> Vec<String> {
    let case = |index| {
        let mut dice = Dice::new(index);
        let [x0, x1, x2, x3] = [(); 4].map(|()| dice.integer() as u64);
        let floats = index % 2 == 0;
        let body = Generator {
            dice,
            floats,
            opaque,
        }
        .body(4, 3);
        // Volatile, or else gcc would compute the whole case as it compiles.
        format!("volatile long x0 = {x0}u, x1 = {x1}u, x2 = {x2}u, x3 = {x3}u; {body}")
    };
    (0..count).map(case).collect()
}

#[test]
fn values_are_those_of_the_binary() {
    assert_certain(&compare_with_gcc(PRELUDE, &cases(300, false), "-O1"), 50);
}

#[test]
fn faults_are_those_that_ubsan_sees() {
    let flags = [
        "-fsanitize=signed-integer-overflow,shift,integer-divide-by-zero,float-cast-overflow",
        "-fno-sanitize-recover=all",
    ];
    let (plain, opaque) = (cases(200, false), cases(200, true));
    let reports = native::outputs(PRELUDE, &opaque, &flags);
    let (mut faults, mut wrong) = (0, Vec::new());
    for ((case, run), report) in plain
        .iter()
        .zip(interpret_each(PRELUDE, &plain))
        .zip(reports)
    {
        let report = String::from_utf8_lossy(&report);
        let says = |words| report.contains(words);
        let agrees = match &run.ending {
            // UBSan stops at harmless undefined behaviour too.
            _ if !run.harmless.is_empty() => {
                faults += 1;
                says("runtime error")
            }
            Ending::Fault(fault) => {
                faults += 1;
                match fault.kind {
                    // UBSan stops at its first report, which may be one that the interpreter only
                    // recorded as a doubt.
                    _ if run.doubt.is_some() => says("runtime error"),
                    FaultKind::DivisionByZero => says("division by zero"),
                    FaultKind::InvalidShift => says("shift"),
                    FaultKind::SignedOverflow => says("represent"),
                    _ => false,
                }
            }
            Ending::Exit(_) => !is_certain(&run) || !says("runtime error"),
            _ => false,
        };
        if !agrees {
            wrong.push(format!("{case}\n{:?}\nUBSan: {report}", run.ending));
        }
    }
    assert_none(&wrong);
    println!("{faults} of {} cases have a fault", plain.len());
    assert!(faults >= 15);
}
