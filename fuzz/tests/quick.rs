//! A short run of each fuzzer.

use amdc_fuzz::{Corpus, Judge, Reach, generate, shrink};

#[test]
fn random_programs_agree_with_the_interpreter() {
    let mut judge = Judge::default();
    for seed in 0..240 {
        if let Err(failure) = judge.check(&generate(seed)) {
            panic!("{}\nto shrink it: cargo run -p amdc-fuzz --bin fuzz -- programs 1 --first {seed}", failure.detail);
        }
    }
}

#[test]
fn damaged_inputs_crash_nothing() {
    let (corpus, mut judge, mut launched) = (Corpus::new(24, &[]).unwrap(), Judge::default(), [0; 3]);
    for seed in 0..1500 {
        let input = corpus.mutant(seed);
        match judge.survives(&input) {
            Ok(reach) => launched[input.language as usize] += u32::from(reach == Reach::Launched),
            Err(failure) => {
                panic!("{}\non {} in:\n{}", failure.detail, input.target, String::from_utf8_lossy(&input.bytes))
            }
        }
    }
    assert!(launched.iter().all(|&count| count > 20), "too few inputs get past the readers: {launched:?}");
}

#[test]
fn a_failure_shrinks_to_its_cause() {
    let mut case =
        (0..).map(generate).find(|case| (30..50).contains(&case.text.lines().count()) && case.grid[0] > 1).unwrap();
    let opening = case.text.find("    item = ").unwrap();
    // The compiler refuses this loop, and the interpreter runs it.
    case.text.insert_str(opening, "    for i in 0..local_item unroll { sleep 1 }\n");
    let mut judge = Judge::default();
    let kind = judge.check(&case).unwrap_err().kind;
    let small = shrink(&mut judge, case, &kind, || ());
    assert!(small.text.lines().count() <= 5 && small.text.contains("unroll"), "{kind}\n{}", small.text);
}
