//! What can be known about a function without changing it: its flow, its values' bits, and the memory that they point to.

mod alias;
mod assembly;
mod facts;
mod flow;
pub mod fold;
mod known;
mod regions;
mod uniform;

pub use alias::{Object, Place, kernarg_offset};
pub use assembly::{asks_for_agprs, result_class};
pub use facts::{Facts, Simplified};
pub use flow::{Flow, edges_into, exits, have_same_graph, innermost_loops, loop_nodes, loop_size};
pub use fold::{evaluate, power_of_two, sign_bit};
pub use known::{Known, low_bits};
pub use regions::{ANYWHERE, Regions};
pub use uniform::is_surely_uniform;
