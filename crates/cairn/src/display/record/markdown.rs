//! A summary for a pull request.

use std::fmt::Write as _;

use cairn_engine::Op;

use super::Record;
use crate::display::style::{one_line, short_type};

/// GitHub refuses a comment of more than 65,536 characters.
const MOST_BYTES: usize = 60_000;

/// Punctuation becomes entities, and `code` keeps a name from becoming a link or a mention.
fn code(text: &str) -> String {
    let escape = |c: char| {
        if c.is_ascii_punctuation() && !"-.:/,".contains(c) {
            format!("&#{};", c as u32)
        } else {
            c.into()
        }
    };
    format!("<code>{}</code>", one_line(text).chars().map(escape).collect::<String>())
}

fn fenced(language: &str, lines: &[String]) -> String {
    let text = lines.join("\n");
    let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    if text.is_empty() { String::new() } else { format!("\n{fence}{language}\n{text}\n{fence}\n") }
}

/// With the sign in the first column, where it is coloured.
fn as_diff(lines: Vec<String>) -> Vec<String> {
    let line = |line: String| match line.trim_start().split_at_checked(2) {
        Some((sign @ ("+ " | "- " | "~ "), rest)) => format!(
            "{}{}{rest}",
            sign.replace('~', "!"),
            &line[..line.len() - line.trim_start().len()]
        ),
        _ => line,
    };
    lines.into_iter().map(line).collect()
}

pub(super) fn render(record: &Record) -> String {
    let stack = one_line(&record.phase.stack);
    let title = record.title();
    let (before, after) = title.rsplit_once(&format!("of {stack}")).unwrap_or_default();
    let mut out = format!("### {before}of {}{after}\n\n**{}**\n", code(&stack), record.counts());
    let mut rows: Vec<_> = record.rows.values().filter(|row| row.is_notable()).collect();
    // What can lose data comes first, so that it is never what is left out.
    rows.sort_by_key(|row| {
        (!row.has_failed, !matches!(row.step.op, Op::Delete | Op::Replace), &row.step.urn)
    });
    let (review, mut omitted) = (record.review(), 0);
    let problems = record.problems();
    let problems = problems.iter().map(|problem| fenced("text", std::slice::from_ref(problem)));
    out.extend(
        problems
            .scan(0, |size, text| (*size += text.len(), *size < MOST_BYTES / 4).1.then_some(text)),
    );
    let mut details = String::new();
    if !rows.is_empty() {
        out.push_str("\n| Change | Type | Name |\n|---|---|---|\n");
    }
    for row in &rows {
        let (kind, name) =
            (code(&short_type(row.step.urn.type_token())), code(row.step.urn.name()));
        match out.len() < MOST_BYTES / 2 {
            true => drop(writeln!(out, "| {} | {kind} | {name} |", record.verb(row))),
            false => omitted += 1,
        }
        let notes = review.get(&row.step.urn).cloned().unwrap_or_default();
        let open = if notes.is_empty() { "" } else { " open" };
        let body = fenced("text", &notes) + &fenced("diff", &as_diff(row.diff()));
        if !body.is_empty() && details.len() + body.len() < MOST_BYTES / 2 - 5000 {
            write!(
                details,
                "\n<details{open}><summary>{} {kind} {name}</summary>\n{body}\n</details>\n",
                record.verb(row)
            )
            .ok();
        }
    }
    if omitted > 0 {
        write!(out, "\nAnd {omitted} more. An HTML report has them all.\n").ok();
    }
    out.push_str(&details);
    let outputs = fenced("diff", &as_diff(record.output_changes()));
    if !outputs.is_empty() && out.len() + outputs.len() < MOST_BYTES {
        write!(out, "\nOutputs:\n{outputs}").ok();
    }
    out
}
