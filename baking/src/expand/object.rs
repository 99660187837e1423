//! Making one object from its layers.

use glam::DAffine3;

use super::children::{Child, Children, Override};
use super::{Authored, Expander, Object, Role};
use crate::declare::EntryId;
use crate::limits;
use crate::transform_usage::Pose;
use crate::values::{Layer, ObjectRef};

/// What makes up an object's children, in the order in which it applies.
pub enum Step<'s> {
    Layer {
        children: Option<Layer<'s>>,
        overrides: Option<Layer<'s>>,
    },
    /// An outer instance's override of a descendant.
    Passing(&'s str, Override<'s>),
}

/// An object's `section`.
#[derive(Clone, Copy, PartialEq)]
pub enum SectionChoice {
    Unwritten,
    Number(u32),
    /// The cell that it starts in, even if it moves.
    Grid,
}

/// An object while its layers are applied.
pub struct Draft<'s> {
    /// It is in the tree already, as it is too large to move about.
    pub id: ObjectRef,
    pub section: SectionChoice,
    /// Each layer of each component, in the order written.
    pub components: Vec<(EntryId, Layer<'s>)>,
    pub disabled: Vec<Layer<'s>>,
    pub steps: Vec<Step<'s>>,
    /// It waits for the last layer, which may yet move the object.
    pub look_at: Option<Layer<'s>>,
    /// Set when its prefab could not be opened, so that nothing more is said about what that would have held.
    pub incomplete: bool,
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
        for child in children.into_remaining() {
            self.object(child, Some(id), depth + 1);
        }
        self.tree.objects[id.index()].end = self.tree.objects.len() as u32;
    }

    /// Adds the object to the tree. It is apart from [`object`](Self::object) to keep the draft off a deep stack.
    #[inline(never)]
    fn place(&mut self, child: Child<'s>, parent: Option<ObjectRef>) -> (ObjectRef, Children<'s>) {
        let id = ObjectRef(self.tree.objects.len() as u32);
        let role = if child.is_template { Role::Inner } else { self.tree.take_role(parent) };
        let object = Object {
            name: child.name,
            is_named_by_position: child.is_named_by_position,
            parent,
            role,
            end: id.0 + 1,
            pose: Pose::IDENTITY,
            world: DAffine3::IDENTITY,
            usage: None,
            is_static: false,
            is_inactive: false,
            in_template: child.is_template,
            section: 0,
            is_inactive_itself: false,
            is_placed_by_grid: false,
            holds_section: false,
            is_linked: false,
            components: 0..0,
            layers: self.tree.push_layers([]),
            disabled: 0..0,
            overrides: child.overrides.iter().filter(|arriving| arriving.rest.is_none()).count() as u32,
        };
        self.tree.push(object);
        let mut draft = Draft {
            id,
            section: SectionChoice::Unwritten,
            components: std::mem::take(&mut self.spare_components),
            disabled: Vec::new(),
            steps: Vec::new(),
            look_at: None,
            incomplete: false,
        };
        if let Some(entry) = child.component {
            self.tree.layers.push(child.written);
            draft.components.push((entry, child.written));
        } else {
            self.apply(&mut draft, child.written, false);
        }
        for arriving in child.overrides {
            match arriving.rest {
                Some(rest) => draft.steps.push(Step::Passing(rest, arriving)),
                None => self.apply(&mut draft, arriving.fields, true),
            }
        }
        self.face_point(&mut draft);
        self.unaimed.extend(draft.look_at.map(|target| (id, target)));
        self.store_lists(&mut draft);
        self.inherit(draft.section, child.written);
        self.tree.objects[id.index()].is_linked |= child.is_template;
        (id, self.children(id, draft.steps, draft.incomplete))
    }

    /// Moves the draft's lists into the tree, with each component's layers brought together.
    #[inline]
    fn store_lists(&mut self, draft: &mut Draft<'s>) {
        let layers_end = self.tree.layers.len() as u32;
        let disabled = self.tree.push_layers(draft.disabled.drain(..));
        let first_component = self.tree.components.len() as u32;
        while let Some(&(entry, _)) = draft.components.first() {
            let own = draft.components.extract_if(.., |(its_entry, _)| *its_entry == entry);
            let layers = self.tree.push_layers(own.map(|(_, layer)| layer));
            self.tree.components.push(Authored { entry, layers });
        }
        self.spare_components = std::mem::take(&mut draft.components);

        let object = &mut self.tree.objects[draft.id.index()];
        object.layers.end = layers_end;
        object.disabled = disabled;
        object.components = first_component..self.tree.components.len() as u32;
    }

    /// Works out what the latest object takes from its parent, and so its place in the world and its section.
    #[inline]
    fn inherit(&mut self, choice: SectionChoice, written: Layer<'s>) {
        let (object, earlier) = self.tree.objects.split_last_mut().expect("it has been pushed");
        let mut world = object.pose.matrix();
        object.is_inactive = object.is_inactive_itself;
        if let Some(parent) = object.parent.map(|parent| &earlier[parent.index()]) {
            world = parent.world * world;
            object.is_static |= parent.is_static;
            object.is_inactive |= parent.is_inactive;
            object.in_template = parent.in_template;
            object.section = parent.section;
            object.holds_section = parent.holds_section;
        }
        // The grid never parts a group, or overrules a section that was chosen further up.
        let wants_cell = (object.is_static || choice == SectionChoice::Grid) && !object.holds_section;
        match (choice, self.tree.grid) {
            // Templates are all in section 0.
            _ if object.in_template => {}
            (SectionChoice::Number(section), _) => object.section = section,
            (_, Some(grid)) if wants_cell => {
                object.section = grid.section(world.translation);
                object.is_placed_by_grid = true;
            }
            _ => {}
        }
        object.holds_section |= choice != SectionChoice::Unwritten || object.is_linked;
        if world.as_affine3a().is_finite() {
            object.world = world;
        } else {
            self.log.push(written.head().error("this object's place in the world is too large for 32-bit numbers"));
        }
    }

    fn children(&mut self, id: ObjectRef, steps: Vec<Step<'s>>, mut incomplete: bool) -> Children<'s> {
        let mut children = Children::default();
        incomplete |= !self.generate(id, &mut children);
        for step in steps {
            match step {
                Step::Passing(path, passing) => self.route(&mut children, [(path, passing)], incomplete),
                Step::Layer { children: list, overrides } => {
                    let overrides = overrides.map(|map| self.overrides(map)).unwrap_or_default();
                    // Those for existing children go first, so that one can be deleted and replaced under the same name.
                    let (early, late): (Vec<_>, Vec<_>) =
                        overrides.into_iter().partition(|(path, _)| children.leads_to(path));
                    self.route(&mut children, early, incomplete);
                    if let Some(list) = list {
                        self.append_children(&mut children, list);
                    }
                    self.route(&mut children, late, incomplete);
                }
            }
        }
        children
    }

    /// If the children are `incomplete`, an override with no target may be no fault of its own, and fails quietly.
    fn route(
        &mut self,
        children: &mut Children<'s>,
        overrides: impl IntoIterator<Item = (&'s str, Override<'s>)>,
        incomplete: bool,
    ) {
        for (path, arriving) in overrides {
            if let Some(routes) = &mut self.tree.routes {
                routes.extend(children.route_of(path, arriving));
            }
            match children.route(path, arriving, self.log) {
                Ok(()) => {}
                Err(_) if incomplete => self.log.fail(),
                Err(problem) => self.log.push(problem),
            }
        }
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
