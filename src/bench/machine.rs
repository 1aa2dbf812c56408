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

/// The seconds of a fixed workload of products and square roots: the fastest of a few tries, each
/// about 0.1 ms. It uses none of rmo's kernels, so a slowdown in those does not cancel out.
pub fn calibrate() -> f64 {
    const SIDE: usize = 64;
    let matrix = Mat::from_fn(SIDE, SIDE, |i, j| 1.0 + ((i * j) % 7) as f64);
    let mut out = Mat::<f64>::zeros(SIDE, SIDE);
    let mut once = || {
        let clock = Instant::now();
        for _ in 0..10 {
            matmul(&mut out, Accum::Replace, black_box(&matrix), &matrix, 1.0, Par::Seq);
            black_box(
                (0..SIDE).flat_map(|j| out.col_as_slice(j)).map(|entry| entry.sqrt()).sum::<f64>(),
            );
        }
        clock.elapsed().as_secs_f64()
    };
    (0..3).map(|_| once()).fold(f64::INFINITY, f64::min)
}
