//! The instructions on memory.

use amdc_ir::{Access, Combine, Fence, Op, Ordering, Result, Scope, Sync, Type};

use super::Reader;
use super::attributes::unsupported;
use super::metadata::Trailer;
use crate::lower::{Operand, Region, Update};
use crate::types::Ty;

fn update(word: &[u8]) -> Option<Update> {
    Some(Update::Like(match word {
        b"xchg" => Combine::Xchg,
        b"add" => Combine::Add,
        b"sub" => Combine::Sub,
        b"and" => Combine::And,
        b"or" => Combine::Or,
        b"xor" => Combine::Xor,
        b"min" => Combine::Smin,
        b"max" => Combine::Smax,
        b"umin" => Combine::Umin,
        b"umax" => Combine::Umax,
        b"fadd" => Combine::Fadd,
        b"fmin" => Combine::Fmin,
        b"fmax" => Combine::Fmax,
        b"uinc_wrap" => Combine::Inc,
        b"udec_wrap" => Combine::Dec,
        b"nand" => return Some(Update::Nand),
        b"fsub" => return Some(Update::Fsub),
        b"fminimum" => return Some(Update::Extremum(Op::Fmin)),
        b"fmaximum" => return Some(Update::Extremum(Op::Fmax)),
        b"fminimumnum" => return Some(Update::Number(Op::Fmin)),
        b"fmaximumnum" => return Some(Update::Number(Op::Fmax)),
        b"usub_cond" => return Some(Update::SubtractIfPossible),
        b"usub_sat" => return Some(Update::SubtractSaturating),
        _ => return None,
    }))
}

