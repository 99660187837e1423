//! [`Attention`]: which animators are worth posing.

use subscene_runtime::Aabb;
use subscene_runtime::prelude::*;

type Test = dyn Fn(&Aabb) -> bool + Send + Sync;

/// A resource that has animators skipped where nobody would see them. Without it, all are posed.
///
/// A skipped animator keeps its pose. Its time, events and root motion go on. What follows its joints stands still,
/// a door's collider too, unless it is `always_posed`.
///
/// ```
/// # use subscene_runtime::prelude::*;
/// use subscene_animation::Attention;
///
/// # let (mut world, eye) = (World::new(), Vec3::ZERO);
/// world.insert_resource(Attention::default().within(80.0, eye).where_seen(|bounds| bounds.max.y > 0.0));
/// ```
#[derive(Default)]
pub struct Attention {
    tests: Vec<Box<Test>>,
}

impl Attention {
    /// Skips those that are further than this from a point.
    #[must_use]
    pub fn within(self, distance: f32, of: Vec3) -> Self {
        self.where_seen(move |bounds| bounds.distance(of) <= distance)
    }

    /// Skips those whose bounds in the world fail a test, such as `subscene_render::View::touches`.
    #[must_use]
    pub fn where_seen(mut self, test: impl Fn(&Aabb) -> bool + Send + Sync + 'static) -> Self {
        self.tests.push(Box::new(test));
        self
    }

    pub(super) fn covers(&self, bounds: &Aabb) -> bool {
        self.tests.iter().all(|test| test(bounds))
    }
}

impl std::fmt::Debug for Attention {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Attention").finish_non_exhaustive()
    }
}
