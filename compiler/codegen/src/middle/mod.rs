//! The passes that work on IR: [`specialise`], [`simplify`] and [`shape`], in this order.
//!
//! The first two stand on layers that each use only those before them: [`analysis`], [`edit`], the [`rewrite`] core,
//! [`expand`] and the [`rules`].

pub mod analysis;
pub mod calls;
pub mod dot;
mod edit;
pub mod expand;
pub mod rewrite;
mod rules;
pub mod shape;
pub mod simplify;
pub mod specialise;

#[cfg(test)]
mod tests;
