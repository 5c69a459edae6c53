//! Makes random programs, as text, that are valid and have one result.
//!
//! Each program draws its own few types and its own mix of statements, so that rare combinations are common in some.
//! Nothing unspecified reaches an output, a NaN's bits never reach an integer, and no two work-items race.

mod calls;
mod constants;
mod control;
mod idioms;
mod kernel;
mod matrix;
mod maze;
mod memory;
mod promises;
mod values;

use amdc_ir::{Product, Type};
use fastrand::Rng;

pub(crate) use constants::is_nan;
pub(crate) use control::mentions;
pub use kernel::generate;
pub(crate) use promises::{POISON, UNSET};

/// A named value, with what the generator knows of it.
#[derive(Clone, Debug)]
struct Value {
    name: String,
    ty: Type,
    facts: Facts,
    is_used: bool,
    is_variable: bool,
}

#[derive(Clone, Copy, Debug)]
struct Facts {
    /// Probably the same in all lanes. Only a hint.
    uniform: bool,
    /// Its bits are specified: it is no computed NaN.
    exact: bool,
    /// It is no signalling NaN.
    quiet: bool,
}

impl Facts {
    const CONSTANT: Facts = Facts { uniform: true, exact: true, quiet: true };

    fn and(self, other: Facts) -> Facts {
        Facts {
            uniform: self.uniform && other.uniform,
            exact: self.exact && other.exact,
            quiet: self.quiet && other.quiet,
        }
    }
}

/// Where the next statement stands.
#[derive(Clone, Copy, Debug, Default)]
struct Place {
    depth: u32,
    loops: u32,
    /// Some work-items of the group may be elsewhere, so there can be no barrier.
    diverged: bool,
    /// Whole waves may be elsewhere, which rules out barriers too.
    no_barrier: bool,
    /// Inside a cycle that may have two entries, so there can be no wave operation.
    tangled: bool,
    /// `break` and `continue` are allowed.
    in_loop: bool,
    /// Inside a loop that may have a barrier, so no work-item may return.
    must_stay: bool,
    /// The type that a function returns. The kernel has none.
    result: Option<Type>,
}

/// How often, in percent, one program does things.
struct Taste {
    uniform: u32,
    constant: u32,
    control: u32,
    memory: u32,
    wave: u32,
    idiom: u32,
    promise: u32,
    real_call: u32,
}

struct Generator {
    rng: Rng,
    taste: Taste,
    types: Vec<Type>,
    /// The body being written, and the functions that are finished.
    body: String,
    functions: String,
    /// The values in scope, oldest first.
    values: Vec<Value>,
    /// The pointers in scope to [`memory::REGION`] bytes of the work-item's own, with their spaces.
    regions: Vec<(String, &'static str)>,
    place: Place,
    /// Whether the current statement keeps to uniform operands.
    uniform: bool,
    names: u32,
    /// The statements still to be made.
    budget: u32,
    /// The bytes that each work-item has in each output so far.
    output_bytes: [u32; memory::OUTPUTS.len()],
    /// The kernel's parameters that are values, with their bytes.
    arguments: Vec<(String, Type, Vec<u8>)>,
    group_items: u32,
    has_returned: bool,
    wave_lanes: u32,
    /// The matrix products to choose from. Without any, waves need not be full.
    products: Vec<Product>,
    /// The registers that the widest of them needs.
    least_vgprs: u32,
}

impl Generator {
    fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn any_type(&mut self) -> Type {
        self.types[self.rng.usize(..self.types.len())]
    }

    fn line(&mut self, text: impl AsRef<str>) {
        self.body.extend(std::iter::repeat_n("    ", self.place.depth as usize + 1));
        self.body.push_str(text.as_ref());
        self.body.push('\n');
    }

    fn fresh(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    /// Brings a name into scope.
    fn declare(&mut self, name: String, ty: Type, facts: Facts) -> Value {
        let facts = if ty.is_float() { facts } else { Facts { uniform: facts.uniform, ..Facts::CONSTANT } };
        let value = Value { name, ty, facts, is_used: false, is_variable: false };
        self.values.push(value.clone());
        value
    }

    fn value_name(&mut self, ty: Type) -> String {
        format!("{}_{ty}", self.fresh("v"))
    }

    fn define(&mut self, ty: Type, facts: Facts, expression: impl AsRef<str>) -> Value {
        let name = self.value_name(ty);
        self.line(format!("{name} = {}", expression.as_ref()));
        self.declare(name, ty, facts)
    }

    /// Writes `body` in a scope of its own.
    fn scope<T>(&mut self, place: Place, body: impl FnOnce(&mut Generator) -> T) -> T {
        let (outer, values, regions) =
            (std::mem::replace(&mut self.place, place), self.values.len(), self.regions.len());
        let result = body(self);
        self.values.truncate(values);
        self.regions.truncate(regions);
        self.place = outer;
        result
    }
}
