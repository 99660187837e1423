//! Baking the units that wait, in rounds, until what each took to be true of the others is so.
//!
//! It is not known beforehand which units have to do with which. A job that turns out to lack an object is thrown away, the two
//! units are tied, and the next round bakes them together. The branches are all tied, as the *trunk*, which goes first.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use subscene_schema::names;

use super::Unsuitable;
use super::clusters::Clusters;
use super::findings::Finding;
use super::job::{Failure, JobReport, Lack, Product, Workshop};
use super::outline::TOP;
use super::state::{DependencySets, State, name_hash};
use crate::diagnostic::Diagnostic;
use crate::expand::Support;
use crate::limits;

/// A job is this small so that all that it makes stays in the processor's cache.
const JOB_UNITS: usize = 256;
const JOB_BYTES: usize = 64 << 10;
/// Past either of these, baking the scene whole is quicker.
const MOST_ROUNDS: usize = 12;
const MOST_BAKES_PER_UNIT: usize = 4;

pub struct Rounds<'a> {
    workshop: Workshop<'a>,
    sets: &'a mut DependencySets,
    states: Vec<State>,
    /// It only ever grows coarser, so it has every tie that the units' own leaders tell of.
    clusters: Clusters,
    first_branch: Option<u32>,
    /// Each job's, by the first unit of it that has warned. Those that have are tied.
    findings: BTreeMap<u32, Vec<Finding>>,
    /// By unit, whether it has a name that it did not have in the last bake.
    has_new_name: Vec<bool>,
    lacks: Vec<Lack>,
    objects: u64,
    /// These three are only for where errors are kept. By unit, whether it was in a job that had some.
    has_failed: Vec<bool>,
    errors_elsewhere: Vec<Diagnostic>,
    /// See [`Partial::missing`](crate::expand::Partial::missing).
    missing: Arc<HashSet<String>>,
}

pub struct Settled {
    /// Every one is baked, unless errors are kept.
    pub states: Vec<State>,
    pub findings: Vec<Finding>,
    pub errors_elsewhere: Vec<Diagnostic>,
    /// How many objects went through the stages.
    pub objects: u64,
}

/// Each named unit, by its parent and the hash of its name.
struct Names(HashMap<(u32, u64), u32>);

impl Names {
    fn child(&self, parent: u32, name: &str) -> Option<u32> {
        self.0.get(&(parent, name_hash(name))).copied()
    }
}

impl<'a> Rounds<'a> {
    /// `companions` are units that are likely to be tied again, though they wait to be baked.
    pub fn new(
        workshop: Workshop<'a>,
        sets: &'a mut DependencySets,
        states: Vec<State>,
        companions: impl Iterator<Item = [u32; 2]>,
    ) -> Self {
        let mut clusters = Clusters::new(states.len());
        for [one, other] in companions {
            clusters.tie(one, other);
        }
        let branches = (0..).zip(&workshop.outline.units).filter(|(_, unit)| unit.is_branch());
        let branches: Vec<u32> = branches.map(|(position, _)| position).collect();
        clusters.tie_all(branches.iter().copied());
        let first_branch = branches.first().copied();
        Self {
            workshop,
            sets,
            clusters,
            first_branch,
            findings: BTreeMap::new(),
            has_new_name: vec![false; states.len()],
            lacks: Vec::new(),
            objects: 0,
            has_failed: vec![false; states.len()],
            errors_elsewhere: Vec::new(),
            missing: Arc::default(),
            states,
        }
    }

    fn into_settled(mut self) -> Settled {
        // Its name may be a sibling's, so the next bake must take it for a new one.
        for (state, _) in self.states.iter_mut().zip(self.has_failed).filter(|(_, has_failed)| *has_failed) {
            state.traits.name = 0;
        }
        let findings = self.findings.into_values().flatten().collect();
        Settled { states: self.states, findings, errors_elsewhere: self.errors_elsewhere, objects: self.objects }
    }

    pub fn settle(mut self) -> Result<Settled, Unsuitable> {
        let mut allowance = MOST_BAKES_PER_UNIT * self.states.len() + MOST_ROUNDS * JOB_UNITS;
        for _ in 0..MOST_ROUNDS {
            let supports = self.supports();
            self.drop_wrong_assumptions(&supports);
            let waiting = self.waiting_by_cluster();
            if waiting.is_empty() {
                if self.check_new_names()? {
                    return Ok(self.into_settled());
                }
                continue;
            }
            let Some(left) = allowance.checked_sub(waiting.len()) else { break };
            allowance = left;

            let trunk = self.first_branch.map(|branch| self.clusters.leader(branch));
            let (trunk, rest): (Vec<_>, Vec<_>) = waiting.into_iter().partition(|(leader, _)| Some(*leader) == trunk);
            self.run(&trunk, &supports)?;
            self.run(&rest, &supports)?;
            self.supply_lacks()?;
        }
        Err(Unsuitable::Because("its objects refer to each other in long chains".into()))
    }

