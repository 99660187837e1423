//! [`Schedule`]: a tree of groups, and the loop that runs it.

use std::fmt;
use std::ops::Range;
use std::time::Duration;

use super::body::Hook;
use super::node::{Node, blame};
use super::runner::{Runner, another_world};
use super::{IntoLabel, IntoSystem, Label, Time, order};
use crate::commands::CommandBuffer;
use crate::error::Error;
use crate::gauge::{Gauge, Gauges, Meaning};
use crate::params::{Group, Playback};
use crate::transform::update_transforms;
use crate::world::World;

const ROOTS: [Group; 2] = [Group::STARTUP, Group::FRAME];

/// One world's systems. Those whose access does not conflict run in parallel, with the result of running in order.
///
/// `Display` lists the systems in order, with their parameters and the time that each last took.
pub struct Schedule {
    groups: Vec<Members>,
    /// Whether every system is set up and in its place.
    is_ready: bool,
    /// The world that it was first given.
    world: Option<u64>,
    /// Commands that wait for their moment, and who recorded them.
    pending: Vec<(Playback, Label, CommandBuffer)>,
    /// How many those are. A restore sets it to 0, to have them dropped.
    waiting: Gauge,
    /// 1 if readers in the fixed step have had their turn since events last expired.
    has_stepped: Gauge,
    /// 1 if the last update failed, so that some readers have yet to see its events.
    was_cut_short: Gauge,
    on_failed_command: Option<Box<dyn FnMut(Error) + Send>>,
}

struct Members {
    group: Group,
    nodes: Vec<Node>,
    stages: Vec<Range<usize>>,
}

impl Default for Schedule {
    fn default() -> Self {
        Self::new()
    }
}

impl Schedule {
    /// The default [`Group`]s, with the transform system.
    pub fn new() -> Self {
        let mut schedule = Self {
            groups: Vec::new(),
            is_ready: false,
            world: None,
            pending: Vec::new(),
            waiting: Gauge::default(),
            has_stepped: Gauge::default(),
            was_cut_short: Gauge::default(),
            on_failed_command: None,
        };
        for root in ROOTS {
            schedule.position(root);
        }
        for group in
            [Group::INITIALIZATION, Group::FIXED_STEP, Group::SIMULATION, Group::TRANSFORM, Group::PRESENTATION]
        {
            schedule.add(Group::FRAME, group);
        }
        schedule.add(Group::TRANSFORM, update_transforms);
        schedule
    }

    fn position(&mut self, group: Group) -> usize {
        self.groups.iter().position(|members| members.group == group).unwrap_or_else(|| {
            self.groups.push(Members { group, nodes: Vec::new(), stages: Vec::new() });
            self.groups.len() - 1
        })
    }

    fn members(&self, group: Group) -> &[Node] {
        self.groups.iter().find(|members| members.group == group).map_or(&[], |members| &members.nodes)
    }

    fn nodes_mut(&mut self) -> impl DoubleEndedIterator<Item = &mut Node> {
        self.groups.iter_mut().flat_map(|members| &mut members.nodes)
    }

    /// Adds a system, a group, or a tuple of them to a group. Faults in parameters or order are reported by the next update.
    pub fn add<M>(&mut self, group: Group, system: impl IntoSystem<M>) -> &mut Self {
        let position = self.position(group);
        for node in system.into_config().0 {
            if let Some(inner) = node.group() {
                self.position(inner);
            }
            self.groups[position].nodes.push(node);
        }
        self.is_ready = false;
        self
    }

    /// Lets the frame go on when a system's command fails. Each error goes to `report`, and names the system.
    ///
    /// ```
    /// # use subscene_runtime::prelude::*;
    /// let mut schedule = Schedule::new();
    /// schedule.on_failed_command(|error| eprintln!("{error}"));
    /// schedule.add(Group::SIMULATION, |mut commands: Commands| _ = commands.instantiate(Entity::NULL));
    /// assert!(schedule.update(&mut World::new(), Default::default()).is_ok());
    /// ```
    pub fn on_failed_command(&mut self, report: impl FnMut(Error) + Send + 'static) -> &mut Self {
        self.on_failed_command = Some(Box::new(report));
        self
    }

    /// Switches every system or group with this label on or off.
    pub fn set_enabled<M>(&mut self, label: impl IntoLabel<M>, enabled: bool) -> Result<(), Error> {
        let label = label.into_label();
        match self.nodes_mut().filter(|node| node.labels.contains(&label)).map(|node| node.enabled = enabled).count() {
            0 => Err(Error::Schedule(format!("there is no system `{label}`"))),
            _ => Ok(()),
        }
    }

