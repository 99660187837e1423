//! Telling the user how a bake goes: progress, diagnostics and the summary, for people or as JSON.

use std::io::Write;
use std::path::Path;
use std::time::{Duration, Instant};

use clap::builder::styling::{AnsiColor, Style};
use indicatif::{HumanBytes, HumanCount, ProgressBar, ProgressDrawTarget, ProgressStyle};
use serde_json::{Value, json};
use subscene_baking::{Diagnostic, Error, Level, Place, Progress, Project, Report, SceneStatus, escape};

use crate::arguments::{Format, Messages};
use crate::failure::{ERROR, Failure, note};

const SUCCESS: Style = AnsiColor::BrightGreen.on_default().bold();
pub const WAITING: &str = "Waiting for another bake to finish with the output folder";
/// A quicker bake than this shows no bar.
const QUIET_FOR: Duration = Duration::from_millis(300);

pub struct Reporter {
    options: Messages,
    bar: ProgressBar,
    started: Instant,
}

pub fn count(number: u64, one: &str, many: &str) -> String {
    format!("{} {}", HumanCount(number), if number == 1 { one } else { many })
}

impl Reporter {
    pub fn new(options: &Messages) -> Self {
        let style = ProgressStyle::with_template("Baking [{bar:30}] {pos}/{len} {elapsed} {wide_msg}");
        let bar = ProgressBar::hidden().with_style(style.expect("the template is valid").progress_chars("=> "));
        Self { options: options.clone(), bar, started: Instant::now() }
    }

    /// Shows the project's progress.
    pub fn observe(&self, project: Project) -> Project {
        let (bar, revealed) = (self.bar.clone(), self.bar.downgrade());
        std::thread::spawn(move || {
            std::thread::sleep(QUIET_FOR);
            if let Some(bar) = revealed.upgrade().filter(|bar| !bar.is_finished()) {
                bar.set_draw_target(ProgressDrawTarget::stderr());
                bar.enable_steady_tick(QUIET_FOR);
            }
        });
        project.on_progress(move |progress| match progress {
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
        let report = report?;
        let failed = report.has_errors() || (self.options.deny_warnings && !report.diagnostics.is_empty());
        let reasons = report
            .scenes
            .iter()
            .filter(|_| self.options.verbose)
            .filter_map(|scene| Some((&*scene.name, scene.reason.as_deref()?)));
        if self.options.message_format == Format::Json {
            let mut stdout = std::io::stdout().lock();
            let mut events = report
                .diagnostics
                .iter()
                .map(diagnostic_event)
                .chain(reasons.map(scene_event))
                .chain([finished_event(&report)]);
            // A closed pipe must not turn a failed bake into a success.
            events
                .try_for_each(|event| writeln!(stdout, "{event}"))
                .or_else(|error| if failed { Ok(()) } else { Err(error) })?;
        } else {
            reasons.for_each(|(name, reason)| note(escape(&format!("Baking `{name}`: {reason}"))));
            report.diagnostics.iter().for_each(|diagnostic| note(diagnostic.render(true) + "\n"));
            note(self.summary(&report, out, failed));
        }
        if failed { Err(Failure::Reported) } else { Ok(()) }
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

fn with_place(mut event: Value, place: &Place) -> Value {
    let numbers = [
        ("line", place.line),
        ("column", place.column),
        ("end_line", place.end_line),
        ("end_column", place.end_column),
    ];
    event["file"] = json!(place.file);
    numbers.into_iter().for_each(|(key, number)| event[key] = json!(number));
    event
}

fn diagnostic_event(diagnostic: &Diagnostic) -> Value {
    let head = json!({ "event": "diagnostic", "level": diagnostic.level.to_string(), "message": diagnostic.message });
    let mut event = with_place(head, &diagnostic.place);
    event["notes"] =
        diagnostic.notes.iter().map(|note| with_place(json!({ "message": note.message }), &note.place)).collect();
    event["help"] = json!(diagnostic.help);
    event["rendered"] = json!(diagnostic.to_string());
    event
}

fn scene_event((name, reason): (&str, &str)) -> Value {
    json!({ "event": "scene", "name": name, "reason": reason })
}

fn finished_event(report: &Report) -> Value {
    let [baked, fresh, failed] =
        [SceneStatus::Baked, SceneStatus::Fresh, SceneStatus::Failed].map(|status| report.count(status));
    json!({ "event": "finished", "baked": baked, "fresh": fresh, "failed": failed })
}
