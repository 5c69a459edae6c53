// Results worked out from the ISA manuals, chiefly where families differ or compiled kernels seldom go.

case a 16-bit result zeroes the high half
on gfx803 gfx906 gfx942
  v_mov_b32 v1, -1
  v_add_f16_e64 v1, 1.0, 2.0 ; v1=[4200]

case from gfx10 it keeps it
on gfx1010 gfx1030
  v_mov_b32 v1, -1
  v_add_f16_e64 v1, 1.0, 2.0 ; v1=[ffff4200]

case gfx9 keeps it in the newer encodings
on gfx906
  v_mov_b32 v1, -1
  v_fma_f16 v1, 2.0, 2.0, 1.0 ; v1=[ffff4500]
  v_fma_f16 v1, 2.0, 2.0, 2.0 op_sel:[0,0,0,1] ; v1=[46004500]
  v_fma_legacy_f16 v1, 2.0, 2.0, 1.0 ; v1=[4500]

case halves of registers
on gfx1201
  v_mov_b32 v1, 0x40003c00
  v_sub_f16 v1.h, v1.l, v1.h ; v1=[bc003c00]
  v_fmac_f16 v1.h, 4.0, v1.l ; v1=[42003c00]

case a load of half a register keeps the other
on gfx900 gfx906:sramecc- gfx1100
  v_mov_b32 v1, -1
  v_mov_b32 v2, 2
  global_load_short_d16_hi v1, v2, s[2:3] ; v1=[302ffff]

case unless the registers have error correction
on gfx906 gfx942:sramecc+
  v_mov_b32 v1, -1
  v_mov_b32 v2, 2
  global_load_short_d16_hi v1, v2, s[2:3] ; v1=[3020000]

case SDWA
on gfx803 gfx1030
  v_mov_b32 v1, 0x1180f344
  v_mov_b32_sdwa v2, sext(v1) src0_sel:BYTE_1 ; v2=[fffffff3]
  v_mov_b32_sdwa v2, v1 dst_sel:BYTE_2 dst_unused:UNUSED_PRESERVE src0_sel:BYTE_3 ; v2=[ff11fff3]
  v_mov_b32_sdwa v2, v1 dst_sel:BYTE_1 dst_unused:UNUSED_SEXT src0_sel:BYTE_2 ; v2=[ffff8000]
  v_or_b32_sdwa v2, v1, v1 dst_sel:WORD_1 dst_unused:UNUSED_PAD src0_sel:WORD_1 src1_sel:BYTE_0 ; v2=[11c40000]

case packed halves
on gfx906 gfx1100
  v_mov_b32 v1, 0x40003c00
  v_pk_add_f16 v2, v1, 1.0 ; v2=[40004000]
  v_pk_add_f16 v2, v1, 1.0 op_sel_hi:[1,0] ; v2=[42004000]
  v_pk_mul_f16 v2, v1, v1 op_sel:[1,1] op_sel_hi:[0,1] neg_hi:[1,0] ; v2=[c0004400]
  v_pk_add_i16 v2, v1, v1 clamp ; v2=[7fff7800]
  v_pk_sub_u16 v2, 0, v1 clamp ; v2=[0]
  v_fma_mix_f32 v2, v1, -v1, 4.0 op_sel:[1,0,0] op_sel_hi:[1,1,0] ; v2=[40000000]
  v_fma_mixhi_f16 v1, -1.0, 0, 0 ; v1=[3c00]
  v_dot2_f32_f16 v2, v1, v1, 1.0 ; v2=[40000000]

case packed singles
on gfx90a
  v_mov_b32 v2, 1.0
  v_mov_b32 v3, 2.0
  v_pk_mul_f32 v[4:5], v[2:3], 4.0 op_sel:[1,0] op_sel_hi:[0,0] ; v4=[41000000] v5=[40800000]
  v_pk_mov_b32 v[4:5], v[2:3], v[2:3] op_sel:[1,0] ; v4=[40000000] v5=[3f800000]

case denormals follow the mode, except in v_mad and the approximations
on gfx803 gfx906
  v_mov_b32 v1, 0x400000
  v_fma_f32 v2, v1, 1.0, v1 ; v2=[800000]
  v_mad_f32 v2, v1, 1.0, v1 ; v2=[0]
  v_rcp_f32 v2, v1 ; v2=[7f800000]
  s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), 0
  v_add_f32 v2, v1, v1 ; v2=[0]

case the output modifier needs IEEE mode off and denormals flushed
on gfx906
  v_add_f32_e64 v1, 1.0, 1.0 mul:2 ; v1=[40000000]
  s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 6), 0x1c
  v_add_f32_e64 v1, 1.0, 1.0 mul:2 ; v1=[40800000]
  v_add_f32_e64 v1, -|v1|, 1.0 clamp ; v1=[0]

case a signalling NaN wins in IEEE mode
on gfx906 gfx1100
  v_mov_b32 v1, 0x7f800001
  v_max_f32 v2, 1.0, v1 ; v2=[7fc00001]

case but not on gfx12
on gfx1201
  v_mov_b32 v1, 0x7f800001
  v_max_num_f32 v2, 1.0, v1 ; v2=[3f800000]
  v_maximum_f32 v2, 1.0, v1 ; v2=[7fc00001]

case conversions follow the rounding mode
on gfx1030
fault another mode than to nearest
  v_mov_b32 v2, 0
  s_round_mode 5
  v_cvt_f16_f32 v2, 0x3f800001 ; v2=[3c01]
- v_add_f32 v2, 1.0, v2

