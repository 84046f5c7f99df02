//! `state` and `cancel`.

use std::path::PathBuf;

use cairn_model::{Diagnostic, Urn};
use cairn_stack::{Flag, Stack};
use cairn_state::{Difference, Recovery};

use super::Context;
use crate::arguments::{Chosen, StateCommand, Yes};
use crate::display::style::{self, one_line};
use crate::failure::{Exit, Failure, Result};
use crate::terminal;

const UNDO: &str = "`cairn stack restore` can undo it.";

pub(crate) fn run(context: &Context, command: StateCommand) -> Result {
    let set_flag = |flag, is_on, chosen: Chosen| {
        let (stack, urns) = (context.stack(None)?, urns_of(&chosen)?);
        context.confirm(chosen.yes, &format!("This edits the state. {UNDO}"), "yes")?;
        Ok(terminal::data(format!("{} changed", resources(stack.set_flag(flag, is_on, urns)?)))?)
    };
    match command {
        StateCommand::Remove { chosen, force, target_dependents } => {
            let (stack, urns) = (context.stack(None)?, urns_of(&chosen)?);
            context.confirm(
                chosen.yes,
                &format!("This forgets resources and leaves their objects as they are. {UNDO}"),
                "yes",
            )?;
            Ok(terminal::data(format!(
                "{} removed from the state",
                resources(stack.forget(urns, target_dependents, force)?)
            ))?)
        }
        StateCommand::Rename { urn, name, yes } => {
            let stack = context.stack(None)?;
            context.confirm(
                yes,
                &format!(
                    "The program must use the new name too, or the resource is replaced. {UNDO}"
                ),
                "yes",
            )?;
            Ok(terminal::data(one_line(&format!(
                "Renamed to {}",
                stack.rename_resource(&urn, &name)?
            )))?)
        }
        StateCommand::Move { urns, source, dest, include_parents, yes } => {
            let workspace = context.workspace()?;
            let destination = workspace.stack(&workspace.parse_name(&dest)?, None)?;
            move_resources(
                context,
                &context.stack(source)?,
                &destination,
                &urns,
                include_parents,
                yes,
            )
        }
        StateCommand::Protect(chosen) => set_flag(Flag::Protect, true, chosen),
        StateCommand::Unprotect(chosen) => set_flag(Flag::Protect, false, chosen),
        StateCommand::Taint { urns, yes } => {
            set_flag(Flag::Taint, true, Chosen { urns, all: false, yes })
        }
        StateCommand::Untaint(chosen) => set_flag(Flag::Taint, false, chosen),
        StateCommand::Repair { yes } => {
            let stack = context.stack(None)?;
            let repairs = stack.repair(false)?;
            if repairs.is_empty() {
                return Ok(terminal::data("The state is valid; there is nothing to repair.")?);
            }
            repairs
                .iter()
                .try_for_each(|repair| terminal::data(format!("    {}", one_line(repair))))?;
            context.confirm(yes, "The history keeps the state as it is now.", "yes")?;
            stack.repair(true)?;
            Ok(terminal::data("Repaired.")?)
        }
        StateCommand::Recover { merge: true, discard: true, .. } => Err(Failure::new(
            Exit::Usage,
            "--merge and --discard contradict each other",
            "give one of them",
        )),
        StateCommand::Recover { merge, discard, file } => {
            recover(&context.stack(None)?, (merge || discard).then_some(merge), file)
        }
    }
}

fn resources(count: usize) -> String {
    format!("{count} resource{}", if count == 1 { "" } else { "s" })
}

/// None stands for all.
fn urns_of(chosen: &Chosen) -> Result<&[Urn]> {
    if chosen.all != chosen.urns.is_empty() {
        return Err(Failure::new(
            Exit::Usage,
            "give either URNs or --all",
            "list URNs with `cairn stack --show-urns`",
        ));
    }
    Ok(&chosen.urns)
}

fn move_resources(
    context: &Context,
    source: &Stack,
    destination: &Stack,
    urns: &[Urn],
    with_parents: bool,
    yes: Yes,
) -> Result {
    let planned = source.move_to(destination, urns, with_parents, false)?;
    planned.moved.iter().try_for_each(|(old, new)| {
        terminal::data(format!(
            "    {}\n        becomes {}",
            one_line(old.as_str()),
            one_line(new.as_str())
        ))
    })?;
    for (urn, needed) in &planned.broken {
        terminal::tell(&style::diagnostic(
            &Diagnostic::warning(format!("it will no longer depend on {needed}")).about(urn),
        ));
    }
    context.confirm(
        yes,
        "Both programs must be changed to match, or their next updates create and delete these.",
        "yes",
    )?;
    let moved = source.move_to(destination, urns, with_parents, true)?.moved;
    Ok(terminal::data(format!(
        "{} moved to {}",
        resources(moved.len()),
        context.short(destination.name())
    ))?)
}

/// Without a choice, it only shows what a merge would do.
fn recover(stack: &Stack, merges: Option<bool>, file: Option<PathBuf>) -> Result {
    let locked = stack.store().lock(stack.name())?;
    let settle = |recovery: Recovery| -> Result {
        show(&recovery)?;
        let Some(merges) = merges else { return Ok(()) };
        let (state, how) =
            if merges { (recovery.merged?, "merge") } else { (recovery.discarded, "discard") };
        Ok(locked.replace(state, stack.entry("edit", &format!("state recover --{how}")))?)
    };
    // A file can be merged only into a whole state, and is a choice of its own.
    if let Some(recovery) = locked.recovery()? {
        settle(recovery)?;
    } else {
        locked.load()?;
        let files = file.map_or_else(|| locked.late_files(), |file| Ok(vec![file]))?;
        if files.is_empty() {
            return Ok(terminal::data("The checkpoint is whole; there is nothing to settle.")?);
        }
        for file in files {
            settle(locked.late_recovery(&file)?)?;
            merges.map(|_| fs_err::rename(&file, file.with_extension("settled"))).transpose()?;
        }
    }
    Ok(terminal::data(match merges {
        None => "Run this again with --merge, or with --discard to keep the checkpoint as it is.",
        Some(_) => "Settled. Run `cairn refresh` to compare the state with the real resources.",
    })?)
}

fn show(Recovery { cause, differences, .. }: &Recovery) -> Result {
    terminal::data(format!(
        "Cause: {cause}.\nA merge makes {} changes to the checkpoint:",
        differences.len()
    ))?;
    Ok(terminal::table(differences.iter().map(|(difference, urn, id)| {
        let what = match difference {
            Difference::Added => "add".into(),
            Difference::Duplicate => "add as a duplicate, which the next `up` deletes".into(),
            Difference::Changed => "change".into(),
            Difference::Removed => "remove".into(),
            Difference::Pending(kind) => format!("note as interrupted while {kind}"),
            Difference::Settled(kind) => format!("note as no longer {kind}"),
        };
        [format!("    {what}"), urn.to_string(), id.clone()]
    }))?)
}

pub(crate) fn cancel(context: &Context, name: Option<String>, yes: Yes) -> Result {
    let stack = context.stack(name)?;
    context.confirm(
        yes,
        "A run of Cairn starts no further step, but one of Pulumi goes on if it is alive.",
        &context.short(stack.name()),
    )?;
    stack.store().cancel(stack.name())?;
    Ok(terminal::data("The stack is unlocked")?)
}
