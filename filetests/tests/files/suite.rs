//! Everything that is checked of one file.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Mutex;

use amdc::{CodeObject, Compiler, Device, Error, Jit, Program, Result, Source};
use amdc_harness::{Case, Results, source_of};

use crate::count;
use crate::header::{Header, Machine, Snapshot};
use crate::judges::Exhibit;

struct Suite<'a> {
    name: &'a str,
    path: &'a Path,
    header: Header,
    compiler: Compiler,
    /// What each machine's compilation gave, which the snapshots, runs and counts share.
    compiled: Vec<(Machine, Result<CodeObject>)>,
    /// The interpreter's results, unless it is left out, by a case's line and the wave size.
    interpreted: HashMap<(usize, u32), Result<Option<Results>>>,
    /// Each failure, with the places where it was seen.
    failures: Vec<(String, Vec<String>)>,
}

/// Tests the file, and gives all that failed. What it compiles goes to `exhibits`.
pub fn check(name: &str, path: &Path, exhibits: &Mutex<Vec<Exhibit>>) -> Result<(), String> {
    let text = std::fs::read_to_string(path).map_err(|error| error.to_string())?;
    let header = Header::read(&text).map_err(|error| error.report())?;
    let program = source_of(name, &text).map_err(|error| error.report())?.parse();
    let mut suite = Suite {
        name,
        path,
        header,
        compiler: Compiler::new(),
        compiled: Vec::new(),
        interpreted: HashMap::new(),
        failures: Vec::new(),
    };

    let snapshots = std::mem::take(&mut suite.header.snapshots);
    for snapshot in &snapshots {
        suite.attempt("snapshot", |suite| suite.snapshot(snapshot, &program));
    }
    if !snapshots.iter().any(|snapshot| matches!(snapshot, Snapshot::Error(_))) {
        let codes = suite.program(&program.map_err(|error| error.report())?);
        exhibits.lock().expect("nothing panics under the lock").extend(codes);
    }
    let failures: Vec<_> =
        suite.failures.iter().map(|(why, places)| format!("[{}]\n{why}", places.join(", "))).collect();
    if failures.is_empty() { Ok(()) } else { Err(failures.join("\n\n")) }
}

