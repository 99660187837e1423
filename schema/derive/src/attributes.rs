//! Reading the attributes that several macros share.

use syn::ext::IdentExt;
use syn::meta::ParseNestedMeta;
use syn::{Attribute, DeriveInput, Expr, ExprLit, Lit, LitStr, Member, Meta};

/// The doc comment, as one line per paragraph.
pub fn doc(attributes: &[Attribute]) -> String {
    let lines = attributes.iter().filter(|attribute| attribute.path().is_ident("doc")).filter_map(|attribute| {
        let Meta::NameValue(pair) = &attribute.meta else { return None };
        let Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) = &pair.value else { return None };
        Some(text.value().trim().to_owned())
    });
    lines.collect::<Vec<_>>().split(String::is_empty).map(|lines| lines.join(" ")).collect::<Vec<_>>().join("\n")
}

/// Calls `option` on each entry of each `#[name(..)]`.
pub fn options(
    attributes: &[Attribute],
    name: &str,
    mut option: impl FnMut(ParseNestedMeta<'_>) -> syn::Result<()>,
) -> syn::Result<()> {
    let mut named = attributes.iter().filter(|attribute| attribute.path().is_ident(name));
    named.try_for_each(|attribute| attribute.parse_nested_meta(&mut option))
}

/// Which attribute holds a component's options.
pub fn own_name(attributes: &[Attribute]) -> &'static str {
    if attributes.iter().any(|attribute| attribute.path().is_ident("subscene")) { "subscene" } else { "component" }
}

/// The string after an option's `=`.
pub fn string(option: &ParseNestedMeta<'_>) -> syn::Result<String> {
    Ok(option.value()?.parse::<LitStr>()?.value())
}

/// Passes over the value of an option that is not ours.
pub fn skip(option: &ParseNestedMeta<'_>) -> syn::Result<()> {
    while !option.input.is_empty() && !option.input.peek(syn::Token![,]) {
        option.input.parse::<proc_macro2::TokenTree>()?;
    }
    Ok(())
}

/// The `alias` options of a field or variant.
pub fn aliases(attributes: &[Attribute]) -> syn::Result<Vec<String>> {
    let mut aliases = Vec::new();
    options(attributes, own_name(attributes), |option| {
        if !option.path.is_ident("alias") {
            return Err(option.error("a field or variant takes only `alias = \"...\"`"));
        }
        aliases.push(string(&option)?);
        Ok(())
    })?;
    Ok(aliases)
}

/// A field's name as designers write it.
pub fn member_name(member: &Member) -> String {
    match member {
        Member::Named(name) => name.unraw().to_string(),
        Member::Unnamed(index) => index.index.to_string(),
    }
}

/// A type is identified by one stable name, which a generic type cannot have.
pub fn refuse_generics(input: &DeriveInput, what: &str) -> syn::Result<()> {
    match input.generics.params.first() {
        Some(parameter) => Err(syn::Error::new_spanned(parameter, format!("{what} cannot be generic"))),
        None => Ok(()),
    }
}
