//! The RON parser: against `ron`, on threads, after a change, and through its edits.
#![no_main]

#[path = "../../syntax/tests/suite/judge.rs"]
mod judge;

use subscene_syntax::{Edit, Options, Tree};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // The last bytes make the choices, so that a RON file is a good start.
    let Some((text, choices)) = bytes.split_last_chunk::<8>() else { return };
    let Ok(text) = str::from_utf8(text) else { return };
    let mut choices = choices.iter().cycle();
    let mut choose = |bound: usize| usize::from(*choices.next().unwrap()) % bound;

    // The judges recurse.
    let options = Options::default().depth_limit(64);
    let mut tree = Tree::parse_with(text, options);
    judge::check_structure(&tree);
    judge::check_against_ron(&tree);
    if tree.errors().is_empty() {
        judge::check_item_edit(&mut Tree::parse(text), &mut choose);
    }
    if choose(16) == 0 {
        judge::check_threads(text, options, text.len() / 20);
    }
    // One part of the text is pasted over another.
    let [replaced, pasted] = [(); 2].map(|()| {
        let start = text.floor_char_boundary(choose(text.len() + 1));
        start..text.floor_char_boundary(start + choose(8))
    });
    judge::check_apply(&mut tree, &Edit::new(replaced, &text[pasted]), options);
});
