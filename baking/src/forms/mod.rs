//! [`Forms`]: what may be written where, in one shape for every kind of type that a scene can hold.
//!
//! Nothing is described twice. `typed` goes by a component's layout, and `foreign` by a plugin's `Deserialize` or a game's export.

mod foreign;
mod json;
mod schema;
mod typed;

use foldhash::HashMap;

use crate::declare::{Catalog, Entry, EntryId, fields_of};
use crate::syntax::Shape;
use crate::values::Layer;

pub use json::{Speller, Surroundings, json_of_ron, plain_ron};

/// What tells one value's text from every other.
pub type Identity = (usize, u32);

/// A form within another. Types may hold themselves, so it is kept apart, in [`Forms`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Inner(u32);

/// The fields of a struct, the variants of an enum, or the elements of a tuple.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct GroupId(u32);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct MemberId(GroupId, u32);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Form {
    /// Only references can be told in it, by the names around them.
    Unknown,
    /// Anything else that names nothing.
    Plain,
    Bool,
    Integer {
        bits: u8,
        is_signed: bool,
    },
    Float,
    Text,
    Vector {
        lanes: u8,
        is_whole: bool,
    },
    Rotation,
    Color {
        has_alpha: bool,
    },
    Clip,
    /// An object, a prefab or `Null`.
    Entity,
    /// `Object(..)` or `Child(..)`.
    ObjectRef,
    /// The string within those.
    ObjectPath,
    /// A key of `overrides`.
    OverridePath,
    File(FileUse),
    /// With the form of the file's contents, which is `Plain` for bytes.
    Asset(Inner),
    /// A key of the settings' `paths`.
    Pattern,
    Object,
    Override,
    Component,
    /// As in `remove` and `disabled`.
    ComponentName,
    /// A collection's `assets`.
    Collected,
    /// A type as a declaration spells it, and the name of a declared one.
    Type,
    TypeName,
    /// A declaration's `defaults`.
    Defaults,
    Option(Inner),
    List(Inner),
    Map(Inner, Inner),
    Tuple(GroupId),
    Struct(GroupId),
    Enum(GroupId),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum FileUse {
    Prefab,
    Scene,
    /// RON that stands for a value.
    Data,
    Any,
    FileOrFolder,
}

/// The forms of the items within one value's brackets.
#[derive(Clone, Copy)]
pub enum Contents {
    Nothing,
    Each(Form),
    Fields(GroupId),
    Positions(GroupId),
    Entries(Form, Form),
    /// The path of a file that holds a value of this form.
    FileOf(Form),
}

#[derive(Default)]
pub struct Group<'s> {
    pub name: String,
    pub members: Vec<Member<'s>>,
    /// Whether it may be written as its first field alone.
    pub is_shortened: bool,
}

pub struct Member<'s> {
    pub name: String,
    pub aliases: &'static [&'static str],
    /// A variant's is that of its fields.
    pub form: Form,
    /// Its type, in words.
    pub ty: String,
    pub default: Option<String>,
    /// It is known only of a component's own fields.
    pub is_required: bool,
    pub doc: String,
    pub declared: Option<Declared<'s>>,
}

/// Where a `*.components.ron` file has a field or a variant.
#[derive(Clone, Copy)]
pub struct Declared<'s> {
    pub name: Layer<'s>,
    /// Its `Alias(..)`, or what one would be written around.
    pub aliased: Layer<'s>,
}

/// The forms of what is no component. Only an editor fills them in.
#[derive(Clone, Copy)]
pub struct Roots {
    pub object: Form,
    pub overriding: Form,
    pub scene: Form,
    pub declarations: Form,
    /// What follows one name in those.
    pub declaration: Form,
    pub settings: Form,
}

impl Roots {
    const UNKNOWN: Self = Self {
        object: Form::Unknown,
        overriding: Form::Unknown,
        scene: Form::Unknown,
        declarations: Form::Unknown,
        declaration: Form::Unknown,
        settings: Form::Unknown,
    };
}

