//! Saying where and when a system or a group runs.

use std::any::{TypeId, type_name};
use std::sync::{Arc, Mutex};

use super::body::{Body, IsShared, Shared};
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

/// Systems or groups with their options, ready for [`Schedule::add`](super::Schedule::add).
#[must_use]
pub struct SystemConfig(pub(super) Vec<Node>);

/// A function, a [`System`](super::System) or a [`Group`], and the options that they take.
///
/// A tuple of them is added in its own order, and an option on it goes to each: `(aim, fire).after(walk).run_if(in_battle)`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a system",
    note = "each parameter must be a `SystemParam`, such as `Query`, `Res` or `Commands`; it returns nothing or a `Result<(), _>`"
)]
pub trait IntoSystem<Marker>: Sized {
    /// It, with no further option.
    fn into_config(self) -> SystemConfig;

    /// Runs it before `other`, which is in the same group. With no such option, systems run in the order of adding.
    fn before<M>(self, other: impl IntoLabel<M>) -> SystemConfig {
        let other = other.into_label();
        self.into_config().with(|node| node.before.push(other))
    }

    /// Runs it after `other`, which is in the same group.
    fn after<M>(self, other: impl IntoLabel<M>) -> SystemConfig {
        let other = other.into_label();
        self.into_config().with(|node| node.after.push(other))
    }

    /// Gives it a further label, which it is shown by. This tells apart two systems made from one function.
    fn named(self, name: &'static str) -> SystemConfig {
        self.into_config().with(|node| node.labels.push(name.into_label()))
    }

    /// Presets its first `Local<T>` that has no value yet. In a tuple, that is the first system's.
    fn with_local<T: Send + 'static>(self, value: T) -> SystemConfig {
        let mut config = self.into_config();
        if let Some(runner) = config.0.iter_mut().find_map(Node::runner_mut) {
            runner.presets.push(Box::new(value));
        }
        config
    }

    /// Runs it only while some entity passes `F`.
    fn requires<F: QueryFilter + 'static>(self) -> SystemConfig {
        self.run_if(|matching: Query<'_, (), F>| !matching.is_empty())
    }

    /// Runs it only while the world has a `T`.
    fn requires_resource<T: Send + Sync + 'static>(self) -> SystemConfig {
        self.run_if(|resource: Option<Res<'_, T>>| resource.is_some())
    }

    /// Runs it only while `condition`, a function with a system's parameters, returns true. For a tuple, it is asked before each system.
    fn run_if<M: 'static>(self, condition: impl Body<M, Output = bool>) -> SystemConfig {
        let condition = Arc::new(Mutex::new(condition));
        self.into_config().with(|node| node.conditions.push(Runner::new::<_, IsShared<M>>(Shared(condition.clone()))))
    }
}

impl SystemConfig {
    fn with(mut self, change: impl FnMut(&mut Node)) -> Self {
        self.0.iter_mut().for_each(change);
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
        SystemConfig(vec![Node::new(self.into_label(), Work::Group(self))])
    }
}

impl<B: Body<M>, M: 'static> IntoSystem<IsBody<M>> for B {
    fn into_config(self) -> SystemConfig {
        SystemConfig(vec![Node::new(Label::of::<B>(), Work::System(Runner::new(self).into()))])
    }
}

pub struct IsTuple<Markers>(Markers);

macro_rules! tuple {
    () => {};
    ($first:ident $first_marker:ident $($name:ident $marker:ident)*) => {
        #[allow(non_snake_case)]
        impl<$first: IntoSystem<$first_marker>, $first_marker, $($name: IntoSystem<$marker>, $marker),*>
            IntoSystem<IsTuple<($first_marker, $($marker,)*)>> for ($first, $($name,)*)
        {
            fn into_config(self) -> SystemConfig {
                let ($first, $($name,)*) = self;
                let configs = [$first.into_config(), $($name.into_config()),*];
                SystemConfig(configs.into_iter().flat_map(|config| config.0).collect())
            }
        }

        tuple!($($name $marker)*);
    };
}

tuple!(A MA B MB C MC D MD E ME F MF G MG H MH I MI J MJ K MK L ML);
