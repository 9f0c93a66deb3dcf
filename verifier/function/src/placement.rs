//! Places the arguments of a call in the interpreter's memory.
//!
//! An array or a string becomes an object of exactly its size that cannot be freed, and a node
//! becomes a heap block. The interpreter thus detects overruns, invalid frees and leaks in the
//! usual way.

use proofmark_interp::{Machine, Step, Storage};
use proofmark_ir::At;

use crate::{Argument, Interface, Kind, Parameter};

/// Allocates the arguments in a machine's memory, and returns the values to pass to the function.
pub(crate) fn place<'p>(
    machine: &mut Machine<'p>,
    interface: &Interface,
    arguments: &[Argument],
    names: impl Iterator<Item = &'p str>,
    at: At,
) -> Step<Vec<u64>> {
    let place = |((parameter, argument), name): ((&Parameter, &Argument), &'p str)| match (
        &parameter.kind,
        argument,
    ) {
        (_, Argument::Number(bits)) => Ok(*bits),
        (&Kind::Array { element, .. }, Argument::Array(elements)) => {
            let address = machine.allocate(
                name,
                Storage::Static,
                element.size() * elements.len() as u64,
                true,
            )?;
            for (index, &bits) in (0..).zip(elements) {
                machine.write(address + index * element.size(), element, bits, at)?;
            }
            Ok(address)
        }
        (_, Argument::String(bytes)) => {
            let address = machine.allocate(name, Storage::Static, bytes.len() as u64 + 1, true)?;
            machine.write_bytes(address, bytes, at).map(|()| address)
        }
        (Kind::Nodes(node), Argument::Nodes(nodes)) => {
            let blocks = nodes
                .iter()
                .map(|_| machine.allocate(name, Storage::Heap(at), node.size, true));
            let addresses = blocks.collect::<Step<Vec<_>>>()?;
            for (address, value) in addresses.iter().zip(nodes) {
                let links = value
                    .links
                    .map(|link| link.map_or(0, |index| addresses[index]));
                for (member, &bits) in node.members().zip(value.fields.iter().chain(&links)) {
                    machine.write(address + member.offset, member.ty, bits, at)?;
                }
            }
            Ok(addresses.first().copied().unwrap_or(0))
        }
        _ => unreachable!("an argument is of its parameter's kind"),
    };
    interface
        .parameters
        .iter()
        .zip(arguments)
        .zip(names)
        .map(place)
        .collect()
}
