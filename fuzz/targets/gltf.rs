//! A model, as a prefab, a mesh and a collider; and animated.
#![no_main]

libfuzzer_sys::fuzz_target!(|model: &[u8]| {
    let uses = br#"Subscene(objects: [(prefab: "m.gltf", components: [MeshRenderer(mesh: File("m.gltf")), Collider(shape: ConvexHull(file: "m.gltf"))])])"#;
    subscene_fuzz::bake(&subscene_fuzz::FIXTURES[0], &[("world.subscene.ron", uses), ("m.gltf", model)]);
    let animated = br#"Subscene(objects: [(prefab: "m.gltf", components: [Animator])])"#;
    subscene_fuzz::bake(&subscene_fuzz::FIXTURES[0], &[("world.subscene.ron", animated), ("m.gltf", model)]);
});
