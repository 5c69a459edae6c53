//! Writes a kernel's nodes: adds the prologue, and spells out what is not one instruction.

use amdc_ir::{Access, Fence, Pos, Space, Symbol};
use amdc_isa::{Generation, Inst, Kind, Mods, Op, Operand, Wait};

use super::{Code, Kernel, M0, Node, Role, memory_model, scalar_bits};
use crate::abi::{Inputs, Mode, Needs, Registers};

pub const EVERYTHING: Wait =
    Wait { load: Some(0), store: Some(0), sample: Some(0), ds: Some(0), km: Some(0), exp: Some(0) };

/// A wait leaves at most this many groups of asynchronous loads outstanding. The counter goes no higher.
const MOST_MARKS: u8 = 63;

/// The immediate of `s_getreg` and `s_setreg` for some bits of a hardware register.
const fn hardware_register(id: u16, first_bit: u16, bits: u16) -> u16 {
    id | first_bit << 6 | (bits - 1) << 11
}
const FLAT_SCRATCH_HALVES: [u16; 2] = [hardware_register(20, 0, 32), hardware_register(21, 0, 32)];
const TRAP_STATUS_MEMORY_VIOLATION: u16 = hardware_register(3, 8, 1);

/// The trap that the HSA runtime ends a launch for.
const TRAP_ID: u16 = 2;
/// The messages that ask for the queue's doorbell, and that interrupt the host with M0.
const GET_DOORBELL: u16 = 0x80;
const INTERRUPT: u16 = 1;
/// An interrupt names the doorbell in this many bits. The next says that a wave of that queue has aborted.
const DOORBELL_BITS: i8 = 10;
/// Halts the wave for good.
const FATAL_HALT: u16 = 5;

/// Puts the address of the next instruction in a pair of SGPRs, but for the second of these. Leaves SCC alone.
pub fn get_pc(sgpr: u8, mode: &Mode) -> impl Iterator<Item = Inst> + use<> {
    let high = Operand::Sgpr(sgpr + 1, 1);
    let extend = mode.target.get_pc_zero_extends().then(|| Inst::new(Op::s_sext_i32_i16, &[high], &[high]));
    [Inst::new(Op::s_getpc_b64, &[Operand::Sgpr(sgpr, 2)], &[])].into_iter().chain(extend)
}

/// Appends to a kernel's code.
///
/// Instructions come without waits, no-ops or cache bits. VALU instructions are in `Form::Vop3` where they have it, unless
/// they need another form. The writer and `finish` own the SGPRs above [`Mode::max_sgprs`] and, where LDS accesses
/// need it set, M0.
#[derive(Debug)]
pub struct Writer {
    /// The position of what is written from now on.
    pub pos: Pos,
    pub(super) mode: Mode,
    needs: Needs,
    pub(super) code: Code,
}

impl Writer {
    /// Starts a kernel whose labels are less than `labels`. It reuses the memory of `spare`.
    pub fn new(mode: Mode, needs: Needs, labels: usize, spare: Code) -> Writer {
        let mut writer = Writer::without_prologue(mode, needs, labels, spare);
        writer.prologue(&Inputs::new(&mode, &needs));
        writer
    }

    /// Starts a function in the same way.
    pub fn without_prologue(mode: Mode, needs: Needs, labels: usize, mut spare: Code) -> Writer {
        spare.nodes.clear();
        spare.duals.clear();
        spare.symbols.clear();
        spare.functions.clear();
        Writer { pos: Pos::NONE, mode, needs, code: Code { labels, most_marks: 0, ..spare } }
    }

    /// Makes room for about this many instructions.
    pub fn reserve(&mut self, insts: usize) {
        self.code.nodes.reserve(insts + insts / 8);
    }

    /// The kernel, as one that uses neither LDS nor scratch.
    pub fn into_kernel(self) -> Kernel {
        let Writer { mode, needs, code, .. } = self;
        let registers = Registers::default();
        Kernel { mode, needs, code, registers, lds_bytes: 0, scratch_bytes: 0, sgpr_spills: 0, vgpr_spills: 0 }
    }

    /// Starts a block. Labels are distinct, in any order, and a block that is only fallen into needs none.
    pub fn label(&mut self, label: u32) {
        self.mark(Role::Label(label));
    }

    /// An instruction that needs nothing from the memory model: arithmetic, a shuffle, a spill, a load of arguments.
    #[inline]
    pub fn inst(&mut self, inst: Inst) {
        self.push(inst, Role::Plain);
    }

    /// A load, a store or an atomic. A returning atomic is one with a result. Later accesses to LDS, and fences that
    /// release it, wait for a load into LDS, after which M0 is undefined.
    pub fn access(&mut self, inst: Inst, access: Access, space: Space) {
        memory_model::access(self, inst, access, space);
        if matches!(inst.op.info().kind, Kind::LoadToLds(_)) {
            self.open_lds();
        }
    }

