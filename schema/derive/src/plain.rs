//! `#[derive(Plain)]`, whose description of a type `#[derive(Component)]` shares.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Error};

use crate::{attributes, entities};

/// A newtype that is `#[repr(transparent)]` is baked as what it wraps, unless it is a component, which must have fields.
pub fn expand(input: &DeriveInput, is_component: bool) -> syn::Result<TokenStream> {
    attributes::refuse_generics(input, "a baked type")?;
    let (ident, ty) = (&input.ident, describe(input, is_component)?);
    let holds_entities = entities::expand(input)?;
    // The description is taken from the compiler's own offsets and discriminants, and every field is itself `Plain`.
    Ok(quote! {
        #holds_entities

        #[automatically_derived]
        unsafe impl ::subscene_runtime::schema::Plain for #ident {
            fn plain_type() -> ::subscene_runtime::schema::Type {
                #ty
            }
        }
    })
}

fn describe(input: &DeriveInput, is_component: bool) -> syn::Result<TokenStream> {
    let mut reprs = Vec::new();
    attributes::options(&input.attrs, "repr", |option| {
        reprs.extend(option.path.get_ident().map(ToString::to_string));
        attributes::skip(&option)
    })?;
    let has = |repr: &str| reprs.iter().any(|given| given == repr);
    let refuse = |need: &str| {
        let advice = "or mark a component that is never baked `#[component(managed)]`";
        Err(Error::new(input.ident.span(), format!("to be baked, {need}; {advice}")))
    };
    // Cast to a number, `Variant()` is a function's address.
    let is_unit = |variant: &syn::Variant| matches!(variant.fields, syn::Fields::Unit);
    let name = input.ident.unraw().to_string();
    match &input.data {
        Data::Struct(data) if has("packed") || !(has("C") || has("transparent") || data.fields.is_empty()) => {
            refuse("a struct needs `#[repr(C)]`, without `packed`")
        }
        Data::Struct(data) if has("transparent") && data.fields.len() > 1 => {
            refuse("a struct of several fields needs `#[repr(C)]`")
        }
        Data::Struct(data) if has("transparent") && data.fields.len() == 1 && !is_component => {
            let ty = data.fields.iter().map(|field| &field.ty);
            Ok(quote!(#(<#ty as ::subscene_runtime::schema::Plain>::plain_type())*))
        }
        Data::Struct(data) => {
            let fields = data.fields.iter().zip(data.fields.members()).map(|(field, member)| {
                let (name, ty) = (attributes::member_name(&member), &field.ty);
                let (aliases, doc) = (attributes::aliases(&field.attrs)?, attributes::doc(&field.attrs));
                let ty = quote_spanned!(ty.span()=> <#ty as ::subscene_runtime::schema::Plain>::plain_type());
                let offset = quote!(::core::mem::offset_of!(Self, #member));
                Ok(quote!(::subscene_runtime::schema::Field::derived(#name, #offset, #ty, &[#(#aliases),*], #doc)))
            });
            let fields = fields.collect::<syn::Result<Vec<_>>>()?;
            let body =
                quote!(::subscene_runtime::schema::StructType::derived::<Self>(#name, ::std::vec![#(#fields),*]));
            Ok(quote!(::core::convert::Into::into(#body)))
        }
        Data::Enum(data) if reprs == ["u8"] && data.variants.iter().all(is_unit) => {
            let variants = data.variants.iter().map(|variant| {
                let (ident, aliases) = (&variant.ident, attributes::aliases(&variant.attrs)?);
                let name = ident.unraw().to_string();
                Ok(quote!(::subscene_runtime::schema::Variant::new(#name, Self::#ident as u8, ::std::vec![], &[#(#aliases),*])))
            });
            let variants = variants.collect::<syn::Result<Vec<_>>>()?;
            let body = quote!(::subscene_runtime::schema::EnumType::new(#name, ::std::vec![#(#variants),*]));
            // An attribute can be spelt so that only the compiler knows it, so the size is checked as well.
            Ok(quote!({
                const { ::core::assert!(::core::mem::size_of::<Self>() == 1, "an enum must take one byte") };
                ::core::convert::Into::into(#body)
            }))
        }
        Data::Enum(_) => refuse("an enum needs `#[repr(u8)]` and no fields (one with data can go in a blob)"),
        Data::Union(_) => refuse("a type must be a struct or an enum"),
    }
}
