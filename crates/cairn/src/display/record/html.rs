//! One page that needs nothing else. The run is data in it, which its script shows as text.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use base64::Engine as _;
use cairn_engine::Op;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::{Record, Row};
use crate::display::style::{self, one_line, short_type};

const SCRIPT: &str = include_str!("page.js");
const STYLE: &str = include_str!("page.css");

pub(super) fn render(record: &Record) -> String {
    let needs: Vec<_> = record.rows.values().map(|row| needs(record, row)).collect();
    let (review, path) = (record.review(), critical_path(record, &needs));
    let resources = record.rows.values().zip(&needs).enumerate().map(|(at, (row, needs))| {
        let urn = &row.step.urn;
        let span = |(part, (op, start, end)): (usize, &(Op, Duration, Duration))| {
            json!({"op": op.name(), "start": start.as_secs_f64(), "end": end.as_secs_f64(), "isCritical": path.contains(&(at, part))})
        };
        json!({
            "name": one_line(urn.name()),
            "type": short_type(urn.type_token()),
            "op": if row.has_failed { "failed" } else { row.step.op.name() },
            "verb": record.verb(row),
            "needs": needs,
            "notes": review.get(urn).cloned().unwrap_or_default(),
            "diff": row.diff(),
            "spans": row.spans.iter().enumerate().filter(|_| !record.phase.preview).map(span).collect::<Vec<_>>(),
        })
    });
    let data = json!({
        "title": record.title(),
        "counts": format!("{} · {}", record.counts(), style::duration(record.took)),
        "problems": record.problems(),
        "outputs": record.output_changes(),
        "resources": resources.collect::<Vec<_>>(),
    });
    let hash = |text| base64::engine::general_purpose::STANDARD.encode(Sha256::digest(text));
    format!(
        include_str!("page.html"),
        policy = format_args!(
            "default-src 'none'; script-src 'sha256-{}'; style-src 'sha256-{}'",
            hash(SCRIPT),
            hash(STYLE)
        ),
        style = STYLE,
        data = data.to_string().replace('<', "\\u003c"),
        script = SCRIPT,
    )
}

/// The rows that it refers to. Everything is in the stack, so that says nothing.
fn needs(record: &Record, row: &Row) -> BTreeSet<usize> {
    let state = row.step.new.iter().chain(&row.step.old).next();
    let urns = state
        .into_iter()
        .flat_map(|state| state.references().chain(state.provider.iter().map(|it| &it.urn)));
    urns.filter(|urn| !urn.is_stack() && **urn != row.step.urn)
        .filter_map(|urn| record.rows.get_index_of(urn))
        .collect()
}

/// The rows with a step that this one waits for, be it through unchanged ones.
fn changed_needs(record: &Record, needs: &[BTreeSet<usize>], row: usize) -> Vec<usize> {
    let (mut seen, mut frontier, mut changed) = (BTreeSet::new(), vec![row], Vec::new());
    while let Some(at) = frontier.pop() {
        for &needed in needs[at].iter().filter(|needed| seen.insert(**needed)) {
            if record.rows[needed].spans.is_empty() { &mut frontier } else { &mut changed }
                .push(needed);
        }
    }
    changed
}

/// Rows with one of their spans: from the step that ended last, back through what each waited for longest.
fn critical_path(record: &Record, needs: &[BTreeSet<usize>]) -> BTreeSet<(usize, usize)> {
    let mut dependents: HashMap<usize, Vec<usize>> = HashMap::new();
    for (at, needed) in needs.iter().enumerate() {
        needed.iter().for_each(|needed| dependents.entry(*needed).or_default().push(at));
    }
    let span = |(row, part): (usize, usize)| record.rows[row].spans[part];
    let parts = |row: usize| (0..record.rows[row].spans.len()).map(move |part| (row, part));
    let is_delete = |op| matches!(op, Op::Delete | Op::DeleteReplaced);
    let mut path = BTreeSet::new();
    let mut current = (0..needs.len()).flat_map(parts).max_by_key(|it| span(*it).2);
    while let Some(step) = current.filter(|step| path.insert(*step)) {
        let (op, start, _) = span(step);
        let has_ended = |other: &(usize, usize)| span(*other).2 <= start && !path.contains(other);
        let linked: Vec<_> = if is_delete(op) {
            dependents.get(&step.0).cloned().unwrap_or_default()
        } else {
            changed_needs(record, needs, step.0)
        };
        let direct = linked
            .into_iter()
            .chain([step.0])
            .flat_map(parts)
            .filter(has_ended)
            .max_by_key(|it| span(*it).2);
        // The first deletes wait for the whole program.
        let others = || {
            (0..needs.len())
                .flat_map(parts)
                .filter(|it| has_ended(it) && !is_delete(span(*it).0))
                .max_by_key(|it| span(*it).2)
        };
        current = match direct {
            Some(direct) if !is_delete(op) || is_delete(span(direct).0) => Some(direct),
            _ if is_delete(op) => others(),
            _ => None,
        };
    }
    path
}
