//! Calls, the start and the end of a function, and the joining of a kernel with its functions. `abi/calls.rs` has the convention.

use amdc_ir::Pos;
use amdc_isa::{Format, Inst, Kind, Op, Operand, Transfer, WaveSize, slot};

use super::registers::{EXEC, GENERAL, M0, Span, scalar_bits};
use super::{Code, Node, Role, Writer};
use crate::abi::Interface;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Way {
    Save,
    Restore,
}

/// The registers that a function puts back, in the order in which they lie in its frame.
struct Saved {
    /// Runs of the VGPRs that hold results. Only their inactive lanes are put back.
    results: Vec<Operand>,
    /// Runs of other VGPRs, and of AGPRs.
    vectors: Vec<Operand>,
    /// They go in the lanes of one dword after another.
    scalars: Vec<Operand>,
    /// A saved VGPR, through which go the registers that cannot be stored themselves.
    carrier: Operand,
}

fn dwords(runs: &[Operand]) -> u32 {
    runs.iter().map(|run| u32::from(run.dwords())).sum()
}

impl Writer {
    /// Calls a function, whose frame starts `frame_bytes` above the caller's. Clobbers SCC.
    pub fn call(&mut self, callee: u32, results: Operand, frame_bytes: u32, is_from_kernel: bool) {
        let (registers, size) = (self.mode.call_registers(), self.frame_offset(frame_bytes));
        match is_from_kernel {
            true => self.op(Op::s_mov_b32, &[registers.frame], &[size]),
            false => self.move_frame(Op::s_add_u32, frame_bytes),
        }
        self.push(Inst::new(Op::s_swappc_b64, &[registers.link], &[]), Role::Call(callee));
        self.code.nodes.last_mut().expect("the call was just added").writes.insert(results);
        if !is_from_kernel {
            self.move_frame(Op::s_sub_u32, frame_bytes);
        }
    }

    /// Puts the place `bytes` into the frame in its SGPR. SCC goes through bit 0 of the sum, and so survives.
    pub fn far_frame_place(&mut self, bytes: u32) {
        let (registers, zero) = (self.mode.call_registers(), Operand::Int(0));
        self.op(Op::s_addc_u32, &[registers.far_place], &[registers.frame, self.frame_offset(bytes)]);
        self.op(Op::s_bitcmp1_b32, &[], &[registers.far_place, zero]);
        self.op(Op::s_bitset0_b32, &[registers.far_place], &[zero, registers.far_place]);
    }

    /// Ends a function whose body has been written, and puts its start before that. Returns the bytes that the two add to
    /// its frame.
    pub fn enclose_function(&mut self, interface: Interface, start: Pos) -> u32 {
        let (mode, saved) = (self.mode, self.saved(interface));
        let (registers, exec) = (mode.call_registers(), Operand::exec(mode.wave));
        let for_mask = |narrow, wide| if mode.wave == WaveSize::Wave32 { narrow } else { wide };
        let mov = for_mask(Op::s_mov_b32, Op::s_mov_b64);
        let (first_vector, pages) = (dwords(&saved.results), (saved.scalars.len() as u32).div_ceil(mode.wave.lanes()));
        let first_page = first_vector + dwords(&saved.vectors);
        let saved_bytes = mode.frame_bytes(4 * (first_page + pages));

        self.op(mov, &[exec], &[Operand::Int(-1)]);
        self.move_frame(Op::s_sub_u32, saved_bytes);
        self.move_scalars(Way::Restore, &saved, first_page);
        self.move_vectors(Way::Restore, &saved.vectors, first_vector, saved.carrier);
        if !saved.results.is_empty() {
            self.op(for_mask(Op::s_not_b32, Op::s_not_b64), &[exec], &[registers.lanes]);
            self.move_vectors(Way::Restore, &saved.results, 0, saved.carrier);
        }
        self.op(mov, &[exec], &[registers.lanes]);
        self.op(Op::s_setpc_b64, &[], &[registers.link]);
        let expected = EXEC | scalar_bits(registers.frame) | if mode.target.lds_needs_m0() { M0 } else { 0 };
        self.code.nodes.last_mut().expect("the return was just added").reads.scalar |= expected;

        let body = std::mem::take(&mut self.code.nodes);
        self.pos = start;
        self.op(for_mask(Op::s_or_saveexec_b32, Op::s_or_saveexec_b64), &[registers.lanes], &[Operand::Int(-1)]);
        self.move_vectors(Way::Save, &saved.results, 0, saved.carrier);
        self.move_vectors(Way::Save, &saved.vectors, first_vector, saved.carrier);
        self.move_scalars(Way::Save, &saved, first_page);
        self.move_frame(Op::s_add_u32, saved_bytes);
        self.op(mov, &[exec], &[registers.lanes]);
        self.code.nodes.extend(body);
        saved_bytes
    }

