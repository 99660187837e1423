//! [`Processor`]: what a plugin writes to have slow work on an asset done once.

use std::marker::PhantomData;
use std::sync::Arc;

use serde::Serialize;
use subscene_schema::blob::BlobData;
use subscene_schema::{Blob, BlobRef};

use crate::diagnostic::BakeError;

/// Slow work that turns the contents of files into blobs. Its value is its settings. Run it with
/// [`Reader::process`](crate::Reader::process).
///
/// The result is cached on disk, by the processor's name, version and value, and by the contents of its sources. So it must
/// depend on nothing else: not on a file's name, the clock, or the number of threads. It may use rayon.
///
/// ```
/// # use subscene_baking::{BakeError, Job, Processor};
/// # use subscene_runtime::prelude::*;
/// #[derive(Blob)]
/// struct Sound { samples: Vec<u8> }
///
/// #[derive(serde::Serialize)]
/// struct Downsample { keep_one_in: usize }
///
/// impl Processor for Downsample {
///     type Output = Sound;
///     const NAME: &str = "my-game::downsample";
///     const VERSION: Option<u32> = Some(1);
///
///     fn process(&self, job: &mut Job) -> Result<Sound, BakeError> {
///         Ok(Sound { samples: job.sources()[0].iter().step_by(self.keep_one_in).copied().collect() })
///     }
/// }
/// ```
pub trait Processor: Serialize + Sync {
    /// What it makes. That may refer to further blobs, from [`Job::blob`].
    type Output: Blob;

    /// No other processor may have it, in any project that shares a cache.
    const NAME: &'static str;

    /// Raise it whenever the code changes what it makes. With `None`, results count only for the very program that made them, so
    /// they are never stale, and each rebuild of `bake` does the work again.
    const VERSION: Option<u32> = None;

    /// Does the work. An error or a warning is shown after the names of the sources.
    fn process(&self, job: &mut Job<'_>) -> Result<Self::Output, BakeError>;

    /// About how much memory the work needs. Jobs run together only while they come to 1 GiB.
    fn memory(&self, sources: &[&[u8]]) -> u64 {
        sources.iter().map(|source| 8 * source.len() as u64).sum()
    }
}

/// What a [`Processor`] works with.
pub struct Job<'j> {
    sources: &'j [&'j [u8]],
    product: Product,
}

/// All that a job has made.
#[derive(Default)]
pub struct Product {
    /// The output is last.
    pub blobs: Vec<Arc<BlobData>>,
    /// The code and the message of each.
    pub warnings: Vec<(String, String)>,
}

impl<'j> Job<'j> {
    pub(super) fn run(processor: &impl Processor, sources: &'j [&'j [u8]]) -> Result<Product, BakeError> {
        let mut job = Self { sources, product: Product::default() };
        let output = processor.process(&mut job)?;
        job.blob(&output)?;
        Ok(job.product)
    }

    /// The contents of each source, in the order in which they were given.
    pub fn sources(&self) -> &'j [&'j [u8]] {
        self.sources
    }

    /// Stores a value as a blob, for the output to refer to.
    pub fn blob<T: Blob>(&mut self, value: &T) -> Result<BlobRef<T>, BakeError> {
        let blob = BlobData::of(value).map_err(|error| format!("cannot make the blob: {error}"))?;
        let reference = BlobRef::from_bits(blob.id());
        self.product.blobs.push(Arc::new(blob));
        Ok(reference)
    }

    /// Warns, now and whenever the result is reused. Register `code` with [`Plugin::warning`](crate::Plugin::warning).
    pub fn warn(&mut self, code: &'static str, message: impl Into<String>) {
        self.product.warnings.push((code.into(), message.into()));
    }
}

/// What a [`Processor`] has made.
pub struct Asset<T>(pub(crate) Arc<BlobData>, pub(crate) PhantomData<fn() -> T>);

impl<T: Blob> Asset<T> {
    /// The reference, to put in a component or another blob.
    pub fn to_ref(&self) -> BlobRef<T> {
        BlobRef::from_bits(self.0.id())
    }

    /// Reads it. A large blob stays on disk until this is called, and in memory from then on. So have a processor put what bakers
    /// need in a small output, which refers to the rest.
    pub fn get(&self) -> T::View<'_> {
        self.0.view::<T>().expect("an output's type is checked when it is found")
    }
}

impl<T> std::fmt::Debug for Asset<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Asset").field("id", &self.0.id()).finish_non_exhaustive()
    }
}
