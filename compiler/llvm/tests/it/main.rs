//! Tests of the reader, on small texts whose values the interpreter computes.

mod control;
mod errors;
mod floats;
mod integers;
mod kernels;
mod lines;
mod memory;
mod small_floats;
mod support;
mod variables;
mod waves;
mod wide;
