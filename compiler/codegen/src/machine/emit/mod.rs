//! Gathers finished kernels and data into a code object, or into text that LLVM's assembler turns into the same
//! instructions. Either way every instruction is encoded, so that the text never shows what the bytes could not hold.

mod assembly;
mod data;
mod lines;

use std::sync::Arc;

use amdc_ir::{Function, Lines, Pos, Symbol};
use amdc_isa::code_object::{self, CODE_ALIGN, Data, DataReference, Image, KernelImage, LineRow, LineTable, Place};
use amdc_isa::{EncodeError, Generation, Inst, Op, Target, encode, encode_dual};
use rustc_hash::FxHashSet;

use self::assembly::Listing;
pub(crate) use self::data::ModuleData;
use self::lines::Tracker;
use crate::abi;
use crate::machine::physical::{Kernel, Role};

/// What is made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Output {
    /// A loadable code object.
    #[default]
    Object,
    /// A complete assembly file.
    Assembly,
}

/// Why a kernel, a constant or a variable cannot go into a code object.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EmitError {
    /// It needs more of something than the target has.
    #[error("the kernel needs {needed} {what}, and {target} allows {most}")]
    TooMuch {
        /// The resource, with its unit.
        what: &'static str,
        /// How much it needs.
        needed: u32,
        /// How much there is.
        most: u32,
        /// The GPU.
        target: Target,
    },
    /// Its name cannot be a symbol.
    #[error(
        "the name of a kernel, or of data that the host finds, may not be empty, start with `.L` or hold a zero byte"
    )]
    BadName,
    /// Its name, or its descriptor's, is taken.
    #[error("the symbol {0:?} would be defined twice; a kernel takes its name, and its name with `.kd`")]
    NameTaken(String),
    /// The compiler made an instruction that has no encoding.
    #[error("internal error: {0}")]
    Encoding(#[from] Box<EncodeError>),
}

/// A module's output, while kernels are added to it.
#[derive(Debug)]
pub struct ModuleWriter {
    target: Target,
    text: Vec<u8>,
    kernels: Vec<KernelImage>,
    data_references: Vec<DataReference>,
    symbols: FxHashSet<String>,
    listing: Option<Listing>,
    lines: Option<Arc<Lines>>,
    rows: Vec<LineRow>,
}

impl ModuleWriter {
    /// An empty module.
    pub fn new(target: Target, output: Output) -> Self {
        let listing = (output == Output::Assembly).then(Listing::default);
        ModuleWriter {
            target,
            text: Vec::new(),
            kernels: Vec::new(),
            data_references: Vec::new(),
            symbols: FxHashSet::default(),
            listing,
            lines: None,
            rows: Vec::new(),
        }
    }

    /// The same, but it says where the instructions come from if there are `lines`.
    pub fn with_lines(self, lines: Option<Arc<Lines>>) -> Self {
        ModuleWriter { lines, ..self }
    }

    /// Adds the finished kernel that was compiled from `function`, given where its symbols lie. After an error the
    /// writer must be dropped.
    pub fn add(
        &mut self,
        function: &Function,
        kernel: &Kernel,
        place: &dyn Fn(Symbol) -> Place,
    ) -> Result<(), EmitError> {
        self.claim(function.name.clone())?;
        self.claim([&function.name, ".kd"].concat())?;
        check_limits(kernel)?;
        self.pad(Op::s_nop, CODE_ALIGN, 0);
        let (start, first_reference) = (self.text.len(), self.data_references.len());
        self.encode(kernel, function.pos, place)?;
        let code = start..self.text.len();
        let &Kernel { ref mode, ref needs, lds_bytes, scratch_bytes, sgpr_spills, vgpr_spills, .. } = kernel;
        let footprint = abi::Footprint { lds_bytes, scratch_bytes, sgpr_spills, vgpr_spills };
        let metadata = abi::metadata(function, mode, needs, footprint, kernel.registers);
        let image = KernelImage {
            descriptor: abi::descriptor(mode, needs, &metadata, kernel.registers, code.len() as u32),
            metadata,
            code,
        };
        if let Some(listing) = &mut self.listing {
            let references = &self.data_references[first_reference..];
            let tracker = self.lines.as_deref().map(|lines| Tracker::new(lines, function.pos));
            listing.kernel(self.kernels.len(), kernel, &image, references, tracker);
        }
        self.kernels.push(image);
        Ok(())
    }

    /// Takes the name of a part of the data, by which the host finds it.
    pub fn export(&mut self, name: &str) -> Result<(), EmitError> {
        self.claim(name.into())
    }

    /// The code object or the assembly text, with the module's data, whose symbols have been exported.
    pub fn finish(self, data: &Data) -> Vec<u8> {
        self.finish_with_kernels(data).0
    }

    /// [`ModuleWriter::finish`], and what the file says about each kernel.
    pub fn finish_with_kernels(mut self, data: &Data) -> (Vec<u8>, Vec<KernelImage>) {
        let tail = Tail::of(self.target);
        if let Some(listing) = self.listing {
            return (listing.module(self.target, &self.kernels, tail, data).into_bytes(), self.kernels);
        }
        if let Some(Tail { op, align, dwords }) = tail {
            self.pad(op, align, dwords);
        }
        let files = |lines: &Lines| lines.files().iter().map(|name| name.to_string()).collect();
        let table = self
            .lines
            .filter(|_| !self.rows.is_empty())
            .map(|lines| LineTable { files: files(&lines), rows: self.rows });
        let ModuleWriter { target, text, kernels, data_references, .. } = self;
        let image = Image {
            data,
            data_references: &data_references,
            lines: table.as_ref(),
            ..Image::of_code(target, &text, &kernels)
        };
        (code_object::write(&image), kernels)
    }

