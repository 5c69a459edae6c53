//! Writes a loadable code object of version 5, laid out as `ld.lld -shared` would: a read-only segment (note, symbols,
//! relocations, descriptors, constant data), a segment of code, and a writable one (the dynamic section, variables).
//!
//! Every relocation is an `R_AMDGPU_RELATIVE64`. ROCr's loader finds them through the section headers, and applies
//! those of a section whose `sh_info` names no other.

use object::Endianness;
use object::elf;
use object::write::StringId;
use object::write::elf::{FileHeader, ProgramHeader, Rel, SectionHeader, SectionIndex, Sym, Writer};

use super::{Area, Data, DataSymbol, KernelDescriptor, KernelMetadata, LineTable, Place, dwarf, pack};
use super::{CODE_ALIGN, ELFOSABI_AMDGPU_HSA, NOTE_OWNER, NT_AMDGPU_METADATA, R_AMDGPU_RELATIVE64};
use crate::Target;

const ABI_VERSION_V5: u8 = 3;
const PAGE: usize = 0x1000;
const PROGRAM_HEADERS: usize = 6;
const DYNAMIC_ENTRIES: usize = 6;
const RELOCATION_ENTRIES: usize = 3;
const DYNAMIC_ENTRY_SIZE: usize = 16;
const RELOCATION_SIZE: usize = 24;
const SYMBOL_SIZE: u64 = 24;

/// What goes into a code object.
#[derive(Clone, Copy, Debug)]
pub struct Image<'a> {
    /// The GPU that it is for.
    pub target: Target,
    /// All code, padding included.
    pub text: &'a [u8],
    /// The kernels. Their names differ, and none is another's with `.kd` after it or holds a zero byte.
    pub kernels: &'a [KernelImage],
    /// Constants and variables.
    pub data: &'a Data,
    /// The literals in `text` that say how far away something is.
    pub data_references: &'a [DataReference],
    /// The source of `text`, if DWARF is to say it.
    pub lines: Option<&'a LineTable>,
}

impl<'a> Image<'a> {
    /// An image with nothing but code.
    pub fn of_code(target: Target, text: &'a [u8], kernels: &'a [KernelImage]) -> Image<'a> {
        static NO_DATA: Data = Data::NONE;
        Image { target, text, kernels, data: &NO_DATA, data_references: &[], lines: None }
    }
}

/// One kernel of an [`Image`].
#[derive(Clone, Debug)]
pub struct KernelImage {
    /// Its name, arguments and resources.
    pub metadata: KernelMetadata,
    /// Its descriptor; the writer fills in the entry offset.
    pub descriptor: KernelDescriptor,
    /// Where its code lies in the text. It starts at a multiple of [`CODE_ALIGN`].
    pub code: std::ops::Range<usize>,
}

/// A 32-bit literal that gets half of the distance from a byte of the text to a place.
#[derive(Clone, Copy, Debug)]
pub struct DataReference {
    /// The literal's offset in the text.
    pub literal: usize,
    /// The offset in the text that the distance is measured from.
    pub from: usize,
    /// What it is measured to.
    pub to: Place,
    /// Whether the literal is the high half.
    pub high: bool,
}

/// The bytes of the code object.
pub fn write(image: &Image) -> Vec<u8> {
    let note = note(image);
    let descriptor_names: Vec<String> = image.kernels.iter().map(|k| [&k.metadata.name, ".kd"].concat()).collect();
    let names = image.kernels.iter().zip(&descriptor_names);
    let names = names.flat_map(|(kernel, kd)| [&kernel.metadata.name, kd]);
    let names: Vec<&[u8]> =
        names.chain(image.data.symbols.iter().map(|data| &data.name)).map(String::as_bytes).collect();

    let mut file = Vec::new();
    let mut writer = Writer::new(Endianness::Little, true, &mut file);
    let layout = Layout::reserve(&mut writer, image, note.len(), &names);
    layout.write_headers(&mut writer, image);
    writer.write(&note);
    writer.write_null_dynamic_symbol();
    layout.symbols(image, &layout.dynamic_names).for_each(|symbol| writer.write_dynamic_symbol(&symbol));
    let hash = |index: u32| Some(elf::hash(names[index.checked_sub(1)? as usize]));
    writer.write_hash(layout.symbol_count, layout.symbol_count, hash);
    writer.write_dynstr();
    layout.write_relocations(&mut writer, image);
    layout.write_contents(&mut writer, image);
    writer.write_null_symbol();
    layout.symbols(image, &layout.names).for_each(|symbol| writer.write_symbol(&symbol));
    writer.write_strtab();
    writer.write_shstrtab();
    layout.write_section_headers(&mut writer);

    for reference in image.data_references {
        let distance = layout.address_of(reference.to).wrapping_sub(layout.text.address + reference.from as u64);
        let half = if reference.high { distance >> 32 } else { distance } as u32;
        file[layout.text.offset + reference.literal..][..4].copy_from_slice(&half.to_le_bytes());
    }
    file
}

