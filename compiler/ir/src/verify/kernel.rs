//! Checks of a kernel's name, parameters and options.

use super::check_alignment;
use crate::typing::Checked;
use crate::{Function, Kernel, KernelOptions, Parameter, Passing, Pos, Space, Type, limits};

pub(super) fn check(function: &Function, kernel: &Kernel) -> Checked<()> {
    if function.name.is_empty() || function.name.contains('\0') {
        return Err("a kernel's name must not be empty or hold a NUL".into());
    }
    if !function.results.is_empty() {
        return Err("a kernel returns nothing".into());
    }
    if kernel.parameters.len() != function.params().len() {
        return Err("a kernel needs one description for each parameter".into());
    }
    for (parameter, &value) in kernel.parameters.iter().zip(function.params()) {
        check_parameter(parameter, function.ty(value))
            .map_err(|cause| format!("parameter `{}`: {cause}", parameter.name))?;
    }
    if function.argument_bytes() > limits::ARGUMENT_BYTES {
        return Err(format!("too large: the limit is {} bytes of kernel arguments", limits::ARGUMENT_BYTES));
    }
    check_options(&kernel.options)
}

fn check_parameter(parameter: &Parameter, ty: Type) -> Checked<()> {
    let own_alignment = if let Passing::Bytes { align, .. } = parameter.passing { Some(align) } else { None };
    for align in parameter.align.into_iter().chain(own_alignment) {
        check_alignment(align, Pos::NONE).map_err(|error| error.to_string())?;
    }
    let is_pointer = ty.space().is_some() && !ty.is_vector();
    if ty.is_bool() {
        Err("bool has no form in memory; pass an integer".into())
    } else if parameter.passing != Passing::Value && ty != Type::ptr(Space::Constant) {
        Err(format!("what is passed as bytes, an image or a sampler is a ptr.constant, not {ty}"))
    } else if !is_pointer && (parameter.noalias || parameter.readonly || parameter.align.is_some()) {
        Err(format!("`noalias`, `readonly` and `align` are for pointers, not {ty}"))
    } else {
        Ok(())
    }
}

fn check_options(options: &KernelOptions) -> Checked<()> {
    let exact = options.group_size.map(|size| size.into_iter().fold(1, u32::saturating_mul));
    if options.wave_size.is_some_and(|lanes| lanes != 32 && lanes != 64) {
        Err("a wave has 32 or 64 lanes".into())
    } else if exact.into_iter().chain(options.max_group_size).any(|size| !(1..=limits::GROUP_SIZE).contains(&size)) {
        Err(format!("a workgroup has 1 to {} work-items", limits::GROUP_SIZE))
    } else if exact.zip(options.max_group_size).is_some_and(|(exact, most)| exact > most) {
        Err("`group_size` is above `max_group_size`".into())
    } else if options.max_vgprs == Some(0) {
        Err("`max_vgprs` must not be 0".into())
    } else if [options.min_waves, options.max_waves].contains(&Some(0)) {
        Err("a SIMD holds at least one wave".into())
    } else if options.min_waves.zip(options.max_waves).is_some_and(|(least, most)| least > most) {
        Err("`min_waves` is above `max_waves`".into())
    } else if options.min_agprs.zip(options.max_agprs).is_some_and(|(least, most)| least > most) {
        Err("`min_agprs` is above `max_agprs`".into())
    } else {
        Ok(())
    }
}
