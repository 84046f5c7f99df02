//! Sends events, keeping known secrets out of text that came from programs and providers.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use cairn_model::{Diagnostic, ResourceState, Severity, Urn, Value};
use cairn_protocol::Logger;
use serde_json::Value as Json;

use crate::Event;

/// Shorter secrets would mask ordinary words.
const SHORTEST_MASKED: usize = 4;

/// Longer secrets are masked piece by piece, so that they cost no more to search for.
const PIECE_CHARS: usize = 4096;

pub struct Reporter {
    sink: Box<dyn Fn(Event) + Send + Sync>,
    debug: bool,
    secrets: Mutex<BTreeSet<String>>,
}

impl Reporter {
    pub fn new(debug: bool, sink: impl Fn(Event) + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self { sink: Box::new(sink), debug, secrets: Mutex::default() })
    }

    pub fn send(&self, event: Event) {
        (self.sink)(event);
    }

    /// Masks, from now on, the strings and keys inside the secrets among `values`.
    pub fn conceal<'a>(&self, values: impl IntoIterator<Item = &'a Value>) {
        values.into_iter().for_each(|value| self.learn(value, false));
    }

    pub(crate) fn conceal_resource(&self, resource: &ResourceState) {
        // Its secret parts are copies of outputs, and most of those are no secrets.
        let delta = resource.outputs.get(cairn_model::RAW_STATE_DELTA);
        self.conceal(
            resource
                .values()
                .filter(|value| delta.is_none_or(|delta| !std::ptr::eq(*value, delta))),
        );
    }

    fn learn(&self, value: &Value, secret: bool) {
        match value {
            Value::Secret(inner) => self.learn(inner.expose(), true),
            Value::Array(items) => items.iter().for_each(|item| self.learn(item, secret)),
            Value::Object(members) => {
                members.keys().filter(|_| secret).for_each(|key| self.learn_text(key));
                members.values().for_each(|item| self.learn(item, secret));
            }
            Value::String(text) if secret => {
                self.learn_text(text);
                // A secret object in the configuration is one text, which programs take apart.
                if text.trim_start().starts_with(['{', '[']) {
                    serde_json::from_str(text).iter().for_each(|json| self.learn_json(json));
                }
            }
            _ => {}
        }
    }

    fn learn_json(&self, json: &Json) {
        match json {
            Json::String(text) => self.learn_text(text),
            Json::Array(items) => items.iter().for_each(|item| self.learn_json(item)),
            Json::Object(members) => members.values().for_each(|item| self.learn_json(item)),
            _ => {}
        }
    }

    fn learn_text(&self, text: &str) {
        let mut secrets = crate::run::lock(&self.secrets);
        // Output arrives line by line, and often quoted.
        for mut line in text.lines().map(str::trim) {
            while line.len() >= SHORTEST_MASKED {
                let (piece, rest) = line.split_at(line.floor_char_boundary(PIECE_CHARS));
                secrets.insert(piece.replace('\\', "\\\\").replace('"', "\\\""));
                secrets.insert(piece.to_owned());
                line = rest;
            }
        }
    }

    /// The text with every known secret masked, overlapping ones too.
    pub fn redact(&self, text: &str) -> String {
        let secrets = crate::run::lock(&self.secrets);
        let mut spans: Vec<_> = secrets
            .iter()
            .filter(|secret| secret.len() <= text.len())
            .flat_map(|secret| text.match_indices(secret.as_str()))
            .map(|(start, found)| (start, start + found.len()))
            .collect();
        spans.sort_unstable();
        let mut redacted = String::new();
        let mut copied = 0;
        for (start, end) in spans {
            if start > copied || redacted.is_empty() {
                redacted.push_str(&text[copied..start]);
                redacted.push_str("[secret]");
            }
            copied = copied.max(end);
        }
        redacted + &text[copied..]
    }

    /// Marks what quotes a known secret, as when a program has read one as plain text.
    pub fn mark(&self, properties: &mut cairn_model::PropertyMap) {
        crate::secrecy::mark_quotations(properties, self);
    }

    pub(crate) fn redact_diagnostic(&self, mut diagnostic: Diagnostic) -> Diagnostic {
        diagnostic.message = self.redact(&diagnostic.message);
        if let Some(report) = &mut diagnostic.report {
            report.causes.iter_mut().for_each(|cause| cause.message = self.redact(&cause.message));
            report.status.iter_mut().for_each(|status| self.redact_status(status));
        }
        diagnostic
    }

    /// Members with a fixed set of values stay, so that tools can rely on them.
    fn redact_status(&self, status: &mut Json) {
        match status {
            Json::String(text) => *text = self.redact(text),
            Json::Array(items) => items.iter_mut().for_each(|item| self.redact_status(item)),
            Json::Object(members) => members
                .iter_mut()
                .filter(|(key, _)| {
                    !["apiVersion", "kind", "reason", "status"].contains(&key.as_str())
                })
                .for_each(|(_, member)| self.redact_status(member)),
            _ => {}
        }
    }
}

impl Logger for Reporter {
    fn log(&self, mut diagnostic: Diagnostic) {
        if self.debug || diagnostic.severity > Severity::Debug {
            diagnostic.message = self.redact(&diagnostic.message);
            self.send(Event::Diagnostic(diagnostic));
        }
    }

    fn transfer(&self, transfer: cairn_protocol::Transfer) {
        self.send(Event::Transfer(transfer));
    }

    fn is_debugging(&self) -> bool {
        self.debug
    }

    fn status(&self, urn: &Urn, message: &str) {
        self.send(Event::Status { urn: urn.clone(), message: self.redact(message) });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_of_a_secret_map_and_values_of_secret_json_are_masked() {
        let reporter = Reporter::new(false, |_| {});
        let map = Value::Object([("hidden-key".into(), 1.0.into())].into());
        reporter.conceal(&[map, r#"{"login": ["pw123456"]}"#.into()].map(Value::into_secret));
        assert_eq!(reporter.redact("hidden-key login pw123456"), "[secret] login [secret]");
    }

    #[test]
    fn overlapping_quoted_and_multi_line_secrets_are_masked() {
        let reporter = Reporter::new(false, |_| {});
        let secrets = ["abcdef", "defghi", "say \"hi\"", "line one\nline two"];
        reporter.conceal(&secrets.map(|text| Value::from(text).into_secret()));
        reporter.conceal([&Value::from("public")]);
        assert_eq!(
            reporter.redact(r#"abcdefghi, public, "say \"hi\"", line two."#),
            r#"[secret], public, "[secret]", [secret]."#
        );
    }
}