impl Reader<'_> {
    pub(super) fn alloca(&mut self) -> Result<Operand> {
        if self.text.peek_word() == b"inalloca" {
            return unsupported(self.text);
        }
        self.text.eat_word(b"swifterror");
        let content = self.sized_type()?;
        let (mut count, mut pointer, mut trailer) = (None, Type::ptr(amdc_ir::Space::Flat), Trailer::default());
        while self.text.eat(b',') {
            match self.text.peek_word() {
                [] | b"align" => self.attachment(&mut trailer)?,
                b"addrspace" => pointer = self.pointer_type()?.single().unwrap_or(pointer),
                _ => count = Some(self.typed_operand()?),
            }
        }
        let types = &self.builder.types;
        let (bytes, align) = (types.bytes(content), trailer.align.unwrap_or(types.align(content) as u32));
        let address = self.builder.allocate(bytes, count, align, self.control.is_in_entry())?;
        Ok(Operand { value: self.builder.space_cast(address, pointer), ty: Ty::Plain(pointer) })
    }

    /// Reads the trailer of an access to a `ty`.
    #[inline]
    fn region(
        &mut self,
        pointer: Operand,
        ty: Ty,
        volatile: bool,
        sync: Option<Sync>,
    ) -> Result<(Region, Trailer<'_>)> {
        if (pointer.ty.space().is_none() || pointer.ty.lanes() > 1) && !self.builder.types.is_buffer_pointer(pointer.ty)
        {
            return self.builder.refuse("this needs a pointer into memory");
        }
        let trailer = self.trailer()?;
        // LLVM claims the largest alignment there is for a null pointer.
        let assumed = || if sync.is_some() { ty.bits().div_ceil(8) } else { self.builder.types.align(ty) as u32 };
        let align = trailer.align.unwrap_or_else(assumed).min(amdc_ir::limits::ALIGNMENT);
        if sync.is_some() && !matches!(ty, Ty::Plain(plain) if !plain.is_bool() && align >= plain.bytes()) {
            return self.builder.refuse("an atomic access needs a value of 8, 16, 32 or 64 bits, aligned to its size");
        }
        let access = Access { volatile, sync, nontemporal: trailer.nontemporal, ..Access::aligned(align) };
        Ok((Region { pointer: pointer.value, access }, trailer))
    }

    pub(super) fn load(&mut self) -> Result<Operand> {
        let (atomic, volatile) = (self.text.eat_word(b"atomic"), self.text.eat_word(b"volatile"));
        let ty = self.value_type()?;
        self.text.expect(b',')?;
        let pointer = self.typed_operand()?;
        let sync = if atomic { Some(self.sync()?) } else { None };
        let (mut region, trailer) = self.region(pointer, ty, volatile, sync)?;
        region.access.invariant = trailer.invariant && region.access.is_plain();
        Ok(Operand { value: self.builder.load(region, ty), ty })
    }

    pub(super) fn store(&mut self) -> Result<Operand> {
        let (atomic, volatile) = (self.text.eat_word(b"atomic"), self.text.eat_word(b"volatile"));
        let stored = self.typed_operand()?;
        self.text.expect(b',')?;
        let pointer = self.typed_operand()?;
        let sync = if atomic { Some(self.sync()?) } else { None };
        let region = self.region(pointer, stored.ty, volatile, sync)?.0;
        self.builder.store(region, stored);
        Ok(Operand { ty: Ty::VOID, ..stored })
    }

    pub(super) fn atomic(&mut self) -> Result<Operand> {
        let volatile = self.text.eat_word(b"volatile");
        let elementwise = self.text.eat_word(b"elementwise");
        let Some(update) = self.text.keyword(update) else { return self.text.expected("an atomic operation") };
        let pointer = self.typed_operand()?;
        self.text.expect(b',')?;
        let a = self.typed_operand()?;
        let sync = self.sync()?;
        let ty = if elementwise { a.ty.lane() } else { a.ty };
        let allowed = self.builder.origin.coarse_float_atomics && ty.is_float() && sync.scope != Scope::System;
        let (mut region, trailer) = self.region(pointer, ty, volatile, Some(sync))?;
        let may_flush = matches!(update, Update::Like(Combine::Fadd) | Update::Fsub) && ty == Ty::Plain(Type::F32);
        region.access.coarse = allowed || trailer.coarse_grained && (trailer.ignores_denormals || !may_flush);
        let value = if elementwise {
            self.builder.atomic_lanes(update, region, a)
        } else {
            self.builder.atomic(update, region, a)
        };
        Ok(Operand { value: value?, ty: a.ty })
    }

    pub(super) fn compare_and_swap(&mut self) -> Result<Operand> {
        self.text.eat_word(b"weak");
        let volatile = self.text.eat_word(b"volatile");
        let pointer = self.typed_operand()?;
        self.text.expect(b',')?;
        let expected = self.typed_operand()?;
        let new = self.next_operand_of(expected.ty)?;
        let mut sync = self.sync()?;
        sync.ordering = match (sync.ordering, self.ordering()?) {
            (Ordering::Release, Ordering::Acquire) => Ordering::AcqRel,
            (on_success, on_failure) => on_success.max(on_failure),
        };
        let region = self.region(pointer, expected.ty, volatile, Some(sync))?.0;
        let value = self.builder.compare_and_swap(region, expected, new.value)?;
        let shape =
            crate::types::Shape::Struct { members: [expected.ty, Ty::BOOL].into_iter().collect(), packed: false };
        Ok(Operand { value, ty: self.builder.types.aggregate(shape).unwrap_or(Ty::VOID) })
    }

    pub(super) fn fence(&mut self) -> Result<Operand> {
        let sync = self.sync()?;
        let (global, local) = self.trailer()?.node.map_or((true, true), |node| self.fenced_spaces(node));
        Ok(Operand { value: self.builder.op(Op::Fence(Fence { sync, global, local }), Type::VOID, &[]), ty: Ty::VOID })
    }

    /// A sync scope, if there is one, and an ordering.
    fn sync(&mut self) -> Result<Sync> {
        let (mut scope, mut one_space) = (Scope::System, false);
        if self.text.eat_word(b"syncscope") {
            self.text.expect(b'(')?;
            let (start, name) = (self.text, self.text.string()?);
            one_space = name.ends_with(b"one-as");
            scope = match name.strip_suffix(b"-one-as").unwrap_or(name) {
                b"" | b"one-as" => Scope::System,
                // Where there are no clusters, LLVM too widens that scope to the agent.
                b"agent" | b"cluster" => Scope::Agent,
                b"workgroup" => Scope::Workgroup,
                b"wavefront" => Scope::Wavefront,
                b"singlethread" => Scope::Thread,
                _ => return start.refuse(format!("`{}` is not a sync scope of AMDGPU", name.escape_ascii())),
            };
            self.text.expect(b')')?;
        }
        Ok(Sync { ordering: self.ordering()?, scope, one_space })
    }

    fn ordering(&mut self) -> Result<Ordering> {
        let ordering = self.text.keyword(|word| match word {
            b"unordered" | b"monotonic" => Some(Ordering::Relaxed),
            b"acquire" => Some(Ordering::Acquire),
            b"release" => Some(Ordering::Release),
            b"acq_rel" => Some(Ordering::AcqRel),
            b"seq_cst" => Some(Ordering::SeqCst),
            _ => None,
        });
        ordering.map_or_else(|| self.text.expected("an atomic ordering"), Ok)
    }
}
