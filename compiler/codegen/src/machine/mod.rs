//! The passes that work on machine code. [`select`] makes [`mir`], on which [`combine`], [`schedule`], [`allocate`] and
//! [`mask`] work. That becomes [`physical`] code, for [`finish`] and [`emit`].

pub mod allocate;
pub mod combine;
pub mod emit;
pub mod finish;
pub mod mask;
pub mod mir;
pub mod physical;
pub mod schedule;
pub mod select;
