//! The manual's Rust snippets, as doctests. `suite/manual.rs` bakes its RON.

macro_rules! pages {
    ($($name:ident: $path:literal),* $(,)?) => {$(
        #[cfg(doctest)]
        #[doc = include_str!(concat!("../../", $path))]
        mod $name {}
    )*};
}

pages! {
    readme: "README.md",
    animation: "docs/animation.md",
    characters: "docs/characters.md",
    data: "docs/data.md",
    getting_started: "docs/getting-started.md",
    joints: "docs/joints.md",
    physics: "docs/physics.md",
    plugins: "docs/plugins.md",
    rendering: "docs/rendering.md",
    runtime: "docs/runtime.md",
    shipping: "docs/shipping.md",
    streaming: "docs/streaming.md",
    saves: "docs/saves.md",
}
