//! A function's body: blocks, phis, calls, and the means to write one instruction.

use amdc_ir::flow::Cfg;
use amdc_ir::{Assembly, Block, Edge, Function, Node, Op, Pos, Terminator, Type, Unroll, Value};
use cranelift_entity::SecondaryMap;

use super::Unit;
use super::lines::Subprogram;
use super::term::{Term, listed, quoted, returned, spelled, suffix};

/// `s_setreg`'s name for the bit of the mode register that LLVM has no attribute for.
const FP16_OVERFLOW_BIT: u64 = 1 | 23 << 6;

pub(super) struct Writer<'a, 'b> {
    pub unit: &'a mut Unit<'b>,
    pub function: &'a Function,
    /// The instructions of the current block, so far.
    pub text: String,
    /// The label under which they end.
    pub label: String,
    temporaries: usize,
    subprogram: Option<&'a Subprogram>,
    /// The `!dbg` of what is being written, if lines were asked for.
    location: String,
    /// How each instruction's result is spelled.
    results: SecondaryMap<Value, String>,
    /// For each block parameter, the entries of its phi.
    entries: SecondaryMap<Value, Vec<String>>,
}

pub(super) fn body(unit: &mut Unit, function: &Function, subprogram: Option<&Subprogram>) -> String {
    let (text, label, location, results, entries) = Default::default();
    let mut writer = Writer { unit, function, text, label, temporaries: 0, subprogram, location, results, entries };
    for (slot, data) in &function.slots {
        writer.line(format!("%{slot} = alloca [{} x i8], align {}, addrspace(5)", data.bytes, data.align));
    }
    if function.kernel.as_ref().is_some_and(|kernel| kernel.options.saturate_f16 == Some(true)) {
        writer.intrinsic("amdgcn.s.setreg", &[], Type::VOID, &[Term::i32(FP16_OVERFLOW_BIT), Term::i32(1)]);
    }
    let cfg = Cfg::new(function);
    let blocks: Vec<String> = cfg.order().iter().map(|&block| writer.block(block, &cfg)).collect();
    let mut text = String::from(" {\n");
    for (&block, instructions) in cfg.order().iter().zip(blocks) {
        text += &format!("{block}:\n");
        for &param in function[block].params.iter().filter(|_| block != Function::ENTRY) {
            text += &format!("  %{param} = phi {} {}\n", spelled(function.ty(param)), writer.entries[param].join(", "));
        }
        text += &instructions;
    }
    text + "}\n"
}

impl Writer<'_, '_> {
    pub fn line(&mut self, line: String) {
        self.text += &format!("  {line}{}\n", self.location);
    }

    fn move_to(&mut self, pos: Pos) {
        if let Some(subprogram) = self.subprogram {
            self.location = self.unit.location(pos, subprogram);
        }
    }

    /// A name, without its `%`, that nothing has yet.
    pub fn fresh(&mut self) -> String {
        self.temporaries += 1;
        format!("t{}", self.temporaries)
    }

    /// Writes an instruction whose result is a `ty`.
    pub fn emit(&mut self, ty: Type, instruction: String) -> Term {
        if ty == Type::VOID {
            self.line(instruction);
            return Term::new(ty, "");
        }
        let name = format!("%{}", self.fresh());
        self.line(format!("{name} = {instruction}"));
        Term::new(ty, name)
    }

    pub fn binary(&mut self, opcode: &str, a: &Term, b: &Term) -> Term {
        let ty = if opcode.contains("cmp ") { a.ty.with_lane(Type::BOOL) } else { a.ty };
        self.emit(ty, format!("{opcode} {a}, {}", b.text))
    }

    /// A cast, unless LLVM has one type for both sides.
    pub fn cast(&mut self, opcode: &str, a: &Term, ty: Type) -> Term {
        if spelled(a.ty) == spelled(ty) {
            return Term::new(ty, &a.text);
        }
        self.emit(ty, format!("{opcode} {a} to {}", spelled(ty)))
    }

