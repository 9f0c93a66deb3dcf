//! Formats a call's result as one canonical line, such as `return 7; a = [3, 4]`.
//!
//! The interpreter and the native driver share this format, and differ only in their [`Memory`]. It
//! contains no addresses: nodes are numbered from 1 in the order of visiting, and a node that is
//! reached again is shown by its number.

use std::collections::BTreeMap;

use proofmark_model::OutputRule;
use proofmark_model::settings::{Compare, Output};

use proofmark_ir::{Float, Scalar};

use crate::{Argument, Interface, Kind, Node, Shape};

/// The result of a call that ends the program.
pub(crate) const EXITED: &str = "exit, with no return";

/// The prefix of the result of a native call that left memory in a state that cannot be read.
pub(crate) const INVALID: &str = "invalid: ";

/// Read access to the memory after a call.
pub(crate) trait Memory {
    type Fault;

    /// Whether a node that was passed in has been freed.
    fn is_freed(&self, address: u64) -> bool;
    fn array(
        &mut self,
        address: u64,
        element: Scalar,
        length: usize,
    ) -> Result<Vec<u64>, Self::Fault>;
    /// Reads a string. For an argument, `room` is its length before the call.
    fn string(&mut self, address: u64, room: Option<usize>) -> Result<Vec<u8>, Self::Fault>;
    /// The values of [`Node::members`].
    fn node(&mut self, address: u64, node: &Node) -> Result<Vec<u64>, Self::Fault>;
}

pub(crate) struct PostState {
    pub returned: u64,
    /// The length of a returned array.
    pub length: usize,
    /// The address of each argument that is a pointer.
    pub passed: Vec<u64>,
}

impl Interface {
    pub(crate) fn describe<M: Memory>(
        &self,
        arguments: &[Argument],
        post_state: &PostState,
        memory: &mut M,
    ) -> Result<String, M::Fault> {
        let mut writer = Writer {
            memory,
            text: "return".into(),
            numbers: BTreeMap::new(),
        };
        if let Some(kind) = &self.result {
            writer.text.push(' ');
            let length = matches!(kind, Kind::Array { .. }).then_some(post_state.length);
            writer.value(kind, post_state.returned, length)?;
        }
        for ((parameter, argument), &address) in self
            .parameters
            .iter()
            .zip(arguments)
            .zip(&post_state.passed)
        {
            if !parameter.kind.is_pointer() || self.consumes(parameter) {
                continue;
            }
            writer.text += &format!("; {} = ", parameter.name);
            match &parameter.kind {
                Kind::Nodes(_) if writer.memory.is_freed(address) => writer.text += "freed",
                kind => writer.value(kind, address, Some(argument.size()))?,
            }
        }
        Ok(writer.text)
    }
}

struct Writer<'m, M> {
    memory: &'m mut M,
    text: String,
    /// The number of each node visited so far, keyed by address.
    numbers: BTreeMap<u64, usize>,
}

