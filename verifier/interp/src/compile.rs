//! Compiles a function to bytecode.
//!
//! Each statement becomes a few operations, of which only the last has an effect outside the temporaries. So if any of
//! them meets an unusual case, the tree walker can run the whole statement instead. A statement that has no operations
//! of its own is always left to the walker.

use proofmark_ir::{
    Binary, BlockId, Bound, Call, Callee, Comparison, Exit, Expr, Function, Instruction, Int,
    Library, Program, Scalar, Usage,
};

use crate::execute::library_suits;
use crate::machine::{global_address, stream_address};
use crate::print;
use crate::state::bytecode::{
    Bytecode, Cell, DirectCall, Edge, MAX_ARGUMENTS, Op, Operand, Piece, Point, Statement, Test,
    ZERO,
};
use crate::state::cache::{Cache, Meter};

struct Compiler<'c> {
    program: &'c Program,
    function: &'c Function,
    cache: &'c Cache,
    ops: Vec<Op>,
    statements: Vec<Statement>,
    formats: Vec<Vec<Piece>>,
    /// Where each block starts, once it is placed.
    entries: Vec<Option<Point>>,
    /// The first of the blocks that only the walker runs.
    epilogue: usize,
    /// The cost of the code so far.
    cost: i32,
    /// The first temporary that the current statement has not used.
    free: usize,
}

/// `None` if the function has too many registers.
pub(crate) fn compile(program: &Program, function: &Function, cache: &Cache) -> Option<Bytecode> {
    if function.registers.len() + MAX_ARGUMENTS >= ZERO.into() {
        return None;
    }
    let epilogue = program.epilogue.filter(|_| function.name == "main");
    let mut compiler = Compiler {
        program,
        function,
        cache,
        ops: Vec::new(),
        statements: Vec::new(),
        formats: Vec::new(),
        entries: vec![None; function.blocks.len()],
        epilogue: epilogue.map_or(usize::MAX, BlockId::index),
        cost: 0,
        free: 0,
    };
    for start in 0..function.blocks.len() {
        let mut next = compiler.unplaced(BlockId::new(start));
        while let Some(block) = next {
            compiler.entries[block.index()] = Some(compiler.point());
            next = compiler.block(block);
        }
    }
    let entries: Vec<Point> = compiler.entries.into_iter().collect::<Option<_>>()?;
    for edge in compiler.ops.iter_mut().filter_map(Op::edge_mut) {
        let entry = entries[edge.op as usize];
        (edge.op, edge.cost) = (entry.op, edge.cost - entry.cost);
    }
    Some(Bytecode {
        ops: compiler.ops,
        statements: compiler.statements,
        entries,
        formats: compiler.formats,
    })
}

/// An edge that names its block, until all blocks are placed.
fn edge_to(block: BlockId) -> Edge {
    Edge {
        op: block.0,
        cost: 0,
    }
}

fn constant(constant: u64) -> Operand {
    Operand {
        cell: ZERO,
        constant,
    }
}

fn in_cell(cell: Cell) -> Operand {
    Operand { cell, constant: 0 }
}

