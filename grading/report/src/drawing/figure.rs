//! A heap as boxes and arrows. Each node stands where it stood before the call, so that the eye finds what changed.

use std::collections::BTreeMap;

use proofmark_model::{Arrow, Drawing, Heap, HeapNode};

use serde::Serialize;

use super::{children, heads_first};

/// The dimensions in pixels, for a fixed-width font.
const CHARACTER: f64 = 7.3;
const LINE: f64 = 15.0;
const GAP: f64 = 44.0;

#[derive(Serialize)]
pub(crate) struct Figure {
    title: String,
    width: i32,
    height: i32,
    boxes: Vec<NodeBox>,
    arrows: Vec<Curve>,
    /// The links, in the order of their colours.
    legend: Vec<String>,
    /// The variables that point to no node that is shown, and how many nodes are not.
    notes: Vec<String>,
}

#[derive(Serialize)]
struct NodeBox {
    frame: [i32; 4],
    is_freed: bool,
    /// The variables that point to it.
    variables: String,
    /// Its name, its fields, and the links that no arrow shows.
    lines: Vec<String>,
}

#[derive(Serialize)]
struct Curve {
    /// The line and its head, as SVG paths.
    line: String,
    head: String,
    link: usize,
    is_changed: bool,
}

type Point = (f64, f64);

/// The column and the row of each node.
struct Grid {
    is_tree: bool,
    cells: BTreeMap<String, (usize, usize)>,
    column: usize,
}

impl Grid {
    /// Each list gets a row, and each tree its own columns, in infix order.
    fn add(&mut self, heap: &Heap) {
        for index in heads_first(heap, self.is_tree) {
            let rows = self
                .cells
                .values()
                .map(|&(_, row)| row + 1)
                .max()
                .unwrap_or(0);
            self.column *= usize::from(self.is_tree);
            self.place(heap, index, if self.is_tree { 0 } else { rows });
        }
    }

    fn place(&mut self, heap: &Heap, index: usize, row: usize) {
        let node = &heap.nodes[index];
        if self.cells.contains_key(&node.name) {
            return;
        }
        self.cells.insert(node.name.clone(), (0, row));
        let below: Vec<_> = children(node, self.is_tree)
            .iter()
            .map(|link| heap.target(link))
            .collect();
        let (left, right) = below.split_at(below.len().min(self.is_tree.into()));
        left.iter()
            .flatten()
            .for_each(|&child| self.place(heap, child, row + 1));
        self.cells.insert(node.name.clone(), (self.column, row));
        self.column += 1;
        right
            .iter()
            .flatten()
            .for_each(|&child| self.place(heap, child, row + usize::from(self.is_tree)));
    }
}

fn lines(heap: &Heap, node: &HeapNode) -> Vec<String> {
    let unseen = node.links.iter().filter(|link| {
        link.to == node.name || link.to != Arrow::NULL && heap.target(link).is_none()
    });
    let state = node.is_freed.then(|| "freed".to_owned());
    let links = unseen.map(|link| format!("{} = {}", link.name, link.to));
    [node.name.clone()]
        .into_iter()
        .chain(state)
        .chain(node.fields.iter().cloned())
        .chain(links)
        .collect()
}

fn variables(heap: &Heap, index: usize) -> String {
    let own = heap
        .variables
        .iter()
        .filter(|variable| heap.target(variable) == Some(index));
    own.map(|variable| &variable.name[..])
        .collect::<Vec<_>>()
        .join(", ")
}

/// The point at which the ray from a box's centre to `towards` leaves the box.
fn edge(centre: Point, size: Point, towards: Point) -> Point {
    let (dx, dy) = (towards.0 - centre.0, towards.1 - centre.1);
    let scale = (size.0 / 2.0 / dx.abs()).min(size.1 / 2.0 / dy.abs());
    (centre.0 + dx * scale, centre.1 + dy * scale)
}

