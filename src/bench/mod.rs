//! A plan of runs: seeds, statistics, cache and sweeps.

pub mod rows;
