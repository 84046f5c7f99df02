//! Appends to the journal on a thread of its own. Records that arrive during a sync share the next.

use std::sync::mpsc;

use cairn_model::journal::{Change, Record, Replay};
use tokio::sync::oneshot;

use crate::journal_file::Line;
use crate::locked::OpenJournal;
use crate::{LockedStack, Result, StackState, StoreError};

const RESERVE_BYTES: usize = 1 << 20;

/// Serializing recurses once for each level of a value.
const STACK_BYTES: usize = 16 << 20;

type Acknowledge = oneshot::Sender<std::result::Result<(), String>>;

enum Message {
    Record(Record, Option<Acknowledge>),
    Close(oneshot::Sender<std::result::Result<(), Box<Unsaved>>>),
}

/// The end of a run did not reach the checkpoint.
#[derive(Debug)]
pub struct Unsaved {
    pub error: StoreError,
    /// The state, if the journal lacks part of it too.
    pub only_in_memory: Option<StackState>,
}

pub struct JournalWriter(mpsc::Sender<Message>);

impl JournalWriter {
    pub(crate) fn start(stack: LockedStack, base: StackState, hash: String) -> Result<Self> {
        let (sender, receiver) = mpsc::channel();
        let writer = Writer {
            replay: Replay::new(base.snapshot.clone()),
            stack,
            base,
            hash,
            journal: None,
            unwritten: Record::new(),
            owed: false,
            strain: None,
        };
        std::thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn(move || writer.serve(&receiver))?;
        Ok(Self(sender))
    }

    /// Queues the record at once. Resolves when it and all before it are durable.
    pub fn commit(
        &self,
        record: Record,
    ) -> impl Future<Output = std::result::Result<(), String>> + use<> {
        let (acknowledge, acknowledged) = oneshot::channel();
        self.0.send(Message::Record(record, Some(acknowledge))).ok();
        async { acknowledged.await.unwrap_or_else(|_| Err("the journal is closed".into())) }
    }

    /// Queues a record to go out with the next commit, if there is one.
    pub fn note(&self, record: Record) {
        self.0.send(Message::Record(record, None)).ok();
    }

    /// Folds the journal into the checkpoint.
    pub async fn close(&self) -> std::result::Result<(), Box<Unsaved>> {
        let (answer, answered) = oneshot::channel();
        self.0.send(Message::Close(answer)).ok();
        answered.await.unwrap_or_else(|_| {
            let error = std::io::Error::other("the journal is closed").into();
            Err(Box::new(Unsaved { error, only_in_memory: None }))
        })
    }
}

struct Writer {
    stack: LockedStack,
    base: StackState,
    /// The hash of the checkpoint before it is marked.
    hash: String,
    replay: Replay,
    journal: Option<OpenJournal>,
    unwritten: Record,
    /// Whether `unwritten` holds more than notes and intents that were refused.
    owed: bool,
    /// Why the reserve was given up. From then on results are written and intents refused.
    strain: Option<String>,
}

impl Writer {
    fn serve(mut self, messages: &mpsc::Receiver<Message>) {
        while let Ok(first) = messages.recv() {
            let mut waiting = Vec::new();
            for message in std::iter::once(first).chain(messages.try_iter()) {
                match message {
                    Message::Record(record, acknowledge) => {
                        self.accept(record, acknowledge, &mut waiting)
                    }
                    Message::Close(answer) => {
                        self.answer(waiting);
                        // Lets go of the lock before anyone hears of the end.
                        answer.send(self.close()).ok();
                        return;
                    }
                }
            }
            self.answer(waiting);
        }
    }

    fn accept(
        &mut self,
        record: Record,
        acknowledge: Option<Acknowledge>,
        waiting: &mut Vec<(Acknowledge, bool)>,
    ) {
        let is_intent = record.iter().any(|change| matches!(change, Change::Begin { .. }));
        let refusal = match &self.strain {
            Some(strain) if is_intent => Err(strain.clone()),
            _ => self.replay.apply(&record).map_err(|error| error.to_string()),
        };
        match (refusal, acknowledge) {
            (Ok(()), acknowledge) => {
                self.unwritten.extend(record);
                self.owed |= acknowledge.is_some() && !is_intent;
                waiting.extend(acknowledge.map(|acknowledge| (acknowledge, is_intent)));
            }
            (refusal, Some(acknowledge)) => drop(acknowledge.send(refusal)),
            (_, None) => {}
        }
    }

    fn answer(&mut self, waiting: Vec<(Acknowledge, bool)>) {
        if waiting.is_empty() {
            return;
        }
        let outcome = self.flush().map_err(|error| error.to_string());
        for (acknowledge, is_intent) in waiting {
            let refusal = self.strain.clone().filter(|_| is_intent);
            acknowledge.send(refusal.map_or_else(|| outcome.clone(), Err)).ok();
        }
    }

    fn flush(&mut self) -> Result<()> {
        let (disk, reserve) = (self.stack.disk(), &self.stack.paths.reserve);
        let journal = match &mut self.journal {
            Some(journal) => journal,
            None => {
                disk.put(reserve, &vec![0; RESERVE_BYTES], false)?;
                let marked = self.stack.mark(&self.base, &self.hash);
                self.journal.insert(marked.inspect_err(|_| drop(disk.remove(reserve)))?)
            }
        };
        let line = Line::Changes(std::mem::take(&mut self.unwritten));
        let outcome = journal.append(&line).or_else(|error| {
            self.strain = Some(StoreError::Io(error).to_string());
            disk.remove(reserve)?;
            journal.append(&line)
        });
        match (&outcome, line) {
            (Err(_), Line::Changes(changes)) => self.unwritten = changes,
            _ => self.owed = false,
        }
        Ok(outcome?)
    }

    fn close(mut self) -> std::result::Result<(), Box<Unsaved>> {
        // With no journal no intent was acknowledged, so no provider has changed anything.
        if self.journal.is_none() {
            return Ok(());
        }
        let mut state = self.base.clone();
        state.snapshot = self.replay.snapshot();
        let flushed = if self.unwritten.is_empty() { Ok(()) } else { self.flush() };
        self.stack.disk().remove(&self.stack.paths.reserve).ok();
        let Some(journal) = &mut self.journal else { return Ok(()) };
        let Err(error) = self.stack.fold(journal, &mut state) else { return Ok(()) };
        let only_in_memory = (flushed.is_err() && self.owed).then_some(state);
        Err(Box::new(Unsaved { error, only_in_memory }))
    }
}