/// The SVG paths of an arrow. It bends to its left, so that two links between the same nodes stay
/// apart, and it curves around the boxes of its row.
fn curve(from: Point, to: Point, size: Point, link: usize) -> (String, String) {
    let (dx, dy) = (to.0 - from.0, to.1 - from.1);
    let (length, passes_boxes) = (dx.hypot(dy), dy == 0.0 && dx.abs() > 1.5 * (size.0 + GAP));
    let bend = 14.0 * (1 + link) as f64
        + if passes_boxes {
            size.1 + 2.0 * LINE
        } else {
            0.0
        };
    let control = (
        from.0 + dx / 2.0 + dy / length * bend,
        from.1 + dy / 2.0 - dx / length * bend,
    );
    let (start, end) = match passes_boxes {
        true => [from, to]
            .map(|(x, y)| (x, y - dx.signum() * size.1 / 2.0))
            .into(),
        false => (edge(from, size, control), edge(to, size, control)),
    };
    let angle = (end.1 - control.1).atan2(end.0 - control.0);
    let barb = |turn: f64| {
        (
            end.0 - 9.0 * (angle + turn).cos(),
            end.1 - 9.0 * (angle + turn).sin(),
        )
    };
    let at = |(x, y): Point| format!("{x:.0} {y:.0}");
    (
        format!("M{}Q{} {}", at(start), at(control), at(end)),
        format!("M{}L{}L{}Z", at(end), at(barb(0.4)), at(barb(-0.4))),
    )
}

pub(crate) fn figures(drawing: &Drawing) -> [Figure; 2] {
    let mut grid = Grid {
        is_tree: drawing.is_tree,
        cells: BTreeMap::new(),
        column: 0,
    };
    let (heaps, mut size) = ([&drawing.before, &drawing.after], (40.0_f64, 0.0_f64));
    for heap in heaps {
        grid.add(heap);
        for (index, node) in heap.nodes.iter().enumerate() {
            let lines = lines(heap, node);
            let longest = lines
                .iter()
                .map(|line| line.chars().count())
                .max()
                .unwrap_or(0);
            let label = variables(heap, index).chars().count() as f64 * CHARACTER - GAP;
            size = (
                size.0.max(longest as f64 * CHARACTER + 12.0).max(label),
                size.1.max(lines.len() as f64 * LINE + 8.0),
            );
        }
    }
    // Neighbours in infix order are in different rows, so their columns may overlap.
    let pitch = (
        (size.0 + GAP) * if drawing.is_tree { 0.7 } else { 1.0 },
        size.1 + GAP,
    );
    let margin = (
        GAP / 2.0,
        if drawing.is_tree {
            2.0 * LINE
        } else {
            size.1 / 4.0 + GAP * 0.8
        },
    );
    let centre = |node: &HeapNode| {
        let (column, row) = grid.cells[&node.name];
        (
            margin.0 + size.0 / 2.0 + column as f64 * pitch.0,
            margin.1 + size.1 / 2.0 + row as f64 * pitch.1,
        )
    };
    let figure = |heap: &Heap, title: &str| {
        let (mut boxes, mut arrows, mut far) = (Vec::new(), Vec::new(), (0.0_f64, 0.0_f64));
        for (index, node) in heap.nodes.iter().enumerate() {
            let (x, y) = centre(node);
            far = (
                far.0.max(x + size.0 / 2.0 + margin.0),
                far.1.max(y + size.1 / 2.0 + margin.1),
            );
            let frame =
                [x - size.0 / 2.0, y - size.1 / 2.0, size.0, size.1].map(|number| number as i32);
            boxes.push(NodeBox {
                frame,
                is_freed: node.is_freed,
                variables: variables(heap, index),
                lines: lines(heap, node),
            });
            let old = drawing
                .before
                .nodes
                .iter()
                .find(|old| old.name == node.name);
            for (link, arrow) in node.links.iter().enumerate() {
                if let Some(target) = heap.target(arrow).filter(|&target| target != index) {
                    let (line, head) = curve((x, y), centre(&heap.nodes[target]), size, link);
                    arrows.push(Curve {
                        line,
                        head,
                        link,
                        is_changed: old.is_none_or(|old| !old.links.contains(arrow)),
                    });
                }
            }
        }
        let others = heap
            .variables
            .iter()
            .filter(|variable| heap.target(variable).is_none());
        let omitted = (heap.omitted > 0).then(|| format!("{} more nodes", heap.omitted));
        let links = heap
            .nodes
            .iter()
            .map(|node| &node.links)
            .find(|links| !links.is_empty());
        Figure {
            title: title.into(),
            width: far.0 as i32,
            height: far.1 as i32,
            boxes,
            arrows,
            legend: links
                .into_iter()
                .flatten()
                .map(|link| link.name.clone())
                .collect(),
            notes: others
                .map(|variable| format!("{} = {}", variable.name, variable.to))
                .chain(omitted)
                .collect(),
        }
    };
    [
        figure(heaps[0], "before the call"),
        figure(heaps[1], &drawing.moment),
    ]
}
