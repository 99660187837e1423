//! Going through files, and giving each value its form.

use std::collections::VecDeque;

use foldhash::HashSet;

use super::analysis::Analysis;
use crate::forms::{Contents, FileUse, Form, Identity, MemberId};
use crate::path::{FileKind, SourcePath};
use crate::syntax::Document;
use crate::values::Layer;

#[derive(Clone, Copy)]
pub struct Visit<'s> {
    pub value: Layer<'s>,
    pub form: Form,
    /// The field that it is the value of.
    pub field: Option<MemberId>,
    /// The value around it; or for a data file's root, what names the file.
    parent: Option<u32>,
    /// The object or the override that it is, or is part of.
    owner: Option<u32>,
}

#[derive(Default)]
pub struct Walk<'s> {
    /// Within a file, they are in the order of the text. A data file may be here several times, for several uses.
    pub visits: Vec<Visit<'s>>,
    /// The files that have a form by their names.
    pub roots: Vec<&'s Document>,
    pub data_files: Vec<&'s Document>,
    pub collected_as_bytes: Vec<SourcePath>,
}

impl<'s> Walk<'s> {
    pub fn parent(&self, visit: &Visit<'s>) -> Option<&Visit<'s>> {
        Some(&self.visits[visit.parent? as usize])
    }

    pub fn owner(&self, visit: &Visit<'s>) -> Option<&Visit<'s>> {
        Some(&self.visits[visit.owner? as usize])
    }

    /// The visit, then its parent, and so on up.
    pub fn lineage<'w>(&'w self, visit: &'w Visit<'s>) -> impl Iterator<Item = &'w Visit<'s>> {
        std::iter::successors(Some(visit), |visit| self.parent(visit))
    }

    pub fn within(&self, file: &SourcePath) -> impl DoubleEndedIterator<Item = &Visit<'s>> {
        self.visits.iter().filter(move |visit| visit.value.syntax.document.path == *file)
    }

    pub fn documents(&self) -> impl Iterator<Item = &'s Document> {
        self.roots.iter().chain(&self.data_files).copied()
    }
}

struct Walker<'a, 's> {
    analysis: &'a Analysis<'s>,
    walk: Walk<'s>,
    /// The data files that have been named, each with its form and the visit that names it.
    waiting: VecDeque<(SourcePath, Form, u32)>,
    /// Each with the object that it was read for, if that can matter.
    opened: HashSet<(SourcePath, Form, Option<Identity>)>,
    known_data_files: HashSet<SourcePath>,
}

impl<'s> Analysis<'s> {
    /// Every file of the project that has a form.
    pub fn walk_all(&self) -> Walk<'s> {
        let mut walker = Walker::new(self);
        for path in self.survey.files.iter().filter(|path| path.has_a_role()) {
            walker.root(path);
        }
        // A prefab in an assets folder is found only by being named.
        let mut seen: HashSet<_> = self.survey.files.iter().cloned().collect();
        let mut next = 0;
        while let Some(visit) = walker.walk.visits.get(next) {
            next += 1;
            if visit.form == Form::File(FileUse::Prefab)
                && visit.value.is_string()
                && let Ok(path) = visit.value.path()
                && path.kind() == Some(FileKind::Prefab)
                && !seen.contains(&path)
                && seen.insert(self.true_path(path.clone()))
            {
                walker.root(&self.true_path(path));
            }
        }
        walker.walk
    }

    /// As few files as it takes to give this one's values their forms.
    pub fn walk_for(&self, file: &SourcePath) -> Walk<'s> {
        let mut walker = Walker::new(self);
        walker.root(file);
        if walker.walk.roots.is_empty() { self.walk_all() } else { walker.walk }
    }
}

impl<'a, 's> Walker<'a, 's> {
    fn new(analysis: &'a Analysis<'s>) -> Self {
        Self {
            analysis,
            walk: Walk::default(),
            waiting: VecDeque::new(),
            opened: HashSet::default(),
            known_data_files: HashSet::default(),
        }
    }

    fn root(&mut self, path: &SourcePath) {
        let Some(document) = self.analysis.document(path) else { return };
        let Some(form) = self.analysis.form_of_file(document) else { return };
        self.walk.roots.push(document);
        self.visit(Layer::root_of(document), (form, None), None);
        while let Some((path, form, naming)) = self.waiting.pop_front() {
            self.data_file(path, form, naming);
        }
    }

    fn data_file(&mut self, path: SourcePath, form: Form, naming: u32) {
        let path = self.analysis.true_path(path);
        let Some(document) = self.analysis.document(&path) else { return };
        // A path to an object may lead elsewhere for each object that uses the file.
        let may_name_objects = document.mentions("Object") || document.mentions("Child");
        let owner = self.walk.owner(&self.walk.visits[naming as usize]).filter(|_| may_name_objects);
        if self.opened.insert((path.clone(), form, owner.map(|owner| owner.value.syntax.identity()))) {
            self.walk.data_files.extend(self.known_data_files.insert(path).then_some(document));
            self.visit(Layer::root_of(document), (form, None), Some(naming));
        }
    }

    fn visit(&mut self, value: Layer<'s>, (expected, field): (Form, Option<MemberId>), parent: Option<u32>) {
        let forms = &self.analysis.forms;
        let form = forms.unwrapped(expected, value);
        let contents = forms.contents(form, value);
        let index = self.walk.visits.len() as u32;
        let is_owner = matches!(form, Form::Object | Form::Override);
        let owner =
            if is_owner { Some(index) } else { parent.and_then(|parent| self.walk.visits[parent as usize].owner) };
        self.walk.visits.push(Visit { value, form, field, parent, owner });

        match (form, contents) {
            (_, Contents::FileOf(held)) => self.wait_for(value.only_item(), held, index),
            (Form::Asset(held), _) if forms.inner(held) != Form::Plain => {
                self.wait_for(Some(value), forms.inner(held), index)
            }
            (Form::Collected, _) => self.collect(value, index),
            _ => {}
        }
        if !matches!(contents, Contents::Nothing) {
            for (position, item) in value.items().enumerate() {
                self.visit(item, forms.part(value, contents, position, item.key()), Some(index));
            }
        }
    }

    fn wait_for(&mut self, name: Option<Layer<'s>>, form: Form, naming: u32) {
        let path = name.filter(|name| name.is_string()).and_then(|name| name.path().ok());
        self.waiting.extend(path.map(|path| (path, form, naming)));
    }

    fn collect(&mut self, assets: Layer<'s>, naming: u32) {
        for (place, type_name) in assets.entries() {
            let form = type_name.text().ok().and_then(|name| self.analysis.forms.asset_types.get(name));
            let (Ok(folder), Some(form)) = (place.path(), form) else { continue };
            for file in self.analysis.folder().files_below(&folder) {
                if file.has_a_role() {
                    continue;
                } else if *form == Form::File(FileUse::Any) {
                    self.walk.collected_as_bytes.push(file);
                } else if file.strip_suffix(".ron").is_some() {
                    self.waiting.push_back((file, *form, naming));
                }
            }
        }
    }
}
