//! Holds the parser against LLVM's assembler on what people write and the printer does not, and on damaged text.

use amdc_filetests::tools;
use amdc_isa::*;
use fastrand::Rng;

use super::assembler::{TOOL, assemble};
use super::revisions;

/// Each is right for some target.
const LINES: &str = r#"
v_add_f32 v0, v1, v2 ; a comment
V_ADD_F32 v0, v1, s2 // another
v_add_f32 v0, /* and one within */ -|v1|, abs(v2) clamp mul:2
v_add_f32 v0, neg(v1), -abs(v2) div:2
v_mul_f32 v[1], 3.25, v[2:2]
v_mul_f32 v0, -1e-3, v[1+1]
v_mul_f32 v0, 0x3f800000, v1
v_mul_f32 v0, 0.0, v1
v_add_f16 v0, 1.5, v1
v_add_f64 v[0:1], 1.5, v[2:3]
v_add_f64 v[0:1], -4.0, v[2:3]
v_mov_b32 v0, -8
v_mov_b32 v0, 0xffffffffffffff9c
v_mov_b32 v0, 2.5
v_mov_b32 v0, 1 + 2 * 3 << 4 | 010 - ~0b11 % (7 - 4)
v_mov_b32 v0, 1 + 6 & 2
s_mov_b64 s[0:1], -100
s_mov_b64 s[0:1], 0xffffffff
s_cselect_b32 s0, scc, 1
s_movk_i32 s0, -5
v_lshlrev_b64 v[0:1], 44, 1
v_cmp_lt_f32 v0, v1
v_cndmask_b32 v0, v1, v2
v_add_u32 v0, v1, v2
v_add_u32 v0, vcc, v1, v2
v_mad_f32 v0, v1, v2, v0
v_fmaak_f32 v0, v1, v2, 1.0
v_dot2_f32_f16 v0, v1, v2, v0
v_dot2c_f32_f16 v0, v1, v2
v_pk_fma_f16 v0, v1, v2, v3 op_sel:[0,1,0] op_sel_hi:[1,0,1] neg_lo:[1,0,0]
v_pk_add_f16 v0, 1.0, v2
v_fma_mix_f32 v0, -v1, |v2|, v3 op_sel_hi:[1,1,0]
v_add_f32 v0, v1, v2 row_shr:1 bound_ctrl:0
v_add_f32_dpp v0, v1, v2 row_bcast:15 row_mask:0xa
v_mov_b32_dpp v0, v1 quad_perm:[1,0,3,2] row_mask:0xf bank_mask:0xf
v_or_b32 v0, v1, sext(v2) dst_sel:WORD_1 src0_sel:BYTE_2
v_cvt_f32_f16 v0, v1 dst_unused:UNUSED_PAD src0_sel:WORD_1
v_cvt_pkrtz_f16_f32 v0, v1, v2
v_accvgpr_read v0, acc3
v_accvgpr_write a3, 0
v_mfma_f32_16x16x16f16 a[0:3], v[0:1], v[2:3], a[0:3]
v_mfma_f32_16x16x4f32 a[0:3], v0, v1, a[0:3] blgp:1
v_permlanex16_b32 v0, v1, s0, s1 op_sel:[1,0]
s_waitcnt vmcnt(0) & lgkmcnt(0)
s_waitcnt lgkmcnt(1), expcnt(0)
s_waitcnt vmcnt_sat(100)
s_waitcnt 0
s_waitcnt_vscnt null, 0x0
s_waitcnt_depctr depctr_hold_cnt(0) depctr_va_vdst(1)
s_wait_dscnt 0x0
s_wait_loadcnt_dscnt(0)
s_waitcnt(0)
flat_load_dword v0, v[2:3] th:TH_DEFAULT scope:SCOPE_DEV
v_add_f32 v0 v0 v0 row_shr:1
s_barrier_signal -1
s_barrier_wait -1
s_load_dword s0, s[2:3], 0x10 glc
s_load_dwordx2 s[0:1], s[2:3], s4
s_load_dword s0, s[2:3]
global_load_dword v0, v[2:3], off offset:-4*4 glc slc
global_load_dwordx4 v[0:3], v4, s[0:1] sc0 sc1 nt
global_store_b32 v[0:1], v2, off scope:SCOPE_SYS
global_atomic_add v0, v[2:3], v4, off glc
global_load_lds_dword v[0:1], off
flat_load_dword v0, v[2:3] glc
buffer_load_dword v0, v1, s[0:3], 0 offen offset:16
buffer_load_dword v1, s[0:3], 0 offen lds
buffer_atomic_cmpswap v[0:1], off, s[0:3], s4 glc
ds_read_b128 v[0:3], v4 offset:1024
ds_write2_b32 v0, v1, v2 offset1:1
ds_swizzle_b32 v0, v1 offset:swizzle(SWAP,16)
ds_swizzle_b32 v0, v1 offset:swizzle(REVERSE,8)
ds_swizzle_b32 v0, v1 offset:swizzle(BROADCAST,4,3)
ds_swizzle_b32 v0, v1 offset:swizzle(QUAD_PERM,3,0,1,1)
ds_swizzle_b32 v0, v1 offset:swizzle(BITMASK_PERM,"01pip")
image_sample v[0:3], v[4:5], s[0:7], s[8:11] dmask:0xf dim:2D
s_getreg_b32 s0, hwreg(HW_REG_HW_ID, 8, 4)
s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 2), 1
s_sendmsg sendmsg(MSG_INTERRUPT)
s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)
s_sendmsg sendmsg(MSG_GET_DOORBELL)
"#;

