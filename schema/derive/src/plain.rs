//! `#[derive(Plain)]`, whose description of a type `#[derive(Component)]` shares.

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{Data, DataEnum, DeriveInput, Error, Fields, Member};

use crate::field_types::plain_type;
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
    let name = input.ident.unraw().to_string();
    match &input.data {
        Data::Struct(data) if has("packed") || !(has("C") || has("transparent") || data.fields.is_empty()) => {
            refuse("a struct needs `#[repr(C)]`, without `packed`")
        }
        Data::Struct(data) if has("transparent") && data.fields.len() > 1 => {
            refuse("a struct of several fields needs `#[repr(C)]`")
        }
        Data::Struct(data) if has("transparent") && data.fields.len() == 1 && !is_component => {
            Ok(data.fields.iter().map(|field| plain_type(&field.ty)).collect())
        }
        Data::Struct(data) => {
            let fields = fields(&data.fields, |member, _| quote!(::core::mem::offset_of!(Self, #member)))?;
            let body =
                quote!(::subscene_runtime::schema::StructType::derived::<Self>(#name, ::std::vec![#(#fields),*]));
            Ok(quote!(::core::convert::Into::into(#body)))
        }
        Data::Enum(data) if reprs == ["u8"] => describe_enum(&name, data),
        Data::Enum(_) => refuse("an enum needs `#[repr(u8)]`, and no other `repr`"),
        Data::Union(_) => refuse("a type must be a struct or an enum"),
    }
}

/// `offset` is given each field's name and position.
fn fields(fields: &Fields, offset: impl Fn(&Member, usize) -> TokenStream) -> syn::Result<Vec<TokenStream>> {
    let mut described = Vec::new();
    for (index, (field, member)) in fields.iter().zip(fields.members()).enumerate() {
        let name = attributes::member_name(&member);
        let offset = offset(&member, index);
        let ty = plain_type(&field.ty);
        let aliases = attributes::aliases(&field.attrs)?;
        let doc = attributes::doc(&field.attrs);
        described.push(quote!(::subscene_runtime::schema::Field::derived(#name, #offset, #ty, &[#(#aliases),*], #doc)));
    }
    Ok(described)
}

/// Rust lays out each variant of a `#[repr(u8)]` enum as a `#[repr(C)]` struct that starts with the tag.
fn describe_enum(name: &str, data: &DataEnum) -> syn::Result<TokenStream> {
    let schema = quote!(::subscene_runtime::schema);
    let mut variants = Vec::new();
    let mut placements = Vec::new();
    // An enum with data cannot be cast to its tag, so this counts as the compiler does: on from the last that is stated.
    let mut stated = quote!(0);
    let mut since_stated = 0u8;
    for variant in &data.variants {
        if let Some((_, value)) = &variant.discriminant {
            stated = quote!(#value);
            since_stated = 0;
        }
        let tag = quote!(const { let stated: u8 = #stated; stated + #since_stated });
        since_stated = since_stated.wrapping_add(1);

        let types = variant.fields.iter().map(|field| &field.ty);
        let placed = quote!(#schema::blob::place(1, [#((::core::mem::size_of::<#types>(), ::core::mem::align_of::<#types>())),*]));
        let fields = fields(&variant.fields, |_, index| quote!(#placed.0[#index]))?;
        let name = variant.ident.unraw().to_string();
        let aliases = attributes::aliases(&variant.attrs)?;
        variants.push(quote!(#schema::Variant::new(#name, #tag, ::std::vec![#(#fields),*], &[#(#aliases),*])));
        placements.push(placed);
    }
    // An attribute can be spelt so that only the compiler knows it, so the size is checked as well.
    Ok(quote!({
        const {
            let (end, align) = (1, 1);
            #(let (end, align) = (#schema::blob::max(end, #placements.1), #schema::blob::max(align, #placements.2));)*
            let size = usize::next_multiple_of(end, align);
            ::core::assert!(::core::mem::size_of::<Self>() == size, "an enum must take only its tag and its fields");
        };
        ::core::convert::Into::into(#schema::EnumType::derived::<Self>(#name, ::std::vec![#(#variants),*]))
    }))
}
