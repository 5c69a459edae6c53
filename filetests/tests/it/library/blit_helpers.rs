//! The host's helpers for fills and copies.

use amdc::blit::{Blitter, Rect};
use amdc::{Device, Jit};

use super::random_bytes;

fn blitter(device: Device) -> (Blitter, Device) {
    (Blitter::new(&Jit::new(&device)).unwrap(), device)
}

fn emulated() -> (Blitter, Device) {
    blitter(Device::emulator("gfx1100".parse().unwrap()))
}

#[test]
fn fills_and_copies_touch_just_their_bytes() {
    for (blitter, device) in [emulated(), blitter(Device::interpreter("gfx803".parse().unwrap()))] {
        let (source, mut expected) = (random_bytes(1, 700), random_bytes(2, 700));
        let (from, to) = (device.upload(&source).unwrap(), device.upload(&expected).unwrap());
        for (start, (length, repeats)) in
            (0..18).zip([(1, 0), (1, 45), (4, 1), (2, 50), (3, 7), (8, 9), (48, 2)].into_iter().cycle())
        {
            let (pattern, end) = (&source[start..][..length], start + length * repeats);
            blitter.fill(&to, start..end, pattern).unwrap();
            expected[start..end].copy_from_slice(&pattern.repeat(repeats));
            blitter.copy(&from, start..end, &to, 320 + 2 * start).unwrap();
            expected[320 + 2 * start..][..end - start].copy_from_slice(&source[start..end]);
            assert_eq!(to.to_vec::<u8>().unwrap(), expected, "{repeats} patterns of {length} bytes from {start}");
        }
    }
}

#[test]
fn rectangles_in_one_buffer_may_interleave() {
    let (blitter, device) = emulated();
    for (width, rows, slices) in [(0, 1, 1), (7, 1, 1), (12, 5, 1), (16, 3, 2)] {
        let mut expected = random_bytes(3, 1000);
        let buffer = device.upload(&expected).unwrap();
        let [left, right] = [16, 32].map(|start| Rect::new(&buffer, start, 48).with_slice_pitch(240));
        blitter.copy_rect(left, right, [width, rows, slices]).unwrap();
        for row in (0..slices).flat_map(|z| (0..rows).map(move |y| 16 + 48 * y + 240 * z)) {
            expected.copy_within(row..row + width, row + 16);
        }
        assert_eq!(buffer.to_vec::<u8>().unwrap(), expected);
    }
}

#[test]
fn impossible_requests_are_errors() {
    let (blitter, device) = emulated();
    let buffer = device.upload(&[7u8; 100]).unwrap();
    let rect = |start, pitch| Rect::new(&buffer, start, pitch);
    let refusals = [
        (blitter.fill(&buffer, 0..10, &[]), "a pattern of 0 bytes cannot fill 10 bytes"),
        (blitter.fill(&buffer, 0..10, &[1, 2, 3]), "a pattern of 3 bytes cannot fill 10 bytes"),
        (blitter.fill(&buffer, 99..101, &[1]), "the bytes 99..101 are not in a buffer of 100"),
        (blitter.copy(&buffer, 0..10, &buffer, 9), "the source and the destination of a copy overlap"),
        (blitter.copy(&buffer, 0..10, &buffer, 91), "the bytes 91..101 are not in a buffer of 100"),
        (blitter.copy_rect(rect(0, 10), rect(14, 10), [5, 3, 1]), "the source and the destination of a copy overlap"),
        (blitter.copy_rect(rect(0, 4), rect(50, 10), [5, 3, 1]), "5 x 3 x 1 bytes do not fit pitches of 4 and 0"),
        (blitter.copy_rect(rect(0, 10), rect(80, 10), [5, 3, 1]), "the bytes 80..105 are not in a buffer of 100"),
    ];
    for (outcome, message) in refusals {
        assert_eq!(outcome.unwrap_err().message(), message);
    }
    assert_eq!(buffer.to_vec::<u8>().unwrap(), [7; 100]);
}
