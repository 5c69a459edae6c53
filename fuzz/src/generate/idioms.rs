//! The expressions that programs are made of, as templates: every operation, and the shapes that passes look for.
//!
//! `<a|b>` is one of the alternatives. A hole stands for the same thing throughout a template:
//!
//! | hole | stands for |
//! | --- | --- |
//! | `$a`, `$b`, `$d` | values of the result's type, which is `$T` |
//! | `$x`; `$y`, `$z` | the same, with specified bits; without signalling NaNs |
//! | `$c`, `$e`; `$s` | a `bool` for each lane; one `bool` |
//! | `$K`, `$L`; `$k`, `$l`; `$m`, `$M` | constants of the type: any; shift counts; masks |
//! | `$n`, `$o`; `$w`, `$v` | values of a narrower type `$N` of the same kind; of a wider type `$W` |
//! | `$p`, `$q`; `$f`, `$g`; `$h` | values of some integer type `$P`; of some float type `$F`; one with specified bits |
//! | `$i`; `$j` | an `i32` for each lane; one `i32` |
//! | `$B`, `$H` | the width of a lane, and that less one |

pub(super) const INTEGER: &[&str] = &[
    "<iadd|isub|imul> $a, $b",
    "<iadd|isub|imul> $a, <$b|$K>",
    "<and|or|xor> $a, <$b|$m>",
    "<shl|ushr|sshr> $a, <$b|$k|$k>",
    "<umin|umax|smin|smax> $a, $b",
    "<umulhi|smulhi|uadd_sat|sadd_sat|usub_sat|ssub_sat> $a, $b",
    "<udiv|sdiv|urem|srem> $a, (<or $b, 1|umax $b, 1|umax $K, 1|umax $K, 1>)",
    "<ineg|iabs|not|clz|ctz|popcount|bitreverse> $a",
    "<fshl|fshr> $a, <$a|$b>, <$d|$k>",
    "select <$c|$s>, $a, $b",
    "<zext|sext>.$T <$n|$n|$c>",
    "trunc.$T $w",
    "<freeze|opaque> $a",
];

pub(super) const INTEGER_IDIOMS: &[&str] = &[
    "and (<ushr|sshr|shl> $a, $k), $m",
    "<ushr|sshr> (shl $a, $k), <$k|$l>",
    "<shl|ushr|sshr> (<and|or> $a, $m), $k",
    "<or|iadd|xor> (shl $a, $k), <$b|(and $b, $m)|(ushr $d, $l)>",
    "or (and $a, $m), (and $b, <$M|(not $m)>)",
    "or (and $a, $d), (and $b, (not $d))",
    "xor (and (xor $a, $b), $d), $b",
    "<or|and|xor> (<and|or|xor> $a, <$b|$K>), <$d|$L|(not $d)>",
    "not (<and|or|xor> $a, $b)",
    "<iadd|isub> (<imul|iadd|isub|xor> $a, <$b|$K>), <$d|$L|$a>",
    "<shl|imul> (<iadd|isub> $a, <$b|$K>), $k",
    "<iadd|isub|imul|and|or|xor|umin|smax|shl|ushr|sshr> (<ushr|sshr> $a, $k), (and (ushr $b, $l), $m)",
    "<iadd|isub|imul|and|or|xor|umin|smin|umulhi|smulhi> (<zext|sext>.$T $n), <$a|$K|(zext.$T $o)|(sext.$T $o)>",
    "iadd (imul (<zext|sext>.$T $n), (<zext|sext>.$T $o)), $a",
    "iadd (imul (<ushr|sshr> $a, $k), (<ushr|sshr> $b, $k)), $d",
    "<imul|umulhi|smulhi> (and $a, $m), (and $b, $M)",
    "<udiv|sdiv|urem|srem> (<and $a, $m|sshr $a, $k>), (or (<and $b, $M|sshr $b, $l>), 1)",
    "<udiv|sdiv|urem|srem> (<zext|sext>.$T $n), (<zext|sext>.$T (or $o, 1))",
    "<udiv|urem> $a, (shl $T(1), <$b|$k>)",
    "<sdiv|srem> $a, (<shl $T(1), $k|ineg (shl $T(1), $k)>)",
    "or (shl (zext.$T $n), $k), (zext.$T $o)",
    "<zext|sext>.$T (trunc.$N <$a|(ushr $a, $k)>)",
    "<zext|sext>.$T (<iadd|isub|imul|shl|sshr|ushr|smax|umin> $n, $o)",
    "trunc.$T (<ushr|sshr> <$w|(imul $w, $v)|(iadd $w, $v)>, (zext.$W <$k|$T($B)>))",
    "trunc.$T (<ushr|sshr> (imul (<zext|sext>.$W $a), (<zext|sext>.$W $b)), $B)",
    "trunc.$T (<iadd|isub|imul|umin|smax|uadd_sat> (<zext|sext>.$W $a), $w)",
    "<umin|smin|umax|smax> (<umax|smax|umin|smin> $a, <$b|$K>), <$d|$L>",
    "select (icmp <ult|slt|ugt|sge|eq|ne> $a, $b), <$a|$b|$K>, <$b|$a|(isub $a, $b)>",
    "select (icmp <slt|sgt|eq|ne> $a, <0|-1>), <(ineg $a)|$K|(clz $a)>, <$a|(ctz $a)|(clz $a)>",
    "select $c, <$T(1)|$T(-1)|$T(0)|$K>, <$T(0)|$L>",
    "<iadd|isub|and|or|xor> $a, (<zext|sext>.$T $c)",
    "<iadd|isub> $a, (<zext|sext>.$T (not (<and|or|xor> $c, $e)))",
    "select (not (<and|or|xor> $c, $e)), $a, <$b|$K>",
    "<iadd|isub> (<iadd|isub> $a, $b), (zext.$T <$c|(icmp ult (iadd $a, $b), $a)>)",
    "<shl|ushr|sshr> $a, (<and $b, $H|isub $B, $b|iadd $b, $k>)",
    "and (ushr $a, $b), (iadd (shl $T(1), $d), -1)",
    "or (shl $a, <$k|$b>), (ushr <$a|$d>, (isub $B, <$k|$b>))",
    "iadd (popcount $a), $b",
    "<clz|ctz> (or $a, (shl $T(1), $k)) nonzero",
    "iadd (ushr $a, 2), (ushr <$b|$K>, 2) <nuw|nsw|nuw nsw>",
    "<iadd|isub> (sshr $a, 2), (sshr <$b|$K>, 2) nsw",
    "<zext|sext>.$T (iadd (ushr $n, 2), 5 <nuw|nsw|nuw nsw>)",
    "sext.$T (iadd (sshr $n, 2), <-7|9> nsw)",
    "shl (ushr $a, 4), 3 <nuw|nsw>",
    "or (and $a, $m), (and <$b|$K>, (not $m)) disjoint",
    "<ushr|sshr> (shl $a, $k), $k exact",
    "<udiv|sdiv> (imul (and $a, 7), 12), 12 exact",
    "zext.$T (ushr $n, 1) nneg",
    "imul (and $a, 7), (and <$b|$K>, 15) <nuw|nsw|nuw nsw>",
    "isub (or $a, $b), $b nuw",
    "trunc.$T (and $w, 0x7f) <nuw|nsw|nuw nsw>",
    "fptosi.$T (fmin (fmax (canonicalize $f), -120), 120)",
    "fptoui.$T (fmin (fmax (canonicalize $f), 0), 250)",
];

