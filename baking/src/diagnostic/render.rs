//! Drawing a diagnostic for a terminal.

use annotate_snippets::{AnnotationKind, Group, Origin, Renderer, Snippet};

use super::{Diagnostic, Level, Place};
pub use subscene_schema::names::escape;

fn location(place: &Place) -> Origin<'static> {
    let origin = Origin::path(escape(&place.file));
    if place.excerpt.is_some() { origin.line(place.line as usize).char_column(place.column as usize) } else { origin }
}

impl Diagnostic {
    /// The diagnostic in rustc's shape, with ANSI colours if `colour`. Control characters in users' text are escaped.
    pub fn render(&self, colour: bool) -> String {
        use annotate_snippets::Level as Severity;
        let severity = if self.level == Level::Error { Severity::ERROR } else { Severity::WARNING };
        let mut title = severity.primary_title(escape(&self.message));
        if let Some(code) = &self.code {
            title = title.id(escape(code));
        }
        // The excerpt may be cut short or escaped, so the column is stated rather than derived from it.
        let mut main = Group::with_title(title).element(location(&self.place));
        if let Some([before, within, after]) =
            self.place.excerpt.as_ref().map(|parts| parts.each_ref().map(|part| escape(part)))
        {
            let span = AnnotationKind::Primary.span(before.len()..before.len() + within.len());
            main = main.element(
                Snippet::source([before, within, after].concat()).line_start(self.place.line as usize).annotation(span),
            );
        }
        let notes = self
            .notes
            .iter()
            .map(|note| Severity::NOTE.message(escape(&format!("{} at {}", note.message, note.place))));
        let node = self.place.node.iter().map(|node| Severity::NOTE.message(escape(&format!("in the node `{node}`"))));
        let main = main
            .elements(node)
            .elements(notes)
            .elements(self.help.iter().map(|help| Severity::HELP.message(escape(help))));
        let text = if colour { Renderer::styled() } else { Renderer::plain() }.render(&[main]);
        // The excerpt has no path of its own, which leaves an empty heading below the location.
        let is_empty_heading =
            |(index, line): &(usize, &str)| *index == 3 && self.place.excerpt.is_some() && line.contains(":::");
        text.lines()
            .enumerate()
            .filter(|line| !is_empty_heading(line))
            .map(|(_, line)| line)
            .collect::<Vec<_>>()
            .join("\n")
    }
}
