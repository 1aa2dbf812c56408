//! The file formats other than HDF5 and tables, each read into named arrays.

pub mod binary;
pub mod compressed;
pub mod datum;
pub mod foreign;
pub mod g2o;
pub mod idx;
pub mod input;
pub mod libsvm;
pub mod mat5;
pub mod matlab;
pub mod matrix_market;
pub mod numpy;
