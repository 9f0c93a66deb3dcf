//! Facts about a function's control flow.

use crate::{BlockId, Expr, Function, Register};

/// Whether each block heads a loop. Every cycle of the graph passes through a block that does.
pub fn loop_heads(function: &Function) -> Vec<bool> {
    let count = function.blocks.len();
    let (mut heads, mut seen, mut open) =
        (vec![false; count], vec![false; count], vec![false; count]);
    let mut path = vec![(0, function.blocks[0].exit.successors())];
    (seen[0], open[0]) = (true, true);
    while let Some((block, rest)) = path.last_mut() {
        match rest.pop().map(BlockId::index) {
            Some(next) if seen[next] => heads[next] |= open[next],
            Some(next) => {
                (seen[next], open[next]) = (true, true);
                path.push((next, function.blocks[next].exit.successors()));
            }
            None => {
                open[*block] = false;
                path.pop();
            }
        }
    }
    heads
}

/// Whether some path from instruction `start` of `block` reads `register` before it overwrites it.
pub fn is_live(function: &Function, block: BlockId, start: usize, register: Register) -> bool {
    let reads = |expr: &Expr| {
        let mut found = false;
        expr.walk(&mut |part| {
            found |= matches!(part, Expr::Register(read, _) if *read == register)
        });
        found
    };
    let mut seen = vec![false; function.blocks.len()];
    let mut pending = vec![(block, start)];
    'paths: while let Some((block, start)) = pending.pop() {
        let block = &function.blocks[block.index()];
        for instruction in &block.instructions[start..] {
            if instruction.operands().into_iter().any(reads) {
                return true;
            }
            if instruction.target() == Some(register) {
                continue 'paths;
            }
        }
        if block.exit.operand().is_some_and(reads) {
            return true;
        }
        for next in block.exit.successors() {
            if !std::mem::replace(&mut seen[next.index()], true) {
                pending.push((next, 0));
            }
        }
    }
    false
}
