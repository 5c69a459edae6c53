//! What the attributes of a function ask of the code generator.

use amdc_ir::{Denormals, HiddenArgument, Kernel, KernelOptions};

use super::cursor::decimal;
use super::target::Subarchitecture;
use crate::lower::{Family, Origin};

/// The attributes with which a kernel promises not to read a hidden argument.
const UNREAD: [(&[u8], HiddenArgument); 6] = [
    (b"amdgpu-no-hostcall-ptr", HiddenArgument::Hostcall),
    (b"amdgpu-no-multigrid-sync-arg", HiddenArgument::MultigridSync),
    (b"amdgpu-no-heap-ptr", HiddenArgument::Heap),
    (b"amdgpu-no-default-queue", HiddenArgument::DefaultQueue),
    (b"amdgpu-no-completion-action", HiddenArgument::CompletionAction),
    (b"amdgpu-no-queue-ptr", HiddenArgument::Queue),
];

/// One mode for both, or that of results and then that of operands, in the old spelling or the new.
pub(super) fn denormals(results: &[u8], operands: Option<&[u8]>) -> Result<Denormals, &'static str> {
    let flushes = |mode: &[u8]| match mode {
        // A kernel starts in the mode that its descriptor gives, and LLVM keeps denormals there for `dynamic`.
        b"" | b"ieee" | b"dynamic" => Ok(false),
        b"preserve-sign" | b"preservesign" => Ok(true),
        b"positive-zero" | b"positivezero" => Err("AMD GPUs keep the sign of a denormal that they flush"),
        _ => Err("this denormal mode is not known"),
    };
    Ok(Denormals::flushing(flushes(operands.unwrap_or(results))?, flushes(results)?))
}

#[derive(Clone, Default)]
pub(super) struct Settings<'a> {
    options: KernelOptions,
    gpu: Option<&'a [u8]>,
    pub sramecc: Option<bool>,
    pub xnack: Option<bool>,
    /// For all types; what is said of `f32` alone comes first.
    pub flushing: Option<Denormals>,
    pub flushing_f32: Option<Denormals>,
    ieee: Option<bool>,
    dx10_clamp: Option<bool>,
    unsafe_atomics: Option<bool>,
    pub noinline: bool,
    /// A bit for each row of [`UNREAD`].
    unread: u8,
}

