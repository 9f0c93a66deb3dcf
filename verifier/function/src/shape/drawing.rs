//! Names the nodes of a stopped run, and describes its heap for a witness.

use std::collections::BTreeMap;

use proofmark_interp::{Machine, Storage};
use proofmark_ir::Scalar;
use proofmark_model::{Arrow, Heap, HeapNode};

use super::blocks;
use crate::result::number;
use crate::{Argument, Field, Interface, Node};

const MAX_NODES: usize = 80;

/// The name of each object that is treated as a node, keyed by address.
pub(super) struct Names<'i> {
    pub nodes: BTreeMap<u64, (String, &'i Node)>,
    /// The addresses of the nodes of each argument.
    pub given: Vec<Vec<u64>>,
}

/// The pointer variables to draw: those of the active calls, and those that the caller holds.
pub(super) fn variables(machine: &Machine, held: Vec<(String, u64)>) -> Vec<(String, u64)> {
    let pointers = machine.pointers();
    let last = pointers.last().map(|&(function, ..)| function);
    let mut variables = held;
    for (function, name, bits) in pointers {
        let name = if Some(function) == last {
            name.into()
        } else {
            format!("{function}: {name}")
        };
        // For a recursive function, only the innermost call is shown.
        variables.retain(|(known, _)| *known != name);
        variables.push((name, bits));
    }
    variables
}

impl<'i> Names<'i> {
    pub fn new(interface: &'i Interface, machine: &Machine, arguments: &[Argument]) -> Self {
        let (mut blocks, mut nodes) = (blocks(machine).into_iter(), BTreeMap::new());
        let mut given = vec![Vec::new(); arguments.len()];
        for (position, node) in interface
            .node_arguments()
            .filter(|&(position, _)| position < arguments.len())
        {
            given[position] = blocks.by_ref().take(arguments[position].size()).collect();
            for &address in &given[position] {
                nodes.insert(address, (format!("#{}", nodes.len() + 1), node));
            }
        }
        let mut allocated = 0;
        let others: Vec<_> = machine
            .allocations()
            .filter(|object| !nodes.contains_key(&object.address))
            .collect();
        for (object, node) in others
            .into_iter()
            .filter_map(|object| Some((object, interface.node()?)))
        {
            let name = match object.storage {
                Storage::Heap(_) if object.size.is_none_or(|size| size == node.size) => {
                    allocated += 1;
                    format!("new#{allocated}")
                }
                Storage::Stack | Storage::Static
                    if object.size == Some(node.size) && machine.is_record(object.address) =>
                {
                    object.name.into()
                }
                _ => continue,
            };
            nodes.insert(object.address, (name, node));
        }
        Self { nodes, given }
    }

    /// Names the target of a pointer, in the format of [`Arrow::to`].
    pub fn of(&self, machine: &Machine, pointer: u64) -> String {
        let Some((object, offset)) = machine.allocation(pointer).filter(|_| pointer != 0) else {
            return if pointer == 0 { Arrow::NULL } else { "?" }.into();
        };
        match self.nodes.get(&object.address) {
            Some((name, _)) if offset == 0 => name.clone(),
            Some((name, node)) => {
                match node.members().find(|member| member.offset as i64 == offset) {
                    Some(member) => format!("&{name}->{}", member.name),
                    None => "?".into(),
                }
            }
            None if offset == 0 && object.size.is_some() && !object.name.is_empty() => {
                format!("&{}", object.name)
            }
            None => "?".into(),
        }
    }

    pub fn heap(&self, machine: &Machine, variables: Vec<(String, u64)>) -> Heap {
        let arrow = |name, pointer: Option<u64>| Arrow {
            name,
            to: pointer.map_or("?".into(), |pointer| self.of(machine, pointer)),
        };
        let shown = |(&address, (name, node)): (&u64, &(String, &Node))| {
            let is_freed = machine.is_dead(address);
            let field = |field: &Field| {
                let bits = machine.peek(address + field.offset, field.ty)?;
                Some(format!("{} = {}", field.name, number(field.ty, bits)))
            };
            let link = |link: &Field| {
                arrow(
                    link.name.clone(),
                    machine.peek(address + link.offset, Scalar::Pointer),
                )
            };
            HeapNode {
                name: name.clone(),
                is_freed,
                fields: node.fields.iter().filter_map(field).collect(),
                links: node.links.iter().filter(|_| !is_freed).map(link).collect(),
            }
        };
        Heap {
            variables: variables
                .into_iter()
                .map(|(name, pointer)| arrow(name, Some(pointer)))
                .collect(),
            nodes: self.nodes.iter().take(MAX_NODES).map(shown).collect(),
            omitted: self.nodes.len().saturating_sub(MAX_NODES),
        }
    }
}
