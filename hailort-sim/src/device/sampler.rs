//! Choosing a token from real scores, in the device's order: temperature, penalty, top-k, top-p.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, RandomState};

use super::Failure;
use crate::wire::genai::Params;

/// The seed that asks for a random one.
const ANY_SEED: u32 = u32::MAX;

/// The device uses another random generator, so a seed repeats a reply, but not the device's.
#[derive(Default)]
pub(super) struct Sampler {
    seed: u64,
    state: u64,
}

impl Sampler {
    pub fn set_seed(&mut self, seed: u32) {
        self.seed = match seed {
            ANY_SEED => RandomState::new().hash_one(seed),
            seed => seed.into(),
        };
        self.restart();
    }

    pub fn restart(&mut self) {
        self.state = self.seed;
    }

    /// A number from 0 up to 1, by SplitMix64.
    fn random(&mut self) -> f64 {
        self.state = self.state.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mut bits = self.state;
        bits = (bits ^ (bits >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        bits = (bits ^ (bits >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        ((bits ^ (bits >> 31)) >> 11) as f64 / (1_u64 << 53) as f64
    }

    pub fn choose(
        &mut self,
        mut scores: Vec<f32>,
        penalized: &BTreeSet<u32>,
        params: &Params,
    ) -> Result<u32, Failure> {
        for &id in penalized {
            match scores.get_mut(id as usize) {
                Some(score) if *score > 0.0 => *score /= params.frequency_penalty,
                Some(score) => *score *= params.frequency_penalty,
                None => {}
            }
        }
        let top_k = if params.do_sample {
            params.top_k as usize
        } else {
            1
        };
        if top_k == 0 || top_k > scores.len() {
            return Err(Failure::Crash("top_k is outside the vocabulary"));
        }
        let best = highest(&scores, top_k);
        if !params.do_sample {
            return Ok(best[0] as u32);
        }

        // A temperature scales every score alike, so it changes neither the penalty nor the order.
        let weight =
            |id: &usize| f64::from((scores[*id] - scores[best[0]]) / params.temperature).exp();
        let weights: Vec<f64> = best.iter().map(weight).collect();
        let wanted = weights.iter().sum::<f64>() * f64::from(params.top_p);
        let (mut kept, mut kept_weight) = (1, weights[0]);
        while kept < top_k && kept_weight < wanted {
            kept_weight += weights[kept];
            kept += 1;
        }

        let mut left = self.random() * kept_weight;
        for (id, weight) in best.iter().zip(&weights).take(kept - 1) {
            left -= weight;
            if left < 0.0 {
                return Ok(*id as u32);
            }
        }
        Ok(best[kept - 1] as u32)
    }
}

/// The indices of the `count` highest scores, best first. Of equal scores, the earlier wins.
fn highest(scores: &[f32], count: usize) -> Vec<usize> {
    let better = |a: &usize, b: &usize| scores[*b].total_cmp(&scores[*a]).then(a.cmp(b));
    let mut ids: Vec<usize> = (0..scores.len()).collect();
    ids.select_nth_unstable_by(count - 1, better);
    ids.truncate(count);
    ids.sort_unstable_by(better);
    ids
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How often each of four tokens, with the chances 0.1, 0.4, 0.3 and 0.2, is drawn in 2,000.
    fn shares(temperature: f32, top_k: u32, top_p: f32) -> [f64; 4] {
        let params = Params {
            temperature,
            top_k,
            top_p,
            frequency_penalty: 1.0,
            do_sample: true,
            ..Params::default()
        };
        let (mut sampler, mut shares) = (Sampler::default(), [0.0; 4]);
        for _ in 0..2000 {
            let scores = [0.1_f32, 0.4, 0.3, 0.2].map(f32::ln).to_vec();
            let id = sampler
                .choose(scores, &BTreeSet::new(), &params)
                .ok()
                .unwrap();
            shares[id as usize] += 1.0 / 2000.0;
        }
        shares
    }

    #[test]
    fn tokens_are_drawn_by_their_chances_within_top_k_and_top_p() {
        for (found, expected) in [
            (shares(1.0, 4, 1.0), [0.1, 0.4, 0.3, 0.2]),
            (
                shares(0.5, 4, 1.0),
                [1.0, 16.0, 9.0, 4.0].map(|share| share / 30.0),
            ),
            (shares(1.0, 3, 1.0), [0.0, 4.0 / 9.0, 3.0 / 9.0, 2.0 / 9.0]),
            (shares(1.0, 4, 0.5), [0.0, 4.0 / 7.0, 3.0 / 7.0, 0.0]),
            (shares(1.0, 4, 0.0), [0.0, 1.0, 0.0, 0.0]),
        ] {
            let close = |(a, b): (&f64, f64)| (a - b).abs() < 0.03 && (*a == 0.0) == (b == 0.0);
            assert!(
                found.iter().zip(expected).all(close),
                "{found:?} for {expected:?}"
            );
        }
    }

    #[test]
    fn the_penalty_lowers_a_score_of_either_sign_in_greedy_decoding_too() {
        let params = Params {
            frequency_penalty: 1.5,
            ..Params::default()
        };
        for scores in [[2.0, 1.5], [-1.0, -1.2]] {
            let choose = |penalized: &[u32]| {
                let penalized = penalized.iter().copied().collect();
                Sampler::default()
                    .choose(scores.into(), &penalized, &params)
                    .ok()
            };
            assert_eq!((choose(&[]), choose(&[0])), (Some(0), Some(1)));
        }
    }
}
