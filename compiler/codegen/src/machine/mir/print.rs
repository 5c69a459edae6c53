//! The machine IR as text, for people.

use std::fmt::{self, Display, Formatter};

use amdc_isa::{Form, Mods};

use super::{Bank, Constraint, InstRef, Kernel, Kind, Operand, Reg, Terminator, Test};

impl Display for Kernel {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        for &(reg, input) in &self.inputs {
            writeln!(f, "input {} = {input:?}", self.reg_text(reg))?;
        }
        for (block, data) in &self.blocks {
            writeln!(f, "{block}({}):", self.list_text(&data.params))?;
            for &id in &data.insts {
                writeln!(f, "    {}", self.inst_text(self.inst(id)))?;
            }
            match &data.terminator {
                Terminator::Jump(target, args) => writeln!(f, "    jump {target}({})", self.list_text(args))?,
                Terminator::Branch(test, [yes, no]) => {
                    writeln!(f, "    branch {}, {yes}, {no}", self.test_text(*test))?
                }
                Terminator::Return => writeln!(f, "    return")?,
            }
        }
        Ok(())
    }
}

impl Kernel {
    pub fn inst_text(&self, inst: InstRef) -> String {
        let list = |operands: &[Operand], constraint: &dyn Fn(usize) -> Constraint| {
            let text = |(slot, operand)| match (self.operand_text(operand), constraint(slot)) {
                (text, Constraint::Any) => text,
                (text, Constraint::Tied(_)) => format!("tied {text}"),
                (text, Constraint::EarlyClobber) => format!("early {text}"),
                (text, Constraint::Fixed(register)) => format!("{text} in {register}"),
                (text, Constraint::Clobber) => format!("clobber {text}"),
            };
            operands.iter().enumerate().map(text).collect::<Vec<_>>().join(", ")
        };
        let mut words = vec![list(inst.defs, &|slot| inst.def_constraint(slot))];
        if !words[0].is_empty() {
            words.push("=".into());
        }
        words.push(match inst.kind {
            Kind::Op(op) => op.to_string(),
            Kind::Assembly { index, .. } => format!("asm {:?}", self.assemblies[index as usize].source.template),
            other => format!("{other:?}"),
        });
        words.push(list(inst.srcs, &|slot| inst.src_constraint(slot)));
        if !matches!(inst.form, Form::Native | Form::Vop3) {
            words.push(format!("{:?}", inst.form));
        }
        words.extend(changed_fields(inst.mods()));
        words.retain(|word| !word.is_empty());
        words.join(" ")
    }

    fn test_text(&self, test: Test) -> String {
        match test {
            Test::Scc => "scc".into(),
            Test::Exec => "exec".into(),
            Test::Vcc(mask) => format!("vcc {}", self.operand_text(&mask)),
            Test::Lanes(mask) => format!("lanes {}", self.operand_text(&mask)),
        }
    }

    fn operand_text(&self, operand: &Operand) -> String {
        match operand {
            Operand::None => "_".into(),
            Operand::Reg(reg) => self.reg_text(*reg),
            Operand::Tuple(_) => format!("[{}]", self.list_text(self.regs(operand))),
            Operand::Fixed(fixed) => format!("{fixed:?}"),
            Operand::WaveSum { first, len, .. } => format!("sum[{first}:{}]", first + len - 1),
            Operand::WaveTemp(number) => format!("wave{number}"),
            Operand::Slot(slot) => format!("slot{slot}"),
        }
    }

    fn list_text(&self, regs: &[Reg]) -> String {
        regs.iter().map(|&reg| self.reg_text(reg)).collect::<Vec<_>>().join(", ")
    }

    fn reg_text(&self, reg: Reg) -> String {
        match self.bank(reg) {
            _ if reg == Reg::UNDEF => "undef".into(),
            Bank::Scalar => format!("%s{}", reg.as_u32()),
            Bank::Vector => format!("%v{}", reg.as_u32()),
            Bank::Accumulator => format!("%a{}", reg.as_u32()),
        }
    }
}

/// The lines of the modifiers' `Debug` text that the default's lacks.
fn changed_fields(mods: &Mods) -> Vec<String> {
    let (text, plain) = (format!("{mods:#?}"), format!("{:#?}", Mods::default()));
    let changed = text.lines().filter(|line| !plain.lines().any(|other| other == *line));
    changed.map(|line| line.trim().trim_end_matches(',').replace(' ', "")).collect()
}
