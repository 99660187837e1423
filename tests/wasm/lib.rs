//! Loads the sample town, streams a second copy, runs a frame and culls. `run.mjs` calls this as wasm32, and `native.rs` natively.
#![allow(unsafe_code, reason = "exporting a function takes `#[unsafe(no_mangle)]`")]

use std::error::Error;
use std::sync::Mutex;
use std::time::Duration;

use subscene_render::View;
use subscene_runtime::prelude::*;

/// Each file's name, a line break, and its contents.
static FILES: Mutex<Vec<Vec<u8>>> = Mutex::new(Vec::new());

/// Makes room for one more of `FILES`, for the host to fill.
#[unsafe(no_mangle)]
pub extern "C" fn room_for_file(len: usize) -> *mut u8 {
    FILES.lock().unwrap().push_mut(vec![0; len]).as_mut_ptr()
}

/// [`first_frame`], on the files that the host has given.
#[unsafe(no_mangle)]
pub extern "C" fn run() -> u64 {
    let read = |name: &str| {
        let files = FILES.lock().unwrap();
        let contents = files.iter().find_map(|file| file.strip_prefix(format!("{name}\n").as_bytes()));
        contents.map(<[u8]>::to_vec).ok_or(std::io::ErrorKind::NotFound.into())
    };
    first_frame(&Library::from_storage(read).unwrap().verified()).unwrap()
}

/// A number that depends on every entity that is drawn: on its mesh and its place. Rounding differs a little between
/// processors, so the places are summed first, and only then rounded.
pub fn first_frame(library: &Library) -> Result<u64, Box<dyn Error>> {
    let mut world = World::new();
    world.load(library, "town")?;
    let second = world.open_scene(library, "town", Some(LocalTransform::at(Vec3::X * 512.0)))?;
    world.request_scene(second, 0)?;
    while !world.scene_state(second).is_loaded() {
        if let LoadState::Failed(error) = world.scene_state(second) {
            return Err(error.into());
        }
        world.stream(Duration::from_millis(1));
    }
    Schedule::new().update(&mut world, Duration::from_millis(16))?;

    let mut sum = world.len() as f64;
    for batch in subscene_render::draw_list(&world, &View::all_around(Vec3::ZERO))? {
        let subscene_render::Look::Gpu(drawable) = batch.look else { return Err("the samples have a target".into()) };
        let indices = world.blob(drawable.mesh).ok_or("a mesh is missing")?.index_count() as f64;
        for instance in batch.instances {
            sum += indices + f64::from(instance.matrix.w_axis.abs().element_sum());
        }
    }
    Ok(sum as u64)
}
