//! Seeded tests over random texts.

use fastrand::Rng;
use subscene_syntax::{Options, Tree};

use crate::{judge, sample};

/// `SUBSCENE_SYNTAX_EFFORT=100` tries a hundred times as many.
fn seeds(count: u64) -> impl Iterator<Item = Rng> {
    let effort = std::env::var("SUBSCENE_SYNTAX_EFFORT").map_or(1, |effort| effort.parse().unwrap());
    (0..count * effort).map(Rng::with_seed)
}

fn damaged(random: &mut Rng, depth: usize, times: usize) -> String {
    let mut text = sample::text(random, depth);
    for _ in 0..times {
        let edit = sample::damage(random, &text);
        text.replace_range(edit.range, &edit.text);
    }
    text
}

fn any_options(random: &mut Rng) -> Options {
    match random.u8(..4) {
        0 => Options::default().depth_limit(random.usize(..8)),
        1 => Options::default().error_limit(random.usize(..4)),
        _ => Options::default(),
    }
}

#[test]
fn valid_texts_have_the_values_that_ron_reads() {
    for mut random in seeds(3000) {
        let text = sample::text(&mut random, 3);
        let tree = Tree::parse(&text);
        assert_eq!((tree.text(), tree.errors()), (&text[..], &[][..]));
        judge::check_structure(&tree);
        judge::check_against_ron(&tree);
    }
}

#[test]
fn damaged_texts_are_refused_if_and_only_if_ron_refuses_them() {
    let mut refused = 0;
    for mut random in seeds(10_000) {
        let times = random.usize(1..4);
        let tree = Tree::parse(damaged(&mut random, 1, times));
        judge::check_against_ron(&tree);
        refused += usize::from(!tree.errors().is_empty());
    }
    assert!(refused > 5000);
}

#[test]
fn any_text_gives_a_well_formed_tree() {
    for mut random in seeds(5000) {
        let times = random.usize(1..12);
        let text = damaged(&mut random, 2, times);
        let cut = text.floor_char_boundary(random.usize(..=2 * text.len()));
        judge::check_structure(&Tree::parse_with(&text[..cut], any_options(&mut random)));
    }
}

#[test]
fn threads_never_change_the_tree() {
    for mut random in seeds(600) {
        let times = random.usize(..3);
        let text = damaged(&mut random, 5, times);
        judge::check_threads(&text, any_options(&mut random), random.usize(1..=text.len() / 16 + 1));
    }
}

#[test]
fn a_tree_after_any_change_is_as_if_parsed_afresh() {
    let mut local = 0;
    for mut random in seeds(1000) {
        let options = any_options(&mut random);
        let mut tree = Tree::parse_with(sample::text(&mut random, 3), options);
        for _ in 0..8 {
            let before = tree.clone();
            let edit = sample::damage(&mut random, tree.text());
            local += usize::from(judge::check_apply(&mut tree, &edit, options) < tree.text().len());
            if !tree.errors().is_empty() && random.u8(..8) > 0 {
                tree = before;
            }
        }
    }
    assert!(local > 500, "{local}");
}

#[test]
fn edits_change_only_what_they_are_asked_to_in_any_layout() {
    let mut made = 0;
    for mut random in seeds(1500) {
        let mut tree = Tree::parse(sample::text(&mut random, 2));
        for _ in 0..6 {
            made += usize::from(judge::check_item_edit(&mut tree, |bound| random.usize(..bound)));
        }
    }
    assert!(made > 3000, "{made}");
}
