//! Addresses, loads, stores, atomics, fences and buffers.

use amdc_ir::{
    Access, Combine, Counter, Fence, Flags, ImageShape, LdsCopy, Node, Op, Ordering, Scope, Space, Sync, Type, Wait,
};

use super::function::Writer;
use super::term::{IMAGE_WORDS, Term, spelled};

fn ordering(ordering: Ordering) -> &'static str {
    if ordering == Ordering::Relaxed { "monotonic" } else { ordering.name() }
}

/// The scope and the ordering, after a blank.
fn synchronised(sync: Sync) -> String {
    let scope = if sync.scope == Scope::Thread { "singlethread" } else { sync.scope.name() };
    let scope = match (sync.scope, sync.one_space) {
        (Scope::System, false) => String::new(),
        (Scope::System, true) => " syncscope(\"one-as\")".into(),
        (_, false) => format!(" syncscope(\"{scope}\")"),
        (_, true) => format!(" syncscope(\"{scope}-one-as\")"),
    };
    format!("{scope} {}", ordering(sync.ordering))
}

/// `volatile` says all that `coherent` does, and on every GPU alike.
fn is_volatile(access: Access) -> bool {
    access.volatile || access.coherent.is_some()
}

/// What a buffer intrinsic moves a `ty` as, if it can in one piece.
fn buffer_carrier(ty: Type) -> Option<Type> {
    match ty.bytes() {
        1 | 2 => Type::int(ty.bits()),
        bytes @ (4 | 8 | 12 | 16) => Some(Type::I32.with_lanes(bytes / 4)),
        _ => None,
    }
}

impl Writer<'_, '_> {
    pub(super) fn on_memory(&mut self, node: &Node, args: &[Term]) -> Term {
        let ty = node.ty;
        match node.op {
            Op::PtrAdd => {
                let signed = if node.flags.has(Flags::NSW) { " nusw" } else { "" };
                let bounds = if node.flags.has(Flags::INBOUNDS) { " inbounds" } else { signed };
                let unsigned = if node.flags.has(Flags::NUW) { " nuw" } else { "" };
                self.emit(ty, format!("getelementptr{bounds}{unsigned} i8, {}, {}", args[0], args[1]))
            }
            Op::InSpace(space) => {
                let name = if space == Space::Local { "amdgcn.is.shared" } else { "amdgcn.is.private" };
                self.per_lane(args, |writer, args| writer.intrinsic(name, &[], Type::BOOL, args))
            }
            Op::Fence(fence) => self.fence(fence),
            Op::MakeBuffer => self.make_buffer(&args[0], &args[1]),
            Op::BufferAtomic(rmw) => self.buffer_atomic(Op::Atomic(rmw), ty, args),
            Op::BufferCmpxchg(access) => self.buffer_atomic(Op::Cmpxchg(access), ty, args),
            Op::BufferLoad(access) if access.sync.is_some() => self.buffer_atomic(Op::Load(access), ty, args),
            Op::BufferStore(access) if access.sync.is_some() => self.buffer_atomic(Op::Store(access), ty, args),
            Op::BufferLoad(access) => self.buffer_access(access, ty, args, None),
            Op::BufferStore(access) => self.buffer_access(access, args[3].ty, args, Some(&args[3])),
            Op::ImageLoad | Op::ImageStore => self.on_image(node, ImageShape::D2Array, args),
            Op::ImageRead(shape) | Op::ImageWrite(shape) | Op::ImageSample(shape) | Op::ImageSize(shape) => {
                self.on_image(node, shape, args)
            }
            op => self.access(op, ty, &args[0].to_string(), &args[1..]),
        }
    }

    /// Does `op` through a fat pointer, since the buffer intrinsics have no ordering and leave out some updates.
    fn buffer_atomic(&mut self, op: Op, ty: Type, args: &[Term]) -> Term {
        const FAT: &str = "ptr addrspace(7)";
        let offset = self.binary("add", &args[1], &args[2]);
        let start = self.emit(Type::BUFFER, format!("addrspacecast {} to {FAT}", args[0])).text;
        let pointer = self.emit(Type::BUFFER, format!("getelementptr i8, {FAT} {start}, {offset}")).text;
        self.access(op, ty, &format!("{FAT} {pointer}"), &args[3..])
    }

