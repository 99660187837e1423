//! Random sequences of loading, streaming, live link and unloading, over altered manifests and images.

mod driver;

#[test]
fn no_sequence_leaves_an_unsound_world() {
    let mut tally = driver::Tally::default();
    for seed in 0..250 {
        let mut random = fastrand::Rng::with_seed(seed);
        let choices: Vec<u8> = std::iter::repeat_with(|| random.u8(..)).take(160).collect();
        driver::run(&choices, &mut tally);
    }
    let driver::Tally { live_edits, refusals, steps_with_mapped_chunks } = tally;
    assert!(live_edits > 50 && refusals > 50 && steps_with_mapped_chunks > 50, "{tally:?}");
}
