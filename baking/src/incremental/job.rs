//! Taking a few units through the stages, as a small scene of their own.
//!
//! A job's text is the scene's with most objects left out. The ancestors of its units are there as *guests*.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashSet;

use super::Unsuitable;
use super::clusters::Clusters;
use super::findings::{self, Finding};
use super::observe::{Observed, Parts};
use super::outline::{Outline, TOP};
use super::state::{BakedUnit, State, Traits, name_hash};
use crate::assemble::Assembled;
use crate::diagnostic::Diagnostic;
use crate::expand::{Partial, Role, Support};
use crate::fragment::{RowTypes, extract};
use crate::log::{Dependencies, Log, Need};
use crate::path::SourcePath;
use crate::pipeline::Pipeline;
use crate::syntax::{Document, Origin};
use crate::values::BlobCache;

/// What all the jobs of a scene share.
#[derive(Clone, Copy)]
pub struct Workshop<'a> {
    pub pipeline: Pipeline<'a>,
    pub path: &'a SourcePath,
    pub text: &'a str,
    pub outline: &'a Outline,
    pub row_types: &'a RowTypes,
    pub blobs: &'a BlobCache,
    /// Whether a job with errors reports them, where it would otherwise leave the scene to be baked whole.
    pub keeps_errors: bool,
}

/// Some of the scene's text, in a job's.
struct Segment {
    start: u32,
    start_in_scene: u32,
    /// A position in the job's units; `None` for the scene's own text.
    member: Option<usize>,
}

#[derive(Default)]
pub struct Job {
    /// The outline's units that it has, guests included, and the role of each.
    pub units: Vec<u32>,
    pub roles: Vec<Role>,
    segments: Vec<Segment>,
}

/// Why a job must be run again.
pub enum Lack {
    /// The unit needs the object at this path.
    Object(u32, String),
    /// A larger share of the limit on objects.
    Room,
}

/// Its units are the outline's.
#[derive(Default)]
pub struct JobReport {
    pub traits: Vec<(u32, Traits)>,
    pub ties: Vec<[u32; 2]>,
    pub lacks: Vec<Lack>,
    pub objects: u64,
    /// `None` if it lacked something, or a unit turned out to be tied to a guest.
    pub product: Option<Product>,
    /// In its place, where errors are kept.
    pub failure: Option<Failure>,
}

pub struct Failure {
    pub units: Vec<u32>,
    pub findings: Vec<Finding>,
    /// Those of files that could not be parsed.
    pub elsewhere: Vec<Diagnostic>,
}

pub struct Product {
    /// Their `dependencies` are positions in the list below.
    pub units: Vec<(u32, BakedUnit)>,
    pub dependencies: Vec<Dependencies>,
    pub findings: Vec<Finding>,
}

impl Job {
    /// The offset in the scene of one in the job's text, and the member whose text that is.
    pub fn locate(&self, offset: u32) -> (u32, Option<usize>) {
        let segment = &self.segments[self.segments.partition_point(|segment| segment.start <= offset) - 1];
        (segment.start_in_scene + (offset - segment.start), segment.member)
    }

    fn copy(&mut self, scene: &str, range: Range<usize>, member: Option<usize>, text: &mut String) {
        self.segments.push(Segment { start: text.len() as u32, start_in_scene: range.start as u32, member });
        text.push_str(&scene[range]);
    }
}

