use amdc_ir::KernelOptions;
use cranelift_entity::SecondaryMap;

use super::*;
use crate::machine::mir::{InstRef, random, validate};

#[test]
fn keeps_definitions_scc_and_memory_in_order() {
    let mut scheduler = Scheduler::default();
    let mut moved = 0;
    for seed in 0..200 {
        let target = ["gfx803", "gfx1100"][seed as usize % 2].parse().unwrap();
        let mode = Mode::new(target, &KernelOptions::default()).unwrap();
        let before = random::kernel(seed, mode.wave, 150, 4 + seed as usize);
        let mut after = before.clone();
        scheduler.run(&mut after, &mode);
        validate(&after, mode.wave).unwrap();
        for (old, new) in before.blocks.values().zip(after.blocks.values()) {
            let mut places = SecondaryMap::with_default(usize::MAX);
            new.insts.iter().enumerate().for_each(|(place, &inst)| places[inst] = place);
            let must_stay = |a: InstRef, b: InstRef| {
                let meet = a.memory().zip(b.memory()).is_some_and(|(a, b)| a.may_overlap(b));
                meet && (a.writes_memory() || b.writes_memory())
            };
            for (index, &inst) in old.insts.iter().enumerate() {
                assert!(places[inst] < new.insts.len(), "seed {seed}");
                assert!(!before[inst].reads_scc() || places[inst] == places[old.insts[index - 1]] + 1, "seed {seed}");
                for &earlier in
                    old.insts[..index].iter().filter(|&&earlier| must_stay(before.inst(earlier), before.inst(inst)))
                {
                    assert!(places[earlier] < places[inst], "seed {seed}");
                }
            }
            if let crate::machine::mir::Terminator::Branch(crate::machine::mir::Test::Scc, _) = old.terminator {
                assert_eq!(old.insts.last(), new.insts.last(), "seed {seed}");
            }
            moved += usize::from(old.insts != new.insts);
        }
    }
    assert!(moved > 200);
}
