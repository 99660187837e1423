//! Saying where and when a system or a group runs.

use std::any::{TypeId, type_name};

use super::body::Body;
use super::node::{Node, Work};
use super::runner::Runner;
use crate::error::shorten;
use crate::params::{Group, Res};
use crate::query::{Query, QueryFilter};

/// What a system or group is known by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label {
    name: &'static str,
    /// The closures of one function all have the same name.
    ty: Option<TypeId>,
}

impl Label {
    /// The label of every system of this type.
    pub fn of<T: 'static>() -> Self {
        Self { name: type_name::<T>(), ty: Some(TypeId::of::<T>()) }
    }
}

impl std::fmt::Display for Label {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&shorten(self.name))
    }
}

/// A system's function, a [`Group`], a name given with [`named`](IntoSystem::named), or a [`Label`].
pub trait IntoLabel<Marker> {
    /// Its label.
    fn into_label(self) -> Label;
}

pub struct IsBody<M>(M);

impl<B: Body<M>, M> IntoLabel<IsBody<M>> for B {
    fn into_label(self) -> Label {
        Label::of::<B>()
    }
}

impl IntoLabel<()> for Label {
    fn into_label(self) -> Label {
        self
    }
}

impl IntoLabel<()> for Group {
    fn into_label(self) -> Label {
        self.0.into_label()
    }
}

impl IntoLabel<()> for &'static str {
    fn into_label(self) -> Label {
        Label { name: self, ty: None }
    }
}

/// A system or a group with its options, ready for [`Schedule::add`](super::Schedule::add).
#[must_use]
pub struct SystemConfig(pub(super) Node);

/// A function, a [`System`](super::System) or a [`Group`], and the options that they take.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a system",
    note = "each parameter must be a `SystemParam`, such as `Query`, `Res` or `Commands`; it returns nothing or a `Result<(), _>`"
)]
pub trait IntoSystem<Marker>: Sized {
    /// It, with no further option.
    fn into_config(self) -> SystemConfig;

    /// Runs it before `other`, which is in the same group. With no such option, systems run in the order of adding.
    fn before<M>(self, other: impl IntoLabel<M>) -> SystemConfig {
        self.into_config().with(|node| node.before.push(other.into_label()))
    }

    /// Runs it after `other`, which is in the same group.
    fn after<M>(self, other: impl IntoLabel<M>) -> SystemConfig {
        self.into_config().with(|node| node.after.push(other.into_label()))
    }

    /// Gives it a further label, which it is shown by. This tells apart two systems made from one function.
    fn named(self, name: &'static str) -> SystemConfig {
        self.into_config().with(|node| node.labels.push(name.into_label()))
    }

    /// Presets its first `Local<T>` that has no value yet.
    fn with_local<T: Send + 'static>(self, value: T) -> SystemConfig {
        self.into_config().with(|node| {
            if let Some(runner) = node.runner_mut() {
                runner.presets.push(Box::new(value));
            }
        })
    }

    /// Runs it only while some entity passes `F`.
    fn requires<F: QueryFilter + 'static>(self) -> SystemConfig {
        self.run_if(|matching: Query<'_, (), F>| !matching.is_empty())
    }

    /// Runs it only while the world has a `T`.
    fn requires_resource<T: Send + Sync + 'static>(self) -> SystemConfig {
        self.run_if(|resource: Option<Res<'_, T>>| resource.is_some())
    }

    /// Runs it only while `condition`, a function with a system's parameters, returns true.
    fn run_if<M: 'static>(self, condition: impl Body<M, Output = bool>) -> SystemConfig {
        self.into_config().with(|node| node.conditions.push(Runner::new(condition)))
    }
}

impl SystemConfig {
    fn with(mut self, change: impl FnOnce(&mut Node)) -> Self {
        change(&mut self.0);
        self
    }
}

impl IntoSystem<()> for SystemConfig {
    fn into_config(self) -> SystemConfig {
        self
    }
}

impl IntoSystem<()> for Group {
    fn into_config(self) -> SystemConfig {
        SystemConfig(Node::new(self.into_label(), Work::Group(self)))
    }
}

impl<B: Body<M>, M: 'static> IntoSystem<IsBody<M>> for B {
    fn into_config(self) -> SystemConfig {
        SystemConfig(Node::new(Label::of::<B>(), Work::System(Runner::new(self).into())))
    }
}
