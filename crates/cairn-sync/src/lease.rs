//! Keeps two syncs of one application apart. Expiry is judged by watching, not by comparing clocks.

use std::time::Duration;

use cairn_cluster::{Class, Client, DeleteOptions, Error, Kind, Propagation, WriteOptions, object};
use cairn_model::Diagnostic;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout_at};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use crate::record::{MANAGER, object_name};
use crate::{App, Result, failure};

const DURATION: Duration = Duration::from_secs(15);
const RENEWAL: Duration = Duration::from_secs(4);
const POLL: Duration = Duration::from_millis(500);

/// A holder that cannot renew stops this long before another may take over.
const MARGIN: Duration = Duration::from_secs(3);

pub(crate) struct Lease {
    kind: Kind,
    held: Value,
    renewing: AbortOnDropHandle<()>,
}

fn options() -> WriteOptions {
    WriteOptions { manager: MANAGER.into(), ..WriteOptions::default() }
}

fn renew_time() -> String {
    format!("{:.6}", jiff::Timestamp::now())
}

impl Lease {
    pub(crate) async fn acquire(app: &App, home: &str) -> Result<Self> {
        let (client, name) = (&app.client, object_name(&app.name));
        let kind = client.kind("coordination.k8s.io/v1", "Lease").await.map_err(failure)?;
        let holder = format!("{} {}", app.settings.holder, uuid::Uuid::new_v4());
        loop {
            let spec = json!({"holderIdentity": holder, "leaseDurationSeconds": DURATION.as_secs(), "renewTime": renew_time()});
            let manifest = json!({"apiVersion": kind.api_version, "kind": kind.kind, "metadata": {"name": name, "namespace": home}, "spec": spec});
            match client.create(&kind, &manifest, &options()).await {
                Err(error) if error.class() == Some(Class::AlreadyExists) => {
                    outlast(app, &kind, home, &name).await?
                }
                created => {
                    let held = created.map_err(failure)?.object;
                    let renewing = tokio::spawn(renew(
                        client.clone(),
                        kind.clone(),
                        held.clone(),
                        app.lost.clone(),
                    ));
                    return Ok(Self { kind, held, renewing: AbortOnDropHandle::new(renewing) });
                }
            }
        }
    }

    /// One that cannot be deleted expires.
    pub(crate) async fn release(self, client: &Client) {
        drop(self.renewing);
        remove(client, &self.kind, &self.held).await.ok();
    }
}

async fn remove(client: &Client, kind: &Kind, lease: &Value) -> std::result::Result<(), Error> {
    let options = DeleteOptions {
        propagation: Propagation::Background,
        uid: Some(object::uid(lease).into()),
    };
    match client.delete(kind, object::namespace(lease), object::name(lease), &options).await {
        Err(error) if error.class() != Some(Class::UidMismatch) => Err(error),
        _ => Ok(()),
    }
}

/// Returns when it is worth trying again. Only a controller waits for a holder that is alive.
async fn outlast(app: &App, kind: &Kind, home: &str, name: &str) -> Result<()> {
    let look = async || app.client.get(kind, home, name).await.map_err(failure);
    let Some(first) = look().await? else { return Ok(()) };
    let holder = first["spec"]["holderIdentity"].as_str().unwrap_or("another sync");
    app.note(format!("`{}` is held by {holder}; waiting to see whether it is alive", app.name));
    let expiry = Instant::now()
        + first["spec"]["leaseDurationSeconds"]
            .as_u64()
            .map_or(DURATION, |seconds| Duration::from_secs(seconds.min(3600)));
    loop {
        app.unless_stopped(sleep(POLL))
            .await
            .ok_or_else(|| Diagnostic::error("interrupted; nothing was changed"))?;
        match look().await? {
            None => return Ok(()),
            Some(lease) if lease["spec"] != first["spec"] => {
                if app.settings.supervision.is_some() {
                    return Ok(());
                }
                let error = Diagnostic::error(format!(
                    "another sync of `{}` is running: the Lease {home}/{name} is held by {holder}",
                    app.name
                ));
                return Err(error.help("wait for it to end"));
            }
            Some(lease) if Instant::now() >= expiry => {
                return remove(&app.client, kind, &lease).await.map_err(failure);
            }
            Some(_) => {}
        }
    }
}

async fn renew(client: Client, kind: Kind, held: Value, lost: CancellationToken) {
    let mut renewed = Instant::now();
    loop {
        sleep(RENEWAL).await;
        let (began, limit) = (Instant::now(), renewed + DURATION - MARGIN);
        // The uid cannot be changed, so this fails on a lease that someone else has made since.
        let patch =
            json!({"metadata": {"uid": object::uid(&held)}, "spec": {"renewTime": renew_time()}});
        match timeout_at(
            limit,
            client.merge_patch(
                &kind,
                object::namespace(&held),
                object::name(&held),
                &patch,
                &options(),
            ),
        )
        .await
        {
            Ok(Ok(_)) => renewed = began,
            Ok(Err(error)) if error.is_transient() && Instant::now() + RENEWAL < limit => {}
            _ => return lost.cancel(),
        }
    }
}
