//! Conversions to and from floats of at most eight bits. These rows follow those of `vector`, in its last format.

macro_rules! rows {
    ([$next:path $(, $later:path)*] $($earlier:tt)*) => { $next! { [$($later),*] $($earlier)*
        Vop {
            v_cvt_f32_fp8 (F32 = B32) [CONVERTS] Convert(converts(1, E::Fp8, E::F32)) { Gfx942: 0x194, Gfx1010: ABSENT, Gfx1200: 0x1ec }
            v_cvt_pk_f32_fp8 (F32x2 = B16) [NO_DPP CONVERTS] Convert(converts(2, E::Fp8, E::F32)) { Gfx942: 0x196, Gfx1010: ABSENT, Gfx1200: 0x1ee }
            v_cvt_pk_fp8_f32 (B32 = F32, F32, B32) [TIED NO_DPP] Convert(converts(2, E::F32, E::Fp8)) { Gfx942: 0x2a2, Gfx1010: ABSENT, Gfx1200: 0x369 }
            v_cvt_sr_fp8_f32 (B32 = F32, B32, B32) [TIED NO_DPP] Convert(stochastic(E::Fp8)) { Gfx942: 0x2a4, Gfx1010: ABSENT, Gfx1200: 0x36b }
            v_cvt_f32_bf8 (F32 = B32) [CONVERTS] Convert(converts(1, E::Bf8, E::F32)) { Gfx942: 0x195, Gfx1010: ABSENT, Gfx1200: 0x1ed }
            v_cvt_pk_f32_bf8 (F32x2 = B16) [NO_DPP CONVERTS] Convert(converts(2, E::Bf8, E::F32)) { Gfx942: 0x197, Gfx1010: ABSENT, Gfx1200: 0x1ef }
            v_cvt_pk_bf8_f32 (B32 = F32, F32, B32) [TIED NO_DPP] Convert(converts(2, E::F32, E::Bf8)) { Gfx942: 0x2a3, Gfx1010: ABSENT, Gfx1200: 0x36a }
            v_cvt_sr_bf8_f32 (B32 = F32, B32, B32) [TIED NO_DPP] Convert(stochastic(E::Bf8)) { Gfx942: 0x2a5, Gfx1010: ABSENT, Gfx1200: 0x36c }
            v_cvt_scalef32_pk_fp8_f32 (B32 = F32, F32, F32, B32) [TIED NO_DPP] Convert(scaled(2, E::F32, E::Fp8)) { Gfx950: 0x235, Gfx1010: ABSENT }
            v_cvt_scalef32_pk_bf8_f32 (B32 = F32, F32, F32, B32) [TIED NO_DPP] Convert(scaled(2, E::F32, E::Bf8)) { Gfx950: 0x236, Gfx1010: ABSENT }
            v_cvt_scalef32_pk_f32_fp8 (F32x2 = B32, F32) [NO_DPP] Convert(scaled(2, E::Fp8, E::F32)) { Gfx950: 0x239, Gfx1010: ABSENT }
            v_cvt_scalef32_pk_f32_bf8 (F32x2 = B32, F32) [NO_DPP] Convert(scaled(2, E::Bf8, E::F32)) { Gfx950: 0x23a, Gfx1010: ABSENT }
            v_cvt_scalef32_f32_fp8 (F32 = B32, F32) [NO_DPP] Convert(scaled(1, E::Fp8, E::F32)) { Gfx950: 0x23b, Gfx1010: ABSENT }
            v_cvt_scalef32_f32_bf8 (F32 = B32, F32) [NO_DPP] Convert(scaled(1, E::Bf8, E::F32)) { Gfx950: 0x23c, Gfx1010: ABSENT }
            v_cvt_scalef32_pk_fp4_f32 (B32 = F32, F32, F32, B32) [TIED NO_DPP] Convert(scaled(2, E::F32, E::Fp4)) { Gfx950: 0x23d, Gfx1010: ABSENT }
            v_cvt_scalef32_pk_f32_fp4 (F32x2 = B32, F32) [NO_DPP] Convert(scaled(2, E::Fp4, E::F32)) { Gfx950: 0x23f, Gfx1010: ABSENT }
            v_cvt_scalef32_pk_fp8_f16 (B32 = F16x2, F32, B32) [TIED NO_DPP] Convert(scaled(2, E::F16, E::Fp8)) { Gfx950: 0x240, Gfx1010: ABSENT }
            v_cvt_scalef32_pk_bf8_f16 (B32 = F16x2, F32, B32) [TIED NO_DPP] Convert(scaled(2, E::F16, E::Bf8)) { Gfx950: 0x241, Gfx1010: ABSENT }
            v_cvt_scalef32_pk_fp8_bf16 (B32 = Bf16x2, F32, B32) [TIED NO_DPP] Convert(scaled(2, E::Bf16, E::Fp8)) { Gfx950: 0x244, Gfx1010: ABSENT }
            v_cvt_scalef32_pk_bf8_bf16 (B32 = Bf16x2, F32, B32) [TIED NO_DPP] Convert(scaled(2, E::Bf16, E::Bf8)) { Gfx950: 0x245, Gfx1010: ABSENT }
            v_cvt_scalef32_pk_f16_fp8 (F16x2 = B32, F32) [NO_DPP] Convert(scaled(2, E::Fp8, E::F16)) { Gfx950: 0x248, Gfx1010: ABSENT }
            v_cvt_scalef32_pk_f16_bf8 (F16x2 = B32, F32) [NO_DPP] Convert(scaled(2, E::Bf8, E::F16)) { Gfx950: 0x249, Gfx1010: ABSENT }
            v_cvt_scalef32_pk_fp4_f16 (B32 = F16x2, F32, B32) [TIED NO_DPP] Convert(scaled(2, E::F16, E::Fp4)) { Gfx950: 0x24c, Gfx1010: ABSENT }
            v_cvt_scalef32_pk_fp4_bf16 (B32 = Bf16x2, F32, B32) [TIED NO_DPP] Convert(scaled(2, E::Bf16, E::Fp4)) { Gfx950: 0x24d, Gfx1010: ABSENT }
            v_cvt_scalef32_pk_f16_fp4 (F16x2 = B32, F32) [NO_DPP] Convert(scaled(2, E::Fp4, E::F16)) { Gfx950: 0x250, Gfx1010: ABSENT }
            v_cvt_scalef32_pk_bf16_fp4 (Bf16x2 = B32, F32) [NO_DPP] Convert(scaled(2, E::Fp4, E::Bf16)) { Gfx950: 0x251, Gfx1010: ABSENT }
            v_cvt_scalef32_pk_bf16_fp8 (Bf16x2 = B32, F32) [NO_DPP] Convert(scaled(2, E::Fp8, E::Bf16)) { Gfx950: 0x269, Gfx1010: ABSENT }
            v_cvt_scalef32_pk_bf16_bf8 (Bf16x2 = B32, F32) [NO_DPP] Convert(scaled(2, E::Bf8, E::Bf16)) { Gfx950: 0x26a, Gfx1010: ABSENT }
        }
    }};
}

pub(super) use rows;
