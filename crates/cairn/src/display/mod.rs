//! Renders a run's events, on a thread of its own so that a slow terminal holds up no step.

pub(crate) mod app_plan;
pub(crate) mod app_progress;
mod board;
mod diff;
mod drift;
mod event_log;
pub(crate) mod graph;
mod json;
mod live;
mod members;
mod record;
mod renames;
mod review;
mod sets;
mod step;
pub(crate) mod style;
mod text;
mod transfer;
pub(crate) mod versions;

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use cairn_engine::{Event, Interrupt, Reporter, Summary};
use cairn_model::{Config, Diagnostic};
use cairn_stack::Kind;

pub(crate) use self::event_log::EventLog;
pub(crate) use self::step::sides;
pub(crate) use self::text::{Report, planned};
pub(crate) use self::transfer::aside;
use crate::arguments::Show;

const FRAME: Duration = Duration::from_millis(80);

/// A preview or the run that follows it.
#[derive(Clone)]
pub(crate) struct Phase {
    pub kind: Kind,
    pub preview: bool,
    pub is_last: bool,
    pub stack: String,
    pub show: Show,
    /// Whether the terminal can be redrawn.
    pub live: bool,
    /// The project's, for code to paste.
    pub runtime: String,
    pub log: Option<event_log::Sink>,
    /// Whether the report is to hold the whole run.
    pub is_recorded: bool,
}

pub(crate) fn noun(kind: Kind) -> &'static str {
    match kind {
        Kind::Update => "update",
        Kind::Refresh => "refresh",
        Kind::Destroy => "destroy",
        Kind::Import => "import",
    }
}

trait Renderer: Send {
    fn event(&mut self, event: Event);

    fn tick(&mut self, _elapsed: Duration) {}

    /// There is no summary if the run could not start.
    fn finish(self: Box<Self>, summary: Option<&Summary>, elapsed: Duration) -> Report;
}

enum Message {
    Event(Event, Instant),
    End(Option<Summary>),
}

pub(crate) struct Display {
    messages: mpsc::Sender<Message>,
    thread: JoinHandle<Report>,
    reporter: Arc<Reporter>,
}

impl Display {
    pub(crate) fn start(
        phase: Phase,
        config: &Config,
        interrupt: Interrupt,
    ) -> (Self, Arc<Reporter>) {
        let (messages, received) = mpsc::channel();
        let sender = messages.clone();
        let reporter = Reporter::new(phase.show.debug, move |event| {
            drop(sender.send(Message::Event(event, Instant::now())))
        });
        let others = Others {
            log: phase.log.clone().map(|sink| json::Json::new(phase.clone(), config, Some(sink))),
            record: phase.is_recorded.then(|| record::Record::new(phase.clone())),
        };
        let renderer: Box<dyn Renderer> = match phase.show.format.json {
            true => Box::new(json::Json::new(phase, config, None)),
            false => Box::new(text::Text::new(phase, config)),
        };
        let thread = std::thread::Builder::new().stack_size(crate::STACK_BYTES);
        let thread = thread
            .spawn(move || render(renderer, others, &received, &interrupt))
            .expect("the system can start a thread");
        (Self { messages, thread, reporter: reporter.clone() }, reporter)
    }

    pub(crate) fn finish(self, summary: Option<&Summary>) -> Report {
        self.messages.send(Message::End(summary.cloned())).ok();
        let mut report = self.thread.join().unwrap_or_default();
        report.record.iter_mut().for_each(|record| record.conceal(&self.reporter));
        report
    }
}

/// Those that hear of a run besides the terminal.
struct Others {
    log: Option<json::Json>,
    record: Option<record::Record>,
}

fn render(
    mut renderer: Box<dyn Renderer>,
    Others { mut log, mut record }: Others,
    messages: &mpsc::Receiver<Message>,
    interrupt: &Interrupt,
) -> Report {
    let started = Instant::now();
    let mut next_frame = started;
    let mut warned = false;
    loop {
        match messages.recv_timeout(next_frame.saturating_duration_since(Instant::now())) {
            Ok(Message::Event(event, at)) => {
                log.iter_mut().for_each(|log| log.event(event.clone()));
                record.iter_mut().for_each(|record| record.event(&event, at));
                renderer.event(event);
            }
            Ok(Message::End(summary)) => {
                log.map(|log| Box::new(log).finish(summary.as_ref(), started.elapsed()));
                record.iter_mut().for_each(|record| record.finish(summary.as_ref()));
                let mut report = renderer.finish(summary.as_ref(), started.elapsed());
                report.record = record;
                return report;
            }
            Err(RecvTimeoutError::Disconnected) => return Report::default(),
            Err(RecvTimeoutError::Timeout) => {}
        }
        if interrupt.is_requested() && !std::mem::replace(&mut warned, true) {
            let warning = Diagnostic::warning("interrupted; letting the running steps finish");
            renderer.event(Event::Diagnostic(
                warning.help("interrupt again to stop at once and leave them pending"),
            ));
        }
        if Instant::now() >= next_frame {
            renderer.tick(started.elapsed());
            next_frame = Instant::now() + FRAME;
        }
    }
}
