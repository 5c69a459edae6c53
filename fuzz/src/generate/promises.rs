//! Promises that some work-items break, and values that are never set.
//!
//! Poison and unspecified values stay inside one statement, whose result has one value all the same. They are called
//! [`POISON`] and [`UNSET`], which tells the judge to expect them.

use amdc_ir::Type;

use super::values::{FLOATS, INTEGERS};
use super::{Facts, Generator};

pub(crate) const POISON: &str = "poison";
pub(crate) const UNSET: &str = "unset";

/// An operation on `a` and `b` of type `$T`, its flag, and the condition under which that holds. `plain` is its result
/// without the flag. `$N` and `$W` are a narrower and a wider type.
const PROMISES: &[(&str, &str, &str)] = &[
    ("iadd a, b", "nsw", "not (sadd_overflows a, b)"),
    ("iadd a, b", "nuw", "not (uadd_overflows a, b)"),
    ("isub a, b", "nsw", "not (ssub_overflows a, b)"),
    ("isub a, b", "nuw", "icmp uge a, b"),
    ("imul a, b", "nsw", "not (smul_overflows a, b)"),
    ("imul a, b", "nuw", "not (umul_overflows a, b)"),
    ("imul a, a", "nsw nuw", "not (or (smul_overflows a, a), (umul_overflows a, a))"),
    ("shl a, b", "nsw", "icmp eq (sshr plain, b), a"),
    ("shl a, b", "nuw", "icmp eq (ushr plain, b), a"),
    ("ushr a, b", "exact", "icmp eq (shl plain, b), a"),
    ("sshr a, b", "exact", "icmp eq (shl plain, b), a"),
    ("udiv a, (umax b, 1)", "exact", "icmp eq (urem a, (umax b, 1)), 0"),
    ("sdiv a, (smax b, 1)", "exact", "icmp eq (srem a, (smax b, 1)), 0"),
    ("or a, b", "disjoint", "icmp eq (and a, b), 0"),
    ("clz a", "nonzero", "icmp ne a, 0"),
    ("ctz a", "nonzero", "icmp ne a, 0"),
    ("zext.$T (trunc.$N a)", "nneg", "icmp sge (trunc.$N a), 0"),
    ("trunc.$T (iadd (zext.$W a), (sext.$W b))", "nuw", "icmp eq (zext.$W plain), (iadd (zext.$W a), (sext.$W b))"),
    ("trunc.$T (iadd (zext.$W a), (sext.$W b))", "nsw", "icmp eq (sext.$W plain), (iadd (zext.$W a), (sext.$W b))"),
];

/// `#` is a value, `$H` the number of its top bit, and `$h` half its width. Operands of which enough is known for a promise to add to it.
const OPERAND: &str = "<#|ushr #, 1|ushr #, 1|ushr #, $h|and #, 0x7f|and #, 3|$T(<1|3|4|7|12|100>)>";

/// Uses whose code depends on what is known of the operand.
const USES: &[&str] = &[
    "#",
    "<ushr|sshr> #, <$H|$H|$h|1|5>",
    "and #, <31|63|0x7f|0xff|-128>",
    "<iadd|imul|or|shl> #, <1|3|b>",
    "<udiv|sdiv|urem|srem> #, <4|7>",
    "<smax|smin|umin|umulhi|smulhi> #, <0|100|b>",
    "zext.$T (icmp <slt #, 0|ult #, 128|sgt #, b>)",
    "trunc.$T (<sshr|ushr> (<sext|zext>.$W #), <$h|$H>)",
    "<zext|sext>.$T (trunc.$N #)",
    "iabs #",
];

