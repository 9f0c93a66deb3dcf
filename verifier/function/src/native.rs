//! The native driver: the C code that is built with a submission, and the formats of its input and
//! output.
//!
//! [`RUNTIME`] is the same for every function. [`Interface::caller`] is appended to the source that
//! defines the function, so it can call a `static` function and convert to the student's own types.
//! The driver reads arguments from standard input. It copies all memory that is reachable from the
//! result to [`RESULT_FILE`], which is then described by the same code as the interpreter's memory.

mod caller;

use std::collections::BTreeMap;

use proofmark_ir::Scalar;

use crate::result::{EXITED, INVALID, Memory, PostState};
use crate::{Argument, Element, Interface, Kind, Layout, Node};
pub use caller::Declared;

/// A header that defines the driver, to be included by one otherwise empty source.
pub const RUNTIME: &str = include_str!("native/runtime.h");

/// The gcc flags that start the driver instead of `main`, and drop the code that only `main` used.
pub const FLAGS: [&str; 2] = [
    "-ffunction-sections",
    "-Wl,--wrap=main,--wrap=free,--wrap=realloc,--gc-sections",
];

/// The file that the driver writes its result to, in the program's folder.
pub const RESULT_FILE: &str = "proofmark-result";

/// The driver prints this between the earlier calls and the last one. Its only command-line
/// argument is the number of earlier calls.
pub const LAST_CALL_MARK: &[u8] = b"\0proofmark: the last call\0";

/// The kinds of record in the result file, as `runtime.h` numbers them.
const ARRAY: u64 = 1;
const STRING: u64 = 2;
const NODE: u64 = 3;
const FREED: u64 = 4;
const STRUCTS: u64 = 5;

impl Interface {
    /// The driver's standard input for one call. For several calls, concatenate the inputs.
    pub fn driver_input(&self, arguments: &[Argument]) -> Vec<u8> {
        let mut input = Vec::new();
        for (parameter, argument) in self.parameters.iter().zip(arguments) {
            put_argument(&mut input, &parameter.kind, argument);
        }
        input
    }

    /// Reads the returned number from the driver's [`RESULT_FILE`]. It is 0 for `void`.
    pub fn driver_returned(&self, file: &[u8]) -> Option<u64> {
        let bits = word(&mut file.get(8 * self.parameters.len()..)?).ok()?;
        Some(match self.result {
            Some(Kind::Scalar(Scalar::Int(int)) | Kind::Sign(Scalar::Int(int))) => int.wrap(bits),
            _ => bits,
        })
    }

    /// The result of a driver that exited, from its [`RESULT_FILE`]. The bytes are not trusted.
    pub fn driver_result(&self, arguments: &[Argument], file: Option<&[u8]>) -> String {
        let Some(mut rest) = file else {
            return EXITED.to_owned();
        };
        let mut read = || {
            let passed = arguments
                .iter()
                .map(|_| word(&mut rest))
                .collect::<Result<_, _>>()?;
            let returned = word(&mut rest)?;
            let lengths = [word(&mut rest)? as usize, word(&mut rest)? as usize];
            let stride = Some(word(&mut rest)?).filter(|&stride| stride > 0);
            let mut records = Records(BTreeMap::new());
            while !rest.is_empty() {
                let (key, size) = ((word(&mut rest)?, word(&mut rest)?), word(&mut rest)?);
                let bytes = rest.split_off(..size as usize).ok_or(DAMAGED)?;
                // A returned array may start at the same address as an argument, so keep the longer
                // record.
                let known = records.0.entry(key).or_default();
                *known = if bytes.len() > known.len() {
                    bytes
                } else {
                    known
                };
            }
            self.describe(
                arguments,
                &PostState {
                    returned,
                    lengths,
                    stride,
                    passed,
                },
                &mut records,
            )
        };
        read().unwrap_or_else(|fault| format!("{INVALID}{fault}"))
    }
}

/// The byte in the cells of a two-dimensional array that lie outside the matrix.
const JUNK: u8 = 0x55;

fn put_word(input: &mut Vec<u8>, word: usize) {
    input.extend((word as u64).to_le_bytes());
}

fn put_block(input: &mut Vec<u8>, bytes: &[u8]) {
    put_word(input, bytes.len());
    input.extend(bytes);
}

/// Stores numbers in `bytes`, as an array of `element` holds them.
fn store(bytes: &mut [u8], element: &Element, numbers: &[u64]) {
    for (bits, (offset, ty)) in numbers.iter().zip(element.places()) {
        let size = ty.size() as usize;
        bytes[offset as usize..][..size].copy_from_slice(&bits.to_le_bytes()[..size]);
    }
}

