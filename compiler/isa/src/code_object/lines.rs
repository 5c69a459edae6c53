//! The line table: which place in the source each instruction belongs to, and how it is read from DWARF.

use std::collections::HashMap;

use gimli::{AttributeValue, ColumnType, DebugLineOffset, EndianSlice, LittleEndian};
use object::LittleEndian as Le;
use object::elf::FileHeader64;
use object::read::elf::{FileHeader, SectionHeader};

type Slice<'a> = EndianSlice<'a, LittleEndian>;

pub(super) const ADDRESS_BYTES: u8 = 8;

/// The source of a code object's instructions.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LineTable {
    /// The names of the source files.
    pub files: Vec<String>,
    /// By rising address. Each row holds until the next.
    pub rows: Vec<LineRow>,
}

/// The start of a run of instructions that come from one place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LineRow {
    /// The first of them: an address in a table that was read, and an offset in the text in one to be written.
    pub address: u64,
    /// The index of the file.
    pub file: u32,
    /// The line, from 1; or 0 if they come from no place.
    pub line: u32,
    /// The column, from 1; or 0 if it is not known.
    pub column: u32,
}

/// A place in a source file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SourceLine<'a> {
    /// The file's name, which may be relative to where it was compiled.
    pub file: &'a str,
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1; or 0 if it is not known.
    pub column: u32,
}

impl LineTable {
    /// The table of a code object, ours or LLVM's. `None` if it has none, or a damaged one.
    pub fn read(file: &[u8]) -> Option<LineTable> {
        let sections = FileHeader64::<Le>::parse(file).ok()?.sections(Le, file).ok()?;
        let section = |name: &str| sections.section_by_name(Le, name.as_bytes())?.1.data(Le, file).ok();
        let size = section(".debug_line")?.len();
        let load = |id: gimli::SectionId| Ok::<_, ()>(Slice::new(section(id.name()).unwrap_or_default(), LittleEndian));
        let dwarf = gimli::Dwarf::load(load).ok()?;
        // Names may overlap in the file, so their total length needs a bound of its own.
        let mut reader = Reader { table: LineTable::default(), dwarf: &dwarf, budget: 4 * file.len() };
        let mut offset = 0;
        while offset < size {
            offset += reader.program(offset)?;
        }
        // Where one sequence ends another may start, which then holds.
        reader.table.rows.sort_by_key(|row| (row.address, row.line != 0));
        Some(reader.table)
    }

    /// A file's name as DWARF can hold it: not empty, and without a zero byte.
    pub fn spelling(name: &str) -> String {
        if name.is_empty() { "<unnamed>".into() } else { name.replace('\0', "\u{fffd}") }
    }

    /// Where the instruction at `address` comes from.
    pub fn locate(&self, address: u64) -> Option<SourceLine<'_>> {
        let row = self.rows[..self.rows.partition_point(|row| row.address <= address)].last()?;
        let file = self.files.get(row.file as usize).filter(|_| row.line != 0)?;
        Some(SourceLine { file, line: row.line, column: row.column })
    }
}

struct Reader<'a> {
    table: LineTable,
    dwarf: &'a gimli::Dwarf<Slice<'a>>,
    budget: usize,
}

impl<'a> Reader<'a> {
    /// Adds the rows of the line program at `offset`, and returns its size.
    fn program(&mut self, offset: usize) -> Option<usize> {
        let program = self.dwarf.debug_line.program(DebugLineOffset(offset), ADDRESS_BYTES, None, None).ok()?;
        let size = usize::from(program.header().format().initial_length_size()) + program.header().unit_length();
        let (mut rows, mut files) = (program.rows(), HashMap::new());
        while let Some((header, row)) = rows.next_row().ok()? {
            let mut entry = LineRow { address: row.address(), file: 0, line: 0, column: 0 };
            if let Some(line) = row.line().filter(|_| !row.end_sequence()) {
                entry.line = line.get().try_into().ok()?;
                if let ColumnType::Column(column) = row.column() {
                    entry.column = column.get().try_into().ok()?;
                }
                entry.file = *files.entry(row.file_index()).or_insert(self.table.files.len() as u32);
                if entry.file as usize == self.table.files.len() {
                    let name = self.file_name(header, row.file(header)?)?;
                    self.table.files.push(name);
                }
            }
            self.table.rows.push(entry);
        }
        Some(size)
    }

    fn file_name(
        &mut self,
        header: &gimli::LineProgramHeader<Slice<'a>>,
        file: &gimli::FileEntry<Slice<'a>>,
    ) -> Option<String> {
        let mut text = |value: AttributeValue<Slice<'a>>| {
            let bytes = match value {
                AttributeValue::DebugLineStrRef(offset) => self.dwarf.line_string(offset).ok()?,
                _ => value.string_value(&self.dwarf.debug_str)?,
            };
            self.budget = self.budget.checked_sub(bytes.len())?;
            Some(bytes.to_string_lossy())
        };
        let name = text(file.path_name())?;
        // Directory 0 is the one that the compiler ran in.
        match file.directory(header).filter(|_| file.directory_index() != 0 && !name.starts_with('/')) {
            Some(directory) => Some(format!("{}/{name}", text(directory)?)),
            None => Some(name.into()),
        }
    }
}