/// For lanes of 16 bits or more.
pub(super) const MULTI_BYTE: &[&str] = &["bswap $a"];

pub(super) const I32: &[&str] = &["<fptosi|fptoui>.$T <$f|(floor $f)|(fmul $f, $g)|(fneg $f)>", "frexp_exp $f"];

pub(super) const I64: &[&str] = &[
    "fptosi.$T (fmin (fmax (fconvert.f64 (canonicalize $f)), -0x1p63), 0x1p62)",
    "fptoui.$T (fmin (fmax (fmul (fconvert.f32 (canonicalize $f)), 0x1p36), 0), 0x1p63)",
];

pub(super) const FLOAT: &[&str] = &[
    "<fadd|fsub|fmul> $a, $b",
    "<fadd|fsub|fmul> $a, <$b|$K>",
    "fma $a, <$b|$K>, <$d|$L>",
    "<fdiv $a, $b|fdiv $a, $d|fdiv $T(1), $b|sqrt $a>",
    "<fmin|fmax> $y, <$z|$K>",
    // Adding 0 leaves no negative zero, but for a denormal sum that is flushed, which the second addition mends.
    "fmedian (fadd (fadd $a, 0), 0), (fadd (fadd $b, 0), 0), <1|(fadd (fadd $d, 0), 0)|(fabs $y)>",
    "<floor|ceil|ftrunc|nearest|fract|canonicalize|frexp_mant> $a",
    "ldexp $a, <$i|(sshr $i, 27)|(sshr $i, 24)>",
    "fconvert.$T <$n|$w|(canonicalize $f)>",
    "<uitofp|sitofp>.$T $p",
];

/// These pass a NaN on as it is.
pub(super) const FLOAT_MOVES: &[&str] = &[
    "<fneg|fabs> $a",
    "fneg (fabs $a)",
    "<freeze|opaque> $a",
    "copysign <$a|$K>, <$x|(fneg $x)|$L>",
    "select <$c|$s>, <$a|(fneg $a)|$K>, <$b|(fabs $b)|$L>",
    "select (fcmp <lt|gt|ule|uge|eq|ne> $a, $b), $a, $b",
    "select (fcmp <lt|ge> $a, 0), (fneg $a), $a",
];

