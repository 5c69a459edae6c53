//! The passes that work on IR: [`specialise`], [`simplify`] and [`shape`], in this order.

pub mod dot;
pub mod expand;
pub mod shape;
pub mod simplify;
pub mod specialise;
