//! What must be issued before an instruction. The passes note it on the node, where they can change their minds.

use std::ops::BitOr;

use amdc_isa::{AluWait, Inst, Op, Operand, Target, Wait};

/// The message that gives a wave's VGPRs back.
pub const FREE_VGPRS: u16 = 3;
/// The most wait states of one `s_nop`.
const LONGEST_NOP: u8 = 16;

/// A set of instructions, and of fields of `s_waitcnt_depctr`, that take no argument.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cures(u16);

impl Cures {
    pub const NONE: Cures = Cures(0);
    /// `s_waitcnt_vscnt null, 0`.
    pub const DRAIN_STORES: Cures = Cures(1);
    /// Gives the VGPRs back, so that another wave can start while this one's stores finish.
    pub const FREE_VGPRS: Cures = Cures(1 << 1);
    /// An SALU instruction that does nothing.
    pub const SCALAR_FILLER: Cures = Cures(1 << 2);
    /// A move of source 0 to itself, where `v_nop` would be discarded before it reached the VALU.
    pub const VECTOR_FILLER: Cures = Cures(1 << 3);
    /// `v_nop`.
    pub const VECTOR_NOP: Cures = Cures(1 << 4);
    /// Writes VCC to itself.
    pub const REFRESH_VCC: Cures = Cures(1 << 5);
    // Waits for all that the field of `AluWait` counts.
    pub const VA_VDST: Cures = Cures(1 << 6);
    pub const VA_SDST: Cures = Cures(1 << 7);
    pub const VA_VCC: Cures = Cures(1 << 8);
    pub const VM_VSRC: Cures = Cures(1 << 9);
    pub const SA_SDST: Cures = Cures(1 << 10);
    pub const ALU_WAIT: Cures = Cures(31 << 6);

    /// These if `wanted`, and otherwise none.
    #[inline]
    pub fn when(self, wanted: bool) -> Cures {
        if wanted { self } else { Cures::NONE }
    }
}

impl BitOr for Cures {
    type Output = Cures;

    #[inline]
    fn bitor(self, other: Cures) -> Cures {
        Cures(self.0 | other.0)
    }
}

/// What is emitted before a node, in this order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Before {
    pub wait: Wait,
    cures: Cures,
    /// Wait states.
    pub nops: u8,
    /// The length of the clause that the node starts, or 0.
    pub clause: u8,
    /// The immediate of `s_delay_alu`, or 0.
    pub delay: u16,
}

impl Before {
    /// At least the bytes that it is spelled in.
    pub const MOST_BYTES: usize = 64;

    /// Whether any of these is wanted.
    #[inline]
    pub fn has(&self, cures: Cures) -> bool {
        self.cures.0 & cures.0 != 0
    }

    #[inline]
    pub fn set(&mut self, cures: Cures, wanted: bool) {
        self.choose(cures, cures.when(wanted));
    }

    /// Wants `chosen`, and no others of `among`.
    #[inline]
    pub fn choose(&mut self, among: Cures, chosen: Cures) {
        self.cures.0 = self.cures.0 & !among.0 | chosen.0;
    }

    /// How many instructions `wait` takes.
    #[inline]
    pub fn wait_count(&self, target: Target) -> u8 {
        if self.wait.is_none() { 0 } else { self.wait.inst_count(target) as u8 }
    }

    #[inline]
    pub fn is_nothing(&self) -> bool {
        self.cures.0 | self.delay | u16::from(self.nops | self.clause) == 0 && self.wait.is_none()
    }

    /// Its instructions, if `next` follows them.
    pub fn spell(&self, next: &Inst, target: Target, push: &mut dyn FnMut(Inst)) {
        let wait = Wait { store: if self.has(Cures::DRAIN_STORES) { Some(0) } else { self.wait.store }, ..self.wait };
        if !wait.is_none() {
            wait.insts(target).for_each(&mut *push);
        }
        if self.cures != Cures::NONE {
            self.spell_cures(next, push);
        }
        let mut nops = self.nops;
        while nops > 0 {
            let states = nops.min(LONGEST_NOP);
            push(Inst::with_imm(Op::s_nop, u16::from(states) - 1));
            nops -= states;
        }
        if self.clause > 0 {
            push(Inst::with_imm(Op::s_clause, u16::from(self.clause) - 1));
        }
        if self.delay != 0 {
            push(Inst::with_imm(Op::s_delay_alu, self.delay));
        }
    }

    fn spell_cures(&self, next: &Inst, push: &mut dyn FnMut(Inst)) {
        if self.has(Cures::FREE_VGPRS) {
            // The message needs a no-op before it (`requiresNopBeforeDeallocVGPRs` in LLVM).
            push(Inst::with_imm(Op::s_nop, 0));
            push(Inst::with_imm(Op::s_sendmsg, FREE_VGPRS));
        }
        if self.has(Cures::SCALAR_FILLER) {
            push(Inst::new(Op::s_mov_b32, &[Operand::Null], &[Operand::Int(0)]));
        }
        if self.has(Cures::REFRESH_VCC) {
            push(Inst::new(Op::s_mov_b64, &[Operand::Vcc], &[Operand::Vcc]));
        }
        if self.has(Cures::ALU_WAIT) {
            let count = |cure| self.has(cure).then_some(0);
            let wait = AluWait {
                va_vdst: count(Cures::VA_VDST),
                va_sdst: count(Cures::VA_SDST),
                vm_vsrc: count(Cures::VM_VSRC),
                va_ssrc: false,
                va_vcc: self.has(Cures::VA_VCC),
                sa_sdst: self.has(Cures::SA_SDST),
            };
            push(Inst::with_imm(Op::s_waitcnt_depctr, wait.pack()));
        }
        if self.has(Cures::VECTOR_FILLER) {
            push(Inst::new(Op::v_mov_b32, &next.srcs[..1], &next.srcs[..1]));
        }
        if self.has(Cures::VECTOR_NOP) {
            push(Inst::new(Op::v_nop, &[], &[]));
        }
    }
}
