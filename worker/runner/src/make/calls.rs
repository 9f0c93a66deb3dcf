//! Follows the logged calls from the sources to the target.
//!
//! Objects and archives are known by their checksums, so a Makefile may copy or move them. The Makefile could write the
//! log itself. It would then only choose among its own files, as it may anyway.

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use proofmark_ir::normal_path;
use proofmark_model::settings::Compiler;

use super::flags::{Arguments, Operand, Search};
use super::run::WORK;
use crate::diagnostics::shortened;

const MOST_UNITS: usize = 1000;
const MOST_PATH_BYTES: usize = 1000;
const MOST_LISTED: usize = 5000;
/// The log is read outside the sandbox, so the work is limited. This counts bytes copied and parts compared.
const BUDGET: usize = 50_000_000;
/// The folder in which `run.sh` builds the provided libraries.
const LIBRARIES: &str = "../lib";

/// The checksum and length of each file, by its path.
pub(super) type Listing = BTreeMap<String, String>;

/// One source as one call compiled it. Paths are relative to [`WORK`], unless they lie elsewhere on the machine.
pub(super) struct Compiled {
    pub source: String,
    pub flags: Vec<String>,
    pub searches: Vec<(Search, String)>,
    /// `None` for a provided library, which `run.sh` compiles before it knows what the Makefile will use.
    pub compiler: Option<Compiler>,
    /// The sources and headers at that time.
    pub saw: Rc<Listing>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Object,
    Library,
    Program,
}

#[derive(Clone)]
pub(super) struct Part {
    pub compiled: Rc<Compiled>,
    /// Its name in its archive, if it is linked only where it is needed.
    pub member: Option<String>,
}

/// A file that a call made.
#[derive(Clone)]
pub(super) struct Product {
    kind: Kind,
    pub parts: Vec<Part>,
    pub link_flags: Vec<String>,
}

/// The error completes the sentence "The Makefile …".
type Followed = Result<Product, String>;

struct Call<'a> {
    tool: &'a str,
    folder: &'a str,
    before: Rc<Listing>,
    after: Listing,
    words: Vec<&'a str>,
}

pub(super) struct Log {
    /// The full path of [`WORK`].
    work: String,
    by_checksum: HashMap<String, Followed>,
    by_path: BTreeMap<String, Followed>,
    /// The files that make left.
    pub left: Listing,
    spent: Cell<usize>,
}

impl Log {
    /// `calls` is as `tool.sh` writes it in the folder `root`, and `left` as `cksum` does. `cc` is `compiler`.
    pub fn read(root: &str, compiler: Compiler, calls: &str, left: &str) -> Self {
        let mut log = Self {
            work: format!("{root}/{WORK}"),
            by_checksum: HashMap::new(),
            by_path: BTreeMap::new(),
            left: Listing::new(),
            spent: Cell::new(0),
        };
        log.left = log.listing(root, left);
        let mut fields = calls.split('\0');
        while let Some(call) = log.next_call(&mut fields) {
            match call.tool {
                "ar" => log.archive(&call),
                "ranlib" => log.index(&call),
                "gcc" => log.compile(&call, Compiler::Gcc),
                "clang" => log.compile(&call, Compiler::Clang),
                _ => log.compile(&call, compiler),
            }
        }
        log
    }

    /// What the target is made of. A target that is no file, such as `all`, stands for the only program that was linked.
    pub fn target(&self, path: &str) -> Followed {
        self.spend(0)?;
        let by_content = self
            .left
            .get(path)
            .and_then(|sum| self.by_checksum.get(sum));
        // `strip` changes a program's checksum.
        if let Some(product) = by_content.or(self.by_path.get(path)) {
            return product.clone();
        }
        let is_program = |it: &&Followed| !it.as_ref().is_ok_and(|it| it.kind != Kind::Program);
        match Vec::from_iter(self.by_path.values().filter(is_program))[..] {
            [only] if !self.left.contains_key(path) => only.clone(),
            _ => Err(format!(
                "does not make `{path}` with `cc`, `gcc`, `clang` or `ar`"
            )),
        }
    }

