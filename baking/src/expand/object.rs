//! Making one object from its layers.

use glam::{DAffine3, DQuat, DVec3};
use smallvec::SmallVec;

use super::children::{Child, Children, Override};
use super::{Authored, Expander, Object};
use crate::declare::{EntryId, usage_flags};
use crate::diagnostic::did_you_mean;
use crate::limits;
use crate::read::Shape;
use crate::values::{Layer, ObjectRef};

#[derive(Clone, Copy, PartialEq)]
enum Key {
    Name,
    Position,
    Rotation,
    Scale,
    Components,
    Children,
    Static,
    Prefab,
    Usage,
    Active,
    Linked,
    Section,
    Disabled,
    Remove,
    Overrides,
    Delete,
}

const KEYS: [(&str, Key); 16] = [
    ("name", Key::Name),
    ("position", Key::Position),
    ("rotation", Key::Rotation),
    ("scale", Key::Scale),
    ("components", Key::Components),
    ("children", Key::Children),
    ("static", Key::Static),
    ("prefab", Key::Prefab),
    ("usage", Key::Usage),
    ("active", Key::Active),
    ("linked", Key::Linked),
    ("section", Key::Section),
    ("disabled", Key::Disabled),
    ("remove", Key::Remove),
    ("overrides", Key::Overrides),
    ("delete", Key::Delete),
];

/// What makes up an object's children, in the order in which it applies.
enum Step<'s> {
    Layer {
        children: Option<Layer<'s>>,
        overrides: Option<Layer<'s>>,
    },
    /// An outer instance's override of a descendant.
    Passing(&'s str, Override<'s>),
}

/// An object while its layers are applied.
struct Draft<'s> {
    /// It is in the tree already, as it is too large to move about.
    id: ObjectRef,
    section: Option<u32>,
    /// Each layer of each component, in the order written.
    components: Vec<(EntryId, Layer<'s>)>,
    disabled: Vec<Layer<'s>>,
    steps: Vec<Step<'s>>,
    /// Set when its prefab could not be opened, so that nothing more is said about what that would have held.
    incomplete: bool,
}

