//! Showing colliders and joints, and running the simulation.

use std::error::Error;
use std::time::Duration;

use kiss3d::prelude::Window;
use subscene_physics::{Outline, Physics};
use subscene_runtime::prelude::*;

use crate::assets::color;
use crate::stage::Stage;

#[derive(clap::Args, Clone, Copy)]
pub struct Options {
    /// Draw colliders and joints
    #[arg(long)]
    colliders: bool,
    /// Run the physics simulation
    #[arg(long)]
    simulate: bool,
}

impl Options {
    pub fn apply(self, stage: &mut Stage) -> Result<(), Box<dyn Error>> {
        if !self.colliders && !self.simulate {
            return Ok(());
        }
        subscene_physics::install(&mut stage.world, &mut stage.schedule);
        stage.world.resource_mut::<Physics>()?.paused = !self.simulate;
        if self.colliders {
            stage.overlay = Some(draw_outlines);
        }
        stage.advance(Duration::ZERO)
    }
}

fn draw_outlines(world: &World, window: &mut Window) {
    let Ok(physics) = world.resource::<Physics>() else { return };
    physics.outlines(|from, to, outline| {
        let ink = match outline {
            Outline::Dynamic => Vec3::new(1.0, 0.3, 0.0),
            Outline::Asleep => Vec3::splat(0.4),
            Outline::Kinematic => Vec3::new(0.0, 0.3, 1.0),
            Outline::Trigger => Vec3::new(1.0, 1.0, 0.0),
            Outline::Joint => Vec3::new(1.0, 0.0, 1.0),
            _ => Vec3::Y,
        };
        window.draw_line(from, to, color(ink.extend(1.0)), 2.0, false);
    });
}
