//! The asset stage: slow, pure work on files' contents, which is done once and kept on disk.
//!
//! A job is known by a *key*: the hash of its processor's name, version and settings, and of its sources' contents.

mod budget;
mod cache;
mod processor;
mod shelf;

use std::io::{BufWriter, Write};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use foldhash::HashMap;
use subscene_schema::blob::BlobType;
use subscene_schema::image::{Hash, encode};

pub use cache::AssetCache;
pub use processor::{Asset, Job, Processor, Product};
pub use shelf::Shelf;

use crate::diagnostic::{BakeError, catch_panic};
use crate::limits;
use crate::report::Progress;
use budget::Budget;

pub type Outcome = Result<Arc<Product>, BakeError>;

/// What a project tells the stage.
pub struct Setup<'p> {
    pub cache: Arc<AssetCache>,
    /// Whether what the cache has is ignored.
    pub is_forced: bool,
    pub threads: usize,
    /// The hash of the running program, if that can be had.
    pub program: &'p (dyn Fn() -> Option<Hash> + Sync),
    pub observer: &'p (dyn Fn(Progress<'_>) + Send + Sync),
    pub warning_codes: Vec<&'static str>,
}

/// The jobs of one bake.
pub struct Assets<'p> {
    pub setup: Setup<'p>,
    /// Whoever asks for a job that is under way waits for it here.
    jobs: Mutex<HashMap<Hash, Arc<OnceLock<Outcome>>>>,
    /// Threads of their own, because the baking threads are blocked while they wait for jobs.
    pool: OnceLock<Result<rayon::ThreadPool, String>>,
    budget: Budget,
    program: OnceLock<Hash>,
    processed: AtomicU64,
    reused: AtomicU64,
}

impl<'p> Assets<'p> {
    pub fn new(setup: Setup<'p>) -> Self {
        Self {
            setup,
            jobs: Mutex::default(),
            pool: OnceLock::new(),
            budget: Budget::default(),
            program: OnceLock::new(),
            processed: AtomicU64::new(0),
            reused: AtomicU64::new(0),
        }
    }

    /// How many jobs have been started.
    #[inline]
    pub fn processed(&self) -> u64 {
        self.processed.load(Ordering::Relaxed)
    }

    /// How many were found in the cache.
    pub fn reused(&self) -> u64 {
        self.reused.load(Ordering::Relaxed)
    }

    fn program(&self) -> &Hash {
        // A program that cannot be identified is taken for one that has never run before.
        let unlike_any =
            || blake3::hash(format!("{:?} {}", std::time::SystemTime::now(), std::process::id()).as_bytes());
        self.program.get_or_init(|| (self.setup.program)().unwrap_or_else(|| unlike_any().into()))
    }

    /// The hash of all of a key but the sources.
    pub fn recipe<P: Processor>(&self, processor: &P) -> Result<Hash, BakeError> {
        let program = P::VERSION.is_none().then(|| self.program());
        let mut hasher = BufWriter::new(blake3::Hasher::new());
        hasher.write_all(&encode(&(P::NAME, P::VERSION, program, BlobType::of::<P::Output>()?.hash())))?;
        bincode::serde::encode_into_std_write(processor, &mut hasher, bincode::config::standard())
            .map_err(|error| format!("the settings of the processor `{}` cannot be serialised: {error}", P::NAME))?;
        hasher.flush()?;
        Ok(hasher.get_ref().finalize().into())
    }

    fn slot(&self, key: &Hash) -> Arc<OnceLock<Outcome>> {
        self.jobs.lock().unwrap_or_else(PoisonError::into_inner).entry(*key).or_default().clone()
    }

    /// What a job made earlier in this bake, or in another.
    pub fn find<P: Processor>(&self, key: &Hash) -> Option<Outcome> {
        let slot = self.slot(key);
        if slot.get().is_none() && !self.setup.is_forced {
            let product = self.setup.cache.find(key)?;
            let output = BlobType::of::<P::Output>().ok()?;
            product.blobs.last().filter(|blob| blob.ty().hash() == output.hash())?;
            if slot.set(Ok(Arc::new(product))).is_ok() {
                self.reused.fetch_add(1, Ordering::Relaxed);
            }
        }
        slot.get().cloned()
    }

    /// Runs a job, unless another thread has begun to. The caller must not be one of rayon's threads: while it waited, it could
    /// take up a baker that wants this very job.
    pub fn run<P: Processor>(&self, key: &Hash, processor: &P, sources: &[&[u8]], name: &str) -> Outcome {
        let work = || {
            let _share = self.budget.take(processor.memory(sources));
            self.processed.fetch_add(1, Ordering::Relaxed);
            (self.setup.observer)(Progress::AssetStarted(name));
            let product = self.pool()?.install(|| {
                let product = catch_panic(|| format!("the processor `{}`", P::NAME), || Job::run(processor, sources));
                product.map(|product| self.setup.cache.keep(key, product))
            });
            (self.setup.observer)(Progress::AssetFinished(name));
            product.map(Arc::new)
        };
        self.slot(key).get_or_init(|| catch_panic(|| format!("the processor `{}`", P::NAME), work)).clone()
    }

    fn pool(&self) -> Result<&rayon::ThreadPool, String> {
        let builder = rayon::ThreadPoolBuilder::new().num_threads(self.setup.threads).stack_size(limits::STACK_BYTES);
        let pool = self.pool.get_or_init(|| builder.build().map_err(|error| format!("cannot start threads: {error}")));
        pool.as_ref().map_err(String::clone)
    }
}

pub fn key(recipe: &Hash, sources: impl Iterator<Item = Hash>) -> Hash {
    let mut hasher = blake3::Hasher::new();
    for hash in [*recipe].into_iter().chain(sources) {
        hasher.update(&hash);
    }
    hasher.finalize().into()
}
