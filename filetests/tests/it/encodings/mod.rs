//! Holds the instruction table, the encoder, the decoder, the printer and the parser against LLVM's assembler.
//!
//! `AMDC_ENCODING_ROUNDS` sets how many random variants of each row and form are tried.

mod assembler;
mod immediates;
mod samples;
mod spellings;
mod targets;

use amdc_filetests::tools;
use amdc_isa::*;
use assembler::{TOOL, assemble};
use fastrand::Rng;
use samples::{FORMS, changed, plain};

/// One target of each instruction set.
fn revisions() -> Vec<Target> {
    let mut targets: Vec<_> = Target::all().collect();
    targets.dedup_by_key(|target| target.revision());
    targets
}

fn rounds() -> usize {
    std::env::var("AMDC_ENCODING_ROUNDS").map_or(2, |rounds| rounds.parse().unwrap())
}

fn bytes(inst: &Inst, second: Option<&Inst>, target: Target, wave: WaveSize) -> Result<Vec<u8>, EncodeError> {
    let mut out = Vec::new();
    match second {
        Some(second) => encode_dual(inst, second, target, &mut out),
        None => encode(inst, target, wave, &mut out),
    }
    .map(|()| out)
}

/// What is wrong with any of the instructions: each must assemble to our bytes, decode from them, and be read
/// back from its text.
fn faults(cases: &[(Inst, Option<Inst>)], target: Target, wave: WaveSize) -> Vec<String> {
    let text = |(inst, dual): &(Inst, Option<Inst>)| match dual {
        Some(second) => inst.display(target).with_dual(second).to_string(),
        None => inst.display(target).to_string(),
    };
    let lines: Vec<_> = cases.iter().map(text).collect();
    let decoder = Decoder::new(target, wave);
    let fault = |&(inst, dual): &(Inst, Option<Inst>), line: &str, theirs: Result<Vec<u8>, String>| {
        let ours = match bytes(&inst, dual.as_ref(), target, wave) {
            Ok(ours) => ours,
            Err(error) => return Some(format!("we refuse it: {}", error.problem)),
        };
        let read = parse(line, target, wave).map(|parsed| parsed.statements);
        let statement = dual.map_or(Statement::Inst(inst), |second| Statement::Dual(inst, second));
        // The first of these have banks that the encoding allows, but that are not safe.
        let is_read_back = dual.is_some_and(|second| !can_dual(&inst, &second, target))
            || matches!(read.as_deref(), Ok([(_, only)]) if *only == statement);
        match (theirs, decoder.decode(&ours)) {
            _ if !is_read_back => Some(format!("is read as: {read:?}")),
            (Err(error), _) => Some(format!("{TOOL} refuses it: {error}")),
            (Ok(theirs), _) if theirs != ours => Some(format!("other bytes: {ours:02x?} against {theirs:02x?}")),
            (_, decoded) if decoded != Ok(Decoded { inst, dual, size: ours.len() }) => {
                Some(format!("decodes to: {decoded:?}"))
            }
            _ => (dual.is_none() && size(&inst, target) != ours.len()).then(|| "wrong size".to_owned()),
        }
    };
    let results = cases.iter().zip(&lines).zip(assemble(&lines, target, wave));
    results
        .filter_map(|((case, line), theirs)| Some(format!("{target} `{line}`: {}", fault(case, line, theirs)?)))
        .collect()
}

fn assert_none(faults: &[String]) {
    assert!(faults.is_empty(), "{} faults:\n{}", faults.len(), faults.join("\n"));
}

/// The decoder calls the only form of an instruction native.
fn forms(op: Op, target: Target) -> impl Iterator<Item = Form> {
    FORMS
        .into_iter()
        .filter(move |&form| op.has_form(form, target) && (form != Form::Vop3 || op.has_short_form(target)))
}

#[test]
fn every_row_assembles_to_our_bytes_and_decodes_back() {
    if !tools::available(&[TOOL]) {
        return;
    }
    let (mut rng, rounds, mut found) = (Rng::with_seed(1), rounds(), Vec::new());
    for target in revisions() {
        for &wave in target.wave_sizes() {
            let mut cases = Vec::new();
            let differs = |op: &Op| {
                let by_wave = |ty: &Type| matches!(ty, Type::Mask | Type::Wave256 | Type::Wave512);
                op.matrix().is_some() || op.info().defs.iter().chain(&op.info().srcs).any(by_wave)
            };
            for op in Op::ALL.iter().copied().filter(|op| wave == target.default_wave_size() || differs(op)) {
                for form in forms(op, target) {
                    let mut inst = plain(op, form, target, wave);
                    cases.push((inst, None));
                    for _ in 0..rounds {
                        for _ in 0..20 {
                            let next = changed(inst, target, wave, &mut rng);
                            inst = if bytes(&next, None, target, wave).is_ok() { next } else { inst };
                        }
                        cases.push((inst, None));
                    }
                }
            }
            cases.dedup();
            found.extend(faults(&cases, target, wave));
        }
    }
    assert_none(&found);
}

