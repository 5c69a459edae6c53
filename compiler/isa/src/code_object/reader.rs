//! Reads a code object as a loader would: segments, dynamic relocations, variables, and each kernel's descriptor and metadata.

use std::collections::{HashMap, HashSet};

use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, ProgramHeader, Rela, SectionHeader, SectionTable, Sym};
use object::{LittleEndian as Le, SymbolIndex};

use super::{
    ELFOSABI_AMDGPU_HSA, KernelDescriptor, KernelMetadata, NOTE_OWNER, NT_AMDGPU_METADATA, R_AMDGPU_RELATIVE64, unpack,
};
use crate::Target;

type Header = FileHeader64<Le>;

/// The most address space that a code object's segments may span.
const MAX_IMAGE_SIZE: u64 = 1 << 30;
/// The most program headers, and the most sections.
const MAX_HEADERS: usize = 256;

const R_AMDGPU_NONE: u32 = 0;
const R_AMDGPU_ABS32_LO: u32 = 1;
const R_AMDGPU_ABS32_HI: u32 = 2;
const R_AMDGPU_ABS64: u32 = 3;
const R_AMDGPU_ABS32: u32 = 6;

/// Why a file is not a code object that can be loaded.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    /// It is not a 64-bit little-endian ELF file.
    #[error("not a code object: it is not a 64-bit little-endian ELF file")]
    NotElf,
    /// It is an ELF file for something else.
    #[error("not a code object: it is an ELF file for another machine or runtime than amdgcn-amd-amdhsa")]
    NotHsa,
    /// It is a relocatable object.
    #[error("an unlinked object file, not a code object: link it with `ld.lld -shared`")]
    Unlinked,
    /// Its code object version is not one that can be read.
    #[error("code object version {0} is not supported, only versions 4 to 6")]
    Version(u32),
    /// Its ELF flags name no known target.
    #[error("the code object is for an unknown GPU (ELF flags {0:#x})")]
    UnknownTarget(u32),
    /// It needs a symbol that it does not define.
    #[error("the code object refers to `{0}`, which it does not define")]
    Undefined(String),
    /// The named part is broken.
    #[error("a damaged code object: bad {0}")]
    Damaged(&'static str),
}

use ReadError::Damaged;

/// A loadable code object. Addresses are relative to where it is loaded.
#[derive(Clone, Debug)]
pub struct CodeObject<'a> {
    /// The GPU that it is for.
    pub target: Target,
    /// The code object version: 4, 5 or 6.
    pub version: u32,
    /// What is loaded, by rising address and without overlap.
    pub segments: Vec<Segment<'a>>,
    /// What the loader patches. Each lies within a segment.
    pub relocations: Vec<Relocation>,
    /// The kernels, in the metadata's order.
    pub kernels: Vec<Kernel>,
    /// What the host can find by name, the kernels' descriptors aside.
    pub variables: Vec<Variable>,
    /// The entries of `amdhsa.printf`, each of which describes one call.
    pub printf: Vec<String>,
}

/// A variable or a constant with a symbol. It lies within a segment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    /// Its name.
    pub name: String,
    /// Where it starts.
    pub address: u64,
    /// Its size in bytes.
    pub size: u64,
    /// Whether kernels may write it.
    pub writable: bool,
}

/// A piece of the loaded image.
#[derive(Clone, Copy, Debug)]
pub struct Segment<'a> {
    /// Where it starts.
    pub address: u64,
    /// Its size in memory; what `bytes` does not cover is zero.
    pub size: u64,
    /// Its contents in the file.
    pub bytes: &'a [u8],
    /// Whether kernels may write it.
    pub writable: bool,
    /// Whether it holds code.
    pub executable: bool,
}

/// A place that holds an address, or half of one, and so depends on where the image is loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    /// The place.
    pub address: u64,
    /// What it points to.
    pub target: u64,
    /// The first byte of the little-endian pointer that is stored: 0 or 4.
    pub first_byte: usize,
    /// How many of its bytes are stored: 4 or 8.
    pub size: usize,
}

/// A kernel of a code object.
#[derive(Clone, Debug)]
pub struct Kernel {
    /// Its name, arguments and resources.
    pub metadata: KernelMetadata,
    /// Its descriptor.
    pub descriptor: KernelDescriptor,
    /// Where its descriptor lies.
    pub descriptor_address: u64,
    /// The address of its first instruction, which lies in an executable segment.
    pub entry: u64,
    /// The size of its code according to its symbol, or 0 without one.
    pub code_size: u64,
}

