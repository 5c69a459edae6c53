//! Operations that wait, end the wave or read the hardware's state. Nothing moves across them.

use amdc_ir::{self as ir, Error, Node, Result};
use amdc_isa::code_object::Hidden;
use amdc_isa::{Mods, Op};

use super::Selector;
use super::values::Words;
use crate::machine::mir::{Bank, Draft, Kind};
use crate::machine::physical::FREE_VGPRS;

/// The message that asks for the real-time counter.
const GET_REALTIME: u16 = 0x83;

impl Selector<'_> {
    pub fn select_effect(&mut self, node: &Node) -> Result<Words> {
        let with_imm =
            |op, defs: &[_], imm| Draft { mods: Mods { imm, ..Mods::default() }, ..Draft::new(op, defs, &[]) };
        let inst = match node.op {
            ir::Op::Fence(fence) => Draft::of_kind(Kind::Fence(fence), &[], &[]),
            ir::Op::SchedulingBarrier(mask) => Draft::of_kind(Kind::SchedulingBarrier(mask), &[], &[]),
            ir::Op::Wait(wait) if wait.counter == ir::Counter::Packed && self.e.target.has_split_counters() => {
                return Err(Error::new(
                    node.pos,
                    format!("{} has a wait for each counter, and no `s_waitcnt`", self.e.target.name()),
                ));
            }
            ir::Op::Wait(wait) => Draft::of_kind(Kind::Wait(wait), &[], &[]),
            ir::Op::AsyncMark => Draft::of_kind(Kind::AsyncMark, &[], &[]),
            ir::Op::SetPriority(level) => with_imm(Op::s_setprio, &[], level.into()),
            ir::Op::Sleep(time) => with_imm(Op::s_sleep, &[], time.into()),
            ir::Op::Trap if self.e.target.trap_needs_queue() => {
                let queue = [0, 4].map(|half| self.hidden_dword(Hidden::QueuePtr.offset() + half));
                Draft::of_kind(Kind::Trap, &[], &[self.e.sgprs(&queue)])
            }
            ir::Op::Trap => Draft::of_kind(Kind::Trap, &[], &[]),
            ir::Op::EndWave => Draft::new(Op::s_endpgm, &[], &[]),
            ir::Op::GwsInit if !self.e.target.has_gws() => {
                return Err(Error::new(node.pos, format!("{} has no global wave sync", self.e.target.name())));
            }
            ir::Op::GwsInit => {
                let count = self.word(node.args[0]);
                Draft::of_kind(Kind::GwsInit, &[], &[self.e.vgprs(&[count])])
            }
            ir::Op::SendMessage(FREE_VGPRS) if self.e.target.can_free_vgprs_early() => {
                return Err(Error::new(
                    node.pos,
                    "this message gives up the wave's VGPRs, which only the compiler may do",
                ));
            }
            ir::Op::SendMessage(message) => {
                let data = self.word(node.args[0]);
                Draft::of_kind(Kind::SendMessage(message), &[], &[self.e.sgprs(&[data])])
            }
            ir::Op::Clock => {
                let ticks = self.e.kernel.new_operand(Bank::Scalar, 2);
                match self.e.has(Op::s_sendmsg_rtn_b64) {
                    true => with_imm(Op::s_sendmsg_rtn_b64, &[ticks], GET_REALTIME),
                    false => Draft::new(Op::s_memtime, &[ticks], &[]),
                }
            }
            ir::Op::HardwareRegister(field) => {
                with_imm(Op::s_getreg_b32, &[self.e.kernel.new_operand(Bank::Scalar, 1)], field)
            }
            _ => Draft::of_kind(Kind::Barrier, &[], &[]),
        };
        let result = self.e.push(inst);
        Ok(self.e.words_of(result))
    }
}
