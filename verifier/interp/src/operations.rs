//! The inner loop of the bytecode.
//!
//! An operation handles only its usual case: defined operands, no trap, and initialized memory inside its object. In any
//! other case it changes nothing and stops the loop. So faults, doubts and marks are the tree walker's alone.

use proofmark_ir::{Binary, Comparison, Scalar, arith};

use crate::Machine;
use crate::machine::Frame;
use crate::print::Output;
use crate::state::bytecode::{Bytecode, CELLS, Cell, DirectCall, Edge, Op, Operand, Test, ZERO};
use crate::state::cache::CachedFunction;
use crate::state::memo::Key;
use crate::state::memory::Object;
use crate::uncertain::{is_nan, may_negate_zero};
use crate::value::{Address, Mark, Value};

/// The parts of a machine that operations use.
struct Processor<'m, 'p> {
    cells: &'m mut [Value; CELLS],
    slots: &'m [u64],
    objects: &'m mut [Object<'p>],
    functions: &'m [CachedFunction],
    skipped: &'m mut u64,
    output: &'m mut Output<'m>,
    ops: &'m [Op],
    /// The operations after the one that is running.
    rest: std::slice::Iter<'m, Op>,
    /// The limit on steps, less the running total.
    fuel: i64,
}

impl Machine<'_> {
    /// Runs the operations from `next` on. Returns the first that it did not run, and the fuel that is left.
    #[inline(never)]
    pub(crate) fn run_operations(
        &mut self,
        functions: &[CachedFunction],
        code: &Bytecode,
        frame: &Frame,
        (next, fuel): (usize, i64),
    ) -> (usize, i64) {
        if self.registers.len() < frame.registers + CELLS {
            self.registers.resize(frame.registers + CELLS, Value::FRESH);
        }
        let cells = self.registers[frame.registers..].first_chunk_mut();
        let mut output = Output {
            formats: &code.formats,
            files: &self.files.open,
            text: &mut self.stdout,
            limit: self.limits.output,
        };
        let mut processor = Processor {
            cells: cells.expect("the registers were just extended"),
            slots: &self.slots[frame.slots..],
            objects: &mut self.objects,
            functions,
            skipped: &mut self.skipped,
            output: &mut output,
            ops: &code.ops,
            rest: code.ops[next..].iter(),
            fuel,
        };
        processor.cells[usize::from(ZERO)] = Value::of(0);
        loop {
            let op = processor
                .rest
                .next()
                .expect("the last operation leaves its block");
            if processor.run(op).is_none() {
                return (code.ops.len() - processor.rest.len() - 1, processor.fuel);
            }
        }
    }
}

