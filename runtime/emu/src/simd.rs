//! Loops over lanes are compiled twice, and on x86-64 hosts with AVX2 and FMA the second copy runs. Both give the same
//! bits.
#![cfg_attr(
    target_arch = "x86_64",
    expect(unsafe_code, reason = "Rust has no safe call of code for a detected feature")
)]

/// Whether [`vectorised`] runs its body with wide vectors and fused multiply-adds.
#[inline]
pub(crate) fn is_wide() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma");
    #[cfg(not(target_arch = "x86_64"))]
    false
}

/// Runs `body`, which gains only what is inlined into it. What it writes is a parameter, so that the compiler knows it
/// to be apart from what it reads.
#[inline(always)]
pub(crate) fn vectorised<W: ?Sized, R>(written: &mut W, body: impl FnOnce(&mut W) -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    if is_wide() {
        #[target_feature(enable = "avx2,fma")]
        fn wide<W: ?Sized, R>(written: &mut W, body: impl FnOnce(&mut W) -> R) -> R {
            body(written)
        }
        // SAFETY: the host has both features.
        return unsafe { wide(written, body) };
    }
    narrow(written, body)
}

#[inline(never)]
fn narrow<W: ?Sized, R>(written: &mut W, body: impl FnOnce(&mut W) -> R) -> R {
    body(written)
}

/// The lanes of half a wave of 64.
pub(crate) type Half = [u32; 32];

/// Each lane's bit of a mask. Loops that look it up vectorise, where those that shift do not.
pub(crate) const BITS: Half = {
    let (mut bits, mut lane) = ([0; 32], 0);
    while lane < 32 {
        (bits[lane], lane) = (1 << lane, lane + 1);
    }
    bits
};

/// All ones if the lane is in the mask.
#[inline(always)]
pub(crate) fn lane_mask(mask: u32, lane: usize) -> u32 {
    u32::from(mask & BITS[lane] != 0).wrapping_neg()
}

/// Gives the `active` lanes their `value`.
#[inline(always)]
pub(crate) fn merge(half: &mut Half, active: u32, value: impl Fn(usize) -> u32) {
    for (lane, register) in half.iter_mut().enumerate() {
        *register ^= (*register ^ value(lane)) & lane_mask(active, lane);
    }
}
