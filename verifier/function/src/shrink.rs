//! Shrinks failing arguments greedily, one parameter at a time, trying only admitted inputs.

use std::cell::Cell;
use std::collections::HashSet;

use proofmark_model::Args;
use proofmark_model::settings::ByteClass;

use proofmark_ir::{Program, Scalar};

use crate::bounds::Bounds;
use crate::precondition::Evaluator;
use crate::rank::{Span, rank, rank_of_whole, span_of, unrank, whole};
use crate::{Argument, Interface, Kind, Node, NodeValue, Parameter, Shape};

/// The limits on one list of candidates: its length, and its total number of elements.
const MAX_CANDIDATES: usize = 120;
const MAX_CELLS: usize = 500_000;
/// How many single elements are dropped or changed in one list of candidates.
const SINGLES: usize = 12;

/// In a sequence of calls, only this many of the last calls have their arguments shrunk.
const MAX_SHRUNK_CALLS: usize = 3;

impl Interface {
    /// Shrinks `args`, and returns the last input for which `still_fails` held. It calls
    /// `still_fails` at most `tries` times.
    pub fn shrink(
        &self,
        contract: &Program,
        args: &Args,
        tries: usize,
        still_fails: &mut dyn FnMut(&Args) -> bool,
    ) -> Args {
        let mut smaller = |args: &Args, position| self.smaller(contract, args, position);
        self.shrink_through(args, tries, &mut smaller, still_fails)
    }

    /// Like [`Self::shrink`], but the caller supplies [`Interface::smaller`], so that it can run
    /// elsewhere.
    ///
    /// It first drops the earlier calls that are not needed, and then shrinks the arguments of the
    /// last few calls.
    pub fn shrink_through(
        &self,
        args: &Args,
        tries: usize,
        smaller: &mut dyn FnMut(&Args, usize) -> Vec<Args>,
        still_fails: &mut dyn FnMut(&Args) -> bool,
    ) -> Args {
        let left = Cell::new(tries);
        let mut still_fails = |args: &Args| {
            left.set(left.get() - 1);
            still_fails(args)
        };
        let mut best = args.clone();
        // Each pass tries to drop groups of consecutive calls of one length.
        let mut length = best.earlier.len();
        while length > 0 {
            let mut start = 0;
            while start < best.earlier.len() && left.get() > tries / 2 {
                let mut fewer = best.clone();
                fewer
                    .earlier
                    .drain(start..best.earlier.len().min(start + length));
                match still_fails(&fewer) {
                    true => best = fewer,
                    false => start += length,
                }
            }
            length = if length == 1 { 0 } else { length.div_ceil(2) };
        }
        let mut calls: Vec<_> = (best.calls().cloned())
            .map(|call| call.after(Vec::new()))
            .collect();
        let joined = |mut calls: Vec<Args>| calls.pop().unwrap_or_default().after(calls);
        for at in (0..calls.len()).rev().take(MAX_SHRUNK_CALLS) {
            calls[at] = self.shrink_call(&calls[at], left.get(), smaller, &mut |call| {
                let mut calls = calls.clone();
                calls[at] = call.clone();
                still_fails(&joined(calls))
            });
        }
        joined(calls)
    }

    fn shrink_call(
        &self,
        args: &Args,
        mut tries: usize,
        smaller: &mut dyn FnMut(&Args, usize) -> Vec<Args>,
        still_fails: &mut dyn FnMut(&Args) -> bool,
    ) -> Args {
        let count = self.parameters.len();
        let (mut best, mut tried) = (args.clone(), HashSet::from([args.clone()]));
        let (mut position, mut settled) = (0, 0);
        while settled < count && tries > 0 {
            let fresh = smaller(&best, position)
                .into_iter()
                .filter(|args| tried.insert(args.clone()));
            let found = fresh
                .take(tries)
                .inspect(|_| tries -= 1)
                .find(|args| still_fails(args));
            match found {
                Some(args) => (best, settled) = (args, 0),
                None => (position, settled) = ((position + 1) % count, settled + 1),
            }
        }
        best
    }

    /// Admitted inputs in which the parameter at `position` is simpler, with the largest change
    /// first.
    pub fn smaller(&self, contract: &Program, args: &Args, position: usize) -> Vec<Args> {
        let (Ok(arguments), Some(parameter)) = (self.decode(args), self.parameters.get(position))
        else {
            return Vec::new();
        };
        let mut candidates = Candidates {
            interface: self,
            contract,
            arguments: &arguments,
            position,
            found: Vec::new(),
            cells: 0,
        };
        if let Kind::Optional(_) = parameter.kind {
            candidates.replace(|| Argument::Null);
        }
        match (parameter.kind.present(), &arguments[position]) {
            (_, Argument::Null) => {}
            (&Kind::Scalar(ty), &Argument::Number(bits)) => candidates.number(ty, bits),
            (kind, _) if let Some(element) = kind.element() => {
                let evaluator = Evaluator::new(self, contract, &arguments);
                let spans = evaluator.and_then(|mut it| it.spans(&parameter.name, &element));
                let is_sound = |spans: &Vec<Span>| spans.iter().all(|span| span.0 <= span.1);
                candidates.elements(&spans.ok().filter(is_sound).unwrap_or_default());
            }
            (Kind::String { class, .. }, Argument::String(bytes)) => {
                candidates.string(0, bytes, class)
            }
            (Kind::Strings { class, .. }, Argument::Rows(strings)) => {
                candidates.strings(strings, class)
            }
            (Kind::Nodes(node), Argument::Nodes(nodes)) => {
                candidates.nodes(node, nodes);
                candidates.elements(&[]);
            }
            _ => {}
        }
        candidates
            .found
            .iter()
            .map(|arguments| self.encode(arguments))
            .collect()
    }
}

