//! A scene, a prefab or a file of declarations, whichever its first letters say.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let uses = br#"Subscene(objects: [(prefab: "parts/fast-cart.prefab.ron", components: [Numbers, Shapes, Waypoint([()]), Tower(stats: File("stats.ron"))])])"#;
    let name = match text {
        [b'P', ..] => "parts/cart.prefab.ron",
        [b'C', ..] => "all.components.ron",
        [b'(', ..] => "stats.ron",
        _ => "world.subscene.ron",
    };
    subscene_fuzz::bake(&subscene_fuzz::FIXTURES[0], &[("world.subscene.ron", uses), (name, text)]);
});
