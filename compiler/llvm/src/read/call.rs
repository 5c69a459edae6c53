//! Calls: of intrinsics, of the module's own functions, through pointers, and of HIP's functions that the standard library defines.

use amdc_ir::{Error, FuncId, Op, Pos, Result, Signature, Space, Type, Value, Values};
use smallvec::SmallVec;

use super::cursor::{Cursor, Name};
use super::metadata::Item;
use super::settings::Settings;
use super::{Reader, dropped, refusal};
use crate::lower::{Call, Operand, Rounding};
use crate::types::Ty;

/// An intrinsic's name without the types that end it.
fn without_types(mut name: &[u8]) -> &[u8] {
    while let Some(dot) = name.iter().rposition(|&byte| byte == b'.') {
        match &name[dot + 1..] {
            [b'i' | b'f' | b'p' | b'v', b'0'..=b'9', ..] | b"bf16" | b"half" | b"bfloat" | b"float" | b"double" => {}
            [b'a' | b'b', b'0'..=b'9', ..] | [b's', b'_', ..] | [b's', b'l', b'_', ..] => {}
            _ => break,
        }
        name = &name[..dot];
    }
    name
}

type Arguments = SmallVec<[Operand; 4]>;

impl<'a> Reader<'a> {
    /// Reads all after `call`.
    pub(super) fn call(&mut self) -> Result<Operand> {
        let mut flags = self.flags();
        let space = self.calling_convention()?.space;
        if self.text.is_at(b"token @llvm.experimental.convergence") {
            return self.text.refuse(refusal::CONVERGENCE_TOKENS);
        }
        let ty = self.any_type()?;
        let ty = self.check_value_type(ty)?;
        self.text.skip_arguments()?;
        let place = self.text;
        let name = match self.text.peek() {
            b'@' => self.text.name(b'@')?,
            _ if self.text.peek_word() == b"asm" => return self.assembly(ty),
            _ => return self.indirect_call(space, ty),
        };
        let intrinsic = if let Name::Text(text) = name { text.strip_prefix(b"llvm.").map(without_types) } else { None };
        if intrinsic.is_some_and(dropped::is_hint) {
            self.text.skip_brackets(b'(', b')')?;
            self.call_attributes(true)?;
            return Ok(Operand { value: if ty == Ty::VOID { Value::from_u32(0) } else { self.builder.undef(ty) }, ty });
        }
        let unknown = || refusal::of_intrinsic(intrinsic.unwrap_or_default(), &name.spelled());
        match intrinsic {
            Some(b"fptrunc.round") => return self.directed_truncation(ty),
            Some(b"read_register" | b"read_volatile_register") => return self.register(ty),
            Some(b"amdgcn.s.sendmsghalt") => return self.halting_message(place, ty),
            // These take metadata or give a token, which are no operands.
            Some(name) if name.first_chunk() == Some(b"experimental.") || name.last_chunk() == Some(b"_register") => {
                return place.refuse(unknown());
            }
            _ => {}
        }
        let (args, aligns) = self.arguments()?;
        self.call_attributes(false)?;
        let value = match intrinsic {
            Some(b"amdgcn.implicitarg.ptr")
                if *self.old_hidden_arguments.get_or_init(|| self.has_old_hidden_arguments()) =>
            {
                let error =
                    Error::new(place.pos(), "this reads the hidden arguments of a code object before version 5");
                return Err(error.with_help("compile its source again with `-mcode-object-version=5`"));
            }
            Some(name) => {
                if name == b"sqrt" {
                    flags |= self.looseness(ty, 3.0)?;
                }
                let call = Call { name, args: &args, aligns, result: ty, flags };
                self.builder.intrinsic(call)?.map_or_else(|| place.refuse(unknown()), Ok)?
            }
            None => self.named_call(name, place.pos(), &args, ty).map_err(|error| error.or_at(place.pos()))?,
        };
        Ok(Operand { value, ty })
    }

    /// The arguments, and the alignments of the first two.
    pub(super) fn arguments(&mut self) -> Result<(Arguments, [u32; 2])> {
        let (mut args, mut aligns) = (Arguments::new(), [1; 2]);
        self.text.expect(b'(')?;
        while !self.text.eat(b')') {
            if !args.is_empty() {
                self.text.expect(b',')?;
            }
            let ty = self.value_type()?;
            if let (Some(align), Some(noted)) = (self.traits()?.align, aligns.get_mut(args.len())) {
                *noted = align.min(amdc_ir::limits::ALIGNMENT);
            }
            args.push(self.operand(ty)?);
            if ty.single().is_none() {
                self.builder.members += self.builder.types.weight(ty) as usize;
                self.check_growth()?;
            }
        }
        Ok((args, aligns))
    }

