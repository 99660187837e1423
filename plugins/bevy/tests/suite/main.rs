//! The plugin in Bevy apps with no renderer. What needs the stock bakers is tested in `checks`.

#[cfg(feature = "assets")]
mod asset_server;
#[cfg(feature = "pbr")]
mod pbr;
#[cfg(feature = "reflect")]
mod reflected;
mod spawning;
mod streaming;
mod support;
