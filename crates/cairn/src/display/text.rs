//! A run for people: a live tree on a terminal, plain lines anywhere else.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use cairn_engine::{Ending, Event, Op, Step, Summary};
use cairn_model::{Config, Diagnostic, PropertyMap, Severity};
use cairn_stack::Kind;

use super::board::{Board, Row};
use super::diff::Differ;
use super::live::{self, Live};
use super::step::{self, Tense};
use super::style::{self, DIM, RED, bold, paint};
use super::transfer::Transfers;
use super::{Phase, Renderer, noun};
use crate::arguments::Show;
use crate::terminal;

const SPINNER: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];

/// What a finished preview can still show when asked.
#[derive(Default)]
pub(crate) struct Report {
    steps: Vec<Arc<Step>>,
    show: Show,
    pub record: Option<super::record::Record>,
}

impl Report {
    pub(crate) fn show_details(&self) {
        self.steps
            .iter()
            .flat_map(|step| planned(step, &self.show))
            .for_each(|line| terminal::show(&line));
    }
}

/// A step of a preview, then its properties.
pub(crate) fn planned(step: &Step, show: &Show) -> Vec<String> {
    let verb = step::verb(step.op, step.is_refresh(), Tense::Planned);
    [vec![headline(step, &verb, "")], properties(step, show)].concat()
}

pub(crate) struct Text {
    phase: Phase,
    board: Board,
    live: Option<Live>,
    report: Report,
    counts: BTreeMap<Op, usize>,
    outputs: (PropertyMap, PropertyMap),
    /// On a terminal these wait for the end, where the tree cannot push them out of sight.
    problems: Vec<Diagnostic>,
    transfers: Transfers,
}

fn headline(step: &Step, status: &str, note: &str) -> String {
    let look = step::look(step.op);
    let (kind, name) = (style::short_type(step.urn.type_token()), style::one_line(step.urn.name()));
    let note = if note.is_empty() { String::new() } else { format!(" [{note}]") };
    format!(
        "{} {kind} {} {}{note}",
        paint(look.style, &format!(" {:2}", look.sign)),
        bold(&name),
        paint(look.style, status)
    )
}

pub(super) fn count(phase: &Phase, op: Op, count: usize) -> String {
    let (look, is_refresh) = (step::look(op), phase.kind == Kind::Refresh && op != Op::Import);
    let to = if phase.preview && op != Op::Same && !is_refresh { "to " } else { "" };
    let verb = step::verb(op, is_refresh, if phase.preview { Tense::Planned } else { Tense::Done });
    paint(look.style, format!("{} {count} {to}{verb}", look.sign).trim_start())
}

pub(super) fn properties(step: &Step, show: &Show) -> Vec<String> {
    let sides = step::sides(step);
    match step.op {
        Op::Same | Op::CreateReplacement | Op::ImportReplacement | Op::DeleteReplaced => Vec::new(),
        _ => Differ::new(show).properties(&sides.old, &sides.new, &sides.replacing),
    }
}

impl Text {
    pub(crate) fn new(phase: Phase, config: &Config) -> Self {
        let title = match (phase.preview, phase.kind) {
            (true, kind) => format!("Previewing {}", noun(kind)),
            (_, Kind::Update) => "Updating".into(),
            (_, Kind::Refresh) => "Refreshing".into(),
            (_, Kind::Destroy) => "Destroying".into(),
            (_, Kind::Import) => "Importing".into(),
        };
        terminal::show(&bold(&format!("{title} ({}):", phase.stack)));
        for (key, entry) in config.iter().filter(|_| phase.show.show_config) {
            let value = if entry.is_secret() { "[secret]" } else { entry.exposed_text() };
            terminal::show(&format!("    {key}: {}", style::one_line(value)));
        }
        Self {
            live: (phase.live && !phase.show.diff).then(Live::default),
            report: Report { steps: Vec::new(), show: phase.show, record: None },
            phase,
            board: Board::default(),
            counts: BTreeMap::new(),
            outputs: Default::default(),
            problems: Vec::new(),
            transfers: Transfers::default(),
        }
    }

    fn step(&mut self, step: Arc<Step>, tense: Tense) {
        let show = self.phase.show;
        let has_ended = matches!(tense, Tense::Planned | Tense::Done);
        if has_ended && step.op.is_logical() && !step.urn.is_default_provider() {
            *self.counts.entry(step.op).or_default() += 1;
        }
        let row = self.board.record(step.clone(), tense, &show);
        if !step::is_shown(&step, tense, &show) {
            return;
        }
        self.report.steps.extend((tense == Tense::Planned).then_some(step));
        if self.live.is_none() {
            self.print(&row);
        }
    }

    fn print(&self, row: &Row) {
        let (step, show) = (&row.step, &self.phase.show);
        if row.tense == Tense::Running {
            let takes_time = step.op != Op::Replace
                && step.op.is_change()
                && step.new.iter().chain(&step.old).any(|state| state.custom);
            if takes_time && !self.phase.preview && !show.suppress_progress && !show.diff {
                terminal::show(&headline(step, &step::look(step.op).verb(Tense::Running), ""));
            }
            return;
        }
        let mut lines = vec![headline(step, &row.status(), &row.note)];
        if show.diff && row.tense != Tense::Failed {
            lines.extend(properties(step, show));
        }
        terminal::show(&lines.join("\n"));
    }

