//! Telling the user how a bake goes: progress, diagnostics and the summary, for people or as JSON.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anstream::{AutoStream, ColorChoice};
use clap::builder::styling::{AnsiColor, Style};
use indicatif::{HumanBytes, HumanCount, ProgressBar, ProgressDrawTarget, ProgressStyle};
use subscene_baking::{Error, Level, Progress, Project, Report, SceneReport, SceneStatus, escape};

use crate::arguments::{Format, Messages};
use crate::events;
use crate::failure::{ERROR, Failure, note};

const SUCCESS: Style = AnsiColor::BrightGreen.on_default().bold();
pub const WAITING: &str = "Waiting for another bake to finish with the output folder";
/// A quicker bake than this shows no bar.
const QUIET_FOR: Duration = Duration::from_millis(300);

pub struct Reporter {
    options: Messages,
    scenes: PathBuf,
    bar: ProgressBar,
    started: Instant,
}

pub fn count(number: u64, one: &str, many: &str) -> String {
    format!("{} {}", HumanCount(number), if number == 1 { one } else { many })
}

/// Says that work on an asset starts. It is a line of its own, as a log has no bar and a bake may be at it for minutes.
pub fn show_asset(name: &str, options: &Messages) {
    match options.message_format {
        Format::Human => note(format_args!("Processing {}", escape(name))),
        Format::Json if options.verbose => drop(writeln!(io::stdout(), "{}", events::asset(name))),
        Format::Json => {}
    }
}

impl Reporter {
    pub fn new(options: &Messages, scenes: &Path) -> Self {
        let style = ProgressStyle::with_template("Baking [{bar:30}] {pos}/{len} {elapsed} {wide_msg}");
        let bar = ProgressBar::hidden().with_style(style.expect("the template is valid").progress_chars("=> "));
        Self { options: options.clone(), scenes: scenes.into(), bar, started: Instant::now() }
    }

    /// Shows the project's progress.
    pub fn observe(&self, project: Project) -> Project {
        let bar = self.bar.clone();
        let revealed = self.bar.downgrade();
        std::thread::spawn(move || {
            std::thread::sleep(QUIET_FOR);
            if let Some(bar) = revealed.upgrade().filter(|bar| !bar.is_finished()) {
                bar.set_draw_target(ProgressDrawTarget::stderr());
                bar.enable_steady_tick(QUIET_FOR);
            }
        });
        let options = self.options.clone();
        project.on_progress(move |progress| match progress {
            Progress::AssetStarted(name) => {
                bar.set_message(escape(name));
                bar.suspend(|| show_asset(name, &options));
            }
            Progress::Waiting => bar.suspend(|| note(WAITING)),
            Progress::Started(scenes) => bar.set_length(scenes as u64),
            Progress::Finished(name) => {
                bar.set_message(escape(name));
                bar.inc(1);
            }
            _ => {}
        })
    }

    /// Shows the outcome of a bake into `out`, or of a check.
    pub fn conclude(&self, report: Result<Report, Error>, out: Option<&Path>) -> Result<(), Failure> {
        self.bar.finish_and_clear();
        let is_json = self.options.message_format == Format::Json;
        if let Err(error) = &report
            && is_json
        {
            let _ = writeln!(io::stdout(), "{}", events::fatal(error, &self.scenes));
        }
        let report = report?;
        let failed = report.has_errors();
        let written = if is_json {
            self.write_json(&report)
        } else {
            self.write_for_people(&report);
            note(self.summary(&report, out, failed));
            Ok(())
        };
        // In this order, as a closed pipe must not turn a failed bake into a success.
        if failed { Err(Failure::Reported) } else { Ok(written?) }
    }

    /// Each scene that was baked, and why it was, if the user asked.
    fn reasons<'r>(&self, report: &'r Report) -> impl Iterator<Item = (&'r SceneReport, &'r str)> {
        let scenes = if self.options.verbose { &report.scenes[..] } else { &[] };
        scenes.iter().filter_map(|scene| Some((scene, scene.reason.as_deref()?)))
    }

    fn write_json(&self, report: &Report) -> io::Result<()> {
        let mut stdout = io::stdout().lock();
        for diagnostic in &report.diagnostics {
            writeln!(stdout, "{}", events::diagnostic(diagnostic))?;
        }
        for (scene, _) in self.reasons(report) {
            writeln!(stdout, "{}", events::scene(scene))?;
        }
        if let Some(event) = events::assets(report).filter(|_| self.options.verbose) {
            writeln!(stdout, "{event}")?;
        }
        writeln!(stdout, "{}", events::finished(report))
    }

    fn write_for_people(&self, report: &Report) {
        for (scene, reason) in self.reasons(report) {
            note(escape(&format!("Baking `{}`: {reason}", scene.name)));
            if let Some(cause) = &scene.baked_whole_because {
                note(escape(&format!("  All of it is baked together, which is slower: {cause}")));
            }
        }
        // Colour that is stripped again costs a write for each piece between the codes.
        let is_coloured = AutoStream::choice(&io::stderr()) != ColorChoice::Never;
        for diagnostic in &report.diagnostics {
            note(diagnostic.render(is_coloured) + "\n");
        }
    }

    fn summary(&self, report: &Report, out: Option<&Path>, failed: bool) -> String {
        let statuses = [
            (SceneStatus::Baked, if out.is_some() { "baked" } else { "checked" }),
            (SceneStatus::Fresh, "fresh"),
            (SceneStatus::Failed, "failed"),
        ];
        let present = statuses.into_iter().filter(|(status, _)| report.count(*status) > 0);
        let mut parts: Vec<_> = present
            .map(|(status, word)| format!("{} {word}", count(report.count(status) as u64, "scene", "scenes")))
            .collect();
        if report.scenes.is_empty() {
            parts.push("no `*.subscene.ron` files found".into());
        }
        for (number, what) in [(report.assets_processed, "processed"), (report.assets_reused, "from the cache")] {
            parts.extend((number > 0).then(|| format!("{} {what}", count(number, "asset", "assets"))));
        }
        for (level, one, many) in [(Level::Error, "error", "errors"), (Level::Warning, "warning", "warnings")] {
            let number = report.diagnostics.iter().filter(|diagnostic| diagnostic.level == level).count() as u64;
            parts.extend((number > 0).then(|| count(number, one, many)));
        }
        let (style, word) = if failed { (ERROR, "Failed") } else { (SUCCESS, "Finished") };
        let line = format!("{style}{word}{style:#} in {:.0?}: {}", self.started.elapsed(), parts.join(", "));
        let Some(out) = out else { return line };
        format!(
            "{line}; {} and {} in `{}`, {} saved by sharing blobs",
            count(report.scenes.iter().map(|scene| scene.entities).sum(), "entity", "entities"),
            HumanBytes(report.output_bytes),
            escape(&out.to_string_lossy()),
            HumanBytes(report.deduplicated_bytes),
        )
    }
}
