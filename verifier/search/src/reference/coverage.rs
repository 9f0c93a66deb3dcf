//! Which parts of the reference each input reaches.

use std::collections::{BTreeMap, BTreeSet};

use proofmark_interp::Ending;
use proofmark_ir::{At, Block, Exit, Expr, Instruction, Line};
use proofmark_model::Input;
use proofmark_product::{Domain, Task};
use serde::{Deserialize, Serialize};

use super::LIMITS;

type Visits = BTreeMap<(usize, usize), u64>;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Coverage {
    /// For each input, the blocks that it enters, each with the logarithm of its hit count. `None`
    /// if the run did not exit.
    pub features: Vec<Option<BTreeSet<(usize, usize, u32)>>>,
    /// The lines that no input reaches.
    pub unreached: BTreeSet<(String, u32)>,
    /// The branches that no input takes, on lines that some input does reach. Each has the value
    /// that its condition never had.
    pub untaken: BTreeSet<(String, u32, bool)>,
}

fn lines_of(block: &Block) -> Vec<At> {
    let mut lines = Vec::new();
    for instruction in &block.instructions {
        match instruction {
            Instruction::Store { at, .. } | Instruction::Copy { at, .. } => lines.push(*at),
            Instruction::Call(call) => lines.push(call.at),
            _ => {}
        }
    }
    for operand in block.instructions.iter().flat_map(Instruction::operands) {
        operand.walk(&mut |expr| {
            if let Expr::Register(_, at) | Expr::Load { at, .. } = expr {
                lines.push(*at);
            }
        });
    }
    if let Exit::Branch { at, .. } | Exit::Return { at, .. } = &block.exit {
        lines.push(*at);
    }
    lines
}

impl Coverage {
    pub(crate) fn of<'i>(task: &Task, inputs: impl Iterator<Item = &'i Input>) -> Self {
        let (mut coverage, mut visited, program) =
            (Self::default(), Visits::new(), task.submission);
        for input in inputs {
            let run = match (input, task.domain) {
                (Input::Program { argv, .. }, _) => {
                    task.machine(program, input, LIMITS).logged(true).run(argv)
                }
                (
                    Input::Call(args),
                    Domain::Calls {
                        interface,
                        contract,
                    },
                ) => interface.call_logged(contract, program, args, LIMITS),
                (Input::Call(_), _) => unreachable!("only a function has arguments"),
            };
            let blocks = run.log.unwrap_or_default().blocks;
            let features = blocks
                .iter()
                .map(|(&(function, block), count)| (function, block, count.ilog2().min(4)));
            coverage
                .features
                .push(matches!(run.ending, Ending::Exit(_)).then(|| features.collect()));
            visited.extend(blocks);
        }
        coverage.note_gaps(task, &visited);
        coverage
    }

    fn note_gaps(&mut self, task: &Task, visited: &Visits) {
        let (program, ignores_main) =
            (task.submission, matches!(task.domain, Domain::Calls { .. }));
        let functions = program.functions.iter().enumerate();
        for (position, function) in functions
            .filter(|(_, it)| program.line(it.at).is_own() && !(ignores_main && it.name == "main"))
        {
            let is_visited = |block| visited.contains_key(&(position, block));
            let lines = |wanted| -> BTreeSet<At> {
                let blocks = function
                    .blocks
                    .iter()
                    .enumerate()
                    .filter(|&(block, _)| is_visited(block) == wanted);
                blocks
                    .flat_map(|(_, block)| lines_of(block))
                    .filter(|&at| at != function.end)
                    .collect()
            };
            let unreached = &lines(false) - &lines(true);
            let place = |at| {
                let Line { file, number } = program.line(at).clone();
                (file, number)
            };
            for (number, block) in function.blocks.iter().enumerate() {
                let Exit::Branch {
                    then,
                    otherwise,
                    at,
                    ..
                } = block.exit
                else {
                    continue;
                };
                for (target, held) in [(then, true), (otherwise, false)] {
                    let guarded = &function.blocks[target.index()];
                    let is_named = lines_of(guarded).iter().any(|at| unreached.contains(at));
                    if is_visited(number)
                        && !is_visited(target.index())
                        && !guarded.instructions.is_empty()
                        && !is_named
                    {
                        let (file, line) = place(at);
                        self.untaken.insert((file, line, held));
                    }
                }
            }
            self.unreached.extend(unreached.into_iter().map(place));
        }
    }
}
