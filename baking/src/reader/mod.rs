//! [`Reader`]: what all of a plugin's code can do, with every read recorded.

mod model;
mod process;
mod settings;

use std::any::{Any, TypeId};
use std::collections::BTreeSet;
use std::hash::Hash;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use foldhash::HashMap;
use serde::de::DeserializeOwned;
use subscene_schema::blob::BlobData;
use subscene_schema::{Blob, BlobRef};

pub(crate) use model::ModelReader;
pub use model::{
    MeshName, Model, ModelClip, ModelCurve, ModelImage, ModelInfluences, ModelInterpolation, ModelMaterial, ModelMorph,
    ModelNode, ModelPart, ModelProperty, ModelSampler, ModelSkin, ModelSpecularGlossiness, ModelTexture,
    ModelTextureSlot, ModelTopology, ModelWrap,
};
pub use process::AssetSource;
pub use settings::Target;
pub(crate) use settings::{AssetSettings, PathPattern, Rule};

use crate::assets::Assets;
use crate::diagnostic::{BakeError, Level, catch_panic, function_name};
use crate::limits;
use crate::log::{Log, Scopes};
use crate::path::SourcePath;
use crate::read::{Inputs, Sources, Store, Unreadable};
use crate::values::{Context, FileRef, Layer, deserialize};

const MEMO_DEPTH: usize = 64;

/// What every [`Reader`] of one bake shares.
#[derive(Clone, Copy)]
pub(crate) struct Environment<'p> {
    pub sources: Sources<'p>,
    pub memos: &'p Memos,
    /// In the order of registering.
    pub model_readers: &'p [&'p ModelReader],
    pub assets: &'p Assets<'p>,
    pub settings: &'p AssetSettings<'p>,
}

impl Environment<'_> {
    /// Runs `work`, and then drops the bytes of the files that it has read. It is for models, which are large, and read once.
    pub fn forgetful<T>(&self, work: impl for<'e> FnOnce(&'e Environment<'e>) -> T) -> T {
        let store = Store::default();
        let result = work(&Environment { sources: Sources { store: &store, ..self.sources }, ..*self });
        self.sources.store.inputs().append(&store.inputs());
        result
    }
}

/// Reads files, builds blobs, shares work and warns. Bakers, generators and importers each have one.
pub struct Reader<'s> {
    pub(crate) environment: &'s Environment<'s>,
    pub(crate) record: Record,
    /// How many memoised functions are running, one within another.
    memo_depth: usize,
}

/// What a [`Reader`] was used for.
#[derive(Clone, Default)]
pub(crate) struct Record {
    pub inputs: Inputs,
    pub blobs: Vec<Arc<BlobData>>,
    /// The prefabs that files which it read as RON name by a `PrefabId`.
    pub templates: Vec<SourcePath>,
    pub warnings: Vec<BakeError>,
}

impl Record {
    fn append(&mut self, other: &Self) {
        self.inputs.append(&other.inputs);
        self.blobs.extend_from_slice(&other.blobs);
        self.templates.extend_from_slice(&other.templates);
        self.warnings.extend_from_slice(&other.warnings);
    }
}

#[derive(Default)]
pub(crate) struct Memos {
    /// For each function, a map from its keys to a [`Memo`].
    tables: Mutex<HashMap<TypeId, Box<dyn MemoTable>>>,
    recent_models: model::Recent,
}

trait MemoTable: Any + Send {
    fn forget(&mut self, changed: &BTreeSet<SourcePath>);
}

impl<K: Send + 'static, V: Send + Sync + 'static> MemoTable for HashMap<K, Memo<V>> {
    fn forget(&mut self, changed: &BTreeSet<SourcePath>) {
        self.retain(|_, memo| memo.get().is_some_and(|(_, record)| !record.inputs.has_any_of(changed)));
    }
}

impl Memos {
    /// Forgets each result that was made from one of these files.
    pub fn forget(&mut self, changed: &BTreeSet<SourcePath>) {
        for table in self.tables.get_mut().unwrap_or_else(PoisonError::into_inner).values_mut() {
            table.forget(changed);
        }
    }
}

type Memo<V> = Arc<OnceLock<(Result<Arc<V>, BakeError>, Record)>>;

/// Runs work that others may be blocked on. If it ran on a rayon thread and used rayon itself, that thread could pick
/// up one of those others meanwhile, and wait for itself.
pub(crate) fn isolated<T: Send>(work: impl FnOnce() -> Result<T, BakeError> + Send) -> Result<T, BakeError> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(limits::STACK_BYTES).spawn_scoped(scope, work)?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn cannot_read(file: &FileRef, cause: Unreadable) -> BakeError {
    let mut error = BakeError::new(cause.message);
    error.0.file = Some(file.0.clone());
    error.0.help = cause.help;
    error
}

impl<'s> Reader<'s> {
    pub(crate) fn new(environment: &'s Environment<'s>) -> Self {
        Self { environment, record: Record::default(), memo_depth: 0 }
    }

    pub(crate) fn into_record(self) -> Record {
        self.record
    }

