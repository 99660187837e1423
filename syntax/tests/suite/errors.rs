//! What is said of each mistake.

use subscene_syntax::ErrorKind::{self, *};
use subscene_syntax::{Options, Tree};

fn errors(text: &str) -> Vec<(ErrorKind, &str)> {
    Tree::parse(text).errors().iter().map(|error| (error.kind, &text[error.span.clone()])).collect()
}

const MISTAKES: &[(&str, ErrorKind, &str)] = &[
    ("(a: 1 b: 2)", MissingComma, ""),
    ("(a: 1, b 2)", MissingColon, "2"),
    ("(a = 1, b: 2)", MissingColon, "="),
    ("(a: , b: 2)", MissingValue(','), ","),
    ("[1,, 2]", MissingValue(','), ","),
    ("(a: 1, 2)", MissingFieldName, "2"),
    ("(\"a\": 1)", QuotedFieldName, "\"a\""),
    ("[a: 1]", FieldAmongValues, "a"),
    ("(a: 1,5)", DecimalComma, ","),
    ("(a: 1.2.3)", BadNumber, "1.2.3"),
    ("(a: 256u8)", BadNumber, "256u8"),
    ("(a: 0E+)", BadNumber, "0E+"),
    ("(a: −1)", TypographicDash, "−"),
    ("(a: “b c”)", CurlyQuote, "“"),
    ("(a: 'b c')", SingleQuotes, "'b c'"),
    ("(a:\u{a0}\u{a0}1)", InvisibleCharacter('\u{a0}'), "\u{a0}"),
    ("(a: \"b\\q\")", BadEscape, "\"b\\q\""),
    ("(a: \"b,\n c: \"d\")", RunOnString, "\""),
    ("(a: \"b\\q, c: \"d\")", TextAfterString, "\""),
    ("(a: 1; b: 2)", Unexpected(';'), ";"),
    ("(a: 1, # b\n c: 2)", Unexpected('#'), "#"),
    ("Lamp { on: true }", BracesAfterName, "{"),
    ("[1, 2)", WrongBracket { expected: ']', found: ')' }, ")"),
    ("[\n<<<<<<< a\n1,\n=======\n2,\n>>>>>>> b\n]", MergeConflict, "<<<<<<<"),
];

#[test]
fn one_mistake_is_one_error() {
    let whole_texts = [
        (" // a", Empty, ""),
        ("/*", UnclosedComment, "/*"),
        ("[1] /* /* */", UnclosedComment, "/*"),
        ("[\"a]", UnclosedString, "\"a]"),
        ("[(a: 1), (a: 2)", UnclosedAtEnd, "["),
        ("[(a: 1, (a: 2)]", UnclosedBracket, "("),
        ("(a: [1, 2, b: 3)", UnclosedBracket, "["),
        ("[1]]", TrailingText, "]"),
        ("#![enable(magic)] 1", BadAttribute, "#![enable(magic)]"),
    ];
    for (text, kind, culprit) in MISTAKES.iter().copied().chain(whole_texts) {
        assert_eq!(errors(text), [(kind, culprit)], "{text}");
    }
    let name = "a".repeat(1025);
    assert_eq!(errors(&name), [(NameTooLong, &name[..])]);
    assert_eq!(errors(&name[1..]), []);
}

#[test]
fn any_two_mistakes_are_both_reported_and_what_follows_is_read() {
    for (first, first_kind, _) in MISTAKES {
        for (second, second_kind, _) in MISTAKES {
            let tree = Tree::parse(format!("[\n{first},\n{second},\nLast,\n]"));
            let kinds: Vec<_> = tree.errors().iter().map(|error| error.kind).collect();
            assert_eq!(kinds, [*first_kind, *second_kind], "{}", tree.text());
            assert_eq!(tree.root().items().last().unwrap().name(), "Last");
        }
    }
}

#[test]
fn parsing_stops_at_the_limit_of_errors_which_bad_escapes_do_not_count_towards() {
    let text = format!("[{}{}]", r#""\q","#.repeat(5), "1.2.3,".repeat(1000));
    let tree = Tree::parse_with(text, Options::default().error_limit(3));
    assert_eq!((tree.errors().len(), tree.root().descendants()), (8, 8));
}

#[test]
fn reading_a_text_again_loses_no_error() {
    assert_eq!(errors("(a\n<<<<<<< b\n: 1)"), [(MergeConflict, "<<<<<<<")]);
    assert_eq!(errors(r#"[1"\q, r"\"]"#), [(MissingComma, "")]);
}

#[test]
fn a_missing_bracket_and_an_extra_one_do_not_hide_each_other() {
    let text = "[\n  (a: (1, 2),\n  (a: 2),\n  (a: 3),\n  (a: 4)),\n  (a: 5),\n]";
    let tree = Tree::parse(text);
    let lines: Vec<_> =
        tree.errors().iter().map(|error| (error.kind, text[..error.span.end].lines().count())).collect();
    assert_eq!(lines, [(UnclosedBracket, 2), (WrongBracket { expected: ']', found: ')' }, 5)]);
}
