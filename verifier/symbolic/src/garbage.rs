//! Forgets the memory that a run no longer uses, so that a loop which allocates can come back to the same state.
//!
//! A block to which nothing points is simply dropped. A course library often also keeps a list of all that it has
//! allocated, only to free it at exit. The leading entries of such a list are replaced by their count, if nothing else
//! points to their blocks. The one thing that a run may then do with them is to free each once, in a plain loop. Any
//! other access raises an alarm.

use proofmark_ir::flow::Local;
use proofmark_ir::{
    At, Binary, BlockId, Callee, Comparison, Exit, Expr, Function, Instruction, Library, Register,
    Scalar,
};
use proofmark_smt::Term;

use crate::memory::Contents;
use crate::{ObjectId, Path, Step, Thread, Value};

pub(crate) const POINTER_BYTES: i128 = 8;
/// The most basic blocks in the body of a loop that frees a list's entries.
const MAX_BODY: usize = 4;

/// The leading entries of an array of pointers, each of which is the only pointer to a block. The offsets of the array's
/// cells count from the end of these entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Forgotten {
    /// At least 1.
    pub count: Term,
    pub is_freed: bool,
}

impl Thread<'_> {
    /// Clears each register that is written before it is next read.
    pub(crate) fn forget_dead_registers(&mut self) {
        let (program_info, depth) = (self.context.program_info, self.depth());
        for (level, frame) in (1..).zip(&mut self.frames) {
            let function = program_info.program.function(frame.function);
            let liveness = &program_info.functions[frame.function.index()].liveness;
            let live = liveness.before(function, frame.block, frame.next);
            let call = frame.next.checked_sub(1).filter(|_| level < depth);
            let instructions = &function.blocks[frame.block.index()].instructions;
            let awaited = call.and_then(|call| instructions.get(call)?.target());
            for (index, value) in frame.registers.iter_mut().enumerate() {
                let register = Register::new(index);
                if awaited == Some(register) || !live.contains(&Local::Register(register)) {
                    *value = Value::Unset;
                }
            }
        }
    }

    pub(crate) fn forget_garbage(&mut self, path: &mut Path) -> Step<()> {
        self.forget_dead_registers();
        let is_block = |id: &ObjectId| matches!(id, ObjectId::Block(_));
        for block in Vec::from_iter(self.objects.keys().copied().filter(is_block)) {
            path.spend(self.objects.len() as u64)?;
            if !self.points_to(block) {
                self.release(block);
            }
            while let Some(shorter) = self.without_first_entry(block) {
                path.spend(self.objects.len() as u64)?;
                *self = shorter;
            }
        }
        Ok(())
    }

    /// Whether releasing a block would leave a pointer dangling.
    fn points_to(&self, block: ObjectId) -> bool {
        let (mut released, mut removed) = (self.clone(), self.clone());
        released.release(block);
        removed.objects.remove(&block);
        removed.forgotten.remove(&block);
        released != removed
    }

    /// The same run with the first remaining entry of `list` forgotten, if that entry alone points to its block.
    fn without_first_entry(&self, list: ObjectId) -> Option<Self> {
        let Contents::Cells(cells, zeroed) = &self.objects.get(&list)?.contents else {
            return None;
        };
        let &(_, Value::Pointer(block @ ObjectId::Block(_), offset)) = cells.get(&0)? else {
            return None;
        };
        let mut shorter = self.clone();
        let moved = |(place, cell): (&u64, &_)| (place - POINTER_BYTES as u64, *cell);
        shorter.objects.get_mut(&list)?.contents =
            Contents::Cells(cells.iter().skip(1).map(moved).collect(), *zeroed);
        let forgotten = shorter.forgotten.entry(list).or_insert(Forgotten {
            count: 0.into(),
            is_freed: false,
        });
        forgotten.count = forgotten.count + 1.into();
        let is_own = !forgotten.is_freed && offset.constant() == Some(0) && block != list;
        (is_own && !shorter.points_to(block)).then(|| {
            shorter.release(block);
            shorter
        })
    }

    /// The offset of the cell that an access of `size` bytes at `offset` in an object reaches.
    pub(crate) fn past_forgotten(
        &self,
        path: &mut Path,
        (id, offset): (ObjectId, Term),
        size: u64,
        at: At,
    ) -> Step<Term> {
        let Some(forgotten) = self.forgotten.get(&id) else {
            return Ok(offset);
        };
        let offset = offset - forgotten.count * POINTER_BYTES.into();
        let is_kept = offset.at_least(0) & (i128::from(size) == POINTER_BYTES).into();
        self.support(path, is_kept, "a pointer that an earlier round stored", at)?;
        Ok(offset)
    }

    /// If the run is entering a loop that frees each entry of a list, skips the iterations that free forgotten blocks.
    pub(crate) fn free_forgotten(&mut self, path: &mut Path) -> Step<()> {
        if self.forgotten.is_empty() {
            return Ok(());
        }
        let Some(code) = FreeingLoop::at(self.function(), self.frame().block) else {
            return Ok(());
        };
        if self.frame().registers[code.counter.index()] != Value::Number(0.into()) {
            return Ok(());
        }
        let count = self.number(path, code.count, code.at)?;
        // Only a loop that iterates evaluates the list's address.
        if path.entails(count.at_least(1))?
            && let Value::Pointer(list, offset) = self.evaluate(path, code.list)?
            && offset.constant() == Some(0)
            && let Some(forgotten) = self.forgotten.get_mut(&list).filter(|it| !it.is_freed)
            && path.entails(forgotten.count.at_most(count))?
        {
            forgotten.is_freed = true;
            self.frame().registers[code.counter.index()] = forgotten.count.into();
        }
        Ok(())
    }
}

