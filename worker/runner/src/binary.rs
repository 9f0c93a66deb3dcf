//! A built program, and the facts that are read from its executable before it runs.

use std::cell::{Cell, OnceCell};
use std::io;

use elf::abi::{PT_INTERP, PT_LOAD};
use elf::endian::AnyEndian;
use elf::{ElfBytes, ParseError};
use proofmark_model::Files;
use proofmark_sandbox::{Executable, Folder};

use crate::Variant;
use crate::gcc::PROGRAM;

#[rustfmt::skip]
const RANDOM: &[&str] = &[
    "rand", "rand_r", "random", "random_r", "drand48", "erand48", "lrand48", "nrand48", "mrand48",
    "jrand48", "arc4random", "arc4random_buf", "arc4random_uniform", "getrandom", "getentropy",
];

#[derive(Debug)]
pub struct Binary {
    pub(crate) executable: Executable,
    /// This is also `Sanitized` if the teacher's own flags ask for the sanitizers.
    pub(crate) variant: Variant,
    /// The size of its code and its static variables.
    pub(crate) image_bytes: u64,
    /// Whether it uses `rand` or another random number generator.
    pub calls_rand: bool,
    /// What it was built from, if that is a submission or the reference.
    pub(crate) files: Files,
    /// The same program with replaced random number generators, which is built on first use.
    pub(crate) reseeded: OnceCell<Option<Box<Binary>>>,
    /// In a reseeded build, the seed for its next run.
    pub(crate) seed: Cell<Option<u8>>,
    folder: Folder,
}

impl Binary {
    /// `None` if the build in this folder made no program.
    pub(crate) fn take(folder: Folder, variant: Variant) -> io::Result<Option<Self>> {
        let (Some(bytes), Some(executable)) = (folder.read(PROGRAM)?, folder.executable(PROGRAM)?)
        else {
            return Ok(None);
        };
        let Ok(file) = ElfBytes::<AnyEndian>::minimal_parse(&bytes) else {
            return Ok(None);
        };
        let (Some(segments), Ok(calls_rand)) = (file.segments(), calls_rand(&file)) else {
            return Ok(None);
        };
        let loaded = segments.iter().filter(|segment| segment.p_type == PT_LOAD);
        Ok(Some(Self {
            executable,
            variant,
            image_bytes: loaded
                .map(|segment| segment.p_memsz)
                .fold(0, u64::saturating_add),
            calls_rand,
            files: Files::new(),
            reseeded: OnceCell::new(),
            seed: Cell::new(None),
            folder,
        }))
    }

    /// The program with these [`bytes`](Self::bytes), in an empty folder.
    pub(crate) fn restore(folder: Folder, variant: Variant, bytes: &[u8]) -> io::Result<Self> {
        folder.write_program(PROGRAM, bytes)?;
        Self::take(folder, variant)?.ok_or_else(|| io::Error::other("a stored build is no program"))
    }

    /// The library functions that it uses.
    pub(crate) fn imports(&self) -> io::Result<Vec<String>> {
        Ok(imports(&self.bytes()?).unwrap_or_default())
    }

    /// Those of these library functions that it uses.
    pub(crate) fn imported<'n>(&self, names: &[&'n str]) -> io::Result<Vec<&'n str>> {
        let imports = self.imports()?;
        let is_used = |name: &&str| imports.iter().any(|import| import == name);
        Ok(names.iter().copied().filter(is_used).collect())
    }

    pub(crate) fn bytes(&self) -> io::Result<Vec<u8>> {
        Ok(self.folder.read(PROGRAM)?.unwrap_or_default())
    }
}

fn imports(program: &[u8]) -> Option<Vec<String>> {
    let file = ElfBytes::<AnyEndian>::minimal_parse(program).ok()?;
    let dynamic = file.dynamic_symbol_table().ok()?;
    // A program built with `-static` contains the functions that it uses, and imports none.
    let is_static = dynamic.is_none();
    let (symbols, names) = dynamic.or(file.symbol_table().ok()?)?;
    let used = symbols.iter().filter(|it| is_static || it.is_undefined());
    let used = used.flat_map(|it| names.get(it.st_name as usize));
    Some(used.map(String::from).collect())
}

fn calls_rand(file: &ElfBytes<AnyEndian>) -> Result<bool, ParseError> {
    let is_random = |name: Result<&str, _>| name.is_ok_and(|name| RANDOM.contains(&name));
    let is_dynamic = file
        .segments()
        .into_iter()
        .flatten()
        .any(|segment| segment.p_type == PT_INTERP);
    if is_dynamic && let Some((symbols, names)) = file.dynamic_symbol_table()? {
        let mut imported = symbols.iter().filter(|symbol| symbol.is_undefined());
        return Ok(imported.any(|symbol| is_random(names.get(symbol.st_name as usize))));
    }
    // A `-static` program contains the functions that it uses. If it is also stripped, assume that it calls `rand`.
    Ok(file.symbol_table()?.is_none_or(|(symbols, names)| {
        symbols
            .iter()
            .any(|symbol| matches!(names.get(symbol.st_name as usize), Ok("rand" | "random")))
    }))
}