const HARDWARE_REGISTERS: &str = "MODE STATUS TRAPSTS GPR_ALLOC LDS_ALLOC IB_STS SH_MEM_BASES XCC_ID FLAT_SCR_LO \
    FLAT_SCR_HI HW_ID1 HW_ID2 SHADER_CYCLES SHADER_CYCLES_LO SHADER_CYCLES_HI";

fn lines() -> Vec<String> {
    let registers = HARDWARE_REGISTERS.split(' ').map(|name| format!("s_getreg_b32 s0, hwreg(HW_REG_{name})"));
    let messages = ["DOORBELL", "DDID", "TMA", "REALTIME"];
    let messages = messages.map(|name| format!("s_sendmsg_rtn_b32 s0, sendmsg(MSG_RTN_GET_{name})"));
    LINES.trim().lines().map(String::from).chain(registers).chain(messages).collect()
}

#[test]
fn what_the_assembler_takes_means_the_same_to_us() {
    if !tools::available(&[TOOL]) {
        return;
    }
    let (lines, mut faults) = (lines(), Vec::new());
    let mut is_taken = vec![false; lines.len()];
    for target in revisions() {
        let wave = target.default_wave_size();
        let decoder = Decoder::new(target, wave);
        for ((line, theirs), is_taken) in lines.iter().zip(assemble(&lines, target, wave)).zip(&mut is_taken) {
            let Ok(bytes) = theirs else { continue };
            *is_taken = true;
            let theirs = Statement::Inst(decoder.decode(&bytes).unwrap().inst);
            let ours = parse(line, target, wave).map(|parsed| parsed.statements);
            if ours != Ok(vec![(0, theirs)]) {
                faults.push(format!("{target} `{line}`: {ours:?} against {theirs:?}"));
            }
        }
    }
    faults.extend(
        lines
            .iter()
            .zip(is_taken)
            .filter(|(_, is_taken)| !is_taken)
            .map(|(line, _)| format!("no target takes `{line}`")),
    );
    super::assert_none(&faults);
}