    /// The arguments of `llvm.fptrunc.round`, of which the second is metadata.
    fn directed_truncation(&mut self, ty: Ty) -> Result<Operand> {
        self.text.expect(b'(')?;
        let from = self.value_type()?;
        self.traits()?;
        let a = self.operand(from)?;
        self.text.expect(b',')?;
        self.text.expect_word(b"metadata")?;
        self.text.expect(b'!')?;
        let (start, mode) = (self.text, self.text.string()?);
        let rounding = match mode {
            b"round.tonearest" => Rounding::TiesToEven,
            b"round.tonearestaway" => Rounding::TiesAway,
            b"round.towardzero" => Rounding::TowardsZero,
            b"round.upward" => Rounding::Up,
            b"round.downward" => Rounding::Down,
            _ => return start.refuse("this is not a fixed rounding mode"),
        };
        self.text.expect(b')')?;
        self.call_attributes(false)?;
        if !from.is_float() || !ty.is_float() || from.lanes() != ty.lanes() || from.bits() <= ty.bits() {
            return self.builder.refuse("`llvm.fptrunc.round` makes a narrower float of a wider one");
        }
        let lane = ty.lane().single().unwrap_or(Type::F16);
        let value = self.builder.per_lane(ty, &[a], |builder, x| Ok(builder.rounded(rounding, x[0].value, lane)))?;
        Ok(Operand { value, ty })
    }

    /// Reads the attributes and operand bundles after the arguments. None that we accept says anything of a call.
    pub(super) fn call_attributes(&mut self, is_hint: bool) -> Result<()> {
        loop {
            match self.text.rest() {
                [b'%' | b',', ..] => return Ok(()),
                [b'#', b'0'..=b'9', ..] => _ = self.attribute_group()?,
                [b'[', ..] if is_hint => self.text.skip_brackets(b'[', b']')?,
                [b'[', ..] => return refusal::of_bundle(self.text),
                _ => {
                    let (mut after, word) = (self.text, self.text.peek_word());
                    let is_attribute = self.text.peek() == b'"'
                        || matches!(word, b"denormal_fpenv" | b"noinline")
                        || dropped::is_function_attribute(word);
                    // The next block's label may look like one.
                    if !is_attribute || after.bare_name().is_ok_and(|_| after.peek() == b':') {
                        return Ok(());
                    }
                    self.function_attribute(&mut Settings::default())?;
                }
            }
        }
    }

    /// Reads the argument of `llvm.read_register`, with which libraries took a ballot before LLVM 17.
    fn register(&mut self, ty: Ty) -> Result<Operand> {
        self.text.expect(b'(')?;
        self.text.expect_word(b"metadata")?;
        let shift = match self.peek_list()[..] {
            [Item::Text(b"exec" | b"exec_lo")] if ty.is_int() && ty.lanes() == 1 => 0,
            [Item::Text(b"exec_hi")] if ty == Ty::I32 => 32,
            _ => return self.text.refuse("of the named registers, only `exec` and its halves can be read"),
        };
        self.skip_node()?;
        self.text.expect(b')')?;
        self.call_attributes(false)?;
        let builder = &mut self.builder;
        builder.sees_waves = true;
        let all = builder.int(Type::BOOL, 1);
        let mask = builder.op(Op::Ballot, Type::I64, &[all]);
        let mask = Operand { value: builder.shift(Op::Ushr, mask, shift), ty: Ty::Plain(Type::I64) };
        Ok(Operand { value: builder.cast_int(Op::Zext, mask, ty), ty })
    }

    /// Reads a call from the pointer to its function on. `space` is that pointer's.
    fn indirect_call(&mut self, space: Option<Cursor<'a>>, ty: Ty) -> Result<Operand> {
        let flat = Type::ptr(Space::Flat);
        let pointer = space.map_or(Ok(Ty::Plain(flat)), |place| self.visit(place, Self::pointer_type))?;
        if pointer.space().is_none() || pointer.bits() != 64 {
            return self.builder.refuse("a function's address has 64 bits");
        }
        let address = self.operand(pointer)?.value;
        let mut parts = Values::from_slice(&[self.builder.space_cast(address, flat)]);
        for arg in self.arguments()?.0 {
            self.builder.flatten(arg.value, &mut parts);
        }
        self.call_attributes(false)?;
        let params = parts[1..].iter().map(|&part| self.builder.ty(part)).collect();
        let signature =
            self.module.signatures.push(Signature { params, results: self.builder.part_types(ty).collect() });
        Ok(Operand { value: self.builder.call(Op::CallIndirect(signature), &parts, ty), ty })
    }

    fn named_call(&mut self, name: Name<'a>, pos: Pos, args: &[Operand], result: Ty) -> Result<Value> {
        let built_in =
            if self.outline.symbols.contains_key(&name) { None } else { self.printing_call(name, args, result)? };
        let value = match built_in {
            Some(value) => value,
            None => {
                let (callee, mut parts) = (self.callee(name, pos)?, Values::new());
                args.iter().for_each(|arg| self.builder.flatten(arg.value, &mut parts));
                self.builder.call(Op::Call(callee), &parts, result)
            }
        };
        if name == Name::Text(b"__printf_alloc") {
            self.records.push(value);
        }
        Ok(value)
    }

    /// The function of the text or of the standard library that is called `name`.
    fn callee(&mut self, name: Name<'a>, call: Pos) -> Result<FuncId> {
        let name = self.aliased_function(name)?;
        if let Some(id) = self.function_id(name, Some(call)).or_else(|| self.linked.get(&name).copied()) {
            return Ok(id);
        }
        let spelled = name.spelled();
        if !spelled.starts_with("__hip_hc_ir_") && !spelled.starts_with("__threadfence") {
            return Err(refusal::of_undefined_function(&spelled));
        }
        let id = amdc_ir::link(&mut self.module, self.sources, self.resolver, "std:half", &spelled)?;
        self.linked.insert(name, id);
        Ok(id)
    }
}
