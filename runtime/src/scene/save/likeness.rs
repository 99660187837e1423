//! Telling an unnamed object from its neighbours, by what was baked of it.
//!
//! Its number among its siblings will not do, as that changes whenever one is added before it.

use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;
use subscene_schema::image::save::{Mark, Position};
use subscene_schema::names::{self, SEPARATOR};
use subscene_schema::{Buffer, Component, Entity, Kind};

use crate::components::{FormerPath, LocalToWorld, LocalTransform, Parent, Prefab};
use crate::image::{Contents, ImageArchetype, ImageRow};

/// The position of an object that has none.
const NOWHERE: Position = [0; 3];

/// Where an unnamed object stands, in the scene and in the hierarchy.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Standing {
    /// The path down to the first unnamed object on its own.
    pub below: String,
    pub position: Position,
    /// A hash of its whole transform, and of the rest of its path without the numbers.
    pub pose: [u8; 4],
}

pub fn mark(parts: &[&[u8]]) -> Mark {
    let mut all = SmallVec::<[u8; 128]>::new();
    for part in parts {
        all.extend_from_slice(&(part.len() as u32).to_le_bytes());
        all.extend_from_slice(part);
    }
    *blake3::hash(&all).as_bytes().first_chunk().expect("a hash is longer than a mark")
}

/// A name without the number of an additional entity, and that number with its sign.
pub fn split_suffix(name: &str) -> (&str, &str) {
    names::split_additional(name).unwrap_or((name, ""))
}

/// Whether it is a number, which the bake gave, and not a name.
pub fn is_unnamed(name: &str) -> bool {
    name.starts_with('#') && names::ordinal(split_suffix(name).0).is_some()
}

/// A path with its unnamed objects' numbers left out.
pub fn without_numbers(path: &str) -> String {
    let mut plain = String::with_capacity(path.len());
    for name in path.split(SEPARATOR) {
        let parts = if is_unnamed(name) { ["#", split_suffix(name).1] } else { [name, ""] };
        plain.extend(parts);
        plain.push(SEPARATOR);
    }
    plain.pop();
    plain
}

/// A column that says where its entities stand.
#[derive(Clone, Copy)]
struct PoseColumn {
    column: usize,
    size: usize,
    /// Where the position is in a value.
    offset: usize,
}

impl PoseColumn {
    fn of<T: Component>(archetype: &ImageArchetype, offset: usize) -> Option<Self> {
        let size = size_of::<T>();
        let column = archetype.layouts.iter().position(|layout| layout.name() == T::SPEC.name)?;
        let layout = &archetype.layouts[column];
        (layout.kind() == Kind::Plain && layout.size() == size).then_some(Self { column, size, offset })
    }

    fn in_world(archetype: &ImageArchetype) -> Option<Self> {
        Self::of::<LocalToWorld>(archetype, 48)
    }

    fn in_parent(archetype: &ImageArchetype) -> Option<Self> {
        Self::of::<Parent>(archetype, 0).and(Self::of::<LocalTransform>(archetype, 0))
    }

    fn position(self, value: &[u8]) -> Position {
        bytemuck::pod_read_unaligned(&value[self.offset..][..size_of::<Position>()])
    }
}

/// The names of an archetype's components, in order.
pub fn shape(archetype: &ImageArchetype) -> Vec<&str> {
    let names = archetype.layouts.iter().map(|layout| layout.name());
    names.filter(|name| *name != Buffer::<FormerPath>::SPEC.name).collect()
}

/// A patch may add components to an object or remove some. One that does both has put another object there.
pub fn are_akin(one: &[&str], other: &[&str]) -> bool {
    let are_both_in_templates_or_neither = one.contains(&Prefab::SPEC.name) == other.contains(&Prefab::SPEC.name);
    let has_all_of = |larger: &[&str], smaller: &[&str]| smaller.iter().all(|name| larger.contains(name));
    are_both_in_templates_or_neither && (has_all_of(one, other) || has_all_of(other, one))
}

pub fn has_parent(contents: &Contents, index: u32) -> bool {
    let archetype = contents.image.row_at(index).map(|row| &contents.image.archetypes()[row.archetype]);
    archetype.is_some_and(|archetype| PoseColumn::of::<Parent>(archetype, 0).is_some())
}

/// Whether every object on a path has a name.
pub fn is_named(path: &str) -> bool {
    !path.split(SEPARATOR).any(is_unnamed)
}

