//! Calls. Each has registers and stack slots of its own, after its caller's, so the host's stack never grows.

use super::lanes;
use super::launch::CAPACITY;
use super::memory::function_at;
use super::wave::Runner;
use crate::{Block, FuncId, Function, Node, Result, SignatureId, Value, limits};

/// A call in progress.
pub(super) struct Activation {
    pub(super) function: FuncId,
    /// Its first register.
    pub(super) base: usize,
    /// The first register for its results.
    pub(super) results: usize,
    /// The lanes that run now, and where they are.
    pub(super) active: u64,
    pub(super) block: Block,
    pub(super) next: usize,
    /// The other lanes, with their turns.
    pub(super) waiting: Vec<((u32, u32), Block, u64)>,
    /// The lanes whose function an indirect call has still to run.
    pub(super) uncalled: u64,
}

impl Runner<'_, '_, '_> {
    /// Starts a call of `function` in the active lanes, whose registers begin at `base`.
    pub(super) fn enter(&mut self, function: FuncId, base: usize, results: usize) -> Result<()> {
        if self.wave.calls.len() > limits::CALL_DEPTH {
            let cause = format!("stack overflow: the interpreter's calls nest at most {} deep", limits::CALL_DEPTH);
            return Err(self.fault(self.first_lane(), &cause));
        }
        let (frame, width, first_byte) = (self.plan.frame(function), self.machine.width, self.wave.stack.bytes);
        let addresses: Vec<_> =
            frame.slots.iter().map(|(_, it)| self.wave.stack.add(it.bytes as usize, it.align)).collect();
        self.make_room(base + frame.register_count)?;
        for (&(register, _), address) in frame.slots.iter().zip(addresses) {
            self.wave.storage.registers[(base + register) * width..][..width].fill(address);
        }
        for &(register, bits, mask) in &frame.presets {
            let bits = bits.unwrap_or_else(|| self.machine.noise() & mask);
            self.wave.storage.registers[(base + register) * width..][..width].fill(bits);
        }
        let slots = first_byte..self.wave.stack.bytes;
        lanes(self.active).for_each(|lane| self.wave.storage.stacks[lane][slots.clone()].fill(None));
        // Setting up a large frame takes long enough to count.
        self.machine.report.steps += (slots.len() + frame.presets.len()) as u64 >> 10;
        let (active, block, waiting) = (self.active, Function::ENTRY, Vec::new());
        self.wave.calls.push(Activation { function, base, results, active, block, next: 0, waiting, uncalled: 0 });
        Ok(())
    }

    /// Grows the wave's storage to this many registers, and to its stack.
    fn make_room(&mut self, registers: usize) -> Result<()> {
        let (width, storage) = (self.machine.width, &self.wave.storage);
        let more_registers = (registers * width).saturating_sub(storage.registers.len());
        let more_cells = self.wave.stack.bytes.saturating_sub(storage.stacks.first().map_or(0, Vec::len));
        self.machine.storage_bytes += 8 * more_registers + 2 * more_cells * width;
        if self.machine.storage_bytes > CAPACITY || self.wave.stack.end > i32::MAX as u64 {
            let cause = "stack overflow: the interpreter has 2 GiB for the values and stacks of all running waves";
            return Err(self.fault(self.first_lane(), cause));
        }
        let storage = &mut self.wave.storage;
        storage.registers.resize(storage.registers.len() + more_registers, 0);
        storage.stacks.resize(width, Vec::new());
        storage.stacks.iter_mut().for_each(|stack| stack.resize(stack.len() + more_cells, None));
        Ok(())
    }

    pub(super) fn call(&mut self, call: Value, callee: FuncId, args: &[Value]) -> Result<()> {
        let base = self.base + self.frame.register_count;
        self.enter(callee, base, self.register(call))?;
        if let Some(&param) = self.machine.module.functions[callee].params().first() {
            self.pass(args, base + self.plan.frame(callee).registers[param], self.active);
        }
        Ok(())
    }

    /// Runs the function that the first of the remaining lanes names. The instruction comes again until none remain.
    pub(super) fn call_indirect(&mut self, call: Value, node: &Node, signature: SignatureId) -> Result<()> {
        let (module, depth) = (self.machine.module, self.wave.calls.len() - 1);
        let remaining = Some(self.wave.calls[depth].uncalled).filter(|&lanes| lanes != 0).unwrap_or(self.active);
        let (register, first) = (self.register(node.args[0]), remaining.trailing_zeros() as usize);
        let address = self.get(register, first);
        let id =
            function_at(module, address).filter(|&id| self.plan.has_frame(id) && module.functions[id].kernel.is_none());
        let id =
            id.ok_or_else(|| self.fault(first, &format!("calls {address:#x}, which is the address of no function")))?;
        let (callee, signature) = (&module.functions[id], &module.signatures[signature]);
        let params = callee.params().iter().map(|&param| callee.ty(param));
        if callee.results != signature.results || params.ne(signature.params.iter().copied()) {
            return Err(self.fault(first, &format!("calls `{}` with other types than it has", callee.name)));
        }
        self.active = lanes(remaining).filter(|&lane| self.get(register, lane) == address).map(|lane| 1 << lane).sum();
        let caller = &mut self.wave.calls[depth];
        caller.uncalled = remaining & !self.active;
        caller.next -= usize::from(caller.uncalled != 0);
        self.call(call, id, &node.args[1..])
    }
}
