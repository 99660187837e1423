//! The components and the settings of a file's nodes: renderers, cameras, lights, and extras.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use serde_json::Value;
use subscene_baking::{BakeError, Importer, Property};

use crate::file::Gltf;
use crate::hierarchy::Hierarchy;
use crate::json::{Node, Skein, item, shortened, subject};
use crate::optics::{camera_fields, light_fields};
use crate::pointers::Pointers;
use crate::settings::Setting;
use crate::shapes::Shape;
use crate::{extras, settings};

pub const EXTRAS_SKIPPED: &str = "gltf-extras-skipped";
pub const EXTRA_WRONG: &str = "gltf-extra-wrong";

const MOST_LISTED: usize = 20;
const MOST_WRONG: usize = 400;

/// What one object gets.
#[derive(Clone, Default)]
pub struct Components {
    /// As RON.
    pub texts: Vec<Arc<str>>,
    pub settings: Vec<Setting>,
    /// Whether any is a mesh or a light, which a hidden node must not show.
    pub is_drawn: bool,
    pub is_hidden: bool,
}

impl Components {
    pub fn is_instance(&self) -> bool {
        self.settings.iter().any(|(field, _)| *field == "prefab")
    }
}

/// An extra that fits a component.
#[derive(Clone)]
struct Extra {
    /// The component's full name.
    name: Arc<str>,
    /// Empty if its tick box is clear.
    text: Arc<str>,
    /// What a message calls the item that has it.
    owner: Arc<str>,
}

/// Something that has extras.
#[derive(Clone, Copy)]
struct Holder<'g> {
    extras: &'g Value,
    skein: &'g Skein,
    /// The node that it is, or the first that uses it.
    node: Option<usize>,
    kind: HolderKind,
}

#[derive(Clone, Copy, PartialEq)]
enum HolderKind {
    Node,
    Scene,
    /// A mesh, a material, a camera or a light.
    Used,
}

pub struct ComponentMaker<'g, 's> {
    gltf: &'g Gltf<'s>,
    hierarchy: &'g Hierarchy,
    importer: &'g mut Importer<'s>,
    /// Whether this `bake` has the render plugin.
    renders: bool,
    /// Whether Blenvy's forerunner wrote the file.
    has_blueprint_names: bool,
    pointers: OnceCell<Pointers<'g>>,
    /// By the address of their JSON, as many nodes may use one mesh.
    checked: HashMap<*const Value, Arc<[Extra]>>,
    of_meshes: HashMap<usize, Arc<[Extra]>>,
    /// What each key that is no component's may have been meant as.
    suggestions: HashMap<String, Option<String>>,
    /// The extras that name no component, or that clash, each with its first owner and the reason.
    skipped: BTreeMap<String, String>,
    wrong: usize,
}

static NO_SKEIN: Skein = Skein { components: Value::Null };

impl<'g, 's> ComponentMaker<'g, 's> {
    pub fn new(gltf: &'g Gltf<'s>, hierarchy: &'g Hierarchy, importer: &'g mut Importer<'s>) -> Self {
        Self {
            gltf,
            hierarchy,
            renders: importer.check_component("render_MeshRenderer").is_ok(),
            importer,
            has_blueprint_names: gltf.root.nodes.iter().any(|node| node.extras.get("BlueprintName").is_some()),
            pointers: OnceCell::new(),
            checked: HashMap::new(),
            of_meshes: HashMap::new(),
            suggestions: HashMap::new(),
            skipped: BTreeMap::new(),
            wrong: 0,
        }
    }

    fn skip(&mut self, name: &str, owner: &str, why: &str) {
        let name = name.rsplit("::").next().unwrap_or(name);
        self.skipped.entry(name.into()).or_insert_with(|| format!("`{}` of {owner} ({why})", shortened(name)));
    }