impl Standing {
    /// A named object stands as it did before it was given its name. One that has no place either has no standing.
    pub fn of(contents: &Contents, row: &ImageRow, path: &str) -> Option<Self> {
        if is_named(path) {
            PoseColumn::in_world(&contents.image.archetypes()[row.archetype])?;
            let (above, name) = path.split_at(path.rfind(SEPARATOR).map_or(0, |at| at + 1));
            return Self::of(contents, row, &format!("{above}{}{}", names::unnamed(0), split_suffix(name).1));
        }
        let first_unnamed = path.split(SEPARATOR).position(is_unnamed)?;
        let start: usize = path.split(SEPARATOR).take(first_unnamed).map(|name| name.len() + 1).sum();
        let (below, rest) = (&path[..start.saturating_sub(1)], &path[start..]);
        let archetype = &contents.image.archetypes()[row.archetype];
        // The child of a named object is still itself when that is moved. Below an unnamed one, only its place in the world tells.
        let in_parent = PoseColumn::in_parent(archetype).filter(|_| !rest.contains(SEPARATOR));
        let column = in_parent.or_else(|| PoseColumn::in_world(archetype));
        let value = column.map_or(&[][..], |pose| contents.image.plain_values(row, pose.column, 1));
        let [a, b, c, d, ..] = mark(&[value, without_numbers(rest).as_bytes()]);
        let position = column.map_or(NOWHERE, |pose| pose.position(value));
        Some(Self { below: below.into(), position, pose: [a, b, c, d] })
    }
}

/// A hash of an entity's values, without its references, which change with the order of objects.
pub fn content(contents: &Contents, row: &ImageRow) -> Mark {
    let mut all = Vec::new();
    for (column, layout) in contents.image.archetypes()[row.archetype].layouts.iter().enumerate() {
        let Ok((stored, enabled)) = contents.image.stored(row, column) else { continue };
        if layout.kind() == Kind::Chunk {
            continue;
        }
        let start = all.len();
        all.extend_from_slice(stored);
        for value in all[start..].chunks_exact_mut(layout.size().max(1)) {
            layout.map_entities(value, |_| Entity::NULL);
        }
        all.extend(layout.name().bytes().chain([enabled.into()]));
    }
    mark(&[&all])
}

/// A set of positions that is quick to find that it lacks one, as it is asked of every entity.
pub struct Positions {
    all: HashSet<Position>,
    /// A bit for each that is there, and for some that are not.
    sieve: Vec<u64>,
}

impl Positions {
    const SIEVE_BITS: u32 = 18;

    pub fn of(positions: impl Iterator<Item = Position>) -> Self {
        let all: HashSet<_> = positions.collect();
        let mut sieve = vec![0; if all.is_empty() { 0 } else { (1 << Self::SIEVE_BITS) / 64 }];
        for bit in all.iter().map(Self::bit) {
            sieve[bit / 64] |= 1 << (bit % 64);
        }
        Self { all, sieve }
    }

    fn bit([x, _, z]: &Position) -> usize {
        ((x ^ z.rotate_left(16)).wrapping_mul(0x9e37_79b9) >> (32 - Self::SIEVE_BITS)) as usize
    }

    fn contains(&self, position: &Position) -> bool {
        let bit = Self::bit(position);
        self.sieve[bit / 64] >> (bit % 64) & 1 == 1 && self.all.contains(position)
    }
}

/// The entities of a section that are at one of `positions`, in the world or in their parents, among the archetypes that are wanted.
pub fn rows_at(
    contents: &Contents,
    positions: &Positions,
    is_wanted: impl Fn(&ImageArchetype) -> bool,
) -> Vec<(Position, ImageRow)> {
    let mut found = Vec::new();
    if positions.all.is_empty() {
        return found;
    }
    for (index, archetype) in contents.image.archetypes().iter().enumerate().filter(|(_, each)| is_wanted(each)) {
        let columns = [PoseColumn::in_world(archetype), PoseColumn::in_parent(archetype)];
        if columns.iter().all(Option::is_none) && positions.contains(&NOWHERE) {
            found.extend(contents.image.rows(index).map(|row| (NOWHERE, row)));
        }
        for pose in columns.into_iter().flatten() {
            for chunk in &archetype.chunks {
                let first = ImageRow { archetype: index, chunk: *chunk, row: 0 };
                let values = contents.image.plain_values(&first, pose.column, chunk.rows);
                for (row, value) in values.chunks_exact(pose.size).enumerate() {
                    let position = pose.position(value);
                    if positions.contains(&position) {
                        found.push((position, first.later(row)));
                    }
                }
            }
        }
    }
    found
}

/// Groups `rows` by where they stand.
pub fn crowds(contents: &Contents, rows: Vec<(Position, ImageRow)>) -> HashMap<Standing, Vec<ImageRow>> {
    let mut crowds: HashMap<_, Vec<_>> = HashMap::default();
    let mut seen = HashSet::default();
    for (_, row) in rows.into_iter().filter(|(_, row)| seen.insert(row.index())) {
        if let Some(standing) = contents.path_of(row.index()).and_then(|path| Standing::of(contents, &row, &path)) {
            crowds.entry(standing).or_default().push(row);
        }
    }
    crowds
}
