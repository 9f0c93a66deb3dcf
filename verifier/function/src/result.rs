//! Formats a call's result as one canonical line, such as `return 7; a = [3, 4]`.
//!
//! The interpreter and the native driver share this format, and differ only in their [`Memory`]. It
//! contains no addresses: nodes are numbered from 1 in the order of visiting, and a node that is
//! reached again is shown by its number.

use std::collections::BTreeMap;

use proofmark_model::OutputRule;
use proofmark_model::settings::{Compare, Output};

use proofmark_ir::{Float, Scalar};

use crate::element::Notation;
use crate::{Argument, Element, Interface, Kind, Layout, Node, Parameter, Shape};

/// The result of a call that ends the program.
pub(crate) const EXITED: &str = "exit, with no return";

/// The prefix of a result that does not fit its description. It equals no other result.
pub const INVALID: &str = "invalid: ";

/// Read access to the memory after a call.
pub(crate) trait Memory {
    type Fault;

    /// Whether a node that was passed in has been freed.
    fn is_freed(&self, address: u64) -> bool;
    /// The numbers of `length` elements.
    fn array(
        &mut self,
        address: u64,
        element: &Element,
        length: usize,
    ) -> Result<Vec<u64>, Self::Fault>;
    /// The pointers of an array, up to the first that is null.
    fn pointers(&mut self, address: u64) -> Result<Vec<u64>, Self::Fault>;
    /// Reads a string. For an argument, `room` is its length before the call.
    fn string(&mut self, address: u64, room: Option<usize>) -> Result<Vec<u8>, Self::Fault>;
    /// The values of [`Node::members`].
    fn node(&mut self, address: u64, node: &Node) -> Result<Vec<u64>, Self::Fault>;
}

pub(crate) struct PostState {
    pub returned: u64,
    /// The length of a returned array, or the rows and the columns of a returned matrix.
    pub lengths: [usize; 2],
    /// The size of the program's own struct, if the result points into an array of them.
    pub stride: Option<u64>,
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
            text: String::new(),
            numbers: BTreeMap::new(),
            regions: Vec::new(),
        };
        let mut target = None;
        match &self.result {
            None => {}
            Some(Kind::Into { position, .. }) => target = Some(*position),
            Some(kind) => {
                writer.text.push(' ');
                writer.value(kind, post_state.returned, post_state.lengths, None)?;
            }
        }
        let mut place = String::new();
        for (position, (parameter, argument)) in self.parameters.iter().zip(arguments).enumerate() {
            let (Parameter { name, kind }, address) = (parameter, post_state.passed[position]);
            if !kind.is_pointer() || self.consumes(parameter) {
                continue;
            }
            writer.text += &format!("; {name} = ");
            writer.regions.clear();
            let earlier_nodes = writer.numbers.len();
            match kind {
                _ if *argument == Argument::Null => writer.text += "NULL",
                Kind::Nodes(_) if writer.memory.is_freed(address) => writer.text += "freed",
                _ => {
                    let lengths = [argument.length(kind), argument.columns()];
                    writer.value(kind.present(), address, lengths, Some(lengths[0]))?
                }
            }
            if target == Some(position) {
                match writer.place(name, post_state, earlier_nodes) {
                    Some(found) => place = format!(" {found}"),
                    None => return Ok(format!("{INVALID}the result does not point into `{name}`")),
                }
            }
        }
        Ok(format!("return{place}{}", writer.text))
    }
}

struct Writer<'m, M> {
    memory: &'m mut M,
    text: String,
    /// The number of each node visited so far, keyed by address.
    numbers: BTreeMap<u64, usize>,
    /// The arrays of the value that was written last.
    regions: Vec<Region>,
}

/// An array that a result may point into.
struct Region {
    /// Its index, if it is a row or one of several strings.
    row: Option<usize>,
    address: u64,
    length: usize,
    stride: u64,
}

impl Notation for String {
    fn number(ty: Scalar, bits: u64) -> Self {
        number(ty, bits)
    }

    fn list(items: Vec<Self>) -> Self {
        format!("[{}]", items.join(", "))
    }

    fn table(entries: Vec<(&str, Self)>) -> Self {
        let entries = entries
            .iter()
            .map(|(name, value)| format!("{name} = {value}"));
        format!("{{ {} }}", entries.collect::<Vec<_>>().join(", "))
    }
}

const POINTER: Element = Element::Number(Scalar::Pointer);

