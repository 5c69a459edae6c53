//! Functions: inlined ones, real ones, those that recurse, and those that are called through pointers.

use amdc_ir::Type;

use super::control::{ANYTHING, MAX_LOOPS, mentions};
use super::memory::REGIONS;
use super::{Generator, Place, Value};
use crate::shrink::KEEP;

/// The names that the kernel defines first and hands to every function.
const CONTEXT: [(&str, &str); 15] = [
    ("input", "ptr.global"),
    ("work", "ptr.global"),
    ("counters", "ptr.global"),
    ("item", "i32"),
    ("local_item", "i32"),
    ("out0", "ptr.global"),
    ("out1", "ptr.global"),
    ("out2", "ptr.global"),
    ("out3", "ptr.global"),
    ("out4", "ptr.global"),
    ("in_global", "ptr.global"),
    ("in_variable", "ptr.global"),
    ("in_local", "ptr.local"),
    ("in_local_too", "ptr.local"),
    ("in_private", "ptr.private"),
];

/// Stands for the context in a recursive call, until the body has shown what it needs of that.
const OWN_CONTEXT: &str = "OWN_CONTEXT";

impl Generator {
    pub(super) fn call(&mut self) {
        let (name, result, is_real) = (self.fresh("function"), self.any_type(), self.chance(self.taste.real_call));
        let arguments: Vec<Value> = (0..self.rng.u8(..4)).map(|_| self.any_operand()).collect();
        let recurses = is_real && self.place.loops < MAX_LOOPS && self.chance(25);
        let outer =
            (std::mem::take(&mut self.body), std::mem::take(&mut self.values), self.regions.split_off(REGIONS.len()));
        let mut parameters: Vec<(String, String)> = Vec::new();
        for argument in &arguments {
            let name = self.value_name(argument.ty);
            parameters.push((name.clone(), argument.ty.to_string()));
            // A recursive call passes other values.
            self.declare(name, argument.ty, if recurses { ANYTHING } else { argument.facts });
        }
        let loops = self.place.loops + u32::from(recurses);
        self.scope(
            Place { depth: 0, loops, diverged: true, in_loop: false, result: Some(result), ..self.place },
            |this| {
                if recurses {
                    this.recurse(&name, &arguments, result);
                }
                this.function_body();
            },
        );
        let body = std::mem::replace(&mut self.body, outer.0);
        self.values = outer.1;
        self.regions.extend(outer.2);

        let mut names: Vec<String> = arguments.into_iter().map(|argument| argument.name).collect();
        if recurses {
            names.push(format!("(and {}, 3)", self.operand(Type::I32, 1).name));
            parameters.push(("depth".into(), "i32".into()));
        }
        let context: Vec<_> = CONTEXT.iter().filter(|(name, _)| mentions(&body, name)).collect();
        names.extend(context.iter().map(|(name, _)| name.to_string()));
        parameters.extend(context.iter().map(|(name, ty)| (name.to_string(), ty.to_string())));
        let body = body.replace(OWN_CONTEXT, &context.iter().map(|(name, _)| format!(", {name}")).collect::<String>());
        let signature = parameters.iter().map(|(name, ty)| format!("{name}: {ty}")).collect::<Vec<_>>().join(", ");
        let mark = if is_real { self.choose("<noinline |noinline |noinline |try_inline |>") } else { String::new() };
        self.functions += &format!("func {name}({signature}) -> {result} {mark}{{\n{body}}}\n\n");

        let mut call = format!("{name}({})", names.join(", "));
        if is_real && !self.place.tangled && self.chance(25) {
            let passed = parameters.iter().map(|(name, _)| &**name).collect::<Vec<_>>().join(", ");
            let (twin, condition) = (self.fresh("function"), self.condition());
            self.functions += &format!("func {twin}({signature}) -> {result} {{ return {name}({passed}) }}\n\n");
            call = format!("call_indirect (select {condition}, @{name}, @{twin})({}) -> {result}", names.join(", "));
        }
        self.define(result, ANYTHING, call);
    }

    fn function_body(&mut self) {
        if self.place.loops < 2 && self.chance(10) {
            self.maze()
        } else if self.place.loops < MAX_LOOPS && self.chance(60) {
            self.gotos()
        } else {
            self.statements(4)
        }
        self.leave();
    }

    /// Calls the function that is being written, while `depth` lasts, with some values alive across the call.
    fn recurse(&mut self, name: &str, arguments: &[Value], result: Type) {
        let before = self.rng.u32(..3);
        self.statements(before);
        let passed: String = arguments.iter().map(|argument| self.operand(argument.ty, 1).name + ", ").collect();
        let (first, inner) = (self.operand(result, 1).name, self.value_name(result));
        self.line(format!("var {inner} = {first}"));
        self.line(format!("if icmp sgt depth, 0 {{ {inner} = {name}({passed}depth - 1{OWN_CONTEXT}) }}{KEEP}"));
        let inner = self.define(result, ANYTHING, inner);
        self.output(&inner);
    }

    fn any_operand(&mut self) -> Value {
        let ty = self.any_type();
        self.operand(ty, 1)
    }
}
