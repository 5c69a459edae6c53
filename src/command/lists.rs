//! `amdc targets` and `amdc std`.

use std::fmt::Write;

use crate::{Error, Result, Target};
use amdc_api::internal::isa_target;
use amdc_ir::{Outline, Sources};

use crate::command::output::print;

/// Columns, each as wide as its widest cell.
pub fn table<const N: usize>(head: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let rows: Vec<_> = std::iter::once(head.map(str::to_owned)).chain(rows).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count().min(100)).max().unwrap_or(0);
    let widths: [usize; N] = std::array::from_fn(width);
    let line = |row: &[String; N]| {
        let cells: Vec<_> = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        cells.join("  ").trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

pub fn targets() -> Result<()> {
    let row = |target: Target| {
        let waves: Vec<_> = target.wave_sizes().iter().map(u32::to_string).collect();
        let gpu = isa_target(target);
        let features: Vec<_> = gpu.features().collect();
        [target.to_string(), gpu.family().to_string(), waves.join(", "), gpu.cards().into(), features.join(" ")]
    };
    print(table(["target", "family", "waves", "cards", "features"], Target::all().map(row)))
}

#[derive(clap::Args)]
pub struct Std {
    /// Only this module, such as std:half
    module: Option<String>,
    /// Print the module's text
    #[arg(long, requires = "module")]
    source: bool,
}

impl Std {
    pub fn execute(self) -> Result<()> {
        let names: Vec<_> = match &self.module {
            Some(name) => vec![format!("std:{}", name.trim_start_matches("std:"))],
            None => amdc_intrinsics::names().map(str::to_owned).collect(),
        };
        let mut texts = Vec::new();
        for name in &names {
            let source = amdc_intrinsics::source(name).ok_or_else(|| {
                let known: Vec<_> = amdc_intrinsics::names().collect();
                Error::new(format!("there is no {name}")).with_help(format!("there are {}", known.join(", ")))
            })?;
            texts.push(if self.source { source.to_owned() } else { describe(name, &outline(name, source)?) });
        }
        print(texts.join("\n"))
    }
}

fn outline(name: &str, source: &str) -> Result<Outline> {
    let mut sources = Sources::default();
    let file = sources.add(name, source.into());
    let outline = file.and_then(|file| amdc_ir::outline(&mut sources, &file, &amdc_intrinsics::Library));
    outline.map_err(|error| Error::new(format!("{name}: {error}")))
}

fn describe(name: &str, outline: &Outline) -> String {
    let mut text = format!("{name}: {}\n", amdc_intrinsics::summary(name).unwrap_or_default());
    for parameter in &outline.parameters {
        let allowed = if parameter.allowed.is_empty() {
            String::new()
        } else {
            format!(" in [{}]", parameter.allowed.join(", "))
        };
        let default = if parameter.default.is_empty() { "[]" } else { &parameter.default };
        writeln!(text, "    param {} = {default}{allowed}", parameter.name).ok();
    }
    for (kind, items) in [("kernel", &outline.kernels), ("func", &outline.functions)] {
        text.extend(items.iter().map(|item| format!("    {kind} {item}\n")));
    }
    text
}
