//! Bounds the numbers that `requires` may admit, by interval analysis and bisection.
//!
//! The result is an over-approximation: a set of arguments is ruled out only if, for all of them,
//! every path through `requires` returns 0 or is undefined. Loads, float arithmetic and calls other
//! than `abs` and `labs` are treated as giving any value.

use proofmark_ir::{
    Binary, Callee, Comparison, Exit, Expr, Function, Instruction, Int, Library, Program, Scalar,
    Unary, arith,
};

use crate::rank::{Span, rank, span_of, unrank};
use crate::{Clause, Interface};

/// The limits on blocks in one interval run, and on such runs in one search. Past either limit,
/// every value is assumed to be possible.
const BLOCKS: usize = 1000;
const RUNS: u32 = 400;
const NARROWING_ROUNDS: usize = 3;

/// An interval for each numeric parameter.
#[derive(Clone)]
pub(crate) struct Bounds<'p> {
    requires: &'p Function,
    pub spans: Vec<Option<Span>>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Direction {
    Up,
    Down,
}

impl<'p> Bounds<'p> {
    /// Computes bounds that contain every admitted input. `None` means that no input is admitted.
    pub fn of(interface: &Interface, contract: &'p Program) -> Option<Self> {
        let kinds = interface.parameters.iter().map(|parameter| &parameter.kind);
        let mut bounds = Self {
            requires: contract.function(Clause::Requires.find(contract)?),
            spans: kinds
                .map(|kind| (!kind.is_pointer()).then(|| span_of(kind.scalar())))
                .collect(),
        };
        for _ in 0..NARROWING_ROUNDS {
            for position in bounds.numbers() {
                bounds.narrow(position)?;
            }
        }
        Some(bounds)
    }

    /// The positions of the parameters that are numbers.
    pub fn numbers(&self) -> Vec<usize> {
        (0..self.spans.len())
            .filter(|&position| self.spans[position].is_some())
            .collect()
    }

    /// Trims impossible values from both ends of a parameter's span. Returns `None` if no value is
    /// left.
    pub fn narrow(&mut self, position: usize) -> Option<Span> {
        let span = self.spans[position]?;
        let least = self.first(position, span, Direction::Up)?;
        let greatest = self.first(position, (least, span.1), Direction::Down)?;
        self.spans[position] = Some((least, greatest));
        self.spans[position]
    }

    /// The first value of `within`, in this direction, that cannot be ruled out.
    pub fn first(&self, position: usize, within: Span, direction: Direction) -> Option<i128> {
        let (mut spans, mut pending, mut runs) = (self.spans.clone(), vec![within], 0);
        let mut possible = |span| {
            spans[position] = Some(span);
            runs += 1;
            runs > RUNS || self.possible(&spans)
        };
        while let Some((least, greatest)) = pending.pop() {
            if least > greatest || !possible((least, greatest)) {
                continue;
            }
            let near = if direction == Direction::Up {
                least
            } else {
                greatest
            };
            if least == greatest || possible((near, near)) {
                return Some(near);
            }
            let middle = least + (greatest - least) / 2;
            let (lower, upper) = ((least, middle), (middle + 1, greatest));
            pending.extend(if direction == Direction::Up {
                [upper, lower]
            } else {
                [lower, upper]
            });
        }
        None
    }

    fn possible(&self, spans: &[Option<Span>]) -> bool {
        let mut registers = vec![None; self.requires.registers.len()];
        for (register, span) in self.requires.parameters.iter().zip(spans) {
            registers[register.index()] = *span;
        }
        let mut paths = vec![(0, registers)];
        for _ in 0..BLOCKS {
            let Some((block, mut registers)) = paths.pop() else {
                return false;
            };
            let block = &self.requires.blocks[block];
            for instruction in &block.instructions {
                if let Some(register) = instruction.target() {
                    registers[register.index()] = assigned(instruction, &registers);
                }
            }
            let operand = block
                .exit
                .operand()
                .and_then(|operand| evaluate(operand, &registers));
            let may_hold = operand != Some((0, 0));
            let may_fail = operand.is_none_or(|(least, greatest)| least <= 0 && 0 <= greatest);
            match block.exit {
                Exit::Jump(next) => paths.push((next.index(), registers)),
                Exit::Branch {
                    then, otherwise, ..
                } => {
                    paths.extend(may_fail.then(|| (otherwise.index(), registers.clone())));
                    paths.extend(may_hold.then_some((then.index(), registers)));
                }
                Exit::Return { .. } | Exit::Unsupported(_) if may_hold => return true,
                Exit::Return { .. } | Exit::Unsupported(_) => {}
            }
        }
        true
    }
}

