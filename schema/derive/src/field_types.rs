//! Describing one field's type, so that if it cannot be baked, the compiler points at it and says why.

use proc_macro2::TokenStream;
use quote::{format_ident, quote_spanned};
use syn::spanned::Spanned;
use syn::{GenericArgument, PathArguments, Type};

/// Each trait of `schema::refusals`, and the names that call for it.
const REFUSALS: &[(&str, &[&str])] = &[
    ("NotText", &["String", "str", "PathBuf"]),
    ("NotList", &["Vec", "VecDeque", "HashMap", "HashSet", "BTreeMap", "BTreeSet"]),
    ("NotPointer", &["Box", "Rc", "Arc"]),
    ("NotPointerSized", &["usize", "isize"]),
    ("NotCharacter", &["char"]),
    ("NotDuration", &["Duration", "Instant"]),
    ("NotPadded", &["Vec3A", "Mat3A", "Affine3A"]),
];

/// An expression for the `Type` of `ty`.
pub fn plain_type(ty: &Type) -> TokenStream {
    let span = ty.span();
    let through = match refusal(ty).map(|name| format_ident!("{name}", span = span)) {
        Some(refusal) => quote_spanned!(span=> ::subscene_runtime::schema::refusals::#refusal),
        None => quote_spanned!(span=> ::subscene_runtime::schema::Plain),
    };
    let described = quote_spanned!(span=> <#ty as #through>::plain_type());
    // An item within a function cannot name `Self`.
    let can_be_checked = refusal(ty).is_none() && !described.to_string().contains("Self");
    let Some(value) = option_value(ty).filter(|_| can_be_checked) else { return described };
    // `Plain` checks this too, but its error has no place.
    quote_spanned!(span=> {
        const _: () = ::core::assert!(
            ::core::mem::size_of::<#ty>() > ::core::mem::size_of::<#value>(),
            "an `Option` of a type with a `bool` or an enum in it has no fixed layout; use `Maybe<T>`"
        );
        #described
    })
}

/// The `T` of `Option<T>`.
fn option_value(ty: &Type) -> Option<&Type> {
    let Type::Path(path) = ty else { return None };
    let last = path.path.segments.last().filter(|last| last.ident == "Option")?;
    let PathArguments::AngleBracketed(arguments) = &last.arguments else { return None };
    let GenericArgument::Type(value) = arguments.args.first()? else { return None };
    Some(value)
}

fn refusal(ty: &Type) -> Option<&'static str> {
    if let Some(value) = option_value(ty) {
        return refusal(value);
    }
    match ty {
        Type::Array(array) => refusal(&array.elem),
        Type::Group(group) => refusal(&group.elem),
        Type::Reference(reference) => refusal(&reference.elem).filter(|name| *name == "NotText").or(Some("NotPointer")),
        Type::Ptr(_) => Some("NotPointer"),
        Type::Tuple(_) => Some("NotTuple"),
        Type::Path(path) => {
            let name = path.path.segments.last()?.ident.to_string();
            REFUSALS.iter().find(|(_, names)| names.contains(&name.as_str())).map(|(refusal, _)| *refusal)
        }
        _ => None,
    }
}
