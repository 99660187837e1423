//! `bake pack`, and the commands that read what it writes.

use super::*;

#[test]
fn a_pack_is_inspected_verified_and_compared_as_a_folder_is() {
    let scratch = game(5);
    assert_contains(scratch.bake("pack baked -c lz4", 0).0, "Packed 2 scenes into `game.pack`");
    for arguments in ["verify {}", "inspect {}", "inspect {} main --json"] {
        let run = |what| scratch.bake(&arguments.replace("{}", what), 0).0;
        assert_eq!(run("game.pack"), run("baked"));
    }
    fs::remove_file(scratch.path("scenes/caves/deep.subscene.ron")).unwrap();
    scratch.build();
    assert_contains(
        scratch.bake("pack baked --since game.pack -o patch.pack", 0).0,
        "It removes the scene `caves/deep`",
    );
    assert_contains(scratch.bake("verify patch.pack", 2).1, "with `--on`");
    assert_contains(scratch.bake("verify patch.pack --on game.pack", 0).0, "Verified 1 scene");
    for new in ["baked", "patch.pack"] {
        assert_contains(scratch.bake(&format!("diff game.pack {new}"), 1).0, "caves/deep");
    }

    let mut bytes = fs::read(scratch.path("game.pack")).unwrap();
    bytes[200] ^= 1;
    fs::write(scratch.path("game.pack"), bytes).unwrap();
    assert_contains(scratch.bake("verify game.pack", 1).1, "`game.pack` is damaged");
}

#[test]
fn slips_are_named_and_cost_no_file() {
    let scratch = game(1);
    scratch.bake("pack baked", 0);
    let pack = fs::read(scratch.path("game.pack")).unwrap();
    for (arguments, status, message) in [
        ("pack scenes", 1, "holds no baked scenes"),
        ("pack baked --since game.pack", 2, "give that another name"),
        ("pack baked --since gone.pack -o patch.pack", 1, "cannot read `gone.pack`"),
        ("pack baked -o scenes/main.subscene.ron", 2, "is not a pack"),
        ("pack baked -o scenes", 2, "is not a pack"),
        ("pack baked --scene mian", 2, "did you mean `main`?"),
        ("pack baked --except main --except caves", 2, "no scenes to pack"),
        ("pack baked -c lz4 --level 3", 2, "only zstd"),
        ("pack baked -c lz4 --layout-of game.pack", 2, "with its compression, `none`"),
        ("pack baked --layout-of baked", 2, "no layout"),
    ] {
        assert_contains(scratch.bake(arguments, status).1, message);
    }
    let image = fs::read_dir(scratch.path("baked/images")).unwrap().next().unwrap().unwrap().path();
    overwrite(&image, b"rubbish");
    assert_contains(scratch.bake("pack baked", 1).1, "is damaged");
    assert!(fs::read(scratch.path("game.pack")).unwrap() == pack);
    assert_eq!(fs::read_dir(scratch.path("")).unwrap().count(), 3);
}
