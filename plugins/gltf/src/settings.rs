//! The extras that are no components, but fields of the object itself.

use serde_json::Value;
use subscene_baking::{FileRef, Importer};
use subscene_syntax::Tree;

/// The last two are how Blenvy marks an instance.
pub const KEYS: [&str; 8] =
    ["static", "active", "linked", "section", "was", "prefab", "BlueprintInfo", "BlueprintName"];

/// The folders in which Blenvy, and the add-on before it, keep blueprints.
const LIBRARIES: [&str; 3] = ["blueprints/", "library/", "models/library/"];

/// An object's field, and its RON.
pub type Setting = (&'static str, String);

/// `None` for one that is left empty.
pub fn read(key: &str, value: &Value, importer: &mut Importer<'_>) -> Result<Option<Setting>, String> {
    let text = value.as_str().map(str::trim);
    let own_path = format!("/{}", importer.file().path());
    let as_prefab = |path: String| match path == own_path {
        true => Err("a model cannot have itself within it"),
        false => Ok(Some(("prefab", format!("{path:?}")))),
    };
    Ok(match key {
        _ if text == Some("") => None,
        "static" => Some(("static", switch(value)?)),
        "active" => Some(("active", switch(value)?)),
        "linked" => Some(("linked", switch(value)?)),
        "section" => Some(("section", section(value)?)),
        "was" => Some(("was", former_paths(value)?)),
        "prefab" => as_prefab(importer.find_prefab(text.ok_or("it must be a file's path")?)?)?,
        _ => as_prefab(blueprint(text.unwrap_or_default(), importer)?)?,
    })
}

fn switch(value: &Value) -> Result<String, String> {
    let as_number = value.as_f64().filter(|number| [0.0, 1.0].contains(number)).map(|number| number == 1.0);
    let as_text = value.as_str().and_then(|text| text.trim().to_lowercase().parse().ok());
    Ok(value.as_bool().or(as_number).or(as_text).ok_or("it must be a tick box, 0 or 1")?.to_string())
}

fn section(value: &Value) -> Result<String, String> {
    let text = value.as_str().map(str::trim);
    if text.is_some_and(|text| text.eq_ignore_ascii_case("grid")) {
        return Ok("Grid".into());
    }
    let number = value.as_f64().or_else(|| text?.parse().ok());
    let whole = number.filter(|number| number.fract() == 0.0 && (0.0..f64::from(u32::MAX)).contains(number));
    Ok((whole.ok_or("it must be a whole number from 0, or `Grid`")? as u32).to_string())
}

fn former_paths(value: &Value) -> Result<String, String> {
    let mut paths = Vec::new();
    for path in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
        let is_legal = |name: &str| subscene_baking::NewObject::legal_name(name) == name;
        paths.push(
            path.as_str()
                .filter(|path| path.trim_start_matches("../").split('/').all(is_legal))
                .ok_or("it must be a node's former path, or a list of them")?,
        );
    }
    Ok(format!("{paths:?}"))
}

/// From `(name: "Rock", path: "blueprints/Rock.glb")`, or from just `"Rock"`. The path starts at Bevy's assets folder, which may be
/// any above this file.
fn blueprint(ron: &str, importer: &mut Importer<'_>) -> Result<String, String> {
    use subscene_syntax::Value::Text;
    let tree = Tree::parse(ron);
    let paths = match (tree.root().field("path").map(|path| path.value()), tree.root().value()) {
        (Some(Text(path)), _) => vec![path.to_owned()],
        (_, Text(name)) => LIBRARIES.map(|folder| format!("{folder}{name}.glb")).into(),
        _ => return Err("it names no blueprint".into()),
    };
    let own = importer.file().path().to_owned();
    let folders = own.rmatch_indices('/').map(|(end, _)| &own[..=end]).chain([""]);
    let mut files = folders.flat_map(|folder| paths.iter().map(move |path| FileRef::new(&format!("{folder}{path}"))));
    let found = files.find(|file| importer.exists(file));
    found
        .map(|file| format!("/{}", file.path()))
        .ok_or_else(|| format!("no folder at or above this file has `{}`", paths[0]))
}
