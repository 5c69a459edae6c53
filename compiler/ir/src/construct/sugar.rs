//! Shorthands that expand to a few operations.

use super::Body;
use crate::{Fence, Flags, FuncId, Function, IntCond, Op, Ordering, Result, Scope, Sync, Type, Value, Values};

impl Body {
    /// `value` as `ty`, by `op` unless it has that type. A scalar `ty` stands for as many lanes as `value` has.
    pub(crate) fn convert(&mut self, op: Op, flags: Flags, value: Value, ty: Type) -> Result<Value> {
        let from = self.ty(value);
        let ty = if ty.is_vector() || op == Op::Bitcast { ty } else { from.with_lane(ty) };
        if from == ty && matches!(op, Op::Zext | Op::Sext | Op::Trunc | Op::Fconvert | Op::SpaceCast) {
            return Ok(value);
        }
        self.emit(op, flags, &[value], ty)
    }

    /// The address of element `index`, a signed integer of any width, in an array of `element`.
    pub(crate) fn index(&mut self, element: Type, pointer: Value, index: Value) -> Result<Value> {
        let (from, wide) = (self.ty(index), self.ty(pointer).as_int());
        if !element.is_valid() || element.is_bool() {
            return Err(self.error("`index` needs the type of the elements, as in `index.f32`; bool has no size"));
        }
        if self.ty(pointer).space().is_none() || !from.is_int() {
            return Err(
                self.error(format!("indexing takes a pointer and an integer, not {} and {from}", self.ty(pointer)))
            );
        }
        let offset = if let Some(bits) = self.function.as_const(index) {
            self.function.constant(wide, from.signed(bits).wrapping_mul(element.bytes().into()) as u64)
        } else {
            let op = if from.lane_bits() < wide.lane_bits() { Op::Sext } else { Op::Trunc };
            let index = self.convert(op, Flags::NONE, index, wide)?;
            let size = self.function.constant(wide, element.bytes().into());
            if element.bytes() == 1 { index } else { self.emit(Op::Imul, Flags::NSW, &[index, size], wide)? }
        };
        self.emit(Op::PtrAdd, Flags::INBOUNDS | Flags::NSW, &[pointer, offset], wide)
    }

    /// The number of lanes, if `args` has vectors, all of one length, and `callee` takes and gives only their scalars.
    pub(super) fn lanes_to_map(&self, callee: &Function, args: &[Value]) -> Option<u32> {
        let lanes = args.iter().map(|&arg| self.ty(arg).lanes()).find(|&lanes| lanes > 1)?;
        let fits = |(&arg, &param): (&Value, &Value)| {
            self.ty(arg).lane() == callee.ty(param) && [1, lanes].contains(&self.ty(arg).lanes())
        };
        let gives_lanes = callee.results.iter().all(|ty| !ty.is_vector() && ty.with_lanes(lanes).is_valid());
        (gives_lanes && args.len() == callee.params().len() && args.iter().zip(callee.params()).all(fits))
            .then_some(lanes)
    }

    /// Calls a function of scalars on each lane in turn, and gives vectors of its results.
    pub(super) fn call_on_lanes(
        &mut self,
        id: FuncId,
        callee: &Function,
        args: &[Value],
        lanes: u32,
    ) -> Result<Values> {
        let mut results = vec![Values::new(); callee.results.len()];
        for lane in 0..lanes {
            let own = args.iter().map(|&arg| self.swizzle(&[arg], &[lane.min(self.ty(arg).lanes() - 1)]));
            let own = own.collect::<Result<Values>>()?;
            results.iter_mut().zip(self.call(id, callee, &own)?).for_each(|(all, result)| all.push(result));
        }
        results.iter().map(|lanes| self.vector(lanes)).collect()
    }

    /// A barrier, after which each work-item sees what the others of its group wrote before it.
    pub(crate) fn sync(&mut self) -> Result<Value> {
        let fence = |ordering| Op::Fence(Fence::new(Sync::new(ordering, Scope::Workgroup)));
        self.plain(fence(Ordering::Release), &[])?;
        self.plain(Op::Barrier, &[])?;
        self.plain(fence(Ordering::Acquire), &[])
    }

    pub(crate) fn not(&mut self, value: Value) -> Result<Value> {
        let ones = self.function.constant(self.ty(value), u64::MAX);
        self.plain(Op::Xor, &[value, ones])
    }

    pub(crate) fn ineg(&mut self, value: Value) -> Result<Value> {
        let zero = self.function.constant(self.ty(value), 0);
        self.plain(Op::Isub, &[zero, value])
    }

    /// A vector of these lanes: a constant if they all are.
    pub(crate) fn vector(&mut self, lanes: &[Value]) -> Result<Value> {
        if lanes.iter().all(|&lane| matches!(self.function[lane].op, Op::Const(_) | Op::Undef)) {
            let ty = crate::typing::vector_type(&self.function, lanes).map_err(|cause| self.error(cause))?;
            return Ok(self.function.floating(Op::ConstVector, ty, lanes));
        }
        self.plain(Op::Vector, lanes)
    }

    /// The lanes `picks` of the `sources`, which count as one long vector.
    pub(crate) fn swizzle(&mut self, sources: &[Value], picks: &[u32]) -> Result<Value> {
        let mut lanes = Values::new();
        for &pick in picks {
            let mut all = sources.iter().flat_map(|&source| (0..self.ty(source).lanes()).map(move |at| (source, at)));
            let (source, at) = all.nth(pick as usize).ok_or_else(|| self.error(format!("there is no lane {pick}")))?;
            let at = self.function.constant(Type::I32, at.into());
            lanes.push(if self.ty(source).is_vector() { self.plain(Op::Extract, &[source, at])? } else { source });
        }
        if let [lane] = lanes[..] { Ok(lane) } else { self.plain(Op::Vector, &lanes) }
    }

    /// Whether `op`, which is `iadd`, `isub` or `imul`, overflows.
    pub(crate) fn overflows(&mut self, op: Op, signed: bool, a: Value, b: Value) -> Result<Value> {
        let wrapped = self.plain(op, &[a, b])?;
        let ty = self.ty(a);
        let (got, exact) = match (op, signed) {
            (Op::Iadd, false) => return self.plain(Op::Icmp(IntCond::Ult), &[wrapped, a]),
            (Op::Isub, false) => return self.plain(Op::Icmp(IntCond::Ult), &[a, b]),
            (Op::Iadd, true) => (wrapped, self.plain(Op::SaddSat, &[a, b])?),
            (Op::Isub, true) => (wrapped, self.plain(Op::SsubSat, &[a, b])?),
            (_, false) => (self.function.constant(ty, 0), self.plain(Op::Umulhi, &[a, b])?),
            (_, true) => {
                let top = self.function.constant(ty, (ty.lane_bits() - 1).into());
                (self.plain(Op::Sshr, &[wrapped, top])?, self.plain(Op::Smulhi, &[a, b])?)
            }
        };
        self.plain(Op::Icmp(IntCond::Ne), &[got, exact])
    }
}
