//! The commands that act on a controller's Application objects.

use cairn_controller::{Application, Phase, Remote, SyncRequest};
use cairn_engine::Interrupt;
use cairn_model::Diagnostic;
use serde_json::json;

use super::opening::connect;
use crate::arguments::{AppPlace, AppRun, AppScope, AppSource};
use crate::commands::{Context, interruption};
use crate::display::{app_progress, style};
use crate::failure::{Exit, Failure, Result};
use crate::terminal;

/// A path that exists is a source. `--app` alone is always a name.
pub(super) fn named_by(source: &AppSource) -> Option<&str> {
    let is_name = |text: &&str| {
        text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "-.".contains(c))
    };
    match (&source.source, &source.app) {
        (None, name) => name.as_deref(),
        (Some(path), None) if path.symlink_metadata().is_err() => path.to_str().filter(is_name),
        _ => None,
    }
}

pub(super) async fn find(context: &Context, name: &str, place: &AppPlace) -> Result<Remote> {
    let (client, _) = connect(context, place, None, false).await?;
    Ok(Remote::find(&client, place.namespace.as_deref(), name).await?)
}

pub(super) async fn list(context: &Context, place: &AppPlace, json: bool) -> Result {
    let (client, _) = connect(context, place, None, false).await?;
    let applications = Remote::list(&client, place.namespace.as_deref(), None).await?;
    if json {
        let entry = |app: &Application| {
            let (status, last) = (&app.status, app.status.operation_state.as_ref());
            json!({
                "name": app.name(), "namespace": app.metadata.namespace, "destination": app.spec["destination"], "paused": app.is_paused(),
                "sync": status.sync, "health": status.health, "conditions": status.conditions,
                "operation": last.map(|last| json!({"phase": last.phase, "message": last.message})),
            })
        };
        return Ok(terminal::json(&applications.iter().map(entry).collect())?);
    }
    let row = |app: &Application| {
        let (status, last) = (&app.status, app.status.operation_state.as_ref());
        let revisions: Vec<_> = status
            .sync
            .at
            .all()
            .iter()
            .map(|it| it.get(..7).filter(|_| it.len() == 40).unwrap_or(it))
            .collect();
        let condition =
            status.conditions.first().map(|it| format!("{}: {}", it.r#type, it.message));
        [
            app.metadata.namespace.clone().unwrap_or_default(),
            app.name().into(),
            format!("{:?}", status.sync.status),
            status.health.status.clone(),
            revisions.join(","),
            last.map(|last| format!("{:?}", last.phase)).unwrap_or_default(),
            condition
                .or(last.filter(|last| last.is_active()).map(|last| last.message.clone()))
                .unwrap_or(status.health.message.clone()),
        ]
    };
    let heading = ["NAMESPACE", "NAME", "SYNC", "HEALTH", "REVISION", "OPERATION", "MESSAGE"]
        .map(String::from);
    Ok(terminal::table([heading].into_iter().chain(applications.iter().map(row)))?)
}

pub(super) async fn sync(
    context: &Context,
    name: &str,
    source: &AppSource,
    scope: AppScope,
    run: &AppRun,
    agreed: bool,
) -> Result {
    let remote =
        find(context, name, &source.place).await.map_err(|failure| match source.source {
            Some(_) => {
                let error = failure.into_diagnostic();
                Diagnostic {
                    message: format!("there is no file or folder `{name}`, and {}", error.message),
                    ..error
                }
                .into()
            }
            None => failure,
        })?;
    let local_flags = [
        ("--allow-empty", scope.allow_empty),
        ("--allow-move", scope.allow_move),
        ("--replace-immutable", scope.replace_immutable),
        ("--confirm-deletion", run.confirm_deletion),
        ("--wave-delay", run.wave_delay.is_some()),
        ("--retry-backoff-duration", run.retry_backoff_duration.is_some()),
    ];
    if let Some((flag, _)) = local_flags.iter().find(|(_, is_given)| *is_given) {
        return Err(Failure::new(
            Exit::Usage,
            format!("{flag} is only for the sync of a source"),
            "say it in the Application instead",
        ));
    }
    let interrupt = Interrupt::default();
    interruption::listen_for_signals(&interrupt)?;
    if !agreed {
        let question = format!("Do you want the controller to sync {name}? [yes/no]");
        interruption::ask(
            question,
            || terminal::show("--dry-run shows what would change."),
            &interrupt,
        )
        .await?;
    }
    let resources = scope.resource.into_iter().map(Into::into).collect();
    let request = SyncRequest {
        prune: scope.prune,
        dry_run: run.dry_run,
        resources,
        sync_options: scope.sync_option,
        ..SyncRequest::default()
    };
    let asked = remote
        .request_sync(&request, &cairn_state::user_name(), run.retry_limit.unwrap_or(0))
        .await?;
    if run.no_wait {
        return Ok(());
    }
    let going_on = |exit, why: &str| {
        Failure::new(
            exit,
            format!("{why}, and the sync goes on"),
            format!("`cairn app terminate {name}` ends it"),
        )
    };
    let state = tokio::select! {
        state = remote.outcome(&asked, |message| terminal::tell(&style::one_line(message))) => state?,
        () = tokio::time::sleep(run.timeout.filter(|it| !it.is_zero()).unwrap_or(std::time::Duration::MAX)) => return Err(going_on(Exit::General, "timed out")),
        () = interrupt.requested() => return Err(going_on(Exit::Cancelled, "interrupted")),
    };
    if run.json {
        terminal::json(&json!(state))?;
    } else {
        app_progress::table(&state.sync_result.resources)?;
    }
    match state.phase {
        Phase::Succeeded if run.json => Ok(()),
        Phase::Succeeded => Ok(terminal::data(format!("\n{name}: {}", state.message))?),
        _ => Err(Failure::new(Exit::General, state.message, "mend that, then run the sync again")),
    }
}
