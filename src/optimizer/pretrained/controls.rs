//! What the network decides in each step. Outputs of zero give a plain, safe method.

/// The number of outputs.
pub const COUNT: usize = 16;
/// The place of [`Controls::snapshot_urge`] among them.
pub const SNAPSHOT_URGE: usize = 12;
/// The place of [`Controls::finish_urge`].
pub const FINISH_URGE: usize = 13;

#[derive(Debug, Clone, Copy)]
pub struct Controls {
    /// A lasting change of the logarithm of the step's length.
    pub step_change: f64,
    /// A factor on this step alone.
    pub step_factor: f64,
    /// The power of (1 − progress) in the step's length.
    pub fade: f64,
    pub momentum: f64,
    /// The share of the newest direction that bypasses the momentum.
    pub bypass: f64,
    /// How far the norm that gradients are divided by is a quick mean, and not a slow one.
    pub quickness: f64,
    /// The power by which a step follows that mean, against its highest so far.
    pub follows_trend: f64,
    /// The length of the average of the iterates, as a share of the steps so far.
    pub window: f64,
    /// The power of the sketch's eigenvalues that the gradient is divided by.
    pub sketch_power: f64,
    /// The ridge under the second moments of rows or blocks, whose mean is 1.
    pub diagonal_ridge: f64,
    /// The ridge under the Gram matrix of the direction's columns. Near 0, the direction is
    /// orthogonalized as in Muon.
    pub polar_ridge: f64,
    /// The newest direction's share of that Gram matrix.
    pub polar_rate: f64,
    /// Snapshots for each epoch.
    pub snapshot_urge: f64,
    /// Likewise for the change to L-BFGS, which is made once this has added up to 1.
    pub finish_urge: f64,
    /// The sketch's power in L-BFGS's first estimate of the inverse Hessian.
    pub finish_power: f64,
    /// The logarithm of the first step's length. It is read in that step only.
    pub first_length: f64,
}

/// An odd function from the line onto (−1, 1), like tanh but cheaper.
#[inline(always)]
pub fn squash(x: f64) -> f64 {
    /// Beyond this its square would overflow.
    const HUGE: f64 = 1e100;
    let x = x.clamp(-HUGE, HUGE);
    x / x.mul_add(x, 1.0).sqrt()
}

fn sigmoid(x: f64) -> f64 {
    (1.0 + (-x).exp()).recip()
}

/// e^x, with x kept to a range in which no control is absurd.
fn bounded_exp(x: f64, min: f64, max: f64) -> f64 {
    x.clamp(min, max).exp()
}

impl Controls {
    /// The offsets below are where training starts, and the factors make a unit of each output
    /// matter about as much as a unit of any other.
    pub fn from_outputs(outputs: [f64; COUNT]) -> Self {
        let [
            change,
            factor,
            fade,
            momentum,
            bypass,
            norm,
            trend,
            window,
            sketch,
            diagonal,
            polar,
            rate,
            snapshot,
            finish,
            power,
            first,
        ] = outputs;
        Self {
            step_change: 0.5 * squash(change),
            step_factor: bounded_exp(factor, -6.0, 3.0),
            fade: 2.0 * sigmoid(fade - 0.7),
            momentum: sigmoid(momentum),
            bypass: sigmoid(bypass - 1.0),
            quickness: sigmoid(norm - 1.0),
            follows_trend: sigmoid(trend - 1.0),
            window: bounded_exp(window - 1.3, -12.0, 0.5),
            sketch_power: 1.2 * sigmoid(sketch),
            diagonal_ridge: bounded_exp(1.5 * diagonal, -6.0, 5.0),
            polar_ridge: bounded_exp(1.5 * polar - 2.0, -9.0, 5.0),
            polar_rate: sigmoid(1.5 * rate - 1.0),
            snapshot_urge: bounded_exp(1.5 * snapshot - 3.5, -20.0, 5.0),
            finish_urge: bounded_exp(1.5 * finish - 5.0, -20.0, 5.0),
            finish_power: 1.2 * sigmoid(power - 0.5),
            first_length: (first - 1.3).clamp(-6.0, 0.0),
        }
    }
}
