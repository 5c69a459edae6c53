//! Matrix and dot products, and floats of 8 bits.

use amdc_ir::{Dot, Element, Error, Layout, MatrixCores, Op, Product, Result, Space, Type};

use super::Unit;
use super::function::Writer;
use super::term::Term;
use crate::lower::SMALL_FLOATS;

fn flag(set: bool) -> Term {
    Term::constant(Type::BOOL, set.into())
}

/// As LLVM calls it, which leaves the dialect to the GPU.
fn name(element: Element) -> &'static str {
    element.name().trim_end_matches("_fnuz")
}

/// `bits` of such elements, as most intrinsics take them.
fn carrier(element: Element, bits: u32) -> Type {
    let lane = if element == Element::Bf16 { Type::I16 } else { element.float_type().unwrap_or(Type::I32) };
    lane.with_lanes(bits / lane.bits())
}

impl Unit<'_> {
    /// Refuses the operations that LLVM has only as an instruction, where the GPU lacks that.
    pub(super) fn check_operations(&self) -> Result<()> {
        use MatrixCores::*;
        let cores = MatrixCores::of(self.gpu);
        let has_fp8 = |fnuz: bool| if fnuz { cores == Some(Cdna3) } else { matches!(cores, Some(Cdna4 | Rdna4)) };
        for function in self.module.functions.values() {
            for node in function.blocks.values().flat_map(|block| &block.insts).map(|&value| &function[value]) {
                let is_there = match node.op {
                    Op::FromFp8(element) | Op::ToFp8(element) => has_fp8(element.is_fnuz()),
                    Op::DotAdd(dot) if dot.a.is_fp8() => cores == Some(Rdna4),
                    Op::LoadTransposed(_) if function.ty(node.args[0]).space() == Some(Space::Global) => {
                        cores == Some(Rdna4)
                    }
                    Op::LoadTransposed(_) | Op::SwapRows(_) => cores == Some(Cdna4),
                    Op::LoadToLds(copy) | Op::BufferLoadToLds(copy) => {
                        cores == Some(Cdna4) || copy.bytes <= 4 && matches!(self.generation(), 9 | 10)
                    }
                    _ => true,
                };
                if !is_there {
                    let gpu = if self.gpu.is_empty() { "an unnamed GPU" } else { self.gpu };
                    return Err(Error::new(node.pos, format!("LLVM has no `{}` like this for {gpu}", node.op.name())));
                }
            }
        }
        Ok(())
    }

    fn has_waves_of(&self, size: u32) -> bool {
        let usual = if self.generation() >= 10 { 32 } else { 64 };
        let mut kernels = self.module.functions.values().flat_map(|function| &function.kernel);
        kernels.any(|kernel| kernel.options.wave_size.unwrap_or(usual) == size)
    }
}

impl Writer<'_, '_> {
    pub(super) fn mma(&mut self, product: Product, args: &[Term]) -> Term {
        let (Product { m, n, k, a, b, c, .. }, ty) = (product, args[2].ty);
        // This is the arm for another target, which `llc` would try to compile.
        if !product.is_on(self.unit.gpu) || !self.unit.has_waves_of(product.wave_size(ty)) {
            self.intrinsic("trap", &[], Type::VOID, &[]);
            return Term::new(ty, "poison");
        }
        let (is_cdna, bits) = (product.layout == Layout::Cdna, args[0].ty.bits());
        let factor = |element, bits| match (element, bits) {
            (Element::Bf16, 128) if is_cdna => Type::BF16.with_lanes(8),
            (_, 64) if is_cdna && element.bits() == 8 => Type::I64,
            _ => carrier(element, bits),
        };
        let types = [factor(a, bits), factor(b, args[1].ty.bits()), carrier(c, ty.bits())];
        let [x, y, z] = [0, 1, 2].map(|at| self.reinterpret(&args[at], types[at]));
        let elements = match a {
            _ if product.mixes_widths() => ".f8f6f4".into(),
            _ if a.is_fp8() => format!(".{}.{}", name(a), name(b)),
            _ if !is_cdna && a.is_int() => format!(".iu{}", a.bits()),
            Element::Bf16 if is_cdna && bits == 64 => "bf16.1k".into(),
            _ if !is_cdna || a == Element::Xf32 || bits > 4 * a.bits() => format!(".{a}"),
            _ => a.to_string(),
        };
        let stem = format!("{c}.{m}x{n}x{k}{elements}");
        let sum = if product.mixes_widths() {
            let number = |element| SMALL_FLOATS.iter().position(|&it| it == element).unwrap_or(0) as u64;
            let args = [&[x, y, z][..], &[number(a), number(b), 0, 0, 0, 0].map(Term::i32)].concat();
            self.intrinsic(&format!("amdgcn.mfma.scale.{stem}"), &types[..2], types[2], &args)
        } else if is_cdna {
            let numbers = [product.cbsz, product.abid, product.blgp].map(|number| Term::i32(number.into()));
            self.intrinsic(&format!("amdgcn.mfma.{stem}"), &[], types[2], &[[x, y, z], numbers].concat())
        } else {
            let tied = if product.layout == Layout::Rdna3 && c.bits() == 16 { ".tied" } else { "" };
            let args = match c.bits() {
                _ if c.is_int() => vec![flag(!a.is_unsigned()), x, flag(!b.is_unsigned()), y, z, flag(product.clamp)],
                16 => vec![x, y, z, flag(product.high)],
                _ => vec![x, y, z],
            };
            self.intrinsic(&format!("amdgcn.wmma.{stem}{tied}"), &[types[2], types[0]], types[2], &args)
        };
        self.reinterpret(&sum, ty)
    }

