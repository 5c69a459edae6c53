//! The GPUs that we compile for, and their target ids.
//!
//! A [`Target`] only ever holds settings that its GPU has. What differs between targets is asked for by meaning, in
//! `features`, `errata` and `resources`.

/// Defines one predicate a row, true for the revisions that match the pattern of inclusive ranges.
macro_rules! features {
    ($($(#[$doc:meta])* $name:ident: $($first:ident $(..= $last:ident)?)|+;)*) => {
        impl Target {
            $(
                $(#[$doc])*
                #[inline]
                pub const fn $name(self) -> bool {
                    const REVISIONS: u32 = 0 $(| features!(@span $first $($last)?))+;
                    REVISIONS >> self.revision as u32 & 1 != 0
                }
            )*
        }
    };
    (@span $only:ident) => { 1 << $only as u32 };
    (@span $first:ident $last:ident) => { (2 << $last as u32) - (1 << $first as u32) };
}

mod errata;
mod features;
mod resources;

use std::fmt;
use std::str::FromStr;

use target_lexicon::{Architecture, OperatingSystem, Triple, Vendor};

pub use resources::Usage;

/// A group of GPUs that share an architecture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Family {
    /// gfx803.
    Gcn3,
    /// gfx900 and gfx906.
    Gcn5,
    /// gfx908 to gfx950.
    Cdna,
    /// gfx1010.
    Rdna1,
    /// gfx103x.
    Rdna2,
    /// gfx110x and gfx115x.
    Rdna3,
    /// gfx120x.
    Rdna4,
}

/// A layout of the instruction formats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Generation {
    /// GCN3.
    Gfx8,
    /// GCN5 and CDNA.
    Gfx9,
    /// RDNA1 and RDNA2.
    Gfx10,
    /// RDNA3.
    Gfx11,
    /// RDNA4.
    Gfx12,
}

/// An instruction set, named for the first GPU that has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[expect(missing_docs, reason = "the variants are GPU names")]
pub enum Revision {
    Gfx803,
    Gfx900,
    Gfx906,
    Gfx908,
    Gfx90a,
    Gfx942,
    Gfx950,
    Gfx1010,
    Gfx1030,
    Gfx1100,
    Gfx1150,
    Gfx1200,
}

impl Revision {
    pub(crate) const COUNT: usize = Revision::Gfx1200 as usize + 1;
}

/// The number of lanes in a wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum WaveSize {
    /// 32 lanes, from gfx10.
    Wave32,
    /// 64 lanes.
    Wave64,
}

impl WaveSize {
    /// 32 or 64.
    pub const fn lanes(self) -> u32 {
        32 * self.mask_dwords() as u32
    }

    /// How many SGPRs hold a lane mask.
    pub const fn mask_dwords(self) -> u8 {
        self as u8 + 1
    }

    /// The size with that many lanes.
    pub const fn from_lanes(lanes: u32) -> Option<WaveSize> {
        match lanes {
            32 => Some(WaveSize::Wave32),
            64 => Some(WaveSize::Wave64),
            _ => None,
        }
    }
}

/// The state of `xnack` or `sramecc` that code is built for. The values are those of the ELF flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Setting {
    /// The GPU lacks the feature.
    Unsupported,
    /// The code runs with the feature on or off.
    Any,
    /// The code needs the feature off.
    Off,
    /// The code needs the feature on.
    On,
}

impl Setting {
    /// Whether the code has to cope with the feature being on.
    pub const fn may_be_on(self) -> bool {
        matches!(self, Setting::Any | Setting::On)
    }

    const fn any_if(supported: bool) -> Setting {
        if supported { Setting::Any } else { Setting::Unsupported }
    }
}

struct Gpu {
    name: &'static str,
    revision: Revision,
    elf_machine: u8,
    cards: &'static str,
}