    /// Warns of an extra that is surely meant for the bake.
    fn reject(&mut self, (fault, help): (String, Option<String>), holder: Holder<'_>, owner: &str) {
        self.wrong += 1;
        if self.wrong > MOST_WRONG {
            return;
        }
        let pointers = self.pointers.get_or_init(|| Pointers::new(self.hierarchy));
        let path = holder.node.and_then(|node| pointers.path_of(node));
        let mut warning = BakeError::new(format!("{fault}; the property is left out")).code(EXTRA_WRONG);
        // A note names the node.
        if holder.kind != HolderKind::Node || path.is_none() {
            warning = warning.within(owner);
        }
        let warning = help.into_iter().fold(warning, BakeError::help);
        self.importer.warn(path.into_iter().fold(warning, BakeError::at));
    }

    /// Those of one item's extras that fit a component, and its settings.
    fn read(&mut self, holder: Holder<'g>, owner: impl FnOnce() -> String) -> (Vec<Extra>, Vec<Setting>) {
        let mut fitting = Vec::new();
        let mut fields = Vec::new();
        if holder.extras.is_null() && holder.skein.components.is_null() {
            return (fitting, fields);
        }
        let owner: Arc<str> = owner().into();
        if !holder.extras.is_object() && !holder.extras.is_null() {
            self.skip("extras", &owner, "it has no keys");
        }
        let sorted = extras::sort(holder.extras, holder.skein, |key| self.importer.has_component(key));
        for written in sorted.components {
            if !self.importer.has_component(&written.key) {
                self.report_unknown(&written.key, holder, &owner);
                continue;
            }
            let start = holder.node.filter(|_| holder.kind == HolderKind::Node);
            let find_object =
                |name: &str| self.pointers.get_or_init(|| Pointers::new(self.hierarchy)).find(name, start);
            match self.importer.read_property(&written.key, written.whole.as_deref(), &written.fields, &find_object) {
                Property::Off(name) => fitting.push(Extra { name: name.into(), text: "".into(), owner: owner.clone() }),
                Property::Fits(name, text) => {
                    fitting.push(Extra { name: name.into(), text: text.into(), owner: owner.clone() })
                }
                Property::Wrong(faults) => {
                    for fault in faults {
                        self.reject(fault, holder, &owner);
                    }
                }
            }
        }
        for (key, value) in sorted.settings {
            let is_misplaced = holder.kind == HolderKind::Used || (holder.kind == HolderKind::Scene && key == "was");
            match if is_misplaced {
                Err("it belongs on an object".into())
            } else {
                settings::read(&key, &value, self.importer)
            } {
                Ok(None) => {}
                Ok(Some(setting)) if fields.contains(&setting) => {}
                Ok(Some((field, _))) if fields.iter().any(|(earlier, _)| *earlier == field) => {
                    self.reject((format!("`{key}`: another property gives it a `{field}`"), None), holder, &owner);
                }
                Ok(Some(setting)) => fields.push(setting),
                Err(cause) => self.reject((format!("`{key}`: {cause}"), None), holder, &owner),
            }
        }
        (fitting, fields)
    }

    fn report_unknown(&mut self, key: &str, holder: Holder<'_>, owner: &str) {
        /// Each search goes through every component.
        const MOST_SEARCHED: usize = 1000;
        if !self.suggestions.contains_key(key) && self.suggestions.len() < MOST_SEARCHED {
            self.suggestions.insert(key.into(), self.importer.suggest_component(key));
        }
        match self.suggestions.get(key).cloned().flatten() {
            Some(help) => self.reject((format!("there is no component `{key}`"), Some(help)), holder, owner),
            None => self.skip(key, owner, "there is no such component"),
        }
    }

    /// The same for what nodes use, which is read once. Each use is a copy, and a small file can have very many, so it is paid for.
    fn used(
        &mut self,
        (extras, skein): (&'g Value, &'g Skein),
        node: usize,
        owner: impl FnOnce() -> String,
    ) -> Result<Arc<[Extra]>, String> {
        if !self.checked.contains_key(&std::ptr::from_ref(extras)) {
            let (fitting, _) = self.read(Holder { extras, skein, node: Some(node), kind: HolderKind::Used }, owner);
            self.checked.insert(extras, fitting.into());
        }
        self.paid_for(self.checked[&std::ptr::from_ref(extras)].clone())
    }

