//! The former names of components, fields and variants, as an image records them.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

use bincode::{Decode, Encode};

use crate::{Field, Layout, Type, TypeError};

type Names = &'static [&'static str];

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub struct Alias {
    /// The component's name, and then the names of the fields and variants on the way, with dots between.
    pub path: String,
    pub former: String,
}

impl Alias {
    /// All that a layout has.
    pub fn of(layout: &Layout) -> Vec<Self> {
        let mut all = Vec::new();
        let mut note = |path: &str, names: &mut Names| {
            all.extend(names.iter().map(|former| Self { path: path.into(), former: (*former).into() }));
        };
        note(layout.name(), &mut layout.aliases());
        visit(&mut layout.ty().clone(), layout.name(), &mut note);
        all
    }

    /// Gives a layout that was read from an image its aliases back.
    pub fn restore(all: &[Self], layout: &Layout) -> Result<Layout, TypeError> {
        let names_at = |path: &str| -> Names {
            let here = all.iter().filter(|alias| alias.path == path);
            interned(here.map(|alias| alias.former.as_str()).collect())
        };
        let mut ty = layout.ty().clone();
        visit(&mut ty, layout.name(), &mut |path, names| *names = names_at(path));
        Ok(Layout::new(layout.name(), layout.kind(), layout.is_enableable(), ty)?.with_aliases(names_at(layout.name())))
    }
}

/// A type's aliases last as long as the program, so each distinct list is kept once.
fn interned(names: Vec<&str>) -> Names {
    static KEPT: Mutex<BTreeSet<Names>> = Mutex::new(BTreeSet::new());
    let mut kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(known) = kept.iter().find(|known| **known == names) {
        return known;
    }
    let list = names.into_iter().map(|name| &*String::from(name).leak()).collect::<Vec<_>>().leak();
    kept.insert(list);
    list
}

/// Calls `found` with the path and the aliases of each field and variant.
fn visit(ty: &mut Type, path: &str, found: &mut dyn FnMut(&str, &mut Names)) {
    match ty {
        Type::Struct(ty) => visit_fields(&mut Arc::make_mut(ty).fields, path, found),
        Type::Enum(ty) => {
            for variant in &mut Arc::make_mut(ty).variants {
                let path = format!("{path}.{}", variant.name);
                found(&path, &mut variant.aliases);
                visit_fields(&mut variant.fields, &path, found);
            }
        }
        Type::Blob(inner) | Type::Array(inner, _) | Type::List(inner) | Type::Map(inner) | Type::Pointer(inner) => {
            visit(Arc::make_mut(inner), path, found);
        }
        _ => {}
    }
}

fn visit_fields(fields: &mut [Field], path: &str, found: &mut dyn FnMut(&str, &mut Names)) {
    for field in fields {
        let path = format!("{path}.{}", field.name);
        found(&path, &mut field.aliases);
        visit(&mut field.ty, &path, found);
    }
}