impl<'a> CodeObject<'a> {
    /// Reads and checks a code object.
    pub fn read(file: &'a [u8]) -> Result<Self, ReadError> {
        let header = Header::parse(file).ok().filter(|header| header.is_little_endian()).ok_or(ReadError::NotElf)?;
        let (target, version) = identify(header)?;
        let programs = header.program_headers(Le, file).ok().filter(|all| all.len() <= MAX_HEADERS);
        let programs = programs.ok_or(Damaged("program headers"))?;
        let sections = header.sections(Le, file).ok().filter(|all| all.len() <= MAX_HEADERS);
        let sections = sections.ok_or(Damaged("section headers"))?;
        let symbols = Symbols::read(&sections, file).ok_or(Damaged("dynamic symbols"))?;

        let segments = segments(programs, file).ok_or(Damaged("segments"))?;
        let mut object = CodeObject {
            target,
            version,
            segments,
            relocations: Vec::new(),
            kernels: Vec::new(),
            variables: Vec::new(),
            printf: Vec::new(),
        };
        object.read_relocations(&sections, &symbols, file)?;
        let note = metadata_note(file).ok_or(Damaged("or missing metadata note"))?;
        let by_name = symbols.by_name();
        let note = unpack::note(note).ok_or(Damaged("metadata"))?;
        object.printf = note.printf;
        object.variables =
            object.variables_among(&symbols, &note.kernels.iter().map(|(_, symbol)| symbol.as_bytes()).collect());
        for (metadata, symbol) in note.kernels {
            let &(address, _) = by_name.get(symbol.as_bytes()).ok_or_else(|| ReadError::Undefined(symbol.into()))?;
            let code = symbol.strip_suffix(".kd").and_then(|name| by_name.get(name.as_bytes()));
            let kernel = object.kernel_at(address, metadata, code.map_or(0, |&(_, size)| size));
            object.kernels.push(kernel.ok_or(Damaged("kernel descriptor"))?);
        }
        Ok(object)
    }

    /// The kernel with this name.
    pub fn kernel(&self, name: &str) -> Option<&Kernel> {
        self.kernels.iter().find(|kernel| kernel.metadata.name == name)
    }

    /// The variable with this name.
    pub fn variable(&self, name: &str) -> Option<&Variable> {
        self.variables.iter().find(|variable| variable.name == name)
    }

    /// The size of the loaded image: at most 1 GiB.
    pub fn image_size(&self) -> u64 {
        self.segments.last().map_or(0, |last| last.address + last.size)
    }

    /// The image as it lies in memory when loaded at `base`, relocations applied.
    pub fn load(&self, base: u64) -> Vec<u8> {
        let mut image = vec![0; self.image_size() as usize];
        for segment in &self.segments {
            image[segment.address as usize..][..segment.bytes.len()].copy_from_slice(segment.bytes);
        }
        for &Relocation { address, target, first_byte, size } in &self.relocations {
            let pointer = base.wrapping_add(target).to_le_bytes();
            image[address as usize..][..size].copy_from_slice(&pointer[first_byte..][..size]);
        }
        image
    }

    /// `size` bytes at `address`, if the file holds them.
    pub fn bytes(&self, address: u64, size: u64) -> Option<&'a [u8]> {
        let segment = self.segment(address, size)?;
        segment.bytes.get((address - segment.address) as usize..)?.get(..size as usize)
    }

    fn segment(&self, address: u64, size: u64) -> Option<&Segment<'a>> {
        let end = address.checked_add(size)?;
        self.segments.iter().find(|segment| segment.address <= address && end <= segment.address + segment.size)
    }

    fn variables_among(&self, symbols: &Symbols, descriptors: &HashSet<&[u8]>) -> Vec<Variable> {
        let variable = |&(name, symbol): &(&[u8], &elf::Sym64<Le>)| {
            let (address, size) = (symbol.st_value(Le), symbol.st_size(Le));
            let is_variable =
                symbol.st_type() == elf::STT_OBJECT && !symbol.is_undefined(Le) && !descriptors.contains(name);
            let writable = self.segment(address, size).filter(|_| is_variable)?.writable;
            Some(Variable { name: String::from_utf8_lossy(name).into(), address, size, writable })
        };
        symbols.0.iter().filter_map(variable).collect()
    }

    fn kernel_at(&self, descriptor_address: u64, metadata: KernelMetadata, code_size: u64) -> Option<Kernel> {
        let bytes = self.bytes(descriptor_address, KernelDescriptor::SIZE as u64)?;
        let descriptor = KernelDescriptor::from_bytes(self.target, bytes.try_into().ok()?);
        let entry = descriptor_address.checked_add_signed(descriptor.entry_offset)?;
        let in_code = self.segment(entry, code_size.max(4))?.executable;
        in_code.then_some(Kernel { metadata, descriptor, descriptor_address, entry, code_size })
    }

    fn read_relocations(
        &mut self,
        sections: &SectionTable<Header>,
        symbols: &Symbols,
        file: &[u8],
    ) -> Result<(), ReadError> {
        let is_dynamic = |section: &&elf::SectionHeader64<Le>| {
            section.sh_type(Le) == elf::SHT_RELA && section.sh_flags(Le) & u64::from(elf::SHF_ALLOC) != 0
        };
        let Some(section) = sections.iter().find(is_dynamic) else { return Ok(()) };
        let (entries, _) = section.rela(Le, file).ok().flatten().ok_or(Damaged("relocations"))?;
        for entry in entries {
            let (first_byte, size) = match entry.r_type(Le, false) {
                R_AMDGPU_NONE => continue,
                R_AMDGPU_ABS32_LO | R_AMDGPU_ABS32 => (0, 4),
                R_AMDGPU_ABS32_HI => (4, 4),
                R_AMDGPU_ABS64 | R_AMDGPU_RELATIVE64 => (0, 8),
                _ => return Err(Damaged("relocation type")),
            };
            let base = entry.symbol(Le, false).map_or(Ok(0), |index| symbols.address(index))?;
            let (address, target) = (entry.r_offset(Le), base.wrapping_add_signed(entry.r_addend(Le)));
            self.segment(address, size as u64).ok_or(Damaged("relocation address"))?;
            self.relocations.push(Relocation { address, target, first_byte, size });
        }
        Ok(())
    }
}

