//! Damages valid inputs, and takes each as far as it goes: read, verify, compile, run. Any of these may refuse it,
//! but none may crash, and what the compiler makes of it must obey the hardware's rules.

mod damage;

use std::path::{Path, PathBuf};
use std::{fs, io};

use amdc_codegen::Options;
use amdc_emu::{FaultKind, Launch, Memory};
use amdc_intrinsics::Library;
use amdc_ir::{Module, Sources};
use amdc_isa::Target;
use fastrand::Rng;

use crate::{Failure, Judge, generate};

/// Enough to get well into a kernel.
const STEP_LIMIT: u64 = 500;
/// Larger modules take seconds to compile, and are the scaling benchmark's business.
const MAX_VALUES: usize = 10_000;
/// Longer files are left out of the corpus, which keeps each try quick.
const MAX_FILE_BYTES: u64 = 12_000;

/// What an input is written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Language {
    /// Our text.
    Ir,
    /// LLVM's text.
    Llvm,
    /// A code object.
    Object,
}

impl Language {
    const ALL: [Language; 3] = [Language::Ir, Language::Llvm, Language::Object];

    /// How the names of such files end.
    pub fn extension(self) -> &'static str {
        ["ir", "ll", "hsaco"][self as usize]
    }
}

/// How far an input got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// Its reader refused it.
    Unread,
    /// The verifier refused it.
    Unverified,
    /// The compiler refused it, or it was too large to try.
    Uncompiled,
    /// It was loaded, and its first kernel was launched.
    Launched,
}

/// A damaged file.
pub struct Input {
    /// What it was written in.
    pub language: Language,
    /// Its contents.
    pub bytes: Vec<u8>,
    /// What text is compiled for.
    pub target: Target,
}

/// Valid files of each language.
#[derive(Default)]
pub struct Corpus([Vec<Vec<u8>>; 3]);

impl Corpus {
    /// Short programs from that many seeds, in all three languages; the project's own test files; and those in `more`.
    pub fn new(seeds: u64, more: &[PathBuf]) -> io::Result<Corpus> {
        let (mut corpus, mut judge) = (Corpus::default(), Judge::default());
        for case in (0..seeds).map(generate).filter(|case| case.text.lines().count() < 50) {
            let module = amdc_ir::parse_str(&case.text).map_err(io::Error::other)?;
            let code = judge.attempt(|judge| judge.compile(&case, &module, false));
            corpus.0[Language::Object as usize].extend(code.map(|code| code.bytes));
            corpus.0[Language::Llvm as usize].extend(amdc_llvm::export(&module, None).map(String::into_bytes));
            corpus.0[Language::Ir as usize].push(case.text.into_bytes());
        }
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
        let own =
            ["compiler/ir/tests", "compiler/llvm/tests", "examples", "filetests/cases"].map(|folder| root.join(folder));
        let mut paths = [&own, more].concat();
        while let Some(path) = paths.pop() {
            let language = Language::ALL
                .into_iter()
                .find(|language| path.extension().is_some_and(|it| it == language.extension()));
            if path.is_dir() {
                // Sorted, so that a seed always means the same input.
                paths.extend(
                    fs::read_dir(&path)?
                        .map(|entry| entry.map(|entry| entry.path()))
                        .collect::<io::Result<Vec<_>>>()?,
                );
                paths.sort();
            } else if let Some(language) = language
                && fs::metadata(&path)?.len() <= MAX_FILE_BYTES
            {
                corpus.0[language as usize].push(fs::read(&path)?);
            }
        }
        Ok(corpus)
    }

    /// The damaged input of a seed.
    pub fn mutant(&self, seed: u64) -> Input {
        let mut rng = Rng::with_seed(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let language = Language::ALL[seed as usize % Language::ALL.len()];
        let files = &self.0[language as usize];
        let [file, donor] = [(); 2].map(|()| &files[rng.usize(..files.len())]);
        let mut bytes = file.clone();
        for _ in 0..[1, 1, 1, 2, 2, 4][rng.usize(..6)] {
            match language {
                Language::Object => damage::binary(&mut bytes, &mut rng),
                _ => damage::text(&mut bytes, donor, &mut rng),
            }
        }
        let target = rng.choice(Target::all().collect::<Vec<_>>()).expect("there are targets");
        Input { language, bytes, target }
    }
}

fn read(input: &Input) -> amdc_ir::Result<Module> {
    let mut sources = Sources::default();
    let file = sources.add("input", String::from_utf8_lossy(&input.bytes).into_owned())?;
    let module = match input.language {
        Language::Llvm => amdc_llvm::import(&mut sources, &file, &Library),
        _ => amdc_ir::parse(&mut sources, &file, &[], &Library),
    };
    // A report looks the position up, which must not crash either.
    module.inspect_err(|error| drop(sources.locate(error.pos())))
}

/// Launches the first kernel with a pointer to one buffer in every eight bytes of its arguments.
fn launch(code: &[u8], is_ours: bool) -> Result<Reach, Failure> {
    let mut memory = Memory::new();
    let module = match amdc_emu::Module::load(&mut memory, code) {
        Ok(module) => module,
        Err(error) if is_ours => return Err(Failure::new("load", &error.to_string(), "")),
        Err(_) => return Ok(Reach::Unread),
    };
    let Some(kernel) = module.kernels().first().map(|kernel| &kernel.metadata) else { return Ok(Reach::Launched) };
    let buffer = memory.allocate(1 << 14).expect("the buffer is small");
    let explicit = kernel.arguments.iter().filter(|argument| !argument.kind.is_hidden());
    let size = explicit.map(|argument| argument.offset as usize + argument.size as usize).max().unwrap_or(0);
    let arguments: Vec<u8> = buffer.to_le_bytes().into_iter().cycle().take(size.min(1 << 16)).collect();
    let block = kernel.required_workgroup_size.unwrap_or([5, 1, 1]);
    let mut launch = Launch::new(&kernel.name, block, block, &arguments);
    launch.step_limit = STEP_LIMIT;
    match module.run(&mut memory, &launch) {
        Err(fault) if is_ours && matches!(fault.kind, FaultKind::Wait | FaultKind::Hazard | FaultKind::Register) => {
            Err(Failure::new("fault", &fault.message, &format!("{:?}", fault.site)))
        }
        _ => Ok(Reach::Launched),
    }
}

impl Judge {
    /// How far a damaged input gets, if nothing crashes on the way.
    pub fn survives(&mut self, input: &Input) -> Result<Reach, Failure> {
        self.attempt(|this| {
            if input.language == Language::Object {
                return launch(&input.bytes, false);
            }
            let Ok(module) = read(input) else { return Ok(Reach::Unread) };
            if amdc_ir::verify(&module).is_err() {
                return Ok(Reach::Unverified);
            }
            if module.functions.values().map(|function| function.values.len()).sum::<usize>() > MAX_VALUES {
                return Ok(Reach::Uncompiled);
            }
            let mut options = Options::default();
            options.validate = true;
            match this.compiler.compile(&module, input.target, &options) {
                Ok(output) => launch(&output.bytes, true),
                Err(error) if ["cannot encode", "internal"].iter().any(|sign| error.message().contains(sign)) => {
                    Err(Failure::new("error", error.message(), ""))
                }
                Err(_) => Ok(Reach::Uncompiled),
            }
        })
    }
}
