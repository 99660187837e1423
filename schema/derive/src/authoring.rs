//! `#[derive(Authoring)]`. It follows the serde attributes that change what a designer writes.

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{Attribute, Data, DeriveInput, Member};

use crate::attributes;

#[derive(Default)]
struct Serde {
    rename: Option<String>,
    skipped: bool,
    /// A function that makes the default.
    default: Option<TokenStream>,
}

impl Serde {
    fn read(attributes: &[Attribute]) -> syn::Result<Self> {
        let mut serde = Self::default();
        attributes::options(attributes, "serde", |option| {
            let has_value = option.input.peek(syn::Token![=]);
            match option.path.get_ident().map(ToString::to_string).unwrap_or_default().as_str() {
                "rename" if has_value => serde.rename = Some(attributes::string(&option)?),
                "default" if has_value => serde.default = Some(attributes::string(&option)?.parse()?),
                "default" => serde.default = Some(quote!(::core::default::Default::default)),
                "skip" | "skip_deserializing" => serde.skipped = true,
                _ => attributes::skip(&option)?,
            }
            Ok(())
        })?;
        Ok(serde)
    }
}

pub fn expand(input: &DeriveInput) -> syn::Result<TokenStream> {
    attributes::refuse_generics(input, "an authoring type")?;
    let (ident, doc) = (&input.ident, attributes::doc(&input.attrs));
    let (mut name, mut aliases) = (ident.unraw().to_string(), Vec::new());
    attributes::options(&input.attrs, "authoring", |option| {
        match option.path.get_ident().map(ToString::to_string).as_deref() {
            Some("name") => name = attributes::string(&option)?,
            Some("alias") => aliases.push(attributes::string(&option)?),
            _ => return Err(option.error("expected `name` or `alias`")),
        }
        Ok(())
    })?;
    let Data::Struct(data) = &input.data else {
        return Err(syn::Error::new(ident.span(), "an authoring type is a struct"));
    };
    let container = Serde::read(&input.attrs)?;
    let mut fields = Vec::new();
    for (field, member) in data.fields.iter().zip(data.fields.members()) {
        let serde = Serde::read(&field.attrs)?;
        if !serde.skipped {
            fields.push(describe_field(field, &member, serde, &container));
        }
    }
    Ok(quote! {
        #[automatically_derived]
        impl ::subscene_baking::Authoring for #ident {
            const NAME: &'static str = #name;
            const ALIASES: &'static [&'static str] = &[#(#aliases),*];
            const DOC: &'static str = #doc;
            fn fields() -> ::std::vec::Vec<::subscene_baking::FieldListing> {
                use ::subscene_baking::__schema::probe::Fallback as _;
                ::std::vec![#(#fields),*]
            }
        }
    })
}

fn describe_field(field: &syn::Field, member: &Member, serde: Serde, container: &Serde) -> TokenStream {
    let (ty, doc) = (&field.ty, attributes::doc(&field.attrs));
    let name = serde.rename.unwrap_or_else(|| attributes::member_name(member));
    let type_name = quote!(#ty).to_string().replace(' ', "").replace(',', ", ").replace(';', "; ");
    let default = match (serde.default, &container.default) {
        (Some(default), _) => quote!(Some(&#default())),
        (None, Some(default)) => quote!(Some(&::core::convert::identity::<Self>(#default()).#member)),
        (None, None) if type_name.starts_with("Option<") => quote!(Some(&None)),
        (None, None) => quote!(None),
    };
    quote!(::subscene_baking::FieldListing::derived::<#ty>(#name, #type_name, #doc, #default, ::subscene_baking::__schema::probe::Probe::<#ty>::printer()))
}