impl Suite<'_> {
    /// Notes a step's failure or panic, so that the other steps still run.
    fn attempt<T>(&mut self, place: impl ToString, step: impl FnOnce(&mut Self) -> Result<T>) -> Option<T> {
        let why = match catch_unwind(AssertUnwindSafe(|| step(self))) {
            Ok(Ok(result)) => return Some(result),
            Ok(Err(error)) => error.report(),
            Err(panic) => panic.downcast_ref::<String>().cloned().unwrap_or("a panic".into()),
        };
        match self.failures.iter_mut().find(|failure| failure.0 == why) {
            Some(failure) => failure.1.push(place.to_string()),
            None => self.failures.push((why, vec![place.to_string()])),
        }
        None
    }

    fn compile(&mut self, program: &Program, machine: Machine) -> Result<CodeObject> {
        if let Some((_, code)) = self.compiled.iter().find(|(other, _)| *other == machine) {
            return code.clone();
        }
        let code = self.compiler.compile(program, machine.target, &self.header.options(machine));
        self.compiled.push((machine, code.clone()));
        code
    }

    fn program(&mut self, program: &Program) -> Vec<Exhibit> {
        self.attempt("round trip", |_| round_trip(program));
        let (cases, mut codes) = (std::mem::take(&mut self.header.cases), Vec::new());
        for machine in self.header.machines.clone() {
            let code = self.attempt(machine, |suite| suite.compile(program, machine));
            for case in &cases {
                let Some(Some(interpreted)) =
                    self.attempt("interpreter", |suite| suite.interpret(program, case, machine))
                else {
                    continue;
                };
                if let Some(code) = &code {
                    self.attempt(machine, |_| {
                        emulate(code, case, interpreted.as_ref()).map_err(|error| in_case(case, error))
                    });
                }
            }
            codes.extend(code.map(|code| (format!("{} on {machine}", self.name), code)));
        }
        for case in
            cases.iter().filter(|case| !self.interpreted.keys().any(|key| key.0 == case.line)).collect::<Vec<_>>()
        {
            if std::env::var_os("FILETEST_TARGETS").is_none() {
                self.attempt("run", |_| Err::<(), _>(in_case(case, Error::new("no target runs it"))));
            }
        }
        for count in std::mem::take(&mut self.header.counts) {
            for &machine in &count.machines {
                self.attempt(machine, |suite| {
                    count.check(suite.compile(program, machine)?.listing().unwrap_or_default())
                });
            }
        }
        codes
    }

    /// The interpreter's checked results if it runs, unless the case is not for this machine.
    fn interpret(&mut self, program: &Program, case: &Case, machine: Machine) -> Result<Option<Option<Results>>> {
        let device = Device::interpreter(machine.target);
        let library = Jit::new(&device).load(program, &self.header.options(machine))?;
        let Ok(kernel) = library.kernel(&case.kernel) else { return Ok(None) };
        let wave_size = kernel.info().wave_size;
        if case.wave_size.is_some_and(|wanted| wanted != wave_size) {
            return Ok(None);
        }
        let run = || case.run(&device, &library).and_then(|results| case.check(&results, &results).map(|()| results));
        let wanted = !self.header.without_interpreter;
        let results = self.interpreted.entry((case.line, wave_size)).or_insert_with(|| wanted.then(run).transpose());
        results.clone().map(Some).map_err(|error| in_case(case, error))
    }

    fn snapshot(&mut self, snapshot: &Snapshot, program: &Result<Program>) -> Result<()> {
        let (suffix, text) = match *snapshot {
            Snapshot::Ir => ("ir".to_owned(), program.clone()?.to_string()),
            Snapshot::After(ref pass, machine) => {
                let mut options = self.header.options(machine);
                options.set("print-after", pass)?;
                let code = self.compiler.compile(&program.clone()?, machine.target, &options)?;
                (format!("{pass}-{machine}"), code.dump().unwrap_or_default().to_owned())
            }
            Snapshot::Asm(machine) => {
                let code = self.compile(&program.clone()?, machine)?;
                (machine.to_string(), count::without_directives(code.listing().unwrap_or_default()))
            }
            Snapshot::Llvm(machine) => (format!("llvm-{machine}"), program.clone()?.to_llvm(machine.target)?),
            Snapshot::Error(machine) => {
                let error = program.clone().and_then(|program| self.compile(&program, machine)).err();
                (format!("error-{machine}"), error.ok_or_else(|| Error::new("it compiles without an error"))?.report())
            }
        };
        let file = self.name.rsplit('/').next().unwrap_or_default();
        let name = format!("{file}@{}", suffix.replace(['/', ':'], "-"));
        assert_snapshot(&self.path.with_file_name("snapshots"), &name, &text);
        Ok(())
    }
}

/// Panics unless `text` is what `NAME.snap` in `folder` holds, or insta has been told to update that.
pub fn assert_snapshot(folder: &Path, name: &str, text: &str) {
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(folder);
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.bind(|| insta::assert_snapshot!(name, text));
}

fn emulate(code: &CodeObject, case: &Case, interpreted: Option<&Results>) -> Result<()> {
    let device = Device::emulator(code.target());
    let results = case.run(&device, &device.load(code)?)?;
    case.check(&results, interpreted.unwrap_or(&results))
}

fn in_case(case: &Case, error: Error) -> Error {
    Error::new(format!("the run of `{}` on line {}: {error}", case.kernel, case.line))
}

fn round_trip(program: &Program) -> Result<()> {
    let printed = program.to_string();
    let again = Source::new("printed.ir", printed.clone()).parse()?.to_string();
    match printed.lines().zip(again.lines()).find(|(first, second)| first != second) {
        _ if printed == again => Ok(()),
        difference => Err(Error::new(format!("the printed text does not print the same again: {difference:?}"))),
    }
}
