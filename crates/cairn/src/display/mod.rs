//! Renders a run's events, on a thread of its own so that a slow terminal holds up no step.

pub(crate) mod app_plan;
pub(crate) mod app_progress;
mod board;
mod diff;
pub(crate) mod graph;
mod json;
mod live;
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

pub(crate) use self::text::Report;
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
    Event(Event),
    End(Option<Summary>),
}

pub(crate) struct Display {
    messages: mpsc::Sender<Message>,
    thread: JoinHandle<Report>,
}

impl Display {
    pub(crate) fn start(
        phase: Phase,
        config: &Config,
        interrupt: Interrupt,
    ) -> (Self, Arc<Reporter>) {
        let (messages, received) = mpsc::channel();
        let sender = messages.clone();
        let reporter =
            Reporter::new(phase.show.debug, move |event| drop(sender.send(Message::Event(event))));
        let renderer: Box<dyn Renderer> = match phase.show.format.json {
            true => Box::new(json::Json::new(phase, config)),
            false => Box::new(text::Text::new(phase, config)),
        };
        let thread = std::thread::Builder::new().stack_size(crate::STACK_BYTES);
        let thread = thread
            .spawn(move || render(renderer, &received, &interrupt))
            .expect("the system can start a thread");
        (Self { messages, thread }, reporter)
    }

    pub(crate) fn finish(self, summary: Option<&Summary>) -> Report {
        self.messages.send(Message::End(summary.cloned())).ok();
        self.thread.join().unwrap_or_default()
    }
}

fn render(
    mut renderer: Box<dyn Renderer>,
    messages: &mpsc::Receiver<Message>,
    interrupt: &Interrupt,
) -> Report {
    let started = Instant::now();
    let mut next_frame = started;
    let mut warned = false;
    loop {
        match messages.recv_timeout(next_frame.saturating_duration_since(Instant::now())) {
            Ok(Message::Event(event)) => renderer.event(event),
            Ok(Message::End(summary)) => {
                return renderer.finish(summary.as_ref(), started.elapsed());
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
