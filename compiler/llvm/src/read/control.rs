//! Terminators, and phis as block parameters.
//!
//! One of LLVM's blocks may become several of ours, but exactly one edge leads from these to each of its successors.
//! When the whole function has been read, each phi's entries become arguments of those edges.

use amdc_ir::{Block, Edge, Error, Function, IntCond, Op, Pos, Result, Terminator, Type, Value, Values};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::Reader;
use super::cursor::Name;
use crate::lower::Operand;
use crate::types::Ty;

/// The most ranges of a `switch` that are tried one by one; more are halved first.
const MAX_CHAIN: usize = 4;

/// An edge of LLVM's graph.
struct Link {
    from: Block,
    to: Block,
    /// Our block whose terminator has the edge, and which of its edges it is.
    holder: (Block, usize),
}

/// One entry of a phi.
#[derive(Clone, Copy)]
struct Entry<'a> {
    from: Block,
    to: Block,
    /// How many parameters of `to` come before the phi's.
    first_param: usize,
    ty: Ty,
    /// A constant, or a name that may be defined later.
    value: std::result::Result<Value, Name<'a>>,
    pos: Pos,
}

/// Cases of a `switch` that are neighbours and have one target.
#[derive(Clone, Copy)]
struct Range {
    first: u64,
    last: u64,
    target: Block,
}

#[derive(Default)]
pub(super) struct Control<'a> {
    result: Option<Ty>,
    /// Where the block of LLVM's that is being read starts.
    label: Option<Block>,
    /// Each label's place in the text, from 1.
    order: SecondaryMap<Block, u32>,
    labels: u32,
    links: Vec<Link>,
    entries: Vec<Entry<'a>>,
    holders: FxHashMap<(Block, Block), (Block, usize)>,
}

impl Control<'_> {
    /// Forgets all, before a function that returns a `result`.
    pub fn reset(&mut self, result: Ty) {
        self.order.clear();
        self.links.clear();
        self.entries.clear();
        (self.result, self.labels) = (Some(result), 0);
    }

    pub fn enter(&mut self, label: Block) {
        self.labels += 1;
        (self.label, self.order[label]) = (Some(label), self.labels);
    }

    pub fn is_in_entry(&self) -> bool {
        self.label() == Function::ENTRY
    }

    fn label(&self) -> Block {
        self.label.unwrap_or(Function::ENTRY)
    }
}