    /// Logs the reads and the warnings, as being about the value that `layers` make.
    /// `object` has the layers of the object that the value is on, where those are known.
    pub(crate) fn finish(self, context: &mut Context<'_, 's>, layers: &[Layer<'s>], object: &[Layer<'s>]) -> Record {
        context.log.inputs.append(&self.record.inputs);
        for warning in self.record.warnings.iter() {
            // What is wrong with a model is said once for its prefab, and not again for each of its nodes.
            let mut documents = layers.iter().chain(object).map(|layer| layer.syntax.document);
            if !documents.any(|from| from.has_told_of_model && warning.0.model.as_ref() == Some(&from.path)) {
                context.report(Level::Warning, warning.clone(), layers);
            }
        }
        self.record
    }

    /// A file's bytes. However many ask, it is read once in a bake.
    pub fn read(&mut self, file: &FileRef) -> Result<&'s [u8], BakeError> {
        self.environment.sources.bytes(&file.0, &mut self.record.inputs).map_err(|cause| cannot_read(file, cause))
    }

    /// A RON file as a `T`. Its errors point into that file.
    pub fn read_ron<T: DeserializeOwned>(&mut self, file: &FileRef) -> Result<T, BakeError> {
        let parsed = self.environment.sources.ron(&file.0, &mut self.record.inputs);
        let parsed = parsed.map_err(|cause| cannot_read(file, cause))?;
        let document = parsed.document.as_ref().ok_or_else(|| BakeError::elsewhere(parsed.diagnostics.clone()))?;
        let mut log = Log::default();
        let mut context = Context::new(&self.environment.sources, &mut log);
        let value = deserialize(&mut context, &[Layer::root_of(document)]);
        self.record.templates.extend(context.templates.into_iter().map(|(path, _)| path));
        let (diagnostics, inputs) = log.finish(&Scopes::default());
        self.record.inputs.append(&inputs);
        value.ok_or_else(|| BakeError::elsewhere(diagnostics))
    }

    /// Whether a file exists. If that changes, the scene is baked again.
    pub fn exists(&mut self, file: &FileRef) -> bool {
        self.environment.sources.check_exists(&file.0, &mut self.record.inputs).is_ok()
    }

    /// Stores a value as a blob. Equal blobs are stored once, and one that no component refers to is left out.
    ///
    /// A blob that a generator or an importer builds is there for the scene's bakers: hand them its reference's bits.
    pub fn blob<T: Blob>(&mut self, value: &T) -> Result<BlobRef<T>, BakeError> {
        let blob = BlobData::of(value).map_err(|error| format!("cannot make the blob: {error}"))?;
        let reference = BlobRef::from_bits(blob.id());
        self.record.blobs.push(Arc::new(blob));
        Ok(reference)
    }

    /// Warns, at the component or at the field given with [`BakeError::at`].
    pub fn warn(&mut self, warning: impl Into<BakeError>) {
        self.record.warnings.push(warning.into());
    }

    /// The same as [`memo`](Self::memo) for a function that uses none itself, and so can be shared by callers at any depth.
    fn leaf_memo<K, V, F>(&mut self, key: K, function: F) -> Result<Arc<V>, BakeError>
    where
        K: Hash + Eq + Clone + Send + Sync + 'static,
        V: Send + Sync + 'static,
        F: Fn(&K, &mut Reader<'_>) -> Result<V, BakeError> + Send + Sync + 'static,
    {
        let depth = self.memo_depth;
        self.memo_depth = depth.max(MEMO_DEPTH - 1);
        let result = self.memo(key, function);
        self.memo_depth = depth;
        result
    }

    /// Computes `function(key)` once in a bake, however many objects and scenes ask. What it reads, the blobs that it
    /// builds and its warnings count for every caller. It may capture nothing, or the key would not decide its result.
    pub fn memo<K, V, F>(&mut self, key: K, function: F) -> Result<Arc<V>, BakeError>
    where
        K: Hash + Eq + Clone + Send + Sync + 'static,
        V: Send + Sync + 'static,
        F: Fn(&K, &mut Reader<'_>) -> Result<V, BakeError> + Send + Sync + 'static,
    {
        const { assert!(size_of::<F>() == 0, "a memoised function may capture nothing; put what it needs in the key") };
        if self.memo_depth >= MEMO_DEPTH {
            return Err(format!(
                "memoised functions call each other more than {MEMO_DEPTH} deep, or a model's reader calls one"
            )
            .into());
        }
        let memo = {
            let mut all = self.environment.memos.tables.lock().unwrap_or_else(PoisonError::into_inner);
            // The depth is part of the key so that a function which asks for itself hits the limit, not its own lock.
            let by_key: &mut dyn Any = &mut **all
                .entry(TypeId::of::<(F, K, V)>())
                .or_insert_with(|| Box::new(HashMap::<(K, usize), Memo<V>>::default()));
            let by_key: &mut HashMap<(K, usize), Memo<V>> = by_key.downcast_mut().expect("it is keyed by these types");
            by_key.entry((key.clone(), self.memo_depth)).or_default().clone()
        };
        let (result, record) = memo.get_or_init(|| {
            let mut reader = Reader { memo_depth: self.memo_depth + 1, ..Reader::new(self.environment) };
            let who = || format!("the memoised function `{}`", function_name::<F>());
            (isolated(|| catch_panic(who, || function(&key, &mut reader))).map(Arc::new), reader.record)
        });
        self.record.append(record);
        result.clone()
    }
}
