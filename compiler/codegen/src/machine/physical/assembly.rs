//! Writes inline assembly as nodes like any other, so that waits and hazards are found within it and across it.

use amdc_ir::Pos;
use amdc_isa::{Format, Inst, Op, Parsed, Statement};

use super::{M0, Node, Role, Writer};

impl Writer {
    /// The instructions of `parsed` as they are, between the moves that serve them. `position` knows its offsets.
    pub fn assembly(
        &mut self,
        before: impl Iterator<Item = Inst>,
        parsed: &Parsed,
        position: impl Fn(usize) -> Pos,
        after: impl Iterator<Item = Inst>,
    ) {
        let (first_node, first_label) = (self.code.nodes.len(), self.code.labels as u32);
        self.code.labels += parsed.labels as usize;
        before.for_each(|inst| self.inst(inst));
        for &(offset, statement) in &parsed.statements {
            let node = |inst, role| Node { is_verbatim: true, ..Node::new(inst, role, position(offset), &self.mode) };
            let node = match statement {
                Statement::Label(label) => Node::without_inst(Role::Label(first_label + label), self.pos),
                Statement::Branch(inst, label) => node(inst, Role::Branch(first_label + label)),
                // These hints count instructions, and others may come between. `finish` gives its own.
                Statement::Inst(inst) if matches!(inst.op, Op::s_clause | Op::s_delay_alu) => continue,
                Statement::Inst(inst) => node(inst, role_of(&inst)),
                Statement::Dual(x, y) => {
                    let (mut pair, second) = (node(x, Role::Dual(self.code.duals.len() as u32)), node(y, Role::Plain));
                    pair.reads.extend(&second.reads);
                    pair.writes.extend(&second.writes);
                    self.code.duals.push(y);
                    pair
                }
            };
            self.code.nodes.push(node);
        }
        after.for_each(|inst| self.inst(inst));
        if self.code.nodes[first_node..].iter().any(|node| node.writes.scalar & M0 != 0) {
            self.open_lds();
        }
    }
}

/// Nothing is known of the memory that an access reaches.
fn role_of(inst: &Inst) -> Role {
    match inst.op.info().format {
        Format::Flat => Role::Generic,
        Format::Smem if inst.op.info().loads() => Role::MutableLoad,
        _ => Role::Plain,
    }
}
