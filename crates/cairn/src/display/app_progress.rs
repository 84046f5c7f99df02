//! A sync as it runs: on a terminal its waves and what they wait for, and anywhere else plain lines.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use cairn_sync::{Key, Outcome, Progress, ResourceResult};

use super::live::{self, Live};
use super::style::{self, DIM, GREEN, RED, YELLOW, bold, one_line, paint};
use crate::terminal;

pub(crate) struct Screen {
    /// Standard output is kept for JSON.
    is_quiet: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    live: Option<Live>,
    wave: Option<Wave>,
    waiting: BTreeMap<Key, String>,
    drawn_at: Option<Instant>,
}

struct Wave {
    title: String,
    started: Instant,
    /// Whether each object has failed, by kind, namespace and name.
    seen: BTreeMap<[String; 3], bool>,
}

impl Wave {
    fn line(&self, is_over: bool) -> String {
        let failed = self.seen.values().filter(|has_failed| **has_failed).count();
        let sign = match (failed, is_over) {
            (0, true) => paint(GREEN, "✓"),
            (0, false) => paint(YELLOW, "…"),
            _ => paint(RED, "✗"),
        };
        let mut facts = format!(
            "· {} {}",
            self.seen.len(),
            if self.seen.len() == 1 { "resource" } else { "resources" }
        );
        facts.extend((failed > 0).then(|| format!(", {failed} failed")));
        facts.extend(is_over.then(|| format!(", {}", style::duration(self.started.elapsed()))));
        format!("{sign} {} {}", bold(&self.title), paint(DIM, &facts))
    }
}

impl State {
    fn end_wave(&mut self) {
        if let Some(live) = &mut self.live {
            live.clear();
            self.wave.take().iter().for_each(|wave| terminal::show(&wave.line(true)));
        }
    }

    fn draw(&mut self) {
        let Some(live) = &mut self.live else { return };
        let (width, height) = live::window();
        let waits = self.waiting.iter().map(|(key, why)| {
            format!("    {} {}", one_line(&key.to_string()), paint(DIM, &one_line(why)))
        });
        let room = height.saturating_sub(4);
        let more = (self.waiting.len() > room)
            .then(|| paint(DIM, &format!("    and {} more", self.waiting.len() - room)));
        let lines =
            self.wave.iter().map(|wave| wave.line(false)).chain(waits.take(room)).chain(more);
        live.draw(
            &lines
                .map(|line| console::truncate_str(&line, width, "…").into_owned())
                .collect::<Vec<_>>(),
        );
        self.drawn_at = Some(Instant::now());
    }
}

impl Screen {
    pub(crate) fn new(is_quiet: bool, can_redraw: bool) -> Self {
        Self {
            is_quiet,
            state: Mutex::new(State {
                live: (can_redraw && !is_quiet).then(Live::default),
                ..State::default()
            }),
        }
    }

    pub(crate) fn show(&self, progress: Progress) {
        let state = &mut *self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let is_plain = state.live.is_none() && !self.is_quiet;
        match progress {
            Progress::Note(note) => {
                state.live.iter_mut().for_each(Live::clear);
                terminal::tell(&style::diagnostic(&note));
            }
            Progress::Wave(phase, wave) => {
                state.end_wave();
                let title = format!("{phase:?}, wave {wave}");
                if is_plain {
                    terminal::show(&bold(&title));
                }
                state.wave = Some(Wave { title, started: Instant::now(), seen: BTreeMap::new() });
            }
            Progress::Waiting(key, None) => drop(state.waiting.remove(&key)),
            Progress::Waiting(key, Some(why)) => {
                if is_plain {
                    terminal::show(&one_line(&format!("    waiting for {key}: {why}")));
                }
                state.waiting.insert(key, why);
            }
            Progress::Result(result) => {
                let has_failed = result.has_failed();
                if let Some(wave) = &mut state.wave {
                    wave.seen.insert([result.kind, result.namespace, result.name], has_failed);
                }
                if state.drawn_at.is_some_and(|drawn| drawn.elapsed() < super::FRAME) {
                    return;
                }
            }
        }
        state.draw();
    }

    pub(crate) fn clear(&self) {
        self.state.lock().unwrap_or_else(PoisonError::into_inner).end_wave();
    }
}

pub(crate) fn table(results: &[ResourceResult]) -> io::Result<()> {
    let has_several_namespaces =
        results.iter().any(|result| result.namespace != results[0].namespace);
    let row = |result: &ResourceResult| {
        let status = match (result.status, result.hook_phase) {
            (Some(cairn_sync::ResultCode::Synced), Some(Outcome::Failed)) => "Unhealthy".into(),
            (Some(status), _) => format!("{status:?}"),
            (None, outcome) => format!("Hook {:?}", outcome.unwrap_or(Outcome::Failed)),
        };
        let phase = result.sync_phase.map(|phase| format!("{phase:?}")).unwrap_or_default();
        [
            phase,
            style::short_type(&result.kind),
            if has_several_namespaces {
                format!("{}/{}", result.namespace, result.name)
            } else {
                result.name.clone()
            },
            status,
            result.message.lines().next().unwrap_or_default().into(),
        ]
    };
    terminal::data("")?;
    terminal::table(
        [["PHASE", "KIND", "NAME", "STATUS", "MESSAGE"].map(String::from)]
            .into_iter()
            .chain(results.iter().map(row)),
    )
}
