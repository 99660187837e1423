//! The Rust types that `bake components --rust` writes.

use subscene_baking::Project;
use subscene_runtime::Buffer;

use crate::support::*;

#[allow(dead_code)]
mod written {
    include!("../cases/every-type.rs");
}

const EVERY_TYPE: (&str, &str) = ("all.components.ron", include_str!("../cases/every-type.components.ron"));

#[test]
fn they_compile_load_with_no_conversion_and_have_the_declared_defaults() {
    assert_eq!(
        Project::in_memory([EVERY_TYPE]).rust_types().unwrap(),
        include_str!("../cases/every-type.rs").replace('\r', "")
    );
    let loaded =
        load("(components: [Everything, More, Stance, Flag, Trail([()]), Side(id: 2), Cell(id: 3)])", &[EVERY_TYPE]);
    assert_eq!(*loaded.get::<written::Everything>("#0"), written::Everything::default());
    assert_eq!(*loaded.get::<written::More>("#0"), written::More::default());
    assert_eq!(*loaded.get::<written::Stance>("#0"), written::Stance::Facing { angle: 2.0 });
    assert_eq!((loaded.get::<Buffer<written::Trail>>("#0").len(), loaded.get::<written::Side>("#0").id), (1, 2));
    assert_eq!((*loaded.get("#0"), loaded.get::<written::Cell>("#0").id), (written::Flag, 3));
}

#[test]
fn the_examples_use_what_it_writes_for_the_samples() {
    let stored = std::fs::read_to_string(repository().join("examples/src/components.rs")).unwrap();
    assert_eq!(Project::new(repository().join("scenes")).rust_types().unwrap(), stored.replace('\r', ""));
}
