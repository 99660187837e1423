//! From a diagnostic's advice to the edit that follows it.

use std::ops::Range;

use subscene_syntax::{Edit, Node, Tree, Value, skim};

use super::change::{escaped, spell_path};
use crate::diagnostic::Diagnostic;
use crate::path::SourcePath;

#[derive(Debug)]
pub struct Fix {
    pub title: String,
    pub edit: Edit,
}

/// `span` is the diagnostic's place in `text`, which is that of `file`.
pub fn fixes_for(diagnostic: &Diagnostic, file: &SourcePath, text: &str, span: Range<usize>) -> Vec<Fix> {
    let replace = |range: Range<usize>, new: &str| Fix { title: format!("Write `{new}`"), edit: Edit::new(range, new) };
    let help = diagnostic.help.as_deref().unwrap_or_default();
    let span = path_within(diagnostic, file, text, span.start).unwrap_or(span);
    let written = &text[span.clone()];
    // The text of the first string in it, as in `Asset("a.ron")`.
    let string = written.find('"').and_then(|start| {
        let length = written[start + 1..].rfind('"')?;
        Some(span.start + start + 1..span.start + start + 1 + length)
    });

    if diagnostic.message == "a comma is missing here" {
        let end = text[..span.start].trim_end().len();
        return vec![Fix { title: "Add the comma".into(), edit: Edit::new(end..end, ",") }];
    }
    if let Some((_, real)) = diagnostic.message.split_once("has the wrong letter case: the file is `")
        && let Some((real, string)) = real.strip_suffix('`').zip(string.clone())
    {
        return vec![replace(string.clone(), &escaped(&spell_path(&SourcePath::new(real), file, &text[string])))];
    }
    if let Some((meant, _)) = help.strip_prefix("did you mean `").and_then(|rest| rest.split_once("`?")) {
        let is_whole_path = meant.starts_with('/') || meant.starts_with("../");
        let name = skim::word_end(written, 0);
        return match (&diagnostic.misspelt, string) {
            (_, Some(string)) if is_whole_path => vec![replace(string, &escaped(meant))],
            (Some(misspelt), Some(string)) if let Some(name) = name_in(&text[string.clone()], misspelt) => {
                vec![replace(string.start + name.start..string.start + name.end, &escaped(meant))]
            }
            (None, Some(string)) if name == 0 && is_only_a_string(written) => vec![replace(string, &escaped(meant))],
            // A plugin that points at a whole component has not said which of its words is wrong.
            _ if name > 0 && diagnostic.message.contains(&format!("`{}`", &written[..name])) => {
                vec![replace(span.start..span.start + name, meant)]
            }
            _ => Vec::new(),
        };
    }
    if let Some((_, advice)) = help.split_once("for this object's own child, write `")
        && let Some(before) = text[..span.start].strip_suffix("Object(")
    {
        return vec![Fix { title: format!("Write `{advice}"), edit: Edit::new(before.len()..span.start, "Child(") }];
    }
    let spellings = help.strip_prefix("write `").and_then(|rest| rest.strip_suffix('`')).into_iter();
    let spellings =
        spellings.flat_map(|all| all.split("` or `")).filter(|one| !one.contains('`') && !one.contains(".."));
    spellings.map(|spelling| replace(span.clone(), spelling)).collect()
}

/// An error in what a generator makes points at the generator's name. This is the string after that, whose file the error is about.
fn path_within(diagnostic: &Diagnostic, file: &SourcePath, text: &str, start: usize) -> Option<Range<usize>> {
    let is_about_a_file =
        ["there is no file", "wrong letter case"].iter().any(|words| diagnostic.message.contains(words));
    let named = diagnostic.message.split('`').nth(1).filter(|_| is_about_a_file)?;
    let tree = Tree::parse(&text[start..skim::value_end(text, start)?]);
    let is_it = |node: &Node<'_>| matches!(node.value(), Value::Text(path) if file.resolve(path).as_str() == named);
    let span = (0..).map_while(|index| tree.node(index)).find(is_it)?.span();
    Some(start + span.start..start + span.end)
}

fn is_only_a_string(written: &str) -> bool {
    written.starts_with('"') && skim::value_end(written, 0) == Some(written.len())
}

/// Where a path has this among its names.
fn name_in(path: &str, name: &str) -> Option<Range<usize>> {
    let mut start = 0;
    for candidate in path.split(['/', '\\']) {
        if candidate == name || candidate.strip_prefix(name).is_some_and(|rest| rest.starts_with('#')) {
            return Some(start..start + name.len());
        }
        start += candidate.len() + 1;
    }
    // The part of a file, or a name that has a `/` itself.
    path.strip_suffix(name).map(|before| before.len()..path.len())
}
