//! Applying one layer's fields to an object.

use glam::DVec3;
use smallvec::SmallVec;

use super::Expander;
use super::aim::facing;
use super::object::{Draft, SectionChoice, Step};
use crate::declare::usage_flags;
use crate::diagnostic::did_you_mean;
use crate::log::{Problem, ScopeId};
use crate::transform_usage::Pose;
use crate::values::Layer;

#[derive(Clone, Copy, PartialEq)]
pub enum Key {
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
    Was,
    LookAt,
    Placement,
    NamedByPosition,
    ModelNode,
}

/// Those after the first `DESIGNERS_KEYS` are written only by `NewObject`.
pub const KEYS: [(&str, Key); 21] = [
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
    ("was", Key::Was),
    ("look_at", Key::LookAt),
    ("placement", Key::Placement),
    ("named_by_position", Key::NamedByPosition),
    ("model_node", Key::ModelNode),
];
pub const DESIGNERS_KEYS: usize = 18;

/// Reads what [`NewObject::placed`](super::NewObject::placed) writes.
fn placed(pose: Pose, placement: Layer<'_>) -> Result<Pose, Problem<'_>> {
    let parts: SmallVec<[Layer<'_>; 3]> = placement.list()?.collect();
    let [position, rotation, scale] = parts[..] else { return Err(placement.wrong_count("3 values")) };
    pose.placed(position.vector()?.into(), rotation.rotation()?, scale.scale()?)
        .ok_or_else(|| scale.error("this scale would shear the prefab, whose root is turned").help("scale it evenly"))
}

fn check_look_at<'s>(target: Layer<'s>, rotation: Option<Layer<'s>>) -> Result<(), Problem<'s>> {
    if let Some(rotation) = rotation {
        let error = target.key_spot().error("`look_at` sets the rotation, so an object cannot have both");
        return Err(error.note("the rotation is", rotation.key_spot()));
    }
    if target.object_path().is_none() && !target.syntax.has_items() {
        return Err(target.expected("a point, or `Object(\"path\")`"));
    }
    Ok(())
}

impl<'s> Expander<'_, 's> {
    /// Applies a layer, and before that, its prefab's.
    pub(super) fn apply(&mut self, draft: &mut Draft<'s>, layer: Layer<'s>, is_override: bool) {
        let mut fields = SmallVec::<[(Key, Layer<'s>); 8]>::new();
        let owner = || if is_override { "an override" } else { "an object" }.to_owned();
        if !["", "Prefab", "Object"].contains(&layer.name()) {
            let help = "an object is written `(name: \"..\", components: [..])`";
            return self.refuse_layer(draft, layer, layer.expected("an object").help(help));
        }
        let keys = if layer.syntax.document.is_from_plugin() { &KEYS[..] } else { &KEYS[..DESIGNERS_KEYS] };
        layer.fields(&owner, keys.iter().map(|(name, _)| *name).enumerate(), self.log, |index, value| {
            fields.extend(value.given().map(|value| (KEYS[index].1, value)))
        });
        let field = |key| fields.iter().find(|(given, _)| *given == key).map(|(_, value)| *value);

        let prefab = field(Key::Prefab).filter(|_| !is_override);
        if let Some(name) = prefab {
            match self.prefab_named(name) {
                Some(prefab) => {
                    let scope = self.tree.scopes.enter(draft.id.0, name.spot());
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
                Key::Position => value.vector().map(|position| object.pose.position = position.into()),
                Key::Rotation => value.rotation().map(|rotation| object.pose.rotation = rotation),
                Key::LookAt => check_look_at(value, field(Key::Rotation)).map(|()| draft.look_at = Some(value)),
                Key::Scale => value.scale().map(|scale| object.pose.scale = scale),
                Key::Usage => usage_flags(value).map(|usage| object.usage = Some(usage)),
                Key::Static => value.bool().map(|is_static| object.is_static = is_static),
                Key::Active => value.bool().map(|active| object.is_inactive_itself = !active),
                Key::Linked => value.bool().map(|linked| object.is_linked = linked),
                Key::Section => self.read_section(value).map(|section| draft.section = section),
                Key::Was => self.read_former_paths(draft.id, value),
                Key::Disabled => value.list().map(|names| draft.disabled = names.collect()),
                Key::Components => value.list().map(|_| self.merge_components(draft, value)),
                Key::Name | Key::Prefab | Key::Delete | Key::Remove | Key::Children | Key::Overrides => Ok(()),
                Key::Placement | Key::NamedByPosition | Key::ModelNode => Ok(()),
            };
            if self.log.ok(applied).is_some() && matches!(key, Key::Position | Key::Rotation | Key::Scale) {
                value.check_decimal_commas(self.log);
                if matches!(key, Key::Rotation) {
                    value.check_quaternion(self.log);
                    draft.look_at = None;
                }
            }
        }
        if let Some(placement) = field(Key::Placement) {
            // The point is in the space that the placement moves.
            self.face_point(draft);
            let pose = &mut self.tree.objects[draft.id.index()].pose;
            *pose = self.log.ok(placed(*pose, placement)).unwrap_or(*pose);
        }
        let children = field(Key::Children);
        let overrides = field(Key::Overrides);
        if children.is_some() || overrides.is_some() {
            draft.steps.push(Step::Layer { children, overrides });
        }
    }

    /// Applies a `look_at`, unless it names an object.
    #[inline]
    pub(super) fn face_point(&mut self, draft: &mut Draft<'s>) {
        let Some(written) = draft.look_at.take_if(|written| written.object_path().is_none()) else { return };
        written.check_decimal_commas(self.log);
        let pose = &mut self.tree.objects[draft.id.index()].pose;
        let rotation = written.vector().and_then(|point| facing(DVec3::from(point) - pose.position, written));
        pose.rotation = self.log.ok(rotation).unwrap_or(pose.rotation);
    }

    fn read_section(&self, written: Layer<'s>) -> Result<SectionChoice, Problem<'s>> {
        if !written.word().is_ok_and(|word| word == "Grid") {
            if written.word().is_ok_and(|word| word.eq_ignore_ascii_case("grid")) {
                return Err(written.error("a section is a whole number, or `Grid`").help("write `Grid`"));
            }
            let number = written.integer((0, i128::from(u32::MAX) - 1))?;
            return Ok(SectionChoice::Number(number as u32));
        }
        // A prefab may be used in scenes with a grid and without.
        if self.tree.grid.is_none() && written.scope == ScopeId::SCENE {
            return Err(written.error("this scene has no grid").help("give it one, as in `Subscene(grid: 100, ..)`"));
        }
        Ok(SectionChoice::Grid)
    }

    fn refuse_layer(&mut self, draft: &mut Draft<'s>, layer: Layer<'s>, problem: Problem<'s>) {
        self.tree.layers.push(layer);
        draft.incomplete = true;
        self.log.push(problem);
    }

    fn merge_components(&mut self, draft: &mut Draft<'s>, list: Layer<'s>) {
        let inherited = draft.components.len();
        for component in list.items() {
            if component.name().is_empty() {
                let help = component.is_string().then(|| "write its name without quotes".to_owned());
                self.log.push(component.expected("a component, such as `Name(field: value)`").help(help));
                continue;
            }
            let Some(entry) = self.tools.catalog.find(component.name(), component.head(), self.log) else {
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
            match self
                .tools
                .catalog
                .named(name)
                .filter(|named| draft.components.iter().any(|(entry, _)| entry == named))
            {
                Some(named) => {
                    draft.components.retain(|(entry, _)| *entry != named);
                    let entry = self.tools.catalog.entry(named);
                    draft.disabled.retain(|disabled| !disabled.word().is_ok_and(|name| entry.answers_to(name)));
                }
                None if draft.incomplete => self.log.fail(),
                None => {
                    let help = did_you_mean(
                        name,
                        draft.components.iter().map(|(entry, _)| self.tools.catalog.entry(*entry).short_name()),
                    );
                    self.log.push(written.error(format!("there is no `{name}` here to remove")).help(help));
                }
            }
        }
    }
}
