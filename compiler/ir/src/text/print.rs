//! Prints modules and functions as text that the parser reads back.
//!
//! Values and blocks are numbered as they are printed, and unreachable blocks are left out, so the text depends on what
//! a function means and not on its history.

use std::fmt::{self, Display, Formatter, Write};

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};

use super::instruction::Mnemonic;
use super::lexer::in_word;
use super::term::{self, Term};
use crate::flow::{Cfg, Dominators, Loops};
use crate::typing::{Role, Yields, natural_alignment, signature};
use crate::{
    Address, Block, Contents, Edge, Flags, FuncId, Function, Global, GlobalId, Inlining, Kernel, Module, Node, Op,
    Parameter, Passing, Symbol, Sync, Terminator, Type, Unroll, Value, float,
};

pub(super) const UNROLL_MARKS: [(Unroll, &str); 3] =
    [(Unroll::Full, "unroll"), (Unroll::IfPossible, "try_unroll"), (Unroll::Never, "no_unroll")];

pub(super) const INLINING_MARKS: [(Inlining, &str); 2] =
    [(Inlining::UnlessLarge, "try_inline"), (Inlining::Never, "noinline")];

impl Display for Module {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let names = Names::new(self);
        if let Some(target) = &self.target {
            writeln!(f, "target {}\n", symbol(target))?;
        }
        self.printf_formats.iter().try_for_each(|format| writeln!(f, "printf_format {}", quoted(format)))?;
        self.globals.iter().try_for_each(|(id, global)| names.global(f, id, global, &self.addresses[id]))?;
        for (id, function) in self.functions.iter() {
            if id.index() > 0 || !self.globals.is_empty() {
                writeln!(f)?;
            }
            Printer::new(function, &names).function(f, &names.functions[id.index()])?;
        }
        Ok(())
    }
}

/// Without its module, callees and globals go by their numbers.
impl Display for Function {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        Printer::new(self, &Names::default()).function(f, &symbol(&self.name))
    }
}

/// Distinct names for a module's items, ready to print.
#[derive(Default)]
struct Names<'a> {
    module: Option<&'a Module>,
    functions: Vec<String>,
    globals: Vec<String>,
}

impl<'a> Names<'a> {
    fn new(module: &'a Module) -> Self {
        // Kernels and exported globals keep their names. Each taken name remembers the last suffix that was tried for it.
        let externs = module.globals.values().filter(|global| global.is_exported()).map(|global| &global.name);
        let kept = module.kernels().map(|(_, kernel)| &kernel.name).chain(externs);
        let mut taken: FxHashMap<String, u32> = kept.map(|name| (name.clone(), 0)).collect();
        let mut distinct = |name: &String| {
            let mut candidate = name.clone();
            // A global would hide an instruction without operands.
            while taken.contains_key(&candidate) || is_bare_instruction(&candidate) {
                let suffix = taken.entry(name.clone()).or_default();
                *suffix += 1;
                candidate = format!("{name}.{suffix}");
            }
            taken.insert(candidate.clone(), 0);
            symbol(&candidate)
        };
        let functions = (module.functions.values())
            .map(|it| if it.kernel.is_some() { symbol(&it.name) } else { distinct(&it.name) })
            .collect();
        let globals =
            module.globals.values().map(|it| if it.is_exported() { symbol(&it.name) } else { distinct(&it.name) });
        Names { module: Some(module), functions, globals: globals.collect() }
    }

    fn function(&self, id: FuncId) -> String {
        self.functions.get(id.index()).cloned().unwrap_or_else(|| id.to_string())
    }

    fn address(&self, symbol: Symbol) -> String {
        match symbol {
            Symbol::Function(id) => format!("@{}", self.function(id)),
            Symbol::Global(id) => format!("@{}", self.globals.get(id.index()).unwrap_or(&id.to_string())),
        }
    }

