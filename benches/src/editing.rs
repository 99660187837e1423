//! From a save to a patched world.

use std::fs;

use crate::baking::parse_file;
use crate::city::{self, City};
use crate::measure::{Bar, Bench, Row, Sample, interleaved, timed};
use crate::studio::Studio;

const SCENE: &str = "block0.subscene.ron";

/// Where a scene's objects are.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Layout {
    Flat,
    UnderRoot,
    Grid,
}

#[derive(Clone, Copy, Debug)]
enum Edit {
    Add,
    Move,
    Rename,
    Delete,
}

/// In this order, they leave the scene as it was.
const EDITS: [Edit; 4] = [Edit::Add, Edit::Move, Edit::Rename, Edit::Delete];

/// One scene of the city, in which a static prop is edited, a tenth of the way down the file.
struct Level {
    studio: Studio,
    /// The text before the prop, and after it.
    around: [String; 2],
    /// How the path of each object starts.
    parent: &'static str,
    /// `None` where objects have no names, in which case the prop has this number.
    name: Option<&'static str>,
    number: usize,
    /// Each save puts the prop somewhere new, so that no image is one that was written before.
    x: f32,
    /// How many entities there are without the prop.
    entities: usize,
}

impl Level {
    fn new(bench: &Bench, city: City, layout: Layout, is_named: bool) -> Self {
        let city = city.named(is_named);
        let objects = city.objects(0);
        let lines: Vec<_> = objects.split_inclusive('\n').collect();
        let number = lines.len() / 10;
        let (head, tail, parent) = match layout {
            Layout::Flat => ("Subscene(objects: [\n", "])\n", ""),
            Layout::UnderRoot => ("Subscene(objects: [(name: \"Level\", children: [\n", "])])\n", "Level/"),
            Layout::Grid => ("Subscene(grid: 100.0, objects: [\n", "])\n", ""),
        };
        let around = [head.to_owned() + &lines[..number].concat(), lines[number..].concat() + tail];
        let folder = bench.new_folder();
        city.write_sources(&folder.join("scenes"));
        fs::write(folder.join("scenes").join(SCENE), around.concat()).unwrap();
        _ = city::bake(&folder);
        let studio = Studio::new(&folder);
        Self { entities: studio.world.len(), studio, around, parent, name: is_named.then_some("Prop"), number, x: 1.0 }
    }

    /// Makes an edit, and checks that the world shows it. Where objects have no names, renaming gives the prop one.
    fn save(&mut self, edit: Edit) -> Sample {
        let [before, after] = &self.around;
        let name = match edit {
            Edit::Add | Edit::Move => self.name,
            Edit::Rename => Some("Renamed"),
            Edit::Delete => {
                let sample = self.studio.save(SCENE, &self.around.concat());
                assert_eq!(self.studio.world.len(), self.entities);
                return sample;
            }
        };
        if !matches!(edit, Edit::Rename) {
            // Far enough to change its chunk, and its cell of a grid.
            self.x = (self.x + 377.0) % 1000.0;
        }
        let field = name.map(|name| format!("name: \"{name}\", ")).unwrap_or_default();
        let looks = "MeshRenderer(mesh: Cube, material: (color: (0.5, 0.5, 0.5, 1.0)))";
        let prop =
            format!("    ({field}position: ({:.1}, 0.0, 500.0), components: [{looks}], static: true),\n", self.x);
        let sample = self.studio.save(SCENE, &[before.as_str(), &prop, after].concat());
        let path = self.parent.to_owned() + &name.map_or(format!("#{}", self.number), String::from);
        assert_eq!(self.studio.x_of(&path), Some(self.x));
        assert_eq!(self.studio.world.len(), self.entities + 1);
        sample
    }

    fn parse_with_ron(&self) -> Sample {
        Sample { ms: timed(|| parse_file(&self.studio.scenes.join(SCENE))).0, ..Sample::default() }
    }
}

pub fn edit_growth(bench: &Bench) -> Row {
    let [mut ten, mut hundred] =
        [10, 100].map(|files| Level::new(bench, City::mixed(bench.entities / 100 * files, files), Layout::Flat, true));
    ten.save(Edit::Add);
    let first = hundred.save(Edit::Add);
    let [ten, hundred] = interleaved(11, [&mut || ten.save(Edit::Move), &mut || hundred.save(Edit::Move)]);
    let figures = [("ten_files_ms", ten.ms), ("hundred_files_ms", hundred.ms), ("first_save_ms", first.ms)];
    Row::new(hundred.ms / ten.ms, Bar::AtMost(1.5), &figures)
}

/// One kind of edit, in one kind of scene.
struct Case {
    name: String,
    /// The edit among many objects, and what that is compared with.
    large: Sample,
    other: Sample,
}

