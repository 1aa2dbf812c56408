//! The machine that runs are timed on, and how fast it is just now.

use std::hint::black_box;
use std::sync::LazyLock;
use std::time::Instant;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, Par};
use sysinfo::{CpuRefreshKind, RefreshKind, System};

/// The machine's name.
pub static HOST: LazyLock<String> = LazyLock::new(|| System::host_name().unwrap_or_default());

/// The processor's name.
pub static CPU: LazyLock<String> = LazyLock::new(|| {
    let system =
        System::new_with_specifics(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()));
    let brand =
        system.ok().and_then(|system| Some(system.cpus().first()?.brand().trim().to_owned()));
    brand.unwrap_or_else(|| std::env::consts::ARCH.into())
});

/// The seconds of a fixed workload of large and small products: the fastest of a few tries, each
/// about 0.2 ms. It uses none of rmo's kernels, so a slowdown in those does not cancel out.
///
/// Sharing a core hardly slows the large products and slows the small ones by half. Steps lie between.
pub fn calibrate() -> f64 {
    let products = |(side, count): (usize, usize)| {
        let matrix = Mat::from_fn(side, side, |i, j| 1.0 + ((i * j) % 7) as f64);
        let mut out = Mat::<f64>::zeros(side, side);
        let once = |_| {
            let clock = Instant::now();
            for _ in 0..count {
                matmul(black_box(&mut out), Accum::Replace, &matrix, &matrix, 1.0, Par::Seq);
            }
            clock.elapsed().as_secs_f64()
        };
        (0..3).map(once).fold(f64::INFINITY, f64::min)
    };
    [(128, 2), (8, 2000)].map(products).iter().sum()
}
