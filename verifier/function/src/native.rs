//! The native driver: the C code that is built with a submission, and the formats of its input and
//! output.
//!
//! [`RUNTIME`] is the same for every function. [`Interface::caller`] is appended to the source that
//! defines the function, so it can call a `static` function and convert to the student's own types.
//! The driver reads arguments from standard input. It copies all memory that is reachable from the
//! result to [`RESULT_FILE`], which is then described by the same code as the interpreter's memory.

use std::collections::{BTreeMap, BTreeSet};

use proofmark_ir::Scalar;

use crate::contract::identifiers;
use crate::result::{EXITED, INVALID, Memory, PostState};
use crate::{Argument, Clause, Interface, Kind, Node, RESULT};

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

const PROTOTYPES: &str = "\
void __proofmark_take_number(void *, unsigned long);
void *__proofmark_take_array(unsigned long *);
void *__proofmark_take_nodes(const unsigned long *);
void __proofmark_put_number(const void *, unsigned long);
void __proofmark_put_array(const void *, unsigned long);
void __proofmark_put_string(const void *);
void __proofmark_put_nodes(const void *, const unsigned long *, int);
void __proofmark_call(void);";

/// A parameter as a submission declares it, such as `a` and `const int *a`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Declared {
    pub name: String,
    pub declaration: String,
}

impl Interface {
    /// A header that calls the function. It fails to compile if the declared types are
    /// incompatible.
    ///
    /// If the function returns an array, the contract must be linked in as well.
    pub fn caller(&self, declared: &[Declared]) -> String {
        let name = &self.name;
        let (mut before, mut after, mut contents) = (Vec::new(), Vec::new(), Vec::new());
        let own = |position: usize| format!("__proofmark_{position}");
        let arguments = (0..self.parameters.len())
            .map(own)
            .collect::<Vec<_>>()
            .join(", ");
        // Call through a pointer, so that gcc neither inlines the function nor treats it as a
        // built-in.
        let call = format!("__proofmark_function({arguments})");
        for (position, (parameter, declared)) in self.parameters.iter().zip(declared).enumerate() {
            let variable = own(position);
            before.push(prepare(
                &parameter.kind,
                &variable,
                &declared.declaration,
                &declared.name,
            ));
            before.push(match &parameter.kind {
                Kind::Scalar(_) => {
                    format!("__proofmark_take_number(&{variable}, sizeof {variable});")
                }
                Kind::Nodes(_) => {
                    format!("{variable} = __proofmark_take_nodes({variable}_layout);")
                }
                _ => format!("{variable} = __proofmark_take_array(&{variable}_bytes);"),
            });
            after.push(format!(
                "__proofmark_put_number(&{variable}, sizeof {variable});"
            ));
            if !self.consumes(parameter) {
                contents.extend(put(&parameter.kind, &variable, true));
            }
        }
        let result = "__proofmark_result";
        let (mut length, mut prototype) = ("0".to_owned(), String::new());
        match &self.result {
            None => before.push(format!("long {result} = 0;\n{call};")),
            Some(kind) => {
                before.push(prepare(kind, result, "", &call));
                if let Kind::Array { element, .. } = kind {
                    let types = self
                        .parameters
                        .iter()
                        .map(|parameter| c_type(&parameter.kind));
                    let clause = Clause::Length(RESULT).name();
                    prototype = format!("long {clause}({});", types.collect::<Vec<_>>().join(", "));
                    before.push(format!("long __proofmark_count = {clause}({arguments});"));
                    length = "__proofmark_count < 0 ? 0 : __proofmark_count".into();
                    before.push(format!("{result}_bytes = ({length}) * {};", element.size()));
                }
                before.push(format!("{result} = ({}){call};", c_type(kind)));
                contents.extend(put(kind, result, false));
            }
        }
        after.push(format!(
            "__proofmark_put_number(&{result}, sizeof {result});"
        ));
        after.push(format!(
            "long __proofmark_length = {length};\n__proofmark_put_number(&__proofmark_length, 8);"
        ));
        let body = [before, after, contents].concat().join("\n");
        // The redeclaration gives an `inline` function a body that can be called.
        let code = format!(
            "{PROTOTYPES}\n{prototype}\nextern __typeof__({name}) {name};\nvoid __proofmark_call(void) {{\n\
             __typeof__({name}) *volatile __proofmark_function = {name};\n{body}\n}}\n"
        );
        let words: BTreeSet<_> = identifiers(&code)
            .filter(|&word| !word.starts_with("__") && word != "defined")
            .collect();
        let undefine: String = words
            .iter()
            .map(|word| format!("#undef {word}\n"))
            .collect();
        format!("#pragma GCC system_header\n{undefine}{code}")
    }

