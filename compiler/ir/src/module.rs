//! A module: kernels, functions, data and variables, with its imports already linked in.

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use smallvec::SmallVec;

use crate::{AsmId, Assembly, Function, Op, Pos, Space, Type};

/// A function or kernel of a module.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FuncId(u32);
entity_impl!(FuncId, "fn");

/// Constant data or a variable of a module.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GlobalId(u32);
entity_impl!(GlobalId, "global");

/// The signature of an indirect call.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SignatureId(u32);
entity_impl!(SignatureId, "signature");

/// What a function takes and gives.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Signature {
    /// The types of its parameters.
    pub params: SmallVec<[Type; 4]>,
    /// The types of its results.
    pub results: SmallVec<[Type; 2]>,
}

/// Something that has a 64-bit address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Symbol {
    /// A global that is not in LDS.
    Global(GlobalId),
    /// A function that is no kernel.
    Function(FuncId),
}

/// Eight bytes of a global that start as an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    /// Where they lie in the global.
    pub offset: u32,
    /// Whose address they hold.
    pub target: Symbol,
    /// What is added to it.
    pub addend: i64,
}

/// A variable in device memory. It keeps its value from one launch to the next.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Variable {
    /// Its size in bytes.
    pub size: u32,
    /// What its first bytes start as. The rest start as 0.
    pub initial: Vec<u8>,
    /// It has no symbol, so the host cannot find it.
    pub is_private: bool,
}

/// What a global holds.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Contents {
    /// These bytes, in the `constant` space.
    Data(Vec<u8>),
    /// Likewise at first, but the host may change them between launches. It finds them by the global's name.
    Extern(Vec<u8>),
    /// This many bytes of LDS for each workgroup, which start unspecified.
    Lds(u32),
    /// A variable in the `global` space.
    Variable(Variable),
}

/// Constant data or a variable.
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
            Contents::Variable(_) => Space::Global,
        }
    }

    /// Its size in bytes.
    pub fn size(&self) -> u32 {
        match self.contents {
            Contents::Lds(size) | Contents::Variable(Variable { size, .. }) => size,
            Contents::Data(_) | Contents::Extern(_) => u32::try_from(self.initial().len()).unwrap_or(u32::MAX),
        }
    }

    /// What its first bytes start as, apart from the [addresses](Module::addresses) in them.
    pub fn initial(&self) -> &[u8] {
        match &self.contents {
            Contents::Data(bytes) | Contents::Extern(bytes) | Contents::Variable(Variable { initial: bytes, .. }) => {
                bytes
            }
            Contents::Lds(_) => &[],
        }
    }

    /// Whether the host finds it by its name.
    pub fn is_exported(&self) -> bool {
        matches!(self.contents, Contents::Extern(_) | Contents::Variable(Variable { is_private: false, .. }))
    }
}

/// A unit of compilation.
#[derive(Clone, Debug, Default)]
pub struct Module {
    /// The target that its text names, if any.
    pub target: Option<String>,
    /// Kernels and functions.
    pub functions: PrimaryMap<FuncId, Function>,
    /// Constant data and variables.
    pub globals: PrimaryMap<GlobalId, Global>,
    /// The addresses in each global, by ascending offset. They take the place of its bytes there.
    pub addresses: SecondaryMap<GlobalId, Vec<Address>>,
    /// The texts of its `asm`s.
    pub assembly: PrimaryMap<AsmId, Assembly>,
    /// The signatures of its indirect calls.
    pub signatures: PrimaryMap<SignatureId, Signature>,
    /// The entries of the metadata's `amdhsa.printf`.
    pub printf_formats: Vec<String>,
}

impl Module {
    /// Its kernels, in order.
    pub fn kernels(&self) -> impl Iterator<Item = (FuncId, &Function)> {
        self.functions.iter().filter(|(_, function)| function.kernel.is_some())
    }

    /// The types of the `Result`s that may follow `op`.
    pub fn results_of(&self, op: Op) -> &[Type] {
        match op {
            Op::Call(callee) => &self.functions[callee].results,
            Op::CallIndirect(signature) => &self.signatures[signature].results,
            Op::Asm(asm) => &self.assembly[asm.id].results,
            _ => &[],
        }
    }

    /// The functions that an indirect call may reach: those whose address is taken. One may come several times.
    pub fn addressed_functions(&self) -> impl Iterator<Item = FuncId> {
        let nodes = self.functions.values().flat_map(|function| function.values.values());
        let in_code = nodes.filter_map(|node| if let Op::FunctionAddress(id) = node.op { Some(id) } else { None });
        let targets = self.addresses.values().flatten().map(|address| address.target);
        in_code.chain(targets.filter_map(|target| if let Symbol::Function(id) = target { Some(id) } else { None }))
    }
}
