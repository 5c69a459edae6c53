// Each hazard, with just enough in between (+) and with one wait state too few (-).

case VMEM reads an SGPR from the VALU
on gfx906 gfx942
fault checkVMEMHazards
  v_mov_b32 v1, s2
  s_nop 0
  v_readfirstlane_b32 s2, v1
+ s_nop 4
- s_nop 3
  global_load_ubyte v1, v0, s[2:3]

case a hazard holds across a branch
on gfx803 gfx90a
fault checkDivFMasHazards
  v_cmp_eq_u32 vcc, 0, v0
  s_branch 1
  s_nop 7
+ s_nop 2
- s_nop 1
  v_div_fmas_f32 v1, v0, v0, v0

case DPP reads a fresh VGPR
on gfx803 gfx942
fault DPP reads a VGPR
  v_mov_b32 v1, 1
+ s_nop 1
- s_nop 0
  v_mov_b32_dpp v2, v1 row_shr:1

case DPP follows v_cmpx
on gfx803
fault DPP follows
  v_cmpx_eq_u32 vcc, v0, v0
+ s_nop 4
- s_nop 3
  v_mov_b32_dpp v2, v0 row_shr:1

case a fresh lane select
on gfx803 gfx908
fault checkRWLaneHazards
  v_readfirstlane_b32 s4, v0
+ s_nop 3
- s_nop 2
  v_readlane_b32 s5, v0, s4

case s_getreg follows s_setreg
on gfx803
fault checkGetRegHazards
  s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), 1
+ s_nop 1
- s_nop 0
  s_getreg_b32 s4, hwreg(HW_REG_MODE, 4, 4) ; s4=d

case a wide store's data is overwritten
on gfx906
fault createsVALUHazard
  v_mov_b32 v1, 0
  global_store_dwordx3 v1, v[4:6], s[2:3]
+ s_nop 0
  v_mov_b32 v6, 0

case a wide store's data is overwritten, one instruction later
on gfx942
fault createsVALUHazard
  v_mov_b32 v1, 0
  global_store_dwordx4 v1, v[4:7], s[2:3]
+ s_nop 0
  s_nop 0
  v_mov_b32 v6, 0

case GWS reads a fresh M0
on gfx803 gfx90a
fault checkReadM0Hazards
  s_mov_b32 m0, 0
+ s_nop 0
  ds_gws_init v0 gds
  s_waitcnt 0

case GWS is not waited for at once
on gfx1030
fault must follow a GWS
  s_mov_b32 m0, 0
  ds_gws_init v0 gds
+ s_waitcnt 0

case an AGPR is read back
on gfx908
fault after v_accvgpr_write wrote it
  v_accvgpr_write_b32 a3, v0
