//! Between JSON and RON. Other tools keep a component's value as JSON, which cannot tell a variant from text, or a tuple from a list.
//! The value's form can.
//!
//! What does not fit its form is written as it is, so that the usual check says what is wrong with it.

use serde_json::{Map, Value, json};
use subscene_syntax::{Node, Options, Tree};

use super::{FileUse, Form, Forms, GroupId};
use crate::declare::is_identifier;
use crate::limits;
use crate::values::{linear_of_srgb, quoted};

/// What only the file with the JSON can tell. An error is a reason to leave the value out.
pub trait Surroundings {
    /// A path to the object that a name stands for.
    fn object(&mut self, name: &str) -> Result<String, String>;
    /// A prefab's present path.
    fn prefab(&mut self, path: &str) -> Result<String, String>;
}

/// JSON as the RON that looks most like it.
pub fn plain_ron(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", items.iter().map(plain_ron).collect::<Vec<_>>().join(", ")),
        Value::Object(fields) if fields.keys().all(|name| is_identifier(name)) => {
            in_brackets(fields.iter().map(|(name, value)| format!("{name}: {}", plain_ron(value))))
        }
        Value::Object(entries) => {
            let entries: Vec<_> = entries.iter().map(|(key, value)| format!("{key:?}: {}", plain_ron(value))).collect();
            format!("{{{}}}", entries.join(", "))
        }
        Value::String(text) => format!("{text:?}"),
        Value::Null => "None".into(),
        other => other.to_string(),
    }
}

fn in_brackets(items: impl IntoIterator<Item = String>) -> String {
    format!("({})", items.into_iter().collect::<Vec<_>>().join(", "))
}

/// RON as serde would write it in JSON, where `Name(x)` is `{"Name": x}`. `None` if it is not RON.
pub fn json_of_ron(text: &str) -> Option<Value> {
    let tree = Tree::parse_with(text, Options::default().depth_limit(limits::VALUE_DEPTH));
    tree.errors().is_empty().then(|| json_of(tree.root()))
}

fn json_of(node: Node<'_>) -> Value {
    use subscene_syntax::Value as Ron;
    let items = || node.items().map(json_of);
    let contents = match node.value() {
        Ron::Name if matches!(node.name(), "None" | "Null") => return Value::Null,
        Ron::Name => return node.name().into(),
        Ron::Bool(value) => return value.into(),
        Ron::Integer(_) | Ron::Float(_) if let Ok(number) = node.source().parse() => return Value::Number(number),
        Ron::Integer(number) => return json!(number as f64),
        Ron::Float(number) => return number.into(),
        Ron::Text(text) | Ron::Char(text) => return text.into(),
        Ron::Tuple if node.descendants() == 0 => json!({}),
        Ron::Tuple if node.items().count() == 1 && !node.name().is_empty() => items().next().unwrap_or_default(),
        Ron::Tuple | Ron::List => items().collect(),
        Ron::Struct => node.items().map(|item| (item.key(), json_of(item))).collect(),
        Ron::Map => {
            let keys = items().step_by(2).map(|key| key.as_str().map_or_else(|| key.to_string(), String::from));
            keys.zip(items().skip(1).step_by(2)).collect()
        }
        _ => return node.source().into(),
    };
    if matches!(node.name(), "" | "Some") { contents } else { json!({ node.name(): contents }) }
}

/// The name and the value of `{"Name": value}`.
fn tagged(value: &Value) -> Option<(&str, &Value)> {
    let fields = value.as_object().filter(|fields| fields.len() == 1)?;
    fields.iter().next().map(|(name, value)| (name.as_str(), value))
}

/// The numbers of a struct whose fields are the first few of `names`.
fn lanes<'v>(value: &'v Value, names: [&str; 4]) -> Option<Vec<&'v Value>> {
    let fields = value.as_object()?;
    names.get(..fields.len())?.iter().map(|name| fields.get(*name)).collect()
}

