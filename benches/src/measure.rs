//! Timing both sides in one run, and reporting the ratio.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use serde::{Deserialize, Serialize};
use serde_json::json;

pub struct Bench {
    pub entities: usize,
    scratch: tempfile::TempDir,
}

impl Bench {
    pub fn new(entities: usize) -> Self {
        // Beside the binary, because a temporary folder is often in memory, where nothing is like a disk.
        let binary = std::env::current_exe().expect("the binary has a path");
        Self {
            entities,
            scratch: tempfile::tempdir_in(binary.with_file_name("")).expect("the target folder is writable"),
        }
    }

    /// A folder that `make` fills the first time that it is asked for.
    pub fn folder(&self, name: &str, make: impl FnOnce(&Path)) -> PathBuf {
        let folder = self.scratch.path().join(name);
        if std::fs::create_dir(&folder).is_ok() {
            make(&folder);
        }
        folder
    }

    /// An empty folder.
    pub fn new_folder(&self) -> PathBuf {
        tempfile::tempdir_in(&self.scratch).expect("the target folder is writable").keep()
    }
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Sample {
    pub ms: f64,
    /// A digest of what was computed, on which all sides must agree.
    pub result: f64,
    /// The first part of `ms`, where there are two.
    pub part_ms: f64,
    pub memory_mib: f64,
}

impl Sample {
    /// The median of each figure, and the last result.
    pub fn median(samples: &[Self]) -> Self {
        let median = |field: fn(&Self) -> f64| {
            let mut values: Vec<_> = samples.iter().map(field).collect();
            values.sort_by(f64::total_cmp);
            values[values.len() / 2]
        };
        Self {
            ms: median(|sample| sample.ms),
            result: samples[samples.len() - 1].result,
            part_ms: median(|sample| sample.part_ms),
            memory_mib: median(|sample| sample.memory_mib),
        }
    }
}

pub fn timed<T>(work: impl FnOnce() -> T) -> (f64, T) {
    let start = Instant::now();
    let value = std::hint::black_box(work());
    (start.elapsed().as_secs_f64() * 1000.0, value)
}

/// Runs the sides in turn, and gives each one's medians.
pub fn interleaved<const N: usize>(rounds: usize, mut sides: [&mut dyn FnMut() -> Sample; N]) -> [Sample; N] {
    let mut samples = [const { Vec::new() }; N];
    for _ in 0..rounds {
        for (side, samples) in sides.iter_mut().zip(&mut samples) {
            samples.push(side());
        }
    }
    samples.map(|samples| Sample::median(&samples))
}

/// The same, for sides that do the same job: the run fails if their results differ.
#[track_caller]
pub fn compared<const N: usize>(rounds: usize, sides: [&mut dyn FnMut() -> Sample; N]) -> [Sample; N] {
    let medians = interleaved(rounds, sides);
    let results = medians.map(|sample| sample.result);
    assert!(
        results.iter().all(|result| (result - results[0]).abs() <= 1e-6 * results[0].abs()) && results[0] != 0.0,
        "the sides disagree: {results:?}"
    );
    medians
}

/// Runs a job in a fresh process.
pub fn in_child(job: &str, folder: &Path, environment: &[(&str, &str)]) -> Sample {
    let mut command = Command::new(std::env::current_exe().expect("the binary has a path"));
    let output =
        command.args(["--child", job]).arg(folder).envs(environment.iter().copied()).stderr(Stdio::inherit()).output();
    serde_json::from_slice(&output.expect("the binary can be run").stdout).expect("the child reports a sample")
}

/// A line of `/proc/self/status`, such as `RssAnon`, in MiB; 0 where there is no such file.
pub fn memory_mib(key: &str) -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let kib = status.lines().find_map(|line| line.strip_prefix(key)?.split_whitespace().nth(1)?.parse::<f64>().ok());
    kib.unwrap_or(0.0) / 1024.0
}

#[allow(unsafe_code)]
pub fn map(file: &std::fs::File) -> memmap2::Mmap {
    // SAFETY: nothing changes the file while the benchmark runs.
    unsafe { memmap2::Mmap::map(file) }.expect("the file can be mapped")
}

#[allow(unsafe_code)]
pub fn forbid_huge_pages() {
    #[cfg(target_os = "linux")]
    // SAFETY: it only sets a flag of this process.
    assert_eq!(unsafe { libc::prctl(libc::PR_SET_THP_DISABLE, 1, 0, 0, 0) }, 0);
}

#[derive(Clone, Copy)]
pub enum Bar {
    AtLeast(f64),
    AtMost(f64),
    /// It is only reported.
    None,
}

pub struct Row {
    pub ratio: f64,
    pub bar: Bar,
    /// The raw figures, each named with its unit.
    pub figures: Vec<(String, f64)>,
}

impl Row {
    pub fn new(ratio: f64, bar: Bar, figures: &[(&str, f64)]) -> Self {
        Self { ratio, bar, figures: figures.iter().map(|(name, value)| ((*name).into(), *value)).collect() }
    }

    /// The case with the worst ratio, and the figures of them all.
    pub fn worst<const N: usize>(cases: [(&str, Self); N]) -> Self {
        let mut worst = Self { ratio: cases[0].1.ratio, bar: cases[0].1.bar, figures: Vec::new() };
        for (case, row) in cases {
            let is_lower_better = matches!(row.bar, Bar::AtMost(_));
            worst.ratio = if is_lower_better { worst.ratio.max(row.ratio) } else { worst.ratio.min(row.ratio) };
            worst.figures.extend(row.figures.into_iter().map(|(name, value)| (format!("{case}_{name}"), value)));
        }
        worst
    }

    fn verdict(&self) -> (String, bool) {
        match self.bar {
            Bar::AtLeast(bar) => (format!("≥ {bar}"), self.ratio >= bar),
            Bar::AtMost(bar) => (format!("≤ {bar}"), self.ratio <= bar),
            Bar::None => ("none".into(), true),
        }
    }

    pub fn to_json(&self, name: &str) -> String {
        let (bar, met) = self.verdict();
        let mut row = json!({ "name": name, "ratio": self.ratio, "bar": bar, "met": met });
        self.figures.iter().for_each(|(name, value)| row[name] = json!(value));
        row.to_string()
    }

    pub fn to_text(&self, name: &str) -> String {
        let (bar, met) = self.verdict();
        let mut line = format!("{name:<18}{:>9.3}  {bar:<7}{:<7}", self.ratio, if met { "met" } else { "MISSED" });
        self.figures
            .iter()
            .try_for_each(|(name, value)| write!(line, " {name}={value:.2}"))
            .expect("a string can be written");
        line
    }
}
