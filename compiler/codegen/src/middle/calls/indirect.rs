//! Makes each call through a pointer a direct call of a dispatcher, which searches the functions of that signature whose
//! addresses are taken. Lanes with different targets part ways in the search, as at any branch.

use std::borrow::Cow;

use amdc_ir::{
    Block, Edge, FuncId, Function, Inlining, IntCond, Module, Node, Op, Pos, Signature, Space, Terminator, Type, Value,
    Values,
};
use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

/// `module` without calls through pointers.
pub fn make_calls_direct(module: &Module) -> Cow<'_, Module> {
    if module.signatures.is_empty() {
        return Cow::Borrowed(module);
    }
    let mut addressed: Vec<FuncId> = module.addressed_functions().collect();
    addressed.sort_unstable();
    addressed.dedup();
    let mut targets: FxHashMap<Signature, Vec<FuncId>> = FxHashMap::default();
    for id in addressed {
        let function = &module.functions[id];
        let params = function.params().iter().map(|&param| function.ty(param)).collect();
        targets.entry(Signature { params, results: function.results.clone() }).or_default().push(id);
    }

    let mut direct = module.clone();
    let mut dispatchers: FxHashMap<&Signature, FuncId> = FxHashMap::default();
    for (id, function) in &module.functions {
        for (value, node) in &function.values {
            let Op::CallIndirect(signature) = node.op else { continue };
            let signature = &module.signatures[signature];
            let dispatcher = *dispatchers.entry(signature).or_insert_with(|| {
                let targets = targets.get(signature).map_or(&[][..], Vec::as_slice);
                direct.functions.push(Dispatcher::make(signature, targets, node.pos))
            });
            direct.functions[id][value].op = Op::Call(dispatcher);
        }
    }
    Cow::Owned(direct)
}

struct Dispatcher<'a> {
    function: Function,
    signature: &'a Signature,
    address: Value,
    args: Values,
    /// Where an address goes that is none of the targets'.
    failure: Block,
}

impl Dispatcher<'_> {
    /// `targets` are in the order of their numbers, which is that of their addresses.
    fn make(signature: &Signature, targets: &[FuncId], pos: Pos) -> Function {
        let mut function = Function::new("a call through a pointer");
        (function.pos, function.inlining, function.results) = (pos, Inlining::UnlessLarge, signature.results.clone());
        let address = function.add_param(Function::ENTRY, Type::ptr(Space::Flat));
        let args = signature.params.iter().map(|&ty| function.add_param(Function::ENTRY, ty)).collect();
        let failure = function.add_block();
        let mut dispatcher = Dispatcher { function, signature, address, args, failure };
        dispatcher.append(failure, Op::Trap, Type::VOID, &[]);
        dispatcher.function[failure].terminator = Terminator::Unreachable;
        match targets.first() {
            Some(&first) => {
                let number = dispatcher.number(first);
                dispatcher.search(Function::ENTRY, number, targets);
            }
            None => dispatcher.function[Function::ENTRY].terminator = Terminator::Jump(Edge::new(failure, &[])),
        }
        dispatcher.function
    }

    fn append(&mut self, block: Block, op: Op, ty: Type, args: &[Value]) -> Value {
        self.function.append(block, Node { pos: self.function.pos, ..Node::new(op, ty, args) })
    }

    /// The number of the function that the address names. Their addresses are a byte apart.
    fn number(&mut self, known: FuncId) -> Value {
        let start = self.function.floating(Op::FunctionAddress(known), Type::ptr(Space::Flat), &[]);
        let both =
            [self.address, start].map(|address| self.append(Function::ENTRY, Op::Bitcast, Type::I64, &[address]));
        let distance = self.append(Function::ENTRY, Op::Isub, Type::I64, &both);
        let first = self.function.constant(Type::I64, known.index() as u64);
        self.append(Function::ENTRY, Op::Iadd, Type::I64, &[distance, first])
    }

    fn search(&mut self, block: Block, number: Value, targets: &[FuncId]) {
        let (below, above) = targets.split_at(targets.len() / 2);
        let middle = self.function.constant(Type::I64, above[0].index() as u64);
        let yes = self.function.add_block();
        let (cond, no) = if below.is_empty() {
            self.call(yes, above[0]);
            (IntCond::Eq, self.failure)
        } else {
            let no = self.function.add_block();
            self.search(yes, number, below);
            self.search(no, number, above);
            (IntCond::Ult, no)
        };
        let holds = self.append(block, Op::Icmp(cond), Type::BOOL, &[number, middle]);
        self.function[block].terminator = Terminator::Branch(holds, [yes, no].map(|to| Edge::new(to, &[])));
    }

    fn call(&mut self, block: Block, target: FuncId) {
        let call = self.append(block, Op::Call(target), Type::VOID, &self.args.clone());
        let results =
            (0..).zip(&self.signature.results).map(|(index, &ty)| self.append(block, Op::Result(index), ty, &[call]));
        self.function[block].terminator = Terminator::Return(results.collect());
    }
}
