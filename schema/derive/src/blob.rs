//! `#[derive(Blob)]`. A struct is treated as an enum of one variant with no tag.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Attribute, Data, DeriveInput, Error, Expr, Fields, Ident};

use crate::attributes;

/// The `#[blob(..)]` options of a field or variant.
#[derive(Default)]
struct MemberOptions {
    aliases: Vec<String>,
    default: Option<Expr>,
}

impl MemberOptions {
    fn read(attributes: &[Attribute], is_field: bool) -> syn::Result<Self> {
        let mut options = Self::default();
        attributes::options(attributes, "blob", |option| {
            if option.path.is_ident("alias") {
                options.aliases.push(attributes::string(&option)?);
            } else if option.path.is_ident("default") && is_field {
                options.default = Some(option.value()?.parse()?);
            } else {
                return Err(option.error("expected `alias = \"...\"`, or on a field `default = value`"));
            }
            Ok(())
        })?;
        Ok(options)
    }
}

/// A struct's or a variant's fields, and the pieces of code that they need.
struct Record<'a> {
    /// `::Variant`, or nothing.
    variant: TokenStream,
    fields: &'a Fields,
    /// `<Type as Blob>` for each field, pointing errors at that field.
    blobs: Vec<TokenStream>,
    /// A constant expression for the fields' offsets, end and alignment.
    placed: TokenStream,
}

