//! The IR's text: the parser and the printer. `docs/ir.md` has the grammar.
//!
//! Compile-time parameters, constants and all shorthands end in the parser: a [`Module`] knows none of them. Printing a
//! module, parsing that and printing again gives the same text.

mod call;
mod control;
mod declaration;
mod details;
mod expression;
mod function;
mod global;
mod instruction;
mod lexer;
mod linker;
mod operand;
mod operator;
mod parameter;
mod parser;
mod print;
mod term;

pub(crate) use linker::Linker;
pub(crate) use print::{keywords, literal};
pub(crate) use term::Term;

use crate::{FuncId, Module, Result, SourceFile, Sources};

/// The text of an imported module.
#[derive(Clone, Debug)]
pub struct Import {
    /// Its name in errors. One module must always get one name, however an `import` spells it.
    pub name: String,
    /// Its text.
    pub text: String,
}

/// Finds the modules that `import` names.
pub trait Resolver {
    /// The module at `path`, such as `std:half` or `lib/tile.ir`, as the file named `importer` sees it; or why not.
    fn resolve(&self, importer: &str, path: &str) -> std::result::Result<Import, String>;

    /// The paths of the modules that any file may import. An unknown name is looked for in them.
    fn standard_modules(&self) -> Vec<String> {
        Vec::new()
    }
}

/// Refuses every import.
#[derive(Clone, Copy, Debug)]
pub struct NoImports;

impl Resolver for NoImports {
    fn resolve(&self, _: &str, _: &str) -> std::result::Result<Import, String> {
        Err("imports are not available here".into())
    }
}

/// What a module's text offers.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Outline {
    /// Its compile-time parameters.
    pub parameters: Vec<ParameterOutline>,
    /// The names of its kernels.
    pub kernels: Vec<String>,
    /// The functions that importers see, as in `hadd(a: f16, b: f16) -> f16`.
    pub functions: Vec<String>,
}

/// A compile-time parameter. Values are spelled as `-D` takes them.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ParameterOutline {
    /// Its name.
    pub name: String,
    /// Its value unless one is given.
    pub default: String,
    /// The values that it may have; empty if it may have any.
    pub allowed: Vec<String>,
}

/// Reads `file`, which is one of `sources`, and what it uses of its imports. The result is not yet verified.
///
/// `parameters` are the names and values of `-D`. Each must be declared by the file or by one that it imports.
pub fn parse(
    sources: &mut Sources,
    file: &SourceFile,
    parameters: &[(String, String)],
    resolver: &dyn Resolver,
) -> Result<Module> {
    let mut module = Module::default();
    let mut linker = Linker::new(&mut module, sources, parameters, resolver);
    linker.read_unit(file)?;
    linker.check_parameters()?;
    linker.place_root();
    linker.read_bodies()?;
    Ok(module)
}

/// Reads and verifies a text that has no imports, for callers that need no positions.
pub fn parse_str(text: &str) -> Result<Module> {
    let mut sources = Sources::default();
    let file = sources.add("<text>", text.into())?;
    let module = parse(&mut sources, &file, &[], &NoImports)?;
    crate::verify(&module).map(|()| module)
}

/// Lists what `file` declares, without reading the bodies of its functions.
pub fn outline(sources: &mut Sources, file: &SourceFile, resolver: &dyn Resolver) -> Result<Outline> {
    let mut module = Module::default();
    let mut linker = Linker::new(&mut module, sources, &[], resolver);
    linker.read_unit(file)?;
    Ok(linker.outline())
}

/// Adds `function` of the module `library` to `module`, with all that it uses. Each call adds a new copy.
pub fn link(
    module: &mut Module,
    sources: &mut Sources,
    resolver: &dyn Resolver,
    library: &str,
    function: &str,
) -> Result<FuncId> {
    Linker::new(module, sources, &[], resolver).link(library, function)
}