    fn paid_for(&self, extras: Arc<[Extra]>) -> Result<Arc<[Extra]>, String> {
        self.gltf.budget.spend_bytes(size_of_val(&*extras))?;
        for extra in extras.iter() {
            self.gltf.budget.spend_bytes(extra.text.len())?;
        }
        Ok(extras)
    }

    /// Those of a mesh, of its primitives and of their materials.
    fn mesh_extras(&mut self, index: usize, node: usize) -> Result<Arc<[Extra]>, String> {
        if let Some(known) = self.of_meshes.get(&index) {
            return self.paid_for(known.clone());
        }
        let root = &self.gltf.root;
        let mesh = &root.meshes[index];
        let mut all = self.used((&mesh.extras, &mesh.extensions.skein), node, || root.mesh_subject(index))?.to_vec();
        for primitive in &mesh.primitives {
            all.extend_from_slice(&self.used((&primitive.extras, &NO_SKEIN), node, || root.mesh_subject(index))?);
            if let Some((index, material)) =
                primitive.material.and_then(|index| Some((index, root.materials.get(index)?)))
            {
                all.extend_from_slice(
                    &self
                        .used((&material.extras, &material.extensions.skein), node, || root.material_subject(index))?,
                );
            }
        }
        let mut seen = HashSet::new();
        all.retain(|extra| seen.insert((extra.name.clone(), extra.text.clone())));
        Ok(self.of_meshes.entry(index).or_insert(all.into()).clone())
    }

    /// What the file itself gives comes first, and takes an extra's fields. An object's own extras replace those of what it uses, and
    /// any other clash is reported.
    fn combine(&mut self, mut built_in: Vec<(&str, String)>, own: &[Extra], used: &[Extra]) -> Components {
        let mut chosen: Vec<&Extra> = Vec::new();
        let mut positions = HashMap::<&str, (usize, bool)>::new();
        for (extra, is_own) in own.iter().map(|it| (it, true)).chain(used.iter().map(|it| (it, false))) {
            match positions.get(&*extra.name) {
                None => {
                    positions.insert(&extra.name, (chosen.len(), is_own));
                    chosen.push(extra);
                }
                Some(_) if is_own => self.skip(&extra.name, &extra.owner, "the node has one already"),
                Some((position, was_own)) if *was_own || chosen[*position].text == extra.text => {}
                Some(_) => self.skip(&extra.name, &extra.owner, "a node that uses it has another"),
            }
        }
        for off in chosen.extract_if(.., |extra| extra.text.is_empty()) {
            built_in.retain(|(name, _)| off.name.strip_prefix("render::") != Some(name));
        }
        let has = |name: &str| {
            let is_extra = chosen.iter().any(|extra| extra.name.strip_prefix("render::") == Some(name));
            is_extra || built_in.iter().any(|(own, _)| *own == name)
        };
        let mut components = Components {
            is_drawn: has("MeshRenderer") || has("Light"),
            is_hidden: has("DisableRendering"),
            ..Components::default()
        };
        for (name, fields) in built_in {
            let mut text = format!("render_{name}({fields})");
            if let Some(extra) = chosen.extract_if(.., |extra| extra.name.strip_prefix("render::") == Some(name)).next()
            {
                match Importer::with_fields_of(&text, &extra.text) {
                    Some(merged) => text = merged,
                    None => self.skip(name, &extra.owner, "the node has one already"),
                }
            }
            components.texts.push(text.into());
        }
        components.texts.extend(chosen.iter().map(|extra| extra.text.clone()));
        components
    }

    pub fn of_scene(&mut self, index: usize) -> Components {
        let scene = &self.gltf.root.scenes[index];
        let holder =
            Holder { extras: &scene.extras, skein: &scene.extensions.skein, node: None, kind: HolderKind::Scene };
        let (own, settings) = self.read(holder, || subject("scene", &scene.name, index));
        Components { settings, ..self.combine(Vec::new(), &own, &[]) }
    }

