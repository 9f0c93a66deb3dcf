//! Mutates a function's arguments. The caller must check that `requires` still holds.
//!
//! An integer that equals the size of an array or a list is assumed to be its length, and the two
//! change together.

use proofmark_ctd::Part;
use proofmark_function::{Argument, Interface, Kind, Shape};
use proofmark_ir::Scalar;
use rand::Rng;
use rand::seq::IteratorRandom;
use rand_chacha::ChaCha8Rng;
use serde_json::Value;

/// No mutation makes an argument longer than this.
const MAX_LENGTH: u64 = 2000;

/// About how many values an argument holds.
pub(super) fn size(value: &Value) -> u64 {
    match value {
        Value::Array(items) => items.iter().map(size).sum(),
        Value::Object(fields) => fields.values().map(size).sum(),
        Value::String(text) => text.len() as u64 / 4,
        _ => 1,
    }
}

/// Lets `change` edit the arguments' values. Returns `None` if a value cannot be passed.
pub(super) fn change(
    interface: &Interface,
    arguments: &mut [Argument],
    change: impl FnOnce(&mut [Part]),
) -> Option<()> {
    let kinds = || interface.parameters.iter().map(|parameter| &parameter.kind);
    let mut parts = Vec::new();
    for (kind, argument) in kinds().zip(&mut *arguments) {
        let strings = argument.strings_mut().into_iter();
        parts.extend(strings.map(|bytes| Part::Text(bytes.clone())));
        for (ty, &mut bits) in argument.numbers_mut(kind) {
            parts.push(match ty {
                Scalar::Int(int) => Part::Integer(int.value(bits)),
                Scalar::Float(float) => Part::Real(float.value(bits)),
                Scalar::Extended | Scalar::Pointer => return None,
            });
        }
    }
    change(&mut parts);
    let (mut parts, mut lengths) = (parts.into_iter(), Vec::new());
    for (kind, argument) in kinds().zip(&mut *arguments) {
        for bytes in argument.strings_mut() {
            if let Part::Text(text) = parts.next()? {
                *bytes = text;
            }
        }
        for (ty, bits) in argument.numbers_mut(kind) {
            let new = to_bits(ty, &parts.next()?)?;
            if matches!(kind, Kind::Scalar(Scalar::Int(_))) && new != *bits && new <= MAX_LENGTH {
                lengths.push((*bits, new));
            }
            *bits = new;
        }
    }
    for (old, new) in lengths {
        let order: Vec<_> = (0..new).map(|at| (at % old.max(1)) as usize).collect();
        for (kind, argument) in kinds().zip(&mut *arguments) {
            // An array of constant length matches the old value only by chance, so it is not
            // resized.
            if matches!(kind.present(), Kind::Array { length, .. } | Kind::Matrix { rows: length, .. } if length.parse::<u64>().is_err())
                && argument.length(kind) as u64 == old
            {
                rearrange(kind, argument, &order);
            }
        }
    }
    Some(())
}

fn to_bits(ty: Scalar, part: &Part) -> Option<u64> {
    match (ty, part) {
        (Scalar::Int(int), &Part::Integer(number)) => {
            let (least, greatest) = int.range();
            Some(number.clamp(least, greatest) as u64)
        }
        (Scalar::Float(float), &Part::Real(number)) => {
            Some(float.bits(number)).filter(|&bits| float.value(bits).is_finite())
        }
        _ => None,
    }
}

/// Drops or repeats an element in the arrays and lists of one size.
pub(super) fn resize(
    interface: &Interface,
    arguments: &mut [Argument],
    random: &mut ChaCha8Rng,
) -> Option<()> {
    let size = (interface.parameters.iter().zip(&*arguments))
        .filter(|(parameter, _)| is_sequence(&parameter.kind))
        .map(|(parameter, argument)| argument.length(&parameter.kind))
        .filter(|&size| size < MAX_LENGTH as usize)
        .choose(random)?;
    let (mut order, at): (Vec<_>, _) = ((0..size).collect(), random.random_range(0..size.max(1)));
    if size > 0 && random.random() {
        order.remove(at);
    } else {
        order.insert(random.random_range(0..=size), at);
    }
    for (parameter, argument) in interface.parameters.iter().zip(arguments) {
        match (&parameter.kind, argument) {
            (Kind::Scalar(Scalar::Int(_)), Argument::Number(bits)) if *bits == size as u64 => {
                *bits = order.len() as u64
            }
            (kind, argument) if is_sequence(kind) && argument.length(kind) == size => {
                rearrange(kind, argument, &order)
            }
            _ => {}
        }
    }
    Some(())
}

fn is_sequence(kind: &Kind) -> bool {
    matches!(
        kind.present(),
        Kind::Array { .. } | Kind::Matrix { .. } | Kind::Strings { .. } | Kind::Nodes(_)
    )
}

/// Rebuilds an array or a list from its elements at these positions. A position past its end gives
/// zero.
fn rearrange(kind: &Kind, argument: &mut Argument, order: &[usize]) {
    match (kind, &*argument) {
        (_, Argument::Array(numbers)) => {
            let width = kind.element().map_or(1, |element| element.width());
            let places = order.iter().flat_map(|at| at * width..(at + 1) * width);
            *argument = Argument::Array(
                places
                    .map(|at| numbers.get(at).copied().unwrap_or(0))
                    .collect(),
            );
        }
        (_, Argument::Rows(rows)) => {
            *argument = Argument::Rows(
                order
                    .iter()
                    .filter_map(|&at| rows.get(at).cloned())
                    .collect(),
            );
        }
        (Kind::Nodes(node), Argument::Nodes(nodes)) if node.shape != Shape::Tree => {
            let zeros = || vec![0; node.fields.len()];
            let item = |&at: &usize| nodes.get(at).map_or_else(zeros, |it| it.fields.clone());
            *argument = Argument::list(node, order.iter().map(item).collect());
        }
        _ => {}
    }
}
