//! Instruction selection: from legal, shaped IR to machine IR on the lane's graph.
//!
//! Every value becomes dwords, and each operation on them goes to the scalar unit if that can read its operands.
//! Selection walks forwards and emits everything; where an instruction folds its operand's work in, the instructions
//! left without a user are removed afterwards.
//!
//! [`Emitter`] knows dwords and hardware instructions. [`Selector`] knows the IR.

mod address;
mod arguments;
mod arithmetic;
mod assembly;
mod bits;
mod bytes;
mod call;
mod condition;
mod control;
mod divide;
mod effects;
mod elements;
mod emitter;
mod float;
mod image;
mod integer;
mod matrix;
mod memory;
mod moves;
mod nulls;
mod packed;
mod placement;
mod resources;
mod values;
mod wave;
mod wide;
mod word;

use amdc_ir::{self as ir, Error, Function, Module, Node, Op, Result, Value};
use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;

use crate::abi::Mode;
use crate::machine::mir::{DeadCode, Kernel, Operand, Reg};
use crate::middle::analysis::{Facts, Regions};
use crate::middle::shape::Shape;
use emitter::Emitter;

pub use call::Family;
pub use word::{Field, Origin, RegFacts, Word};

/// What selection is given.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub module: &'a Module,
    pub function: &'a Function,
    pub facts: &'a PrimaryMap<Value, Facts>,
    pub regions: &'a Regions<'a>,
    pub shape: &'a Shape,
    pub mode: &'a Mode,
    /// Present if the kernel has real calls.
    pub family: Option<&'a Family>,
}

/// The pass, with its tables.
#[derive(Default)]
pub struct Selection {
    tables: emitter::Tables,
    values: values::Table,
}

impl Selection {
    /// Fills `kernel`. Afterwards `dead_code` has counted its registers' uses.
    pub fn run(&mut self, job: Job, dead_code: &mut DeadCode, kernel: &mut Kernel) -> Result<()> {
        kernel.reset(job.function.pos);
        self.values.reset(job.function, &job.shape.layout);
        let placement = placement::Placement::new(job, kernel)?;
        let mut selector = Selector {
            function: job.function,
            e: Emitter::new(kernel, &mut self.tables, &job.shape.layout, job.mode.target, job.mode.wave),
            values: &mut self.values,
            arguments: arguments::Arguments::default(),
            placement,
            nullable: None,
            results: FxHashMap::default(),
            accumulators: matrix::accumulators(job),
            job,
        };
        selector.e.reserve(job.function.values.len());
        job.family.inspect(|family| selector.join(family));
        selector.declare_inputs();
        selector.select_blocks()?;
        dead_code.remove(selector.e.kernel);
        selector.load_arguments(&mut dead_code.uses);
        if job.function.kernel.is_none() {
            selector.read_record(&mut dead_code.uses);
        }
        Ok(())
    }

    /// Whether the last run took bytes or halves out of registers, or put them in.
    pub fn has_subdwords(&self) -> bool {
        self.tables.has_subdwords
    }

    /// What the last run found out about its registers.
    pub fn facts(&self) -> &SecondaryMap<Reg, RegFacts> {
        &self.tables.facts
    }
}

struct Selector<'a> {
    job: Job<'a>,
    function: &'a Function,
    e: Emitter<'a>,
    values: &'a mut values::Table,
    arguments: arguments::Arguments,
    placement: placement::Placement,
    /// Found when the first cast asks.
    nullable: Option<EntitySet<Value>>,
    /// The registers of the results of each `asm`.
    results: FxHashMap<Value, Vec<Operand>>,
    /// Present if the sums of matrix products are in AGPRs.
    accumulators: Option<EntitySet<Value>>,
}

impl Selector<'_> {
    fn select(&mut self, value: Value) -> Result<()> {
        use Op::*;
        let node = &self.function[value];
        let first_new = self.e.kernel.reg_count();
        self.e.pos = node.pos;
        let result = match node.op {
            Icmp(_) | Fcmp(_) | Fclass | InSpace(_) | And | Or | Xor | Select | Opaque | PerLane
                if node.ty.is_bool() =>
            {
                let result = self.select_bool(node)?;
                self.define_bool(value, result);
                return Ok(());
            }
            Iadd | Isub | Imul | Shl | Ushr | Sshr | Umin | Umax | Smin | Smax | UaddSat | SaddSat | UsubSat
            | SsubSat | Fadd | Fsub | Fmul | Fma | Fmuladd | Fmin | Fmax | Canonicalize
                if node.ty.is_vector() =>
            {
                self.select_packed(node)?
            }
            Iadd | Isub | Imul | Umulhi | Smulhi | And | Or | Xor | Shl | Ushr | Sshr | Fshr | Umin | Umax | Smin
            | Smax | Iabs | UaddSat | SaddSat | UsubSat | SsubSat | Clz | Ctz | Popcount | Bitreverse | Bswap
            | Zext | Sext | PtrAdd => self.select_integer(value, node)?,
            Trunc | Bitcast | Select | Vector | Extract | Opaque | PerLane => self.select_move(node)?,
            Load(_) | Store(_) | Atomic(_) | Cmpxchg(_) | BufferLoad(_) | BufferStore(_) | BufferAtomic(_)
            | BufferCmpxchg(_) => self.select_access(value, node)?,
            SpaceCast | MakeBuffer => self.select_resource(node),
            ImageLoad | ImageStore | ImageRead(_) | ImageWrite(_) | ImageSample(_) | ImageSize(_) => {
                self.select_image(node)?
            }
            Fence(_) | Barrier | Wait(_) | AsyncMark | SetPriority(_) | Trap | EndWave | Sleep(_)
            | SchedulingBarrier(_) | GwsInit | SendMessage(_) | Clock | HardwareRegister(_) => {
                self.select_effect(node)?
            }
            LocalId(_) | GroupId(_) | WaveId | KernargPtr | HiddenArgsPtr | DispatchPtr => self.select_input(node),
            LaneId | Ballot | BroadcastFirst | Broadcast | Shuffle | Reduce(_) | Scan(_) => self.select_wave(node)?,
            Call(callee) => self.select_call(node, callee),
            Asm(asm) => return self.select_assembly(value, node, asm),
            Op::Result(index) => {
                self.select_result(value, node, index);
                return Ok(());
            }
            Mma(product) => self.select_product(node, product)?,
            LoadTransposed(bits) => self.load_transposed(node, bits)?,
            LoadToLds(copy) | BufferLoadToLds(copy) => self.load_to_lds(node, copy)?,
            DotAdd(_) | PermuteBytes | FromFp8(_) | ToFp8(_) => self.select_elements(node)?,
            Dpp(_) | SwapRows(_) => self.select_fixed_move(node)?,
            _ => self.select_float(node)?,
        };
        self.define(value, result, first_new);
        Ok(())
    }

    fn unsupported<T>(&self, node: &Node) -> Result<T> {
        let ty = node.args.first().filter(|_| node.ty == ir::Type::VOID).map_or(node.ty, |&arg| self.function.ty(arg));
        Err(Error::new(node.pos, format!("`{}` on {ty} is not supported on {}", node.op.name(), self.e.target.name())))
    }
}
