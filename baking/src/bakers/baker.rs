//! [`Baker`]: a baker's whole view of the scene.

use std::ops::{Deref, DerefMut};

use glam::{DMat4, Mat4};
use subscene_runtime::transform::LocalTransform;
use subscene_runtime::{Aabb, AssetRef, Blob, Component, Entity, PrefabId, reflect};
use subscene_schema::blob::{BlobType, Writer};

use super::batch::string_naming;
use super::{Action, Batch, Stage, Target};
use crate::declare::{Authoring, Data, Entry, RustComponent};
use crate::diagnostic::{BakeError, Level, catch_panic};
use crate::expand::{NUMBERED, Object, Role};
use crate::log::{Log, Need};
use crate::reader::Reader;
use crate::transform_usage::{Outcome, TransformUsageFlags, Transforms};
use crate::values::{Context, Encoder, FileRef, Layer, Layers, ObjectRef, PrefabRef, Referents, deserialize};

/// It reads its authoring value from its context.
pub type BakeFn = dyn Fn(&mut Baker<'_, '_>) -> Result<(), BakeError> + Send + Sync;

/// What a baker works with. It dereferences to a [`Reader`], for files, blobs, shared work and warnings.
///
/// The entities that it gives out are placeholders, good only until the baker returns; put them in components.
pub struct Baker<'a, 's> {
    reader: Reader<'s>,
    pub(super) stage: Stage<'a, 's>,
    pub(super) context: Context<'a, 's>,
    pub(super) batch: &'a mut Batch<'s>,
    object: ObjectRef,
    pub(super) layers: &'a [Layer<'s>],
}

