//! Static information about a program: where a run can pause, and which registers are live there.

mod counting;
mod reading;
mod uses;

use std::cell::OnceCell;

use proofmark_ir::{
    At, Block, BlockId, Callee, Exit, Expr, Function, FunctionId, Instruction, Kind, Library,
    Program, Property, Register, Scalar, flow,
};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

pub(crate) use counting::{CountingLoop, Variable};
pub(crate) use uses::Site;

/// The greatest constant that a short loop counts to.
pub(crate) const SHORT: i128 = 12;

/// Where a run pauses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pauses {
    /// At the head of each loop.
    Loops,
    /// Before each read inside a loop, and at the head of each loop that can go round without reading.
    Reads,
    /// As `Reads`, but not in a loop that counts to a small constant without reading, while its counter is known.
    LongLoops,
    /// As `Reads`, and also right after each outermost loop, so that a run can wait there for the other.
    Exits,
    /// Only before the read that starts a round of one of the grammar's `WHILE` loops. All other loops are unrolled.
    Rounds,
}

/// What the loop or the library call in which a run is paused does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Activity {
    Computing,
    Reading,
    Printing,
}

pub struct ProgramInfo<'p> {
    pub program: &'p Program,
    pub(crate) functions: Vec<BlockInfo>,
    /// Whether it calls `feof`, and whether it calls a function that takes a descriptor.
    pub(crate) asks_for_end: bool,
    pub(crate) uses_descriptors: bool,
    /// Whether its floats are real numbers.
    pub(crate) is_exact: bool,
    /// The function in which the whole run starts, if that is known.
    entry: Option<FunctionId>,
    surely_used: OnceCell<FxHashSet<Site>>,
    /// For each function and block, whether it may read input.
    reading: Vec<Vec<bool>>,
}

/// Facts about each block of one function.
pub(crate) struct BlockInfo {
    /// The activity of each block that is a loop head.
    pub heads: Vec<Option<Activity>>,
    /// The counter of each block that is the head of a short loop.
    pub counters: Vec<Option<Register>>,
    pub in_loop: Vec<bool>,
    /// Whether each block is outside all loops, and directly follows one.
    pub is_exit: Vec<bool>,
    /// The activity of each block that is the head of a loop which can iterate without reading.
    pub activity: Vec<Option<Activity>>,
    /// Whether each register is only ever set to constants.
    pub is_flag: Vec<bool>,
    /// Whether each register is set inside a loop.
    pub is_set_in_loop: Vec<bool>,
    pub liveness: flow::Liveness,
    joins: OnceCell<Vec<Option<BlockId>>>,
    nesting: OnceCell<flow::Nesting>,
    counting_loops: OnceCell<Vec<Option<CountingLoop>>>,
}

