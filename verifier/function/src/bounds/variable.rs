//! The numbers that `requires` bounds one by one: the parameters that are numbers, and the members of a struct.

use proofmark_ir::{Expr, Function, Instruction, Register, Scalar, SlotId};

use crate::{Argument, Interface, Kind};

#[derive(Clone, Copy)]
pub(crate) struct Variable {
    /// The position of its parameter.
    pub position: usize,
    /// For a member, its index among the struct's numbers.
    pub member: Option<usize>,
    pub ty: Scalar,
}

impl Variable {
    pub(super) fn all(interface: &Interface) -> Vec<Self> {
        let mut variables = Vec::new();
        for (position, parameter) in interface.parameters.iter().enumerate() {
            let mut add = |member, ty| {
                variables.push(Self {
                    position,
                    member,
                    ty,
                })
            };
            match &parameter.kind {
                Kind::Scalar(ty) => add(None, *ty),
                Kind::Struct { element, .. } => (element.numbers().iter().enumerate())
                    .for_each(|(index, field)| add(Some(index), field.ty)),
                _ => {}
            }
        }
        variables
    }

    pub fn set(self, arguments: &mut [Argument], bits: u64) {
        match (&mut arguments[self.position], self.member) {
            (Argument::Array(numbers), Some(index)) => numbers[index] = bits,
            (argument, _) => *argument = Argument::Number(bits),
        }
    }
}

impl Kind {
    /// Whether an argument of this kind is made of [`Variable`]s.
    pub(crate) fn is_variables(&self) -> bool {
        matches!(self, Self::Scalar(_) | Self::Struct { .. })
    }
}

/// Where a struct lies: behind a parameter, or in the local copy of one that is passed by value.
#[derive(Clone, Copy, PartialEq)]
enum Base {
    Register(Register),
    Slot(SlotId),
}

/// The address and the type of each member in `requires`, with the index of its variable.
#[derive(Clone, Default)]
pub(super) struct Members(Vec<((Base, i64, Scalar), usize)>);

impl Members {
    /// There are none if `requires` may change a struct, since a load could then give any value.
    pub fn of(interface: &Interface, requires: &Function, variables: &[Variable]) -> Self {
        let mut bases: Vec<_> = (requires.parameters.iter().enumerate())
            .map(|(position, &register)| (position, Base::Register(register)))
            .collect();
        let position_of =
            |register: &Register| requires.parameters.iter().position(|it| it == register);
        for (number, block) in requires.blocks.iter().enumerate() {
            for instruction in &block.instructions {
                match instruction {
                    // The entry block copies each struct that is passed by value, once.
                    Instruction::Copy {
                        to: Expr::Slot(slot),
                        from: Expr::Register(register, _),
                        ..
                    } if number == 0
                        && bases.iter().all(|(_, base)| *base != Base::Slot(*slot))
                        && let Some(position) = position_of(register)
                        && interface.parameters[position].kind.is_struct_value() =>
                    {
                        bases.push((position, Base::Slot(*slot)))
                    }
                    Instruction::Store { .. } | Instruction::Copy { .. } => return Self::default(),
                    Instruction::Call(call)
                        if call.arguments.iter().any(|it| it.ty == Scalar::Pointer) =>
                    {
                        return Self::default();
                    }
                    _ if instruction
                        .target()
                        .is_some_and(|it| position_of(&it).is_some()) =>
                    {
                        return Self::default();
                    }
                    _ => {}
                }
            }
        }
        let mut members = Vec::new();
        for (position, base) in bases {
            let element = interface.parameters[position].kind.element();
            let numbers = element.map_or(Vec::new(), |element| element.numbers());
            for (index, variable) in variables.iter().enumerate() {
                if let Some(member) = variable.member.filter(|_| variable.position == position) {
                    members.push(((base, numbers[member].offset as i64, variable.ty), index));
                }
            }
        }
        Self(members)
    }

    /// The index of the variable that a load reads.
    pub fn at(&self, address: &Expr, ty: Scalar) -> Option<usize> {
        let (base, offset) = split(address)?;
        let found = self
            .0
            .iter()
            .find(|(place, _)| *place == (base, offset, ty));
        found.map(|(_, index)| *index)
    }
}

/// An address as a base and a constant offset.
fn split(address: &Expr) -> Option<(Base, i64)> {
    match address {
        Expr::Register(register, _) => Some((Base::Register(*register), 0)),
        Expr::Slot(slot) => Some((Base::Slot(*slot), 0)),
        Expr::Offset {
            base,
            index,
            stride,
            ..
        } if let (Expr::Constant(_, index), Expr::Constant(_, stride)) = (&**index, &**stride) => {
            let (base, offset) = split(base)?;
            Some((
                base,
                offset.checked_add((*index as i64).checked_mul(*stride as i64)?)?,
            ))
        }
        _ => None,
    }
}
