//! Making a record's changes to its base, which may have been patched since, as may the code.

use std::sync::Arc;

use foldhash::HashSet;
use subscene_schema::{Entity, Layout, TypeError};

use super::{Change, Fields, successors};
use crate::blobs::Lineage;
use crate::components::LinkedEntityGroup;
use crate::scene::convert::Converter;
use crate::scene::translate::{Part, known_as};
use crate::storage::ComponentInfo;

pub struct Fitter<'a> {
    pub known: &'a [Arc<ComponentInfo>],
    /// It is told of blob types that have changed.
    pub lineage: &'a Lineage,
    /// What could not be applied.
    pub refusals: Vec<String>,
}

impl Fitter<'_> {
    /// Managed values are left to the caller.
    pub fn apply(&mut self, changes: &[Change], parts: &mut Vec<Part>) {
        for change in changes {
            match change {
                Change::Removed(name) => {
                    let name = known_as(self.known, name).map_or(name, |info| &info.name);
                    parts.retain(|part| part.layout.name() != name);
                }
                Change::Set { fields, enabled, is_added } => {
                    let earlier = self.refusals.len();
                    if let Err(cause) = self.set(fields, *enabled, *is_added, parts) {
                        self.refusals.push(format!("its `{}` is dropped: {cause}", fields.layout.short_name()));
                    }
                    if self.refusals.len() > earlier
                        && known_as(self.known, fields.layout.name()).is_none_or(|info| info.spec().is_none())
                    {
                        for refusal in &mut self.refusals[earlier..] {
                            refusal.push_str(" (no type is registered for it, so no `alias` applies)");
                        }
                    }
                }
                Change::Regrouped { joined, left } => {
                    match parts.iter_mut().find(|part| part.is::<LinkedEntityGroup>()) {
                        Some(group) => regroup(group, joined, left),
                        None if joined.is_empty() => {}
                        None => self
                            .refusals
                            .push("it no longer has a linked group, so those that joined it have left".into()),
                    }
                }
                Change::Managed(_) => {}
            }
        }
    }

    fn set(
        &mut self,
        fields: &Fields,
        enabled: Option<bool>,
        is_added: bool,
        parts: &mut Vec<Part>,
    ) -> Result<(), TypeError> {
        let info = known_as(self.known, fields.layout.name());
        let name = info.map_or(fields.layout.name(), |info| &info.name);
        let position = match parts.iter().position(|part| part.layout.name() == name) {
            Some(position) => position,
            None if is_added => {
                let unknown = || Arc::new(ComponentInfo::of_layout(fields.layout.clone()));
                parts.push(blank(&info.cloned().unwrap_or_else(unknown))?);
                parts.len() - 1
            }
            None => return Err(TypeError::new("the object no longer has that component")),
        };
        let part = &mut parts[position];
        match enabled {
            Some(enabled) if part.layout.is_enableable() => part.enabled = enabled,
            Some(false) => {
                self.refusals.push(format!("its `{}` can no longer be switched off", part.layout.short_name()))
            }
            _ => {}
        }
        if Arc::ptr_eq(&part.layout, &fields.layout) || part.layout.matches(&fields.layout).is_ok() {
            fields.write_to(&mut part.bytes);
            return Ok(());
        }
        let target = part.layout.clone();
        let info = info.cloned().unwrap_or_else(|| Arc::new(ComponentInfo::of_layout(target)));
        match (fields.layout.buffer_shape(), part.layout.buffer_shape()) {
            (None, None) => self.convert_fields(fields, info.code_layout()?, &mut part.bytes),
            _ if fields.numbers.is_empty() => {}
            _ => part.bytes = self.convert_buffer(fields, &info)?,
        }
        Ok(())
    }

    fn convert_fields(&mut self, fields: &Fields, target: &Layout, value: &mut [u8]) {
        let successors = successors(fields.layout.ty(), target.ty());
        for (number, _, bytes) in fields.each() {
            let successor = &successors[number];
            let converted = successor.new.ok_or_else(no_such_field).and_then(|new| {
                let converter = Converter::between(successor.old, new.ty, value[new.range()].into())?;
                self.lineage.note(converter.successions());
                value[new.range()].copy_from_slice(&converter.convert(bytes)?);
                Ok(())
            });
            if let Err(cause) = converted {
                self.drop_field(fields, &successor.path, cause);
            }
        }
    }

    fn convert_buffer(&mut self, fields: &Fields, target: &Arc<ComponentInfo>) -> Result<Vec<u8>, TypeError> {
        let converter = Converter::new(&fields.layout, target, false)?;
        let elements = converter.convert(&fields.bytes)?;
        self.lineage.note(converter.successions());
        for successor in successors(fields.layout.ty(), target.code_layout()?.ty()) {
            if successor.new.is_none() && !elements.is_empty() {
                self.drop_field(fields, &successor.path, no_such_field());
            }
        }
        Ok(elements)
    }

    fn drop_field(&mut self, fields: &Fields, path: &str, cause: TypeError) {
        self.refusals.push(format!("its `{}{path}` is dropped: {cause}", fields.layout.short_name()));
    }
}

fn no_such_field() -> TypeError {
    TypeError::new("the component no longer has that field")
}

fn blank(info: &Arc<ComponentInfo>) -> Result<Part, TypeError> {
    let layout = info.baked_layout()?.clone();
    let bytes = if layout.buffer_shape().is_some() { Vec::new() } else { info.default_bytes() };
    Ok(Part { layout, bytes, enabled: true })
}

fn regroup(group: &mut Part, joined: &[Entity], left: &[Entity]) {
    let mut unwanted: HashSet<_> = left.iter().copied().chain([Entity::NULL]).collect();
    let members = group.members().chain(joined.iter().copied()).filter(|member| unwanted.insert(*member));
    group.bytes = members.flat_map(|member| member.to_bits().to_le_bytes()).collect();
}
