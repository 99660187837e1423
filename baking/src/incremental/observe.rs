//! Reading off a job's actions what each unit has to do with other units, and with files.

use foldhash::HashMap;
use smallvec::SmallVec;

use super::Unsuitable;
use super::job::{Job, Lack};
use crate::assemble::Assembled;
use crate::bakers::{Action, Batch, Run, Target};
use crate::log::{Dependencies, Dependency, Need, ScopeId, Spot};
use crate::values::ObjectRef;

/// A job's objects, divided among its *parts*: first its units, and then its templates in order of path.
pub struct Parts<'a, 's> {
    pub job: &'a Job,
    pub scene: &'a Assembled<'a, 's>,
    by_object: Vec<u32>,
}

impl<'a, 's> Parts<'a, 's> {
    pub fn of(job: &'a Job, scene: &'a Assembled<'a, 's>) -> Self {
        let tree = scene.stage.tree;
        let mut by_object = vec![0; tree.objects.len()];
        // A branch's range has its descendants too, but they come later and overwrite it.
        for (top, part) in tree.units.iter().chain(tree.templates.values()).zip(0..) {
            by_object[top.index()..tree.object(*top).end as usize].fill(part);
        }
        Self { job, scene, by_object }
    }

    fn of_object(&self, object: ObjectRef) -> u32 {
        self.by_object[object.index()]
    }

    pub fn is_template(&self, part: usize) -> bool {
        part >= self.job.units.len()
    }

    pub fn is_in_job_text(&self, spot: Spot<'s>) -> bool {
        std::ptr::eq(spot.document, self.scene.start.document)
    }

    /// The part through which some text was reached, if any one was.
    pub fn at(&self, spot: Spot<'s>) -> Option<usize> {
        match self.scene.stage.tree.scopes.root(spot.scope) {
            Some(root) => self.by_object.get(root as usize).map(|part| *part as usize),
            None if spot.scope == ScopeId::SCENE && self.is_in_job_text(spot) => self.job.locate(spot.start).1,
            None => None,
        }
    }
}

type Numbers = SmallVec<[u32; 4]>;

#[derive(Default)]
pub struct Observed {
    /// Pairs of the job's members, of which one has looked at the other or asked something of it.
    pub ties: Vec<[u32; 2]>,
    pub lacks: Vec<Lack>,
    /// Each different dependency has a number, which is its position here.
    dependencies: Vec<Dependency>,
    numbers: HashMap<Dependency, u32>,
    /// By part: its own dependencies, without those of its templates.
    direct: Vec<Numbers>,
}

impl Observed {
    pub fn of(parts: &Parts<'_, '_>) -> Result<Self, Unsuitable> {
        let tree = parts.scene.stage.tree;
        let direct = vec![Numbers::new(); tree.units.len() + tree.templates.len()];
        let mut observed = Self { direct, ..Self::default() };
        for (spot, dependencies) in &tree.uses {
            let part = parts.at(*spot).ok_or(Unsuitable::Errors)?;
            for dependency in dependencies.iter() {
                observed.depend(part, dependency);
            }
        }
        for objects in &tree.ties {
            let [one, other] = objects.map(|object| parts.of_object(object));
            if one != other {
                observed.ties.push([one, other]);
            }
        }
        for (object, need) in &tree.lacks {
            observed.lacks.push(lack(parts, parts.of_object(*object), need)?);
        }
        for batch in parts.scene.batches {
            for (run, actions) in batch.runs() {
                for action in actions {
                    observed.note(parts, batch, run, action)?;
                }
            }
        }
        Ok(observed)
    }

    fn depend(&mut self, part: usize, dependency: &Dependency) {
        let number = self.numbers.get(dependency).copied().unwrap_or_else(|| {
            self.numbers.insert(dependency.clone(), self.dependencies.len() as u32);
            self.dependencies.push(dependency.clone());
            self.dependencies.len() as u32 - 1
        });
        if self.direct[part].last() != Some(&number) {
            self.direct[part].push(number);
        }
    }

