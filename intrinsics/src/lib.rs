//! The standard library of amdc: modules of IR text, built into the program.

use amdc_ir::{Import, Resolver};

const MODULES: &[(&str, &str)] = &[
    ("std:half", include_str!("../half.ir")),
    ("std:blit", include_str!("../blit.ir")),
    ("std:winograd_out", include_str!("../winograd_out.ir")),
    ("std:math", include_str!("../math.ir")),
    ("std:winograd_conv", include_str!("../winograd_conv.ir")),
    ("std:matrix", include_str!("../matrix.ir")),
];

/// The name of every module, such as `std:half`.
pub fn names() -> impl Iterator<Item = &'static str> {
    MODULES.iter().map(|&(name, _)| name)
}

/// The text of the module called `name`.
pub fn source(name: &str) -> Option<&'static str> {
    MODULES.iter().find(|&&(known, _)| known == name).map(|&(_, text)| text)
}

/// What the module called `name` is for: the first line of its opening comment.
pub fn summary(name: &str) -> Option<&'static str> {
    source(name)?.lines().next()?.strip_prefix("; ")
}

/// Resolves imports of the standard library, and no others.
#[derive(Clone, Copy, Debug)]
pub struct Library;

impl Resolver for Library {
    fn resolve(&self, _importer: &str, path: &str) -> Result<Import, String> {
        match source(path) {
            Some(text) => Ok(Import { name: path.into(), text: text.into() }),
            None => Err(format!("the standard library has only {}", names().collect::<Vec<_>>().join(", "))),
        }
    }

    fn standard_modules(&self) -> Vec<String> {
        names().map(String::from).collect()
    }
}

#[cfg(test)]
mod tests {
    use amdc_ir::{Module, Sources};

    use super::*;

    #[test]
    fn every_module_is_described_and_verifies() {
        for name in names() {
            let mut sources = Sources::default();
            let file = sources.add(name, source(name).unwrap().into()).unwrap();
            let module = amdc_ir::parse(&mut sources, &file, &[], &Library);
            let checked = module.and_then(|module| amdc_ir::verify(&module));
            assert_eq!(checked.map_err(|error| (error.to_string(), sources.locate(error.pos()))), Ok(()));
            assert!(summary(name).is_some());
        }
    }

    /// A program may import any of them together.
    #[test]
    fn no_two_modules_export_one_function() {
        let mut seen = std::collections::HashSet::new();
        for name in names() {
            let mut sources = Sources::default();
            let file = sources.add(name, source(name).unwrap().into()).unwrap();
            for signature in amdc_ir::outline(&mut sources, &file, &Library).unwrap().functions {
                assert!(seen.insert(signature.split('(').next().unwrap().to_owned()), "{name}: {signature}");
            }
        }
    }

    #[test]
    fn linking_brings_only_what_is_used() {
        let (mut module, mut sources) = (Module::default(), Sources::default());
        amdc_ir::link(&mut module, &mut sources, &Library, "std:half", "__hip_hc_ir_hadd2_int").unwrap();
        let names: Vec<_> = module.functions.values().map(|function| &function.name).collect();
        assert_eq!(names, ["__hip_hc_ir_hadd2_int", "hadd2", "unpack"]);
    }
}
