//! A module: kernels, functions, constant data and LDS variables, with its imports already linked in.

use cranelift_entity::{PrimaryMap, entity_impl};

use crate::{Function, Pos, Space};

/// A function or kernel of a module.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FuncId(u32);
entity_impl!(FuncId, "fn");

/// Constant data or an LDS variable of a module.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GlobalId(u32);
entity_impl!(GlobalId, "global");

/// What a global holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Contents {
    /// These bytes, in the `constant` space.
    Data(Vec<u8>),
    /// Likewise at first, but the host may change them between launches. It finds them by the global's name.
    Extern(Vec<u8>),
    /// This many bytes of LDS for each workgroup, which start unspecified.
    Lds(u32),
}

/// Constant data or an LDS variable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Global {
    /// Its name.
    pub name: String,
    /// Where it was written.
    pub pos: Pos,
    /// Its alignment in bytes, a power of two.
    pub align: u32,
    /// What it holds.
    pub contents: Contents,
}

impl Global {
    /// The address space that it lives in.
    pub fn space(&self) -> Space {
        match self.contents {
            Contents::Data(_) | Contents::Extern(_) => Space::Constant,
            Contents::Lds(_) => Space::Local,
        }
    }
}

/// A unit of compilation.
#[derive(Clone, Debug, Default)]
pub struct Module {
    /// The target that its text names, if any.
    pub target: Option<String>,
    /// Kernels and functions.
    pub functions: PrimaryMap<FuncId, Function>,
    /// Constant data and LDS variables.
    pub globals: PrimaryMap<GlobalId, Global>,
}

impl Module {
    /// Its kernels, in order.
    pub fn kernels(&self) -> impl Iterator<Item = (FuncId, &Function)> {
        self.functions.iter().filter(|(_, function)| function.kernel.is_some())
    }
}
