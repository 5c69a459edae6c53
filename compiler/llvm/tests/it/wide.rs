//! Division, intrinsics and float conversions on `i128`, against Rust's own.

use crate::support::{check, pairs, random_rows};

/// `body` makes the `i128` `%z` of `%x` and `%y`, which are spread over all sizes and both signs.
fn check_wide(body: &str, expected: impl Fn(u128, u128) -> Option<u128>) {
    let spread = |name: &str, from: &str| {
        format!(
            "%{name}0 = zext i64 %{from} to i128  %{name}1 = mul i128 %{name}0, u0x10000000000000001
            %{name}2 = and i128 %{name}0, 127  %{name} = ashr i128 %{name}1, %{name}2"
        )
    };
    let wide = |word: u64| ((u128::from(word) * (1 << 64 | 1)) as i128 >> (word & 127)) as u128;
    let rows = [random_rows(40), pairs(&[1 << 62, 128, 5 << 60 | 70])].concat();
    for half in [0, 64] {
        let text = format!(
            "{} {} {body} %h = lshr i128 %z, {half}  %r = trunc i128 %h to i64",
            spread("x", "a"),
            spread("y", "b")
        );
        check(&text, &rows, |a, b| expected(wide(a), wide(b)).map(|z| (z >> half) as u64));
    }
}

type Reference = fn(u128, u128) -> Option<u128>;

#[test]
fn division() {
    let cases: [(&str, Reference); 4] = [
        ("udiv", u128::checked_div),
        ("urem", u128::checked_rem),
        ("sdiv", |x, y| (x as i128).checked_div(y as i128).map(|z| z as u128)),
        ("srem", |x, y| (x as i128).checked_rem(y as i128).map(|z| z as u128)),
    ];
    for (op, expected) in cases {
        check_wide(&format!("%z = {op} i128 %x, %y"), expected);
    }
}

#[test]
fn intrinsics() {
    let cases: [(&str, Reference); 15] = [
        ("abs(i128 %x, i1 false)", |x, _| Some((x as i128).unsigned_abs())),
        ("ctlz(i128 %x, i1 false)", |x, _| Some(x.leading_zeros().into())),
        ("cttz(i128 %x, i1 false)", |x, _| Some(x.trailing_zeros().into())),
        ("ctpop(i128 %x)", |x, _| Some(x.count_ones().into())),
        ("bswap(i128 %x)", |x, _| Some(x.swap_bytes())),
        ("bitreverse(i128 %x)", |x, _| Some(x.reverse_bits())),
        ("umin(i128 %x, i128 %y)", |x, y| Some(x.min(y))),
        ("smax(i128 %x, i128 %y)", |x, y| Some((x as i128).max(y as i128) as u128)),
        ("scmp(i128 %x, i128 %y)", |x, y| Some((x as i128).cmp(&(y as i128)) as i128 as u128)),
        ("fshl(i128 %x, i128 %x, i128 %y)", |x, y| Some(x.rotate_left(y as u32))),
        ("fshr(i128 %x, i128 %x, i128 %y)", |x, y| Some(x.rotate_right(y as u32))),
        ("uadd.sat(i128 %x, i128 %y)", |x, y| Some(x.saturating_add(y))),
        ("usub.sat(i128 %x, i128 %y)", |x, y| Some(x.saturating_sub(y))),
        ("sadd.sat(i128 %x, i128 %y)", |x, y| Some((x as i128).saturating_add(y as i128) as u128)),
        ("ssub.sat(i128 %x, i128 %y)", |x, y| Some((x as i128).saturating_sub(y as i128) as u128)),
    ];
    for (call, expected) in cases {
        check_wide(&format!("%z = call i128 @llvm.{call}"), expected);
    }
    let overflows: [(&str, Reference); 3] = [
        ("umul", |x, y| Some(x.checked_mul(y).is_none().into())),
        ("smul", |x, y| Some((x as i128).checked_mul(y as i128).is_none().into())),
        ("ssub", |x, y| Some((x as i128).checked_sub(y as i128).is_none().into())),
    ];
    for (op, expected) in overflows {
        let call = format!("%s = call {{ i128, i1 }} @llvm.{op}.with.overflow(i128 %x, i128 %y)");
        check_wide(&format!("{call} %o = extractvalue {{ i128, i1 }} %s, 1  %z = zext i1 %o to i128"), expected);
    }
}

#[test]
fn conversions() {
    check_wide("%f = uitofp i128 %x to float  %i = bitcast float %f to i32  %z = zext i32 %i to i128", |x, _| {
        Some((x as f32).to_bits().into())
    });
    check_wide("%f = sitofp i128 %x to double  %i = bitcast double %f to i64  %z = zext i64 %i to i128", |x, _| {
        Some((x as i128 as f64).to_bits().into())
    });
    check_wide("%f = sitofp i128 %x to double  %g = fmul double %f, 0.3  %z = fptosi double %g to i128", |x, _| {
        Some((x as i128 as f64 * 0.3) as i128 as u128)
    });
    let float = "%i = trunc i128 %x to i32  %f = bitcast i32 %i to float  %g = fmul float %f, 1.0e9";
    let number = |x: u128| f32::from_bits(x as u32) * 1e9;
    check_wide(&format!("{float} %z = call i128 @llvm.fptosi.sat(float %g)"), |x, _| Some(number(x) as i128 as u128));
    check_wide(&format!("{float} %z = call i128 @llvm.fptoui.sat(float %g)"), |x, _| Some(number(x) as u128));
}

#[test]
fn long_vectors_and_vectors_of_wide_integers() {
    let sum = "%v = insertelement <20 x i128> splat (i128 3), i128 %x, i32 17
        %s = call { <20 x i128>, <20 x i1> } @llvm.uadd.with.overflow(<20 x i128> %v, <20 x i128> %v)
        %t = extractvalue { <20 x i128>, <20 x i1> } %s, 0  %o = extractvalue { <20 x i128>, <20 x i1> } %s, 1
        %u = select <20 x i1> %o, <20 x i128> zeroinitializer, <20 x i128> %t
        %z = call i128 @llvm.vector.reduce.add(<20 x i128> %u)";
    check_wide(sum, |x, _| Some(x.checked_add(x).unwrap_or(0).wrapping_add(19 * 6)));
}
