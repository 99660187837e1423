//! On random projects, formatting changes no baked byte, and renaming and moving change nothing but names.

use fastrand::Rng;
use subscene_baking::editing::{Change, Renamed};

use super::formatting::formatted;
use super::*;

const FILES: [&str; 3] = ["parts/a.prefab.ron", "b.prefab.ron", "main.subscene.ron"];

/// Every name is a `⟦number⟧`, and several objects have each.
struct Author {
    random: Rng,
    /// For each file so far, the paths of its objects.
    paths: Vec<Vec<String>>,
}

impl Author {
    /// `paths` gets those of the new objects, and already has the parent's.
    fn objects(&mut self, parent: &str, depth: usize, paths: &mut Vec<String>) -> String {
        let mut text = String::new();
        for number in 0..self.random.usize(usize::from(depth == 0) * 2..4 - depth) {
            let path = format!("{parent}⟦{number}⟧");
            let mut fields =
                vec![format!("name: \"⟦{number}⟧\""), format!("position: ({}, 1.5, -2)", self.random.u8(..))];
            let own = paths.len();
            paths.push(path.clone());
            if !self.paths.is_empty() && self.random.bool() {
                let prefab = self.random.usize(..self.paths.len());
                let inner = &self.paths[prefab];
                paths.extend(inner.iter().map(|below| format!("{path}/{below}")));
                let overridden = self.random.choice(inner).unwrap();
                fields.push(format!("prefab: \"{}{}\"", self.random.choice(["", "/", "./"]).unwrap(), FILES[prefab]));
                fields.push(format!("overrides: {{ \"{overridden}\": (components: [Follow(target: Object(\"{path}\")), Health(max: 3)]) }}"));
            } else {
                fields.push(format!("children: [{}]", self.objects(&format!("{path}/"), depth + 1, paths)));
            }
            let target = match self.random.choice(&paths[own + 1..]) {
                Some(below) if self.random.bool() => format!("Child(\"{}\")", &below[path.len() + 1..]),
                _ if self.random.bool() => format!("Object(\"../⟦{}⟧\")", self.random.usize(..=number)),
                _ => format!("Object(\"{}\")", self.random.choice(&*paths).unwrap()),
            };
            let up = if self.paths.is_empty() { "../" } else { "" };
            let others = [
                format!("Tower(stats: File(\"{up}stats.ron\"))"),
                "Health(current: 1)".into(),
                "Door(armor: Heavy)".into(),
                "Spin".into(),
            ];
            fields.push(format!("components: [Follow(target: {target}), {}]", self.random.choice(others).unwrap()));
            text += &format!("({}),", fields.join(", "));
        }
        text
    }

    /// With random space and numbered comments around its punctuation.
    fn untidy(&mut self, text: &str) -> String {
        let mut result = String::new();
        for (number, piece) in text.split_inclusive(['(', '[', ',', ':', ')', ']', '{']).enumerate() {
            result += piece;
            match self.random.u8(..40) {
                0 => result += &format!(" // §{number}§, \"\n"),
                1 => result += &format!("/* §{number}§ */"),
                2 => result += &format!("\n\n\t/* §{number}§\n */ /**/\n"),
                3..8 => result += self.random.choice(["\n", "  ", "\n\n\n", "\t"]).unwrap(),
                _ => {}
            }
        }
        result
    }
}

fn random_project(seed: u64) -> (Scratch, Author) {
    let scratch = Scratch::new();
    let mut author = Author { random: Rng::with_seed(seed), paths: Vec::new() };
    scratch.write("stats.ron", author.untidy("(title: \"T\", costs: [1.0, 2.0])"));
    scratch.write("game.components.ron", author.untidy(DECLARATIONS));
    for path in FILES {
        let mut paths = Vec::new();
        let objects = author.objects("", 0, &mut paths);
        let text = if path == FILES[2] { scene(&objects) } else { format!("Prefab(children: [{objects}])") };
        scratch.write(path, author.untidy(&text));
        author.paths.push(paths);
    }
    (scratch, author)
}

fn comments(text: &str) -> Vec<&str> {
    text.split('§').skip(1).step_by(2).collect()
}

#[test]
fn formatting_changes_no_baked_byte_and_drops_no_comment() {
    for seed in 0..25 {
        let (scratch, _) = random_project(seed);
        let baked = scratch.clean_bake();
        let mut workspace = scratch.workspace();
        let files = workspace.files_to_format().unwrap();
        assert_eq!(files.len(), 5);
        for path in files {
            let before = scratch.read(path.as_str());
            let change = workspace.format(&path).unwrap();
            workspace.write(&Change { files: vec![change], ..Change::default() }).unwrap();
            let after = scratch.read(path.as_str());
            assert_eq!(after, formatted(&mut workspace, &before));
            assert_eq!(comments(&after), comments(&before));
        }
        assert!(scratch.clean_bake() == baked, "seed {seed}");
    }
}

/// Each entity's components, with the new names put back. A new name is the old one with `_x` after it, which keeps the two apart.
fn without_new_names(scratch: &Scratch) -> State {
    let mut state = State::new();
    for (path, components) in Loaded::from(&scratch.project()).state() {
        let kept = components.iter().filter(|component| !component.starts_with("FormerPaths"));
        let mut components: Vec<_> = kept.map(|component| component.replace("_x", "")).collect();
        components.sort();
        assert!(state.insert(path.replace("_x", ""), components).is_none());
    }
    state
}

#[test]
fn renaming_and_moving_change_nothing_but_names() {
    let mut edits = 0;
    for seed in 0..25 {
        let (scratch, mut author) = random_project(seed);
        let expected = without_new_names(&scratch);
        let mut workspace = scratch.workspace();
        let mut files = FILES.map(file);
        let mut members = vec!["Health.max", "Health.current", "Armor.Heavy", "Follow.target", "Tower.stats.costs"];
        let mut components = vec!["Spin", "Door"];
        for step in 0..6 {
            let which = author.random.usize(..FILES.len());
            let text = workspace.text(&files[which]).unwrap();
            let change = match author.random.u8(..6) {
                0 if let Some(old) = components.pop() => workspace.rename(Renamed::Component(old), &format!("{old}_x")),
                1 if !members.is_empty() => {
                    let path = members.swap_remove(author.random.usize(..members.len()));
                    workspace.rename(Renamed::Member(path), &format!("{}_x", path.rsplit('.').next().unwrap()))
                }
                2 if which < 2 => {
                    workspace.move_paths(&[(files[which].clone(), file(&format!("f{step}/g/{which}.prefab.ron")))])
                }
                _ => {
                    let names: Vec<_> = text.match_indices("⟦").filter(|(at, _)| !is_in_was(&text[..*at])).collect();
                    let (offset, _) = author.random.choice(names).unwrap();
                    let (_, old) = workspace.name_at(&files[which], offset).unwrap();
                    workspace.rename(Renamed::At(&files[which], offset), &format!("{old}_x"))
                }
            };
            let change = change.unwrap_or_else(|refusal| panic!("seed {seed}, step {step}: {refusal}"));
            workspace.write(&change).unwrap();
            files = files.map(|path| change.destination_of(&path));
            edits += change.files.iter().map(|file| file.edits.len()).sum::<usize>();
            assert_eq!(without_new_names(&scratch), expected, "seed {seed}, step {step}");
        }
    }
    assert!(edits > 600, "{edits}");
}

/// Whether the last key in a text is `was`.
fn is_in_was(before: &str) -> bool {
    before.rsplit_once(':').is_some_and(|(key, _)| key.ends_with("was"))
}
