//! Inline assembly without an instruction, with which libraries hide a value from the optimiser or pin accesses down.

use amdc_ir::{Op, Result, Scope, Type, Value};

use super::Reader;
use super::cursor::{decimal, unescape};
use crate::lower::Operand;
use crate::types::Ty;

fn is_blank(template: &[u8]) -> bool {
    let mut lines = template.split(|&byte| matches!(byte, b'\n' | b'\r'));
    lines.all(|line| matches!(line.trim_ascii(), [] | [b';', ..] | [b'/', b'/', ..]))
}

impl Reader<'_> {
    /// Reads a call from its `asm` on.
    pub(super) fn assembly(&mut self, ty: Ty) -> Result<Operand> {
        let start = self.text;
        while matches!(self.text.peek_word(), b"asm" | b"sideeffect" | b"alignstack" | b"inteldialect") {
            self.text.word();
        }
        if self.text.peek() != b'"' || !is_blank(&unescape(self.text.string()?)) {
            return start.refuse("inline assembly is not supported, unless it has no instruction");
        }
        self.text.expect(b',')?;
        let (place, constraints) = (self.text, self.text.string()?);
        let args = self.arguments()?.0;
        self.call_attributes(false)?;
        let (mut args, mut touches_memory) = (args.into_iter(), false);
        // Each result: whether it is in a scalar register, and the argument that shares that register.
        let mut outputs: Vec<(bool, Option<Operand>)> = Vec::new();
        // The place among those of each output that a later constraint may name; one in memory has none.
        let mut numbered = Vec::new();
        for constraint in constraints.split(|&byte| byte == b',').filter(|constraint| !constraint.is_empty()) {
            match constraint {
                [b'~', ..] => touches_memory |= constraint == b"~{memory}",
                _ if constraint.contains(&b'{') => return place.refuse("inline assembly cannot name a register"),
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
        let types = &self.builder.types;
        let results: Vec<Ty> = match ty {
            Ty::VOID => Vec::new(),
            Ty::Aggregate(_) if outputs.len() > 1 => {
                (0..types.count(ty)).map(|index| types.member(ty, index).0).collect()
            }
            _ => vec![ty],
        };
        let fits = |(output, &ty): (&(bool, Option<Operand>), &Ty)| output.1.is_none_or(|arg| arg.ty == ty);
        if results.len() != outputs.len() || !outputs.iter().zip(&results).all(fits) {
            return place.refuse("these constraints do not fit the types of the arguments and results");
        }
        if touches_memory {
            self.builder.fence(Scope::Thread);
        }
        let values: Vec<Value> = outputs.into_iter().zip(results).map(|(output, ty)| self.output(output, ty)).collect();
        let value = match values[..] {
            [] => self.builder.int(Type::I32, 0),
            [value] => value,
            _ => self.builder.bundle(&values),
        };
        Ok(Operand { value, ty })
    }

    fn output(&mut self, (is_scalar, tied): (bool, Option<Operand>), ty: Ty) -> Value {
        let mut value = tied.map_or_else(|| self.builder.undef(ty), |arg| arg.value);
        if is_scalar {
            value = self.builder.each_part(Op::BroadcastFirst, Operand { value, ty });
        }
        self.builder.each_part(Op::Opaque, Operand { value, ty })
    }
}