impl Workshop<'_> {
    /// The job for these units, which are in order, and its text. `supports` is by unit.
    fn compose(self, units: &[u32], states: &[State], supports: &[Support]) -> (Job, String) {
        let outline = &self.outline.units;
        let mut job = Job::default();
        let own_bytes = units.iter().map(|unit| outline[*unit as usize].own_ranges()[0].len() + 1);
        let mut text = String::with_capacity(own_bytes.sum::<usize>() + 1024);
        let [head, tail] = self.outline.scene.own_ranges();
        job.copy(self.text, head, None, &mut text);
        // The members whose lists of children are open, outermost first.
        let mut open: Vec<usize> = Vec::new();
        let mut lineage = Vec::new();
        for &unit in units {
            lineage.clear();
            lineage.extend(std::iter::successors(Some(unit), |below| {
                Some(outline[*below as usize].parent).filter(|parent| *parent != TOP)
            }));
            lineage.reverse();
            let shared = open.iter().zip(&lineage).take_while(|(open, above)| job.units[**open] == **above).count();
            self.close(&mut job, open.drain(shared..), &mut text);
            for &next in &lineage[shared..] {
                let member = job.units.len();
                let written = &outline[next as usize];
                job.units.push(next);
                job.roles.push(match written.is_branch() {
                    false => Role::Leaf,
                    true if next == unit => Role::Branch(supports[next as usize]),
                    true => Role::Guest { anchors_children: states[next as usize].traits.anchors_children },
                });
                let [head, _] = written.own_ranges();
                job.copy(self.text, head, Some(member), &mut text);
                if written.is_branch() { open.push(member) } else { text.push(',') }
            }
        }
        self.close(&mut job, open.into_iter(), &mut text);
        job.copy(self.text, tail, None, &mut text);
        (job, text)
    }

    fn close(self, job: &mut Job, members: impl DoubleEndedIterator<Item = usize>, text: &mut String) {
        for member in members.rev() {
            let [_, tail] = self.outline.units[job.units[member] as usize].own_ranges();
            job.copy(self.text, tail, Some(member), text);
            text.push(',');
        }
    }

    pub fn run(
        self,
        units: &[u32],
        states: &[State],
        supports: &[Support],
        most_objects: u64,
        missing: &Arc<HashSet<String>>,
    ) -> Result<JobReport, Unsuitable> {
        let (job, text) = self.compose(units, states, supports);
        let document = Document::parse(self.path, text, Origin::Designer).map_err(|_| Unsuitable::Errors)?;
        let partial = Partial { roles: job.roles.clone(), most_objects, missing: missing.clone() };
        self.pipeline.stages(&document, Some(partial), self.blobs, |scene, log| self.report(&job, scene, log))
    }

    fn report<'s>(self, job: &Job, scene: Assembled<'_, 's>, mut log: Log<'s>) -> Result<JobReport, Unsuitable> {
        if let Some(reason) = log.needs.iter().find_map(Need::everything) {
            return Err(Unsuitable::Because(reason.into()));
        }
        if log.needs.contains(&Need::Room) {
            return Ok(JobReport { lacks: vec![Lack::Room], ..JobReport::default() });
        }
        if scene.stage.tree.units.len() != job.units.len() {
            return Err(Unsuitable::Errors);
        }
        let parts = Parts::of(job, &scene);
        let mut observed = Observed::of(&parts)?;
        let mut report = JobReport {
            traits: traits(job, &scene),
            ties: observed.ties.iter().map(|members| members.map(|member| job.units[member as usize])).collect(),
            lacks: std::mem::take(&mut observed.lacks),
            objects: (scene.stage.tree.objects.len() - job.roles.iter().filter(|role| role.is_guest()).count()) as u64,
            product: None,
            failure: None,
        };
        let is_tied_to_guest = observed.ties.iter().flatten().any(|member| job.roles[*member as usize].is_guest());
        if !report.lacks.is_empty() || is_tied_to_guest {
            return Ok(report);
        }
        if self.keeps_errors && log.errors() > 0 {
            let units = report.traits.iter().map(|(unit, _)| *unit).collect();
            report.failure =
                Some(Failure { units, elsewhere: log.take_resolved(), findings: findings::gather(&parts, log) });
        } else {
            report.product = Some(self.product(&parts, observed, &mut log)?);
        }
        Ok(report)
    }

    fn product<'s>(self, parts: &Parts<'_, 's>, observed: Observed, log: &mut Log<'s>) -> Result<Product, Unsuitable> {
        let Parts { job, scene, .. } = *parts;
        let extracted = (log.errors() == 0).then(|| extract(scene, self.row_types, log));
        let mut extracted = extracted.filter(|_| log.errors() == 0).ok_or(Unsuitable::Errors)?;
        let fragment = Arc::new(std::mem::take(&mut extracted.fragment));

        let mut clusters = Clusters::new(job.units.len());
        let branches = (0..).zip(&job.roles).filter(|(_, role)| matches!(role, Role::Branch(_)));
        clusters.tie_all(branches.map(|(member, _)| member));
        for [one, other] in &observed.ties {
            clusters.tie(*one, *other);
        }
        let (dependencies, sets) = observed.dependencies(parts);
        let has_warned = findings::who_has_warned(parts, log, |member| &sets[dependencies[member] as usize]);
        let tree = scene.stage.tree;
        let mut units = Vec::with_capacity(job.units.len());
        for (member, top) in tree.units.iter().enumerate().filter(|(member, _)| !job.roles[*member].is_guest()) {
            let object = tree.object(*top);
            let (end, support) = match object.role {
                Role::Branch(support) => (top.index() + 1, support),
                _ => (object.end as usize, Support::default()),
            };
            let baked = BakedUnit {
                fragment: fragment.clone(),
                items: extracted.items_of(top.index()..end),
                leader: job.units[clusters.leader(member as u32) as usize],
                dependencies: dependencies[member],
                is_anchored: object
                    .parent
                    .is_some_and(|above| scene.assembly.decisions.anchors_children[above.index()]),
                support,
                has_warned: has_warned[member],
            };
            units.push((job.units[member], baked));
        }
        Ok(Product { units, dependencies: sets, findings: findings::gather(parts, std::mem::take(log)) })
    }
}

fn traits(job: &Job, scene: &Assembled<'_, '_>) -> Vec<(u32, Traits)> {
    let tree = scene.stage.tree;
    let decisions = &scene.assembly.decisions;
    let mut all = Vec::with_capacity(job.units.len());
    for (unit, top) in job.units.iter().zip(&tree.units) {
        let object = tree.object(*top);
        if object.role.is_guest() {
            continue;
        }
        let name = if object.number().is_some() { 0 } else { name_hash(&object.name) };
        let slot = top.index();
        let gives =
            Support { carries_child: decisions.hangs_on_parent[slot], is_used: scene.assembly.used_transforms[slot] };
        all.push((*unit, Traits { name, anchors_children: decisions.anchors_children[slot], gives }));
    }
    all
}