fn assigned(instruction: &Instruction, registers: &[Option<Span>]) -> Option<Span> {
    match instruction {
        Instruction::Assign { value, .. } => evaluate(value, registers),
        Instruction::Call(call) => match (&call.callee, &call.arguments[..]) {
            (Expr::Function(Callee::Library(Library::Abs | Library::Labs)), [argument]) => {
                let (least, greatest) = evaluate(&argument.value, registers)?;
                Some((least.max(-greatest).max(0), greatest.max(-least)))
            }
            _ => None,
        },
        _ => None,
    }
}

/// The interval of an expression. `None` means any value, including a pointer or a non-finite
/// float.
fn evaluate(expr: &Expr, registers: &[Option<Span>]) -> Option<Span> {
    let of = |operand: &Expr| evaluate(operand, registers);
    match expr {
        Expr::Constant(Scalar::Pointer, _) => None,
        &Expr::Constant(ty, bits) => within(ty, (rank(ty, bits), rank(ty, bits))),
        Expr::Register(register, _) => registers[register.index()],
        Expr::Unary {
            op: Unary::Negate,
            ty,
            operand,
            ..
        } => {
            let (least, greatest) = of(operand)?;
            within(*ty, (-greatest, -least))
        }
        Expr::Binary {
            op,
            ty: Scalar::Int(int),
            left,
            right,
            ..
        } => binary(*op, *int, of(left)?, of(right)?),
        Expr::Compare {
            op, left, right, ..
        } => Some(compare(*op, of(left)?, of(right)?)),
        Expr::Convert {
            from, to, operand, ..
        } => {
            let (least, greatest) = of(operand)?;
            // Rounding is monotone, so it is enough to convert the two ends.
            let convert = |value: i128| match (*from, *to) {
                (Scalar::Int(_), Scalar::Int(_)) => Some(value),
                (Scalar::Int(_), Scalar::Float(float)) => {
                    Some(rank(*to, arith::to_float(value, float)))
                }
                (Scalar::Float(_), Scalar::Float(_)) => Some(rank(*to, unrank(*to, value))),
                _ => None,
            };
            within(*to, (convert(least)?, convert(greatest)?))
        }
        _ => None,
    }
}

fn within(ty: Scalar, span: Span) -> Option<Span> {
    let (least, greatest) = span_of(ty);
    (least <= span.0 && span.1 <= greatest).then_some(span)
}

fn binary(op: Binary, int: Int, left: Span, right: Span) -> Option<Span> {
    let ty = Scalar::Int(int);
    if left.0 == left.1 && right.0 == right.1 {
        let value = int.value(arith::binary(op, ty, left.0 as u64, right.0 as u64).ok()?);
        return Some((value, value));
    }
    // These are monotone in each operand, so the extremes lie at the corners.
    let apply = match op {
        Binary::Add => i128::checked_add,
        Binary::Subtract => i128::checked_sub,
        Binary::Multiply => i128::checked_mul,
        Binary::Divide if right.0 > 0 => i128::checked_div,
        _ => return None,
    };
    let corners = [
        apply(left.0, right.0)?,
        apply(left.0, right.1)?,
        apply(left.1, right.0)?,
        apply(left.1, right.1)?,
    ];
    let (least, greatest) = (*corners.iter().min()?, *corners.iter().max()?);
    if !int.is_signed() {
        return within(ty, (least, greatest));
    }
    // An input that causes a signed overflow is not admitted, so only the values that fit matter.
    let (floor, ceiling) = int.range();
    Some((least.clamp(floor, ceiling), greatest.clamp(floor, ceiling)))
}

fn compare(op: Comparison, left: Span, right: Span) -> Span {
    let (less, greater) = (left.0 < right.1, left.1 > right.0);
    let equal = left.0 <= right.1 && right.0 <= left.1;
    let (may_hold, may_fail) = match op {
        Comparison::Equal => (equal, less || greater),
        Comparison::NotEqual => (less || greater, equal),
        Comparison::Less => (less, equal || greater),
        Comparison::LessOrEqual => (less || equal, greater),
        Comparison::Greater => (greater, equal || less),
        Comparison::GreaterOrEqual => (greater || equal, less),
    };
    ((!may_fail).into(), may_hold.into())
}