    /// Runs one frame, which lasts `delta`. If a system fails, its commands and the events that it sent are dropped, and
    /// the frame stops once the systems that could run beside it have. In the next update, it sees the same changes and events.
    pub fn update(&mut self, world: &mut World, delta: Duration) -> Result<(), Error> {
        self.check_world(world)?;
        world.own::<Time>();
        self.prepare(world)?;
        let fixed_step_has_read = self.has_stepped.get() == 1 || self.members(Group::FIXED_STEP).is_empty();
        if fixed_step_has_read && self.was_cut_short.get() == 0 {
            self.has_stepped.set(0);
            world.expire_events();
        }
        world.own::<Time>().begin_frame(delta);
        let outcome = ROOTS.into_iter().try_for_each(|root| self.run_group(root, world));
        self.was_cut_short.set(outcome.is_err().into());
        outcome
    }

    /// Plays the commands that still wait, then stops and destroys every system, last first.
    pub fn finish(mut self, world: &mut World) -> Result<(), Error> {
        self.play(world, |_| true)?;
        self.nodes_mut()
            .rev()
            .try_for_each(|node| node.set_running(false, world).and_then(|()| node.hook(Hook::Destroy, world)))
    }

    fn check_world(&mut self, world: &World) -> Result<(), Error> {
        match *self.world.get_or_insert(world.id) == world.id {
            true => Ok(()),
            false => Err(another_world()),
        }
    }

    fn prepare(&mut self, world: &mut World) -> Result<(), Error> {
        if self.is_ready {
            return Ok(());
        }
        self.check_tree()?;
        for Members { group, nodes, stages } in &mut self.groups {
            order::sort(*group, nodes)?;
            nodes.iter_mut().try_for_each(|node| node.set_up(world))?;
            *stages = order::stages(nodes, *group == Group::STARTUP);
        }
        self.add_gauges(Group::FRAME, Meaning::LastRun, world.own());
        world.own::<Gauges>().add(&self.waiting, Meaning::WaitingCommands);
        world.own::<Gauges>().add(&self.has_stepped, Meaning::Other);
        world.own::<Gauges>().add(&self.was_cut_short, Meaning::Other);
        self.is_ready = true;
        Ok(())
    }

    /// Presentation is not rolled back: it must see what a restore has changed, to bring its own copies up to date.
    fn add_gauges(&self, group: Group, outer: Meaning, gauges: &mut Gauges) {
        let meaning = if group == Group::PRESENTATION { Meaning::LastShown } else { outer };
        for node in self.members(group) {
            for runner in node.conditions.iter().chain(node.runner()) {
                gauges.add(&runner.seen, meaning);
            }
            if let Some(inner) = node.group() {
                self.add_gauges(inner, meaning, gauges);
            }
        }
    }

    /// Checks that each group is reached exactly once, which also rules out one that holds itself.
    fn check_tree(&self) -> Result<(), Error> {
        let mut reached = ROOTS.to_vec();
        let mut next = 0;
        while let Some(&outer) = reached.get(next) {
            for inner in self.members(outer).iter().filter_map(Node::group) {
                if reached.contains(&inner) {
                    return Err(Error::Schedule(format!("the group `{}` is added twice", inner.0)));
                }
                reached.push(inner);
            }
            next += 1;
        }
        let stray = self.groups.iter().find(|members| !reached.contains(&members.group));
        stray.map_or(Ok(()), |stray| Err(not_in_frame(stray.group)))
    }

    fn run_group(&mut self, group: Group, world: &mut World) -> Result<(), Error> {
        let position = self.position(group);
        self.play(world, |at| at == Playback::Begin(group))?;
        for stage in 0..self.groups[position].stages.len() {
            let range = self.groups[position].stages[stage].clone();
            let nodes = &mut self.groups[position].nodes[range.clone()];
            nodes.iter_mut().try_for_each(|node| node.decide(world))?;
            match (nodes[0].group(), nodes[0].running) {
                (None, _) => self.run_stage(position, range.clone(), world)?,
                (Some(Group::FIXED_STEP), running) => self.run_fixed_steps(running, world)?,
                (Some(inner), true) => self.run_group(inner, world)?,
                (Some(inner), false) => self.stop_group(inner, world)?,
            }
            self.groups[position].nodes[range.start].settle();
            if group == Group::STARTUP {
                self.groups[position].nodes[range.start].enabled = false;
                self.play(world, |at| at == Playback::End(group))?;
            }
        }
        self.play(world, |at| at == Playback::End(group))
    }