    /// The driver's standard input for one call. For several calls, concatenate the inputs.
    pub fn driver_input(&self, arguments: &[Argument]) -> Vec<u8> {
        let mut input = Vec::new();
        for (parameter, argument) in self.parameters.iter().zip(arguments) {
            match (&parameter.kind, argument) {
                (_, Argument::Number(bits)) => input.extend(bits.to_le_bytes()),
                (Kind::Array { element, .. }, Argument::Array(elements)) => {
                    input.extend((elements.len() as u64 * element.size()).to_le_bytes());
                    input.extend(elements.iter().flat_map(|bits| {
                        bits.to_le_bytes().into_iter().take(element.size() as usize)
                    }));
                }
                (_, Argument::String(bytes)) => {
                    input.extend((bytes.len() as u64 + 1).to_le_bytes());
                    input.extend(bytes.iter().chain(&[0]));
                }
                (Kind::Nodes(node), Argument::Nodes(nodes)) => {
                    input.extend((nodes.len() as u64).to_le_bytes());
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
        input
    }

    /// Reads the returned number from the driver's [`RESULT_FILE`]. It is 0 for `void`.
    pub fn driver_returned(&self, file: &[u8]) -> Option<u64> {
        let bits = word(&mut file.get(8 * self.parameters.len()..)?).ok()?;
        Some(match self.result {
            Some(Kind::Scalar(Scalar::Int(int))) => int.wrap(bits),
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
            let (returned, length) = (word(&mut rest)?, word(&mut rest)? as usize);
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
                    length,
                    passed,
                },
                &mut records,
            )
        };
        read().unwrap_or_else(|fault| format!("{INVALID}{fault}"))
    }
}

fn c_type(kind: &Kind) -> &'static str {
    match kind {
        Kind::Scalar(ty) => ty.name(),
        _ => "void *",
    }
}

/// Declares `variable`, and asserts at compile time that the type of the student's `value` is
/// compatible with `kind`.
fn prepare(kind: &Kind, variable: &str, declaration: &str, value: &str) -> String {
    // gcc's classes of types: 1 to 4 are integers, 5 is a pointer and 8 is a float.
    let class = |value: &str| format!("__builtin_classify_type({value})");
    let is_like = |ty: Scalar, value: &str| {
        let classes = match ty {
            Scalar::Int(_) => "< 5",
            Scalar::Float(_) | Scalar::Extended => "== 8",
            Scalar::Pointer => "== 5",
        };
        format!(
            "{} {classes} && sizeof({value}) == {}",
            class(value),
            ty.size()
        )
    };
    let (mut extra, mut layout) = (format!("unsigned long {variable}_bytes;"), String::new());
    let suits = match kind {
        Kind::Scalar(_) => format!("{0} < 5 || {0} == 8", class(value)),
        Kind::Array { element, .. } | Kind::String { element, .. } => {
            is_like(*element, &format!("*{value}"))
        }
        Kind::Nodes(node) => {
            // The layout is the node's size; the counts of numeric fields, members and children;
            // and then each member's offset and size.
            let counts = [node.fields.len(), node.members().count(), node.children()];
            let mut entries = vec![format!("sizeof *{value}")];
            entries.extend(counts.map(|count| count.to_string()));
            for member in node.members() {
                entries.push(format!(
                    "__builtin_offsetof(__typeof__(*{value}), {})",
                    member.name
                ));
                entries.push(member.ty.size().to_string());
            }
            extra = format!("unsigned long {variable}_layout[{}];", entries.len());
            let set = |(index, entry)| format!("{variable}_layout[{index}] = {entry};\n");
            layout = entries.iter().enumerate().map(set).collect();
            let members = node
                .members()
                .map(|member| is_like(member.ty, &format!("{value}->{}", member.name)));
            members.collect::<Vec<_>>().join(" && ")
        }
    };
    let ty = c_type(kind);
    format!(
        "{ty} {variable};\n{extra}\n{{ {declaration};\n(void)sizeof(char[{suits} ? 1 : -1]);\n{layout}}}"
    )
}

fn put(kind: &Kind, variable: &str, may_be_freed: bool) -> Option<String> {
    Some(match kind {
        Kind::Scalar(_) => return None,
        Kind::Array { .. } => format!("__proofmark_put_array({variable}, {variable}_bytes);"),
        Kind::String { .. } => format!("__proofmark_put_string({variable});"),
        Kind::Nodes(_) => format!(
            "__proofmark_put_nodes({variable}, {variable}_layout, {});",
            u8::from(may_be_freed)
        ),
    })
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
    fn numbers(&self, key: (u64, u64), size: u64, count: usize) -> Result<Vec<u64>, &'static str> {
        let chunks = self.0.get(&key).ok_or(DAMAGED)?.chunks_exact(size as usize);
        (chunks.len() >= count)
            .then(|| chunks.take(count).map(little_endian).collect())
            .ok_or(DAMAGED)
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
        element: Scalar,
        length: usize,
    ) -> Result<Vec<u64>, Self::Fault> {
        self.numbers((ARRAY, address), element.size(), length)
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
        self.numbers((NODE, address), 8, node.members().count())
    }
}
