//! S3, Google Cloud Storage and Azure Blob Storage as a bucket.

use std::sync::Arc;
use std::time::Duration;

use cairn_state::{Blob, Bucket, BucketError, BucketResult, Expect, Listed};
use futures::{StreamExt, TryStreamExt};
use object_store::path::Path;
use object_store::{
    Error, GetOptions, ObjectMeta, ObjectStore, PutMode, RetryConfig, UpdateVersion,
};

use crate::address::describe;
use crate::block_on;

pub(crate) struct Objects {
    store: Arc<dyn ObjectStore>,
    root: String,
    stall: Duration,
}

/// The caller retries, since only it can tell a conflict from its own earlier attempt.
pub(crate) fn no_retries() -> RetryConfig {
    RetryConfig { max_retries: 0, ..RetryConfig::default() }
}

pub(crate) fn client_options() -> object_store::ClientOptions {
    object_store::ClientOptions::new().with_timeout_disabled().with_allow_http(true)
}

fn classify(error: Error) -> BucketError {
    let cause = describe(&error);
    let says = |words: &[&str]| words.iter().any(|word| cause.contains(word));
    match error {
        Error::AlreadyExists { .. } | Error::Precondition { .. } | Error::NotModified { .. } => {
            BucketError::Conflict
        }
        _ if says(&["status code: 501"]) => BucketError::Unconditional,
        Error::Generic { .. }
            if says(&["status code: 408", "status code: 429", "RequestTimeout"])
                || !says(&["status code: 4", "redirect"]) =>
        {
            BucketError::Unavailable(cause)
        }
        _ => BucketError::Refused(format!(
            "the store refused a request: {cause}\nhelp: check the URL, its region, and what the credentials may do"
        )),
    }
}

fn present<T>(result: Result<T, Error>) -> Result<Option<T>, Error> {
    match result {
        Err(Error::NotFound { .. }) => Ok(None),
        other => other.map(Some),
    }
}

/// S3 and Azure compare the tag, and Google the generation.
fn version_of(tag: Option<String>, generation: Option<String>) -> String {
    format!("{}\n{}", tag.unwrap_or_default(), generation.unwrap_or_default())
}

fn modified(meta: &ObjectMeta) -> jiff::Timestamp {
    jiff::Timestamp::from_millisecond(meta.last_modified.timestamp_millis()).unwrap_or_default()
}

impl Objects {
    pub(crate) fn new(store: Arc<dyn ObjectStore>, root: String, stall: Duration) -> Self {
        Self { store, root, stall }
    }

    fn path(&self, key: &str) -> BucketResult<Path> {
        Path::parse(format!("{}/{key}", self.root)).map_err(|error| classify(error.into()))
    }

    async fn within<T>(
        &self,
        extra: Duration,
        request: impl Future<Output = Result<T, Error>>,
    ) -> BucketResult<T> {
        let late = |_| BucketError::Unavailable("a request timed out".into());
        tokio::time::timeout(self.stall + extra, request).await.map_err(late)?.map_err(classify)
    }

    fn fetch(&self, key: &str, options: GetOptions) -> BucketResult<Option<Blob>> {
        let (path, is_head) = (self.path(key)?, options.head);
        block_on(async {
            let Some(answer) = self
                .within(Duration::ZERO, async {
                    present(self.store.get_opts(&path, options).await)
                })
                .await?
            else {
                return Ok(None);
            };
            let (version, modified) = (
                version_of(answer.meta.e_tag.clone(), answer.meta.version.clone()),
                modified(&answer.meta),
            );
            let (mut body, mut bytes) = (answer.into_stream(), Vec::new());
            while !is_head && let Some(chunk) = self.within(Duration::ZERO, body.try_next()).await?
            {
                bytes.extend(chunk);
            }
            Ok(Some(Blob { bytes, version, modified }))
        })
    }
}

impl Bucket for Objects {
    fn get(&self, key: &str) -> BucketResult<Option<Blob>> {
        self.fetch(key, GetOptions::default())
    }

    fn exists(&self, key: &str) -> BucketResult<bool> {
        Ok(self.fetch(key, GetOptions { head: true, ..GetOptions::default() })?.is_some())
    }

    fn peek(&self, key: &str, length: u64) -> BucketResult<Option<Vec<u8>>> {
        Ok(self
            .fetch(key, GetOptions { range: Some((0..length).into()), ..GetOptions::default() })?
            .map(|blob| blob.bytes))
    }

    fn put(&self, key: &str, bytes: &[u8], expect: Expect<'_>) -> BucketResult<String> {
        let mode = match expect {
            Expect::Anything => PutMode::Overwrite,
            Expect::Nothing => PutMode::Create,
            Expect::Version(version) => {
                let mut parts = version
                    .split('\n')
                    .map(|part| Some(part.to_owned()).filter(|part| !part.is_empty()));
                PutMode::Update(UpdateVersion {
                    e_tag: parts.next().flatten(),
                    version: parts.next().flatten(),
                })
            }
        };
        let (path, extra) = (self.path(key)?, crate::time_to_upload(bytes));
        let put = block_on(
            self.within(extra, self.store.put_opts(&path, bytes.to_vec().into(), mode.into())),
        )?;
        Ok(version_of(put.e_tag, put.version))
    }

    fn delete(&self, keys: &[String]) -> BucketResult<()> {
        let paths = keys.iter().map(|key| self.path(key)).collect::<BucketResult<Vec<_>>>()?;
        block_on(async {
            let mut answers =
                self.store.delete_stream(futures::stream::iter(paths).map(Ok).boxed()).map(present);
            while self
                .within(Duration::from_millis(10 * keys.len() as u64), answers.try_next())
                .await?
                .is_some()
            {}
            Ok(())
        })
    }

    fn list(&self, folder: &str) -> BucketResult<Vec<Listed>> {
        let path = self.path(folder)?;
        block_on(async {
            let (mut listing, mut found) = (self.store.list(Some(&path)), Vec::new());
            while let Some(meta) = self.within(Duration::ZERO, listing.try_next()).await? {
                let key =
                    meta.location.as_ref().get(self.root.len() + 1..).unwrap_or_default().into();
                found.push(Listed { key, size: meta.size, modified: modified(&meta) });
            }
            Ok(found)
        })
    }
}
