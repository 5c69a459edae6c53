//! Builds a module, one function at a time.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::{FunctionBuilder, Type};
use crate::text::Linker;
use crate::{Error, FuncId, Function, GlobalId, Kernel, Module, Pos, Resolver, Result, Sources};

/// Collects kernels and functions.
pub struct ModuleBuilder<'a> {
    pub(super) linker: Linker<'a>,
    pub(super) functions: FxHashMap<String, FuncId>,
    /// Those among them that still lack their bodies.
    declared: BTreeSet<FuncId>,
    /// The globals that have names.
    pub(super) globals: FxHashMap<String, GlobalId>,
    /// The first mistake.
    pub(super) error: Option<Error>,
}

/// The verified module that `describe` builds, or its first mistake. Positions are added to `sources`.
pub fn build_module(
    sources: &mut Sources,
    resolver: &dyn Resolver,
    describe: impl FnOnce(&mut ModuleBuilder),
) -> Result<Module> {
    let mut module = Module::default();
    let linker = Linker::new(&mut module, sources, &[], resolver);
    let (functions, declared, globals) = Default::default();
    let mut builder = ModuleBuilder { linker, functions, declared, globals, error: None };
    describe(&mut builder);
    builder.error.map_or(Ok(()), Err)?;
    if let Some(&id) = builder.declared.first() {
        let Function { name, pos, .. } = &module.functions[id];
        return Err(Error::new(*pos, format!("`{name}` is declared, but never added")));
    }
    crate::verify(&module).map(|()| module)
}

impl ModuleBuilder<'_> {
    /// Adds the kernel that `body` writes. It returns at the end by itself.
    #[track_caller]
    pub fn kernel<R>(&mut self, name: &str, body: impl FnOnce(&mut FunctionBuilder) -> R) -> R {
        let mut function = Function::new(name);
        function.kernel = Some(Kernel::default());
        self.add(function, body)
    }

    /// Adds a function with these types of results, which later ones can [`call`](FunctionBuilder::call).
    #[track_caller]
    pub fn function<R>(&mut self, name: &str, results: &[Type], body: impl FnOnce(&mut FunctionBuilder) -> R) -> R {
        let mut function = Function::new(name);
        function.results = results.iter().map(|ty| ty.0).collect();
        self.add(function, body)
    }

    /// Lets a function be called before it is [added](Self::function), so also by itself.
    #[track_caller]
    pub fn declare(&mut self, name: &str, parameters: &[Type], results: &[Type]) {
        let mut function = Function::new(name);
        (function.pos, function.results) = (self.caller(), results.iter().map(|ty| ty.0).collect());
        for ty in parameters {
            function.add_param(Function::ENTRY, ty.0);
        }
        if !parameters.iter().chain(results).all(|ty| ty.0.is_valid()) {
            self.error.get_or_insert(Error::new(function.pos, "a parameter or result has no valid type"));
        }
        if self.error.is_none() {
            self.error = self.keep_new(function).map(|id| self.declared.insert(id)).err();
        }
    }

    #[track_caller]
    pub(super) fn caller(&mut self) -> Pos {
        let caller = std::panic::Location::caller();
        self.linker.sources.name_position(caller.file(), caller.line(), caller.column())
    }

    #[track_caller]
    fn add<R>(&mut self, mut function: Function, body: impl FnOnce(&mut FunctionBuilder) -> R) -> R {
        function.pos = self.caller();
        if !function.results.iter().all(|ty| ty.is_valid()) {
            self.error.get_or_insert(Error::new(function.pos, "a result has no valid type"));
        }
        let mut builder = FunctionBuilder::new(self, function);
        let returned = body(&mut builder);
        let body = builder.body;
        if self.error.is_none() {
            self.error = body.finish().and_then(|function| self.keep(function)).err();
        }
        returned
    }

    fn keep(&mut self, function: Function) -> Result<()> {
        let Some(id) = self.functions.get(&function.name).copied().filter(|id| self.declared.remove(id)) else {
            return self.keep_new(function).map(drop);
        };
        let declared = &mut self.linker.module.functions[id];
        let types =
            |it: &Function| (it.params().iter().map(|&param| it.ty(param)).collect::<Vec<_>>(), it.results.clone());
        if types(declared) != types(&function) {
            return Err(Error::new(function.pos, format!("`{}` was declared with other types", function.name)));
        }
        *declared = function;
        Ok(())
    }

    fn keep_new(&mut self, function: Function) -> Result<FuncId> {
        if self.functions.insert(function.name.clone(), self.linker.module.functions.next_key()).is_some() {
            return Err(Error::new(function.pos, format!("`{}` is declared twice", function.name)));
        }
        Ok(self.linker.module.functions.push(function))
    }
}
