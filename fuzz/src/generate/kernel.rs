//! The kernel around the random statements: its target, options, launch, buffers and opening lines.

use amdc_ir::Type;
use amdc_isa::{Setting, Target, WaveSize};
use fastrand::Rng;

use super::control::mentions;
use super::matrix::products_of;
use super::memory::{COUNTERS, OUTPUTS, REGION, REGIONS, SECTION_ELEMENTS, SECTIONS};
use super::values::{FLOATS, INTEGERS};
use super::{Generator, Place, Taste};
use crate::case::{Argument, Case};

/// One instruction set after another, so that none is rare; among its GPUs and their settings, any.
fn target(seed: u64, rng: &mut Rng) -> Target {
    let mut revisions: Vec<_> = Target::all().map(Target::revision).collect();
    revisions.dedup();
    let revision = revisions[seed as usize % revisions.len()];
    let gpu =
        rng.choice(Target::all().filter(|gpu| gpu.revision() == revision).collect::<Vec<_>>()).expect("it has a GPU");
    let mut id = gpu.to_string();
    for (name, setting) in [("sramecc", gpu.sramecc()), ("xnack", gpu.xnack())] {
        if setting == Setting::Any && rng.bool() {
            id += &format!(":{name}-");
        }
    }
    id.parse().expect("the GPU has these settings")
}

impl Generator {
    fn new(mut rng: Rng) -> Generator {
        let mut one_of = |choices: &[u32]| choices[rng.usize(..choices.len())];
        let taste = Taste {
            uniform: one_of(&[0, 10, 30, 60, 95]),
            constant: one_of(&[2, 8, 20]),
            control: one_of(&[0, 10, 25, 45]),
            memory: one_of(&[0, 0, 15, 50]),
            wave: one_of(&[0, 0, 3, 15]),
            idiom: one_of(&[20, 50, 80]),
            promise: one_of(&[0, 0, 10, 40]),
            real_call: one_of(&[0, 50, 100]),
        };
        let budget = one_of(&[2, 4, 4, 6, 6, 8, 8, 12, 12, 16, 24, 40]) * one_of(&[[1; 29].as_slice(), &[5]].concat());
        let types = (0..rng.u8(1..5)).map(|_| {
            let lane = match rng.u8(..12) {
                0 => Type::BOOL,
                1 | 2 => Type::I32,
                3 => Type::F32,
                4..9 => INTEGERS[rng.usize(..4)],
                _ => FLOATS[rng.usize(..4)],
            };
            lane.with_lanes(match rng.u8(..40) {
                0..26 => 1,
                26..33 => 2,
                33..39 => rng.u32(3..5),
                _ => rng.u32(5..=Type::MAX_LANES),
            })
        });
        Generator {
            types: types.collect(),
            rng,
            taste,
            body: String::new(),
            functions: String::new(),
            values: Vec::new(),
            regions: REGIONS.map(|(name, space)| (name.to_owned(), space)).into(),
            place: Place::default(),
            uniform: false,
            names: 0,
            budget,
            output_bytes: [0; _],
            arguments: Vec::new(),
            group_items: 0,
            has_returned: false,
            wave_lanes: 0,
            products: Vec::new(),
            least_vgprs: 0,
        }
    }

    fn options(&mut self, target: Target, block: [u32; 3], is_whole: bool) -> String {
        // Whether they flush is open.
        let has_float_atomics = self.body.contains("atomic f") || self.functions.contains("atomic f");
        let mut floats = |option: &str| self.choose(&format!("{option}(<flush|flush|flush_inputs|flush_outputs>)"));
        let (singles, others) = (floats("f32_denormals"), floats("f16_f64_denormals"));
        let (least, more) = (self.least_vgprs, self.least_vgprs.saturating_sub(16));
        // Together, two budgets may leave a matrix product too few VGPRs.
        let splits_banks = self.chance(15);
        let options = [
            (30, format!("group_size({}, {}, {})", block[0], block[1], block[2])),
            (40, format!("max_group_size({})", self.pick(&[128, 256]))),
            (50 * u32::from(is_whole), "whole_groups".to_owned()),
            (
                25 * u32::from(least == 0 || !splits_banks),
                format!("max_vgprs({})", more + self.pick(&[16, 20, 24, 32])),
            ),
            (
                100 * u32::from(splits_banks),
                format!(
                    "registers_per_bank({}) min_agprs({})",
                    more + self.pick(&[16, 20, 24]),
                    more + self.pick(&[8, 16, 24])
                ),
            ),
            (100 * u32::from(mentions(&self.functions, "depth")), "stack_size(32768)".to_owned()),
            (5 * u32::from(least == 0), format!("min_waves({})", self.pick(&[2, 8, 10]))),
            (8 * u32::from(!has_float_atomics), "flush_denormals".to_owned()),
            (12 * u32::from(!has_float_atomics), singles),
            (12 * u32::from(!has_float_atomics), others),
            (8 * u32::from(!has_float_atomics && target.has_fp16_overflow_mode()), "saturate_f16".to_owned()),
            (30 * u32::from(target.has_wgp_mode()), "cumode".to_owned()),
            (15 * u32::from(target.has_tgsplit() && !self.uses_lds()), "tgsplit".to_owned()),
            (30 * u32::from(target.has_kernarg_preload()), format!("preload({})", self.rng.u32(1..9))),
        ];
        options.into_iter().filter(|(percent, _)| self.chance(*percent)).map(|(_, option)| option + " ").collect()
    }

