//! Baking systems that move objects, or change their sections.

use subscene_baking::{Moves, Phase, Plugin, Project, Section};
use subscene_runtime::WorldBounds;
use subscene_runtime::prelude::*;

use crate::support::*;

const HUT: &str = r#"Subscene(grid: 100, objects: [
    (name: "Hut", static: true, linked: true, position: (5, 9, 5), components: [Shield, MeshRenderer(materials: [(), ()])], children: [
        (name: "Roof", position: (0, 2, 0), components: [Health, MeshRenderer]),
    ]),
    (name: "Well", static: true, position: (505, 0, 5), components: [MeshRenderer]),
])"#;
const PARTS: [&str; 3] = ["Hut", "Hut+1", "Hut/Roof"];

fn with_system<M>(system: impl IntoSystem<M> + Clone + Send + Sync + 'static) -> Project {
    stock("", &[("main.subscene.ron", HUT)]).plugin(Plugin::new("test").system(Phase::MAIN, system))
}

#[test]
fn moves_bring_bounds_children_and_sections_along() {
    let project = with_system(|huts: Query<Entity, With<Shield>>, mut moves: ResMut<Moves>| {
        for hut in huts.iter() {
            moves.set_position(hut, Vec3::new(510.0, 0.0, 5.0));
        }
    });
    assert_eq!(diagnostics(&project), "");
    let loaded = Loaded::from(&project);
    for (path, height) in PARTS.into_iter().zip([0.0, 0.0, 2.0]) {
        assert_near(loaded.get::<LocalToWorld>(path).position(), (510.0, height, 5.0), 0.0);
        assert_near(loaded.get::<WorldBounds>(path).aabb.center(), (510.0, height, 5.0), 0.0);
        assert_eq!(loaded.world.section_of(loaded.at(path)), loaded.world.section_of(loaded.at("Well")));
    }
}

#[test]
fn writing_only_the_matrix_is_warned_of() {
    let shown = diagnostics(&with_system(|huts: Query<&mut LocalToWorld, With<Shield>>| {
        for placed in huts {
            placed.matrix.w_axis.y = 0.0;
        }
    }));
    for part in ["warning[partly-moved]", "bounds", "children"] {
        assert_contains(&shown, part);
    }
}

#[test]
fn a_group_follows_the_section_of_its_root_and_splitting_it_is_warned_of() {
    fn resection<T: Component>(marked: Query<Entity, With<T>>, mut commands: Commands) {
        for entity in marked.iter() {
            commands.add(entity, Section { number: 7 });
        }
    }
    let by_root = with_system(resection::<Shield>);
    assert_eq!(diagnostics(&by_root), "");
    let loaded = Loaded::from(&by_root);
    assert_eq!(PARTS.map(|path| loaded.world.section_of(loaded.at(path))), [Some(7); 3]);
    assert_contains(diagnostics(&with_system(resection::<Health>)), "warning[split-group]");
}
