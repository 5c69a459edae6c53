//! The writer of LLVM IR text, for comparing us with `llc`.
//!
//! The text means what the module means, except that LLVM's rules apply where ours say "an unspecified value". It is
//! written for clarity, not for speed.

mod compute;
mod function;
mod global;
mod header;
mod image;
mod lines;
mod matrix;
mod memory;
mod term;
mod wave;

use std::collections::{BTreeMap, BTreeSet};

use amdc_ir::{Error, FuncId, GlobalId, Lines, Module, Result};

use self::term::{listed, quoted};

/// Writes a verified module as LLVM IR text that `llc` compiles.
///
/// `target` is a GPU's name or a target id; without it, the module's own is taken. A few operations are spelled
/// differently for different GPUs, and get gfx9's spelling if there is neither.
pub fn export(module: &Module, target: Option<&str>) -> Result<String> {
    export_some(module, target, |_| true)
}

/// [`export`], with only the kernels that `keeps` accepts.
pub fn export_some(
    module: &Module,
    target: Option<&str>,
    keeps: impl Fn(&amdc_ir::Function) -> bool,
) -> Result<String> {
    export_with_lines(module, target, keeps, None)
}

/// [`export_some`], with a `!dbg` on each instruction if there are `lines`.
pub fn export_with_lines(
    module: &Module,
    target: Option<&str>,
    keeps: impl Fn(&amdc_ir::Function) -> bool,
    lines: Option<&Lines>,
) -> Result<String> {
    let externs =
        module.globals.values().filter(|global| global.is_exported()).map(|global| (&global.name, global.pos));
    let mut symbols = module.kernels().map(|(_, kernel)| (&kernel.name, kernel.pos)).chain(externs);
    if let Some((_, pos)) = symbols.find(|(name, _)| name.starts_with("llvm.")) {
        return Err(Error::new(pos, "LLVM keeps the names that start with `llvm.` for itself"));
    }
    let id = target.or(module.target.as_deref()).and_then(|id| Some(&id[id.find("gfx")?..])).unwrap_or_default();
    let (gpu, settings) = id.split_once(':').unwrap_or((id, ""));
    let mut unit = Unit { module, gpu, settings, lines, declarations: BTreeSet::new(), metadata: BTreeMap::new() };
    unit.check_operations()?;
    let mut text = String::from("target triple = \"amdgcn-amd-amdhsa\"\n\n");
    text.extend(module.globals.keys().map(|id| unit.global(id)));
    let needs_of_callees = header::Needs::of(module.functions.values().filter(|function| function.kernel.is_none()));
    for (id, function) in module.functions.iter().filter(|(_, function)| function.kernel.is_none() || keeps(function)) {
        let subprogram = unit.subprogram(function, &unit.function_name(id));
        text += &unit.header(id, needs_of_callees);
        text.extend(subprogram.iter().map(|subprogram| format!(" !dbg {}", subprogram.node)));
        text += &function::body(&mut unit, function, subprogram.as_ref());
    }
    text.extend(unit.declarations.iter().map(|declaration| format!("\ndeclare {declaration}")));
    text += &format!("\n\n{}", unit.named_metadata());
    let nodes: BTreeMap<_, _> = unit.metadata.iter().map(|(node, number)| (number, node)).collect();
    text.extend(nodes.iter().map(|(number, node)| format!("!{number} = {node}\n")));
    Ok(text)
}

/// What all functions of the text share.
struct Unit<'a> {
    module: &'a Module,
    /// Such as `gfx90a`; empty if it is not known.
    gpu: &'a str,
    /// The rest of the target id, such as `sramecc+:xnack-`.
    settings: &'a str,
    lines: Option<&'a Lines>,
    declarations: BTreeSet<String>,
    /// Each node's text, and its number.
    metadata: BTreeMap<String, usize>,
}

impl Unit<'_> {
    /// The name of the node with these items.
    fn node(&mut self, items: String) -> String {
        self.numbered(format!("!{{{items}}}"))
    }

    /// The name of the node with this text.
    fn numbered(&mut self, node: String) -> String {
        let next = self.metadata.len();
        format!("!{}", self.metadata.entry(node).or_insert(next))
    }

    fn named_metadata(&mut self) -> String {
        let mut flags = vec![self.node("i32 1, !\"amdhsa_code_object_version\", i32 500".into())];
        let mut units = Vec::new();
        if self.lines.is_some() {
            flags.push(self.node("i32 2, !\"Debug Info Version\", i32 3".into()));
            units.push(self.compile_unit());
        }
        let formats =
            self.module.printf_formats.iter().map(|format| self.node(format!("!{}", quoted(format.as_bytes()))));
        let lists = [("module.flags", flags), ("dbg.cu", units), ("printf.fmts", formats.collect())];
        let stated = lists.into_iter().filter(|(_, nodes)| !nodes.is_empty());
        stated.map(|(name, nodes)| format!("!llvm.{name} = !{{{}}}\n", listed(nodes))).collect()
    }

    /// The name of a new node for one loop.
    fn loop_node(&mut self, (hint, count): (&str, Option<u8>)) -> String {
        let count = count.map(|count| format!(", i32 {count}")).unwrap_or_default();
        let hint = self.node(format!("!\"llvm.loop.unroll.{hint}\"{count}"));
        let number = self.metadata.len();
        self.metadata.insert(format!("distinct !{{!{number}, {hint}}}"), number);
        format!("!{number}")
    }

    /// 8 for gfx803, 11 for gfx1100.
    fn generation(&self) -> u32 {
        let digits = self.gpu.get(3..self.gpu.len().saturating_sub(2));
        digits.and_then(|digits| digits.parse().ok()).unwrap_or(9)
    }

    fn global_name(&self, id: GlobalId) -> String {
        let global = &self.module.globals[id];
        let prefix = if global.is_exported() { String::new() } else { format!("amdc.{id}.") };
        format!("@{}", quoted((prefix + &global.name).as_bytes()))
    }

    fn function_name(&self, id: FuncId) -> String {
        let function = &self.module.functions[id];
        let prefix = if function.kernel.is_some() { String::new() } else { format!("amdc.{id}.") };
        format!("@{}", quoted((prefix + &function.name).as_bytes()))
    }
}