case integers
on gfx1030
  v_mov_b32 v1, 0x80ff1234
  v_perm_b32 v2, v1, 0, 0x0b0c0d07 ; v2=[ff00ff80]
  v_bfe_i32 v2, v1, 28, 8 ; v2=[fffffff8]
  v_mul_hi_i32_i24 v2, 64, v1 ; v2=[ffffffff]
  v_ffbh_i32 v2, v1 ; v2=[1]
  v_add_nc_i32 v2, v1, v1 clamp ; v2=[80000000]
  v_sub_co_u32 v2, s4, v0, 3 ; s4=7
  v_mad_u64_u32 v[2:3], s4, v1, 2, -1 ; s4=ffffffff v2=[1fe2467] v3=[1]
  v_mbcnt_lo_u32_b32 v2, 5, 0 ; v2=[0 1 1 2 2
  v_cvt_u32_f32 v2, -1.0 ; v2=[0]

case scalars
on gfx906 gfx1100
  s_mov_b32 s4, 0x80ff1234
  s_bfe_i32 s5, s4, 0x80010 ; s5=ffffffff
  s_lshl2_add_u32 s5, s4, 1 ; s5=3fc48d1
  s_addc_u32 s5, 0, 0 ; s5=1
  s_ashr_i64 s[6:7], -16, 34 ; s6=ffffffff s7=ffffffff
  s_cmpk_lt_u32 s5, 0x8000
  s_cselect_b32 s6, 7, 8 ; s6=7
  s_mov_b32 m0, 1
  s_nop 0
  s_movrels_b32 s8, s5 ; s8=7

case scalar floats
on gfx1150 gfx1201
  s_mul_f32 s4, 2.0, 4.0 ; s4=41000000
  s_cvt_f16_f32 s5, s4 ; s5=4800
  s_cmp_lt_f16 s5, 1.0
  s_cselect_b32 s6, 7, 8 ; s6=8

case VGPRs by index
on gfx906
  v_mov_b32 v5, 9
  s_set_gpr_idx_on 3, gpr_idx(SRC0)
  v_mov_b32 v1, v2 ; v1=[9]
  s_set_gpr_idx_off

case DPP leaves a lane without a source alone, or gives it zero
on gfx803 gfx1100
  v_mov_b32 v1, 9
  s_nop 1
  v_mov_b32_dpp v1, v0 row_shr:2 ; v1=[9 9 0 1 2 3 4 5 6 7 8 9 a b c d 9 9 10
  v_or_b32_dpp v2, v0, v0 row_shl:14 bound_ctrl:1 ; v2=[e f 2 3
  v_mov_b32_dpp v2, v0 quad_perm:[3,2,0,0] bank_mask:2 ; v2=[e f 2 3 7 6 4 4 8
  s_mov_b32 exec_lo, 5
  s_mov_b32 exec_hi, 0
  v_mov_b32_dpp v1, v0 row_ror:2 ; v1=[9 0]

case DPP across rows
on gfx906
  v_mov_b32 v1, 0
  s_nop 1
  v_mov_b32_dpp v1, v0 row_bcast:15 row_mask:0xa ; v1=[0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 f f
  v_mov_b32_dpp v2, v0 wave_ror:1 ; v2=[3f 0 1

case permutes on the VALU
on gfx1100/64
  v_mov_b32_dpp v1, v0 dpp8:[7,0,1,2,3,4,5,6] ; v1=[7 0 1 2 3 4 5 6 f 8
  v_permlane16_b32 v1, v0, 0x21, 0 ; v1=[1 2 0 0
  v_permlane64_b32 v1, v0 ; v1=[20 21
  v_writelane_b32 v1, 7, 1 ; v1=[20 7 22
  v_swap_b32 v1, v0 ; v1=[0 1 2

case ds_bpermute reaches across the wave
on gfx803 gfx1201/64
  v_mov_b32 v1, 0x84
  ds_bpermute_b32 v2, v1, v0 ; v2=[21]
  ds_swizzle_b32 v3, v0 offset:swizzle(SWAP, 2) ; v3=[2 3 0 1 6

case or only across each half
on gfx1030/64 gfx1100/64
  v_mov_b32 v1, 0x84
  ds_bpermute_b32 v2, v1, v0 ; v2=[1 1

case both halves of a pair read before either writes
on gfx1100 gfx1201
  v_dual_mov_b32 v1, 1 :: v_dual_mov_b32 v2, 2
  v_dual_mov_b32 v1, v2 :: v_dual_add_nc_u32 v2, 4, v1 ; v1=[2] v2=[5]

case atomics take the lanes in order
on gfx906 gfx1100
  v_mov_b32 v1, 0
  v_mov_b32 v2, 2
  ds_write_b32 v1, v1
  ds_inc_rtn_u32 v3, v1, v2 ; v3=[0 1 2 0 1
  v_mov_b32 v4, 7
  v_mov_b32 v5, 0x3020100
  global_atomic_cmpswap v6, v1, v[4:5], s[2:3] glc ; v6=[3020100 7 7

case f16 overflow saturates on request, and true infinities stay
on gfx906
  s_setreg_imm32_b32 hwreg(HW_REG_MODE, 23, 1), 1
  v_cvt_f16_f32 v1, 0xc9742400 ; v1=[fbff]
  v_cvt_f16_f32 v2, 0x7f800000 ; v2=[7c00]
  v_mul_f16 v3, v1, v1 ; v3=[7bff]
  v_add_f16 v3, v1, v2 ; v3=[7c00]
  v_rcp_f16 v3, 0 ; v3=[7c00]
  v_lshl_or_b32 v4, v2, 16, v1
  v_pk_add_f16 v3, v4, v4 ; v3=[7c00fbff]
