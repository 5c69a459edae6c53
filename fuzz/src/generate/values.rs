//! Finds or computes a value of a type.

use amdc_ir::Type;

use super::{Facts, Generator, Value, idioms};

pub(super) const INTEGERS: [Type; 4] = [Type::I8, Type::I16, Type::I32, Type::I64];
pub(super) const FLOATS: [Type; 4] = [Type::F16, Type::BF16, Type::F32, Type::F64];

/// The choices made so far for one template.
struct Filling {
    ty: Type,
    depth: u32,
    integer: Type,
    float: Type,
    narrower: Option<Type>,
    wider: Option<Type>,
    holes: Vec<(char, String)>,
    facts: Facts,
}

impl Generator {
    /// A value for an operand: one in scope, a constant, or a new expression at most `depth` deep.
    pub(super) fn operand(&mut self, ty: Type, depth: u32) -> Value {
        let suits = |value: &Value| value.ty == ty && (value.facts.uniform || !self.uniform);
        let known: Vec<usize> = (0..self.values.len()).filter(|&index| suits(&self.values[index])).collect();
        let value = if self.chance(self.taste.constant) {
            let constant = self.constant(ty);
            self.define(ty, Facts::CONSTANT, constant)
        } else if depth > 0 && self.chance(30) {
            self.compute(ty, depth - 1)
        } else if known.is_empty() || known.len() < 3 && self.rng.bool() {
            self.source(ty)
        } else {
            let reach = if self.rng.bool() { known.len().min(4) } else { known.len() };
            self.values[known[known.len() - 1 - self.rng.usize(..reach)]].clone()
        };
        self.values
            .iter_mut()
            .rev()
            .filter(|known| known.name == value.name)
            .take(1)
            .for_each(|known| known.is_used = true);
        value
    }

    /// An operand whose bits may be looked at.
    pub(super) fn exact_operand(&mut self, ty: Type, depth: u32) -> (String, Facts) {
        let Value { name, facts, .. } = self.operand(ty, depth);
        let text = if facts.exact { name } else { format!("(select (fcmp uno {name}, {name}), {ty}(3), {name})") };
        (text, Facts { exact: true, ..facts })
    }

    /// An operand that is no signalling NaN.
    pub(super) fn quiet_operand(&mut self, ty: Type, depth: u32) -> (String, Facts) {
        let Value { name, facts, .. } = self.operand(ty, depth);
        if facts.quiet {
            (name, facts)
        } else {
            (format!("(canonicalize {name})"), Facts { exact: false, quiet: true, ..facts })
        }
    }

    /// A value that comes from outside: an id, an argument or a load.
    fn source(&mut self, ty: Type) -> Value {
        if ty.is_bool() {
            let template = self.pick(&idioms::BOOL[..3]);
            return self.fill(ty, template, 0, true).expect("comparisons suit every type");
        }
        if ty == Type::I32 && self.chance(40) {
            let (index, first) = (self.rng.usize(..idioms::IDS.len()), if self.uniform { 2 } else { 0 });
            let id = self.choose(idioms::IDS[index.max(first)]);
            return self.define(ty, Facts { uniform: index.max(first) >= 2, ..Facts::CONSTANT }, id);
        }
        if self.place.result.is_none() && self.chance(if self.uniform { 50 } else { 10 }) {
            let (name, bytes) = (self.fresh("argument"), self.data(ty, ty.lanes()));
            self.arguments.push((name.clone(), ty, bytes));
            return self.define(ty, Facts::CONSTANT, name);
        }
        self.load_input(ty)
    }