    /// By unit: what its leaves do to it. It is empty if there is no branch.
    fn supports(&self) -> Vec<Support> {
        if self.first_branch.is_none() {
            return Vec::new();
        }
        let mut supports = vec![Support::default(); self.states.len()];
        for (unit, state) in self.workshop.outline.units.iter().zip(&self.states) {
            if unit.parent != TOP && !unit.is_branch() {
                let support = &mut supports[unit.parent as usize];
                support.carries_child |= state.traits.gives.carries_child;
                support.is_used |= state.traits.gives.is_used;
            }
        }
        supports
    }

    fn drop_wrong_assumptions(&mut self, supports: &[Support]) {
        for (position, (unit, support)) in self.workshop.outline.units.iter().zip(supports).enumerate() {
            let is_anchored = unit.parent != TOP && self.states[unit.parent as usize].traits.anchors_children;
            self.states[position].baked.take_if(|baked| baked.is_anchored != is_anchored || baked.support != *support);
        }
    }

    /// The leader and position of each unit that waits, or is tied to one that does; in order.
    fn waiting_by_cluster(&mut self) -> Vec<(u32, u32)> {
        let mut waits = vec![false; self.states.len()];
        for (position, state) in (0..).zip(&self.states) {
            if state.baked.is_none() && !self.has_failed[position as usize] {
                waits[self.clusters.leader(position) as usize] = true;
            }
        }
        let mut waiting = Vec::new();
        if !waits.contains(&true) {
            return waiting;
        }
        for (position, state) in (0..).zip(&mut self.states) {
            let leader = self.clusters.leader(position);
            if waits[leader as usize] {
                state.baked = None;
                self.has_failed[position as usize] = false;
                waiting.push((leader, position));
            }
        }
        self.findings.retain(|unit, _| self.states[*unit as usize].baked.is_some() || self.has_failed[*unit as usize]);
        waiting.sort_unstable();
        waiting
    }

    /// Packs whole clusters into jobs.
    fn jobs(&self, waiting: &[(u32, u32)]) -> Vec<Vec<u32>> {
        let mut jobs = Vec::new();
        let mut job = Vec::new();
        let mut bytes = 0;
        for cluster in waiting.chunk_by(|a, b| a.0 == b.0) {
            let sizes = cluster.iter().map(|(_, unit)| self.workshop.outline.units[*unit as usize].text.len());
            let cluster_bytes: usize = sizes.sum();
            // A large cluster shares its job with nothing, or one small unit could keep all its outdated rows in memory.
            if !job.is_empty() && (job.len() + cluster.len() > JOB_UNITS || bytes + cluster_bytes > JOB_BYTES) {
                jobs.push(std::mem::take(&mut job));
                bytes = 0;
            }
            job.extend(cluster.iter().map(|(_, unit)| *unit));
            bytes += cluster_bytes;
        }
        jobs.push(job);
        for job in &mut jobs {
            job.sort_unstable();
        }
        jobs
    }

    fn run(&mut self, waiting: &[(u32, u32)], supports: &[Support]) -> Result<(), Unsuitable> {
        if waiting.is_empty() {
            return Ok(());
        }
        let jobs = self.jobs(waiting);
        // Each job has a share of the limit, so that they cannot exceed it together. One that needs more gets it next round.
        let held = self.states.iter().filter_map(|state| state.baked.as_ref()).map(|unit| unit.items.len() as u64);
        let share = limits::OBJECTS.saturating_sub(held.sum()) / jobs.len() as u64;
        let reports =
            jobs.par_iter().map(|units| self.workshop.run(units, &self.states, supports, share, &self.missing));
        let reports: Vec<JobReport> = reports.collect::<Result<_, _>>()?;
        if reports.iter().all(|report| matches!(report.lacks[..], [Lack::Room])) {
            return Err(Unsuitable::Because("it is close to the limit on objects".into()));
        }
        for report in reports {
            self.accept(report);
        }
        Ok(())
    }