    /// The lines that define what the body mentions of the context.
    fn opening(&self, grid: [u32; 3], block: [u32; 3], strides: &[u32], dynamic_lds: bool) -> String {
        let mut lines = vec![
            format!("local_item = local_id x + {} * (local_id y + {} * local_id z)", block[0], block[1]),
            format!("item = local_item + {} * group_id x", self.group_items),
        ];
        if grid[1..] == [1, 1] {
            lines = vec!["local_item = local_id x".to_owned(), "item = global_id x".to_owned()];
        }
        let own = |name: &str, buffer: &str, stride| format!("{name} = ptr_add {buffer}, (zext.i64 item) * {stride}");
        let outputs = strides
            .iter()
            .enumerate()
            .map(|(index, stride)| (format!("out{index}"), format!("output{index}"), *stride));
        let globals = outputs.chain([("in_global".to_owned(), "work".to_owned(), REGION)]);
        lines.extend(
            globals
                .filter(|(name, ..)| mentions(&self.body, name))
                .map(|(name, buffer, stride)| own(&name, &buffer, stride)),
        );
        if mentions(&self.body, "in_variable") {
            let start = if self.group_items.is_multiple_of(2) { "pool" } else { "(load.ptr.global middle_of_pool)" };
            lines.push(own("in_variable", start, REGION));
        }
        let regions = [
            ("in_local", format!("in_local = ptr_add shared, local_item * {REGION}")),
            ("in_private", format!("stack in_private: i8[{REGION}] align 16")),
        ];
        let is_used = |name: &str| if name == "in_local" { self.uses_lds() } else { mentions(&self.body, name) };
        for (name, definition) in regions.into_iter().filter(|(name, _)| is_used(name)) {
            lines.extend([
                definition,
                format!("store {name}, (load.i32x16 (ptr_add input, (zext.i64 (and item, 15)) * 16))"),
            ]);
        }
        if mentions(&self.body, "in_local_too") {
            let variable = if dynamic_lds { "shared_too" } else { "shared" };
            lines.push(format!("in_local_too = ptr_add {variable}, local_item * {REGION}"));
        }
        lines.iter().map(|line| format!("    {line}\n")).collect()
    }

    fn uses_lds(&self) -> bool {
        mentions(&self.body, "in_local") || mentions(&self.body, "in_local_too")
    }

    fn declarations(&mut self, input: &[u8], dynamic_lds: bool) -> String {
        let (mut text, kind) = (String::new(), self.choose("<data|data|extern data>"));
        let is_used = |name: &str| mentions(&self.body, name) || mentions(&self.functions, name);
        if is_used("sevens") {
            text += &format!("data sevens: i64 = {:?}\n", [7; 32]);
        }
        if is_used("table") {
            let bytes: String =
                input[..8 * SECTION_ELEMENTS as usize].iter().rev().map(|byte| format!("{byte:02x}")).collect();
            text += &format!("{kind} table: i8 align 16 = hex \"{bytes}\"\n");
        }
        if is_used("in_variable") {
            // There are at most two groups, and the regions may start in the middle.
            let bytes = 4 * self.group_items * REGION;
            let initial: String = input.iter().cycle().take(bytes as usize).map(|byte| format!("{byte:02x}")).collect();
            let pool = if self.rng.bool() {
                format!("i8[{bytes}] align 16")
            } else {
                format!("i8 align 16 = hex \"{initial}\"")
            };
            text += &self.choose("<|private >global pool: ");
            text += &format!(
                "{pool}\n{} middle_of_pool: ptr.global = pool + {}\n",
                self.choose("<global|data>"),
                bytes / 2
            );
        }
        if dynamic_lds {
            text += "lds shared: i8[0] align 16\nlds shared_too: i32[0] align 16\n";
        } else if self.uses_lds() {
            text += &format!("lds shared: i8[{}] align 16\n", self.group_items * REGION);
        }
        text
    }
}

