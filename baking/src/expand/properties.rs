//! For importers: making components of the properties that artists give their objects in other tools.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Map, Value};
use subscene_schema::blob::Writer;
use subscene_syntax::{Node, Tree};

use super::Importer;
use super::former_paths::former_paths_of_prefab;
use crate::declare::EntryId;
use crate::diagnostic::{Level, Place, Searches, did_you_mean};
use crate::forms::{Form, Forms, Member, Speller, Surroundings, json_of_ron, plain_ron};
use crate::limits;
use crate::log::Log;
use crate::path::{FileKind, SourcePath};
use crate::syntax::{Document, Origin};
use crate::values::{AssumedObjects, Context, IgnoredReferents, Layer, encode_exported};

type Fault = (String, Option<String>);
/// A component's RON, or `None` for a clear tick box.
type Spelt = Result<Option<String>, Vec<Fault>>;

/// What one property comes to.
#[doc(hidden)]
pub enum Property {
    /// With the full name of a component whose tick box is clear.
    Off(String),
    /// With the component's full name, and its RON.
    Fits(String, String),
    /// Each fault, with any help.
    Wrong(Vec<Fault>),
}

/// From an object's name to a path that leads there.
type FindObject<'a> = &'a dyn Fn(&str) -> Result<String, String>;

struct Around<'a, 's> {
    importer: &'a mut Importer<'s>,
    find_object: FindObject<'a>,
}

impl Surroundings for Around<'_, '_> {
    fn object(&mut self, name: &str) -> Result<String, String> {
        (self.find_object)(name)
    }

    fn prefab(&mut self, path: &str) -> Result<String, String> {
        self.importer.find_prefab(path)
    }
}

/// The names of the fields around an offset, such as `.stats.range`.
fn field_at(mut node: Node<'_>, offset: usize) -> String {
    let mut path = String::new();
    while let Some((position, item)) = node.items().enumerate().find(|(_, item)| item.span().contains(&offset)) {
        if !item.key().is_empty() {
            path += &format!(".{}", item.key());
        } else if node.value() == subscene_syntax::Value::List {
            path += &format!("[{position}]");
        }
        node = item;
    }
    path
}

/// A component's RON, from text that may lack its name or its brackets.
fn with_name(name: &str, key: &str, text: &str) -> String {
    let own_name = key.rsplit("::").next().unwrap_or(key);
    let text = text.trim();
    let text = text.strip_prefix(own_name).filter(|rest| rest.starts_with('(')).unwrap_or(text);
    if text.starts_with('(') { format!("{name}{text}") } else { format!("{name}({text}\n)") }
}

fn members_of<'f, 's>(forms: &'f Forms<'s>, entry: EntryId) -> &'f [Member<'s>] {
    match forms.of_component(entry) {
        Form::Struct(group) | Form::Tuple(group) => &forms.group(group).members,
        _ => &[],
    }
}

/// Sets the field at a path such as `stats.range`.
fn set_field(mut whole: &mut Value, path: &str, value: &Value) -> Option<()> {
    for name in path.split('.') {
        whole = whole.as_object_mut()?.entry(name).or_insert_with(|| Map::new().into());
    }
    *whole = value.clone();
    Some(())
}

impl<'s> Importer<'s> {
    /// By a name as scenes write it, or by a Rust type's path.
    fn entry_called(&self, key: &str) -> Option<EntryId> {
        let by_path = || {
            let mut entries = (0..).zip(&self.catalog.entries);
            let exported = entries.find(|(_, entry)| entry.exported.as_ref().is_some_and(|it| it.type_path == key));
            exported.map(|(id, _)| id).or_else(|| self.catalog.named(key.rsplit("::").next()?))
        };
        self.catalog.named(key).or_else(|| key.contains("::").then(by_path)?)
    }

    /// Whether a property's key names a component.
    #[doc(hidden)]
    pub fn has_component(&self, key: &str) -> bool {
        self.entry_called(key).is_some()
    }

    /// Advice, if a key that names none is surely a slip. Other tools' own properties, such as `height`, are often near `Light`.
    #[doc(hidden)]
    pub fn suggest_component(&self, key: &str) -> Option<String> {
        let key = key.split('.').next().filter(|key| key.len() < 256)?;
        let tolerance = usize::from(key.len() > 3 && key.starts_with(char::is_uppercase));
        let names = (0..self.catalog.entries.len() as EntryId).map(|id| self.catalog.spelling_of(id));
        did_you_mean(
            key,
            names.filter(|name| strsim::osa_distance(&name.to_lowercase(), &key.to_lowercase()) <= tolerance),
        )
    }