    fn saved(&self, interface: Interface) -> Saved {
        let (target, registers) = (self.mode.target, self.mode.call_registers());
        let (mut scalar, mut is_written) = (0, [false; 2 * Span::FIRST_AGPR as usize]);
        for node in &self.code.nodes {
            scalar |=
                node.writes.scalar | if matches!(node.role, Role::Call(_)) { scalar_bits(registers.lanes) } else { 0 };
            node.writes.spans().iter().flat_map(|span| span.range()).for_each(|at| is_written[usize::from(at)] = true);
        }
        scalar &= GENERAL & !scalar_bits(registers.frame) & !scalar_bits(registers.far_place);
        let numbered = (0..target.addressable_sgprs() as u8).map(|sgpr| Operand::Sgpr(sgpr, 1));
        let scalars: Vec<Operand> =
            numbered.chain([Operand::VccLo, Operand::VccHi]).filter(|&sgpr| scalar & scalar_bits(sgpr) != 0).collect();

        let (vgprs, agprs) = is_written.split_at_mut(Span::FIRST_AGPR.into());
        let carrier = interface.arguments.max(interface.results);
        vgprs[usize::from(carrier)] |= !scalars.is_empty() || agprs.contains(&true);
        // A buffer interleaves the lanes' scratch dword by dword, so only `scratch_*` can move more at once.
        let runs = |written: &[bool], first: u8, name: fn(u8, u8) -> Operand| {
            let (mut runs, mut at) = (Vec::new(), usize::from(first));
            while at < written.len() {
                let is_wide =
                    target.has_architected_scratch() && (at.is_multiple_of(2) || !target.needs_aligned_vgprs());
                let count = written[at..].iter().take(if is_wide { 4 } else { 1 }).take_while(|&&is| is).count();
                runs.extend((count > 0).then(|| name(at as u8, count as u8)));
                at += count.max(1);
            }
            runs
        };
        Saved {
            results: runs(&vgprs[..interface.results.into()], 0, Operand::Vgpr),
            vectors: [runs(vgprs, interface.results, Operand::Vgpr), runs(agprs, 0, Operand::Agpr)].concat(),
            scalars,
            carrier: Operand::Vgpr(carrier, 1),
        }
    }

    /// The carrier is saved before it is used, and put back afterwards.
    fn move_vectors(&mut self, way: Way, runs: &[Operand], first_dword: u32, carrier: Operand) {
        let places = runs
            .iter()
            .scan(first_dword, |dword, &run| Some((run, std::mem::replace(dword, *dword + u32::from(run.dwords())))));
        let mut places: Vec<(Operand, u32)> = places.collect();
        if way == Way::Restore {
            places.reverse();
        }
        for (run, dword) in places {
            match way {
                _ if matches!(run, Operand::Vgpr(..)) || self.mode.target.has_unified_agprs() => {
                    self.access_frame(way, run, dword)
                }
                Way::Save => {
                    self.op(Op::v_accvgpr_read_b32, &[carrier], &[run]);
                    self.access_frame(way, carrier, dword);
                }
                Way::Restore => {
                    self.access_frame(way, carrier, dword);
                    self.op(Op::v_accvgpr_write_b32, &[run], &[carrier]);
                }
            }
        }
    }

    fn move_scalars(&mut self, way: Way, saved: &Saved, first_dword: u32) {
        let carrier = saved.carrier;
        for (dword, page) in (first_dword..).zip(saved.scalars.chunks(self.mode.wave.lanes() as usize)) {
            let lanes = (0..).map(Operand::Int).zip(page);
            if way == Way::Save {
                lanes.for_each(|(lane, &sgpr)| self.op(Op::v_writelane_b32, &[carrier], &[sgpr, lane, carrier]));
                self.access_frame(way, carrier, dword);
            } else {
                self.access_frame(way, carrier, dword);
                lanes.for_each(|(lane, &sgpr)| self.op(Op::v_readlane_b32, &[sgpr], &[carrier, lane]));
            }
        }
    }

    /// All saved registers are within an instruction's offset.
    fn access_frame(&mut self, way: Way, registers: Operand, dword: u32) {
        let format = if self.mode.target.has_architected_scratch() { Format::Scratch } else { Format::Buffer };
        let op = |kind: fn(Transfer) -> Kind| {
            Op::memory(format, kind(Transfer::of(4 * registers.dwords()))).expect("a run has up to four registers")
        };
        let mut inst = match way {
            Way::Save => Inst::new(op(Kind::Store), &[], &[Operand::None, registers]),
            Way::Restore => Inst::new(op(Kind::Load), &[registers], &[]),
        };
        let frame = self.mode.call_registers().frame;
        (inst.srcs[slot::BASE], inst.srcs[slot::OFFSET]) =
            if format == Format::Buffer { (Operand::Sgpr(0, 4), frame) } else { (frame, Operand::None) };
        inst.mods.offset = 4 * dword as i32;
        self.inst(inst);
    }

    fn frame_offset(&self, bytes: u32) -> Operand {
        let bits = bytes.saturating_mul(self.mode.frame_unit());
        Operand::inline(bits.into(), amdc_isa::Type::B32).unwrap_or(Operand::Literal(bits))
    }

    fn move_frame(&mut self, op: Op, bytes: u32) {
        let frame = self.mode.call_registers().frame;
        if bytes > 0 {
            self.op(op, &[frame], &[frame, self.frame_offset(bytes)]);
        }
    }
}

impl Code {
    /// Appends the functions that this kernel calls, in the order of their numbers, which become their labels. Each call
    /// becomes a branch that comes back.
    pub fn link(&mut self, functions: Vec<(String, Code)>) {
        let renumber = |node: &mut Node, first: usize, first_symbol: usize| match &mut node.role {
            Role::Label(label) | Role::Branch(label) => *label += first as u32,
            Role::Data { to, .. } => *to += first_symbol as u32,
            Role::Call(number) => node.role = Role::Branch(*number),
            _ => {}
        };
        self.nodes.iter_mut().for_each(|node| renumber(node, functions.len(), 0));
        self.labels += functions.len();
        for (number, (name, mut code)) in (0..).zip(functions) {
            code.nodes.iter_mut().for_each(|node| renumber(node, self.labels, self.symbols.len()));
            self.nodes.push(Node::without_inst(Role::Label(number), code.nodes[0].pos));
            self.nodes.extend(code.nodes);
            (self.labels, self.most_marks) = (self.labels + code.labels, self.most_marks.max(code.most_marks));
            self.symbols.extend(code.symbols);
            self.functions.push(name);
        }
    }
}
