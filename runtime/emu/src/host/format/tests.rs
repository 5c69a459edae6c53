use super::*;

fn text(pattern: &str, arguments: Arguments) -> String {
    String::from_utf8(format(pattern.as_bytes(), arguments)).unwrap()
}

/// The answers are glibc's.
#[test]
fn numbers_print_as_in_c() {
    let cases = [
        ("%d|%u|%x", -5i64 as u64, "-5|4294967291|fffffffb"),
        ("%ld|%hhu|%#06hx", -5i64 as u64, "-5|251|0xfffb"),
        ("%+.3d|%-6i|% 05d", 42i64 as u64, "+042|42    | 0042"),
        ("%.0d|%#o|%#X", 0i64 as u64, "|0|0"),
        ("%#o|%c|%p", 65i64 as u64, "0101|A|0x41"),
        ("%f|%e|%g", 1234567.0f64.to_bits(), "1234567.000000|1.234567e+06|1.23457e+06"),
        ("%.0f|%#.0f|%08.2f", (-2.5f64).to_bits(), "-2|-2.|-0002.50"),
        ("%g|%#g|%G", 1e-05f64.to_bits(), "1e-05|1.00000e-05|1E-05"),
        ("%g|%.3g|%.0e", 999.9f64.to_bits(), "999.9|1e+03|1e+03"),
        ("%a|%.1a|%A", 1.96875f64.to_bits(), "0x1.f8p+0|0x2.0p+0|0X1.F8P+0"),
        ("%a|%.2a|%g", 0.0f64.to_bits(), "0x0p+0|0x0.00p+0|0"),
        ("%a|%-12.3E|%g", 5e-324f64.to_bits(), "0x0.0000000000001p-1022|4.941E-324  |4.94066e-324"),
        ("%f|%06F|%+e", f64::INFINITY.to_bits(), "inf|   INF|+inf"),
    ];
    for (pattern, bits, expected) in cases {
        assert_eq!(text(pattern, Arguments::in_words(&bits.to_le_bytes().repeat(3))), expected);
    }
}

#[test]
fn strings_and_stars_take_their_words() {
    let bytes = [&(-4i64).to_le_bytes()[..], &2u64.to_le_bytes(), b"abcdefgh\0\0\0\0\0\0\0\0", &7u64.to_le_bytes()];
    assert_eq!(text("[%*.*s] 100%% %d, %d more", Arguments::in_words(&bytes.concat())), "[ab  ] 100% 7, ");
}

#[test]
fn opencl_has_sizes_and_vectors() {
    let bytes = [[1f32, 2.5, -3.0, 9.0].map(f32::to_le_bytes).as_flattened(), &[1, 255, 3, 4], b"hi\0\0"].concat();
    assert_eq!(text("%.1v3hlf %v4hhd %s", Arguments::of_sizes(&bytes, &[16, 4, 4])), "1.0,2.5,-3.0 1,-1,3,4 hi");
}

#[test]
fn no_format_panics_or_runs_away() {
    let (mut rng, letters) = (fastrand::Rng::with_seed(1), b"%%%%*.9902-#vhldsgaefcpx");
    for _ in 0..5000 {
        let pattern: Vec<_> = (0..12).map(|_| letters[rng.usize(..letters.len())]).collect();
        let (bytes, sizes) = ([(); 40].map(|()| rng.u8(..)), [(); 3].map(|()| rng.u32(..20)));
        for arguments in [Arguments::in_words(&bytes), Arguments::of_sizes(&bytes, &sizes)] {
            assert!(format(&pattern, arguments).len() < 100 * MOST_DIGITS);
        }
    }
}
