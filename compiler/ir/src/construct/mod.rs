//! A function under construction: checked instructions, structured control flow and mutable variables.
//!
//! The parser and the builder are both thin layers over [`Body`]. Code after a terminator goes to a block that nothing
//! reaches, and such blocks are emptied at the end.

mod print;
mod sugar;
mod variables;

use cranelift_entity::EntityRef;
pub(crate) use variables::Variable;
use variables::Variables;

use crate::flow::Cfg;
use crate::typing::{self, check_list};
use crate::{
    Assembly, Block, BlockData, Edge, Error, Flags, FuncId, Function, IntCond, Module, Node, Op, Pos, Result,
    Signature, SlotData, Space, Symbol, Terminator, Type, Unroll, Value, Values, limits, verify,
};

pub(crate) struct Body {
    pub(crate) function: Function,
    /// Where what comes next was written.
    pub(crate) pos: Pos,
    current: Option<Block>,
    finished: Vec<bool>,
    variables: Variables,
}

/// The bounds of a counted loop.
pub(crate) struct Count {
    pub(crate) start: Value,
    pub(crate) end: Value,
    pub(crate) step: Value,
    pub(crate) signed: bool,
}

/// A loop being written. `continue` leads to `next`, and `break` to `exit`.
#[derive(Clone, Copy)]
pub(crate) struct OpenLoop {
    pub(crate) header: Block,
    pub(crate) next: Block,
    pub(crate) exit: Block,
}

impl Body {
    pub(crate) fn new(function: Function) -> Body {
        let pos = function.pos;
        Body { function, pos, current: Some(Function::ENTRY), finished: Vec::new(), variables: Variables::default() }
    }

    pub(crate) fn error(&self, cause: impl Into<String>) -> Error {
        Error::new(self.pos, cause)
    }

    pub(crate) fn ty(&self, value: Value) -> Type {
        self.function.ty(value)
    }

    /// Whether the last thing written was no terminator.
    pub(crate) fn is_open(&self) -> bool {
        self.current.is_some()
    }

    pub(crate) fn is_finished(&self, block: Block) -> bool {
        self.finished.get(block.index()) == Some(&true)
    }

    fn block(&mut self) -> Block {
        *self.current.get_or_insert_with(|| self.function.add_block())
    }

    pub(crate) fn switch_to(&mut self, block: Block) {
        self.current = Some(block);
    }

    /// Stops writing, and gives the block that has been left without a terminator at `pos`.
    pub(crate) fn suspend(&mut self, pos: Pos) -> Option<Block> {
        self.current.take().inspect(|&block| self.function.blocks[block].end_pos = pos)
    }

    fn append(&mut self, op: Op, ty: Type, flags: Flags, args: &[Value]) -> Value {
        let block = self.block();
        self.function.append(block, Node { op, ty, flags, args: crate::values_of(args), pos: self.pos })
    }

    /// Appends an instruction. `stated` is its result's type where the operands leave that open.
    pub(crate) fn emit(&mut self, op: Op, flags: Flags, args: &[Value], stated: Type) -> Result<Value> {
        let values = self.function.values.len() as u64;
        verify::check_size(values, limits::VALUES as u64, "values in a function", self.pos)?;
        let ty = typing::result_type(&self.function, op, flags, args, stated).map_err(|cause| self.error(cause))?;
        Ok(self.append(op, ty, flags, args))
    }

    pub(crate) fn plain(&mut self, op: Op, args: &[Value]) -> Result<Value> {
        self.emit(op, Flags::NONE, args, Type::VOID)
    }

    pub(crate) fn call(&mut self, id: FuncId, callee: &Function, args: &[Value]) -> Result<Values> {
        if let Some(lanes) = self.lanes_to_map(callee, args) {
            return self.call_on_lanes(id, callee, args, lanes);
        }
        check_list(&self.function, args, callee.params().iter().map(|&param| callee.ty(param)), "argument")
            .map_err(|cause| self.error(format!("calling `{}`: {cause}", callee.name)))?;
        Ok(self.with_results(Op::Call(id), args, &callee.results))
    }

    fn with_results(&mut self, op: Op, args: &[Value], results: &[Type]) -> Values {
        let call = self.append(op, Type::VOID, Flags::NONE, args);
        (0..).zip(results).map(|(number, &ty)| self.append(Op::Result(number), ty, Flags::NONE, &[call])).collect()
    }

    pub(crate) fn call_indirect(
        &mut self,
        module: &mut Module,
        address: Value,
        args: &[Value],
        results: &[Type],
    ) -> Result<Values> {
        if self.ty(address) != Type::ptr(Space::Flat) {
            return Err(self.error(format!("`call_indirect` calls a ptr.flat, not {}", self.ty(address))));
        }
        let signature = Signature { params: args.iter().map(|&arg| self.ty(arg)).collect(), results: results.into() };
        Ok(self.with_results(
            Op::CallIndirect(module.signatures.push(signature)),
            &[&[address], args].concat(),
            results,
        ))
    }

    /// The verifier checks the constraints.
    pub(crate) fn asm(&mut self, module: &mut Module, assembly: Assembly, has_effect: bool, args: &[Value]) -> Values {
        let op = module.add_assembly(assembly, has_effect);
        self.with_results(op, args, module.results_of(op))
    }

    /// The address of a function or a global.
    pub(crate) fn address(&mut self, module: &Module, symbol: Symbol) -> Result<Value> {
        let (op, space) = match symbol {
            Symbol::Global(id) => (Op::Global(id), module.globals[id].space()),
            Symbol::Function(id) if module.functions[id].kernel.is_some() => {
                return Err(self.error(format!("`{}` is a kernel, which has no address", module.functions[id].name)));
            }
            Symbol::Function(id) => (Op::FunctionAddress(id), Space::Flat),
        };
        Ok(self.function.floating(op, Type::ptr(space), &[]))
    }

