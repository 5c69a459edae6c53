//! Keeps what each file declares, and moves into the module only what is used.
//!
//! A file is read in two steps. Its declarations come first, with the bodies of functions skipped; a body is read once
//! its function has a place in the module. So most of a library costs no more than a scan for braces.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::global::References;
use super::parser::{Parser, suggest};
use super::term::{Reference, Term};
use super::{Outline, ParameterOutline, Resolver};
use crate::{
    Address, Error, FuncId, Function, Global, GlobalId, Inlining, Kernel, Module, Pos, Result, SourceFile, Sources,
    Symbol, Type, limits,
};

/// What a name outside functions stands for.
#[derive(Clone)]
pub(super) enum Item {
    Constant(Term),
    /// An index into `Linker::functions`.
    Function(usize),
    /// An index into `Linker::globals`.
    Global(usize),
}

/// One file.
struct Unit {
    file: SourceFile,
    /// Each item, and whether importers see it.
    names: FxHashMap<String, (Item, bool)>,
    imports: Vec<usize>,
    /// Its declarations are being read, so to import it is a cycle.
    open: bool,
}

/// A function whose body has not been read. Ranges and offsets are in its file.
#[derive(Default)]
pub(super) struct Header {
    pub(super) name: String,
    pub(super) pos: Pos,
    pub(super) kernel: Option<Kernel>,
    pub(super) inlining: Inlining,
    pub(super) params: Vec<(Range<usize>, Type)>,
    pub(super) results: Vec<Type>,
    pub(super) body: Range<usize>,
    pub(super) labels: Vec<usize>,
    /// The variables of the compile-time loops around it.
    pub(super) bindings: Vec<(String, Term)>,
}

struct Declared<T, Id> {
    unit: usize,
    item: T,
    placed: Option<Id>,
}

pub(crate) struct Linker<'a> {
    pub(crate) module: &'a mut Module,
    pub(crate) sources: &'a mut Sources,
    resolver: &'a dyn Resolver,
    given: &'a [(String, String)],
    parameters: Vec<(usize, ParameterOutline)>,
    units: Vec<Unit>,
    functions: Vec<Declared<Header, FuncId>>,
    globals: Vec<Declared<(Global, References), GlobalId>>,
    /// The placed globals whose addresses are still to be looked up.
    unlinked: Vec<(usize, GlobalId)>,
    unread: Vec<(usize, FuncId)>,
    expansion: usize,
    /// The values and blocks of the bodies that have been read.
    size: usize,
    pub(super) data_bytes: u64,
    /// The nesting of imports, braces and brackets at the token being read.
    pub(super) depth: u32,
}

impl<'a> Linker<'a> {
    pub(crate) fn new(
        module: &'a mut Module,
        sources: &'a mut Sources,
        given: &'a [(String, String)],
        resolver: &'a dyn Resolver,
    ) -> Self {
        let (parameters, units, functions, globals, unlinked, unread) = Default::default();
        let (expansion, data_bytes, depth) = (0, 0, 0);
        Linker {
            module,
            sources,
            resolver,
            given,
            parameters,
            units,
            functions,
            globals,
            unlinked,
            unread,
            expansion,
            size: 0,
            data_bytes,
            depth,
        }
    }

    /// Reads a file's declarations.
    pub(super) fn read_unit(&mut self, file: &SourceFile) -> Result<usize> {
        let unit = self.units.len();
        self.units.push(Unit { file: file.clone(), names: FxHashMap::default(), imports: Vec::new(), open: true });
        Parser::new(self, unit, file, 0, Function::default()).file()?;
        self.units[unit].open = false;
        Ok(unit)
    }

    fn import(&mut self, importer: &str, path: &str, pos: Pos) -> Result<usize> {
        let refuse = |cause: &str| Error::new(pos, format!("cannot import {path}: {cause}"));
        let found = self.resolver.resolve(importer, path).map_err(|cause| refuse(&cause))?;
        match self.units.iter().position(|unit| unit.file.name() == found.name) {
            Some(unit) if self.units[unit].open => Err(refuse("the imports form a cycle")),
            Some(unit) => Ok(unit),
            None if self.units.len() == limits::FILES => Err(refuse(&format!("the limit is {} files", limits::FILES))),
            None => {
                let file = self.sources.add(&found.name, found.text).map_err(|error| error.or_at(pos))?;
                self.read_unit(&file)
            }
        }
    }

    pub(super) fn add_import(&mut self, unit: usize, path: &str, pos: Pos) -> Result<()> {
        let imported = self.import(self.units[unit].file.clone().name(), path, pos)?;
        if !self.units[unit].imports.contains(&imported) {
            self.units[unit].imports.push(imported);
        }
        Ok(())
    }

    pub(super) fn declare(&mut self, unit: usize, name: &str, item: Item, exported: bool, pos: Pos) -> Result<()> {
        match self.units[unit].names.insert(name.into(), (item, exported)) {
            Some(_) => Err(Error::new(pos, format!("`{name}` is declared twice"))),
            None => Ok(()),
        }
    }