impl<'a> Settings<'a> {
    /// Takes in an attribute in quotes, or says why it cannot be honoured.
    pub fn set(&mut self, key: &[u8], value: &'a [u8]) -> Result<(), &'static str> {
        let items = || value.split(|&byte| byte == b',').map(<[u8]>::trim_ascii);
        let number = |item: Option<&[u8]>| u32::try_from(decimal(item?)?).ok();
        let last_number = || number(items().next_back()).map(|n| (n > 0).then_some(n)).ok_or("it needs a number");
        let range = || {
            let bound = |item| number(Some(item)).ok_or("it needs one or two numbers");
            Ok((bound(items().next().unwrap_or_default())?, items().nth(1).map(bound).transpose()?))
        };
        let flushing = || denormals(items().next().unwrap_or_default(), items().nth(1)).map(Some);
        let (on, none) = (Some(value != b"false"), number(items().next()) == Some(0));
        match key {
            b"target-cpu" => self.gpu = Some(value).filter(|gpu| !gpu.is_empty() && !gpu.starts_with(b"generic")),
            b"target-features" => items().for_each(|feature| self.set_feature(feature)),
            b"amdgpu-flat-work-group-size" => self.options.max_group_size = last_number()?,
            b"amdgpu-num-vgpr" => self.options.registers_per_bank = last_number()?,
            // LLVM has no attribute for this, and ignores ours.
            b"amdc-stack-size" => self.options.stack_size = Some(number(Some(value)).ok_or("it needs a number")?),
            b"amdgpu-waves-per-eu" => {
                // As in LLVM, a range that is empty or starts at 0 asks for nothing.
                let (least, most) = range()?;
                let is_valid = least > 0 && most.is_none_or(|most| most == 0 || least <= most);
                self.options.min_waves = is_valid.then_some(least);
                self.options.max_waves = most.filter(|&most| is_valid && most > 0);
            }
            b"amdgpu-agpr-alloc" => {
                let (least, most) = range()?;
                let least = (least > 0 && least < u32::MAX).then_some(least);
                (self.options.min_agprs, self.options.max_agprs) =
                    (least, most.map(|most| most.max(least.unwrap_or(0))));
            }
            b"uniform-work-group-size" => self.options.whole_groups = on,
            b"denormal-fp-math" => self.flushing = flushing()?,
            b"denormal-fp-math-f32" => self.flushing_f32 = flushing()?,
            b"amdgpu-ieee" => self.ieee = on,
            b"amdgpu-dx10-clamp" => self.dx10_clamp = on,
            b"amdgpu-unsafe-fp-atomics" => self.unsafe_atomics = on,
            b"amdgpu-lds-size" if !none => return Err("LLVM's back end has already laid out this kernel's LDS"),
            b"amdgpu-gds-size" if !none => return Err("there is no GDS under HSA"),
            b"amdgpu-dynamic-vgpr-block-size" if !none => return Err("a kernel's VGPRs are fixed when it starts"),
            b"amdgpu-implicitarg-num-bytes" if last_number()? > Some(256) => {
                return Err("the hidden arguments have 256 bytes");
            }
            _ => self.unread |= UNREAD.iter().position(|(name, _)| *name == key).map_or(0, |row| 1 << row),
        }
        Ok(())
    }

    /// The other features say which instructions exist, and that is the target's to know.
    fn set_feature(&mut self, feature: &[u8]) {
        let Some((&sign, name)) = feature.split_first() else { return };
        let on = sign == b'+';
        match name {
            b"wavefrontsize32" if on => self.options.wave_size = Some(32),
            b"wavefrontsize64" if on => self.options.wave_size = Some(64),
            b"cumode" => self.options.cumode = Some(on),
            b"tgsplit" => self.options.tgsplit = Some(on),
            b"sramecc" => self.sramecc = Some(on),
            b"xnack" => self.xnack = Some(on),
            _ => {}
        }
    }

    /// Adds what `other` says.
    pub fn merge(&mut self, other: &Settings<'a>) {
        macro_rules! take {
            ($($($field:ident).+),*) => { $(self.$($field).+ = other.$($field).+.or(self.$($field).+);)* };
        }
        take!(gpu, sramecc, xnack, flushing, flushing_f32, ieee, dx10_clamp, unsafe_atomics);
        take!(options.wave_size, options.cumode, options.tgsplit, options.stack_size);
        take!(options.max_group_size, options.registers_per_bank, options.whole_groups);
        take!(options.min_waves, options.max_waves, options.min_agprs, options.max_agprs);
        self.unread |= other.unread;
        self.noinline |= other.noinline;
    }

    /// The target id, such as `gfx90a:xnack-`. Like LLVM, it leaves out a feature that the GPU lacks.
    pub fn target(&self, triple: Option<&Subarchitecture>) -> Option<String> {
        let gpu = self.gpu.or(triple.filter(|triple| !triple.is_family).map(|triple| triple.name.as_bytes()))?;
        let mut id = String::from_utf8_lossy(gpu).into_owned();
        let has_sramecc = ["gfx906", "gfx908", "gfx90a", "gfx94", "gfx95"].iter().any(|name| id.starts_with(name));
        let has_xnack = ["gfx801", "gfx810", "gfx9", "gfx101"].iter().any(|name| id.starts_with(name));
        for (name, setting, exists) in [(":sramecc", self.sramecc, has_sramecc), (":xnack", self.xnack, has_xnack)] {
            id.extend(setting.filter(|_| exists).map(|on| [name, if on { "+" } else { "-" }].concat()));
        }
        Some(id)
    }

    /// `family` stands in for a GPU that the function does not name.
    pub fn origin(&self, family: Option<Family>) -> Origin {
        let family = self.gpu.map(Family::of).or(family);
        Origin {
            family,
            wave_size: self.options.wave_size.or(family.map(Family::default_wave_size)),
            ignores_signalling: self.ieee == Some(false),
            clamp_keeps_nan: self.dx10_clamp == Some(false),
            samples_first_level: self.gpu == Some(b"gfx90a"),
            coarse_float_atomics: self.unsafe_atomics == Some(true),
        }
    }

    /// Gives `kernel` its options, beside those that its parameters and metadata gave it.
    pub fn apply(self, origin: Origin, kernel: &mut Kernel) {
        let mut options = self.options;
        (options.preload, options.group_size) = (kernel.options.preload, kernel.options.group_size);
        // A wave size that is merely its GPU's default is left out, so that another GPU may use its own.
        options.wave_size =
            options.wave_size.filter(|&size| Some(size) != origin.family.map(Family::default_wave_size));
        match self.flushing_f32.or(self.flushing) {
            Some(mode @ (Denormals::Keep | Denormals::Flush)) => {
                options.flush_denormals = Some(mode == Denormals::Flush)
            }
            mode => options.f32_denormals = mode,
        }
        options.f16_f64_denormals = self.flushing.filter(|&mode| mode != Denormals::Keep);
        options.hints =
            (options.cumode.is_some() || options.tgsplit.is_some() || options.preload.is_some()).then_some(true);
        kernel.options = options;
        kernel.never_reads =
            UNREAD.iter().zip(0..).filter(|(_, row)| self.unread >> row & 1 == 1).map(|(entry, _)| entry.1).collect();
    }
}
