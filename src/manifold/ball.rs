//! Hyperbolic space as the Poincaré ball.

use super::{Differentiable, Geometry, Manifold, Point, Tangent};
use crate::linalg::{Blocks, Real, Rng, Shape, vectorized, with_short_length};

/// Points stay this far inside, where 1 − ‖x‖² still has ten good digits.
const MAX_RADIUS: f64 = 1.0 - 1e-5;

/// A product of Poincaré balls of curvature −1 with the exponential map. Each block is a column.
///
/// A tangent v at x is stored as λv, with λ = 2/(1 − ‖x‖²). The textbook formulas are rearranged
/// here so that nothing cancels near the boundary.
#[derive(Debug, Clone, Copy)]
pub struct Ball(Shape);

impl Ball {
    /// `count` points with `dimension` coordinates each.
    pub fn new(count: usize, dimension: usize) -> Self {
        Self(Shape::new(count, dimension, 1))
    }

    /// The distance d with cosh d = 1 + `excess`.
    pub(crate) fn distance_from(excess: f64) -> f64 {
        (excess + (excess * (excess + 2.0)).sqrt()).ln_1p()
    }
}

/// Block k is `weights(k).0`·a + `weights(k).1`·b.
fn combine(a: &Blocks, b: &Blocks, weights: impl Fn(usize) -> (f64, f64)) -> Blocks {
    let [mut of_a, mut of_b] = [(); 2].map(|()| Blocks::scratch(Shape::matrix(1, a.shape().count)));
    vectorized! {
        for (k, (of_a, of_b)) in of_a.iter_mut().zip(of_b.iter_mut()).enumerate() {
            (*of_a, *of_b) = weights(k);
        }
    }
    weighted_sum([a, b], [&of_a, &of_b])
}

fn weighted_sum([a, b]: [&Blocks; 2], [of_a, of_b]: [&[f64]; 2]) -> Blocks {
    let (mut out, area, a, b) = (Blocks::scratch(a.shape()), a.shape().area(), &a[..], &b[..]);
    vectorized! {
        with_short_length!(area, |area| {
            let terms = a.chunks_exact(area).zip(of_a).zip(b.chunks_exact(area).zip(of_b));
            for (out, ((a, of_a), (b, of_b))) in out.chunks_exact_mut(area).zip(terms) {
                for j in 0..area {
                    out[j] = of_a.mul_add(a[j], of_b * b[j]);
                }
            }
        })
    }
    out
}

/// 1 − ‖x‖² of each block.
fn slack(point: &Point) -> Blocks {
    point.block_dots(point).map(|square| 1.0 - square)
}

/// tanh(x/2) for x ≥ 0, without a branch, so that a loop over it vectorizes.
#[inline(always)]
fn tanh_of_half(x: f64) -> f64 {
    /// Below this, 1 − e⁻ˣ would lose more than a digit, and the continued fraction has converged.
    const SHORT: f64 = 0.15;
    let (half, decay) = (0.5 * x, (-x).fast_exp());
    let square = half * half;
    let top = square.mul_add(square + 105.0, 945.0);
    let bottom = square.mul_add(square.mul_add(15.0, 420.0), 945.0);
    let (top, bottom) = if x < SHORT { (half * top, bottom) } else { (1.0 - decay, 1.0 + decay) };
    top / bottom
}

/// The exponential map x ⊕ w, with w = tanh(‖u‖/2) u/‖u‖, in the pieces that its adjoint needs.
struct Exponential {
    /// ‖u‖.
    length: Blocks,
    /// w/u.
    shrink: Blocks,
    /// z = x + w.
    sum: Blocks,
    /// ‖z‖².
    square: Blocks,
    /// 1 − ‖x‖².
    slack: Blocks,
    /// 1 − ‖w‖².
    step_slack: Blocks,
}

impl Exponential {
    fn new(point: &Point, scale: f64, step: &Tangent) -> Self {
        /// Any longer step crosses the whole ball.
        const MAX_LENGTH: f64 = 30.0;
        let length = step.block_dots(step).map(|square| square.sqrt() * scale.abs());
        let reach = length.map(|length| tanh_of_half(length.min(MAX_LENGTH)));
        let shrink =
            reach.zip(&length, |reach, length| if length > 0.0 { reach / length } else { 0.5 });
        let sum = combine(point, step, |k| (1.0, scale * shrink[k]));
        let step_slack = reach.map(|reach| (1.0 - reach) * (1.0 + reach));
        Self { length, shrink, square: sum.block_dots(&sum), sum, slack: slack(point), step_slack }
    }

    fn denominator(&self, k: usize) -> f64 {
        self.slack[k] * self.step_slack[k] + self.square[k]
    }

    fn end(&self, point: &Point) -> Blocks {
        let slacks = self.slack.zip(&self.step_slack, |a, b| a * b);
        let inverse = slacks.zip(&self.square, |slacks, square| (slacks + square).recip());
        let [of_sum, of_point] =
            [&self.slack, &self.square].map(|top| top.zip(&inverse, |a, b| a * b));
        weighted_sum([&self.sum, point], [&of_sum, &of_point])
    }
}

impl Manifold for Ball {
    fn geometry(&self) -> Geometry {
        Geometry::Ball
    }

    fn shape(&self) -> Shape {
        self.0
    }

