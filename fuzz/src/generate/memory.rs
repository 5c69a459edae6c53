//! Loads, stores and atomics.
//!
//! A work-item reads the shared input, writes its own part of each output, and does as it likes in regions of its own
//! in every address space. It meets others only between barriers, or in atomics whose order does not matter.

use amdc_ir::Type;

use super::values::FLOATS;
use super::{Facts, Generator, Place, Value};
use crate::shrink::KEEP;

/// The bytes of a work-item's region.
pub(super) const REGION: u32 = 64;
/// The pointers to them that every program has, with their spaces. The two in LDS are equal, and may come from two variables.
pub(super) const REGIONS: [(&str, &str); 5] = [
    ("in_global", "global"),
    ("in_variable", "global"),
    ("in_local", "local"),
    ("in_local_too", "local"),
    ("in_private", "private"),
];
/// The element type of each output. Floats have outputs of their own, where NaNs compare equal.
pub(super) const OUTPUTS: [Type; 5] = [Type::I32, Type::F16, Type::BF16, Type::F32, Type::F64];
/// The input has a section of 48 elements for each of these; a load starts at one of the first 32.
pub(super) const SECTIONS: [Type; 5] = [Type::I64, Type::F16, Type::BF16, Type::F32, Type::F64];
pub(super) const SECTION_ELEMENTS: u32 = 48;
/// The updates of the counters that all work-items share, one for each counter.
pub(super) const COUNTERS: [&str; 7] = ["add", "sub", "or", "xor", "umax", "smin", "smax"];

/// The place of a type among [`OUTPUTS`] and [`SECTIONS`].
fn class(ty: Type) -> usize {
    FLOATS.iter().position(|&float| float == ty.lane()).map_or(0, |index| index + 1)
}

fn power_of_two_in(number: u32) -> u32 {
    1 << (number | 16).trailing_zeros()
}

impl Generator {
    pub(super) fn load_input(&mut self, ty: Type) -> Value {
        let section: u32 = SECTIONS[..class(ty)].iter().map(|ty| ty.bytes() * SECTION_ELEMENTS).sum();
        // Integers may start at any byte.
        let step = if ty.is_float() { ty.lane().bytes() } else { self.pick(&[1, 2, 4, 4, 4, 8, 16]) };
        let (starts, first) = (if step == 16 { 8 } else { 16 }, section + step * self.rng.u32(..8));
        let known =
            self.values.iter().rev().find(|value| value.ty == Type::I32 && (value.facts.uniform || !self.uniform));
        let (index, uniform) = match (known, self.rng.u8(..4)) {
            (Some(value), 0 | 1) => (value.name.clone(), value.facts.uniform),
            _ if self.uniform => (self.choose("<i32(0)|i32(3)|(group_id x)>"), true),
            _ => (self.choose("<item|(ushr item, 2)|(imul item, 7)>"), false),
        };
        let offset = format!("(imul (and {index}, {}), {step})", starts - 1);
        let load = match self.rng.u8(..10) {
            0 if ty.bytes() <= 16 && step >= 4 && ty.bytes().is_multiple_of(4) => {
                format!("buffer_load.{ty} (make_buffer input, 4096), {offset}, {first} align {step}")
            }
            1 if ty.is_int() => format!("load.{ty} (ptr_add table, (zext.i64 (iadd {offset}, {first}))) align {step}"),
            _ => {
                let base =
                    self.choose("<input|input|input|(space_cast.ptr.flat input)|(space_cast.ptr.constant input)>");
                let (extend, flag) = (self.choose("<zext|sext>"), self.choose("<||||invariant|nontemporal>"));
                format!("load.{ty} (ptr_add (ptr_add {base}, ({extend}.i64 {offset})), {first}) align {step} {flag}")
            }
        };
        self.define(ty, Facts { uniform, ..Facts::CONSTANT }, load.trim_end())
    }

    /// Stores a value where it will be compared.
    pub(super) fn output(&mut self, value: &Value) {
        let Value { name, ty, .. } = value;
        let (text, ty) = if ty.is_bool() {
            let lane = self.pick(&[Type::I8, Type::I32]);
            (format!("({}.{lane} {name})", self.choose("<zext|sext>")), ty.with_lane(lane))
        } else {
            (name.clone(), *ty)
        };
        let align = if self.chance(80) { power_of_two_in(ty.bytes()) } else { ty.lane().bytes() };
        let offset = self.output_bytes[class(ty)].next_multiple_of(align);
        self.output_bytes[class(ty)] = offset + ty.bytes();
        self.line(format!("store (ptr_add out{}, {offset}), {text} align {align}", class(ty)));
    }