    fn global(&self, f: &mut Formatter, id: GlobalId, global: &Global, addresses: &[Address]) -> fmt::Result {
        let word = match global.contents {
            Contents::Data(_) => "data",
            Contents::Extern(_) => "extern data",
            Contents::Lds(_) => "lds",
            Contents::Variable(_) if global.is_exported() => "global",
            Contents::Variable(_) => "private global",
        };
        write!(f, "{word} {}: i8[{}] align {}", self.globals[id.index()], global.size(), global.align)?;
        if let Some(last) = global.initial().iter().rposition(|&byte| byte != 0) {
            let bytes =
                if let Contents::Variable(_) = global.contents { &global.initial()[..=last] } else { global.initial() };
            f.write_str(" = hex \"")?;
            bytes.iter().try_for_each(|byte| write!(f, "{byte:02x}"))?;
            f.write_char('"')?;
        }
        if !addresses.is_empty() {
            let each = addresses.iter().map(|&Address { offset, target, addend }| match addend {
                0 => format!("{offset}: {}", self.address(target)),
                _ => format!("{offset}: {} + {addend}", self.address(target)),
            });
            write!(f, " addresses [{}]", joined(each))?;
        }
        writeln!(f)
    }
}

fn is_bare_instruction(name: &str) -> bool {
    !name.contains('.') && Mnemonic::from_word(name).is_some_and(|mnemonic| !mnemonic.has_operands())
}

fn is_word(name: &str) -> bool {
    !name.starts_with(|first: char| first.is_ascii_digit())
        && name.split('.').all(|part| !part.is_empty() && part.bytes().all(in_word))
}

/// Whether a value may be called `name` without hiding anything that the printer writes.
fn is_free(name: &str) -> bool {
    let is_numbered = name.strip_prefix(['v', 's']).is_some_and(|rest| rest.parse::<u64>().is_ok());
    let is_built_in = term::named_literal(name).is_some() || Type::from_name(name).is_some();
    is_word(name)
        && !is_numbered
        && !is_built_in
        && !matches!(name, "_" | "bits")
        && Mnemonic::from_word(name).is_none()
}

fn symbol(name: &str) -> String {
    if is_word(name) { name.into() } else { quoted(name) }
}

