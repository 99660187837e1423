//! What a run of consecutive objects' bakers asked for.

use std::collections::hash_map::Entry;
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use subscene_runtime::{Aabb, Entity, World};
use subscene_schema::blob::{BlobData, BlobType};
use subscene_schema::{Layout, Type};

use crate::declare::{Data, RustComponent};
use crate::log::{Need, Spot};
use crate::path::SourcePath;
use crate::read::Input;
use crate::transform_usage::TransformUsageFlags;
use crate::values::{IgnoredReferents, Layer, ObjectRef, Referents};

/// What an `Entity` stands for while bakers run.
#[derive(Clone, Copy, PartialEq)]
pub enum Target {
    Object(ObjectRef),
    /// A position in the batch's `templates`.
    Template(u32),
    /// Counts the batch's `Create` actions.
    Additional(u32),
}

impl Target {
    pub fn entity(self) -> Entity {
        match self {
            Self::Object(object) => Entity::new(object.0, 1),
            Self::Template(index) => Entity::new(index, 2),
            Self::Additional(index) => Entity::new(index, 3),
        }
    }

    pub fn of(entity: Entity) -> Option<Self> {
        match entity.version() {
            1 => Some(Self::Object(ObjectRef(entity.index()))),
            2 => Some(Self::Template(entity.index())),
            3 => Some(Self::Additional(entity.index())),
            _ => None,
        }
    }
}

/// Adds a managed value to an entity, with the entities in it mapped.
pub type AddManaged =
    dyn Fn(&mut World, Entity, &dyn Fn(Entity) -> Entity) -> Result<(), subscene_runtime::Error> + Send + Sync;

pub enum Action {
    Request {
        target: Target,
        flags: TransformUsageFlags,
    },
    /// Makes the next additional entity, for the run's object.
    Create,
    Add {
        target: Target,
        ty: u32,
        bytes: Range<usize>,
        enabled: bool,
    },
    /// Makes the `Add` that follows no reason to keep its entity.
    OnlyIfKept,
    /// Hangs an entity on an ancestor of its object.
    Carry {
        target: Target,
        carrier: ObjectRef,
        flags: TransformUsageFlags,
    },
    AddManaged {
        target: Target,
        ty: u32,
        add: Box<AddManaged>,
    },
    /// Looked at an object; at its transform, if `transform`.
    Read {
        object: ObjectRef,
        transform: bool,
    },
    /// Put an entity in a managed value.
    Refer(Target),
    Cover(Target, Aabb),
    /// For the run's object.
    KeepOutOfGrid,
    File(SourcePath, Input),
    Blob(u64),
    Template(u32),
    Need(Need),
}

/// One baker on one component of one object.
#[derive(Clone, Copy)]
pub struct Run {
    pub object: ObjectRef,
    /// A position in the tree's components.
    pub component: u32,
    /// A position among its entry's bakers, or `None` where the component is baked as it is written.
    pub baker: Option<u16>,
    /// Just past its last action.
    pub end: u32,
}

#[derive(Clone)]
pub enum BakedType {
    Declared(Arc<Layout>),
    Rust(RustComponent),
}

impl BakedType {
    pub fn layout(&self) -> Option<&Layout> {
        match self {
            Self::Declared(layout) => Some(layout),
            Self::Rust(rust) => rust.layout,
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Declared(layout) => layout.name(),
            Self::Rust(rust) => rust.spec.name,
        }
    }

    pub fn short_name(&self) -> &str {
        self.name().rsplit("::").next().unwrap_or_default()
    }
}

#[derive(Default)]
pub struct Batch<'s> {
    runs: Vec<Run>,
    actions: Vec<Action>,
    /// The components' values, with entities as [`Target`]s.
    pub bytes: Vec<u8>,
    pub types: Vec<BakedType>,
    pub blobs: HashMap<u64, Arc<BlobData>>,
    pub templates: Vec<SourcePath>,
    /// For each template, the first place that asks for it.
    pub template_spots: Vec<Spot<'s>>,
    pub additional: u32,
    blob_types: Vec<(Arc<Type>, Arc<BlobType>)>,
}