    fn claim(&mut self, name: String) -> Result<(), EmitError> {
        if name.is_empty() || name.starts_with(".L") || name.contains('\0') {
            return Err(EmitError::BadName);
        }
        self.symbols.replace(name).map_or(Ok(()), |symbol| Err(EmitError::NameTaken(symbol)))
    }

    /// Fills the text with `op` up to a multiple of `align` bytes, and then for some more dwords.
    fn pad(&mut self, op: Op, align: usize, dwords: usize) {
        let missing = (self.text.len().next_multiple_of(align) - self.text.len()) / 4 + dwords;
        if missing == 0 {
            return;
        }
        let (start, filler) = (self.text.len(), filler(op, self.target).to_le_bytes());
        self.text.resize(start + 4 * missing, 0);
        self.text[start..].as_chunks_mut().0.fill(filler);
    }

    fn encode(&mut self, kernel: &Kernel, start: Pos, place: &dyn Fn(Symbol) -> Place) -> Result<(), Box<EncodeError>> {
        let (code, target, wave, text) = (&kernel.code, self.target, kernel.mode.wave, &mut self.text);
        text.reserve(8 * code.nodes.len());
        // Where each label is, and where each branch ends.
        let (mut labels, mut branches) = (vec![0; code.labels], Vec::new());
        let (mut pc, mut delay, mut failure) = (0, None, None);
        let mut tracker = self.lines.as_deref().map(|lines| Tracker::new(lines, start));
        code.spell_with_positions(target, |inst, role, pos| {
            if let Some(tracker) = tracker.as_mut().filter(|_| !matches!(role, Role::Label(_))) {
                tracker.note(pos, text.len(), &mut self.rows);
            }
            let encoded = match role {
                Role::Label(label) => return labels[label as usize] = text.len(),
                Role::Dual(pair) => encode_dual(inst, code.second_half(pair), target, text),
                // Every other instruction can be one of these, and they differ only in their immediates.
                _ if inst.op == Op::s_delay_alu => {
                    let word = *delay.get_or_insert_with(|| filler(Op::s_delay_alu, target)) | u32::from(inst.mods.imm);
                    return text.extend_from_slice(&word.to_le_bytes());
                }
                _ => encode(inst, target, wave, text),
            };
            if let Err(error) = encoded {
                failure.get_or_insert_with(|| Box::new(error));
                return;
            }
            match role {
                Role::Branch(label) => branches.push((text.len(), label)),
                Role::Data { to, high } => {
                    let to = place(code.symbols[to as usize]);
                    self.data_references.push(DataReference { literal: text.len() - 4, from: pc, to, high })
                }
                _ if inst.op == Op::s_getpc_b64 => pc = text.len(),
                _ => {}
            }
        });
        if let Some(failure) = failure {
            return Err(failure);
        }
        for (end, label) in branches {
            let dwords = (labels[label as usize] as i64 - end as i64) / 4;
            let offset = i16::try_from(dwords).expect("finishing leaves only branches that reach");
            // The immediate is the low half of the instruction.
            text[end - 4..end - 2].copy_from_slice(&offset.to_le_bytes());
        }
        Ok(())
    }
}

/// The encoding of an instruction without operands.
fn filler(op: Op, target: Target) -> u32 {
    let mut bytes = Vec::new();
    encode(&Inst::with_imm(op, 0), target, target.default_wave_size(), &mut bytes).expect("the target has its filler");
    u32::from_le_bytes(bytes.as_chunks().0[0])
}

/// What follows the last kernel, so that the instruction prefetcher stays within the segment.
#[derive(Clone, Copy)]
struct Tail {
    op: Op,
    align: usize,
    dwords: usize,
}

impl Tail {
    fn of(target: Target) -> Option<Tail> {
        let (op, cache_line, lines) = match target.generation() {
            _ if target.has_unified_agprs() => (Op::s_nop, 64, 16),
            Generation::Gfx8 | Generation::Gfx9 => return None,
            Generation::Gfx10 => (Op::s_code_end, 64, 3),
            Generation::Gfx11 | Generation::Gfx12 => (Op::s_code_end, 128, 3),
        };
        Some(Tail { op, align: cache_line, dwords: lines * cache_line / 4 })
    }
}

fn check_limits(kernel: &Kernel) -> Result<(), EmitError> {
    let abi::Mode { target, wave, .. } = kernel.mode;
    // The waves of a split workgroup share no LDS.
    let (lds, most_lds) = if kernel.mode.tgsplit {
        ("bytes of LDS under `tgsplit`", 0)
    } else {
        ("bytes of LDS", target.max_lds_bytes())
    };
    let limits = [
        (lds, kernel.lds_bytes, most_lds),
        ("bytes of scratch for each work-item", kernel.scratch_bytes, target.max_scratch_bytes(wave)),
    ];
    let exceeded = limits.into_iter().find(|&(_, needed, most)| needed > most);
    exceeded.map_or(Ok(()), |(what, needed, most)| Err(EmitError::TooMuch { what, needed, most, target }))
}
