//! `preview`, `up`, `refresh` and `destroy`: preview, ask, apply.

use cairn_engine::{Ending, Interrupt, Op, Summary};
use cairn_stack::{Kind, Operation, Request, Stack};

use super::config::{Assignment, set_all};
use super::context::{Context, declined};
use super::interruption::{ask, listen_for_signals};
use crate::arguments::{Confirmation, Run};
use crate::display::{Display, EventLog, Phase, Report};
use crate::failure::{Exit, Failure, Result};
use crate::terminal;

const FIRST_STACK: &str = "dev";

pub(crate) async fn run(
    context: &Context,
    request: Request,
    confirmation: Confirmation,
    run: Run,
) -> Result<Stack> {
    let log = EventLog::open(run.event_log.as_deref()).await?;
    let outcome = conduct(context, request, confirmation, run, &log).await;
    log.close().await;
    outcome
}

async fn conduct(
    context: &Context,
    request: Request,
    confirmation: Confirmation,
    mut run: Run,
    log: &EventLog,
) -> Result<Stack> {
    if run.attach_debugger.is_some() {
        return Err(cairn_model::Diagnostic::unsupported("--attach-debugger").into());
    }
    if !run.policy_pack.is_empty() {
        return Err(Failure::new(
            Exit::Usage,
            "--policy-pack is not supported by Cairn",
            "check the policies with `pulumi preview`",
        ));
    }
    let kind = request.kind;
    let Confirmation { yes, skip_preview, preview_only } = confirmation;
    if skip_preview && preview_only {
        return Err(Failure::new(
            Exit::Usage,
            "--skip-preview and --preview-only contradict each other",
            "give one of them",
        ));
    }
    // As in Pulumi, to skip the preview is to agree, since the question follows it.
    let agreed = preview_only || skip_preview || context.has_consent(yes)?;
    if run.show.format.json && !agreed {
        return Err(Failure::new(
            Exit::Usage,
            "--json leaves no room to ask for confirmation",
            "pass --yes",
        ));
    }
    run.show.debug |= context.global.verbose > 0;
    let stack = choose_stack(context, kind == Kind::Update && !preview_only, agreed)?;
    if !run.config.is_empty() {
        let assignments: Vec<_> =
            run.config.iter().map(|pair| Assignment::parse(pair, false)).collect::<Result<_>>()?;
        set_all(&stack, &assignments, run.config_path)?;
    }
    let mut operation =
        Operation::prepare(stack.clone(), super::request::complete(request, !preview_only, &run))?;
    // Until here Ctrl-C simply ends the process, and with it the wait for the lock.
    if !preview_only {
        let locked = operation.lock()?;
        locked.load()?;
        for file in locked.late_files().unwrap_or_default() {
            let warning = cairn_model::Diagnostic::warning(format!(
                "{} has results that the state lacks",
                file.display()
            ));
            terminal::tell(&crate::display::style::diagnostic(
                &warning.help("run `cairn state recover`"),
            ));
        }
    }
    let interrupt = Interrupt::default();
    listen_for_signals(&interrupt)?;
    let runtime = stack.project()?.runtime.name.clone();
    let phase = |preview| Phase {
        runtime: runtime.clone(),
        log: log.sink.clone(),
        is_recorded: !run.report.is_empty() || run.import_file.is_some(),
        kind,
        preview,
        is_last: preview == preview_only,
        stack: context.short(stack.name()),
        show: run.show,
        live: !context.global.non_interactive && terminal::can_redraw(),
    };
    // A limit on deletes is worth most before the first change.
    if !skip_preview || run.max_deletes.is_some() {
        let (display, reporter) =
            Display::start(phase(true), &operation.program().config, interrupt.clone());
        let summary = operation.preview(&reporter, &interrupt).await;
        let mut report = display.finish(summary.as_ref().ok());
        // An entry that cannot be imported does not hold back the others. It fails again below.
        let goes_on = kind == Kind::Import
            && !preview_only
            && summary.as_ref().is_ok_and(|summary| {
                summary.ending == Ending::Failed && summary.counts.contains_key(&Op::Import)
            });
        if !goes_on {
            conclude(summary, &mut report, &run)?;
        }
        if preview_only {
            return Ok(stack);
        }
        // Even a preview with no changes is no promise: the program runs again.
        if !agreed {
            let question = format!(
                "Do you want to perform this {}? [yes/no/details]",
                crate::display::noun(kind)
            );
            ask(question, move || report.show_details(), &interrupt).await?;
        }
    }
    let (display, reporter) =
        Display::start(phase(false), &operation.program().config, interrupt.clone());
    let summary = operation.apply(&reporter, &interrupt).await;
    let mut report = display.finish(summary.as_ref().ok());
    conclude(summary, &mut report, &run).map(|()| stack)
}

/// Writes the files that were asked for, whatever the ending.
fn conclude(summary: cairn_stack::Result<Summary>, report: &mut Report, run: &Run) -> Result {
    let summary = summary.map_err(cairn_model::Diagnostic::from);
    let written = report.record.take().map_or(Ok(()), |mut record| {
        summary.as_ref().err().into_iter().for_each(|error| record.add_problem(error.clone()));
        run.report.iter().try_for_each(|path| record.write_report(path))?;
        run.import_file.iter().try_for_each(|path| record.write_import_file(path))
    });
    judge(&summary?, run).and(written.map_err(Into::into))
}

fn choose_stack(context: &Context, may_create: bool, agreed: bool) -> Result<Stack> {
    let workspace = context.workspace()?;
    if !(may_create && context.named(None)?.is_none() && workspace.is_new()?) {
        return context.stack(None);
    }
    let question = format!(
        "This project has no stack in {}. Create `{FIRST_STACK}`? [Y/n]",
        workspace.backend.shown_url()
    );
    if !agreed
        && !matches!(
            terminal::ask(&question).map(|answer| answer.to_lowercase()).as_deref(),
            Some("" | "y" | "yes")
        )
    {
        return Err(declined());
    }
    context.create_stack(&workspace.parse_name(FIRST_STACK)?, true, None)?;
    context.stack(None)
}

fn judge(summary: &Summary, run: &Run) -> Result {
    match summary.ending {
        Ending::Failed => Err(Failure::shown(Exit::General)),
        Ending::Interrupted => Err(Failure::shown(Exit::Cancelled)),
        Ending::Succeeded if run.expect_no_changes && summary.changes_resources() => {
            Err(Failure::new(
                Exit::UnexpectedChanges,
                "no changes were expected but changes were found",
                "see them with `--diff`",
            ))
        }
        Ending::Succeeded => Ok(()),
    }
}