    pub(super) fn declare_function(&mut self, unit: usize, header: Header, exported: bool) -> Result<()> {
        let item = Item::Function(self.functions.len());
        self.declare(unit, &header.name, item, exported && header.kernel.is_none(), header.pos)?;
        self.functions.push(Declared { unit, item: header, placed: None });
        Ok(())
    }

    pub(super) fn declare_global(
        &mut self,
        unit: usize,
        global: Global,
        references: References,
        exported: bool,
    ) -> Result<()> {
        self.declare(unit, &global.name, Item::Global(self.globals.len()), exported, global.pos)?;
        self.globals.push(Declared { unit, item: (global, references), placed: None });
        Ok(())
    }

    /// Notes a parameter, and gives what `-D` says of it. The last word counts.
    pub(super) fn declare_parameter(&mut self, unit: usize, parameter: ParameterOutline) -> Option<&'a str> {
        let given = self.given.iter().rfind(|(name, _)| *name == parameter.name);
        self.parameters.push((unit, parameter));
        given.map(|(_, value)| value.as_str())
    }

    pub(super) fn check_parameters(&self) -> Result<()> {
        let known = || self.parameters.iter().map(|(_, parameter)| parameter.name.as_str());
        let Some((name, _)) = self.given.iter().find(|(name, _)| !known().any(|known| known == name)) else {
            return Ok(());
        };
        let error = Error::new(Pos::NONE, format!("{} has no parameter `{name}`", self.units[0].file.name()));
        let all = known().collect::<Vec<_>>().join(", ");
        let error = if all.is_empty() { error } else { error.with_help(format!("its parameters are: {all}")) };
        Err(suggest(error, name, known()))
    }

    fn exported(&self, unit: usize, name: &str) -> Option<&Item> {
        self.units[unit].names.get(name).filter(|(_, exported)| *exported).map(|(item, _)| item)
    }

    /// What `name` means in `unit`: its own declaration, or else that of one of its imports.
    pub(super) fn find(&self, unit: usize, name: &str, pos: Pos) -> Result<Option<Item>> {
        if let Some((item, _)) = self.units[unit].names.get(name) {
            return Ok(Some(item.clone()));
        }
        let among_imports = |standard: bool| {
            let imports = self.units[unit].imports.iter().copied();
            let chosen = imports.filter(move |&from| self.units[from].file.name().starts_with("std:") == standard);
            chosen.filter_map(|from| Some((from, self.exported(from, name)?)))
        };
        // The standard library comes last, so that it can gain names without breaking a program.
        let mut found = among_imports(false);
        match (found.next().or_else(|| among_imports(true).next()), found.next()) {
            (Some((first, _)), Some((second, _))) => {
                let [first, second] = [first, second].map(|unit| self.units[unit].file.name());
                Err(Error::new(pos, format!("`{name}` is declared by both {first} and {second}")))
            }
            (only, _) => Ok(only.map(|(_, item)| item.clone())),
        }
    }

    fn exported_names(&self, unit: usize) -> impl Iterator<Item = &str> {
        self.units[unit].names.iter().filter(|(_, (_, exported))| *exported).map(|(name, _)| name.as_str())
    }

    pub(super) fn visible_names(&self, unit: usize) -> impl Iterator<Item = &str> {
        let imported = self.units[unit].imports.iter().flat_map(|&from| self.exported_names(from));
        self.units[unit].names.keys().map(String::as_str).chain(imported)
    }

    /// Places a function of a library, and all that it uses, unless that has been done.
    pub(crate) fn link(&mut self, library: &str, name: &str) -> Result<FuncId> {
        let known = self.units.iter().position(|unit| unit.file.name() == library);
        let unit = known.map_or_else(|| self.import("", library, Pos::NONE), Ok)?;
        let Some(&Item::Function(index)) = self.exported(unit, name) else {
            let error = Error::new(Pos::NONE, format!("{library} has no function `{name}`"));
            return Err(suggest(error, name, self.exported_names(unit)));
        };
        let id = self.place_function(index);
        self.read_bodies().map(|()| id)
    }

    /// Places a function of a library that the compiler holds itself, given with its name. Its body is read with the next.
    pub(crate) fn place_built_in(&mut self, (library, text): (&str, &str), name: &str) -> Result<FuncId> {
        let unit = match self.units.iter().position(|unit| unit.file.name() == library && unit.file.text() == text) {
            Some(unit) => unit,
            None => self.sources.add(library, text.into()).and_then(|file| self.read_unit(&file))?,
        };
        let Some(&Item::Function(index)) = self.exported(unit, name) else { unreachable!("{library} has `{name}`") };
        Ok(self.place_function(index))
    }

    /// Gives a function its place in the module, where only its signature stands until the body is read.
    pub(super) fn place_function(&mut self, index: usize) -> FuncId {
        let Declared { item, placed, .. } = &mut self.functions[index];
        *placed.get_or_insert_with(|| {
            let id = self.module.functions.push(item.signature());
            self.unread.push((index, id));
            id
        })
    }

    pub(super) fn place_global(&mut self, index: usize) -> GlobalId {
        let Declared { item, placed, .. } = &mut self.globals[index];
        *placed.get_or_insert_with(|| {
            let id = self.module.globals.push(item.0.clone());
            self.unlinked.extend((!item.1.is_empty()).then_some((index, id)));
            id
        })
    }

    /// Places `item`, if it has an address.
    pub(super) fn place(&mut self, item: &Item) -> Option<Symbol> {
        match *item {
            Item::Function(index) => Some(Symbol::Function(self.place_function(index))),
            Item::Global(index) => Some(Symbol::Global(self.place_global(index))),
            Item::Constant(_) => None,
        }
    }

    /// Places all that the placed globals point at.
    fn link_addresses(&mut self) -> Result<()> {
        while let Some((index, id)) = self.unlinked.pop() {
            let unit = self.globals[index].unit;
            for (offset, Reference { name, pos, addend }) in std::mem::take(&mut self.globals[index].item.1) {
                let Some(target) = self.find(unit, &name, pos)?.and_then(|item| self.place(&item)) else {
                    let error = Error::new(pos, format!("there is no function or global `{name}`"));
                    return Err(suggest(error, &name, self.visible_names(unit)));
                };
                self.module.addresses[id].push(Address { offset, target, addend });
            }
        }
        Ok(())
    }

    /// Adds to `error` the import that would declare the function `name`, if there is one.
    #[cold]
    pub(super) fn suggest_import(&self, error: Error, name: &str) -> Error {
        // A module that is only searched gets no such help, or the search would not end.
        struct Quiet<'r>(&'r dyn Resolver);
        impl Resolver for Quiet<'_> {
            fn resolve(&self, importer: &str, path: &str) -> std::result::Result<super::Import, String> {
                self.0.resolve(importer, path)
            }
        }
        let declares = |path: &String| {
            let (mut module, mut sources, resolver) = (Module::default(), Sources::default(), Quiet(self.resolver));
            let mut linker = Linker::new(&mut module, &mut sources, &[], &resolver);
            linker
                .import("", path, Pos::NONE)
                .is_ok_and(|unit| matches!(linker.exported(unit, name), Some(Item::Function(_))))
        };
        match self.resolver.standard_modules().into_iter().find(declares) {
            Some(path) => error.with_help(format!("{path} has it: write `import {path}`")),
            None => error,
        }
    }

    /// Places all that the first file declares, in its order.
    pub(super) fn place_root(&mut self) {
        for index in 0..self.functions.len() {
            if self.functions[index].unit == 0 {
                self.place_function(index);
            }
        }
        for index in 0..self.globals.len() {
            if self.globals[index].unit == 0 {
                self.place_global(index);
            }
        }
    }

    pub(crate) fn read_bodies(&mut self) -> Result<()> {
        let mut next = 0;
        self.link_addresses()?;
        while let Some(&(index, id)) = self.unread.get(next) {
            let (unit, mut header) = (self.functions[index].unit, std::mem::take(&mut self.functions[index].item));
            let file = self.units[unit].file.clone();
            let mut function = header.signature();
            function.kernel = header.kernel.take();
            self.module.functions[id] = Parser::new(self, unit, &file, header.body.start, function).body(&header)?;
            let function = &self.module.functions[id];
            self.size += function.values.len() + function.blocks.len();
            limits::check(self.size, limits::VALUES, "values and blocks in a program", function.pos)?;
            self.link_addresses()?;
            next += 1;
        }
        self.unread.clear();
        Ok(())
    }

    /// Counts `bytes` of text that are made, or read once more.
    pub(super) fn expand(&mut self, bytes: usize, pos: Pos) -> Result<()> {
        self.expansion += bytes;
        crate::verify::check_size(self.expansion as u64, limits::EXPANSION as u64, "bytes of expanded text", pos)
    }

    pub(super) fn outline(&self) -> Outline {
        let parameters = self.parameters.iter().filter(|(unit, _)| *unit == 0).map(|(_, it)| it.clone()).collect();
        let mut outline = Outline { parameters, ..Outline::default() };
        let text = self.units[0].file.text();
        for Declared { item: header, .. } in self.functions.iter().filter(|function| function.unit == 0) {
            if header.kernel.is_some() {
                outline.kernels.push(header.name.clone());
            } else if self.exported(0, &header.name).is_some() {
                let params = header.params.iter().map(|(name, ty)| format!("{}: {ty}", &text[name.clone()]));
                let (params, results) = (params.collect::<Vec<_>>().join(", "), super::print::results(&header.results));
                outline.functions.push(format!("{}({params}){results}", header.name));
            }
        }
        outline
    }
}

impl Header {
    fn signature(&self) -> Function {
        let mut function = Function::new(&self.name);
        (function.pos, function.results) = (self.pos, self.results[..].into());
        function.inlining = self.inlining;
        function.values.reserve(self.params.len());
        for &(_, ty) in &self.params {
            function.add_param(Function::ENTRY, ty);
        }
        function
    }
}
