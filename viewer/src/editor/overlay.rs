//! Drawing the gizmo, the selection's box and the text over the scene.

use kiss3d::prelude::{Color, Font, Polyline3d, Window};
use subscene_baking::editing::Placed;
use subscene_baking::escape;
use subscene_runtime::prelude::*;
use subscene_runtime::{Aabb, WorldBounds};

use super::Editor;
use super::gizmo::{Gizmo, Handle, Tool};
use super::picking::{Lens, markers};
use crate::assets::color;
use crate::stage::Stage;

const LINE_HEIGHT: f32 = 20.0;
const KEYS: &str = "W move   E turn   R scale   S snap   P place   O open source   F focus   Up parent   Ctrl+D   Delete   Ctrl+Z   Ctrl+Y";

fn ink(red: f32, green: f32, blue: f32) -> Color {
    color(Vec4::new(red, green, blue, 1.0))
}

fn draw_on_top(window: &mut Window, points: Vec<Vec3>, ink: Color, width: f32) {
    window.draw_polyline(&Polyline3d::new(points).with_color(ink).with_width(width).with_depth_bias(0.999));
}

impl Editor {
    pub(super) fn draw(&self, window: &mut Window, lens: Lens, stage: &Stage, shown: Option<&Placed>) {
        for (_, point) in markers(&stage.world) {
            let radius = lens.length_of(6.0, point);
            let corners = [Vec3::X, Vec3::Y, -Vec3::X, -Vec3::Y, Vec3::Z, Vec3::Y, -Vec3::Z, -Vec3::Y, Vec3::X];
            draw_on_top(window, corners.map(|corner| point + corner * radius).into(), ink(1.0, 1.0, 0.6), 1.5);
        }
        if let Some(placed) = shown {
            draw_box(window, stage);
            let gizmo = Gizmo { tool: self.tool, placed, lens };
            let active = self.drag.as_ref().map(|drag| drag.handle).or_else(|| gizmo.handle_at(self.pointer));
            for (handle, points) in gizmo.lines() {
                let ink = match handle {
                    _ if Some(handle) == active => ink(1.0, 1.0, 0.0),
                    Handle::Axis(axis) => [ink(1.0, 0.0, 0.0), ink(0.0, 1.0, 0.0), ink(0.0, 0.2, 1.0)][axis],
                    Handle::Middle => ink(1.0, 1.0, 1.0),
                };
                draw_on_top(window, points, ink, 3.0);
            }
        }

        let line_height = LINE_HEIGHT * window.scale_factor() as f32;
        let mut below = vec![self.actions.status.clone(), self.mode(), KEYS.into()];
        if self.actions.awaits_bake {
            below[0] += "   (waiting for `bake watch`)";
        }
        draw_text(window, &self.panel(shown), line_height / 2.0, line_height);
        draw_text(window, &below, lens.size.y - (below.len() as f32 + 0.5) * line_height, line_height);
    }

    fn mode(&self) -> String {
        let tool = match self.tool {
            Tool::Move => "Moving",
            Tool::Turn => "Turning",
            Tool::Scale => "Scaling",
        };
        format!(
            "{tool}, {}",
            if self.is_snapping { "with snapping; hold Ctrl for none" } else { "freely; hold Ctrl to snap" }
        )
    }

    fn panel(&self, shown: Option<&Placed>) -> Vec<String> {
        if let Some(palette) = &self.palette {
            return palette.lines();
        }
        let Some(placed) = shown else { return vec!["Click an object to select it".into()] };
        let mut lines = vec![placed.path.clone(), placed.source.to_string()];
        for posing in placed.posings() {
            let (field, value) = posing.spelt();
            lines.push(format!("  {field}: {value}"));
        }
        lines.extend(placed.components.iter().map(|name| format!("  {name}")));
        lines
    }
}

fn draw_box(window: &mut Window, stage: &Stage) {
    let Some(nudge) = &stage.nudge else { return };
    let bounds = nudge.entities.iter().filter_map(|entity| stage.world.get::<WorldBounds>(*entity).ok());
    let Some(Aabb { min, max, .. }) = bounds.map(|bounds| bounds.aabb).reduce(Aabb::union) else { return };
    // Each bit of a corner's number chooses between the least and the greatest along one axis.
    let corner = |number: usize| {
        let point = Vec3::from([0, 1, 2].map(|axis| [min, max][number >> axis & 1][axis]));
        nudge.matrix.transform_point3(point)
    };
    let along_every_edge = [0, 1, 3, 2, 0, 4, 5, 1, 5, 7, 3, 7, 6, 2, 6, 4];
    draw_on_top(window, along_every_edge.map(corner).into(), ink(1.0, 0.4, 0.0), 1.0);
}

/// With a shadow, so that it shows on any scene.
fn draw_text(window: &mut Window, lines: &[String], top: f32, line_height: f32) {
    let font = Font::default();
    for (row, line) in lines.iter().enumerate() {
        let corner = Vec2::new(line_height / 2.0, top + row as f32 * line_height);
        window.draw_text(&escape(line), corner + 1.0, line_height, &font, ink(0.0, 0.0, 0.0));
        window.draw_text(&escape(line), corner, line_height, &font, ink(1.0, 1.0, 1.0));
    }
}
