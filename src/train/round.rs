//! Some consecutive meta-steps of a stage, and what they work on.

use std::ops::Range;

use super::recipe::Stage;
use crate::linalg::Blocks;
use crate::optimizer::learned::Model;

/// Training that has not ended.
#[derive(Debug, Clone, PartialEq)]
pub struct Unfinished {
    /// The model that meta-steps change.
    pub current: Model,
    /// What the stage's own optimizer remembers between rounds.
    pub memory: Vec<Blocks>,
}

impl Unfinished {
    pub fn from(model: &Model) -> Self {
        Self { current: model.clone(), memory: Vec::new() }
    }
}

/// What one meta-step measured. A step without a finite loss was skipped.
#[derive(Debug, Clone, Copy, Default)]
pub struct MetaStep {
    pub loss: Option<f64>,
    pub gradient_norm: Option<f64>,
}

pub struct Round {
    pub stage: Stage,
    /// The number, within the whole training, of the stage's first meta-step.
    pub first: usize,
    /// The meta-steps, counted within the stage.
    pub steps: Range<usize>,
    /// The meta-steps of the whole stage.
    pub length: usize,
    /// The stage's rounds so far that ended far behind the best.
    pub setbacks: usize,
}

impl Round {
    /// How far through the stage a meta-step is.
    pub fn progress(&self, step: usize) -> f64 {
        step as f64 / self.length as f64
    }
}
