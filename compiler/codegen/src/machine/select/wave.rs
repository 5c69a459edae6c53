//! Operations across the lanes of a wave.
//!
//! Reductions and scans pass values through inactive lanes. They turn all lanes on meanwhile, and write only
//! [`Operand::WaveTemp`]s, since an inactive lane's other registers may hold values of another path.

use amdc_ir::{self as ir, Combine, Node, Result, Type};
use amdc_isa::{self as isa, Dpp, DppControl, Form, Mods, Op, WaveSize, slot};
use smallvec::smallvec;

use super::Selector;
use super::emitter::Emitter;
use super::values::Words;
use super::word::Word;
use crate::machine::mir::{Bank, Draft, Operand};

const SUM: Operand = Operand::WaveTemp(0);
const OTHER: Operand = Operand::WaveTemp(1);

impl Selector<'_> {
    #[inline(never)]
    pub fn select_wave(&mut self, node: &Node) -> Result<Words> {
        let combine = match node.op {
            ir::Op::LaneId => return Ok(smallvec![self.e.lane_id()]),
            ir::Op::Ballot => {
                let condition = self.bool(node.args[0]);
                let mask = self.e.ballot(condition);
                let mut words = self.e.words_of(mask);
                words.resize(2, Word::ZERO);
                return Ok(words);
            }
            _ if node.ty.is_bool() => return self.unsupported(node),
            ir::Op::Reduce(combine) | ir::Op::Scan(combine) => combine,
            _ => {
                if node.op == ir::Op::Shuffle
                    && let Some(words) = self.fixed_shuffle(node)
                {
                    return Ok(words);
                }
                let lane = node.args.get(1).map(|&lane| self.word(lane));
                let words = self.words(node.args[0]);
                return Ok(words
                    .into_iter()
                    .map(|word| self.e.read_lane(word, lane, node.op == ir::Op::Shuffle))
                    .collect());
            }
        };
        let step = combining_op(combine, self.e.target).filter(|_| matches!(node.ty, Type::I32 | Type::F32));
        let Some((op, identity)) = step else { return self.unsupported(node) };
        let mut word = self.word(node.args[0]);
        if matches!(combine, Combine::Fmin | Combine::Fmax) && self.extremes_need_flushing(node.ty) {
            word = self.e.word(Op::v_mul_f32, &[1f32.to_bits().into(), word.into()]);
        }
        Ok(smallvec![self.e.scan(op, identity, word, matches!(node.op, ir::Op::Reduce(_)))])
    }
}

/// The instruction, and the value that changes nothing.
fn combining_op(combine: Combine, target: isa::Target) -> Option<(Op, u32)> {
    Some(match combine {
        Combine::Add => (if target.has_add_without_carry() { Op::v_add_nc_u32 } else { Op::v_add_co_u32 }, 0),
        Combine::And => (Op::v_and_b32, u32::MAX),
        Combine::Or => (Op::v_or_b32, 0),
        Combine::Xor => (Op::v_xor_b32, 0),
        Combine::Smin => (Op::v_min_i32, i32::MAX as u32),
        Combine::Smax => (Op::v_max_i32, i32::MIN as u32),
        Combine::Umin => (Op::v_min_u32, u32::MAX),
        Combine::Umax => (Op::v_max_u32, 0),
        Combine::Fadd => (Op::v_add_f32, (-0f32).to_bits()),
        Combine::Fmin => (Op::v_min_f32, f32::NAN.to_bits()),
        Combine::Fmax => (Op::v_max_f32, f32::NAN.to_bits()),
        Combine::Sub | Combine::Xchg | Combine::Inc | Combine::Dec => return None,
    })
}

fn int(value: u32) -> Operand {
    isa::Operand::Int(value as i8).into()
}

