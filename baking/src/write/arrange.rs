//! Deciding each entity's archetype, chunk and row within its section, and so the index by which others refer to it.

use std::sync::Arc;

use foldhash::HashMap;
use rayon::prelude::*;
use subscene_runtime::Entity;
use subscene_schema::image::index_span;

use super::nodes::{NONE, Nodes, SectionNodes};
use super::partition;
use crate::fragment::{Row, RowType};

/// An entity of a section.
#[derive(Clone, Copy)]
pub struct Member<'f> {
    /// In the section's nodes.
    pub position: u32,
    pub row: Row<'f>,
}

pub struct Archetype<'f> {
    pub row_type: &'f RowType,
    /// Entities that agree in their shared and chunk values.
    pub groups: Vec<Vec<Member<'f>>>,
    by_values: HashMap<Vec<u8>, usize>,
}

pub struct Arrangement<'f> {
    /// In the order in which the scene first has each.
    pub archetypes: Vec<Archetype<'f>>,
    /// The entity index of each of the section's nodes; [`NONE`] for one that is only an ancestor.
    pub indices: Vec<u32>,
    pub index_span: u32,
}

impl<'f> Archetype<'f> {
    fn new(row_type: &'f RowType) -> Self {
        Self { row_type, groups: Vec::new(), by_values: HashMap::default() }
    }

    /// The group for a node's row. `values` is scratch.
    fn group_for(&mut self, node: u32, row: Row<'_>, nodes: &Nodes<'_>, values: &mut Vec<u8>) -> usize {
        values.clear();
        for column in self.row_type.uniform_columns() {
            let start = values.len();
            values.extend_from_slice(row.value(column));
            // Rows of different fragments spell one reference differently.
            column.layout.map_entities(&mut values[start..], |stored| {
                nodes.target(node, stored).map_or(Entity::NULL, |target| Entity::new(target, 1))
            });
        }
        if let Some(group) = self.by_values.get(values) {
            return *group;
        }
        self.by_values.insert(values.clone(), self.groups.len());
        self.groups.push(Vec::new());
        self.groups.len() - 1
    }

    /// Each chunk's members, and whether the chunk is the first of its group.
    pub fn chunks(&self) -> impl Iterator<Item = (&[Member<'f>], bool)> {
        let capacity = self.row_type.geometry.capacity;
        self.groups.iter().flat_map(move |group| group.chunks(capacity).zip((0..).map(|ordinal| ordinal == 0)))
    }

    /// Drops the columns that the target lacks. Each chunk keeps its members, though it then has room for more, so that every target
    /// gives an entity the same index.
    fn narrow_to_target(&mut self) {
        if let Some(narrower) = &self.row_type.for_target {
            self.groups = self.chunks().map(|(members, _)| members.to_vec()).collect();
            self.row_type = narrower;
        }
    }

    /// Makes each chunk compact in space. It then has bounds of its own, and so is a group by itself.
    fn sort_by_place(&mut self) {
        let Some(bounds) = self.row_type.world_bounds.filter(|_| self.row_type.is_sorted_by_place) else { return };
        let capacity = self.row_type.geometry.capacity;
        let split = |group: &Vec<Member<'f>>| partition::split(group, capacity, |member| member.row.aabb(bounds));
        self.groups = self.groups.par_iter().flat_map_iter(split).collect();
    }
}

pub fn arrange<'f>(section: &SectionNodes, nodes: &Nodes<'f>, row_types: &'f [Arc<RowType>]) -> Arrangement<'f> {
    let mut archetypes: Vec<Archetype<'f>> = Vec::new();
    let mut by_row_type = HashMap::default();
    let mut values = Vec::new();
    // The archetype and group of each class that has been met in the fragment in hand.
    let mut by_class = HashMap::<u32, (usize, usize)>::default();
    let mut in_hand = std::ptr::null();
    for (&node, position) in section.nodes.iter().zip(0..) {
        let (fragment, item) = nodes.item(node);
        let Some(class) = item.class.filter(|_| item.section == section.number) else { continue };
        if !std::ptr::eq(std::mem::replace(&mut in_hand, fragment), fragment) {
            by_class.clear();
        }
        let row = fragment.row(item);
        let (archetype, group) = *by_class.entry(class).or_insert_with(|| {
            let row_type = fragment.classes[class as usize];
            let archetype = *by_row_type.entry(row_type).or_insert_with(|| {
                archetypes.push(Archetype::new(&row_types[row_type as usize]));
                archetypes.len() - 1
            });
            (archetype, archetypes[archetype].group_for(node, row, nodes, &mut values))
        });
        archetypes[archetype].groups[group].push(Member { position, row });
    }

    let mut indices = vec![NONE; section.nodes.len()];
    let mut span = 0u32;
    for archetype in &mut archetypes {
        archetype.sort_by_place();
        archetype.narrow_to_target();
        for (members, _) in archetype.chunks() {
            for (member, row) in members.iter().zip(0..) {
                indices[member.position as usize] = span.saturating_add(row);
            }
            span = span.saturating_add(index_span(members.len()));
        }
    }
    Arrangement { archetypes, indices, index_span: span }
}