fn quoted(text: &str) -> String {
    let escaped = text.chars().map(|character| match character {
        '"' | '\\' | '{' => format!("\\{character}"),
        ' '..='~' => character.into(),
        _ => character.escape_unicode().to_string(),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

fn joined<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// What follows the parameters of a function that returns `types`.
pub(super) fn results(types: &[Type]) -> String {
    match types {
        [] => String::new(),
        [only] => format!(" -> {only}"),
        _ => format!(" -> ({})", joined(types)),
    }
}

/// The shortest literal that reads back as these bits.
pub(crate) fn literal(ty: Type, bits: u64) -> String {
    let candidates = match ty.space() {
        _ if ty.is_bool() => vec![Term::Bool(bits != 0)],
        _ if ty.is_int() => vec![Term::Int(ty.signed(bits).into())],
        _ if ty.is_float() => {
            let number = float::decode(ty, bits);
            let shortened = (0..9).filter_map(|digits| format!("{number:.digits$e}").parse().ok());
            let exact = Some(number).filter(|number| (number * 1024.0).fract() == 0.0 && number.abs() < 1e9);
            exact.into_iter().chain(shortened).chain([number]).map(Term::Float).collect()
        }
        _ => vec![Term::Null],
    };
    candidates.into_iter().find(|term| term.lane_bits(ty) == Ok(bits)).unwrap_or(Term::Bits(bits)).to_string()
}

fn sync_words(sync: Sync) -> String {
    format!(" {} {}{}", sync.ordering, sync.scope, if sync.one_space { " one_space" } else { "" })
}

struct Printer<'a> {
    function: &'a Function,
    module: &'a Names<'a>,
    loops: Loops,
    names: SecondaryMap<Value, String>,
    /// For each call, the number of its first result and how many it has.
    calls: FxHashMap<Value, (usize, usize)>,
}

impl<'a> Printer<'a> {
    fn new(function: &'a Function, module: &'a Names) -> Self {
        let cfg = Cfg::new(function);
        let loops = Loops::new(&cfg, &Dominators::new(&cfg));
        let (mut names, mut calls) = (SecondaryMap::<Value, String>::new(), FxHashMap::default());
        let mut taken = FxHashSet::default();
        for (parameter, &value) in function.kernel.iter().flat_map(|it| &it.parameters).zip(function.params()) {
            if is_free(&parameter.name) && taken.insert(&parameter.name) {
                names[value].clone_from(&parameter.name);
            }
        }
        let blocks = || loops.order().iter().map(|&block| &function.blocks[block]);
        for node in blocks().flat_map(|block| &block.insts).map(|&value| &function[value]) {
            if let (Op::Result(number), &[call]) = (node.op, &node.args[..]) {
                let (_, count) = calls.entry(call).or_insert((0, 0));
                *count = (number as usize + 1).max(*count);
            }
        }
        let mut next = 0;
        for &value in blocks().flat_map(|block| block.params.iter().chain(&block.insts)) {
            let node = &function[value];
            match (node.op, &node.args[..]) {
                (op, _) if op.has_results() => {
                    let (first, count) = calls.entry(value).or_insert((0, 0));
                    (*first, *count) = (next, module.module.map_or(*count, |it| it.results_of(op).len()));
                    next += *count;
                }
                (Op::Result(number), [call]) => names[value] = format!("v{}", calls[call].0 + number as usize),
                _ if node.ty == Type::VOID || !names[value].is_empty() => {}
                _ => (names[value], next) = (format!("v{next}"), next + 1),
            }
        }
        Printer { function, module, loops, names, calls }
    }

    fn function(&self, f: &mut Formatter, name: &str) -> fmt::Result {
        let function = self.function;
        let params = function.params().iter().enumerate().map(|(number, &param)| {
            let described = function.kernel.as_ref().and_then(|kernel| kernel.parameters.get(number));
            self.declared(param) + &described.map_or(String::new(), |it| attributes(it, &self.names[param]))
        });
        let (word, options) = function
            .kernel
            .as_ref()
            .map_or(("func", words_set(INLINING_MARKS.map(|(it, mark)| (it == function.inlining, mark)))), |it| {
                ("kernel", options(it))
            });
        writeln!(f, "{word} {name}({}){}{options} {{", joined(params), results(&function.results))?;
        for &block in self.loops.order() {
            let data = &function.blocks[block];
            f.write_str(&self.label(block))?;
            if block != Function::ENTRY && !data.params.is_empty() {
                write!(f, "({})", joined(data.params.iter().map(|&param| self.declared(param))))?;
            }
            UNROLL_MARKS.iter().filter(|it| it.0 == data.unroll).try_for_each(|(_, mark)| write!(f, " {mark}"))?;
            if let Unroll::By(count) = data.unroll {
                write!(f, " unroll({count})")?;
            }
            writeln!(f, ":")?;
            for (slot, data) in function.slots.iter().take_while(|_| block == Function::ENTRY) {
                writeln!(f, "    stack s{}: i8[{}] align {}", slot.index(), data.bytes, data.align)?;
            }
            data.insts.iter().try_for_each(|&value| self.instruction(f, value))?;
            writeln!(f, "    {}", self.terminator(&data.terminator))?;
        }
        writeln!(f, "}}")
    }

    fn label(&self, block: Block) -> String {
        if block == Function::ENTRY { "entry".into() } else { format!("b{}", self.loops.position(block)) }
    }

    fn declared(&self, param: Value) -> String {
        format!("{}: {}", self.names[param], self.function.ty(param))
    }

    fn is_literal(&self, value: Value) -> bool {
        matches!(self.function[value].op, Op::Const(_) | Op::ConstVector | Op::Undef)
    }

    /// An operand whose place gives it its type.
    fn bare(&self, value: Value) -> String {
        let node = &self.function[value];
        match node.op {
            Op::Const(bits) => literal(node.ty, bits),
            Op::Undef => "undef".into(),
            Op::ConstVector => format!("[{}]", self.list(&node.args)),
            Op::Stack(slot) => format!("s{}", slot.index()),
            Op::Global(id) => self.module.address(Symbol::Global(id)),
            Op::FunctionAddress(id) => self.module.address(Symbol::Function(id)),
            _ if self.names[value].is_empty() => format!("?{value}"),
            _ => self.names[value].clone(),
        }
    }

    fn list(&self, values: &[Value]) -> String {
        joined(values.iter().map(|&value| self.bare(value)))
    }

    fn operands(&self, node: &Node, roles: &[Role]) -> String {
        let role = |number: usize| roles.get(number).copied().unwrap_or(Role::Main);
        let mut mains = node.args.iter().enumerate().filter(|&(number, _)| role(number) == Role::Main).map(|it| *it.1);
        let main = mains.clone().next().map_or(node.ty, |value| self.function.ty(value));
        let mut is_anchored = mains.any(|value| !self.is_literal(value));
        joined(node.args.iter().enumerate().map(|(number, &value)| {
            let ty = self.function.ty(value);
            let is_implied = match role(number) {
                Role::Main => std::mem::replace(&mut is_anchored, true),
                // The parser decides a `select` on a bare literal itself.
                _ if node.op == Op::Select => false,
                role => role.implied(main) == ty,
            };
            if is_implied { self.bare(value) } else { self.typed(value) }
        }))
    }

    /// An operand that has its type by itself.
    fn typed(&self, value: Value) -> String {
        if self.is_literal(value) {
            format!("{}({})", self.function.ty(value), self.bare(value))
        } else {
            self.bare(value)
        }
    }

    fn call(&self, f: &mut Formatter, value: Value) -> fmt::Result {
        let (node, (first, count)) = (&self.function[value], self.calls[&value]);
        let names = joined((first..first + count).map(|number| format!("v{number}")));
        write!(f, "    {names}{}{} ", if count == 0 { "" } else { " = " }, node.op.name())?;
        let mut args = &node.args[..];
        match (node.op, self.module.module) {
            (Op::Call(callee), _) => return writeln!(f, "{}({})", self.module.function(callee), self.list(args)),
            (Op::Asm(asm), module) => {
                f.write_str(if asm.has_effect { "volatile " } else { "" })?;
                match module.map(|module| &module.assembly[asm.id]) {
                    Some(text) => write!(f, "{}, {} ", quoted(&text.template), quoted(&text.constraints))?,
                    None => write!(f, "{} ", asm.id)?,
                }
            }
            _ => {
                f.write_str(&self.bare(args[0]))?;
                args = &args[1..];
            }
        }
        let types = self.module.module.map_or(&[][..], |module| module.results_of(node.op));
        writeln!(f, "({}){}", joined(args.iter().map(|&arg| self.typed(arg))), results(types))
    }

    fn instruction(&self, f: &mut Formatter, value: Value) -> fmt::Result {
        let node = &self.function[value];
        match node.op {
            op if op.has_results() => return self.call(f, value),
            Op::Result(_) => return Ok(()),
            _ if node.ty == Type::VOID => write!(f, "    {}", node.op.name())?,
            _ => write!(f, "    {} = {}", self.names[value], node.op.name())?,
        }
        let shape = signature(node.op);
        if shape.yields == Yields::Stated && node.op != Op::Vector {
            write!(f, ".{}", node.ty)?;
        }
        f.write_str(&keywords(node.op))?;
        if !node.args.is_empty() {
            write!(f, " {}", self.operands(node, shape.roles))?;
        }
        if let Some(access) = node.op.access() {
            let stored = node.args.last().filter(|_| node.ty == Type::VOID);
            if access.align() != natural_alignment(stored.map_or(node.ty, |&stored| self.function.ty(stored))) {
                write!(f, " align {}", access.align())?;
            }
            f.write_str(&access.sync.map_or(String::new(), sync_words))?;
            access.coherent.iter().try_for_each(|scope| write!(f, " coherent {scope}"))?;
            let switches = [access.volatile, access.nontemporal, access.invariant, access.coarse];
            f.write_str(&words_set(switches.into_iter().zip(["volatile", "nontemporal", "invariant", "coarse"])))?;
        }
        writeln!(f, "{}", words_set(Flags::NAMED.iter().map(|&(flag, word)| (node.flags.has(flag), word))))
    }

    fn edge(&self, edge: &Edge) -> String {
        let label = self.label(edge.block);
        if edge.args.is_empty() { label } else { format!("{label}({})", self.list(&edge.args)) }
    }

    fn terminator(&self, terminator: &Terminator) -> String {
        match terminator {
            Terminator::Jump(edge) => format!("jump {}", self.edge(edge)),
            Terminator::Branch(test, [a, b]) => {
                format!("brif {}, {}, {}", self.bare(*test), self.edge(a), self.edge(b))
            }
            Terminator::Return(results) if results.is_empty() => "return".into(),
            Terminator::Return(results) => format!("return {}", self.list(results)),
            Terminator::Unreachable => "unreachable".into(),
        }
    }
}

fn words_set<'w>(switches: impl IntoIterator<Item = (bool, &'w str)>) -> String {
    switches.into_iter().filter(|(set, _)| *set).flat_map(|(_, word)| [" ", word]).collect()
}

