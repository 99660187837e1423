//! Edits, in the layouts that people write.

use subscene_syntax::{Edit, EditError, Node, Tree};

/// Checks an edit to the root, and the same with Windows line endings.
#[track_caller]
fn check(before: &str, edit: impl Fn(Node<'_>) -> Result<Edit, EditError>, after: &str) {
    for newline in ["\n", "\r\n"] {
        let mut tree = Tree::parse(format!("{before}\n").replace('\n', newline));
        tree.apply(&edit(tree.root()).unwrap()).unwrap();
        assert_eq!(tree.text(), format!("{after}\n").replace('\n', newline));
        assert_eq!(tree.errors(), []);
    }
}

#[test]
fn setting_a_field_keeps_all_that_is_around_it() {
    for (before, after) in [
        ("\u{feff}(a :  /* x */ 0x1 , b: 1.50) // y", "\u{feff}(a :  /* x */ 2 , b: 1.50) // y"),
        ("(r#a: 1)", "(r#a: 2)"),
        ("(b: 1)", "(b: 1, a: 2)"),
        ("( b: 1 )", "( b: 1, a: 2 )"),
        ("Lamp", "Lamp(a: 2)"),
        ("Lamp()", "Lamp(a: 2)"),
        ("(\n\tb: 1,\n)", "(\n\tb: 1,\n\ta: 2,\n)"),
        ("(\n  b: 1 // about b\n)", "(\n  b: 1, // about b\n  a: 2\n)"),
        ("(\n  b: 1,\n  // c: 3,\n)", "(\n  b: 1,\n  a: 2,\n  // c: 3,\n)"),
        ("(\n  // nothing yet\n)", "(\n  // nothing yet\n  a: 2,\n)"),
    ] {
        check(before, |root| root.set_field("a", "2"), after);
    }
    check("()", |root| root.set_field("max-speed", "2"), "(r#max-speed: 2)");
}

#[test]
fn an_inserted_item_is_written_like_its_neighbours() {
    for (before, position, after) in [
        ("[]", 0, "[X]"),
        ("[a, b]", 0, "[X, a, b]"),
        ("[a,b]", 2, "[a,b,X]"),
        ("[a, b,]", 2, "[a, b, X,]"),
        ("[\n  a,\n  b,\n]", 2, "[\n  a,\n  b,\n  X,\n]"),
        ("[\n  a,\n  b]", 2, "[\n  a,\n  b,\n  X]"),
        ("[\n  a, // about a\n  // about b\n  b,\n]", 1, "[\n  a, // about a\n  X,\n  // about b\n  b,\n]"),
        ("[\n  a, b, // row\n  c, d,\n]", 2, "[\n  a, b, // row\n  X, c, d,\n]"),
        ("[\n  // about a\n  a,\n]", 1, "[\n  // about a\n  a,\n  X,\n]"),
        ("[\n   a // comma below\n  ,b\n]", 2, "[\n   a // comma below\n  ,b, X\n]"),
        ("[a, /* about b */ b]", 1, "[a, X, /* about b */ b]"),
    ] {
        check(before, |root| root.insert(position, "X"), after);
    }
}

#[test]
fn an_inserted_comment_swallows_nothing() {
    check("[a]", |root| root.insert(1, "X // note"), "[a,\n    X // note\n]");
    check("[a, b]", |root| root.insert(1, "X // note"), "[a,\n    X, // note\n    b]");
    check("[]", |root| root.insert(0, "// note\nX"), "[\n    // note\n    X,\n]");
}

#[test]
fn new_lines_are_indented_except_in_strings() {
    let value = "(\n\tb: 1,\n\n\tc: 2,\n)";
    check("(\n\ta: 0,\n)", |root| root.set_field("a", value), "(\n\ta: (\n\t\tb: 1,\n\n\t\tc: 2,\n\t),\n)");

    let mut tree = Tree::parse("[\r\n  a,\r\n]");
    tree.apply(&tree.root().insert(1, "[\n  \"b\n c\",\n]").unwrap()).unwrap();
    assert_eq!(tree.text(), "[\r\n  a,\r\n  [\r\n    \"b\n c\",\r\n  ],\r\n]");
}

#[test]
fn a_removed_item_takes_its_own_comma_comments_and_lines() {
    for (before, position, after) in [
        ("[a, b, c]", 0, "[b, c]"),
        ("[a, b, c]", 1, "[a, c]"),
        ("[a, b, c]", 2, "[a, b]"),
        ("{ a: 1, b: 2 }", 1, "{ a: 1 }"),
        ("[\n  a,\n]", 0, "[]"),
        ("[\n  a,\n  b,\n  c,\n]", 1, "[\n  a,\n  c,\n]"),
        ("[\n  a, // about a\n  b, // about b\n]", 1, "[\n  a, // about a\n]"),
        ("[\n  a, // about a\n  b\n]", 1, "[\n  a // about a\n]"),
        ("[\n  a, // about a\n  b]", 1, "[\n  a // about a\n  ]"),
        ("(\n  a: 1,\n  // about b\n  b: 2\n)", 0, "(\n  // about b\n  b: 2\n)"),
        ("[\n  // heading\n\n  // about a\n  a,\n  b,\n]", 0, "[\n  // heading\n\n  b,\n]"),
        ("[\n  a,\n  // more to come\n]", 0, "[\n  // more to come\n]"),
        ("[\na // one\n, // two\n]", 0, "[]"),
        ("[\n  a,\n\n  b,\n\n  c,\n]", 0, "[\n  b,\n\n  c,\n]"),
        ("[\n  a,\n\n  b,\n\n  c,\n]", 1, "[\n  a,\n\n  c,\n]"),
        ("[\n  a,\n\n  b,\n\n  c,\n]", 2, "[\n  a,\n\n  b,\n]"),
        ("[\n  // row\n  a, b, // row\n  c,\n]", 0, "[\n  // row\n  b, // row\n  c,\n]"),
        ("[\n  a, b, // row\n  c,\n]", 1, "[\n  a, // row\n  c,\n]"),
        ("[ a\n, b\n, c\n]", 1, "[ a\n, c\n]"),
        ("[ a\n, b\n, c\n]", 2, "[ a\n, b\n]"),
    ] {
        check(before, |root| root.remove(position), after);
    }
}

#[test]
fn a_moved_item_takes_its_comments_and_leaves_the_commas_right() {
    let list = "[\n  // above\n  a,   // beside\n  b\n]";
    let swapped = "[\n  b,\n  // above\n  a   // beside\n]";
    check(list, |root| root.move_item(0, root, 2), swapped);
    check(list, |root| root.move_item(1, root, 0), swapped);
    check(list, |root| root.move_item(0, root, 1), list);
    check("(1, 2, 3)", |root| root.move_item(2, root, 0), "(3, 1, 2)");

    let apart = "[\n  // about a\n  A(\n    x: 1,\n  ),\n  [],\n]";
    let nested = "[\n  [\n    // about a\n    A(\n      x: 1,\n    ),\n  ],\n]";
    check(apart, |root| root.move_item(0, root.items().nth(1).unwrap(), 0), nested);
    check(nested, |root| root.items().next().unwrap().move_item(0, root, 0), apart);
}

#[test]
fn an_edit_that_would_break_the_text_is_refused() {
    let mut tree = Tree::parse("(a: [[é]], b: (a: 2))");
    let root = tree.root();
    let list = root.field("a").unwrap();
    for text in ["", "1, 2", "1] [2", "(", "1 /*", "a: 1", r#""\q""#] {
        assert_eq!(list.insert(0, text), Err(EditError::BadText), "{text}");
        assert_eq!(root.set_field("c", text), Err(EditError::BadText), "{text}");
    }
    assert_eq!(list.replace("1 // would hide the comma"), Err(EditError::BadText));
    assert_eq!(root.set_field("c: 1, d", "2"), Err(EditError::BadText));
    assert_eq!(root.insert(0, "1"), Err(EditError::WrongKind));
    assert_eq!(list.set_field("c", "1"), Err(EditError::WrongKind));
    assert_eq!(root.insert(0, "b: 1"), Err(EditError::RepeatedField));
    assert_eq!(root.move_item(0, root.field("b").unwrap(), 0), Err(EditError::RepeatedField));
    assert_eq!(list.insert(2, "1"), Err(EditError::BadPosition));
    assert_eq!(list.move_item(0, list, usize::MAX), Err(EditError::BadPosition));
    assert_eq!(list.move_item(0, list.items().next().unwrap(), 0), Err(EditError::BadTarget));
    assert_eq!(list.move_item(0, Tree::parse("[]").root(), 0), Err(EditError::BadTarget));
    assert_eq!(Tree::parse("[1 2]").root().remove(0), Err(EditError::HasErrors));
    assert_eq!(tree.apply(&Edit::new(7..8, "")), Err(EditError::BadRange));
    assert_eq!(tree.apply(&Edit::new(0..99, "")), Err(EditError::BadRange));
}