impl Compiler<'_> {
    fn point(&self) -> Point {
        Point {
            op: self.ops.len() as u32,
            cost: self.cost,
        }
    }

    fn unplaced(&self, block: BlockId) -> Option<BlockId> {
        self.entries[block.index()].is_none().then_some(block)
    }

    /// Counts the steps that the walker would spend here.
    fn count(&mut self, steps: usize) {
        if self.cache.meter == Meter::Steps {
            self.cost += steps as i32;
        }
    }

    fn push(&mut self, mut op: Op) {
        if self.cache.meter == Meter::Nanoseconds {
            self.cost += op.nanoseconds();
        }
        if let Some(edge) = op.edge_mut() {
            edge.cost = self.cost;
        }
        self.ops.push(op);
    }

    /// Emits a whole statement, or nothing.
    fn attempt(&mut self, emit: impl FnOnce(&mut Self) -> Option<()>) -> Option<()> {
        let start = self.point();
        self.free = self.function.registers.len();
        let emitted = emit(self);
        if emitted.is_none() {
            self.ops.truncate(start.op as usize);
            (self.cost, self.free) = (start.cost, self.function.registers.len());
        }
        emitted
    }

    fn statement(
        &mut self,
        block: BlockId,
        index: usize,
        emit: impl FnOnce(&mut Self) -> Option<()>,
    ) {
        let start = self.point();
        if self.attempt(emit).is_none() {
            self.push(Op::Walk);
        }
        let statement = Statement {
            block: block.0,
            index: index as u32,
            start: start.cost,
            end: self.point(),
        };
        self.statements.resize(self.ops.len(), statement);
    }

    /// Emits a block. Returns the block that it falls into, which must be placed next.
    fn block(&mut self, id: BlockId) -> Option<BlockId> {
        if id.index() >= self.epilogue {
            self.statement(id, 0, |this| {
                this.push(Op::WalkBlock);
                Some(())
            });
            return None;
        }
        let blocks = &self.function.blocks;
        let block = &blocks[id.index()];
        self.count(1 + block.instructions.len());
        for (index, instruction) in block.instructions.iter().enumerate() {
            self.statement(id, index, |this| this.instruction(instruction));
        }
        let following = (block.exit.successors().into_iter()).find_map(|it| self.unplaced(it));
        // A copy of a loop's test at its end saves a jump in each iteration.
        if let (Exit::Jump(head), None) = (&block.exit, following)
            && blocks[head.index()].instructions.is_empty()
            && let Exit::Branch { .. } = blocks[head.index()].exit
        {
            return self.block(*head);
        }
        self.statement(id, block.instructions.len(), |this| {
            this.exit(&block.exit, following)
        });
        following
    }

    fn exit(&mut self, exit: &Exit, following: Option<BlockId>) -> Option<()> {
        let last = match *exit {
            Exit::Jump(target) => target,
            Exit::Branch {
                ref condition,
                then,
                otherwise,
                ..
            } => {
                let (outcome, taken, last) = match following == Some(then) {
                    true => (false, otherwise, then),
                    false => (true, then, otherwise),
                };
                self.jump_if(condition, outcome, edge_to(taken))?;
                last
            }
            Exit::Return { ref value, at } => {
                let value = match value {
                    Some(value) => Some(self.cell(value)?),
                    None => None,
                };
                self.push(Op::Return(value, at));
                return Some(());
            }
            Exit::Unsupported(_) => return None,
        };
        if following != Some(last) {
            self.push(Op::Jump(edge_to(last)));
        }
        Some(())
    }

    fn jump_if(&mut self, condition: &Expr, outcome: bool, edge: Edge) -> Option<()> {
        let op = match condition {
            Expr::Compare {
                op,
                ty,
                left,
                right,
                ..
            } => {
                self.count(1);
                match ty {
                    Scalar::Extended => return None,
                    Scalar::Int(int) if *int != Int::U64 => self.integer_jump(
                        if outcome { *op } else { negated(*op) },
                        [left, right],
                        edge,
                    )?,
                    _ => Op::JumpIf(
                        *op,
                        *ty,
                        outcome,
                        self.cell(left)?,
                        edge,
                        self.operand(right)?,
                    ),
                }
            }
            _ => {
                let op = if outcome {
                    Comparison::NotEqual
                } else {
                    Comparison::Equal
                };
                self.integer_jump(op, [condition, &Expr::long(0)], edge)?
            }
        };
        self.push(op);
        Some(())
    }

    fn integer_jump(
        &mut self,
        op: Comparison,
        [left, right]: [&Expr; 2],
        edge: Edge,
    ) -> Option<Op> {
        if let Expr::Binary {
            op: inner,
            ty: Scalar::INT,
            left: a,
            right: b,
            ..
        } = left
            && let Some(fused) = match inner {
                Binary::Add => Some(Op::JumpIfSum as fn(_, _, _) -> _),
                Binary::Multiply => Some(Op::JumpIfProduct as _),
                Binary::Remainder => Some(Op::JumpIfRemainder as _),
                _ => None,
            }
        {
            self.count(1);
            let (a, b, right) = (self.cell(a)?, self.cell(b)?, self.operand(right)?);
            return Some(fused(
                [a, b, right.cell],
                edge,
                Test::new(op, right.constant),
            ));
        }
        if let Expr::Load {
            ty: Scalar::INT,
            address,
            ..
        } = right
            && let Expr::Slot(slot) = **address
        {
            self.count(2);
            return Some(Op::JumpIfLocal(
                self.cell(left)?,
                slot,
                edge,
                Test::new(op, 0),
            ));
        }
        let jump = match op {
            Comparison::Equal => Op::JumpIfEqual,
            Comparison::NotEqual => Op::JumpIfNotEqual,
            Comparison::Less => Op::JumpIfLess,
            Comparison::LessOrEqual => Op::JumpIfLessOrEqual,
            Comparison::Greater => Op::JumpIfGreater,
            Comparison::GreaterOrEqual => Op::JumpIfGreaterOrEqual,
        };
        Some(jump(self.cell(left)?, edge, self.operand(right)?))
    }

    fn instruction(&mut self, instruction: &Instruction) -> Option<()> {
        let op = match instruction {
            Instruction::Assign { register, value } => {
                return self.assign(register.0 as Cell, value);
            }
            Instruction::Forget(register) => Op::Forget(register.0 as Cell),
            Instruction::Store {
                ty, address, value, ..
            } => match (*ty, self.cell(value)?, self.operand(address)?) {
                (Scalar::Extended, ..) => return None,
                (Scalar::INT, value, address) => Op::StoreInt(value, address),
                (ty, value, address) => Op::Store(ty, value, address),
            },
            Instruction::Call(call) if self.attempt(|this| this.print(call)).is_some() => {
                return Some(());
            }
            Instruction::Call(call) => self.call(call)?,
            _ => return None,
        };
        self.push(op);
        Some(())
    }

    fn print(&mut self, call: &Call) -> Option<()> {
        let Expr::Function(Callee::Library(function @ (Library::Printf | Library::Putchar))) =
            call.callee
        else {
            return None;
        };
        if call.result.is_some() || !library_suits(function, call, self.function) {
            return None;
        }
        let operands = call.arguments.iter().map(|it| self.operand(&it.value));
        let operands: Vec<_> = operands.collect::<Option<_>>()?;
        if function == Library::Putchar {
            self.push(Op::Putchar(self.cost, operands[0]));
        } else {
            (self.formats).push(print::pieces(
                self.program,
                &call.arguments,
                &operands[1..],
            )?);
            self.push(Op::Printf(self.formats.len() as u32 - 1, self.cost));
        }
        Some(())
    }

    fn call(&mut self, call: &Call) -> Option<Op> {
        let cells = call.arguments.iter().map(|_| self.temporary());
        let cells: Vec<Cell> = cells.collect::<Option<_>>()?;
        for (&cell, argument) in cells.iter().zip(&call.arguments) {
            self.assign(cell, &argument.value)?;
        }
        match call.callee {
            Expr::Function(Callee::Library(function)) => {
                let suits = library_suits(function, call, self.function);
                (suits && cells.len() <= MAX_ARGUMENTS).then_some(Op::Library(function))
            }
            Expr::Function(Callee::Defined(id)) => {
                let callee = self.program.function(id);
                let takes_cells =
                    (callee.parameters.iter().map(|it| it.index())).eq(0..cells.len());
                let direct = DirectCall {
                    callee: id,
                    first: self.function.registers.len() as Cell,
                    count: cells.len() as u8,
                    result: call.result.map(|register| register.0 as Cell),
                    at: call.at,
                };
                let has_memo = self.cache.functions(self.program)[id.index()]
                    .memo
                    .is_some();
                (takes_cells && callee.suits(call, self.function) && callee.name != "main")
                    .then_some(if has_memo {
                        Op::CallPure(direct)
                    } else {
                        Op::Call(direct)
                    })
            }
            _ => None,
        }
    }

    fn temporary(&mut self) -> Option<Cell> {
        self.free += 1;
        Cell::try_from(self.free - 1).ok().filter(|&it| it != ZERO)
    }

    fn assign(&mut self, to: Cell, expr: &Expr) -> Option<()> {
        match self.expression(expr, Some(to))? {
            Operand {
                cell: ZERO,
                constant,
            } => self.push(Op::Constant(to, constant)),
            // Even `x = x` needs an operation, since it reads `x`.
            Operand { cell, .. } if cell != to || is_register(expr) => {
                self.push(Op::Move(to, cell))
            }
            _ => {}
        }
        Some(())
    }

    fn operand(&mut self, expr: &Expr) -> Option<Operand> {
        self.expression(expr, None)
    }

    fn cell(&mut self, expr: &Expr) -> Option<Cell> {
        match self.operand(expr)? {
            Operand {
                cell: ZERO,
                constant,
            } if constant != 0 => {
                let cell = self.temporary()?;
                self.push(Op::Constant(cell, constant));
                Some(cell)
            }
            Operand { cell, .. } => Some(cell),
        }
    }

    /// Emits the operations of an expression. The last one, if it needs any, writes `to` or else a temporary.
    fn expression(&mut self, expr: &Expr, to: Option<Cell>) -> Option<Operand> {
        match expr {
            Expr::Constant(_, bits) => return Some(constant(*bits)),
            Expr::Register(register, _) => return Some(in_cell(register.0 as Cell)),
            _ => self.count(1),
        }
        match expr {
            Expr::Global(global) => return Some(constant(global_address(global.index()))),
            Expr::Stream(stream) => return Some(constant(stream_address(*stream as usize))),
            _ if let Some(operand) = widened(expr) => return self.expression(operand, to),
            _ => {}
        }
        let to = to.or_else(|| self.temporary())?;
        let op = self.operation(expr, to)?;
        self.push(op);
        Some(in_cell(to))
    }

    fn operation(&mut self, expr: &Expr, to: Cell) -> Option<Op> {
        let fits = |ty: &Scalar| *ty != Scalar::Extended;
        Some(match expr {
            Expr::Slot(slot) => Op::Slot(to, *slot),
            Expr::Load { ty, address, .. } if fits(ty) => match (*ty, &**address) {
                (Scalar::INT, Expr::Slot(slot)) => {
                    self.count(1);
                    Op::LoadLocalInt(to, *slot)
                }
                (Scalar::INT, _) => Op::LoadInt(to, self.operand(address)?),
                _ => Op::Load(*ty, to, self.operand(address)?),
            },
            Expr::Unary {
                op, ty, operand, ..
            } if fits(ty) => Op::Unary(*op, *ty, to, self.cell(operand)?),
            Expr::Binary {
                op,
                ty,
                left,
                right,
                ..
            } if fits(ty) => binary(*op, *ty, to, self.cell(left)?, self.operand(right)?),
            Expr::Compare {
                op,
                ty,
                left,
                right,
                ..
            } if fits(ty) => Op::Compare(*op, *ty, to, self.cell(left)?, self.operand(right)?),
            Expr::Convert {
                from,
                to: ty,
                operand,
                ..
            } if fits(from) && fits(ty) => match (*from, *ty, self.cell(operand)?) {
                (Scalar::INT, Scalar::FLOAT, operand) => Op::IntToFloat(to, operand),
                (Scalar::INT, Scalar::DOUBLE, operand) => Op::IntToDouble(to, operand),
                (from, ty, operand) => Op::Convert(from, ty, to, operand),
            },
            Expr::Offset {
                base,
                index,
                stride,
                bound,
                ..
            } => self.offset(to, [base, index, stride], bound.as_deref())?,
            _ => return None,
        })
    }

    fn offset(
        &mut self,
        to: Cell,
        [base, index, stride]: [&Expr; 3],
        bound: Option<&Bound>,
    ) -> Option<Op> {
        let (base, mut index, mut limit) = (self.operand(base)?, self.cell(index)?, u64::MAX);
        if let Some(bound) = bound {
            let may_equal = matches!(bound.usage, Usage::Address | Usage::Decay);
            match self.operand(&bound.length)? {
                _ if bound.confines().is_some() => return None,
                Operand {
                    cell: ZERO,
                    constant,
                } if constant < u64::MAX - 1 => limit = constant + u64::from(may_equal),
                length => self.push(Op::RequireBelow(index, length)),
            }
        }
        let stride = match self.operand(stride)? {
            Operand {
                cell: ZERO,
                constant,
            } => i32::try_from(constant as i64).ok()?,
            stride => {
                if limit != u64::MAX {
                    self.push(Op::RequireBelow(index, constant(limit)));
                }
                let bytes = self.temporary()?;
                self.push(Op::MultiplyLong(bytes, index, stride));
                (index, limit) = (bytes, u64::MAX);
                1
            }
        };
        Some(Op::Offset {
            to,
            index,
            stride,
            limit,
            base,
        })
    }
}

