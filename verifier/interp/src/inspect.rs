//! Read-only inspection of a run that has stopped.

use std::collections::BTreeSet;

use proofmark_ir::{Scalar, Type};

use crate::machine::global_address;
use crate::value::Address;
use crate::{Machine, Storage};

/// An object's metadata, without its contents.
#[derive(Clone, Copy)]
pub struct Allocation<'p> {
    pub address: u64,
    pub name: &'p str,
    pub storage: Storage,
    /// `None` once it is dead.
    pub size: Option<u64>,
}

impl<'p> Machine<'p> {
    /// All objects, oldest first.
    pub fn allocations(&self) -> impl Iterator<Item = Allocation<'p>> {
        (0..self.objects.len()).filter_map(|index| Some(self.allocation(Address::start(index))?.0))
    }

    /// The object that a pointer belongs to, and its offset there.
    pub fn allocation(&self, pointer: u64) -> Option<(Allocation<'p>, i64)> {
        let Address {
            object: index,
            offset,
        } = self.address(pointer);
        let object = self.objects.get(index)?;
        let size = object.alive.then_some(object.bytes.len() as u64);
        Some((
            Allocation {
                address: Address::start(index),
                name: object.name,
                storage: object.storage,
                size,
            },
            offset,
        ))
    }

    /// The address of each object that is reachable from some variable in memory.
    pub fn held(&self) -> BTreeSet<u64> {
        let reached = self.reached(std::iter::empty()).into_iter().enumerate();
        reached
            .filter_map(|(index, is_reached)| is_reached.then_some(Address::start(index)))
            .collect()
    }

    /// Whether a global, or a local of an active call, is a struct at this address.
    pub fn is_record(&self, address: u64) -> bool {
        let globals = self
            .program
            .globals
            .iter()
            .enumerate()
            .map(|(index, global)| (global_address(index), &global.ty));
        let locals = self.frames.iter().flat_map(|frame| {
            self.slots[frame.slots..]
                .iter()
                .zip(&frame.function.slots)
                .map(|(&address, slot)| (address, &slot.ty))
        });
        globals
            .chain(locals)
            .any(|(own, ty)| own == address && matches!(ty, Type::Record(_)))
    }

    /// The student's initialized pointer variables, as (function, name, value). It lists those of
    /// the outermost call, and then those of the innermost.
    pub fn pointers(&self) -> Vec<(&'p str, &'p str, u64)> {
        let (mut pointers, depth) = (Vec::new(), self.frames.len());
        for (_, frame) in self
            .frames
            .iter()
            .enumerate()
            .filter(|&(index, _)| index == 0 || index + 1 == depth)
        {
            let function = frame.function;
            for (variable, value) in function
                .registers
                .iter()
                .zip(&self.registers[frame.registers..])
            {
                if let (Some(name), Scalar::Pointer, true) =
                    (&variable.name, variable.ty, value.is_defined())
                {
                    pointers.push((&function.name[..], &name[..], self.unconfined(value.bits)));
                }
            }
            for (slot, &address) in function.slots.iter().zip(&self.slots[frame.slots..]) {
                let value = self
                    .peek(address, Scalar::Pointer)
                    .filter(|_| slot.ty.scalar() == Some(Scalar::Pointer));
                pointers.extend(value.map(|bits| (&function.name[..], &slot.name[..], bits)));
            }
        }
        pointers
    }
}
