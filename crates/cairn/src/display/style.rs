//! Colours, and making users' text safe to print. Everything reads the same without colour.

use std::time::Duration;

use anstyle::{AnsiColor, Style};
use cairn_model::{Diagnostic, Severity};

pub(crate) const PLAIN: Style = Style::new();
pub(crate) const DIM: Style = Style::new().dimmed();
pub(crate) const GREEN: Style = AnsiColor::Green.on_default();
pub(crate) const YELLOW: Style = AnsiColor::Yellow.on_default();
pub(crate) const RED: Style = AnsiColor::Red.on_default();
pub(crate) const MAGENTA: Style = AnsiColor::Magenta.on_default();
pub(crate) const CYAN: Style = AnsiColor::Cyan.on_default();

pub(crate) fn paint(style: Style, text: &str) -> String {
    format!("{style}{text}{style:#}")
}

pub(crate) fn bold(text: &str) -> String {
    paint(PLAIN.bold(), text)
}

/// With every control character spelled out, so that none reaches the terminal.
pub(crate) fn one_line(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() { line.extend(c.escape_debug()) } else { line.push(c) }
    }
    line
}

/// A program's or a provider's message, without its own colours.
fn lines(text: &str) -> String {
    let lines: Vec<_> = console::strip_ansi_codes(text)
        .lines()
        .map(|line| one_line(&line.replace('\t', "    ")))
        .collect();
    lines.join("\n")
}

/// `aws:s3:Bucket` for `aws:s3/bucket:Bucket`.
pub(crate) fn short_type(token: &str) -> String {
    let (path, name) = token.rsplit_once(':').unwrap_or_default();
    one_line(&match path.rsplit_once('/') {
        Some((module, file)) if file.eq_ignore_ascii_case(name) => format!("{module}:{name}"),
        _ => token.to_owned(),
    })
}

pub(crate) fn duration(duration: Duration) -> String {
    match duration.as_secs() {
        0..10 => format!("{:.1}s", duration.as_secs_f64()),
        seconds @ 10..60 => format!("{seconds}s"),
        seconds => format!("{}m{:02}s", seconds / 60, seconds % 60),
    }
}

pub(crate) fn diagnostic(diagnostic: &Diagnostic) -> String {
    let label = match diagnostic.severity {
        Severity::Error => paint(RED.bold(), "error: "),
        Severity::Warning => paint(YELLOW.bold(), "warning: "),
        Severity::Debug => paint(DIM, "debug: "),
        Severity::Info => String::new(),
    };
    let resource = diagnostic.urn.as_ref().filter(|urn| !urn.is_stack());
    let resource = resource
        .map(|urn| format!("{} ({}): ", short_type(urn.type_token()), one_line(urn.name())));
    // The place comes first, where editors and terminals look for it.
    let place = diagnostic.location.as_ref();
    let place = place.map(|at| one_line(&format!("{}:{}:{}: ", at.file, at.line, at.column)));
    let text = lines(&Diagnostic { location: None, ..diagnostic.clone() }.to_string())
        .replace("\nhelp: ", &format!("\n{}", paint(CYAN.bold(), "help: ")));
    format!("{label}{}{}{text}", place.unwrap_or_default(), resource.unwrap_or_default())
}
