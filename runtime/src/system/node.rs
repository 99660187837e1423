//! One member of a group, through its life: set up, started, stopped and destroyed.

use super::body::Hook;
use super::runner::Runner;
use super::{IntoSystem, Label};
use crate::error::Error;
use crate::params::Group;
use crate::world::World;

pub enum Work {
    System(Box<Runner>),
    Group(Group),
}

pub struct Node {
    /// It is shown by the last.
    pub labels: Vec<Label>,
    pub work: Work,
    pub before: Vec<Label>,
    pub after: Vec<Label>,
    pub conditions: Vec<Runner>,
    pub enabled: bool,
    /// Between its start and its stop.
    pub running: bool,
    /// How many of its conditions have run since its work last succeeded or was passed over.
    asked: usize,
}

impl Node {
    pub fn new(label: Label, work: Work) -> Self {
        Self {
            labels: vec![label],
            work,
            before: vec![],
            after: vec![],
            conditions: vec![],
            enabled: true,
            running: false,
            asked: 0,
        }
    }

    pub fn name(&self) -> Label {
        self.labels[self.labels.len() - 1]
    }

    pub fn runner(&self) -> Option<&Runner> {
        if let Work::System(runner) = &self.work { Some(runner) } else { None }
    }

    pub fn runner_mut(&mut self) -> Option<&mut Runner> {
        if let Work::System(runner) = &mut self.work { Some(runner) } else { None }
    }

    pub fn group(&self) -> Option<Group> {
        if let Work::Group(group) = self.work { Some(group) } else { None }
    }

    pub fn set_up(&mut self, world: &mut World) -> Result<(), Error> {
        let name = self.name();
        self.runner_mut().map_or(Ok(()), |runner| runner.set_up(world)).map_err(blame(name))?;
        self.conditions.iter_mut().try_for_each(|condition| condition.set_up(world)).map_err(blame(name))
    }

    /// Whether it must come wholly after `earlier`. A group comes between what is before and after it.
    pub fn waits_for(&self, earlier: &Self) -> bool {
        let (Some(ours), Some(theirs)) = (self.runner(), earlier.runner()) else { return true };
        let their_parts = || earlier.conditions.iter().chain([theirs]);
        self.follows(earlier) || self.conditions.iter().chain([ours]).any(|a| their_parts().any(|b| a.races_with(b)))
    }

    /// Whether either one's options put `other` first.
    pub fn follows(&self, other: &Self) -> bool {
        let names = |labels: &[Label], node: &Self| labels.iter().any(|label| node.labels.contains(label));
        names(&self.after, other) || names(&other.before, self)
    }

    /// Looks at its switch and its conditions, and starts or stops it accordingly.
    pub fn decide(&mut self, world: &mut World) -> Result<(), Error> {
        // The last frame failed before the work was done, so the conditions must see again what they saw then.
        for condition in &mut self.conditions[..std::mem::take(&mut self.asked)] {
            condition.rewind(world);
        }
        let name = self.name();
        let mut runs = self.enabled;
        for condition in &mut self.conditions {
            if runs {
                runs = condition.run(world).map_err(blame(name))?;
                self.asked += 1;
                condition.play(world).map_err(blame(name))?;
            }
        }
        if !runs {
            self.settle();
        }
        self.set_running(runs, world)
    }

    /// Notes that what its conditions called for has been done.
    pub fn settle(&mut self) {
        self.asked = 0;
    }

    pub fn set_running(&mut self, running: bool, world: &mut World) -> Result<(), Error> {
        if std::mem::replace(&mut self.running, running) == running {
            return Ok(());
        }
        // One that fails to start is not running, and is started again.
        self.hook(if running { Hook::Start } else { Hook::Stop }, world).inspect_err(|_| self.running = false)
    }

    pub fn hook(&mut self, hook: Hook, world: &mut World) -> Result<(), Error> {
        let name = self.name();
        self.runner_mut().map_or(Ok(()), |runner| runner.hook(hook, world)).map_err(blame(name))
    }
}

/// Says which system an error comes from.
pub fn blame(system: Label) -> impl Fn(Error) -> Error {
    move |cause| Error::System { system: system.to_string(), cause: cause.into() }
}

impl World {
    /// Takes a system through its whole life, with one update, and plays its commands. Everything counts as changed.
    pub fn run_system<M>(&mut self, system: impl IntoSystem<M>) -> Result<(), Error> {
        system.into_config().0.into_iter().try_for_each(|node| self.run_node(node))
    }

    fn run_node(&mut self, mut node: Node) -> Result<(), Error> {
        let name = node.name();
        node.set_up(self)?;
        node.decide(self)?;
        if let (true, Some(runner)) = (node.running, node.runner_mut()) {
            runner.run(self).map_err(blame(name))?;
            runner.play(self).map_err(blame(name))?;
        }
        node.set_running(false, self)?;
        node.hook(Hook::Destroy, self)
    }
}