/// Ways to make one value of `used`, which is poison unless `holds`. `$c` says that it holds in all lanes, `$1` takes
/// the first lane, `$L` is its type, and `$8` has lanes of `i8`.
const GUARDS: &[&[&str]] = &[
    &["RESULT = select holds, used, b"],
    &["RESULT = select (not holds), a, (freeze used)"],
    &["if $c {", "RESULT = used", "}"],
    // The bits of a mask after `freeze` are real, and all uses agree.
    &["frozen = freeze used", "RESULT = ushr (opaque (and frozen, 31)), 5"],
    &["frozen = freeze used", "RESULT = isub (opaque (ushr frozen, $H)), (ushr (opaque frozen), $H)"],
    &["RESULT = splat.$T (trunc.$L (load.i64 sevens[(and (trunc.i8 $1(freeze used)), 31)]))"],
    &["RESULT = splat.$T (trunc.$L (load.i64 sevens[(and (freeze (trunc.i8 $1used)), 31)]))"],
    // A lane is safe from the one beside it.
    &["RESULT = zext.$T (splat.$8 (extract (opaque (vector (trunc.i8 $1used), (trunc.i8 $1b))), 1))"],
    &["RESULT = splat.$T (extract (opaque (vector $1used, $1b)), 1)"],
];

impl Generator {
    pub(super) fn promise_statement(&mut self) {
        match self.rng.u8(..10) {
            0 => self.unset_value(),
            1 => self.float_promise(),
            2 => self.pointer_promise(),
            _ => self.integer_promise(),
        }
    }

    fn integer_promise(&mut self) {
        let like = self.any_type();
        let lane = if self.chance(40) { Type::I32 } else { self.pick(&INTEGERS) };
        let ty = lane.with_lanes(if self.chance(30) { like.lanes().min(4) } else { 1 });
        let ((operation, flag, holds), guard) = (self.pick(PROMISES), self.pick(GUARDS));
        let (a, b) = (self.operand(ty, 1).name, self.operand(ty, 1).name);
        let [first, second] = [(); 2].map(|()| self.pick(USES));
        let used = self.choose(first);
        let also_used = if self.rng.bool() { used.clone() } else { self.choose(second) };
        let mut lines = vec![
            format!("a = {}", OPERAND.replace('#', &a)),
            format!("b = {}", OPERAND.replace('#', &b)),
            format!("{POISON} = {operation} {flag}"),
            format!("used = {}", used.replace('#', POISON)),
            format!("plain = {operation}"),
            format!("holds = {holds}"),
        ];
        if self.chance(20) {
            lines[2..5].rotate_right(1);
        }
        lines.extend(guard.iter().map(|&line| line.to_owned()));
        lines.push(format!("RESULT = <iadd|xor> RESULT, ({})", also_used.replace('#', "plain")));
        self.fill_together(ty, Facts::CONSTANT, &lines);
    }

    /// Writes `lines` together, with their types filled in for `ty`.
    fn fill_together(&mut self, ty: Type, facts: Facts, lines: &[String]) {
        let bits = ty.lane_bits();
        let int = |bits: u32| ty.with_lane(Type::int(bits.clamp(8, 64)).expect("a power of two")).to_string();
        let all_hold: Vec<_> = (0..ty.lanes()).map(|lane| format!("holds[{lane}]")).collect();
        let mut text = lines.join("\n");
        if !ty.is_vector() {
            text = text.replace("$c", "holds").replace("splat.$T ", "").replace("splat.$8 ", "").replace("$1", "");
        }
        let holes = [
            ("$1(freeze used)", "(extract (freeze used), 0)".to_owned()),
            ("$1used", "used[0]".to_owned()),
            ("$1b", "b[0]".to_owned()),
            ("$c", all_hold.join(" && ")),
            ("$T", ty.to_string()),
            ("$L", ty.lane().to_string()),
            ("$N", int(bits / 2)),
            ("$W", int(bits * 2)),
            ("$8", int(8)),
            ("$H", (bits - 1).to_string()),
            ("$h", (bits / 2).to_string()),
        ];
        let text = holes.iter().fold(text, |text, (hole, filler)| text.replace(hole, filler));
        let lines: Vec<_> = self.choose(&text).lines().map(str::to_owned).collect();
        self.together(ty, facts, &lines);
    }

