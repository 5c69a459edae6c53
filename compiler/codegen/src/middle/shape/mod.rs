//! Shapes a kernel's control flow for a wave, and finds what is the same in all its lanes.
//!
//! No graph is restructured. The wave walks the blocks in one fixed order, and lanes that branch ahead wait at their
//! target until it gets there. That gives the IR's rule of reconvergence on any reducible graph.

mod layout;
mod normalise;
mod stable_loads;
mod temporal;
mod uniformity;
mod waiting;
mod waterfall;

use amdc_ir::flow::Cfg;
use amdc_ir::{Function, Module, Value};
use cranelift_entity::{EntitySet, SecondaryMap};

use crate::abi::Mode;
use crate::middle::analysis::Regions;

pub use layout::{Block, Layout};
pub use uniformity::Class;
pub use waiting::Waiting;

/// What selection and masking need to know about a kernel's control flow.
pub struct Shape {
    pub layout: Layout,
    pub classes: SecondaryMap<Value, Class>,
    pub stable_loads: stable_loads::StableLoads,
    /// Whether lanes may part ways at the block's branch, or leave a loop there that others stay in.
    pub diverges: SecondaryMap<Block, bool>,
    /// Where lanes wait.
    pub waiting: Waiting,
    /// The blocks with a matrix product that may run while other lanes, with work left, wait elsewhere.
    pub others_wait: EntitySet<Block>,
}

/// Prepares `function`, whose graph is `cfg` and reducible, for selection.
pub fn shape(function: &mut Function, module: &Module, cfg: &Cfg, regions: &Regions, mode: &Mode) -> Shape {
    let mut shape = analyse(function, module, cfg, regions, mode);
    while waterfall::loop_over_descriptors(function, &shape) {
        shape = analyse(function, module, &Cfg::new(function), regions, mode);
    }
    shape
}

fn analyse(function: &mut Function, module: &Module, cfg: &Cfg, regions: &Regions, mode: &Mode) -> Shape {
    normalise::normalise(function, cfg);
    let layout = Layout::new(function);
    let stable_loads = stable_loads::find(function, regions, &layout);
    let waiting = Waiting::new(&layout);
    let mut shape = Shape {
        layout,
        classes: SecondaryMap::new(),
        stable_loads,
        diverges: SecondaryMap::new(),
        waiting,
        others_wait: EntitySet::new(),
    };
    shape.diverges.resize(shape.layout.places.len());
    uniformity::classify(function, module, mode, &mut shape);
    temporal::copy_escaping_values(function, &mut shape);
    shape
}