pub(super) const FLOAT_IDIOMS: &[&str] = &[
    "<fadd|fsub|fmul> (<fneg|fabs> $a), (<fneg $b|fabs $b|fneg (fabs $b)>)",
    "fneg (<fadd $a, $b|fsub $a, $b|fmul $a, $b|fma $a, $b, $d|fmin $y, $z>)",
    "fma (<fneg|fabs> $a), $b, (<fneg|fabs> $d)",
    "<fadd|fsub> (fmul $a, <$b|$K>), <$d|$L>",
    "fmul (<fadd|fmul> $a, $b), <2|4|0.5|-1>",
    "<fadd|fsub|fmul> (canonicalize $a), <0|-0.0|1>",
    "fmin (fmax <$y|(fadd $a, $b)|(fmul $a, $b)>, <0|-0.0|$K>), <1|$L>",
    "fmax (fmin <$y|(fma $a, $b, $d)>, <1|$K>), <0|$L>",
    "<fmin|fmax> (<fmin|fmax> $y, <$z|(fneg $z)>), (canonicalize $d)",
    "fma (fconvert.$T $n), <$b|(fconvert.$T $o)>, <$d|(fconvert.$T (fneg $o))>",
    "<fadd|fsub|fmul> (fconvert.$T <$n|(fabs $n)>), <$b|(fconvert.$T $o)>",
    "fconvert.$T (<fmul $w, $v|fadd $w, $v|fma $w, $v, (fconvert.$W $a)|fneg $w>)",
    "fconvert.$T (<fadd|fmul|fdiv> (fconvert.$W $a), (fconvert.$W $b))",
    "fconvert.$T (fconvert.$N $a)",
    "<uitofp|sitofp>.$T (<and (ushr $p, 8), 0xff|sshr $p, 24|ushr $p, 24|and $p, 0x7f|zext.$P $c>)",
    "<uitofp|sitofp>.$T (<fptoui|fptosi>.i32 $a)",
    "fsub $a, (floor $a)",
    "uitofp.$T (ushr $p, 1) nneg",
    "fadd (opaque (fmul $a, $b contract)), $d contract",
    "fmuladd (sitofp.$T (and $p, 7)), (uitofp.$T (and $q, 7)), <1|-3>",
];

pub(super) const BOOL: &[&str] = &[
    "icmp <eq|ne|ult|ule|ugt|uge|slt|sle|sgt|sge> $p, $q",
    "icmp <eq|ne|ult|ugt|slt|sgt|sge> $p, <0|1|-1|64|100>",
    "icmp <eq|ne> (<and $p, 1|and $p, 4|and $p, $q|and $p, (shl $P(1), $q)|ushr $p, 7|isub $p, $q|xor $p, $q>), 0",
    "icmp <eq|ult|slt|uge> (<and $p, 0xff|ushr $p, 16|sshr $p, 24|and $p, 3>), (<and $q, 0xff|ushr $q, 16|and $q, 3>)",
    "icmp <ult|ugt> (iadd $p, $q), <$p|$q>",
    "fcmp <eq|one|lt|le|gt|ge|ord|ueq|ne|ult|ule|ugt|uge|uno> <$f|$f|(fabs $f)|(fneg $f)>, <$g|$g|0|1|inf|$f>",
    "<and|or|xor> <$c|(not $c)>, <$e|(not $e)>",
    "<and|or> $c, $e",
    "<not|not|freeze|opaque> $c",
    "<uadd|sadd|usub|ssub|umul|smul>_overflows $p, $q",
    "<fclass $h, $i|fclass <$f|(fneg $f)|(fabs $f)>, <3|0x204|0x90|0x60|0x3c|0x1f8|0x207>>",
    "<select $s, $c, $e|select $a, $c, $e|select $c, $e, false|icmp <eq|ne|ult|slt|sge> $c, $e|trunc.$T $p>",
];

/// Wave operations on scalars of any type.
pub(super) const WAVE: &[&str] = &[
    "broadcast_first $a",
    "broadcast $a, (trunc.i32 (<ctz (ballot true)|isub 63, (clz (ballot true))>))",
    "shuffle $a, (select (trunc.bool (ushr (ballot true), (zext.i64 (urem $j, wave_size)))), $j, lane_id)",
];

pub(super) const WAVE_INTEGER: &[&str] = &[
    "<reduce|scan> <add|and|or|xor|smin|smax|umin|umax> $a",
    "trunc.$T (<ballot $s|ushr (ballot $s), 20|popcount (ballot $s)>)",
];

pub(super) const WAVE_FLOAT: &[&str] = &["<reduce|scan> <fmin|fmax> (canonicalize $a)"];

pub(super) const WAVE_BOOL: &[&str] = &["icmp <eq|ne> (ballot $s), <0|(ballot true)>"];

pub(super) const IDS: &[&str] = &[
    "<local_id|global_id> <x|x|y|z>",
    "<lane_id|item|local_item>",
    "<group_id|group_size|group_count|grid_size> <x|x|y|z>",
    "<wave_size|wave_id|hardware_register 0x1901>",
];