/// `for (…; counter < count; counter++) free(list[counter]);`, where `count` and `list` are other variables.
struct FreeingLoop<'f> {
    counter: Register,
    count: &'f Expr,
    list: &'f Expr,
    at: At,
}

impl<'f> FreeingLoop<'f> {
    fn at(function: &'f Function, head: BlockId) -> Option<Self> {
        let block = &function.blocks[head.index()];
        let (
            [],
            Exit::Branch {
                condition,
                then,
                at,
                ..
            },
        ) = (&block.instructions[..], &block.exit)
        else {
            return None;
        };
        let Expr::Compare {
            op: Comparison::Less,
            ty: Scalar::Int(_),
            left,
            right: count,
            ..
        } = condition
        else {
            return None;
        };
        let &Expr::Register(counter, _) = &**left else {
            return None;
        };
        let [
            Instruction::Call(call),
            Instruction::Assign { register, value },
        ] = straight_path(function, *then, head)?[..]
        else {
            return None;
        };
        let (Expr::Function(Callee::Library(Library::Free)), [entry]) =
            (&call.callee, &call.arguments[..])
        else {
            return None;
        };
        let list = list_indexed_by(&entry.value, counter)?;
        let is_other_variable = |expr: &Expr| match expr {
            Expr::Register(register, _) => *register != counter,
            Expr::Load { address, .. } => matches!(**address, Expr::Global(_) | Expr::Slot(_)),
            _ => false,
        };
        let counts = *register == counter
            && matches!(value, Expr::Binary { op: Binary::Add, left, right, .. }
                if is_register(left, counter) && matches!(**right, Expr::Constant(_, 1)));
        (counts && is_other_variable(count) && is_other_variable(list)).then_some(Self {
            counter,
            count,
            list,
            at: *at,
        })
    }
}

/// The instructions from `start` to `end`, if only a few jumps lead there.
fn straight_path(
    function: &Function,
    mut start: BlockId,
    end: BlockId,
) -> Option<Vec<&Instruction>> {
    let mut instructions = Vec::new();
    for _ in 0..MAX_BODY {
        let block = &function.blocks[start.index()];
        instructions.extend(&block.instructions);
        match block.exit {
            Exit::Jump(next) if next == end => return Some(instructions),
            Exit::Jump(next) => start = next,
            _ => break,
        }
    }
    None
}

/// The `list` of the expression `list[counter]`, whose value is a pointer.
fn list_indexed_by(entry: &Expr, counter: Register) -> Option<&Expr> {
    let Expr::Load {
        ty: Scalar::Pointer,
        address,
        ..
    } = entry
    else {
        return None;
    };
    let Expr::Offset {
        base,
        index,
        stride,
        bound: None,
        ..
    } = &**address
    else {
        return None;
    };
    let index = match &**index {
        Expr::Convert { operand, .. } => operand,
        index => index,
    };
    let is_entry =
        matches!(**stride, Expr::Constant(_, bytes) if i128::from(bytes) == POINTER_BYTES);
    (is_entry && is_register(index, counter)).then_some(base)
}

fn is_register(expr: &Expr, wanted: Register) -> bool {
    matches!(expr, Expr::Register(register, _) if *register == wanted)
}
