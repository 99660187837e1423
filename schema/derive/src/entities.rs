//! Finding the entities among a type's fields.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Data, DeriveInput, Fields, Ident, Type};

use crate::attributes;

/// A `match` on `value` that runs `each(binding, type, name)` for every field of whichever variant it is.
fn for_each_field(data: &Data, each: impl Fn(&Ident, &Type, &str) -> TokenStream) -> TokenStream {
    let shapes: Vec<(TokenStream, &Fields)> = match data {
        Data::Struct(data) => vec![(quote!(Self), &data.fields)],
        Data::Enum(data) if !data.variants.is_empty() => {
            data.variants.iter().map(|syn::Variant { ident, fields, .. }| (quote!(Self::#ident), fields)).collect()
        }
        _ => return quote!(let _ = value;),
    };
    let mut arms = Vec::new();
    for (path, fields) in shapes {
        let mut bindings = Vec::new();
        let mut statements = Vec::new();
        for (index, (field, member)) in fields.iter().zip(fields.members()).enumerate() {
            let binding = format_ident!("field{index}");
            statements.push(each(&binding, &field.ty, &attributes::member_name(&member)));
            bindings.push(quote!(#member: #binding));
        }
        arms.push(quote!(#path { #(#bindings),* } => { #(#statements)* }));
    }
    quote! {
        #[allow(unused_imports)]
        use ::subscene_runtime::schema::probe::Fallback as _;
        match value { #(#arms)* }
    }
}

/// A closure that visits each field whose type turns out to be `HoldsEntities`.
pub fn visit_entities(data: &Data) -> TokenStream {
    let probe = quote!(::subscene_runtime::schema::probe);
    let visits = for_each_field(data, |field, ty, _| quote!(#probe::Probe::<#ty>::visit(#field, _visit);));
    quote!(|value, _visit| { #visits })
}

/// A closure that names the first field in which a placeholder can be seen.
pub fn find_placeholder(data: &Data) -> TokenStream {
    let probe = quote!(::subscene_runtime::schema::probe);
    let searches = for_each_field(data, |field, ty, name| {
        quote! {
            if !#probe::Probe::<#ty>::hides_nothing() && #probe::prints_placeholder(#field, #probe::Probe::<#ty>::printer()) {
                return ::core::option::Option::Some(#name);
            }
        }
    });
    quote!(|value| { #searches ::core::option::Option::None })
}

/// `#[derive(HoldsEntities)]`, which `#[derive(Plain)]` includes.
pub fn expand(input: &DeriveInput) -> syn::Result<TokenStream> {
    attributes::refuse_generics(input, "a type that derives `HoldsEntities`")?;
    let ident = &input.ident;
    let visit = visit_entities(&input.data);
    Ok(quote! {
        #[automatically_derived]
        impl ::subscene_runtime::schema::HoldsEntities for #ident {
            fn visit_entities(&mut self, visit: &mut dyn FnMut(&mut ::subscene_runtime::schema::Entity)) {
                let each: fn(&mut Self, &mut dyn FnMut(&mut ::subscene_runtime::schema::Entity)) = #visit;
                each(self, visit);
            }
        }
    })
}
