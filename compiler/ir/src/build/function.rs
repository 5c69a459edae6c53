//! Writes the values of one function: parameters, constants, instructions and variables.

use std::sync::atomic::{AtomicU64, Ordering};

use super::{Attributes, ModuleBuilder, Op, Type, operation};
use crate::construct::{self, Body, OpenLoop};
use crate::text::Term;
use crate::{Function, HiddenArgument, Kernel, KernelOptions, Parameter, Passing, Pos, Result, Values};

/// Something of one function's, or nothing after a mistake.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Handle<T>(Option<(u64, T)>);

/// The result of an instruction, a parameter or a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value(pub(super) Handle<crate::Value>);

/// A mutable variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variable(Handle<construct::Variable>);

/// A basic block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block(pub(super) Handle<crate::Block>);

/// Tells the handles of all functions apart, also across modules. It has no effect on what is built.
static NEXT_OWNER: AtomicU64 = AtomicU64::new(0);

/// Writes one kernel or function.
pub struct FunctionBuilder<'m, 'a> {
    pub(super) module: &'m mut ModuleBuilder<'a>,
    pub(super) body: Body,
    pub(super) loops: Vec<OpenLoop>,
    owner: u64,
    position: Option<Pos>,
}

impl<'m, 'a> FunctionBuilder<'m, 'a> {
    pub(super) fn new(module: &'m mut ModuleBuilder<'a>, function: Function) -> Self {
        let owner = NEXT_OWNER.fetch_add(1, Ordering::Relaxed);
        FunctionBuilder { module, body: Body::new(function), loops: Vec::new(), owner, position: None }
    }

    /// Takes a step unless there has been a mistake, and keeps its mistake.
    #[track_caller]
    pub(super) fn attempt<T>(&mut self, step: impl FnOnce(&mut Self) -> Result<T>) -> Option<T> {
        if self.module.error.is_some() {
            return None;
        }
        self.body.pos = match self.position {
            Some(pos) => pos,
            None => self.module.caller(),
        };
        step(self).map_err(|error| self.module.error = Some(error.or_at(self.body.pos))).ok()
    }

    #[track_caller]
    pub(super) fn make<T>(&mut self, step: impl FnOnce(&mut Self) -> Result<T>) -> Handle<T> {
        Handle(self.attempt(step).map(|made| (self.owner, made)))
    }

    pub(super) fn own<T>(&self, handle: Handle<T>, what: &str) -> Result<T> {
        let own = handle.0.filter(|(owner, _)| *owner == self.owner).map(|(_, inner)| inner);
        own.ok_or_else(|| self.body.error(format!("this {what} belongs to another function")))
    }

    pub(super) fn operand(&self, value: Value) -> Result<crate::Value> {
        let value = self.own(value.0, "value")?;
        if self.body.ty(value).is_valid() {
            return Ok(value);
        }
        Err(self.body.error(format!("this `{}` has no single result", self.body.function[value].op.name())))
    }

    pub(super) fn operands(&self, values: &[Value]) -> Result<Values> {
        values.iter().map(|&value| self.operand(value)).collect()
    }

    pub(super) fn valid(&self, ty: Type) -> Result<crate::Type> {
        if ty.0.is_valid() { Ok(ty.0) } else { Err(self.body.error(format!("{ty} is no type"))) }
    }

    fn as_kernel(&mut self) -> Result<&mut Kernel> {
        let pos = self.body.pos;
        self.body.function.kernel.as_mut().ok_or_else(|| crate::Error::new(pos, "only a kernel has this"))
    }

    /// Says where, in the front end's own source, all that follows in this function comes from.
    pub fn set_position(&mut self, file: &str, line: u32, column: u32) {
        self.position = Some(self.module.linker.sources.name_position(file, line, column));
    }

    /// The type of `value`. There is none after a mistake, or for an instruction without a single result.
    pub fn type_of(&self, value: Value) -> Option<Type> {
        self.operand(value).ok().map(|value| Type(self.body.ty(value)))
    }

    /// Adds a parameter after the others.
    #[track_caller]
    pub fn parameter(&mut self, name: &str, ty: Type) -> Value {
        Value(self.make(|it| {
            let ty = it.valid(ty)?;
            if let Some(kernel) = &mut it.body.function.kernel {
                kernel.parameters.push(Parameter { name: name.into(), ..Parameter::default() });
            }
            Ok(it.body.function.add_param(Function::ENTRY, ty))
        }))
    }

    #[track_caller]
    fn describe(&mut self, parameter: Value, change: impl FnOnce(&mut Parameter)) {
        self.attempt(|it| {
            let number = it.body.function.params().binary_search(&it.operand(parameter)?);
            let number = number.map_err(|_| it.body.error("this value is no parameter"))?;
            it.as_kernel().map(|kernel| change(&mut kernel.parameters[number]))
        });
    }