const GPUS: [Gpu; 25] = {
    use Revision::*;
    const fn gpu(name: &'static str, revision: Revision, elf_machine: u8, cards: &'static str) -> Gpu {
        Gpu { name, revision, elf_machine, cards }
    }
    [
        gpu("gfx803", Gfx803, 0x2a, "Radeon R9 Fury, RX 480, RX 580"),
        gpu("gfx900", Gfx900, 0x2c, "Radeon RX Vega 56 and 64, Instinct MI25"),
        gpu("gfx906", Gfx906, 0x2f, "Radeon VII, Instinct MI50 and MI60"),
        gpu("gfx908", Gfx908, 0x30, "Instinct MI100"),
        gpu("gfx90a", Gfx90a, 0x3f, "Instinct MI210, MI250 and MI250X"),
        gpu("gfx942", Gfx942, 0x4c, "Instinct MI300A and MI300X"),
        gpu("gfx950", Gfx950, 0x4f, "Instinct MI350X and MI355X"),
        gpu("gfx1010", Gfx1010, 0x33, "Radeon RX 5600 XT, RX 5700"),
        gpu("gfx1030", Gfx1030, 0x36, "Radeon RX 6800, RX 6900 XT"),
        gpu("gfx1031", Gfx1030, 0x37, "Radeon RX 6700 XT"),
        gpu("gfx1032", Gfx1030, 0x38, "Radeon RX 6600"),
        gpu("gfx1033", Gfx1030, 0x39, "Steam Deck"),
        gpu("gfx1034", Gfx1030, 0x3e, "Radeon RX 6400, RX 6500 XT"),
        gpu("gfx1035", Gfx1030, 0x3d, "Radeon 680M"),
        gpu("gfx1036", Gfx1030, 0x45, "Ryzen 7000 desktop graphics"),
        gpu("gfx1100", Gfx1100, 0x41, "Radeon RX 7900 XT and XTX"),
        gpu("gfx1101", Gfx1100, 0x46, "Radeon RX 7700 XT, RX 7800 XT"),
        gpu("gfx1102", Gfx1100, 0x47, "Radeon RX 7600"),
        gpu("gfx1103", Gfx1100, 0x44, "Radeon 780M"),
        gpu("gfx1150", Gfx1150, 0x43, "Radeon 890M"),
        gpu("gfx1151", Gfx1150, 0x4a, "Radeon 8060S"),
        gpu("gfx1152", Gfx1150, 0x55, "Radeon 860M"),
        gpu("gfx1153", Gfx1150, 0x58, "Radeon 820M"),
        gpu("gfx1200", Gfx1200, 0x48, "Radeon RX 9060 XT"),
        gpu("gfx1201", Gfx1200, 0x4e, "Radeon RX 9070 and 9070 XT"),
    ]
};

/// A GPU with its `xnack` and `sramecc` settings. It parses from and displays as a target id, like `gfx90a:xnack-`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Target {
    gpu: u8,
    revision: Revision,
    xnack: Setting,
    sramecc: Setting,
}

/// Why a text is no target id.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TargetError {
    /// No GPU of ours has the name.
    #[error("unknown target `{name}`; the nearest known ones are {}", nearest.join(", "))]
    UnknownGpu {
        /// The name given.
        name: String,
        /// The known names most like it.
        nearest: Vec<&'static str>,
    },
    /// The text before the GPU's name is not the HSA triple.
    #[error("unsupported triple `{0}`; only `amdgcn-amd-amdhsa` is supported")]
    Triple(String),
    /// A setting is misspelt or given twice.
    #[error("bad target setting `{0}`; write `xnack+`, `xnack-`, `sramecc+` or `sramecc-`, each feature once")]
    Setting(String),
    /// The GPU lacks the feature that a setting names.
    #[error("{gpu} has no `{feature}` setting")]
    Lacks {
        /// The GPU's name.
        gpu: &'static str,
        /// `xnack` or `sramecc`.
        feature: String,
    },
}

impl Target {
    /// The triple of every target.
    pub const TRIPLE: &'static str = "amdgcn-amd-amdhsa";

    fn from_index(index: usize) -> Target {
        use Revision::*;
        let revision = GPUS[index].revision;
        Target {
            gpu: index as u8,
            revision,
            xnack: Setting::any_if((Gfx900..=Gfx1010).contains(&revision)),
            sramecc: Setting::any_if((Gfx906..=Gfx950).contains(&revision)),
        }
    }

    /// Every GPU, oldest first, with its settings at "any".
    pub fn all() -> impl Iterator<Item = Target> + Clone {
        (0..GPUS.len()).map(Target::from_index)
    }

