//! Naming the cause of a syntax error, in a designer's terms.

use std::ops::Range;

use ron::Error;

use super::cursor::{quoted_end, skip_blank, skip_separators, word_end};
use super::parse::Failure;

pub struct SyntaxError {
    pub span: Range<usize>,
    pub message: String,
    pub help: Option<&'static str>,
}

pub fn explain(text: &str, failure: &Failure) -> SyntaxError {
    let error = |span, message: &str, help| SyntaxError { span, message: message.into(), help };
    // The next token that the cursor has not accepted is where a reader would say that the fault is.
    let accepted = text.floor_char_boundary(failure.accepted);
    let at = match failure.error {
        Error::Message(_) | Error::InvalidEscape(_) | Error::ExpectedStringEnd => skip_separators(text, accepted),
        _ => skip_separators(text, accepted).min(skip_blank(text, failure.stopped_at)),
    };
    let (rest, found) = (&text[at..], text[at..].chars().next().unwrap_or(' '));
    let token = at..quoted_end(text, at).unwrap_or_else(|| word_end(text, at).max(text.ceil_char_boundary(at + 1)));
    let stopped_on = text[failure.stopped_at..].chars().next().unwrap_or(' ');

    let is_marker = |line: &&str| ["<<<<<<<", "=======", ">>>>>>>"].iter().any(|marker| line.starts_with(marker));
    if let Some(line) = text.lines().find(is_marker) {
        let start = line.as_ptr().addr() - text.as_ptr().addr();
        return error(
            start..start + 7,
            "this file has an unresolved merge conflict",
            Some("keep one side, and delete the marker lines"),
        );
    }
    if skip_blank(text, 0) == text.len() && failure.error != Error::UnclosedBlockComment {
        return error(
            0..0,
            "this file is empty",
            Some("a scene starts as `Subscene(objects: [])`, and a prefab as `Prefab()`"),
        );
    }
    let line = &rest[..rest.find('\n').unwrap_or(rest.len())];
    let odd = |start: usize, c: char| match c {
        '“' | '”' | '„' | '‘' | '’' | '«' | '»' => {
            Some(error(start..start + c.len_utf8(), "this is a curly quote", Some("use a straight `\"`")))
        }
        '−' | '–' | '—' => {
            Some(error(start..start + c.len_utf8(), "this is a typographic dash", Some("use a plain `-`")))
        }
        _ if (c.is_whitespace() && !c.is_ascii()) || matches!(c, '\u{200b}' | '\u{feff}' | '\0' | '\u{1a}') => {
            Some(error(
                start..start + c.len_utf8(),
                &format!("this is an invisible character, U+{:04X}", c as u32),
                Some("delete it, or use a plain space"),
            ))
        }
        _ => None,
    };
    if let Some(error) = odd(at, found).or_else(|| odd(failure.stopped_at, stopped_on)) {
        return error;
    }
    let after_digit = text[..at].strip_suffix(',').is_some_and(|before| before.ends_with(|c: char| c.is_ascii_digit()));
    let is_closer = matches!(found, ')' | ']' | '}');
    let closer = |open: usize| match text.as_bytes()[open] {
        b'(' => ')',
        b'[' => ']',
        _ => '}',
    };
    match (&failure.error, failure.open) {
        (Error::Message(message), _) => error(token, message, None),
        (Error::UnclosedBlockComment, _) => {
            let start = text[accepted..].find("/*").map_or(at, |start| accepted + start);
            error(start..start + 2, "this comment is never closed", Some("end it with `*/`"))
        }
        (Error::InvalidEscape(_), _) => {
            error(token, "this string has a `\\` that starts no escape", Some("write `\\\\` for a backslash"))
        }
        (Error::ExpectedStringEnd, _) => error(at..at + line.len(), "this string is never closed", None),
        (Error::TrailingCharacters, _) => {
            error(token, "there is more text after the closing bracket", Some("is there one bracket too many above?"))
        }
        (_, Some(open)) if rest.is_empty() => {
            error(open..open + 1, "this bracket is never closed: the file ends first", None)
        }
        _ if found == '\'' => error(token, "text goes in double quotes", None),
        _ if after_digit && found.is_ascii_digit() => {
            error(at - 1..at, "this looks like a decimal comma", Some("write numbers with a point, as in `1.5`"))
        }
        (_, Some(open)) if is_closer && found != closer(open) => {
            error(token, &format!("expected `{}`, but found `{found}`", closer(open)), None)
        }
        (Error::ExpectedMapColon, _) => error(token, "expected `:` between a name and its value", None),
        _ if found == '#' => error(token, "unexpected `#`", Some("a comment starts with `//`")),
        _ if found == '{' && text[..accepted].ends_with(char::is_alphanumeric) && skip_blank(text, accepted) == at => {
            error(token, "unexpected `{`", Some("fields go in round brackets: `Name(field: value)`"))
        }
        _ if found == ';' => error(token, "unexpected `;`", Some("items are separated by commas")),
        (Error::ExpectedComma, _)
            if failure.stopped_at >= accepted && at > accepted && skip_blank(text, accepted) == at =>
        {
            match text[..accepted]
                .strip_suffix('"')
                .and_then(|before| before.rfind('"'))
                .filter(|start| text[*start..accepted].contains('\n'))
            {
                Some(start) => error(
                    start..start + 1,
                    "this string runs on to a later line",
                    Some("is its closing quote missing?"),
                ),
                None => error(accepted..accepted, "a comma is missing here", None),
            }
        }
        _ if is_closer || found == ',' => error(token, &format!("expected a value, but found `{found}`"), None),
        _ if found.is_ascii_digit() || found == '-' => error(token, "this is not a valid number here", None),
        (Error::ExpectedComma, _) => match text[..accepted].strip_suffix('"').and_then(|before| before.rfind('"')) {
            Some(start) => error(
                start..start + 1,
                "this string is followed by more text",
                Some("is its closing quote, or a comma, missing?"),
            ),
            None => error(token, "expected a comma or a closing bracket", None),
        },
        (Error::ExpectedIdentifier, _) if found == '"' => error(token, "a field's name has no quotes", None),
        (Error::ExpectedIdentifier | Error::SuggestRawIdentifier(_), _) => {
            error(token.clone(), &format!("unexpected `{}`", &text[token]), None)
        }
        (other, _) => error(token, &format!("this is not valid RON: {other}"), None),
    }
}

/// The text with a space for each `\` in the strings that ron refuses, and where those strings start. Every position stays the same.
///
/// Such a string may be a Windows path. Only the code that reads a value knows whether it wants a path, so that decides.
pub fn without_bad_escapes(text: &str) -> (String, Vec<u32>) {
    let (mut masked, mut starts, mut at) = (String::with_capacity(text.len()), Vec::new(), 0);
    while at < text.len() {
        let blank = skip_blank(text, at);
        let end = if blank > at { blank } else { quoted_end(text, at).unwrap_or(at + 1) };
        let token = &text[at..text.ceil_char_boundary(end)];
        let is_refused =
            || ron::from_str::<String>(token).is_err_and(|error| matches!(error.code, Error::InvalidEscape(_)));
        if token.starts_with('"') && token.contains('\\') && !token.contains("\\\"") && is_refused() {
            starts.push(at as u32);
            masked.push_str(&token.replace('\\', " "));
        } else {
            masked.push_str(token);
        }
        at += token.len();
    }
    (masked, starts)
}