impl Member<'_> {
    /// A declared field has no `doc`, so the comments on its line and just above stand for one.
    pub fn doc_or_comments(&self) -> String {
        let Some(declared) = self.declared else { return self.doc.clone() };
        let text = declared.name.syntax.document.text();
        let span_of = |layer: Layer<'_>| layer.syntax.node().span();
        let before =
            text[..span_of(declared.name).start.min(span_of(declared.aliased).start)].trim_end_matches([' ', '\t']);
        let above = before.strip_suffix('\n').unwrap_or_default().lines().rev().map(str::trim);
        let mut comments: Vec<_> = above.take_while(|line| line.starts_with("//")).collect();
        comments.reverse();
        let after = text[span_of(declared.aliased).end..].trim_start_matches([' ', '\t', ',']);
        comments.extend(after.lines().next().filter(|rest| rest.starts_with("//")));
        comments.iter().map(|comment| comment.trim_start_matches('/').trim()).collect::<Vec<_>>().join("\n")
    }

    pub fn new(name: impl Into<String>, form: Form) -> Self {
        let name = name.into();
        Self {
            name,
            aliases: &[],
            form,
            ty: String::new(),
            default: None,
            is_required: false,
            doc: String::new(),
            declared: None,
        }
    }
}

impl Form {
    fn integer((least, greatest): (i128, i128)) -> Self {
        let bits = (i128::BITS - (greatest - least).leading_zeros()).clamp(1, 64);
        Self::Integer { bits: bits as u8, is_signed: least < 0 }
    }
}

/// What a form has been made from, so that it is made once.
#[derive(PartialEq, Eq, Hash)]
enum Source {
    Declaration(Identity),
    Address(usize),
    TypeName(String),
}

pub struct Forms<'s> {
    catalog: &'s Catalog<'s>,
    inner: Vec<Form>,
    groups: Vec<Group<'s>>,
    made: HashMap<Source, Form>,
    /// By entry: what follows a component's name.
    components: Vec<Form>,
    /// By a declaration's body.
    defaults: HashMap<Identity, Form>,
    pub asset_types: HashMap<&'s str, Form>,
    pub roots: Roots,
}

impl<'s> Forms<'s> {
    pub fn new(catalog: &'s Catalog<'s>) -> Self {
        let mut forms = Self {
            catalog,
            inner: Vec::new(),
            groups: Vec::new(),
            made: HashMap::default(),
            components: Vec::new(),
            defaults: HashMap::default(),
            asset_types: HashMap::default(),
            roots: Roots::UNKNOWN,
        };
        for entry in &catalog.entries {
            let form = forms.of_entry(entry);
            forms.components.push(form);
        }
        for (name, ty) in &catalog.asset_types {
            let form = forms.of_declared(ty.ty(), name);
            forms.asset_types.insert(name, form);
        }
        forms
    }

    fn of_entry(&mut self, entry: &Entry<'s>) -> Form {
        let (element, is_buffer) = match (&entry.exported, &entry.data, entry.authoring) {
            (Some(exported), ..) => (self.of_exported(&exported.export, &exported.type_path), false),
            (_, Some(data), _) => {
                let is_buffer = matches!(data.layout.kind(), subscene_schema::Kind::Buffer { .. });
                (self.of_declared(data.layout.ty(), &entry.name), is_buffer)
            }
            (.., Some(authoring)) => (self.of_serde(authoring.probe), false),
            _ => return Form::Unknown,
        };
        if let Some((_, body)) = self.catalog.declarations.get(entry.name.as_str()) {
            self.defaults.insert(body.syntax.identity(), element);
        }
        if let Form::Struct(group) = element {
            self.add_listings(group, entry);
        }
        match element {
            _ if is_buffer => {
                let list = Form::List(self.add(element));
                self.tuple_of(list)
            }
            Form::Struct(_) | Form::Tuple(_) | Form::Unknown => element,
            _ => self.tuple_of(element),
        }
    }

