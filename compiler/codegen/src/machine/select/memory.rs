//! Loads, stores and atomics. An access is cut into the largest pieces that its alignment and address space allow.

use amdc_ir::{self as ir, Access, Combine, Node, Result, Scalar, Space, Type, Value};
use amdc_isa::{AtomicOp, Format, Kind, Number, Op, Transfer, slot};
use smallvec::SmallVec;

use super::Selector;
use super::values::{Words, dwords};
use super::word::{Word, low_mask};
use crate::machine::mir::{Bank, Draft, Memory, Operand};
use crate::middle::analysis::kernarg_offset;
use crate::middle::expand::lds_load_instruction;
use crate::middle::shape::Class;

/// The scalar load of 1, 2, 3, 4, 8 or 16 dwords.
pub fn scalar_load(dwords: u32) -> Op {
    Op::memory(Format::Smem, Kind::Load(Transfer::of(4 * dwords as u8))).expect("there is a scalar load of that size")
}

/// One access of the IR.
#[derive(Clone, Copy)]
struct Plan<'a> {
    node: &'a Node,
    format: Format,
    memory: Memory,
}

impl Selector<'_> {
    pub fn select_access(&mut self, value: Value, node: &Node) -> Result<Words> {
        let (pointer, mut access) = (node.args[0], node.op.access().unwrap_or_default());
        let space = self.function.ty(pointer).space();
        let is_scalar = matches!(node.op, ir::Op::Load(_)) && self.job.shape.classes[value] == Class::Scalar;
        if is_scalar && let Some(place) = kernarg_offset(self.function, pointer) {
            return Ok(self.load_from_kernarg(place, node.ty.bytes()));
        }
        access.invariant |= self.job.shape.stable_loads.for_good.contains(value);
        let plan = Plan {
            node,
            format: if is_scalar { Format::Smem } else { space.map_or(Format::Buffer, |space| self.format_for(space)) },
            memory: Memory { access, space: space.unwrap_or(Space::Global), region: self.job.regions.of(pointer) },
        };
        match node.op {
            ir::Op::Load(_) | ir::Op::BufferLoad(_) => self.load(plan),
            ir::Op::Store(_) | ir::Op::BufferStore(_) => self.store(plan),
            _ => self.atomic(plan, self.values.uses(value) > 0),
        }
    }

    /// The size of the piece that starts `done` bytes into an access of `bytes`.
    fn piece(&self, plan: Plan, done: u32, bytes: u32) -> u32 {
        let (target, left) = (self.e.target, bytes - done);
        let align = 1 << (plan.memory.access.align() | done).trailing_zeros();
        let most = match (plan.format, plan.memory.space) {
            _ if plan.memory.access.sync.is_some() => return bytes,
            (Format::Smem, _) if left == 12 && self.e.has(Op::s_load_b96) => return left,
            // What is left lies in an aligned dword, which can be read whole.
            (Format::Smem, _) if left < 4 && (left == 3 || !self.e.has(Op::s_load_u8)) => return 4,
            (Format::Smem, _) => return 1 << left.min(64).ilog2(),
            (_, Space::Global | Space::Constant) if plan.format != Format::Buffer => 16,
            _ if align < 4 => align,
            // Scratch is swizzled by dwords, and buffer instructions do not follow that.
            (Format::Buffer, Space::Private) => 4,
            (Format::Flat, _) if !target.has_wide_flat_scratch() => 4,
            (Format::Ds, _) => align.min(16),
            // gfx1010 mishandles a wide access to LDS that is not naturally aligned.
            (Format::Flat, _) if target.has_misaligned_lds_bug() => align.min(16),
            _ => 16,
        };
        match left.min(most) {
            3 => 2,
            size @ (1 | 2) => size,
            size => size & !3,
        }
    }

    fn access_inst(&mut self, plan: Plan, kind: Kind, done: u32) -> Result<Draft> {
        let Some(op) = Op::memory(plan.format, kind).filter(|&op| self.e.has(op)) else {
            return self.unsupported(plan.node);
        };
        let align_log2 = (plan.memory.access.align() | done).trailing_zeros() as u8;
        let memory = Memory { access: Access { align_log2, ..plan.memory.access }, ..plan.memory };
        let mut inst = Draft { memory: Some(memory), ..Draft::new(op, &[], &[]) };
        self.address(plan.format, &plan.node.args, done).fill(plan.format, &mut inst);
        Ok(inst)
    }

    fn load(&mut self, plan: Plan) -> Result<Words> {
        let bytes = plan.node.ty.bytes();
        let bank = if plan.format == Format::Smem { Bank::Scalar } else { Bank::Vector };
        let (mut words, mut done) = (Words::new(), 0);
        while done < bytes {
            let size = self.piece(plan, done, bytes);
            let mut load = self.access_inst(plan, Kind::Load(Transfer::of(size as u8)), done)?;
            load.defs[0] = self.e.kernel.new_operand(bank, size.div_ceil(4));
            let result = self.e.push(load);
            let loaded = self.e.words_of(result);
            self.e.note(loaded[0], !low_mask(8 * size), 1);
            match words.last_mut().filter(|_| done % 4 != 0) {
                Some(last) => *last = self.e.append_bits(*last, loaded[0], done % 4 * 8, size * 8),
                None => words.extend(loaded),
            }
            done += size;
        }
        Ok(words)
    }

    #[inline(never)]
    pub fn load_transposed(&mut self, node: &Node, bits: u8) -> Result<Words> {
        let space = self.function.ty(node.args[0]).space().unwrap_or(Space::Global);
        if space == Space::Global && self.e.wave.lanes() == 64 {
            return Err(ir::Error::new(node.pos, "a transposing load from global memory needs waves of 32"));
        }
        let memory = Memory { access: Access::aligned(8), space, region: self.job.regions.of(node.args[0]) };
        let plan = Plan { node, format: self.format_for(space), memory };
        let mut load = self.access_inst(plan, Kind::LoadTransposed(bits), 0)?;
        load.defs[0] = self.e.kernel.new_operand(Bank::Vector, dwords(node.ty) as u32);
        let result = self.e.push(load);
        Ok(self.e.words_of(result))
    }

    #[inline(never)]
    pub fn load_to_lds(&mut self, node: &Node, copy: ir::LdsCopy) -> Result<Words> {
        let Some(op) = lds_load_instruction(node.op, self.e.target) else { return self.unsupported(node) };
        // It reads one address space and writes another.
        let access = Access { invariant: false, ..copy.access };
        let memory = Memory { access, space: Space::Flat, region: Memory::ANYWHERE };
        let (mut load, format) = (Draft { memory: Some(memory), ..Draft::new(op, &[], &[]) }, op.info().format);
        // An immediate offset would move the place in LDS too.
        self.whole_address(format, &node.args).fill(format, &mut load);
        let place = self.word(node.args[node.args.len() - 1]);
        load.srcs[slot::DATA] = match place.constant() {
            Some(_) => self.e.operand(place.into(), amdc_isa::Type::B32),
            None => self.e.sgprs(&[place]),
        };
        load.mods.imm = copy.is_async.into();
        self.e.push(load);
        Ok(Words::new())
    }

    fn store(&mut self, plan: Plan) -> Result<Words> {
        let value = plan.node.args[plan.node.args.len() - 1];
        let (bytes, words) = (self.function.ty(value).bytes(), self.words(value));
        let mut done = 0;
        while done < bytes {
            let size = self.piece(plan, done, bytes);
            let mut transfer = Transfer::of(size as u8);
            let mut data: Words = words[done as usize / 4..][..size.div_ceil(4) as usize].into();
            if size < 4 {
                let part = if done % 4 == 0 { data[0] } else { self.e.field(data[0], done % 4 * 8, size * 8, false) };
                data[0] = match self.e.byte_source(part, size * 8) {
                    (whole, 0) => whole,
                    (whole, 2) if self.e.target.has_d16() && !self.e.is_scalar(whole) => {
                        transfer = transfer.high();
                        whole
                    }
                    _ => part,
                };
            }
            let mut store = self.access_inst(plan, Kind::Store(transfer), done)?;
            store.srcs[slot::DATA] = self.e.vgprs(&data);
            self.e.push(store);
            done += size;
        }
        Ok(Words::new())
    }

    fn atomic(&mut self, plan: Plan, returns: bool) -> Result<Words> {
        let node = plan.node;
        let Some(kind) = atomic_kind(node.op, node.ty) else { return self.unsupported(node) };
        let mut inst = self.access_inst(plan, kind, 0)?;
        let is_buffer = node.op.takes_descriptor();
        let operands: SmallVec<[Words; 2]> =
            node.args[if is_buffer { 3 } else { 1 }..].iter().rev().map(|&arg| self.words(arg)).collect();
        if let [new, expected] = &operands[..]
            && plan.format == Format::Ds
        {
            inst.srcs[slot::DATA] = self.e.vgprs(new);
            inst.srcs[slot::DATA2] = self.e.vgprs(expected);
        } else {
            inst.srcs[slot::DATA] = self.e.vgprs(&operands.concat());
        }
        match inst.op().and_then(Op::without_result).filter(|&op| !returns && self.e.has(op)) {
            Some(op) => inst.kind = crate::machine::mir::Kind::Op(op),
            None => inst.defs[0] = self.e.kernel.new_operand(Bank::Vector, dwords(node.ty) as u32),
        }
        if is_buffer && returns {
            inst.old = inst.srcs[slot::DATA];
        }
        Ok(match self.e.push(inst) {
            Operand::None => smallvec::smallvec![Word::Undef; dwords(node.ty)],
            result => self.e.words_of(result),
        })
    }
}