+ s_nop 2
- s_nop 1
  v_accvgpr_read_b32 v1, a3 ; v1=[0 1 2 3

case an AGPR is written from a fresh VGPR
on gfx908
fault v_accvgpr_write reads
  v_mov_b32 v1, 0
+ s_nop 1
- s_nop 0
  v_accvgpr_write_b32 a3, v1

case an AGPR is written after v_cmpx
on gfx908
fault v_accvgpr_write follows
  v_cmpx_eq_u32 vcc, v0, v0
+ s_nop 3
- s_nop 2
  v_accvgpr_write_b32 a3, v0

case memory reads what came from an AGPR
on gfx908
fault checkMAILdStHazards
  v_accvgpr_read_b32 v1, a3
+ s_nop 1
- s_nop 0
  ds_write_b8 v0, v1

case a dot product feeds another instruction
on gfx90a gfx942
fault dot product
  v_dot4_u32_u8 v1, v0, v0, 0
  v_dot4_u32_u8 v1, v0, v0, v1
+ s_nop 2
- s_nop 1
  v_mov_b32 v2, v1 ; v2=[0 2 8

case a transcendental is forwarded
on gfx942 gfx950
fault a transcendental's result
  v_rcp_f32 v1, 4.0
+ s_nop 0
  v_mul_f32 v1, 2.0, v1 ; v1=[3f000000]

case a preserving write follows a partial one
on gfx942
fault dst_sel
  v_mov_b32_sdwa v1, v0 dst_sel:WORD_0 dst_unused:UNUSED_PAD
+ s_nop 0
  v_mov_b32_sdwa v1, v0 dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE ; v1=[0 10001 20002

case the VALU reads its own SGPR
on gfx942
fault a VALU instruction reads an SGPR
  v_cmp_eq_u32 vcc, 0, v0
+ s_nop 1
- s_nop 0
  v_cndmask_b32 v1, 0, v0, vcc

case a lane is read from a fresh VGPR
on gfx942
fault a lane is read
  v_mov_b32 v1, 0
+ s_nop 0
  v_readfirstlane_b32 s4, v1

case a lane is read after v_cmpx
on gfx942
fault a lane instruction follows
  v_cmpx_eq_u32 vcc, v0, v0
+ s_nop 3
- s_nop 2
  v_readfirstlane_b32 s4, v0

case a clause of vector loads overwrites an address
on gfx906 gfx90a:xnack+
fault overwrites its own sources
  v_mov_b32 v1, 0
  global_load_ubyte v2, v0, s[2:3]
+ s_nop 0
  global_load_ubyte v0, v1, s[2:3]

case without XNACK it may
on gfx906:xnack- gfx1030
  v_mov_b32 v1, 0
  global_load_ubyte v2, v0, s[2:3]
  global_load_ubyte v0, v1, s[2:3]

case a clause of scalar loads overwrites an address
on gfx900 gfx1010
fault overwrites its own sources
  s_load_dword s4, s[2:3], 0x0
+ s_nop 0
  s_load_dword s2, s[0:1], 0x0

case a store joins a clause
on gfx942
fault a store joins
  global_load_ubyte v2, v0, s[2:3]
+ s_nop 0
  global_store_byte v0, v0, s[2:3]

case the SALU overwrites the base of a vector load
on gfx1010
fault fixVMEMtoScalarWriteHazards
  global_load_ubyte v1, v0, s[2:3]
+ s_waitcnt_depctr 0xffe3
  s_mov_b32 s3, 0

case the VALU overwrites the base of a scalar load
on gfx1010
fault fixSMEMtoVectorWriteHazards
  s_load_dword s4, s[2:3], 0x0
+ s_mov_b32 null, 0
  v_readfirstlane_b32 s2, v0

case v_cmpx overwrites what the SALU reads
on gfx1010
fault fixVcmpxExecWARHazard
  s_mov_b32 s4, exec_lo
+ s_waitcnt_depctr 0xfffe
  v_cmpx_eq_u32 0, v0

case LDS and VMEM take turns across a branch
on gfx1010
fault fixLdsBranchVmemWARHazard
  ds_read_u8 v1, v0
  s_branch 0
+ s_waitcnt_vscnt null, 0
  global_load_ubyte v2, v0, s[2:3]

case a branch by 0x3f
on gfx1010
fault offset-3f-bug
  s_cmp_eq_u32 0, 0
+ s_cbranch_scc0 0x40
- s_cbranch_scc0 0x3f

case v_permlane follows v_cmpx
on gfx1010 gfx1100
fault fixVcmpxPermlaneHazards
  v_cmpx_eq_u32 v0, v0
  v_nop
+ v_mov_b32 v0, v0
  v_permlanex16_b32 v1, v0, 0, 0 ; v1=[10 10

case s_denorm_mode follows a float atomic
on gfx1030
fault checkFPAtomicToDenormModeHazard
  v_mov_b32 v1, 0
  global_atomic_fmax v1, v0, s[2:3]
+ s_nop 2
- s_nop 1
  s_denorm_mode 0

case a transcendental's result is used
on gfx1100 gfx1103/64
fault fixVALUTransUseHazard
  v_rcp_f32 v1, 4.0
  v_mov_b32 v2, 0
  v_mov_b32 v2, 0
  v_mov_b32 v2, 0
  v_mov_b32 v2, 0
  v_mov_b32 v2, 0
+ v_mov_b32 v2, 0
  v_mov_b32 v2, v1

case later GPUs interlock it
on gfx1150 gfx1201
  v_rcp_f32 v1, 4.0
  v_mov_b32 v2, v1 ; v2=[3e800000]

case sources from both sides of an EXEC change
on gfx1100/64
fault fixVALUPartialForwardingHazard
  v_mov_b32 v1, 1
  s_mov_b64 exec, -1
  v_mov_b32 v2, 2
+ s_waitcnt_depctr 0xfff
  v_add_nc_u32 v3, v1, v2

case a lane mask is overwritten and read
on gfx1100/64 gfx1150/64
fault fixVALUMaskWriteHazard
  v_cndmask_b32 v1, 0, 1, s[4:5]
  s_mov_b64 s[4:5], 0
+ s_waitcnt_depctr 0xfffe
  s_mov_b32 s6, s5

case the VALU overwrites a lane mask
on gfx1100/64
fault fixVALUMaskWriteHazard
  v_cndmask_b32 v1, 0, 1, s[4:5]
  v_cmp_eq_u32 s[4:5], 0, v0
+ s_waitcnt_depctr 0xf1ff
  v_cndmask_b32 v1, 0, 1, s[4:5] ; v1=[1 0 0

case VGPRs are released without a no-op
on gfx1100 gfx1201
fault release of the VGPRs
+ s_nop 0
  s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)

case the SALU rewrites a pair that the VALU has read
on gfx1201
fault sa_sdst
  v_mov_b32 v1, s4
  s_mov_b32 s5, 0
+ s_wait_alu 0xfffe
  s_mov_b32 s6, s5

case the VALU rewrites VCC
on gfx1201 gfx1200/64
fault va_vcc
  v_mov_b32 v1, vcc_lo
  v_cmp_eq_u32_e32 0, v0
+ s_wait_alu 0xfffd
- s_wait_alu 0xf1ff
  v_mov_b32 v1, vcc_lo ; v1=[1]

case a 64-bit shift by the last VGPR is fine while AGPRs follow
on gfx90a
  v_mov_b32 v15, 33
  v_lshlrev_b64 v[2:3], v15, 1 ; v2=[0] v3=[2]

case the first sources of a pair have one parity
on gfx1100 gfx1151
fault vopd-interlock-hazard
+ v_dual_mov_b32 v4, v0 :: v_dual_mov_b32 v5, v1
- v_dual_mov_b32 v4, v0 :: v_dual_mov_b32 v5, v2

case the second sources of a pair have one parity
on gfx1100
fault vopd-interlock-hazard
+ v_dual_mul_f32 v4, 2.0, v1 :: v_dual_mul_f32 v5, 2.0, v2
- v_dual_mul_f32 v4, 2.0, v1 :: v_dual_mul_f32 v5, 2.0, v3

case parity does not matter from gfx12
on gfx1201
  v_dual_mul_f32 v4, v0, v1 :: v_dual_mul_f32 v5, v2, v3

case a wide buffer store with an SGPR offset reads its data late
on gfx942 gfx950
fault with an SGPR offset
  s_mov_b64 s[4:5], s[2:3]
  s_mov_b32 s6, 64
  s_mov_b32 s7, 0x20000
  s_mov_b32 s8, 0
  buffer_store_dwordx4 v[4:7], off, s[4:7], s8
+ s_nop 0
  v_mov_b32 v5, 0

case v_permlane follows v_cmpx on gfx12
on gfx1201
fault fixVcmpxPermlaneHazards
  v_cmpx_le_u32 0, v0
+ v_mov_b32 v0, v0
  v_permlane16_b32 v1, v0, 0, 0

case an AGPR is written twice
on gfx908
fault checkMAIHazards908
  v_accvgpr_write_b32 a1, v0
+ s_nop 2
- s_nop 1
  v_accvgpr_write_b32 a1, v1

case an AGPR move is no wait state for a memory instruction
on gfx908
fault checkMAILdStHazards
  v_mov_b32 v1, 0
  v_accvgpr_write_b32 a1, v0
+ s_nop 0
  ds_read_b32 v2, v1

case a trap that may do nothing
on gfx1100 gfx1103
fault priv-enabled-trap2-nop-bug
- s_trap 2

case a trap without the queue
on gfx803
fault without the queue
- s_trap 2
