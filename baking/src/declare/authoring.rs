//! [`Authoring`]: a Rust type that designers write, and bakers read.

use std::fmt;

use serde::de::DeserializeOwned;

/// A type that designers write in `components`. Derive it, beside `Deserialize`.
///
/// Overrides merge into it field by field, and a misspelt field is an error without `deny_unknown_fields`. A field may
/// be omitted if serde has a default for it.
pub trait Authoring: DeserializeOwned + 'static {
    /// What designers call it. A qualifier, as in `render::Camera`, need not be written.
    const NAME: &'static str;
    /// Former names, which still work.
    const ALIASES: &'static [&'static str] = &[];
    /// What `bake components` says about it.
    const DOC: &'static str = "";

    /// What `bake components` lists under it.
    fn fields() -> Vec<FieldListing> {
        Vec::new()
    }
}

/// One field, as `bake components` lists it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct FieldListing {
    /// Its name.
    pub name: String,
    /// Its type, in its source's words.
    pub ty: String,
    /// Its default, or `None` if it must be written.
    pub default: Option<String>,
    /// Its doc comment.
    pub doc: String,
}

type Print<T> = fn(&T, &mut fmt::Formatter<'_>) -> fmt::Result;

impl FieldListing {
    #[doc(hidden)]
    pub fn derived<T>(name: &str, ty: &str, doc: &str, default: Option<&T>, print: Option<Print<T>>) -> Self {
        let show =
            |value| print.map_or("default".into(), |print| as_ron(&fmt::from_fn(|f| print(value, f)).to_string()));
        Self { name: name.into(), ty: ty.into(), default: default.map(show), doc: doc.into() }
    }
}

/// What `Debug` printed, as a designer would write it. Text with a string in it is left as it is.
fn as_ron(debug: &str) -> String {
    let spellings = [(" { ", "("), (" }", ")"), ("Vec2(", "("), ("Vec3(", "("), ("Vec4(", "("), ("Quat(", "(")];
    spellings.iter().filter(|_| !debug.contains('"')).fold(debug.into(), |text, (rust, ron)| text.replace(rust, ron))
}
