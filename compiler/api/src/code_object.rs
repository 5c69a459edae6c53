//! The compiler's product.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::target::public_target;
use crate::{Error, KernelInfo, Result, Target};

/// A loadable HSA code object, with what it says about its kernels. A clone shares the bytes.
#[derive(Clone)]
pub struct CodeObject(pub(crate) Arc<Contents>);

#[derive(Default)]
pub(crate) struct Contents {
    pub bytes: Vec<u8>,
    pub is_freshly_compiled: bool,
    pub target: Target,
    pub kernels: Vec<KernelInfo>,
    pub notes: Vec<String>,
    pub listing: Option<String>,
    pub dot: Option<String>,
    pub dump: Option<String>,
    pub pass_times: Vec<(&'static str, Duration)>,
}

impl CodeObject {
    /// Reads and checks the contents of a `.hsaco` file, amdc's or LLVM's.
    pub fn from_bytes(bytes: Vec<u8>) -> Result<CodeObject> {
        let file = amdc_isa::code_object::CodeObject::read(&bytes).map_err(|error| Error::new(error.to_string()))?;
        let target = file.target;
        let kernels = file.kernels.into_iter().map(|it| KernelInfo::compiled(it.metadata, it.code_size as u32, target));
        let (kernels, target) = (kernels.collect(), public_target(target));
        Ok(CodeObject(Arc::new(Contents { bytes, target, kernels, ..Contents::default() })))
    }

    /// The ELF file, as `hipModuleLoadData` takes it.
    pub fn bytes(&self) -> &[u8] {
        &self.0.bytes
    }

    /// The GPU that it is for.
    pub fn target(&self) -> Target {
        self.0.target
    }

    /// Its kernels, in order.
    pub fn kernels(&self) -> &[KernelInfo] {
        &self.0.kernels
    }

    /// A sentence for each kernel that was left out, as the target lacks what it requires.
    pub fn notes(&self) -> &[String] {
        &self.0.notes
    }

    /// Assembly that `llvm-mc` takes, if the options asked for it.
    pub fn listing(&self) -> Option<&str> {
        self.0.listing.as_deref()
    }

    /// The control flow for Graphviz, if the options asked for it.
    pub fn dot(&self) -> Option<&str> {
        self.0.dot.as_deref()
    }

    /// The kernels after the pass that the options named. Its form may change in any release.
    pub fn dump(&self) -> Option<&str> {
        self.0.dump.as_deref()
    }

    /// Each pass with its time, if the options asked for that. The passes may change in any release.
    pub fn pass_times(&self) -> &[(&'static str, Duration)] {
        &self.0.pass_times
    }
}

/// Whether this compiler made it, and it was not read from a file of any origin.
pub fn is_freshly_compiled(code: &CodeObject) -> bool {
    code.0.is_freshly_compiled
}

impl fmt::Debug for CodeObject {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut fields = f.debug_struct("CodeObject");
        fields.field("target", &self.target()).field("kernels", &self.kernels()).finish_non_exhaustive()
    }
}
