//! Differential tests of the code that a `proved` depends on: the interpreter against gcc, and the
//! symbolic encoding against the interpreter.

mod arithmetic;
mod bytecode;
mod course_library;
mod encoding;
mod files;
mod floats;
mod formats;
mod generator;
mod language;
mod library;
mod lowering;
mod native;
mod outputs;
mod records;
mod undeclared;
mod unreached;

use proofmark_interp::{Ending, Environment, Folder, Limits, Machine, Run};
use proofmark_ir::{Dialect, Program, Unit, lower};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use native::Sources;

struct Dice(ChaCha8Rng);

impl Dice {
    /// Set `PROOFMARK_TEST_SEED` for other cases than the usual ones.
    fn new(stream: u64) -> Self {
        let seed = std::env::var("PROOFMARK_TEST_SEED").map_or(0, |seed| seed.parse().unwrap());
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        random.set_stream(stream);
        Self(random)
    }

    fn below(&mut self, bound: usize) -> usize {
        self.0.random_range(0..bound)
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        *choices.choose(&mut self.0).unwrap()
    }

    /// One of the choices, which are separated by `;`.
    fn among(&mut self, choices: &'static str) -> &'static str {
        self.pick(&choices.split(';').collect::<Vec<_>>())
    }

    /// A random integer, biased towards small numbers and the limits of the integer types.
    fn integer(&mut self) -> i64 {
        let near = self.0.random_range(-2..=2);
        match self.below(8) {
            0 => self.0.random::<i64>() >> self.below(64),
            1 => (1i64 << self.pick(&[7, 8, 15, 16, 31, 32, 63])).wrapping_add(near),
            2 => (-1i64 << self.pick(&[7, 15, 31, 63])).wrapping_add(near),
            3 => self.0.random_range(-1000..1000),
            _ => self.0.random_range(-4..20),
        }
    }

    /// A constant of type `double`.
    fn floating(&mut self) -> String {
        match self.below(4) {
            0 => self
                .among("0.0;-0.0;0.5;2.5;0.125;9.995;999999.5;0.0001;1e-5;1e15;1e300;5e-324;16777217.0;3.5e38")
                .into(),
            1 => format!("{}.0", self.integer()),
            2 => format!("{}e{}", self.integer(), self.0.random_range(-20..10)),
            _ => format!("{:.3}", self.0.random_range(-100.0..100.0)),
        }
    }
}

fn lowered(units: &[Unit]) -> Program {
    let program = lower(units, &Dialect::default()).unwrap();
    assert_eq!(program.unfaithful, None);
    program
}

fn interpret(program: &Program, stdin: &str, arguments: &[String]) -> Run {
    let limits = Limits {
        steps: 10_000_000,
        memory: 64 << 20,
        output: 1 << 20,
        depth: 200,
    };
    let environment = Environment {
        folder: Some(Folder::default()),
        keeps_stderr: false,
    };
    let machine = Machine::new(program, stdin.as_bytes(), limits);
    machine.within(environment, [].into()).run(arguments)
}

fn interpret_each(prelude: &str, cases: &[String]) -> Vec<Run> {
    let main = "int atoi(const char *);\nint main(int argc, char **argv) { run_case(atoi(argv[1])); return 0; }";
    let runs = cases.chunks(100).flat_map(|cases| {
        let source = native::batch(prelude, cases) + main;
        let program = lowered(&Sources::new(&[&source]).units("-O1"));
        (0..cases.len()).map(move |index| interpret(&program, "", &[index.to_string()]))
    });
    runs.collect()
}

fn is_certain(run: &Run) -> bool {
    run.ending == Ending::Exit(Some(0)) && run.doubt.is_none()
}

/// Checks that every run with a certain result prints what gcc's binary prints, and returns the
/// runs.
fn compare_with_gcc(prelude: &str, cases: &[String], level: &str) -> Vec<Run> {
    let runs = interpret_each(prelude, cases);
    let outputs = native::outputs(prelude, cases, &[level]);
    let mut wrong = Vec::new();
    for ((case, run), output) in cases.iter().zip(&runs).zip(outputs) {
        if is_certain(run) && run.stdout != output {
            let (ours, real) = (run.stdout.escape_ascii(), output.escape_ascii());
            wrong.push(format!("{case}\ninterpreter: {ours}\n        gcc: {real}"));
        }
    }
    assert_none(&wrong);
    runs
}

#[track_caller]
fn assert_none(wrong: &[String]) {
    let first = wrong[..wrong.len().min(6)].join("\n\n");
    assert!(wrong.is_empty(), "{} wrong, such as:\n{first}", wrong.len());
}

/// Keeps a test from passing because it compared next to nothing.
#[track_caller]
fn assert_certain(runs: &[Run], percent: usize) {
    let certain = runs.iter().filter(|run| is_certain(run)).count();
    println!("{certain} of {} runs were compared", runs.len());
    assert!(certain * 100 >= runs.len() * percent);
}
