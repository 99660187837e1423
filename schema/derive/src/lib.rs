//! Subscene's derive macros. They expand to paths in `subscene_runtime` and `subscene_baking`, which re-export them.

mod aspect;
mod attributes;
mod authoring;
mod blob;
mod component;
mod entities;
mod field_types;
mod plain;

use proc_macro::TokenStream;
use syn::DeriveInput;

fn derive(input: TokenStream, expand: fn(&DeriveInput) -> syn::Result<proc_macro2::TokenStream>) -> TokenStream {
    syn::parse(input).and_then(|input| expand(&input)).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Makes a type a component.
///
/// By default it can be baked, so it must be `Copy`, `#[repr(C)]` (or a `#[repr(u8)]` enum, or a unit
/// struct) and made of `Plain` fields. `#[component(..)]` takes:
///
/// | Option | Meaning |
/// |---|---|
/// | `name = "..."` | The stable name. The default is the type's, without its module. |
/// | `alias = "..."` | A former name, also on fields and variants. Old sources bake and old images load. |
/// | `managed` | Never baked, and so any `Send + Sync + 'static` type. |
/// | `enableable` | Can be switched off without a structural change. |
/// | `buffer`, `buffer = N` | The element of a `Buffer<Self>`, with `N` in the chunk; by default 128 bytes' worth. |
/// | `shared` | One interned value for many entities. If also `managed`, it must be `Eq + Hash`. |
/// | `chunk` | One value per chunk. |
/// | `sparse` | Stored outside the chunks, and never baked. |
/// | `cleanup` | Outlives `destroy`; neither copied nor baked. |
/// | `baking_only` | Seen by baking systems, and left out of the image. |
/// | `transient` | What the game does to it is not saved, and is forgotten when its section unloads. |
/// | `write_group = T` | A member of `T`'s write group. |
///
/// Where another derive, such as Bevy's, also reads `#[component(..)]`, write `#[subscene(..)]`, which is then read alone.
#[proc_macro_derive(Component, attributes(component, subscene))]
pub fn component(input: TokenStream) -> TokenStream {
    derive(input, component::expand)
}

/// Lets a `#[repr(C)]` struct or a `#[repr(u8)]` enum be a field of a baked component.
///
/// Fields and variants take `#[component(alias = "...")]`.
#[proc_macro_derive(Plain, attributes(component, subscene))]
pub fn plain(input: TokenStream) -> TokenStream {
    derive(input, |input| plain::expand(input, false))
}

/// Lets `instantiate` and command buffers reach the entities in a type that a managed component holds.
///
/// Each field whose own type is `HoldsEntities` is visited.
#[proc_macro_derive(HoldsEntities)]
pub fn holds_entities(input: TokenStream) -> TokenStream {
    derive(input, entities::expand)
}

/// Lets a struct or enum be stored in a blob, and generates `<Name>View<'a>`, through which it is read in place.
///
/// An enum with no data, and a struct with no fields, is its own view. `#[blob(non_exhaustive)]` makes the view of a type that
/// will grow `#[non_exhaustive]`.
///
/// A blob that was baked with an older form of the type is converted, by the names of fields and variants. These take:
///
/// | Option | Meaning |
/// |---|---|
/// | `#[blob(alias = "...")]` | A former name of the field or variant. |
/// | `#[blob(default = value)]` | The field's value in a blob that was baked without it. Otherwise that comes from the struct's `Default`, or else from the `Default` of the field's type. |
#[proc_macro_derive(Blob, attributes(blob))]
pub fn blob(input: TokenStream) -> TokenStream {
    derive(input, blob::expand)
}

/// Makes a struct of query items, with one lifetime, a query item itself.
///
/// Its components must be as visible as it is, and a field cannot be `Present`: put that beside the aspect in a tuple.
#[proc_macro_derive(Aspect)]
pub fn aspect(input: TokenStream) -> TokenStream {
    derive(input, aspect::expand)
}

/// Makes a struct of a system's parameters, with one lifetime, a parameter itself.
///
/// References inside a query are spelled `'static`, as in `Query<'w, &'static Health>`. The types in it must be as visible as it is.
#[proc_macro_derive(SystemParam)]
pub fn system_param(input: TokenStream) -> TokenStream {
    derive(input, aspect::expand_system_param)
}

/// Lets designers write a `Deserialize` type in scenes, and records its docs and defaults for `bake components`.
///
/// `#[authoring(name = "...", alias = "...")]` sets the name that they write, and former ones.
#[proc_macro_derive(Authoring, attributes(authoring))]
pub fn authoring(input: TokenStream) -> TokenStream {
    derive(input, authoring::expand)
}
