//! The objects of `--message-format json`. Programs read these, so a key may be added, and none changed.

use std::path::Path;

use serde_json::{Value, json};
use subscene_baking::{Diagnostic, Error, Place, Report, SceneReport, SceneStatus, escape};

fn with_place(mut event: Value, place: &Place) -> Value {
    event["file"] = json!(place.file);
    event["line"] = json!(place.line);
    event["column"] = json!(place.column);
    event["end_line"] = json!(place.end_line);
    event["end_column"] = json!(place.end_column);
    if let Some(node) = &place.node {
        event["node"] = json!(node);
    }
    event
}

pub fn diagnostic(diagnostic: &Diagnostic) -> Value {
    let head = json!({ "event": "diagnostic", "level": diagnostic.level.to_string(), "message": diagnostic.message });
    let mut event = with_place(head, &diagnostic.place);
    event["notes"] =
        diagnostic.notes.iter().map(|note| with_place(json!({ "message": note.message }), &note.place)).collect();
    event["help"] = json!(diagnostic.help);
    event["rendered"] = json!(diagnostic.to_string());
    event["code"] = json!(diagnostic.code);
    event
}

/// An error that stopped the bake, in the shape of any other, so that a program which shows diagnostics shows this too.
pub fn fatal(error: &Error, scenes: &Path) -> Value {
    let file = match error {
        Error::NoFolder { folder, .. } => folder,
        Error::Write { path, .. } | Error::UnreadableManifest { path, .. } | Error::MisplacedDepfile { path, .. } => {
            path
        }
        _ => scenes,
    };
    let message = error.to_string();
    json!({
        "event": "diagnostic", "level": "error", "message": message,
        "file": file.to_string_lossy(), "line": 1, "column": 1, "end_line": 1, "end_column": 1,
        "notes": [], "help": null, "rendered": format!("error: {}", escape(&message)), "code": null,
    })
}

pub fn scene(scene: &SceneReport) -> Value {
    json!({
        "event": "scene", "name": scene.name, "reason": scene.reason,
        "objects_baked": scene.objects_baked, "baked_whole_because": scene.baked_whole_because,
    })
}

pub fn asset(name: &str) -> Value {
    json!({ "event": "asset", "name": name })
}

/// `None` if the bake needed no asset.
pub fn assets(report: &Report) -> Option<Value> {
    let event = json!({ "event": "assets", "processed": report.assets_processed, "reused": report.assets_reused });
    (report.assets_processed + report.assets_reused > 0).then_some(event)
}

pub fn finished(report: &Report) -> Value {
    json!({
        "event": "finished",
        "baked": report.count(SceneStatus::Baked),
        "fresh": report.count(SceneStatus::Fresh),
        "failed": report.count(SceneStatus::Failed),
    })
}
