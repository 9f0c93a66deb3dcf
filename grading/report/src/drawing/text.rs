//! A heap in characters: a list as a chain, a tree as an outline. A node that is met again is only named.

use proofmark_model::{Arrow, Heap};

use super::{children, heads_first};

/// The width after which a chain wraps to the next line.
const WIDTH: usize = 72;

struct Writer<'h> {
    heap: &'h Heap,
    is_tree: bool,
    is_drawn: Vec<bool>,
    text: String,
}

pub fn heap_text(heap: &Heap, is_tree: bool) -> String {
    let mut writer = Writer {
        heap,
        is_tree,
        is_drawn: vec![false; heap.nodes.len()],
        text: String::new(),
    };
    for variable in &heap.variables {
        writer.text += &format!("{} → ", variable.name);
        writer.follow(variable, "  ");
    }
    for index in heads_first(heap, is_tree) {
        if !writer.is_drawn[index] {
            writer.text += "(no variable) ";
            writer.node(index, "  ");
        }
    }
    if heap.omitted > 0 {
        writer.text += &format!("… and {} more nodes\n", heap.omitted);
    }
    writer.text
}

impl Writer<'_> {
    fn follow(&mut self, arrow: &Arrow, indent: &str) {
        match self
            .heap
            .target(arrow)
            .filter(|&index| !self.is_drawn[index])
        {
            Some(index) => self.node(index, indent),
            None => self.text += &format!("{}\n", arrow.to),
        }
    }

    fn node(&mut self, index: usize, indent: &str) {
        self.is_drawn[index] = true;
        let node = &self.heap.nodes[index];
        let children = children(node, self.is_tree);
        let others = node.links[children.len()..]
            .iter()
            .map(|link| format!("{} = {}", link.name, link.to));
        let members: Vec<_> = node.fields.iter().cloned().chain(others).collect();
        self.text += &match node.is_freed {
            true => format!("{} (freed)", node.name),
            false => format!("{} {{{}}}", node.name, members.join(", ")),
        };
        if let ([next], false) = (children, self.is_tree) {
            let is_full = self
                .text
                .lines()
                .last()
                .is_some_and(|line| line.chars().count() > WIDTH);
            self.text += if is_full { "\n  → " } else { " → " };
            return self.follow(next, indent);
        }
        self.text.push('\n');
        let shown: Vec<_> = children
            .iter()
            .filter(|link| link.to != Arrow::NULL)
            .collect();
        for (position, link) in shown.iter().enumerate() {
            let (branch, below) = if position + 1 == shown.len() {
                ('└', ' ')
            } else {
                ('├', '│')
            };
            self.text += &format!("{indent}{branch} {} → ", link.name);
            self.follow(link, &format!("{indent}{below} "));
        }
    }
}
