//! Places the arguments of a call in the interpreter's memory, and makes the call.
//!
//! An array, a row, a struct or a string becomes an object of exactly its size that cannot be freed, and a node becomes
//! a heap block. The interpreter thus detects overruns, invalid frees and leaks in the usual way.

use proofmark_interp::{Machine, Step, Storage};
use proofmark_ir::{At, FunctionId, Scalar};

use crate::{Argument, Element, Interface, Kind, Layout, Node, NodeValue};

/// Allocates the arguments in a machine's memory, and returns the values to pass to the function.
pub(crate) fn place<'p>(
    machine: &mut Machine<'p>,
    interface: &Interface,
    arguments: &[Argument],
    names: impl Iterator<Item = &'p str>,
    at: At,
) -> Step<Vec<u64>> {
    let mut placer = Placer { machine, at };
    (interface.parameters.iter().zip(arguments).zip(names))
        .map(|((parameter, argument), name)| placer.argument(name, &parameter.kind, argument))
        .collect()
}

impl Interface {
    /// Calls the function on placed arguments. It returns the address of a struct, -1, 0 or 1 for a sign, and 0 for
    /// `void`.
    pub(crate) fn call_placed(
        &self,
        machine: &mut Machine,
        function: FunctionId,
        passed: &[u64],
    ) -> Step<u64> {
        if let Some(Kind::Struct { element, .. }) = &self.result
            && self.returns_a_struct()
        {
            let result = machine.allocate("the result", Storage::Static, element.size(), false)?;
            machine.call(function, &[&[result], passed].concat())?;
            return Ok(result);
        }
        let bits = machine.call(function, passed)?.unwrap_or(0);
        Ok(match self.result {
            Some(Kind::Sign(Scalar::Int(int))) => int.value(bits).signum() as u64,
            _ => bits,
        })
    }
}

struct Placer<'m, 'p> {
    machine: &'m mut Machine<'p>,
    at: At,
}

impl<'p> Placer<'_, 'p> {
    fn argument(&mut self, name: &'p str, kind: &Kind, argument: &Argument) -> Step<u64> {
        match (kind.present(), argument) {
            (_, Argument::Null) => Ok(0),
            (_, Argument::Number(bits)) => Ok(*bits),
            (_, Argument::Array(numbers)) if let Some(element) = kind.element() => {
                self.array(name, &element, numbers)
            }
            (_, Argument::String(bytes)) => {
                let size = bytes.len() as u64 + 1;
                let address = self.machine.allocate(name, Storage::Static, size, true)?;
                (self.machine.write_bytes(address, bytes, self.at)).map(|()| address)
            }
            (
                &Kind::Matrix {
                    element, layout, ..
                },
                Argument::Rows(rows),
            ) if layout != Layout::Rows => {
                let [height, width] = layout.capacity(rows.len(), argument.columns());
                let stride = width as u64 * element.size();
                let size = stride.saturating_mul(height as u64);
                let address = self.machine.allocate(name, Storage::Static, size, false)?;
                for (index, row) in (0..).zip(rows) {
                    let start = address + index * stride;
                    self.fill(start, &Element::Number(element), row.numbers())?;
                }
                Ok(address)
            }
            (inner, Argument::Rows(rows)) => {
                let (row_name, end) = match inner {
                    Kind::Strings { .. } => ("one of the strings", Some(Ok(0))),
                    _ => ("a row of the matrix", None),
                };
                let pointers = rows.iter().map(|row| self.argument(row_name, kind, row));
                let pointers = pointers.chain(end).collect::<Step<Vec<_>>>()?;
                self.array(name, &Element::Number(Scalar::Pointer), &pointers)
            }
            (Kind::Nodes(node), Argument::Nodes(nodes)) => self.nodes(name, node, nodes),
            _ => unreachable!("an argument is of its parameter's kind"),
        }
    }

    fn array(&mut self, name: &'p str, element: &Element, numbers: &[u64]) -> Step<u64> {
        let size = element.size() * (numbers.len() / element.width()) as u64;
        let address = self.machine.allocate(name, Storage::Static, size, true)?;
        self.fill(address, element, numbers).map(|()| address)
    }

    fn fill(&mut self, address: u64, element: &Element, numbers: &[u64]) -> Step<()> {
        (numbers.iter().zip(element.places())).try_for_each(|(&bits, (offset, ty))| {
            self.machine.write(address + offset, ty, bits, self.at)
        })
    }

    fn nodes(&mut self, name: &'p str, node: &Node, nodes: &[NodeValue]) -> Step<u64> {
        let Self { machine, at } = self;
        let blocks = nodes
            .iter()
            .map(|_| machine.allocate(name, Storage::Heap(*at), node.size, true));
        let addresses = blocks.collect::<Step<Vec<_>>>()?;
        for (address, value) in addresses.iter().zip(nodes) {
            let links = value
                .links
                .map(|link| link.map_or(0, |index| addresses[index]));
            for (member, &bits) in node.members().zip(value.fields.iter().chain(&links)) {
                machine.write(address + member.offset, member.ty, bits, *at)?;
            }
        }
        Ok(addresses.first().copied().unwrap_or(0))
    }
}