    fn nearest(&self, ambient: Blocks) -> Point {
        let squares = ambient.block_dots(&ambient);
        let outside = |&&square: &&f64| square > MAX_RADIUS * MAX_RADIUS;
        if vectorized!(squares.iter().filter(outside).count()) == 0 {
            return ambient;
        }
        ambient.scale_blocks(|k| (MAX_RADIUS / squares[k].sqrt()).min(1.0))
    }

    fn random(&self, rng: &mut Rng) -> Point {
        let step = Blocks::gaussian(self.0, rng);
        self.retract(&Blocks::zeros(self.0), (self.0.rows as f64).sqrt().recip(), &step)
    }

    fn project(&self, _point: &Point, ambient: Blocks) -> Tangent {
        ambient
    }

    fn gradient(&self, point: &Point, euclidean: Blocks) -> Tangent {
        let slack = slack(point);
        euclidean.scale_blocks(|k| 0.5 * slack[k])
    }

    fn retract(&self, point: &Point, scale: f64, tangent: &Tangent) -> Point {
        self.nearest(Exponential::new(point, scale, tangent).end(point))
    }

    /// The gyration gyr[y, −x], written in δ = y − x.
    fn transport(&self, from: &Point, to: &Point, tangent: Tangent) -> Tangent {
        let shift = to.clone() - from;
        let (along_x, along_shift) = (from.block_dots(&tangent), shift.block_dots(&tangent));
        let (overlap, square) = (from.block_dots(&shift), shift.block_dots(&shift));
        let (slack, end_slack) = (slack(from), slack(to));
        let turn = combine(&shift, from, |k| {
            let (p, q, slack) = (along_x[k], along_shift[k], slack[k]);
            let scale = 2.0 / (slack * end_slack[k] + square[k]);
            let of_shift = p * (2.0 * overlap[k] - slack) - q * (1.0 - slack);
            (scale * of_shift, scale * (q * slack - p * square[k]))
        });
        tangent + &turn
    }

    fn distance(&self, a: &Point, b: &Point) -> f64 {
        let shift = b.clone() - a;
        let slacks = slack(a).zip(&slack(b), |a, b| a * b);
        shift
            .block_dots(&shift)
            .zip(&slacks, |s, slacks| Self::distance_from(2.0 * s / slacks))
            .norm()
    }

    fn export_tangent(&self, point: &Point, tangent: &Tangent) -> Blocks {
        let slack = slack(point);
        tangent.clone().scale_blocks(|k| 0.5 * slack[k])
    }

    fn import_tangent(&self, point: &Point, exported: Blocks) -> Tangent {
        let slack = slack(point);
        exported.scale_blocks(|k| 2.0 / slack[k])
    }

    fn differentiable(&self) -> Option<&dyn Differentiable> {
        Some(self)
    }
}

impl Differentiable for Ball {
    fn nearest_adjoint(&self, ambient: &Blocks, cotangent: &Blocks) -> Blocks {
        let (squares, along) = (ambient.block_dots(ambient), ambient.block_dots(cotangent));
        combine(cotangent, ambient, |k| match MAX_RADIUS / squares[k].sqrt() {
            shrink if shrink < 1.0 => (shrink, -shrink * along[k] / squares[k]),
            _ => (1.0, 0.0),
        })
    }

    fn gradient_adjoint(
        &self,
        point: &Point,
        euclidean: &Blocks,
        cotangent: &Blocks,
    ) -> [Blocks; 2] {
        let along = euclidean.block_dots(cotangent);
        [point.clone().scale_blocks(|k| -along[k]), self.gradient(point, cotangent.clone())]
    }

    fn retract_adjoint(&self, point: &Point, step: &Tangent, cotangent: &Blocks) -> [Blocks; 2] {
        /// Below this length the derivative of `shrink` is taken from its series.
        const SHORT: f64 = 1e-4;
        let map = Exponential::new(point, 1.0, step);
        let end = map.end(point);
        // Each `of_…` is the cotangent of that piece of (slack·z + ‖z‖²·x)/denominator.
        let of_top =
            self.nearest_adjoint(&end, cotangent).scale_blocks(|k| map.denominator(k).recip());
        let of_bottom = of_top.block_dots(&end) * -1.0;
        let of_slack = of_top.block_dots(&map.sum) + &of_bottom.zip(&map.step_slack, |a, b| a * b);
        let of_square = of_top.block_dots(point) + &of_bottom;
        let of_sum = combine(&of_top, &map.sum, |k| (map.slack[k], 2.0 * of_square[k]));
        let of_point = combine(&of_top, point, |k| (map.square[k], -2.0 * of_slack[k])) + &of_sum;
        let of_w =
            combine(&of_sum, step, |k| (1.0, -2.0 * of_bottom[k] * map.slack[k] * map.shrink[k]));
        let along = of_w.block_dots(step);
        let of_step = combine(&of_w, step, |k| {
            let of_shrink = match map.length[k] {
                ..SHORT => -1.0 / 12.0,
                length => (0.5 * map.step_slack[k] - map.shrink[k]) / (length * length),
            };
            (map.shrink[k], of_shrink * along[k])
        });
        [of_point, of_step]
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn tanh_agrees_with_the_standard_library() {
        for x in (-2000..350).map(|k| (0.01 * f64::from(k)).exp()) {
            assert!((super::tanh_of_half(x) / (0.5 * x).tanh() - 1.0).abs() < 4e-15, "{x}");
        }
    }
}
