//! Writes a line table as DWARF 4: one unit, which spans the text and has a subprogram for each kernel.

use gimli::write::{Address, AttributeValue, DwarfUnit, EndianVec, LineProgram, LineString, Sections};
use gimli::{Encoding, Format, LineEncoding, LittleEndian, SectionId};

use super::lines::ADDRESS_BYTES;
use super::{Image, LineTable};

const ENCODING: Encoding = Encoding { format: Format::Dwarf32, version: 4, address_size: ADDRESS_BYTES };

pub(super) const SECTIONS: [SectionId; 3] = [SectionId::DebugAbbrev, SectionId::DebugInfo, SectionId::DebugLine];

/// The contents of [`SECTIONS`] for an image whose text is loaded at `text`.
pub(super) fn sections(image: &Image, table: &LineTable, text: u64) -> [Vec<u8>; SECTIONS.len()] {
    let mut dwarf = DwarfUnit::new(ENCODING);
    let first_file = table.rows.iter().find(|row| row.line != 0).map(|row| &table.files[row.file as usize][..]);
    let unit_name = LineTable::spelling(first_file.unwrap_or_default()).into_bytes();
    dwarf.unit.line_program = line_program(table, &unit_name, text, image.text.len() as u64);

    let root = dwarf.unit.root();
    let kernels = image.kernels.iter().map(|kernel| (false, kernel.metadata.name.as_bytes(), kernel.code.clone()));
    for (is_root, name, code) in [(true, &unit_name[..], 0..image.text.len())].into_iter().chain(kernels) {
        let id = if is_root { root } else { dwarf.unit.add(root, gimli::DW_TAG_subprogram) };
        let entry = dwarf.unit.get_mut(id);
        entry.set(gimli::DW_AT_name, AttributeValue::String(name.into()));
        entry.set(gimli::DW_AT_low_pc, AttributeValue::Address(Address::Constant(text + code.start as u64)));
        entry.set(gimli::DW_AT_high_pc, AttributeValue::Udata(code.len() as u64));
    }
    dwarf.unit.get_mut(root).set(gimli::DW_AT_producer, AttributeValue::String("amdc".into()));

    let mut sections = Sections::new(EndianVec::new(LittleEndian));
    dwarf.write(&mut sections).expect("the addresses are constant, and the sections small");
    SECTIONS.map(|id| sections.get_mut(id).map(EndianVec::take).unwrap_or_default())
}

fn line_program(table: &LineTable, unit_name: &[u8], start: u64, size: u64) -> LineProgram {
    let (directory, name) = (LineString::String(".".into()), LineString::String(unit_name.into()));
    let encoding = LineEncoding { minimum_instruction_length: 4, ..LineEncoding::default() };
    let mut program = LineProgram::new(ENCODING, encoding, directory, None, name.clone(), None);
    let directory = program.default_directory();
    // A row without a line still needs a file.
    program.add_file(name, directory, None);
    let mut files = vec![None; table.files.len()];
    program.begin_sequence(Some(Address::Constant(start)));
    for row in &table.rows {
        if row.line != 0 {
            let name = || LineString::String(LineTable::spelling(&table.files[row.file as usize]).into());
            let file = *files[row.file as usize].get_or_insert_with(|| program.add_file(name(), directory, None));
            program.row().file = file;
        }
        let next = program.row();
        (next.address_offset, next.line, next.column) = (row.address, row.line.into(), row.column.into());
        program.generate_row();
    }
    program.end_sequence(size);
    program
}
