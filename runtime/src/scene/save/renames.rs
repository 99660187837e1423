//! Following `was` from the path that a save has to the one that the object has now.
//!
//! A save lists the renames that the scene had declared already. Those say nothing of its paths, which is what lets a later object take a
//! name that has been given up.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use subscene_schema::image::save::Mark;
use subscene_schema::names::SEPARATOR;
use subscene_schema::{Buffer, Component};

use super::likeness::{self, split_suffix};
use crate::components::FormerPath;
use crate::image::Contents;
use crate::scene::LoadError;
use crate::scene::instance::Instance;
use crate::storage::from_bytes;

/// The path of the top of the file that a `was` is written in, and the hash of what it says.
type Former = (String, u64);

#[derive(Default)]
pub struct Renames {
    /// To the path of the object that makes each claim. One that has given a name up twice is there twice.
    by_former: HashMap<Former, Vec<String>>,
    /// The first half of each of those keys.
    tops: HashSet<String>,
    by_path: HashMap<String, Vec<Former>>,
}

/// A path that has been followed this far: as the save has it, and as it is now.
struct Progress {
    old: String,
    new: String,
}

/// It counts the claims, because a name that is given up a second time is news to a save that knew only of the first.
fn mark_of(top: &str, hash: u64, claims: usize) -> Mark {
    let top = likeness::without_numbers(top);
    match claims {
        1 => likeness::mark(&[top.as_bytes(), &hash.to_le_bytes()]),
        _ => likeness::mark(&[top.as_bytes(), &hash.to_le_bytes(), &(claims as u32).to_le_bytes()]),
    }
}

fn joined(path: &str, rest: &str) -> String {
    if path.is_empty() { rest.into() } else { format!("{path}{SEPARATOR}{rest}") }
}

impl Renames {
    /// It opens only the sections that have any.
    pub fn of(instance: &Instance) -> Result<Self, LoadError> {
        let sections = instance.sections.iter().filter(|section| section.entry.has_former_paths);
        let opened: Vec<_> = sections.map(|section| instance.open(section)).collect::<Result<_, _>>()?;
        Ok(Self::among(&opened))
    }

    pub fn among(sections: &[Arc<Contents>]) -> Self {
        let mut renames = Self::default();
        for contents in sections {
            renames.add(contents);
        }
        renames
    }

    fn add(&mut self, contents: &Contents) {
        let image = &contents.image;
        for (index, archetype) in image.archetypes().iter().enumerate() {
            let column = archetype.layouts.iter().position(|layout| layout.name() == Buffer::<FormerPath>::SPEC.name);
            let Some(column) = column else { continue };
            for row in image.rows(index) {
                let Some(path) = contents.path_of(row.index()) else { continue };
                let stored = image.stored(&row, column).ok().and_then(|(bytes, _)| from_bytes(bytes).ok());
                let is_template = image.templates.iter().any(|(_, root)| *root == row.index());
                for former in stored.iter().flat_map(|formers: &Buffer<FormerPath>| formers.iter()) {
                    let top = path.rmatch_indices(SEPARATOR).nth((former.up as usize).saturating_sub(1));
                    let top = top.filter(|_| !is_template).map_or("", |(end, _)| &path[..end]);
                    self.add_one((top.into(), former.path), &path);
                }
            }
        }
    }

    fn add_one(&mut self, former: Former, path: &str) {
        self.by_former.entry(former.clone()).or_default().push(path.into());
        self.tops.insert(former.0.clone());
        self.by_path.entry(path.into()).or_default().push(former);
    }

    /// For a save to list.
    pub fn marks(&self) -> Vec<Mark> {
        let mut marks = Vec::new();
        for ((top, hash), claimants) in &self.by_former {
            marks.extend((1..=claimants.len()).map(|claims| mark_of(top, *hash, claims)));
        }
        marks.sort_unstable();
        marks.dedup();
        marks
    }

    /// The present path of what a save knows as `rest`, below the object that is now at `start`. An error says why there is none.
    pub fn follow(&self, start: &str, rest: &str, declared: &HashSet<Mark>) -> Result<String, &'static str> {
        if self.by_former.is_empty() || rest.is_empty() {
            return Ok(if rest.is_empty() { start.into() } else { joined(start, rest) });
        }
        let last_name = rest.rsplit(SEPARATOR).next().unwrap_or_default();
        let (rest, suffix) = rest.split_at(rest.len() - split_suffix(last_name).1.len());
        // Each stretch of the path is tried, so this bounds the work.
        let ends: Vec<_> = rest.match_indices(SEPARATOR).map(|(at, _)| at).chain([rest.len()]).take(257).collect();
        if ends.len() > 256 {
            return Ok(joined(start, rest) + suffix);
        }
        let mut steps = vec![Progress { old: start.into(), new: start.into() }];
        let mut done = 0;
        let mut was_renamed = true;
        while done < rest.len() {
            let ends = || ends.iter().copied().filter(|end| *end >= done);
            // Otherwise the search would only repeat the last step's.
            let has_news = was_renamed || self.tops.contains(&steps[steps.len() - 1].new);
            let claimed = |end: usize| Some((end, self.claimants(&steps, &rest[done..end], declared)?));
            let renamed = if has_news { ends().rev().find_map(claimed) } else { None };
            was_renamed = renamed.is_some();
            let (end, new) = match renamed {
                Some((end, [claimant, others @ ..])) if others.iter().all(|other| other == claimant) => {
                    (end, claimant.clone())
                }
                Some(_) => return Err("several objects give its path as their `was`"),
                None => {
                    let end = ends().next().unwrap_or(rest.len());
                    let new = joined(&steps[steps.len() - 1].new, &rest[done..end]);
                    if self.is_newly_taken(&new, &steps, declared) {
                        return Err("its path now belongs to an object whose `was` gives another");
                    }
                    (end, new)
                }
            };
            steps.push(Progress { old: joined(start, &rest[..end]), new });
            done = end + 1;
        }
        Ok(steps.pop().map(|step| step.new).unwrap_or_default() + suffix)
    }

    /// The objects that say they were at `next` below the last step. They may name those above them as they were, or as they are.
    fn claimants(&self, steps: &[Progress], next: &str, declared: &HashSet<Mark>) -> Option<&[String]> {
        let last = &steps[steps.len() - 1];
        for top in steps.iter().rev().filter(|step| self.tops.contains(&step.new)) {
            for between in [last.old.strip_prefix(&top.old), last.new.strip_prefix(&top.new)].into_iter().flatten() {
                let hash = FormerPath::hash(&joined(between.trim_start_matches(SEPARATOR), next));
                if let Some(claimants) = self.by_former.get(&(top.new.clone(), hash))
                    && !declared.contains(&mark_of(&top.old, hash, claimants.len()))
                {
                    return Some(claimants);
                }
            }
        }
        None
    }

    /// Whether the object at a path has come from somewhere else since the save.
    fn is_newly_taken(&self, path: &str, steps: &[Progress], declared: &HashSet<Mark>) -> bool {
        self.by_path.get(path).into_iter().flatten().any(|(top, hash)| {
            let old_top = steps.iter().find(|step| step.new == *top).map_or(top, |step| &step.old);
            !declared.contains(&mark_of(old_top, *hash, 1))
        })
    }
}
