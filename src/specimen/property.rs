//! Runs a property over generated inputs, the same ones on every machine. `tests/it` uses this file too.

use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngSeed, TestRunner};

/// Which inputs a property gets. `SEEDS=100 cargo test` tries that many in place of `cases`.
pub struct Share {
    pub seed: u64,
    pub cases: u32,
}

/// Calls `property` with each input. If it panics, the test fails with the smallest input that still makes it panic.
#[track_caller]
pub fn for_all<S: Strategy>(share: Share, inputs: S, property: impl Fn(S::Value)) {
    let config = Config {
        cases: std::env::var("SEEDS").map_or(share.cases, |count| count.parse().expect("SEEDS is a number")),
        rng_seed: RngSeed::Fixed(share.seed),
        failure_persistence: None,
        // A try may run many commands, so a failure gives up on a smaller input after half a minute.
        max_shrink_iters: 10_000,
        max_shrink_time: 30_000,
        ..Config::default()
    };
    let result = TestRunner::new(config).run(&inputs, |input| {
        property(input);
        Ok(())
    });
    if let Err(failure) = result {
        panic!("{failure}");
    }
}
