//! Bounds the numbers that `requires` may admit, by interval analysis and bisection.
//!
//! The result is an over-approximation: a set of arguments is ruled out only if, for all of them,
//! every path through `requires` returns 0 or is undefined. Float arithmetic, calls other than `abs` and `labs`, and
//! loads other than of a struct argument's members are treated as giving any value.

mod variable;

use proofmark_ir::{
    Binary, Callee, Comparison, Exit, Expr, Function, Instruction, Int, Library, Program, Scalar,
    Unary, arith,
};

use crate::rank::{Span, rank, span_of, unrank};
use crate::{Clause, Interface};
use variable::Members;
pub(crate) use variable::Variable;

/// The limits on blocks in one interval run, and on such runs in one search. Past either limit,
/// every value is assumed to be possible.
const BLOCKS: usize = 1000;
const RUNS: u32 = 400;
const NARROWING_ROUNDS: usize = 3;

/// An interval for each number among the arguments that is in no array.
#[derive(Clone)]
pub(crate) struct Bounds<'p> {
    requires: &'p Function,
    members: Members,
    pub variables: Vec<Variable>,
    pub spans: Vec<Span>,
}

/// What is known on one path through `requires`.
#[derive(Clone)]
struct Known<'a> {
    registers: Vec<Option<Span>>,
    members: &'a Members,
    spans: &'a [Span],
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Direction {
    Up,
    Down,
}

impl<'p> Bounds<'p> {
    /// Computes bounds that contain every admitted input. `None` means that no input is admitted.
    pub fn of(interface: &Interface, contract: &'p Program) -> Option<Self> {
        let requires = contract.function(Clause::Requires.find(contract)?);
        let variables = Variable::all(interface);
        let mut bounds = Self {
            requires,
            members: Members::of(interface, requires, &variables),
            spans: variables.iter().map(|it| span_of(it.ty)).collect(),
            variables,
        };
        for _ in 0..NARROWING_ROUNDS {
            for index in 0..bounds.spans.len() {
                bounds.narrow(index)?;
            }
        }
        Some(bounds)
    }

    /// Trims impossible values from both ends of a variable's span. Returns `None` if no value is left.
    pub fn narrow(&mut self, index: usize) -> Option<Span> {
        let span = self.spans[index];
        let least = self.first(index, span, Direction::Up)?;
        let greatest = self.first(index, (least, span.1), Direction::Down)?;
        self.spans[index] = (least, greatest);
        Some((least, greatest))
    }

    /// The first value of `within`, in this direction, that cannot be ruled out.
    pub fn first(&self, index: usize, within: Span, direction: Direction) -> Option<i128> {
        let (mut spans, mut pending, mut runs) = (self.spans.clone(), vec![within], 0);
        let mut possible = |span| {
            spans[index] = span;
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

    fn possible(&self, spans: &[Span]) -> bool {
        let mut known = Known {
            registers: vec![None; self.requires.registers.len()],
            members: &self.members,
            spans,
        };
        for (variable, span) in self.variables.iter().zip(spans) {
            if variable.member.is_none() {
                known.registers[self.requires.parameters[variable.position].index()] = Some(*span);
            }
        }
        let mut paths = vec![(0, known)];
        for _ in 0..BLOCKS {
            let Some((block, mut known)) = paths.pop() else {
                return false;
            };
            let block = &self.requires.blocks[block];
            for instruction in &block.instructions {
                if let Some(register) = instruction.target() {
                    known.registers[register.index()] = assigned(instruction, &known);
                }
            }
            let operand = block
                .exit
                .operand()
                .and_then(|operand| evaluate(operand, &known));
            let may_hold = operand != Some((0, 0));
            let may_fail = operand.is_none_or(|(least, greatest)| least <= 0 && 0 <= greatest);
            match block.exit {
                Exit::Jump(next) => paths.push((next.index(), known)),
                Exit::Branch {
                    then, otherwise, ..
                } => {
                    paths.extend(may_fail.then(|| (otherwise.index(), known.clone())));
                    paths.extend(may_hold.then_some((then.index(), known)));
                }
                Exit::Return { .. } | Exit::Unsupported(_) if may_hold => return true,
                Exit::Return { .. } | Exit::Unsupported(_) => {}
            }
        }
        true
    }
}

impl Interface {
    /// The position of each integer parameter, and a range that holds its value in every admitted input.
    pub fn integer_ranges(&self, contract: &Program) -> Vec<(usize, (i128, i128))> {
        let bounds = Bounds::of(self, contract);
        let all = (bounds.into_iter()).flat_map(|it| it.variables.into_iter().zip(it.spans));
        all.filter(|(variable, _)| {
            variable.member.is_none() && matches!(variable.ty, Scalar::Int(_))
        })
        .map(|(variable, span)| (variable.position, span))
        .collect()
    }
}

fn assigned(instruction: &Instruction, known: &Known) -> Option<Span> {
    match instruction {
        Instruction::Assign { value, .. } => evaluate(value, known),
        Instruction::Call(call) => match (&call.callee, &call.arguments[..]) {
            (Expr::Function(Callee::Library(Library::Abs | Library::Labs)), [argument]) => {
                let (least, greatest) = evaluate(&argument.value, known)?;
                Some((least.max(-greatest).max(0), greatest.max(-least)))
            }
            _ => None,
        },
        _ => None,
    }
}

/// The interval of an expression. `None` means any value, including a pointer or a non-finite
/// float.
fn evaluate(expr: &Expr, known: &Known) -> Option<Span> {
    let of = |operand: &Expr| evaluate(operand, known);
    match expr {
        Expr::Constant(Scalar::Pointer, _) => None,
        &Expr::Constant(ty, bits) => within(ty, (rank(ty, bits), rank(ty, bits))),
        Expr::Register(register, _) => known.registers[register.index()],
        Expr::Load { ty, address, .. } => Some(known.spans[known.members.at(address, *ty)?]),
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
