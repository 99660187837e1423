//! The viewer's window on a virtual display, worked with a real pointer and keyboard. It needs `Xvfb` and `xdotool`.
#![cfg(all(target_os = "linux", feature = "edit"))]

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use subscene_baking::{Project, Session};

/// The window is 800 × 600 and the view 90° high, so at the objects, 10 m away, a metre is 30 pixels.
const SCENE: &str = r#"Subscene(objects: [
    (position: (0, 0, 10), components: [Camera(field_of_view: 90)]),
    // Für später.
    (name: "Kiste 📦", position: (-4.0, 0.0, 0.0), components: [MeshRenderer]), // Heavy.
    (name: "Cart", prefab: "cart.prefab.ron", position: (4, 0, 0)),
])
"#;
const CART: &str = r#"Prefab(children: [(name: "Load", position: (0, -4, 0), components: [MeshRenderer])])"#;

/// Only so that a fault cannot hang the test.
const PATIENCE: Duration = Duration::from_secs(120);

struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill().and(self.0.wait());
    }
}

/// A process, and the lines that it prints.
fn start(command: &mut Command) -> (Process, Receiver<String>) {
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap_or_else(|cause| panic!("{command:?}: {cause}"));
    let output = BufReader::new(child.stdout.take().unwrap());
    let (sender, lines) = channel();
    std::thread::spawn(move || output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
    (Process(child), lines)
}

struct Desk {
    _processes: [Process; 2],
    display: String,
    said: Receiver<String>,
    session: Session,
    folder: tempfile::TempDir,
}

impl Desk {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let scenes = folder.path().join("scenes");
        std::fs::create_dir(&scenes).unwrap();
        std::fs::write(scenes.join("main.subscene.ron"), SCENE.replace('\n', "\r\n")).unwrap();
        std::fs::write(scenes.join("cart.prefab.ron"), CART).unwrap();
        let mut session = Project::new(scenes).plugin(subscene_render::plugin()).session(folder.path().join("baked"));
        assert!(!session.build().unwrap().has_errors());

        let (server, numbers) =
            start(Command::new("Xvfb").args("-displayfd 1 -nolisten tcp -screen 0 800x600x24".split(' ')));
        let display = format!(":{}", numbers.recv_timeout(PATIENCE).unwrap());
        let mut command = Command::new(env!("CARGO_BIN_EXE_subscene-viewer"));
        command.args("baked --scenes scenes --width 800 --height 600 --editor".split(' ')).arg("echo {line} {file}");
        command.env("DISPLAY", &display).env("WINIT_X11_SCALE_FACTOR", "1").env_remove("WAYLAND_DISPLAY");
        let (viewer, said) = start(command.current_dir(&folder));
        let desk = Self { _processes: [viewer, server], display, said, session, folder };
        desk.expect("", "Editing");
        desk.xdotool("search --sync --name Subscene windowfocus --sync");
        desk
    }

    fn xdotool(&self, script: &str) {
        assert!(
            Command::new("xdotool")
                .args(script.split_whitespace())
                .env("DISPLAY", &self.display)
                .status()
                .unwrap()
                .success()
        );
    }

    #[track_caller]
    fn expect(&self, script: &str, start: &str) {
        if !script.is_empty() {
            self.xdotool(script);
        }
        let line = self.said.recv_timeout(PATIENCE).unwrap();
        assert!(line.starts_with(start), "`{line}` is not `{start}`");
    }

    /// Does something that must make this one change to `text`, and bakes as `watch` would.
    #[track_caller]
    fn edit(&mut self, (script, status): (&str, &str), text: &mut String, [old, new]: [&str; 2]) {
        self.expect(script, status);
        assert!(text.contains(old));
        *text = text.replacen(old, new, 1);
        assert_eq!(
            std::fs::read_to_string(self.scenes().join("main.subscene.ron")).unwrap(),
            text.replace('\n', "\r\n")
        );
        assert!(!self.session.build().unwrap().has_errors());
        self.expect("", "Baked");
    }

    fn scenes(&self) -> Box<Path> {
        self.folder.path().join("scenes").into()
    }
}

fn drag([x, y]: [u32; 2], [to_x, to_y]: [u32; 2]) -> String {
    format!(
        "mousemove {x} {y} mousedown 1 mousemove {} {} mousemove {to_x} {to_y} mouseup 1",
        (x + to_x) / 2,
        (y + to_y) / 2
    )
}

#[test]
fn each_action_changes_just_the_expected_line() {
    let mut desk = Desk::new();
    let text = &mut SCENE.to_owned();
    desk.expect("mousemove 280 300 click 1", "Selected Kiste 📦 at scenes/main.subscene.ron:4:5");
    desk.edit((&drag([340, 300], [400, 330]), "Gave"), text, ["(-4.0, 0.0, 0.0)", "(-2, 0.0, 0.0)"]);
    let snapped = format!("keydown ctrl {} keyup ctrl", drag([340, 240], [340, 192]));
    desk.edit((&snapped, "Gave"), text, ["(-2, 0.0, 0.0)", "(-2, 1.5, 0.0)"]);
    desk.edit(
        (&format!("key e s {}", drag([404, 191], [276, 191])), "Gave"),
        text,
        ["0.0), c", "0.0), rotation: (0, 0, 90), c"],
    );
    desk.edit(("key ctrl+z", "Undone"), text, [" rotation: (0, 0, 90),", ""]);
    desk.edit(
        (&format!("key r {}", drag([400, 255], [460, 255])), "Gave"),
        text,
        ["0.0), c", "0.0), scale: (2, 1, 1), c"],
    );
    // The bake has come back, so the box is now where it was put.
    desk.expect("key Escape w mousemove 318 255 click 1", "Selected Kiste 📦");

    desk.expect("mousemove 520 420 click 1", "Selected Cart at");
    desk.expect("click 1", "Selected Cart/Load at scenes/cart.prefab.ron:1:");
    let with_override = "(4, 0, 0), overrides: { \"Load\": (position: (1, -4, 0)) })";
    desk.edit((&drag([580, 420], [610, 420]), "Gave Cart/Load"), text, ["(4, 0, 0))", with_override]);
    desk.edit(("key Delete", "Deleted"), text, ["position: (1, -4, 0)", "delete: true"]);
    desk.edit(("key ctrl+z", "Undone"), text, ["delete: true", "position: (1, -4, 0)"]);

    let placed = "    (name: \"Cart 2\", prefab: \"cart.prefab.ron\", position: (0, 0, 0)),\n";
    desk.edit(("mousemove 400 300 key p c a Return", "Added Cart 2"), text, [") }),\n", &format!(") }}),\n{placed}")]);
    desk.edit(
        ("key ctrl+d", "Added Cart 3"),
        text,
        [placed, &format!("{placed}{}", placed.replace("Cart 2", "Cart 3"))],
    );

    desk.xdotool("key o");
    let mut lines = [(); 2].map(|()| desk.said.recv_timeout(PATIENCE).unwrap());
    lines.sort();
    assert_eq!(lines[0], format!("7 {}", desk.scenes().canonicalize().unwrap().join("main.subscene.ron").display()));

    std::fs::write(desk.scenes().join("main.subscene.ron"), format!("{text}// Typed meanwhile.\n")).unwrap();
    desk.expect("key ctrl+z", "Not done: `scenes/main.subscene.ron` has changed meanwhile");
}
