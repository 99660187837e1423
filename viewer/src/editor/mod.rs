//! Editing with the mouse. Each action is written to the scene's text, and `bake watch` brings it back.

mod actions;
mod gizmo;
mod overlay;
mod palette;
mod picking;

use std::error::Error;
use std::path::PathBuf;

use kiss3d::prelude::{Action, Key, Modifiers, MouseButton, OrbitCamera3d, Window, WindowEvent};
use subscene_baking::editing::{Placed, Posing};
use subscene_runtime::glam::{DAffine3, DVec3};
use subscene_runtime::prelude::*;

use crate::stage::{Nudge, Stage};
use actions::{Actions, Outcome};
use gizmo::{Gizmo, Handle, Steps, Tool, rounded};
use palette::Palette;
use picking::Lens;

/// A press that moves further than this, in pixels, is a drag.
const CLICK_SLACK: f32 = 3.0;

#[derive(clap::Args)]
#[command(next_help_heading = "Editing")]
#[group(skip)]
pub struct Options {
    /// The scenes folder. With it, objects can be selected and changed; keep `bake watch` running
    #[arg(long, value_name = "DIR", conflicts_with = "screenshot")]
    scenes: Option<PathBuf>,
    /// As for `bake` (repeatable)
    #[arg(long, value_name = "DIR", requires = "scenes")]
    assets: Vec<PathBuf>,
    /// What positions snap to
    #[arg(long, value_name = "METRES", default_value = "0.5", value_parser = metres)]
    snap: f64,
    /// What opens a source line
    #[arg(long, value_name = "COMMAND", env = "SUBSCENE_EDITOR", default_value = "code --goto {file}:{line}:{column}")]
    editor: String,
}

fn metres(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|metres| (0.001..=1000.0).contains(metres))
        .ok_or("this must be a number from 0.001 to 1000")
}

struct Drag {
    handle: Handle,
    /// The object as it was when the drag began.
    placed: Placed,
    /// `None` until the pointer has moved.
    posing: Option<Posing>,
}

pub struct Editor {
    options: Options,
    actions: Actions,
    tool: Tool,
    is_snapping: bool,
    pointer: Vec2,
    /// Where the left button went down, if it is down.
    pressed_at: Option<Vec2>,
    drag: Option<Drag>,
    palette: Option<Palette>,
    /// The selection's path, and where the baked scene has that object.
    as_baked: Option<(String, DAffine3)>,
}

fn world_of(placed: &Placed) -> DAffine3 {
    placed.parent_to_world * DAffine3::from_scale_rotation_translation(placed.scale, placed.rotation, placed.position)
}

impl Editor {
    /// `None` without a scenes folder.
    pub fn open(options: Options, scene: &str) -> Result<Option<Self>, Box<dyn Error>> {
        let Some(folder) = &options.scenes else { return Ok(None) };
        Ok(Some(Self {
            actions: Actions::open(folder, &options, scene)?,
            options,
            tool: Tool::Move,
            is_snapping: false,
            pointer: Vec2::ZERO,
            pressed_at: None,
            drag: None,
            palette: None,
            as_baked: None,
        }))
    }

    /// Once a frame, before the stage is drawn.
    pub fn update(&mut self, window: &mut Window, camera: &mut OrbitCamera3d, stage: &mut Stage, has_new_bake: bool) {
        if has_new_bake {
            self.actions.follow_bake();
            self.as_baked = None;
            self.note_selection(stage);
        }
        if self.actions.status.is_empty() {
            self.actions.say(format!("Editing {}", stage.scene));
        }
        let lens = Lens::new(camera, window.size().as_vec2());
        for mut event in window.events().iter() {
            // The camera would take Return as its own.
            event.inhibited = event.value.is_keyboard_event();
            if let Err(error) = self.handle(event.value, lens, camera, &stage.world) {
                self.actions.say(format!("Not done: {error}"));
                self.actions.refresh();
            }
            self.note_selection(stage);
        }
        camera.rebind_rotate_button(self.drag.is_none().then_some(MouseButton::Button1));

        let shown = self.shown();
        if let (Some(nudge), Some(shown), Some((_, baked))) = (&mut stage.nudge, &shown, &self.as_baked) {
            let matrix = Mat4::from((world_of(shown) * baked.inverse()).as_affine3a());
            nudge.matrix = if matrix.is_finite() { matrix } else { Mat4::IDENTITY };
        }
        self.draw(window, lens, stage, shown.as_ref());
    }

    /// Has the stage draw the selection where the sources have it, which is ahead of the bake.
    fn note_selection(&mut self, stage: &mut Stage) {
        let selected = self.actions.selected.as_ref();
        if selected.is_none() || selected.map(|it| &it.path) != self.as_baked.as_ref().map(|(path, _)| path) {
            self.as_baked = selected.map(|placed| (placed.path.clone(), world_of(placed)));
            stage.nudge = selected.map(|placed| Nudge::of(&stage.world, &placed.path));
        }
    }

    /// The selection, with any drag so far.
    fn shown(&self) -> Option<Placed> {
        let Some(drag) = &self.drag else { return self.actions.selected.clone() };
        let mut placed = drag.placed.clone();
        match drag.posing {
            Some(Posing::Position(position)) => placed.position = position,
            Some(Posing::Rotation(rotation)) => placed.rotation = rotation,
            Some(Posing::Scale(scale)) => placed.scale = scale,
            None => {}
        }
        Some(placed)
    }

    fn steps(&self, modifiers: Modifiers) -> Steps {
        if self.is_snapping != is_command(modifiers) { Steps::snapping(self.options.snap) } else { Steps::FINE }
    }

