//! The same sources give the same bytes.

use crate::support::*;

fn write_project(scratch: &Scratch, order: impl Iterator<Item = usize>) {
    scratch.write("p.prefab.ron", r#"Prefab(components: [Door(open: true)], children: [(components: [Spin])])"#);
    for file in order {
        let object = |index: usize| {
            let components = format!(
                r#"Team(id: {}), Tower(stats: (costs: [{}])), Follow(target: Prefab("p.prefab.ron"))"#,
                index % 3,
                index % 50 + file
            );
            format!(
                r#"(prefab: "p.prefab.ron", rotation: (1, {index}, 0), section: {}, components: [{components}]),"#,
                index % 2
            )
        };
        scratch.write(&format!("s{file}.subscene.ron"), scene(&(0..700).map(object).collect::<String>()));
    }
}

#[test]
fn output_does_not_depend_on_threads_location_or_file_order() {
    let (here, there) = (Scratch::new(), Scratch::new());
    write_project(&here, 0..3);
    write_project(&there, (0..3).rev());
    std::fs::rename(there.path("scenes"), there.path("elsewhere")).unwrap();
    here.bake("scenes --jobs 1", 0);
    there.bake("build elsewhere --jobs 7 --out other", 0);
    let files = shipped(&here.path("baked"));
    // The manifest, two images for each scene, and the links, which are the same for all three.
    assert_eq!(files.len(), 8);
    assert!(files == shipped(&there.path("other")));
}
