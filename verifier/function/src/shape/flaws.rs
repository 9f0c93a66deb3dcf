//! Finds how the heap after one call violates the required shape.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use proofmark_interp::{Machine, Storage};
use proofmark_ir::{Comparison, Scalar, arith};

use super::drawing::Names;
use super::{Fact, Inspector};
use crate::call::CompletedCall;
use crate::result::number;
use crate::{Argument, Field, Kind, Node, Shape};

#[derive(Clone, Debug, PartialEq)]
pub struct Flaw {
    /// The requirement that is violated, as one word.
    pub broken: &'static str,
    pub message: String,
}

struct Heap<'h> {
    machine: &'h Machine<'h>,
    names: &'h Names<'h>,
    arguments: &'h [Argument],
}

type Checked<T = ()> = Result<T, Flaw>;

fn flaw<T>(broken: &'static str, message: String) -> Checked<T> {
    Err(Flaw { broken, message })
}

/// The nodes reachable from `root`: a list in order, or a tree in in-order. `child` follows a
/// node's link 0 or 1.
fn in_order<T: Copy>(
    root: Option<T>,
    node: &Node,
    mut child: impl FnMut(T, usize) -> Checked<Option<T>>,
) -> Checked<Vec<T>> {
    let (mut order, mut above, mut next) = (Vec::new(), Vec::new(), root);
    loop {
        while let Some(current) = next {
            above.push(current);
            next = if node.shape == Shape::Tree {
                child(current, 0)?
            } else {
                None
            };
        }
        let Some(current) = above.pop() else {
            return Ok(order);
        };
        order.push(current);
        next = child(current, node.children() - 1)?;
    }
}

impl Inspector<'_> {
    /// The first flaw in a call whose result could be read.
    pub(super) fn flaw(
        &self,
        machine: &Machine,
        names: &Names,
        called: &CompletedCall,
    ) -> Option<Flaw> {
        let heap = Heap {
            machine,
            names,
            arguments: &called.arguments,
        };
        self.examine(&heap, called).err()
    }

    fn examine(&self, heap: &Heap, CompletedCall { post_state, .. }: &CompletedCall) -> Checked {
        let (mut lists, mut freed) = (Vec::new(), Vec::new());
        match self.interface.result.as_ref().and_then(Kind::node) {
            Some(node) => lists.push(heap.walk(post_state.returned, node)?),
            None => {
                for (position, node) in self.interface.node_arguments() {
                    match heap.machine.is_dead(post_state.passed[position]) {
                        true => freed.push(position),
                        false => lists.push(heap.walk(post_state.passed[position], node)?),
                    }
                }
            }
        }
        let (order, kept) = (
            lists.concat(),
            lists.iter().flatten().copied().collect::<BTreeSet<_>>(),
        );
        // A new block that is reachable from a global may not be a node, whatever its size.
        let stored = LazyCell::new(|| {
            &heap.machine.held() - &heap.names.given.iter().flatten().copied().collect()
        });
        let is_lost = |&address: &u64| {
            heap.is_block(address)
                && !kept.contains(&address)
                && address != post_state.returned
                && !stored.contains(&address)
        };
        if let Some(lost) = heap.names.nodes.keys().copied().find(is_lost) {
            return flaw(
                "leak",
                format!(
                    "{} is lost: it is neither freed nor in the result",
                    heap.name(lost)
                ),
            );
        }
        for position in freed {
            if let Some(&left) = heap.names.given[position]
                .iter()
                .find(|address| kept.contains(address))
            {
                let argument = &self.interface.parameters[position].name;
                return flaw(
                    "freed",
                    format!(
                        "the first node of {argument} is freed, but not {}",
                        heap.name(left)
                    ),
                );
            }
        }
        self.facts.iter().try_for_each(|fact| match fact {
            Fact::SameNodes => heap.has_same_nodes("same_nodes", &kept),
            Fact::Reversed => heap
                .has_same_nodes("reversed", &kept)
                .and_then(|()| heap.is_reversed(self, &order)),
            Fact::Sorted(field) => lists
                .iter()
                .try_for_each(|list| heap.is_sorted(list, field)),
            Fact::Unchanged => heap.is_unchanged(self),
            Fact::VisitsAll(field) => {
                match order.iter().find(|&&address| heap.is_zero(address, field)) {
                    Some(&missed) => flaw(
                        "visits_all",
                        format!(
                            "`visits_all` is false: {} of {} is 0",
                            field.name,
                            heap.name(missed)
                        ),
                    ),
                    None => Ok(()),
                }
            }
            Fact::Terminates => Ok(()),
        })
    }
}

