//! Draws a kernel's control flow for Graphviz, with the divergent branches marked.

use amdc_ir::Function;
use cranelift_entity::EntityRef;
use petgraph::dot::Dot;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;

use crate::middle::shape::{Block, Shape};

/// One graph, whose blocks have the names that printing the function after `shape` gives them.
#[inline(never)]
pub fn draw(function: &Function, shape: &Shape) -> String {
    let mut graph: DiGraph<String, &str> = DiGraph::new();
    for (block, place) in &shape.layout.places {
        let title = if block.index() == 0 { format!("{}\n", function.name) } else { String::new() };
        let note = if shape.diverges[block] { "\ndivergent branch" } else { "" };
        graph.add_node(format!("{title}{}\n{} instructions{note}", place.source, function[place.source].insts.len()));
    }
    for (block, place) in &shape.layout.places {
        let labels = if place.successors.len() == 2 { ["true", "false"] } else { [""; 2] };
        for (successor, label) in place.successors.iter().zip(labels) {
            graph.add_edge(NodeIndex::new(block.index()), NodeIndex::new(successor.index()), label);
        }
    }
    let style = |node: NodeIndex| if shape.diverges[Block::new(node.index())] { "color = red " } else { "" };
    let edge_style = |_, edge: petgraph::graph::EdgeReference<&str>| style(edge.source()).to_owned();
    Dot::with_attr_getters(&graph, &[], &edge_style, &|_, (node, _)| format!("shape = box {}", style(node))).to_string()
}
