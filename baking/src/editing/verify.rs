//! Baking a [`Change`] in memory, to see that the project would still bake.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::change::{Change, Refusal};
use crate::diagnostic::{Diagnostic, Level};
use crate::path::SourcePath;
use crate::project::Workspace;
use crate::read::Overlaid;
use crate::report::Error;

/// What is wrong with a project whose scenes bake.
struct Health {
    warnings: Vec<Diagnostic>,
    /// The prefabs that no scene uses, and that would fail if one did.
    broken: BTreeMap<SourcePath, Vec<Diagnostic>>,
}

impl Workspace {
    /// Runs `work` with these laid over the folder, and then takes them away again.
    pub(super) fn trying<T>(
        &mut self,
        trial: impl IntoIterator<Item = (SourcePath, Overlaid)>,
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let earlier = self.overlay().clone();
        self.overlay().0.extend(trial);
        let outcome = work(self);
        *self.overlay() = earlier;
        outcome
    }

    /// `plan` gives the change, and the names that it does away with.
    pub(super) fn verified(
        &mut self,
        plan: impl FnOnce(&mut Self) -> Result<(Change, Vec<String>), Refusal>,
    ) -> Result<Change, Refusal> {
        let before = self.health("the project has errors, which could hide a reference")?;
        let (mut change, old_names) = plan(self)?;
        for (file, errors) in &before.broken {
            let text = self.text(file).unwrap_or_default();
            if let Some(name) = old_names.iter().find(|name| text.contains(*name)) {
                return Err(Refusal::Because(format!("`{file}` may mention `{name}`, but has errors"), errors.clone()));
            }
        }

        let reason = "the project would no longer bake";
        let trial = self.overlay_for(&change)?;
        let mut after = self.trying(trial, |workspace| workspace.health(reason))?;
        for file in before.broken.keys() {
            after.broken.remove(&change.destination_of(file));
        }
        if let Some(errors) = after.broken.into_values().next() {
            return Err(Refusal::Because(reason.into(), errors));
        }

        // Places and messages may have changed, so warnings are only counted.
        let mut allowed = BTreeMap::new();
        for warning in &before.warnings {
            *allowed.entry(&warning.code).or_insert(0) += 1;
        }
        for warning in &after.warnings {
            let left = allowed.entry(&warning.code).or_insert(0);
            *left -= 1;
            if *left == -1 {
                change
                    .notes
                    .push(format!("there will be a new warning, such as {}: {}", warning.place, warning.message));
            }
        }
        if let Some(outside) = change.files.iter().find(|edited| edited.file.as_str().starts_with("../")) {
            let file = &outside.file;
            change
                .notes
                .push(format!("`{file}` is in an assets folder, of which only what this project uses can follow"));
        }
        Ok(change)
    }

    /// Refuses, for this reason, if a bake would fail.
    fn health(&mut self, reason: &str) -> Result<Health, Refusal> {
        let diagnostics = self.diagnose_scenes()?;
        let located = diagnostics.into_iter().map(|diagnostic| self.located(diagnostic));
        let (errors, warnings): (Vec<_>, Vec<_>) = located.partition(|diagnostic| diagnostic.level == Level::Error);
        if !errors.is_empty() {
            return Err(Refusal::Because(reason.into(), errors));
        }
        let mut broken = self.broken_unused_prefabs()?;
        for error in broken.values_mut().flatten() {
            *error = self.located(error.clone());
        }
        Ok(Health { warnings, broken })
    }

    fn overlay_for(&mut self, change: &Change) -> Result<Vec<(SourcePath, Overlaid)>, Error> {
        let mut trial = Vec::new();
        for (from, _) in &change.moves {
            let files = self.folder()?.files_below(from);
            for file in files {
                let contents = self.overlay().0.get(&file).cloned().unwrap_or(Overlaid::MovedFrom(file.clone()));
                trial.extend([(change.destination_of(&file), contents), (file, Overlaid::Gone)]);
            }
        }
        // Through a link, a file has other names, and changes under those too.
        let real_path = |file: &SourcePath| self.path_of(file).canonicalize().ok();
        let mut edited = BTreeMap::<PathBuf, Overlaid>::new();
        let mut by_own_name = Vec::new();
        for file in &change.files {
            let text = Overlaid::text(file.after().into());
            edited.extend(real_path(&file.file).map(|real| (real, text.clone())));
            by_own_name.push((change.destination_of(&file.file), text));
        }
        for file in self.folder()?.scan().0.iter().filter(|file| file.strip_suffix(".ron").is_some()) {
            if let Some(text) = real_path(file).and_then(|real| edited.get(&real)) {
                trial.push((change.destination_of(file), text.clone()));
            }
        }
        trial.extend(by_own_name);
        Ok(trial)
    }
}
