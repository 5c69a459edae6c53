//! The code of a launch. Each instruction is decoded, checked and planned once, when a wave first reaches it.

use std::sync::Arc;

use amdc_isa::{Decoder, Inst, Op};

use crate::alu::{Direct, Plan};
use crate::analyse::{Operands, SgprUse, analyse};
use crate::check::counters::files;
use crate::check::wait_states::Places;
use crate::effects::{Effects, Role};
use crate::exec::Shortcut;
use crate::fault::{Fault, FaultKind, Outcome, fault};
use crate::hardware::Hardware;
use crate::matrix::Product;
use crate::memory::Buffer;
use crate::timing::{Cost, Usage};

/// One instruction, or a dual-issue pair, ready to run. What every run of it reads comes first, in two cache lines.
#[repr(C, align(64))]
pub(crate) struct Step {
    pub size: u8,
    /// Whether it counts as an instruction: hints and padding do not.
    pub counted: bool,
    /// Whether it neither reads the clock nor touches what its wave shares, and so may run ahead of its turn.
    pub is_private: bool,
    /// The register [`files`] that it touches.
    pub files: u8,
    pub cost: Cost,
    pub shortcut: Shortcut,
    pub effects: Effects,
    pub inst: Inst,
    pub operands: Operands,
    pub places: Places,
    /// For arithmetic, how its lanes are computed; for a pair, those of both halves.
    pub plans: Vec<Plan>,
    pub product: Option<Box<Product>>,
}

pub(crate) struct Program {
    code: Arc<Buffer>,
    /// Where the code object's address 0 lies.
    base: u64,
    decoder: Decoder,
    /// For each dword of code, one more than the number of the step that starts there, or 0.
    numbers: Vec<u32>,
    pub steps: Vec<Step>,
    /// One for each step. They lie apart, since the model goes over them by itself.
    pub usages: Vec<Usage>,
    sgprs: SgprUse,
}

impl Program {
    pub fn new(code: Arc<Buffer>, base: u64, hardware: &Hardware) -> Self {
        let (decoder, numbers) = (Decoder::new(hardware.target, hardware.wave), vec![0; code.bytes.len() / 4]);
        Self { code, base, decoder, numbers, steps: Vec::new(), usages: Vec::new(), sgprs: SgprUse::default() }
    }

    /// The address that a disassembler shows for `pc`.
    pub fn address(&self, pc: u64) -> u64 {
        pc.wrapping_sub(self.base)
    }

    /// The number of the step at `pc`.
    #[inline]
    pub fn fetch(&mut self, pc: u64, hardware: &Hardware) -> Outcome<u32> {
        // A misaligned address becomes one that is far too high.
        let index = usize::try_from(pc.wrapping_sub(self.code.base).rotate_right(2)).unwrap_or(usize::MAX);
        match self.numbers.get(index) {
            Some(&number @ 1..) => Ok(number - 1),
            _ => self.fetch_anew(pc, hardware),
        }
    }

    #[cold]
    fn fetch_anew(&mut self, pc: u64, hardware: &Hardware) -> Outcome<u32> {
        let Some(offset) = self.code.offset_of(pc, 4).filter(|offset| offset % 4 == 0) else {
            return fault!(Access, "the wave has left the code");
        };
        let step = self.prepare(offset, self.address(pc) as u32, hardware)?;
        self.usages.push(Usage::of(step.cost, &step.effects));
        self.steps.push(step);
        self.numbers[offset / 4] = self.steps.len() as u32;
        Ok(self.numbers[offset / 4] - 1)
    }

    /// The instruction at `pc` as text.
    pub fn text(&self, pc: u64, hardware: &Hardware) -> Option<String> {
        let decoded = self.decoder.decode(&self.code.bytes[self.code.offset_of(pc, 4)?..]).ok()?;
        let text = decoded.inst.display(hardware.target);
        Some(match &decoded.dual {
            Some(second) => text.with_dual(second).to_string(),
            None => text.to_string(),
        })
    }

    #[cold]
    fn prepare(&mut self, offset: usize, address: u32, hardware: &Hardware) -> Outcome<Step> {
        let bytes = &self.code.bytes[offset..];
        let decoded =
            self.decoder.decode(bytes).map_err(|error| Fault::new(FaultKind::Unsupported, format_args!("{error}")))?;
        let (inst, size) = (decoded.inst, decoded.size as u64);
        let mut effects = Effects { address, ..Effects::default() };
        let (mut operands, mut plans, mut direct) = (Operands::default(), Vec::new(), Vec::new());
        for half in std::iter::once(&inst).chain(&decoded.dual) {
            operands = analyse(half, size, hardware, &mut effects)?;
            plans.extend(Plan::new(half, &operands, hardware));
            direct.extend(Direct::all(half, &operands, hardware));
        }
        if direct.len() < 1 + usize::from(decoded.dual.is_some()) {
            direct.clear();
        }
        crate::analyse::check_sources(&inst, decoded.dual.as_ref(), hardware)?;
        self.sgprs.add(&effects, hardware)?;
        let hint = matches!(inst.op, Op::s_delay_alu | Op::s_clause | Op::s_set_inst_prefetch_distance);
        let counted = !(hint || hardware.is_rdna() && is_loop_padding(bytes, address));
        let cost = if counted { Cost::of(&inst, &effects, hardware) } else { Cost::FREE };
        let product = Product::new(&inst, &operands, hardware)?;
        let shortcut = Shortcut::of(&inst, &operands, direct, hardware);
        let is_private = !matches!(shortcut, Shortcut::None) || effects.is_valu() || effects.role == Role::Branch;
        effects.gather_rows();
        Ok(Step {
            inst,
            operands,
            size: size as u8,
            files: files(
                effects.sgpr_reads | effects.sgpr_writes != 0,
                effects.vgpr_reads.len() + effects.vgpr_writes.len() > 0,
            ),
            places: Places::of(&effects, hardware),
            effects,
            cost,
            counted,
            plans,
            shortcut,
            is_private,
            product,
        })
    }
}

/// Whether there is only `s_nop 0` from here to the next multiple of 64 bytes, where RDNA's loops are aligned.
fn is_loop_padding(bytes: &[u8], address: u32) -> bool {
    const S_NOP_0: [u8; 4] = 0xbf80_0000u32.to_le_bytes();
    bytes.get(..64 - address as usize % 64).is_some_and(|rest| rest.as_chunks().0.iter().all(|word| *word == S_NOP_0))
}