/// The outermost string in a component's layers that names this file.
pub fn string_naming<'s>(layers: &[Layer<'s>], path: &SourcePath) -> Option<Layer<'s>> {
    fn find<'s>(layer: Layer<'s>, path: &SourcePath) -> Option<Layer<'s>> {
        let is_it = layer.is_string() && layer.path().is_ok_and(|named| named == *path);
        if is_it { Some(layer) } else { layer.items().find_map(|item| find(item, path)) }
    }
    layers.iter().rev().find_map(|layer| find(*layer, path))
}

impl<'s> Batch<'s> {
    pub fn begin(&mut self, object: ObjectRef, component: u32, baker: Option<u16>) {
        self.runs.push(Run { object, component, baker, end: self.actions.len() as u32 });
    }

    #[inline]
    pub fn push(&mut self, action: Action) {
        self.additional += u32::from(matches!(action, Action::Create));
        self.actions.push(action);
        if let Some(run) = self.runs.last_mut() {
            run.end += 1;
        }
    }

    pub fn runs(&self) -> impl Iterator<Item = (&Run, &[Action])> {
        let mut start = 0;
        self.runs
            .iter()
            .map(move |run| (run, &self.actions[std::mem::replace(&mut start, run.end as usize)..run.end as usize]))
    }

    fn type_index(&mut self, is_it: impl Fn(&BakedType) -> bool, make: impl FnOnce() -> BakedType) -> u32 {
        self.types.iter().position(is_it).unwrap_or_else(|| {
            self.types.push(make());
            self.types.len() - 1
        }) as u32
    }

    pub fn rust_type(&mut self, rust: RustComponent) -> u32 {
        self.type_index(|ty| matches!(ty, BakedType::Rust(known) if known.id == rust.id), || BakedType::Rust(rust))
    }

    pub fn declared_type(&mut self, data: &Data<'_>) -> u32 {
        if let Some(rust) = data.rust {
            return self.rust_type(rust);
        }
        self.layout_type(&data.layout)
    }

    pub fn layout_type(&mut self, layout: &Arc<Layout>) -> u32 {
        let is_it = |ty: &BakedType| matches!(ty, BakedType::Declared(known) if Arc::ptr_eq(known, layout));
        self.type_index(is_it, || BakedType::Declared(layout.clone()))
    }

    /// Asks for a template, at the outermost string in a component's layers that names it.
    pub fn template_named_in(&mut self, layers: &[Layer<'s>], path: &SourcePath) -> Entity {
        let named = (!self.templates.contains(path)).then(|| string_naming(layers, path)).flatten();
        self.template(path.clone(), named.map_or(layers[layers.len() - 1].head(), Layer::spot))
    }

    pub fn keep_blob(&mut self, blob: &Arc<BlobData>) -> Result<(), String> {
        self.blob(*blob.hash(), &mut || Ok(blob.clone())).map(drop)
    }
}

impl<'s> Referents<'s> for Batch<'s> {
    fn object(&mut self, object: ObjectRef) -> Entity {
        self.push(Action::Request { target: Target::Object(object), flags: TransformUsageFlags::RENDERABLE });
        Target::Object(object).entity()
    }

    fn template(&mut self, path: SourcePath, at: Spot<'s>) -> Entity {
        let index = self.templates.iter().position(|known| *known == path).unwrap_or_else(|| {
            self.templates.push(path);
            self.template_spots.push(at);
            self.templates.len() - 1
        });
        self.push(Action::Template(index as u32));
        Target::Template(index as u32).entity()
    }

    fn blob_type(&mut self, ty: &Arc<Type>) -> Result<Arc<BlobType>, String> {
        if let Some((_, known)) = self.blob_types.iter().find(|(known, _)| Arc::ptr_eq(known, ty)) {
            return Ok(known.clone());
        }
        let made = IgnoredReferents::default().blob_type(ty)?;
        self.blob_types.push((ty.clone(), made.clone()));
        Ok(made)
    }

    fn blob(
        &mut self,
        hash: [u8; 32],
        make: &mut dyn FnMut() -> Result<Arc<BlobData>, String>,
    ) -> Result<Arc<BlobData>, String> {
        let id = BlobData::id_of(&hash);
        let kept = match self.blobs.entry(id) {
            Entry::Occupied(entry) => entry.get().clone(),
            Entry::Vacant(entry) => entry.insert(make()?).clone(),
        };
        if *kept.hash() != hash {
            return Err(kept.clash_with(&*make()?));
        }
        self.push(Action::Blob(id));
        Ok(kept)
    }
}
