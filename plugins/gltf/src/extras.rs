//! One item's extras, sorted into components and settings. They may follow our own convention, Skein's or Blenvy's.

use std::borrow::Cow;
use std::collections::HashMap;

use serde_json::{Map, Value};

use crate::json::Skein;
use crate::settings;

/// Exporters keep the names of morph targets in the first, which `rig` reads. The others are Blenvy's notes to itself.
const BOOKKEEPING: [&str; 4] = ["targetNames", "components_meta", "SpawnBlueprint", "SpawnHere"];

/// What is said of one component: by a property of its name, and by properties such as `Health.max`.
#[derive(Default)]
pub struct Written<'g> {
    pub key: Cow<'g, str>,
    pub whole: Option<Cow<'g, Value>>,
    pub fields: Vec<(&'g str, &'g Value)>,
}

#[derive(Default)]
pub struct Sorted<'g> {
    /// In the order of the file. Not all need name a component.
    pub components: Vec<Written<'g>>,
    pub settings: Vec<(String, Cow<'g, Value>)>,
}

/// Each property of Skein's list, in which an item has one type's path and its value.
fn of_skein(list: &Value) -> Option<Vec<(&String, &Value)>> {
    let items: Option<Vec<&Map<String, Value>>> = list.as_array()?.iter().map(Value::as_object).collect();
    Some(items?.into_iter().flatten().collect())
}

/// Blenvy has JSON within text: from each type's path to its value, as RON within text again.
fn of_blenvy(text: &Value) -> Option<Map<String, Value>> {
    let by_path: Map<String, Value> = serde_json::from_str(text.as_str()?).ok()?;
    by_path.values().all(Value::is_string).then_some(by_path)
}

pub fn sort<'g>(extras: &'g Value, skein: &'g Skein, is_component: impl Fn(&str) -> bool) -> Sorted<'g> {
    let mut properties: Vec<(Cow<'g, str>, Cow<'g, Value>)> = Vec::new();
    let borrowed = |(key, value): (&'g String, &'g Value)| (Cow::from(key), Cow::Borrowed(value));
    for (key, value) in extras.as_object().into_iter().flatten() {
        match key.as_str() {
            "skein" if let Some(listed) = of_skein(value) => properties.extend(listed.into_iter().map(borrowed)),
            "bevy_components" if let Some(listed) = of_blenvy(value) => {
                properties.extend(listed.into_iter().map(|(key, value)| (key.into(), Cow::Owned(value))));
            }
            _ => properties.push(borrowed((key, value))),
        }
    }
    // Skein can write a component both ways at once.
    if extras.get("skein") != Some(&skein.components) && !skein.components.is_null() {
        match of_skein(&skein.components) {
            Some(listed) => properties.extend(listed.into_iter().map(borrowed)),
            None => properties.push(("BEVY_skein".into(), Cow::Borrowed(&skein.components))),
        }
    }

    let mut sorted = Sorted::default();
    let mut positions = HashMap::new();
    for (key, value) in properties {
        let short_name = key.rsplit("::").next().unwrap_or_default();
        let dotted = match (&key, &value) {
            (Cow::Borrowed(key), Cow::Borrowed(value)) => {
                key.split_once('.').map(|(name, path)| (name, (path, *value)))
            }
            _ => None,
        };
        let dotted = dotted.filter(|(name, _)| is_component(name));
        if !is_component(&key) && settings::KEYS.contains(&short_name) {
            sorted.settings.push((short_name.into(), value));
        } else if is_component(&key) || !BOOKKEEPING.contains(&short_name) {
            let key = dotted.map_or(key, |(name, _)| name.into());
            let position = *positions.entry(key.clone()).or_insert(sorted.components.len());
            let is_repeated = dotted.is_none() && sorted.components.get(position).is_some_and(|it| it.whole.is_some());
            if position == sorted.components.len() || is_repeated {
                sorted.components.push(Written { key, ..Written::default() });
            }
            let last = sorted.components.len() - 1;
            let written = &mut sorted.components[if is_repeated { last } else { position }];
            match dotted {
                Some((_, field)) => written.fields.push(field),
                None => written.whole = Some(value),
            }
        }
    }
    sorted
}