fn put_argument(input: &mut Vec<u8>, kind: &Kind, argument: &Argument) {
    match (kind, argument) {
        (_, Argument::Null) => put_word(input, 0),
        (Kind::Optional(inner), _) => {
            put_word(input, 1);
            put_argument(input, inner, argument);
        }
        (_, Argument::Number(bits)) => input.extend(bits.to_le_bytes()),
        (_, Argument::Array(numbers)) if let Some(element) = kind.element() => {
            let mut bytes = vec![0; argument.length(kind) * element.size() as usize];
            store(&mut bytes, &element, numbers);
            put_block(input, &bytes);
        }
        (_, Argument::String(bytes)) => put_block(input, &[bytes, &[0][..]].concat()),
        (
            &Kind::Matrix {
                element, layout, ..
            },
            Argument::Rows(rows),
        ) if layout != Layout::Rows => {
            let [height, width] = layout.capacity(rows.len(), argument.columns());
            let stride = width * element.size() as usize;
            let mut bytes = vec![JUNK; height * stride];
            for (index, row) in rows.iter().enumerate() {
                let element = Element::Number(element);
                store(&mut bytes[index * stride..], &element, row.numbers());
            }
            put_block(input, &bytes);
        }
        (_, Argument::Rows(rows)) => {
            put_word(input, rows.len());
            rows.iter().for_each(|row| put_argument(input, kind, row));
        }
        (Kind::Nodes(node), Argument::Nodes(nodes)) => {
            put_word(input, nodes.len());
            for value in nodes {
                let links = value
                    .links
                    .map(|link| link.map_or(0, |index| index as u64 + 1));
                let members = value.fields.iter().chain(&links[..node.links.len()]);
                input.extend(members.flat_map(|bits| bits.to_le_bytes()));
            }
        }
        _ => unreachable!("an argument is of its parameter's kind"),
    }
}

const DAMAGED: &str = "the function overwrote memory that is not its own";

fn word(rest: &mut &[u8]) -> Result<u64, &'static str> {
    rest.split_off(..8).map(little_endian).ok_or(DAMAGED)
}

fn little_endian(bytes: &[u8]) -> u64 {
    bytes
        .iter()
        .rfold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

/// The records of a result file, keyed by kind and address.
struct Records<'a>(BTreeMap<(u64, u64), &'a [u8]>);

impl Records<'_> {
    /// The `size` bytes at an address, from a record of this kind that holds them all.
    fn bytes(&self, kind: u64, address: u64, size: u64) -> Result<&[u8], &'static str> {
        let mut earlier = self.0.range((kind, 0)..=(kind, address)).rev();
        let found = earlier.find_map(|(&(_, start), bytes)| {
            bytes
                .get((address - start) as usize..)?
                .get(..size as usize)
        });
        found.ok_or(DAMAGED)
    }
}

impl Memory for Records<'_> {
    type Fault = &'static str;

    fn is_freed(&self, address: u64) -> bool {
        self.0.contains_key(&(FREED, address))
    }

    fn array(
        &mut self,
        address: u64,
        element: &Element,
        length: usize,
    ) -> Result<Vec<u64>, Self::Fault> {
        let kind = match element {
            Element::Struct(_) => STRUCTS,
            _ => ARRAY,
        };
        let bytes = self.bytes(kind, address, element.size().saturating_mul(length as u64))?;
        let places = element.places().take(length * element.width());
        Ok(places
            .map(|(offset, ty)| little_endian(&bytes[offset as usize..][..ty.size() as usize]))
            .collect())
    }

    fn pointers(&mut self, address: u64) -> Result<Vec<u64>, Self::Fault> {
        let bytes = self.0.get(&(ARRAY, address)).ok_or(DAMAGED)?;
        let mut pointers: Vec<_> = bytes.chunks_exact(8).map(little_endian).collect();
        let end = pointers.iter().position(|&pointer| pointer == 0);
        pointers.truncate(end.ok_or("the strings have lost their null pointer")?);
        Ok(pointers)
    }

    fn string(&mut self, address: u64, room: Option<usize>) -> Result<Vec<u8>, Self::Fault> {
        match self.0.get(&(STRING, address)).ok_or(DAMAGED)? {
            bytes if room.is_some_and(|room| bytes.len() > room) => {
                Err("a string has lost its terminator")
            }
            bytes => Ok(bytes.to_vec()),
        }
    }

    fn node(&mut self, address: u64, node: &Node) -> Result<Vec<u64>, Self::Fault> {
        if self.is_freed(address) {
            return Err("a node that was freed is still linked");
        }
        let size = 8 * node.members().count();
        let bytes = self.0.get(&(NODE, address)).and_then(|it| it.get(..size));
        let bytes = bytes.ok_or(DAMAGED)?;
        Ok(bytes.chunks_exact(8).map(little_endian).collect())
    }
}
