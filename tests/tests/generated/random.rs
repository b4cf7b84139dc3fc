//! Seeded random number generation.

use fastrand::Rng;

fn read_env_integer(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| {
        value.parse().unwrap_or_else(|_| panic!("{name}: expected an unsigned integer, found `{value}`"))
    })
}

/// Returns the sample size multiplier, `LLC_RS_ROUNDS`.
pub fn get_round_count() -> usize {
    let round_count = read_env_integer("LLC_RS_ROUNDS", 1);
    assert!(round_count > 0, "LLC_RS_ROUNDS: expected at least 1");
    round_count as usize
}

pub fn create_seeded_rng() -> Rng {
    Rng::with_seed(read_env_integer("LLC_RS_SEED", 0))
}

pub fn choose_item<T: Copy>(rng: &mut Rng, items: &[T]) -> T {
    items[rng.usize(..items.len())]
}