    /// A load into LDS for which nothing waits but [`Writer::wait_for_marks`] and [`Writer::wait`].
    pub fn async_load(&mut self, inst: Inst, access: Access) {
        memory_model::hinted(self, inst, Role::AsyncLoad, access);
        self.open_lds();
    }

    /// Closes a group of asynchronous loads, which may be empty.
    pub fn async_mark(&mut self) {
        self.mark(Role::Mark);
    }

    /// Waits for all the closed groups but the last `outstanding`.
    pub fn wait_for_marks(&mut self, outstanding: u32) {
        let outstanding = outstanding.min(MOST_MARKS.into()) as u8;
        self.code.most_marks = self.code.most_marks.max(outstanding);
        self.mark(Role::AwaitMarks(outstanding));
    }

    /// Waits for exactly these counts, and touches no cache.
    pub fn wait(&mut self, wait: Wait) {
        self.mark(Role::Wait(wait));
    }

    /// A fence.
    pub fn fence(&mut self, fence: Fence) {
        memory_model::fence(self, fence);
    }

    /// `s_branch` or an `s_cbranch_*`. A branch to an earlier label makes a loop. A skip (`s_cbranch_execz`) is dropped if
    /// all that it skips is a little vector arithmetic.
    pub fn branch(&mut self, op: Op, label: u32) {
        self.push(Inst::with_imm(op, 0), Role::Branch(label));
    }

    /// Ends the wave.
    pub fn end(&mut self) {
        self.op(Op::s_endpgm, &[], &[]);
    }

    #[inline]
    pub(super) fn push(&mut self, inst: Inst, role: Role) {
        self.code.nodes.push_mut(Node { inst, ..Node::without_inst(role, self.pos) }).survey(&self.mode);
    }

    pub(super) fn mark(&mut self, role: Role) {
        self.code.nodes.push(Node::without_inst(role, self.pos));
    }

    pub(super) fn op(&mut self, op: Op, defs: &[Operand], srcs: &[Operand]) {
        self.push(Inst::new(op, defs, srcs), Role::Plain);
    }

    fn op_with_imm(&mut self, op: Op, defs: &[Operand], srcs: &[Operand], imm: u16) {
        self.push(Inst { mods: Mods { imm, ..Mods::default() }, ..Inst::new(op, defs, srcs) }, Role::Plain);
    }

    /// Starts a block here.
    fn new_label(&mut self) -> u32 {
        let label = self.code.labels as u32;
        self.code.labels += 1;
        self.mark(Role::Label(label));
        label
    }

    /// An instruction for whose sake these scalar registers must be in place, though it names none.
    fn op_expecting(&mut self, op: Op, imm: u16, scalar: u128) {
        let mut node = Node::new(Inst::with_imm(op, imm), Role::Plain, self.pos, &self.mode);
        node.reads.scalar |= scalar;
        self.code.nodes.push(node);
    }

    /// As "Kernel Prolog" in `AMDGPUUsage`. What turns out unused is removed with the other dead scalar code.
    fn prologue(&mut self, inputs: &Inputs) {
        self.open_lds();
        let Some(offset) = inputs.scratch_offset.map(|sgpr| Operand::Sgpr(sgpr, 1)) else { return };
        let halves = |first: u8| [Operand::Sgpr(first, 1), Operand::Sgpr(first + 1, 1)];
        if let Some(init) = inputs.flat_scratch_init().map(halves) {
            match self.mode.target.generation() {
                Generation::Gfx8 => {
                    self.op(Op::s_add_u32, &[init[0]], &[init[0], offset]);
                    self.op(Op::s_lshr_b32, &[Operand::FlatScratchHi], &[init[0], Operand::Int(8)]);
                    self.op(Op::s_mov_b32, &[Operand::FlatScratchLo], &[init[1]]);
                }
                Generation::Gfx9 => self.add_offset([Operand::FlatScratchLo, Operand::FlatScratchHi], init, offset),
                _ => {
                    self.add_offset(init, init, offset);
                    for (half, register) in init.into_iter().zip(FLAT_SCRATCH_HALVES) {
                        self.op_with_imm(Op::s_setreg_b32, &[], &[half], register);
                    }
                }
            }
        }
        self.add_offset(halves(0), halves(0), offset);
    }

    fn add_offset(&mut self, sum: [Operand; 2], base: [Operand; 2], offset: Operand) {
        self.op(Op::s_add_u32, &[sum[0]], &[base[0], offset]);
        self.op(Op::s_addc_u32, &[sum[1]], &[base[1], Operand::Int(0)]);
    }

    pub(super) fn open_lds(&mut self) {
        if self.mode.target.lds_needs_m0() {
            self.op(Op::s_mov_b32, &[Operand::M0], &[Operand::Int(-1)]);
        }
    }

