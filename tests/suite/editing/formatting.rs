//! `bake fmt`.

use super::*;

pub fn formatted(workspace: &mut Workspace, text: &str) -> String {
    let path = file("any.prefab.ron");
    let mut once = |text: &str| {
        workspace.set_unsaved(&path, Some(text.to_owned().into()));
        workspace.format(&path).unwrap_or_else(|refusal| panic!("{refusal}\n{text}")).after()
    };
    let result = once(text);
    assert_eq!(once(&result), result, "a second run changes it; it was\n{text}");
    result
}

#[test]
fn each_object_has_lines_of_its_own() {
    let untidy = r#"Subscene ( grid:5,objects:[(name:"A",position:(1,2,3,),components:[Health(max:1),Shield]),


      (name:"B",children:[(),(name:"C")],overrides:{"x":(delete:true)}),(components:[TileMap(rows:["ab",
      "cd"],legend:{'a':None})])])"#;
    let tidy = r#"Subscene(grid: 5, objects: [
    (name: "A", position: (1, 2, 3), components: [Health(max: 1), Shield]),

    (
        name: "B",
        children: [
            (),
            (name: "C"),
        ],
        overrides: {
            "x": (delete: true),
        },
    ),
    (components: [
        TileMap(
            rows: [
                "ab",
                "cd",
            ],
            legend: { 'a': None },
        ),
    ]),
])
"#;
    assert_eq!(formatted(&mut Scratch::new().workspace(), untidy), tidy);
}

#[test]
fn comments_stay_where_they_are() {
    let mut workspace = Scratch::new().workspace();
    for (untidy, tidy) in [
        ("[ // none yet\n]", "[ // none yet\n]\n"),
        ("[\n  // none yet\n  ]", "[\n    // none yet\n]\n"),
        ("(a: 1 // one\n, b: 2 // two\n// last\n)", "(\n    a: 1, // one\n    b: 2, // two\n    // last\n)\n"),
        ("(a:(1 /* x */,2))", "(a: (1 /* x */,2))\n"),
        ("(\n/* x */ a: 1,\nb /* y */ : // z\n 2)", "(\n    /* x */ a: 1,\n    b /* y */ : // z\n 2,\n)\n"),
        (
            "\n// Top.\n\n\n#![enable(implicit_some)]\n(a:1) // End.\n\n/* a /* b */ c */",
            "// Top.\n\n\n#![enable(implicit_some)]\n(a: 1) // End.\n\n/* a /* b */ c */\n",
        ),
        ("(a:\"// x,  y\",b:r\"\n  z\")", "(\n    a: \"// x,  y\",\n    b: r\"\n  z\",\n)\n"),
        ("(\na: 1 /* one */, /* two */ b: 2)", "(\n    a: 1, /* one */\n    /* two */ b: 2,\n)\n"),
        ("(position:(1,5, 2))", "(position: (1,5, 2))\n"),
        ("[1.0,0.0,\n0.0,1.0]", "[\n    1.0, 0.0,\n    0.0, 1.0,\n]\n"),
    ] {
        assert_eq!(formatted(&mut workspace, untidy), tidy);
    }
    let long = formatted(&mut workspace, &format!("[{}]", "100, ".repeat(100)));
    assert_eq!(long.lines().map(str::len).collect::<Vec<_>>(), [1, 118, 118, 118, 118, 43, 1]);
}

#[test]
fn the_command_checks_or_writes_and_leaves_what_is_not_its_own() {
    let scratch = village();
    let untidy = "(title:\"K\")";
    for path in ["data/keep.ron", "data/raw.ron", "data/unused.ron"] {
        scratch.write(path, untidy);
    }
    scratch.write("all.collection.ron", "Collection(assets: { \"data/raw.ron\": \"Bytes\" })\n");
    let baked = scratch.clean_bake();
    let before = scratch.sources();
    let (listed, summary) = scratch.bake("fmt scenes --check", 1);
    assert!(scratch.sources() == before);
    assert_contains(
        listed.replace('\\', "/"),
        "scenes/data/keep.ron\nscenes/game.components.ron\nscenes/main.subscene.ron\n",
    );
    assert_eq!(summary, "4 of 5 files would change\n");

    assert_eq!(scratch.bake("fmt scenes", 0).0, listed);
    scratch.bake("fmt scenes --check", 0);
    assert_eq!(
        ["keep", "raw", "unused"].map(|name| scratch.read(&format!("data/{name}.ron"))),
        ["(title: \"K\")\n", untidy, untidy]
    );
    assert!(scratch.clean_bake() == baked);

    scratch.bake("fmt scenes/data/unused.ron --check", 1);
    scratch.write("a.prefab.ron", "Prefab(name:\"A\" static:true)");
    scratch.write("b.prefab.ron", b"Prefab(name:\"\xe9\")");
    scratch.write("c.prefab.ron", "Prefab( )");
    let (_, errors) = scratch.bake("fmt scenes", 1);
    assert_contains(&errors, "a comma is missing here");
    assert_contains(&errors, "this file is not UTF-8");
    assert_eq!(
        ["a", "c"].map(|name| scratch.read(&format!("{name}.prefab.ron"))),
        ["Prefab(name:\"A\" static:true)", "Prefab()\n"]
    );
}

#[test]
fn work_grows_no_faster_than_the_file() {
    let scratch = Scratch::new();
    let work = |count: usize| {
        let nested = format!("{}(){}", "(children: [".repeat(count / 10), "])".repeat(count / 10));
        scratch
            .write("main.subscene.ron", scene(&format!("{nested},{}", "(name:\"A\",position:(1,2,3)),".repeat(count))));
        scratch.work_of("fmt scenes", 0)
    };
    assert!(work(4000) < 5 * work(1000));
}
