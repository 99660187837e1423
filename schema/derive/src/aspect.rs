//! `#[derive(Aspect)]` and `#[derive(SystemParam)]`: the struct is fetched as a tuple of its fields, then built from that tuple.

use proc_macro2::{Group, TokenStream, TokenTree};
use quote::{format_ident, quote};
use syn::{Data, DeriveInput, Error, GenericParam, Ident, Member};

/// A struct's fields: their names, their types for `'static`, and a variable for each.
struct Parts {
    members: Vec<Member>,
    types: Vec<TokenStream>,
    variables: Vec<Ident>,
}

impl Parts {
    fn of(input: &DeriveInput, what: &str) -> syn::Result<Self> {
        let parameters: Vec<_> = input.generics.params.iter().collect();
        let (Data::Struct(data), [GenericParam::Lifetime(parameter)]) = (&input.data, &parameters[..]) else {
            let message = format!("{what} is a struct with one lifetime and no other parameter");
            return Err(Error::new(input.ident.span(), message));
        };
        let lifetime = &parameter.lifetime.ident;
        Ok(Self {
            members: data.fields.members().collect(),
            types: data.fields.iter().map(|syn::Field { ty, .. }| make_static(quote!(#ty), lifetime)).collect(),
            variables: (0..data.fields.len()).map(|index| format_ident!("field{index}")).collect(),
        })
    }
}

pub fn expand(input: &DeriveInput) -> syn::Result<TokenStream> {
    let ident = &input.ident;
    let Parts { members, types, variables } = Parts::of(input, "an aspect")?;
    Ok(quote! {
        ::subscene_runtime::__aspect!(#ident, (#(#types,)*), |(#(#variables,)*)| #ident { #(#members: #variables),* });
    })
}

pub fn expand_system_param(input: &DeriveInput) -> syn::Result<TokenStream> {
    let ident = &input.ident;
    let Parts { members, types, variables } = Parts::of(input, "a system's parameter")?;
    // Pairs within pairs, as a tuple can have only twelve parts.
    let mut fields = quote!(());
    let mut pattern = quote!(());
    for (ty, variable) in types.iter().zip(&variables).rev() {
        fields = quote!((#ty, #fields));
        pattern = quote!((#variable, #pattern));
    }
    Ok(quote!(::subscene_runtime::__system_param!(#ident, #fields, |#pattern| #ident { #(#members: #variables),* });))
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