impl<'a, 's> Baker<'a, 's> {
    pub(super) fn run(
        stage: Stage<'a, 's>,
        name: &str,
        object: ObjectRef,
        layers: &'a [Layer<'s>],
        batch: &'a mut Batch<'s>,
        log: &'a mut Log<'s>,
        bake: impl FnOnce(&mut Baker<'a, 's>) -> Result<(), BakeError>,
    ) {
        let reader = Reader::new(stage.environment);
        let context = stage.context(object, log);
        let mut baker = Baker { reader, stage, context, batch, object, layers };
        let outcome = catch_panic(|| format!("the baker `{name}`"), || bake(&mut baker));
        let Baker { reader, mut context, batch, .. } = baker;
        let record = reader.finish(&mut context, layers, stage.tree.layers(&stage.tree.object(object).layers));
        let kept = record.blobs.iter().try_for_each(|blob| batch.keep_blob(blob));
        if let Err(error) = outcome.and(kept.map_err(BakeError::from)) {
            context.report(Level::Error, error, layers);
        }
        for (path, at) in context.templates.drain(..) {
            batch.template(path, at);
        }
        for path in &record.templates {
            batch.template_named_in(layers, path);
        }
        for object in context.objects.iter() {
            batch.push(Action::Read { object: *object, transform: false });
        }
    }

    pub(crate) fn own_value<T: Authoring>(&mut self) -> Result<T, BakeError> {
        self.get(self.object)?.ok_or_else(|| BakeError::elsewhere(Vec::new()))
    }

    fn look(&mut self, object: ObjectRef, transform: bool) -> &'a Object<'s> {
        if transform || object != self.object {
            self.batch.push(Action::Read { object, transform });
        }
        self.stage.tree.object(object)
    }

    /// The object being baked.
    pub fn object(&self) -> ObjectRef {
        self.object
    }

    /// An object's name.
    pub fn name(&mut self, object: ObjectRef) -> &'a str {
        let named = self.look(object, false);
        if named.role != Role::Inner && named.number().is_some() {
            self.context.log.needs.push(Need::Everything(NUMBERED));
        }
        &named.name
    }

    /// An object's path.
    pub fn path(&mut self, object: ObjectRef) -> String {
        for above in self.stage.tree.lineage(object) {
            self.name(above);
        }
        self.stage.tree.path(object)
    }

    /// An object's parent.
    pub fn parent(&mut self, object: ObjectRef) -> Option<ObjectRef> {
        self.look(object, false).parent
    }

    /// An object's children, in order.
    pub fn children(&mut self, object: ObjectRef) -> impl Iterator<Item = ObjectRef> + use<'a, 's> {
        if self.look(object, false).role.is_branch() {
            self.context.log.needs.push(Need::Children(object.0));
        }
        self.stage.tree.children(Some(object))
    }

    /// Whether an object is static, itself or through an ancestor.
    pub fn is_static(&mut self, object: ObjectRef) -> bool {
        self.look(object, false).is_static
    }

    /// Whether an object is part of a prefab's template, which the game copies. Its topmost ancestor is then the template's root.
    pub fn is_in_template(&mut self, object: ObjectRef) -> bool {
        self.look(object, false).in_template
    }

    /// Whether an object and all its ancestors are active.
    pub fn is_active(&mut self, object: ObjectRef) -> bool {
        !self.look(object, false).is_inactive
    }

    /// Whether an object is a model's root or one of its nodes, or otherwise comes from an importer.
    pub fn is_imported(&mut self, object: ObjectRef) -> bool {
        let layers = self.stage.tree.layers(&self.look(object, false).layers);
        // A node that only places a prefab is whatever that prefab is.
        layers.iter().any(|layer| layer.syntax.document.is_imported() && layer.field("prefab").is_none())
    }

    /// The file that an object was imported from, and its position in that file's [`Model::nodes`](crate::Model::nodes).
    pub fn model_node(&mut self, object: ObjectRef) -> Option<(FileRef, usize)> {
        self.look(object, false);
        let written = self.stage.tree.field(object, &["model_node"])?;
        let node = written.integer((0, u32::MAX.into())).ok()?;
        Some((FileRef(written.syntax.document.path.clone()), node as usize))
    }

    /// From an object's space to its parent's.
    pub fn local_matrix(&mut self, object: ObjectRef) -> Mat4 {
        DMat4::from(self.look(object, true).pose.matrix()).as_mat4()
    }

    /// From an object's space to the world's.
    pub fn world_matrix(&mut self, object: ObjectRef) -> Mat4 {
        DMat4::from(self.look(object, true).world).as_mat4()
    }

    /// The `LocalTransform` that an object has if it is `DYNAMIC` and in `WORLD_SPACE`.
    pub fn world_transform(&mut self, object: ObjectRef) -> LocalTransform {
        let Object { world, pose, parent, .. } = self.look(object, true);
        let transforms =
            Transforms::of(world, pose, parent.is_some(), false, Outcome::Moving, TransformUsageFlags::DYNAMIC);
        transforms.local.unwrap_or_default()
    }

    fn authored(&mut self, object: ObjectRef, name: &str) -> Option<(&'s Entry<'s>, &'a [Layer<'s>])> {
        self.look(object, false);
        let tree = self.stage.tree;
        let entry = self.stage.catalog.named(name)?;
        let authored = tree.components(object).iter().find(|authored| authored.entry == entry)?;
        Some((self.stage.catalog.entry(entry), tree.layers(&authored.layers)))
    }

    /// Whether an object has the component of this full name. It needs no Rust type, so it can ask about another plugin's.
    pub fn has(&mut self, object: ObjectRef, name: &str) -> bool {
        self.authored(object, name).is_some()
    }

    /// An object's authoring component `T`, with overrides applied.
    pub fn get<T: Authoring>(&mut self, object: ObjectRef) -> Result<Option<T>, BakeError> {
        let Some((entry, layers)) = self.authored(object, T::NAME) else { return Ok(None) };
        let default = entry.data.as_ref().and_then(Data::default_layer);
        let layers: Layers<'s> = default.into_iter().chain(layers.iter().copied()).collect();
        self.context.owner = Some(object);
        deserialize(&mut self.context, &layers).map(Some).ok_or_else(|| BakeError::elsewhere(Vec::new()))
    }

    /// An object's declared or registered component `T`, as it will be baked.
    pub fn get_component<T: Component>(&mut self, object: ObjectRef) -> Result<Option<T>, BakeError> {
        let Some((Entry { data: Some(data), .. }, layers)) = self.authored(object, T::SPEC.name) else {
            return Ok(None);
        };
        let mismatch = |error| format!("`{}` differs from its declaration: {error}", T::SPEC.name);
        T::layout().map_or(Ok(()), |layout| layout.matches(&data.layout)).map_err(mismatch)?;
        let mut bytes = Vec::new();
        self.context.owner = Some(object);
        data.encode(layers, &mut self.context, self.batch, &mut Writer::new(0), &mut bytes);
        Ok(Some(reflect::from_bytes(&bytes)?))
    }

    /// The entity of the object being baked, with `flags` requested on it.
    pub fn entity(&mut self, flags: TransformUsageFlags) -> Entity {
        self.entity_of(self.object, flags)
    }

    /// Any object's entity, with `flags` requested on it.
    pub fn entity_of(&mut self, object: ObjectRef, flags: TransformUsageFlags) -> Entity {
        self.batch.push(Action::Request { target: Target::Object(object), flags });
        Target::Object(object).entity()
    }

    /// An additional entity. It counts as a child of the object being baked, and its path is that object's plus `+1`.
    /// It is destroyed, deactivated and copied with that object's entity.
    pub fn create_entity(&mut self, flags: TransformUsageFlags) -> Entity {
        let target = Target::Additional(self.batch.additional);
        self.batch.push(Action::Create);
        self.batch.push(Action::Request { target, flags });
        target.entity()
    }

    /// An additional entity that stands where `ancestor` does, and counts as that one's child. It is otherwise like any other.
    pub fn create_entity_on(&mut self, ancestor: ObjectRef, flags: TransformUsageFlags) -> Result<Entity, BakeError> {
        self.check_is_below(self.object, ancestor)?;
        let target = Target::Additional(self.batch.additional);
        self.batch.push(Action::Create);
        self.batch.push(Action::Request { target, flags });
        self.batch.push(Action::Carry { target, carrier: ancestor, flags });
        Ok(target.entity())
    }

    /// Says that `ancestor` stands in for an object, as a character does for its joints.
    ///
    /// What its importer requested no longer counts, so the object is kept only if something else needs it. Then it has a place,
    /// and `flags`. It counts as a child of `ancestor`, so the objects between the two are not kept for its sake.
    pub fn pack(
        &mut self,
        object: ObjectRef,
        ancestor: ObjectRef,
        flags: TransformUsageFlags,
    ) -> Result<(), BakeError> {
        self.check_is_below(object, ancestor)?;
        self.batch.push(Action::Carry { target: Target::Object(object), carrier: ancestor, flags });
        Ok(())
    }

    fn check_is_below(&self, object: ObjectRef, ancestor: ObjectRef) -> Result<(), BakeError> {
        if (ancestor.0 + 1..self.stage.tree.object(ancestor).end).contains(&object.0) {
            Ok(())
        } else {
            Err("an entity is hung on an object that is not above it".into())
        }
    }

    /// Adds a component to an object's entity, if anything else needs that entity.
    pub fn add_if_kept<T: Component + Clone>(&mut self, object: ObjectRef, component: T) -> Result<(), BakeError> {
        if T::layout().is_none() {
            return Err(format!("`{}` is a managed component, so it needs `add`", T::SPEC.name).into());
        }
        self.batch.push(Action::OnlyIfKept);
        self.add(Target::Object(object).entity(), component)
    }

    /// The root of a prefab's template, which is baked once into this scene.
    pub fn prefab(&mut self, prefab: &PrefabRef) -> Entity {
        self.batch.template_named_in(self.layers, &prefab.0)
    }

    /// The same template, as an id that a blob can hold.
    pub fn prefab_id(&mut self, prefab: &PrefabRef) -> PrefabId {
        self.prefab(prefab);
        PrefabId::of(prefab.0.as_str())
    }

    /// Bakes a RON file as a named asset, or any file as one of `FileBytes`. Faults in the file are reported at their own places.
    pub fn asset<T: Blob>(&mut self, file: &FileRef) -> Result<AssetRef<T>, BakeError> {
        let ty = BlobType::of::<T>().map_err(|error| format!("cannot make the asset: {error}"))?;
        let at = string_naming(self.layers, &file.0).unwrap_or(self.layers[self.layers.len() - 1]);
        let mut encoder = Encoder::new(&mut self.context, self.batch);
        let bits = encoder.name_asset(&file.0, ty, at);
        encoder.build_assets();
        self.context.log.ok(bits).map(AssetRef::from_bits).ok_or_else(|| BakeError::elsewhere(Vec::new()))
    }

    /// Makes the bounds of an entity's section cover this box in world space too: all that a lamp lights, say.
    pub fn cover(&mut self, entity: Entity, aabb: Aabb) -> Result<(), BakeError> {
        let target = Target::of(entity).ok_or("`cover` is called on an entity that this baker was not given")?;
        self.batch.push(Action::Cover(target, aabb));
        Ok(())
    }

    /// Keeps the object being baked in section 0, where a `grid` would have put it in a cell. It is for what matters from
    /// anywhere, as a sun does. A linked group stays there whole, and a `section` that is written still counts.
    pub fn keep_out_of_grid(&mut self) {
        self.batch.push(Action::KeepOutOfGrid);
    }

    /// Adds a component of any kind that can be baked, or a `baking_only` one.
    pub fn add<T: Component + Clone>(&mut self, entity: Entity, component: T) -> Result<(), BakeError> {
        self.add_switched(entity, component, true)
    }

    /// Adds an enableable component, switched off.
    pub fn add_disabled<T: Component + Clone>(&mut self, entity: Entity, component: T) -> Result<(), BakeError> {
        const { assert!(T::SPEC.enableable, "the component needs `#[component(enableable)]`") };
        self.add_switched(entity, component, false)
    }

    fn add_switched<T: Component + Clone>(
        &mut self,
        entity: Entity,
        component: T,
        enabled: bool,
    ) -> Result<(), BakeError> {
        let name = T::SPEC.name;
        let target = Target::of(entity)
            .ok_or_else(|| format!("`{name}` is added to an entity that this baker was not given"))?;
        if !T::SPEC.baking_only && (T::SPEC.cleanup || T::layout().is_none()) {
            let error = BakeError::new(format!("`{name}` is a managed or cleanup component, so it cannot be baked"));
            return Err(error.help("if only baking systems need it, mark it `#[component(baking_only)]`"));
        }
        let ty = self.batch.rust_type(RustComponent::of::<T>());
        let start = self.batch.bytes.len();
        if T::layout().is_some() {
            reflect::append_bytes(&component, &mut self.batch.bytes);
            self.batch.push(Action::Add { target, ty, bytes: start..self.batch.bytes.len(), enabled });
            return Ok(());
        }
        let visit_entities = T::abilities().visit_entities.unwrap_or(|_, _| ());
        visit_entities(&mut component.clone(), &mut |entity| {
            if let Some(target) = Target::of(*entity) {
                self.batch.push(Action::Refer(target));
            }
        });
        let add = move |world: &mut subscene_runtime::World, entity, map: &dyn Fn(Entity) -> Entity| {
            let mut value = component.clone();
            visit_entities(&mut value, &mut |entity| *entity = map(*entity));
            world.add(entity, value)
        };
        self.batch.push(Action::AddManaged { target, ty, add: Box::new(add) });
        Ok(())
    }
}

impl<'s> Deref for Baker<'_, 's> {
    type Target = Reader<'s>;

    fn deref(&self) -> &Reader<'s> {
        &self.reader
    }
}

impl DerefMut for Baker<'_, '_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.reader
    }
}
