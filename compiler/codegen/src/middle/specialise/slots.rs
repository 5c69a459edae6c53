//! Finds the stack slots that can live in values, and cuts each into cells that every access covers whole.

use std::ops::Range;

use amdc_ir::{Function, Op, Slot, Space, Type, Value};
use cranelift_entity::SecondaryMap;

use crate::middle::analysis::Flow;
use crate::middle::edit::bits_type;

/// The most dwords or wider elements in a slot with computed indices, and the most selects that all its accesses may take.
const MOST_ELEMENTS: u32 = 16;
const MOST_SELECTS: u32 = 192;
/// The most offsets and casts between a slot and an address that is computed from it.
pub const LONGEST_CHAIN: u8 = 8;

/// Which addresses may be promoted.
#[derive(Clone, Copy, PartialEq)]
pub enum Indexing {
    /// Those with a constant offset.
    Constant,
    /// In small slots, computed ones too.
    Selects,
}

/// The cells that a load or store touches.
#[derive(Clone, Default)]
pub struct Touched {
    /// Their numbers; empty for any other instruction.
    pub cells: Range<u32>,
    /// Whether it touches just one of them, which its address chooses.
    pub computed: bool,
}

/// What to promote.
#[derive(Default)]
pub struct Plan {
    /// The type of each cell.
    pub cells: Vec<Type>,
    /// What each access touches.
    pub touched: SecondaryMap<Value, Touched>,
}

#[derive(Clone, Copy)]
struct Address {
    slot: Slot,
    offset: Option<i64>,
    links: u8,
}

struct Use {
    slot: Slot,
    offset: Option<i64>,
    ty: Type,
    aligned: bool,
    stores: bool,
    value: Value,
}

impl Plan {
    /// The plan for `function`, if there is anything to promote.
    pub fn new(function: &Function, flow: &Flow, indexing: Indexing) -> Option<Plan> {
        if function.slots.is_empty() {
            return None;
        }
        let (mut uses, escapes) = find_uses(function, flow);
        uses.retain(|access| !escapes[access.slot]);
        uses.sort_by_key(|access| (access.slot, access.offset));
        let mut plan = Plan::default();
        for uses in uses.chunk_by(|a, b| a.slot == b.slot) {
            let bytes = function.slots[uses[0].slot].bytes;
            let is_inside = |offset: i64, ty: Type| (0..=i64::from(bytes) - i64::from(ty.bytes())).contains(&offset);
            if !uses.iter().all(|access| access.offset.is_none_or(|offset| is_inside(offset, access.ty))) {
                continue;
            }
            if uses[0].offset.is_some() {
                plan.add_cells(uses);
            } else if indexing == Indexing::Selects {
                plan.add_array(uses, function.slots[uses[0].slot]);
            }
        }
        (!plan.cells.is_empty()).then_some(plan)
    }

    /// Cells for accesses at constant offsets. Those that overlap in different ways share the largest unit that they can.
    fn add_cells(&mut self, mut uses: &[Use]) {
        if uses.iter().any(|access| access.ty.lane_bits() > 64 && access.ty != uses[0].ty) {
            return;
        }
        let span = |access: &Use| access.offset.map_or(0..0, |offset| offset as u32..offset as u32 + access.ty.bytes());
        while let Some(first) = uses.first() {
            let (start, mut end, mut cuts, mut count) = (span(first).start, span(first).end, 4, 0);
            for access in uses.iter().take_while(|access| {
                let overlaps = span(access).start < end;
                end = if overlaps { end.max(span(access).end) } else { end };
                overlaps
            }) {
                (cuts, count) = (cuts | (span(access).start - start) | access.ty.bytes(), count + 1);
            }
            let (cluster, rest) = uses.split_at(count);
            let is_one_cell = cluster.iter().all(|access| span(access) == span(first));
            let cell = if is_one_cell { first.ty } else { bits_type(8 << cuts.trailing_zeros()) };
            let number = |offset: u32| self.cells.len() as u32 + (offset - start) / cell.bytes();
            let numbered =
                cluster.iter().map(|access| (access.value, number(span(access).start)..number(span(access).end)));
            numbered.for_each(|(value, cells)| self.touched[value] = Touched { cells, computed: false });
            self.cells.resize(number(end) as usize, cell);
            uses = rest;
        }
    }

