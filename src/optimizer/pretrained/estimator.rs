//! The gradient of a step: a batch's, or once there is a snapshot, RSVRG's estimate.

use super::signals::TINY;
use crate::manifold::{Point, Tangent};
use crate::optimizer::{Oracle, Stop};

pub struct Estimate {
    pub loss: f64,
    pub gradient: Tangent,
    /// The gradient's norm, which is never quite zero.
    pub norm: f64,
    /// Whether it is a new snapshot's full gradient.
    pub is_snapshot: bool,
    /// The norm of the latest snapshot's gradient, if there is one.
    pub snapshot_norm: Option<f64>,
}

struct Snapshot {
    point: Point,
    loss: f64,
    gradient: Tangent,
    norm: f64,
}

#[derive(Default)]
pub struct Estimator(Option<Snapshot>);

impl Estimator {
    /// The batches that an estimate costs.
    pub fn cost(&self) -> f64 {
        if self.0.is_some() { 2.0 } else { 1.0 }
    }

    pub fn snapshot(&mut self, oracle: &mut Oracle, point: &Point) -> Result<Estimate, Stop> {
        let (loss, gradient) = oracle.full_gradient(point)?;
        let norm = gradient.norm() + TINY;
        self.0 = Some(Snapshot { point: point.clone(), loss, gradient: gradient.clone(), norm });
        Ok(Estimate { loss, gradient, norm, is_snapshot: true, snapshot_norm: Some(norm) })
    }

    pub fn next(&self, oracle: &mut Oracle, point: &Point) -> Result<Estimate, Stop> {
        let (loss, gradient) = match &self.0 {
            None => oracle.loss_and_gradient(point)?,
            Some(snapshot) => {
                let batch = oracle.batch();
                let (loss, here) = oracle.gradient_on(&batch, point)?;
                let (loss_there, there) = oracle.gradient_on(&batch, &snapshot.point)?;
                let error = there - &snapshot.gradient;
                let error = oracle.manifold().transport_along(&snapshot.point, point, error);
                (loss - loss_there + snapshot.loss, here - &error)
            }
        };
        let (norm, snapshot_norm) = (gradient.norm() + TINY, self.0.as_ref().map(|s| s.norm));
        Ok(Estimate { loss, gradient, norm, is_snapshot: false, snapshot_norm })
    }
}
