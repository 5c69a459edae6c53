//! What makes a function a kernel: its arguments' layout, and how it asks to be compiled.

use crate::keyword::keywords;
use crate::{Denormals, Function, Type};

/// How a kernel asks to be compiled. What it leaves open comes from the compiler's options, or the target's defaults.
// `amdc` re-exports this, so whatever is public in it is stable.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct KernelOptions {
    /// Lanes in a wave: 32 or 64.
    pub wave_size: Option<u32>,
    /// Keep a workgroup on one compute unit (from gfx10).
    pub cumode: Option<bool>,
    /// Let a workgroup's waves run on several compute units (gfx90a and its heirs).
    pub tgsplit: Option<bool>,
    /// How many leading arguments the hardware loads into registers (gfx90a and its heirs).
    pub preload: Option<u32>,
    /// Flush `f32` denormals to zero.
    pub flush_denormals: Option<bool>,
    /// What `f32` operations do with denormals. It goes before `flush_denormals`.
    pub f32_denormals: Option<Denormals>,
    /// What `f16` and `f64` operations do with denormals.
    pub f16_f64_denormals: Option<Denormals>,
    /// An `f16` result that overflows becomes the largest finite number (from gfx9).
    pub saturate_f16: Option<bool>,
    /// The only workgroup size that it is launched with.
    pub group_size: Option<[u32; 3]>,
    /// The most work-items in a workgroup.
    pub max_group_size: Option<u32>,
    /// The most VGPRs that it may use, with its AGPRs where the two share a file.
    pub max_vgprs: Option<u32>,
    /// The most VGPRs, and as many AGPRs again. Where the two share a file, either may take the other's part.
    pub registers_per_bank: Option<u32>,
    /// How much of a shared file is kept for AGPRs.
    pub min_agprs: Option<u32>,
    /// The most AGPRs that it may use.
    pub max_agprs: Option<u32>,
    /// Its registers must let a SIMD hold this many waves, or all that the target can.
    pub min_waves: Option<u32>,
    /// No register is saved for the sake of more waves on a SIMD than this.
    pub max_waves: Option<u32>,
    /// Every launch has whole workgroups only.
    pub whole_groups: Option<bool>,
    /// `cumode`, `tgsplit` and `preload` are hints, which a target that lacks them ignores.
    pub hints: Option<bool>,
    /// Bytes of stack for each work-item, where recursion or indirect calls leave its depth unknown.
    pub stack_size: Option<u32>,
}

/// How the host passes an argument.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Passing {
    /// As its type says. A `ptr.local` gets LDS whose size the launch chooses.
    #[default]
    Value,
    /// As this many bytes with this alignment. The kernel sees a `ptr.constant` to them.
    Bytes {
        /// The size.
        bytes: u32,
        /// The alignment.
        align: u32,
    },
    /// As a `ptr.constant` to an image descriptor.
    Image,
    /// As a `ptr.constant` to a sampler descriptor.
    Sampler,
}

/// What is known of a kernel's parameter, beside its type.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Parameter {
    /// Its name, for the metadata.
    pub name: String,
    /// How the host passes it.
    pub passing: Passing,
    /// While the kernel runs, memory that is written is reached either through this pointer alone or never through it.
    pub noalias: bool,
    /// The kernel does not write through this pointer.
    pub readonly: bool,
    /// The pointer is a multiple of this many bytes.
    pub align: Option<u32>,
}

keywords! {
    /// A hidden argument that the runtime sets up only for a kernel that declares it.
    #[non_exhaustive]
    pub enum HiddenArgument {
        /// The buffer for calls to the host.
        Hostcall = "hostcall",
        /// What a launch on several devices synchronises through.
        MultigridSync = "multigrid_sync",
        /// The heap of the device's `malloc`.
        Heap = "heap",
        /// The queue for launches from the device.
        DefaultQueue = "default_queue",
        /// What completes a launch from the device.
        CompletionAction = "completion_action",
        /// The HSA queue.
        Queue = "queue",
    }
}

/// The part of a function that only kernels have.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Kernel {
    /// One for each of the function's parameters.
    pub parameters: Vec<Parameter>,
    /// How it asks to be compiled.
    pub options: KernelOptions,
    /// Target features without which it is left out, such as `images` or `gws`.
    pub requires: Vec<String>,
    /// Hidden arguments that it promises not to read, whatever it does with `hidden_args_ptr`.
    pub never_reads: Vec<HiddenArgument>,
}

/// Where an argument lies in the kernarg segment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ArgumentPlace {
    /// Its first byte.
    pub offset: u32,
    /// Its size. A vector takes the next power of two, so `f32x3` has 16 bytes.
    pub bytes: u32,
    /// Its alignment.
    pub align: u32,
}

impl Parameter {
    fn size_and_align(&self, ty: Type) -> (u32, u32) {
        match self.passing {
            Passing::Bytes { bytes, align } => (bytes, align.max(1)),
            Passing::Value | Passing::Image | Passing::Sampler => {
                (ty.bytes().next_power_of_two(), ty.bytes().next_power_of_two())
            }
        }
    }
}

impl Function {
    /// Where each of a kernel's arguments lies: in order, each naturally aligned.
    pub fn argument_places(&self) -> impl Iterator<Item = ArgumentPlace> {
        let parameters = self.kernel.iter().flat_map(|kernel| &kernel.parameters);
        parameters.zip(self.params()).scan(0u32, |end, (parameter, &value)| {
            let (bytes, align) = parameter.size_and_align(self.ty(value));
            let offset = end.checked_next_multiple_of(align).unwrap_or(u32::MAX);
            *end = offset.saturating_add(bytes);
            Some(ArgumentPlace { offset, bytes, align })
        })
    }

    /// The size of a kernel's explicit arguments.
    pub fn argument_bytes(&self) -> u32 {
        self.argument_places().last().map_or(0, |place| place.offset.saturating_add(place.bytes))
    }

    /// Where a kernel's hidden arguments start.
    pub fn hidden_arguments_offset(&self) -> u32 {
        self.argument_bytes().checked_next_multiple_of(8).unwrap_or(u32::MAX)
    }
}
