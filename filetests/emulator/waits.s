// Each counter, with the weakest wait that is right (+) and the next weaker (-).

case vector loads return in order
on gfx906 gfx1030 gfx1100
fault v1 is read before a wait
  global_load_ubyte v1, v0, s[2:3]
  global_load_ubyte v2, v0, s[2:3]
+ s_waitcnt vmcnt(1)
- s_waitcnt vmcnt(2)
  v_mov_b32 v3, v1 ; v3=[0 1 2

case stores count with loads before gfx10
on gfx906:xnack-
  global_load_ubyte v1, v0, s[2:3]
  global_store_byte v0, v0, s[2:3]
  s_waitcnt vmcnt(1)
  v_mov_b32 v3, v1

case stores count apart from gfx10
on gfx1030 gfx1100
fault v1 is read before a wait
  global_load_ubyte v1, v0, s[2:3]
  global_store_byte v0, v0, s[2:3]
+ s_waitcnt vmcnt(0)
- s_waitcnt vmcnt(1)
  v_mov_b32 v3, v1

case a result is overwritten
on gfx906 gfx1100
fault v1 is overwritten before a wait
  global_load_ubyte v1, v0, s[2:3]
+ s_waitcnt vmcnt(0)
  v_mov_b32 v1, 0

case a load may overwrite one of its own queue, but not of another
on gfx1030
fault v1 is overwritten before a wait
  global_load_ubyte v1, v0, s[2:3]
  global_load_ubyte v1, v0, s[2:3]
+ s_waitcnt vmcnt(0)
  ds_read_u8 v1, v0

case gfx12 writes registers in any order
on gfx1201
fault v1 is overwritten before a wait
  global_load_u8 v1, v0, s[2:3]
+ s_wait_loadcnt 0
  global_load_u8 v1, v0, s[2:3]

case scalar loads return in any order
on gfx803 gfx1100
fault s4 is read before a wait
  s_load_dword s4, s[2:3], 0x0
  s_load_dword s5, s[2:3], 0x4
+ s_waitcnt lgkmcnt(0)
- s_waitcnt lgkmcnt(1)
  s_mov_b32 s6, s4 ; s6=3020100

case a scalar load may overtake LDS
on gfx906 gfx1030
fault v1 is read before a wait
  ds_read_u8 v1, v0
+ ds_read_u8 v2, v0
  s_load_dword s4, s[2:3], 0x0
  s_waitcnt lgkmcnt(1)
  v_mov_b32 v3, v1

case gfx12 counts scalar loads apart
on gfx1201
fault s4 is read before a wait
  s_load_b32 s4, s[2:3], 0x0
+ s_wait_kmcnt 0
- s_wait_dscnt 0
  s_mov_b32 s6, s4

case gfx12 waits on two counters at once
on gfx1201
fault v2 is read before a wait
  global_load_u8 v1, v0, s[2:3]
  ds_load_u8 v2, v0
+ s_wait_loadcnt_dscnt 0
- s_wait_loadcnt_dscnt 1
  v_add_nc_u32 v3, v1, v2

case a flat load from LDS needs the LDS counter
on gfx906 gfx1100
fault v1 is read before a wait
  s_mov_b64 s[4:5], src_shared_base
  v_mov_b32 v2, 0
  v_mov_b32 v3, s5
  flat_load_dword v1, v[2:3]
+ s_waitcnt vmcnt(0) lgkmcnt(0)
- s_waitcnt vmcnt(0)
  v_mov_b32 v3, v1

case an LDS write crosses a barrier
on gfx90a gfx1030 gfx1100/64
fault did not wait for before the barrier
  v_xor_b32 v1, 0x7f, v0
  v_and_b32 v1, 63, v1
  ds_write_b8 v0, v0
+ s_waitcnt lgkmcnt(0)
  s_barrier
  ds_read_u8 v2, v1

case a global write crosses a barrier in WGP mode
on gfx1030 gfx1100
fault did not wait for before the barrier
  v_xor_b32 v1, 32, v0
  global_store_byte v0, v1, s[2:3]
+ s_waitcnt_vscnt null, 0
  s_barrier
  global_load_ubyte v2, v1, s[2:3] glc ; v2=[0 1 2

case an LDS write crosses a split barrier
on gfx1201
fault did not wait for before the barrier
  v_xor_b32 v1, 32, v0
  ds_store_b8 v0, v0
+ s_wait_dscnt 0
  s_barrier_signal -1
  s_wait_dscnt 0
  s_barrier_wait -1
  ds_load_u8 v2, v1 ; v2=[20 21

case a barrier that cannot back off
on gfx803 gfx908
fault back-off-barrier
  s_load_dword s4, s[2:3], 0x0
+ s_waitcnt lgkmcnt(0)
  s_barrier

case a barrier that nobody signals
on gfx1201
fault cannot complete
+ s_barrier_signal -1
  s_barrier_wait -1

case a scalar load of what the launch has written
on gfx906 gfx1100
fault this launch has written
  v_mov_b32 v1, 4
  global_store_dword v1, v1, s[2:3]
  s_waitcnt 0
+ s_load_dword s4, s[2:3], 0x8
- s_load_dword s4, s[2:3], 0x4

case an endless loop
on gfx803
fault still running after 10000 instructions
- s_branch -1

case an AGPR is not the VGPR of its number
on gfx90a gfx942
fault a1 is read before a wait
  global_load_ubyte a1, v0, s[2:3]
  v_mov_b32 v2, v1
+ s_waitcnt vmcnt(0)
  v_accvgpr_read_b32 v3, a1
