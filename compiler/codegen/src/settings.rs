//! Settles how a kernel is compiled, from what it asks for, the compiler's options and the target.

use amdc_ir::{Error, FloatMode, Function, KernelOptions, Result};
use amdc_isa::Target;

use crate::abi::Mode;

/// The first feature that the kernel requires and `target` lacks.
pub fn missing_feature(function: &Function, target: Target) -> Result<Option<&'static str>> {
    let mut missing = None;
    for wanted in function.kernel.iter().flat_map(|kernel| &kernel.requires) {
        let Some(name) = Target::all_features().find(|name| name == wanted) else {
            let names: Vec<&str> = Target::all_features().collect();
            let error = Error::new(function.pos, format!("`{wanted}` is not a target feature"));
            return Err(error.with_help(format!("the features are {}", names.join(", "))));
        };
        missing = missing.or(target.features().all(|has| has != name).then_some(name));
    }
    Ok(missing)
}

/// How a kernel is compiled for `target`, unless it is left out there. `defaults` fill in what it leaves open.
pub fn kernel_mode(function: &Function, target: Target, defaults: &KernelOptions) -> Result<Option<Mode>> {
    if missing_feature(function, target)?.is_some() {
        return Ok(None);
    }
    let mut options = function.kernel.as_ref().map(|kernel| kernel.options.clone()).unwrap_or_default();
    options.wave_size = options.wave_size.or(defaults.wave_size);
    options.cumode = options.cumode.or(defaults.cumode);
    options.tgsplit = options.tgsplit.or(defaults.tgsplit);
    options.preload = options.preload.or(defaults.preload);
    if options.hints.or(defaults.hints) == Some(true) {
        options.cumode = options.cumode.filter(|_| target.has_wgp_mode());
        options.tgsplit = options.tgsplit.filter(|_| target.has_tgsplit());
        options.preload = options.preload.filter(|_| target.has_kernarg_preload());
    }
    let floats = FloatMode::default().with(defaults).with(&options);
    (options.f32_denormals, options.f16_f64_denormals) = (Some(floats.f32), Some(floats.f16_f64));
    options.saturate_f16 = Some(floats.saturate_f16);
    options.max_group_size =
        options.max_group_size.or(defaults.max_group_size.filter(|_| options.group_size.is_none()));
    options.group_size = options.group_size.or(defaults.group_size);
    options.max_vgprs = options.max_vgprs.or(defaults.max_vgprs);
    options.registers_per_bank = options.registers_per_bank.or(defaults.registers_per_bank);
    options.min_agprs = options.min_agprs.or(defaults.min_agprs);
    options.max_agprs = options.max_agprs.or(defaults.max_agprs);
    options.min_waves = options.min_waves.or(defaults.min_waves);
    options.max_waves = options.max_waves.or(defaults.max_waves);
    options.stack_size = options.stack_size.or(defaults.stack_size);
    options.whole_groups = options.whole_groups.or(defaults.whole_groups);
    Mode::new(target, &options).map(Some).map_err(|error| Error::new(function.pos, error.to_string()))
}