#[test]
fn a_mistake_is_reported_where_it_is() {
    // `@` marks the place.
    let cases = [
        ("@v_ad_f32 v0, v1, v2", "did you mean `v_add_f32`?"),
        ("s_nop 0\n  @v_mad_f32 v0, v1, v2, v3", "gfx1100 has no `v_mad_f32`"),
        ("v_add_f32 v0, v1@", "takes more operands"),
        ("v_add_f32 v0, v1, v2, @v3", "takes no more operands"),
        ("v_add_f32 v0, v1, @w2", "found `w2`"),
        ("v_add_f32 @s0, v1, v2", "cannot have its result here"),
        ("v_add_f32_e32 v0, v1, @s2", "cannot take this operand here"),
        ("v_add_f64 v[0:1], @v2, v[2:3]", "takes 64 bits here, and this operand has 32"),
        ("@v_fma_f32 v0, s0, s1, s2", "too many scalar values"),
        ("v_mov_b32 @v256, 0", "v0 to v255"),
        ("v_mov_b32 v0, @0x100000000", "does not fit in 32 bits"),
        ("v_mov_b32 v0, 1 @/ 0", "divides by zero"),
        ("v_and_b32 v0, v1, v2 @clamp", "a modifier does not suit it"),
        ("global_load_b32 v0, v[0:1], off @offset:4096 glc", "the offset is out of range"),
        ("global_load_b32 v0, v[0:1], off glc @glc", "given twice"),
        ("s_waitcnt @vmcnt(64)", "from 0 to 63"),
        ("s_branch @nowhere", "no label `nowhere`"),
        ("1: s_branch @1f", "no label `1`"),
        ("again: s_nop 0\n@again:", "defined twice"),
        ("@.rept 4", "directive `.rept`"),
        ("@/* open", "does not end"),
    ];
    let target: Target = "gfx1100".parse().unwrap();
    for (marked, message) in cases {
        let error = parse(&marked.replace('@', ""), target, WaveSize::Wave32).unwrap_err();
        assert!(Some(error.offset) == marked.find('@') && error.message.contains(message), "{marked}: {error:?}");
    }
}

#[test]
fn numeric_labels_mean_the_nearest() {
    let text = "1: s_branch 1f\n1: s_branch 1b\ns_branch end\n1:\nend:";
    let parsed = parse(text, "gfx906".parse().unwrap(), WaveSize::Wave64).unwrap();
    let spelt = parsed.statements.iter().map(|(_, statement)| match statement {
        Statement::Label(label) => format!("{label}:"),
        Statement::Branch(_, label) => format!("->{label}"),
        other => panic!("{other:?}"),
    });
    assert_eq!(spelt.collect::<Vec<_>>(), ["0:", "->1", "1:", "->1", "->2", "3:", "2:"]);
}

#[test]
fn damaged_text_gets_an_answer() {
    let (mut rng, lines, targets) = (Rng::with_seed(4), lines(), revisions());
    let pieces =
        ["$", "${1:n}", "$0", "é", "[", "]", "(", "|", "-", ":", "::", ",", "\n", "9999999999", ".", "/*", "\"", " "];
    let arguments = [inline::Argument::Register(Operand::Vgpr(4, 2)), inline::Argument::Integer(i64::MIN)];
    let mut accepted = 0;
    for _ in 0..20_000 {
        let mut text = lines[rng.usize(..lines.len())].clone();
        for _ in 0..rng.u8(1..3) {
            let other = &lines[rng.usize(..lines.len())];
            let piece = if rng.bool() { pieces[rng.usize(..pieces.len())] } else { &other[rng.usize(..other.len())..] };
            let from = text.floor_char_boundary(rng.usize(..=text.len()));
            text.replace_range(from..text.floor_char_boundary(from + rng.usize(..4)), piece);
        }
        let target = targets[rng.usize(..targets.len())];
        match inline::assemble(&text, &arguments, target, target.default_wave_size()) {
            Ok(_) => accepted += 1,
            Err(error) => assert!(text.is_char_boundary(error.offset), "{text}: {error:?}"),
        }
    }
    assert!(accepted > 100, "{accepted}");
}
