//! From an operation's flags to its request.

use cairn_engine::{Import, PendingCreates, Scope};
use cairn_stack::{Kind, Request};

use crate::arguments::{Pending, Replacement, Run, Selection};
use crate::failure::{Exit, Failure, Result};

fn of(kind: Kind, selection: Selection) -> Request {
    let Selection {
        target,
        target_dependents,
        exclude,
        exclude_dependents,
        continue_on_error,
        run_program,
    } = selection;
    let scope = Scope {
        targets: target.iter().collect(),
        target_dependents,
        excludes: exclude.iter().collect(),
        exclude_dependents,
        ..Scope::default()
    };
    Request { kind, scope, continue_on_error, run_program, ..Request::default() }
}

pub(crate) fn update(replacement: Replacement, mut selection: Selection) -> Request {
    selection.target.extend(replacement.target_replace.iter().cloned());
    let mut request = of(Kind::Update, selection);
    request.scope.replace = replacement.replace.iter().chain(&replacement.target_replace).collect();
    request
}

pub(crate) fn destroy(exclude_protected: bool, selection: Selection) -> Request {
    let mut request = of(Kind::Destroy, selection);
    request.scope.exclude_protected = exclude_protected;
    request
}

pub(crate) fn import(imports: Vec<Import>) -> Request {
    Request { kind: Kind::Import, imports, continue_on_error: true, ..Request::default() }
}

pub(crate) fn refresh(pending: Pending, selection: Selection) -> Result<Request> {
    if pending.clear_pending_creates && pending.skip_pending_creates {
        return Err(Failure::new(
            Exit::Usage,
            "pending creates cannot be both cleared and skipped",
            "give one of the flags",
        ));
    }
    let pair = |pair: &[String]| Some((pair[0].parse().ok()?, pair.get(1)?.clone()));
    let made =
        pending.import_pending_creates.chunks(2).map(pair).collect::<Option<_>>().ok_or_else(
            || {
                Failure::new(
                    Exit::Usage,
                    "--import-pending-creates takes a URN and then an ID",
                    "`cairn preview` lists the URNs",
                )
            },
        )?;
    Ok(Request {
        pending_creates: PendingCreates { made, clear_others: pending.clear_pending_creates },
        ..of(Kind::Refresh, selection)
    })
}

pub(crate) fn parallel(given: Option<i64>) -> usize {
    let standard = 4 * std::thread::available_parallelism().map_or(1, usize::from);
    given.map_or(standard, |parallel| parallel.clamp(1, i32::MAX.into()) as usize)
}

/// Adds what every operation has.
pub(crate) fn complete(request: Request, applies: bool, run: &Run) -> Request {
    let metadata = [
        ("exec.kind", Some(run.exec_kind.clone().unwrap_or("cli".into()))),
        ("exec.agent", run.exec_agent.clone()),
        ("cairn.version", Some(env!("CARGO_PKG_VERSION").into())),
    ];
    let metadata =
        metadata.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect();
    Request {
        applies,
        parallel: parallel(run.parallel),
        client: run.client.clone(),
        max_deletes: run.max_deletes,
        refresh: run.refresh,
        message: run.message.clone(),
        metadata,
        ..request
    }
}
