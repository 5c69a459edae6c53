//! Runs one instruction in the active lanes of a wave.

use super::memory::{cast, resolve};
use super::plan::words;
use super::wave::Runner;
use super::{Outcome, elements, floats, integers, lanes};
use crate::float::{decode, encode, infinity, quiet_bit};
use crate::{Combine, Denormals, Flags, FloatMode, Node, Op, Result, Space, Type, Value};

/// The bytes of the largest value.
pub(super) const MOST_BYTES: usize = 128;

/// The last word of a raw buffer's descriptor differs between GPUs, and means nothing here.
const BUFFER_FORMAT: u64 = 0x2_7000;

impl Runner<'_, '_, '_> {
    /// Runs anything but a call, a barrier or the end of the wave.
    pub(super) fn step(&mut self, value: Value) -> Result<()> {
        use Op::*;
        let (node, result) = (&self.function[value], self.register(value));
        let args: [usize; 5] = std::array::from_fn(|at| node.args.get(at).map_or(0, |&arg| self.register(arg)));
        match node.op {
            Trap => return Err(self.fault(self.first_lane(), "reached `trap`")),
            Fence(_) | GwsInit | SendMessage(_) => {}
            ImageLoad | ImageStore | ImageRead(_) | ImageWrite(_) | ImageSample(_) | ImageSize(_) => {
                return lanes(self.active).try_for_each(|lane| self.image_access(node, result, lane));
            }
            SchedulingBarrier(_) => {}
            Sleep(_) => self.machine.polled = true,
            AsyncMark | Wait(_) | SetPriority(_) => {}
            Mma(product) => return self.multiply(node, product, result, args),
            LoadTransposed(bits) => return self.load_transposed(node, bits.into(), result, args[0]),
            LoadToLds(copy) | BufferLoadToLds(copy) => return self.load_to_lds(node, copy, args),
            Dpp(_) | SwapRows(_) => self.move_by_pattern(node, result, args),
            PermuteBytes | DotAdd(_) | FromFp8(_) | ToFp8(_) => {
                lanes(self.active).for_each(|lane| self.on_elements(node, result, args, lane));
            }
            HardwareRegister(field) => {
                let outcome = hardware_register(field, self.machine.launch.float_mode);
                let bits = self.settle(self.first_lane(), node.ty, outcome);
                lanes(self.active).for_each(|lane| self.set(result, lane, bits));
            }
            op if op.reads_memory() || op.writes_memory() => {
                self.machine.polled |= node.op.access().is_some_and(|access| !access.is_plain());
                return lanes(self.active).try_for_each(|lane| self.access(node, result, args, lane));
            }
            Ballot => {
                let mask = self.ballot(args[0]);
                lanes(self.active).for_each(|lane| self.set(result, lane, mask));
            }
            Reduce(combine) | Scan(combine) => self.combine_lanes(node, combine, result, args[0]),
            BroadcastFirst | Broadcast | Shuffle => self.exchange(node, result, args),
            Select | Vector | Extract | Insert | Bitcast | MakeBuffer | Freeze | Opaque | PerLane | Result(_) => {
                lanes(self.active).for_each(|lane| self.rearrange(node, result, args, lane));
            }
            _ if node.args.is_empty() => {
                lanes(self.active).for_each(|lane| self.set(result, lane, self.query(node.op, lane)))
            }
            _ => self.arithmetic(node, result, args),
        }
        Ok(())
    }

    fn query(&self, op: Op, lane: usize) -> u64 {
        let machine = &self.machine;
        u64::from(match op {
            Op::Clock => return machine.report.steps,
            Op::KernargPtr => return machine.kernarg_address,
            Op::DispatchPtr => return machine.packet_address,
            Op::HiddenArgsPtr => {
                return machine.kernarg_address
                    + u64::from(machine.module.functions[machine.kernel].hidden_arguments_offset());
            }
            Op::LaneId => lane as u32,
            Op::HasMma(product) => product.is_on(machine.launch.gpu).into(),
            Op::WaveId => self.wave.items.start / machine.launch.wave_size,
            Op::WaveSize => machine.launch.wave_size,
            Op::LocalId(dim) => self.wave.local_id(lane)[dim as usize],
            Op::GroupId(dim) => self.wave.group[dim as usize],
            Op::GlobalId(dim) => self.global_id(lane)[dim as usize],
            Op::GroupSize(dim) => machine.launch.block[dim as usize],
            Op::GroupCount(dim) => machine.group_counts()[dim as usize],
            Op::GridSize(dim) => machine.launch.grid[dim as usize],
            _ => unreachable!("`{}` has operands", op.name()),
        })
    }

    fn arithmetic(&mut self, node: &Node, result: usize, args: [usize; 5]) {
        let ty = self.function.ty(node.args[0]);
        let is_vector: [bool; 3] =
            std::array::from_fn(|at| node.args.get(at).is_some_and(|&it| self.function.ty(it).is_vector()));
        for word in 0..node.ty.lanes() as usize {
            let registers: [usize; 3] = std::array::from_fn(|at| args[at] + if is_vector[at] { word } else { 0 });
            for lane in lanes(self.active) {
                let mut operands = [0; 3];
                for (bits, &register) in operands.iter_mut().zip(&registers[..node.args.len()]) {
                    *bits = self.get(register, lane);
                }
                let bits = self.evaluate(lane, (node.op, node.flags), (ty, node.ty), operands);
                self.set(result + word, lane, bits);
            }
        }
    }

    /// One lane of an operation that makes a `result` from operands of type `ty`.
    fn evaluate(
        &mut self,
        lane: usize,
        (op, flags): (Op, Flags),
        (ty, result): (Type, Type),
        operands: [u64; 3],
    ) -> u64 {
        let outcome = match (op, ty.space(), result.space()) {
            (Op::SpaceCast, Some(from), Some(to)) => {
                let (space, _) = resolve(operands[0]);
                let strays = from == Space::Flat
                    && operands[0] != 0
                    && space != if to == Space::Constant { Space::Global } else { to };
                Outcome::exact(cast(from, to, operands[0])).unless(strays, "the pointer is into another address space")
            }
            (Op::InSpace(space), ..) => Outcome::exact((resolve(operands[0]).0 == space).into()),
            _ if ty.is_float() || result.is_float() => {
                let mut outcome = floats::evaluate(op, flags, ty, result, operands, self.machine.launch.float_mode);
                let is_free = self.machine.launch.noise.is_some() && result.is_float() && !floats::only_moves_bits(op);
                if is_free && floats::is_nan(result, outcome.bits) {
                    outcome.bits = self.machine.noise() | infinity(result) | quiet_bit(result);
                }
                outcome
            }
            _ => integers::evaluate(op, flags, ty, result, operands),
        };
        self.settle(lane, result, outcome)
    }

    pub(super) fn combine(&mut self, lane: usize, combine: Combine, ty: Type, old: u64, operand: u64) -> u64 {
        let op = match combine {
            Combine::Add => Op::Iadd,
            Combine::Sub => Op::Isub,
            Combine::And => Op::And,
            Combine::Or => Op::Or,
            Combine::Xor => Op::Xor,
            Combine::Smin => Op::Smin,
            Combine::Smax => Op::Smax,
            Combine::Umin => Op::Umin,
            Combine::Umax => Op::Umax,
            Combine::Fadd => Op::Fadd,
            Combine::Fmin => Op::Fmin,
            Combine::Fmax => Op::Fmax,
            Combine::Xchg => return operand,
            Combine::Inc => return if old >= operand { 0 } else { old + 1 },
            Combine::Dec => return if old == 0 || old > operand { operand } else { old - 1 },
        };
        self.evaluate(lane, (op, Flags::NONE), (ty, ty), [old, operand, 0])
    }

    fn combine_lanes(&mut self, node: &Node, combine: Combine, result: usize, source: usize) {
        let mut total = None;
        for lane in lanes(self.active) {
            let own = self.get(source, lane);
            let so_far = total.map_or(own, |total| self.combine(lane, combine, node.ty, total, own));
            self.set(result, lane, *total.insert(so_far));
        }
        if let (Op::Reduce(_), Some(total)) = (node.op, total) {
            lanes(self.active).for_each(|lane| self.set(result, lane, total));
        }
    }

    fn leave_open(&mut self, register: usize, lane: usize, ty: Type, cause: &'static str) {
        for word in 0..words(ty) {
            let outcome = Outcome::exact(self.machine.noise()).unless(true, cause);
            let bits = self.settle(lane, ty, outcome);
            self.set(register + word, lane, bits);
        }
    }

    fn exchange(&mut self, node: &Node, result: usize, [value, selector, ..]: [usize; 5]) {
        let first = self.first_lane();
        let source = |it: &Self, lane| match node.op {
            Op::BroadcastFirst => first,
            _ => it.get(selector, lane) as usize % it.machine.launch.wave_size as usize,
        };
        let disagree =
            node.op == Op::Broadcast && lanes(self.active).any(|lane| source(self, lane) != source(self, first));
        for lane in lanes(self.active) {
            match source(self, lane) {
                _ if disagree => self.leave_open(result, lane, node.ty, "the lanes name different sources"),
                source if self.active >> source & 1 == 0 => {
                    self.leave_open(result, lane, node.ty, "the source lane is inactive")
                }
                source => self.copy((result, lane), (value, source), words(node.ty)),
            }
        }
    }

    fn move_by_pattern(&mut self, node: &Node, result: usize, [first, second, ..]: [usize; 5]) {
        let (active, size, count) = (self.active, self.machine.launch.wave_size, words(node.ty));
        let is_active = |lane: &usize| active >> lane & 1 == 1;
        for lane in lanes(active) {
            self.copy((result, lane), (first, lane), count);
            match node.op {
                Op::Dpp(dpp) if dpp.writes(lane as u32) => {
                    match dpp.source(lane as u32, size).map(|source| source as usize).filter(is_active) {
                        Some(source) => self.copy((result, lane), (second, source), count),
                        None if dpp.zero => (0..count).for_each(|word| self.set(result + word, lane, 0)),
                        None => {}
                    }
                }
                Op::SwapRows(row) if is_active(&(lane ^ usize::from(row))) => {
                    let (partner, own) = (lane ^ usize::from(row), usize::from(lane & usize::from(row) == 0));
                    self.copy((result + own, lane), (first + 1 - own, partner), 1);
                }
                _ => {}
            }
        }
    }

    /// The operations on numbers that are packed into a scalar.
    fn on_elements(&mut self, node: &Node, result: usize, args: [usize; 5], lane: usize) {
        let (mode, bits) = (self.machine.launch.float_mode, |at: usize| self.get(args[at], lane));
        let outcome = match node.op {
            Op::DotAdd(dot) => {
                let [a, b] = [0, 1].map(|at| self.pack(args[at], lane, self.function.ty(node.args[at])));
                elements::dot(dot, node.ty, [&a, &b], bits(2))
            }
            Op::FromFp8(element) => Outcome::exact(encode(Type::F32, elements::number(element, bits(0)))),
            Op::ToFp8(element) => {
                let code = |at| elements::to_fp8(element, decode(Type::F32, bits(at)), mode.saturate_f16);
                Outcome::exact(code(0) | code(1) << 8)
            }
            _ => Outcome::exact(elements::permute_bytes(bits(0), bits(1), bits(2))),
        };
        let bits = self.settle(lane, node.ty, outcome);
        self.set(result, lane, bits);
    }

    /// The operations that only move bits within a lane.
    fn rearrange(&mut self, node: &Node, result: usize, [a, b, c, ..]: [usize; 5], lane: usize) {
        const BEYOND: &str = "the index is beyond the last lane";
        let (first, count) = (&self.function[node.args[0]], words(node.ty));
        let place = |it: &Self, index| Some(it.get(index, lane) as usize).filter(|&at| at < words(first.ty));
        match (node.op, first.op) {
            (Op::Select, _) => (0..count).for_each(|word| {
                let chosen = if self.get(a + if first.ty.is_vector() { word } else { 0 }, lane) != 0 { b } else { c };
                self.set(result + word, lane, self.get(chosen + word, lane));
            }),
            (Op::Vector, _) => {
                (result..)
                    .zip(&node.args)
                    .for_each(|(to, &arg)| self.set(to, lane, self.get(self.register(arg), lane)));
            }
            (Op::Extract, _) => match place(self, b) {
                Some(at) => self.set(result, lane, self.get(a + at, lane)),
                None => self.leave_open(result, lane, node.ty, BEYOND),
            },
            (Op::Insert, _) => match place(self, c) {
                Some(at) => {
                    self.copy((result, lane), (a, lane), count);
                    self.set(result + at, lane, self.get(b, lane));
                }
                None => self.leave_open(result, lane, node.ty, BEYOND),
            },
            (Op::Bitcast, _) => self.unpack(result, lane, node.ty, &self.pack(a, lane, first.ty)),
            (Op::MakeBuffer, _) => {
                self.set(result, lane, self.get(a, lane) & super::access::BASE_MASK);
                self.set(result + 1, lane, self.get(b, lane) | BUFFER_FORMAT << 32);
            }
            (Op::Result(number), call) => {
                let earlier = &self.machine.module.results_of(call)[..number as usize];
                self.copy((result, lane), (a + earlier.iter().map(|&ty| words(ty)).sum::<usize>(), lane), count);
            }
            _ => self.copy((result, lane), (a, lane), count),
        }
    }

    /// A value as it lies in memory.
    pub(super) fn pack(&self, register: usize, lane: usize, ty: Type) -> [u8; MOST_BYTES] {
        let (mut bytes, size) = ([0; MOST_BYTES], ty.lane().bytes().min(8) as usize);
        for (word, chunk) in bytes[..ty.bytes() as usize].chunks_mut(size).enumerate() {
            chunk.copy_from_slice(&self.get(register + word, lane).to_le_bytes()[..size]);
        }
        bytes
    }

    pub(super) fn unpack(&mut self, register: usize, lane: usize, ty: Type, bytes: &[u8]) {
        for (word, chunk) in bytes[..ty.bytes() as usize].chunks(ty.lane().bytes().min(8) as usize).enumerate() {
            self.set(register + word, lane, little_endian(chunk));
        }
    }
}

/// Of all that `s_getreg_b32` reads, only the float settings in the mode register are the same on every GPU.
fn hardware_register(field: u16, floats: FloatMode) -> Outcome {
    const MODE: u16 = 1;
    const FLOAT_SETTINGS: u64 = 0xff | 1 << 23;
    let kept =
        |denormals: Denormals| u64::from(!denormals.flushes_inputs()) | u64::from(!denormals.flushes_outputs()) << 1;
    let mode = kept(floats.f32) << 4 | kept(floats.f16_f64) << 6 | u64::from(floats.saturate_f16) << 23;
    let (register, first, mask) = (field & 63, field >> 6 & 31, (2 << (field >> 11)) - 1);
    let bits = if register == MODE { mode >> first & mask } else { 0 };
    Outcome::exact(bits)
        .unless(register != MODE || mask << first & !FLOAT_SETTINGS != 0, "only a GPU has this register")
}

pub(super) fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}
