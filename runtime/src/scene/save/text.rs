//! A save as text, for `bake inspect`.

use std::fmt;

use subscene_schema::image::save::{Base, Change, Record, Scene};
use subscene_schema::names::escape;

use super::Save;
use crate::scene::state::{Fields, successors};
use crate::value::Value;

/// A longer header is likely to be a picture.
const MOST_HEADER_SHOWN: usize = 400;

impl fmt::Display for Save {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let body = &self.body;
        match str::from_utf8(self.header()) {
            Ok(text) if text.len() <= MOST_HEADER_SHOWN => writeln!(f, "header: {text:?}")?,
            _ => writeln!(f, "header: {} bytes", self.header().len())?,
        }
        if let Some(clock) = body.clock {
            writeln!(f, "time: frame {}, {:.3} s", clock.frame, clock.elapsed as f64 / 1e9)?;
        }
        for scene in &body.scenes {
            show_scene(scene, f)?;
        }
        for batch in body.batches.iter().filter(|batch| !batch.records.is_empty()) {
            match batch.parked_in {
                Some((scene, section)) => writeln!(f, "waiting in section {section} of instance {scene}:")?,
                None => writeln!(f, "in the world:")?,
            }
            for record in &batch.records {
                self.show_record(record, f)?;
            }
        }
        for (number, residence) in &body.moved {
            let place = residence.map_or("out of every scene".into(), |(scene, section)| {
                format!("to section {section} of instance {scene}")
            });
            writeln!(f, "moved {place}: {}", escape(&self.label(*number)))?;
        }
        for (name, text) in &body.resources {
            writeln!(f, "resource {}: {}", escape(name), escape(text.as_deref().unwrap_or("none")))?;
        }
        for (id, path) in body.borrowed.iter().filter(|(_, path)| !path.is_empty()) {
            writeln!(f, "asset {id:016x}: {}", escape(path))?;
        }
        for blob in &self.blobs {
            writeln!(f, "blob {:016x}: {} bytes", blob.id(), blob.bytes().len())?;
        }
        Ok(())
    }
}

fn show_scene(scene: &Scene, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    write!(f, "instance {}: {}, with sections {:?} loaded", scene.number, escape(&scene.name), scene.loaded)?;
    if let Some([x, y, z, ..]) = scene.placement {
        write!(f, ", at ({x}, {y}, {z})")?;
    }
    writeln!(f, "{}", if scene.keeps_state { ", keeping state" } else { "" })
}

impl Save {
    fn show_record(&self, record: &Record, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let state = match &record.base {
            Base::Member(_) if record.changes.is_empty() => return Ok(()),
            Base::Baked | Base::Nothing => String::new(),
            Base::Destroyed(_) => ", destroyed".into(),
            Base::Visitor => ", away from its section".into(),
            Base::Copy(original, _) | Base::Member(original) => format!(", a copy of {}", self.label(*original)),
        };
        writeln!(f, "  {}", escape(&(self.label(record.entity) + &state)))?;
        for change in &record.changes {
            for line in self.lines(change) {
                writeln!(f, "    {}", escape(&line))?;
            }
        }
        Ok(())
    }

    fn lines(&self, change: &Change) -> Vec<String> {
        let text = |position: &u32| &self.body.texts[*position as usize];
        match change {
            Change::Removed { name } => vec![format!("- {}", text(name))],
            Change::Managed { name, text: value, enabled } => {
                vec![format!("+ {} = {value}{}", text(name), if *enabled { "" } else { " (off)" })]
            }
            Change::Regrouped { joined, left } => {
                let joined = joined.iter().map(|member| format!("its group gains {}", self.label(*member)));
                joined.chain(left.iter().map(|member| format!("its group loses {}", self.label(*member)))).collect()
            }
            Change::Set { layout, fields, bytes, enabled, is_added } => {
                let fields = self.fields(*layout, fields, bytes);
                let name = fields.layout.short_name();
                let mut lines = self.field_lines(&fields, *is_added);
                let switch = enabled.filter(|enabled| !(*enabled && *is_added));
                lines
                    .extend(switch.map(|enabled| format!("{name} is switched {}", if enabled { "on" } else { "off" })));
                lines
            }
        }
    }

    fn field_lines(&self, fields: &Fields, is_added: bool) -> Vec<String> {
        let layout = &fields.layout;
        let mut lines = Vec::new();
        if is_added || (layout.buffer_shape().is_some() && !fields.numbers.is_empty()) {
            let sign = if is_added { "+ " } else { "" };
            lines.push(format!("{sign}{} = {}", layout.short_name(), Value::of_component(layout, &fields.whole())));
        } else {
            let leaves = successors(layout.ty(), layout.ty());
            for (number, _, bytes) in fields.each() {
                let leaf = &leaves[number];
                lines.push(format!("{}{} = {}", layout.short_name(), leaf.path, Value::of_plain(leaf.old, bytes)));
            }
        }
        fields.clone().map_entities(|entity| {
            lines.extend((!entity.is_null()).then(|| format!("  {entity} is {}", self.label(entity.index()))));
            entity
        });
        lines
    }
}
