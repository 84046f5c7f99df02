//! `stack` and its subcommands.

use std::io::{Read, Write};

use cairn_model::Diagnostic;
use cairn_stack::Secrets;
use cairn_state::StackName;
use serde_json::json;

use super::{Context, outputs};
use crate::arguments::{Format, StackCommand};
use crate::display::style::short_type;
use crate::failure::{Exit, Failure, Result};
use crate::terminal;

pub(crate) fn run(context: &Context, command: StackCommand) -> Result {
    let workspace = context.workspace()?;
    match command {
        StackCommand::Init { name, no_select, secrets_provider } => {
            if let Some(other) =
                secrets_provider.filter(|kind| !["passphrase", "default"].contains(&kind.as_str()))
            {
                let kind = other.split(':').next().unwrap_or_default();
                return Err(Diagnostic::unsupported(format!("the secrets provider `{kind}`"))
                    .help("use `passphrase`")
                    .into());
            }
            context
                .create_stack(&name_or_ask(context, name, "Name of the new stack:")?, !no_select)
                .map(drop)
        }
        StackCommand::Select { name, create } => {
            if name.is_none() && context.global.stack.is_none() && context.interactive {
                list(context, workspace.project_name(), false)?;
            }
            let name = name_or_ask(context, name, "Stack to select:")?;
            if create && !workspace.backend.store.contains(&name)? {
                context.create_stack(&name, false)?;
            }
            workspace.stack(&name, None)?.project()?;
            Ok(workspace.select(Some(&name))?)
        }
        StackCommand::Unselect => Ok(workspace.select(None)?),
        StackCommand::Ls { all: true, json, .. } => list(context, None, json),
        StackCommand::Ls { project: Some(project), json, .. } => {
            list(context, Some(&project), json)
        }
        StackCommand::Ls { json, .. } => list(context, Some(&workspace.project()?.name), json),
        StackCommand::Rm { name, yes, force, preserve_config } => {
            let stack = context.stack(name)?;
            let name = context.short(stack.name());
            context.confirm(yes, "This removes the stack and its history.", &name)?;
            workspace.remove(&stack, force, preserve_config)?;
            Ok(terminal::data(format!("Stack '{name}' has been removed"))?)
        }
        StackCommand::Output { name, format, shell } => {
            outputs::print(&context.stack(None)?, name, format, shell)
        }
        StackCommand::Export { file, show_secrets } => {
            let export = context.stack(None)?.export(if show_secrets {
                Secrets::Decrypted
            } else {
                Secrets::Sealed
            })?;
            match file {
                // Such as /dev/stdout, which cannot be replaced.
                Some(path) if path.exists() && !path.is_file() => Ok(fs_err::write(path, export)?),
                Some(path) => Ok(cairn_document::write_atomically(&path, &export, 0o600)?),
                None => Ok(std::io::stdout().write_all(&export)?),
            }
        }
        StackCommand::Import { file, force } => {
            let stack = context.stack(None)?;
            let mut export = Vec::new();
            match file {
                Some(path) => fs_err::File::open(path)?.read_to_end(&mut export)?,
                None => std::io::stdin().read_to_end(&mut export)?,
            };
            stack.import(&export, force)?;
            Ok(terminal::data("Import complete.")?)
        }
    }
}

fn name_or_ask(context: &Context, argument: Option<String>, question: &str) -> Result<StackName> {
    if let Some(name) = context.named(argument)? {
        return Ok(name);
    }
    match context.interactive.then(|| terminal::ask(question)).flatten() {
        Some(name) => Ok(context.workspace()?.parse_name(&name)?),
        None => Err(Failure::new(Exit::Usage, "no stack is named", "give its name, such as `dev`")),
    }
}

fn list(context: &Context, project: Option<&str>, as_json: bool) -> Result {
    let workspace = context.workspace()?;
    let (store, selected) = (&workspace.backend.store, workspace.selected()?);
    let mut summaries = Vec::new();
    let mut rows = vec![["NAME", "LAST UPDATE", "RESOURCE COUNT"].map(String::from)];
    for name in store.stacks(project)? {
        let current = selected.as_ref() == Some(&name);
        let mut summary = json!({"name": context.short(&name), "current": current, "updateInProgress": store.is_locked(&name)?});
        let mut row = [
            format!("{}{}", context.short(&name), if current { "*" } else { "" }),
            "n/a".into(),
            "n/a".into(),
        ];
        // One damaged stack must not hide the others.
        match store.read(&name).map(|state| (state.updated(), state.snapshot.resources.len())) {
            Ok((Some(updated), count)) => {
                summary["lastUpdate"] = format!("{updated:.3}").into();
                summary["resourceCount"] = count.into();
                (row[1], row[2]) = (format!("{updated:.0}"), count.to_string());
            }
            Ok((None, _)) => {}
            Err(_) => row[1] = "unreadable".into(),
        }
        summaries.push(summary);
        rows.push(row);
    }
    Ok(if as_json { terminal::json(&summaries.into()) } else { terminal::table(rows) }?)
}

pub(crate) fn describe(
    context: &Context,
    only_name: bool,
    show_urns: bool,
    show_ids: bool,
) -> Result {
    let stack = context.stack(None)?;
    if only_name {
        return Ok(terminal::data(context.short(stack.name()))?);
    }
    let snapshot = stack.state(Secrets::Sealed)?.snapshot;
    terminal::data(format!(
        "Current stack is {}, with {} resources\n",
        context.short(stack.name()),
        snapshot.resources.len()
    ))?;
    let live = snapshot.resources.iter().map(|resource| {
        (resource, if resource.delete { "to be deleted".into() } else { String::new() })
    });
    let pending = snapshot
        .pending
        .iter()
        .map(|pending| (&pending.resource, format!("interrupted while {}", pending.kind)));
    let rows = live.chain(pending).map(|(resource, note)| {
        let name = if show_urns { resource.urn.as_str() } else { resource.urn.name() };
        let id = if show_ids { resource.id.as_str() } else { "" };
        [short_type(&resource.type_token), name.into(), format!("{id} {note}").trim().into()]
    });
    terminal::table(
        [["TYPE", "NAME", if show_ids { "ID" } else { "" }].map(String::from)]
            .into_iter()
            .chain(rows),
    )?;
    terminal::data("")?;
    outputs::print(&stack, None, Format::default(), false)
}
