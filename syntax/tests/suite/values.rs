//! Reading valid texts.

use subscene_syntax::{Edit, ErrorKind, Options, Tree, Value};

use crate::judge;

#[test]
fn literals_that_other_parsers_have_got_wrong() {
    for (text, value) in [
        (r###"r##"a "# b"##"###, Value::Text("a \"# b")),
        (r#"r"())""#, Value::Text("())")),
        (r##"br#"a"#"##, Value::Bytes(b"a")),
        ("r#fn", Value::Name),
        ("'\"'", Value::Char("\"")),
        ("+1", Value::Integer(1)),
        ("1e-5", Value::Float(1e-5)),
        ("1.0e+1", Value::Float(10.0)),
        ("0.000_000_001", Value::Float(1e-9)),
        ("Some(1,)", Value::Tuple),
        ("0.1f32", Value::Float(0.1f32.into())),
        ("File(\n    \"a\"\n)", Value::Tuple),
        ("\u{feff}1 // No newline follows.", Value::Integer(1)),
        ("/*/ é */1", Value::Integer(1)),
    ] {
        let tree = Tree::parse(text);
        assert_eq!((tree.root().value(), tree.errors(), tree.text()), (value, &[][..], text));
    }
}

#[test]
fn depth_is_bounded_by_the_option_and_not_by_the_stack() {
    let levels = 200_000;
    let text = "[".repeat(levels) + &"]".repeat(levels);
    let limited = Tree::parse(&text);
    assert_eq!(Vec::from_iter(limited.errors().iter().map(|error| error.kind)), [ErrorKind::TooDeep]);

    let mut tree = Tree::parse_with(text, Options::default().depth_limit(usize::MAX));
    assert_eq!(tree.apply(&Edit::new(levels..levels, "1")), Ok(levels..levels + 1));
    assert_eq!((tree.errors(), tree.root().descendants()), (&[][..], levels));
}

#[test]
fn a_large_text_is_the_same_on_several_threads() {
    let object = "    (name: \"a, b\", path: \"c\\d\", at: (1.5, 2e3), children: [(tags: {\"x\": 1})]), // e, f\n";
    let text = format!("Scene(objects: [(children: [\n{}])])", object.repeat(60_000));
    let tree = Tree::parse_with(&text, Options::default().threads(2));
    assert_eq!(tree.errors().len(), 60_000);
    judge::assert_same(&tree, &Tree::parse(text));
}

#[test]
fn only_the_items_around_a_change_are_parsed_again() {
    let text = r#"(objects: [(name: "a"), (children: [(at: (1, 2), path: "b\c"), (at: (3, 4))]), ()])"#;
    for (old, new, parsed) in [
        ("3,", "30.5,", "30.5,"),
        ("(at: (3, 4))", "(at: (3, 4)), ()", "(at: (3, 4)), ()"),
        ("2), path", "2)), (path", r#"(at: (1, 2)), (path: "b\c"),"#),
        (r#"name: "a""#, "1, 2", "1, 2"),
    ] {
        let mut tree = Tree::parse(text);
        let span = tree.update(text.replace(old, new));
        assert_eq!(&tree.text()[span], parsed);
        judge::assert_same(&tree, &Tree::parse(tree.text()));
    }
}

#[test]
fn typing_a_text_gives_the_same_tree_at_each_key() {
    let mut tree = Tree::parse("[1, 2] // é");
    let mut at = 4;
    for key in r##"/* a */ Door(sign: r#"é")"#, to: 'x'), // b"##.chars().chain(['\n']) {
        judge::check_apply(&mut tree, &Edit::new(at..at, key), Options::default());
        at += key.len_utf8();
    }
    assert_eq!((tree.errors(), tree.root().items().count()), (&[][..], 3));
}