    /// A value that only some work-items set, in a stack slot or a variable.
    fn unset_value(&mut self) {
        let ty = self.pick(&INTEGERS);
        let (value, other, set) =
            (self.operand(ty, 1).name, self.operand(ty, 1).name, self.operand(Type::BOOL, 1).name);
        let mut lines = match self.rng.u8(..3) {
            0 => vec![
                "stack word: $T[2]".to_owned(),
                format!("if {set} {{ store word[<0|1>], {value} }}"),
                format!("{UNSET} = load.$T word"),
            ],
            1 => vec![format!("var {UNSET}: $T = undef"), format!("if {set} {{ {UNSET} = udiv {value}, 3 }}")],
            _ => vec![format!("{UNSET} = select {set}, <{value}|(ushr {value}, 1)>, undef")],
        };
        lines.push(format!("frozen = freeze <{UNSET}|(iadd {UNSET}, {other})>"));
        lines.push(match self.rng.u8(..3) {
            0 => "RESULT = trunc.$T (load.i64 sevens[(and frozen, 31)])".to_owned(),
            1 => "RESULT = isub frozen, (opaque frozen)".to_owned(),
            _ => format!("RESULT = isub (select {set}, {value}, frozen), (select {set}, {other}, frozen)"),
        });
        self.fill_together(ty, Facts::CONSTANT, &lines);
    }

    /// The flags that leave floats one result: `nnan` and `ninf` where they hold, and `nsz` on a comparison.
    fn float_promise(&mut self) {
        let ty = self.pick(&FLOATS);
        let (a, b) = (self.operand(ty, 1).name, self.operand(ty, 1).name);
        let operation = self.choose(&format!("<fadd|fsub|fmul> {a}, {b}"));
        let is_finite = |value: &str| format!("(fclass {value}, 0x1f8)");
        let lines = [
            format!("{POISON} = {operation} <nnan|ninf|nnan ninf>"),
            format!("chosen = select (fcmp <lt|le|gt|ge> {a}, {b} <nnan nsz|nsz|nnan>), {a}, {b}"),
            format!("plain = {operation}"),
            format!("holds = {} && {} && {}", is_finite(&a), is_finite(&b), is_finite("plain")),
            format!("RESULT = select holds, <{POISON}|chosen>, plain"),
        ];
        self.fill_together(ty, Facts { exact: false, quiet: false, ..Facts::CONSTANT }, &lines);
    }

    /// Addresses in the input whose promises hold only where they are used.
    fn pointer_promise(&mut self) {
        let (index, first) = (self.operand(Type::I32, 1).name, self.rng.i32(-4..2));
        let base = self.choose("<input|(space_cast.ptr.flat input)>");
        let lines = if self.rng.bool() {
            let flags = self.choose("<inbounds|nuw|nsw|inbounds nsw nuw>");
            vec![
                format!("offset = shl (sext.i64 (<sshr|ushr|and> {index}, 27)), 2"),
                format!("{POISON} = ptr_add (ptr_add {base}, offset {flags}), 8 {flags}"),
                format!("plain = ptr_add (ptr_add {base}, offset), 8"),
                format!("if icmp ult offset, 64 {{ RESULT = load.i32 {POISON} }}"),
                "RESULT += load.i32 (ptr_add plain, (and offset, 12) - offset)".to_owned(),
            ]
        } else {
            // The sum overflows while `i` is negative.
            vec![
                format!("var i = opaque i32({first})"),
                "least = opaque i32(0x8000_0000)".to_owned(),
                format!("far = ptr_add {base}, (opaque i64(0x2_0000_0000))"),
                "loop <|no_unroll> {".to_owned(),
                format!("{POISON} = ptr_add far, (shl (sext.i64 (iadd i, least nsw)), 2)"),
                format!("RESULT += load.i32 (select (icmp sge i, 0), {POISON}, {base})"),
                "i = iadd i, 1 nsw".to_owned(),
                "if i == 3 { break }".to_owned(),
                "}".to_owned(),
            ]
        };
        self.fill_together(Type::I32, Facts::CONSTANT, &lines);
    }
}
