//! `#[derive(Aspect)]`: the struct is queried as a tuple of its fields, then built from that tuple.

use proc_macro2::{Group, TokenStream, TokenTree};
use quote::{format_ident, quote};
use syn::{Data, DeriveInput, Error, GenericParam, Ident};

pub fn expand(input: &DeriveInput) -> syn::Result<TokenStream> {
    let ident = &input.ident;
    let parameters: Vec<_> = input.generics.params.iter().collect();
    let (Data::Struct(data), [GenericParam::Lifetime(parameter)]) = (&input.data, &parameters[..]) else {
        return Err(Error::new(ident.span(), "an aspect is a struct with one lifetime and no other parameter"));
    };
    let types = data.fields.iter().map(|syn::Field { ty, .. }| make_static(quote!(#ty), &parameter.lifetime.ident));
    let members = data.fields.members();
    let names: Vec<_> = (0..data.fields.len()).map(|index| format_ident!("field{index}")).collect();
    Ok(quote!(::subscene_runtime::__aspect!(#ident, (#(#types,)*), |(#(#names,)*)| #ident { #(#members: #names),* });))
}

/// Replaces `'lifetime` with `'static`.
fn make_static(tokens: TokenStream, lifetime: &Ident) -> TokenStream {
    let mut after_quote = false;
    let replace = |token: TokenTree| {
        let is_lifetime =
            std::mem::replace(&mut after_quote, matches!(&token, TokenTree::Punct(p) if p.as_char() == '\''));
        match token {
            TokenTree::Ident(ident) if is_lifetime && ident == *lifetime => Ident::new("static", ident.span()).into(),
            TokenTree::Group(group) => Group::new(group.delimiter(), make_static(group.stream(), lifetime)).into(),
            other => other,
        }
    };
    tokens.into_iter().map(replace).collect()
}
