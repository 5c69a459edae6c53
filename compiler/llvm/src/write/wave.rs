//! Operations across a wave. Those that LLVM has no intrinsic for become loops over the active lanes, as its own do.

use amdc_ir::{Combine, Op, Type};

use super::function::Writer;
use super::term::{Term, spelled};

impl Writer<'_, '_> {
    pub(super) fn across_wave(&mut self, op: Op, args: &[Term]) -> Term {
        let a = &args[0];
        match op {
            Op::Reduce(combine) if a.ty == Type::I32 => {
                let name = combine.name().trim_start_matches('s');
                self.intrinsic(&format!("amdgcn.wave.reduce.{name}"), &[a.ty], a.ty, &[a.clone(), Term::i32(0)])
            }
            Op::Reduce(combine) => self.fold_lanes(a, |writer, sum, _, term| writer.combine(combine, sum, term)),
            Op::Scan(combine) => {
                let own = self.launch_value(Op::LaneId);
                self.fold_lanes(a, |writer, sum, lane, term| {
                    let (counts, more) = (writer.binary("icmp ule", lane, &own), writer.combine(combine, sum, term));
                    writer.select(&counts, &more, sum)
                })
            }
            Op::Broadcast => {
                let lane = self.wrapped(&args[1]);
                self.read_lane(a, &lane)
            }
            Op::Shuffle if self.permutes_half_waves() => {
                let wanted = self.wrapped(&args[1]);
                self.fold_lanes(a, |writer, found, lane, term| {
                    let here = writer.binary("icmp eq", lane, &wanted);
                    writer.select(&here, term, found)
                })
            }
            Op::Shuffle => {
                let address = self.binary("shl", &args[1], &Term::i32(2));
                self.per_word(a, |writer, word| {
                    writer.intrinsic("amdgcn.ds.bpermute", &[], Type::I32, &[address.clone(), word])
                })
            }
            Op::Dpp(dpp) => {
                let words = [a, &args[1]].map(|word| self.reinterpret(word, Type::I32));
                let numbers = [dpp.control.into(), dpp.rows.into(), dpp.banks.into()].map(Term::i32);
                let args = [&words[..], &numbers, &[Term::constant(Type::BOOL, dpp.zero.into())]].concat();
                let moved = self.intrinsic("amdgcn.update.dpp", &[Type::I32], Type::I32, &args);
                self.reinterpret(&moved, a.ty)
            }
            Op::SwapRows(row) => {
                let (callee, [first, second]) =
                    (format!("{{ i32, i32 }} @llvm.amdgcn.permlane{row}.swap"), [0, 1].map(|at| self.lane(a, at)));
                self.unit.declarations.insert(format!("{callee}(i32, i32, i1, i1)"));
                let both = self.emit(a.ty, format!("call {callee}({first}, {second}, i1 false, i1 false)")).text;
                let words = [0, 1].map(|at| self.emit(Type::I32, format!("extractvalue {{ i32, i32 }} {both}, {at}")));
                self.vector(&words)
            }
            _ => self.read_first(a),
        }
    }

    /// Whether `ds_bpermute_b32` could stay within each half of a wave that runs this function.
    fn permutes_half_waves(&self) -> bool {
        let wide = |kernel: &amdc_ir::Kernel| kernel.options.wave_size == Some(64);
        let any_wide = || self.unit.module.functions.values().flat_map(|function| &function.kernel).any(wide);
        (self.unit.gpu.is_empty() || matches!(self.unit.generation(), 10 | 11))
            && self.function.kernel.as_ref().map_or_else(any_wide, wide)
    }

    /// A lane's number, modulo the size of the wave.
    fn wrapped(&mut self, lane: &Term) -> Term {
        let size = self.intrinsic("amdgcn.wavefrontsize", &[], Type::I32, &[]);
        let last = self.binary("sub", &size, &Term::i32(1));
        self.binary("and", lane, &last)
    }

    /// Sends each 32 bits of `a` through `fetch`.
    pub(super) fn per_word(&mut self, a: &Term, mut fetch: impl FnMut(&mut Self, Term) -> Term) -> Term {
        if a.ty.is_bool() || !a.ty.bits().is_multiple_of(32) {
            return self.per_lane(std::slice::from_ref(a), |writer, lanes| {
                let (ty, bits) = (lanes[0].ty, writer.reinterpret(&lanes[0], lanes[0].ty.as_int()));
                let word = writer.cast("zext", &bits, Type::I32);
                let word = fetch(writer, word);
                let bits = writer.cast("trunc", &word, ty.as_int());
                writer.reinterpret(&bits, ty)
            });
        }
        let words = self.reinterpret(a, Type::I32.with_lanes(a.ty.bits() / 32));
        let words = self.per_lane(&[words], |writer, word| fetch(writer, word[0].clone()));
        self.reinterpret(&words, a.ty)
    }

    fn read_first(&mut self, a: &Term) -> Term {
        self.per_word(a, |writer, word| writer.intrinsic("amdgcn.readfirstlane", &[word.ty], word.ty, &[word]))
    }

    fn read_lane(&mut self, a: &Term, lane: &Term) -> Term {
        self.per_word(a, |writer, word| writer.intrinsic("amdgcn.readlane", &[word.ty], word.ty, &[word, lane.clone()]))
    }

    fn combine(&mut self, combine: Combine, a: &Term, b: &Term) -> Term {
        let name = match combine {
            Combine::Fmin => "minnum",
            Combine::Fmax => "maxnum",
            Combine::Smin | Combine::Smax | Combine::Umin | Combine::Umax => combine.name(),
            _ => return self.binary(combine.name(), a, b),
        };
        self.intrinsic(name, &[a.ty], a.ty, &[a.clone(), b.clone()])
    }

    /// Starts from the first active lane's `a`. `step` gets the result so far, and each further lane with its `a`.
    fn fold_lanes(&mut self, a: &Term, step: impl FnOnce(&mut Self, &Term, &Term, &Term) -> Term) -> Term {
        let first = self.read_first(a);
        let active = self.intrinsic("amdgcn.ballot", &[Type::I64], Type::I64, &[Term::constant(Type::BOOL, 1)]);
        let [head, body, exit, next_done, next_sum] = [(); 5].map(|()| self.fresh());
        let before = self.label.clone();
        self.line(format!("br label %{head}"));
        self.start(head.clone());
        let done = self.emit(Type::I64, format!("phi i64 [ {}, %{before} ], [ %{next_done}, %{body} ]", active.text));
        let sum =
            self.emit(a.ty, format!("phi {} [ {}, %{before} ], [ %{next_sum}, %{body} ]", spelled(a.ty), first.text));
        let less = self.binary("sub", &done, &Term::constant(Type::I64, 1));
        self.line(format!("%{next_done} = and {done}, {}", less.text));
        let left = Term::new(Type::I64, format!("%{next_done}"));
        let any = self.binary("icmp ne", &left, &Term::constant(Type::I64, 0));
        self.line(format!("br {any}, label %{body}, label %{exit}"));
        self.start(body);
        let lane = self.intrinsic("cttz", &[Type::I64], Type::I64, &[left, Term::constant(Type::BOOL, 1)]);
        let lane = self.cast("trunc", &lane, Type::I32);
        let term = self.read_lane(a, &lane);
        let next = step(self, &sum, &lane, &term);
        self.line(format!("%{next_sum} = freeze {next}"));
        self.line(format!("br label %{head}"));
        self.start(exit);
        sum
    }
}
