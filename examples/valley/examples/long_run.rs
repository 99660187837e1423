//! The bot walks up and down the valley, and saves at each end. Give it the pack, and how many crossings to make.

use subscene_runtime::prelude::*;
use valley::Outcome;
use valley::bot::{Bot, FRAME};

/// What the process alone has in memory, as Linux tells it.
fn private_memory() -> String {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let amount = status.lines().find_map(|line| line.strip_prefix("RssAnon:"));
    amount.map_or("unknown".into(), |amount| amount.trim().into())
}

fn main() -> Outcome {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [pack, crossings] = &arguments[..] else { return Err("usage: long_run PACK CROSSINGS".into()) };
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("1.save");
    let mut bot = Bot::new(&Library::open(pack)?)?;
    for crossing in 0..crossings.parse::<u32>()? {
        let end = if crossing % 2 == 0 { 448.0 } else { -448.0 };
        bot.walk_to(end, 0.0)?;
        valley::save(&mut bot.world, &file)?;
        let save_size = file.metadata()?.len();
        println!("{} entities loaded, {} private, a save of {save_size} bytes", bot.world.len(), private_memory());
    }

    let times = &mut bot.frame_times;
    times.sort();
    println!("{} frames, which are {:.0?} of play", times.len(), FRAME * times.len() as u32);
    for (name, fraction) in [("median", 0.5), ("99%", 0.99), ("99.9%", 0.999), ("worst", 1.0)] {
        println!("{name}: {:.2?}", times[((times.len() - 1) as f64 * fraction) as usize]);
    }
    Ok(())
}