    pub fn select(&mut self, condition: &Term, a: &Term, b: &Term) -> Term {
        self.emit(a.ty, format!("select {condition}, {a}, {b}"))
    }

    /// A call of `llvm.{name}`, which is overloaded on `types`, as an instruction yet to be written.
    pub fn invocation(&mut self, name: &str, types: &[Type], ty: Type, args: &[Term]) -> String {
        let callee = format!("{} @llvm.{name}{}", spelled(ty), types.iter().map(|&ty| suffix(ty)).collect::<String>());
        self.unit.declarations.insert(format!("{callee}({})", listed(args.iter().map(|arg| spelled(arg.ty)))));
        format!("{callee}({})", listed(args))
    }

    pub fn intrinsic(&mut self, name: &str, types: &[Type], ty: Type, args: &[Term]) -> Term {
        let invocation = self.invocation(name, types, ty, args);
        self.emit(ty, format!("call {invocation}"))
    }

    /// A lane of a vector. A scalar stands for itself in every lane.
    pub fn lane(&mut self, a: &Term, index: u32) -> Term {
        if a.ty.is_vector() { self.emit(a.ty.lane(), format!("extractelement {a}, i32 {index}")) } else { a.clone() }
    }

    /// The vector of one or more scalars.
    pub fn vector(&mut self, lanes: &[Term]) -> Term {
        if let [lane] = lanes {
            return lane.clone();
        }
        let empty = Term::new(lanes[0].ty.with_lanes(lanes.len() as u32), "poison");
        let insert =
            |vector: Term, (index, lane)| self.emit(vector.ty, format!("insertelement {vector}, {lane}, i32 {index}"));
        lanes.iter().enumerate().fold(empty, insert)
    }

    /// Applies `scalar` to each lane of the first operand, and of the others.
    pub fn per_lane(&mut self, args: &[Term], mut scalar: impl FnMut(&mut Self, &[Term]) -> Term) -> Term {
        let lane = |index| {
            let scalars: Vec<Term> = args.iter().map(|arg| self.lane(arg, index)).collect();
            scalar(self, &scalars)
        };
        let lanes: Vec<Term> = (0..args[0].ty.lanes()).map(lane).collect();
        self.vector(&lanes)
    }

    /// The same bits as another type. Pointers go by way of integers.
    pub fn reinterpret(&mut self, a: &Term, ty: Type) -> Term {
        if a.ty == ty {
            return a.clone();
        }
        let plain = |ty: Type| match ty {
            Type::BUFFER => Some("i128".to_owned()),
            _ => ty.space().map(|_| spelled(ty.as_int())),
        };
        let steps =
            [("ptrtoint", plain(a.ty)), ("bitcast", plain(ty).or(Some(spelled(ty)))), ("inttoptr", Some(spelled(ty)))];
        let (mut from, mut text) = (spelled(a.ty), a.text.clone());
        for (opcode, to) in steps {
            if let Some(to) = to.filter(|to| *to != from) {
                text = self.emit(ty, format!("{opcode} {from} {text} to {to}")).text;
                from = to;
            }
        }
        Term { ty, text }
    }

    fn term(&self, value: Value) -> Term {
        let node = &self.function[value];
        let text = match node.op {
            Op::Const(bits) => return Term::constant(node.ty, bits),
            Op::ConstVector => format!("<{}>", listed(node.args.iter().map(|&lane| self.term(lane)))),
            Op::Undef => "undef".into(),
            Op::Global(id) => self.unit.global_name(id),
            Op::FunctionAddress(id) => self.unit.function_name(id),
            Op::Stack(slot) => format!("%{slot}"),
            Op::Param => format!("%{value}"),
            _ => self.results[value].clone(),
        };
        Term::new(node.ty, text)
    }

