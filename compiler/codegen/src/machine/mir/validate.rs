//! Checks machine IR, on either graph:
//! - the layout is topological apart from back edges, loops nest, no edge is critical, and only the last block returns;
//! - each register is defined once, and its definition dominates its uses;
//! - arguments match parameters, and operands have the bank and the width that their instruction takes;
//! - a tie is of one bank, and repeats the tied source;
//! - SCC is read only where its block has written it.

use amdc_ir::{Error, Result};
use amdc_isa::{Flags, Type, Unit, WaveSize};
use cranelift_entity::{EntityRef, SecondaryMap};

use super::{Bank, Block, InstRef, Kernel, Operand, Reg, Terminator, Test};

type Verdict = std::result::Result<(), String>;

/// Reports the first broken invariant as an internal error.
pub fn validate(kernel: &Kernel, wave: WaveSize) -> Result<()> {
    let fail =
        |block: Block, what| Error::new(kernel.pos, format!("internal error: invalid machine IR in {block}: {what}"));
    let mut entries: SecondaryMap<Block, u32> = SecondaryMap::new();
    kernel.blocks.values().flat_map(|data| data.terminator.successors()).for_each(|&next| entries[next] += 1);
    let mut loops = Vec::new();
    for block in kernel.blocks.keys() {
        check_edges(kernel, block, &entries, &mut loops).map_err(|what| fail(block, what))?;
    }
    let mut validator = Validator { kernel, wave, spans: dominator_spans(kernel), homes: SecondaryMap::new() };
    kernel.inputs.iter().for_each(|&(reg, _)| validator.homes[reg] = Some(Block::new(0)));
    kernel.blocks.keys().try_for_each(|block| validator.block(block).map_err(|what| fail(block, what)))
}

fn require(holds: bool, what: &str) -> Verdict {
    if holds { Ok(()) } else { Err(what.into()) }
}

/// `loops` holds the last blocks of the loops that are open.
fn check_edges(kernel: &Kernel, block: Block, entries: &SecondaryMap<Block, u32>, loops: &mut Vec<Block>) -> Verdict {
    let data = &kernel[block];
    while loops.pop_if(|last| *last < block).is_some() {}
    if let Some(latch) = data.latch {
        require(block <= latch && loops.last().is_none_or(|&outer| latch <= outer), "its loop does not nest")?;
        loops.push(latch);
    }
    require(block.index() > 0 || (entries[block] == 0 && data.params.is_empty()), "the entry is entered again")?;
    for &next in data.terminator.successors() {
        require(kernel.blocks.is_valid(next), "an edge leads nowhere")?;
        require(next > block || kernel[next].latch >= Some(block), "a back edge leaves no loop of its target")?;
    }
    match &data.terminator {
        Terminator::Return => require(block.index() + 1 == kernel.blocks.len(), "it returns, but is not the last"),
        Terminator::Branch(_, edges) => edges.iter().try_for_each(|&next| {
            require(entries[next] == 1 && kernel[next].params.is_empty(), "an edge is critical, or lacks arguments")
        }),
        Terminator::Jump(target, args) => {
            let params = &kernel[*target].params;
            let matches = |(&param, &arg): (&Reg, &Reg)| arg == Reg::UNDEF || kernel.bank(param) == kernel.bank(arg);
            require(params.len() == args.len() && params.iter().zip(args).all(matches), "arguments do not match")
        }
    }
}

/// Numbers the dominator tree in preorder: a block dominates those whose number is in its span.
fn dominator_spans(kernel: &Kernel) -> Vec<std::ops::Range<usize>> {
    let count = kernel.blocks.len();
    let mut parents: Vec<Option<usize>> = vec![None; count];
    for (block, data) in kernel.blocks.iter() {
        for next in data.terminator.successors().iter().filter(|&&next| next > block) {
            let (mut a, mut b) = (block.index(), parents[next.index()].unwrap_or(block.index()));
            while a != b {
                (a, b) = (a.min(b), parents[a.max(b)].unwrap_or(0));
            }
            parents[next.index()] = Some(a);
        }
    }
    let mut sizes = vec![1; count];
    (1..count).rev().for_each(|block| sizes[parents[block].unwrap_or(0)] += sizes[block]);
    let (mut spans, mut free) = (vec![0..count; count], vec![1; count]);
    for block in 1..count {
        let parent = parents[block].unwrap_or(0);
        spans[block] = free[parent]..free[parent] + sizes[block];
        (free[parent], free[block]) = (spans[block].end, spans[block].start + 1);
    }
    spans
}

struct Validator<'a> {
    kernel: &'a Kernel,
    wave: WaveSize,
    spans: Vec<std::ops::Range<usize>>,
    /// The block that defines each register seen so far.
    homes: SecondaryMap<Reg, Option<Block>>,
}