    fn handle(&mut self, event: WindowEvent, lens: Lens, camera: &mut OrbitCamera3d, world: &World) -> Outcome {
        match event {
            WindowEvent::CursorPos(x, y, modifiers) => self.point(Vec2::new(x as f32, y as f32), lens, modifiers),
            WindowEvent::MouseButton(MouseButton::Button1, Action::Press, _) => self.press(lens),
            WindowEvent::MouseButton(MouseButton::Button1, Action::Release, _) => return self.release(lens, world),
            WindowEvent::Key(Key::Escape, Action::Press, _) => self.cancel(),
            WindowEvent::Key(key, Action::Press, modifiers) if self.palette.is_some() => {
                return self.choose(key, modifiers, lens, world);
            }
            WindowEvent::Char(character) if character.is_control() => {}
            WindowEvent::Char(character) if let Some(palette) = &mut self.palette => palette.type_in(character),
            _ if self.drag.is_some() => {}
            WindowEvent::Char(character) => return self.type_in(character, camera),
            WindowEvent::Key(key, Action::Press, modifiers) => return self.shortcut(key, modifiers),
            _ => {}
        }
        Ok(())
    }

    fn press(&mut self, lens: Lens) {
        self.pressed_at = Some(self.pointer);
        let handle_of = |placed| Gizmo { tool: self.tool, placed, lens }.handle_at(self.pointer);
        if let Some(handle) = self.actions.selected.as_ref().and_then(handle_of) {
            self.actions.catch_up();
            self.drag = self.actions.selected.clone().map(|placed| Drag { handle, placed, posing: None });
        }
    }

    fn point(&mut self, pixel: Vec2, lens: Lens, modifiers: Modifiers) {
        self.pointer = pixel;
        let steps = self.steps(modifiers);
        let Some(start) = self.pressed_at else { return };
        let has_moved = start.distance(pixel) > CLICK_SLACK;
        match &mut self.drag {
            Some(drag) if has_moved || drag.posing.is_some() => {
                let gizmo = Gizmo { tool: self.tool, placed: &drag.placed, lens };
                drag.posing = gizmo.dragged(drag.handle, [start, pixel], steps).or(drag.posing);
            }
            // The camera is being turned.
            None if has_moved => self.pressed_at = None,
            _ => {}
        }
    }

    fn release(&mut self, lens: Lens, world: &World) -> Outcome {
        match (self.pressed_at.take(), self.drag.take()) {
            (_, Some(Drag { placed, posing: Some(posing), .. })) => self.actions.pose(&placed, posing),
            (Some(pixel), _) if pixel.distance(self.pointer) <= CLICK_SLACK => {
                self.actions.click(picking::entity_at(world, lens, pixel).and_then(|entity| world.path_of(entity)))
            }
            _ => Ok(()),
        }
    }

    fn cancel(&mut self) {
        self.pressed_at = None;
        if self.drag.take().is_none() && self.palette.take().is_none() {
            self.actions.selected = None;
        }
    }

    fn type_in(&mut self, character: char, camera: &mut OrbitCamera3d) -> Outcome {
        match character.to_ascii_lowercase() {
            'w' => self.tool = Tool::Move,
            'e' => self.tool = Tool::Turn,
            'r' => self.tool = Tool::Scale,
            's' => self.is_snapping = !self.is_snapping,
            'f' if let Some(placed) = &self.actions.selected => camera.set_at(world_of(placed).translation.as_vec3()),
            'p' => self.palette = Some(Palette::new(self.actions.placeable_files()?)),
            'o' => {
                self.actions.catch_up();
                return self.actions.open_source(&self.options.editor);
            }
            _ => {}
        }
        Ok(())
    }

    fn shortcut(&mut self, key: Key, modifiers: Modifiers) -> Outcome {
        let action = match (key, is_command(modifiers)) {
            (Key::Z, true) if modifiers.contains(Modifiers::Shift) => Actions::redo,
            (Key::Z, true) => Actions::undo,
            (Key::Y, true) => Actions::redo,
            (Key::D, true) => Actions::duplicate,
            (Key::Delete | Key::Back, _) => Actions::delete,
            (Key::Up, _) => Actions::select_parent,
            _ => return Ok(()),
        };
        self.actions.catch_up();
        action(&mut self.actions)
    }

    /// A key while the palette is open.
    fn choose(&mut self, key: Key, modifiers: Modifiers, lens: Lens, world: &World) -> Outcome {
        let Some(palette) = &mut self.palette else { return Ok(()) };
        match key {
            Key::Up => palette.step(-1),
            Key::Down => palette.step(1),
            Key::Back => palette.erase(),
            Key::Return | Key::NumpadEnter => {
                let file = palette.chosen().cloned().ok_or("no prefab or model has such a name")?;
                self.palette = None;
                return self.actions.place(&file, self.landing_point(self.steps(modifiers), lens, world));
            }
            _ => {}
        }
        Ok(())
    }

    /// On what is under the pointer; or else on the ground plane, or ten metres ahead.
    fn landing_point(&self, steps: Steps, lens: Lens, world: &World) -> DVec3 {
        let direction = lens.ray(self.pointer);
        let to_ground = Some(-lens.eye.y / direction.y).filter(|distance| (0.01..1000.0).contains(distance));
        let on_surface = picking::surface_at(world, lens, self.pointer).map(|(_, point)| point);
        let point = on_surface.unwrap_or(lens.eye + direction * to_ground.unwrap_or(10.0)).as_dvec3();
        // Snapping its height would sink it into the floor.
        DVec3::new(rounded(point.x, steps.metres), rounded(point.y, Steps::FINE.metres), rounded(point.z, steps.metres))
    }
}

fn is_command(modifiers: Modifiers) -> bool {
    modifiers.intersects(Modifiers::Control | Modifiers::Super)
}
