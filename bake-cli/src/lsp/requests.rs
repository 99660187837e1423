//! The answers to an editor's requests.

use std::collections::BTreeMap;

use lsp_server::ErrorCode;
use serde_json::{Value, json};
use subscene_baking::editing::{
    Change, Completion, CompletionKind, Completions, Edit, FileChange, Heading, HeadingKind, Location, Refusal,
    Renamed, SourcePath, Workspace, escaped, spell_color,
};

use super::documents::{Page, path_of_uri};
use super::folders::Pages;
use super::transport::{self, Level};
use super::{Fault, Server, text_at};

/// Editors' JSON readers have limits of their own. Deeper objects are listed side by side.
const OUTLINE_DEPTH: usize = 40;
/// Editors take longer over many small edits than over one large.
const MOST_EDITS: usize = 5000;
const COLOR_LANES: [&str; 4] = ["red", "green", "blue", "alpha"];

type Answer = Result<Value, Fault>;

/// A request about one file.
struct Asked<'a> {
    params: &'a Value,
    folder: usize,
    file: SourcePath,
    page: Page,
}

impl Asked<'_> {
    fn offset(&self) -> Result<usize, Fault> {
        self.page.offset(&self.params["position"])
    }
}

impl Server {
    pub(super) fn answer_about_document(&mut self, method: &str, params: &Value) -> Answer {
        let answer: fn(&mut Self, &Asked<'_>) -> Answer = match method {
            "textDocument/completion" => Self::complete,
            "textDocument/hover" => Self::hover,
            "textDocument/definition" => Self::definition,
            "textDocument/references" => Self::references,
            "textDocument/documentSymbol" => Self::outline,
            "textDocument/documentColor" => Self::swatches,
            "textDocument/colorPresentation" => Self::color_spellings,
            "textDocument/formatting" => Self::format,
            "textDocument/codeAction" => Self::fixes,
            "textDocument/prepareRename" => Self::prepare_rename,
            "textDocument/rename" => Self::rename,
            _ => return Err(Fault(ErrorCode::MethodNotFound, format!("`bake lsp` does not answer `{method}`"))),
        };
        let Some((folder, file)) = self.locate(text_at(params, "/textDocument/uri")?) else {
            // The protocol has no null for these two.
            return Ok(if method.contains("olor") { json!([]) } else { Value::Null });
        };
        let page = self.folders[folder].view.page(&file);
        answer(self, &Asked { params, folder, file, page })
    }

    fn workspace(&mut self, asked: &Asked<'_>) -> &mut Workspace {
        &mut self.folders[asked.folder].view.workspace
    }

    fn complete(&mut self, asked: &Asked<'_>) -> Answer {
        let completions = self.workspace(asked).completions(&asked.file, asked.offset()?)?;
        let has_snippets = self.editor_can("/textDocument/completion/completionItem/snippetSupport");
        let items = completions.items.iter().map(|item| completion(item, &completions, &asked.page, has_snippets));
        Ok(items.collect())
    }

    fn hover(&mut self, asked: &Asked<'_>) -> Answer {
        let Some((text, span)) = self.workspace(asked).hover(&asked.file, asked.offset()?)? else {
            return Ok(Value::Null);
        };
        let contents = if self.editor_lists("/textDocument/hover/contentFormat", "markdown") {
            // Longer than any run of backticks in users' own text, which so stays text.
            let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
            let fence = "`".repeat(longest.max(2) + 1);
            json!({ "kind": "markdown", "value": format!("{fence}text\n{text}\n{fence}") })
        } else {
            json!({ "kind": "plaintext", "value": text })
        };
        Ok(json!({ "contents": contents, "range": asked.page.range(&span) }))
    }

    fn locations(&self, asked: &Asked<'_>, locations: &[Location]) -> Value {
        let mut pages = Pages::new(&self.folders[asked.folder].view);
        locations.iter().map(|location| pages.get(&location.file).location(&location.span)).collect()
    }

    fn definition(&mut self, asked: &Asked<'_>) -> Answer {
        let found = self.workspace(asked).definition(&asked.file, asked.offset()?)?;
        Ok(self.locations(asked, found.as_slice()))
    }

    fn references(&mut self, asked: &Asked<'_>) -> Answer {
        let with_definition = asked.params["context"]["includeDeclaration"] == true;
        let found = self.workspace(asked).references(&asked.file, asked.offset()?, with_definition)?;
        Ok(self.locations(asked, &found))
    }

