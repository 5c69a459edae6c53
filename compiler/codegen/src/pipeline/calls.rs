//! Compiles a kernel together with the functions that stay calls, and sizes its stack.

use std::cmp::Reverse;

use amdc_ir::flow::Cfg;
use amdc_ir::{FuncId, Function, Result};
use rustc_hash::FxHashSet;

use super::{Compiler, Task};
use crate::abi::{Mode, services_read};
use crate::machine::physical;
use crate::machine::select::Family;
use crate::middle::analysis::{Simplified, asks_for_agprs};
use crate::middle::calls::{Outlining, callees};

/// A function in legal IR.
struct Member {
    id: FuncId,
    ir: Simplified,
    cfg: Cfg,
}

impl Compiler {
    /// [`Compiler::lower`], for a kernel with real calls. Its functions' code follows its own.
    pub(super) fn lower_with_functions(
        &mut self,
        task: &mut Task,
        root: &mut Simplified,
        cfg: &Cfg,
        outlining: &Outlining,
        mode: &Mode,
    ) -> Result<physical::Kernel> {
        let mut members = self.optimise_functions(task, &root.function, outlining, mode)?;
        let functions: Vec<_> = members.iter().map(|member| (member.id, &member.ir.function)).collect();
        let mut family = Family::new(task.module, &root.function, &functions);
        let asks = |function: &Function| asks_for_agprs(task.module, function);
        let mode = if asks(&root.function) || functions.iter().any(|function| asks(function.1)) {
            mode.with_agprs()
        } else {
            *mode
        };
        let mode = &Mode { frame_align: Some(family.frame_align), ..mode };

        // The kernel comes last, as it must know what its functions need of it.
        let mut functions = Vec::with_capacity(members.len());
        for Member { ir, cfg, .. } in &mut members {
            functions
                .push(self.lower(task, ir, cfg, Some(&family), mode).map_err(|error| error.or_at(ir.function.pos))?);
            family.add(&self.kernel);
        }
        let mut kernel = self.lower(task, root, cfg, Some(&family), mode)?;

        let frames = functions.iter().map(|function| function.scratch_bytes).collect();
        let stack = stack_bytes(&root.function, &members, frames, &family, mode);
        kernel.scratch_bytes = kernel.scratch_bytes.saturating_add(stack);
        for (member, function) in members.iter().zip(&functions) {
            let services = services_read(&member.ir.function, root.function.hidden_arguments_offset());
            kernel.needs.services_of_functions = kernel.needs.services_of_functions.union(services);
            kernel.sgpr_spills += function.sgpr_spills;
            kernel.vgpr_spills += function.vgpr_spills;
        }
        let names = members.into_iter().map(|member| member.ir.function.name);
        kernel.code.link(names.zip(functions.into_iter().map(|function| function.code)).collect());
        Ok(kernel)
    }

    /// The functions that `kernel` still reaches, callers first unless they recurse.
    fn optimise_functions(
        &mut self,
        task: &mut Task,
        kernel: &Function,
        outlining: &Outlining,
        mode: &Mode,
    ) -> Result<Vec<Member>> {
        let (mut members, mut seen, mut wanted) =
            (Vec::new(), FxHashSet::default(), callees(kernel).collect::<Vec<_>>());
        while let Some(id) = wanted.pop() {
            if seen.insert(id) {
                let (ir, cfg) = self.optimise(task, id, outlining, mode)?;
                wanted.extend(callees(&ir.function));
                members.push(Member { id, ir, cfg });
            }
        }
        members.sort_unstable_by_key(|member| Reverse(outlining.rank(member.id)));
        Ok(members)
    }
}

/// The frames of the deepest chain of calls, or the kernel's stated stack if a chain may have no end.
fn stack_bytes(kernel: &Function, members: &[Member], mut frames: Vec<u32>, family: &Family, mode: &Mode) -> u32 {
    let called = |function| callees(function).map(|callee| family.number(callee) as usize);
    let mut recurses = false;
    for (number, member) in members.iter().enumerate().rev() {
        recurses |= called(&member.ir.function).any(|callee| callee <= number);
        let deeper = called(&member.ir.function).filter(|&callee| callee > number).map(|callee| frames[callee]).max();
        frames[number] = frames[number].saturating_add(deeper.unwrap_or(0));
    }
    let deepest = called(kernel).map(|callee| frames[callee]).max().unwrap_or(0);
    if recurses { deepest.max(mode.frame_bytes(mode.stack_bytes)) } else { deepest }
}