    /// Gives a component's own fields what `bake components` says of them.
    fn add_listings(&mut self, group: GroupId, entry: &Entry<'s>) {
        let listings = fields_of(entry);
        let collected_prefabs = Form::List(self.add(Form::File(FileUse::FileOrFolder)));
        for member in &mut self.groups[group.0 as usize].members {
            if let Some(listing) = listings.iter().find(|listing| listing.name == member.name) {
                member.ty.clone_from(&listing.ty);
                member.default.clone_from(&listing.default);
                member.is_required = listing.default.is_none();
                member.doc.clone_from(&listing.doc);
            }
            // Its baker reads these from the syntax, so serde knows them only as text.
            match (entry.name.as_str(), member.name.as_str()) {
                ("subscene::Collection", "assets") => member.form = Form::Collected,
                ("subscene::Collection", "prefabs") => member.form = collected_prefabs,
                _ => {}
            }
        }
    }

    pub fn add(&mut self, form: Form) -> Inner {
        self.inner.push(form);
        Inner(self.inner.len() as u32 - 1)
    }

    /// Its members come later, as they may lead back to it.
    pub fn add_group(&mut self, name: &str) -> GroupId {
        self.groups.push(Group { name: name.into(), ..Group::default() });
        GroupId(self.groups.len() as u32 - 1)
    }

    pub fn fill(&mut self, group: GroupId, members: Vec<Member<'s>>) -> GroupId {
        self.groups[group.0 as usize].members = members;
        group
    }

    pub fn group_of(&mut self, members: Vec<Member<'s>>) -> GroupId {
        let group = self.add_group("");
        self.fill(group, members)
    }

    fn tuple_of(&mut self, only: Form) -> Form {
        Form::Tuple(self.group_of(vec![Member::new("0", only)]))
    }

    pub fn inner(&self, Inner(index): Inner) -> Form {
        self.inner[index as usize]
    }

