//! What a game can tune.

use serde::{Deserialize, Serialize};

use super::Physics;

/// How the simulation works. Lengths and speeds are in metres, whatever `units_per_metre` is.
///
/// ```
/// let mut physics = subscene_physics::Physics::default();
/// let mut settings = physics.settings();
/// settings.max_speed = 1000.0;
/// physics.set_settings(settings)?;
/// # Ok::<(), subscene_physics::InvalidSetting>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct PhysicsSettings {
    /// How many parts a step is solved in, from 1 to 256. More make chains, stacks and springs truer, and cost as much more.
    pub substeps: u32,
    /// How often each substep goes over the contacts and joints, from 1 to 256.
    pub iterations: u32,
    /// No body goes faster.
    pub max_speed: f32,
    /// Whether a body turns by at most 45° in a step, so that it cannot spin through things.
    pub limits_spin: bool,
    /// How long a body is still before it sleeps, in seconds. At infinity, none does.
    pub sleep_after: f32,
    /// Below this, a body counts as still.
    pub sleep_speed: f32,
    /// How near two things come before they have a contact.
    pub contact_margin: f32,
    /// How fast overlapping things are pushed apart, at most.
    pub max_push_speed: f32,
    /// A body that would catch on an edge by less than this passes over it. At 0, bodies trip on the seams between colliders.
    pub seam_tolerance: f32,
    /// For a game that does not measure in metres.
    pub units_per_metre: f32,
}

impl Default for PhysicsSettings {
    fn default() -> Self {
        Self {
            substeps: 4,
            iterations: 1,
            max_speed: 400.0,
            limits_spin: true,
            sleep_after: 0.5,
            sleep_speed: 0.05,
            contact_margin: 0.02,
            max_push_speed: 3.0,
            seam_tolerance: 0.005,
            units_per_metre: 1.0,
        }
    }
}

/// A field of [`PhysicsSettings`] is out of range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InvalidSetting {
    field: &'static str,
    rule: &'static str,
}

impl std::fmt::Display for InvalidSetting {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "the physics setting `{}` must be {}", self.field, self.rule)
    }
}

impl std::error::Error for InvalidSetting {}

impl PhysicsSettings {
    pub(super) fn check(&self) -> Result<(), InvalidSetting> {
        let count = |value: u32| ((1..=256).contains(&value), "from 1 to 256");
        let positive = |value: f32| (value > 0.0, "more than 0");
        let amount = |value: f32| (value.is_finite() && value >= 0.0, "finite, and not negative");
        let rules = [
            ("substeps", count(self.substeps)),
            ("iterations", count(self.iterations)),
            ("max_speed", positive(self.max_speed)),
            ("sleep_after", positive(self.sleep_after)),
            ("sleep_speed", amount(self.sleep_speed)),
            ("contact_margin", amount(self.contact_margin)),
            ("max_push_speed", amount(self.max_push_speed)),
            ("seam_tolerance", amount(self.seam_tolerance)),
            ("units_per_metre", amount(self.units_per_metre)),
            ("units_per_metre", positive(self.units_per_metre)),
        ];
        for (field, (holds, rule)) in rules {
            if !holds {
                return Err(InvalidSetting { field, rule });
            }
        }
        Ok(())
    }

    pub(super) fn apply_to_body(&self, body: &mut rapier3d::prelude::RigidBody) {
        body.set_allow_fast_rotation(!self.limits_spin);
        let activation = body.activation_mut();
        activation.time_until_sleep = self.sleep_after;
        activation.normalized_linear_threshold = self.sleep_speed;
    }
}

impl Physics {
    /// The settings in use.
    pub fn settings(&self) -> PhysicsSettings {
        self.settings
    }

    /// Changes the settings, from the next step. It visits every collider, so it is not for each frame.
    pub fn set_settings(&mut self, settings: PhysicsSettings) -> Result<(), InvalidSetting> {
        settings.check()?;
        if std::mem::replace(&mut self.settings, settings) != settings {
            self.apply_settings();
        }
        Ok(())
    }

    pub(super) fn apply_settings(&mut self) {
        let settings = self.settings;
        let parameters = &mut self.rapier.integration_parameters;
        parameters.num_solver_iterations = settings.substeps as usize;
        parameters.num_internal_pgs_iterations = settings.iterations as usize;
        parameters.normalized_max_linear_velocity = settings.max_speed.min(f32::MAX);
        parameters.normalized_prediction_distance = settings.contact_margin;
        parameters.normalized_max_corrective_velocity = settings.max_push_speed;
        parameters.length_unit = settings.units_per_metre;
        for tracked in self.mirror.bodies.all.values() {
            if let Some(body) = self.rapier.bodies.get_mut(tracked.handle) {
                settings.apply_to_body(body);
            }
        }
        self.hooks.seam_tolerance = settings.seam_tolerance * settings.units_per_metre;
        self.activate_hooks();
    }
}
