// Matrix instructions and what feeds them. With `v0` as a factor, a lane's number shows where its elements go.

case an MFMA sums along k across lanes, and gives each element the constant
on gfx90a gfx942
  v_cvt_f32_u32 v1, v0
  v_mov_b32 v2, 2.0
  s_nop 1
  v_mfma_f32_16x16x4f32 v[4:7], v1, v2, 1.0
  s_nop 10
  v_readlane_b32 s4, v5, 16 ; s4=43690000

case blocks share one A, and lanes read another's B
on gfx90a gfx942
  v_mov_b32 v1, v0
  s_nop 1
  v_mfma_i32_4x4x4i8 v[4:7], v1, v1, 0 cbsz:2 abid:3 blgp:7
  s_nop 4
  v_readlane_b32 s4, v6, 1 ; s4=2ae

case a broadcast among more blocks than there are
on gfx90a
fault has no meaning
+ v_mfma_f32_16x16x1f32 v[0:15], a0, a1, 0 cbsz:2
- v_mfma_f32_16x16x1f32 v[0:15], a0, a1, 0 cbsz:3

case an f64 MFMA negates
on gfx942
  v_cvt_f64_u32 v[2:3], 3
  s_nop 1
  v_mfma_f64_4x4x4f64 v[4:5], v[2:3], v[2:3], 4.0 neg:[1,0,0] ; v5=[c0400000]

case factors of six and of four bits
on gfx950
  v_mov_b32 v2, 0x08208208
  v_mov_b32 v3, 0x82082082
  v_mov_b32 v4, 0x20820820
  v_mov_b32 v5, v2
  v_mov_b32 v6, v3
  v_mov_b32 v7, v4
  v_mov_b32 v8, 0x77777777
  v_mov_b32 v9, v8
  v_mov_b32 v10, v8
  v_mov_b32 v11, 0xffffffff
  s_nop 1
  v_mfma_f32_16x16x128_f8f6f4 a[0:3], v[2:7], v[8:11], 0 cbsz:2 blgp:4 ; a3=[43c00000]

case a WMMA on integers takes signs and saturates
on gfx1201
  v_mov_b32 v1, -1
  v_wmma_i32_16x16x16_iu4 v[8:15], v1, v1, 0 neg_lo:[1,0,0] ; v8=[ffffff10]
  v_mov_b32 v8, 0x80000001
  v_wmma_i32_16x16x16_iu4 v[8:15], v1, v1, v[8:15] neg_lo:[1,0,0] clamp ; v8=[80000000]

case a WMMA negates odd elements, and writes one half
on gfx1100/64
  v_mov_b32 v0, 0x40003c00
  v_mov_b32 v1, v0
  v_mov_b32 v2, v0
  v_mov_b32 v3, v0
  v_mov_b32 v4, v0
  v_mov_b32 v5, v0
  v_mov_b32 v6, v0
  v_mov_b32 v7, v0
  v_mov_b32 v8, 0x3c001234
  v_wmma_f16_16x16x16_f16 v[8:11], v[0:7], v[0:7], v[8:11] op_sel:[0,0,1] neg_hi:[1,0,0] ; v8=[cdc01234]

case gfx942's 8-bit floats
on gfx942
  v_mov_b32 v1, 0x807f4000
  v_cvt_f32_fp8_sdwa v2, v1 src0_sel:BYTE_1 ; v2=[3f800000]
  v_cvt_pk_f32_fp8_sdwa v[2:3], v1 src0_sel:WORD_1 ; v2=[43700000] v3=[7fc00000]
  v_mov_b32 v2, 0x43780000
  v_cvt_pk_fp8_f32 v1, v2, -0.5 op_sel:[0,0,1] ; v1=[b8804000]

case the standard's 8-bit floats
on gfx950 gfx1201
  v_mov_b32 v1, 0x7e
  v_cvt_f32_fp8 v2, v1 ; v2=[43e00000]
  v_mov_b32 v2, 0x3f880000
  v_mov_b32 v3, 0xc3e88000
  v_cvt_pk_fp8_f32 v1, v2, v3 ; v1=[ff38]
  v_mov_b32 v3, 0x47700000
  v_cvt_pk_bf8_f32 v1, v3, 0 ; v1=[7c]
  v_cvt_sr_fp8_f32 v1, v2, -1 ; v1=[39]
  v_cvt_sr_fp8_f32 v1, v2, 0 ; v1=[38]

case bytes of 8-bit floats on gfx12
on gfx1201
  v_mov_b32 v1, 0x48444038
  v_cvt_f32_fp8_e64 v2, v1 byte_sel:1 ; v2=[40000000]
  v_dot4_f32_fp8_fp8 v2, v1, v1, 1.0 ; v2=[41f80000]

case scaled conversions
on gfx950
  v_mov_b32 v1, 0x4038f200
  v_cvt_scalef32_pk_f16_fp8 v2, v1, 4.0 op_sel:[1,0,0] ; v2=[48004400]
  v_cvt_scalef32_pk_bf16_fp4 v3, v1, 0.5 op_sel:[1,0,0] ; v3=[c0403f00]
  v_cvt_scalef32_pk_fp8_f16 v1, v2, 2.0 ; v1=[40384840]

case rows change places
on gfx950
fault v_permlane reads a VGPR
  v_mov_b32 v1, v0
  v_or_b32 v2, 64, v0
+ s_nop 1
- s_nop 0
  v_permlane16_swap_b32 v1, v2
  s_nop 1
  v_readlane_b32 s4, v1, 49 ; s4=61
  v_readlane_b32 s4, v2, 1 ; s4=11
  v_permlane32_swap_b32 v1, v2
  s_nop 0
  v_readlane_b32 s4, v1, 33 ; s4=11