impl<M: Memory> Writer<'_, M> {
    fn value(&mut self, kind: &Kind, bits: u64, size: Option<usize>) -> Result<(), M::Fault> {
        match kind {
            Kind::Scalar(ty) => self.text += &number(*ty, bits),
            Kind::Array { .. } if size == Some(0) => self.text += "[]",
            Kind::Array { .. } | Kind::String { .. } if bits == 0 => self.text += "NULL",
            &Kind::Array { element, .. } => {
                let elements = self.memory.array(bits, element, size.unwrap_or(0))?;
                let elements: Vec<_> = elements.iter().map(|&bits| number(element, bits)).collect();
                self.text += &format!("[{}]", elements.join(", "));
            }
            Kind::String { .. } => {
                self.text += &format!("\"{}\"", self.memory.string(bits, size)?.escape_ascii())
            }
            Kind::Nodes(node) if node.shape == Shape::Tree => self.tree(node, bits)?,
            Kind::Nodes(node) => self.list(node, bits)?,
        }
        Ok(())
    }

    /// Reads the members of a node, or returns `None` if it was visited before.
    fn visit(&mut self, node: &Node, address: u64) -> Result<Option<Vec<u64>>, M::Fault> {
        if self.numbers.contains_key(&address) {
            return Ok(None);
        }
        self.numbers.insert(address, self.numbers.len() + 1);
        self.memory.node(address, node).map(Some)
    }

    fn name(&self, address: u64) -> String {
        match self.numbers.get(&address) {
            Some(number) => format!("<node {number}>"),
            None if address == 0 => "NULL".into(),
            None => "<elsewhere>".into(),
        }
    }

    fn list(&mut self, node: &Node, mut address: u64) -> Result<(), M::Fault> {
        let mut met = Vec::new();
        while address != 0
            && let Some(members) = self.visit(node, address)?
        {
            let next = members[node.fields.len()];
            met.push((std::mem::replace(&mut address, next), members));
        }
        let (mut items, mut before) = (Vec::new(), 0);
        for (own, members) in met {
            let mut shown = fields(node, &members);
            if let Some(&prev) = members
                .get(node.fields.len() + 1)
                .filter(|&&prev| prev != before)
            {
                shown.push(format!("{} = {}", node.links[1].name, self.name(prev)));
            }
            items.push(format!("{{ {} }}", shown.join(", ")));
            before = own;
        }
        items.extend((address != 0).then(|| self.name(address)));
        self.text += &format!("[{}]", items.join(", "));
        Ok(())
    }

    /// Writes a tree. It avoids recursion, since a student's tree may be as deep as it is large.
    fn tree(&mut self, node: &Node, root: u64) -> Result<(), M::Fault> {
        if root == 0 {
            self.text += "{}";
            return Ok(());
        }
        // Each entry is some text, and the node that follows it, if any.
        let mut pending = vec![(String::new(), root)];
        while let Some((text, address)) = pending.pop() {
            self.text += &text;
            if address == 0 {
                continue;
            }
            let Some(members) = self.visit(node, address)? else {
                self.text += &self.name(address);
                continue;
            };
            self.text += &format!("{{ {}", fields(node, &members).join(", "));
            pending.push((" }".into(), 0));
            let children = &members[node.fields.len()..];
            for side in [1, 0].into_iter().filter(|&side| children[side] != 0) {
                let is_first = node.fields.is_empty() && (side == 0 || children[0] == 0);
                let comma = if is_first { "" } else { ", " };
                pending.push((
                    format!("{comma}{} = ", node.links[side].name),
                    children[side],
                ));
            }
        }
        Ok(())
    }
}

fn fields(node: &Node, members: &[u64]) -> Vec<String> {
    let pairs = node.fields.iter().zip(members);
    pairs
        .map(|(field, &bits)| format!("{} = {}", field.name, number(field.ty, bits)))
        .collect()
}

/// Formats a number. The two float zeros give the same text, and so do all NaNs.
pub(crate) fn number(ty: Scalar, bits: u64) -> String {
    match ty {
        Scalar::Int(int) => int.value(int.wrap(bits)).to_string(),
        Scalar::Float(Float::F32) => format!("{:?}", f32::from_bits(bits as u32) + 0.0),
        _ => format!("{:?}", f64::from_bits(bits) + 0.0),
    }
}

/// Whether two results are the same. The tolerance applies only to floats.
pub fn same_result(expected: &str, actual: &str, float_tolerance: Option<f64>) -> bool {
    if expected == actual || float_tolerance.is_none() {
        return expected == actual && !actual.starts_with(INVALID);
    }
    let output = Output {
        compare: Compare::Exact,
        float_tolerance,
        ..Output::default()
    };
    let is_float = |token: &str| token.contains(['.', 'e']) && token.parse::<f64>().is_ok();
    let (expected, actual) = (tokens(expected), tokens(actual));
    OutputRule::new(&output).is_ok_and(|rule| {
        let same = |(e, a): (&&str, &&str)| {
            e == a || is_float(e) && rule.accepts(e.as_bytes(), a.as_bytes())
        };
        expected.len() == actual.len() && expected.iter().zip(&actual).all(same)
    })
}

/// Splits a result into words, numbers and punctuation. A string is one token.
fn tokens(result: &str) -> Vec<&str> {
    let (mut tokens, mut start) = (Vec::new(), 0);
    let (mut quoted, mut escaped) = (false, false);
    for (at, character) in result.char_indices() {
        match character {
            _ if escaped => escaped = false,
            '\\' => escaped = true,
            '"' => quoted = !quoted,
            ' ' | ',' | ';' | '[' | ']' if !quoted => {
                tokens.extend([&result[start..at], &result[at..=at]]);
                start = at + 1;
            }
            _ => {}
        }
    }
    tokens.push(&result[start..]);
    tokens
}

/// A call as it is stored and shown: its result on the first line, then what it printed.
pub fn transcript(result: &str, printed: &[u8]) -> Vec<u8> {
    [result.as_bytes(), b"\n", printed].concat()
}

/// The inverse of [`transcript`].
pub fn split_transcript(transcript: &[u8]) -> (&str, &[u8]) {
    let mut parts = transcript.splitn(2, |&byte| byte == b'\n');
    let mut next = || parts.next().unwrap_or_default();
    (str::from_utf8(next()).unwrap_or(INVALID), next())
}
