//! The forms of what is no component: objects, scenes, declarations and settings.

use crate::declare::{DECLARATION_KEYS, KINDS};
use crate::expand::{DESIGNERS_KEYS, KEYS, Key};
use crate::forms::{FileUse, Form, Forms, Member, Roots};
use crate::plugin::SettingsSection;
use crate::reader::Target;
use crate::settings::TOP_KEYS;
use crate::transform_usage::TransformUsageFlags;

fn field<'s>(name: &str, (form, ty, doc): (Form, &str, &str)) -> Member<'s> {
    Member { ty: ty.into(), doc: doc.into(), ..Member::new(name, form) }
}

impl<'s> Forms<'s> {
    pub(super) fn built_in(&mut self, sections: &[SettingsSection], warning_codes: &[&str]) -> Roots {
        let scene = vec![
            field("objects", (self.list_of(Form::Object), "[(..), ..]", "The top-level objects.")),
            field("grid", (Form::Plain, "metres", "Sorts what is static into streaming cells of this size.")),
        ];
        let declaration = DECLARATION_KEYS.map(|key| field(key, self.declaration_field(key)));
        let declaration = Form::Struct(self.group_of(declaration.into()));
        let by_name = self.map_of(Form::TypeName, declaration);
        let declarations = self.add_group("Components");
        Roots {
            object: self.object_without(&[Key::Delete]),
            overriding: self.object_without(&[Key::Name, Key::Prefab]),
            scene: Form::Struct(self.group_of(scene)),
            declarations: Form::Tuple(self.fill(declarations, vec![Member::new("0", by_name)])),
            declaration,
            settings: self.settings(sections, warning_codes),
        }
    }

    fn list_of(&mut self, element: Form) -> Form {
        Form::List(self.add(element))
    }

    fn map_of(&mut self, key: Form, value: Form) -> Form {
        Form::Map(self.add(key), self.add(value))
    }

    fn one_of(&mut self, words: impl IntoIterator<Item: Into<String>>) -> Form {
        Form::Enum(self.group_of(words.into_iter().map(|word| Member::new(word, Form::Plain)).collect()))
    }

    fn usage(&mut self) -> Form {
        let flag = self.one_of(TransformUsageFlags::NAMED.map(|(name, _)| name));
        self.list_of(flag)
    }

    fn target(&mut self) -> Form {
        self.one_of(Target::ALL.iter().map(|target| format!("{target:?}")))
    }

    fn object_without(&mut self, left_out: &[Key]) -> Form {
        let mut fields = Vec::new();
        for (name, key) in KEYS[..DESIGNERS_KEYS].iter().filter(|(_, key)| !left_out.contains(key)) {
            fields.push(field(name, self.object_field(*key)));
        }
        Form::Struct(self.group_of(fields))
    }

