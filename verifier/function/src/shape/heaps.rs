//! Generates lists and trees to test with: all small ones, and large regular ones that overflow
//! fixed limits in a program.

use std::fmt;

use proofmark_model::Args;

use proofmark_ir::Scalar;

use crate::{Argument, Field, Interface, Kind, Node, NodeValue, Shape};

/// The largest key in a small heap. Keys start at 1, and scalar arguments range from 0 to `KEYS +
/// 1`.
const KEYS: i64 = 3;
const MAX_SMALL_NODES: usize = 8;
const SIZES: [usize; 8] = [6, 10, 18, 22, 34, 66, 102, 130];
const MAX_SIZE: usize = 1100;
/// The maximum depth of a tree. JSON parsers reject much deeper nesting.
const MAX_DEPTH: usize = 70;
/// The distance between the keys of a large heap.
const GAP: i64 = 10;

/// The links of each node, in preorder.
type Form = Vec<[Option<usize>; 2]>;

/// All inputs with up to `nodes` nodes in total, smallest first. The contract may not admit them
/// all.
pub struct SmallHeaps {
    pub inputs: Vec<Args>,
    nodes: usize,
    key: Option<String>,
}

impl fmt::Display for SmallHeaps {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "all heaps of up to {} nodes", self.nodes)?;
        if let Some(key) = &self.key {
            write!(f, " with `{key}` from 1 to {KEYS}")?;
        }
        Ok(())
    }
}

fn bits(ty: Scalar, number: i64) -> u64 {
    match ty {
        Scalar::Int(proofmark_ir::Int::Bool) => (number != 0).into(),
        Scalar::Int(int) => int.wrap(number as u64),
        Scalar::Float(float) => float.bits(number as f64),
        Scalar::Extended | Scalar::Pointer => 0,
    }
}

fn joined(left: &Form, right: &Form) -> Form {
    let starts = [1, 1 + left.len()];
    let root = [0, 1].map(|side| Some(starts[side]).filter(|_| ![left, right][side].is_empty()));
    let moved = |form: &Form, by| {
        form.iter()
            .map(|links| links.map(|link| link.map(|index| index + by)))
            .collect()
    };
    [vec![root], moved(left, starts[0]), moved(right, starts[1])].concat()
}

fn forms(shape: Shape, size: usize) -> Vec<Form> {
    if size == 0 || shape != Shape::Tree {
        return vec![spine(size, |_| 1, false)];
    }
    let with_left = |count| {
        let rights = forms(shape, size - 1 - count);
        let pairs = forms(shape, count)
            .into_iter()
            .flat_map(|left| rights.iter().map(move |right| joined(&left, right)));
        pairs.collect::<Vec<_>>()
    };
    (0..size).flat_map(with_left).collect()
}

/// A tree that is one path, which descends to `side(level)` at each level. With `has_leaves`, each
/// node on the path has a leaf on its other side.
fn spine(depth: usize, side: impl Fn(usize) -> usize, has_leaves: bool) -> Form {
    let leaf = vec![[None; 2]; has_leaves.into()];
    (0..depth)
        .rev()
        .fold(Form::new(), |below, level| match side(level) {
            0 => joined(&below, &leaf),
            _ => joined(&leaf, &below),
        })
}

fn balanced(size: usize) -> Form {
    match size {
        0 => Form::new(),
        _ => joined(&balanced(size / 2), &balanced((size - 1) / 2)),
    }
}

fn large_forms(shape: Shape, size: usize) -> Vec<Form> {
    let turns: [fn(usize) -> usize; 5] = [
        |_| 0,
        |_| 1,
        |level| level % 2,
        |level| (level == 0).into(),
        |level| (level != 0).into(),
    ];
    let spines = turns
        .iter()
        .flat_map(|side| [false, true].map(|has_leaves| spine(size, side, has_leaves)));
    match shape {
        Shape::Tree => spines
            .take(if size <= MAX_DEPTH { usize::MAX } else { 0 })
            .chain([balanced(size)])
            .collect(),
        _ => forms(shape, size),
    }
}