    /// Blenvy's forerunner keeps a collection's components on an empty within it, such as `Rock_components.001`.
    fn is_carrier(&self, index: usize) -> bool {
        let is_named_so = |node: &Node| {
            node.name.trim_end_matches(|c: char| c.is_ascii_digit()).trim_end_matches('.').ends_with("_components")
        };
        let is_empty = |node: &Node| !node.has_contents() && node.children.is_empty();
        let node = self.gltf.root.nodes.get(index).filter(|_| self.has_blueprint_names);
        node.is_some_and(|node| is_named_so(node) && is_empty(node) && self.hierarchy.nodes[index].parent.is_some())
    }

    fn read_node(&mut self, index: usize, bearer: usize) -> (Vec<Extra>, Vec<Setting>) {
        let root = &self.gltf.root;
        let node = &root.nodes[index];
        let holder =
            Holder { extras: &node.extras, skein: &node.extensions.skein, node: Some(bearer), kind: HolderKind::Node };
        self.read(holder, || root.node_subject(index))
    }

    /// `index` is beyond the file's nodes for a GPU instance. `mesh` has its position among the model's meshes.
    pub fn of_node(&mut self, index: usize, mesh: Option<(usize, &Shape<'_>)>) -> Result<Components, String> {
        let root = &self.gltf.root;
        let source = root.nodes.get(index).filter(|_| !self.is_carrier(index));
        let (own, mut settings) = source.map(|_| self.read_node(index, index)).unwrap_or_default();
        let mut built_in = Vec::new();
        let mut used = Vec::new();
        for child in source.iter().flat_map(|node| &node.children) {
            if self.is_carrier(*child) && self.hierarchy.nodes[*child].parent == Some(index) {
                let (carried, mut defaults) = self.read_node(*child, index);
                used.extend(carried);
                defaults.retain(|(field, _)| settings.iter().all(|(own, _)| own != field));
                settings.extend(defaults);
            }
        }
        // Where a prefab is placed, a mesh only stands in for it.
        if let Some((position, shape)) = mesh.filter(|_| settings.iter().all(|(field, _)| *field != "prefab")) {
            built_in.push(("MeshRenderer", format!("mesh: Part(file: {}, mesh: {position})", self.gltf.file)));
            used.extend_from_slice(&self.mesh_extras(shape.mesh, index)?);
        }
        if let Some(number) = source.and_then(|node| node.camera) {
            let camera = item(&root.cameras, number, "camera")?;
            built_in.push(("Camera", camera_fields(camera)));
            used.extend_from_slice(
                &self.used((&camera.extras, &camera.extensions.skein), index, || {
                    subject("camera", &camera.name, number)
                })?,
            );
        }
        if let Some(number) = source.and_then(|node| node.extensions.lights.light) {
            let light = item(&root.extensions.lights.lights, number, "light")?;
            built_in.push(("Light", light_fields(light)));
            used.extend_from_slice(
                &self
                    .used((&light.extras, &light.extensions.skein), index, || subject("light", &light.name, number))?,
            );
        }
        built_in.retain(|_| self.renders);
        Ok(Components { settings, ..self.combine(built_in, &own, &used) })
    }

    /// Warns of the extras that were skipped.
    pub fn finish(self) {
        if let Some(unlisted @ 1..) = self.wrong.checked_sub(MOST_WRONG) {
            self.importer
                .warn(BakeError::new(format!("{unlisted} more properties are wrong, and left out")).code(EXTRA_WRONG));
        }
        let unlisted = self.skipped.len().saturating_sub(MOST_LISTED);
        let mut listed: Vec<_> = self.skipped.into_values().take(MOST_LISTED).collect();
        listed.extend((unlisted > 0).then(|| format!("and {unlisted} more")));
        if !listed.is_empty() {
            let message = format!("these extras were skipped: {}", listed.join(", "));
            self.importer.warn(BakeError::new(message).code(EXTRAS_SKIPPED));
        }
    }
}