    /// A load, a store or an atomic. `data` are its operands after the pointer.
    fn access(&mut self, op: Op, ty: Type, pointer: &str, data: &[Term]) -> Term {
        let access = op.access().unwrap_or_default();
        let given = data.first().map_or(ty, |value| value.ty);
        let arithmetic = matches!(op, Op::Atomic(rmw) if rmw.combine != Combine::Xchg);
        let as_int = access.sync.is_some() && !arithmetic && (given.is_vector() || matches!(op, Op::Cmpxchg(_)));
        let moved = Type::int(given.bits()).filter(|_| as_int).unwrap_or(given);
        let values = Vec::from_iter(data.iter().map(|value| self.reinterpret(value, moved)));
        let volatile = if is_volatile(access) { " volatile" } else { "" };
        let (atomic, sync) = access.sync.map_or(("", String::new()), |sync| (" atomic", synchronised(sync)));
        let trailer = self.trailer(op, access);
        let result = match op {
            Op::Store(_) => {
                return self.emit(ty, format!("store{atomic}{volatile} {}, {pointer}{sync}{trailer}", values[0]));
            }
            Op::Atomic(rmw) => {
                let combine = match rmw.combine {
                    Combine::Smin => "min",
                    Combine::Smax => "max",
                    Combine::Inc => "uinc_wrap",
                    Combine::Dec => "udec_wrap",
                    other => other.name(),
                };
                self.emit(moved, format!("atomicrmw{volatile} {combine} {pointer}, {}{sync}{trailer}", values[0]))
            }
            Op::Cmpxchg(_) => {
                let on_failure = ordering(match access.sync.map(|sync| sync.ordering) {
                    Some(Ordering::SeqCst) => Ordering::SeqCst,
                    Some(Ordering::Acquire | Ordering::AcqRel) => Ordering::Acquire,
                    _ => Ordering::Relaxed,
                });
                let operands = format!("{pointer}, {}, {}", values[0], values[1]);
                let pair = self.emit(moved, format!("cmpxchg{volatile} {operands}{sync} {on_failure}{trailer}")).text;
                self.emit(moved, format!("extractvalue {{ {}, i1 }} {pair}, 0", spelled(moved)))
            }
            _ => self.emit(moved, format!("load{atomic}{volatile} {}, {pointer}{sync}{trailer}", spelled(moved))),
        };
        self.reinterpret(&result, ty)
    }

    fn trailer(&mut self, op: Op, access: Access) -> String {
        let coarse = access.coarse && matches!(op, Op::Atomic(_) | Op::Cmpxchg(_));
        let attachments = [
            (access.nontemporal, "nontemporal", "i32 1"),
            (access.invariant && matches!(op, Op::Load(_)), "invariant.load", ""),
            (coarse, "amdgpu.no.fine.grained.memory", ""),
            (coarse, "amdgpu.no.remote.memory", ""),
            (coarse, "amdgpu.ignore.denormal.mode", ""),
        ];
        let attach = |text, (_, kind, items): (_, _, &str)| format!("{text}, !{kind} {}", self.unit.node(items.into()));
        attachments.into_iter().filter(|(applies, ..)| *applies).fold(format!(", align {}", access.align()), attach)
    }

    fn fence(&mut self, Fence { sync, global, local }: Fence) -> Term {
        let scope = if global || local { sync.scope } else { Scope::Thread };
        let mut text = format!("fence{}", synchronised(Sync { scope, ..sync }));
        if global != local {
            let space = if global { "global" } else { "local" };
            text += &format!(", !mmra {}", self.unit.node(format!("!\"amdgpu-synchronize-as\", !\"{space}\"")));
        }
        self.emit(Type::VOID, text)
    }

    fn make_buffer(&mut self, base: &Term, bytes: &Term) -> Term {
        // A valid 32-bit format and, from gfx10, the range check of raw buffers.
        let last_word = match self.unit.generation() {
            ..10 => 0x2_7000,
            10 => 0x3101_6000,
            _ => 0x3101_4000,
        };
        let args =
            [base.clone(), Term::constant(Type::I16, 0), self.cast("zext", bytes, Type::I64), Term::i32(last_word)];
        self.intrinsic("amdgcn.make.buffer.rsrc", &[Type::BUFFER, base.ty], Type::BUFFER, &args)
    }

    fn cache_policy(&self, access: Access) -> Term {
        let streaming_bit = u32::from(self.unit.generation() < 12);
        Term::i32(u64::from(is_volatile(access)) << 31 | u64::from(access.nontemporal) << streaming_bit)
    }