/// The in-order position of each node.
fn ranks(form: &Form) -> Vec<usize> {
    let (mut sizes, mut firsts) = (vec![1; form.len()], vec![0; form.len()]);
    for (index, links) in form.iter().enumerate().rev() {
        sizes[index] += links
            .iter()
            .flatten()
            .map(|&child| sizes[child])
            .sum::<usize>();
    }
    let rank = |(index, [left, right]): (usize, &[Option<usize>; 2])| {
        let own = firsts[index] + left.map_or(0, |left| sizes[left]);
        left.inspect(|&left| firsts[left] = firsts[index]);
        right.inspect(|&right| firsts[right] = own + 1);
        own
    };
    form.iter().enumerate().map(rank).collect()
}

/// The Cartesian product of the choices.
fn product<T: Clone>(choices: impl IntoIterator<Item = Vec<T>>) -> Vec<Vec<T>> {
    choices
        .into_iter()
        .fold(vec![Vec::new()], |starts, options| {
            starts
                .iter()
                .flat_map(|start| {
                    options
                        .iter()
                        .map(|option| [&start[..], std::slice::from_ref(option)].concat())
                })
                .collect()
        })
}

/// The field that varies: `key`, or else the first.
fn varied(node: &Node, key: Option<&Field>) -> usize {
    node.fields
        .iter()
        .position(|field| Some(field) == key)
        .unwrap_or(0)
}

fn filled(node: &Node, form: &Form, key: Option<&Field>, keys: &[i64], other: i64) -> Argument {
    let fields = |&own: &i64| {
        let value = |(index, field): (usize, &Field)| {
            bits(
                field.ty,
                if index == varied(node, key) {
                    own
                } else {
                    other
                },
            )
        };
        node.fields.iter().enumerate().map(value).collect()
    };
    match node.shape {
        Shape::Tree => Argument::Nodes(
            keys.iter()
                .zip(form)
                .map(|(own, &links)| NodeValue {
                    fields: fields(own),
                    links,
                })
                .collect(),
        ),
        _ => Argument::list(node, keys.iter().map(fields).collect()),
    }
}

impl Interface {
    /// Enumerates the small heaps, up to the greatest size that fits in `limit` inputs.
    pub fn small_heaps(&self, key: Option<&Field>, limit: usize) -> SmallHeaps {
        let name = self
            .node()
            .and_then(|node| node.fields.get(varied(node, key)))
            .map(|field| field.name.clone());
        let mut heaps = SmallHeaps {
            inputs: Vec::new(),
            nodes: 0,
            key: name,
        };
        for nodes in 0..=MAX_SMALL_NODES {
            let mut starts = vec![(0, Vec::new())];
            for parameter in &self.parameters {
                let extended = starts.iter().flat_map(|(used, start)| {
                    let options = small_arguments(&parameter.kind, key, nodes - used).into_iter();
                    options
                        .map(move |option| (used + option.size(), [&start[..], &[option]].concat()))
                });
                starts = extended.take(limit + 1).collect();
                if starts.len() > limit {
                    return heaps;
                }
            }
            let new = starts.iter().filter(|(used, _)| *used == nodes);
            heaps
                .inputs
                .extend(new.map(|(_, arguments)| self.encode(arguments)));
            heaps.nodes = nodes;
        }
        heaps
    }

