//! Ranks, and tests of paired differences (Demšar, JMLR 7, 2006).

/// Up to this many pairs a p-value is exact. The count behind it grows with their cube.
const MAX_EXACT: usize = 100;

/// The rank of each value, from 1 for the lowest. Equal values share the mean of their ranks.
pub fn ranks(values: &[f64]) -> Vec<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let rank = |value: &f64| {
        let below = sorted.partition_point(|other| other < value);
        (below + 1 + sorted.partition_point(|other| other <= value)) as f64 / 2.0
    };
    values.iter().map(rank).collect()
}

/// The outcome of Wilcoxon's signed-rank test.
#[derive(Debug, Clone, Copy)]
pub struct SignedRank {
    /// Two-sided.
    pub p: f64,
    /// Whether the positive differences outweigh the negative.
    pub is_positive: bool,
}

/// Tests whether `differences` are symmetric about zero. Zeros are dropped.
pub fn signed_rank(differences: &[f64]) -> SignedRank {
    let nonzero: Vec<f64> = differences.iter().copied().filter(|&d| d != 0.0).collect();
    let ranks = ranks(&Vec::from_iter(nonzero.iter().map(|d| d.abs())));
    let total: f64 = ranks.iter().sum();
    let positive: f64 = ranks.iter().zip(&nonzero).filter(|(_, d)| **d > 0.0).map(|(r, _)| r).sum();
    let lesser = positive.min(total - positive);
    let tail = if ranks.len() <= MAX_EXACT {
        exact_tail(&ranks, lesser)
    } else {
        // Hoeffding's bound, which errs towards finding no difference.
        let squares: f64 = ranks.iter().map(|rank| rank * rank).sum();
        (-2.0 * (total / 2.0 - lesser).powi(2) / squares).exp()
    };
    SignedRank { p: (2.0 * tail).min(1.0), is_positive: positive > total / 2.0 }
}

/// The chance that a random subset of `ranks` sums to at most `limit`. All are multiples of a half.
fn exact_tail(ranks: &[f64], limit: f64) -> f64 {
    let mut chances = vec![0.0; (2.0 * limit) as usize + 1];
    chances[0] = 1.0;
    for halves in ranks.iter().map(|rank| (2.0 * rank) as usize) {
        for sum in (0..chances.len()).rev() {
            let with = sum.checked_sub(halves).map_or(0.0, |rest| chances[rest]);
            chances[sum] = (chances[sum] + with) / 2.0;
        }
    }
    chances.iter().sum()
}

/// Holm's procedure: which of the p-values hold, if the chance of any false finding is to be `level`.
pub fn holm(p_values: &[f64], level: f64) -> Vec<bool> {
    let mut order = Vec::from_iter(0..p_values.len());
    order.sort_by(|&a, &b| p_values[a].total_cmp(&p_values[b]));
    let mut holds = vec![false; order.len()];
    for (passed, &index) in order.iter().enumerate() {
        if p_values[index] > level / (order.len() - passed) as f64 {
            break;
        }
        holds[index] = true;
    }
    holds
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ties_share_their_ranks() {
        assert_eq!(
            ranks(&[3.0, f64::INFINITY, 1.0, 3.0, f64::INFINITY]),
            [2.5, 4.5, 1.0, 2.5, 4.5]
        );
    }

    #[test]
    fn the_signed_rank_test_agrees_with_scipy() {
        // Darwin's maize, for which `scipy.stats.wilcoxon` gives 0.041259765625.
        let maize = [6, 8, 14, 16, 23, 24, 28, 29, 41, -48, 49, 56, 60, -67, 75].map(f64::from);
        let test = signed_rank(&maize);
        assert!(test.is_positive && test.p == 0.041259765625, "{test:?}");
        assert_eq!(signed_rank(&[-1.0, -1.0, 0.0, -1.0, f64::NEG_INFINITY]).p, 2.0 / 16.0);
        assert_eq!(signed_rank(&[0.0]).p, 1.0);
    }

    #[test]
    fn the_bound_for_many_cases_is_above_the_exact_chance() {
        let signed = |i: usize| if i.is_multiple_of(3) { -(i as f64) } else { i as f64 };
        let differences = Vec::from_iter((1..=MAX_EXACT + 20).map(signed));
        let negative: f64 = differences.iter().filter(|d| **d < 0.0).map(|d| -d).sum();
        let exact =
            2.0 * exact_tail(&Vec::from_iter(differences.iter().map(|d| d.abs())), negative);
        assert!((exact..20.0 * exact).contains(&signed_rank(&differences).p));
    }

    #[test]
    fn holm_stops_at_the_first_failure() {
        assert_eq!(holm(&[0.04, 0.01, 0.03, 0.005], 0.05), [false, true, false, true]);
    }
}
