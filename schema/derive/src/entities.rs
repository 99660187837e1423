//! Finding the entities among a type's fields.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Data, Fields};

/// A closure that visits each field whose type turns out to be `HoldsEntities`.
pub fn visit_entities(data: &Data) -> TokenStream {
    let arm = |path: TokenStream, fields: &Fields| {
        let (members, types) = (fields.members(), fields.iter().map(|field| &field.ty));
        let names: Vec<_> = (0..fields.len()).map(|index| format_ident!("field{index}")).collect();
        quote!(#path { #(#members: #names),* } => { #(::subscene_runtime::schema::probe::Probe::<#types>::visit(#names, _visit);)* })
    };
    let arms: Vec<_> = match data {
        Data::Struct(data) => vec![arm(quote!(Self), &data.fields)],
        Data::Enum(data) if !data.variants.is_empty() => {
            data.variants.iter().map(|syn::Variant { ident, fields, .. }| arm(quote!(Self::#ident), fields)).collect()
        }
        _ => return quote!(|_, _| ()),
    };
    quote!(|value, _visit| {
        #[allow(unused_imports)]
        use ::subscene_runtime::schema::probe::Fallback as _;
        match value { #(#arms)* }
    })
}