    pub(super) fn dot_add(&mut self, dot: Dot, args: &[Term]) -> Term {
        let (Dot { a, b, clamp }, sum, count) = (dot, args[2].clone(), 32 / dot.a.bits());
        let (gpu, generation) = (self.unit.gpu, self.unit.generation());
        let cores = MatrixCores::of(gpu);
        let has_dots = cores.is_some() || gpu == "gfx906" || generation == 10 && !matches!(gpu, "gfx1010" | "gfx1013");
        let lane = a.float_type().unwrap_or(if count == 2 { Type::I16 } else { Type::I32 });
        let [x, y] = [0, 1].map(|at| self.reinterpret(&args[at], lane.with_lanes(32 / lane.bits())));
        let ty = sum.ty;
        let (name, args) = match (a, ty) {
            _ if a.is_fp8() => (format!("dot4.f32.{a}.{b}"), vec![x, y, sum]),
            (Element::F16, Type::F32) if has_dots => ("fdot2".into(), vec![x, y, sum, flag(false)]),
            (Element::F16, Type::F16) if generation >= 11 => ("fdot2.f16.f16".into(), vec![x, y, sum]),
            (Element::Bf16, Type::BF16) if generation >= 11 => ("fdot2.bf16.bf16".into(), vec![x, y, sum]),
            (Element::Bf16, Type::F32) if cores >= Some(MatrixCores::Cdna4) => {
                ("fdot2.f32.bf16".into(), vec![x, y, sum, flag(false)])
            }
            (_, Type::I32) if has_dots && a == b && (generation < 11 || count > 2) => {
                (format!("{}dot{count}", if a.is_unsigned() { 'u' } else { 's' }), vec![x, y, sum, flag(clamp)])
            }
            (_, Type::I32) if generation >= 11 && count > 2 => {
                (format!("sudot{count}"), vec![flag(!a.is_unsigned()), x, flag(!b.is_unsigned()), y, sum, flag(clamp)])
            }
            _ => return self.expanded_dot(dot, [x, y], sum),
        };
        self.intrinsic(&format!("amdgcn.{name}"), &[], ty, &args)
    }

    fn expanded_dot(&mut self, Dot { a, b, clamp }: Dot, factors: [Term; 2], sum: Term) -> Term {
        if sum.ty.is_float() {
            let mut total = self.cast("fpext", &sum, Type::F32);
            let wide = factors.map(|pair| self.cast("fpext", &pair, Type::F32.with_lanes(2)));
            for at in 0..2 {
                let args = [self.lane(&wide[0], at), self.lane(&wide[1], at), total];
                total = self.intrinsic("fma", &[Type::F32], Type::F32, &args);
            }
            return self.cast("fptrunc", &total, sum.ty);
        }
        let (bits, is_unsigned) = (u64::from(a.bits()), a.is_unsigned() && b.is_unsigned());
        let words = factors.map(|word| self.reinterpret(&word, Type::I32));
        let ty = if clamp { Type::I64 } else { Type::I32 };
        let mut total = self.cast(if is_unsigned { "zext" } else { "sext" }, &sum, ty);
        for offset in (0..32).step_by(bits as usize) {
            let [x, y] = [(a, &words[0]), (b, &words[1])].map(|(element, word)| {
                let top = self.binary("shl", word, &Term::i32(32 - bits - offset));
                let field =
                    self.binary(if element.is_unsigned() { "lshr" } else { "ashr" }, &top, &Term::i32(32 - bits));
                self.cast("sext", &field, ty)
            });
            let product = self.binary("mul", &x, &y);
            total = self.binary("add", &total, &product);
        }
        let limits = [("smin", u64::from(u32::MAX) >> u32::from(!is_unsigned)), ("smax", i32::MIN as u64)];
        for (name, limit) in limits.into_iter().filter(|_| clamp) {
            total = self.intrinsic(name, &[ty], ty, &[total, Term::constant(ty, limit)]);
        }
        self.cast("trunc", &total, Type::I32)
    }

    /// `from_fp8` of one operand, or `to_fp8` of two.
    pub(super) fn convert_fp8(&mut self, element: Element, args: &[Term]) -> Term {
        if let [code] = args {
            let args = [self.cast("zext", code, Type::I32), Term::i32(0)];
            return self.intrinsic(&format!("amdgcn.cvt.f32.{}", name(element)), &[], Type::F32, &args);
        }
        let args = [args, &[Term::i32(0), flag(false)]].concat();
        let word = self.intrinsic(&format!("amdgcn.cvt.pk.{}.f32", name(element)), &[], Type::I32, &args);
        self.cast("trunc", &word, Type::I16)
    }
}
