//! Inline assembly. Without an instruction it only hides values from the optimiser or pins accesses down, and becomes
//! plain IR, which the interpreter runs too.

use amdc_ir::{Assembly, Flags, Inlining, Op, Pos, Result, Scope, Type, Value, Values};

use super::Reader;
use super::cursor::{Cursor, decimal, escape_length, unescape};
use crate::lower::{Cast, Operand};
use crate::types::Ty;

fn is_blank(template: &[u8]) -> bool {
    let mut lines = template.split(|&byte| matches!(byte, b'\n' | b'\r'));
    lines.all(|line| matches!(line.trim_ascii(), [] | [b';', ..] | [b'/', b'/', ..]))
}

/// Where the template's bytes stand in the text: its first, and each that follows an escape. `quote` is at its string.
fn anchors(quote: Cursor, string: &[u8]) -> Vec<(u32, Pos)> {
    let (mut anchors, mut saved, mut next) = (vec![(0, quote.pos_ahead(1))], 0, 0);
    while let Some(found) = memchr::memchr(b'\\', &string[next..]) {
        let length = escape_length(&string[next + found..]);
        (next, saved) = (next + found + length, saved + length - 1);
        anchors.push(((next - saved) as u32, quote.pos_ahead(1 + next)));
    }
    anchors
}

/// The type that a `ty` has in registers: its own, or words with its bits.
fn carrier(ty: Ty) -> Option<Type> {
    ty.single().or_else(|| match ty.bits() {
        bits @ 1..=512 if bits.is_multiple_of(32) => Some(Type::I32.with_lanes(bits / 32)),
        bits @ 1..=1024 if bits.is_multiple_of(64) => Some(Type::I64.with_lanes(bits / 64)),
        _ => None,
    })
}

fn each_constraint(constraints: &[u8]) -> impl Iterator<Item = &[u8]> {
    constraints.split(|&byte| byte == b',').filter(|constraint| !constraint.is_empty())
}

fn has_numbered_register(constraints: &str) -> bool {
    constraints.as_bytes().windows(3).any(|bytes| matches!(bytes, [b'{', b'v' | b's' | b'a', b'0'..=b'9' | b'[']))
}

