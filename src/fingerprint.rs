//! How the cache tells one version of a method's or a task's code from another.

/// What stands for the code of a method or a task in the keys of the cache.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Fingerprint {
    /// It is part of rmo, whose sources and dependencies are in every key.
    BuiltIn,
    /// The whole running program.
    #[default]
    Executable,
    /// Text that changes whenever the results could.
    Given(String),
    /// Nothing identifies it, so its results are never cached.
    Unknown,
}
