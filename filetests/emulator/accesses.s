// Registers and addresses that are just allowed (+) and just not (-).

case a VGPR beyond the count
on gfx803 gfx942 gfx1100
fault v16 is beyond the descriptor's count
+ v_mov_b32 v15, 0
- v_mov_b32 v16, 0

case an AGPR beyond the count
on gfx90a
fault a8 is beyond the descriptor's count
+ v_accvgpr_write_b32 a7, 0
- v_accvgpr_write_b32 a8, 0

case VCC comes out of the SGPR count
on gfx803 gfx906
fault beyond the descriptor's count of 32
  s_mov_b64 vcc, 0
+ s_mov_b32 s29, 0
- s_mov_b32 s30, 0

case past the end of a buffer
on gfx906 gfx1201
fault at offset 1021 of the buffer of 1024 bytes
  v_mov_b32 v1, 0
+ global_load_dword v2, v1, s[2:3] offset:1020 ; v2=[fffefdfc]
- global_load_dword v2, v1, s[2:3] offset:1021

case a lost carry
on gfx803
fault outside every buffer
  v_mov_b32 v3, s3
  v_mov_b32 v2, 0x3f0
  v_add_u32 v2, vcc, s2, v2
+ v_addc_u32 v3, vcc, 0, v3, vcc
  flat_load_ubyte v1, v[2:3] ; v1=[f0]

case the vector offset of a global access is unsigned
on gfx1030
fault outside every buffer
+ v_mov_b32 v1, 0
- v_mov_b32 v1, -4
  global_load_dword v2, v1, s[2:3] offset:4

case a write to the arguments
on gfx1030
fault read-only
  v_mov_b32 v1, 0
+ global_store_dword v1, v1, s[2:3]
- global_store_dword v1, v1, s[0:1]

case past the arguments
on gfx803
fault bytes of arguments
+ s_load_dwordx4 s[4:7], s[0:1], 0x0
- s_load_dword s4, s[0:1], 0x10

case a negative scalar offset
on gfx906 gfx1201
fault must not be negative
+ s_mov_b32 s4, 8
- s_mov_b32 s4, 0
  s_load_dword s5, s[2:3], s4 offset:-4 ; s5=7060504

case a misaligned scalar load
on gfx1030
fault ignores the low bits
+ s_load_dword s4, s[2:3], 0x4
- s_load_dword s4, s[2:3], 0x2

case past the end of LDS
on gfx906 gfx1100
fault beyond the workgroup's 1024 bytes
  v_mov_b32 v1, 0
+ ds_read2_b32 v[2:3], v1 offset1:255
- ds_read2st64_b32 v[2:3], v1 offset1:4

case LDS without its limit
on gfx803
fault M0 is
+ s_mov_b32 m0, -1
  ds_read_u8 v1, v0

case misaligned LDS
on gfx803 gfx1010
fault not aligned for 8 bytes
  s_mov_b32 m0, -1
+ v_mov_b32 v1, 8
- v_mov_b32 v1, 4
  ds_read_b64 v[2:3], v1

case a misaligned atomic
on gfx1100
fault misaligned
  v_mov_b32 v1, 0
+ global_atomic_add_u32 v1, v0, s[2:3] offset:4
- global_atomic_add_u32 v1, v0, s[2:3] offset:2

case the base alone chooses the aperture
on gfx906 gfx1100
fault outside every buffer
  s_mov_b64 s[4:5], src_shared_base
- s_add_u32 s4, s4, -4
- s_addc_u32 s5, s5, -1
  v_mov_b32 v2, s4
  v_mov_b32 v3, s5
  flat_load_dword v1, v[2:3] offset:4

case past the private segment
on gfx942 gfx1100 gfx1201/64
fault outside the private segment of 64 bytes
  scratch_store_dword off, v0, off offset:60
+ scratch_load_ubyte v1, off, off offset:60 ; v1=[0 1 2
- scratch_load_ubyte v1, off, off offset:64

case a negative scratch base
on gfx942 gfx1100
fault must not be negative
+ v_mov_b32 v1, 0
- v_mov_b32 v1, -4
  scratch_load_dword v2, v1, off offset:4

case which gfx12 allows
on gfx1201
  v_mov_b32 v1, -4
  scratch_load_b32 v2, v1, off offset:4

case scratch without FLAT_SCRATCH
on gfx906 gfx1030
fault FLAT_SCRATCH is
  v_mov_b32 v1, 0
- scratch_load_dword v2, v1, off

case a buffer's range check
on gfx803 gfx906
fault no data format
  s_mov_b64 s[4:5], s[2:3]
  s_mov_b32 s6, 12
+ s_mov_b32 s7, 0x20000
- s_mov_b32 s7, 0
  v_lshlrev_b32 v1, 2, v0
  buffer_load_dwordx2 v[2:3], v1, s[4:7], 16 offen ; v3=[17161514 1b1a1918 0 0

case a raw buffer from gfx10
on gfx1030 gfx1100 gfx1201
  s_mov_b64 s[4:5], s[2:3]
  s_mov_b32 s6, 3
  s_mov_b32 s7, 0x31014000
  buffer_load_ubyte v2, v0, s[4:7], s6 offen ; v2=[3 4 5 0 0

case a trap
on gfx906
fault trapped
- s_trap 2

case an instruction that the emulator lacks
on gfx1030
fault does not have this instruction
- ds_gws_sema_v gds

case a jump out of the code
on gfx1030
fault left the code
- s_setpc_b64 s[2:3]

case v_div_scale scales one of its other sources
on gfx803 gfx1030/64
fault must be one of the other two
  v_mov_b32 v1, v0
+ v_div_scale_f32 v3, vcc, v0, v0, v2
- v_div_scale_f32 v3, vcc, v1, v0, v2
