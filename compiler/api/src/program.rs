//! A verified module, with the texts that its errors point into.

use std::fmt;
use std::hash::{BuildHasher, Hash, RandomState};
use std::path::PathBuf;
use std::sync::{Arc, LazyLock, OnceLock};

use amdc_ir::build::ModuleBuilder;
use amdc_ir::{Lines, Location, Module, Pos, SourceFile, Sources};
use siphasher::sip128::{Hasher128, SipHasher13};

use crate::{Error, Result, Target};

/// Kernels that have been read or built, and verified. It suits any target, and a clone is cheap.
///
/// `Display` prints it in amdc's IR.
#[derive(Clone, Debug)]
pub struct Program(Arc<Contents>);

#[derive(Debug)]
struct Contents {
    module: Module,
    sources: Sources,
    imported_files: Vec<PathBuf>,
    /// The text that it was read from, if that is LLVM's.
    llvm_text: Option<SourceFile>,
    fingerprint: OnceLock<u128>,
    lines: OnceLock<Arc<Lines>>,
}

impl Program {
    /// The program that `describe` builds, or its first mistake. [`build`](crate::build) has an example.
    pub fn build(describe: impl FnOnce(&mut ModuleBuilder)) -> Result<Program> {
        let mut sources = Sources::default();
        let module = amdc_ir::build_module(&mut sources, &amdc_intrinsics::Library, describe);
        Program::new(module, sources, Vec::new(), None)
    }

    /// `module` has been verified.
    pub(crate) fn new(
        module: amdc_ir::Result<Module>,
        sources: Sources,
        imported_files: Vec<PathBuf>,
        llvm_text: Option<SourceFile>,
    ) -> Result<Program> {
        match module {
            Ok(module) => Ok(Program(Arc::new(Contents {
                module,
                sources,
                imported_files,
                llvm_text,
                fingerprint: OnceLock::new(),
                lines: OnceLock::new(),
            }))),
            Err(error) => Err(Error::located(&error, &sources)),
        }
    }

    /// The target that its text names, if any; an error if that is none of ours.
    pub fn target(&self) -> Result<Option<Target>> {
        let unknown = |error| Error::new(format!("the program names an {error}")).with_help("choose a target yourself");
        self.0.module.target.as_deref().map(|name| name.parse().map_err(unknown)).transpose()
    }

    /// It in LLVM's IR, without the kernels that require what `target` lacks.
    pub fn to_llvm(&self, target: Target) -> Result<String> {
        self.export(target, None)
    }

    fn export(&self, target: Target, lines: Option<&Lines>) -> Result<String> {
        let gpu = crate::internal::isa_target(target);
        let is_possible = |kernel: &_| !matches!(amdc_codegen::missing_feature(kernel, gpu), Ok(Some(_)));
        amdc_llvm::export_with_lines(&self.0.module, Some(&target.to_string()), is_possible, lines)
            .map_err(|error| locate(self, &error))
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.module.fmt(f)
    }
}

/// The program's IR.
pub fn module(program: &Program) -> &Module {
    &program.0.module
}

/// The files that the program imports, directly or not.
pub fn imported_files(program: &Program) -> &[PathBuf] {
    &program.0.imported_files
}

/// Its key is random, so that no two programs can be made to collide.
fn hasher() -> SipHasher13 {
    static KEY: LazyLock<[u64; 2]> = LazyLock::new(|| [0, 1].map(|half| RandomState::new().hash_one(half)));
    SipHasher13::new_with_keys(KEY[0], KEY[1])
}

/// A hash that two programs of this process share only if they compile to the same code.
pub fn fingerprint(program: &Program) -> u128 {
    *program.0.fingerprint.get_or_init(|| {
        let mut state = hasher();
        module(program).hash_content(&mut state);
        state.finish128().as_u128()
    })
}

/// The user's lines behind the program's positions. They are worked out when they are first asked for.
pub(crate) fn lines(program: &Program) -> &Arc<Lines> {
    program.0.lines.get_or_init(|| {
        let mut lines = Lines::new(&program.0.sources);
        let added = program.0.llvm_text.as_ref().map(|text| amdc_llvm::add_lines(text, &mut lines));
        debug_assert!(!matches!(added, Some(Err(_))), "a text that was imported has readable debug information");
        Arc::new(lines)
    })
}

/// As [`Program::to_llvm`], with the user's lines as debug information.
pub fn to_llvm_with_lines(program: &Program, target: Target) -> Result<String> {
    program.export(target, Some(lines(program)))
}

/// Likewise for the same code and the same line table.
pub fn fingerprint_with_lines(program: &Program) -> u128 {
    let (lines, mut state) = (lines(program), hasher());
    (fingerprint(program), lines.files()).hash(&mut state);
    for function in module(program).functions.values() {
        let ends = function.blocks.values().map(|block| block.end_pos);
        for pos in function.values.values().map(|node| node.pos).chain(ends).chain([function.pos]) {
            lines.origin(pos).hash(&mut state);
        }
    }
    state.finish128().as_u128()
}

/// Where the user wrote what stands at `pos`: for LLVM's text with debug information, that is in another file.
pub fn origin(program: &Program, pos: Pos) -> Option<Location> {
    lines(program).locate(pos)
}

/// Spells out the position of an error in `program`.
pub fn locate(program: &Program, error: &amdc_ir::Error) -> Error {
    Error::located(error, &program.0.sources)
}

/// Spells out a position in `program`.
pub fn position(program: &Program, pos: Pos) -> Option<Location> {
    program.0.sources.locate(pos)
}