    fn outline(&mut self, asked: &Asked<'_>) -> Answer {
        let headings = self.workspace(asked).outline(&asked.file)?;
        if self.editor_can("/textDocument/documentSymbol/hierarchicalDocumentSymbolSupport") {
            return Ok(nested(&mut &headings[..], usize::MAX, &asked.page, 0));
        }
        let flat = |heading: &Heading| json!({ "name": title(heading), "kind": symbol_kind(heading.kind), "location": asked.page.location(&heading.span) });
        Ok(headings.iter().map(flat).collect())
    }

    fn swatches(&mut self, asked: &Asked<'_>) -> Answer {
        let mut all = Vec::new();
        for swatch in self.workspace(asked).swatches(&asked.file)? {
            let color: Value = COLOR_LANES.into_iter().zip(swatch.srgb).collect();
            all.push(json!({ "range": asked.page.range(&swatch.span), "color": color }));
        }
        Ok(all.into())
    }

    fn color_spellings(&mut self, asked: &Asked<'_>) -> Answer {
        let color = COLOR_LANES.map(|lane| asked.params["color"][lane].as_f64().unwrap_or(1.0));
        let range = &asked.params["range"];
        let replaced = &asked.page.snapshot.text[asked.page.offset(&range["start"])?..];
        let presented = |text: &String| json!({ "label": text, "textEdit": { "range": range, "newText": text } });
        Ok(spell_color(color, replaced).iter().map(presented).collect())
    }

    fn format(&mut self, asked: &Asked<'_>) -> Answer {
        // The check takes every file of the project, and a scene's own name is enough.
        let is_surely_ours = asked.file.scene_name().or(asked.file.strip_suffix(".prefab.ron")).is_some();
        if !is_surely_ours && !self.workspace(asked).files_to_format()?.contains(&asked.file) {
            return Ok(Value::Null);
        }
        let formatted = match self.workspace(asked).format(&asked.file) {
            // It is asked for at every save, and the diagnostics say what is wrong.
            Err(Refusal::Because(_, errors)) if !errors.is_empty() => return Ok(Value::Null),
            formatted => formatted?,
        };
        let whole =
            (formatted.edits.len() > MOST_EDITS).then(|| vec![Edit::new(0..formatted.before.len(), formatted.after())]);
        let page = self.folders[asked.folder].view.page_to_edit(&asked.file);
        Ok(whole.unwrap_or(formatted.edits).iter().map(|edit| page.edit(edit)).collect())
    }

    fn fixes(&mut self, asked: &Asked<'_>) -> Answer {
        let mut actions = Vec::new();
        let diagnostics = asked.params["context"]["diagnostics"].as_array().into_iter().flatten();
        // One from before the last edit would change the wrong text.
        for diagnostic in diagnostics.filter(|it| it["data"]["version"].as_i64() == asked.page.snapshot.version) {
            for fix in diagnostic["data"]["fixes"].as_array().into_iter().flatten() {
                let edit = json!({ "changes": { &asked.page.snapshot.uri: [fix["edit"]] } });
                actions.push(
                    json!({ "title": fix["title"], "kind": "quickfix", "diagnostics": [diagnostic], "edit": edit }),
                );
            }
        }
        Ok(actions.into())
    }

    fn prepare_rename(&mut self, asked: &Asked<'_>) -> Answer {
        let (span, name) = self.workspace(asked).name_at(&asked.file, asked.offset()?)?;
        Ok(json!({ "range": asked.page.range(&span), "placeholder": name }))
    }

    fn rename(&mut self, asked: &Asked<'_>) -> Answer {
        let new = text_at(asked.params, "/newName")?.to_owned();
        let file = asked.file.clone();
        let offset = asked.offset()?;
        let change = self.plan(asked.folder, move |workspace| workspace.rename(Renamed::At(&file, offset), &new))?;
        if !change.moves.is_empty() && !self.editor_lists("/workspace/workspaceEdit/resourceOperations", "rename") {
            return Err(Fault(ErrorCode::RequestFailed, "this editor cannot rename a file; use `bake mv`".into()));
        }
        self.last_rename = change.clone();
        Ok(self.workspace_edit(&[(asked.folder, change)]))
    }

