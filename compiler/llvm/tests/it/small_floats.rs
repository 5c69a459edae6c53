//! Floats of 8 bits, against tables made from the formats' definitions.

use crate::support::rows_with;

/// The triple, the intrinsics' name for the format, its bits of fraction, its bias, and its largest finite code.
const FORMATS: [(&str, &str, u64, i32, u64); 4] = [
    ("9.42", "fp8", 3, 8, 0x7f),
    ("9.42", "bf8", 2, 16, 0x7f),
    ("12.01", "fp8", 3, 7, 0x7e),
    ("9.50", "bf8", 2, 15, 0x7b),
];

#[test]
fn every_code_and_every_tie() {
    for (gpu, name, fraction, bias, largest) in FORMATS {
        let triple = format!("target triple = \"amdgpu{gpu}-amd-amdhsa\"");
        let value = |code: u64| {
            let (exponent, low) = (code >> fraction, code % (1 << fraction));
            let units = low + (u64::from(exponent > 0) << fraction);
            units as f32 * 2f32.powi(exponent.max(1) as i32 - bias - fraction as i32)
        };
        let codes: Vec<[u64; 2]> = (1..=largest).map(|code| [(code | 0x80) << 16, 0]).collect();
        let decode = format!(
            "%w = trunc i64 %a to i32  %f = call float @llvm.amdgcn.cvt.f32.{name}(i32 %w, i32 2)
            %i = bitcast float %f to i32  %r = zext i32 %i to i64"
        );
        let numbers: Vec<u64> = (1..=largest).map(|code| (-value(code)).to_bits().into()).collect();
        assert_eq!(rows_with(&triple, &decode, &codes), numbers, "{gpu} {name}");

        // Halfway to the next code, and its neighbours. Past the largest code comes the NaN or the infinity.
        let encode = format!(
            "%w = trunc i64 %a to i32  %f = bitcast i32 %w to float
            %i = call i32 @llvm.amdgcn.cvt.pk.{name}.f32(float %f, float 0.0, i32 7, i1 true)  %r = zext i32 %i to i64"
        );
        let tie = |code| u64::from(((value(code) + value(code + 1)) / 2.0).to_bits());
        let cases = (0..=largest)
            .flat_map(|code| [(tie(code) - 1, code), (tie(code), code + code % 2), (tie(code) + 1, code + 1)]);
        let (inputs, expected): (Vec<_>, Vec<_>) = cases.map(|(bits, code)| ([bits, 0], code << 16 | 7)).unzip();
        assert_eq!(rows_with(&triple, &encode, &inputs), expected, "{gpu} {name}");
    }
}