fn note(image: &Image) -> Vec<u8> {
    let kernels: Vec<_> = image.kernels.iter().map(|kernel| &kernel.metadata).collect();
    let mut head = [NOTE_OWNER.len() as u32 + 1, 0, NT_AMDGPU_METADATA].map(u32::to_le_bytes).concat();
    head.extend_from_slice(NOTE_OWNER);
    head.resize((head.len() + 1).next_multiple_of(4), 0);
    let head_bytes = head.len();
    let mut note = pack::message_pack(head, image.target, &kernels, &image.data.printf);
    let size = (note.len() - head_bytes) as u32;
    note[4..8].copy_from_slice(&size.to_le_bytes());
    note.resize(note.len().next_multiple_of(4), 0);
    note
}

/// A run of the file and where it is loaded.
#[derive(Clone, Copy)]
struct Extent {
    offset: usize,
    address: u64,
    size: usize,
    align: usize,
}

impl Extent {
    /// One that is loaded `shift` bytes beyond its place in the file.
    fn new(offset: usize, size: usize, align: usize, shift: usize) -> Self {
        Extent { offset, address: (offset + shift) as u64, size, align }
    }

    fn reserve(writer: &mut Writer, size: usize, align: usize, shift: usize) -> Self {
        let offset = writer.reserved_len().next_multiple_of(align);
        writer.reserve_until(offset + size);
        Extent::new(offset, size, align, shift)
    }

    fn end(self) -> u64 {
        self.address + self.size as u64
    }

    fn program_header(self, p_type: u32, p_flags: u32) -> ProgramHeader {
        let (p_offset, size, p_align) = (self.offset as u64, self.size as u64, self.align as u64);
        let (p_vaddr, p_paddr) = (self.address, self.address);
        ProgramHeader { p_type, p_flags, p_offset, p_vaddr, p_paddr, p_filesz: size, p_memsz: size, p_align }
    }

    fn section_header(self, name: StringId, sh_type: u32, flags: u32) -> SectionHeader {
        SectionHeader {
            name: Some(name),
            sh_type,
            sh_flags: (elf::SHF_ALLOC | flags).into(),
            sh_addr: self.address,
            sh_offset: self.offset as u64,
            sh_size: self.size as u64,
            sh_link: 0,
            sh_info: 0,
            sh_addralign: self.align as u64,
            sh_entsize: 0,
        }
    }
}

/// A section that only some files have.
#[derive(Clone, Copy)]
struct Section {
    name: StringId,
    index: SectionIndex,
    extent: Extent,
}

/// Where everything goes. In the first segment, addresses equal offsets.
struct Layout {
    note: Extent,
    dynsym: usize,
    hash: usize,
    dynstr: usize,
    dynsym_section: SectionIndex,
    relocations: Option<Section>,
    rodata: Extent,
    constants: usize,
    text: Extent,
    dynamic: Extent,
    variables: Option<Section>,
    zeros: Option<Section>,
    /// The name of each section of DWARF, where it lies in the file, and its contents.
    debug: Vec<(StringId, usize, Vec<u8>)>,
    /// The names of `.note`, `.rodata` and `.text`.
    section_names: [StringId; 3],
    rodata_section: SectionIndex,
    text_section: SectionIndex,
    /// With the null symbol.
    symbol_count: u32,
    names: Vec<StringId>,
    dynamic_names: Vec<StringId>,
}

