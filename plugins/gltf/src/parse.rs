//! From a file's bytes to its [`Root`], with a note of each key that nothing will read.

use serde_json::Value;

use crate::json::{Root, subject};
use crate::losses::Losses;

/// Keys that say nothing that a bake could lose, each with the keys that lead to it. So does any `name`.
const HARMLESS: [&str; 11] = [
    "asset",
    "extensionsUsed",
    "accessors.min",
    "accessors.max",
    "buffers.byteLength",
    "bufferViews.target",
    "images.mimeType",
    "skins.skeleton",
    "cameras.type",
    // The window decides how wide a view is.
    "cameras.perspective.aspectRatio",
    "cameras.orthographic.xmag",
];

/// A `.glb` file's JSON, and its binary chunk.
fn split_glb(bytes: &[u8]) -> Option<(&[u8], Option<&[u8]>)> {
    fn chunk<'b>(bytes: &'b [u8], kind: &[u8; 4]) -> Option<(&'b [u8], &'b [u8])> {
        let (len, rest) = bytes.split_first_chunk()?;
        rest.strip_prefix(kind)?.split_at_checked(u32::from_le_bytes(*len) as usize)
    }
    let (json, rest) = chunk(bytes.get(12..)?, b"JSON")?;
    Some((json, chunk(rest, b"BIN\0").map(|(binary, _)| binary)))
}

/// Removes keys that hold nothing, and makes `3.0` an integer, which glTF says it is. Extras stay as their author wrote them.
fn tidy(value: &mut Value) {
    match value {
        Value::Object(fields) => fields.retain(|key, value| {
            if key != "extras" && key != "BEVY_skein" {
                tidy(value);
            }
            let is_empty = value.as_object().is_some_and(|fields| fields.is_empty());
            !(value.is_null() || is_empty && (key == "extras" || key == "extensions"))
        }),
        Value::Array(items) => {
            for item in items {
                tidy(item);
            }
        }
        Value::Number(number) if number.is_f64() => {
            let float = number.as_f64().unwrap_or(f64::NAN);
            if float.is_sign_positive() && float.fract() == 0.0 && float < u64::MAX as f64 {
                *number = (float as u64).into();
            }
        }
        _ => {}
    }
}

/// Some exporters write a name that is all digits as a number.
fn quote_names(json: &mut Value) {
    let lists = json.as_object_mut().into_iter().flat_map(|root| root.values_mut()).filter_map(Value::as_array_mut);
    for name in lists.flatten().filter_map(|item| item.get_mut("name")).filter(|name| !name.is_string()) {
        *name = name.to_string().into();
    }
}

#[derive(Clone)]
enum Step {
    Key(String),
    Index(usize),
}

fn steps_to_ignored(path: &serde_ignored::Path<'_>) -> Vec<Step> {
    use serde_ignored::Path;
    let (parent, last) = match path {
        Path::Root => return Vec::new(),
        Path::Seq { parent, index } => (parent, Some(Step::Index(*index))),
        Path::Map { parent, key } => (parent, Some(Step::Key(key.clone()))),
        Path::Some { parent } | Path::NewtypeStruct { parent } | Path::NewtypeVariant { parent } => (parent, None),
    };
    let mut steps = steps_to_ignored(parent);
    steps.extend(last);
    steps
}

fn steps_to_error(path: &serde_path_to_error::Path) -> Vec<Step> {
    let steps = path.iter().map(|segment| match segment {
        serde_path_to_error::Segment::Seq { index } => Step::Index(*index),
        other => Step::Key(other.to_string()),
    });
    steps.collect()
}

fn keys_of(steps: &[Step]) -> Vec<&str> {
    steps.iter().filter_map(|step| if let Step::Key(key) = step { Some(key.as_str()) } else { None }).collect()
}

fn follow<'v>(json: &'v Value, steps: &[Step]) -> &'v Value {
    steps.iter().fold(json, |value, step| match step {
        Step::Key(key) => &value[key],
        Step::Index(index) => &value[index],
    })
}

/// What a message calls the node, mesh or other item that a path leads into, and the rest of the path.
fn describe(json: &Value, steps: &[Step]) -> (String, String) {
    let first_index = steps.iter().position(|step| matches!(step, Step::Index(_)));
    let (outer, inner) = steps.split_at(first_index.map_or(0, |at| at + 1));
    let owner = match outer {
        [.., Step::Key(list), Step::Index(index)] => {
            let what = match list.as_str() {
                "meshes" => "mesh",
                "bufferViews" => "buffer view",
                other => other.trim_end_matches('s'),
            };
            subject(what, follow(json, outer)["name"].as_str().unwrap_or_default(), *index)
        }
        _ => "the file".into(),
    };
    // An extension's name is all that it needs.
    let keys = keys_of(inner);
    let start = keys.iter().position(|key| *key == "extensions").map(|at| at + 1).filter(|start| *start < keys.len());
    (owner, keys[start.unwrap_or(0)..].join("."))
}

fn note_unread(json: &Value, steps: &[Step], losses: &Losses) {
    let keys = keys_of(steps);
    let last = keys.last().copied().unwrap_or_default();
    // XMP is metadata, such as an author.
    if last == "name" || last.starts_with("KHR_xmp") || HARMLESS.contains(&keys.join(".").as_str()) {
        return;
    }
    if let (Value::Object(extensions), "extensions") = (follow(json, steps), last) {
        for name in extensions.keys().filter(|name| *name != last) {
            note_unread(json, &[steps, &[Step::Key(name.clone())]].concat(), losses);
        }
        return;
    }
    let (owner, key) = describe(json, steps);
    losses.not_imported(&owner, &key);
}

/// Returns the binary chunk of a `.glb` file too.
pub fn parse<'b>(bytes: &'b [u8], losses: &Losses) -> Result<(Root, Option<&'b [u8]>), String> {
    let (text, binary) = if bytes.starts_with(b"glTF") {
        split_glb(bytes).ok_or("this is cut short, or is not glTF 2.0")?
    } else {
        (bytes, None)
    };
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    let text = &text[..text.iter().rposition(|byte| *byte != 0).map_or(0, |last| last + 1)];
    let mut json: Value = serde_json::from_slice(text).map_err(|cause| format!("this is not valid glTF: {cause}"))?;
    if !json["asset"]["version"].as_str().is_some_and(|version| version.starts_with("2.")) {
        return Err("this is not glTF 2.0".into());
    }
    tidy(&mut json);
    quote_names(&mut json);

    let mut on_unread = |path: serde_ignored::Path<'_>| note_unread(&json, &steps_to_ignored(&path), losses);
    let root = serde_path_to_error::deserialize(serde_ignored::Deserializer::new(&json, &mut on_unread));
    let root = root.map_err(|error| {
        let (owner, key) = describe(&json, &steps_to_error(error.path()));
        let place = if key.is_empty() { owner } else { format!("`{key}` of {owner}") };
        format!("{place} is not valid glTF: {}", error.inner())
    })?;
    Ok((root, binary))
}
