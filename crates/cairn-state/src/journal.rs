//! A run's journal: segments named `RUN.SLOT`, each written once. A segment is one line of a CRC-32
//! in hex, a space and JSON.

use std::collections::BTreeMap;

use cairn_model::Diagnostic;
use cairn_model::journal::Record;
use serde::{Deserialize, Serialize};

use crate::error::check_format;
use crate::layout::Paths;
use crate::reliable::Reliable;
use crate::{BucketError, BucketResult, Expect, Result, SecretsProvider};

const FORMAT: u64 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Line {
    Header(Header),
    Changes(Record),
    /// The hash of the checkpoint that is about to take the journal's place.
    Fold(String),
    /// Takes the slot that the run would write next. It is never removed.
    Seal,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Header {
    format: u64,
    /// The hash of the checkpoint that the journal extends.
    pub checkpoint: String,
    pub secrets_provider: Option<SecretsProvider>,
}

impl Line {
    pub(crate) fn header(checkpoint: String, secrets_provider: Option<SecretsProvider>) -> Self {
        Self::Header(Header { format: FORMAT, checkpoint, secrets_provider })
    }

    pub(crate) fn encode(&self) -> Vec<u8> {
        let json = serde_json::to_string(self).expect("sealed records are JSON");
        format!("{:08x} {json}\n", crc32fast::hash(json.as_bytes())).into()
    }

    /// Nothing if it is damaged.
    pub(crate) fn decode(line: &[u8]) -> std::result::Result<Option<Self>, Diagnostic> {
        let is_whole = |(checksum, json): &(&[u8], &[u8])| {
            *checksum == format!("{:08x} ", crc32fast::hash(json)).as_bytes()
        };
        let Some((_, json)) = line.trim_ascii_end().split_at_checked(9).filter(is_whole) else {
            return Ok(None);
        };
        if json.starts_with(br#"{"header""#) {
            let line: serde_json::Value = serde_json::from_slice(json).unwrap_or_default();
            check_format("the stack's journal", line["header"]["format"].as_u64(), FORMAT)?;
        }
        Ok(serde_json::from_slice(json).ok())
    }
}

/// The keys of a journal.
#[derive(Clone, Default)]
pub(crate) struct Segments {
    run: String,
    next: usize,
    /// All but the seals, in order.
    removable: Vec<String>,
}

impl Segments {
    pub(crate) fn new(paths: &Paths) -> Self {
        Self {
            run: format!("{}/{}", paths.journals, uuid::Uuid::new_v4().simple()),
            ..Self::default()
        }
    }

    fn key(&self, slot: usize) -> String {
        format!("{}.{slot:06}", self.run)
    }

    /// After a failure, only the same line may be tried again: it may have arrived.
    pub(crate) fn append(&mut self, bucket: &Reliable, line: &Line) -> BucketResult<()> {
        let key = self.key(self.next);
        bucket.put(&key, &line.encode(), Expect::Nothing)?;
        self.removable.extend((!matches!(line, Line::Seal)).then_some(key));
        self.next += 1;
        Ok(())
    }

    /// Returns whether the run had written more than was known.
    pub(crate) fn seal(&mut self, bucket: &Reliable) -> BucketResult<bool> {
        let first = self.next;
        loop {
            match self.append(bucket, &Line::Seal) {
                Err(BucketError::Conflict) => self.next += 1,
                sealed => return sealed.map(|()| self.next > first + 1),
            }
        }
    }

    /// The header goes first, since segments without one count for nothing.
    pub(crate) fn remove(&self, bucket: &Reliable) -> BucketResult<()> {
        let (header, rest) = self.removable.split_at(self.removable.len().min(1));
        bucket.delete(header).and_then(|()| bucket.delete(rest))
    }

    /// Every segment in one file.
    pub(crate) fn joined(&self, bucket: &Reliable) -> BucketResult<Vec<u8>> {
        Ok(bucket
            .for_each(&self.removable, |key| bucket.get(key))?
            .into_iter()
            .flatten()
            .flat_map(|blob| blob.bytes)
            .collect())
    }
}

#[derive(Default)]
pub(crate) struct Journal {
    pub segments: Segments,
    /// Whether its first slot is taken. If not, it is what a removal left.
    pub is_begun: bool,
    pub header: Option<Header>,
    pub changes: Record,
    pub folds: Vec<String>,
    /// The slots that are missing or cannot be read.
    pub damaged: Vec<usize>,
}

impl Journal {
    pub(crate) fn add(&mut self, slot: usize, line: Option<Line>) {
        match line {
            Some(Line::Header(header)) => self.header = Some(header),
            Some(Line::Changes(changes)) => self.changes.extend(changes),
            Some(Line::Fold(hash)) => self.folds.push(hash),
            Some(Line::Seal) => {}
            None => self.damaged.push(slot),
        }
    }

    /// Those of which more than seals is left.
    pub(crate) fn read_all(bucket: &Reliable, paths: &Paths) -> Result<Vec<Self>> {
        let seal_size = Line::Seal.encode().len() as u64;
        let mut runs = BTreeMap::<String, (usize, bool)>::new();
        for listed in bucket.list(&paths.journals)? {
            let Some((run, Ok(slot))) =
                listed.key.rsplit_once('.').map(|(run, slot)| (run, slot.parse::<u32>()))
            else {
                continue;
            };
            let (next, has_content) = runs.entry(run.into()).or_default();
            (*next, *has_content) =
                ((slot as usize + 1).max(*next), *has_content || listed.size != seal_size);
        }
        let unsealed = runs.into_iter().filter(|(_, (_, has_content))| *has_content);
        unsealed
            .map(|(run, (next, _))| {
                Self::read(bucket, Segments { run, next, removable: Vec::new() })
            })
            .collect()
    }

    /// A listing may miss a slot that was written while it ran, so each one is asked for.
    fn read(bucket: &Reliable, segments: Segments) -> Result<Self> {
        let keys: Vec<_> = (0..segments.next).map(|slot| segments.key(slot)).collect();
        let blobs = bucket.for_each(&keys, |key| bucket.get(key))?;
        let mut journal = Self {
            segments,
            is_begun: blobs.first().is_some_and(Option::is_some),
            ..Self::default()
        };
        for (slot, (key, blob)) in keys.into_iter().zip(blobs).enumerate() {
            let line = blob.as_ref().map(|blob| Line::decode(&blob.bytes)).transpose()?.flatten();
            journal
                .segments
                .removable
                .extend((blob.is_some() && !matches!(line, Some(Line::Seal))).then_some(key));
            journal.add(slot, line);
        }
        Ok(journal)
    }
}