impl<M: Memory> Writer<'_, M> {
    /// Writes a value. For an argument, `room` is its length before the call.
    fn value(
        &mut self,
        kind: &Kind,
        bits: u64,
        [length, columns]: [usize; 2],
        room: Option<usize>,
    ) -> Result<(), M::Fault> {
        let text = match kind {
            Kind::Scalar(ty) => number(*ty, bits),
            Kind::Sign(_) => {
                ["negative", "0", "positive"][((bits as i64).signum() + 1) as usize].into()
            }
            Kind::Nodes(node) if node.shape == Shape::Tree => return self.tree(node, bits),
            Kind::Nodes(node) => return self.list(node, bits),
            Kind::Array { element, .. } => self.array(None, bits, element, length)?,
            &Kind::Matrix {
                element, layout, ..
            } => self.matrix(bits, element, layout, [length, columns])?,
            Kind::String { .. } => self.string(None, bits, room)?,
            _ if bits == 0 => "NULL".into(),
            Kind::Struct { element, .. } => {
                self.note(None, bits, 1, element.size());
                element.write(&self.memory.array(bits, element, 1)?)
            }
            Kind::Strings { .. } => {
                let pointers = self.memory.pointers(bits)?;
                self.note(None, bits, room.unwrap_or(0) + 1, POINTER.size());
                let strings = (pointers.into_iter().enumerate())
                    .map(|(index, string)| self.string(Some(index), string, None));
                String::list(strings.collect::<Result<_, _>>()?)
            }
            Kind::Optional(_) | Kind::Into { .. } => unreachable!("the caller handles these"),
        };
        self.text += &text;
        Ok(())
    }

    fn note(&mut self, row: Option<usize>, address: u64, length: usize, stride: u64) {
        self.regions.push(Region {
            row,
            address,
            length,
            stride,
        });
    }

    fn array(
        &mut self,
        row: Option<usize>,
        address: u64,
        element: &Element,
        length: usize,
    ) -> Result<String, M::Fault> {
        self.note(row, address, length, element.size());
        Ok(match (length, address) {
            (0, _) => "[]".into(),
            (_, 0) => "NULL".into(),
            _ => element.write_all(&self.memory.array(address, element, length)?),
        })
    }

    fn string(
        &mut self,
        row: Option<usize>,
        address: u64,
        room: Option<usize>,
    ) -> Result<String, M::Fault> {
        if address == 0 {
            return Ok("NULL".into());
        }
        let bytes = self.memory.string(address, room)?;
        self.note(row, address, room.unwrap_or(bytes.len()) + 1, 1);
        Ok(format!("\"{}\"", bytes.escape_ascii()))
    }

    /// Writes the rows as a caller finds them, so it does not matter whether a function swaps two rows' pointers or
    /// their contents.
    fn matrix(
        &mut self,
        address: u64,
        element: Scalar,
        layout: Layout,
        [rows, columns]: [usize; 2],
    ) -> Result<String, M::Fault> {
        let [height, width] = layout.capacity(rows, columns);
        match layout {
            Layout::Rows => self.note(None, address, rows, POINTER.size()),
            _ => self.note(None, address, height.saturating_mul(width), element.size()),
        }
        let starts = match layout {
            _ if rows == 0 || columns == 0 => return Ok("[]".into()),
            _ if address == 0 => return Ok("NULL".into()),
            Layout::Rows => self.memory.array(address, &POINTER, rows)?,
            _ => Vec::new(),
        };
        let stride = (width as u64).wrapping_mul(element.size());
        let row = |index: usize| {
            let contiguous = address.wrapping_add(stride.wrapping_mul(index as u64));
            let start = starts.get(index).copied().unwrap_or(contiguous);
            self.array(Some(index), start, &Element::Number(element), columns)
        };
        Ok(String::list((0..rows).map(row).collect::<Result<_, _>>()?))
    }

    /// Says where the result points in the argument that was written last, such as `a + 2`. `None` if it points
    /// elsewhere. A pointer just past an array's end counts as pointing into it.
    fn place(&self, name: &str, post_state: &PostState, earlier_nodes: usize) -> Option<String> {
        let pointer = post_state.returned;
        if pointer == 0 || (self.numbers.get(&pointer)).is_some_and(|&it| it > earlier_nodes) {
            return Some(self.name(pointer));
        }
        self.regions.iter().find_map(|region| {
            let stride = post_state.stride.unwrap_or(region.stride);
            let bytes = (pointer.checked_sub(region.address))
                .filter(|&bytes| bytes <= stride.saturating_mul(region.length as u64))?;
            let array = (region.row).map_or(name.to_owned(), |row| format!("{name}[{row}]"));
            Some(match (bytes.checked_div(stride)?, bytes % stride) {
                (0, 0) => array,
                (index, 0) => format!("{array} + {index}"),
                _ => format!("(char *){array} + {bytes}"),
            })
        })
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
