//! One crate's public API as lines that change only when a program could notice.

use std::collections::BTreeSet;
use std::error::Error;
use std::path::Path;

use public_api::tokens::Token;
use rustdoc_types::{Attribute, Crate, Id, Item, ItemEnum, StructKind, VariantKind};

pub fn of_crate(json: &Path) -> Result<Vec<String>, Box<dyn Error>> {
    let api = public_api::Builder::from_rustdoc_json(json).omit_blanket_impls(true).build()?;
    let mut lines: Vec<String> = api.items().filter_map(|item| spell(&item.tokens().collect::<Vec<_>>())).collect();

    let parsed: Crate = serde_json::from_slice(&std::fs::read(json)?)?;
    let crate_name = name_of(&parsed, &parsed.root);
    for item in parsed.index.values().filter(|item| item.crate_id == 0) {
        if let Some(members) = closed_members(&parsed, item) {
            lines.push(format!("closed {crate_name} {} {{ {} }}", name_of(&parsed, &item.id), members.join(", ")));
        }
    }
    Ok(lines)
}

/// Leaves out the members of types that no public item mentions. Those are `pub` only inside private or hidden modules.
pub fn worth_promising(lines: &BTreeSet<String>) -> Vec<&str> {
    let mut mentioned = BTreeSet::new();
    for line in lines.iter().filter(|line| closed_type(line).is_none()) {
        mentioned.extend(line.split(|c: char| !c.is_alphanumeric() && c != '_'));
    }
    let lines = lines.iter().map(String::as_str);
    lines.filter(|line| closed_type(line).is_none_or(|name| mentioned.contains(name))).collect()
}

/// The name in a line such as `closed some_crate Name { members }`.
fn closed_type(line: &str) -> Option<&str> {
    line.strip_prefix("closed ")?.split(' ').nth(1)
}

/// An item's line, or `None` if the item is not promised.
///
/// Only the item's own path is kept whole. The types that it mentions come with the private module that defines them,
/// which may change freely, so they are cut down to their names.
fn spell(tokens: &[&Token]) -> Option<String> {
    let whole: String = tokens.iter().map(|token| token.text()).collect();
    // These traits are unstable, or serve only Subscene's own crates.
    if ["bincode", "::Freeze ", "::UnsafeUnpin ", "::StructuralPartialEq "].iter().any(|name| whole.contains(name)) {
        return None;
    }
    let is_impl = tokens.iter().take(4).any(|token| token.text() == "impl");
    let mut in_own_path = !is_impl;
    let mut has_started_path = false;
    let mut line = String::new();
    let mut rest = tokens;
    while let [token, after @ ..] = rest {
        rest = after;
        let is_name = matches!(token, Token::Identifier(_) | Token::Type(_) | Token::Function(_));
        has_started_path |= is_name;
        in_own_path &= !has_started_path || is_name || token.text() == "::";

        let next = after.first().map_or("", |next| next.text());
        let is_module = matches!(token, Token::Identifier(_)) && next == "::";
        let is_parameter_name = matches!(token, Token::Identifier(_)) && next == ":";
        if !in_own_path && (is_module || is_parameter_name) {
            rest = &after[1..];
        } else if token.text() != " " || !line.ends_with([' ', '(']) {
            line.push_str(token.text());
        }
    }
    // Whether private fields have names is nobody's business.
    if let Some((head, fields)) = line.split_once('(')
        && head.contains("struct ")
        && fields.chars().all(|c| "_, )".contains(c))
    {
        return Some(head.into());
    }
    Some(line)
}

fn name_of<'c>(parsed: &'c Crate, id: &Id) -> &'c str {
    parsed.index.get(id).and_then(|item| item.name.as_deref()).unwrap_or("_")
}

/// All the fields, variants or required trait items, if a program may rely on there being no others.
fn closed_members<'c>(parsed: &'c Crate, item: &'c Item) -> Option<Vec<&'c str>> {
    if item.attrs.contains(&Attribute::NonExhaustive) {
        return None;
    }
    let members: Vec<Id> = match &item.inner {
        ItemEnum::Struct(body) => match &body.kind {
            StructKind::Unit => Vec::new(),
            StructKind::Tuple(fields) => fields.iter().copied().collect::<Option<_>>()?,
            StructKind::Plain { fields, has_stripped_fields: false } => fields.clone(),
            StructKind::Plain { .. } => return None,
        },
        ItemEnum::Enum(body) => body.variants.clone(),
        ItemEnum::Variant(body) => match &body.kind {
            VariantKind::Struct { fields, .. } => fields.clone(),
            // The variant's own line spells these out.
            VariantKind::Plain | VariantKind::Tuple(_) => return None,
        },
        ItemEnum::Trait(body) => body.items.iter().copied().filter(|id| is_required(&parsed.index[id])).collect(),
        _ => return None,
    };
    Some(members.iter().map(|id| name_of(parsed, id)).collect())
}

fn is_required(trait_item: &Item) -> bool {
    match &trait_item.inner {
        ItemEnum::Function(function) => !function.has_body,
        ItemEnum::AssocConst { value, .. } => value.is_none(),
        ItemEnum::AssocType { type_, .. } => type_.is_none(),
        _ => false,
    }
}
