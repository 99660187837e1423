//! The components as `bake components --json` gives them. Programs read this, so a key or a kind may be added, and none changed.

use serde_json::{Value, json};

use super::json::json_of_ron;
use super::{FileUse, Form, Forms, Member};

impl Forms<'_> {
    /// The lists `components` and `types`.
    pub fn schema(&self) -> Value {
        let mut components = Vec::new();
        for (id, entry) in (0..).zip(&self.catalog.entries) {
            components.push(json!({
                "name": self.catalog.spelling_of(id),
                "aliases": entry.aliases().collect::<Vec<_>>(),
                "doc": entry.doc,
                "origin": entry.origin,
                "type": self.type_of(self.of_component(id)),
            }));
        }
        components.sort_by(|a, b| a["name"].as_str().cmp(&b["name"].as_str()));
        let mut types = Vec::new();
        for group in &self.groups {
            let members: Vec<_> = group.members.iter().map(|member| self.member_in_schema(member)).collect();
            types.push(json!({ "name": group.name, "members": members }));
        }
        json!({ "components": components, "types": types })
    }

    fn member_in_schema(&self, member: &Member<'_>) -> Value {
        let mut described = json!({
            "name": member.name,
            "aliases": member.aliases,
            "doc": member.doc_or_comments(),
            "type": self.type_of(member.form),
            "required": member.is_required,
        });
        // A listing has words for a default that it cannot spell.
        let spelt = member.default.as_deref().filter(|default| !["default", "empty"].contains(default));
        if let Some(default) = spelt.and_then(json_of_ron) {
            described["default"] = default;
        }
        described
    }

    fn type_of(&self, mut form: Form) -> Value {
        // In JSON, a tuple of one is what it holds. That cannot be the tuple again, but an option of it can.
        if let Form::Tuple(group) = form
            && let [only] = &self.group(group).members[..]
        {
            form = only.form;
        }
        let inner = |inner| match self.inner(inner) {
            Form::Tuple(group)
                if self.group(group).members.iter().any(|it| matches!(it.form, Form::Option(_) | Form::List(_))) =>
            {
                json!({ "kind": "tuple", "id": group.0 })
            }
            other => self.type_of(other),
        };
        match form {
            Form::Bool => json!({ "kind": "bool" }),
            Form::Integer { bits, is_signed: true } => {
                json!({ "kind": "integer", "min": i64::MIN >> (64 - bits), "max": i64::MAX >> (64 - bits) })
            }
            Form::Integer { bits, .. } => json!({ "kind": "integer", "min": 0, "max": u64::MAX >> (64 - bits) }),
            Form::Float => json!({ "kind": "float" }),
            Form::Text | Form::Clip => json!({ "kind": "text" }),
            Form::Vector { lanes, is_whole } => json!({ "kind": "vector", "lanes": lanes, "whole": is_whole }),
            Form::Rotation => json!({ "kind": "rotation" }),
            Form::Color { has_alpha } => json!({ "kind": "color", "alpha": has_alpha }),
            Form::Entity => json!({ "kind": "entity" }),
            Form::ObjectRef => json!({ "kind": "object" }),
            Form::File(FileUse::Prefab) => json!({ "kind": "prefab" }),
            Form::File(_) | Form::Asset(_) => json!({ "kind": "file" }),
            Form::Option(held) => json!({ "kind": "option", "of": inner(held) }),
            Form::List(element) => json!({ "kind": "list", "of": inner(element) }),
            Form::Map(key, held) => json!({ "kind": "map", "key": inner(key), "of": inner(held) }),
            Form::Tuple(group) => json!({ "kind": "tuple", "id": group.0 }),
            Form::Struct(group) => json!({ "kind": "struct", "id": group.0 }),
            Form::Enum(group) => json!({ "kind": "enum", "id": group.0 }),
            _ => json!({ "kind": "any" }),
        }
    }
}