/// What stands between an operation's name and its operands.
pub(crate) fn keywords(op: Op) -> String {
    use Op::*;
    match op {
        Icmp(condition) => format!(" {condition}"),
        Fcmp(condition) => format!(" {condition}"),
        InSpace(space) => format!(" {space}"),
        HardwareRegister(operand) => format!(" {operand:#x}"),
        Atomic(rmw) | BufferAtomic(rmw) => format!(" {}", rmw.combine),
        Reduce(combine) | Scan(combine) => format!(" {combine}"),
        LocalId(dim) | GroupId(dim) | GlobalId(dim) | GroupSize(dim) | GroupCount(dim) | GridSize(dim) => {
            format!(" {dim}")
        }
        ImageRead(shape) | ImageWrite(shape) | ImageSample(shape) | ImageSize(shape) => format!(" {shape}"),
        SendMessage(message) => format!(" {message:#x},"),
        Sleep(time) => format!(" {time}"),
        SetPriority(level) => format!(" {level}"),
        Wait(wait) => format!(" {} {}", wait.counter, wait.count),
        Mma(product) | HasMma(product) => format!(" {product}"),
        DotAdd(dot) => format!(" {dot}"),
        FromFp8(element) | ToFp8(element) => format!(" {element}"),
        SwapRows(number) | LoadTransposed(number) => format!(" {number},"),
        LoadToLds(copy) | BufferLoadToLds(copy) => format!("{} {},", words_set([(copy.is_async, "async")]), copy.bytes),
        Dpp(dpp) => format!("{} {:#x}, {}, {},", words_set([(dpp.zero, "zero")]), dpp.control, dpp.rows, dpp.banks),
        SchedulingBarrier(mask) => format!(" {mask:#x}"),
        Fence(fence) => {
            sync_words(fence.sync)
                + [[" none", " local"], [" global", ""]][usize::from(fence.global)][usize::from(fence.local)]
        }
        _ => String::new(),
    }
}

