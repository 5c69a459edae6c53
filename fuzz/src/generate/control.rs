//! Statements: variables, branches, loops, and graphs of gotos. Every loop has a bounded count or fuel.

use amdc_ir::Type;

use super::{Facts, Generator, Place, Value};
use crate::shrink::KEEP;

const MAX_DEPTH: u32 = 6;
pub(super) const MAX_LOOPS: u32 = 3;
/// What a variable may hold, as later assignments are not yet known.
pub(super) const ANYTHING: Facts = Facts { uniform: false, exact: false, quiet: false };

impl Generator {
    /// Writes up to `count` statements, then stores most of what they left unused.
    pub(super) fn statements(&mut self, count: u32) {
        let first = self.values.len();
        for _ in 0..count {
            if self.budget > 0 {
                self.budget -= 1;
                self.statement();
            }
        }
        for index in first..self.values.len() {
            let value = self.values[index].clone();
            if self.chance(if value.is_used && !value.is_variable { 8 } else { 95 }) {
                self.output(&value);
            }
        }
    }

    fn statement(&mut self) {
        self.uniform = self.chance(self.taste.uniform);
        if self.may_multiply() && self.place.depth < 3 && self.chance(if self.least_vgprs == 0 { 50 } else { 4 }) {
            self.matrix_statement();
        } else if self.place.depth < MAX_DEPTH && self.chance(self.taste.control) {
            (0..self.rng.u8(..3)).for_each(|_| self.variable());
            match self.rng.u8(..10) {
                0..3 if self.place.loops < MAX_LOOPS => self.repeat(),
                3 | 4 => self.call(),
                _ => self.branch(),
            }
        } else if !self.place.diverged && !self.place.must_stay && !self.has_returned && self.rng.u8(..100) == 0 {
            // Every lane of the wave is here, so none is cut short elsewhere.
            let condition = self.condition();
            self.line(format!("if broadcast_first {condition} {{ end_wave }}{KEEP}"));
            self.has_returned = true;
        } else if self.chance(self.taste.promise) {
            self.promise_statement();
        } else if self.chance(self.taste.memory) {
            self.memory_statement();
        } else if self.place.depth == 0 && self.place.result.is_none() || self.rng.bool() || !self.assign() {
            let ty = self.any_type();
            self.compute(ty, 2);
        }
    }

    pub(super) fn variable(&mut self) {
        let ty = if self.chance(20) { Type::BOOL } else { self.any_type() };
        let (value, name) = (self.operand(ty, 1), self.value_name(ty));
        self.line(format!("var {name} = {}", value.name));
        self.declare(name, ty, Facts { uniform: value.facts.uniform, ..ANYTHING });
        self.values.last_mut().expect("it was just declared").is_variable = true;
    }

    /// Changes a variable, if there is one.
    pub(super) fn assign(&mut self) -> bool {
        let variables: Vec<Value> =
            self.values.iter().rev().filter(|value| value.is_variable).take(5).cloned().collect();
        let Some(variable) = self.rng.choice(variables) else { return false };
        self.uniform = variable.facts.uniform && self.chance(85);
        let value = match self.rng.u8(..4) {
            0 if variable.ty.is_int() => self.choose(&format!("<iadd|isub|xor> {}, <1|3|-4>", variable.name)),
            1 => self.operand(variable.ty, 0).name,
            _ => {
                self.compute(variable.ty, 1);
                let value = self.values.last_mut().expect("it was just computed");
                value.is_used = true;
                value.name.clone()
            }
        };
        self.line(format!("{} = {value}", variable.name));
        true
    }

    pub(super) fn condition(&mut self) -> String {
        self.uniform = self.chance(self.taste.uniform.max(20));
        self.operand(Type::BOOL, 2).name
    }

    fn inner(&self) -> Place {
        Place { depth: self.place.depth + 1, diverged: true, ..self.place }
    }

    fn branch(&mut self) {
        let condition = self.condition();
        self.line(format!("if {condition} {{"));
        self.arm();
        if self.rng.bool() {
            self.line("} else {");
            self.arm();
        }
        self.line("}");
    }

    fn arm(&mut self) {
        self.scope(self.inner(), |this| {
            let count = this.rng.u32(..4);
            this.statements(count);
            if this.rng.bool() {
                this.assign();
            }
            if this.place.in_loop && this.chance(40) {
                let exit = this.pick(&["break", "continue"]);
                this.line(exit);
            } else if this.place.result.is_some() && this.chance(20) || !this.place.must_stay && this.chance(6) {
                this.leave();
            }
        });
    }

