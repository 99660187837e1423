//! Baking a scene at a time under a build system.

use std::process::Command;

use crate::support::*;

fn two_scenes() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("town.subscene.ron", scene(r#"(prefab: "my $prefabs/p.prefab.ron")"#));
    scratch.write("my $prefabs/p.prefab.ron", "Prefab(components: [Health])");
    scratch.write("cave.subscene.ron", scene("(components: [Spin])"));
    scratch
}

#[test]
fn merged_parts_are_what_one_bake_gives() {
    let scratch = two_scenes();
    ["town", "cave"]
        .into_iter()
        .for_each(|name| _ = scratch.bake(&format!("build scenes --scene {name} --out {name} --depfile {name}.d"), 0));
    scratch.bake("merge town cave", 0);
    assert!(shipped(&scratch.path("baked")) == scratch.clean_bake());
    let rule = "town/subscene.manifest: \\\n  scenes/game.components.ron \\\n  scenes/my\\ $$prefabs/p.prefab.ron \\\n  scenes/town.subscene.ron\n";
    assert_eq!(std::fs::read_to_string(scratch.path("town.d")).unwrap(), rule);
    assert_contains(scratch.bake("build scenes --scene twon", 2).1, "did you mean `town`?");
    scratch.write("cave.subscene.ron", scene(""));
    scratch.bake("build scenes --scene cave", 0);
    assert_contains(scratch.bake("merge cave baked --out both", 1).1, "different bakes of the scene `cave`");
}

#[test]
#[ignore = "needs ninja"]
fn the_manuals_ninja_file_rebakes_only_what_changed() {
    let (scratch, manual) = (two_scenes(), std::fs::read_to_string(repository().join("docs/shipping.md")).unwrap());
    let rules = manual.split("```ninja\n").nth(1).unwrap().split("```").next().unwrap();
    scratch.write(
        "../build.ninja",
        rules.replace("command = bake", &format!("command = '{}'", env!("CARGO_BIN_EXE_stock-bake"))),
    );
    let ninja = || {
        let output = Command::new("ninja").current_dir(scratch.path("")).output().unwrap();
        assert!(output.status.success() && shipped(&scratch.path("baked")) == scratch.clean_bake(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    assert_contains(ninja(), "--scene cave");
    assert_contains(ninja(), "no work to do");
    scratch.write("my $prefabs/p.prefab.ron", "Prefab(components: [Shield])");
    let steps = ninja();
    assert!(steps.contains("--scene town") && !steps.contains("--scene cave"), "{steps}");
    assert_contains(ninja(), "no work to do");
}