    fn accept(&mut self, report: JobReport) {
        self.objects += report.objects;
        self.lacks.extend(report.lacks);
        for (unit, traits) in report.traits {
            let earlier = std::mem::replace(&mut self.states[unit as usize].traits, traits);
            self.has_new_name[unit as usize] |= earlier.name != traits.name;
        }
        for [one, other] in report.ties {
            self.clusters.tie(one, other);
        }
        if let Some(Failure { units, findings, elsewhere }) = report.failure {
            for unit in &units {
                self.has_failed[*unit as usize] = true;
            }
            self.findings.insert(units[0], findings);
            self.errors_elsewhere.extend(elsewhere);
            self.clusters.tie_all(units.into_iter());
        }
        let Some(Product { units, dependencies, findings }) = report.product else { return };
        let warned: Vec<u32> = units.iter().filter(|(_, baked)| baked.has_warned).map(|(unit, _)| *unit).collect();
        if let Some(first) = warned.first() {
            self.findings.insert(*first, findings);
        }
        self.clusters.tie_all(warned.into_iter());
        let sets: Vec<u32> = dependencies.into_iter().map(|set| self.sets.intern(set)).collect();
        for (unit, mut baked) in units {
            baked.dependencies = sets[baked.dependencies as usize];
            self.states[unit as usize].baked = Some(baked);
        }
    }

    /// Ties each unit that lacked an object to the unit that has it.
    fn supply_lacks(&mut self) -> Result<(), Unsuitable> {
        if self.lacks.is_empty() {
            return Ok(());
        }
        let (names, _) = self.names(0..self.states.len())?;
        let are_all_named = !self.lacks.iter().any(|lack| matches!(lack, Lack::Room));
        for lack in std::mem::take(&mut self.lacks) {
            let Lack::Object(unit, path) = lack else { continue };
            match self.holder(&names, &path) {
                Some(holder) => self.clusters.tie(unit, holder),
                None if are_all_named && self.workshop.keeps_errors => {
                    Arc::make_mut(&mut self.missing).insert(path);
                }
                None if are_all_named => return Err(Unsuitable::Errors),
                None => {}
            }
        }
        Ok(())
    }

    /// The unit that a path from the top of the scene ends at, or in.
    fn holder(&self, names: &Names, path: &str) -> Option<u32> {
        let mut found = TOP;
        for name in path.strip_prefix("./").unwrap_or(path).split(names::SEPARATOR) {
            found = names.child(found, name)?;
            if !self.workshop.outline.units[found as usize].is_branch() {
                break;
            }
        }
        Some(found)
    }

    fn name_key(&self, unit: usize) -> (u32, u64) {
        (self.workshop.outline.units[unit].parent, self.states[unit].traits.name)
    }

    /// Also returns the pairs that have one name, if errors are kept.
    fn names(&self, units: impl Iterator<Item = usize> + Clone) -> Result<(Names, Vec<[u32; 2]>), Unsuitable> {
        let named = units.filter(|unit| self.states[*unit].traits.name != 0);
        let mut names = HashMap::with_capacity_and_hasher(named.clone().count(), Default::default());
        let mut namesakes = Vec::new();
        for unit in named {
            namesakes.extend(names.insert(self.name_key(unit), unit as u32).map(|other| [other, unit as u32]));
        }
        self.refuse_namesakes(&namesakes)?;
        Ok((Names(names), namesakes))
    }

    fn refuse_namesakes(&self, namesakes: &[[u32; 2]]) -> Result<(), Unsuitable> {
        if namesakes.is_empty() || self.workshop.keeps_errors {
            return Ok(());
        }
        Err(Unsuitable::Because("two siblings have names that look alike".into()))
    }

    /// The other names were found to differ from each other in the last bake. Returns `false` if two units must now be baked together,
    /// for their job to report that they have one name.
    fn check_new_names(&mut self) -> Result<bool, Unsuitable> {
        let units = 0..self.states.len();
        let (Names(new), mut namesakes) = self.names(units.clone().filter(|unit| self.has_new_name[*unit]))?;
        if !new.is_empty() {
            for unit in units.filter(|unit| !self.has_new_name[*unit]) {
                namesakes.extend(new.get(&self.name_key(unit)).map(|other| [*other, unit as u32]));
            }
        }
        self.refuse_namesakes(&namesakes)?;
        namesakes.retain(|[one, other]| self.clusters.leader(*one) != self.clusters.leader(*other));
        for [one, other] in &namesakes {
            self.clusters.tie(*one, *other);
            self.states[*one as usize].baked = None;
            self.has_failed[*one as usize] = false;
        }
        Ok(namesakes.is_empty())
    }
}