    /// `whole` is the property called `key`, and `fields` are those called `key.field`.
    #[doc(hidden)]
    pub fn read_property(
        &mut self,
        key: &str,
        whole: Option<&Value>,
        fields: &[(&str, &Value)],
        find_object: FindObject<'_>,
    ) -> Property {
        let Some(entry) = self.entry_called(key) else {
            return Property::Wrong(vec![("there is no such component".into(), None)]);
        };
        let spelt = match whole {
            Some(whole) if fields.is_empty() || *whole == false => self.spell_whole(entry, key, whole, find_object),
            _ => match self.joined(entry, key, whole, fields) {
                Ok(value) => self.spell(entry, &value, find_object),
                Err(cause) => Err(vec![(cause, None)]),
            },
        };
        let full_name = self.catalog.entry(entry).name.clone();
        match spelt {
            Ok(Some(ron)) => Property::Fits(full_name, ron),
            Ok(None) => Property::Off(full_name),
            Err(faults) => Property::Wrong(faults),
        }
    }

    /// One value from a component's property and from those of its fields.
    fn joined(
        &self,
        entry: EntryId,
        key: &str,
        whole: Option<&Value>,
        fields: &[(&str, &Value)],
    ) -> Result<Value, String> {
        let name = self.catalog.spelling_of(entry);
        let mut value = match whole {
            None | Some(Value::Bool(true)) => Map::new().into(),
            Some(Value::String(text)) => {
                json_of_ron(&with_name(&name, key, text)).map_or(Value::Null, |mut ron| ron[&name].take())
            }
            Some(other) => other.clone(),
        };
        // A struct must be set before the fields within it.
        let mut fields = fields.to_vec();
        fields.sort_by_key(|(path, _)| path.len());
        for (path, field) in fields {
            if path.split('.').count() > limits::VALUE_DEPTH {
                return Err(format!("a field of `{key}` is more than {} levels deep", limits::VALUE_DEPTH));
            }
            set_field(&mut value, path, field)
                .ok_or_else(|| format!("`{key}` and `{key}.{path}` do not fit together"))?;
        }
        Ok(value)
    }

    /// Text may be our RON, another tool's, or a bare value. The first reading that fits is taken.
    fn spell_whole(&mut self, entry: EntryId, key: &str, whole: &Value, find_object: FindObject<'_>) -> Spelt {
        let name = self.catalog.spelling_of(entry);
        let Some(text) = whole.as_str() else {
            let ron = with_name(&name, key, &plain_ron(whole));
            // Only `spell` follows a prefab that has moved.
            let fits_as_it_is = !ron.contains(FileKind::Prefab.suffix()) && self.faults_of(&ron).is_empty();
            return if fits_as_it_is { Ok(Some(ron)) } else { self.spell(entry, whole, find_object) };
        };
        // RON would have quotes around a text, so `(closed)` is what the sign says.
        let forms = self.forms();
        let holds_text = matches!(members_of(&forms, entry), [only] if only.form == Form::Text);
        if holds_text && !text.contains('"') && !["", "()"].contains(&text.trim()) {
            return self.spell(entry, whole, find_object);
        }
        let ron = with_name(&name, key, text);
        let faults_as_ron = self.faults_of(&ron);
        if faults_as_ron.is_empty() {
            return Ok(Some(ron));
        }
        let looks_like_ron = text.contains(['(', ':']);
        let readings = match looks_like_ron {
            true => [json_of_ron(&ron).map(|mut ron| ron[&name].take()), Some(whole.clone())],
            false => [Some(whole.clone()), json_of_ron(text)],
        };
        let mut first_faults = looks_like_ron.then_some(faults_as_ron);
        for reading in readings.iter().flatten() {
            let is_parsed = reading != whole;
            match self.spell(entry, reading, find_object) {
                Ok(ron) => return Ok(ron),
                // Another tool's RON has faults as ours that it has not as JSON.
                Err(faults) if is_parsed && first_faults.as_ref().is_some_and(|first| faults.len() < first.len()) => {
                    first_faults = Some(faults);
                }
                Err(faults) => drop(first_faults.get_or_insert(faults)),
            }
        }
        Err(first_faults.unwrap_or_default())
    }

