//! Deciding each entity's section, archetype, chunk and row, and so the index by which others refer to it.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use subscene_runtime::reflect::{ComponentId, ComponentView};
use subscene_runtime::{Component, Entity, World};
use subscene_schema::image::{CHUNK_BYTES, Columns, index_span};
use subscene_schema::{Kind, Layout};

use crate::assemble::{Assembly, BakingOnly, Section, Slots};
use crate::expand::Tree;
use crate::log::{Log, Spot};
use crate::systems::Everything;

/// An entity that will be written.
#[derive(Clone, Copy)]
pub struct Member {
    pub entity: Entity,
    /// Its slot. Those that baking systems made come after the last.
    pub slot: usize,
}

pub struct SectionPlan<'w> {
    pub number: u32,
    pub archetypes: Vec<ArchetypePlan<'w>>,
    by_components: HashMap<Vec<ComponentId>, usize>,
    pub index_span: u32,
}

pub struct ArchetypePlan<'w> {
    /// In order of name.
    pub components: Vec<(ComponentId, &'w Arc<Layout>)>,
    pub columns: Columns,
    /// Entities that agree in their shared and chunk values.
    pub groups: Vec<Vec<Member>>,
    by_values: HashMap<Vec<u8>, usize>,
}

pub struct Arrangement<'w, 's> {
    pub tree: &'w Tree<'s>,
    pub slots: &'w Slots,
    pub world: &'w World,
    /// Each template's path and root.
    pub templates: Vec<(String, Entity)>,
    /// In order of number. There is always a section 0.
    pub sections: Vec<SectionPlan<'w>>,
    /// By an entity's index in the world: that entity, and a reference to it as an image stores one.
    stored: Vec<(Entity, Entity)>,
    scene: Spot<'s>,
}

impl ArchetypePlan<'_> {
    pub fn chunks(&self) -> usize {
        self.groups.iter().map(|group| group.len().div_ceil(self.columns.capacity)).sum()
    }

    /// The bytes of its chunks that no entity has.
    pub fn unused_bytes(&self) -> usize {
        let row: usize = self.components.iter().map(|(_, layout)| Columns::extent(layout).0).sum();
        self.chunks() * CHUNK_BYTES - row * self.groups.iter().map(Vec::len).sum::<usize>()
    }
}

impl<'w> SectionPlan<'w> {
    fn new(number: u32) -> Self {
        Self { number, archetypes: Vec::new(), by_components: HashMap::default(), index_span: 0 }
    }

    /// The archetype and group for entities with these components.
    fn place(&mut self, views: &[ComponentView<'w>]) -> (usize, usize) {
        let (ids, mut values): (Vec<_>, _) = (views.iter().map(ComponentView::id).collect(), Vec::new());
        let is_uniform = |view: &&ComponentView<'_>| {
            view.layout().is_some_and(|layout| matches!(layout.kind(), Kind::Shared | Kind::Chunk))
        };
        for view in views.iter().filter(is_uniform) {
            view.append_bytes(&mut values);
        }
        let index = self.by_components.get(&ids).copied().unwrap_or_else(|| {
            let components: Vec<_> = views.iter().filter_map(|view| Some((view.id(), view.layout()?))).collect();
            let columns =
                Columns::of(components.iter().map(|(_, layout)| &***layout)).expect("they fitted a chunk of the world");
            self.archetypes.push(ArchetypePlan {
                components,
                columns,
                groups: Vec::new(),
                by_values: HashMap::default(),
            });
            self.by_components.insert(ids, self.archetypes.len() - 1);
            self.archetypes.len() - 1
        });
        let ArchetypePlan { groups, by_values, .. } = &mut self.archetypes[index];
        let group = by_values.get(&values).copied().unwrap_or_else(|| {
            by_values.insert(values, groups.len());
            groups.push(Vec::new());
            groups.len() - 1
        });
        (index, group)
    }
}