    /// Generates the large heaps, smallest first. `hints` are a program's constants, which may be
    /// its limits.
    pub fn large_heaps<'s>(
        &'s self,
        key: Option<&'s Field>,
        hints: &[i64],
    ) -> impl Iterator<Item = Args> + 's {
        let near = hints
            .iter()
            .filter_map(|&hint| usize::try_from(hint).ok()?.checked_add(2));
        let mut sizes: Vec<_> = near
            .filter(|size| (SIZES[0]..=MAX_SIZE).contains(size))
            .chain(SIZES)
            .collect();
        sizes.sort_unstable();
        sizes.dedup();
        sizes
            .into_iter()
            .flat_map(move |size| self.of_size(key, size))
            .map(|arguments| self.encode(&arguments))
    }

    fn of_size(&self, key: Option<&Field>, size: usize) -> Vec<Vec<Argument>> {
        let (mut inputs, top) = (Vec::new(), GAP * size as i64);
        let numbers = [0, GAP, top / 2 + 1, top - 1, top, 4 * top, size as i64 - 1];
        let has_numbers = self
            .parameters
            .iter()
            .any(|parameter| matches!(parameter.kind, Kind::Scalar(_)));
        let heaps: Vec<_> = (self.parameters.iter())
            .map(|parameter| {
                parameter
                    .kind
                    .node()
                    .map_or(Vec::new(), |node| large_arguments(node, key, size))
            })
            .collect();
        for turn in 0..heaps.iter().map(Vec::len).max().unwrap_or(0).max(1) {
            for number in numbers
                .into_iter()
                .take(if has_numbers { numbers.len() } else { 1 })
            {
                let options = |(parameter, heaps): (&crate::Parameter, &Vec<Argument>)| {
                    match parameter.kind {
                        Kind::Scalar(ty) => vec![Argument::Number(bits(ty, number))],
                        Kind::Nodes(_) if self.node_arguments().count() == 2 => {
                            vec![
                                heaps[turn % heaps.len()].clone(),
                                Argument::Nodes(Vec::new()),
                            ]
                        }
                        Kind::Nodes(_) => vec![heaps[turn % heaps.len()].clone()],
                        _ => vec![Argument::empty(&parameter.kind)],
                    }
                };
                inputs.extend(product(self.parameters.iter().zip(&heaps).map(options)));
            }
        }
        inputs
    }
}

/// All small arguments of this kind that have at most `nodes` nodes.
fn small_arguments(kind: &Kind, key: Option<&Field>, nodes: usize) -> Vec<Argument> {
    let of_size = |node: &Node, size| {
        let keys = product(vec![
            (1..=if node.fields.is_empty() { 1 } else { KEYS })
                .collect();
            size
        ]);
        let forms = forms(node.shape, size);
        forms
            .iter()
            .flat_map(|form| keys.iter().map(|keys| filled(node, form, key, keys, 0)))
            .collect::<Vec<_>>()
    };
    match kind {
        Kind::Scalar(ty) => (0..=KEYS + 1)
            .map(|number| Argument::Number(bits(*ty, number)))
            .collect(),
        Kind::Nodes(node) => (0..=nodes).flat_map(|size| of_size(node, size)).collect(),
        _ => vec![Argument::empty(kind)],
    }
}

fn large_arguments(node: &Node, key: Option<&Field>, size: usize) -> Vec<Argument> {
    // The orders are: ascending, descending, minimum last, maximum first, all equal, and zigzag.
    let orders: [fn(usize, usize) -> usize; 6] = [
        |rank, _| rank,
        |rank, count| count - 1 - rank,
        |rank, count| (rank + 1) % count,
        |rank, count| (rank + count - 1) % count,
        |_, _| 0,
        |rank, count| {
            if rank % 2 == 0 {
                rank / 2
            } else {
                count - 1 - rank / 2
            }
        },
    ];
    let mut arguments = Vec::new();
    for form in large_forms(node.shape, size) {
        for order in &orders[..if node.shape == Shape::Tree {
            1
        } else {
            orders.len()
        }] {
            let keys: Vec<_> = ranks(&form)
                .into_iter()
                .map(|rank| GAP * (1 + order(rank, form.len()) as i64))
                .collect();
            arguments.extend(
                (0..node.fields.len().clamp(1, 2))
                    .map(|other| filled(node, &form, key, &keys, other as i64)),
            );
        }
    }
    arguments
}
