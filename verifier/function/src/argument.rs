//! Arguments as typed values, and their conversion from and to the JSON form of `cases` and
//! witnesses.

use proofmark_ir::{Float, Int, Scalar};
use proofmark_model::Args;
use serde_json::{Map, Value};

use crate::interface::listed;
use crate::{Interface, Kind, Node, Shape};

/// One argument of a call. Numbers use the representation of [`proofmark_ir::arith`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Argument {
    Number(u64),
    Array(Vec<u64>),
    /// The bytes of a string, without its terminator.
    String(Vec<u8>),
    /// A list in order, or a tree in preorder.
    Nodes(Vec<NodeValue>),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct NodeValue {
    pub fields: Vec<u64>,
    /// The positions of the nodes that [`Node::links`] point to.
    pub links: [Option<usize>; 2],
}

impl Argument {
    pub fn list(node: &Node, items: Vec<Vec<u64>>) -> Self {
        let count = items.len();
        let link = |(index, fields): (usize, _)| {
            let next = Some(index + 1).filter(|&next| next < count);
            let prev = index.checked_sub(1).filter(|_| node.shape == Shape::Dlist);
            let links = [next, prev];
            NodeValue { fields, links }
        };
        Self::Nodes(items.into_iter().enumerate().map(link).collect())
    }

    /// The zero or empty value of this kind.
    pub(crate) fn empty(kind: &Kind) -> Self {
        match kind {
            Kind::Scalar(_) => Self::Number(0),
            Kind::Array { .. } => Self::Array(Vec::new()),
            Kind::String { .. } => Self::String(Vec::new()),
            Kind::Nodes(_) => Self::Nodes(Vec::new()),
        }
    }

    /// All numbers in the argument, with their types. A string has none.
    pub fn numbers_mut(&mut self, kind: &Kind) -> Vec<(Scalar, &mut u64)> {
        match (kind, self) {
            (&Kind::Scalar(ty), Self::Number(bits)) => vec![(ty, bits)],
            (&Kind::Array { element, .. }, Self::Array(elements)) => {
                elements.iter_mut().map(|bits| (element, bits)).collect()
            }
            (Kind::Nodes(node), Self::Nodes(nodes)) => {
                let types = || node.fields.iter().map(|field| field.ty);
                nodes
                    .iter_mut()
                    .flat_map(|value| types().zip(&mut value.fields))
                    .collect()
            }
            _ => Vec::new(),
        }
    }

    /// The number of its elements, bytes or nodes.
    pub fn size(&self) -> usize {
        match self {
            Self::Number(_) => 0,
            Self::Array(elements) => elements.len(),
            Self::String(bytes) => bytes.len(),
            Self::Nodes(nodes) => nodes.len(),
        }
    }
}

impl Interface {
    /// Converts `args` to arguments in parameter order. An error says what is wrong and how to fix
    /// it.
    pub fn decode(&self, args: &Args) -> Result<Vec<Argument>, String> {
        let names = || self.parameters.iter().map(|parameter| &parameter.name);
        if let Some(unknown) = args.keys().find(|key| names().all(|name| name != *key)) {
            let known = listed(names());
            return Err(format!(
                "`{unknown}` is not a parameter; name one that is: {known}"
            ));
        }
        let decode = |parameter: &crate::Parameter| {
            let name = &parameter.name;
            let missing = || format!("`{name}` is missing; give it a value");
            let value = args.get(name).ok_or_else(missing)?;
            read(&parameter.kind, value).map_err(|what| format!("in `{name}`, {what}"))
        };
        self.parameters.iter().map(decode).collect()
    }

    /// The inverse of [`Self::decode`]. Floats must be finite, and each argument must match its
    /// parameter's kind.
    pub fn encode(&self, arguments: &[Argument]) -> Args {
        let pairs = self.parameters.iter().zip(arguments);
        pairs
            .map(|(parameter, argument)| (parameter.name.clone(), write(&parameter.kind, argument)))
            .collect()
    }
}

fn read(kind: &Kind, value: &Value) -> Result<Argument, String> {
    let items = |example: &str| {
        let wrong = || format!("the value has the wrong form; write it like {example}");
        value.as_array().map(|items| items.iter()).ok_or_else(wrong)
    };
    Ok(match kind {
        Kind::Scalar(ty) => Argument::Number(read_number(*ty, value)?),
        Kind::Array { element, .. } => {
            let elements = items("[3, 4]")?.map(|item| read_number(*element, item));
            Argument::Array(elements.collect::<Result<_, _>>()?)
        }
        Kind::String { .. } => {
            let byte = |item| {
                let signed = || read_number(Scalar::CHAR, item);
                let bits = read_number(Scalar::Int(Int::U8), item);
                bits.or_else(|error| signed().map_err(|_| error))
            };
            let bytes: Vec<_> = match value {
                Value::String(text) => text.clone().into_bytes(),
                _ => (items("\"abc\"")?.map(|item| Ok(byte(item)? as u8)))
                    .collect::<Result<_, String>>()?,
            };
            if bytes.contains(&0) {
                return Err("a byte is zero; leave the terminator out".into());
            }
            Argument::String(bytes)
        }
        Kind::Nodes(node) if node.shape == Shape::Tree => {
            let mut nodes = Vec::new();
            if !is_empty_table(value) {
                read_tree(node, value, &mut nodes)?;
            }
            Argument::Nodes(nodes)
        }
        Kind::Nodes(node) => {
            let items = items("[{ data = 3 }, { data = 1 }]")?.map(|item| read_fields(node, item));
            Argument::list(node, items.collect::<Result<_, _>>()?)
        }
    })
}