struct Candidates<'a> {
    interface: &'a Interface,
    contract: &'a Program,
    arguments: &'a [Argument],
    position: usize,
    found: Vec<Vec<Argument>>,
    cells: usize,
}

impl Candidates<'_> {
    /// Keeps a changed copy of the arguments, if it is new and admitted.
    fn offer(&mut self, change: impl FnOnce(&mut Vec<Argument>)) {
        if self.found.len() >= MAX_CANDIDATES || self.cells >= MAX_CELLS {
            return;
        }
        let mut candidate = self.arguments.to_vec();
        change(&mut candidate);
        if candidate != self.arguments
            && !self.found.contains(&candidate)
            && self.interface.allows(self.contract, &candidate).is_ok()
        {
            self.cells += candidate.iter().map(Argument::size).sum::<usize>();
            self.found.push(candidate);
        }
    }

    fn replace(&mut self, make: impl FnOnce() -> Argument) {
        let position = self.position;
        self.offer(|arguments| arguments[position] = make());
    }

    /// Replaces every occurrence of a value, which keeps the ties that a failure may depend on.
    fn everywhere(&mut self, ty: Scalar, from: u64, to: u64) {
        let parameters = &self.interface.parameters;
        self.offer(|arguments| {
            let numbers = arguments
                .iter_mut()
                .zip(parameters)
                .flat_map(|(argument, parameter)| argument.numbers_mut(&parameter.kind));
            numbers
                .filter(|(own, bits)| (*own, **bits) == (ty, from))
                .for_each(|(_, bits)| *bits = to);
        });
    }

    fn number(&mut self, ty: Scalar, bits: u64) {
        let (interface, contract, position) = (self.interface, self.contract, self.position);
        let span = Bounds::of(interface, contract).and_then(|bounds| {
            let index = (bounds.variables.iter()).position(|it| it.position == position)?;
            Some(bounds.spans[index])
        });
        let is_size = interface.sizes(contract).contains(&position);
        let values = simpler(ty, bits, span.unwrap_or(span_of(ty)));
        for &value in &values {
            if !is_size {
                self.everywhere(ty, bits, value);
                self.replace(|| Argument::Number(value));
                continue;
            }
            // Remove elements at the arrays' end or start. For the value nearest to the current
            // one, also try removing them further inside.
            let inner = if Some(&value) == values.last() {
                SINGLES
            } else {
                0
            };
            for start in [usize::MAX].into_iter().chain(0..=inner) {
                self.offer(|arguments| {
                    arguments[position] = Argument::Number(value);
                    cut_arrays(interface, contract, arguments, start);
                });
            }
        }
    }

    /// Simplifies the numbers in an array, a struct or nodes. `spans` has the range of each number of an element, or is
    /// empty.
    fn elements(&mut self, spans: &[Span]) {
        let (position, kind) = (
            self.position,
            &self.interface.parameters[self.position].kind,
        );
        let mut own = self.arguments[position].clone();
        let numbers: Vec<_> = own
            .numbers_mut(kind)
            .into_iter()
            .map(|(ty, bits)| (ty, *bits))
            .collect();
        let span = |index: usize| {
            let stated = index.checked_rem(spans.len()).map(|index| spans[index]);
            stated.unwrap_or(span_of(numbers[index].0))
        };
        let simplest =
            |index: usize| unrank(numbers[index].0, 0.clamp(span(index).0, span(index).1));
        let complex: Vec<_> = (0..numbers.len())
            .filter(|&index| numbers[index].1 != simplest(index))
            .collect();
        for part in parts(complex.len()) {
            self.offer(|arguments| {
                let mut numbers = arguments[position].numbers_mut(kind);
                for &index in &complex[part] {
                    *numbers[index].1 = simplest(index);
                }
            });
        }
        for &index in complex.iter().take(SINGLES) {
            let (ty, bits) = numbers[index];
            for value in simpler(ty, bits, span(index)) {
                self.everywhere(ty, bits, value);
                self.offer(|arguments| *arguments[position].numbers_mut(kind)[index].1 = value);
            }
        }
    }

    /// Shortens and simplifies the argument's string at `index`, which holds `bytes`.
    fn string(&mut self, index: usize, bytes: &[u8], class: &Option<ByteClass>) {
        let position = self.position;
        let members = ByteClass::members(class.as_ref());
        let plain = if members.contains(&b'a') {
            b'a'
        } else {
            members[0]
        };
        for part in parts(bytes.len()) {
            self.offer(|arguments| _ = arguments[position].strings_mut()[index].drain(part));
        }
        for part in parts(bytes.len()) {
            self.offer(|arguments| arguments[position].strings_mut()[index][part].fill(plain));
        }
    }

    fn strings(&mut self, strings: &[Argument], class: &Option<ByteClass>) {
        for part in parts(strings.len()) {
            self.replace(|| {
                Argument::Rows([&strings[..part.start], &strings[part.end..]].concat())
            });
        }
        for (index, string) in strings.iter().enumerate().take(SINGLES) {
            if let Argument::String(bytes) = string {
                self.string(index, bytes, class);
            }
        }
    }

    fn nodes(&mut self, node: &Node, nodes: &[NodeValue]) {
        if node.shape != Shape::Tree {
            for part in parts(nodes.len()) {
                let kept = nodes[..part.start].iter().chain(&nodes[part.end..]);
                self.replace(|| {
                    Argument::list(node, kept.map(|value| value.fields.clone()).collect())
                });
            }
            return;
        }
        for (index, value) in nodes.iter().enumerate() {
            for replacement in [None, value.links[0], value.links[1]] {
                let mut kept = Vec::new();
                copy_tree(nodes, Some(0), (index, replacement), &mut kept);
                // A single node without numeric fields would be written like the empty tree.
                if kept.len() != 1 || !node.fields.is_empty() {
                    self.replace(|| Argument::Nodes(kept));
                }
            }
        }
    }
}