impl Layout {
    fn reserve<'a>(writer: &mut Writer<'a>, image: &Image, note_size: usize, symbols: &[&'a [u8]]) -> Self {
        let section_names = [".note", ".rodata", ".text"].map(|name| writer.add_section_name(name.as_bytes()));
        writer.reserve_section_index();
        let dynsym_section = writer.reserve_dynsym_section_index();
        writer.reserve_hash_section_index();
        writer.reserve_dynstr_section_index();
        let declare = |writer: &mut Writer<'a>, name: &'static str, is_needed: bool| {
            is_needed.then(|| (writer.add_section_name(name.as_bytes()), writer.reserve_section_index()))
        };
        let [constants, variable_block, zero_block] = Area::ALL.map(|area| image.data.block(area));
        let relocations = declare(writer, ".rela.dyn", !image.data.addresses.is_empty());
        let (rodata_section, text_section) = (writer.reserve_section_index(), writer.reserve_section_index());
        writer.reserve_dynamic_section_index();
        let variables = declare(writer, ".data", variable_block.size > 0);
        let zeros = declare(writer, ".bss", zero_block.size > 0);
        let debug = dwarf::SECTIONS.map(|section| declare(writer, section.name(), image.lines.is_some()));
        writer.reserve_symtab_section_index();
        writer.reserve_strtab_section_index();
        writer.reserve_shstrtab_section_index();

        writer.reserve_null_symbol_index();
        writer.reserve_null_dynamic_symbol_index();
        writer.require_strtab();
        writer.require_dynstr();
        for _ in symbols {
            writer.reserve_symbol_index(Some(text_section));
            writer.reserve_dynamic_symbol_index();
        }
        let names = symbols.iter().map(|name| writer.add_string(name)).collect();
        let dynamic_names = symbols.iter().map(|name| writer.add_dynamic_string(name)).collect();
        let symbol_count = symbols.len() as u32 + 1;

        writer.reserve_file_header();
        writer.reserve_program_headers(PROGRAM_HEADERS as u32);
        let note = Extent::reserve(writer, note_size, 4, 0);
        let dynsym = writer.reserve_dynsym();
        let hash = writer.reserve_hash(symbol_count, symbol_count);
        let dynstr = writer.reserve_dynstr();
        let section = |(name, index), extent| Section { name, index, extent };
        let relocation_bytes = RELOCATION_SIZE * image.data.addresses.len();
        let relocations = relocations.map(|it| section(it, Extent::reserve(writer, relocation_bytes, 8, 0)));
        let align = constants.align.max(KernelDescriptor::SIZE);
        let descriptors = (image.kernels.len() * KernelDescriptor::SIZE).next_multiple_of(align);
        let rodata = Extent::reserve(writer, descriptors + constants.size, align, 0);
        // Each segment lies further from its place in the file than the one before, so that none shares a page.
        let text = Extent::reserve(writer, image.text.len(), CODE_ALIGN, PAGE);
        let shift = variable_block.align.max(zero_block.align).max(2 * PAGE);
        let entries = DYNAMIC_ENTRIES + relocations.map_or(0, |_| RELOCATION_ENTRIES);
        let dynamic = Extent::new(writer.reserve_dynamic(entries), DYNAMIC_ENTRY_SIZE * entries, 8, shift);
        let variables =
            variables.map(|it| section(it, Extent::reserve(writer, variable_block.size, variable_block.align, shift)));
        let zeros = zeros.map(|it| {
            let offset = writer.reserved_len().next_multiple_of(zero_block.align);
            let extent = Extent::new(offset, zero_block.size, zero_block.align, shift);
            section(it, Extent { offset: writer.reserved_len(), ..extent })
        });
        let contents = image.lines.into_iter().flat_map(|table| dwarf::sections(image, table, text.address));
        let debug = debug.into_iter().flatten().zip(contents);
        let debug = debug.map(|((name, _), bytes)| (name, writer.reserve(bytes.len(), 1), bytes)).collect();
        writer.reserve_symtab();
        writer.reserve_strtab();
        writer.reserve_shstrtab();
        writer.reserve_section_headers();
        Layout {
            note,
            dynsym,
            hash,
            dynstr,
            rodata,
            constants: rodata.offset + descriptors,
            dynsym_section,
            relocations,
            variables,
            zeros,
            debug,
            text,
            dynamic,
            section_names,
            rodata_section,
            text_section,
            symbol_count,
            names,
            dynamic_names,
        }
    }

