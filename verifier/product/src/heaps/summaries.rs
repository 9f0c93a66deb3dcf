//! Unfolding a node of a summary, and folding nodes into summaries. Both happen in all runs at once.
//!
//! Unfolding splits into every case that the summary stands for. Folding only forgets: it turns two nodes with equal
//! numbers into a segment, and joins two segments that follow each other in both programs. Which nodes are folded is a
//! matter of precision alone.

use std::collections::BTreeMap;

use proofmark_function::{Node, Shape};
use proofmark_ir::Scalar;

use super::machine::{Machine, Step};
use super::matching::Matching;
use super::state::{Block, Object, PROGRAMS, Run, Summary, Value};

/// A node that was unfolded.
pub(super) struct Unfolded {
    pub fields: Vec<Value>,
    /// The ids of the summaries that hang from it.
    pub children: Vec<usize>,
}

/// How the objects of one run are referred to.
struct References {
    /// Whether a variable points to each.
    is_named: Vec<bool>,
    /// Every value of the run.
    values: Vec<Value>,
}

impl Summary {
    /// A whole list or tree.
    pub fn whole(id: usize) -> Self {
        Self {
            id,
            hole: None,
            back: Value::Null,
            is_original: false,
            is_poisoned: false,
        }
    }
}

/// The back link of a node whose predecessor is `before`.
fn back_link(node: &Node, before: Value) -> Value {
    match node.shape {
        Shape::Dlist => before,
        Shape::List | Shape::Tree => Value::Null,
    }
}

impl Run {
    fn summary_at(&self, index: usize) -> Option<Summary> {
        match self.objects[index] {
            Object::Summary(summary) => Some(summary),
            _ => None,
        }
    }

    fn find(&self, id: usize) -> Option<usize> {
        (0..self.objects.len()).find(|&index| self.summary_at(index).is_some_and(|it| it.id == id))
    }

    /// Redirects the pointers to the last node of the summary `id` to `last`, and returns it with its index.
    fn open(&mut self, id: usize, last: impl Fn(usize) -> Value) -> Option<(usize, Summary)> {
        let index = self.find(id)?;
        self.replace(Value::Last(index), last(index));
        Some((index, self.summary_at(index)?))
    }

    /// Makes the back links to a node, which is now a segment, point to that segment's last node.
    fn redirect_back_links(&mut self, index: usize, node: &Node) {
        for object in &mut self.objects {
            let back = match object {
                Object::Block(block) => block
                    .cells
                    .get_mut(&node.links[1].offset)
                    .map(|it| &mut it.1),
                Object::Summary(summary) => Some(&mut summary.back),
                Object::Promise => None,
            };
            if let Some(back) = back.filter(|back| **back == Value::Pointer(index, 0)) {
                *back = Value::Last(index);
            }
        }
    }
}

impl References {
    fn of(run: &mut Run) -> Self {
        run.collect_garbage();
        let mut values: Vec<_> = run.roots().map(|value| *value).collect();
        let (locals, others): (Vec<_>, Vec<_>) = (run.objects.iter())
            .partition(|object| matches!(object, Object::Block(block) if !block.is_on_heap));
        values.extend(locals.into_iter().flat_map(Object::values));
        let mut is_named = vec![false; run.objects.len()];
        (values.iter().filter_map(|it| it.object())).for_each(|index| is_named[index] = true);
        values.extend(others.into_iter().flat_map(Object::values));
        Self { is_named, values }
    }

    /// How many pointers lead to an object, or to the first node of a summary.
    fn to_first(&self, index: usize) -> usize {
        let leads_there = |value: &&Value| matches!(value, Value::Pointer(to, _) if *to == index);
        self.values.iter().filter(leads_there).count()
    }

    fn to_last(&self, index: usize) -> usize {
        (self.values.iter().filter(|it| **it == Value::Last(index))).count()
    }
}

impl Machine<'_, '_> {
    /// Makes the first node of a summary explicit, or its last one. `None` in the case that the summary is empty.
    pub fn unfold(&mut self, summary: Summary, is_last: bool) -> Step<Option<Unfolded>> {
        if summary.is_poisoned {
            return self.alarm("a node with a number that may have overflowed");
        }
        self.has_progressed |= summary.is_original;
        let id = match (summary.hole, self.either()?) {
            (None, true) => {
                for run in &mut self.state.runs {
                    if let Some(index) = run.find(summary.id) {
                        run.replace(Value::Pointer(index, 0), Value::Null);
                    }
                }
                return Ok(None);
            }
            (Some(_), true) => self.split(summary.id)[usize::from(is_last)],
            (_, false) => summary.id,
        };
        let is_hole_right =
            summary.hole.is_some() && self.node().children() == 2 && self.either()?;
        Ok(Some(self.materialize(id, is_hole_right.into())))
    }