/// One of Bevy's colours, as linear numbers.
fn color(value: &Value) -> Option<String> {
    let (space, fields) = tagged(value)?;
    // The variant and the struct within it have one name.
    let fields = tagged(fields).map_or(fields, |(_, inner)| inner);
    let written = lanes(fields, ["red", "green", "blue", "alpha"])?;
    let mut numbers: Vec<f64> = written.into_iter().map(Value::as_f64).collect::<Option<_>>()?;
    match space {
        "Srgba" | "Rgba" => {
            for lane in numbers.iter_mut().take(3) {
                *lane = linear_of_srgb(*lane);
            }
        }
        "LinearRgba" | "RgbaLinear" => {}
        _ => return None,
    }
    numbers.pop_if(|alpha| *alpha == 1.0 && fields.get("alpha").is_some());
    Some(format!("{numbers:?}"))
}

pub struct Speller<'a, 's> {
    pub forms: &'a Forms<'s>,
    pub surroundings: &'a mut dyn Surroundings,
    /// A type that holds only itself would pass a bare value down for ever.
    pub depth: usize,
}

type Spelling = Result<String, String>;

impl Speller<'_, '_> {
    /// What follows the name of a component or a variant.
    pub fn body(&mut self, form: Form, value: &Value) -> Spelling {
        match form {
            Form::Tuple(group) if self.forms.group(group).members.len() == 1 => {
                Ok(format!("({})", self.value(form, value)?))
            }
            Form::Struct(_) if let Some(("File", path)) = tagged(value) => Ok(format!("(File({}))", plain_ron(path))),
            _ => {
                let spelling = self.value(form, value)?;
                Ok(if spelling.starts_with('(') { spelling } else { format!("({spelling})") })
            }
        }
    }

    fn value(&mut self, form: Form, value: &Value) -> Spelling {
        self.depth += 1;
        let spelling =
            if self.depth > limits::VALUE_DEPTH { Ok(plain_ron(value)) } else { self.value_by_form(form, value) };
        self.depth -= 1;
        spelling
    }

    fn value_by_form(&mut self, form: Form, value: &Value) -> Spelling {
        let text = value.as_str();
        Ok(match (form, value) {
            (Form::Option(_), Value::Null) => "None".into(),
            (Form::Option(inner), _) => format!("Some({})", self.value(self.forms.inner(inner), value)?),
            (Form::Entity | Form::File(_) | Form::Asset(_), Value::Null) => "Null".into(),
            // Before 3.5, Blender had no tick boxes, and a new property is still a float.
            (Form::Bool, _) if let Some(number @ (0.0 | 1.0)) = value.as_f64() => (number == 1.0).to_string(),
            (Form::Integer { .. }, _) if value.is_f64() => value.as_f64().unwrap_or_default().to_string(),
            (Form::Integer { .. } | Form::Float, Value::String(text)) if let Ok(number) = text.trim().parse() => {
                return self.value(form, &Value::Number(number));
            }
            (Form::Entity | Form::ObjectRef, _) => return self.reference(value),
            (Form::File(FileUse::Prefab), _) if let Some(path) = text.or(value["Prefab"].as_str()) => {
                quoted(&self.surroundings.prefab(path)?)
            }
            (Form::File(_) | Form::Asset(_), _) if let Some((_, path)) = tagged(value) => plain_ron(path),
            (_, _) if let Some(("File", path)) = tagged(value).filter(|_| !matches!(form, Form::Enum(_))) => {
                format!("File({})", plain_ron(path))
            }
            (Form::Color { .. }, _) if let Some(linear) = color(value) => linear,
            (Form::Vector { .. } | Form::Rotation | Form::Color { .. }, _)
                if let Some((_, numbers)) =
                    tagged(value).filter(|(name, _)| name.contains("Vec") || name.ends_with("Quat")) =>
            {
                return self.value(form, numbers);
            }
            (Form::Vector { .. } | Form::Rotation, _) if let Some(numbers) = lanes(value, ["x", "y", "z", "w"]) => {
                in_brackets(numbers.into_iter().map(plain_ron))
            }
            (Form::List(element), Value::Array(items)) => {
                let items = items.iter().map(|item| self.value(self.forms.inner(element), item));
                format!("[{}]", items.collect::<Result<Vec<_>, _>>()?.join(", "))
            }
            (Form::Map(key, held), Value::Object(entries)) => {
                return self.map([key, held].map(|it| self.forms.inner(it)), entries);
            }
            (Form::Enum(_), _) if let Some(name) = text.filter(|name| is_identifier(name)) => name.into(),
            (Form::Enum(variants), _)
                if let Some((name, fields)) = tagged(value).filter(|(name, _)| is_identifier(name)) =>
            {
                let variant = self.forms.member_named(variants, name);
                format!("{name}{}", self.body(variant.map_or(Form::Unknown, |it| self.forms.member(it).form), fields)?)
            }
            (Form::Tuple(group), _) => return self.tuple(group, value),
            (Form::Struct(group), _) => return self.fields(group, value),
            _ => plain_ron(value),
        })
    }