/// The program of a seed.
pub fn generate(seed: u64) -> Case {
    let mut rng = Rng::with_seed(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let target = target(seed, &mut rng);
    let mut this = Generator::new(rng);
    let wave = this.pick::<WaveSize>(target.wave_sizes());
    let block = this.pick(&[
        [1, 1, 1],
        [7, 1, 1],
        [19, 1, 1],
        [32, 1, 1],
        [37, 1, 1],
        [64, 1, 1],
        [70, 1, 1],
        [8, 5, 1],
        [3, 4, 3],
    ]);
    this.wave_lanes = wave.lanes();
    if this.chance(30) {
        this.products = products_of(target);
    }
    let block = if this.products.is_empty() {
        block
    } else {
        this.pick(&[[wave.lanes(), 1, 1], [64, 1, 1], [16, 4, 1], [2 * wave.lanes(), 1, 1]])
    };
    this.group_items = block.iter().product();
    let groups = if this.group_items < 40 && this.chance(30) { 2 } else { 1 };
    let missing = if groups > 1 && block[1] == 1 && this.rng.bool() { block[0] / 3 } else { 0 };
    let grid = [block[0] * groups - missing, block[1], block[2]];
    // An exchange would read from the work-items that a partial group lacks.
    this.place.diverged = missing > 0;
    this.statements(this.budget);

    let input: Vec<u8> = SECTIONS.iter().flat_map(|&ty| this.input_section(ty)).collect();
    let strides = this.output_bytes.map(|bytes| bytes.next_multiple_of(16));
    let items = this.group_items * groups;
    let mut parameters =
        vec![(this.choose("input: ptr.global<| readonly| noalias readonly>"), Argument::Input(input.clone()))];
    let outputs = OUTPUTS
        .iter()
        .zip(strides)
        .enumerate()
        .map(|(index, (&ty, stride))| (format!("output{index}"), ty, stride * items));
    let shared = [
        ("work".to_owned(), Type::I32, REGION * items),
        ("counters".to_owned(), Type::I32, 16 * COUNTERS.len() as u32),
    ];
    let dynamic_lds = if this.uses_lds() && this.rng.bool() { this.group_items * REGION } else { 0 };
    let opening = this.opening(grid, block, &strides, dynamic_lds > 0);
    for (name, ty, bytes) in outputs.chain(shared) {
        if mentions(&opening, &name) || mentions(&this.body, &name) {
            parameters.push((
                this.choose(&format!("{name}: ptr.global<| noalias><| align 16>")),
                Argument::Output(ty, bytes.max(16)),
            ));
        }
    }
    parameters
        .extend(this.arguments.drain(..).map(|(name, ty, bytes)| (format!("{name}: {ty}"), Argument::Value(bytes))));
    this.rng.shuffle(&mut parameters[1..]);
    let (parameters, arguments): (Vec<_>, _) = parameters.into_iter().unzip();
    let (declarations, options) =
        (this.declarations(&input, dynamic_lds > 0), this.options(target, block, missing == 0));
    let Generator { functions, body, .. } = this;
    let text =
        format!("{declarations}{functions}kernel test({}) {options}{{\n{opening}{body}}}\n", parameters.join(", "));
    Case { text, target, wave, grid, block, arguments, dynamic_lds }
}

impl Generator {
    fn input_section(&mut self, ty: Type) -> Vec<u8> {
        // Integers of every width are loaded from one section, so it has the edge values of each.
        let piece = |_| {
            let lane = if ty.is_float() { ty } else { self.pick(&INTEGERS) };
            self.data(lane, ty.bytes() / lane.bytes())
        };
        (0..SECTION_ELEMENTS).flat_map(piece).collect()
    }
}