    fn spend(&self, work: usize) -> Result<(), String> {
        self.spent.update(|spent| spent.saturating_add(work));
        match self.spent.get() > BUDGET {
            true => Err("makes more calls than can be followed".into()),
            false => Ok(()),
        }
    }

    fn next_call<'a>(&self, fields: &mut impl Iterator<Item = &'a str>) -> Option<Call<'a>> {
        let tool = fields.next()?;
        let folder = fields.next().filter(|it| it.len() <= MOST_PATH_BYTES)?;
        let (before, after) = (
            self.listing(folder, fields.next()?),
            self.listing(folder, fields.next()?),
        );
        let count = fields.next()?.parse().ok()?;
        self.spend(0).ok()?;
        Some(Call {
            tool,
            folder,
            before: before.into(),
            after,
            words: fields.take(count).collect(),
        })
    }

    fn listing(&self, folder: &str, text: &str) -> Listing {
        let entry = |line: &str| {
            let [sum, length, path] = Vec::from_iter(line.splitn(3, ' '))[..] else {
                return None;
            };
            sum.parse::<u32>()
                .ok()
                .filter(|_| path.len() <= MOST_PATH_BYTES)?;
            Some((self.path(folder, path), format!("{sum} {length}")))
        };
        text.lines().filter_map(entry).take(MOST_LISTED).collect()
    }

    /// The path that a call in `folder` means.
    fn path(&self, folder: &str, path: &str) -> String {
        let full = normal_path(&if path.starts_with('/') {
            path.into()
        } else {
            format!("{folder}/{path}")
        });
        let root = self.work.strip_suffix(WORK).unwrap_or_default();
        match format!("{full}/").strip_prefix(&format!("{}/", self.work)) {
            Some(inside) => inside.trim_end_matches('/').into(),
            None => full
                .strip_prefix(root)
                .map_or(full.clone(), |beside| format!("../{beside}")),
        }
    }

    fn note(&mut self, call: &Call, output: &str, product: Followed) {
        let path = self.path(call.folder, output);
        let product = product.and_then(|it| match it.parts.len() > MOST_UNITS {
            true => Err(format!("links more than {MOST_UNITS} objects")),
            false => Ok(it),
        });
        if let Some(sum) = call.after.get(&path) {
            self.by_checksum.insert(sum.clone(), product.clone());
            self.by_path.insert(path, product);
        }
    }

    /// What an object or a library was made of when the call began.
    fn input(&self, call: &Call, path: &str) -> Followed {
        let known = call
            .before
            .get(path)
            .and_then(|sum| self.by_checksum.get(sum));
        let unknown = || {
            Err(format!(
                "uses `{}`, which it does not compile from C",
                shortened(path, 100)
            ))
        };
        if let Some(Ok(product)) = known {
            let flags = product
                .link_flags
                .iter()
                .map(|flag| flag.len() + size_of::<String>());
            self.spend(MOST_UNITS * (1 + product.parts.len()) + flags.sum::<usize>())?;
        }
        known.cloned().unwrap_or_else(unknown)
    }

    fn compile(&mut self, call: &Call, compiler: Compiler) {
        let arguments = Arguments::of(&call.words);
        let length: usize = call
            .words
            .iter()
            .map(|word| word.len() + call.folder.len())
            .sum();
        let object = |source: &str| -> Followed {
            self.spend(length)?;
            let searches = arguments.searches.iter();
            let compiled = Compiled {
                source: self.path(call.folder, source),
                flags: arguments.flags.clone(),
                searches: searches
                    .map(|&(search, path)| (search, self.path(call.folder, path)))
                    .collect(),
                compiler: call.folder.starts_with(&self.work).then_some(compiler),
                saw: call.before.clone(),
            };
            Ok(Product {
                kind: Kind::Object,
                parts: vec![Part {
                    compiled: compiled.into(),
                    member: None,
                }],
                link_flags: Vec::new(),
            })
        };
        let mut made = Vec::new();
        if arguments.only_compiles {
            for operand in &arguments.operands {
                if let Operand::Source(source) = operand {
                    let name = source.rsplit('/').next().unwrap_or(source);
                    let implied = format!("{}.o", name.strip_suffix(".c").unwrap_or(name));
                    made.push((
                        arguments.output.map_or(implied, String::from),
                        object(source),
                    ));
                }
            }
        } else {
            made.push((
                arguments.output.unwrap_or("a.out").into(),
                self.link(call, &arguments, object),
            ));
        }
        for (output, product) in made.into_iter().filter(|_| !arguments.only_reads) {
            self.note(
                call,
                &output,
                arguments.refusal.clone().map_or(product, Err),
            );
        }
    }

    fn link(
        &self,
        call: &Call,
        arguments: &Arguments,
        object: impl Fn(&str) -> Followed,
    ) -> Followed {
        let is_for_linker = |flag: &&String| {
            ["-Wl,", "-m", "-f", "-pthread"]
                .iter()
                .any(|it| flag.starts_with(it))
        };
        let mut linked = Product {
            kind: if arguments.is_shared {
                Kind::Library
            } else {
                Kind::Program
            },
            parts: Vec::new(),
            link_flags: arguments
                .flags
                .iter()
                .filter(is_for_linker)
                .cloned()
                .collect(),
        };
        for operand in &arguments.operands {
            let input = match operand {
                Operand::Source(source) => object(source)?,
                Operand::File(path) => self.input(call, &self.path(call.folder, path))?,
                Operand::Library(name) => {
                    self.spend((name.len() + MOST_PATH_BYTES) * arguments.library_folders.len())?;
                    let folders = arguments
                        .library_folders
                        .iter()
                        .map(|it| self.path(call.folder, it));
                    let mut paths = (folders.chain([LIBRARIES.into()])).flat_map(|folder| {
                        ["so", "a"].map(|it| normal_path(&format!("./{folder}/lib{name}.{it}")))
                    });
                    let Some(path) = paths.find(|path| call.before.contains_key(path)) else {
                        linked.link_flags.push(format!("-l{name}"));
                        continue;
                    };
                    self.input(call, &path)?
                }
            };
            linked.link_flags.extend(input.link_flags);
            for part in input.parts {
                // An archive may be named twice.
                if !linked
                    .parts
                    .iter()
                    .any(|it| Rc::ptr_eq(&it.compiled, &part.compiled))
                {
                    linked.parts.push(part);
                }
            }
        }
        // A shared library is linked as a static one, since a run has only the program.
        for part in linked.parts.iter_mut().filter(|_| arguments.is_shared) {
            part.member.get_or_insert_default();
        }
        Ok(linked)
    }

    fn archive(&mut self, call: &Call) {
        let (options, paths): (Vec<_>, Vec<_>) = (call.words.iter().enumerate())
            .partition(|(at, word)| *at == 0 || word.starts_with('-'));
        let options: String = options.into_iter().map(|(_, word)| *word).collect();
        let Some(((_, archive), members)) = paths.split_first() else {
            return;
        };
        if !options.contains(['r', 'q']) {
            if !options.contains(['d', 'm']) {
                self.index(call);
            }
            return;
        }
        let add = || -> Followed {
            let path = self.path(call.folder, archive);
            let mut parts = match call.before.contains_key(&path) {
                true => self.input(call, &path)?.parts,
                false => Vec::new(),
            };
            // `r` replaces what the archive held before, but takes two new members of one name.
            let mut added = Vec::new();
            for (_, member) in members {
                let name = member.rsplit('/').next().map(String::from);
                parts.retain(|part| options.contains('q') || part.member != name);
                let input = self.input(call, &self.path(call.folder, member))?;
                // The linker does not look into an archive within an archive.
                let objects = input
                    .parts
                    .into_iter()
                    .filter(|_| input.kind == Kind::Object);
                added.extend(objects.map(|part| Part {
                    member: name.clone(),
                    ..part
                }));
            }
            parts.extend(added);
            Ok(Product {
                kind: Kind::Library,
                parts,
                link_flags: Vec::new(),
            })
        };
        self.note(call, archive, add());
    }

    /// Adding an index changes an archive's checksum, and not its members.
    fn index(&mut self, call: &Call) {
        for word in &call.words {
            let product = self.input(call, &self.path(call.folder, word));
            if product.is_ok() {
                self.note(call, word, product);
            }
        }
    }
}