/// For each function and block, whether it may lead to a call of a library function with this property.
fn blocks_calling(program: &Program, wanted: Property) -> Vec<Vec<bool>> {
    let mut calling: Vec<Vec<bool>> = vec![Vec::new(); program.functions.len()];
    loop {
        let is_wanted = |instruction: &Instruction| match instruction {
            Instruction::Call(call)
                if let Expr::Function(Callee::Library(function)) = call.callee =>
            {
                function.has(wanted)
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

impl<'p> ProgramInfo<'p> {
    /// Whether [`Pauses::LongLoops`] may differ from [`Pauses::Reads`].
    pub fn has_short_loops(&self) -> bool {
        self.functions
            .iter()
            .any(|blocks| blocks.counters.iter().any(Option::is_some))
    }

    pub fn new(program: &'p Program) -> Self {
        let (reading, printing) = (
            blocks_calling(program, Property::ReadsInput),
            blocks_calling(program, Property::Prints),
        );
        let functions = program.functions.iter().zip(&reading).zip(printing).map(
            |((function, reading), printing)| {
                let none = vec![false; function.blocks.len()];
                let activities = |removed: &[bool]| {
                    let (heads, mut activities) =
                        (flow::loop_heads(function, removed), vec![None; none.len()]);
                    for cycle in flow::cycles(function, removed) {
                        let does =
                            |calling: &[bool]| cycle.iter().any(|block| calling[block.index()]);
                        let busy = if does(reading) {
                            Activity::Reading
                        } else if does(&printing) {
                            Activity::Printing
                        } else {
                            Activity::Computing
                        };
                        cycle
                            .iter()
                            .filter(|block| heads[block.index()])
                            .for_each(|block| activities[block.index()] = Some(busy));
                    }
                    activities
                };
                let (mut in_loop, activity, is_flag) =
                    (none.clone(), activities(reading), flags(function));
                flow::cycles(function, &none)
                    .concat()
                    .iter()
                    .for_each(|block| in_loop[block.index()] = true);
                let counter = |(block, activity): (&Block, &Option<Activity>)| match block
                    .exit
                    .operand()
                    .filter(|_| activity.is_some() && block.instructions.is_empty())?
                {
                    Expr::Compare { left, right, .. }
                        if let (
                            Expr::Register(counter, _),
                            Expr::Constant(Scalar::Int(int), bits),
                        ) = (&**left, &**right) =>
                    {
                        (int.value(*bits).abs() <= SHORT && !is_flag[counter.index()])
                            .then_some(*counter)
                    }
                    _ => None,
                };
                BlockInfo {
                    heads: activities(&none),
                    counters: function.blocks.iter().zip(&activity).map(counter).collect(),
                    is_set_in_loop: set_in(function, &in_loop),
                    is_exit: exits(function, &in_loop),
                    in_loop,
                    activity,
                    is_flag,
                    liveness: flow::Liveness::of(function),
                    joins: OnceCell::new(),
                    nesting: OnceCell::new(),
                    counting_loops: OnceCell::new(),
                }
            },
        );
        Self {
            program,
            functions: functions.collect(),
            asks_for_end: program.uses_library(|it| it == Library::Feof),
            uses_descriptors: program.uses_library(|it| it.has_parameter(Kind::Descriptor)),
            is_exact: false,
            entry: None,
            surely_used: OnceCell::new(),
            reading,
        }
    }

    /// Sets the function in which the whole run starts. Every other function is then known to return to a caller in the
    /// program.
    pub fn starting_in(self, entry: Option<FunctionId>) -> Self {
        Self { entry, ..self }
    }

    /// Says whether the program's runs are in exact arithmetic.
    pub fn in_exact_arithmetic(self, is_exact: bool) -> Self {
        Self { is_exact, ..self }
    }

    pub(crate) fn nesting(&self, function: FunctionId) -> &flow::Nesting {
        let find = || flow::Nesting::of(self.program.function(function));
        self.functions[function.index()].nesting.get_or_init(find)
    }

    /// Where the arms of the branch that ends `block` meet again. `None` if that is after the function returns.
    pub(crate) fn join(&self, function: FunctionId, block: BlockId) -> Option<BlockId> {
        let find = || flow::post_dominators(self.program.function(function));
        self.functions[function.index()].joins.get_or_init(find)[block.index()]
    }

    pub(crate) fn counting_loop(
        &self,
        function: FunctionId,
        head: BlockId,
    ) -> Option<&CountingLoop> {
        let find = || CountingLoop::all(self.program.function(function));
        let loops = &self.functions[function.index()].counting_loops;
        loops.get_or_init(find)[head.index()].as_ref()
    }

    /// Whether every whole run that evaluates `expr`, which is a part of the program, and ends normally uses its value.
    pub fn surely_uses(&self, expr: &Expr) -> bool {
        self.is_surely_used(Site::Operation(expr))
    }

    /// Whether every whole run that passes this site and ends normally uses the site's value.
    pub(crate) fn is_surely_used(&self, site: Site) -> bool {
        let find = || uses::surely_used(self.program, self.entry);
        self.surely_used.get_or_init(find).contains(&site)
    }
}

impl BlockInfo {
    /// The block that a jump to `block` reaches after skipping empty blocks that only jump.
    fn landing(&self, function: &Function, mut block: BlockId) -> BlockId {
        while let Some(&Exit::Jump(next)) = self.bare(function, block) {
            block = next;
        }
        block
    }

    /// The exit of `block`, if it has no instructions and no pause. Every cycle has a block for which this is `None`.
    fn bare<'f>(&self, function: &'f Function, block: BlockId) -> Option<&'f Exit> {
        let Block { instructions, exit } = &function.blocks[block.index()];
        (instructions.is_empty()
            && self.heads[block.index()].is_none()
            && self.activity[block.index()].is_none())
        .then_some(exit)
    }

    /// Detects `&&` and `||`: one of a branch's two `targets` is only another test, which shares the other target.
    /// Returns the index of that target, and its test with its line and its targets.
    pub fn chained_test<'f>(
        &self,
        function: &'f Function,
        targets: [BlockId; 2],
    ) -> Option<(usize, &'f Expr, At, [BlockId; 2])> {
        let targets = targets.map(|target| self.landing(function, target));
        (0..2).find_map(|branch| match self.bare(function, targets[branch])? {
            Exit::Branch {
                condition,
                then,
                otherwise,
                at,
            } => {
                let further = [*then, *otherwise];
                (self.landing(function, further[1 - branch]) == targets[1 - branch])
                    .then_some((branch, condition, *at, further))
            }
            _ => None,
        })
    }
}

fn exits(function: &Function, in_loop: &[bool]) -> Vec<bool> {
    let mut is_exit = vec![false; in_loop.len()];
    let inside = function.blocks.iter().zip(in_loop).filter(|(_, is)| **is);
    for next in inside.flat_map(|(block, _)| block.exit.successors()) {
        is_exit[next.index()] = !in_loop[next.index()];
    }
    is_exit
}

/// Whether each register is set in one of the chosen blocks.
fn set_in(function: &Function, is_chosen: &[bool]) -> Vec<bool> {
    let mut is_set = vec![false; function.registers.len()];
    let chosen = function.blocks.iter().zip(is_chosen).filter(|(_, is)| **is);
    let instructions = chosen.flat_map(|(block, _)| &block.instructions);
    for register in instructions.filter_map(Instruction::target) {
        is_set[register.index()] = true;
    }
    is_set
}

fn flags(function: &Function) -> Vec<bool> {
    let mut flags = vec![true; function.registers.len()];
    let instructions = function.instructions();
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