    /// Waits for the workgroup's other waves, and orders no memory.
    pub fn barrier(&mut self) {
        let target = self.mode.target;
        if self.mode.is_one_wave() {
            return;
        }
        if target.has_split_barriers() {
            self.op(Op::s_barrier_signal, &[], &[Operand::Int(-1)]);
            return self.op_with_imm(Op::s_barrier_wait, &[], &[], u16::MAX);
        }
        if !target.backs_off_barriers() {
            self.mark(Role::Drain(EVERYTHING));
        }
        self.op(Op::s_barrier, &[], &[]);
    }

    /// Ends the launch with an error. Some lane must be active. `queue` is a pair of SGPRs with the address of the queue,
    /// where the target needs that.
    pub fn trap(&mut self, queue: Operand) {
        // The wave never goes on, so any register may be overwritten.
        let expected = if queue.is_none() { queue } else { Operand::Sgpr(0, 2) };
        if queue != expected {
            self.op(Op::s_mov_b64, &[expected], &[queue]);
        }
        self.op_expecting(Op::s_trap, TRAP_ID, scalar_bits(expected));
        if !self.mode.target.has_trap_nop_bug() {
            return;
        }
        // What the trap handler would have done (`insertSimulatedTrap` in LLVM). M0 is put back for a debugger.
        let (doorbell, saved) = (Operand::Sgpr(0, 1), Operand::Ttmp(2, 1));
        self.op_with_imm(Op::s_sendmsg_rtn_b32, &[doorbell], &[], GET_DOORBELL);
        self.op(Op::s_mov_b32, &[saved], &[Operand::M0]);
        self.op(Op::s_and_b32, &[doorbell], &[doorbell, Operand::Literal((1 << DOORBELL_BITS) - 1)]);
        self.op(Op::s_bitset1_b32, &[doorbell], &[Operand::Int(DOORBELL_BITS), doorbell]);
        self.op(Op::s_mov_b32, &[Operand::M0], &[doorbell]);
        self.op_with_imm(Op::s_sendmsg, &[], &[], INTERRUPT);
        self.op(Op::s_mov_b32, &[Operand::M0], &[saved]);
        let halt = self.new_label();
        self.op_expecting(Op::s_sethalt, FATAL_HALT, M0);
        self.branch(Op::s_branch, halt);
    }

    /// Puts the address of a symbol into a pair of SGPRs. Clobbers SCC.
    pub fn data_address(&mut self, sgpr: u8, symbol: Symbol) {
        let to = self.code.symbols.len() as u32;
        self.code.symbols.push(symbol);
        get_pc(sgpr, &self.mode).for_each(|inst| self.inst(inst));
        for (op, high) in [(Op::s_add_u32, false), (Op::s_addc_u32, true)] {
            let half = Operand::Sgpr(sgpr + u8::from(high), 1);
            self.push(Inst::new(op, &[half], &[half, Operand::Literal(1 << 30)]), Role::Data { to, high });
        }
    }

    /// Sends a message with the value of this SGPR. Clobbers M0.
    pub fn send_message(&mut self, message: u16, data: Operand) {
        self.op(Op::s_mov_b32, &[Operand::M0], &[data]);
        self.op_with_imm(Op::s_sendmsg, &[], &[], message);
        self.open_lds();
    }

    /// Sets global wave sync resource 0 to the value in this VGPR. Clobbers SCC and M0.
    pub fn gws_init(&mut self, value: Operand) {
        let target = self.mode.target;
        // Hardware that does not replay the operation flags it instead.
        let retry = (!target.replays_gws()).then(|| self.new_label());
        if retry.is_some() {
            self.op_with_imm(Op::s_setreg_imm32_b32, &[], &[Operand::Literal(0)], TRAP_STATUS_MEMORY_VIOLATION);
        }
        self.op(Op::s_mov_b32, &[Operand::M0], &[Operand::Int(0)]);
        // Where tuples are aligned, so must this one register be.
        let data = match value {
            Operand::Vgpr(vgpr, _) if target.needs_aligned_vgprs() => Operand::Vgpr(vgpr & !1, 1),
            _ => value,
        };
        let swap = (data != value).then(|| Inst::new(Op::v_swap_b32, &[data, value], &[value, data]));
        let init = Inst {
            mods: Mods { gds: true, ..Mods::default() },
            ..Inst::new(Op::ds_gws_init, &[], &[Operand::None, data])
        };
        let wait = Inst::with_imm(Op::s_waitcnt, EVERYTHING.pack(target));
        [swap, Some(init), Some(wait), swap].into_iter().flatten().for_each(|inst| self.inst(inst));
        if let Some(label) = retry {
            self.op_with_imm(Op::s_getreg_b32, &[Operand::M0], &[], TRAP_STATUS_MEMORY_VIOLATION);
            self.op(Op::s_cmp_lg_u32, &[], &[Operand::M0, Operand::Int(0)]);
            self.branch(Op::s_cbranch_scc1, label);
        }
        self.open_lds();
    }
}
