//! What an access or a fence says about memory: address space, ordering and scope.

use crate::keyword::keywords;

keywords! {
    /// An address space.
    pub enum Space {
        /// Device memory; 64-bit pointers.
        Global = "global",
        /// Device memory that nothing writes while the kernel runs; 64-bit pointers.
        Constant = "constant",
        /// A workgroup's LDS; 32-bit pointers.
        Local = "local",
        /// A work-item's stack; 32-bit pointers.
        Private = "private",
        /// Any of the others; 64-bit pointers.
        Flat = "flat",
    }
}

impl Space {
    /// The width of a pointer.
    pub const fn pointer_bits(self) -> u32 {
        match self {
            Space::Local | Space::Private => 32,
            Space::Global | Space::Constant | Space::Flat => 64,
        }
    }

    /// The bits of the null pointer. Address 0 is in use in the two small spaces.
    pub const fn null(self) -> u64 {
        if self.pointer_bits() == 32 { u32::MAX as u64 } else { 0 }
    }
}

keywords! {
    /// An atomic ordering, as in C++.
    pub enum Ordering {
        /// Atomic, and orders nothing else.
        Relaxed = "relaxed",
        /// Later accesses stay after it.
        Acquire = "acquire",
        /// Earlier accesses stay before it.
        Release = "release",
        /// Both.
        AcqRel = "acq_rel",
        /// Both, in one total order.
        SeqCst = "seq_cst",
    }
}

impl Ordering {
    /// Whether later accesses must stay after it.
    pub fn acquires(self) -> bool {
        matches!(self, Ordering::Acquire | Ordering::AcqRel | Ordering::SeqCst)
    }

    /// Whether earlier accesses must stay before it.
    pub fn releases(self) -> bool {
        matches!(self, Ordering::Release | Ordering::AcqRel | Ordering::SeqCst)
    }
}

keywords! {
    /// The work-items that an atomic or a fence synchronises with, narrowest first.
    pub enum Scope {
        /// The work-item alone.
        Thread = "thread",
        /// Its wave.
        Wavefront = "wavefront",
        /// Its workgroup.
        Workgroup = "workgroup",
        /// Its GPU.
        Agent = "agent",
        /// Every GPU and the host.
        System = "system",
    }
}

/// How an atomic or a fence synchronises.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sync {
    /// The ordering.
    pub ordering: Ordering,
    /// The sync scope.
    pub scope: Scope,
    /// Orders each address space only against itself, as LLVM's `one-as` scopes do.
    pub one_space: bool,
}

impl Sync {
    /// Synchronisation across all address spaces.
    pub const fn new(ordering: Ordering, scope: Scope) -> Self {
        Sync { ordering, scope, one_space: false }
    }
}

/// A fence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fence {
    /// How it synchronises.
    pub sync: Sync,
    /// Whether it orders global memory.
    pub global: bool,
    /// Whether it orders LDS.
    pub local: bool,
}

impl Fence {
    /// A fence on all memory.
    pub const fn new(sync: Sync) -> Self {
        Fence { sync, global: true, local: true }
    }
}

keywords! {
    /// What `wait` waits for.
    #[non_exhaustive]
    pub enum Counter {
        /// Loads through the vector memory path.
        Loads = "loads",
        /// Stores.
        Stores = "stores",
        /// LDS accesses.
        Lds = "lds",
        /// Scalar loads.
        Scalar = "scalar",
        /// Several counts at once, as the target's `s_waitcnt` packs them.
        Packed = "packed",
        /// The marks that `async_mark` has set.
        Marks = "marks",
    }
}

/// The details of a load straight into LDS.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LdsCopy {
    /// What each lane loads: 1, 2, 4, 12 or 16.
    pub bytes: u8,
    /// Only a `wait` makes sure that it has arrived.
    pub is_async: bool,
    /// That of the load.
    pub access: Access,
}

impl LdsCopy {
    /// How far apart the lanes' parts lie in LDS.
    pub fn stride(self) -> u32 {
        if self.bytes <= 4 { 4 } else { 16 }
    }
}

/// What a load, a store or an atomic says about itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Access {
    /// The address is a multiple of 2 to this power.
    pub align_log2: u8,
    /// Never removed, merged or reordered with another volatile access, and not served from a stale cache.
    pub volatile: bool,
    /// For a load or a store that is not atomic: it goes past the caches that the work-items of this scope do not share.
    /// It is never removed or merged, but it orders nothing and waits for nothing.
    pub coherent: Option<Scope>,
    /// A hint that the data will not be used again soon.
    pub nontemporal: bool,
    /// Nothing writes this memory while the kernel runs.
    pub invariant: bool,
    /// For an atomic: the memory is neither fine-grained nor on another device, and f32 denormals may be flushed, so every
    /// hardware atomic is right on it.
    pub coarse: bool,
    /// Present on atomics.
    pub sync: Option<Sync>,
}

impl Access {
    /// A plain access. `bytes` is a power of two.
    pub const fn aligned(bytes: u32) -> Self {
        let align_log2 = if bytes == 0 { 0 } else { bytes.trailing_zeros() as u8 };
        Access {
            align_log2,
            volatile: false,
            coherent: None,
            nontemporal: false,
            invariant: false,
            coarse: false,
            sync: None,
        }
    }

    /// The alignment in bytes.
    pub fn align(self) -> u32 {
        1 << self.align_log2
    }

    /// Not volatile, coherent or atomic, so that it may be moved, merged or removed.
    pub fn is_plain(self) -> bool {
        !self.volatile && self.coherent.is_none() && self.sync.is_none()
    }
}
