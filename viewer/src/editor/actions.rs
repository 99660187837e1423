//! The selection, and what each action writes. Nothing here knows of the window.

use std::error::Error;
use std::path::Path;
use std::process::{Command, Stdio};

use subscene_baking::editing::{Change, Placed, Posing, Refusal, SourcePath, Workspace};
use subscene_baking::{Project, escape};
use subscene_runtime::glam::DVec3;

use super::Options;

pub type Outcome = Result<(), Box<dyn Error>>;

/// What takes one action back, and the path that was selected before it.
struct Step(Change, Option<String>);

pub struct Actions {
    workspace: Workspace,
    scene: SourcePath,
    pub selected: Option<Placed>,
    undo: Vec<Step>,
    redo: Vec<Step>,
    /// What last happened.
    pub status: String,
    /// Whether the scene has been written since the last bake came in.
    pub awaits_bake: bool,
}

impl Actions {
    pub fn open(folder: &Path, options: &Options, scene: &str) -> Result<Self, Box<dyn Error>> {
        let project = Project::new(folder).plugins(bake_cli::bundled_plugins());
        let mut workspace = Workspace::new(options.assets.iter().fold(project, Project::assets));
        let scene = workspace.scene_file(scene)?;
        Ok(Self {
            workspace,
            scene,
            selected: None,
            undo: Vec::new(),
            redo: Vec::new(),
            status: String::new(),
            awaits_bake: false,
        })
    }

    pub fn say(&mut self, status: String) {
        self.status = escape(&status);
        println!("{}", self.status);
    }

    fn selection(&self) -> Result<Placed, Box<dyn Error>> {
        Ok(self.selected.clone().ok_or("nothing is selected")?)
    }

    /// Reads an object from the sources. What only a game's own plugin makes is unknown here, so its parent stands for it.
    fn read(&mut self, mut path: &str) -> Result<Placed, Refusal> {
        loop {
            match (self.workspace.placed(&self.scene, path), path.rsplit_once('/')) {
                (Err(Refusal::Failed(subscene_baking::Error::NotFound(_))), Some((parent, _))) => path = parent,
                (outcome, _) => return outcome,
            }
        }
    }

    fn select(&mut self, path: &str) -> Outcome {
        self.selected = None;
        let placed = self.read(path)?;
        self.say(format!("Selected {} at {}", placed.path, placed.source));
        self.selected = Some(placed);
        Ok(())
    }

    /// A click selects the outermost instance, and each further one goes a level deeper.
    pub fn click(&mut self, path: Option<String>) -> Outcome {
        let earlier = self.selected.take();
        let Some(path) = path else { return Ok(()) };
        let stops = self.read(&path)?.stops;
        let reached = earlier.and_then(|earlier| stops.iter().position(|stop| *stop == earlier.path));
        self.select(&stops[reached.map_or(0, |reached| (reached + 1) % stops.len())])
    }

    pub fn select_parent(&mut self) -> Outcome {
        let path = self.selection()?.path;
        self.select(path.rsplit_once('/').map_or(&path, |(parent, _)| parent))
    }

    pub fn follow_bake(&mut self) {
        self.refresh();
        if std::mem::take(&mut self.awaits_bake) {
            self.say("Baked".into());
        }
    }

    /// Reads the selection again, or drops it if it has gone.
    pub fn refresh(&mut self) {
        self.selected = self.selected.take().and_then(|earlier| self.workspace.placed(&self.scene, &earlier.path).ok());
    }

    /// The same before an action, as a save that changes only a comment brings no bake. An unnamed object's number may have passed to
    /// another, so for that the action is refused instead.
    pub fn catch_up(&mut self) {
        if self.selected.as_ref().is_some_and(|selected| !selected.path.split('/').any(|name| name.starts_with('#'))) {
            self.refresh();
        }
    }

    /// Returns the step that takes it back.
    fn write(&mut self, change: &Change, then_selected: Option<&str>) -> Result<Step, Refusal> {
        self.workspace.write(change)?;
        let back = Step(change.inverse(), self.selected.take().map(|earlier| earlier.path));
        self.selected = then_selected.and_then(|path| self.workspace.placed(&self.scene, path).ok());
        self.awaits_bake = true;
        Ok(back)
    }

    fn carry_out(&mut self, change: &Change, then_selected: Option<&str>, status: String) -> Outcome {
        if !change.files.is_empty() {
            let back = self.write(change, then_selected)?;
            self.undo.push(back);
            self.redo.clear();
            self.say(status);
        }
        Ok(())
    }

    pub fn pose(&mut self, placed: &Placed, posing: Posing) -> Outcome {
        let change = self.workspace.pose(placed, posing)?;
        let (field, value) = posing.spelt();
        self.carry_out(&change, Some(&placed.path), format!("Gave {} the {field} {value}", placed.path))
    }

    pub fn delete(&mut self) -> Outcome {
        let placed = self.selection()?;
        let change = self.workspace.delete(&placed)?;
        self.carry_out(&change, None, format!("Deleted {}", placed.path))
    }

    pub fn duplicate(&mut self) -> Outcome {
        let (change, path) = self.workspace.duplicate(&self.selection()?)?;
        self.carry_out(&change, Some(&path), format!("Added {path}"))
    }

    pub fn placeable_files(&mut self) -> Result<Vec<SourcePath>, Refusal> {
        self.workspace.placeable_files()
    }

    pub fn place(&mut self, prefab: &SourcePath, position: DVec3) -> Outcome {
        let (change, path) = self.workspace.place(&self.scene, prefab, position)?;
        self.carry_out(&change, Some(&path), format!("Added {path}"))
    }

    pub fn undo(&mut self) -> Outcome {
        self.retrace(|actions| [&mut actions.undo, &mut actions.redo], "Undone")
    }

    pub fn redo(&mut self) -> Outcome {
        self.retrace(|actions| [&mut actions.redo, &mut actions.undo], "Redone")
    }

    /// Moves a step from the first list to the second. One that is refused stays, as the text may yet be put back as it was.
    fn retrace(&mut self, lists: fn(&mut Self) -> [&mut Vec<Step>; 2], status: &str) -> Outcome {
        let step = lists(self)[0].pop().ok_or("there is no such step")?;
        match self.write(&step.0, step.1.as_deref()) {
            Ok(back) => lists(self)[1].push(back),
            Err(refusal) => {
                lists(self)[0].push(step);
                return Err(refusal.into());
            }
        }
        self.say(status.into());
        Ok(())
    }

    /// No shell sees the command, so a file's name is one argument whatever it holds.
    pub fn open_source(&mut self, command: &str) -> Outcome {
        let source = self.selection()?.source;
        let file = std::path::absolute(&source.file)?;
        let mut words = command.split_whitespace().map(|word| {
            let word = word.replace("{line}", &source.line.to_string()).replace("{column}", &source.column.to_string());
            word.replace("{file}", &file.to_string_lossy())
        });
        let program = words.next().unwrap_or_default();
        let started = Command::new(&program).args(words).stdin(Stdio::null()).spawn();
        let mut child =
            started.map_err(|cause| format!("cannot run `{program}`: {cause}; name your editor with `--editor`"))?;
        std::thread::spawn(move || child.wait());
        self.say(format!("Opened {source}"));
        Ok(())
    }
}
