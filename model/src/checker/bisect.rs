//! Finding the sites that fail when weakened, alone or in pairs, in few searches.
//!
//! Weakening more sites only adds executions. So if a search passes with a whole set of sites weakened, it
//! passes with any pair of them, and only a set that fails has to be divided.

/// The sites that fail alone. `fails` weakens a set of sites, and searches.
pub fn failing_alone<T: Copy>(sites: &[T], fails: &mut impl FnMut(&[T]) -> bool) -> Vec<T> {
    if sites.is_empty() || !fails(sites) {
        return Vec::new();
    }
    if sites.len() == 1 {
        return sites.to_vec();
    }
    let (left, right) = sites.split_at(sites.len() / 2);
    [failing_alone(left, fails), failing_alone(right, fails)].concat()
}

/// The pairs that fail, among sites of which none fails alone.
pub fn failing_pairs<T: Copy>(sites: &[T], fails: &mut impl FnMut(&[T]) -> bool) -> Vec<[T; 2]> {
    if sites.len() < 2 || !fails(sites) {
        return Vec::new();
    }
    let (left, right) = sites.split_at(sites.len() / 2);
    [failing_pairs(left, fails), failing_pairs(right, fails), between(left, right, fails)].concat()
}

/// The failing pairs with one site from each side, where both sides together are known to fail.
fn between<T: Copy>(left: &[T], right: &[T], fails: &mut impl FnMut(&[T]) -> bool) -> Vec<[T; 2]> {
    let halves = match (left, right) {
        (&[left], &[right]) => return vec![[left, right]],
        _ if left.len() > right.len() => {
            <[_; 2]>::from(left.split_at(left.len() / 2)).map(|half| (half, right))
        }
        _ => <[_; 2]>::from(right.split_at(right.len() / 2)).map(|half| (left, half)),
    };
    let mut pairs = Vec::new();
    for (left, right) in halves {
        if fails(&[left, right].concat()) {
            pairs.append(&mut between(left, right, fails));
        }
    }
    pairs
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::{failing_alone, failing_pairs};

    #[test]
    fn dividing_finds_exactly_the_pairs_that_trying_each_would() {
        let mut random = fastrand::Rng::with_seed(1);
        for count in (0..12).cycle().take(600) {
            let sites: Vec<usize> = (0..count).collect();
            // Sets of three fail too, and must not be taken for pairs.
            let mut some =
                |size| sites.iter().copied().combinations(size).filter(|_| random.u8(..) < 12).collect_vec();
            let (singles, pairs, triples) = (some(1), some(2), some(3));
            let mut fails = |set: &[usize]| {
                singles
                    .iter()
                    .chain(&pairs)
                    .chain(&triples)
                    .any(|bad| bad.iter().all(|site| set.contains(site)))
            };
            let alone = failing_alone(&sites, &mut fails);
            assert_eq!(alone, singles.concat());
            let rest = sites.iter().copied().filter(|site| !alone.contains(site)).collect_vec();
            let found = failing_pairs(&rest, &mut fails).into_iter().map(Vec::from).sorted().collect_vec();
            let expected = pairs.iter().filter(|pair| pair.iter().all(|site| rest.contains(site)));
            assert_eq!(found, expected.cloned().collect_vec());
        }
    }
}