    /// The GPU's name, without settings.
    pub fn name(self) -> &'static str {
        GPUS[usize::from(self.gpu)].name
    }

    /// Some products that have this GPU.
    pub fn cards(self) -> &'static str {
        GPUS[usize::from(self.gpu)].cards
    }

    /// The instruction set.
    pub const fn revision(self) -> Revision {
        self.revision
    }

    /// The architecture.
    pub const fn family(self) -> Family {
        use Revision::*;
        match self.revision {
            Gfx803 => Family::Gcn3,
            Gfx900 | Gfx906 => Family::Gcn5,
            Gfx908 | Gfx90a | Gfx942 | Gfx950 => Family::Cdna,
            Gfx1010 => Family::Rdna1,
            Gfx1030 => Family::Rdna2,
            Gfx1100 | Gfx1150 => Family::Rdna3,
            Gfx1200 => Family::Rdna4,
        }
    }

    /// The layout of the instruction formats.
    pub const fn generation(self) -> Generation {
        match self.family() {
            Family::Gcn3 => Generation::Gfx8,
            Family::Gcn5 | Family::Cdna => Generation::Gfx9,
            Family::Rdna1 | Family::Rdna2 => Generation::Gfx10,
            Family::Rdna3 => Generation::Gfx11,
            Family::Rdna4 => Generation::Gfx12,
        }
    }

    /// Whether memory instructions may be replayed after a page fault.
    pub const fn xnack(self) -> Setting {
        self.xnack
    }

    /// Whether the register file has error correction.
    pub const fn sramecc(self) -> Setting {
        self.sramecc
    }

    /// The `EF_AMDGPU_MACH` number.
    pub fn elf_machine(self) -> u32 {
        GPUS[usize::from(self.gpu)].elf_machine.into()
    }

    /// The `e_flags` of a code object of version 4 or later.
    pub fn elf_flags(self) -> u32 {
        self.elf_machine() | (self.xnack as u32) << 8 | (self.sramecc as u32) << 10
    }

    /// The inverse of [`Target::elf_flags`].
    pub fn from_elf_flags(flags: u32) -> Option<Target> {
        let target = Target::all().find(|target| target.elf_machine() == flags & 0xff)?;
        let setting = |default, shift: u32| match (default, flags >> shift & 3) {
            (Setting::Any, 2) => Setting::Off,
            (Setting::Any, 3) => Setting::On,
            _ => default,
        };
        Some(Target { xnack: setting(target.xnack, 8), sramecc: setting(target.sramecc, 10), ..target })
    }

    fn named(name: &str) -> Result<Target, TargetError> {
        Target::all().find(|target| target.name() == name).ok_or_else(|| {
            let name: String = name.chars().take(64).collect();
            let mut nearest: Vec<_> = GPUS.iter().map(|gpu| gpu.name).collect();
            nearest.sort_by_cached_key(|known| {
                let shared = known.bytes().zip(name.bytes()).take_while(|(a, b)| a == b).count();
                (strsim::damerau_levenshtein(known, &name), std::cmp::Reverse(shared))
            });
            nearest.truncate(3);
            TargetError::UnknownGpu { name, nearest }
        })
    }

    fn with_setting(mut self, text: &str) -> Result<Target, TargetError> {
        let gpu = self.name();
        let (slot, value) = match text {
            "xnack+" => (&mut self.xnack, Setting::On),
            "xnack-" => (&mut self.xnack, Setting::Off),
            "sramecc+" => (&mut self.sramecc, Setting::On),
            "sramecc-" => (&mut self.sramecc, Setting::Off),
            _ => return Err(TargetError::Setting(text.into())),
        };
        match std::mem::replace(slot, value) {
            Setting::Any => Ok(self),
            Setting::Unsupported => Err(TargetError::Lacks { gpu, feature: text[..text.len() - 1].into() }),
            Setting::On | Setting::Off => Err(TargetError::Setting(text.into())),
        }
    }
}

fn check_triple(text: &str) -> Result<(), TargetError> {
    // target-lexicon takes no empty parts.
    let parts: Vec<_> = text.split('-').filter(|part| !part.is_empty()).collect();
    let is_hsa = |triple: Triple| {
        triple.architecture == Architecture::AmdGcn
            && matches!(triple.vendor, Vendor::Amd | Vendor::Unknown)
            && triple.operating_system == OperatingSystem::AmdHsa
    };
    if parts.join("-").parse().is_ok_and(is_hsa) { Ok(()) } else { Err(TargetError::Triple(parts.join("-"))) }
}

impl FromStr for Target {
    type Err = TargetError;

    fn from_str(text: &str) -> Result<Target, TargetError> {
        let text = text.trim().to_ascii_lowercase();
        let mut parts = text.split(':');
        let mut name = parts.next().unwrap_or_default();
        if let Some(end) = name.find("-gfx") {
            check_triple(&name[..end])?;
            name = &name[end + 1..];
        }
        parts.try_fold(Target::named(name)?, Target::with_setting)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = |setting, on, off| match setting {
            Setting::On => on,
            Setting::Off => off,
            Setting::Any | Setting::Unsupported => "",
        };
        let (sramecc, xnack) = (text(self.sramecc, ":sramecc+", ":sramecc-"), text(self.xnack, ":xnack+", ":xnack-"));
        f.pad(&[self.name(), sramecc, xnack].concat())
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_ascii_uppercase())
    }
}
