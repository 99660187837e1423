//! A component's own fields, with their types, defaults and docs in words.

use subscene_runtime::reflect::Value;
use subscene_schema::Type;

use super::{Data, Entry, FieldListing};

pub fn fields_of(entry: &Entry<'_>) -> Vec<FieldListing> {
    if let Some(exported) = &entry.exported {
        return exported.fields();
    }
    entry.data.as_ref().map(fields).or(entry.authoring.map(|authoring| (authoring.fields)())).unwrap_or_default()
}

fn fields(data: &Data<'_>) -> Vec<FieldListing> {
    let listing = |name: &str, ty: &Type, doc: &str, offset: u32| {
        // As it is written, because a blob or a template has no value until a scene is baked.
        let written = data.written_default.and_then(|defaults| defaults.items().find(|item| item.key() == name));
        let evaluated = || Value::of_plain(ty, &data.default[offset as usize..]).to_string();
        let default = written.map_or_else(evaluated, |written| written.source().into());
        FieldListing { name: name.into(), ty: ty.to_string(), default: Some(default), doc: doc.into() }
    };
    match data.layout.as_struct() {
        Some(ty) => ty.fields.iter().map(|field| listing(&field.name, &field.ty, &field.doc, field.offset)).collect(),
        None => vec![listing("0", data.layout.ty(), "", 0)],
    }
}
