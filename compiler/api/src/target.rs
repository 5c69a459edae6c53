//! The GPU to compile for.

use std::path::Path;
use std::str::FromStr;
use std::{fmt, fs};

use amdc_isa::Setting;

use crate::{Error, Result};

/// A GPU, with its `xnack` and `sramecc` settings. The default is gfx1100.
///
/// It parses from a name such as `gfx906` or a target id such as `gfx90a:xnack-`, in any letter case, with or without
/// `amdgcn-amd-amdhsa--` in front.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target(amdc_isa::Target);

impl Target {
    /// Every GPU, oldest first.
    pub fn all() -> impl Iterator<Item = Target> {
        amdc_isa::Target::all().map(Target)
    }

    /// The first GPU of this machine that amdc knows, as Linux's amdgpu driver lists it.
    pub fn detect() -> Option<Target> {
        first_gpu(Path::new("/sys/class/kfd/kfd/topology/nodes"))
    }

    /// The GPU's name, without settings.
    pub fn name(self) -> &'static str {
        self.0.name()
    }

    /// The wave sizes that it has, its default first.
    pub fn wave_sizes(self) -> &'static [u32] {
        if self.0.has_wave32() { &[32, 64] } else { &[64] }
    }

    /// The most bytes of LDS for one workgroup.
    pub fn local_bytes(self) -> u32 {
        self.0.max_lds_bytes()
    }

    /// Whether code for this target runs on `device`: the same GPU, and no setting that contradicts.
    pub fn runs_on(self, device: Target) -> bool {
        let agree = |code, device| code == device || code == Setting::Any || device == Setting::Any;
        let (code, device) = (self.0, device.0);
        code.name() == device.name() && agree(code.xnack(), device.xnack()) && agree(code.sramecc(), device.sramecc())
    }
}

/// The driver numbers its nodes from 0, and writes gfx90a as 90010. A CPU has version 0.
fn first_gpu(nodes: &Path) -> Option<Target> {
    (0..).map_while(|node| fs::read_to_string(nodes.join(format!("{node}/properties"))).ok()).find_map(|properties| {
        let version: u32 =
            properties.lines().find_map(|line| line.strip_prefix("gfx_target_version "))?.parse().ok()?;
        let name = format!("gfx{}{:x}{:x}", version / 10000, version / 100 % 100, version % 100);
        Target::all().find(|target| target.name() == name)
    })
}

/// The target as the compiler knows it.
pub fn isa_target(target: Target) -> amdc_isa::Target {
    target.0
}

/// The target as users know it.
pub fn public_target(target: amdc_isa::Target) -> Target {
    Target(target)
}

impl Default for Target {
    fn default() -> Target {
        Target::all().find(|target| target.name() == "gfx1100").expect("it is among the targets")
    }
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(text: &str) -> Result<Target> {
        text.parse().map(Target).map_err(|error| Error::new(error.to_string()))
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn detection_skips_the_cpu_and_unknown_gpus() {
        let nodes = tempfile::tempdir().unwrap();
        assert_eq!(first_gpu(nodes.path()), None);
        for (node, version) in [0, 70001, 90010, 110000].into_iter().enumerate() {
            let node = nodes.path().join(node.to_string());
            fs::create_dir(&node).unwrap();
            fs::write(node.join("properties"), format!("simd_count 4\ngfx_target_version {version}\n")).unwrap();
        }
        assert_eq!(first_gpu(nodes.path()).unwrap().name(), "gfx90a");
    }

    #[test]
    fn code_runs_where_no_setting_contradicts() {
        let runs = |code: &str, device: &str| code.parse::<Target>().unwrap().runs_on(device.parse().unwrap());
        assert!(runs("gfx90a", "gfx90a:sramecc+:xnack-") && runs("gfx90a:xnack-", "gfx90a"));
        assert!(!runs("gfx90a:xnack+", "gfx90a:xnack-") && !runs("gfx1030", "gfx1031"));
    }
}
