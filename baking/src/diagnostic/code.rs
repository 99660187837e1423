//! The name of each warning. Users put these in their settings and scripts, so none may ever change.
//! `docs/warnings.md` describes them.

macro_rules! codes {
    ($($constant:ident = $name:literal,)*) => {
        $(pub const $constant: &str = $name;)*
        pub const ALL: &[&str] = &[$($name),*];
    };
}

codes! {
    CACHE_NOT_SAVED = "cache-not-saved",
    DECIMAL_COMMA = "decimal-comma",
    DEPFILE_NAME = "depfile-name",
    FAR_POSITION = "far-position",
    FORMER_NAME = "former-name",
    LINK_LOOP = "link-loop",
    LINK_OUTSIDE = "link-outside",
    LONG_QUATERNION = "long-quaternion",
    MISNAMED_FILE = "misnamed-file",
    MOSTLY_PADDING = "mostly-padding",
    NO_GROUND = "no-ground",
    NO_TEMPLATE = "no-template",
    PARTLY_MOVED = "partly-moved",
    PLUGIN = "plugin",
    POSITIONAL_NAME = "positional-name",
    SIMILAR_NAMES = "similar-names",
    SPLIT_GROUP = "split-group",
    STATIC_AND_DYNAMIC = "static-and-dynamic",
    TOO_MANY = "too-many",
    UNICODE_FORM = "unicode-form",
    UNKNOWN_CODE = "unknown-code",
    UNUSED_PATTERN = "unused-pattern",
    UNUSED_TRANSFORM = "unused-transform",
}
