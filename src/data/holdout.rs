//! The seeded, stratified test split of `--test-fraction`.

use xxhash_rust::xxh3::xxh3_64_with_seed;

/// The indices to keep and to hold out, each in their original order.
///
/// Each stratum gives up `fraction` of its members, to within one, and never its last. The draw is
/// by hash, so that a seed means the same split in every release.
pub fn split(strata: &[usize], fraction: f64, seed: u64) -> Result<[Vec<usize>; 2], String> {
    let mut order: Vec<usize> = (0..strata.len()).collect();
    order.sort_by_cached_key(|&at| {
        (strata[at], xxh3_64_with_seed(&(at as u64).to_le_bytes(), seed))
    });
    let (mut kept, mut held) = (Vec::new(), Vec::new());
    // Each stratum's rounding error is carried to the next, so that the total is right too.
    let mut carry = 0.0;
    for members in order.chunk_by(|&a, &b| strata[a] == strata[b]) {
        let share = members.len() as f64 * fraction + carry;
        carry = share - share.round();
        let (out, rest) = members.split_at((share.round() as usize).min(members.len() - 1));
        held.extend(out);
        kept.extend(rest);
    }
    if held.is_empty() {
        return Err(format!("--test-fraction {fraction} holds out none of {}", strata.len()));
    }
    kept.sort_unstable();
    held.sort_unstable();
    Ok([kept, held])
}
