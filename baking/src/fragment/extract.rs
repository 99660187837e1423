//! From an assembled world to a fragment.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use foldhash::HashMap;
use smallvec::SmallVec;
use subscene_runtime::reflect::{ComponentId, ComponentView};
use subscene_runtime::{Component, Entity, LinkedEntityGroup, World};
use subscene_schema::{Layout, names};

use super::{Column, Fragment, Item, Naming, Reference, RowType, RowTypes};
use crate::assemble::{Assembled, BakingOnly, Extent, Section};
use crate::expand::Role;
use crate::log::{Log, Problem};
use crate::values::ObjectRef;

pub struct Extracted {
    pub fragment: Fragment,
    /// The item of each object, and last, where those end. The entities that baking systems made follow.
    first_items: Vec<u32>,
}

impl Extracted {
    /// The items of these objects and of their additional entities.
    pub fn items_of(&self, objects: Range<usize>) -> Range<u32> {
        self.first_items[objects.start]..self.first_items[objects.end]
    }

    pub fn made_by_systems(&self) -> Range<u32> {
        self.first_items[self.first_items.len() - 1]..self.fragment.items.len() as u32
    }
}

/// How to make a row from the components that an entity has in the world.
struct Recipe {
    number: u32,
    row_type: Arc<RowType>,
    /// Each column that takes room in the row, and the position of its component among the entity's.
    sources: Vec<(usize, usize)>,
    has_extent: bool,
    /// By the shared and chunk values, end to end.
    classes: HashMap<UniformValues, u32>,
}

type UniformValues = SmallVec<[u8; 32]>;

/// What an item is made from.
#[derive(Clone, Copy)]
struct Source {
    /// Those that baking systems made come after the last.
    slot: usize,
    /// Null unless it is written.
    entity: Entity,
}

struct Extractor<'a, 's> {
    scene: &'a Assembled<'a, 's>,
    world: &'a World,
    row_types: &'a RowTypes,
    /// By an entity's index in the world: that entity and its item, if it is written.
    items: Vec<(Entity, u32)>,
    fragment: Fragment,
}

type Views<'w> = SmallVec<[ComponentView<'w>; 16]>;
type Recipes = HashMap<SmallVec<[ComponentId; 16]>, Recipe>;

fn is_written(world: &World, entity: Entity) -> bool {
    world.is_alive(entity) && !world.has::<BakingOnly>(entity)
}

/// The source of each item, and the first item of each object.
fn list_sources(scene: &Assembled<'_, '_>) -> (Vec<Source>, Vec<u32>) {
    let assembly = &scene.assembly;
    let world = &assembly.world;
    let mut sources = Vec::with_capacity(assembly.slots.len());
    let mut first_items = Vec::with_capacity(assembly.slots.objects + 1);
    for object in 0..assembly.slots.objects {
        first_items.push(sources.len() as u32);
        for slot in [object].into_iter().chain(assembly.slots.additional_of(object..object + 1)) {
            let entity = Some(assembly.entities[slot]).filter(|entity| is_written(world, *entity));
            sources.push(Source { slot, entity: entity.unwrap_or(Entity::NULL) });
        }
    }
    first_items.push(sources.len() as u32);

    let baked = assembly.entities.iter().filter(|entity| world.is_alive(**entity));
    if baked.clone().count() < world.len() {
        let baked: foldhash::HashSet<Entity> = baked.copied().collect();
        let mut made: Vec<_> = world.entities().filter(|made| world.is_alive(*made) && !baked.contains(made)).collect();
        made.sort_unstable();
        for (entity, slot) in made.into_iter().zip(assembly.slots.len()..) {
            if is_written(world, entity) {
                sources.push(Source { slot, entity });
            }
        }
    }
    (sources, first_items)
}

/// The fragment is of no use if the log has gained errors.
pub fn extract<'s>(scene: &Assembled<'_, 's>, row_types: &RowTypes, log: &mut Log<'s>) -> Extracted {
    static IDENTITIES: AtomicU64 = AtomicU64::new(0);
    let (sources, first_items) = list_sources(scene);
    let mut items = Vec::new();
    for (Source { entity, .. }, item) in sources.iter().zip(0..).filter(|(source, _)| !source.entity.is_null()) {
        let index = entity.index() as usize;
        items.resize(items.len().max(index + 1), (Entity::NULL, 0));
        items[index] = (*entity, item);
    }
    let fragment = Fragment {
        items: Vec::with_capacity(sources.len()),
        // A guess, so that it is seldom moved.
        bytes: Vec::with_capacity(192 * sources.len()),
        first_identity: IDENTITIES.fetch_add(sources.len() as u64, Ordering::Relaxed),
        grid: scene.stage.tree.grid.map(|grid| grid.cells),
        ..Fragment::default()
    };
    let mut extractor = Extractor { scene, world: &scene.assembly.world, row_types, items, fragment };
    let mut recipes = Recipes::default();
    for source in sources {
        let mut item = extractor.name(source, &first_items);
        if !source.entity.is_null() {
            log.ok(extractor.row(source, &mut item, &mut recipes));
        }
        extractor.fragment.items.push(item);
    }

    let mut extracted = Extracted { fragment: extractor.fragment, first_items };
    extracted.fragment.bytes.shrink_to_fit();
    let tree = scene.stage.tree;
    for (path, root) in &tree.templates {
        let items = extracted.items_of(root.index()..tree.object(*root).end as usize);
        extracted.fragment.templates.push((path.clone(), items));
    }
    extracted
}

