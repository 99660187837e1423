//! Reading a model once for all who ask, without keeping every model of a project in memory.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use foldhash::HashSet;

use super::{Model, ModelImage, ModelPart};
use crate::diagnostic::{BakeError, catch_panic};
use crate::reader::{MEMO_DEPTH, Reader, isolated};
use crate::values::FileRef;

/// The models that were read last are kept until they take this much. The very last is kept whatever its size.
const RECENT_BYTES: usize = 128 << 20;

/// Each with its size, the latest last.
#[derive(Default)]
pub struct Recent(Mutex<VecDeque<(Arc<Model>, usize)>>);

/// About what a model takes.
fn bytes_of(model: &Model) -> usize {
    const VERTEX_BYTES: usize = 64;
    let parts = model.meshes.iter().chain(&model.unposed_meshes).flatten();
    let mut bytes: usize = parts.clone().map(|part| VERTEX_BYTES * part.positions.len() + 4 * part.indices.len()).sum();
    bytes += parts.clone().flat_map(|part| &part.morph_targets).map(|target| size_of_val(&target[..])).sum::<usize>();
    bytes += model.clips.iter().flat_map(|clip| &clip.curves).map(|curve| size_of_val(&*curve.values)).sum::<usize>();
    let mut seen = HashSet::default();
    for material in parts.flat_map(|part| &part.material).chain(&model.materials) {
        for image in material.textures.values().map(|texture| &texture.image).chain(&material.color_texture) {
            if let ModelImage::Embedded(encoded) = image
                && seen.insert(encoded.as_ptr())
            {
                bytes += encoded.len();
            }
        }
    }
    bytes
}

impl Recent {
    fn keep(&self, model: &Arc<Model>) {
        let mut recent = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        recent.push_back((model.clone(), bytes_of(model)));
        let mut total: usize = recent.iter().map(|(_, bytes)| bytes).sum();
        while total > RECENT_BYTES && recent.len() > 1 {
            total -= recent.pop_front().map_or(0, |(_, bytes)| bytes);
        }
    }
}

fn read(file: &FileRef, reader: &mut Reader<'_>) -> Result<Model, BakeError> {
    let path = &file.0;
    let mut readers = reader.environment.model_readers.iter();
    let found = readers.rfind(|found| found.suffixes.include(path));
    let Some(found) = found else {
        let error = BakeError::new(format!("no plugin of this `bake` reads `{path}` as a model"));
        let names_a_part = path.as_str().contains('#');
        return Err(if names_a_part { error.help("only `prefab` can name a part of a file with `#`") } else { error });
    };
    let model = (found.read)(file, reader)?;
    if let Some(mesh) = model.meshes.iter().position(|parts| !parts.iter().all(ModelPart::is_sound)) {
        let fault = "has an index out of range, or vertices that are missing or not finite";
        let name = model.mesh_names.get(mesh).filter(|name| !name.is_empty());
        let mesh = name.map_or(mesh.to_string(), |name| format!("`{name}`"));
        return Err(format!("in `{path}`, the mesh {mesh} {fault}").into());
    }
    if model.placements.iter().chain(&model.hidden_placements).any(|(mesh, _)| *mesh >= model.meshes.len()) {
        return Err(format!("`{path}` places a mesh that it lacks").into());
    }
    if !model.has_sound_rig() {
        return Err(format!("in `{path}`, a node, a skin or a clip has an index or a length that is wrong").into());
    }
    Ok(model)
}

/// Reads a model, and keeps it for a while, but not the bytes of its files.
fn read_and_keep(file: &FileRef, reader: &mut Reader<'_>) -> Result<Arc<Model>, BakeError> {
    let (model, mut record) = reader.environment.forgetful(|environment| {
        let mut inner = Reader { memo_depth: MEMO_DEPTH, ..Reader::new(environment) };
        (catch_panic(|| "a model's reader".into(), || read(file, &mut inner)), inner.record)
    });
    for warning in &mut record.warnings {
        warning.0.model = Some(file.0.clone());
    }
    reader.record.append(&record);
    let model = Arc::new(model?);
    reader.environment.memos.recent_models.keep(&model);
    Ok(model)
}

fn first_read(file: &FileRef, reader: &mut Reader<'_>) -> Result<Mutex<Weak<Model>>, BakeError> {
    Ok(Mutex::new(Arc::downgrade(&read_and_keep(file, reader)?)))
}

impl Reader<'_> {
    /// A model file's geometry, through whichever plugin reads its format. It is read once however many ask, unless so many
    /// other models are read meanwhile that it has made way for them.
    pub fn model(&mut self, file: &FileRef) -> Result<Arc<Model>, BakeError> {
        let shared = self.leaf_memo(file.clone(), first_read)?;
        let mut shared = shared.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(model) = shared.upgrade() {
            return Ok(model);
        }
        // Its warnings have been counted already.
        let mut again = Reader::new(self.environment);
        let model = isolated(|| read_and_keep(file, &mut again));
        self.record.inputs.append(&again.record.inputs);
        model.inspect(|model| *shared = Arc::downgrade(model))
    }
}
