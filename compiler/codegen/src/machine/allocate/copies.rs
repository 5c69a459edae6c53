//! Turns a parallel copy into instructions, none of which changes SCC.

use amdc_isa::{self as isa, Op, Type};
use smallvec::SmallVec;

use super::file::{File, REGISTERS};
use crate::machine::mir::{Bank, Draft};

/// The copies before one step. All read before any writes.
#[derive(Default)]
pub struct ParallelCopy {
    /// Destination and source.
    registers: SmallVec<[(u16, u16); 8]>,
    constants: SmallVec<[(u16, u32); 8]>,
}

impl ParallelCopy {
    pub fn add_register(&mut self, to: u16, from: u16) {
        if to != from {
            self.registers.push((to, from));
        }
    }

    pub fn add_constant(&mut self, to: u16, bits: u32) {
        self.constants.push((to, bits));
    }

    /// Emits the instructions, and leaves the copy empty. `spare` is a register that nothing else uses; VGPRs need none.
    pub fn resolve(&mut self, file: File, spare: u16, emit: &mut impl FnMut(Draft)) {
        if !self.registers.is_empty() {
            self.resolve_registers(file, spare, emit);
        }
        self.constants.sort_unstable();
        let mut rest = &self.constants[..];
        while let [(to, low), others @ ..] = rest {
            let high = others.first().filter(|&&(next, _)| next == to + 1 && to.is_multiple_of(2));
            let pair = high.and_then(|&(_, high)| pair_constant(file, *to, u64::from(high) << 32 | u64::from(*low)));
            rest = &others[usize::from(pair.is_some())..];
            emit(pair.unwrap_or_else(|| file.constant(file.registers(*to, 1), *low)));
        }
        self.constants.clear();
    }

    fn resolve_registers(&mut self, file: File, spare: u16, emit: &mut impl FnMut(Draft)) {
        let copies = &mut self.registers;
        copies.sort_unstable();
        let mut readers = [0u16; REGISTERS];
        copies.iter().for_each(|&(_, from)| readers[usize::from(from)] += 1);
        while !copies.is_empty() {
            let is_ready = |&(to, _): &(u16, u16)| readers[usize::from(to)] == 0;
            let pair = copies.windows(2).enumerate().find_map(|(index, two)| {
                let ((to, from), next) = (two[0], two[1]);
                let is_pair = next == (to + 1, from + 1) && (to | from).is_multiple_of(2) && two.iter().all(is_ready);
                Some((index..index + 2, pair_move(file, to, from).filter(|_| is_pair)?))
            });
            let single = || {
                let index = copies.iter().position(is_ready)?;
                let (to, from) = copies[index];
                Some((index..index + 1, file.copy(file.registers(to, 1), file.registers(from, 1))))
            };
            if let Some((done, inst)) = pair.or_else(single) {
                emit(inst);
                copies.drain(done).for_each(|(_, from)| readers[usize::from(from)] -= 1);
                continue;
            }
            // Only cycles are left. What `to` holds goes elsewhere, and its one reader follows it.
            let (to, from) = copies[0];
            let (a, b) = (file.registers(to, 1), file.registers(from, 1));
            let elsewhere = if file.bank == Bank::Vector {
                emit(Draft::new(Op::v_swap_b32, &[a, b], &[b, a]));
                copies.remove(0);
                from
            } else {
                emit(file.copy(file.registers(spare, 1), a));
                spare
            };
            copies.iter_mut().filter(|copy| copy.1 == to).for_each(|copy| copy.1 = elsewhere);
            (readers[usize::from(to)], readers[usize::from(elsewhere)]) = (0, 1);
            copies.retain(|&mut (to, from)| to != from);
        }
    }
}

fn pair_mov(file: File) -> Option<Op> {
    match file.bank {
        Bank::Scalar => Some(Op::s_mov_b64),
        Bank::Vector => Some(Op::v_mov_b64).filter(|op| op.is_on(file.target)),
        Bank::Accumulator => None,
    }
}

fn pair_constant(file: File, to: u16, bits: u64) -> Option<Draft> {
    Some(Draft::new(pair_mov(file)?, &[file.registers(to, 2)], &[isa::Operand::inline(bits, Type::B64)?.into()]))
}

fn pair_move(file: File, to: u16, from: u16) -> Option<Draft> {
    let (to, from) = (file.registers(to, 2), file.registers(from, 2));
    if let Some(op) = pair_mov(file) {
        return Some(Draft::new(op, &[to], &[from]));
    }
    let is_packed = file.bank == Bank::Vector && file.target.has_packed_f32();
    let mut inst = is_packed.then(|| Draft::new(Op::v_pk_mov_b32, &[to], &[from, from]))?;
    inst.mods.op_sel = 0b10;
    Some(inst)
}
