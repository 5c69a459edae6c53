//! `llvm.vector.*` that only rearrange lanes.

use amdc_ir::Value;

use super::{Builder, Call};

impl Builder {
    pub(super) fn rearranged_lanes(&mut self, call: Call) -> Option<Value> {
        let (first, count) = (*call.args.first()?, call.result.lanes() as usize);
        let number = call.args.last().and_then(|last| usize::try_from(self.function.as_const(last.value)?).ok());
        let mut lanes = self.lanes(first);
        let lanes = match (call.name, &call.args[1..]) {
            (b"reverse", []) => lanes.into_iter().rev().collect(),
            (b"extract", [_]) => lanes.get(number?..)?.get(..count)?.to_vec(),
            (b"insert", &[part, _]) if part.ty.lane() == first.ty.lane() => {
                let part = self.lanes(part);
                lanes.get_mut(number?..)?.get_mut(..part.len())?.copy_from_slice(&part);
                lanes
            }
            (b"interleave2", &[second]) if second.ty == first.ty => {
                lanes.into_iter().zip(self.lanes(second)).flat_map(<[Value; 2]>::from).collect()
            }
            (b"deinterleave2", []) if lanes.len().is_multiple_of(2) => {
                let halves = [0, 1].map(|start| {
                    let half: Vec<Value> = lanes.iter().copied().skip(start).step_by(2).collect();
                    self.vector(&half)
                });
                return Some(self.bundle(&halves));
            }
            _ => return None,
        };
        Some(self.vector(&lanes))
    }
}