    #[inline]
    fn note(&mut self, parts: &Parts<'_, '_>, batch: &Batch<'_>, run: &Run, action: &Action) -> Result<(), Unsuitable> {
        let tree = parts.scene.stage.tree;
        let own = parts.of_object(run.object);
        let mut other = None;
        match action {
            Action::Add { target: Target::Template(_), .. }
            | Action::AddManaged { target: Target::Template(_), .. }
            | Action::Cover(Target::Template(_), _) => {
                return Err(Unsuitable::Because(format!("{} adds to a template", parts.scene.stage.author(run).0)));
            }
            Action::Request { target: Target::Object(object), .. }
            | Action::Add { target: Target::Object(object), .. }
            | Action::AddManaged { target: Target::Object(object), .. }
            | Action::Cover(Target::Object(object), _)
            | Action::Refer(Target::Object(object))
            | Action::Read { object, transform: true } => other = Some(*object),
            Action::Carry { target: Target::Object(object), carrier, .. } => {
                other = Some(if *object == run.object { *carrier } else { *object });
            }
            Action::Carry { carrier, .. } => other = Some(*carrier),
            // A change to an ancestor has its descendants baked again anyway.
            Action::Read { object, transform: false } => {
                let is_ancestor =
                    tree.objects.get(object.index()).is_some_and(|read| (object.0..read.end).contains(&run.object.0));
                other = (!is_ancestor).then_some(*object);
            }
            Action::KeepOutOfGrid => {
                other = tree.lineage(run.object).find(|above| tree.object(*above).is_placed_by_grid)
            }
            Action::File(path, input) => self.depend(own as usize, &Dependency::File(path.clone(), *input)),
            Action::Template(index) => {
                self.depend(own as usize, &Dependency::Template(batch.templates[*index as usize].clone()));
            }
            Action::Need(need) => self.lacks.push(lack(parts, own, need)?),
            _ => {}
        }
        let Some(other) = other.filter(|other| *other != run.object) else { return Ok(()) };
        let other = *parts.by_object.get(other.index()).ok_or(Unsuitable::Errors)?;
        if other != own {
            // Only a baker that keeps objects from one run for the next can reach into a template, or out of one.
            if parts.is_template(own.max(other) as usize) {
                return Err(Unsuitable::Errors);
            }
            self.ties.push([own, other]);
        }
        Ok(())
    }

    /// For each member, a position in the second list, which has its dependencies and those of the templates that it leads to.
    pub fn dependencies(&self, parts: &Parts<'_, '_>) -> (Vec<u32>, Vec<Dependencies>) {
        let members = parts.job.units.len();
        let template_parts: HashMap<_, _> = parts.scene.stage.tree.templates.keys().zip(members..).collect();
        let mut sets = Vec::new();
        let mut known = HashMap::default();
        let mut positions = Vec::with_capacity(members);
        for direct in &self.direct[..members] {
            positions.push(*known.entry(direct).or_insert_with(|| {
                let mut reached = std::collections::BTreeSet::new();
                let mut pending = direct.to_vec();
                while let Some(number) = pending.pop() {
                    if reached.insert(number)
                        && let Dependency::Template(path) = &self.dependencies[number as usize]
                    {
                        pending.extend(template_parts.get(path).iter().flat_map(|part| &self.direct[**part]));
                    }
                }
                sets.push(reached.iter().map(|number| self.dependencies[*number as usize].clone()).collect());
                sets.len() as u32 - 1
            }));
        }
        (positions, sets)
    }
}

fn lack(parts: &Parts<'_, '_>, part: u32, need: &Need) -> Result<Lack, Unsuitable> {
    let unit_of = |part: u32| parts.job.units.get(part as usize).copied().ok_or(Unsuitable::Errors);
    match need {
        Need::Object(path) => Ok(Lack::Object(unit_of(part)?, path.clone())),
        Need::Room => Ok(Lack::Room),
        Need::Children(object) => Err(Unsuitable::Listed(unit_of(parts.of_object(ObjectRef(*object)))?)),
        Need::Everything(reason) => Err(Unsuitable::Because((*reason).into())),
    }
}
