//! Nothing is lost when sources are written.

use subscene_baking::editing::Renamed;

use super::*;

type Saving<'a> = &'a dyn Fn(&str) -> Vec<u8>;

#[test]
fn a_file_keeps_its_encoding_and_its_line_endings() {
    let utf16 = |text: &str| format!("\u{feff}{text}").encode_utf16().collect::<Vec<_>>();
    let savings: [Saving<'_>; 5] = [
        &|text| text.replace('\n', "\r\n").into(),
        &|text| text.replace('\n', "\r").into(),
        &|text| format!("\u{feff}{}", text.replacen('\n', "\r\n", 1)).into(),
        &|text| utf16(&text.replace('\n', "\r\n")).into_iter().flat_map(u16::to_le_bytes).collect(),
        &|text| utf16(text).into_iter().flat_map(u16::to_be_bytes).collect(),
    ];
    let edited = |save: Saving<'_>| {
        let scratch = village();
        scratch.write("main.subscene.ron", save(MAIN));
        scratch.bake("rename scenes object main Keep Burg🏰", 0);
        scratch.bake("fmt scenes", 0);
        std::fs::read(scratch.path("scenes/main.subscene.ron")).unwrap()
    };
    let plain = String::from_utf8(edited(&|text| text.into())).unwrap();
    assert_contains(&plain, "name: \"Burg🏰\",\n");
    for (number, save) in savings.into_iter().enumerate() {
        assert!(edited(save) == save(&plain), "{number}");
    }
}

#[test]
fn no_file_is_written_if_one_has_changed_meanwhile_or_is_read_only() {
    let scratch = village();
    let mut workspace = scratch.workspace();
    let change = workspace.rename(Renamed::Component("Spin"), "Turn").unwrap();
    assert_eq!(change.files.len(), 3);
    scratch.write("props/mill.prefab.ron", format!("{MILL}// More.\n"));
    let before = scratch.sources();
    assert_contains(workspace.write(&change).unwrap_err().to_string(), "mill.prefab.ron` has changed meanwhile");
    assert!(scratch.sources() == before);

    let path = scratch.path("scenes/props/mill.prefab.ron");
    let mut permissions = path.metadata().unwrap().permissions();
    permissions.set_readonly(true);
    std::fs::set_permissions(&path, permissions).unwrap();
    scratch.refuses("rename scenes component Spin Turn", 1, "is read-only");
}

#[test]
fn edits_are_taken_back_if_the_move_after_them_fails() {
    let scratch = village();
    let mut workspace = scratch.workspace();
    let change = workspace.move_paths(&[(file("data"), file("facts")), (file("arm.glb"), file("leg.glb"))]).unwrap();
    scratch.write("leg.glb", "Someone else's.");
    let before = scratch.sources();
    assert_contains(workspace.write(&change).unwrap_err().to_string(), "`leg.glb` is there already");
    assert!(scratch.sources() == before);
}

#[test]
fn a_change_that_was_cut_short_is_finished_by_the_next_command() {
    let cut_short = || {
        let scratch = village();
        let staged = format!(".{}.new", &blake3::hash(b"main.subscene.ron").to_hex()[..16]);
        scratch.write(&staged, MAIN.replace("arm.glb", "leg.glb"));
        let files = [["main.subscene.ron".into(), blake3::hash(MAIN.as_bytes()).to_string()]];
        scratch.write(
            ".unfinished-edit.json",
            serde_json::json!({ "files": files, "moves": [["arm.glb", "leg.glb"]] }).to_string(),
        );
        scratch
    };
    let scratch = cut_short();
    assert_contains(&scratch.bake("rename scenes component Shield Ward", 0).1, "has now been finished");
    assert_eq!(scratch.read("main.subscene.ron"), MAIN.replace("arm.glb", "leg.glb").replace("Shield", "Ward"));
    assert_eq!(scratch.sources().len(), 5);

    let scratch = cut_short();
    scratch.write("main.subscene.ron", scene(""));
    scratch.refuses("fmt scenes", 1, "main.subscene.ron` has changed meanwhile");
}

#[test]
fn a_change_of_case_is_finished_wherever_it_was_cut_short() {
    let halfway = format!("scenes/.{}.recased", &blake3::hash(b"Arm.glb").to_hex()[..16]);
    for left_at in ["scenes/arm.glb", &halfway, "scenes/Arm.glb"] {
        let scratch = village();
        std::fs::rename(scratch.path("scenes/arm.glb"), scratch.path("aside")).unwrap();
        std::fs::rename(scratch.path("aside"), scratch.path(left_at)).unwrap();
        scratch.write(".unfinished-edit.json", r#"{ "files": [], "moves": [["arm.glb", "Arm.glb"]] }"#);
        assert_contains(&scratch.bake("fmt scenes", 0).1, "has now been finished");
        assert!(shipped(&scratch.path("scenes")).contains_key("Arm.glb"), "{left_at}");
    }
}

#[test]
#[cfg(unix)]
fn a_file_with_two_names_is_formatted_once() {
    let scratch = Scratch::new();
    scratch.write("a.subscene.ron", "Subscene(  objects:[])");
    std::os::unix::fs::symlink("a.subscene.ron", scratch.path("scenes/b.subscene.ron")).unwrap();
    let (changed, _) = scratch.bake("fmt scenes", 0);
    assert!(changed.contains("a.subscene.ron") && !changed.contains("b.subscene.ron"), "{changed}");
    assert_eq!(scratch.read("b.subscene.ron"), "Subscene(objects: [])\n");
}

#[test]
#[cfg(unix)]
fn links_and_permissions_are_kept() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let scratch = village();
    let path = scratch.path("scenes/props/mill.prefab.ron");
    std::fs::set_permissions(&path, std::fs::Permissions::from_mode(0o660)).unwrap();
    symlink("mill.prefab.ron", scratch.path("scenes/props/link.prefab.ron")).unwrap();
    scratch.bake("rename scenes component Spin Turn", 0);
    assert_eq!(scratch.read("props/link.prefab.ron"), MILL.replace("Spin", "Turn"));
    assert!(scratch.path("scenes/props/link.prefab.ron").is_symlink());
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o660);

    scratch.refuses("mv scenes props things", 1, "is a link, which moving `props` could break");
    scratch.refuses("mv scenes props/mill.prefab.ron .", 1, "is a link");
    scratch.write("b.subscene.ron", scene(r#"(prefab: "props/link.prefab.ron", overrides: { "Roof": (scale: 2) })"#));
    scratch.refuses("rename scenes object main Mill/Roof Top", 1, "this override has no target");
}