fn identify(header: &Header) -> Result<(Target, u32), ReadError> {
    if header.e_machine(Le) != elf::EM_AMDGPU || header.e_ident.os_abi != ELFOSABI_AMDGPU_HSA {
        return Err(ReadError::NotHsa);
    }
    match header.e_type(Le) {
        elf::ET_DYN => {}
        elf::ET_REL => return Err(ReadError::Unlinked),
        _ => return Err(Damaged("file type")),
    }
    let version = u32::from(header.e_ident.abi_version) + 2;
    if !(4..=6).contains(&version) {
        return Err(ReadError::Version(version));
    }
    let flags = header.e_flags(Le);
    Ok((Target::from_elf_flags(flags).ok_or(ReadError::UnknownTarget(flags))?, version))
}

fn segments<'a>(programs: &[elf::ProgramHeader64<Le>], file: &'a [u8]) -> Option<Vec<Segment<'a>>> {
    let mut end = 0;
    let loads = programs.iter().filter(|program| program.p_type(Le) == elf::PT_LOAD);
    loads
        .map(|program| {
            let (address, size, flags) = (program.p_vaddr(Le), program.p_memsz(Le), program.p_flags(Le));
            let bytes = program.data(Le, file).ok().filter(|bytes| address >= end && bytes.len() as u64 <= size)?;
            end = address.checked_add(size).filter(|&end| end <= MAX_IMAGE_SIZE)?;
            Some(Segment { address, size, bytes, writable: flags & elf::PF_W != 0, executable: flags & elf::PF_X != 0 })
        })
        .collect()
}

pub(super) fn metadata_note(file: &[u8]) -> Option<&[u8]> {
    let programs = Header::parse(file).ok()?.program_headers(Le, file).ok()?;
    let notes = programs.iter().filter_map(|program| program.notes(Le, file).ok().flatten());
    notes
        .flat_map(|notes| notes.map_while(Result::ok))
        .find(|note| note.name() == NOTE_OWNER && note.n_type(Le) == NT_AMDGPU_METADATA)
        .map(|note| note.desc())
}

/// The dynamic symbols, with their names.
struct Symbols<'a>(Vec<(&'a [u8], &'a elf::Sym64<Le>)>);

impl<'a> Symbols<'a> {
    fn read(sections: &SectionTable<'a, Header>, file: &'a [u8]) -> Option<Self> {
        let table = sections.symbols(Le, file, elf::SHT_DYNSYM).ok()?;
        // Names may overlap in the file, so their total length is not bounded by its size unless we bound it.
        let mut budget = 4 * file.len();
        let named = table.iter().map(|symbol| {
            let name = table.symbol_name(Le, symbol).ok()?;
            budget = budget.checked_sub(name.len())?;
            Some((name, symbol))
        });
        named.collect::<Option<_>>().map(Symbols)
    }

    /// The address and size of each defined symbol.
    fn by_name(&self) -> HashMap<&'a [u8], (u64, u64)> {
        let defined = self.0.iter().filter(|(_, symbol)| !symbol.is_undefined(Le));
        defined.map(|&(name, symbol)| (name, (symbol.st_value(Le), symbol.st_size(Le)))).collect()
    }

    fn address(&self, index: SymbolIndex) -> Result<u64, ReadError> {
        let &(name, symbol) = self.0.get(index.0).ok_or(Damaged("relocation symbol"))?;
        if symbol.is_undefined(Le) {
            return Err(ReadError::Undefined(String::from_utf8_lossy(name).into()));
        }
        Ok(symbol.st_value(Le))
    }
}
