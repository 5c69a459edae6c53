//! Checks of one function. One walk in reverse postorder meets every definition before its rightful uses.

use cranelift_entity::EntityRef;

use super::calls::{Summary, irreducible_blocks};
use super::{check_alignment, check_size};
use crate::flow::{Cfg, Dominators};
use crate::typing::{self, Checked, check_list};
use crate::{Block, Error, Flags, Function, Module, Node, Op, Result, Space, Terminator, Type, Value, limits};

/// Checks what callers and the flow analyses look at.
pub(super) fn check_interface(function: &Function) -> Result<()> {
    let pos = function.pos;
    check_size(function.values.len() as u64, limits::VALUES as u64, "values in a function", pos)?;
    check_size(function.blocks.len() as u64, limits::BLOCKS as u64, "blocks in a function", pos)?;
    let mut stack = 0;
    for slot in function.slots.values() {
        check_alignment(slot.align, pos)?;
        stack += u64::from(slot.bytes) + u64::from(slot.align - 1);
    }
    check_size(stack, limits::VARIABLE_BYTES, "bytes of stack slots", pos)?;
    let is_typed = |&value| function.values.get(value).is_some_and(|node: &Node| node.ty.is_valid());
    if function.blocks.is_empty() {
        return Err(Error::new(pos, "a function needs an entry block"));
    }
    if !function.params().iter().all(is_typed) || !function.results.iter().all(|ty| ty.is_valid()) {
        return Err(Error::new(pos, "a parameter or result has no valid type"));
    }
    let is_lost =
        |block: &&crate::BlockData| block.terminator.edges().iter().any(|e| !function.blocks.is_valid(e.block));
    match function.blocks.values().find(is_lost) {
        Some(block) => Err(Error::new(block.end_pos, "a branch leads to a block that does not exist").or_at(pos)),
        None => Ok(()),
    }
}

pub(super) fn check(module: &Module, function: &Function) -> Result<Summary> {
    let cfg = Cfg::new(function);
    let dominators = Dominators::new(&cfg);
    let irreducible = irreducible_blocks(function, &cfg, &dominators);
    let mut walk = Walk { module, function, dominators, homes: vec![None; function.values.len()] };
    let mut summary = Summary::default();
    for &block in cfg.order() {
        let data = &function.blocks[block];
        for &value in &data.params {
            walk.define(block, value).map_err(|cause| Error::new(data.end_pos, cause))?;
            let node = &function[value];
            if node.op != Op::Param || !node.ty.is_valid() || !node.args.is_empty() {
                return Err(Error::new(node.pos, "a block's parameter is malformed"));
            }
        }
        for &value in &data.insts {
            let node = function.values.get(value).ok_or_else(|| Error::new(data.end_pos, UNKNOWN))?;
            let checked = walk.instruction(block, node).and_then(|()| walk.define(block, value));
            checked.map_err(|cause| Error::new(node.pos, cause))?;
            summary.note(node, irreducible.get(block.index()) == Some(&true))?;
        }
        walk.terminator(block, &data.terminator).map_err(|cause| Error::new(data.end_pos, cause))?;
    }
    Ok(summary)
}

fn check_results(types: &[Type]) -> Checked<()> {
    if types.iter().all(|ty| ty.is_valid()) { Ok(()) } else { Err("a result has no valid type".into()) }
}

const UNKNOWN: &str = "a value does not belong to this function";

struct Walk<'a> {
    module: &'a Module,
    function: &'a Function,
    dominators: Dominators,
    /// The block of each value met so far. A constant that has been checked counts as the entry's.
    homes: Vec<Option<Block>>,
}

