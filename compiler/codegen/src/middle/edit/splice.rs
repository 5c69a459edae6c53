//! Plain instructions that take values apart and put them together, for passes that edit a function in place. The
//! next rewriting walk folds them away.

use amdc_ir::{Function, Node, Op, Pos, Type, Value, Values};

/// Appends instructions to a list that will become a block's.
pub struct Splicer<'a> {
    /// The function that the values belong to.
    pub function: &'a mut Function,
    /// The list.
    pub insts: &'a mut Vec<Value>,
    /// The position that they get.
    pub pos: Pos,
}

impl Splicer<'_> {
    /// Appends one instruction.
    pub fn push(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let value = self.function.values.push(Node { pos: self.pos, ..Node::new(op, ty, args) });
        self.insts.push(value);
        value
    }

    /// Makes `value` a copy of `source`, as the type that it has, and appends it.
    pub fn redefine(&mut self, value: Value, source: Value) {
        let node = &mut self.function[value];
        *node = Node { pos: node.pos, ..Node::new(Op::Bitcast, node.ty, &[source]) };
        self.insts.push(value);
    }

    /// The bits of `value` as `ty`.
    pub fn bitcast(&mut self, ty: Type, value: Value) -> Value {
        if self.function.ty(value) == ty { value } else { self.push(Op::Bitcast, ty, &[value]) }
    }

    /// Adds to `parts` the integers of `bytes` each that make up `value`, whose lanes have at most 16 of them.
    pub fn split(&mut self, value: Value, bytes: u32, parts: &mut Values) {
        let ty = self.function.ty(value);
        let count = ty.bytes() / bytes;
        let by_lanes = count > Type::MAX_LANES;
        let whole = if by_lanes { value } else { self.bitcast(bits_type(8 * bytes).with_lanes(count), value) };
        if count == 1 {
            return parts.push(whole);
        }
        let ty = self.function.ty(whole);
        for lane in 0..ty.lanes() {
            let index = self.function.constant(Type::I32, lane.into());
            let lane = self.push(Op::Extract, ty.lane(), &[whole, index]);
            self.split(lane, bytes, parts);
        }
    }

    /// The inverse of [`split`](Splicer::split).
    pub fn join(&mut self, ty: Type, parts: &[Value]) -> Value {
        if parts.len() > Type::MAX_LANES as usize {
            let lanes: Values =
                parts.chunks(parts.len() / ty.lanes() as usize).map(|parts| self.join(ty.lane(), parts)).collect();
            return self.push(Op::Vector, ty, &lanes);
        }
        let whole = match *parts {
            [only] => only,
            _ => self.push(Op::Vector, self.function.ty(parts[0]).with_lanes(parts.len() as u32), parts),
        };
        self.bitcast(ty, whole)
    }
}

/// The integer of a width that has one.
pub fn bits_type(bits: u32) -> Type {
    Type::int(bits).expect("a width of 1, 8, 16, 32 or 64 bits")
}