    /// Cells for a small array whose computed accesses all move one whole element.
    fn add_array(&mut self, uses: &[Use], slot: amdc_ir::SlotData) {
        let (element, first) = (uses[0].ty, self.cells.len() as u32);
        let (size, computed) = (element.bytes(), uses.iter().filter(|access| access.offset.is_none()).count() as u32);
        let count = slot.bytes / size;
        let fits = |access: &Use| match access.offset {
            None => access.ty.bytes() == size && access.aligned,
            Some(offset) => {
                (offset as u32).is_multiple_of(size)
                    && access.ty.bytes().is_multiple_of(size)
                    && access.ty.lane_bits() <= 64
            }
        };
        // A load chooses a dword and shifts it, and a store chooses for each cell.
        let (words, stores) = (
            slot.bytes.div_ceil(size.max(4)),
            uses.iter().filter(|it| it.offset.is_none() && it.stores).count() as u32,
        );
        let selects = (computed - stores).saturating_mul(words).saturating_add(stores.saturating_mul(count));
        let is_small = count > 0 && words <= MOST_ELEMENTS && selects.saturating_mul(size.div_ceil(4)) <= MOST_SELECTS;
        if !(is_small && matches!(size, 1 | 2 | 4 | 8) && slot.align >= size && uses.iter().all(fits)) {
            return;
        }
        self.cells.resize((first + count) as usize, bits_type(8 * size));
        for access in uses {
            let start = first + access.offset.map_or(0, |offset| offset as u32 / size);
            let length = if access.offset.is_some() { access.ty.bytes() / size } else { count };
            self.touched[access.value] = Touched { cells: start..start + length, computed: access.offset.is_none() };
        }
    }
}

/// Every load and store in a slot, and the slots whose address is used in any other way.
fn find_uses(function: &Function, flow: &Flow) -> (Vec<Use>, SecondaryMap<Slot, bool>) {
    let mut addresses: SecondaryMap<Value, Option<Address>> = SecondaryMap::with_capacity(function.values.len());
    let (mut uses, mut escapes) = (Vec::new(), SecondaryMap::new());
    let address_of = |addresses: &SecondaryMap<Value, Option<Address>>, value: Value| match function[value].op {
        Op::Stack(slot) => Some(Address { slot, offset: Some(0), links: 0 }),
        _ => addresses[value],
    };
    for &block in flow.cfg.order() {
        for &value in &function[block].insts {
            let node = &function[value];
            let address = node.args.first().and_then(|&pointer| address_of(&addresses, pointer));
            let mut others = node.args.get(1..).unwrap_or_default();
            match (node.op, address) {
                (Op::Load(access) | Op::Store(access), Some(Address { slot, offset, links }))
                    if !access.volatile
                        && access.coherent.is_none()
                        && (offset.is_some() || links <= LONGEST_CHAIN) =>
                {
                    let ty = node.args.get(1).map_or(node.ty, |&stored| function.ty(stored));
                    uses.push(Use {
                        slot,
                        offset,
                        ty,
                        aligned: access.align() >= ty.bytes(),
                        stores: node.args.len() > 1,
                        value,
                    });
                }
                (Op::PtrAdd | Op::SpaceCast, Some(address))
                    if matches!(node.ty.space(), Some(Space::Private | Space::Flat)) =>
                {
                    let step = node
                        .args
                        .get(1)
                        .map_or(Some(0), |&step| function.as_const(step).map(|bits| function.ty(step).signed(bits)));
                    let offset = address.offset.zip(step).map(|(offset, step)| offset.wrapping_add(step));
                    addresses[value] = Some(Address { offset, links: address.links.saturating_add(1), ..address });
                }
                _ => others = &node.args,
            }
            others
                .iter()
                .filter_map(|&arg| address_of(&addresses, arg))
                .for_each(|address| escapes[address.slot] = true);
        }
        function[block]
            .terminator
            .uses()
            .filter_map(|arg| address_of(&addresses, arg))
            .for_each(|address| escapes[address.slot] = true);
    }
    (uses, escapes)
}