    /// Time passes even while the group is off, so that it has nothing to catch up on afterwards.
    fn run_fixed_steps(&mut self, running: bool, world: &mut World) -> Result<(), Error> {
        while world.own::<Time>().next_fixed_step() {
            self.has_stepped.set(1);
            if running { self.run_group(Group::FIXED_STEP, world) } else { self.stop_group(Group::FIXED_STEP, world) }?;
        }
        Ok(())
    }

    fn stop_group(&mut self, group: Group, world: &mut World) -> Result<(), Error> {
        let position = self.position(group);
        for index in 0..self.groups[position].nodes.len() {
            let node = &mut self.groups[position].nodes[index];
            node.set_running(false, world)?;
            node.group().map_or(Ok(()), |inner| self.stop_group(inner, world))?;
        }
        Ok(())
    }

    fn run_stage(&mut self, position: usize, range: Range<usize>, world: &mut World) -> Result<(), Error> {
        let Members { group, nodes, .. } = &mut self.groups[position];
        let mut running: Vec<_> = nodes[range].iter_mut().filter(|node| node.running).collect();
        let outcomes =
            Runner::run_all(&mut running.iter_mut().filter_map(|node| node.runner_mut()).collect::<Vec<_>>(), world);
        let mut result = Ok(());
        if self.waiting.get() == 0 {
            self.pending.clear();
        }
        let first_new = self.pending.len();
        for (node, outcome) in running.into_iter().zip(outcomes) {
            let name = node.name();
            if outcome.is_ok() {
                node.settle();
            }
            let outbox = &mut node.runner_mut().expect("a group has a stage of its own").outbox;
            self.pending
                .extend(outbox.take_buffers().map(|(at, buffer)| (at.unwrap_or(Playback::End(*group)), name, buffer)));
            node.enabled &= !std::mem::take(&mut outbox.switch_off);
            result = result.and(outcome.map(drop).map_err(blame(name)));
        }
        let target = |(Playback::Begin(group) | Playback::End(group)): Playback| group;
        let is_stray = |(at, ..): &mut (_, _, _)| self.groups.iter().all(|members| members.group != target(*at));
        let strays: Vec<_> = self.pending.extract_if(first_new.., is_stray).collect();
        self.waiting.set(self.pending.len() as u64);
        result.and(strays.first().map_or(Ok(()), |(at, name, _)| Err(blame(*name)(not_in_frame(target(*at))))))
    }

    fn play(&mut self, world: &mut World, is_due: impl Fn(Playback) -> bool) -> Result<(), Error> {
        // A system may have replaced it.
        self.check_world(world)?;
        if self.waiting.get() == 0 {
            self.pending.clear();
            return Ok(());
        }
        let mut first = None;
        for (_, name, mut buffer) in self.pending.extract_if(.., |(at, ..)| is_due(*at)) {
            buffer.play_reporting(world, &mut |error| match &mut self.on_failed_command {
                Some(report) => report(blame(name)(error)),
                None => _ = first.get_or_insert_with(|| blame(name)(error)),
            });
            if self.waiting.get() == 0 {
                break;
            }
        }
        // A command has restored a snapshot, and the other buffers are for a world that is gone.
        if self.waiting.get() == 0 {
            self.pending.clear();
        }
        self.waiting.set(self.pending.len() as u64);
        first.map_or(Ok(()), Err)
    }

    fn list(&self, group: Group, depth: usize, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for node in self.members(group) {
            write!(f, "{:indent$}{}", "", node.name(), indent = 2 * depth)?;
            if let Some(runner) = node.runner() {
                f.write_str(&(runner.parameters)().replace("'_, ", "").replace("<'_>", "").replace(",)", ")"))?;
                runner.took.map_or(Ok(()), |took| write!(f, "  {took:.1?}"))?;
            }
            writeln!(f, "{}", if node.enabled { "" } else { "  (off)" })?;
            // Until the first update has checked the tree, a group could hold itself.
            node.group()
                .filter(|_| depth < self.groups.len())
                .map_or(Ok(()), |inner| self.list(inner, depth + 1, f))?;
        }
        Ok(())
    }
}

fn not_in_frame(group: Group) -> Error {
    Error::Schedule(format!("the group `{}` never runs; add it to a group that does", group.0))
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        ROOTS.into_iter().try_for_each(|root| writeln!(f, "{}", root.0).and_then(|()| self.list(root, 1, f)))
    }
}

impl std::fmt::Debug for Schedule {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Schedule")
            .field("groups", &self.groups.iter().map(|members| members.group.0).collect::<Vec<_>>())
            .finish_non_exhaustive()
    }
}
