//! Matrix instructions. A product reads `[m, n, k, blocks], [A, B, C]`.
//!
//! These rows come just before those of `vector`, whose first format is `Vop3p`.

macro_rules! rows {
    ([$next:path $(, $later:path)*] $($earlier:tt)*) => { $next! { [$($later),*] $($earlier)*
        Vop3p {
            v_mfma_f32_32x32x1_2b_f32 (B1024 = B32, B32, B1024) [NO_DPP] Matrix(product([32, 32, 1, 2], [E::F32, E::F32, E::F32])) { Gfx908: 0x40 v_mfma_f32_32x32x1f32, Gfx942: 0x40, Gfx1010: ABSENT }
            v_mfma_f32_16x16x1_4b_f32 (B512 = B32, B32, B512) [NO_DPP] Matrix(product([16, 16, 1, 4], [E::F32, E::F32, E::F32])) { Gfx908: 0x41 v_mfma_f32_16x16x1f32, Gfx942: 0x41, Gfx1010: ABSENT }
            v_mfma_f32_4x4x1_16b_f32 (B128 = B32, B32, B128) [NO_DPP] Matrix(product([4, 4, 1, 16], [E::F32, E::F32, E::F32])) { Gfx908: 0x42 v_mfma_f32_4x4x1f32, Gfx942: 0x42, Gfx1010: ABSENT }
            v_mfma_f32_32x32x2_f32 (B512 = B32, B32, B512) [NO_DPP] Matrix(product([32, 32, 2, 1], [E::F32, E::F32, E::F32])) { Gfx908: 0x44 v_mfma_f32_32x32x2f32, Gfx942: 0x44, Gfx1010: ABSENT }
            v_mfma_f32_16x16x4_f32 (B128 = B32, B32, B128) [NO_DPP] Matrix(product([16, 16, 4, 1], [E::F32, E::F32, E::F32])) { Gfx908: 0x45 v_mfma_f32_16x16x4f32, Gfx942: 0x45, Gfx1010: ABSENT }
            v_mfma_f32_32x32x4_2b_f16 (B1024 = B64, B64, B1024) [NO_DPP] Matrix(product([32, 32, 4, 2], [E::F16, E::F16, E::F32])) { Gfx908: 0x48 v_mfma_f32_32x32x4f16, Gfx942: 0x48, Gfx1010: ABSENT }
            v_mfma_f32_16x16x4_4b_f16 (B512 = B64, B64, B512) [NO_DPP] Matrix(product([16, 16, 4, 4], [E::F16, E::F16, E::F32])) { Gfx908: 0x49 v_mfma_f32_16x16x4f16, Gfx942: 0x49, Gfx1010: ABSENT }
            v_mfma_f32_4x4x4_16b_f16 (B128 = B64, B64, B128) [NO_DPP] Matrix(product([4, 4, 4, 16], [E::F16, E::F16, E::F32])) { Gfx908: 0x4a v_mfma_f32_4x4x4f16, Gfx942: 0x4a, Gfx1010: ABSENT }
            v_mfma_f32_32x32x8_f16 (B512 = B64, B64, B512) [NO_DPP] Matrix(product([32, 32, 8, 1], [E::F16, E::F16, E::F32])) { Gfx908: 0x4c v_mfma_f32_32x32x8f16, Gfx942: 0x4c, Gfx1010: ABSENT }
            v_mfma_f32_16x16x16_f16 (B128 = B64, B64, B128) [NO_DPP] Matrix(product([16, 16, 16, 1], [E::F16, E::F16, E::F32])) { Gfx908: 0x4d v_mfma_f32_16x16x16f16, Gfx942: 0x4d, Gfx1010: ABSENT }
            v_mfma_i32_32x32x4_2b_i8 (B1024 = B32, B32, B1024) [NO_DPP] Matrix(product([32, 32, 4, 2], [E::I8, E::I8, E::I32])) { Gfx908: 0x50 v_mfma_i32_32x32x4i8, Gfx942: 0x50, Gfx1010: ABSENT }
            v_mfma_i32_16x16x4_4b_i8 (B512 = B32, B32, B512) [NO_DPP] Matrix(product([16, 16, 4, 4], [E::I8, E::I8, E::I32])) { Gfx908: 0x51 v_mfma_i32_16x16x4i8, Gfx942: 0x51, Gfx1010: ABSENT }
            v_mfma_i32_4x4x4_16b_i8 (B128 = B32, B32, B128) [NO_DPP] Matrix(product([4, 4, 4, 16], [E::I8, E::I8, E::I32])) { Gfx908: 0x52 v_mfma_i32_4x4x4i8, Gfx942: 0x52, Gfx1010: ABSENT }
            v_mfma_i32_32x32x8i8 (B512 = B32, B32, B512) [NO_DPP] Matrix(product([32, 32, 8, 1], [E::I8, E::I8, E::I32])) { Gfx908: 0x54, Gfx942: ABSENT }
            v_mfma_i32_16x16x16i8 (B128 = B32, B32, B128) [NO_DPP] Matrix(product([16, 16, 16, 1], [E::I8, E::I8, E::I32])) { Gfx908: 0x55, Gfx942: ABSENT }
            v_mfma_f32_32x32x2bf16 (B1024 = B32, B32, B1024) [NO_DPP] Matrix(product([32, 32, 2, 2], [E::Bf16, E::Bf16, E::F32])) { Gfx908: 0x68, Gfx942: ABSENT }
            v_mfma_f32_16x16x2bf16 (B512 = B32, B32, B512) [NO_DPP] Matrix(product([16, 16, 2, 4], [E::Bf16, E::Bf16, E::F32])) { Gfx908: 0x69, Gfx942: ABSENT }
            v_mfma_f32_4x4x2bf16 (B128 = B32, B32, B128) [NO_DPP] Matrix(product([4, 4, 2, 16], [E::Bf16, E::Bf16, E::F32])) { Gfx908: 0x6b, Gfx942: ABSENT }
            v_mfma_f32_32x32x4bf16 (B512 = B32, B32, B512) [NO_DPP] Matrix(product([32, 32, 4, 1], [E::Bf16, E::Bf16, E::F32])) { Gfx908: 0x6c, Gfx942: ABSENT }
            v_mfma_f32_16x16x8bf16 (B128 = B32, B32, B128) [NO_DPP] Matrix(product([16, 16, 8, 1], [E::Bf16, E::Bf16, E::F32])) { Gfx908: 0x6d, Gfx942: ABSENT }
            v_mfma_f32_32x32x4_2b_bf16 (B1024 = B64, B64, B1024) [NO_DPP] Matrix(product([32, 32, 4, 2], [E::Bf16, E::Bf16, E::F32])) { Gfx90a: 0x63 v_mfma_f32_32x32x4bf16_1k, Gfx942: 0x5d, Gfx1010: ABSENT }
            v_mfma_f32_16x16x4_4b_bf16 (B512 = B64, B64, B512) [NO_DPP] Matrix(product([16, 16, 4, 4], [E::Bf16, E::Bf16, E::F32])) { Gfx90a: 0x64 v_mfma_f32_16x16x4bf16_1k, Gfx942: 0x5e, Gfx1010: ABSENT }
            v_mfma_f32_4x4x4_16b_bf16 (B128 = B64, B64, B128) [NO_DPP] Matrix(product([4, 4, 4, 16], [E::Bf16, E::Bf16, E::F32])) { Gfx90a: 0x65 v_mfma_f32_4x4x4bf16_1k, Gfx942: 0x5f, Gfx1010: ABSENT }
            v_mfma_f32_32x32x8_bf16 (B512 = B64, B64, B512) [NO_DPP] Matrix(product([32, 32, 8, 1], [E::Bf16, E::Bf16, E::F32])) { Gfx90a: 0x66 v_mfma_f32_32x32x8bf16_1k, Gfx942: 0x60, Gfx1010: ABSENT }
            v_mfma_f32_16x16x16_bf16 (B128 = B64, B64, B128) [NO_DPP] Matrix(product([16, 16, 16, 1], [E::Bf16, E::Bf16, E::F32])) { Gfx90a: 0x67 v_mfma_f32_16x16x16bf16_1k, Gfx942: 0x61, Gfx1010: ABSENT }
            v_mfma_f64_16x16x4_f64 (B256 = B64, B64, B256) [NO_DPP] Matrix(product([16, 16, 4, 1], [E::F64, E::F64, E::F64])) { Gfx90a: 0x6e v_mfma_f64_16x16x4f64, Gfx942: 0x6e, Gfx1010: ABSENT }
            v_mfma_f64_4x4x4_4b_f64 (B64 = B64, B64, B64) [NO_DPP] Matrix(product([4, 4, 4, 4], [E::F64, E::F64, E::F64])) { Gfx90a: 0x6f v_mfma_f64_4x4x4f64, Gfx942: 0x6f, Gfx1010: ABSENT }
            v_mfma_f32_16x16x8_xf32 (B128 = B64, B64, B128) [NO_DPP] Matrix(product([16, 16, 8, 1], [E::Xf32, E::Xf32, E::F32])) { Gfx942: 0x3e, Gfx950: ABSENT }
            v_mfma_f32_32x32x4_xf32 (B512 = B64, B64, B512) [NO_DPP] Matrix(product([32, 32, 4, 1], [E::Xf32, E::Xf32, E::F32])) { Gfx942: 0x3f, Gfx950: ABSENT }
            v_mfma_i32_32x32x16_i8 (B512 = B64, B64, B512) [NO_DPP] Matrix(product([32, 32, 16, 1], [E::I8, E::I8, E::I32])) { Gfx942: 0x56, Gfx1010: ABSENT }
            v_mfma_i32_16x16x32_i8 (B128 = B64, B64, B128) [NO_DPP] Matrix(product([16, 16, 32, 1], [E::I8, E::I8, E::I32])) { Gfx942: 0x57, Gfx1010: ABSENT }
            v_mfma_f32_16x16x32_bf8_bf8 (B128 = B64, B64, B128) [NO_DPP] Matrix(product([16, 16, 32, 1], [E::Bf8, E::Bf8, E::F32])) { Gfx942: 0x70, Gfx1010: ABSENT }
            v_mfma_f32_16x16x32_bf8_fp8 (B128 = B64, B64, B128) [NO_DPP] Matrix(product([16, 16, 32, 1], [E::Bf8, E::Fp8, E::F32])) { Gfx942: 0x71, Gfx1010: ABSENT }
            v_mfma_f32_16x16x32_fp8_bf8 (B128 = B64, B64, B128) [NO_DPP] Matrix(product([16, 16, 32, 1], [E::Fp8, E::Bf8, E::F32])) { Gfx942: 0x72, Gfx1010: ABSENT }
            v_mfma_f32_16x16x32_fp8_fp8 (B128 = B64, B64, B128) [NO_DPP] Matrix(product([16, 16, 32, 1], [E::Fp8, E::Fp8, E::F32])) { Gfx942: 0x73, Gfx1010: ABSENT }
            v_mfma_f32_32x32x16_bf8_bf8 (B512 = B64, B64, B512) [NO_DPP] Matrix(product([32, 32, 16, 1], [E::Bf8, E::Bf8, E::F32])) { Gfx942: 0x74, Gfx1010: ABSENT }
            v_mfma_f32_32x32x16_bf8_fp8 (B512 = B64, B64, B512) [NO_DPP] Matrix(product([32, 32, 16, 1], [E::Bf8, E::Fp8, E::F32])) { Gfx942: 0x75, Gfx1010: ABSENT }
            v_mfma_f32_32x32x16_fp8_bf8 (B512 = B64, B64, B512) [NO_DPP] Matrix(product([32, 32, 16, 1], [E::Fp8, E::Bf8, E::F32])) { Gfx942: 0x76, Gfx1010: ABSENT }
            v_mfma_f32_32x32x16_fp8_fp8 (B512 = B64, B64, B512) [NO_DPP] Matrix(product([32, 32, 16, 1], [E::Fp8, E::Fp8, E::F32])) { Gfx942: 0x77, Gfx1010: ABSENT }
            v_mfma_f32_16x16x128_f8f6f4 (B128 = Varies, Varies, B128) [NO_DPP] Matrix(product([16, 16, 128, 1], [E::F8F6F4, E::F8F6F4, E::F32])) { Gfx950: 0x2d, Gfx1010: ABSENT }
            v_mfma_f32_32x32x64_f8f6f4 (B512 = Varies, Varies, B512) [NO_DPP] Matrix(product([32, 32, 64, 1], [E::F8F6F4, E::F8F6F4, E::F32])) { Gfx950: 0x2e, Gfx1010: ABSENT }
            v_mfma_f32_16x16x32_bf16 (B128 = B128, B128, B128) [NO_DPP] Matrix(product([16, 16, 32, 1], [E::Bf16, E::Bf16, E::F32])) { Gfx950: 0x35, Gfx1010: ABSENT }
            v_mfma_i32_16x16x64_i8 (B128 = B128, B128, B128) [NO_DPP] Matrix(product([16, 16, 64, 1], [E::I8, E::I8, E::I32])) { Gfx950: 0x36, Gfx1010: ABSENT }
            v_mfma_f32_32x32x16_bf16 (B512 = B128, B128, B512) [NO_DPP] Matrix(product([32, 32, 16, 1], [E::Bf16, E::Bf16, E::F32])) { Gfx950: 0x37, Gfx1010: ABSENT }
            v_mfma_i32_32x32x32_i8 (B512 = B128, B128, B512) [NO_DPP] Matrix(product([32, 32, 32, 1], [E::I8, E::I8, E::I32])) { Gfx950: 0x38, Gfx1010: ABSENT }
            v_mfma_f32_16x16x32_f16 (B128 = B128, B128, B128) [NO_DPP] Matrix(product([16, 16, 32, 1], [E::F16, E::F16, E::F32])) { Gfx950: 0x54, Gfx1010: ABSENT }
            v_mfma_f32_32x32x16_f16 (B512 = B128, B128, B512) [NO_DPP] Matrix(product([32, 32, 16, 1], [E::F16, E::F16, E::F32])) { Gfx950: 0x55, Gfx1010: ABSENT }
            v_wmma_f32_16x16x16_f16 (Varies = Varies, Varies, Varies) [NO_DPP] Matrix(product([16, 16, 16, 1], [E::F16, E::F16, E::F32])) { Gfx1100: 0x40 }
            v_wmma_f32_16x16x16_bf16 (Varies = Varies, Varies, Varies) [NO_DPP] Matrix(product([16, 16, 16, 1], [E::Bf16, E::Bf16, E::F32])) { Gfx1100: 0x41 }
            v_wmma_f16_16x16x16_f16 (Varies = Varies, Varies, Varies) [NO_DPP] Matrix(product([16, 16, 16, 1], [E::F16, E::F16, E::F16])) { Gfx1100: 0x42 }
            v_wmma_bf16_16x16x16_bf16 (Varies = Varies, Varies, Varies) [NO_DPP] Matrix(product([16, 16, 16, 1], [E::Bf16, E::Bf16, E::Bf16])) { Gfx1100: 0x43 }
            v_wmma_i32_16x16x16_iu8 (Varies = Varies, Varies, Varies) [NO_DPP CLAMP] Matrix(product([16, 16, 16, 1], [E::I8, E::I8, E::I32])) { Gfx1100: 0x44 }
            v_wmma_i32_16x16x16_iu4 (Varies = Varies, Varies, Varies) [NO_DPP CLAMP] Matrix(product([16, 16, 16, 1], [E::I4, E::I4, E::I32])) { Gfx1100: 0x45 }
            v_wmma_f32_16x16x16_fp8_fp8 (Varies = Varies, Varies, Varies) [NO_DPP] Matrix(product([16, 16, 16, 1], [E::Fp8, E::Fp8, E::F32])) { Gfx1200: 0x46 }
            v_wmma_f32_16x16x16_fp8_bf8 (Varies = Varies, Varies, Varies) [NO_DPP] Matrix(product([16, 16, 16, 1], [E::Fp8, E::Bf8, E::F32])) { Gfx1200: 0x47 }
            v_wmma_f32_16x16x16_bf8_fp8 (Varies = Varies, Varies, Varies) [NO_DPP] Matrix(product([16, 16, 16, 1], [E::Bf8, E::Fp8, E::F32])) { Gfx1200: 0x48 }
            v_wmma_f32_16x16x16_bf8_bf8 (Varies = Varies, Varies, Varies) [NO_DPP] Matrix(product([16, 16, 16, 1], [E::Bf8, E::Bf8, E::F32])) { Gfx1200: 0x49 }
            v_wmma_i32_16x16x32_iu4 (Varies = Varies, Varies, Varies) [NO_DPP CLAMP] Matrix(product([16, 16, 32, 1], [E::I4, E::I4, E::I32])) { Gfx1200: 0x4a }
        }
    }};
}

pub(super) use rows;