impl Emitter<'_> {
    fn lane_id(&mut self) -> Word {
        let low = self.word(Op::v_mbcnt_lo_u32_b32, &[u32::MAX.into(), 0.into()]);
        if self.wave == WaveSize::Wave32 {
            low
        } else {
            self.word(Op::v_mbcnt_hi_u32_b32, &[u32::MAX.into(), low.into()])
        }
    }

    /// `word` as `lane` has it, or the first active lane. Only if `per_lane` may `lane` differ between lanes.
    fn read_lane(&mut self, word: Word, lane: Option<Word>, per_lane: bool) -> Word {
        let result = match lane {
            _ if self.is_scalar(word) => return word,
            // Not `alu`: an earlier result came from the lanes that were active then.
            None => self.alu_with(Op::v_readfirstlane_b32, &[word.into()], Mods::default())[0],
            Some(lane) if per_lane && !self.is_scalar(lane) => return self.shuffle(word, lane),
            Some(lane) => {
                let lane = match lane.constant() {
                    Some(lane) => int(lane % self.wave.lanes()),
                    None => self.sgprs(&[lane]),
                };
                self.alu_with(Op::v_readlane_b32, &[word.into(), lane.into()], Mods::default())[0]
            }
        };
        self.word_of(result)
    }

    fn shuffle(&mut self, word: Word, lane: Word) -> Word {
        let address = self.shl(self.low_bits_source(lane, self.wave.lanes().ilog2()), Word::Const(2));
        let (address, data) = (self.vgprs(&[address]), self.vgprs(&[word]));
        let near = self.kernel.new_operand(Bank::Vector, 1);
        self.push(permute(near, address, data));
        if self.wave == WaveSize::Wave32 || self.target.has_wave64_permute() {
            return self.word_of(near);
        }
        // The permute stays within each half of the wave, so do it again with the halves exchanged.
        let saved = self.enable_all_lanes(2);
        if self.target.has_permlane64() {
            self.push(Draft::new(Op::v_permlane64_b32, &[SUM], &[data]));
        } else {
            for lane in 0..64 {
                let scalar = self.kernel.new_operand(Bank::Scalar, 1);
                self.push_vop3(Op::v_readlane_b32, scalar, &[data, int(lane ^ 32)]);
                self.push_vop3(Op::v_writelane_b32, SUM, &[scalar, int(lane), SUM]);
            }
        }
        self.push(permute(OTHER, address, SUM));
        let far = self.restore_lanes(saved, Some(OTHER));
        let own = self.lane_id();
        let differing = self.xor(own, lane);
        let crosses = self.and(differing, Word::Const(32));
        let crosses = self.compare(ir::IntCond::Ne, crosses, Word::ZERO, 32);
        self.choose(crosses, &[far], &[self.word_of(near)])[0]
    }

    /// The inclusive scan of `word`, or with `total` its last element.
    fn scan(&mut self, op: Op, identity: u32, word: Word, total: bool) -> Word {
        let data = self.vgprs(&[word]);
        let identity = isa::Operand::constant(identity.into(), isa::Type::B32).unwrap_or_default();
        let saved = self.enable_all_lanes(if self.target.has_dpp_wave_shifts() { 1 } else { 2 });
        let start = match identity {
            isa::Operand::Literal(_) => self.push(Draft::new(Op::v_mov_b32, &[SUM], &[identity.into()])),
            inline => inline.into(),
        };
        self.push_vop3(Op::v_cndmask_b32, SUM, &[start, data, saved]);
        for distance in [1, 2, 4, 8] {
            self.accumulate(op, SUM, DppControl::RowShr(distance), 0xf);
        }
        if self.target.has_dpp_wave_shifts() {
            self.accumulate(op, SUM, DppControl::RowBcast15, 0b1010);
            self.accumulate(op, SUM, DppControl::RowBcast31, 0b1100);
        } else {
            self.push_vop3(Op::v_permlanex16_b32, OTHER, &[SUM, int(u32::MAX), int(u32::MAX), OTHER]);
            self.accumulate(op, OTHER, DppControl::default(), 0b1010);
            if self.wave == WaveSize::Wave64 {
                let lower_half = self.last_of(32);
                self.push(Draft::new(Op::v_mov_b32, &[OTHER], &[lower_half]));
                self.accumulate(op, OTHER, DppControl::default(), 0b1100);
            }
        }
        if !total {
            return self.restore_lanes(saved, Some(SUM));
        }
        self.restore_lanes(saved, None);
        let sum = self.last_of(self.wave.lanes());
        self.word_of(sum)
    }

    fn last_of(&mut self, lanes: u32) -> Operand {
        let scalar = self.kernel.new_operand(Bank::Scalar, 1);
        self.push_vop3(Op::v_readlane_b32, scalar, &[SUM, int(lanes - 1)])
    }

    /// Combines another lane's `source` into the sum, in the `rows` named. A lane that has no such lane keeps its sum.
    fn accumulate(&mut self, op: Op, source: Operand, control: DppControl, rows: u8) {
        let mods = Mods { dpp: Dpp { control, rows_off: !rows & 0xf, ..Dpp::default() }, ..Mods::default() };
        let carry = if op == Op::v_add_co_u32 { self.new_mask() } else { Operand::None };
        self.push(Draft { form: Form::Dpp, mods, ..Draft::new(op, &[SUM, carry], &[source, SUM]) });
    }

    fn push_vop3(&mut self, op: Op, result: Operand, sources: &[Operand]) -> Operand {
        self.push(Draft { form: Form::Vop3, ..Draft::new(op, &[result], sources) })
    }

    fn enable_all_lanes(&mut self, temps: u8) -> Operand {
        self.kernel.wave_temps = self.kernel.wave_temps.max(temps);
        let saved = self.new_mask();
        self.push(Draft::new(self.for_mask(Op::s_or_saveexec_b32, Op::s_or_saveexec_b64), &[saved], &[int(u32::MAX)]))
    }

    /// Goes back to the `saved` lanes, and returns their part of `temp`.
    fn restore_lanes(&mut self, saved: Operand, temp: Option<Operand>) -> Word {
        self.push(Draft::new(self.for_mask(Op::s_mov_b32, Op::s_mov_b64), &[self.exec()], &[saved]));
        let Some(temp) = temp else { return Word::Undef };
        let result = self.kernel.new_reg(Bank::Vector);
        self.push(Draft::new(Op::v_mov_b32, &[result.into()], &[temp]));
        Word::Reg(result)
    }
}

fn permute(result: Operand, address: Operand, data: Operand) -> Draft {
    let mut inst = Draft::new(Op::ds_bpermute_b32, &[result], &[]);
    (inst.srcs[slot::ADDRESS], inst.srcs[slot::DATA]) = (address, data);
    inst
}
