//! Streams the sample forest in a browser. `docs/shipping.md` says how to run it.
//!
//! This file is what `wasm-bindgen` would write: `main.js` and the game pass bytes to each other through one mailbox.
#![allow(unsafe_code, reason = "exporting a function takes `#[unsafe(no_mangle)]`")]

mod game;

use std::cell::RefCell;
use std::io;

use subscene_runtime::prelude::*;

thread_local! {
    static GAME: RefCell<game::Game> = RefCell::default();
    static MAILBOX: RefCell<Vec<u8>> = RefCell::default();
}

/// Gives the mailbox this length, and returns where it is.
#[unsafe(no_mangle)]
pub extern "C" fn mailbox(len: usize) -> *mut u8 {
    MAILBOX.with_borrow_mut(|mailbox| {
        mailbox.resize(len, 0);
        mailbox.as_mut_ptr()
    })
}

/// Runs a frame. It leaves lines of text in the mailbox, and returns their length.
#[unsafe(no_mangle)]
pub extern "C" fn frame(x: f32, z: f32) -> usize {
    let lines = GAME.with_borrow_mut(|game| {
        let mut lines = vec![match game.frame(Vec3::new(x, 0.0, z)) {
            Ok(true) => "status loaded".into(),
            Ok(false) => "status loading".into(),
            Err(error) => format!("status {error}"),
        }];
        lines.extend(game.downloads.take_wanted().iter().map(|path| format!("fetch {path}")));
        lines.extend(game.trees().iter().map(|tree| format!("tree {} {}", tree.x, tree.z)));
        lines.join("\n")
    });
    let len = lines.len();
    MAILBOX.set(lines.into());
    len
}

/// The mailbox has a path of this length; and then that file, or why it could not be fetched.
#[unsafe(no_mangle)]
pub extern "C" fn supply(path_len: usize, has_failed: bool) {
    let mut path = MAILBOX.take();
    let rest = path.split_off(path_len);
    let bytes = if has_failed { Err(io::Error::other(String::from_utf8_lossy(&rest))) } else { Ok(rest) };
    GAME.with_borrow(|game| game.downloads.supply(&String::from_utf8_lossy(&path), bytes));
}
