//! What a function was compiled for. Some intrinsics mean one thing on one GPU, and another on the next.

/// GPUs on which the intrinsics that we know mean the same.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Family {
    /// Up to gfx90a.
    Gcn,
    Cdna3,
    Cdna4,
    /// gfx10 and gfx11.
    Rdna,
    /// From gfx12.
    Rdna4,
}

impl Family {
    /// `gpu` is a name such as `gfx1100`, `gfx11`, `gfx9-4-generic` or `fiji`.
    pub fn of(gpu: &[u8]) -> Family {
        match gpu.strip_prefix(b"gfx").unwrap_or_default() {
            [b'9', b'4', ..] | [b'9', b'-', b'4', ..] => Family::Cdna3,
            [b'9', b'5', ..] => Family::Cdna4,
            [b'1', b'0' | b'1', ..] => Family::Rdna,
            [b'1', ..] => Family::Rdna4,
            _ => Family::Gcn,
        }
    }

    pub fn default_wave_size(self) -> u32 {
        if matches!(self, Family::Rdna | Family::Rdna4) { 32 } else { 64 }
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Origin {
    pub family: Option<Family>,
    pub wave_size: Option<u32>,
    /// `"amdgpu-ieee"="false"`: a minimum or maximum takes a signalling NaN for a quiet one.
    pub ignores_signalling: bool,
    /// `"amdgpu-dx10-clamp"="false"`: a clamped NaN stays a NaN.
    pub clamp_keeps_nan: bool,
    /// `"amdgpu-unsafe-fp-atomics"`, with which LLVM up to 19 allows the hardware's float atomics.
    pub coarse_float_atomics: bool,
    /// Whether `image.sample` takes no derivatives, as on gfx90a, where it is the only kind of sample.
    pub samples_first_level: bool,
}

impl Origin {
    /// Whether `ds_bpermute_b32` and `ds_permute_b32` stay within each half of a wave.
    pub fn permutes_half_waves(self) -> bool {
        self.wave_size == Some(64) && self.family == Some(Family::Rdna)
    }
}