impl<'s> Expander<'_, 's> {
    pub(super) fn object(&mut self, child: Child<'s>, parent: Option<ObjectRef>, depth: usize) {
        if depth >= limits::OBJECT_DEPTH {
            let limit = limits::OBJECT_DEPTH;
            return self.log.push(
                child
                    .written
                    .head()
                    .error(format!("this is nested too deeply: the limit is {limit} levels of children")),
            );
        }
        let (id, children) = self.place(child, parent);
        children.into_iter().for_each(|child| self.object(child, Some(id), depth + 1));
        self.tree.objects[id.index()].end = self.tree.objects.len() as u32;
    }

    /// Adds the object to the tree. It is apart from [`object`](Self::object) to keep the draft off a deep stack.
    #[inline(never)]
    fn place(&mut self, child: Child<'s>, parent: Option<ObjectRef>) -> (ObjectRef, Children<'s>) {
        let id = ObjectRef(self.tree.objects.len() as u32);
        let object = Object {
            name: child.name,
            parent,
            end: id.0 + 1,
            position: DVec3::ZERO,
            rotation: DQuat::IDENTITY,
            scale: DVec3::ONE,
            world: DAffine3::IDENTITY,
            usage: None,
            is_static: false,
            is_inactive: false,
            in_template: child.is_template,
            section: 0,
            holds_section: false,
            is_linked: false,
            components: 0..0,
            layers: self.tree.push_layers([]),
            disabled: 0..0,
        };
        self.tree.push(object);
        let (components, (disabled, steps)) = (std::mem::take(&mut self.spare_components), Default::default());
        let mut draft = Draft { id, section: None, components, disabled, steps, incomplete: false };
        self.apply(&mut draft, child.written, false);
        for arriving in child.overrides {
            match arriving.rest {
                Some(rest) => draft.steps.push(Step::Passing(rest, arriving)),
                None => self.apply(&mut draft, arriving.fields, true),
            }
        }

        let Draft { section, mut components, disabled, steps, incomplete, .. } = draft;
        let (layers_end, disabled, first) =
            (self.tree.layers.len() as u32, self.tree.push_layers(disabled), self.tree.components.len() as u32);
        while let Some(&(entry, _)) = components.first() {
            let layers = self.tree.push_layers(components.extract_if(.., |own| own.0 == entry).map(|(_, layer)| layer));
            self.tree.components.push(Authored { entry, layers });
        }
        self.spare_components = components;

        let (object, earlier) = self.tree.objects.split_last_mut().expect("it has been pushed");
        (object.layers.end, object.disabled) = (layers_end, disabled);
        object.components = first..self.tree.components.len() as u32;
        let mut world = object.local();
        if let Some(parent) = parent.map(|parent| &earlier[parent.index()]) {
            world = parent.world * world;
            object.is_static |= parent.is_static;
            object.is_inactive |= parent.is_inactive;
            (object.in_template, object.section, object.holds_section) =
                (parent.in_template, parent.section, parent.holds_section);
        }
        let by_place =
            self.grid.filter(|_| object.is_static && !object.holds_section).map(|grid| grid.section(world.translation));
        object.section = section.or(by_place).filter(|_| !object.in_template).unwrap_or(object.section);
        object.holds_section |= section.is_some() || object.is_linked;
        object.is_linked |= child.is_template;
        if world.as_affine3a().is_finite() {
            object.world = world;
        } else {
            self.log
                .push(child.written.head().error("this object's place in the world is too large for 32-bit numbers"));
        }
        (id, self.children(id, steps, incomplete))
    }

    fn apply(&mut self, draft: &mut Draft<'s>, layer: Layer<'s>, is_override: bool) {
        let mut fields = SmallVec::<[(Key, Layer<'s>); 8]>::new();
        let owner = || if is_override { "an override" } else { "an object" }.to_owned();
        if !["", "Prefab", "Object"].contains(&layer.name()) {
            let help = "an object is written `(name: \"..\", components: [..])`";
            return self.refuse_layer(draft, layer, layer.expected("an object").hint(help));
        }
        layer.fields(&owner, KEYS.iter().map(|(name, _)| *name).enumerate(), self.log, |index, value| {
            fields.push((KEYS[index].1, value))
        });
        let field = |key| fields.iter().find(|(given, _)| *given == key).map(|(_, value)| *value);

        let prefab = field(Key::Prefab).filter(|_| !is_override);
        if let Some(name) = prefab {
            match self.prefab_named(name) {
                Some(prefab) => {
                    let scope = self.tree.scopes.enter(draft.id, name.spot());
                    self.apply(draft, Layer { syntax: prefab.document.root(), scope }, false);
                }
                None => draft.incomplete = true,
            }
        }
        self.tree.layers.push(layer);
        match field(Key::Remove) {
            Some(names) if prefab.is_some() || is_override => self.remove_components(draft, names),
            Some(names) => {
                self.log.push(names.key_spot().error("`remove` belongs on an instance of a prefab, or in an override"))
            }
            None => {}
        }
        for &(key, value) in &fields {
            let object = &mut self.tree.objects[draft.id.index()];
            let applied = match key {
                Key::Name | Key::Prefab if is_override => {
                    Err(value.key_spot().error(format!("an override cannot change `{}`", value.key())))
                }
                Key::Delete if !is_override => Err(value.key_spot().error("`delete` belongs in an override")),
                Key::Position => value.vector().map(|position| object.position = position.into()),
                Key::Rotation => value.rotation().map(|rotation| object.rotation = rotation),
                Key::Scale => value.scale().map(|scale| object.scale = scale),
                Key::Usage => usage_flags(value).map(|usage| object.usage = Some(usage)),
                Key::Static => value.bool().map(|is_static| object.is_static = is_static),
                Key::Active => value.bool().map(|active| object.is_inactive = !active),
                Key::Linked => value.bool().map(|linked| object.is_linked = linked),
                Key::Section => {
                    value.integer((0, i128::from(u32::MAX) - 1)).map(|section| draft.section = Some(section as u32))
                }
                Key::Disabled => value.list().map(|names| draft.disabled = names.collect()),
                Key::Components => value.list().map(|_| self.merge_components(draft, value)),
                Key::Name | Key::Prefab | Key::Delete | Key::Remove | Key::Children | Key::Overrides => Ok(()),
            };
            if self.log.ok(applied).is_some() && matches!(key, Key::Position | Key::Rotation | Key::Scale) {
                value.check_decimal_commas(self.log);
            }
        }
        if let (children @ Some(_), overrides) | (children, overrides @ Some(_)) =
            (field(Key::Children), field(Key::Overrides))
        {
            draft.steps.push(Step::Layer { children, overrides });
        }
    }

    fn refuse_layer(&mut self, draft: &mut Draft<'s>, layer: Layer<'s>, problem: crate::diagnostic::Problem<'s>) {
        self.tree.layers.push(layer);
        draft.incomplete = true;
        self.log.push(problem);
    }

    fn merge_components(&mut self, draft: &mut Draft<'s>, list: Layer<'s>) {
        let inherited = draft.components.len();
        for component in list.items() {
            if component.name().is_empty() {
                let help =
                    matches!(component.shape(), Shape::Text(_)).then(|| "write its name without quotes".to_owned());
                self.log.push(component.expected("a component, such as `Name(field: value)`").help(help));
                continue;
            }
            let Some(entry) = self.catalog.find(component.name(), component.head(), self.log) else {
                draft.incomplete = true;
                continue;
            };
            if let Some((_, first)) = draft.components[inherited..].iter().find(|(earlier, _)| *earlier == entry) {
                self.log.push(
                    component
                        .head()
                        .error(format!("`{}` is listed twice", component.name()))
                        .note("it is first listed", first.head()),
                );
            }
            draft.components.push((entry, component));
        }
    }

    fn remove_components(&mut self, draft: &mut Draft<'s>, names: Layer<'s>) {
        for written in self.log.ok(names.list()).into_iter().flatten() {
            let Some(name) = self.log.ok(written.word()) else { continue };
            match self.catalog.named(name).filter(|named| draft.components.iter().any(|(entry, _)| entry == named)) {
                Some(named) => {
                    draft.components.retain(|(entry, _)| *entry != named);
                    let entry = self.catalog.entry(named);
                    draft.disabled.retain(|disabled| !disabled.word().is_ok_and(|name| entry.answers_to(name)));
                }
                None if draft.incomplete => self.log.fail(),
                None => {
                    let help = did_you_mean(
                        name,
                        draft.components.iter().map(|(entry, _)| self.catalog.entry(*entry).short_name()),
                    );
                    self.log.push(written.error(format!("there is no `{name}` here to remove")).help(help));
                }
            }
        }
    }

    fn children(&mut self, id: ObjectRef, steps: Vec<Step<'s>>, mut incomplete: bool) -> Children<'s> {
        let mut children = Children::default();
        incomplete |= !self.generate(id, &mut children);
        let route =
            |expander: &mut Self, children: &mut Children<'s>, path, arriving| match children.route(path, arriving) {
                Err(_) if incomplete => expander.log.fail(),
                routed => drop(expander.log.ok(routed)),
            };
        for step in steps {
            let (list, overrides) = match step {
                Step::Passing(path, passing) => {
                    route(self, &mut children, path, passing);
                    continue;
                }
                Step::Layer { children, overrides } => {
                    (children, overrides.map(|map| self.overrides(map)).unwrap_or_default())
                }
            };
            // Those for existing children go first, so that one can be deleted and replaced under the same name.
            let (early, late): (Vec<_>, Vec<_>) = overrides.into_iter().partition(|(path, _)| children.leads_to(path));
            early.into_iter().for_each(|(path, arriving)| route(self, &mut children, path, arriving));
            list.into_iter().for_each(|list| self.append_children(&mut children, list));
            late.into_iter().for_each(|(path, arriving)| route(self, &mut children, path, arriving));
        }
        children
    }

    /// An `overrides` map with its paths, parents before their descendants.
    fn overrides(&mut self, map: Layer<'s>) -> Vec<(&'s str, Override<'s>)> {
        let read = |(key, fields): (Layer<'s>, _)| Ok((key.text()?, Override { rest: None, key, fields }));
        let entries = self.log.ok(map.map()).into_iter().flatten();
        let mut overrides: Vec<_> = entries.filter_map(|entry| self.log.ok(read(entry))).collect();
        overrides.sort_by_key(|(path, _)| *path);
        for [(path, first), (_, second)] in overrides.array_windows().filter(|[a, b]| a.0 == b.0) {
            self.log.push(
                second
                    .key
                    .error(format!("`{path}` is overridden twice"))
                    .note("it is first overridden", first.key.spot()),
            );
        }
        overrides
    }
}
