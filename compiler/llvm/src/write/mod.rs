//! The writer of LLVM IR text, for comparing us with `llc`.
//!
//! The text means what the module means, except that LLVM's rules apply where ours say "an unspecified value". It is
//! written for clarity, not for speed.

mod compute;
mod function;
mod header;
mod matrix;
mod memory;
mod term;
mod wave;

use std::collections::{BTreeMap, BTreeSet};

use amdc_ir::{Contents, Error, FuncId, Global, GlobalId, Module, Result};

use self::term::quoted;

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
    let externs = module.globals.values().filter(|global| is_extern(global)).map(|global| (&global.name, global.pos));
    let mut symbols = module.kernels().map(|(_, kernel)| (&kernel.name, kernel.pos)).chain(externs);
    if let Some((_, pos)) = symbols.find(|(name, _)| name.starts_with("llvm.")) {
        return Err(Error::new(pos, "LLVM keeps the names that start with `llvm.` for itself"));
    }
    let id = target.or(module.target.as_deref()).and_then(|id| Some(&id[id.find("gfx")?..])).unwrap_or_default();
    let (gpu, settings) = id.split_once(':').unwrap_or((id, ""));
    let mut unit = Unit { module, gpu, settings, declarations: BTreeSet::new(), metadata: BTreeMap::new() };
    unit.check_operations()?;
    let mut text = String::from("target triple = \"amdgcn-amd-amdhsa\"\n\n");
    for (id, global) in &module.globals {
        let contents = match &global.contents {
            Contents::Extern(bytes) => {
                let ty = format!("[{} x i8]", bytes.len());
                format!("protected addrspace(4) externally_initialized constant {ty} c{}", quoted(bytes))
            }
            Contents::Data(bytes) => {
                format!("internal addrspace(4) constant [{} x i8] c{}", bytes.len(), quoted(bytes))
            }
            Contents::Variable(_) => return Err(Error::new(global.pos, "device variables are not supported")),
            Contents::Lds(0) => "external addrspace(3) global [0 x i8]".into(),
            Contents::Lds(bytes) => format!("internal addrspace(3) global [{bytes} x i8] poison"),
        };
        text += &format!("{} = {contents}, align {}\n", unit.global_name(id), global.align);
    }
    let needs_of_callees = header::Needs::of(module.functions.values().filter(|function| function.kernel.is_none()));
    for (id, function) in module.functions.iter().filter(|(_, function)| function.kernel.is_none() || keeps(function)) {
        text += &unit.header(id, needs_of_callees);
        text += &function::body(&mut unit, function);
    }
    let version = unit.node("i32 1, !\"amdhsa_code_object_version\", i32 500".into());
    text.extend(unit.declarations.iter().map(|declaration| format!("\ndeclare {declaration}")));
    text += &format!("\n\n!llvm.module.flags = !{{{version}}}\n");
    let nodes: BTreeMap<_, _> = unit.metadata.iter().map(|(node, number)| (number, node)).collect();
    text.extend(nodes.iter().map(|(number, node)| format!("!{number} = {node}\n")));
    Ok(text)
}

fn is_extern(global: &Global) -> bool {
    matches!(global.contents, Contents::Extern(_))
}

/// What all functions of the text share.
struct Unit<'a> {
    module: &'a Module,
    /// Such as `gfx90a`; empty if it is not known.
    gpu: &'a str,
    /// The rest of the target id, such as `sramecc+:xnack-`.
    settings: &'a str,
    declarations: BTreeSet<String>,
    /// Each node's text, and its number.
    metadata: BTreeMap<String, usize>,
}

impl Unit<'_> {
    /// The name of the node with these items.
    fn node(&mut self, items: String) -> String {
        let next = self.metadata.len();
        format!("!{}", self.metadata.entry(format!("!{{{items}}}")).or_insert(next))
    }

    /// The name of a new node for one loop.
    fn loop_node(&mut self, hint: &str) -> String {
        let hint = self.node(format!("!\"llvm.loop.unroll.{hint}\""));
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
        let prefix = if is_extern(global) { String::new() } else { format!("amdc.{id}.") };
        format!("@{}", quoted((prefix + &global.name).as_bytes()))
    }

    fn function_name(&self, id: FuncId) -> String {
        let function = &self.module.functions[id];
        let prefix = if function.kernel.is_some() { String::new() } else { format!("amdc.{id}.") };
        format!("@{}", quoted((prefix + &function.name).as_bytes()))
    }
}
