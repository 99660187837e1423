//! A fast [RON](https://github.com/ron-rs/ron) parser, for tools that check and edit files that people write.
//!
//! - **There is always a tree.** The parser goes on after a mistake, and reports each in plain words. No text makes it panic,
//!   recurse, or take more than linear time.
//! - **Every byte is kept:** comments, line endings and a byte order mark. A [`Tree`] owns its text, and a [`Node`] is a span of it.
//! - **An edit changes only what it must.** [`Node`] makes [edits](Node#edits), and [`Tree::apply`] parses only the items that
//!   they touch.
//! - **The `ron` crate defines the language,** and both read the same values. Unlike `ron`, this needs no types to be told the names
//!   in a text, and allows a byte order mark. A name may have 1,024 bytes, and a text must be under 4 GiB.
//!
//! ```
//! use subscene_syntax::{Tree, Value};
//!
//! let mut tree = Tree::parse("Lamp(color: (1, 0.5, 0), on: true) // By the door.");
//! let lamp = tree.root();
//! assert_eq!((lamp.name(), lamp.value()), ("Lamp", Value::Struct));
//!
//! let green = lamp.field("color").unwrap().items().nth(1).unwrap();
//! assert_eq!((green.value(), green.span()), (Value::Float(0.5), 16..19));
//!
//! tree.apply(&green.replace("0.75")?)?;
//! tree.apply(&tree.root().remove(1)?)?;
//! assert_eq!(tree.text(), "Lamp(color: (1, 0.75, 0)) // By the door.");
//!
//! tree.update("Lamp(color: (1 0.75, 0), range: 1.2.3)");
//! let messages: Vec<_> = tree.errors().iter().map(ToString::to_string).collect();
//! assert_eq!(messages, ["a comma is missing here", "this is not a valid number"]);
//! assert_eq!(tree.root().field("color").unwrap().items().count(), 3);
//! # Ok::<(), subscene_syntax::EditError>(())
//! ```
#![forbid(unsafe_code)]

mod edit;
mod error;
mod literal;
mod node;
mod parse;
mod record;
mod reparse;
#[doc(hidden)]
pub mod skim;
mod tree;

pub use edit::{Edit, EditError};
pub use error::{Error, ErrorKind};
pub use node::{Items, Node, Value};
pub use tree::{Options, Tree};
