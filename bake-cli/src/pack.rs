//! `bake pack`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use indicatif::HumanBytes;
use subscene_baking::{Compression, Packer};
use subscene_runtime::schema::image::pack::usual_limit;

use crate::failure::Failure;
use crate::reporter::count;

#[derive(Args)]
pub struct Pack {
    /// The output folder, or another pack
    baked: PathBuf,
    /// The pack to write
    #[arg(short, long, value_name = "FILE", default_value = "game.pack")]
    out: PathBuf,
    /// [default: none; with `--loose` or `--since`, zstd]
    #[arg(short, long, value_name = "CODEC", ignore_case = true)]
    compress: Option<Codec>,
    /// zstd's level; higher is smaller, and slower only to write [default: 19]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(i32).range(1..=22))]
    level: Option<i32>,
    /// Take only this scene, or this folder of scenes (repeatable)
    #[arg(long, value_name = "NAME")]
    scene: Vec<String>,
    /// Leave out this scene, or this folder of scenes (repeatable)
    #[arg(long, value_name = "NAME")]
    except: Vec<String>,
    /// Write a patch for this pack; repeat it for each patch that it has had
    #[arg(long, value_name = "OLD")]
    since: Vec<PathBuf>,
    /// Leave out the files that this pack has, which must then be below it (repeatable)
    #[arg(long, value_name = "PACK")]
    needs: Vec<PathBuf>,
    /// Keep what has not changed just where this pack has it, for stores that patch by block
    #[arg(long, value_name = "OLD", conflicts_with = "loose")]
    layout_of: Option<PathBuf>,
    /// Write each file by itself, into `parts` beside the pack, for a web server
    #[arg(long)]
    loose: bool,
}

#[derive(ValueEnum, Clone, Copy)]
enum Codec {
    /// It is mapped, as a folder is
    None,
    /// The quickest to unpack
    Lz4,
    /// The smallest
    Zstd,
}

impl Pack {
    fn compression(&self) -> Result<Compression, Failure> {
        let is_for_download = self.loose || !self.since.is_empty();
        let usual = if is_for_download || self.level.is_some() { Codec::Zstd } else { Codec::None };
        match (self.compress.unwrap_or(usual), self.level) {
            (Codec::Zstd, level) => Ok(Compression::Zstd { level: level.unwrap_or(19) }),
            (_, Some(_)) => Err(Failure::Usage("only zstd has a `--level`".into())),
            (Codec::Lz4, None) => Ok(Compression::Lz4),
            (Codec::None, None) => Ok(Compression::None),
        }
    }

    /// Returns what to tell the user.
    pub fn run(&self) -> Result<String, Failure> {
        let mut packer = Packer::new(&self.baked).compression(self.compression()?);
        packer = self.scene.iter().fold(packer, Packer::only);
        packer = self.except.iter().fold(packer, Packer::except);
        packer = self.since.iter().fold(packer, Packer::since);
        packer = self.needs.iter().fold(packer, Packer::needs);
        packer = self.layout_of.iter().fold(packer, Packer::layout_of);
        if self.loose {
            packer = packer.loose();
        }
        let packed = packer.write(&self.out)?;

        let (one, many) = if self.since.is_empty() { ("scene", "scenes") } else { ("changed scene", "changed scenes") };
        let scenes = count(packed.scenes.len() as u64, one, many);
        let parts = if self.loose { " and its parts" } else { "" };
        let mut text = format!("Packed {scenes} into `{}`{parts}: {}", self.out.display(), HumanBytes(packed.bytes));
        for (verb, names) in [("adds", &packed.added), ("removes", &packed.removed)] {
            for name in names {
                text += &format!("\nIt {verb} the scene `{}`", subscene_baking::escape(name));
            }
        }
        if packed.unpacked_bytes > usual_limit(packed.bytes) {
            text +=
                &format!("\nIt unpacks to {} bytes, so the game may need `Layer::with_limit`", packed.unpacked_bytes);
        }
        Ok(text)
    }
}