    fn block(&mut self, block: Block, cfg: &Cfg) -> String {
        let data = &self.function[block];
        self.label = block.to_string();
        for &value in &data.insts {
            let node = &self.function[value];
            let args: Vec<Term> = node.args.iter().map(|&arg| self.term(arg)).collect();
            self.move_to(node.pos);
            self.results[value] = self.instruction(node, &args).text;
        }
        self.move_to(data.end_pos);
        match &data.terminator {
            Terminator::Jump(edge) => self.branch(None, std::slice::from_ref(edge), block, cfg),
            Terminator::Branch(condition, edges) if edges[0].block == edges[1].block => {
                // A phi cannot tell two edges from one block apart.
                let condition = self.term(*condition);
                let labels = [self.fresh(), self.fresh()];
                self.line(format!("br {condition}, label %{}, label %{}", labels[0], labels[1]));
                for (edge, label) in edges.iter().zip(labels) {
                    self.start(label);
                    self.branch(None, std::slice::from_ref(edge), block, cfg);
                }
            }
            Terminator::Branch(condition, edges) => self.branch(Some(self.term(*condition)), edges, block, cfg),
            Terminator::Return(results) => self.leave(results),
            Terminator::Unreachable => self.line("unreachable".into()),
        }
        std::mem::take(&mut self.text)
    }

    /// Starts another of LLVM's blocks within one of ours.
    pub fn start(&mut self, label: String) {
        self.text += &format!("{label}:\n");
        self.label = label;
    }

    fn branch(&mut self, condition: Option<Term>, edges: &[Edge], from: Block, cfg: &Cfg) {
        let (mut operands, mut hint) = (Vec::from_iter(condition.map(|condition| condition.to_string())), None);
        for edge in edges {
            let target = &self.function[edge.block];
            for (&param, &arg) in target.params.iter().zip(&edge.args) {
                let entry = format!("[ {}, %{} ]", self.term(arg).text, self.label);
                self.entries[param].push(entry);
            }
            operands.push(format!("label %{}", edge.block));
            match target.unroll {
                _ if cfg.number(edge.block) > cfg.number(from) => {}
                Unroll::Full | Unroll::IfPossible => hint = Some(("full", None)),
                Unroll::Never => hint = Some(("disable", None)),
                Unroll::By(count) => hint = Some(("count", Some(count))),
                Unroll::Auto => {}
            }
        }
        operands.extend(hint.map(|hint| format!("!llvm.loop {}", self.unit.loop_node(hint))));
        self.line(format!("br {}", operands.join(", ")));
    }

    fn leave(&mut self, results: &[Value]) {
        let ty = returned(&self.function.results);
        let mut value = "poison".to_owned();
        match results {
            [] => value.clear(),
            [result] => value = self.term(*result).text,
            _ => {
                for (index, &result) in results.iter().enumerate() {
                    let result = self.term(result);
                    value = self.emit(result.ty, format!("insertvalue {ty} {value}, {result}, {index}")).text;
                }
            }
        }
        self.line(format!("ret {ty} {value}").trim_end().into());
    }

    fn instruction(&mut self, node: &Node, args: &[Term]) -> Term {
        let module = self.unit.module;
        let (callee, args) = match node.op {
            Op::Call(callee) => (self.unit.function_name(callee), args),
            Op::CallIndirect(_) => (args[0].text.clone(), &args[1..]),
            Op::Asm(asm) => {
                let Assembly { template, constraints, .. } = &module.assembly[asm.id];
                let [template, constraints] =
                    [template, &constraints.replace(' ', "")].map(|text| quoted(text.as_bytes()));
                (format!("asm{} {template}, {constraints}", if asm.has_effect { " sideeffect" } else { "" }), args)
            }
            Op::Result(index) => {
                return match module.results_of(self.function[node.args[0]].op) {
                    [_] => args[0].clone(),
                    results => {
                        self.emit(node.ty, format!("extractvalue {} {}, {index}", returned(results), args[0].text))
                    }
                };
            }
            _ => return self.compute(node, args),
        };
        // A named function says so itself.
        let convergent = if matches!(node.op, Op::Call(_)) { "" } else { " convergent" };
        let results = module.results_of(node.op);
        let call = format!("call {} {callee}({}){convergent}", returned(results), listed(args));
        self.emit(results.first().copied().unwrap_or(Type::VOID), call)
    }
}