    /// Promises that memory which the kernel writes is reached through this parameter alone, or never through it.
    #[track_caller]
    pub fn mark_noalias(&mut self, parameter: Value) {
        self.describe(parameter, |it| it.noalias = true);
    }

    /// Promises that the kernel does not write through this parameter.
    #[track_caller]
    pub fn mark_readonly(&mut self, parameter: Value) {
        self.describe(parameter, |it| it.readonly = true);
    }

    /// Promises that this parameter of a kernel is a multiple of `bytes`.
    #[track_caller]
    pub fn mark_aligned(&mut self, parameter: Value, bytes: u32) {
        self.describe(parameter, |it| it.align = Some(bytes));
    }

    /// Says that this `ptr.constant` parameter of a kernel points at an image descriptor.
    #[track_caller]
    pub fn mark_image(&mut self, parameter: Value) {
        self.describe(parameter, |it| it.passing = Passing::Image);
    }

    /// Says that it points at a sampler descriptor.
    #[track_caller]
    pub fn mark_sampler(&mut self, parameter: Value) {
        self.describe(parameter, |it| it.passing = Passing::Sampler);
    }

    /// Changes how the kernel asks to be compiled.
    #[track_caller]
    pub fn set_options(&mut self, change: impl FnOnce(&mut KernelOptions)) {
        self.attempt(|it| it.as_kernel().map(|kernel| change(&mut kernel.options)));
    }

    /// Leaves the kernel out on targets without this feature.
    #[track_caller]
    pub fn require(&mut self, feature: &str) {
        self.attempt(|it| it.as_kernel().map(|kernel| kernel.requires.push(feature.into())));
    }

    /// Promises that the kernel does not read this hidden argument.
    #[track_caller]
    pub fn never_read(&mut self, argument: HiddenArgument) {
        self.attempt(|it| it.as_kernel().map(|kernel| kernel.never_reads.push(argument)));
    }

    #[track_caller]
    fn literal(&mut self, ty: Type, term: Term) -> Value {
        Value(self.make(|it| {
            let bits = term.lane_bits(it.valid(ty)?).map_err(|cause| it.body.error(cause))?;
            Ok(it.body.function.constant(ty.0, bits))
        }))
    }

    /// `number` in every lane of an integer or float type. It must fit, as a signed or as an unsigned number.
    #[track_caller]
    pub fn int(&mut self, ty: Type, number: impl Into<i128>) -> Value {
        self.literal(ty, Term::Int(number.into()))
    }

    /// `number`, rounded, in every lane of a float type. It must not overflow.
    #[track_caller]
    pub fn float(&mut self, ty: Type, number: f64) -> Value {
        self.literal(ty, Term::Float(number))
    }

    /// A constant of any type but a descriptor, with these bits in every lane.
    #[track_caller]
    pub fn bits(&mut self, ty: Type, bits: u64) -> Value {
        self.literal(ty, Term::Bits(bits))
    }

    /// Appends an instruction.
    #[track_caller]
    pub fn op(&mut self, op: Op, operands: impl IntoIterator<Item = Value>) -> Value {
        self.op_with(op, operands, Attributes::new())
    }

    /// Appends an instruction with flags, or with the details of its access.
    #[track_caller]
    pub fn op_with(&mut self, op: Op, operands: impl IntoIterator<Item = Value>, attributes: Attributes) -> Value {
        Value(self.make(|it| {
            let args = operands.into_iter().map(|value| it.operand(value)).collect::<Result<Values>>()?;
            operation::emit(&mut it.body, op, &args, attributes)
        }))
    }

    /// The address of element `index`, a signed integer of any width, in an array of `element` at `pointer`.
    #[track_caller]
    pub fn index(&mut self, element: Type, pointer: Value, index: Value) -> Value {
        Value(self.make(|it| it.body.index(it.valid(element)?, it.operand(pointer)?, it.operand(index)?)))
    }

    /// A barrier with its fences: afterwards each work-item sees what the others of its group wrote before.
    #[track_caller]
    pub fn sync(&mut self) {
        self.attempt(|it| it.body.sync());
    }

    /// Declares a variable that holds `initial`. It may be read wherever every path has set it.
    #[track_caller]
    pub fn variable(&mut self, initial: Value) -> Variable {
        Variable(self.make(|it| Ok(it.body.declare(it.operand(initial)?))))
    }

    /// What the variable holds here.
    #[track_caller]
    pub fn get(&mut self, variable: Variable) -> Value {
        Value(self.make(|it| Ok(it.body.read(it.own(variable.0, "variable")?))))
    }

    /// Changes what the variable holds.
    #[track_caller]
    pub fn set(&mut self, variable: Variable, value: Value) {
        self.attempt(|it| it.body.write(it.own(variable.0, "variable")?, it.operand(value)?));
    }
}