impl Walk<'_> {
    fn define(&mut self, block: Block, value: Value) -> Checked<()> {
        match self.homes.get_mut(value.index()).ok_or(UNKNOWN)?.replace(block) {
            Some(_) => Err("a value is defined twice".into()),
            None => Ok(()),
        }
    }

    #[inline]
    fn operand(&mut self, block: Block, value: Value) -> Checked<()> {
        match self.homes.get(value.index()) {
            Some(&Some(home)) if home == block || home == Function::ENTRY => Ok(()),
            _ => self.distant_operand(block, value),
        }
    }

    fn distant_operand(&mut self, block: Block, value: Value) -> Checked<()> {
        let node = self.function.values.get(value).ok_or(UNKNOWN)?;
        match self.homes[value.index()] {
            Some(home) if self.dominators.dominates(home, block) => {}
            None if node.op.is_floating() && self.is_well_formed(node) => {
                self.homes[value.index()] = Some(Function::ENTRY);
            }
            None if node.op.is_floating() => {
                return Err(format!("a `{}` of type {} is malformed", node.op.name(), node.ty));
            }
            _ => return Err("a value is used here that is not defined on every path to this place".into()),
        }
        Ok(())
    }

    fn is_well_formed(&self, node: &Node) -> bool {
        let is_lane = |&lane: &Value| {
            let lane = self.function.values.get(lane);
            lane.is_some_and(|lane| matches!(lane.op, Op::Const(_) | Op::Undef) && self.is_well_formed(lane))
        };
        node.ty.is_valid()
            && match node.op {
                Op::ConstVector => {
                    node.args.iter().all(is_lane) && typing::vector_type(self.function, &node.args) == Ok(node.ty)
                }
                _ if !node.args.is_empty() => false,
                Op::Const(bits) => !node.ty.is_vector() && node.ty.bits() <= 64 && bits & !node.ty.lane_mask() == 0,
                Op::Global(id) => self.module.globals.get(id).is_some_and(|it| node.ty == Type::ptr(it.space())),
                Op::Stack(slot) => self.function.slots.is_valid(slot) && node.ty == Type::ptr(Space::Private),
                Op::FunctionAddress(id) => {
                    self.module.functions.get(id).is_some_and(|it| it.kernel.is_none())
                        && node.ty == Type::ptr(Space::Flat)
                }
                _ => true,
            }
    }

    fn instruction(&mut self, block: Block, node: &Node) -> Checked<()> {
        let (function, mut reads_nothing) = (self.function, false);
        for &arg in &node.args {
            self.operand(block, arg)?;
            reads_nothing |= function.ty(arg) == Type::VOID;
        }
        let ty = match node.op {
            Op::Call(_) | Op::CallIndirect(_) | Op::Asm(_) | Op::Result(_) if node.flags != Flags::NONE => {
                return Err("a call has no flags".into());
            }
            Op::Result(number) => {
                self.result_type(block, &node.args, number).ok_or("a `result` follows no such call")?
            }
            op if op == Op::Param || op.is_floating() => return Err(format!("`{}` is no instruction", op.name())),
            _ if reads_nothing => {
                return Err("an operand is an instruction that has no result".into());
            }
            Op::Call(id) => {
                let callee = self.module.functions.get(id).ok_or("a call names a function that does not exist")?;
                if callee.kernel.is_some() {
                    return Err(format!("`{}` is a kernel, which cannot be called", callee.name));
                }
                check_list(function, &node.args, callee.params().iter().map(|&param| callee.ty(param)), "argument")?;
                Type::VOID
            }
            Op::CallIndirect(id) => {
                let signature = self.module.signatures.get(id).ok_or("a call names a signature that does not exist")?;
                let Some((_, args)) = node.args.split_first().filter(|it| function.ty(*it.0) == Type::ptr(Space::Flat))
                else {
                    return Err("`call_indirect` calls a ptr.flat".into());
                };
                check_list(function, args, signature.params.iter().copied(), "argument")?;
                check_results(&signature.results)?;
                Type::VOID
            }
            Op::Asm(asm) => {
                let assembly = self.module.assembly.get(asm.id).ok_or("an `asm` names a text that does not exist")?;
                assembly.check(asm, node.args.len())?;
                check_results(&assembly.results)?;
                let mut types = node.args.iter().map(|&arg| function.ty(arg)).chain(assembly.results.iter().copied());
                if let Some(ty) = types.find(|ty| ty.is_bool() && ty.is_vector()) {
                    return Err(format!("no register holds a {ty}, so an `asm` cannot take or give one"));
                }
                Type::VOID
            }
            op => typing::result_type(function, op, node.flags, &node.args, node.ty)?,
        };
        if ty == node.ty { Ok(()) } else { Err(format!("this `{}` gives {ty}, not {}", node.op.name(), node.ty)) }
    }

    fn result_type(&self, block: Block, args: &[Value], number: u32) -> Option<Type> {
        let &[call] = args else { return None };
        let ty = self.module.results_of(self.function[call].op).get(number as usize)?;
        (self.homes[call.index()] == Some(block)).then_some(*ty)
    }

    fn terminator(&mut self, block: Block, terminator: &Terminator) -> Checked<()> {
        let function = self.function;
        terminator.uses().try_for_each(|value| self.operand(block, value))?;
        for edge in terminator.edges() {
            let params = &function.blocks[edge.block].params;
            if edge.block == Function::ENTRY {
                return Err("no branch may lead to the entry block".into());
            }
            if !params.iter().all(|&param| function.values.is_valid(param)) {
                return Err(UNKNOWN.into());
            }
            check_list(function, &edge.args, params.iter().map(|&param| function.ty(param)), "argument")?;
        }
        match terminator {
            Terminator::Branch(condition, _) if function.ty(*condition) != Type::BOOL => {
                Err(format!("a condition must be bool, not {}", function.ty(*condition)))
            }
            Terminator::Return(results) => check_list(function, results, function.results.iter().copied(), "result"),
            _ => Ok(()),
        }
    }
}