fn atomic_kind(op: ir::Op, ty: Type) -> Option<Kind> {
    let combine = if let ir::Op::Atomic(rmw) | ir::Op::BufferAtomic(rmw) = op { Some(rmw.combine) } else { None };
    let number = match (combine, ty.scalar(), ty.bits()) {
        (Some(Combine::Fadd | Combine::Fmin | Combine::Fmax), lane, bits) => match (lane, bits) {
            (Scalar::F32, 32) => Number::F32,
            (Scalar::F64, 64) => Number::F64,
            (Scalar::F16, 32) => Number::F16x2,
            (Scalar::Bf16, 32) => Number::Bf16x2,
            _ => return None,
        },
        (Some(Combine::Smin | Combine::Smax), _, 32) => Number::I32,
        (Some(Combine::Smin | Combine::Smax), _, 64) => Number::I64,
        (_, _, 32) => Number::U32,
        (_, _, 64) => Number::U64,
        _ => return None,
    };
    let op = combine.map_or(AtomicOp::CompareSwap, |combine| match combine {
        Combine::Add | Combine::Fadd => AtomicOp::Add,
        Combine::Sub => AtomicOp::Sub,
        Combine::And => AtomicOp::And,
        Combine::Or => AtomicOp::Or,
        Combine::Xor => AtomicOp::Xor,
        Combine::Smin | Combine::Umin | Combine::Fmin => AtomicOp::Min,
        Combine::Smax | Combine::Umax | Combine::Fmax => AtomicOp::Max,
        Combine::Xchg => AtomicOp::Swap,
        Combine::Inc => AtomicOp::Inc,
        Combine::Dec => AtomicOp::Dec,
    });
    Some(Kind::Atomic(op, number))
}