    /// Splits a segment into two, and returns their ids.
    fn split(&mut self, id: usize) -> [usize; 2] {
        let (ids, node) = ([self.new_id(), self.new_id()], self.node());
        for run in &mut self.state.runs {
            let second = run.objects.len();
            if let Some((first, old)) = run.open(id, |_| Value::Last(second)) {
                let hole = Some(run.add(Object::Summary(Summary {
                    id: ids[1],
                    back: back_link(node, Value::Last(first)),
                    ..old
                })));
                let id = ids[0];
                run.objects[first] = Object::Summary(Summary { id, hole, ..old });
            }
        }
        ids
    }

    /// Turns a summary into one node. A whole list or tree hangs from each link, other than a segment's hole.
    fn materialize(&mut self, id: usize, hole_link: usize) -> Unfolded {
        let node = self.node();
        let fields: Vec<_> = node.fields.iter().map(|it| self.arbitrary(it.ty)).collect();
        let children: Vec<_> = (0..node.children()).map(|_| self.new_id()).collect();
        for run in &mut self.state.runs {
            let Some((index, old)) = run.open(id, |index| Value::Pointer(index, 0)) else {
                continue;
            };
            let mut members = fields.clone();
            for (link, &child) in children.iter().enumerate() {
                members.push(match old.hole {
                    Some(hole) if link == hole_link => hole,
                    _ => run.add(Object::Summary(Summary {
                        back: back_link(node, Value::Pointer(index, 0)),
                        is_original: old.is_original,
                        ..Summary::whole(child)
                    })),
                });
            }
            members.extend((node.shape == Shape::Dlist).then_some(old.back));
            let cells: BTreeMap<u64, (Scalar, Value)> = (node.members().zip(members))
                .map(|(member, value)| (member.offset, (member.ty, value)))
                .collect();
            run.objects[index] = Object::Block(Block {
                size: node.size,
                is_on_heap: true,
                is_zeroed: false,
                cells,
            });
        }
        Unfolded { fields, children }
    }

    /// Folds the nodes that no variable names, as far as both programs have them alike.
    pub fn fold(&mut self) -> Step {
        while self.fold_once()? {}
        Ok(())
    }

    fn fold_once(&mut self) -> Step<bool> {
        let references = PROGRAMS.map(|side| References::of(&mut self.state.runs[side]));
        let [left, right] = references.each_ref().map(|it| &it.is_named);
        self.path.spend(5 + 2 * (left.len() + right.len()) as u64)?;
        for [a, b] in (0..left.len()).flat_map(|a| (0..right.len()).map(move |b| [a, b])) {
            if self.join([a, b], &references).is_some()
                || !left[a] && !right[b] && self.summarize([a, b], &references)?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Turns two nodes into a segment, if their numbers are equal. In a tree, the segment takes in one subtree.
    fn summarize(&mut self, pair: [usize; 2], references: &[References; 2]) -> Step<bool> {
        let node = self.node();
        for hole in 0..node.children() {
            let mut matching = Matching::new(&self.state, node);
            let Some(links) = matching.nodes(pair) else {
                break;
            };
            let is_private = |pair: &[usize; 2]| {
                (PROGRAMS.iter()).all(|&side| references[side].to_first(pair[side]) == 1)
            };
            if node.shape == Shape::Tree
                && !(matching.structures(links[1 - hole]) && matching.pairs.iter().all(is_private))
                || !self.path.entails(matching.equal)?
            {
                continue;
            }
            let (is_poisoned, id) = (matching.is_poisoned, self.new_id());
            for side in PROGRAMS {
                let run = &mut self.state.runs[side];
                run.objects[pair[side]] = Object::Summary(Summary {
                    hole: Some(links[hole][side]),
                    back: back_link(node, links[links.len() - 1][side]),
                    is_poisoned,
                    ..Summary::whole(id)
                });
                if node.shape == Shape::Dlist {
                    run.redirect_back_links(pair[side], node);
                }
            }
            return Ok(true);
        }
        Ok(false)
    }

    /// Joins two segments with those that follow them, if nothing else points to where they meet.
    fn join(&mut self, pair: [usize; 2], references: &[References; 2]) -> Option<()> {
        let node = self.node();
        let [expected, actual] = PROGRAMS.map(|side| {
            let (run, index, references) = (&self.state.runs[side], pair[side], &references[side]);
            let first = run.summary_at(index)?;
            let Value::Pointer(next, 0) = first.hole? else {
                return None;
            };
            let second = run.summary_at(next).filter(|it| it.hole.is_some())?;
            let meet = next != index
                && references.to_first(next) == 1
                && references.to_last(index) == usize::from(node.shape == Shape::Dlist)
                && second.back == back_link(node, Value::Last(index));
            meet.then_some((first, next, second))
        });
        let parts = [expected?, actual?];
        if parts[0].0.id != parts[1].0.id || parts[0].2.id != parts[1].2.id {
            return None;
        }
        let id = self.new_id();
        for (side, (first, next, second)) in parts.into_iter().enumerate() {
            let run = &mut self.state.runs[side];
            run.objects[pair[side]] = Object::Summary(Summary {
                id,
                hole: second.hole,
                is_poisoned: first.is_poisoned || second.is_poisoned,
                ..first
            });
            run.replace(Value::Last(next), Value::Last(pair[side]));
        }
        Some(())
    }
}