    fn object_field(&mut self, key: Key) -> (Form, &'static str, &'static str) {
        match key {
            Key::Name => (Form::Plain, "text", "Unique among its siblings. Paths and saves know it by this."),
            Key::Position => (Form::Plain, "(x, y, z)", "From its parent. Right-handed, with Y up."),
            Key::Rotation => (Form::Plain, "(x, y, z)", "Degrees, applied Z first, then X, then Y; or a quaternion."),
            Key::LookAt => (Form::ObjectRef, "(x, y, z) or Object(..)", "Turns its -Z towards a point or an object."),
            Key::Scale => (Form::Plain, "number or (x, y, z)", "Its size, and its descendants'."),
            Key::Components => {
                (self.list_of(Form::Component), "[Name(..), ..]", "They merge into any that it inherits.")
            }
            Key::Children => (self.list_of(Form::Object), "[(..), ..]", "They follow any that it inherits."),
            Key::Static => (Form::Bool, "bool", "It and its descendants never move."),
            Key::Prefab => (Form::File(FileUse::Prefab), "file", "The prefab or the model that it is an instance of."),
            Key::Usage => (self.usage(), "[flag, ..]", "The transform components that it needs."),
            Key::Active => (Form::Bool, "bool", "`false` disables it and its descendants."),
            Key::Linked => (Form::Bool, "bool", "Its descendants are destroyed, disabled and copied with it."),
            Key::Section => (self.one_of(["Grid"]), "number or Grid", "Its streaming section, and its descendants'."),
            Key::Disabled => (self.list_of(Form::ComponentName), "[Name, ..]", "Components that start switched off."),
            Key::Remove => (self.list_of(Form::ComponentName), "[Name, ..]", "Inherited components to leave out."),
            Key::Overrides => {
                let overrides = self.map_of(Form::OverridePath, Form::Override);
                (overrides, "{ \"path\": (..), .. }", "Changes to its descendants, each by its path from here.")
            }
            Key::Delete => (Form::Bool, "bool", "Leaves this object out, with its descendants."),
            Key::Was => (Form::Plain, "path or [path, ..]", "Its former paths, so that old saves find it."),
            Key::Placement | Key::NamedByPosition | Key::ModelNode => (Form::Plain, "", ""),
        }
    }

    fn declaration_field(&mut self, key: &str) -> (Form, &'static str, &'static str) {
        match key {
            "fields" => (Form::Type, "{ \"field\": type, .. }", "With none, it is a tag."),
            "variants" => (Form::Type, "{ \"Variant\": fields, .. }", "In place of `fields`, makes it an enum."),
            "is" => (Form::Type, "type", "Makes it a type for `Named(..)`, and not a component."),
            "defaults" => (Form::Defaults, "(field: value, ..)", "Otherwise a field is zero, or empty."),
            "usage" => (self.usage(), "[flag, ..]", "The transform components that its object needs."),
            "kind" => (self.one_of(KINDS), "kind", "How it is stored."),
            "capacity" => (Form::Plain, "number", "How many of a buffer's elements sit in the chunk."),
            "enableable" => (Form::Bool, "bool", "It can be switched off."),
            "transient" => (Form::Bool, "bool", "What the game does to it is not saved."),
            "doc" => (Form::Plain, "text", "What an editor and `bake components` say of it."),
            "alias" => (Form::Plain, "name or [name, ..]", "Its former names, which scenes and saves may still use."),
            "targets" => {
                let target = self.target();
                (self.list_of(target), "[target, ..]", "The only targets whose output has it.")
            }
            _ => (Form::Unknown, "", ""),
        }
    }

    fn settings(&mut self, sections: &[SettingsSection], warning_codes: &[&str]) -> Form {
        let groups = [(); 3].map(|()| self.add_group(""));
        let [everywhere, for_paths, for_target] = groups;
        let code = self.one_of(warning_codes.iter().map(|code| format!("\"{code}\"")));
        for (group, keys) in [(everywhere, &TOP_KEYS[..]), (for_paths, &["allow"]), (for_target, &["paths"])] {
            let mut fields = Vec::new();
            for key in keys {
                let described = match *key {
                    "allow" => (self.list_of(code), "[\"code\", ..]", "Warnings to leave out."),
                    "paths" => {
                        let by_pattern = self.map_of(Form::Pattern, Form::Struct(for_paths));
                        (by_pattern, "{ \"pattern\": (..), .. }", "Settings for some files.")
                    }
                    "target" => (self.target(), "target", "What a bake is for, unless `--target` says otherwise."),
                    "targets" => {
                        let target = self.target();
                        let by_target = self.map_of(target, Form::Struct(for_target));
                        (by_target, "{ Target: (..), .. }", "Settings for one target.")
                    }
                    _ => (Form::Unknown, "", ""),
                };
                fields.push(field(key, described));
            }
            for section in sections {
                fields.push(Member::new(section.name, self.of_serde(section.probe)));
            }
            self.fill(group, fields);
        }
        Form::Struct(everywhere)
    }
}