impl Reader<'_> {
    pub(super) fn phi(&mut self) -> Result<Operand> {
        self.flags();
        let (ty, to, current) = (self.value_type()?, self.control.label(), self.builder.block);
        if to == Function::ENTRY {
            return self.builder.refuse("the entry block cannot have a phi");
        }
        let first_param = self.builder.function[to].params.len();
        let value = self.builder.parameter(to, ty);
        let mut more = self.text.peek() == b'[';
        while more {
            self.text.expect(b'[')?;
            let pos = self.text.pos();
            let value = if self.text.peek() == b'%' {
                Err(self.text.name(b'%')?)
            } else {
                // A constant expression may need instructions, and only the entry comes before every edge.
                self.builder.block = Function::ENTRY;
                let constant = self.operand(ty)?;
                self.builder.block = current;
                Ok(constant.value)
            };
            self.text.expect(b',')?;
            let from = self.block()?;
            self.text.expect(b']')?;
            self.control.entries.push(Entry { from, to, first_param, ty, value, pos });
            more = self.text.eat_operand_comma();
        }
        Ok(Operand { value, ty })
    }

    fn target(&mut self) -> Result<Block> {
        self.text.expect_word(b"label")?;
        self.block()
    }

    /// An edge of LLVM's graph, which will be the current block's edge number `index`.
    fn link(&mut self, to: Block, index: usize) -> Edge {
        self.control.links.push(Link { from: self.control.label(), to, holder: (self.builder.block, index) });
        Edge::new(to, &[])
    }

    fn jump(&mut self, to: Block) {
        let edge = self.link(to, 0);
        self.builder.end(Terminator::Jump(edge));
    }

    pub(super) fn terminator(&mut self, opcode: &[u8]) -> Result<()> {
        match opcode {
            b"br" => return self.branch(),
            b"switch" => self.switch()?,
            b"ret" => {
                let ty = self.control.result.unwrap_or(Ty::VOID);
                self.expect_type(ty)?;
                let results = if ty == Ty::VOID {
                    Values::new()
                } else {
                    self.operand(ty).map(|a| self.builder.parts(a.value))?
                };
                self.builder.end(Terminator::Return(results));
            }
            _ => self.builder.end(Terminator::Unreachable),
        }
        self.trailer()?;
        self.check_growth()
    }

    fn branch(&mut self) -> Result<()> {
        let (condition, targets) = if self.text.peek() == b'l' {
            (None, [self.target()?; 2])
        } else {
            self.expect_type(Ty::BOOL)?;
            let condition = self.operand(Ty::BOOL)?.value;
            let mut next = || self.text.expect(b',').and_then(|()| self.target());
            (Some(condition), [next()?, next()?])
        };
        match condition {
            Some(condition) if targets[0] != targets[1] => {
                let edges = [self.link(targets[0], 0), self.link(targets[1], 1)];
                self.builder.end(Terminator::Branch(condition, edges));
            }
            _ => self.jump(targets[0]),
        }
        if let Some(unroll) = self.trailer()?.node.and_then(|node| self.unrolling(node)) {
            // Of a latch's targets, clang writes the header last before the latch. A wrong guess only moves a hint.
            let header = targets[usize::from(self.control.order[targets[1]] > self.control.order[targets[0]])];
            self.builder.function[header].unroll = unroll;
        }
        Ok(())
    }

    fn switch(&mut self) -> Result<()> {
        let subject = self.typed_operand()?;
        if !subject.ty.is_int() || subject.ty.lanes() > 1 {
            return self.builder.refuse("a `switch` needs an integer");
        }
        self.text.expect(b',')?;
        let default = self.target()?;
        self.text.expect(b'[')?;
        let (mut ranges, mut wide_cases) = (Vec::new(), FxHashMap::default());
        // A wide subject is replaced by the number of the case that it equals, from 1.
        let is_wide = subject.ty.single().is_none();
        let mut key = if is_wide { self.builder.int(Type::I32, 0) } else { subject.value };
        while !self.text.eat(b']') {
            self.expect_type(subject.ty)?;
            let case = if is_wide {
                let (value, next) = (self.constant(subject.ty)?, wide_cases.len() as u64 + 1);
                let number = *wide_cases.entry(self.builder.parts(value)).or_insert(next);
                let equal = self.builder.compare_ints(IntCond::Eq, subject, Operand { value, ..subject })?;
                key = self.builder.select(equal, number, key);
                number
            } else {
                self.scalar_literal(subject.ty).map_or_else(|| self.text.expected("an integer"), Ok)?
            };
            self.text.expect(b',')?;
            ranges.push(Range { first: case, last: case, target: self.target()? });
        }
        ranges.sort_by_key(|range| range.first);
        if ranges.windows(2).any(|pair| pair[0].first == pair[1].first) {
            return self.builder.refuse("this `switch` has the same case twice");
        }
        ranges.retain(|range| range.target != default);
        ranges.dedup_by(|next, range| {
            let joins = next.target == range.target && next.first - 1 == range.last;
            range.last = if joins { next.last } else { range.last };
            joins
        });
        // Each target is reached through a block of its own, which holds the one edge to it.
        let (start, mut gates) = (self.builder.block, FxHashMap::default());
        let mut gate = |target| {
            *gates.entry(target).or_insert_with(|| {
                self.builder.block = self.builder.function.add_block();
                self.jump(target);
                self.builder.block
            })
        };
        let default = gate(default);
        ranges.iter_mut().for_each(|range| range.target = gate(range.target));
        self.builder.block = start;
        self.search(key, &ranges, default);
        Ok(())
    }

    fn search(&mut self, subject: Value, ranges: &[Range], default: Block) {
        let builder = &mut self.builder;
        let branch = |condition, yes, no| Terminator::Branch(condition, [Edge::new(yes, &[]), Edge::new(no, &[])]);
        if ranges.len() > MAX_CHAIN {
            let (low, high) = ranges.split_at(ranges.len() / 2);
            let below = builder.icmp(IntCond::Ult, subject, high[0].first);
            let halves = [(builder.function.add_block(), low), (builder.function.add_block(), high)];
            builder.end(branch(below, halves[0].0, halves[1].0));
            for (block, half) in halves {
                self.builder.block = block;
                self.search(subject, half, default);
            }
            return;
        }
        for range in ranges {
            let inside = if range.first == range.last {
                builder.icmp(IntCond::Eq, subject, range.first)
            } else {
                let distance = builder.binary(
                    if builder.ty(subject).is_bool() { Op::Xor } else { Op::Isub },
                    subject,
                    range.first,
                );
                builder.icmp(IntCond::Ule, distance, range.last - range.first)
            };
            let next = builder.function.add_block();
            builder.end(branch(inside, range.target, next));
            builder.block = next;
        }
        builder.end(Terminator::Jump(Edge::new(default, &[])));
    }

    pub(super) fn connect_phis(&mut self) -> Result<()> {
        let control = &mut self.control;
        control.links.retain(|link| link.to != Function::ENTRY && !self.builder.function[link.to].params.is_empty());
        control.holders.clear();
        control.holders.shrink_to(2 * control.links.len() + 64);
        control.holders.extend(control.links.iter().map(|link| ((link.from, link.to), link.holder)));
        for index in 0..self.control.entries.len() {
            let entry = self.control.entries[index];
            let value = entry.value.or_else(|name| self.local(name, entry.ty, entry.pos))?;
            let parts = self.builder.parts(value);
            self.check_growth()?;
            match self.control.holders.get(&(entry.from, entry.to)) {
                Some(&(holder, edge)) => {
                    let args = &mut self.builder.function[holder].terminator.edges_mut()[edge].args;
                    // A block that `switch` leaves several times for one target has as many equal entries.
                    if args.len() == entry.first_param {
                        args.extend_from_slice(&parts);
                    }
                }
                None if parts.is_empty() => {}
                None => {
                    return Err(Error::new(entry.pos, "this entry of the phi is for a block that does not lead here"));
                }
            }
        }
        let function = &self.builder.function;
        for &Link { to, holder: (holder, edge), .. } in &self.control.links {
            if let Some(&param) = function[to].params.get(function[holder].terminator.edges()[edge].args.len()) {
                return Err(Error::new(function[param].pos, "this phi lacks an entry for a block that leads here"));
            }
        }
        Ok(())
    }
}
