//! Random edits to a tree of objects.

use fastrand::Rng;

/// An object that is larger than this has its children baked apart.
const LARGE_BYTES: usize = 17 << 10;

#[derive(Clone, Copy, Default)]
pub struct Habits {
    /// Whether some objects are large.
    pub has_large_objects: bool,
    /// Whether objects are referred to by number, and bakers ask for paths. Either can have the scene baked whole.
    pub uses_numbers: bool,
}

#[derive(Clone, Default)]
pub struct Object {
    pub name: Option<u32>,
    pub fields: String,
    pub is_large: bool,
    pub children: Vec<Object>,
}

pub fn text(objects: &[Object]) -> String {
    let mut all = String::new();
    for object in objects {
        let name = object.name.map(|name| format!("name: \"n{name}\", ")).unwrap_or_default();
        let padding = if object.is_large { format!("/* {} */", "-".repeat(LARGE_BYTES)) } else { String::new() };
        all += &format!("({name}{}children: [{padding}{}]),\n", object.fields, text(&object.children));
    }
    all
}

/// The path of each object that has only named ancestors, and a name itself.
fn paths(objects: &[Object]) -> Vec<String> {
    let mut all = Vec::new();
    for object in objects {
        let Some(name) = object.name else { continue };
        all.push(format!("n{name}"));
        all.extend(paths(&object.children).into_iter().map(|below| format!("n{name}/{below}")));
    }
    all
}

pub struct Designer {
    pub random: Rng,
    pub habits: Habits,
    pub last_name: u32,
}

impl Designer {
    /// `targets` are the paths that it may refer to.
    fn components(&mut self, targets: &[String]) -> Vec<String> {
        let random = &mut self.random;
        let [n, m] = [(); 2].map(|()| random.u8(..4));
        let target = random.choice(targets).map_or(".", String::as_str);
        let spawns = if m == 0 { r#", spawns: "p1.prefab.ron""# } else { "" };
        let shows_path = self.habits.uses_numbers;
        let relatives = ["CopiesParentsHealth", "MovesParent", "CountsChildren", "StaysOutOfGrid", "Warns"];
        let components = [
            format!("Health(current: {n})"),
            format!("Spin(speed: {m})"),
            format!("Follow(target: Object(\"{target}\"))"),
            format!("Follow(target: Prefab(\"p{}.prefab.ron\"))", n % 2),
            format!("Waypoint([{}])", format!("(point: ({m}, 0, 0), look_at: Object(\"{target}\")),").repeat(n.into())),
            format!("Team(id: {n})"),
            format!("Region(id: {m})"),
            "Tower(stats: File(\"stats.ron\"))".into(),
            "Shifting".into(),
            format!("Beacon(label: \"stats.ron\", shows_path: {shows_path}, toward: Object(\"{target}\"){spawns})"),
            format!("Beacon(label: \"label\\u{{2e}}txt\"{spawns})"),
            format!("Relative(habit: {})", random.choice(relatives).unwrap()),
        ];
        let mut chosen: Vec<_> = components.into_iter().filter(|_| random.u8(..6) == 0).collect();
        chosen.dedup_by(|a, b| a[..5] == b[..5]);
        chosen
    }

    fn fields(&mut self, targets: &[String]) -> String {
        let mut components = self.components(targets);
        let [n, m] = [(); 2].map(|()| self.random.u8(..4));
        let mut options = vec![
            format!("position: ({n}, 0, {m})"),
            format!("scale: (1, {}, 1)", m + 1),
            format!("section: {n}"),
            "static: true".into(),
            "active: false".into(),
            "linked: true".into(),
            format!("disabled: [{}]", if n < 2 { "\"Shield\"" } else { "" }),
        ];
        // Only a scene has targets, and a prefab that held prefabs could hold itself.
        if !targets.is_empty() {
            options.push(format!("prefab: \"p{}.prefab.ron\"", m % 2));
        }
        options.retain(|_| self.random.u8(..5) == 0);
        // These tie an object's place to another's, which may be baked apart. They often fail, so they are rare.
        match (self.random.u8(..16), self.random.choice(targets)) {
            (0 | 1, Some(target)) => options.push(format!("look_at: Object(\"{target}\")")),
            (2, Some(_)) => options.push(format!("look_at: Object(\"../n{}\")", n % 2)),
            (3, Some(target)) => {
                components.push(format!(
                    "Scatter(prefabs: [\"p0.prefab.ron\"], count: 2, size: (1, 1), onto: Object(\"{target}\"))"
                ));
            }
            (4..8, _) => components.push("MeshRenderer".into()),
            _ => {}
        }
        if options.iter().any(|option| option.contains("Shield")) {
            components.push("Shield".into());
        }
        options.push(format!("components: [{}], ", components.join(", ")));
        options.join(", ")
    }

    fn name(&mut self) -> Option<u32> {
        self.last_name += 1;
        self.random.bool().then_some(self.last_name)
    }

    /// Some list of siblings, at any depth.
    fn siblings<'o>(&mut self, objects: &'o mut Vec<Object>) -> &'o mut Vec<Object> {
        match self.random.usize(..=2 * objects.len()) {
            index if index < objects.len() => self.siblings(&mut objects[index].children),
            _ => objects,
        }
    }

    pub fn edit(&mut self, objects: &mut Vec<Object>, is_scene: bool) {
        let mut targets = Vec::new();
        if is_scene {
            targets = paths(objects);
            // Most references are to a few objects, or nearly every edit would break one.
            targets.truncate(3);
            targets.push(if self.habits.uses_numbers { "#0" } else { "." }.into());
        }
        let list = self.siblings(objects);
        let [at, other] = [(); 2].map(|()| self.random.usize(..list.len().max(1)));
        match if list.is_empty() { 0 } else { self.random.u8(..10) } {
            0..3 => {
                let is_large = is_scene && self.habits.has_large_objects && self.random.u8(..6) == 0;
                list.insert(
                    at,
                    Object { name: self.name(), fields: self.fields(&targets), is_large, children: vec![] },
                );
            }
            3 => drop(list.remove(at)),
            4 => list.swap(at, other),
            5 => {
                let moved = list.remove(at);
                self.siblings(objects).push(moved);
            }
            6 => list[at].name = self.name(),
            _ => list[at].fields = self.fields(&targets),
        }
    }
}