    fn region(&mut self) -> (String, &'static str) {
        self.regions[self.rng.usize(..self.regions.len())].clone()
    }

    /// The address of `bytes` within a region.
    fn address(&mut self, bytes: u32, align: u32) -> String {
        let (base, space) = self.region();
        let steps = (REGION - bytes) / align;
        if self.rng.bool() {
            return format!("(ptr_add {base}, {})", align * self.rng.u32(..=steps));
        }
        let mask = (1 << self.rng.u32(..=(steps + 1).ilog2())) - 1;
        let (fixed, index) = (align * self.rng.u32(..=steps - mask), self.operand(Type::I32, 1).name);
        let width = if matches!(space, "local" | "private") { "i32" } else { "i64" };
        let varying = format!("(imul (and {index}, {mask}), {align})");
        match self.rng.u8(..4) {
            0 => format!("(ptr_add (ptr_add {base}, (zext.{width} {varying}) inbounds), {fixed} inbounds)"),
            1 => format!("(ptr_add {base}, (sext.{width} (iadd {varying}, {fixed})))"),
            // The inner pointer lies outside the object, which only the final address must not.
            2 => format!("(ptr_add (ptr_add {base}, (sext.{width} (isub {varying}, 2048))), {})", fixed + 2048),
            _ => format!("(ptr_add (ptr_add {base}, {}), (ineg (zext.{width} {varying})))", fixed + mask * align),
        }
    }

    pub(super) fn memory_statement(&mut self) {
        let ty = Some(self.any_type()).filter(|ty| !ty.is_bool() && ty.bytes() <= REGION).unwrap_or(Type::I32);
        let align = if self.chance(70) { power_of_two_in(ty.bytes()) } else { self.pick(&[1, 2, 4, 8, 16]) };
        let flags = self.choose("<|||||||| volatile| nontemporal| coherent <workgroup|agent|system>>");
        match self.rng.u8(..20) {
            0..6 => {
                let address = self.address(ty.bytes(), align);
                self.define(
                    ty,
                    Facts { uniform: false, exact: true, quiet: false },
                    format!("load.{ty} {address} align {align}{flags}"),
                );
            }
            6..12 => {
                let (value, address) = (self.exact_operand(ty, 1).0, self.address(ty.bytes(), align));
                self.line(format!("store {address}, {value} align {align}{flags}"));
            }
            12 | 13 => self.derive_region(),
            14 | 15 => self.atomic(),
            16 => self.float_atomic(),
            17 => self.buffer_access(),
            _ if !self.place.diverged && !self.place.no_barrier && !self.has_returned => self.exchange(ty),
            _ => {
                let fence = self.choose("fence <acquire|release|acq_rel|seq_cst> <wavefront|workgroup|agent|system>");
                self.line(fence);
            }
        }
    }

    /// A new pointer to a region: a flat one, or a choice between two.
    fn derive_region(&mut self) {
        let ((first, space), (second, other_space), name) = (self.region(), self.region(), self.fresh("region"));
        let condition = self.operand(Type::BOOL, 1).name;
        let flat = |pointer| format!("(space_cast.ptr.flat {pointer})");
        let (text, space) = match self.rng.bool() {
            true if space == other_space => (format!("select {condition}, {first}, {second}"), space),
            true => (format!("select {condition}, {}, {}", flat(&first), flat(&second)), "flat"),
            false => (flat(&first), "flat"),
        };
        self.line(format!("{name} = {text}"));
        if space == "flat" && self.chance(30) {
            let test = self.choose("in_space <local|private>");
            self.define(Type::BOOL, Facts { uniform: false, ..Facts::CONSTANT }, format!("{test} {name}"));
        }
        self.regions.push((name, space));
    }

    fn atomic(&mut self) {
        let ty = self.pick(&[Type::I32, Type::I32, Type::I32, Type::I64, Type::I64, Type::I8, Type::I16]);
        let (value, address) = (self.operand(ty, 1).name, self.address(ty.bytes(), ty.bytes()));
        let scope = self.choose("<thread|wavefront|workgroup|agent|system>");
        let order = self.choose("<relaxed|relaxed|acquire|release|acq_rel|seq_cst>");
        let text = match self.rng.u8(..8) {
            0 => self.choose(&format!("load.{ty} {address} <relaxed|acquire|seq_cst> {scope}")),
            1 => format!("cmpxchg {address}, (and (load.{ty} {address}), -2), {value} {order} {scope}"),
            2 => {
                let store = self.choose(&format!("store {address}, {value} <relaxed|release|seq_cst> {scope}"));
                return self.line(store);
            }
            3 if ty.bits() >= 32 => {
                let counter = self.rng.usize(..COUNTERS.len());
                let offset = 16 * counter + 8 * usize::from(ty == Type::I64);
                return self.line(format!(
                    "_ = atomic {} (ptr_add counters, {offset}), {value} {order} agent",
                    COUNTERS[counter]
                ));
            }
            _ => self.choose(&format!(
                "atomic <add|sub|and|or|xor|smin|smax|umin|umax|xchg|inc|dec> {address}, {value} {order} {scope}"
            )),
        };
        self.define(ty, Facts { uniform: false, ..Facts::CONSTANT }, text);
    }

