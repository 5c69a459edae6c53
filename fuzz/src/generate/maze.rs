//! Graphs of gotos so large that lanes wait at dozens of blocks at once, which is more than get a mask each.

use amdc_ir::Type;

use super::{Generator, Place};

impl Generator {
    /// A path of blocks, each of which may leave it for one of as many rooms, or go back. Only fuel lets a jump go back.
    pub(super) fn maze(&mut self) {
        let (length, tangled) = (self.pick(&[18, 24, 40, 90]), self.chance(30));
        let (trail, fuel) = (self.fresh("trail"), self.fresh("fuel"));
        (0..self.rng.u8(..3)).for_each(|_| self.variable());
        self.line(format!("var {trail} = item"));
        self.line(format!("var {fuel} = 5"));
        self.line("jump block0");
        let place = Place { loops: self.place.loops + 1, tangled: self.place.tangled || tangled, ..self.place };
        let (end, returns) = (2 * length, self.pick(&[0, 5, 20]));
        for block in 0..end {
            self.body += &format!("block{block}:\n");
            self.scope(place, |this| {
                if this.chance(10) {
                    this.statements(1);
                    this.assign();
                }
                this.line(format!("{trail} = {trail} * 1664525 + {}", 2 * block + 1));
                let (is_path, odds) = (block < length, this.pick(&[3, 15, 31]));
                let dice = if this.chance(10) { fuel.clone() } else { format!("(ushr {trail}, 20)") };
                let condition = this.choose(&format!("<icmp eq|icmp eq|icmp ugt> 1, (and {dice}, {odds})"));
                let room = this.rng.u32(length.max(block + 1)..=end);
                let next = if is_path || this.chance(70) { block + 1 } else { this.rng.u32(block + 1..=end) };
                let jump = if this.chance(returns) {
                    // A block of the path dominates those after it, and the first one the rooms too.
                    let back = if is_path || tangled { this.rng.u32(..=block) } else { 0 };
                    this.line(format!("{fuel} -= 1"));
                    format!("brif (and (icmp sgt {fuel}, 0), ({condition})), block{back}, block{next}")
                } else if this.rng.bool() {
                    format!("brif ({condition}), block{room}, block{next}")
                } else {
                    format!("brif (not ({condition})), block{next}, block{room}")
                };
                this.line(jump);
            });
        }
        self.body += &format!("block{end}:\n");
        self.declare(trail, Type::I32, super::Facts { uniform: false, ..super::Facts::CONSTANT });
        let last = self.values.len() - 1;
        self.values[last].is_variable = true;
        let variables: Vec<_> = self.values.iter().filter(|value| value.is_variable).cloned().collect();
        variables.iter().for_each(|variable| self.output(variable));
    }
}