    fn reference(&mut self, value: &Value) -> Spelling {
        // This is how Blender writes a property that points to an object.
        let pointed_at = value["name"].as_str().filter(|_| value["type"] == "Object");
        Ok(match (tagged(value), value.as_str().or(pointed_at)) {
            (Some(("Prefab", Value::String(path))), _) => {
                format!("Prefab({})", quoted(&self.surroundings.prefab(path)?))
            }
            (Some((wrapper @ ("Object" | "Child"), path)), _) => format!("{wrapper}({})", plain_ron(path)),
            (_, Some("")) => "Null".into(),
            (_, Some(text))
                if let Some(as_ron) = json_of_ron(text).filter(|it| pointed_at.is_none() && tagged(it).is_some()) =>
            {
                return self.reference(&as_ron);
            }
            (_, Some(name)) => format!("Object({})", quoted(&self.surroundings.object(name)?)),
            _ => plain_ron(value),
        })
    }

    fn map(&mut self, [key_form, held]: [Form; 2], entries: &Map<String, Value>) -> Spelling {
        let mut spelt = Vec::new();
        for (key, value) in entries {
            let number = key.parse().ok().filter(|_| matches!(key_form, Form::Integer { .. }));
            let key = self.value(key_form, &number.map_or(key.as_str().into(), Value::Number))?;
            spelt.push(format!("{key}: {}", self.value(held, value)?));
        }
        Ok(format!("{{{}}}", spelt.join(", ")))
    }

    fn tuple(&mut self, group: GroupId, value: &Value) -> Spelling {
        let group = self.forms.group(group);
        let value = tagged(value).filter(|(name, _)| *name == group.name).map_or(value, |(_, inner)| inner);
        match (&group.members[..], value.as_array().map(Vec::as_slice)) {
            ([only], Some([item])) if !matches!(only.form, Form::List(_)) => self.value(only.form, item),
            ([only], _) => self.value(only.form, value),
            (members, Some(items)) if members.len() == items.len() => {
                let items = members.iter().zip(items).map(|(member, item)| self.value(member.form, item));
                Ok(in_brackets(items.collect::<Result<Vec<_>, _>>()?))
            }
            _ => Ok(plain_ron(value)),
        }
    }

    fn fields(&mut self, id: GroupId, value: &Value) -> Spelling {
        let group = self.forms.group(id);
        let value = tagged(value).filter(|(name, _)| *name == group.name).map_or(value, |(_, inner)| inner);
        let is_field = |name: &String| self.forms.member_named(id, name).is_some();
        // A misspelt field must be reported as that, and not as a bad value of the only one.
        let is_value = |form: Form| match value.as_object() {
            Some(fields) if fields.is_empty() || fields.keys().any(is_field) => false,
            Some(_) => !matches!(form, Form::Bool | Form::Integer { .. } | Form::Float | Form::Text | Form::Struct(_)),
            None => true,
        };
        if let Some(first) =
            group.members.first().filter(|it| (group.members.len() == 1 || group.is_shortened) && is_value(it.form))
        {
            return Ok(format!("({}: {})", first.name, self.value(first.form, value)?));
        }
        let Some(fields) = value.as_object() else { return Ok(plain_ron(value)) };
        let mut spelt = Vec::new();
        for (name, value) in fields {
            if !is_identifier(name) {
                return Err(format!("`{name}` cannot be the name of a field"));
            }
            let field = self.forms.member_named(id, name);
            spelt.push(format!(
                "{name}: {}",
                self.value(field.map_or(Form::Unknown, |it| self.forms.member(it).form), value)?
            ));
        }
        Ok(in_brackets(spelt))
    }
}
