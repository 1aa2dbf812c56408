//! Controlled data, generated from a name such as `synthetic:n=2000,d=50,condition=100`.
//!
//! A task gets the [`Generator`] for the kind of data that it takes, unless it names its own:
//!
//! ```
//! use rmo::data::Content;
//! use rmo::linalg::{Blocks, Shape};
//! use rmo::task::synthetic::{Generator, Key, Keys, vector_samples};
//!
//! const SPHERICAL: Generator =
//!     Generator { keys: &[Key::samples(1000), Key::dimension(10), Key::SEED], draw };
//!
//! fn draw(keys: &Keys) -> rmo::Result<Content> {
//!     let shape = keys.checked(Shape::matrix(keys.count("n"), keys.count("d")))?;
//!     Ok(vector_samples(&Blocks::gaussian(shape, &mut keys.rng("samples")), None, 0))
//! }
//!
//! assert_eq!(SPHERICAL.generate("synthetic:n=50")?.name, "synthetic:n=50");
//! # Ok::<(), rmo::Error>(())
//! ```
//!
//! To plant an answer, draw it from a stream of its own, such as `keys.rng("planted")`. The task
//! then draws it again from [`Generator::keys_of`].

mod covariances;
mod entries;
mod keys;
mod maps;
mod parts;
mod vectors;

pub use covariances::{KARCHER, WASSERSTEIN, planted_means};
pub use entries::LOW_RANK;
pub use keys::{Generator, Key, Keys};
pub use maps::MAPS;
pub use parts::{Rotation, deviations, spd_samples, vector_samples};
pub use vectors::{CLASSES, SPECTRUM, planted_axes};

use crate::data::Wanted;

/// The generator of a task that names none.
pub(crate) fn usual(wanted: Wanted) -> Option<Generator> {
    let generators = [
        (Wanted::Vectors, CLASSES),
        (Wanted::Spd, KARCHER),
        (Wanted::Entries, LOW_RANK),
        (Wanted::Maps, MAPS),
    ];
    generators.into_iter().find(|(kind, _)| *kind == wanted).map(|(_, generator)| generator)
}