impl<'w, 's> Arrangement<'w, 's> {
    pub fn new(tree: &'w Tree<'s>, assembly: &'w Assembly, scene: Spot<'s>, log: &mut Log<'s>) -> Self {
        let Assembly { world, slots, entities, .. } = assembly;
        let templates = tree.templates.iter().map(|(path, root)| (path.to_string(), entities[root.index()])).collect();
        let indices = world.entities().map(|entity| entity.index() as usize + 1).max().unwrap_or(0);
        let mut arrangement = Self {
            tree,
            slots,
            world,
            templates,
            sections: Vec::new(),
            stored: vec![Default::default(); indices],
            scene,
        };
        let baked = entities
            .iter()
            .enumerate()
            .filter(|(_, entity)| world.is_alive(**entity))
            .map(|(slot, &entity)| Member { entity, slot });
        for member in baked.clone() {
            arrangement.stored[member.entity.index() as usize].0 = member.entity;
        }
        let mut made: Vec<_> = world
            .entities()
            .filter(|made| arrangement.stored[made.index() as usize].0 != *made && world.is_alive(*made))
            .collect();
        made.sort_unstable();
        let made = made.into_iter().zip(slots.len()..).map(|(entity, slot)| Member { entity, slot });

        let mut sections = BTreeMap::from([(0, SectionPlan::new(0))]);
        // Entities that share a chunk of the world go to one group, so each chunk's components are looked at once.
        let mut chunk_of = vec![(0, 0); indices];
        let mut places = HashMap::default();
        let all = world.read_filtered::<(Entity, Option<&Section>), Everything>();
        for (index, (entities, numbers)) in
            all.iter().flat_map(|all| all.chunks()).map(|chunk| (chunk.index as u32, chunk.data))
        {
            let number = |row: usize| numbers.map_or(0, |numbers| numbers[row].number.min(u32::MAX - 1));
            for (row, entity) in entities.enumerate() {
                chunk_of[entity.index() as usize] = (index, number(row));
            }
        }
        for member in baked.chain(made) {
            let (chunk, number) = chunk_of[member.entity.index() as usize];
            let in_template = || member.slot < slots.len() && tree.object(slots.owner(member.slot)).in_template;
            let number = if number != 0 && in_template() { 0 } else { number };
            // The count tells of sparse components, which are not in the chunk.
            let key = (chunk, number, world.components(member.entity).map_or(0, Iterator::count));
            let place = places.get(&key).copied().or_else(|| {
                let place = arrangement
                    .written_components(member, log)
                    .map(|views| sections.entry(number).or_insert_with(|| SectionPlan::new(number)).place(&views));
                place.inspect(|place| _ = places.insert(key, *place))
            });
            if let Some(((archetype, group), section)) = place.zip(sections.get_mut(&number)) {
                section.archetypes[archetype].groups[group].push(member);
            }
        }
        for section in sections.values_mut() {
            for archetype in &section.archetypes {
                for chunk in archetype.groups.iter().flat_map(|group| group.chunks(archetype.columns.capacity)) {
                    for (member, index) in chunk.iter().zip(section.index_span..) {
                        arrangement.stored[member.entity.index() as usize] =
                            (member.entity, Entity::new(index, section.number + 1));
                    }
                    section.index_span = section.index_span.saturating_add(index_span(chunk.len()));
                }
            }
        }
        arrangement.sections = sections.into_values().collect();
        arrangement
    }

    /// `None` if the entity is not to be written, or cannot be.
    fn written_components(&self, member: Member, log: &mut Log<'s>) -> Option<Vec<ComponentView<'w>>> {
        let all = self.world.components(member.entity).ok()?;
        let views: Vec<_> =
            all.filter(|view| !view.spec().is_some_and(|spec| spec.baking_only || spec.cleanup)).collect();
        if views.iter().any(|view| view.name() == BakingOnly::SPEC.name) {
            return None;
        }
        let Some(managed) = views.iter().find(|view| view.layout().is_none()) else { return Some(views) };
        let error = self
            .spot(member)
            .error(format!("a baking system adds `{}`, which is managed and cannot be baked", managed.name()));
        log.ok(Err(error.help("mark it `#[component(baking_only)]`")))
    }

    /// A reference to `entity` as an image stores one, or `None` if it is not written.
    #[inline]
    pub fn stored(&self, entity: Entity) -> Option<Entity> {
        if entity.is_null() {
            return Some(Entity::NULL);
        }
        self.stored
            .get(entity.index() as usize)
            .filter(|(known, stored)| *known == entity && !stored.is_null())
            .map(|(_, stored)| *stored)
    }

    pub fn spot(&self, member: Member) -> Spot<'s> {
        if member.slot < self.slots.len() { self.tree.spot(self.slots.owner(member.slot)) } else { self.scene }
    }
}
