//! Abbreviates the captures that both programs are still printing, such as a string inside a match.
//!
//! Such captures cannot be compared yet, since either match may still fail. But where both begin with the same text,
//! one fresh name can stand for that text in both.

use super::Output;
use crate::printed::Item;
use crate::{Path, Step};

/// Finds a capture in each output such that the two have provably equal prefixes of two or more items, and returns
/// those prefixes.
fn common_start(
    path: &mut Path,
    outputs: &[&mut Output; 2],
    ignore_case: bool,
) -> Step<Option<[Vec<Item>; 2]>> {
    for one in outputs[0].matcher.matches() {
        for (a, b) in outputs[1]
            .matcher
            .matches()
            .flat_map(|other| one.iter().zip(other))
        {
            path.spend(1)?;
            let (a, b, mut length) = (&a.items, &b.items, 0);
            while a.len().min(b.len()) > length.max(1)
                && let Some(same) = a[length].same(b[length], ignore_case)
                && path.entails(same)?
            {
                length += 1;
            }
            if length > 1 {
                return Ok(Some([a[..length].to_vec(), b[..length].to_vec()]));
            }
        }
    }
    Ok(None)
}

pub(super) fn abbreviate(
    path: &mut Path,
    outputs: &mut [&mut Output; 2],
    ignore_case: bool,
) -> Step<()> {
    // A placeholder for the new name, until it is known which names are still in use.
    const NEW: Item = Item::Shared(usize::MAX);
    while let Some(starts) = common_start(path, outputs, ignore_case)? {
        for (output, start) in outputs.iter_mut().zip(starts) {
            for capture in output.matcher.captures_mut() {
                if capture.items.starts_with(&start) {
                    capture.items.splice(..start.len(), [NEW]);
                }
            }
        }
        let holds = |output: &Output, name| {
            output.stream.items.contains(&name) || output.matcher.items().any(|item| item == name)
        };
        let name = (0..usize::MAX)
            .map(Item::Shared)
            .find(|&name| !outputs.iter().any(|output| holds(output, name)))
            .expect("only a few names are in use");
        let captures = outputs
            .iter_mut()
            .flat_map(|output| output.matcher.captures_mut());
        for item in captures.flat_map(|capture| &mut capture.items) {
            if *item == NEW {
                *item = name;
            }
        }
    }
    Ok(())
}