    pub(super) fn load_transposed(&mut self, bits: u8, ty: Type, pointer: &Term) -> Term {
        let carrier =
            if bits == 16 { Type::I16.with_lanes(ty.bits() / 16) } else { Type::I32.with_lanes(ty.bits() / 32) };
        let name = match pointer.ty.space() {
            Some(Space::Local) => format!("amdgcn.ds.read.tr{bits}.b{}", ty.bits()),
            _ => format!("amdgcn.global.load.tr.b{}", ty.bits()),
        };
        let loaded = self.intrinsic(&name, &[carrier], carrier, std::slice::from_ref(pointer));
        self.reinterpret(&loaded, ty)
    }

    /// LLVM 22 has no asynchronous form, and waits by itself for what such a load writes.
    pub(super) fn load_to_lds(&mut self, copy: LdsCopy, args: &[Term]) -> Term {
        let (to, offsets) = (&args[args.len() - 1], &args[1..args.len() - 1]);
        let name = if offsets.is_empty() { "amdgcn.global.load.lds" } else { "amdgcn.raw.ptr.buffer.load.lds" };
        let first = [args[0].clone(), to.clone(), Term::i32(copy.bytes.into())];
        self.intrinsic(
            name,
            &[],
            Type::VOID,
            &[&first, offsets, &[Term::i32(0), self.cache_policy(copy.access)]].concat(),
        )
    }

    pub(super) fn wait(&mut self, Wait { counter, count }: Wait) -> Term {
        let (count, generation) = (u64::from(count), self.unit.generation());
        if generation >= 12 && counter != Counter::Packed {
            let name = match counter {
                Counter::Stores => "storecnt",
                Counter::Lds => "dscnt",
                Counter::Scalar => "kmcnt",
                _ => "loadcnt",
            };
            let count = if counter == Counter::Marks { 0 } else { count };
            return self.intrinsic(
                &format!("amdgcn.s.wait.{name}"),
                &[],
                Type::VOID,
                &[Term::constant(Type::I16, count)],
            );
        }
        // To wait for more is never wrong.
        let (loads, lds) = if generation == 11 { (0xfc00, 0x3f0) } else { (0xc00f, 0x3f00) };
        let packed = match counter {
            Counter::Packed => count,
            Counter::Stores if generation >= 10 => {
                return self.fence(Fence::new(Sync::new(Ordering::Release, Scope::Agent)));
            }
            Counter::Lds | Counter::Scalar => 0xffff & !lds,
            _ => 0xffff & !loads,
        };
        self.intrinsic("amdgcn.s.waitcnt", &[], Type::VOID, &[Term::i32(packed)])
    }

    /// Loads a `ty`, or stores `value`. `place` starts with the buffer and the two offsets.
    fn buffer_access(&mut self, access: Access, ty: Type, place: &[Term], value: Option<&Term>) -> Term {
        let Some(carrier) = buffer_carrier(ty) else { return self.buffer_access_by_lane(access, ty, place, value) };
        let policy = self.cache_policy(access);
        let mut args = [&place[..3], &[policy]].concat();
        if let Some(value) = value {
            args.insert(0, self.reinterpret(value, carrier));
            return self.intrinsic("amdgcn.raw.ptr.buffer.store", &[carrier], Type::VOID, &args);
        }
        let loaded = self.intrinsic("amdgcn.raw.ptr.buffer.load", &[carrier], carrier, &args);
        self.reinterpret(&loaded, ty)
    }

    fn buffer_access_by_lane(&mut self, access: Access, ty: Type, place: &[Term], value: Option<&Term>) -> Term {
        let vector = if ty == Type::IMAGE { IMAGE_WORDS } else { ty };
        let mut lanes = Vec::new();
        for index in 0..vector.lanes() {
            let offset = self.binary("add", &place[1], &Term::i32((index * vector.lane().bytes()).into()));
            let lane = value.map(|value| self.lane(&Term::new(vector, &value.text), index));
            lanes.push(self.buffer_access(
                access,
                vector.lane(),
                &[place[0].clone(), offset, place[2].clone()],
                lane.as_ref(),
            ));
        }
        if value.is_some() { Term::new(Type::VOID, "") } else { Term::new(ty, self.vector(&lanes).text) }
    }
}
