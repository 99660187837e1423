//! What an editor shows about the thing under the pointer.

use std::ops::Range;

use super::analysis::{Analysis, object_with_layer, objects_of};
use super::mentions::{Mention, Symbol, Written};
use super::walk::{Visit, Walk};
use crate::declare::EntryId;
use crate::describe::{Origins, listing_of};
use crate::expand::Tree;
use crate::forms::{Form, Member};
use crate::log::Log;
use crate::path::SourcePath;
use crate::project::Workspace;
use crate::report::Error;
use crate::values::{Context, ObjectRef};

/// An object with more to say is cut off here.
const MOST_LINES: usize = 80;

impl Workspace {
    /// Plain text, and the span that it is about.
    pub fn hover(&mut self, file: &SourcePath, offset: usize) -> Result<Option<(String, Range<usize>)>, Error> {
        self.analyse(|analysis| {
            let walk = analysis.walk_for(file);
            let mention = analysis.mention_at(&walk, file, offset)?;
            let mut lines = analysis.describe(&walk, &mention);
            if lines.len() > MOST_LINES {
                lines.truncate(MOST_LINES);
                lines.push("…".into());
            }
            Some((lines.join("\n"), mention.location().span))
        })
    }
}

impl<'s> Analysis<'s> {
    fn describe(&self, walk: &Walk<'s>, mention: &Mention<'s>) -> Vec<String> {
        let visit = walk.visits.iter().find(|visit| visit.value.syntax.identity() == mention.value.syntax.identity());
        let mut lines = match &mention.symbol {
            Symbol::File(path) => return self.describe_file(path),
            Symbol::Object(written) => return self.describe_object(mention, written),
            Symbol::Declared(name) => self.describe_declared(name),
            Symbol::Entry(entry) => self.describe_entry(*entry),
            Symbol::Member(member) => self.describe_member(self.forms.member(*member)),
        };
        let here = visit.and_then(|visit| self.values_at(walk, visit)).unwrap_or_default();
        if !here.is_empty() {
            lines.extend([String::new(), "On this object:".into()]);
            lines.extend(here.iter().map(|line| format!("    {line}")));
        }
        lines
    }

    fn describe_file(&self, path: &SourcePath) -> Vec<String> {
        let mut lines = vec![format!("/{path}")];
        if let Some(document) = path.strip_suffix(".ron").and_then(|_| self.document(path)) {
            let heading = document.text().lines().take_while(|line| line.starts_with("//"));
            lines.extend(heading.map(String::from));
        }
        lines
    }

    fn describe_entry(&self, entry: EntryId) -> Vec<String> {
        listing_of(self.pipeline.registry, entry).to_string().lines().map(String::from).collect()
    }

    fn describe_declared(&self, name: &str) -> Vec<String> {
        let (_, body) = self.catalog().declarations[name];
        let Some(ty) = body.field("is") else {
            return self.catalog().named(name).map(|entry| self.describe_entry(entry)).unwrap_or_default();
        };
        let doc = body.field("doc").and_then(|doc| doc.text().ok()).unwrap_or_default();
        let mut lines: Vec<_> = format!("{name} is {}", ty.syntax.source()).lines().map(String::from).collect();
        lines.extend(doc.lines().map(|line| format!("// {line}")));
        lines
    }

    fn describe_member(&self, member: &Member<'s>) -> Vec<String> {
        let mut lines = vec![format!("{}{}", member.name, self.signature(member))];
        lines.extend(member.doc_or_comments().lines().map(|line| format!("// {line}")));
        lines
    }

    /// What follows a field's or a variant's name in a listing.
    pub fn signature(&self, member: &Member<'s>) -> String {
        if !member.ty.is_empty() {
            let default = member.default.as_ref().map(|default| format!(" = {default}")).unwrap_or_default();
            return format!(": {}{default}", member.ty);
        }
        let fields: Vec<_> = match member.form {
            Form::Struct(group) => {
                self.forms.group(group).members.iter().map(|it| format!("{}: {}", it.name, it.ty)).collect()
            }
            Form::Tuple(group) => self.forms.group(group).members.iter().map(|it| it.ty.clone()).collect(),
            _ => Vec::new(),
        };
        if fields.is_empty() { String::new() } else { format!("({})", fields.join(", ")) }
    }

    fn describe_object(&self, mention: &Mention<'s>, written: &Written<'s>) -> Vec<String> {
        let tree = self.expand(mention.value.syntax.document);
        // An override is routed before its target has a place in the tree. A child's scope tells which instance it is in.
        let is_routed_to = |object: &ObjectRef| {
            let candidate = tree.written(*object);
            candidate.syntax.identity() == written.object.syntax.identity() && candidate.scope == written.object.scope
        };
        let instance = written.instance.or_else(|| objects_of(&tree).find(is_routed_to));
        let Some(object) = instance.filter(|object| object.index() < tree.objects.len()) else {
            return vec![format!("written at {}", written.home.document.place(written.home.start, written.home.end))];
        };
        let mut lines = vec![tree.path(object)];
        lines.extend(self.values_of(&tree, object));
        lines
    }

    /// All that an object has, and where each value is from.
    pub fn values_of(&self, tree: &Tree<'s>, object: ObjectRef) -> Vec<String> {
        self.with_origins(tree, |origins| {
            let mut lines: Vec<_> = origins.of_object(object).iter().map(|line| format!("    {line}")).collect();
            for authored in tree.components(object) {
                let entry = self.catalog().entry(authored.entry);
                lines.push(entry.short_name().into());
                let values = origins.of_component(entry, tree.layers(&authored.layers));
                lines.extend(values.iter().map(|line| format!("    {line}")));
            }
            lines
        })
    }

    /// The values that an object ends up with, for the component or the field of it that `visit` is.
    fn values_at(&self, walk: &Walk<'s>, visit: &Visit<'s>) -> Option<Vec<String>> {
        let owner = walk.owner(visit)?.value;
        let tree = self.expand(owner.syntax.document);
        let (object, _) = object_with_layer(&tree, owner)?;
        let mut keys = Vec::new();
        let mut component = None;
        for above in walk.lineage(visit).take_while(|above| above.value.syntax.identity() != owner.syntax.identity()) {
            if above.form == Form::Component {
                component = Some(self.catalog().named(above.value.name())?);
                break;
            }
            keys.extend(Some(above.value.key()).filter(|key| !key.is_empty()));
        }
        let mut lines = self.with_origins(&tree, |origins| match component {
            Some(entry) => {
                let authored = tree.components(object).iter().find(|authored| authored.entry == entry)?;
                Some(origins.of_component(self.catalog().entry(entry), tree.layers(&authored.layers)))
            }
            None => Some(origins.of_object(object)),
        })?;
        keys.reverse();
        let field = keys.join(".");
        lines.retain(|line| {
            field.is_empty() || line.strip_prefix(&field).is_some_and(|rest| rest.starts_with([' ', '.']))
        });
        Some(lines)
    }

    fn with_origins<T>(&self, tree: &Tree<'s>, work: impl FnOnce(&mut Origins<'_, 's>) -> T) -> T {
        let mut log = Log::default();
        work(&mut Origins { locate: &str::to_owned, tree, context: Context::new(self.sources(), &mut log) })
    }
}
