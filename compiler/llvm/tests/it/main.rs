//! Tests of the reader, on small texts whose values the interpreter computes.

mod control;
mod errors;
mod floats;
mod integers;
mod kernels;
mod memory;
mod small_floats;
mod support;
mod waves;
mod wide;