impl Validator<'_> {
    fn block(&mut self, block: Block) -> Verdict {
        let kernel = self.kernel;
        let data = &kernel[block];
        data.params.iter().try_for_each(|&param| self.define(param, block))?;
        let mut has_scc = false;
        for inst in data.insts.iter().map(|&id| kernel.inst(id)) {
            let verdict = require(has_scc || !inst.reads_scc(), "nothing has written SCC")
                .and_then(|()| kernel.all_regs(inst.srcs).try_for_each(|reg| self.read(reg, block)))
                .and_then(|()| kernel.all_regs(inst.defs).try_for_each(|reg| self.define(reg, block)))
                .and_then(|()| self.operands(inst));
            verdict.map_err(|what| format!("`{}`: {what}", kernel.inst_text(inst)))?;
            has_scc |= inst.writes_scc();
        }
        require(has_scc || !matches!(data.terminator, Terminator::Branch(Test::Scc, _)), "nothing has written SCC")?;
        data.terminator.mask().map_or(Ok(()), |&mask| self.operand(mask, Type::Mask, Some(Bank::Scalar)))?;
        kernel.terminator_uses(&data.terminator).iter().try_for_each(|&reg| self.read(reg, block))
    }

    fn define(&mut self, reg: Reg, block: Block) -> Verdict {
        let is_new = reg != Reg::UNDEF && self.homes[reg].replace(block).is_none();
        if is_new { Ok(()) } else { Err(format!("{reg} is defined twice")) }
    }

    fn read(&self, reg: Reg, block: Block) -> Verdict {
        let dominates = |home: Block| self.spans[home.index()].contains(&self.spans[block.index()].start);
        let is_defined = reg == Reg::UNDEF || self.homes[reg].is_some_and(dominates);
        if is_defined { Ok(()) } else { Err(format!("{reg} is not defined on every path to its use")) }
    }

    fn operands(&self, inst: InstRef) -> Verdict {
        let kernel = self.kernel;
        for (result, old) in inst.ties().map(|(slot, old)| (inst.def(slot), old)) {
            let fits = kernel.bank_of(old).is_none_or(|bank| {
                kernel.bank_of(result) == Some(bank) && kernel.regs(&result).len() <= kernel.regs(&old).len()
            });
            require(fits, "the result does not fit the operand that it is tied to")?;
        }
        let Some(info) = inst.info() else { return Ok(()) };
        if let Some(tied) = info.tied_source().filter(|_| kernel.bank_of(inst.def(0)).is_some()) {
            require(inst.src(tied).is_none() || inst.tied_to(0) == inst.src(tied), "the tied source has no tie")?;
        }
        let is_scalar = matches!(info.unit(), Unit::Salu | Unit::Smem | Unit::Control);
        for (&def, &ty) in inst.defs.iter().zip(&info.defs) {
            let is_scalar = is_scalar || ty == Type::Mask || info.has(Flags::SCALAR_RESULT);
            self.operand(def, ty, Some(if is_scalar { Bank::Scalar } else { Bank::Vector }))?;
        }
        for (slot, (&source, &ty)) in inst.encoded_srcs().iter().zip(&info.srcs).enumerate() {
            let ty = if slot == 3 && info.has(Flags::READS_VCC) { Type::Mask } else { ty };
            let is_lds_place = matches!(info.kind, amdc_isa::Kind::LoadToLds(_)) && slot == amdc_isa::slot::DATA;
            let ty = if is_lds_place { Type::B32 } else { ty };
            let bank = match info.unit() {
                _ if is_scalar || is_lds_place || ty == Type::Mask => Some(Bank::Scalar),
                Unit::Vmem if slot >= amdc_isa::slot::BASE => Some(Bank::Scalar),
                Unit::Vmem | Unit::Ds => Some(Bank::Vector),
                _ => (slot == 0 && info.has(Flags::VGPR_SOURCE)).then_some(Bank::Vector),
            };
            // The table gives the address of a global access without a base.
            let is_address = info.unit() == Unit::Vmem && slot == amdc_isa::slot::ADDRESS;
            self.operand(source, if is_address { Type::Varies } else { ty }, bank)?;
        }
        Ok(())
    }

    fn operand(&self, operand: Operand, ty: Type, bank: Option<Bank>) -> Verdict {
        let Some(own) = self.kernel.bank_of(operand) else { return Ok(()) };
        let regs = self.kernel.regs(&operand);
        let is_one_bank = regs.iter().all(|&reg| reg == Reg::UNDEF || self.kernel.bank(reg) == own);
        require(
            is_one_bank && bank.is_none_or(|bank| (bank == Bank::Scalar) == (own == Bank::Scalar)),
            "an operand is of the wrong bank",
        )?;
        require(ty == Type::Varies || regs.len() == ty.dwords(self.wave).into(), "an operand has the wrong width")
    }
}