fn is_empty_table(value: &Value) -> bool {
    value.as_object().is_some_and(Map::is_empty)
}

fn read_number(ty: Scalar, value: &Value) -> Result<u64, String> {
    let name = ty.name();
    match ty {
        Scalar::Int(int) => {
            let whole = match value {
                Value::Number(number) => number.as_i128(),
                Value::Bool(truth) => Some((*truth).into()),
                Value::String(letter) if letter.len() == 1 => {
                    Some(letter.as_bytes()[0].into()).filter(|_| matches!(int, Int::I8 | Int::U8))
                }
                _ => None,
            };
            let (least, greatest) = int.range();
            let fitting = whole.filter(|&whole| int.holds(whole));
            fitting.map(|whole| whole as u64).ok_or_else(|| {
                format!(
                    "{value} does not fit `{name}`; write a whole number from {least} to {greatest}"
                )
            })
        }
        Scalar::Float(float) => (value.as_f64().map(|number| float.bits(number)))
            .filter(|&bits| float.value(bits).is_finite())
            .ok_or_else(|| format!("{value} does not fit `{name}`; write a number that does")),
        Scalar::Extended | Scalar::Pointer => unreachable!("an interface has no such numbers"),
    }
}

fn read_fields(node: &Node, value: &Value) -> Result<Vec<u64>, String> {
    let no_table = "a node is not a table; write it like { data = 3 }";
    let table = value.as_object().ok_or(no_table)?;
    let written = || {
        let members = node.members().map(|member| &member.name);
        members.take(node.fields.len() + if node.shape == Shape::Tree { 2 } else { 0 })
    };
    if let Some(unknown) = table.keys().find(|key| written().all(|name| name != *key)) {
        let known = listed(written());
        return Err(format!(
            "a node cannot be given `{unknown}`; name one of its fields: {known}"
        ));
    }
    let field = |field: &crate::Field| {
        let missing = || format!("a node lacks `{}`; give it a value", field.name);
        read_number(field.ty, table.get(&field.name).ok_or_else(missing)?)
    };
    node.fields.iter().map(field).collect()
}

fn read_tree(node: &Node, value: &Value, nodes: &mut Vec<NodeValue>) -> Result<(), String> {
    let (index, fields, links) = (nodes.len(), read_fields(node, value)?, [None; 2]);
    nodes.push(NodeValue { fields, links });
    for (side, link) in node.links.iter().enumerate() {
        // If nodes have no numeric fields, `{}` is the only way to write a leaf.
        let is_node = |child: &&Value| node.fields.is_empty() || !is_empty_table(child);
        if let Some(child) = value.get(&link.name).filter(is_node) {
            nodes[index].links[side] = Some(nodes.len());
            read_tree(node, child, nodes)?;
        }
    }
    Ok(())
}

fn write(kind: &Kind, argument: &Argument) -> Value {
    match (kind, argument) {
        (Kind::Scalar(ty), Argument::Number(bits)) => write_number(*ty, *bits),
        (Kind::Array { element, .. }, Argument::Array(elements)) => {
            let numbers = elements.iter().map(|&bits| write_number(*element, bits));
            numbers.collect()
        }
        (Kind::String { .. }, Argument::String(bytes)) => {
            str::from_utf8(bytes).map_or_else(|_| bytes.clone().into(), Value::from)
        }
        (Kind::Nodes(node), Argument::Nodes(nodes)) => match node.shape {
            Shape::Tree if nodes.is_empty() => Map::new().into(),
            Shape::Tree => write_node(node, nodes, 0),
            _ => (0..nodes.len())
                .map(|index| write_node(node, nodes, index))
                .collect(),
        },
        _ => unreachable!("an argument is of its parameter's kind"),
    }
}

fn write_node(node: &Node, nodes: &[NodeValue], index: usize) -> Value {
    let fields = node.fields.iter().zip(&nodes[index].fields);
    let mut table: Map<_, _> = fields
        .map(|(field, &bits)| (field.name.clone(), write_number(field.ty, bits)))
        .collect();
    for (link, child) in node.links.iter().zip(nodes[index].links) {
        if let (Shape::Tree, Some(child)) = (node.shape, child) {
            table.insert(link.name.clone(), write_node(node, nodes, child));
        }
    }
    table.into()
}

pub(crate) fn write_number(ty: Scalar, bits: u64) -> Value {
    match ty {
        Scalar::Int(int) if int.is_signed() => (bits as i64).into(),
        Scalar::Float(Float::F32) => {
            // Write 0.1 rather than 0.10000000149011612, if it reads back as the same `float`.
            let short = f32::from_bits(bits as u32).to_string().parse().ok();
            let faithful = short.filter(|&short| Float::F32.bits(short) == bits);
            faithful.unwrap_or(Float::F32.value(bits)).into()
        }
        Scalar::Float(Float::F64) => f64::from_bits(bits).into(),
        _ => bits.into(),
    }
}
