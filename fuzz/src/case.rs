//! A program with all that is needed to run it.

use std::fmt::Write;

use amdc_ir::Type;
use amdc_isa::{Target, WaveSize};

/// An argument of the kernel.
#[derive(Clone, Debug)]
pub enum Argument {
    /// A buffer of dwords that the kernel only reads.
    Input(Vec<u8>),
    /// A buffer that starts as zeros, and is compared as elements of the type: any NaN equals any other.
    Output(Type, u32),
    /// A value, by its bytes.
    Value(Vec<u8>),
}

/// A program whose kernel is called `test`, and its launch.
#[derive(Clone, Debug)]
pub struct Case {
    /// The module's text.
    pub text: String,
    /// What to compile it for.
    pub target: Target,
    /// The kernel's wave size.
    pub wave: WaveSize,
    /// The work-items in all.
    pub grid: [u32; 3],
    /// The work-items of a workgroup.
    pub block: [u32; 3],
    /// One for each of the kernel's parameters.
    pub arguments: Vec<Argument>,
    /// The bytes of LDS for the variables without a size.
    pub dynamic_lds: u32,
}

impl Case {
    /// The case as a filetest, which takes its expected results from the interpreter.
    pub fn filetest(&self) -> String {
        let list = |sizes: [u32; 3]| sizes.map(|size| size.to_string()).join(",");
        let wave = if self.wave == self.target.default_wave_size() { "" } else { "/64" };
        let mut header = format!("; targets: {}{wave}\n", self.target);
        write!(header, "; run: test grid={} block={}", list(self.grid), list(self.block)).unwrap();
        for argument in &self.arguments {
            match argument {
                Argument::Input(bytes) => {
                    let words = bytes.as_chunks().0.iter().map(|word| format!("{:#x}", u32::from_le_bytes(*word)));
                    write!(header, "\n;   in:u32[{}]\n;  ", words.collect::<Vec<_>>().join(" "))
                }
                Argument::Output(ty, bytes) => write!(header, " inout:{ty}[0*{0}]->[?*{0}]", bytes / ty.bytes()),
                Argument::Value(bytes) => {
                    write!(header, " bytes:{}", bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>())
                }
            }
            .unwrap();
        }
        if self.dynamic_lds > 0 {
            write!(header, " local:{}", self.dynamic_lds).unwrap();
        }
        format!("{header}\n\n{}", self.text)
    }
}