impl<'a> Record<'a> {
    fn new(variant: Option<&Ident>, fields: &'a Fields) -> Self {
        let blob = |syn::Field { ty, .. }: &_| quote_spanned!(ty.span()=> <#ty as ::subscene_runtime::schema::Blob>);
        let blobs: Vec<_> = fields.iter().map(blob).collect();
        let start = usize::from(variant.is_some());
        let placed = quote!(::subscene_runtime::schema::blob::place(#start, [#((#blobs::SIZE, #blobs::ALIGN)),*]));
        Self { variant: variant.map(|ident| quote!(::#ident)).unwrap_or_default(), fields, blobs, placed }
    }

    fn view_fields(&self) -> TokenStream {
        let fields =
            self.fields.iter().zip(&self.blobs).map(|(syn::Field { attrs, vis, ident, colon_token, .. }, blob)| {
                let docs = attrs.iter().filter(|attribute| attribute.path().is_ident("doc"));
                quote!(#(#docs)* #vis #ident #colon_token #blob::View<'a>)
            });
        match self.fields {
            Fields::Named(_) => quote!({ #(#fields),* }),
            Fields::Unnamed(_) => quote!(( #(#fields),* )),
            Fields::Unit => quote!(),
        }
    }

    fn describe(&self) -> syn::Result<TokenStream> {
        let mut described = Vec::new();
        for ((field, member), blob) in self.fields.iter().zip(self.fields.members()).zip(&self.blobs) {
            let MemberOptions { aliases, default } = MemberOptions::read(&field.attrs, true)?;
            let name = attributes::member_name(&member);
            let doc = attributes::doc(&field.attrs);
            let write_default = self.write_default(field, &member, blob, default);
            described.push(quote! {
                ::subscene_runtime::schema::Field::derived(#name, 0, #blob::describe(_types), &[#(#aliases),*], #doc)
                    .with_default(|_writer| { #write_default })
            });
        }
        Ok(quote!(::std::vec![#(#described),*]))
    }

    /// Writes the value that is stated for a field, or else that it has in its struct's `Default`, or else its own type's `Default`.
    fn write_default(
        &self,
        field: &syn::Field,
        member: &syn::Member,
        blob: &TokenStream,
        stated: Option<Expr>,
    ) -> TokenStream {
        if let Some(value) = stated {
            return quote!(#blob::write(&(#value), _writer, 0); true);
        }
        let ty = &field.ty;
        let from_struct = self.variant.is_empty().then(|| {
            quote! {
                if let ::core::option::Option::Some(_make) = ::subscene_runtime::schema::probe::Probe::<Self>::defaulter() {
                    #blob::write(&_make().#member, _writer, 0);
                    return true;
                }
            }
        });
        quote! {
            #from_struct
            if let ::core::option::Option::Some(_make) = ::subscene_runtime::schema::probe::Probe::<#ty>::defaulter() {
                #blob::write(&_make(), _writer, 0);
                return true;
            }
            false
        }
    }

    fn write_arm(&self, tag: Option<u8>) -> TokenStream {
        let Self { variant, blobs, placed, .. } = self;
        let (members, indices) = (self.fields.members(), 0..blobs.len());
        let names: Vec<_> = indices.clone().map(|index| format_ident!("field{index}")).collect();
        let tag = tag.map(|tag| quote!(_writer.put(_at, &[#tag]);));
        quote!(Self #variant { #(#members: #names),* } => {
            #tag
            #(#blobs::write(#names, _writer, _at + const { #placed.0[#indices] });)*
        })
    }

    fn view(&self, view: &Ident) -> TokenStream {
        let Self { variant, blobs, placed, .. } = self;
        let (members, indices) = (self.fields.members(), 0..blobs.len());
        quote!(#view #variant { #(#members: #blobs::view(_at.offset(const { #placed.0[#indices] }))),* })
    }
}

fn is_non_exhaustive(input: &DeriveInput) -> syn::Result<bool> {
    let mut is_given = false;
    for attribute in input.attrs.iter().filter(|attribute| attribute.path().is_ident("blob")) {
        attribute.parse_nested_meta(|option| {
            is_given = option.path.is_ident("non_exhaustive");
            if is_given { Ok(()) } else { Err(option.error("expected `non_exhaustive`")) }
        })?;
    }
    Ok(is_given)
}

pub fn expand(input: &DeriveInput) -> syn::Result<TokenStream> {
    attributes::refuse_generics(input, "a blob type")?;
    let DeriveInput { ident, vis, .. } = input;
    let (records, variants): (Vec<_>, Vec<_>) = match &input.data {
        Data::Struct(data) => (vec![Record::new(None, &data.fields)], vec![]),
        Data::Enum(data) if (1..=256).contains(&data.variants.len()) => data
            .variants
            .iter()
            .map(|variant| (Record::new(Some(&variant.ident), &variant.fields), &variant.ident))
            .unzip(),
        _ => return Err(Error::new(ident.span(), "a blob type is a struct, or an enum of 1 to 256 variants")),
    };
    let borrows = records.iter().any(|record| !record.fields.is_empty());
    let view = if borrows { format_ident!("{ident}View") } else { ident.clone() };
    let (name, tags) = (ident.unraw().to_string(), 0..=u8::MAX);
    let fields = records.iter().map(Record::view_fields);
    let described = records.iter().map(Record::describe).collect::<syn::Result<Vec<_>>>()?;
    let mut aliases = Vec::new();
    if let Data::Enum(data) = &input.data {
        for variant in &data.variants {
            aliases.push(MemberOptions::read(&variant.attrs, false)?.aliases);
        }
    }
    let views: Vec<_> = records.iter().map(|record| record.view(&view)).collect();

    let (definition, ty, write, read) = if variants.is_empty() {
        let end = matches!(records[0].fields, Fields::Unnamed(_)).then(|| quote!(;));
        let definition = quote!(struct #view<'a> #(#fields)* #end);
        (definition, quote!(StructType::new(#name, #(#described)*)), records[0].write_arm(None), views[0].clone())
    } else {
        let names = variants.iter().map(|variant| variant.unraw().to_string());
        let arms = records.iter().zip(tags.clone()).map(|(record, tag)| record.write_arm(Some(tag)));
        let (first, others, other_tags) = (&views[0], &views[1..], tags.clone().skip(1));
        (
            quote!(enum #view<'a> { #(#variants #fields),* }),
            quote!(EnumType::new(#name, ::std::vec![#(::subscene_runtime::schema::Variant::new(#names, #tags, #described, &[#(#aliases),*])),*])),
            quote!(#(#arms)*),
            quote!(match _at.read::<u8>() { #(#other_tags => #others,)* _ => #first }),
        )
    };
    let can_grow = is_non_exhaustive(input)?.then(|| quote!(#[non_exhaustive]));
    let doc = format!("A [`{name}`] in a blob, read in place.");
    let definition =
        borrows.then(|| quote!(#[doc = #doc] #[allow(missing_docs, dead_code)] #can_grow #vis #definition));
    let lifetime = borrows.then(|| quote!(<'a>));
    let placed: Vec<_> = records.iter().map(|record| &record.placed).collect();
    Ok(quote! {
        #definition
        const _: () = {
            #[allow(unused_imports)]
            use ::subscene_runtime::schema::probe::Fallback as _;
            #[automatically_derived]
            impl ::subscene_runtime::schema::Blob for #ident {
                type View<'a> = #view #lifetime;
                const SIZE: usize = {
                    let end = 0;
                    #(let end = ::subscene_runtime::schema::blob::max(end, #placed.1);)*
                    end.next_multiple_of(<Self as ::subscene_runtime::schema::Blob>::ALIGN)
                };
                const ALIGN: usize = {
                    let align = 1;
                    #(let align = ::subscene_runtime::schema::blob::max(align, #placed.2);)*
                    align
                };
                fn describe(types: &mut ::subscene_runtime::schema::blob::Describer) -> ::subscene_runtime::schema::Type {
                    types.nominal::<Self>(|_types| ::subscene_runtime::schema::#ty.into())
                }
                fn write(&self, _writer: &mut ::subscene_runtime::schema::blob::Writer, _at: usize) {
                    match self { #write }
                }
                #[inline]
                fn view(_at: ::subscene_runtime::schema::blob::Cursor<'_>) -> <Self as ::subscene_runtime::schema::Blob>::View<'_> {
                    #read
                }
            }
        };
    })
}
