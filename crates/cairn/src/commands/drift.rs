//! `drift`: a refresh that is only looked at.

use std::collections::HashMap;
use std::path::Path;

use cairn_engine::{Interrupt, Op, Step};
use cairn_model::{Diagnostic, Value};
use cairn_project::Project;
use cairn_stack::{Kind, Request, Secrets, Stack};
use cairn_state::StackName;
use serde_json::json;

use super::Context;
use super::survey::{Survey, survey};
use crate::arguments::{Drift, Show};
use crate::display::{self, style};
use crate::failure::{Exit, Failure, Result};
use crate::terminal;

/// Their resources mean nothing without the project's folder.
const NEED_THE_PROJECT: [&str; 4] = ["cairn", "local", "pulumi-nodejs", "pulumi-python"];

pub(crate) async fn run(context: &Context, options: Drift) -> Result {
    let (workspace, interrupt) = (context.workspace()?, Interrupt::default());
    super::interruption::listen_for_signals(&interrupt)?;
    let elsewhere = tempfile::tempdir()?;
    let (names, projects) = match options.all {
        true => (
            workspace.backend.store.stacks(None)?,
            projects_below(&context.environment.current_folder),
        ),
        false => (vec![context.stack(None)?.name().clone()], HashMap::new()),
    };
    let open = |name: &StackName| -> cairn_stack::Result<(Stack, bool)> {
        if workspace.project_name() == Some(name.project()) {
            return Ok((
                workspace
                    .stack(name, context.global.config_file.as_deref().filter(|_| !options.all))?,
                true,
            ));
        }
        let found =
            projects.get(name.project()).map(|folder| Project::find(folder)).transpose()?.flatten();
        let is_at_hand = found.is_some();
        let project =
            found.map_or_else(|| Project::absent(name.project(), elsewhere.path()), Ok)?;
        Ok((workspace.for_project(project).stack(name, None)?, is_at_hand))
    };
    let (mut report, mut drifted, mut failed) = (Vec::new(), false, false);
    for name in names.iter().take_while(|_| !interrupt.is_requested()) {
        let (found, unchecked) = match open(name)
            .and_then(|(stack, is_at_hand)| Ok((request(&stack, is_at_hand, &options)?, stack)))
        {
            Ok(((request, unchecked), stack)) => {
                (survey(stack, request, &interrupt).await, unchecked)
            }
            Err(error) => (Survey { errors: vec![error.into()], ..Survey::default() }, Vec::new()),
        };
        (drifted, failed) =
            (drifted || !found.steps.is_empty(), failed || !found.errors.is_empty());
        if options.format.json {
            let resources: Vec<_> =
                found.steps.iter().map(|step| to_json(step, options.format.show_secrets)).collect();
            let errors: Vec<_> = found.errors.iter().map(Diagnostic::to_string).collect();
            report.push(json!({"stack": name.to_string(), "resources": resources, "unchecked": unchecked, "errors": errors}));
        } else {
            show(
                &context.short(name),
                &found,
                unchecked.len(),
                &Show { format: options.format, ..Show::default() },
            );
        }
    }
    if options.format.json {
        terminal::json(&report.into())?;
    }
    let verdicts = [
        (interrupt.is_requested(), Exit::Cancelled),
        (failed, Exit::General),
        (drifted, Exit::UnexpectedChanges),
    ];
    verdicts
        .into_iter()
        .find(|(holds, _)| *holds)
        .map_or(Ok(()), |(_, exit)| Err(Failure::shown(exit)))
}

/// Also returns the URNs that it leaves out.
fn request(
    stack: &Stack,
    is_at_hand: bool,
    options: &Drift,
) -> cairn_stack::Result<(Request, Vec<String>)> {
    let mut request = Request {
        kind: Kind::Refresh,
        parallel: super::request::parallel(options.parallel),
        ..Request::default()
    };
    let resources =
        if is_at_hand { Vec::new() } else { stack.state(Secrets::Sealed)?.snapshot.resources };
    let unchecked = resources.iter().filter(|it| {
        !it.urn.is_provider() && NEED_THE_PROJECT.contains(&cairn_model::package_of(&it.type_token))
    });
    let unchecked: Vec<_> = unchecked.map(|resource| resource.urn.to_string()).collect();
    request.scope.excludes = unchecked.iter().collect();
    Ok((request, unchecked))
}

/// Each project's folder by its name. A name that two folders have is left out.
fn projects_below(folder: &Path) -> HashMap<String, std::path::PathBuf> {
    let is_own = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0
            || !(name.starts_with('.')
                || ["node_modules", "sdks", "target", "venv"].contains(&&*name))
    };
    let files =
        walkdir::WalkDir::new(folder).max_depth(7).into_iter().filter_entry(is_own).flatten();
    let mut found: HashMap<String, Vec<_>> = HashMap::new();
    for file in files.filter(|it| it.path().file_stem().is_some_and(|stem| stem == "Pulumi")) {
        if let Ok(Some(project)) = Project::find(&file.path().with_file_name("")) {
            found.entry(project.name.clone()).or_default().push(project.folder().to_owned());
        }
    }
    found
        .into_iter()
        .filter(|(_, folders)| folders.iter().all(|it| *it == folders[0]))
        .map(|(name, mut it)| (name, it.remove(0)))
        .collect()
}

fn to_json(step: &Step, show_secrets: bool) -> serde_json::Value {
    let shown = |value: Option<&Value>| {
        value.map(|it| if show_secrets { it.without_secrets() } else { it.masked() })
    };
    let sides = display::sides(step);
    let changed = Value::changed_keys(&sides.old, &sides.new).filter(|_| step.op != Op::Delete);
    let properties = changed.map(|key| {
        (key, json!({"recorded": shown(sides.old.get(key)), "live": shown(sides.new.get(key))}))
    });
    json!({"urn": step.urn, "change": if step.op == Op::Delete { "gone" } else { "drifted" }, "properties": serde_json::Value::from_iter(properties)})
}

fn show(name: &str, found: &Survey, unchecked: usize, show: &Show) {
    let verdict = match (found.steps.len(), found.errors.is_empty()) {
        (0, true) => "no drift".into(),
        (0, false) => "could not be checked".into(),
        (count, _) => format!("{count} drifted"),
    };
    terminal::show(&format!("{}: {verdict}", style::bold(&style::one_line(name))));
    found
        .steps
        .iter()
        .flat_map(|step| display::planned(step, show))
        .for_each(|line| terminal::show(&line));
    if unchecked > 0 {
        terminal::show(&format!(
            "    {unchecked} not checked, since they need the project's folder"
        ));
    }
    found.errors.iter().for_each(|error| terminal::tell(&style::diagnostic(error)));
}
