//! `state` and `cancel`.

use cairn_stack::Stack;
use cairn_state::Difference;

use super::Context;
use crate::arguments::{StateCommand, Yes};
use crate::failure::{Exit, Failure, Result};
use crate::terminal;

pub(crate) fn run(context: &Context, command: StateCommand) -> Result {
    let stack = context.stack(None)?;
    match command {
        StateCommand::Remove { urn, yes, force } => {
            let urn = urn.parse().map_err(|error| {
                Failure::new(
                    Exit::Usage,
                    format!("{error}"),
                    "list URNs with `cairn stack --show-urns`",
                )
            })?;
            context.confirm(
                yes,
                "This forgets the resource and leaves its object as it is.",
                "yes",
            )?;
            stack.forget(&urn, force)?;
            Ok(terminal::data("Resource removed from the state")?)
        }
        StateCommand::Recover { merge: true, discard: true } => Err(Failure::new(
            Exit::Usage,
            "--merge and --discard contradict each other",
            "give one of them",
        )),
        StateCommand::Recover { merge, discard } => recover(&stack, merge, discard),
    }
}

fn recover(stack: &Stack, merge: bool, discard: bool) -> Result {
    let locked = stack.store().lock(stack.name())?;
    let Some(recovery) = locked.recovery()? else {
        locked.load()?;
        return Ok(terminal::data("The checkpoint is whole; there is nothing to settle.")?);
    };
    terminal::data(format!(
        "Cause: {}.\nA merge makes {} changes to the checkpoint:",
        recovery.cause,
        recovery.differences.len()
    ))?;
    terminal::table(recovery.differences.iter().map(|(difference, urn, id)| {
        let what = match difference {
            Difference::Added => "add".into(),
            Difference::Duplicate => "add as a duplicate, which the next `up` deletes".into(),
            Difference::Changed => "change".into(),
            Difference::Removed => "remove".into(),
            Difference::Pending(kind) => format!("note as interrupted while {kind}"),
        };
        [format!("    {what}"), urn.to_string(), id.clone()]
    }))?;
    match (merge, discard) {
        (true, _) => locked.replace(recovery.merged?)?,
        (_, true) => locked.replace(recovery.discarded)?,
        _ => {
            return Ok(terminal::data(
                "Run this again with --merge, or with --discard to keep the checkpoint as it is.",
            )?);
        }
    }
    Ok(terminal::data(
        "Settled. Run `cairn refresh` to compare the state with the real resources.",
    )?)
}

pub(crate) fn cancel(context: &Context, name: Option<String>, yes: Yes) -> Result {
    let stack = context.stack(name)?;
    context.confirm(
        yes,
        "If the lock's holder is still running, two runs will collide.",
        &context.short(stack.name()),
    )?;
    stack.store().break_locks(stack.name())?;
    Ok(terminal::data("The stack is unlocked")?)
}
