//! The checks that memory safety rests on. Each test fails if its check is taken out.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use subscene_runtime::Error;
use subscene_runtime::prelude::*;
use subscene_runtime::schema::image::{MANIFEST_FILE, Manifest};

use crate::support::*;

const MARK: u64 = 0x1122_3344_5566_7788;

/// Each kind of component, with a mark that a test can find its bytes by.
const MARKED: &str = r#"Components({
    "Mode": (is: Enum(["A", "B"])),
    "Flags": (fields: { "mark": U64, "on": Bool, "mode": Named("Mode") }),
    "Flagged": (kind: Buffer, capacity: 1, fields: { "mark": U64, "on": Bool, "mode": Named("Mode") }),
    "Aim": (fields: { "mark": U64, "at": Entity }),
    "Aims": (kind: Buffer, capacity: 1, fields: { "mark": U64, "at": Entity }),
})"#;

/// The errors of loading objects with these bytes written after a mark: in a packed chunk and in a whole one, and each as a
/// copy and from a mapped image.
fn errors_with(component: &str, offset: usize, bytes: &[u8]) -> Vec<String> {
    [1, 1024].into_iter().flat_map(|objects| errors_among(objects, component, offset, bytes)).collect()
}

fn errors_among(objects: usize, component: &str, offset: usize, bytes: &[u8]) -> [String; 2] {
    let ballast = "(usage: [Renderable]),".repeat(1200);
    let marked = format!("(components: [{}]),", component.replace("MARK", &format!("mark: {MARK}")));
    let scratch = Scratch::with_scene(&(marked.repeat(objects) + &ballast));
    scratch.write("marked.components.ron", MARKED);
    let (name, _) = scratch.build().manifest().scenes[0].files().next().unwrap();
    let mut files = shipped(&scratch.path("baked"));
    let image = files.get_mut(&name).unwrap();
    let at = image.windows(8).position(|window| window == MARK.to_le_bytes()).unwrap() + 8 + offset;
    image[at..at + bytes.len()].copy_from_slice(bytes);
    overwrite(&scratch.path("baked").join(&name), image);
    let libraries =
        [Library::open(scratch.path("baked")), Library::from_storage(move |name: &str| Ok(files[name].clone()))];
    libraries.map(|library| {
        let mut world = World::new();
        let error = world.load(&library.unwrap(), "main").unwrap_err();
        assert!(world.is_empty());
        error.to_string()
    })
}

#[test]
fn a_bool_or_an_enum_out_of_range_is_refused() {
    for component in ["Flags(MARK)", "Flags(MARK), Follow", "Flagged([(MARK)])", "Flagged([(), (MARK)])"] {
        for error in [errors_with(component, 0, &[2]), errors_with(component, 1, &[2])].concat() {
            assert_contains(error, "has a `bool` or an enum out of range");
        }
    }
}

#[test]
fn a_reference_out_of_range_is_refused() {
    let past_the_end = [0, 0, 0, 1, 1, 0, 0, 0];
    let no_such_import = [0, 0, 0, 0, 2, 0, 0, 0];
    let no_such_kind = [0, 0, 0, 0, 9, 0, 0, 0];
    for component in ["Aim(MARK)", "Aims([(MARK)])", "Aims([(), (MARK)])"] {
        for error in
            [past_the_end, no_such_import, no_such_kind].iter().flat_map(|bytes| errors_with(component, 0, bytes))
        {
            assert_contains(error, "refers outside its scene");
        }
    }
}

#[test]
fn two_types_cannot_be_one_component() {
    mod other {
        #[derive(subscene_runtime::Component, Clone, Copy)]
        #[repr(C)]
        pub struct Health(pub [u64; 9]);
    }
    let mut world = World::new();
    let entity = world.spawn(Health::default()).unwrap();
    assert!(matches!(world.spawn(other::Health([0; 9])), Err(Error::NameClash { .. })));
    assert!(matches!(world.query::<&mut other::Health>(), Err(Error::NameClash { .. })));
    assert!(world.get::<other::Health>(entity).is_err() && world.get_mut::<other::Health>(entity).is_err());
}

#[test]
fn a_pair_of_mutable_items_is_of_two_entities() {
    let mut world = World::new();
    let [a, b] = [1.0, 2.0].map(|speed| world.spawn(Spin { speed }).unwrap());
    let mut query = world.query::<&mut Spin>().unwrap();
    assert!(matches!(query.get_pair_mut(a, a), Err(Error::Aliased(_))));
    let (first, second) = query.get_pair_mut(a, b).unwrap();
    assert_eq!((first.speed, second.speed), (1.0, 2.0));
}

#[test]
fn a_manifest_that_understates_a_section_gives_no_handle_twice() {
    let files = Scratch::with_scene(r#"(name: "Lamp", usage: [Renderable])"#).clean_bake();
    let mut wrong = Manifest::from_bytes(&files[MANIFEST_FILE]).unwrap();
    wrong.scenes[0].sections[0].entities = 0;
    wrong.scenes[0].sections[0].index_span = 0;
    let is_mended = Arc::new(AtomicBool::new(false));
    let seen_mended = is_mended.clone();
    let read = move |name: &str| match name {
        MANIFEST_FILE if !seen_mended.load(Ordering::SeqCst) => Ok(wrong.to_bytes()),
        _ => Ok(files[name].clone()),
    };
    let mut library = Library::from_storage(read).unwrap();
    let mut world = World::new();
    let scene = world.open_scene(&library, "main", None).unwrap();
    world.spawn(Spin::default()).unwrap();
    is_mended.store(true, Ordering::SeqCst);
    // Either may be refused.
    let _ = world.live_link(&mut library);
    let _ = world.load_section(scene, 0);
    assert_eq!(world.entities().collect::<HashSet<_>>().len(), world.len());
    world.check_consistency().unwrap();
}