impl<'a, 's> Extractor<'a, 's> {
    fn error(&self, source: Source, message: String) -> Problem<'s> {
        let is_baked = source.slot < self.scene.assembly.slots.len();
        if is_baked { self.scene.spot(source.slot) } else { self.scene.start }.error(message)
    }

    /// The object above an item in its path.
    fn parent(&self, source: Source) -> Option<usize> {
        let slots = &self.scene.assembly.slots;
        (source.slot < slots.len()).then(|| slots.parent(self.scene.stage.tree, source.slot))?
    }

    /// Starts an item.
    fn name(&mut self, source: Source, first_items: &[u32]) -> Item {
        let slots = &self.scene.assembly.slots;
        let start = self.fragment.bytes.len();
        let mut named = |name: &str| {
            self.fragment.bytes.extend_from_slice(name.as_bytes());
            Naming::Named(name.len() as u32)
        };
        let naming = match self.scene.stage.tree.objects.get(source.slot) {
            Some(object) => match object.number() {
                None => named(&object.name),
                Some(number) if object.role == Role::Inner => Naming::Numbered(number),
                Some(_) => Naming::Counted,
            },
            None => match slots.additional.get(source.slot - slots.objects) {
                Some((_, number)) => named(&names::additional("", *number)),
                None => named(&names::made_by_system((source.slot - slots.len()) as u32 + 1)),
            },
        };
        let depth = self.parent(source).map_or(0, |parent| self.fragment.items[first_items[parent] as usize].depth + 1);
        Item { start, naming, class: None, section: 0, depth, has_extent: false }
    }

    fn recipe(&self, source: Source, views: &[ComponentView<'a>]) -> Result<Recipe, Problem<'s>> {
        let mut layouts = Vec::new();
        for view in views.iter().filter(|view| !view.spec().is_some_and(|spec| spec.baking_only || spec.cleanup)) {
            let Some(layout) = view.layout() else {
                let message = format!("a baking system adds `{}`, which is managed and cannot be baked", view.name());
                return Err(self.error(source, message).help("mark it `#[component(baking_only)]`"));
            };
            // A declaration and a baker's type can be one component with different aliases, and either may have come first.
            let catalog = self.scene.stage.catalog;
            let listed = catalog.named(view.name()).and_then(|entry| catalog.entry(entry).data.as_ref());
            let listed = listed.map(|data| &data.layout);
            let same = listed.filter(|listed| listed.name() == layout.name() && listed.matches(layout).is_ok());
            layouts.push(same.unwrap_or(layout).clone());
        }
        let interned = self.row_types.intern(layouts, &self.scene.stage.catalog.left_out);
        let (number, row_type) = interned.ok_or_else(|| self.error(source, "two components have one name".into()))?;
        let mut sources = Vec::new();
        for (position, column) in row_type.columns.iter().enumerate().filter(|(_, column)| !column.is_computed) {
            sources.extend(views.iter().position(|view| view.name() == column.layout.name()).map(|at| (position, at)));
        }
        let has_extent = self.world.has::<Extent>(source.entity);
        Ok(Recipe { number, row_type, sources, has_extent, classes: HashMap::default() })
    }

    fn row(&mut self, source: Source, item: &mut Item, recipes: &mut Recipes) -> Result<(), Problem<'s>> {
        let mut views = Views::new();
        let mut ids = SmallVec::new();
        for view in self.world.components(source.entity).into_iter().flatten() {
            ids.push(view.id());
            views.push(view);
        }
        let recipe = match recipes.entry(ids) {
            std::collections::hash_map::Entry::Occupied(known) => known.into_mut(),
            std::collections::hash_map::Entry::Vacant(new) => new.insert(self.recipe(source, &views)?),
        };
        item.section = self.section(source);
        item.has_extent = recipe.has_extent;

        let start = self.fragment.bytes.len();
        let columns = recipe.sources.iter().map(|&(column, view)| (&recipe.row_type.columns[column], &views[view]));
        let mut has_buffers = false;
        for (column, view) in columns.clone() {
            if column.is_buffer() {
                has_buffers = true;
                self.fragment.bytes.resize(start + column.offset + column.width, 0);
            } else {
                self.append_value(source, view, &column.layout)?;
            }
            if column.layout.is_enableable() {
                self.fragment.bytes.push(view.is_enabled().into());
            }
        }
        if recipe.has_extent {
            let aabb = self.world.get::<Extent>(source.entity).copied().unwrap_or_default().aabb;
            self.fragment.bytes.extend_from_slice(bytemuck::bytes_of(&[aabb.min, aabb.max]));
        }
        if has_buffers {
            for (column, view) in columns.filter(|(column, _)| column.is_buffer()) {
                self.append_buffer(source, view, column, start)?;
            }
        }
        item.class = Some(self.class(source, item, recipe));
        Ok(())
    }

    fn class(&mut self, source: Source, item: &Item, recipe: &mut Recipe) -> u32 {
        let row = self.fragment.row(item);
        let mut values = UniformValues::new();
        for column in recipe.row_type.uniform_columns() {
            values.extend_from_slice(row.value(column));
            // A reference to the parent is spelt alike whichever that is.
            if column.layout.has_entities() {
                values.extend(self.parent(source).unwrap_or(usize::MAX).to_le_bytes());
            }
        }
        *recipe.classes.entry(values).or_insert_with(|| {
            self.fragment.classes.push(recipe.number);
            self.fragment.classes.len() as u32 - 1
        })
    }

    fn section(&self, source: Source) -> u32 {
        let slots = &self.scene.assembly.slots;
        let owner: Option<ObjectRef> = (source.slot < slots.len()).then(|| slots.owner(source.slot));
        if owner.is_some_and(|owner| self.scene.stage.tree.object(owner).in_template) {
            return 0;
        }
        self.world.get::<Section>(source.entity).map_or(0, |section| section.number.min(u32::MAX - 1))
    }

    fn append_buffer(
        &mut self,
        source: Source,
        view: &ComponentView<'a>,
        column: &Column,
        row_start: usize,
    ) -> Result<(), Problem<'s>> {
        let start = self.fragment.bytes.len();
        self.append_value(source, view, &column.layout)?;
        let bytes = &mut self.fragment.bytes;
        let (Ok(offset), Ok(len)) = (u32::try_from(start - row_start), u32::try_from(bytes.len() - start)) else {
            return Err(self.error(source, "its buffers take more than the limit of 4 GiB".into()));
        };
        bytes[row_start + column.offset..][..column.width].copy_from_slice(bytemuck::bytes_of(&[offset, len]));
        Ok(())
    }

    #[inline]
    fn append_value(&mut self, source: Source, view: &ComponentView<'a>, layout: &Layout) -> Result<(), Problem<'s>> {
        let start = self.fragment.bytes.len();
        view.append_bytes(&mut self.fragment.bytes);
        if layout.has_entities() {
            self.convert_references(source, layout, start)?;
        }
        if layout.has_blobs() {
            self.keep_blobs(source, layout, start)?;
        }
        Ok(())
    }

    /// Turns each entity in the value at `start` into a [`Reference`].
    fn convert_references(&mut self, source: Source, layout: &Layout, start: usize) -> Result<(), Problem<'s>> {
        let branch = self.parent(source).filter(|parent| self.scene.stage.tree.objects[*parent].role.is_branch());
        let branch = branch.map(|parent| self.scene.assembly.entities[parent]);
        let item_of = |entity: Entity| {
            let (known, item) = *self.items.get(entity.index() as usize)?;
            (known == entity && !entity.is_null()).then_some(item)
        };
        let bytes = &mut self.fragment.bytes;
        // A group does not mind that some of its members are left out.
        if layout.name() == LinkedEntityGroup::SPEC.name {
            for member in bytes.split_off(start).as_chunks().0 {
                let entity = Entity::from_bits(u64::from_le_bytes(*member));
                if entity.is_null() || item_of(entity).is_some() {
                    bytes.extend_from_slice(member);
                }
            }
        }
        let mut is_dangling = false;
        for element in bytes[start..].chunks_exact_mut(layout.size()) {
            layout.map_entities(element, |entity| match item_of(entity) {
                Some(_) if Some(entity) == branch => Reference::Parent.to_entity(),
                Some(item) => Reference::Item(item).to_entity(),
                None => {
                    is_dangling |= !entity.is_null();
                    Entity::NULL
                }
            });
        }
        if is_dangling {
            let message = format!("its `{}` refers to an entity that is not baked", layout.short_name());
            return Err(self
                .error(source, message)
                .help("that entity is `BakingOnly`, or a baking system destroyed it"));
        }
        Ok(())
    }

    fn keep_blobs(&mut self, source: Source, layout: &Layout, start: usize) -> Result<(), Problem<'s>> {
        let mut pending = SmallVec::<[u64; 8]>::new();
        for element in self.fragment.bytes[start..].chunks_exact(layout.size()) {
            pending.extend(layout.blobs_in(element).map(|(id, _)| id));
        }
        while let Some(id) = pending.pop() {
            if self.fragment.blobs.contains_key(&id) {
                continue;
            }
            let Some(blob) = self.world.blobs().data(id) else {
                let message = format!(
                    "its `{}` refers to a blob or an asset that was not built in this scene",
                    layout.short_name()
                );
                return Err(self.error(source, message));
            };
            pending.extend_from_slice(blob.blobs());
            self.fragment.blobs.insert(id, blob.clone());
        }
        Ok(())
    }
}