    fn forms(&mut self) -> Arc<Forms<'s>> {
        self.forms.get_or_insert_with(|| Forms::new(self.catalog).into()).clone()
    }

    fn spell(&mut self, entry: EntryId, value: &Value, find_object: FindObject<'_>) -> Spelt {
        let name = self.catalog.spelling_of(entry);
        let forms = self.forms();
        let form = forms.of_component(entry);
        let tick = match (value, members_of(&forms, entry)) {
            (Value::Bool(_), [only]) if only.form == Form::Bool => None,
            (Value::Bool(is_ticked), _) => Some(*is_ticked),
            (Value::Number(number), []) => Some(number.as_f64() != Some(0.0)),
            (Value::Null, []) => Some(true),
            _ => None,
        };
        let ron = match tick {
            Some(false) => return Ok(None),
            Some(true) => name,
            None => {
                let mut speller =
                    Speller { forms: &forms, surroundings: &mut Around { importer: self, find_object }, depth: 0 };
                let body = speller.body(form, value).map_err(|cause| vec![(format!("`{name}`: {cause}"), None)])?;
                name + &body
            }
        };
        let faults = self.faults_of(&ron);
        if faults.is_empty() { Ok(Some(ron)) } else { Err(faults) }
    }

    /// Each starts with its field. The objects that the component names are not looked for yet.
    fn faults_of(&mut self, ron: &str) -> Vec<Fault> {
        let mut faults = Vec::new();
        for (field, message, help) in self.check_fields(ron) {
            let subject = format!("`{field}`");
            faults.push((if message.starts_with(&subject) { message } else { format!("{subject}: {message}") }, help));
        }
        faults
    }

    /// For each error: the path of its field, its message, and its help.
    pub(super) fn check_fields(&mut self, ron: &str) -> Vec<(String, String, Option<String>)> {
        let document = Document::parse_leniently(&self.file().0, ron.into(), Origin::Importer);
        let layer = Layer::root_of(&document);
        let name = layer.name().to_owned();
        if let Some(error) = document.syntax_errors().into_iter().next() {
            return vec![(name, error.message, error.help)];
        }
        let Some(entry) = self.catalog.named(&name).map(|entry| self.catalog.entry(entry)) else {
            return vec![(name, "there is no such component".into(), None)];
        };
        let mut log = Log::default();
        let mut context = Context::new(&self.reader.environment.sources, &mut log);
        context.scene = Some(&AssumedObjects);
        if let Some(data) = &entry.data {
            data.encode(&[layer], &mut context, &mut IgnoredReferents::default(), &mut Writer::new(0), &mut Vec::new());
        }
        if let Some(exported) = &entry.exported {
            encode_exported(exported, &[layer], &mut context, &mut IgnoredReferents::default(), &mut Vec::new());
        }
        if let Some(authoring) = entry.authoring {
            (authoring.check)(&mut context, layer);
        }
        self.reader.record.inputs.append(&log.inputs);
        let mut found: Vec<_> = log.take_resolved().into_iter().map(|diagnostic| (name.clone(), diagnostic)).collect();
        for problem in log.into_problems() {
            let at = problem.at();
            let field = std::ptr::eq(at.document, &document).then(|| field_at(layer.syntax.node(), at.start as usize));
            let diagnostic = problem.into_diagnostic(Place::whole_file(""), &mut Searches::default());
            found.push((name.clone() + &field.unwrap_or_default(), diagnostic));
        }
        found.retain(|(_, diagnostic)| diagnostic.level == Level::Error);
        found.into_iter().map(|(field, diagnostic)| (field, diagnostic.message, diagnostic.help)).collect()
    }

    /// A component with the fields of another in place of its own. `None` if that has none to give, as when they are in a file.
    #[doc(hidden)]
    pub fn with_fields_of(component: &str, other: &str) -> Option<String> {
        let mut merged = Tree::parse(component);
        for field in Tree::parse(other).root().items() {
            merged.apply(&merged.root().set_field(field.key(), field.source()).ok()?).ok()?;
        }
        Some(merged.into_text())
    }

    /// The path from the scenes folder, with its `/`, of a prefab that the file names. `bake mv` cannot mend a path in such a file,
    /// so this follows the `was` of a prefab that has moved.
    #[doc(hidden)]
    pub fn find_prefab(&mut self, written: &str) -> Result<String, String> {
        let sources = &self.reader.environment.sources;
        let path = self.file().0.resolve(written);
        let inputs = &mut self.reader.record.inputs;
        let mut files = [path.clone()].into_iter().chain(path.splits_into_parts().map(|(file, _)| file));
        if let Some(file) = files.find(|file| sources.check_exists(file, inputs).is_ok()) {
            return match self.extensions.can_place(&file) {
                true => Ok(format!("/{path}")),
                false => Err(format!("`{file}` is not a prefab or a model")),
            };
        }
        let missing = format!("there is no file `{path}`");
        if path.kind() != Some(FileKind::Prefab) {
            return Err(missing);
        }
        let moved = self.moved_prefabs.get_or_insert_with(|| {
            let mut by_former_path = BTreeMap::<_, Vec<_>>::new();
            for file in sources.files_below(&SourcePath::new(""), inputs) {
                for was in former_paths_of_prefab(sources, &file, inputs) {
                    by_former_path.entry(was).or_default().push(file.clone());
                }
            }
            by_former_path
        });
        match moved.get(&path).map_or(&[][..], Vec::as_slice) {
            [] => Err(missing),
            [first, .., last] if first != last => {
                Err(format!("both `{first}` and `{last}` say that they were `{path}`"))
            }
            [now, ..] => Ok(format!("/{now}")),
        }
    }
}
