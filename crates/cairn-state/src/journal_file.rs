//! The journal on disk: lines of a CRC-32 in hex, a space and JSON. One line is one sync.

use cairn_model::Diagnostic;
use cairn_model::journal::Record;
use serde::{Deserialize, Serialize};

use crate::SecretsProvider;

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Line {
    Header(Header),
    Changes(Record),
    /// The hash of the checkpoint that is about to take the journal's place.
    Fold(String),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Header {
    format: u32,
    /// The hash of the checkpoint that the journal extends.
    pub checkpoint: String,
    pub secrets_provider: Option<SecretsProvider>,
}

impl Line {
    pub(crate) fn header(checkpoint: String, secrets_provider: Option<SecretsProvider>) -> Self {
        Self::Header(Header { format: FORMAT, checkpoint, secrets_provider })
    }

    pub(crate) fn encode(&self) -> std::io::Result<Vec<u8>> {
        let mut line = b"00000000 ".to_vec();
        serde_json::to_writer(&mut line, self)?;
        let checksum = format!("{:08x}", crc32fast::hash(&line[9..]));
        line[..8].copy_from_slice(checksum.as_bytes());
        line.push(b'\n');
        Ok(line)
    }
}

#[derive(Default)]
pub(crate) struct JournalFile {
    pub header: Option<Header>,
    pub changes: Record,
    pub folds: Vec<String>,
    /// The numbers of the lines that cannot be read, a torn last one aside.
    pub damaged_lines: Vec<usize>,
    /// Where the next line goes.
    pub length: u64,
}

impl JournalFile {
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, Diagnostic> {
        let mut journal = Self::default();
        for (index, line) in bytes.split_inclusive(|byte| *byte == b'\n').enumerate() {
            let json = verified(line);
            if let (0, Some(json)) = (index, json) {
                check_format(json)?;
            }
            // An append that was cut short lacks its end, or has pages that never arrived.
            let is_last = journal.length as usize + line.len() == bytes.len();
            if json.is_none() && is_last && (!line.ends_with(b"\n") || line.contains(&0)) {
                break;
            }
            match json.and_then(|json| serde_json::from_slice(json).ok()) {
                Some(Line::Header(header)) => journal.header = Some(header),
                Some(Line::Changes(changes)) => journal.changes.extend(changes),
                Some(Line::Fold(hash)) => journal.folds.push(hash),
                None => journal.damaged_lines.push(index + 1),
            }
            journal.length += line.len() as u64;
        }
        Ok(journal)
    }
}

fn verified(line: &[u8]) -> Option<&[u8]> {
    let (checksum, json) = line.strip_suffix(b"\n")?.split_at_checked(9)?;
    (checksum == format!("{:08x} ", crc32fast::hash(json)).as_bytes()).then_some(json)
}

fn check_format(first_line: &[u8]) -> Result<(), Diagnostic> {
    let line: serde_json::Value = serde_json::from_slice(first_line).unwrap_or_default();
    match line["header"]["format"].as_u64() {
        Some(format) if format != u64::from(FORMAT) => {
            let message = format!(
                "the stack's journal has format version {format}; this Cairn reads {FORMAT}"
            );
            Err(Diagnostic::error(message).help("upgrade Cairn"))
        }
        _ => Ok(()),
    }
}
