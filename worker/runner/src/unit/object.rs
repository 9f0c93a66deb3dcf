//! A compiled source, whose global symbols can be renamed.

use std::sync::Arc;

use elf::ElfBytes;
use elf::abi::{SHN_COMMON, SHT_SYMTAB, STB_LOCAL, STB_WEAK, STT_FUNC, STT_GNU_IFUNC};
use elf::endian::LittleEndian;
use elf::file::Class;

/// The sizes and offsets of ELF64.
const SYMBOL_BYTES: usize = 24;
const SECTION_HEADER_BYTES: usize = 64;
const SECTION_OFFSET_FIELD: usize = 24;

#[derive(Clone)]
pub(super) struct Object {
    /// The source that it was compiled from.
    pub path: String,
    bytes: Arc<[u8]>,
    /// The symbols that the linker sees.
    pub symbols: Vec<Symbol>,
    pub static_functions: Vec<String>,
    /// The names of the symbols, and where their section's header is.
    strings: Vec<u8>,
    strings_header: usize,
}

#[derive(Clone)]
pub(super) struct Symbol {
    pub name: String,
    pub is_defined: bool,
    /// Whether another definition may replace it.
    pub is_weak: bool,
    /// Whether the loader calls it before the program starts.
    pub is_resolver: bool,
    offset: usize,
}

impl Object {
    /// `None` unless it is a 64-bit little-endian object.
    pub fn parse(path: &str, bytes: Arc<[u8]>) -> Option<Self> {
        let file = ElfBytes::<LittleEndian>::minimal_parse(&bytes).ok()?;
        let sections = (file.section_headers()).filter(|_| file.ehdr.class == Class::ELF64)?;
        let table = sections.iter().find(|it| it.sh_type == SHT_SYMTAB)?;
        let link = table.sh_link as usize;
        let strings = file
            .section_data(&sections.get(link).ok()?)
            .ok()?
            .0
            .to_vec();
        let (entries, names) = file.symbol_table().ok()??;
        let (mut symbols, mut static_functions) = (Vec::new(), Vec::new());
        for (index, entry) in entries.iter().enumerate() {
            let name = String::from_utf8_lossy(names.get_raw(entry.st_name as usize).ok()?).into();
            match (entry.st_bind(), entry.st_symtype()) {
                (STB_LOCAL, STT_FUNC) => static_functions.push(name),
                (STB_LOCAL, kind) if kind != STT_GNU_IFUNC => {}
                (binding, kind) => symbols.push(Symbol {
                    name,
                    is_defined: !entry.is_undefined(),
                    is_weak: binding == STB_WEAK || entry.st_shndx == SHN_COMMON,
                    is_resolver: kind == STT_GNU_IFUNC,
                    offset: table.sh_offset as usize + index * SYMBOL_BYTES,
                }),
            }
        }
        Some(Self {
            path: path.into(),
            strings_header: file.ehdr.e_shoff as usize + link * SECTION_HEADER_BYTES,
            bytes: bytes.clone(),
            symbols,
            static_functions,
            strings,
        })
    }

    pub fn defined(&self) -> impl Iterator<Item = &Symbol> {
        self.symbols.iter().filter(|symbol| symbol.is_defined)
    }

    pub fn undefined(&self) -> impl Iterator<Item = &Symbol> {
        self.symbols.iter().filter(|symbol| !symbol.is_defined)
    }

    /// The object with the symbols renamed. A longer table of names is appended to it, and replaces the old one.
    pub fn renamed(&self, new_name: impl Fn(&Symbol) -> Option<String>) -> Vec<u8> {
        let (mut bytes, mut strings) = (self.bytes.to_vec(), self.strings.clone());
        for symbol in &self.symbols {
            if let Some(name) = new_name(symbol) {
                bytes[symbol.offset..][..4].copy_from_slice(&(strings.len() as u32).to_le_bytes());
                strings.extend(name.bytes().chain([0]));
            }
        }
        let place = [bytes.len(), strings.len()].map(|number| (number as u64).to_le_bytes());
        bytes[self.strings_header + SECTION_OFFSET_FIELD..][..16].copy_from_slice(&place.concat());
        [bytes, strings].concat()
    }
}
