//! The grammar of object paths, which the bake, importers and the runtime all share.
//!
//! A path is names joined by `/`. Besides the names that designers give, there are three that the bake makes up:
//!
//! | Name | Stands for |
//! |---|---|
//! | `#2` | The third unnamed object among its siblings |
//! | `Crate+1`, `#2+1` | An object's first additional entity |
//! | `+1` | The first entity that a baking system made |

use std::borrow::Cow;

/// What joins the names in a path.
pub const SEPARATOR: char = '/';

/// The name of an unnamed object that has `elders` unnamed siblings before it.
pub fn unnamed(elders: u32) -> String {
    format!("#{elders}")
}

/// The name of an object's additional entity. They count from 1.
pub fn additional(owner: &str, number: u32) -> String {
    format!("{owner}+{number}")
}

/// The name of an entity that a baking system made. They count from 1.
pub fn made_by_system(number: u32) -> String {
    additional("", number)
}

/// The first name of a path, and the rest if there is any.
pub fn split_first(path: &str) -> (&str, Option<&str>) {
    match path.split_once(SEPARATOR) {
        Some((first, rest)) => (first, Some(rest)),
        None => (path, None),
    }
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The digits in an unnamed object's name.
fn unnamed_number(name: &str) -> Option<&str> {
    name.strip_prefix('#').filter(|number| is_number(number))
}

/// The owner's name and the number in an additional entity's name.
fn owner_and_number(name: &str) -> Option<(&str, &str)> {
    name.rsplit_once('+').filter(|(_, number)| is_number(number))
}

/// A number as the bake writes it.
fn parse_number(digits: &str) -> Option<u32> {
    digits.parse().ok().filter(|_| digits == "0" || !digits.starts_with('0'))
}

/// The number of the unnamed object that a name stands for.
pub fn ordinal(name: &str) -> Option<u32> {
    parse_number(unnamed_number(name)?)
}

/// An additional entity's name as its owner's and the rest: `Crate` and `+1`. One that a system made has an empty owner.
pub fn split_additional(name: &str) -> Option<(&str, &str)> {
    owner_and_number(name).map(|(owner, _)| name.split_at(owner.len()))
}

/// Why a designer cannot give an object this name, as the end of a sentence that starts "a name".
pub fn fault(name: &str) -> Option<&'static str> {
    if name.is_empty() {
        Some("cannot be empty")
    } else if name == "." || name == ".." {
        Some("cannot be `.` or `..`")
    } else if name.contains(SEPARATOR) {
        Some("cannot contain `/`, which separates the names in a path")
    } else if unnamed_number(name).is_some() {
        Some("cannot be `#` and a number, which stands for an unnamed object")
    } else if owner_and_number(name).is_some() {
        Some("cannot end in `+` and a number, which stands for an additional entity")
    } else {
        None
    }
}

/// The nearest name that has no [`fault`].
pub fn made_legal(name: &str) -> Cow<'_, str> {
    if fault(name).is_none() {
        return Cow::Borrowed(name);
    }
    let mut legal = name.replace(SEPARATOR, "_");
    if fault(&legal).is_some() {
        legal.push('_');
    }
    Cow::Owned(legal)
}

/// Users' text could otherwise move the cursor, recolour the terminal or reverse the line.
pub fn escape(text: &str) -> String {
    let is_unsafe = |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars()
        .map(|c| if is_unsafe(c) && c != '\t' { c.escape_default().to_string() } else { c.to_string() })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_designer_can_take_a_name_that_the_bake_makes_up() {
        for name in [unnamed(2), additional("Crate", 1), additional(&unnamed(2), 3), made_by_system(1)] {
            assert!(fault(&name).is_some(), "{name}");
            assert_eq!(fault(&made_legal(&name)), None);
        }
    }

    #[test]
    fn only_names_by_position_have_an_ordinal() {
        let names = ["#2", "#0", "#02", "#2+3", "#two", "#", "2"];
        assert_eq!(names.map(ordinal), [Some(2), Some(0), None, None, None, None, None]);
        let split = ["Crate+1", "+12", "a+b", "+"].map(split_additional);
        assert_eq!(split, [Some(("Crate", "+1")), Some(("", "+12")), None, None]);
    }
}