    fn write_headers(&self, writer: &mut Writer, image: &Image) {
        let header = FileHeader {
            os_abi: ELFOSABI_AMDGPU_HSA,
            abi_version: ABI_VERSION_V5,
            e_type: elf::ET_DYN,
            e_machine: elf::EM_AMDGPU,
            e_entry: 0,
            e_flags: image.target.elf_flags(),
        };
        writer.write_file_header(&header).expect("a vector takes any size");
        let table_size = PROGRAM_HEADERS * size_of::<elf::ProgramHeader64<Endianness>>();
        let table = Extent::new(size_of::<elf::FileHeader64<Endianness>>(), table_size, 8, 0);
        let read_only = Extent::new(0, self.rodata.offset + self.rodata.size, PAGE.max(self.rodata.align), 0);
        let size_to =
            |last: Option<Section>| last.map_or(self.dynamic, |last| last.extent).end() - self.dynamic.address;
        let writable = ProgramHeader {
            p_filesz: size_to(self.variables),
            p_memsz: size_to(self.zeros.or(self.variables)),
            ..Extent { align: PAGE, ..self.dynamic }.program_header(elf::PT_LOAD, elf::PF_R | elf::PF_W)
        };
        let headers: [_; PROGRAM_HEADERS] = [
            table.program_header(elf::PT_PHDR, elf::PF_R),
            read_only.program_header(elf::PT_LOAD, elf::PF_R),
            Extent { align: PAGE, ..self.text }.program_header(elf::PT_LOAD, elf::PF_R | elf::PF_X),
            writable,
            self.dynamic.program_header(elf::PT_DYNAMIC, elf::PF_R | elf::PF_W),
            self.note.program_header(elf::PT_NOTE, elf::PF_R),
        ];
        headers.iter().for_each(|header| writer.write_program_header(header));
    }

    fn descriptor_address(&self, kernel: usize) -> u64 {
        self.rodata.address + (kernel * KernelDescriptor::SIZE) as u64
    }

    /// The section of a place, and its address.
    fn locate(&self, place: Place) -> (SectionIndex, u64) {
        let offset = u64::from(place.offset());
        let section = match place.area() {
            Area::Constants => return (self.rodata_section, self.constants as u64 + offset),
            Area::Variables => self.variables,
            Area::Zeros => self.zeros,
        };
        let section = section.expect("nothing points into an empty area");
        (section.index, section.extent.address + offset)
    }

    fn address_of(&self, place: Place) -> u64 {
        self.locate(place).1
    }

    /// Each kernel's code and descriptor, then the named data.
    fn symbols(&self, image: &Image, names: &[StringId]) -> impl Iterator<Item = Sym> {
        let symbol = |name, section, kind, st_value, size: usize| Sym {
            name: Some(name),
            section: Some(section),
            st_info: elf::STB_GLOBAL << 4 | kind,
            st_other: elf::STV_PROTECTED,
            st_shndx: 0,
            st_value,
            st_size: size as u64,
        };
        let (names, data_names) = names.split_at(2 * image.kernels.len());
        let data = image.data.symbols.iter().zip(data_names).map(move |(&DataSymbol { place, size, .. }, &name)| {
            let (section, address) = self.locate(place);
            symbol(name, section, elf::STT_OBJECT, address, size)
        });
        let kernels =
            image.kernels.iter().zip(names.chunks(2)).enumerate().flat_map(move |(index, (kernel, names))| {
                let (entry, descriptor) =
                    (self.text.address + kernel.code.start as u64, self.descriptor_address(index));
                [
                    symbol(names[0], self.text_section, elf::STT_FUNC, entry, kernel.code.len()),
                    symbol(names[1], self.rodata_section, elf::STT_OBJECT, descriptor, KernelDescriptor::SIZE),
                ]
            });
        kernels.chain(data)
    }