impl Processor<'_, '_> {
    #[inline(always)]
    fn run(&mut self, op: &Op) -> Option<()> {
        use Binary::{Add, Divide, Multiply, Subtract};
        use Comparison::{Equal, Greater, GreaterOrEqual, Less, LessOrEqual, NotEqual};
        const INT: Scalar = Scalar::INT;
        const FLOAT: Scalar = Scalar::FLOAT;
        const DOUBLE: Scalar = Scalar::DOUBLE;
        match *op {
            Op::Constant(to, bits) => self.set(to, bits),
            Op::Move(to, from) => match self.cells[usize::from(from)] {
                value if value.mark() == Mark::FRESH => None,
                value => self.put(to, value),
            },
            Op::Forget(cell) => self.put(cell, Value::FRESH),

            Op::AddInt(to, a, b) => self.int(i32::checked_add, to, a, b),
            Op::SubtractInt(to, a, b) => self.int(i32::checked_sub, to, a, b),
            Op::MultiplyInt(to, a, b) => self.int(i32::checked_mul, to, a, b),
            Op::DivideInt(to, a, b) => self.int(i32::checked_div, to, a, b),
            Op::RemainderInt(to, a, b) => self.int(i32::checked_rem, to, a, b),
            Op::AddLong(to, a, b) => self.long(i64::checked_add, to, a, b),
            Op::SubtractLong(to, a, b) => self.long(i64::checked_sub, to, a, b),
            Op::MultiplyLong(to, a, b) => self.long(i64::checked_mul, to, a, b),
            Op::DivideLong(to, a, b) => self.long(i64::checked_div, to, a, b),
            Op::RemainderLong(to, a, b) => self.long(i64::checked_rem, to, a, b),
            Op::AddFloat(to, a, b) => self.binary(Add, FLOAT, to, a, b),
            Op::SubtractFloat(to, a, b) => self.binary(Subtract, FLOAT, to, a, b),
            Op::MultiplyFloat(to, a, b) => self.binary(Multiply, FLOAT, to, a, b),
            Op::DivideFloat(to, a, b) => self.binary(Divide, FLOAT, to, a, b),
            Op::AddDouble(to, a, b) => self.binary(Add, DOUBLE, to, a, b),
            Op::SubtractDouble(to, a, b) => self.binary(Subtract, DOUBLE, to, a, b),
            Op::MultiplyDouble(to, a, b) => self.binary(Multiply, DOUBLE, to, a, b),
            Op::DivideDouble(to, a, b) => self.binary(Divide, DOUBLE, to, a, b),
            Op::Binary(op, ty, to, a, b) => self.binary(op, ty, to, a, b),
            Op::Unary(op, ty, to, a) => self.set(to, arith::unary(op, ty, self.get(a)?).ok()?),
            Op::Compare(op, ty, to, a, b) => self.set(to, self.compare(op, ty, a, b)?.into()),
            Op::IntToFloat(to, a) => self.convert(INT, FLOAT, to, a),
            Op::IntToDouble(to, a) => self.convert(INT, DOUBLE, to, a),
            Op::Convert(from, ty, to, a) => self.convert(from, ty, to, a),

            Op::Slot(to, slot) => {
                self.set(to, *self.slots.get(slot.index()).filter(|&&it| it != 0)?)
            }
            Op::Offset {
                to,
                index,
                stride,
                limit,
                base,
            } => {
                let index = self
                    .get(index)
                    .filter(|&it| it < limit || limit == u64::MAX)?;
                let Address { object, offset } = Address::of(self.operand(base)?);
                let offset = offset.checked_add((index as i64).checked_mul(stride.into())?)?;
                require(offset as usize <= self.objects.get(object)?.bytes.len())?;
                self.set(to, Address { object, offset }.bits())
            }
            Op::RequireBelow(index, length) => require(self.get(index)? < self.operand(length)?),
            Op::LoadLocalInt(to, slot) => self.load(INT, to, *self.slots.get(slot.index())?),
            Op::LoadInt(to, address) => self.load(INT, to, self.operand(address)?),
            Op::Load(ty, to, address) => self.load(ty, to, self.operand(address)?),
            Op::StoreInt(value, address) => self.store(INT, value, address),
            Op::Store(ty, value, address) => self.store(ty, value, address),

            Op::Jump(edge) => self.jump_if(true, edge),
            Op::JumpIfEqual(a, edge, b) => self.branch(Equal, a, b, edge),
            Op::JumpIfNotEqual(a, edge, b) => self.branch(NotEqual, a, b, edge),
            Op::JumpIfLess(a, edge, b) => self.branch(Less, a, b, edge),
            Op::JumpIfLessOrEqual(a, edge, b) => self.branch(LessOrEqual, a, b, edge),
            Op::JumpIfGreater(a, edge, b) => self.branch(Greater, a, b, edge),
            Op::JumpIfGreaterOrEqual(a, edge, b) => self.branch(GreaterOrEqual, a, b, edge),
            Op::JumpIfSum(cells, edge, test) => self.branch_on(i32::checked_add, cells, test, edge),
            Op::JumpIfProduct(cells, edge, test) => {
                self.branch_on(i32::checked_mul, cells, test, edge)
            }
            Op::JumpIfRemainder(cells, edge, test) => {
                self.branch_on(i32::checked_rem, cells, test, edge)
            }
            Op::JumpIfLocal(a, slot, edge, test) => {
                let local = self.read(INT, *self.slots.get(slot.index())?)?;
                self.jump_if(test.holds(self.get(a)?, local), edge)
            }
            Op::JumpIf(op, ty, outcome, a, edge, b) => {
                self.jump_if(self.compare(op, ty, a, b)? == outcome, edge)
            }

            Op::Printf(index, cost) => {
                self.fuel -= self
                    .output
                    .printf(index, self.cells, self.fuel - i64::from(cost))?;
                Some(())
            }
            Op::Putchar(cost, character) => {
                let byte = character.value(self.cells)? as u8;
                self.fuel -= self.output.putchar(byte, self.fuel - i64::from(cost))?;
                Some(())
            }
            Op::CallPure(call) => self.recall(call),
            Op::Call(_) | Op::Library(_) | Op::Return(..) | Op::Walk | Op::WalkBlock => None,
        }
    }

    #[inline(always)]
    fn get(&self, cell: Cell) -> Option<u64> {
        let value = &self.cells[usize::from(cell)];
        value.is_defined().then_some(value.bits)
    }

    #[inline(always)]
    fn operand(&self, operand: Operand) -> Option<u64> {
        operand.value(self.cells)
    }

    #[inline(always)]
    fn put(&mut self, cell: Cell, value: Value) -> Option<()> {
        self.cells[usize::from(cell)] = value;
        Some(())
    }