    pub(super) fn will_rename_files(&mut self, params: &Value) -> Answer {
        let mut by_folder = BTreeMap::<usize, Vec<(SourcePath, SourcePath)>>::new();
        for renamed in params["files"].as_array().ok_or_else(|| Fault::missing("files"))? {
            let from = self.locate(text_at(renamed, "/oldUri")?).filter(|(_, path)| !path.as_str().is_empty());
            let Some((folder, from)) = from else { continue };
            match path_of_uri(text_at(renamed, "/newUri")?).and_then(|to| self.folders[folder].view.source_path(&to)) {
                Some(to) => by_folder.entry(folder).or_default().push((from, to)),
                None => transport::show(
                    Level::Warning,
                    &format!("No path to `{from}` has been updated: it leaves the scenes folder"),
                ),
            }
        }
        let mut changes = Vec::new();
        for (folder, moves) in by_folder {
            let workspace = &self.folders[folder].view.workspace;
            let is_made = |edited: &FileChange| workspace.text(&edited.file).is_ok_and(|text| *text == edited.after());
            if self.last_rename.moves == moves && self.last_rename.files.iter().all(is_made) {
                continue;
            }
            match self.plan(folder, move |workspace| workspace.move_paths(&moves)) {
                Ok(change) => changes.push((folder, Change { moves: Vec::new(), ..change })),
                // The editor moves the files whatever the answer.
                Err(Fault(_, cause)) => transport::show(Level::Warning, &format!("No path has been updated: {cause}")),
            }
        }
        Ok(if changes.is_empty() { Value::Null } else { self.workspace_edit(&changes) })
    }

    fn plan(
        &self,
        folder: usize,
        plan: impl FnOnce(&mut Workspace) -> Result<Change, Refusal> + Send + 'static,
    ) -> Result<Change, Fault> {
        let planned = self.folders[folder].checker.run(plan);
        Ok(planned.ok_or_else(|| Fault(ErrorCode::InternalError, "`bake` has a fault".into()))??)
    }

    /// Each change comes with the position of its folder.
    fn workspace_edit(&self, changes: &[(usize, Change)]) -> Value {
        let mut by_uri = json!({});
        let mut steps = Vec::new();
        let mut needs_steps = self.editor_can("/workspace/workspaceEdit/documentChanges");
        for (folder, change) in changes {
            let view = &self.folders[*folder].view;
            for note in &change.notes {
                transport::show(Level::Warning, note);
            }
            for file in &change.files {
                let page = view.page_to_edit(&file.file);
                let edits: Value = file.edits.iter().map(|edit| page.edit(edit)).collect();
                let document = json!({ "uri": page.snapshot.uri, "version": page.snapshot.version });
                steps.push(json!({ "textDocument": document, "edits": edits }));
                by_uri[&page.snapshot.uri] = edits;
            }
            for (from, to) in &change.moves {
                steps.push(json!({ "kind": "rename", "oldUri": view.uri_of(from), "newUri": view.uri_of(to) }));
                needs_steps = true;
            }
        }
        if needs_steps { json!({ "documentChanges": steps }) } else { json!({ "changes": by_uri }) }
    }
}

fn completion(item: &Completion, all: &Completions, page: &Page, has_snippets: bool) -> Value {
    let label = if all.is_in_string { escaped(&item.label) } else { item.label.clone() };
    let is_snippet = has_snippets && !item.closing.is_empty();
    let text = match is_snippet {
        true => format!("{label}{}$0{}", item.opening, item.closing.replace('}', "\\}")),
        false => format!("{label}{}{}", item.opening, item.closing),
    };
    let kind = match item.kind {
        CompletionKind::Component => 22,
        CompletionKind::Field => 5,
        CompletionKind::Variant => 20,
        CompletionKind::Keyword => 14,
        CompletionKind::File => 17,
        CompletionKind::Folder => 19,
        CompletionKind::Object => 18,
        CompletionKind::Clip => 12,
    };
    json!({
        "label": item.label,
        "kind": kind,
        "detail": item.detail,
        "documentation": item.doc,
        "insertTextFormat": if is_snippet { 2 } else { 1 },
        "textEdit": { "range": page.range(&all.replaced), "newText": text },
    })
}

/// The protocol allows no blank name.
fn title(heading: &Heading) -> &str {
    [&heading.name, &heading.detail]
        .into_iter()
        .find(|text| !text.trim().is_empty())
        .map_or("(unnamed)", String::as_str)
}

fn symbol_kind(kind: HeadingKind) -> u8 {
    match kind {
        HeadingKind::Object => 19,
        HeadingKind::Override => 20,
        HeadingKind::Component | HeadingKind::Declaration => 23,
        HeadingKind::Field => 8,
    }
}

/// Takes the headings that start before `end`, and gives each those within it as children.
fn nested(headings: &mut &[Heading], end: usize, page: &Page, depth: usize) -> Value {
    let mut symbols = Vec::new();
    while let Some((heading, rest)) = headings.split_first().filter(|(heading, _)| heading.span.start < end) {
        *headings = rest;
        let mut symbol = json!({
            "name": title(heading),
            "detail": heading.detail,
            "kind": symbol_kind(heading.kind),
            "range": page.range(&heading.span),
            "selectionRange": page.range(&heading.name_span),
        });
        if depth < OUTLINE_DEPTH {
            symbol["children"] = nested(headings, heading.span.end, page, depth + 1);
        }
        symbols.push(symbol);
    }
    symbols.into()
}