fn attributes(parameter: &Parameter, printed_name: &str) -> String {
    let mut text = words_set([(parameter.noalias, "noalias"), (parameter.readonly, "readonly")]);
    text.extend(parameter.align.map(|align| format!(" align {align}")));
    match parameter.passing {
        Passing::Value => {}
        Passing::Image => text += " image",
        Passing::Sampler => text += " sampler",
        Passing::Bytes { bytes, align } => text += &format!(" bytes({bytes}, {align})"),
    }
    text.extend((parameter.name != printed_name).then(|| format!(" name {}", quoted(&parameter.name))));
    text
}

fn options(kernel: &Kernel) -> String {
    let options = &kernel.options;
    let number = |value: Option<u32>| value.map(|value| format!("({value})"));
    let switch = |value: Option<bool>| value.map(|on| if on { "" } else { "(false)" }.to_string());
    let features = joined(kernel.requires.iter().map(|feature| symbol(feature)));
    let all = [
        ("wave_size", number(options.wave_size)),
        ("group_size", options.group_size.map(|size| format!("({})", joined(size)))),
        ("max_group_size", number(options.max_group_size)),
        ("max_vgprs", number(options.max_vgprs)),
        ("registers_per_bank", number(options.registers_per_bank)),
        ("min_agprs", number(options.min_agprs)),
        ("max_agprs", number(options.max_agprs)),
        ("min_waves", number(options.min_waves)),
        ("max_waves", number(options.max_waves)),
        ("stack_size", number(options.stack_size)),
        ("preload", number(options.preload)),
        ("cumode", switch(options.cumode)),
        ("tgsplit", switch(options.tgsplit)),
        ("hints", switch(options.hints)),
        ("flush_denormals", switch(options.flush_denormals)),
        ("f32_denormals", options.f32_denormals.map(|mode| format!("({mode})"))),
        ("f16_f64_denormals", options.f16_f64_denormals.map(|mode| format!("({mode})"))),
        ("saturate_f16", switch(options.saturate_f16)),
        ("never_reads", (!kernel.never_reads.is_empty()).then(|| format!("({})", joined(&kernel.never_reads)))),
        ("whole_groups", switch(options.whole_groups)),
        ("requires", (!features.is_empty()).then(|| format!("({features})"))),
    ];
    all.into_iter().filter_map(|(word, value)| Some(format!(" {word}{}", value?))).collect()
}
