//! A window on a baked scene. With `bake watch` running, a save shows at once.
#![forbid(unsafe_code)]

mod assets;
mod camera;
#[cfg(feature = "edit")]
mod editor;
mod environment;
mod figures;
mod notes;
#[cfg(feature = "physics")]
mod physics;
mod stage;

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::Parser;
use kiss3d::prelude::{CanvasSetup, NumSamples, OffscreenSurface, Window};

use stage::Stage;

/// Shows a baked scene. Drag to orbit, drag with the right button to pan, and scroll to zoom.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    /// The output folder of `bake`
    out: PathBuf,
    /// A scene's name, such as `town` [default: the only one]
    scene: Option<String>,
    /// Draw into this file, with no window
    #[arg(long, value_name = "FILE.png")]
    screenshot: Option<PathBuf>,
    /// Keep running, and draw the screenshot again after each bake
    #[arg(long, requires = "screenshot")]
    follow: bool,
    #[cfg(feature = "physics")]
    #[command(flatten)]
    physics: physics::Options,
    /// Play animations, and any simulation, for this long first
    #[arg(long, value_name = "SECONDS", default_value = "0", value_parser = seconds, allow_negative_numbers = true)]
    time: Duration,
    /// In pixels
    #[arg(long, default_value_t = 1280, value_parser = clap::value_parser!(u32).range(16..=8192))]
    width: u32,
    /// In pixels
    #[arg(long, default_value_t = 720, value_parser = clap::value_parser!(u32).range(16..=8192))]
    height: u32,
    #[cfg(feature = "edit")]
    #[command(flatten)]
    editing: editor::Options,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.0..=3600.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("this must be a number from 0 to 3600")
}

async fn view(arguments: Arguments) -> Result<(), Box<dyn Error>> {
    let Arguments { out, scene, screenshot, follow, time, width, height, .. } = arguments;
    let mut stage = Stage::open(&out, scene.as_deref())?;
    #[cfg(feature = "physics")]
    arguments.physics.apply(&mut stage)?;
    stage.advance(time)?;
    #[cfg(feature = "edit")]
    let mut editor = editor::Editor::open(arguments.editing, &stage.scene)?;
    let mut camera = camera::first_view(&stage.world)?;
    if wgpu::Instance::default().request_adapter(&Default::default()).await.is_err() {
        return Err("there is no graphics driver; without a GPU, install a software one such as Mesa's lavapipe".into());
    }
    // The renderer asks for those of these that the GPU has.
    let required_features = wgpu::Features::TEXTURE_COMPRESSION_BC | wgpu::Features::TEXTURE_COMPRESSION_ASTC;
    let setup = CanvasSetup { required_features, ..Default::default() };
    let Some(file) = screenshot else {
        if cfg!(target_os = "linux")
            && ["DISPLAY", "WAYLAND_DISPLAY"].iter().all(|name| std::env::var_os(name).is_none())
        {
            return Err("there is no display; `--screenshot FILE.png` needs none".into());
        }
        let mut window = Window::new_with_setup("Subscene", width, height, setup).await;
        let mut last_frame = Instant::now();
        loop {
            #[cfg_attr(not(feature = "edit"), expect(unused_variables))]
            let has_new_bake = stage.follow_edits();
            stage.advance(std::mem::replace(&mut last_frame, Instant::now()).elapsed())?;
            #[cfg(feature = "edit")]
            if let Some(editor) = &mut editor {
                editor.update(&mut window, &mut camera, &mut stage, has_new_bake);
            }
            let mut root = stage.draw(&mut window, &camera)?;
            if !window.render_3d(&mut root, &mut camera).await {
                return Ok(());
            }
        }
    };
    let mut surface =
        OffscreenSurface::with_setup(width, height, CanvasSetup { samples: NumSamples::One, ..setup }).await;
    loop {
        let mut root = stage.draw(surface.window_mut(), &camera)?;
        let picture = surface.render_image_3d(&mut root, &mut camera).await;
        picture.save(&file).map_err(|cause| format!("cannot write `{}`: {cause}", file.display()))?;
        println!("Wrote {}", file.display());
        if !follow {
            return Ok(());
        }
        while !stage.follow_edits() {
            std::thread::sleep(Duration::from_millis(20));
        }
        stage.advance(Duration::ZERO)?;
    }
}

fn main() -> ExitCode {
    kiss3d::pollster::block_on(view(Arguments::parse())).map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