    /// Defines a new value.
    pub(super) fn compute(&mut self, ty: Type, depth: u32) -> Value {
        loop {
            let waves = !ty.is_vector() && !self.place.tangled && self.chance(self.taste.wave);
            let idiom = self.chance(self.taste.idiom);
            let (templates, moves) = match self.rng.u8(..12) {
                0 if waves => (idioms::WAVE, true),
                1..6 if waves && ty.is_int() => (idioms::WAVE_INTEGER, false),
                1..6 if waves && ty.is_float() => (idioms::WAVE_FLOAT, false),
                1..6 if waves => (idioms::WAVE_BOOL, false),
                _ if waves => (idioms::WAVE, true),
                0 => return self.source(ty),
                1 | 2 => match self.rearrange(ty, depth) {
                    Some(value) => return value,
                    None => continue,
                },
                3 if ty.is_vector() => continue,
                _ if ty.is_bool() => (idioms::BOOL, false),
                4 | 5 if ty.is_float() => (idioms::FLOAT_MOVES, true),
                _ if ty.is_float() => (if idiom { idioms::FLOAT_IDIOMS } else { idioms::FLOAT }, false),
                4 if ty.lane() == Type::I32 && self.chance(40) => (idioms::I32, false),
                4 if ty.lane() == Type::I64 && self.chance(20) => (idioms::I64, false),
                4 if ty.lane() != Type::I8 && self.chance(20) => (idioms::MULTI_BYTE, false),
                _ => (if idiom { idioms::INTEGER_IDIOMS } else { idioms::INTEGER }, false),
            };
            let template = self.pick(templates);
            if let Some(value) = self.fill(ty, template, depth, moves) {
                return value;
            }
        }
    }

    /// The template with each `<a|b>` replaced by one of its alternatives, the innermost first.
    pub(super) fn choose(&mut self, template: &str) -> String {
        let mut text = template.to_owned();
        while let Some((start, end)) = text.find('>').and_then(|end| Some((text[..end].rfind('<')?, end))) {
            let choice = self.pick(&text[start + 1..end].split('|').collect::<Vec<_>>()).to_owned();
            text.replace_range(start..=end, &choice);
        }
        text
    }

    /// A type of the kind with the lanes of `like`, by preference one that the program has anyway.
    fn related(&mut self, kind: [Type; 4], like: Type, suits: impl Fn(Type) -> bool) -> Option<Type> {
        let favoured =
            self.chance(80) && kind.iter().any(|&lane| suits(lane) && self.types.iter().any(|ty| ty.lane() == lane));
        let choices: Vec<_> = kind
            .into_iter()
            .filter(|&lane| suits(lane) && (!favoured || self.types.iter().any(|ty| ty.lane() == lane)))
            .collect();
        (!choices.is_empty()).then(|| like.with_lane(self.pick(&choices)))
    }

    /// Defines a value by a template, unless that needs a type that does not exist.
    fn fill(&mut self, ty: Type, template: &str, depth: u32, moves: bool) -> Option<Value> {
        let template = self.choose(template);
        let kind = if ty.is_float() { FLOATS } else { INTEGERS };
        let mut filling = Filling {
            ty,
            depth,
            integer: self.related(INTEGERS, ty, |_| true)?,
            float: self.related(FLOATS, ty, |_| true)?,
            narrower: self.related(kind, ty, |lane| lane.lane_bits() < ty.lane_bits()),
            wider: self.related(kind, ty, |lane| lane.lane_bits() > ty.lane_bits()),
            holes: Vec::new(),
            facts: Facts::CONSTANT,
        };
        let needs = |holes: [&str; 3]| holes.iter().any(|hole| template.contains(hole));
        if needs(["$n", "$o", "$N"]) && filling.narrower.is_none()
            || needs(["$w", "$v", "$W"]) && filling.wider.is_none()
        {
            return None;
        }
        let mut pieces = template.split('$');
        let mut text = pieces.next()?.to_owned();
        for piece in pieces {
            let hole = piece.chars().next()?;
            if !filling.holes.iter().any(|known| known.0 == hole) {
                let filler = self.hole(hole, &mut filling)?;
                filling.holes.push((hole, filler));
            }
            text += &filling.holes.iter().find(|known| known.0 == hole)?.1;
            text += &piece[1..];
        }
        let facts = if moves { filling.facts } else { Facts { exact: false, quiet: true, ..filling.facts } };
        Some(self.define(ty, facts, text))
    }

