//! Giving a section's objects the names that a save knows them by.

use foldhash::{HashMap, HashSet};
use subscene_schema::image::save::{Likeness, Mark, Name};
use subscene_schema::names::SEPARATOR;

use super::likeness::{self, Positions, Standing};
use crate::image::{Contents, ImageRow};

/// Lists each distinct value once, and gives its position.
pub struct Table<T> {
    pub values: Vec<T>,
    positions: HashMap<T, u32>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { values: Vec::new(), positions: HashMap::default() }
    }
}

impl<T: Clone + Eq + std::hash::Hash> Table<T> {
    pub fn position(&mut self, value: T) -> u32 {
        *self.positions.entry(value).or_insert_with_key(|value| {
            self.values.push(value.clone());
            self.values.len() as u32 - 1
        })
    }
}

/// The tables that names refer to.
#[derive(Default)]
pub struct Namer {
    pub texts: Table<String>,
    pub shapes: Table<Vec<u32>>,
}

/// An unnamed object, which its name is or starts from.
struct Anchor {
    row: ImageRow,
    standing: Standing,
    /// The rest of the path.
    rest: String,
}

/// The last unnamed object on a path.
fn anchor(contents: &Contents, index: u32, path: &str) -> Option<Anchor> {
    let (mut start, mut end) = (0, None);
    for name in path.split(SEPARATOR) {
        if likeness::is_unnamed(name) {
            end = Some(start + likeness::split_suffix(name).0.len());
        }
        start += name.len() + 1;
    }
    let (own, rest) = path.split_at(end?);
    // One that has no entity, or is in another section, cannot stand for what is below it.
    let above = if rest.is_empty() { None } else { contents.find(own) };
    let (index, own, rest) = above.map_or((index, path, ""), |above| (above, own, rest));
    let row = contents.image.row_at(index)?;
    Some(Anchor { standing: Standing::of(contents, &row, own)?, row, rest: rest.into() })
}

impl Namer {
    /// A name for each of these entities.
    pub fn name(&mut self, contents: &Contents, indices: &[u32]) -> Vec<Name> {
        let mut names = Vec::with_capacity(indices.len());
        let mut anchors = Vec::new();
        for &index in indices {
            let path = contents.path_of(index);
            anchors
                .extend(path.as_ref().and_then(|path| anchor(contents, index, path)).map(|found| (names.len(), found)));
            let named = path.filter(|path| likeness::is_named(path));
            names.push(named.map_or(Name::Unknown, Name::Path));
        }

        let archetypes = contents.image.archetypes();
        let used: HashSet<_> = anchors.iter().map(|(_, anchor)| anchor.row.archetype).collect();
        let shapes: Vec<_> = used.iter().map(|index| likeness::shape(&archetypes[*index])).collect();
        let positions = Positions::of(anchors.iter().map(|(_, anchor)| anchor.standing.position));
        let is_rival = |rival: &_| shapes.iter().any(|shape| likeness::are_akin(shape, &likeness::shape(rival)));
        let mut rows = likeness::rows_at(contents, &positions, is_rival);
        // Nearly all are alone at their positions, which is quicker to see.
        let mut occupants: HashMap<_, u32> = HashMap::with_capacity_and_hasher(rows.len(), Default::default());
        for (position, _) in &rows {
            *occupants.entry(*position).or_default() += 1;
        }
        rows.retain(|(position, _)| occupants[position] > 1);
        let crowds = likeness::crowds(contents, rows);
        let mut counts: HashMap<(&Standing, Mark), u32> = HashMap::default();
        for (standing, crowd) in crowds.iter().filter(|(_, crowd)| crowd.len() > 1) {
            for row in crowd {
                *counts.entry((standing, likeness::content(contents, row))).or_default() += 1;
            }
        }

        let mut shape_numbers = HashMap::default();
        for (position, Anchor { row, standing, rest }) in &anchors {
            let has_rivals = crowds.get(standing).is_some_and(|crowd| crowd.len() > 1);
            let content = has_rivals.then(|| likeness::content(contents, row));
            if content.is_some_and(|content| counts.get(&(standing, content)) != Some(&1)) {
                continue;
            }
            let shape = *shape_numbers.entry(row.archetype).or_insert_with(|| {
                let names = likeness::shape(&archetypes[row.archetype]).into_iter();
                self.shapes.position(names.map(|name| self.texts.position(name.into())).collect())
            });
            names[*position] = Name::Likeness(Likeness {
                below: self.texts.position(standing.below.clone()),
                position: standing.position.map(f32::from_bits),
                pose: standing.pose,
                shape,
                content,
                rest: self.texts.position(rest.clone()),
            });
        }
        names
    }
}