/// Copies a subtree in preorder, replacing the node `swap.0` with `swap.1`.
fn copy_tree(
    nodes: &[NodeValue],
    root: Option<usize>,
    swap: (usize, Option<usize>),
    copy: &mut Vec<NodeValue>,
) -> Option<usize> {
    let root = if root? == swap.0 { swap.1? } else { root? };
    let index = copy.len();
    copy.push(nodes[root].clone());
    copy[index].links = nodes[root]
        .links
        .map(|child| copy_tree(nodes, child, swap, copy));
    Some(index)
}

/// Cuts each array and matrix to its new required lengths, removing elements at `start`, or at the end if `start` is
/// too large.
fn cut_arrays(interface: &Interface, contract: &Program, arguments: &mut [Argument], start: usize) {
    /// Keeps `length` groups of `width` items.
    fn cut<T>(items: &mut Vec<T>, width: usize, length: Option<i64>, start: usize) {
        if let Some(length @ 0..) = length {
            let kept = items.len().min((length as usize).saturating_mul(width));
            let start = start.saturating_mul(width).min(kept);
            items.drain(start..start + items.len() - kept);
        }
    }
    let Ok(mut evaluator) = Evaluator::new(interface, contract, arguments) else {
        return;
    };
    for (Parameter { name, kind }, argument) in interface.parameters.iter().zip(arguments) {
        let length = evaluator.length(name).ok().flatten();
        match (kind.present(), argument) {
            (Kind::Array { element, .. }, Argument::Array(numbers)) => {
                cut(numbers, element.width(), length, start)
            }
            (Kind::Matrix { .. }, Argument::Rows(rows)) => {
                let columns = evaluator.columns(name).ok().flatten();
                cut(rows, 1, length, start);
                for row in rows {
                    if let Argument::Array(numbers) = row {
                        cut(numbers, 1, columns, start);
                    }
                }
            }
            _ => {}
        }
    }
}

/// The ranges to try in a sequence: the whole, its halves, quarters and eighths, and its first
/// single elements.
fn parts(length: usize) -> Vec<std::ops::Range<usize>> {
    let cuts = [1, 2, 4, 8].into_iter().flat_map(|count| {
        (0..count).map(move |part| length * part / count..length * (part + 1) / count)
    });
    let singles = (0..length.min(SINGLES)).map(|index| index..index + 1);
    cuts.chain(singles)
        .filter(|part| !part.is_empty())
        .collect()
}

/// Simpler replacements for a number. They range from the simplest value of the span to a neighbour
/// of the number.
fn simpler(ty: Scalar, bits: u64, span: Span) -> Vec<u64> {
    let (own, centre) = (rank(ty, bits), 0.clamp(span.0, span.1));
    let (from, to) = (whole(ty, centre), whole(ty, own));
    let distance = (to - from).abs();
    let near = [1, 2, 3, 10, 100, 10_000, 1_000_000]
        .into_iter()
        .filter(|&step| step < distance / 2);
    let far = (1..=100)
        .map(|shift| distance - (distance >> shift))
        .filter(|&step| step < distance);
    let steps = near
        .chain(far)
        .map(|step| from + step * (to - from).signum());
    let wholes = steps.chain((to < 0).then_some(-to)).chain([to]);
    let ranks = [centre]
        .into_iter()
        .chain(wholes.map(|whole| rank_of_whole(ty, whole)));
    let fitting = ranks.filter(|rank| (span.0..=span.1).contains(rank));
    fitting
        .map(|rank| unrank(ty, rank))
        .filter(|&other| other != bits)
        .collect()
}