/// Makes every kind of edit in every kind of scene. In turns with each, it makes the same in a scene of `few` objects, or if
/// that is `None`, has `ron` parse the scene. Also returns the slowest first save.
fn every_case(bench: &Bench, few: Option<usize>) -> (Vec<Case>, f64) {
    const ROUNDS: usize = 5;
    let mut cases = Vec::new();
    let mut first_save_ms: f64 = 0.0;
    for layout in [Layout::Flat, Layout::UnderRoot, Layout::Grid] {
        for is_named in [true, false] {
            let level = |objects| Level::new(bench, City::mixed(objects, 1).with_meshes(), layout, is_named);
            let mut large = level(bench.entities / 10);
            let mut small = few.map(level);
            let mut samples = EDITS.map(|_| [Vec::new(), Vec::new()]);
            for _ in 0..ROUNDS {
                let mut parse = None;
                for (edit, [of_large, of_other]) in EDITS.into_iter().zip(&mut samples) {
                    of_large.push(large.save(edit));
                    of_other.push(match &mut small {
                        Some(small) => small.save(edit),
                        None => *parse.get_or_insert_with(|| large.parse_with_ron()),
                    });
                }
            }
            first_save_ms = first_save_ms.max(samples[0][0][0].ms);
            for (edit, [large, other]) in EDITS.into_iter().zip(samples) {
                let name = format!("{layout:?}_{}_{edit:?}", if is_named { "named" } else { "unnamed" }).to_lowercase();
                cases.push(Case { name, large: Sample::median(&large), other: Sample::median(&other) });
            }
        }
    }
    (cases, first_save_ms)
}

/// The worst case's ratio, and every case's time.
fn worst(cases: &[Case], bar: f64, other: &str, time: fn(&Sample) -> f64) -> Row {
    let ratio = |case: &Case| time(&case.large) / time(&case.other);
    let worst = cases.iter().max_by(|a, b| ratio(a).total_cmp(&ratio(b))).unwrap();
    let figures = [("worst_ms", time(&worst.large)), (other, time(&worst.other))];
    let mut row = Row::new(ratio(worst), Bar::AtMost(bar), &figures);
    row.figures.extend(cases.iter().map(|case| (format!("{}_ms", case.name), time(&case.large))));
    row
}

pub fn edit_any(bench: &Bench) -> Row {
    let (cases, first_save_ms) = every_case(bench, None);
    let mut row = worst(&cases, 0.08, "ron_ms", |sample| sample.ms);
    row.figures.insert(2, ("worst_first_save_ms".into(), first_save_ms));
    row
}

pub fn edit_hitch(bench: &Bench) -> Row {
    worst(&every_case(bench, Some(bench.entities / 1000)).0, 3.0, "among_few_ms", |sample| sample.part_ms)
}

/// The city's hundred scenes, of which some have ten instances each of a lamp.
struct Lamps {
    studio: Studio,
    arm: f32,
}

impl Lamps {
    const FILE: &str = "lamp.prefab.ron";

    fn prefab(arm: f32) -> String {
        format!(
            "Prefab(components: [Model], children: [(name: \"Bulb\", position: ({arm}, 3, 0), components: [Model])])"
        )
    }

    fn new(bench: &Bench, users: usize) -> Self {
        let city = City::mixed(bench.entities, 100);
        let folder = bench.new_folder();
        let scenes = folder.join("scenes");
        city.write_sources(&scenes);
        fs::write(scenes.join(Self::FILE), Self::prefab(0.0)).unwrap();
        let lamp = |number| format!("(name: \"Lamp{number}\", prefab: \"{}\", static: true),\n", Self::FILE);
        let lamps: String = (0..10).map(lamp).collect();
        for file in 0..users {
            let text = format!("Subscene(objects: [\n{lamps}{}])\n", city.objects(file));
            fs::write(scenes.join(format!("block{file}.subscene.ron")), text).unwrap();
        }
        _ = city::bake(&folder);
        Self { studio: Studio::new(&folder), arm: 0.0 }
    }

    fn save(&mut self) -> Sample {
        self.arm += 1.0;
        let sample = self.studio.save(Self::FILE, &Self::prefab(self.arm));
        assert_eq!(self.studio.x_of("Lamp9/Bulb"), Some(self.arm));
        sample
    }
}

pub fn edit_prefab(bench: &Bench) -> Row {
    let [mut one, mut hundred] = [1, 100].map(|users| Lamps::new(bench, users));
    let [one, hundred] = interleaved(9, [&mut || one.save(), &mut || hundred.save()]);
    Row::new(hundred.ms / one.ms, Bar::AtMost(1.5), &[("hundred_scenes_ms", hundred.ms), ("one_scene_ms", one.ms)])
}
