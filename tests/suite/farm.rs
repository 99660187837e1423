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
    assert!(std::fs::read_to_string(scratch.path("town.d")).unwrap().starts_with(rule));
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

/// Builds with one tool. Returns whether `bake` ran.
#[cfg(unix)]
fn runs_bake(tool: &str, scratch: &Scratch) -> bool {
    // File times are coarser than these edits are quick.
    let pause = || std::thread::sleep(std::time::Duration::from_millis(30));
    pause();
    let output = Command::new(tool).current_dir(scratch.path("")).output().unwrap();
    pause();
    assert!(output.status.success() && shipped(&scratch.path("baked")) == scratch.clean_bake(), "{tool}: {output:?}");
    String::from_utf8_lossy(&output.stdout).contains("--depfile")
}

#[test]
#[cfg(unix)]
#[ignore = "needs ninja and make"]
fn make_and_ninja_follow_a_prefab_whatever_its_name_and_when_it_is_renamed() {
    let command = format!("'{}' build scenes --depfile all.d", env!("CARGO_BIN_EXE_stock-bake"));
    for tool in ["make", "ninja"] {
        for odd in ["", " ", "#", "$", ":", " (2)", "é", "[1]", ";", "=", "|", "%", "'", "&", "*"] {
            let name = format!("a{odd}b.prefab.ron");
            let scratch = Scratch::with_scene(&format!(r#"(prefab: "{name}")"#));
            scratch.write(&name, "Prefab(components: [Health])");
            scratch
                .write("../Makefile", format!("baked/subscene.manifest:\n\t{command} && touch $@\n-include all.d\n"));
            let rule = format!("rule bake\n  command = {command}\n  depfile = all.d\n  deps = gcc\n  restat = 1\n");
            scratch.write("../build.ninja", rule + "build baked/subscene.manifest: bake\n");
            assert!(runs_bake(tool, &scratch));
            // With the others, it may run every time.
            if ["", " ", "#", "$", ":", " (2)", "é", "[1]"].contains(&odd) {
                assert!(!runs_bake(tool, &scratch), "{tool} with `{name}`");
            }
            scratch.write(&name, "Prefab(components: [Shield])");
            assert!(runs_bake(tool, &scratch), "{tool} with `{name}`");
            std::fs::rename(scratch.path("scenes").join(&name), scratch.path("scenes/new.prefab.ron")).unwrap();
            scratch.write("main.subscene.ron", scene(r#"(prefab: "new.prefab.ron")"#));
            assert!(runs_bake(tool, &scratch), "{tool} with `{name}`");
            scratch.write("more/new.subscene.ron", scene("(usage: [])"));
            assert!(runs_bake(tool, &scratch), "{tool} with a new scene");
            scratch.write("main.subscene.ron", "Subscene(");
            for _ in 0..2 {
                assert!(!Command::new(tool).current_dir(scratch.path("")).output().unwrap().status.success());
            }
        }
    }
}

#[test]
#[cfg(unix)]
#[ignore = "needs make"]
fn make_runs_a_first_bake_that_failed_again() {
    for (objects, options) in
        [(r#"(prefab: "gone.prefab.ron")"#, ""), ("(position: (1, 0, 0), usage: [])", "--deny-warnings")]
    {
        let scratch = Scratch::with_scene(objects);
        let command = format!("'{}' build scenes --depfile all.d {options}", env!("CARGO_BIN_EXE_stock-bake"));
        scratch.write("../Makefile", format!("baked/subscene.manifest:\n\t{command}\n-include all.d\n"));
        for _ in 0..2 {
            assert!(!Command::new("make").current_dir(scratch.path("")).output().unwrap().status.success());
        }
    }
}

#[test]
fn a_name_that_a_depfile_cannot_hold_is_warned_of() {
    let scratch = Scratch::with_scene(r#"(prefab: "a=b.prefab.ron")"#);
    scratch.write("a=b.prefab.ron", "Prefab(components: [Health])");
    assert_contains(scratch.bake("build scenes --depfile all.d", 0).1, "warning[depfile-name]");
}