    pub fn group(&self, GroupId(index): GroupId) -> &Group<'s> {
        &self.groups[index as usize]
    }

    pub fn member(&self, MemberId(group, index): MemberId) -> &Member<'s> {
        &self.group(group).members[index as usize]
    }

    pub fn member_named(&self, group: GroupId, name: &str) -> Option<MemberId> {
        let mut members = self.group(group).members.iter();
        let position = members.position(|member| member.name == name || member.aliases.contains(&name))?;
        Some(MemberId(group, position as u32))
    }

    /// Whether it is a variant of an enum that some option, or some list, holds.
    pub fn may_be_optional(&self, MemberId(group, _): MemberId) -> bool {
        self.inner.contains(&Form::Enum(group))
    }

    pub fn declared_members(&self) -> Vec<(MemberId, Declared<'s>)> {
        let mut declared = Vec::new();
        for (group, Group { members, .. }) in (0..).zip(&self.groups) {
            for (index, member) in (0..).zip(members) {
                declared.extend(member.declared.map(|place| (MemberId(GroupId(group), index), place)));
            }
        }
        declared
    }

    pub fn of_component(&self, entry: EntryId) -> Form {
        self.components[entry as usize]
    }

    /// The field or the variant that a path such as `Health.max` names. The first name is a declared component's or type's.
    pub fn member_at(&self, path: &str) -> Option<MemberId> {
        let (owner, names) = path.split_once('.')?;
        let component = self.catalog.named(owner).map(|entry| self.of_component(entry));
        let mut form = self.asset_types.get(owner).copied().or(component)?;
        let mut found = None;
        for name in names.split('.') {
            let member = self.member_named(self.group_within(form)?, name)?;
            form = self.member(member).form;
            found = Some(member);
        }
        found
    }

    /// The struct or the enum that a form holds, through any lists and options.
    fn group_within(&self, mut form: Form) -> Option<GroupId> {
        for _ in 0..crate::limits::VALUE_DEPTH {
            form = match form {
                Form::Struct(group) | Form::Enum(group) => return Some(group),
                Form::Option(inner) | Form::List(inner) | Form::Asset(inner) => self.inner(inner),
                Form::Tuple(group) => self.group(group).members.first()?.form,
                _ => return None,
            };
        }
        None
    }

    /// What `value` is read as, where it leaves out brackets that it may leave out.
    pub fn unwrapped(&self, mut form: Form, value: Layer<'s>) -> Form {
        // A newtype may hold an option of itself.
        for _ in 0..crate::limits::VALUE_DEPTH {
            form = match form {
                Form::Option(inner) if !matches!(value.name(), "Some" | "None") => self.inner(inner),
                Form::Tuple(group) if let [only] = &self.group(group).members[..] => {
                    let has_brackets = value.shape() == Shape::Tuple && value.items().count() <= 1;
                    if has_brackets && ["", &self.group(group).name].contains(&value.name()) {
                        return form;
                    }
                    only.form
                }
                Form::Struct(group)
                    if self.group(group).is_shortened && (value.is_string() || !value.name().is_empty()) =>
                {
                    self.group(group).members.first().map_or(Form::Unknown, |first| first.form)
                }
                _ => return form,
            };
        }
        Form::Unknown
    }

    /// `form` is `value`'s, [`unwrapped`](Self::unwrapped).
    pub fn contents(&self, form: Form, value: Layer<'s>) -> Contents {
        match (form, value.name()) {
            (Form::Component, name) => match self.catalog.named(name) {
                Some(entry) => self.contents_after_name(self.of_component(entry), value),
                None => Contents::Each(Form::Unknown),
            },
            (Form::Enum(variants), name) if let Some(variant) = self.member_named(variants, name) => {
                self.contents_after_name(self.member(variant).form, value)
            }
            (Form::Type, "Named") => Contents::Each(Form::TypeName),
            (Form::Type, _) if value.shape() == Shape::Map => Contents::Entries(Form::Plain, Form::Type),
            (Form::Type, _) => Contents::Each(Form::Type),
            (Form::Option(inner), _) => Contents::Each(self.inner(inner)),
            (_, "Some") => Contents::Each(form),
            (Form::Unknown | Form::Entity | Form::ObjectRef, name) => Contents::Each(match name {
                "Object" | "Child" => Form::ObjectPath,
                "Prefab" => Form::File(FileUse::Prefab),
                "Scene" => Form::File(FileUse::Scene),
                "File" | "Asset" => Form::File(FileUse::Any),
                _ => Form::Unknown,
            }),
            (Form::File(_) | Form::Asset(_), _) => Contents::Each(form),
            (_, "File") => Contents::FileOf(form),
            (Form::Object, _) => self.contents_after_name(self.roots.object, value),
            (Form::Override, _) => self.contents_after_name(self.roots.overriding, value),
            (Form::Collected, _) => Contents::Entries(Form::File(FileUse::FileOrFolder), Form::TypeName),
            (Form::List(element), _) => Contents::Each(self.inner(element)),
            (Form::Map(key, held), _) if value.shape() == Shape::Map => {
                Contents::Entries(self.inner(key), self.inner(held))
            }
            // To serde, a struct with a flattened field is a map.
            (Form::Map(..), _) => Contents::Each(Form::Unknown),
            (Form::Struct(_) | Form::Tuple(_), _) => self.contents_after_name(form, value),
            _ => Contents::Nothing,
        }
    }

    fn contents_after_name(&self, body: Form, value: Layer<'s>) -> Contents {
        match body {
            Form::Struct(_) if value.only_item().is_some_and(|only| only.name() == "File") => Contents::Each(body),
            Form::Struct(group) => Contents::Fields(group),
            Form::Tuple(group) => Contents::Positions(group),
            _ => Contents::Each(Form::Unknown),
        }
    }

    /// The form of one item of `container`, and the field that it is.
    pub fn part(
        &self,
        container: Layer<'s>,
        contents: Contents,
        position: usize,
        key: &str,
    ) -> (Form, Option<MemberId>) {
        let form = match contents {
            Contents::Nothing => Form::Plain,
            Contents::Each(form) => form,
            Contents::FileOf(_) => Form::File(FileUse::Data),
            Contents::Entries(key, value) => [key, value][position % 2],
            Contents::Positions(group) => self.group(group).members.get(position).map_or(Form::Unknown, |it| it.form),
            Contents::Fields(group) => {
                let field = self.member_named(group, key);
                let form = match field.map(|field| self.member(field).form) {
                    Some(Form::Defaults) => self.defaults.get(&container.syntax.identity()).copied(),
                    other => other,
                };
                return (form.unwrap_or(Form::Unknown), field);
            }
        };
        (form, None)
    }
}
