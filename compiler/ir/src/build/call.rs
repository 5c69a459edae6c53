//! Calls, direct and indirect, and what is like them: inline assembly, `print` and `check`.

use super::{FunctionBuilder, Inlining, Type, Value};
use crate::{Assembly, FuncId, Result, Symbol, Values, limits};

impl FunctionBuilder<'_, '_> {
    /// What stands for the call that `write` appends: its result if it has one, and else the call itself.
    #[track_caller]
    fn calling(&mut self, write: impl FnOnce(&mut Self) -> Result<Values>) -> Value {
        Value(self.make(|it| {
            let results = write(it)?;
            let values = &it.body.function.values;
            Ok(match results[..] {
                [only] => only,
                [first, ..] if values[first].op == crate::Op::Result(0) => values[first].args[0],
                [_, ..] => return Err(it.body.error("only a function with one result is called on each lane")),
                [] => values.keys().next_back().expect("a call was appended"),
            })
        }))
    }

    fn call_id(&mut self, id: FuncId, arguments: &[Value]) -> Result<Values> {
        let args = self.operands(arguments)?;
        self.body.call(id, &self.module.linker.module.functions[id], &args)
    }

    fn named_function(&self, name: &str) -> Result<FuncId> {
        self.module
            .functions
            .get(name)
            .copied()
            .ok_or_else(|| self.body.error(format!("no function `{name}` has been added")))
    }

    fn all_valid(&self, types: &[Type]) -> Result<Vec<crate::Type>> {
        types.iter().map(|&ty| self.valid(ty)).collect()
    }

    /// Says what becomes of the calls of this function.
    #[track_caller]
    pub fn set_inlining(&mut self, inlining: Inlining) {
        self.attempt(|it| {
            if it.body.function.kernel.is_some() {
                return Err(it.body.error("a kernel is never called"));
            }
            it.body.function.inlining = inlining.inner();
            Ok(())
        });
    }

    /// Calls a function that was added to the module, or [declared](super::ModuleBuilder::declare), before this one. For
    /// several results, see [`result`](Self::result).
    ///
    /// A function of scalars with one result may be given vectors, and is then called on each lane.
    #[track_caller]
    pub fn call(&mut self, function: &str, arguments: &[Value]) -> Value {
        self.calling(|it| it.call_id(it.named_function(function)?, arguments))
    }

    /// Calls a function of a library, as in `call_library("std:half", "hfma2", &[a, b, c])`.
    #[track_caller]
    pub fn call_library(&mut self, library: &str, function: &str, arguments: &[Value]) -> Value {
        self.calling(|it| it.module.linker.link(library, function).and_then(|id| it.call_id(id, arguments)))
    }

    /// The `ptr.flat` address of a function that could be [called](Self::call).
    #[track_caller]
    pub fn function_address(&mut self, function: &str) -> Value {
        Value(self.make(|it| {
            let id = it.named_function(function)?;
            it.body.address(it.module.linker.module, Symbol::Function(id))
        }))
    }

    /// Calls the function at `address`, which must take the types of `arguments` and give `results`.
    #[track_caller]
    pub fn call_indirect(&mut self, address: Value, arguments: &[Value], results: &[Type]) -> Value {
        self.calling(|it| {
            let (address, args, results) = (it.operand(address)?, it.operands(arguments)?, it.all_valid(results)?);
            it.body.call_indirect(it.module.linker.module, address, &args, &results)
        })
    }

    #[track_caller]
    fn assemble(
        &mut self,
        [template, constraints]: [&str; 2],
        operands: &[Value],
        results: &[Type],
        has_effect: bool,
    ) -> Value {
        self.calling(|it| {
            let (args, assembly) =
                (it.operands(operands)?, Assembly::new(template, constraints, &it.all_valid(results)?));
            Ok(it.body.asm(it.module.linker.module, assembly, has_effect, &args))
        })
    }

    /// Inline assembly, with template and constraints in LLVM's syntax. Its results are taken as a call's are.
    #[track_caller]
    pub fn asm(&mut self, template: &str, constraints: &str, operands: &[Value], results: &[Type]) -> Value {
        self.assemble([template, constraints], operands, results, false)
    }

    /// As [`asm`](Self::asm), but it runs even if nothing uses its results.
    #[track_caller]
    pub fn volatile_asm(&mut self, template: &str, constraints: &str, operands: &[Value], results: &[Type]) -> Value {
        self.assemble([template, constraints], operands, results, true)
    }

    /// One of the results of a call, counted from 0.
    #[track_caller]
    pub fn result(&mut self, call: Value, number: u32) -> Value {
        Value(self.make(|it| {
            let (call, values) = (it.own(call.0, "value")?, &it.body.function.values);
            // A call with one result stands for that result. Otherwise its results are the values that follow it.
            let is_call = values[call].op.has_results();
            let wanted = if is_call { call.as_u32() + 1 + number.min(limits::VALUES as u32) } else { call.as_u32() };
            let wanted = crate::Value::from_u32(wanted);
            let is_result =
                |node: &crate::Node| node.op == crate::Op::Result(number) && (!is_call || node.args[0] == call);
            if values.get(wanted).is_some_and(is_result) {
                Ok(wanted)
            } else {
                Err(it.body.error(format!("there is no result {number}")))
            }
        }))
    }

    /// Prints from each work-item, with a format like C's. The values' types give the conversions their lengths.
    #[track_caller]
    pub fn print(&mut self, format: &str, values: &[Value]) {
        self.attempt(|it| {
            let args = it.operands(values)?;
            it.body.print(&mut it.module.linker, format, &args)?;
            it.module.linker.read_bodies()
        });
    }

    /// Where `condition` is false, prints a message as [`print`](Self::print) does, and ends the launch with a fault.
    #[track_caller]
    pub fn check(&mut self, condition: Value, format: &str, values: &[Value]) {
        self.attempt(|it| {
            let (condition, args) = (it.operand(condition)?, it.operands(values)?);
            it.body.check(&mut it.module.linker, condition, format, &args)?;
            it.module.linker.read_bodies()
        });
    }
}