    /// Adds a stack slot and gives its address.
    pub(crate) fn stack(&mut self, bytes: u64, align: u32) -> Result<Value> {
        verify::check_size(bytes, limits::VARIABLE_BYTES, "bytes of stack slots", self.pos)?;
        let slot = self.function.slots.push(SlotData { bytes: bytes as u32, align });
        Ok(self.function.floating(Op::Stack(slot), Type::ptr(Space::Private), &[]))
    }

    pub(crate) fn declare(&mut self, initial: Value) -> Variable {
        let (variable, block) = (self.variables.declare(self.ty(initial)), self.block());
        self.variables.write(block, variable, initial);
        variable
    }

    pub(crate) fn has_variables(&self) -> bool {
        !self.variables.is_empty()
    }

    pub(crate) fn variable_type(&self, variable: Variable) -> Type {
        self.variables.ty(variable)
    }

    pub(crate) fn read(&mut self, variable: Variable) -> Value {
        let block = self.block();
        self.variables.read(&mut self.function, block, variable, self.pos)
    }

    pub(crate) fn write(&mut self, variable: Variable, value: Value) -> Result<()> {
        let (wanted, given, block) = (self.variables.ty(variable), self.ty(value), self.block());
        if wanted != given {
            return Err(self.error(format!("this variable holds {wanted}, not {given}")));
        }
        self.variables.write(block, variable, value);
        Ok(())
    }

    pub(crate) fn terminate(&mut self, terminator: Terminator) {
        let block = self.block();
        let data = &mut self.function.blocks[block];
        (data.terminator, data.end_pos) = (terminator, self.pos);
        self.finished.resize(self.function.blocks.len(), false);
        self.finished[block.index()] = true;
        self.current = None;
    }

    /// Jumps to `block`, unless a terminator came first.
    pub(crate) fn leave_for(&mut self, block: Block) {
        if self.is_open() {
            self.terminate(Terminator::Jump(Edge::new(block, &[])));
        }
    }

    pub(crate) fn fall_into(&mut self, block: Block) {
        self.leave_for(block);
        self.switch_to(block);
    }

    /// Goes on in a new block where `condition` holds, and at `otherwise` where it does not.
    pub(crate) fn proceed_if(&mut self, condition: Value, otherwise: Block) {
        let then = self.function.add_block();
        self.terminate(Terminator::Branch(condition, [Edge::new(then, &[]), Edge::new(otherwise, &[])]));
        self.switch_to(then);
    }

    pub(crate) fn begin_loop(&mut self, unroll: Unroll) -> OpenLoop {
        let (next, exit) = (self.function.add_block(), self.function.add_block());
        self.function.blocks[next].unroll = unroll;
        self.fall_into(next);
        OpenLoop { header: next, next, exit }
    }

    /// Begins a loop that tests before each iteration, and gives its counter.
    pub(crate) fn begin_count(&mut self, count: Count, unroll: Unroll) -> Result<(OpenLoop, Value)> {
        let ty = self.ty(count.start);
        if !ty.is_int() || ty.is_vector() || [count.end, count.step].iter().any(|&value| self.ty(value) != ty) {
            let [end, step] = [count.end, count.step].map(|value| self.ty(value));
            return Err(self.error(format!("a loop counts with one integer type, not {ty}, {end} and {step}")));
        }
        let step = self.function.as_const(count.step);
        if step.is_some_and(|step| step == 0 || (count.signed && ty.signed(step) < 0)) {
            return Err(self.error("a loop's step must be positive"));
        }
        let [header, next, exit] = [(); 3].map(|()| self.function.add_block());
        let counter = self.function.add_param(header, ty);
        self.function.blocks[header].unroll = unroll;
        self.terminate(Terminator::Jump(Edge::new(header, &[count.start])));

        let (below, no_wrap) = if count.signed { (IntCond::Slt, Flags::NSW) } else { (IntCond::Ult, Flags::NUW) };
        self.switch_to(next);
        let flags = if step == Some(1) { no_wrap } else { Flags::NONE };
        let following = self.append(Op::Iadd, ty, flags, &[counter, count.step]);
        self.terminate(Terminator::Jump(Edge::new(header, &[following])));

        self.switch_to(header);
        let goes_on = self.append(Op::Icmp(below), Type::BOOL, Flags::NONE, &[counter, count.end]);
        self.proceed_if(goes_on, exit);
        Ok((OpenLoop { header, next, exit }, counter))
    }

    pub(crate) fn end_loop(&mut self, open: OpenLoop) {
        self.leave_for(open.next);
        self.switch_to(open.exit);
    }

    /// Returns at the end of a function without results, and turns the variables into SSA values.
    pub(crate) fn finish(mut self) -> Result<Function> {
        if self.is_open() && self.function.results.is_empty() {
            self.terminate(Terminator::Return(Values::new()));
        }
        let cfg = Cfg::new(&self.function);
        for block in self.function.blocks.keys() {
            if !cfg.is_reachable(block) {
                self.function.blocks[block] = BlockData::default();
            } else if self.current == Some(block) {
                return Err(self.error(format!("`{}` ends without returning its results", self.function.name)));
            } else if !self.is_finished(block) {
                let pos = self.function.blocks[block].end_pos;
                return Err(Error::new(pos, "a block ends here without a jump, a branch or a return").or_at(self.pos));
            }
        }
        self.variables.resolve(&mut self.function, &cfg)?;
        Ok(self.function)
    }
}