    pub(super) fn leave(&mut self) {
        let value = self.place.result.map(|ty| self.operand(ty, 1).name);
        self.has_returned |= value.is_none();
        self.line(format!("return {}", value.unwrap_or_default()).trim_end());
    }

    fn repeat(&mut self) {
        let mut place = Place { loops: self.place.loops + 1, in_loop: true, ..self.inner() };
        let (bound, counter) = (self.operand(Type::I32, 1), self.value_name(Type::I32));
        let mark = self.choose("<|| no_unroll| try_unroll| unroll(2)| unroll(3)>");
        let is_counted = self.chance(65);
        if !is_counted {
            self.line(format!("var {counter} = and {}, 3", bound.name));
            self.line(format!("loop{mark} {{"));
        } else if self.chance(35) {
            // All work-items stay together, as long as none can leave.
            (place.diverged, place.in_loop, place.must_stay) =
                (self.place.diverged, false, !self.place.diverged || place.must_stay);
            let trips = self.rng.u32(1..5);
            self.line(format!("for {counter} in 0..{trips}{mark} {{"));
        } else {
            let range = self.choose(&format!(
                "<0..(and {0}, 3)|(and {0}, 7)..7 step 2|-2..(sshr {0}, 30)|1..(and {0}, 7) step 3 unsigned|0..(and {0}, 7) unsigned>",
                bound.name
            ));
            self.line(format!("for {counter} in {range}{mark} {{"));
        }
        self.scope(place, |this| {
            if !is_counted {
                this.line(format!("{counter} -= 1"));
                this.line(format!("if icmp slt {counter}, -1 {{ break }}"));
            }
            this.declare(counter, Type::I32, Facts { uniform: bound.facts.uniform, ..Facts::CONSTANT });
            let count = this.rng.u32(1..6);
            this.statements(count);
            this.assign();
            if this.place.in_loop && this.chance(30) {
                let condition = this.condition();
                this.line(format!("if {condition} {{ break }}"));
            }
        });
        self.line("}");
    }

    /// Blocks that jump anywhere, and end in the last. Only fuel lets a jump go back.
    pub(super) fn gotos(&mut self) {
        let (blocks, tangled, fuel) = (self.rng.u32(3..8), self.rng.bool(), self.fresh("fuel"));
        (0..self.rng.u8(1..4)).for_each(|_| self.variable());
        self.line(format!("var {fuel} = 4"));
        self.line("jump block0");
        let place = Place { loops: self.place.loops + 1, tangled: self.place.tangled || tangled, ..self.place };
        for block in 0..blocks {
            self.body += &format!("block{block}:\n");
            self.scope(place, |this| {
                let count = this.rng.u32(..3);
                this.statements(count);
                this.assign();
                let [far, other] = [(); 2].map(|()| this.rng.u32(block + 1..=blocks));
                let (next, condition) = (if this.chance(70) { block + 1 } else { other }, this.condition());
                let jump = match this.rng.u8(..8) {
                    0..3 => {
                        // With one header that every cycle passes, the graph stays reducible.
                        let back = if tangled { this.rng.u32(..=block) } else { this.pick(&[0, block]) };
                        this.line(format!("{fuel} -= 1"));
                        format!("brif (and {condition}, (icmp sgt {fuel}, 0)), block{back}, block{next}")
                    }
                    3 => {
                        let ty = this.pick(&[Type::I32, Type::I32, Type::I8, Type::I64]);
                        let value = this.operand(ty, 1).name;
                        format!("switch (and {value}, 7), block{next} [0: block{far}, 1: block{other}, 2: block{far}, 5: block{blocks}]")
                    }
                    4 => format!("jump block{next}"),
                    _ => format!("brif {condition}, block{far}, block{next}"),
                };
                this.line(jump);
            });
        }
        self.body += &format!("block{blocks}:\n");
        let variables: Vec<Value> = self.values.iter().filter(|value| value.is_variable).cloned().collect();
        variables.iter().for_each(|variable| self.output(variable));
    }
}

/// Whether the text has this name as a word.
pub(crate) fn mentions(text: &str, name: &str) -> bool {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == name)
}