    fn hole(&mut self, hole: char, filling: &mut Filling) -> Option<String> {
        let Filling { ty, depth, .. } = *filling;
        let mut plain = |ty| {
            let value = self.operand(ty, depth);
            (value.name, value.facts)
        };
        let (text, facts) = match hole {
            'a' | 'b' | 'd' => plain(ty),
            'c' | 'e' => plain(ty.with_lane(Type::BOOL)),
            's' => plain(Type::BOOL),
            'n' | 'o' => plain(filling.narrower?),
            'w' | 'v' => plain(filling.wider?),
            'p' | 'q' => plain(filling.integer),
            'f' | 'g' => plain(filling.float),
            'i' => plain(ty.with_lane(Type::I32)),
            'j' => plain(Type::I32),
            'h' => self.exact_operand(filling.float, depth),
            'x' => self.exact_operand(ty, depth),
            'y' | 'z' => self.quiet_operand(ty, depth),
            'K' | 'L' => return Some(self.constant(ty)),
            'k' | 'l' => return Some(format!("{ty}({})", self.shift_count(ty))),
            'm' | 'M' => return Some(format!("{ty}({:#x})", self.mask(ty))),
            'B' | 'H' => return Some((ty.lane_bits() - u32::from(hole == 'H')).to_string()),
            'T' => return Some(ty.to_string()),
            'N' => return Some(filling.narrower?.to_string()),
            'W' => return Some(filling.wider?.to_string()),
            'P' => return Some(filling.integer.to_string()),
            _ => unreachable!("no template has ${hole}"),
        };
        filling.facts = filling.facts.and(facts);
        Some(text)
    }

    /// Defines a value by moving lanes or bits about.
    fn rearrange(&mut self, ty: Type, depth: u32) -> Option<Value> {
        let like = self.any_type();
        let other = ty.with_lanes(if like.is_vector() { like.lanes() } else { self.rng.u32(2..5) });
        let (name, operands) = match self.rng.u8(..6) {
            0 | 1 => return self.bitcast(ty, depth),
            _ if !ty.is_vector() => ("extract".to_owned(), vec![other]),
            2 if self.chance(30) => (format!("splat.{ty}"), vec![ty.lane()]),
            2 => ("vector".to_owned(), vec![ty.lane(); ty.lanes() as usize]),
            3 => ("insert".to_owned(), vec![ty, ty.lane()]),
            _ => ("swizzle".to_owned(), vec![other; 2]),
        };
        let values: Vec<_> = operands.iter().map(|&ty| self.operand(ty, depth / 2)).collect();
        let mut texts: Vec<_> = values.iter().map(|value| value.name.clone()).collect();
        let mut facts = values.iter().fold(Facts::CONSTANT, |facts, value| facts.and(value.facts));
        let lanes = operands[0].lanes();
        match name.as_str() {
            "extract" | "insert" if self.chance(25) => {
                let index = self.operand(Type::I32, 0);
                facts = facts.and(index.facts);
                texts.push(format!("(urem {}, {lanes})", index.name));
            }
            "extract" | "insert" => texts.push(self.rng.u32(..lanes).to_string()),
            "swizzle" => {
                texts.push(format!("{:?}", (0..ty.lanes()).map(|_| self.rng.u32(..2 * lanes)).collect::<Vec<_>>()))
            }
            _ => {}
        }
        Some(self.define(ty, facts, format!("{name} {}", texts.join(", "))))
    }

    fn bitcast(&mut self, ty: Type, depth: u32) -> Option<Value> {
        let kind = self.pick(&[INTEGERS, INTEGERS, FLOATS]);
        let fits = |lane: Type| {
            lane != ty.lane() && ty.bits().is_multiple_of(lane.bits()) && ty.bits() / lane.bits() <= Type::MAX_LANES
        };
        let lane = self.related(kind, Type::I32, fits).filter(|_| !ty.is_bool())?;
        let (text, facts) = self.exact_operand(lane.with_lanes(ty.bits() / lane.bits()), depth);
        Some(self.define(ty, Facts { quiet: false, ..facts }, format!("bitcast.{ty} {text}")))
    }
}
