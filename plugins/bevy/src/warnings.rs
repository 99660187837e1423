//! Telling of what does not arrive as it was baked, once for each cause.

use std::collections::BTreeSet;

use bevy_ecs::prelude::*;

use crate::baked::Baked;

#[derive(Resource, Default)]
struct Said(BTreeSet<String>);

/// Whether this is the first time that an app has this to say.
pub(crate) fn is_news(bevy: &mut World, subject: &str) -> bool {
    bevy.get_resource_or_init::<Said>().0.insert(subject.into())
}

/// For code that has no world at hand. Many materials may share one cause.
#[cfg(any(feature = "pbr", feature = "avian"))]
pub(crate) fn warn_once(text: String) {
    use std::sync::{Mutex, PoisonError};

    static SAID: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if SAID.lock().unwrap_or_else(PoisonError::into_inner).insert(text.clone()) {
        log::warn!("{text}");
    }
}

pub(crate) fn list_unregistered(bevy: &mut World) {
    let baked = bevy.resource::<Baked>();
    let is_used = |name: &str| {
        #[cfg(feature = "reflect")]
        if name.starts_with(subscene_runtime::schema::exported::PREFIX) {
            return true;
        }
        name.starts_with("subscene::") || baked.mirrors.iter().any(|mirror| mirror.names.contains(&name))
    };
    let all = baked.world.archetypes().flat_map(|archetype| archetype.components);
    let mut unused: BTreeSet<_> = all.filter(|name| !is_used(name)).collect();
    unused.retain(|name| is_news(bevy, name));
    if !unused.is_empty() {
        log::warn!(
            "these baked components are left out, as no `register_baked`, conversion or feature is for them: {}",
            Vec::from_iter(unused).join(", ")
        );
    }
}
