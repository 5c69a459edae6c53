//! One compiler for many threads.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use amdc_ir::{Flags, Module, Op};
use amdc_isa::code_object::KernelImage;

use crate::code_object::Contents;
use crate::program::{locate, module};
use crate::target::isa_target;
use crate::{CodeObject, KernelInfo, Options, Program, Result, Target, stack};

/// Compiles programs. Keep one: it reuses its memory from kernel to kernel, and threads may share it.
///
/// The same program, target and options always give the same bytes.
#[derive(Default)]
pub struct Compiler {
    /// As many as have ever been busy at once.
    idle: Mutex<Vec<amdc_codegen::Compiler>>,
}

impl Compiler {
    /// A compiler. This costs nothing.
    pub fn new() -> Compiler {
        Compiler::default()
    }

    /// Compiles every kernel of `program`.
    pub fn compile(&self, program: &Program, target: Target, options: &Options) -> Result<CodeObject> {
        let contracted = options.contract.then(|| with_contraction(module(program)));
        let lines = options.debug_info.then(|| crate::program::lines(program).clone());
        let mut options = options.for_codegen()?;
        options.lines = lines;
        let output = stack::with_room(|| {
            let mut compiler = self.idle().pop().unwrap_or_default();
            let output = compiler.compile(contracted.as_ref().unwrap_or(module(program)), isa_target(target), &options);
            self.idle().push(compiler);
            output.map_err(|error| locate(program, &error))
        })?;
        // The kernels keep their order, though some may have been left out.
        let mut functions = module(program).kernels().map(|(_, function)| function);
        let describe = |image: KernelImage| {
            let mut kernel = KernelInfo::compiled(image.metadata, image.code.len() as u32, isa_target(target));
            functions.find(|function| function.name == kernel.name).inspect(|function| kernel.add_types(function));
            kernel
        };
        Ok(CodeObject(Arc::new(Contents {
            bytes: output.bytes,
            is_freshly_compiled: true,
            target,
            kernels: output.kernels.into_iter().map(describe).collect(),
            notes: output.notes,
            listing: output.listing,
            dot: output.dot,
            dump: output.dump,
            pass_times: output.times,
        })))
    }

    fn idle(&self) -> MutexGuard<'_, Vec<amdc_codegen::Compiler>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn with_contraction(module: &Module) -> Module {
    let mut module = module.clone();
    let nodes = module.functions.values_mut().flat_map(|function| function.values.values_mut());
    nodes
        .filter(|node| matches!(node.op, Op::Fadd | Op::Fsub | Op::Fmul))
        .for_each(|node| node.flags |= Flags::CONTRACT);
    module
}

impl fmt::Debug for Compiler {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Compiler").finish_non_exhaustive()
    }
}
