//! A damaged blob of a type with every kind of part. If it is accepted, all of it is read.
#![no_main]

use std::collections::BTreeMap;
use std::sync::Arc;

use subscene_fuzz::{Damage, damaged};
use subscene_runtime::prelude::*;
use subscene_runtime::reflect::Value;
use subscene_runtime::schema::blob::{BlobData, SharedBytes};

#[derive(Blob, Clone)]
enum Tree {
    Leaf(bool, String),
    Numbers { values: Vec<f32>, matrix: Mat4, flags: [bool; 3] },
    Branch { children: Vec<Tree>, named: BTreeMap<String, Box<Tree>>, next: Option<Box<Tree>> },
}

fn weigh(tree: TreeView<'_>) -> f32 {
    match tree {
        TreeView::Leaf(flag, text) => (text.chars().count() + usize::from(flag)) as f32,
        TreeView::Numbers { values, matrix, .. } => values.as_slice().iter().sum::<f32>() + matrix.determinant(),
        TreeView::Branch { children, named, next } => {
            children.iter().chain(named.get("key").into_iter().chain(next).map(|boxed| boxed.get())).map(weigh).sum()
        }
    }
}

libfuzzer_sys::fuzz_target!(|damage: Vec<Damage>| {
    let (leaf, numbers) = (
        Tree::Leaf(true, "ünïcode".into()),
        Tree::Numbers { values: vec![1.0, 2.0], matrix: Mat4::IDENTITY, flags: [true; 3] },
    );
    let branch = |children| Tree::Branch {
        children,
        named: [("key".into(), leaf.clone().into())].into(),
        next: Some(numbers.clone().into()),
    };
    let intact = BlobData::of(&branch(vec![branch(vec![]), leaf.clone()])).unwrap();
    if let Ok(blob) =
        BlobData::new(intact.ty().clone(), *intact.hash(), SharedBytes::copy_of(&damaged(intact.bytes(), &damage)))
    {
        let mut world = World::new();
        world.add_blob_data(&Arc::new(blob)).unwrap();
        std::hint::black_box((
            weigh(world.blob(BlobRef::<Tree>::from_bits(intact.id())).unwrap()),
            Value::of_blob(world.blobs(), intact.id()).unwrap(),
        ));
    }
});
