//! Finding the objects that a save names, in a scene that has been patched since. Where there is doubt, it finds none.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use subscene_schema::image::Grid;
use subscene_schema::image::save::{Likeness, Mark, Name};
use subscene_schema::names::SEPARATOR;

use super::likeness::{self, Positions, Standing};
use super::renames::Renames;
use crate::image::Contents;

/// A section's position, and an entity's index there.
pub type Found = (usize, u32);

const GONE: &str = "it is no longer there; if it was renamed or moved, its `was` must give this path";
pub const REPARENTED: &str = "it has another parent now, so changes to its `LocalTransform` are dropped";
const UNRECOGNISED: &str = "it has no name, and has been moved, replaced or removed";
const AMBIGUOUS: &str = "it has no name, and cannot be told from another in the same place";

/// A save's name for an object, and the number of the section that it was in.
pub struct Sought<'a> {
    pub name: &'a Name,
    pub section: u32,
    pub has_parent: bool,
}

/// Every position in these has been checked.
#[derive(Clone, Copy)]
pub struct Tables<'a> {
    pub texts: &'a [String],
    pub shapes: &'a [Vec<u32>],
}

pub struct Recogniser<'a> {
    sections: &'a [Arc<Contents>],
    tables: Tables<'a>,
    renames: Renames,
    /// The renames that the save knew of.
    declared: HashSet<Mark>,
    /// The present name of a component.
    rename_component: &'a dyn Fn(&'a str) -> &'a str,
}

/// Those that stand in one place, by the section that they count as being in, and by whether they have names.
type Crowds = HashMap<(u32, Standing, bool), Crowd>;

#[derive(Default)]
struct Crowd {
    /// By section and archetype, so that a large crowd is quick to go through.
    by_archetype: HashMap<(usize, usize), Vec<Found>>,
    by_content: HashMap<Mark, Vec<Found>>,
}

/// A change to the grid renumbers its cells, so they all count as one.
fn section_class(number: u32) -> u32 {
    if Grid::is_cell(number) { u32::MAX } else { number }
}

pub fn describe(name: &Name, texts: &[String]) -> String {
    match name {
        Name::Path(path) => path.clone(),
        Name::Likeness(Likeness { below, position: [x, y, z], rest, .. }) => {
            let rest = texts[*rest as usize].trim_start_matches(SEPARATOR);
            let part = if rest.is_empty() { String::new() } else { format!("`{rest}` of ") };
            let below = &texts[*below as usize];
            let below = if below.is_empty() { String::new() } else { format!(" below `{below}`") };
            format!("{part}the unnamed object at ({x}, {y}, {z}){below}")
        }
        Name::Unknown => "an unnamed object".into(),
    }
}

impl<'a> Recogniser<'a> {
    pub fn new(
        sections: &'a [Arc<Contents>],
        tables: Tables<'a>,
        renames: Renames,
        declared: &[Mark],
        rename_component: &'a dyn Fn(&'a str) -> &'a str,
    ) -> Self {
        Self { sections, tables, renames, declared: declared.iter().copied().collect(), rename_component }
    }

    pub fn recognise(&self, sought: &[Sought<'_>]) -> Vec<Result<Found, &'static str>> {
        let crowds = self.crowds(sought);
        let mut all = Vec::with_capacity(sought.len());
        for &Sought { name, section, .. } in sought {
            all.push(match name {
                Name::Path(path) => self.find("", path, section),
                Name::Likeness(likeness) => self.find_like(likeness, section, &crowds),
                Name::Unknown => Err(AMBIGUOUS),
            });
        }
        all
    }

    /// Whether an object's `LocalTransform` is now relative to something else, so that a saved one would put it in the wrong place.
    pub fn has_another_parent(&self, sought: &Sought<'_>, (position, index): Found) -> bool {
        let contents = &self.sections[position];
        let has_parent = likeness::has_parent(contents, index);
        let (Name::Path(old), true, true) = (sought.name, sought.has_parent, has_parent) else {
            return sought.has_parent != has_parent;
        };
        let above = |path: &str| path.rsplit_once(SEPARATOR).map_or("", |(above, _)| above).to_owned();
        self.renames.follow("", &above(old), &self.declared).ok() != contents.path_of(index).map(|new| above(&new))
    }

    fn crowds(&self, sought: &[Sought<'_>]) -> Crowds {
        let likenesses =
            sought.iter().filter_map(|each| if let Name::Likeness(it) = each.name { Some(it) } else { None });
        let positions = Positions::of(likenesses.map(|likeness| likeness.position.map(f32::to_bits)));
        let mut all = Crowds::default();
        for (section, contents) in self.sections.iter().enumerate() {
            for (standing, rows) in likeness::crowds(contents, likeness::rows_at(contents, &positions, |_| true)) {
                for row in rows {
                    let is_named = contents.path_of(row.index()).is_some_and(|path| likeness::is_named(&path));
                    let crowd = all.entry((section_class(contents.number), standing.clone(), is_named)).or_default();
                    crowd.by_archetype.entry((section, row.archetype)).or_default().push((section, row.index()));
                    crowd.by_content.entry(likeness::content(contents, &row)).or_default().push((section, row.index()));
                }
            }
        }
        all
    }

    fn find(&self, start: &str, rest: &str, section: u32) -> Result<Found, &'static str> {
        let path = self.renames.follow(start, rest, &self.declared)?;
        self.find_path(&path, section)
    }

    fn find_path(&self, path: &str, section: u32) -> Result<Found, &'static str> {
        let likely = self.sections.binary_search_by_key(&section, |contents| contents.number).ok();
        let mut positions = likely.into_iter().chain(0..self.sections.len());
        positions.find_map(|position| Some((position, self.sections[position].find(path)?))).ok_or(GONE)
    }

    fn find_like(&self, likeness: &Likeness, section: u32, crowds: &Crowds) -> Result<Found, &'static str> {
        let Tables { texts, shapes } = self.tables;
        let below = self.renames.follow("", &texts[likeness.below as usize], &self.declared)?;
        let standing = Standing { below, position: likeness.position.map(f32::to_bits), pose: likeness.pose };
        let crowd_of = |is_named| crowds.get(&(section_class(section), standing.clone(), is_named));
        // It may have been given a name.
        let crowd = crowd_of(false).or_else(|| crowd_of(true)).ok_or(UNRECOGNISED)?;
        let mut candidates = Vec::new();
        if let Some(content) = &likeness.content {
            candidates.extend(crowd.by_content.get(content).into_iter().flatten().take(2));
        } else {
            let old =
                shapes[likeness.shape as usize].iter().map(|name| (self.rename_component)(&texts[*name as usize]));
            let old: Vec<_> = old.collect();
            for (&(section, archetype), found) in &crowd.by_archetype {
                let new = likeness::shape(&self.sections[section].image.archetypes()[archetype]);
                if likeness::are_akin(&old, &new.into_iter().map(self.rename_component).collect::<Vec<_>>()) {
                    candidates.extend(found.iter().take(2));
                }
            }
        }
        let &[&(position, index)] = &candidates[..] else {
            return Err(if candidates.is_empty() { UNRECOGNISED } else { AMBIGUOUS });
        };
        let rest = &texts[likeness.rest as usize];
        if rest.is_empty() {
            return Ok((position, index));
        }
        let start = self.sections[position].path_of(index).ok_or(GONE)?;
        match rest.strip_prefix(SEPARATOR) {
            Some(rest) => self.find(&start, rest, self.sections[position].number),
            None => self.find_path(&(start + rest), self.sections[position].number),
        }
    }
}
