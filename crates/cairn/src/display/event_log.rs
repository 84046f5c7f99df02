//! `--event-log`: engine events for the Automation API, to a file or over gRPC.

use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinHandle;

use crate::failure::Result;

/// How long a listener may take to accept what is left.
const LAST_EVENTS: Duration = Duration::from_secs(60);

/// Takes each event as JSON.
pub(crate) type Sink = Arc<dyn Fn(String) + Send + Sync>;

#[derive(Default)]
pub(crate) struct EventLog {
    pub sink: Option<Sink>,
    stream: Option<JoinHandle<()>>,
}

impl EventLog {
    pub(crate) async fn open(target: Option<&str>) -> Result<Self> {
        let Some(target) = target else { return Ok(Self::default()) };
        if let Some(address) = target.strip_prefix("tcp://") {
            let (sender, task) = cairn_rpc::stream_events(address).await?;
            return Ok(Self {
                sink: Some(Arc::new(move |event| drop(sender.send(event)))),
                stream: Some(task),
            });
        }
        let mut options = std::fs::OpenOptions::new();
        let options = fs_err::OpenOptions::from_options(
            options.create(true).write(true).truncate(true).mode(0o600).clone(),
        );
        let file = options.open(target)?;
        Ok(Self {
            sink: Some(Arc::new(move |event| {
                drop((&file).write_all(format!("{event}\n").as_bytes()))
            })),
            stream: None,
        })
    }

    pub(crate) async fn close(self) {
        drop(self.sink);
        if let Some(stream) = self.stream {
            tokio::time::timeout(LAST_EVENTS, stream).await.ok();
        }
    }
}
