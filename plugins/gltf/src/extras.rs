//! Extras as components: the key is a component's name, and the value its RON.

use serde_json::Value;

/// JSON's own values, as Blender writes those of properties that are not text.
fn ron(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", items.iter().map(ron).collect::<Vec<_>>().join(", ")),
        Value::Object(fields) => format!(
            "({})",
            fields.iter().map(|(name, value)| format!("{name}: {}", ron(value))).collect::<Vec<_>>().join(", ")
        ),
        Value::String(text) => format!("{text:?}"),
        Value::Null => "None".into(),
        other => other.to_string(),
    }
}

/// Each extra's key, and it written as a component.
pub fn components(extras: &Value) -> impl Iterator<Item = (&str, String)> {
    extras.as_object().into_iter().flatten().map(|(name, value)| {
        let text = value.as_str().map_or_else(|| ron(value), |text| text.trim().into());
        let is_whole = text.strip_prefix(name.as_str()).is_some_and(|rest| rest.starts_with('('));
        (
            name.as_str(),
            if is_whole {
                text
            } else if text.starts_with('(') {
                format!("{name}{text}")
            } else {
                format!("{name}({text}\n)")
            },
        )
    })
}