/// The comparison of integers that holds where this one does not.
fn negated(op: Comparison) -> Comparison {
    match op {
        Comparison::Equal => Comparison::NotEqual,
        Comparison::NotEqual => Comparison::Equal,
        Comparison::Less => Comparison::GreaterOrEqual,
        Comparison::LessOrEqual => Comparison::Greater,
        Comparison::Greater => Comparison::LessOrEqual,
        Comparison::GreaterOrEqual => Comparison::Less,
    }
}

/// The operand of a conversion that changes no bit, since the new integer type holds every value of the old one.
fn widened(expr: &Expr) -> Option<&Expr> {
    match expr {
        Expr::Convert {
            from: Scalar::Int(from),
            to: Scalar::Int(to),
            operand,
            ..
        } if to.holds(from.range().0) && to.holds(from.range().1) => Some(operand),
        _ => None,
    }
}

/// Whether it needs no operation because its value is in a register already.
fn is_register(expr: &Expr) -> bool {
    widened(expr).map_or(matches!(expr, Expr::Register(..)), is_register)
}

fn binary(op: Binary, ty: Scalar, to: Cell, left: Cell, right: Operand) -> Op {
    use Binary::{Add, Divide, Multiply, Remainder, Subtract};
    let specialized = match (op, ty) {
        (Add, Scalar::INT) => Op::AddInt,
        (Subtract, Scalar::INT) => Op::SubtractInt,
        (Multiply, Scalar::INT) => Op::MultiplyInt,
        (Divide, Scalar::INT) => Op::DivideInt,
        (Remainder, Scalar::INT) => Op::RemainderInt,
        (Add, Scalar::LONG) => Op::AddLong,
        (Subtract, Scalar::LONG) => Op::SubtractLong,
        (Multiply, Scalar::LONG) => Op::MultiplyLong,
        (Divide, Scalar::LONG) => Op::DivideLong,
        (Remainder, Scalar::LONG) => Op::RemainderLong,
        (Add, Scalar::FLOAT) => Op::AddFloat,
        (Subtract, Scalar::FLOAT) => Op::SubtractFloat,
        (Multiply, Scalar::FLOAT) => Op::MultiplyFloat,
        (Divide, Scalar::FLOAT) => Op::DivideFloat,
        (Add, Scalar::DOUBLE) => Op::AddDouble,
        (Subtract, Scalar::DOUBLE) => Op::SubtractDouble,
        (Multiply, Scalar::DOUBLE) => Op::MultiplyDouble,
        (Divide, Scalar::DOUBLE) => Op::DivideDouble,
        _ => return Op::Binary(op, ty, to, left, right),
    };
    specialized(to, left, right)
}
