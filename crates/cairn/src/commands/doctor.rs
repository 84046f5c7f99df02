//! `doctor`: whether this project can switch to Cairn.

use std::collections::BTreeSet;

use cairn_engine::Interrupt;
use cairn_model::Diagnostic;
use cairn_project::Project;
use cairn_stack::{Request, Secrets, Stack};
use serde_json::json;

use super::Context;
use super::package::{no_project, with_plugins};
use super::survey::survey;
use crate::display::style::{self, GREEN, RED, paint};
use crate::failure::{Exit, Failure, Result};
use crate::terminal;

const CHECKS: [&str; 6] = ["runtime", "backend", "state", "secrets", "plugins", "preview"];

type Finding = std::result::Result<String, Diagnostic>;

pub(crate) async fn run(context: &Context, as_json: bool) -> Result {
    let mut findings = Vec::new();
    examine(context, &mut findings).await;
    let mut report = Vec::new();
    for check in CHECKS {
        let own =
            findings.iter().filter(|(name, _)| *name == check).map(|(_, finding)| Some(finding));
        for finding in own.clone().chain((own.count() == 0).then_some(None)) {
            let (status, text) = match finding {
                Some(Ok(text)) => ("ok", text.clone()),
                Some(Err(problem)) => ("failed", problem.to_string()),
                None => ("skipped", "it needs what failed above".into()),
            };
            let (detail, remedy) = text
                .split_once("\nhelp: ")
                .map_or((&*text, None), |(detail, help)| (detail, Some(help)));
            report.push(
                json!({"check": check, "status": status, "detail": detail, "remedy": remedy}),
            );
            if !as_json {
                let lines = detail.lines().map(style::one_line).chain(
                    remedy
                        .into_iter()
                        .flat_map(str::lines)
                        .map(|it| format!("→ {}", style::one_line(it))),
                );
                let status =
                    paint(if status == "ok" { GREEN } else { RED }, &format!("{status:<8}"));
                terminal::show(&format!(
                    "{status}{check:<9}{}",
                    lines.collect::<Vec<_>>().join(&format!("\n{:17}", ""))
                ));
            }
        }
    }
    let is_ready = findings.iter().all(|(_, finding)| finding.is_ok());
    match as_json {
        true => terminal::json(&json!({"ready": is_ready, "checks": report}))?,
        false => terminal::show(if is_ready {
            "\nThis stack can switch."
        } else {
            "\nThis stack cannot switch yet."
        }),
    }
    if is_ready { Ok(()) } else { Err(Failure::shown(Exit::General)) }
}

/// Stops where a check needs one that failed.
async fn examine(context: &Context, findings: &mut Vec<(&'static str, Finding)>) -> Option<()> {
    let mut note = |check, finding: Finding| {
        let is_fine = finding.is_ok();
        findings.push((check, finding));
        is_fine
    };
    let project = Project::find(&context.environment.current_folder)
        .and_then(|found| found.ok_or_else(no_project));
    let project = std::sync::Arc::new(project.map_err(|error| note("runtime", Err(error))).ok()?);
    let runtime =
        with_plugins(&context.environment, context, Some(project.clone()), async |plugins| {
            plugins.check_runtime(&project).await
        });
    let mut is_fine = note(
        "runtime",
        runtime.await.map(|()| project.runtime.name.clone()).map_err(Failure::into_diagnostic),
    );

    let stack =
        context.stack(None).map_err(|error| note("backend", Err(error.into_diagnostic()))).ok()?;
    note(
        "backend",
        Ok(format!(
            "{} in {}",
            context.short(stack.name()),
            context.workspace().ok()?.backend.shown_url()
        )),
    );
    let state =
        stack.state(Secrets::Sealed).and_then(|state| Ok(state.verify().map(|()| state)?));
    let state = state.map_err(|error| note("state", Err(error.into()))).ok()?.snapshot;
    note(
        "state",
        match state.pending.len() {
            0 => {
                Ok(format!("{} resources, and no feature that Cairn lacks", state.resources.len()))
            }
            count => Err(Diagnostic::error(format!("{count} operations were interrupted"))
                .help("settle them with `cairn refresh`")),
        },
    );
    is_fine &= note("secrets", secrets(&stack).map_err(Into::into));

    let plugins = cairn_stack::Plugins::new(
        &context.environment,
        Some(project),
        crate::display::aside(false),
        Some((&state, false)),
    );
    let plugins = plugins.map_err(|error| note("plugins", Err(error))).ok()?;
    let mut seen = BTreeSet::new();
    for provider in state.resources.iter().filter(|resource| resource.urn.is_provider()) {
        let finding = plugins.check_provider(provider);
        if seen.insert(format!("{finding:?}")) {
            is_fine &= note("plugins", finding);
        }
    }
    if seen.is_empty() {
        note("plugins", Ok("the state names none".into()));
    }

    is_fine.then_some(())?;
    let (request, interrupt) = (
        Request { parallel: super::request::parallel(None), ..Request::default() },
        Interrupt::default(),
    );
    let found = survey(stack, request, &interrupt).await;
    let names =
        found.steps.iter().take(5).map(|step| format!("{} {}", step.op.name(), step.urn.name()));
    note("preview", match (found.errors.into_iter().next(), found.steps.len()) {
        (Some(error), _) => Err(error),
        (None, 0) => Ok("no changes".into()),
        (None, count) => Err(Diagnostic::error(format!("{count} changes, such as: {}", names.collect::<Vec<_>>().join(", ")))
            .help("see them with `cairn preview --diff`; if `pulumi preview` has them too, deploy them first")),
    });
    Some(())
}

fn secrets(stack: &Stack) -> cairn_stack::Result<String> {
    stack.config(Secrets::Decrypted)?;
    stack.state(Secrets::Decrypted)?;
    let file = stack.file()?;
    let provider = file
        .key_service()
        .and_then(|url| url.split_once(':'))
        .map_or("passphrase", |(scheme, _)| scheme);
    Ok(format!("{provider}; every secret can be read"))
}
