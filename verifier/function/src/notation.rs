//! Converts arguments from and to the JSON form of `cases` and witnesses.

use proofmark_ir::{Float, Int, Scalar};
use proofmark_model::Args;
use serde_json::{Map, Value};

use crate::element::Notation;
use crate::interface::listed;
use crate::{Argument, Element, Interface, Kind, Layout, Node, NodeValue, Parameter, Shape};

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
        let decode = |Parameter { name, kind }: &Parameter| match (args.get(name), kind) {
            (None | Some(Value::Null), Kind::Optional(_)) => Ok(Argument::Null),
            (None, _) => Err(format!("`{name}` is missing; give it a value")),
            (Some(value), _) => read(kind, value).map_err(|what| format!("in `{name}`, {what}")),
        };
        self.parameters.iter().map(decode).collect()
    }

    /// The inverse of [`Self::decode`]. Floats must be finite, and each argument must match its
    /// parameter's kind.
    pub fn encode(&self, arguments: &[Argument]) -> Args {
        let pairs = self.parameters.iter().zip(arguments);
        pairs
            .filter(|(_, argument)| **argument != Argument::Null)
            .map(|(parameter, argument)| (parameter.name.clone(), write(&parameter.kind, argument)))
            .collect()
    }
}

fn items<'v>(value: &'v Value, example: &str) -> Result<std::slice::Iter<'v, Value>, String> {
    let wrong = || format!("the value has the wrong form; write it like {example}");
    value.as_array().map(|items| items.iter()).ok_or_else(wrong)
}

fn read(kind: &Kind, value: &Value) -> Result<Argument, String> {
    Ok(match kind {
        Kind::Scalar(ty) => Argument::Number(read_number(*ty, value)?),
        Kind::Struct { element, .. } => Argument::Array(read_element(element, value)?),
        Kind::Array { element, .. } => Argument::Array(read_array(element, value)?),
        &Kind::Matrix {
            element, layout, ..
        } => read_matrix(element, layout, value)?,
        Kind::String { .. } => read_string(value)?,
        Kind::Strings { .. } => {
            let strings = items(value, r#"["a", "bc"]"#)?.map(read_string);
            Argument::Rows(strings.collect::<Result<_, _>>()?)
        }
        Kind::Optional(inner) => read(inner, value)?,
        Kind::Sign(_) | Kind::Into { .. } => unreachable!("only a result has these kinds"),
        Kind::Nodes(node) if node.shape == Shape::Tree => {
            let mut nodes = Vec::new();
            if !is_empty_table(value) {
                read_tree(node, value, &mut nodes)?;
            }
            Argument::Nodes(nodes)
        }
        Kind::Nodes(node) => {
            let items =
                items(value, "[{ data = 3 }, { data = 1 }]")?.map(|item| read_fields(node, item));
            Argument::list(node, items.collect::<Result<_, _>>()?)
        }
    })
}

fn read_string(value: &Value) -> Result<Argument, String> {
    let byte = |item| {
        let signed = || read_number(Scalar::CHAR, item);
        let bits = read_number(Scalar::Int(Int::U8), item);
        bits.or_else(|error| signed().map_err(|_| error))
    };
    let bytes: Vec<_> = match value {
        Value::String(text) => text.clone().into_bytes(),
        _ => (items(value, "\"abc\"")?.map(|item| Ok(byte(item)? as u8)))
            .collect::<Result<_, String>>()?,
    };
    if bytes.contains(&0) {
        return Err("a byte is zero; leave the terminator out".into());
    }
    Ok(Argument::String(bytes))
}

fn read_array(element: &Element, value: &Value) -> Result<Vec<u64>, String> {
    let example = match (element, value) {
        (Element::Byte, Value::String(text)) => return Ok(text.bytes().map(u64::from).collect()),
        (&Element::Number(Scalar::Int(int @ (Int::I8 | Int::U8))), Value::String(text)) => {
            return Ok(text.bytes().map(|byte| int.wrap(byte.into())).collect());
        }
        (Element::Struct(_), _) => "[{ x = 1, y = 2 }]",
        _ => "[3, 4]",
    };
    let elements = items(value, example)?.map(|item| read_element(element, item));
    Ok(elements.collect::<Result<Vec<_>, _>>()?.concat())
}

fn read_element(element: &Element, value: &Value) -> Result<Vec<u64>, String> {
    match element {
        Element::Byte => Ok(vec![read_number(Scalar::Int(Int::U8), value)?]),
        Element::Number(ty) => Ok(vec![read_number(*ty, value)?]),
        Element::Array(inner, length) => Some(read_array(inner, value)?)
            .filter(|numbers| numbers.len() == element.width())
            .ok_or_else(|| format!("an array has the wrong length; give it {length} elements")),
        Element::Struct(record) => {
            let no_table = "a struct is not a table; write it like { x = 1, y = 2 }";
            let table = value.as_object().ok_or(no_table)?;
            let names = || record.members.iter().map(|member| &member.name);
            if let Some(unknown) = table.keys().find(|key| names().all(|name| name != *key)) {
                let known = listed(names());
                return Err(format!(
                    "the struct has no member `{unknown}`; name one it has: {known}"
                ));
            }
            let mut numbers = Vec::new();
            for member in &record.members {
                let missing = || format!("a struct lacks `{}`; give it a value", member.name);
                let value = table.get(&member.name).ok_or_else(missing)?;
                numbers.extend(read_element(&member.element, value)?);
            }
            Ok(numbers)
        }
    }
}

fn read_matrix(element: Scalar, layout: Layout, value: &Value) -> Result<Argument, String> {
    let row = |row: &Value| match row {
        Value::Array(_) | Value::String(_) => read_array(&Element::Number(element), row),
        _ => Err("a row is not an array; write the matrix like [[1, 2], [3, 4]]".into()),
    };
    let rows = items(value, "[[1, 2], [3, 4]]")?.map(row);
    let rows = rows.collect::<Result<Vec<_>, _>>()?;
    let columns = rows.first().map_or(0, Vec::len);
    let [_, width] = layout.capacity(rows.len(), columns);
    if rows.iter().any(|row| row.len() != columns) {
        return Err("the rows differ in length; give each the same number of elements".into());
    }
    if columns > width {
        return Err(format!(
            "a row has {columns} elements, and its type has room for {width}; shorten it"
        ));
    }
    Ok(Argument::Rows(
        rows.into_iter().map(Argument::Array).collect(),
    ))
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

impl Notation for Value {
    fn number(ty: Scalar, bits: u64) -> Self {
        write_number(ty, bits)
    }

    fn list(items: Vec<Self>) -> Self {
        items.into()
    }

    fn table(entries: Vec<(&str, Self)>) -> Self {
        entries.into_iter().collect()
    }
}

fn write(kind: &Kind, argument: &Argument) -> Value {
    match (kind.present(), argument) {
        (Kind::Scalar(ty), Argument::Number(bits)) => write_number(*ty, *bits),
        (Kind::Struct { element, .. }, Argument::Array(numbers)) => element.write(numbers),
        (_, Argument::Array(numbers)) if let Some(element) = kind.element() => {
            element.write_all(numbers)
        }
        (_, Argument::Rows(rows)) => rows.iter().map(|row| write(kind, row)).collect(),
        (_, Argument::String(bytes)) => {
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