    fn write_relocations(&self, writer: &mut Writer, image: &Image) {
        let Some(section) = self.relocations else { return };
        writer.pad_until(section.extent.offset);
        for stored in &image.data.addresses {
            let r_offset = self.address_of(Place::new(Area::Variables, stored.offset as u32));
            let r_addend = (self.address_of(stored.to) as i64).wrapping_add(stored.addend);
            writer.write_relocation(true, &Rel { r_offset, r_sym: 0, r_type: R_AMDGPU_RELATIVE64, r_addend });
        }
    }

    fn write_contents(&self, writer: &mut Writer, image: &Image) {
        writer.pad_until(self.rodata.offset);
        for (index, kernel) in image.kernels.iter().enumerate() {
            let entry_offset = (self.text.address + kernel.code.start as u64 - self.descriptor_address(index)) as i64;
            writer.write(&KernelDescriptor { entry_offset, ..kernel.descriptor }.to_bytes(image.target));
        }
        writer.pad_until(self.constants);
        writer.write(&image.data.block(Area::Constants).bytes);
        writer.pad_until(self.text.offset);
        writer.write(image.text);
        writer.write_align_dynamic();
        if let Some(Section { extent, .. }) = self.relocations {
            let entries: [_; RELOCATION_ENTRIES] =
                [(elf::DT_RELA, extent.offset), (elf::DT_RELASZ, extent.size), (elf::DT_RELAENT, RELOCATION_SIZE)];
            entries.into_iter().for_each(|(tag, value)| writer.write_dynamic(tag, value as u64));
        }
        let entries: [_; DYNAMIC_ENTRIES] = [
            (elf::DT_SYMTAB, self.dynsym as u64),
            (elf::DT_SYMENT, SYMBOL_SIZE),
            (elf::DT_STRTAB, self.dynstr as u64),
            (elf::DT_STRSZ, writer.dynstr_len() as u64),
            (elf::DT_HASH, self.hash as u64),
            (elf::DT_NULL, 0),
        ];
        entries.into_iter().for_each(|(tag, value)| writer.write_dynamic(tag, value));
        if let Some(section) = self.variables {
            writer.pad_until(section.extent.offset);
            writer.write(&image.data.block(Area::Variables).bytes);
        }
        self.debug.iter().for_each(|(_, _, bytes)| writer.write(bytes));
    }

    fn write_section_headers(&self, writer: &mut Writer) {
        let [note, rodata, text] = self.section_names;
        writer.write_null_section_header();
        writer.write_section_header(&self.note.section_header(note, elf::SHT_NOTE, 0));
        writer.write_dynsym_section_header(self.dynsym as u64, 1);
        writer.write_hash_section_header(self.hash as u64);
        writer.write_dynstr_section_header(self.dynstr as u64);
        if let Some(Section { name, extent, .. }) = self.relocations {
            let (sh_link, sh_entsize) = (self.dynsym_section.0, RELOCATION_SIZE as u64);
            writer.write_section_header(&SectionHeader {
                sh_link,
                sh_entsize,
                ..extent.section_header(name, elf::SHT_RELA, 0)
            });
        }
        writer.write_section_header(&self.rodata.section_header(rodata, elf::SHT_PROGBITS, 0));
        writer.write_section_header(&self.text.section_header(text, elf::SHT_PROGBITS, elf::SHF_EXECINSTR));
        writer.write_dynamic_section_header(self.dynamic.address);
        for (section, kind) in [(self.variables, elf::SHT_PROGBITS), (self.zeros, elf::SHT_NOBITS)] {
            if let Some(Section { name, extent, .. }) = section {
                writer.write_section_header(&extent.section_header(name, kind, elf::SHF_WRITE));
            }
        }
        for &(name, offset, ref bytes) in &self.debug {
            let unloaded = Extent { offset, address: 0, size: bytes.len(), align: 1 };
            writer.write_section_header(&SectionHeader {
                sh_flags: 0,
                ..unloaded.section_header(name, elf::SHT_PROGBITS, 0)
            });
        }
        writer.write_symtab_section_header(1);
        writer.write_strtab_section_header();
        writer.write_shstrtab_section_header();
    }
}