    /// Writes lines that belong together, and defines the value that they leave in the variable `RESULT`.
    pub(super) fn together(&mut self, ty: Type, facts: Facts, lines: &[String]) {
        let result = self.fresh("result");
        self.line(format!("var {result} = {ty}(0)"));
        self.line("if true {");
        self.scope(Place { depth: self.place.depth + 1, ..self.place }, |this| {
            lines.iter().for_each(|line| this.line(line.replace("RESULT", &result) + KEEP));
        });
        self.line("}");
        self.define(ty, Facts { uniform: false, ..facts }, result);
    }

    fn float_atomic(&mut self) {
        let ty = self.pick(&[Type::F32, Type::F32, Type::F64, Type::F16.with_lanes(2), Type::BF16.with_lanes(2)]);
        let [old, operand] = [(); 2].map(|()| self.quiet_operand(ty, 1).0);
        let address = self.address(ty.bytes(), ty.bytes());
        let update = self.choose(if ty.is_vector() { "fadd" } else { "<fadd|fmin|fmax>" });
        let lines = [
            format!("store {address}, {old}"),
            self.choose(&format!("<_|RESULT> = atomic {update} {address}, {operand} relaxed <workgroup|agent|system>")),
            format!("RESULT = fadd RESULT, (load.{ty} {address})"),
            // The sum may be a NaN, whose bits must not stay behind.
            format!("store {address}, {ty}(0)"),
        ];
        self.together(ty, Facts { exact: false, ..Facts::CONSTANT }, &lines);
    }

    /// An access through a descriptor that covers only a part of the global regions.
    fn buffer_access(&mut self) {
        let ty =
            self.pick(&[Type::I8, Type::I16, Type::I32, Type::I32.with_lanes(2), Type::I32.with_lanes(4), Type::I64]);
        let offset = format!("(and {}, {})", self.operand(Type::I32, 1).name, REGION - ty.bytes());
        let bytes = REGION * self.group_items / 2;
        let place = match self.chance(85) {
            true => format!("(make_buffer work, {bytes}), (iadd {offset}, (imul item, {REGION})), 0"),
            // A descriptor for each lane.
            false => format!("(make_buffer in_global, {}), {offset}, 0", REGION / 2),
        };
        let (value, policy) = (self.operand(ty, 1).name, self.choose("<||| nontemporal| coherent <agent|system>>"));
        let order = self.choose("<relaxed|relaxed|acq_rel> <workgroup|agent|system><| coarse>");
        let text = match self.rng.u8(..5) {
            0 if matches!(ty, Type::I32 | Type::I64) => self.choose(&format!(
                "buffer_atomic <add|sub|and|or|xor|smin|smax|umin|umax|xchg|inc|dec> {place}, {value} {order}"
            )),
            1 if matches!(ty, Type::I32 | Type::I64) => {
                format!("buffer_cmpxchg {place}, (and (buffer_load.{ty} {place}), -2), {value} {order}")
            }
            0..3 => format!("buffer_load.{ty} {place}{policy}"),
            _ => return self.line(format!("buffer_store {place}, {value}{policy}")),
        };
        self.define(ty, Facts { uniform: false, ..Facts::CONSTANT }, text);
    }

    /// Each work-item shows a value in its region, and reads that of another.
    fn exchange(&mut self, ty: Type) {
        let ((value, facts), index) = (self.exact_operand(ty, 1), self.operand(Type::I32, 1).name);
        let distance = format!("(imul (isub (urem {index}, {}), local_item), {REGION})", self.group_items);
        let (own, other) = match self.rng.bool() {
            true => ("in_local", format!("(ptr_add in_local, {distance})")),
            false => ("in_global", format!("(ptr_add in_global, (sext.i64 {distance}))")),
        };
        let meet = ["fence release workgroup", "barrier", "fence acquire workgroup"].map(str::to_owned);
        let lines =
            [&[format!("store {own}, {value}")], &meet[..], &[format!("RESULT = load.{ty} {other}")], &meet].concat();
        self.together(ty, facts, &lines);
    }
}