    #[inline(always)]
    fn set(&mut self, cell: Cell, bits: u64) -> Option<()> {
        self.put(cell, Value::of(bits))
    }

    #[inline(always)]
    fn binary(
        &mut self,
        op: Binary,
        ty: Scalar,
        to: Cell,
        left: Cell,
        right: Operand,
    ) -> Option<()> {
        let (left, right) = (self.get(left)?, self.operand(right)?);
        require(!may_negate_zero(op, ty, Value::of(left), Value::of(right)))?;
        let result = arith::binary(op, ty, left, right).ok()?;
        require(!is_nan(ty, result))?;
        self.set(to, result)
    }

    /// Rust's checked operations fail exactly where C's are undefined.
    #[inline(always)]
    fn int(
        &mut self,
        op: impl Fn(i32, i32) -> Option<i32>,
        to: Cell,
        left: Cell,
        right: Operand,
    ) -> Option<()> {
        self.set(
            to,
            op(self.get(left)? as i32, self.operand(right)? as i32)? as u64,
        )
    }

    #[inline(always)]
    fn long(
        &mut self,
        op: impl Fn(i64, i64) -> Option<i64>,
        to: Cell,
        left: Cell,
        right: Operand,
    ) -> Option<()> {
        self.set(
            to,
            op(self.get(left)? as i64, self.operand(right)? as i64)? as u64,
        )
    }

    #[inline(always)]
    fn convert(&mut self, from: Scalar, ty: Scalar, to: Cell, operand: Cell) -> Option<()> {
        self.set(to, arith::convert(from, ty, self.get(operand)?).ok()?)
    }

    #[inline(always)]
    fn compare(&self, op: Comparison, ty: Scalar, left: Cell, right: Operand) -> Option<bool> {
        let (left, right) = (self.get(left)?, self.operand(right)?);
        if ty == Scalar::Pointer {
            let is_equality = matches!(op, Comparison::Equal | Comparison::NotEqual);
            let tests_null = is_equality && (left == 0 || right == 0);
            require(tests_null || Address::of(left).object == Address::of(right).object)?;
            let pointer = left.max(right);
            require(pointer == 0 || self.objects.get(Address::of(pointer).object)?.alive)?;
        }
        Some(arith::compare(op, ty, left, right))
    }

    #[inline(always)]
    fn read(&self, ty: Scalar, address: u64) -> Option<u64> {
        let Address { object, offset } = Address::of(address);
        self.objects.get(object)?.read(offset as usize, ty)
    }

    #[inline(always)]
    fn load(&mut self, ty: Scalar, to: Cell, address: u64) -> Option<()> {
        self.set(to, self.read(ty, address)?)
    }

    #[inline(always)]
    fn store(&mut self, ty: Scalar, value: Cell, address: Operand) -> Option<()> {
        let (bits, Address { object, offset }) =
            (self.get(value)?, Address::of(self.operand(address)?));
        self.objects
            .get_mut(object)?
            .write(offset as usize, ty, bits)
    }

    #[inline(always)]
    fn branch(&mut self, op: Comparison, left: Cell, right: Operand, edge: Edge) -> Option<()> {
        self.jump_if(self.compare(op, Scalar::LONG, left, right)?, edge)
    }

    #[inline(always)]
    fn branch_on(
        &mut self,
        op: impl Fn(i32, i32) -> Option<i32>,
        [a, b, c]: [Cell; 3],
        test: Test,
        edge: Edge,
    ) -> Option<()> {
        let left = op(self.get(a)? as i32, self.get(b)? as i32)?;
        self.jump_if(test.holds(left as u64, self.get(c)?), edge)
    }

    #[inline(always)]
    fn jump_if(&mut self, is_taken: bool, edge: Edge) -> Option<()> {
        if !is_taken {
            return Some(());
        }
        let fuel = self.fuel.wrapping_sub(edge.cost.into());
        require(fuel >= 0)?;
        (self.rest, self.fuel) = (self.ops.get(edge.op as usize..)?.iter(), fuel);
        Some(())
    }

    #[inline(always)]
    fn recall(&mut self, call: DirectCall) -> Option<()> {
        let key = Key::of(
            self.cells
                .get(call.first.into()..)?
                .get(..call.count.into())?,
        )?;
        let entry = self
            .functions
            .get(call.callee.index())?
            .memo
            .as_ref()?
            .get(key)?;
        *self.skipped = self.skipped.saturating_add(entry.cost);
        match call.result {
            Some(cell) => self.set(cell, entry.result),
            None => Some(()),
        }
    }
}

#[inline(always)]
fn require(holds: bool) -> Option<()> {
    holds.then_some(())
}