#[test]
fn what_only_some_llvms_write_is_decoded() {
    let decode = |target: &str, dwords: [u32; 2]| {
        let target: Target = target.parse().unwrap();
        Decoder::new(target, target.default_wave_size()).decode(dwords.map(u32::to_le_bytes).as_flattened())
    };
    assert_eq!(decode("gfx90a", [0xe0a0_c000, 0]).unwrap().inst, Inst::new(Op::buffer_wbl2, &[], &[]));

    // v_dual_mul_f32 v0, v2, v3 :: v_dual_mul_f32 v1, v2, v3
    let same_sources = [0xc8c6_0702, 0x0000_0702];
    let Decoded { inst, dual, .. } = decode("gfx1201", same_sources).unwrap();
    assert_eq!(inst.srcs, dual.unwrap().srcs);
    assert!(!can_dual(&inst, &dual.unwrap(), "gfx1201".parse().unwrap()), "{TOOL} would refuse our listing");
    assert!(decode("gfx1100", same_sources).is_err());
}

#[test]
fn every_dual_issue_pair_assembles_to_our_bytes_and_decodes_back() {
    if !tools::available(&[TOOL]) {
        return;
    }
    let (mut rng, wave) = (Rng::with_seed(2), WaveSize::Wave32);
    for target in revisions().into_iter().filter(|target| target.has_dual_issue()) {
        let halves = |form| {
            Op::ALL.iter().filter(move |op| op.has_form(form, target)).map(move |&op| plain(op, form, target, wave))
        };
        let mut cases = Vec::new();
        for mut pair in halves(Form::DualX).flat_map(|x| halves(Form::DualY).map(move |y| [x, y])) {
            let next_bank =
                |operand| if let Operand::Vgpr(first, 1) = operand { Operand::Vgpr(first + 1, 1) } else { operand };
            assert!(!can_dual(&pair[0], &pair[1], target), "both write one bank");
            (pair[1].defs, pair[1].srcs) = (pair[1].defs.map(next_bank), pair[1].srcs.map(next_bank));
            cases.push((pair[0], Some(pair[1])));
            for _ in 0..rounds() {
                for half in [0, 1].repeat(20) {
                    let mut next = pair;
                    next[half] = changed(pair[half], target, wave, &mut rng);
                    pair = if can_dual(&next[0], &next[1], target) { next } else { pair };
                }
                cases.push((pair[0], Some(pair[1])));
            }
        }
        assert_none(&faults(&cases, target, wave));
    }
}

#[test]
fn rows_that_a_target_lacks_are_unknown_to_the_assembler() {
    if !tools::available(&[TOOL]) {
        return;
    }
    let all = revisions();
    for &target in &all {
        let wave = target.default_wave_size();
        let (decoder, mut lines) = (Decoder::new(target, wave), Vec::new());
        for &op in Op::ALL.iter().filter(|op| !op.is_on(target)) {
            let text = plain(op, Form::Native, target, wave).display(target).to_string();
            let operands = text.strip_prefix(op.mnemonic(target)).unwrap();
            let mut names: Vec<_> = all.iter().map(|&other| op.mnemonic(other)).collect();
            names.dedup();
            lines.extend(names.iter().map(|name| format!("{name}{operands}")));
        }
        // A name may stand for another row on this target.
        let is_news =
            |result: &Result<Vec<u8>, String>| result.as_ref().is_ok_and(|bytes| decoder.decode(bytes).is_err());
        let known = lines.iter().zip(assemble(&lines, target, wave)).filter(|(_, result)| is_news(result));
        assert_none(&known.map(|(line, _)| format!("{target} has `{line}`")).collect::<Vec<_>>());
    }
}

#[test]
fn gpus_of_one_revision_have_the_same_instructions() {
    if !tools::available(&[TOOL]) {
        return;
    }
    let first = revisions();
    for target in Target::all().filter(|target| !first.contains(target)) {
        let wave = target.default_wave_size();
        let present = Op::ALL.iter().filter(|op| op.is_on(target));
        assert_none(&faults(
            &present.map(|&op| (plain(op, Form::Native, target, wave), None)).collect::<Vec<_>>(),
            target,
            wave,
        ));
    }
}

#[test]
fn the_decoder_survives_damaged_and_truncated_instructions() {
    let mut rng = Rng::with_seed(3);
    for target in revisions() {
        let wave = target.default_wave_size();
        let (decoder, mut accepted) = (Decoder::new(target, wave), 0);
        for (op, form) in Op::ALL.iter().flat_map(|&op| forms(op, target).map(move |form| (op, form))) {
            let mut code = bytes(&plain(op, form, target, wave), None, target, wave).unwrap();
            assert_eq!(decoder.decode(&code[..rng.usize(..code.len())]).ok(), None, "{op} cut short");
            code.extend(rng.u32(..).to_le_bytes());
            for _ in 0..4 * rounds() {
                let at = rng.usize(..code.len());
                code[at] ^= rng.u8(..) & rng.u8(..);
                if let Ok(Decoded { inst, dual, size }) = decoder.decode(&code) {
                    let again = bytes(&inst, dual.as_ref(), target, wave).unwrap();
                    assert_eq!(decoder.decode(&again), Ok(Decoded { inst, dual, size }), "{}", inst.display(target));
                    accepted += 1;
                }
            }
        }
        assert!(accepted > 1000, "{target}");
    }
}
