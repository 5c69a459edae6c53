//! What amdc's tests against outside tools share.

pub mod tools;