    fn diagnostic(&mut self, diagnostic: Diagnostic) {
        // The terminal has to say at once that Ctrl-C was heard.
        if self.live.is_some() && diagnostic.severity == Severity::Error {
            return self.problems.push(diagnostic);
        }
        self.live.iter_mut().for_each(Live::clear);
        // The Automation API looks for a program's errors in one stream, and the command's in the other.
        let is_output = diagnostic.severity == Severity::Info || crate::commands::shim::is_active();
        let print = if is_output { terminal::show } else { terminal::tell };
        print(&style::diagnostic(&diagnostic));
    }

    fn show_review(&self) {
        let review = super::review::review(&self.report.steps, &self.phase.runtime);
        let entries = review.iter().map(|(urn, sentences)| {
            let (kind, name) = (style::short_type(urn.type_token()), style::one_line(urn.name()));
            format!("\n    {kind} {}\n        {}", bold(&name), sentences.join("\n        "))
        });
        if !review.is_empty() {
            terminal::show(&format!("\n{}{}", bold("To review:"), entries.collect::<String>()));
        }
    }

    fn show_outputs(&self) {
        let ((old, new), differ) = (&self.outputs, Differ::new(&self.phase.show));
        let lines = if self.phase.preview {
            differ.properties(old, new, &Default::default())
        } else {
            differ.listing(new)
        };
        if !lines.is_empty() && !self.phase.show.suppress_outputs {
            terminal::show(&format!("\n{}\n{}", bold("Outputs:"), lines.join("\n")));
        }
    }
}

impl Renderer for Text {
    fn event(&mut self, event: Event) {
        match event {
            Event::Started(step) => self.step(step, Tense::Running),
            Event::Finished(step) => {
                self.step(step, if self.phase.preview { Tense::Planned } else { Tense::Done })
            }
            Event::Failed(step) => self.step(step, Tense::Failed),
            Event::StackOutputs { old, new } => self.outputs = (old, new),
            Event::Diagnostic(diagnostic) => self.diagnostic(diagnostic),
            Event::Transfer(transfer) => {
                if let Some(line) = self.transfers.note(transfer) {
                    self.diagnostic(Diagnostic::new(Severity::Info, line));
                }
            }
            Event::Status { urn, message } if self.live.is_some() => {
                self.board.set_status(&urn, &message)
            }
            Event::Status { .. } if self.phase.show.suppress_progress => {}
            Event::Status { urn, message } => {
                self.diagnostic(Diagnostic::new(Severity::Info, message).about(&urn))
            }
        }
    }

    fn tick(&mut self, elapsed: Duration) {
        if self.live.is_none() || self.phase.show.suppress_progress {
            return;
        }
        let (width, height) = live::window();
        let mut parts = vec![format!(
            "{} {}",
            SPINNER[(elapsed.as_millis() / 80 % 10) as usize],
            style::duration(elapsed)
        )];
        parts.push(format!("{} running", self.board.running()));
        parts.extend(
            (!self.problems.is_empty())
                .then(|| paint(RED, &format!("{} failed", self.problems.len()))),
        );
        parts.extend(self.counts.iter().map(|(op, number)| count(&self.phase, *op, *number)));
        // The title, the counts and the cursor each take a row.
        let bars = self.transfers.bars(width);
        let mut lines = self.board.lines(width, height.saturating_sub(3 + bars.len()));
        lines.extend(bars);
        lines.push(console::truncate_str(&parts.join(&paint(DIM, " · ")), width, "…").into_owned());
        self.live.iter_mut().for_each(|live| live.draw(&lines));
    }

    fn finish(mut self: Box<Self>, summary: Option<&Summary>, elapsed: Duration) -> Report {
        if let Some(live) = &mut self.live {
            live.clear();
            self.board.abandon_running();
            self.board
                .lines(live::window().0, usize::MAX)
                .iter()
                .for_each(|line| terminal::show(line));
        }
        self.problems
            .iter()
            .for_each(|problem| terminal::tell(&format!("\n{}", style::diagnostic(problem))));
        let Some(summary) = summary else { return self.report };
        self.show_review();
        if summary.ending == Ending::Succeeded {
            self.show_outputs();
        }
        if !summary.counts.is_empty() {
            let counts = summary
                .counts
                .iter()
                .map(|(op, number)| format!("\n    {}", count(&self.phase, *op, *number)));
            terminal::show(&format!("\n{}{}", bold("Resources:"), counts.collect::<String>()));
        }
        let what = if self.phase.preview { "preview" } else { noun(self.phase.kind) };
        let took = style::duration(elapsed);
        terminal::show(&match summary.ending {
            Ending::Succeeded if self.phase.preview => {
                if summary.has_changes() {
                    String::new()
                } else {
                    "\nNo changes.\n".into()
                }
            }
            Ending::Succeeded => format!("\n{} {took}", bold("Duration:")),
            Ending::Failed => format!("\nThe {what} failed after {took}."),
            Ending::Interrupted => format!("\nThe {what} was interrupted after {took}."),
        });
        self.report
    }
}