impl Heap<'_> {
    fn name(&self, pointer: u64) -> String {
        self.names.of(self.machine, pointer)
    }

    fn read(&self, address: u64, field: &Field) -> u64 {
        self.machine
            .peek(address + field.offset, field.ty)
            .unwrap_or(0)
    }

    fn is_zero(&self, address: u64, field: &Field) -> bool {
        arith::compare(Comparison::Equal, field.ty, self.read(address, field), 0)
    }

    /// Whether it is the start of a block that is not freed.
    fn is_block(&self, pointer: u64) -> bool {
        self.machine
            .allocation(pointer)
            .is_some_and(|(object, offset)| {
                matches!(object.storage, Storage::Heap(_)) && object.size.is_some() && offset == 0
            })
    }

    fn walk(&self, root: u64, node: &Node) -> Checked<Vec<u64>> {
        let mut seen = BTreeSet::new();
        let mut enter = |from: u64, address: u64| {
            let prev = || self.read(address, &node.links[1]);
            match address {
                0 => Ok(None),
                _ if !self.is_block(address) => flaw(
                    "shape",
                    format!(
                        "the result holds {}, which malloc did not give",
                        self.name(address)
                    ),
                ),
                _ if !seen.insert(address) => {
                    let kind = if node.shape == Shape::Tree {
                        "tree"
                    } else {
                        "list"
                    };
                    flaw(
                        "shape",
                        format!(
                            "the result is no {kind}: {} leads to {} again",
                            self.name(from),
                            self.name(address)
                        ),
                    )
                }
                _ if node.shape == Shape::Dlist && prev() != from => {
                    let [own, wrong, right] =
                        [address, prev(), from].map(|pointer| self.name(pointer));
                    flaw(
                        "shape",
                        format!(
                            "{} of {own} is {wrong}, and not {right}",
                            node.links[1].name
                        ),
                    )
                }
                _ => Ok(Some(address)),
            }
        };
        in_order(enter(0, root)?, node, |from, side| {
            enter(from, self.read(from, &node.links[side]))
        })
    }

    fn has_same_nodes(&self, fact: &'static str, kept: &BTreeSet<u64>) -> Checked {
        let given: BTreeSet<_> = self.names.given.iter().flatten().copied().collect();
        match (
            given.difference(kept).next(),
            kept.difference(&given).next(),
        ) {
            (Some(&freed), _) => flaw(
                fact,
                format!("`{fact}` is false: {} is freed", self.name(freed)),
            ),
            (_, Some(&new)) => flaw(
                fact,
                format!(
                    "`{fact}` is false: the result holds {}, which is new",
                    self.name(new)
                ),
            ),
            _ => Ok(()),
        }
    }

    /// Each argument that has nodes, with their struct and addresses.
    fn given<'s>(
        &'s self,
        inspector: &'s Inspector,
    ) -> impl Iterator<Item = (&'s Node, &'s [crate::NodeValue], &'s [u64])> {
        inspector
            .interface
            .node_arguments()
            .filter_map(|(position, node)| match &self.arguments[position] {
                Argument::Nodes(values) => {
                    Some((node, &values[..], &self.names.given[position][..]))
                }
                _ => None,
            })
    }

    fn is_reversed(&self, inspector: &Inspector, order: &[u64]) -> Checked {
        let mut began = Vec::new();
        for (node, values, addresses) in self.given(inspector) {
            let indices = in_order((!values.is_empty()).then_some(0), node, |index, side| {
                Ok(values[index].links[side])
            })?;
            began.extend(indices.into_iter().map(|index| addresses[index]));
        }
        match order
            .iter()
            .zip(began.iter().rev())
            .find(|(actual, wanted)| actual != wanted)
        {
            Some((&actual, &wanted)) => flaw(
                "reversed",
                format!(
                    "`reversed` is false: {} stands where {} belongs",
                    self.name(actual),
                    self.name(wanted)
                ),
            ),
            None => Ok(()),
        }
    }

    fn is_sorted(&self, list: &[u64], field: &Field) -> Checked {
        let key = |address| self.read(address, field);
        let shown = |address| {
            format!(
                "{} ({} = {})",
                self.name(address),
                field.name,
                number(field.ty, key(address))
            )
        };
        match list
            .windows(2)
            .find(|pair| arith::compare(Comparison::Greater, field.ty, key(pair[0]), key(pair[1])))
        {
            Some(pair) => flaw(
                "sorted",
                format!(
                    "`sorted` is false: {} comes before {}",
                    shown(pair[0]),
                    shown(pair[1])
                ),
            ),
            None => Ok(()),
        }
    }

    fn is_unchanged(&self, inspector: &Inspector) -> Checked {
        for (node, values, addresses) in self.given(inspector) {
            for (value, &address) in values.iter().zip(addresses) {
                for (link, old) in node.links.iter().zip(value.links) {
                    let (own, old) = (self.name(address), old.map_or(0, |index| addresses[index]));
                    let change = match self.machine.peek(address + link.offset, Scalar::Pointer) {
                        Some(new) if new == old => continue,
                        Some(new) => format!(
                            "{} of {own} was {}, and is {}",
                            link.name,
                            self.name(old),
                            self.name(new)
                        ),
                        None => format!("{own} is freed"),
                    };
                    return flaw("unchanged", format!("`unchanged` is false: {change}"));
                }
            }
        }
        Ok(())
    }
}
