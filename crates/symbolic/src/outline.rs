//! What is known about a program before it runs: where a run can pause, and which registers matter there.

use proofmark_ir::{Callee, Expr, Function, Instruction, Library, Program, flow};
use serde::{Deserialize, Serialize};

/// Where a run pauses. Either way, it pauses in every round of every loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pauses {
    /// At the head of each loop.
    Loops,
    /// Before each read inside a loop, and at the head of each loop that can go round without reading.
    Reads,
}

/// What a paused run is busy with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Activity {
    Computing,
    Reading,
    Printing,
}

pub struct Outline<'p> {
    pub program: &'p Program,
    pub(crate) functions: Vec<Blocks>,
}

/// Facts about each block of one function.
pub(crate) struct Blocks {
    pub heads_loop: Vec<bool>,
    pub in_loop: Vec<bool>,
    /// For the head of a loop that can go round without reading.
    pub activity: Vec<Option<Activity>>,
    /// Whether each register is only ever set to constants.
    pub is_flag: Vec<bool>,
    pub liveness: flow::Liveness,
}

pub(crate) fn reads(function: Library) -> bool {
    matches!(
        function,
        Library::Scanf
            | Library::Fscanf
            | Library::Getchar
            | Library::Fgetc
            | Library::Fgets
            | Library::Gets
    )
}

fn prints(function: Library) -> bool {
    matches!(
        function,
        Library::Printf
            | Library::Fprintf
            | Library::Puts
            | Library::Fputs
            | Library::Putchar
            | Library::Fputc
    )
}

/// For each function and block, whether it may lead to a call of a library function that is `wanted`.
fn blocks_calling(program: &Program, wanted: fn(Library) -> bool) -> Vec<Vec<bool>> {
    let mut calling: Vec<Vec<bool>> = vec![Vec::new(); program.functions.len()];
    loop {
        let is_wanted = |instruction: &Instruction| match instruction {
            Instruction::Call(call)
                if let Expr::Function(Callee::Library(function)) = call.callee =>
            {
                wanted(function)
            }
            Instruction::Call(call)
                if let Expr::Function(Callee::Defined(function)) = call.callee =>
            {
                calling[function.index()].contains(&true)
            }
            _ => false,
        };
        let of = |function: &Function| {
            function
                .blocks
                .iter()
                .map(|block| block.instructions.iter().any(is_wanted))
                .collect()
        };
        let next: Vec<_> = program.functions.iter().map(of).collect();
        if next == calling {
            return calling;
        }
        calling = next;
    }
}

impl<'p> Outline<'p> {
    pub fn new(program: &'p Program) -> Self {
        let (reading, printing) = (
            blocks_calling(program, reads),
            blocks_calling(program, prints),
        );
        let functions = program.functions.iter().zip(reading).zip(printing).map(
            |((function, reading), printing)| {
                let none = vec![false; function.blocks.len()];
                let mut activity = vec![None; none.len()];
                let heads = flow::loop_heads(function, &reading);
                for cycle in flow::cycles(function, &reading) {
                    let busy = if cycle.iter().any(|block| printing[block.index()]) {
                        Activity::Printing
                    } else {
                        Activity::Computing
                    };
                    cycle
                        .iter()
                        .filter(|block| heads[block.index()])
                        .for_each(|block| activity[block.index()] = Some(busy));
                }
                let mut in_loop = none.clone();
                flow::cycles(function, &none)
                    .concat()
                    .iter()
                    .for_each(|block| in_loop[block.index()] = true);
                Blocks {
                    heads_loop: flow::loop_heads(function, &none),
                    in_loop,
                    activity,
                    is_flag: flags(function),
                    liveness: flow::Liveness::of(function),
                }
            },
        );
        Self {
            program,
            functions: functions.collect(),
        }
    }
}

fn flags(function: &Function) -> Vec<bool> {
    let mut flags = vec![true; function.registers.len()];
    let instructions = function.blocks.iter().flat_map(|block| &block.instructions);
    let varying = instructions.filter(|each| {
        !matches!(
            each,
            Instruction::Forget(_)
                | Instruction::Assign {
                    value: Expr::Constant(..),
                    ..
                }
        )
    });
    for register in varying
        .filter_map(Instruction::target)
        .chain(function.parameters.iter().copied())
    {
        flags[register.index()] = false;
    }
    flags
}
