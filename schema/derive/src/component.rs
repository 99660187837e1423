//! `#[derive(Component)]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{DeriveInput, Error, LitInt};

use crate::entities::{find_placeholder, visit_entities};
use crate::{attributes, plain};

#[derive(Default)]
struct Options {
    name: Option<String>,
    aliases: Vec<String>,
    flags: Vec<String>,
    capacity: Option<u32>,
    write_groups: Vec<syn::Type>,
}

const FLAGS: [&str; 9] =
    ["buffer", "shared", "chunk", "sparse", "managed", "enableable", "cleanup", "baking_only", "transient"];
const CLASHES: [(&str, &[&str]); 4] = [
    ("buffer", &["shared", "chunk", "sparse", "managed"]),
    ("shared", &["chunk", "sparse", "enableable"]),
    ("chunk", &["sparse", "managed", "enableable", "cleanup"]),
    ("sparse", &["enableable", "cleanup"]),
];

impl Options {
    fn read(input: &DeriveInput) -> syn::Result<Self> {
        let mut options = Self::default();
        attributes::options(&input.attrs, attributes::own_name(&input.attrs), |option| {
            match option.path.get_ident().map(ToString::to_string).unwrap_or_default().as_str() {
                "name" => options.name = Some(attributes::string(&option)?),
                "alias" => options.aliases.push(attributes::string(&option)?),
                "write_group" => options.write_groups.push(option.value()?.parse()?),
                flag if FLAGS.contains(&flag) => {
                    if flag == "buffer" && option.input.peek(syn::Token![=]) {
                        options.capacity = Some(option.value()?.parse::<LitInt>()?.base10_parse()?);
                    }
                    options.flags.push(flag.into());
                }
                _ => return Err(option.error(format!("expected name, alias, write_group, {}", FLAGS.join(", ")))),
            }
            Ok(())
        })?;
        for (flag, others) in CLASHES {
            if let Some(other) = others.iter().find(|other| options.has(flag) && options.has(other)) {
                return Err(Error::new(
                    input.ident.span(),
                    format!("a component cannot be both `{flag}` and `{other}`"),
                ));
            }
        }
        Ok(options)
    }

    fn has(&self, flag: &str) -> bool {
        self.flags.iter().any(|given| given == flag)
    }
}

pub fn expand(input: &DeriveInput) -> syn::Result<TokenStream> {
    attributes::refuse_generics(input, "a component, which is known by one stable name,")?;
    let (ident, options) = (&input.ident, Options::read(input)?);
    let size = quote!(::core::mem::size_of::<#ident>());
    let capacity = match options.capacity {
        Some(capacity) => quote!(#capacity),
        None => quote!(::subscene_runtime::schema::Kind::default_capacity(#size)),
    };
    let spec = spec(input, &options, &capacity);
    let managed = options.has("managed") || options.has("sparse");
    let plain = if managed { TokenStream::new() } else { plain::expand(input, true)? };
    let layout = |owner| {
        quote! {{
            static LAYOUT: ::std::sync::LazyLock<::subscene_runtime::schema::Layout> = ::std::sync::LazyLock::new(|| {
                ::subscene_runtime::schema::Layout::derived(&<#ident as ::subscene_runtime::schema::#owner>::SPEC, <#ident as ::subscene_runtime::schema::Plain>::plain_type())
            });
            &*LAYOUT
        }}
    };
    let implementation = if options.has("buffer") {
        let layout = layout(quote!(BufferElement));
        quote! {
            assert!(#size > 0, "a buffer's element needs a field");
            assert!(::core::mem::size_of::<::subscene_runtime::schema::Buffer<#ident>>() <= 16384, "the buffer must fit a 16 KiB chunk");
            unsafe impl ::subscene_runtime::schema::BufferElement for #ident {
                const SPEC: ::subscene_runtime::schema::ComponentSpec = #spec;
                type Inline = [Self; #capacity as usize];
                fn layout() -> &'static ::subscene_runtime::schema::Layout #layout
                fn default_element() -> ::core::option::Option<Self> {
                    ::subscene_runtime::schema::probe::Probe::<Self>::defaulter().map(|default| default())
                }
            }
        }
    } else {
        let layout = layout(quote!(Component));
        let layout =
            if managed { quote!(::core::option::Option::None) } else { quote!(::core::option::Option::Some(#layout)) };
        let intern = (managed && options.has("shared"))
            .then(|| quote!(abilities.intern = Some(::subscene_runtime::schema::probe::interner());));
        let visit = managed.then(|| {
            let visit = visit_entities(&input.data);
            let find = find_placeholder(&input.data);
            quote! {
                abilities.visit_entities = Some(#visit);
                abilities.find_placeholder = Some(#find);
            }
        });
        let fits =
            (!options.has("sparse")).then(|| quote!(assert!(#size <= 16384, "a component must fit a 16 KiB chunk");));
        quote! {
            #fits
            assert!(::core::mem::align_of::<#ident>() <= 4096, "a component can be aligned to 4096 at most");
            unsafe impl ::subscene_runtime::schema::Component for #ident {
                const SPEC: ::subscene_runtime::schema::ComponentSpec = #spec;
                fn layout() -> ::core::option::Option<&'static ::subscene_runtime::schema::Layout> { #layout }
                fn abilities() -> ::subscene_runtime::schema::Abilities<Self> {
                    let mut abilities = ::subscene_runtime::schema::Abilities::default();
                    abilities.clone = ::subscene_runtime::schema::probe::Probe::<Self>::cloner();
                    abilities.default = ::subscene_runtime::schema::probe::Probe::<Self>::defaulter();
                    abilities.debug = ::subscene_runtime::schema::probe::Probe::<Self>::printer();
                    #intern
                    #visit
                    abilities
                }
            }
        }
    };
    Ok(quote! {
        #plain
        const _: () = {
            use ::subscene_runtime::schema::probe::Fallback as _;
            #implementation
        };
    })
}

fn spec(input: &DeriveInput, options: &Options, capacity: &TokenStream) -> TokenStream {
    let name = options.name.clone().unwrap_or_else(|| input.ident.unraw().to_string());
    let kinds = [
        ("buffer", quote!(Buffer { capacity: #capacity })),
        ("shared", quote!(Shared)),
        ("chunk", quote!(Chunk)),
        ("sparse", quote!(Sparse)),
    ];
    let kind = kinds.into_iter().find(|(flag, _)| options.has(flag)).map_or(quote!(Plain), |(_, kind)| kind);
    let [enableable, cleanup, baking_only, transient] =
        ["enableable", "cleanup", "baking_only", "transient"].map(|flag| options.has(flag));
    let (aliases, groups, doc) = (&options.aliases, &options.write_groups, attributes::doc(&input.attrs));
    quote! {{
        let mut spec = ::subscene_runtime::schema::ComponentSpec::new(#name, ::subscene_runtime::schema::Kind::#kind);
        spec.enableable = #enableable;
        spec.cleanup = #cleanup;
        spec.baking_only = #baking_only;
        spec.transient = #transient;
        spec.write_groups = const { &[#(<#groups as ::subscene_runtime::schema::Component>::SPEC.name),*] };
        spec.aliases = &[#(#aliases),*];
        spec.doc = #doc;
        spec
    }}
}