impl Reader<'_> {
    /// Reads the arguments of `s.sendmsghalt`. It is one instruction that no pass needs to know.
    pub(super) fn halting_message(&mut self, place: Cursor, ty: Ty) -> Result<Operand> {
        let args = self.arguments()?.0;
        self.call_attributes(false)?;
        let ([message, data], Ty::VOID) = (&args[..], ty) else {
            return place.refuse("`llvm.amdgcn.s.sendmsghalt` takes a message and its data, and gives nothing");
        };
        let op = self.module.add_assembly(Assembly::new("s_sendmsghalt $0", "i,{m0}", &[]), true);
        Ok(Operand { value: self.builder.op(op, Type::VOID, &[message.value, data.value]), ty })
    }

    /// Reads a call from its `asm` on.
    pub(super) fn assembly(&mut self, ty: Ty) -> Result<Operand> {
        self.text.word();
        let has_effect = self.text.eat_word(b"sideeffect");
        self.text.eat_word(b"alignstack");
        // AMDGPU has one dialect.
        self.text.eat_word(b"inteldialect");
        let (quote, string) = (self.text, self.text.string()?);
        self.text.expect(b',')?;
        let (place, constraints) = (self.text, self.text.string()?);
        let args = self.arguments()?.0;
        self.call_attributes(false)?;
        let template = unescape(string);
        let names_register = |constraint: &[u8]| constraint[0] != b'~' && constraint.contains(&b'{');
        if is_blank(&template) && !each_constraint(constraints).any(names_register) {
            return self.blank_assembly(place, constraints, &args, ty);
        }
        if constraints.contains(&b'*') {
            return place.refuse("an operand of inline assembly cannot be in memory: pass its address in a register");
        }
        let (Ok(template), Ok(constraints)) = (String::from_utf8(template), str::from_utf8(constraints)) else {
            return quote.refuse("inline assembly must be UTF-8");
        };
        let count = each_constraint(constraints.as_bytes()).filter(|constraint| constraint[0] == b'=').count();
        let results = self.output_types(ty, count);
        let carriers = |types: &mut dyn Iterator<Item = Ty>| match types.map(carrier).collect::<Option<Vec<Type>>>() {
            Some(carriers) => Ok(carriers),
            None => place
                .refuse("an operand of inline assembly must be a number, a pointer or a vector of 1024 bits at most"),
        };
        let (inputs, outputs) =
            (carriers(&mut args.iter().map(|arg| arg.ty))?, carriers(&mut results.iter().copied())?);
        let mut operands = Values::new();
        for (&arg, carrier) in args.iter().zip(inputs) {
            operands.push(match arg.ty.single() {
                Some(_) => arg.value,
                None => self.builder.cast(Cast::Like(Op::Bitcast), Flags::NONE, arg, Ty::Plain(carrier))?,
            });
        }
        let mut assembly = Assembly::new(template, constraints, &outputs);
        assembly.anchors = anchors(quote, string);
        let op = self.module.add_assembly(assembly, has_effect);
        // Its caller may keep values in those registers, and trust the call to save them.
        if self.builder.function.inlining == Inlining::UnlessLarge && has_numbered_register(constraints) {
            self.builder.function.inlining = Inlining::Never;
        }
        // The instructions may count on the size of a mask.
        self.builder.sees_waves = true;
        let call = self.builder.op(op, Type::VOID, &operands);
        let mut values = Vec::new();
        for ((&ty, carrier), index) in results.iter().zip(outputs).zip(0..) {
            let output =
                Operand { value: self.builder.op(Op::Result(index), carrier, &[call]), ty: Ty::Plain(carrier) };
            values.push(match ty {
                Ty::Plain(_) => output.value,
                Ty::Odd(..) => self.builder.narrowed(output.value, ty),
                _ => self.builder.cast(Cast::Like(Op::Bitcast), Flags::NONE, output, ty)?,
            });
        }
        Ok(self.outputs(&values, ty))
    }

    /// The types of the `count` outputs of a call that gives a `ty`.
    fn output_types(&self, ty: Ty, count: usize) -> Vec<Ty> {
        let types = &self.builder.types;
        match ty {
            Ty::VOID => Vec::new(),
            Ty::Aggregate(_) if count > 1 && types.count(ty) > 1 => {
                (0..types.count(ty)).map(|index| types.member(ty, index).0).collect()
            }
            _ => vec![ty],
        }
    }

    fn outputs(&mut self, values: &[Value], ty: Ty) -> Operand {
        let value = match *values {
            [] => self.builder.int(Type::I32, 0),
            [value] => value,
            _ => self.builder.bundle(values),
        };
        Operand { value, ty }
    }

    fn blank_assembly(&mut self, place: Cursor, constraints: &[u8], args: &[Operand], ty: Ty) -> Result<Operand> {
        let (mut args, mut touches_memory) = (args.iter().copied(), false);
        // Each result: whether it is in a scalar register, and the argument that shares that register.
        let mut outputs: Vec<(bool, Option<Operand>)> = Vec::new();
        // The place among those of each output that a later constraint may name; one in memory has none.
        let mut numbered = Vec::new();
        for constraint in each_constraint(constraints) {
            match constraint {
                [b'~', ..] => touches_memory |= constraint == b"~{memory}",
                _ if constraint.contains(&b'*') => {
                    numbered.extend((constraint[0] == b'=').then_some(usize::MAX));
                    (_, touches_memory) = (args.next(), true);
                }
                [b'=', class @ ..] => {
                    numbered.push(outputs.len());
                    outputs.push((matches!(class, b"s" | b"&s"), None));
                }
                _ => {
                    let (arg, tie) =
                        (args.next(), decimal(constraint).and_then(|number| numbered.get(number as usize)));
                    tie.and_then(|&index| outputs.get_mut(index)).into_iter().for_each(|output| output.1 = arg);
                }
            }
        }
        let results = self.output_types(ty, outputs.len());
        let fits = |(output, &ty): (&(bool, Option<Operand>), &Ty)| output.1.is_none_or(|arg| arg.ty == ty);
        if results.len() != outputs.len() || !outputs.iter().zip(&results).all(fits) {
            return place.refuse("these constraints do not fit the types of the arguments and results");
        }
        if touches_memory {
            self.builder.fence(Scope::Thread);
        }
        let values: Vec<Value> = outputs.into_iter().zip(results).map(|(output, ty)| self.output(output, ty)).collect();
        Ok(self.outputs(&values, ty))
    }

    fn output(&mut self, (is_scalar, tied): (bool, Option<Operand>), ty: Ty) -> Value {
        let mut value = tied.map_or_else(|| self.builder.undef(ty), |arg| arg.value);
        if is_scalar {
            value = self.builder.each_part(Op::BroadcastFirst, Operand { value, ty });
        }
        self.builder.each_part(Op::Opaque, Operand { value, ty })
    }
}