case a load into LDS is waited for, and comes back transposed
on gfx950
fault before a wait for the load into it
  v_and_b32 v1, 63, v0
  v_lshlrev_b32 v2, 4, v1
  v_lshlrev_b32 v1, 3, v1
  s_mov_b32 m0, 0
  s_nop 0
  global_load_lds_dwordx4 v2, s[2:3]
+ s_waitcnt vmcnt(0)
- s_waitcnt lgkmcnt(0)
  ds_read_b64_tr_b16 v[4:5], v1
  ds_read_b64_tr_b8 v[6:7], v1
  s_waitcnt lgkmcnt(0)
  v_readlane_b32 s4, v5, 5 ; s4=6b6a4b4a
  v_readlane_b32 s4, v6, 25 ; s4=b9a99989

case another wave's load into LDS crosses the barrier
on gfx90a gfx1030
fault did not wait for before the barrier
  v_lshlrev_b32 v1, 2, v0
  s_nop 0
  v_readfirstlane_b32 s4, v1
  s_mov_b32 m0, s4
  s_nop 4
  global_load_dword v1, s[2:3] offset:4 lds
+ s_waitcnt vmcnt(0)
  s_barrier
- s_waitcnt vmcnt(0)
  v_mov_b32 v2, 8
  ds_read_b32 v2, v2 ; v2=[b0a0908]

case a load into LDS reads a fresh M0
on gfx942
fault M0 is used
  s_mov_b32 m0, 0
+ s_nop 0
  global_load_lds_ubyte v0, s[2:3]

case a transposing load from global memory needs all lanes
on gfx1201
fault every lane
  v_lshlrev_b32 v1, 4, v0
- s_mov_b32 exec_lo, 1
  global_load_tr_b128 v[4:7], v1, s[2:3]
  s_wait_loadcnt 0
  v_readlane_b32 s4, v7, 9 ; s4=f3f2e3e2

case an MFMA reads a fresh VGPR
on gfx908 gfx90a gfx942
fault an MFMA reads a
  v_mov_b32 v1, 0
+ s_nop 1
- s_nop 0
  v_mfma_f32_4x4x1f32 a[0:3], v1, v1, a[0:3]

case an MFMA follows v_cmpx
on gfx908 gfx942
fault write of EXEC
  v_cmpx_eq_u32 vcc, v0, v0
+ s_nop 3
- s_nop 2
  v_mfma_f32_4x4x1f32 a[0:3], v1, v1, a[0:3]

case gfx908 reads a result
on gfx908
fault result is read
  v_mfma_f32_16x16x16f16 a[0:3], v[0:1], v[0:1], a[0:3]
+ s_nop 9
- s_nop 8
  v_accvgpr_read_b32 v1, a3

case gfx90a stores a result
on gfx90a
fault result is read
  v_mfma_f32_16x16x16f16 a[0:3], v[0:1], v[0:1], 0
  v_mfma_f32_16x16x16f16 a[0:3], v[0:1], v[0:1], a[0:3]
+ s_nop 10
- s_nop 9
  global_store_byte v0, a1, s[2:3]

case gfx942 overwrites a result
on gfx942
fault result is overwritten
  v_mfma_f32_16x16x16_f16 v[4:7], v[0:1], v[0:1], 0
+ s_nop 6
- s_nop 5
  v_mov_b32 v7, 0

case gfx950 multiplies a result
on gfx950
fault is a factor
  v_mfma_f32_16x16x32_f16 v[4:7], v[0:3], v[0:3], 0
+ s_nop 7
- s_nop 6
  v_mfma_f32_16x16x32_f16 v[8:11], v[0:3], v[4:7], 0

case an addend overlaps a result
on gfx942
fault in the addend
  v_mfma_f32_16x16x16_f16 v[4:7], v[0:1], v[0:1], 0
+ s_nop 4
- s_nop 3
  v_mfma_f32_16x16x16_f16 v[12:15], v[0:1], v[0:1], v[6:9]

case an addend is overwritten
on gfx942
fault addend is overwritten
  v_mfma_f32_16x16x16_f16 v[4:7], v[0:1], v[0:1], v[8:11]
+ s_nop 2
- s_nop 1
  v_mov_b32 v8, 0

case an f64 multiply-add follows an f64 MFMA
on gfx90a gfx942
fault follows an f64 MFMA
  v_mfma_f64_4x4x4f64 v[4:5], v[0:1], v[0:1], 0
+ s_nop 1
- s_nop 0
  v_fma_f64 v[8:9], v[0:1], v[0:1], v[0:1]

case an f64 MFMA hides a result from a store
on gfx90a
fault only an f64 MFMA
  v_mov_b32 v8, 0
  v_mfma_f64_4x4x4f64 v[4:5], v[0:1], v[0:1], 0
+ s_nop 0
  global_store_byte v0, v8, s[2:3]

case an MFMA adds to a dot product
on gfx942
fault uses a dot product's result
  v_dot4_i32_i8 v4, v0, v0, v0
+ s_nop 2
- s_nop 1
  v_mfma_i32_4x4x4i8 v[4:7], v0, v0, v[4:7]

case a WMMA multiplies the last one's result
on gfx1201/64
fault fixWMMAHazards
  v_wmma_i32_16x16x16_iu8 v[4:7], v0, v0, 0
+ v_nop
- s_nop 7
  v_wmma_i32_16x16x16_iu8 v[8:11], v0, v4, 0

case a WMMA overwrites its factor
on gfx1201/64
fault has yet to read
+ v_wmma_i32_16x16x16_iu8 v[4:7], v0, v8, 0
- v_wmma_i32_16x16x16_iu8 v[4:7], v0, v7, 0
