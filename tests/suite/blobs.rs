//! Blobs: what they can hold, and that each is stored once.

use std::collections::HashMap;

use subscene_runtime::prelude::*;

use crate::support::*;

#[derive(Blob)]
enum Node {
    Leaf,
    Value(u8, f64),
    Branch { children: Vec<Node>, fallback: Box<Node> },
}

#[derive(Blob)]
struct Tree {
    root: Node,
    limit: Option<u16>,
    names: HashMap<String, Vec<String>>,
    corners: [Vec3; 2],
}

#[test]
fn ordinary_rust_values_are_read_back_in_place() {
    let root =
        Node::Branch { children: vec![Node::Leaf, Node::Value(7, 0.5)], fallback: Box::new(Node::Value(9, 1.0)) };
    let names = (0..20).map(|index| (format!("key {index}"), vec![index.to_string()])).collect();
    let mut world = World::new();
    let blob = world.add_blob(&Tree { root, limit: Some(3), names, corners: [Vec3::X, Vec3::Y] }).unwrap();

    let tree = world.blob(blob).unwrap();
    let NodeView::Branch { children, fallback } = tree.root else { panic!("the root is a branch") };
    assert!(matches!((children.get(1), fallback.get()), (Some(NodeView::Value(7, 0.5)), NodeView::Value(9, 1.0))));
    assert_eq!(
        (tree.limit, tree.corners, tree.names.get("key 13").unwrap().get(0)),
        (Some(3), [Vec3::X, Vec3::Y], Some("13"))
    );
    assert!(tree.names.get("key 20").is_none());
}

#[test]
fn a_stale_or_mistyped_reference_reads_as_none() {
    let mut world = World::new();
    let blob = world.add_blob(&Stats { title: "a".into(), costs: vec![] }).unwrap();
    assert!(world.blob(BlobRef::<Tree>::from_bits(blob.to_bits())).is_none());
    world.release_unused_blobs();
    assert!(world.blob(blob).is_none());
}

#[test]
fn a_blob_from_a_scene_equals_the_same_value_from_rust() {
    let tower = r#"(components: [Tower(stats: (costs: [1, 2], title: "Archer"))])"#;
    let mut loaded = load(&format!("{tower}, {tower}"), &[]);
    let from_rust = loaded.world.add_blob(&Stats { title: "Archer".into(), costs: vec![1.0, 2.0] }).unwrap();
    assert_eq!((loaded.get::<Tower>("#1").stats, loaded.world.blobs().len()), (from_rust, 1));
}

#[test]
fn a_large_blob_is_one_file_however_many_scenes_use_it() {
    let scratch = Scratch::new();
    scratch.write("big.ron", format!("(costs: {:?})", vec![1.5; 5000]));
    for name in ["a", "b", "c"] {
        scratch.write(&format!("{name}.subscene.ron"), scene(r#"(components: [Tower(stats: File("big.ron"))])"#));
    }
    let report = scratch.project().build(scratch.path("baked")).unwrap();
    let sizes: Vec<_> = shipped(&scratch.path("baked"))
        .iter()
        .filter(|(name, _)| name.ends_with(".blob"))
        .map(|(_, bytes)| bytes.len())
        .collect();
    assert_eq!((sizes, report.deduplicated_bytes), (vec![20_016], 2 * 20_016));

    let library = scratch.build();
    let mut loaded = Loaded::new(&library, "a");
    loaded.world.load(&library, "b").unwrap();
    assert_eq!(
        (loaded.world.blobs().len(), loaded.world.blob(loaded.get::<Tower>("#0").stats).unwrap().costs.len()),
        (1, 5000)
    );
}
