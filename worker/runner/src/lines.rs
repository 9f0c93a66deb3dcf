//! Maps an address in a sanitized program to the student's line, using the program's DWARF line table.
//!
//! The sanitizers cannot do this themselves, since a confined program may not start a symbolizer or find its own file.

use std::ops::Range;

use elf::ElfBytes;
use elf::abi::PT_LOAD;
use elf::endian::AnyEndian;
use gimli::{Dwarf, EndianSlice, LittleEndian};
use proofmark_ir::normal_path;
use proofmark_model::Files;

#[derive(Default)]
pub(crate) struct Lines<'f> {
    rows: Vec<(Range<u64>, &'f str, u32)>,
    segments: Vec<Range<u64>>,
}

impl<'f> Lines<'f> {
    /// Keeps the lines of `files` alone. A table that is damaged gives the lines before the damage.
    pub fn of(program: &[u8], files: &'f Files) -> Self {
        let mut lines = Self::default();
        if let Ok(elf) = ElfBytes::<AnyEndian>::minimal_parse(program) {
            let segments = elf.segments().into_iter().flatten();
            lines.segments = segments
                .filter(|segment| segment.p_type == PT_LOAD)
                .map(|segment| segment.p_vaddr..segment.p_vaddr.saturating_add(segment.p_memsz))
                .collect();
            lines.read(&elf, files).ok();
        }
        lines
    }

    fn read(&mut self, elf: &ElfBytes<AnyEndian>, files: &'f Files) -> gimli::Result<()> {
        let dwarf = Dwarf::load(|section| {
            let header = elf.section_header_by_name(section.name()).ok().flatten();
            let data = header.and_then(|header| elf.section_data(&header).ok());
            gimli::Result::Ok(EndianSlice::new(data.unwrap_or_default().0, LittleEndian))
        })?;
        let mut units = dwarf.units();
        while let Some(header) = units.next()? {
            let unit = dwarf.unit(header)?;
            let Some(program) = unit.line_program.clone() else {
                continue;
            };
            let text =
                |value| gimli::Result::Ok(dwarf.attr_string(&unit, value)?.to_string_lossy());
            let (mut rows, mut open) = (program.rows(), None);
            while let Some((header, row)) = rows.next_row()? {
                if let Some((start, file, line)) = open.take() {
                    self.rows.push((start..row.address(), file, line));
                }
                let (Some(file), Some(line), false) =
                    (row.file(header), row.line(), row.end_sequence())
                else {
                    continue;
                };
                // Folder 0 is the one that gcc ran in.
                let folder = file
                    .directory(header)
                    .filter(|_| file.directory_index() > 0);
                let folder = folder.map(text).transpose()?.unwrap_or(".".into());
                let path = normal_path(&format!("{folder}/{}", text(file.path_name())?));
                open = files
                    .get_key_value(&path)
                    .zip(u32::try_from(line.get()).ok())
                    .map(|((path, _), line)| (row.address(), path.as_str(), line));
            }
        }
        Ok(())
    }

    pub fn at(&self, address: u64) -> Option<(&'f str, u32)> {
        let row = self.rows.iter().find(|row| row.0.contains(&address))?;
        Some((row.1, row.2))
    }

    /// Whether the address is in the program's own code, constants or static variables.
    pub fn is_loaded(&self, address: u64) -> bool {
        self.segments.iter().any(|range| range.contains(&address))
    }
}
