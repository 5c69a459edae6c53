//! The kernels that `std:blit` gains or changes with `rocclr=2026`, launched as that runtime launches them.

use super::machine::{Machine, u64s};
use super::random_bytes;

const ONE: [u32; 3] = [1; 3];

#[test]
fn each_year_has_its_own_kernels() {
    let kernels = |year: u32| {
        let program = amdc::Source::open("std:blit").unwrap().define("rocclr", year).parse().unwrap();
        let code = amdc::Compiler::new().compile(&program, "gfx942".parse().unwrap(), &Default::default()).unwrap();
        code.kernels().iter().map(|it| format!("{}/{}", &it.name[13..], it.arguments.len())).collect::<Vec<_>>()
    };
    let (old, new) = (kernels(2024), kernels(2026));
    let only = |here: &[String], there: &[String]| {
        here.iter().filter(|name| !there.contains(name)).cloned().collect::<Vec<_>>().join(" ")
    };
    assert_eq!(only(&old, &new), "fillBufferAligned/6 copyBuffer/7");
    assert_eq!(
        only(&new, &old),
        "fillBufferUnAligned/15 copyBuffer/8 copyBufferBatch/3 streamOpsIncrement/3 streamOpsDecrement/3"
    );
}

#[test]
fn fill_takes_any_start_and_any_end() {
    for mut machine in Machine::of_2026() {
        let sizes = [1, 7, 14, 8, 15, 16, 23, 24, 40, 9001, 31, 4096, 47];
        for (case, size) in sizes.into_iter().cycle().take(80).enumerate() {
            let (pattern, mut bytes) = (random_bytes(1, 1 << (case % 5)), random_bytes(2, size + 40));
            let (at, buffer) = (machine.upload(&pattern), machine.upload(&bytes));
            let start = buffer + case as u64 % 16;
            let end = start + size as u64;
            // Where the first word, the tiles, the second word and the last bytes begin.
            let [word, tiles, last_word, tail] = match (start.next_multiple_of(8), end & !7) {
                (first, last) if first < last => [first, first.next_multiple_of(16), last & !15, last],
                _ => [end; 4],
            };
            let from = |place: u64| pattern.iter().copied().cycle().skip((place - start) as usize % pattern.len());
            let turned = |place: u64, count: usize| from(place).take(count).collect::<Vec<_>>();
            let counts = [word - start, (tiles - word) / 8, (tail - last_word) / 8, end - tail];
            let count = (last_word - tiles) / 16;
            let arguments = u64s(&[start, at])
                .push(&turned(tiles, 16))
                .push(&turned(word, 8))
                .push(&turned(last_word, 8))
                .u64s(&[
                    count,
                    count.div_ceil(256),
                    256,
                    pattern.len() as u64,
                    tail - start,
                    word,
                    last_word,
                    tail,
                    tiles,
                ])
                .push(&counts.map(|count| (count as u16).to_le_bytes()).concat());
            machine.run("fillBufferUnAligned", [256, 1, 1], [256, 1, 1], arguments);
            bytes[case % 16..][..size].copy_from_slice(&turned(start, size));
            machine.expect(buffer, &bytes, (case, size));
        }
    }
}

/// The source's start, the destination's, and the bytes.
const COPIES: [(usize, usize, usize); 6] =
    [(0, 0, 0), (1, 2, 3), (16, 32, 15), (0, 16, 40_007), (3, 9, 9002), (4, 0, 64)];

fn element_for(from_start: usize, to_start: usize) -> usize {
    if (from_start | to_start).is_multiple_of(16) { 16 } else { 4 }
}

#[test]
fn copy_is_told_its_workgroups_size() {
    let source = random_bytes(3, 40_100);
    for mut machine in Machine::of_2026() {
        let from = machine.upload(&source);
        for (from_start, to_start, size) in COPIES {
            let mut bytes = random_bytes(4, size + 64);
            let (to, element) = (machine.upload(&bytes), element_for(from_start, to_start));
            let (target, group) = (to + to_start as u64, if element == 16 { 512 } else { 1024 });
            let arguments = u64s(&[from + from_start as u64, target, size as u64])
                .u32s(&[(size % element) as u32, element as u32])
                .u64s(&[target + (size - size % element) as u64])
                .u32s(&[2 * group, group]);
            machine.run("copyBuffer", [2 * group, 1, 1], [group, 1, 1], arguments);
            bytes[to_start..][..size].copy_from_slice(&source[from_start..][..size]);
            machine.expect(to, &bytes, size);
        }
    }
}

#[test]
fn a_batch_makes_each_of_its_copies() {
    let source = random_bytes(5, 40_100);
    for mut machine in Machine::of_2026() {
        let (from, mut records) = (machine.upload(&source), Vec::new());
        let copies = COPIES.map(|(from_start, to_start, size)| {
            let mut bytes = random_bytes(6, size + 64);
            let (to, element) = (machine.upload(&bytes), element_for(from_start, to_start));
            records.extend(
                [from + from_start as u64, to + to_start as u64, (size / element) as u64]
                    .map(u64::to_le_bytes)
                    .concat(),
            );
            records.extend([element as u32, (size % element) as u32].map(u32::to_le_bytes).concat());
            bytes[to_start..][..size].copy_from_slice(&source[from_start..][..size]);
            (to, bytes)
        });
        let arguments = u64s(&[machine.upload(&records)]).u32s(&[512, 1024]);
        machine.run("copyBufferBatch", [1024, COPIES.len() as u32, 1], [512, 1, 1], arguments);
        copies.iter().for_each(|(to, bytes)| machine.expect(*to, bytes, bytes.len()));
    }
}

#[test]
fn only_a_wide_word_carries_and_borrows() {
    for mut machine in Machine::of_2026() {
        let word = machine.upload(&0x7_ffff_fffe_u64.to_le_bytes());
        let steps = [
            ("streamOpsIncrement", [word, 0], 1 << 40 | 3, 0x7_0000_0001_u64),
            ("streamOpsDecrement", [0, word], 0x1_0000_0002, 0x5_ffff_ffff),
            ("streamOpsIncrement", [0, word], 0x2_0000_0002, 0x8_0000_0001),
            ("streamOpsDecrement", [word, 0], 1 << 40 | 2, 0x8_ffff_ffff),
        ];
        for (kernel, pointers, value, after) in steps {
            machine.run(kernel, ONE, ONE, u64s(&pointers).u64s(&[value]));
            machine.expect(word, &after.to_le_bytes(), (kernel, value));
        }
    }
}
