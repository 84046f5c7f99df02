//! Values and their differences, one property to a line.

use std::collections::BTreeSet;

use cairn_model::{ArchiveSource, AssetSource, PropertyMap, Value};
use similar::{ChangeTag, TextDiff};

use super::members::{self, MATCH_TIME};
use super::style::{DIM, GREEN, PLAIN, RED, YELLOW, one_line, paint};
use crate::arguments::Show;

const LONGEST_TEXT: usize = 400;
const MOST_LINES: usize = 200;
const CONTEXT_LINES: usize = 2;
const MOST_MOVES: usize = 5;

pub(crate) struct Differ {
    show_secrets: bool,
    in_full: bool,
    lines: Vec<String>,
}

impl Differ {
    pub(crate) fn new(show: &Show) -> Self {
        Self {
            show_secrets: show.format.show_secrets,
            in_full: show.show_full_output,
            lines: Vec::new(),
        }
    }

    pub(crate) fn listing(mut self, properties: &PropertyMap) -> Vec<String> {
        for (key, value) in properties {
            let start = self.lines.len();
            self.whole(' ', 0, &one_line(key), value);
            self.shorten(start);
        }
        self.lines
    }

    pub(crate) fn properties(
        mut self,
        old: &PropertyMap,
        new: &PropertyMap,
        replacing: &BTreeSet<String>,
    ) -> Vec<String> {
        for key in Value::changed_keys(old, new).collect::<BTreeSet<_>>() {
            let start = self.lines.len();
            self.change(1, &one_line(key), old.get(key), new.get(key));
            if let Some(first) = self.lines.get_mut(start).filter(|_| replacing.contains(key)) {
                first.push_str(&paint(RED, "  # forces replacement"));
            }
            self.shorten(start);
        }
        self.lines
    }

    fn shorten(&mut self, start: usize) {
        let more = self.lines.len().saturating_sub(start + MOST_LINES);
        if more > 0 && !self.in_full {
            self.lines.truncate(start + MOST_LINES);
            self.line(
                ' ',
                2,
                &paint(DIM, &format!("… {more} more lines; --show-full-output has them")),
            );
        }
    }

    fn line(&mut self, sign: char, depth: usize, text: &str) {
        let style = match sign {
            '+' => GREEN,
            '-' => RED,
            '~' => YELLOW,
            _ => PLAIN,
        };
        self.lines.push(format!(
            "  {}{}",
            "  ".repeat(depth * 2),
            paint(style, &format!("{sign} {text}"))
        ));
    }

    fn open<'a>(&self, value: &'a Value) -> &'a Value {
        if self.show_secrets { value.exposed() } else { value }
    }

    fn whole(&mut self, sign: char, depth: usize, label: &str, value: &Value) {
        match self.open(value) {
            Value::Object(members) if !members.is_empty() => {
                self.line(sign, depth, &format!("{label}:"));
                members
                    .iter()
                    .for_each(|(key, value)| self.whole(sign, depth + 1, &one_line(key), value));
            }
            Value::Array(items) if !items.is_empty() => {
                self.line(sign, depth, &format!("{label}:"));
                items.iter().enumerate().for_each(|(index, item)| {
                    self.whole(sign, depth + 1, &format!("[{index}]"), item)
                });
            }
            Value::String(text) if is_long(text) => {
                self.line(sign, depth, &format!("{label}: |"));
                text.lines()
                    .for_each(|line| self.line(sign, depth + 1, &one_line(&self.excerpt(line, 0))));
            }
            other => self.line(sign, depth, &format!("{label}: {}", self.brief(other, 0))),
        }
    }

    fn change(&mut self, depth: usize, label: &str, old: Option<&Value>, new: Option<&Value>) {
        let [old, new] = [old, new]
            .map(|side| side.map(|value| self.open(value)).filter(|value| **value != Value::Null));
        match (old, new) {
            (None, None) => {}
            (None, Some(new)) => self.whole('+', depth, label, new),
            (Some(old), None) => self.whole('-', depth, label, old),
            (Some(Value::Object(old)), Some(Value::Object(new))) => {
                self.line('~', depth, &format!("{label}:"));
                self.fields(depth + 1, old, new);
            }
            (Some(Value::Array(old)), Some(Value::Array(new))) => {
                self.line('~', depth, &format!("{label}:"));
                self.items(depth + 1, old, new);
            }
            (Some(Value::String(old)), Some(Value::String(new))) => {
                self.text(depth, label, old, new)
            }
            // The other side of a secret is very likely a secret too.
            (Some(old), Some(new))
                if !self.show_secrets
                    && (old.is_secret() || new.is_secret())
                    && *new != Value::Unknown =>
            {
                self.line('~', depth, &format!("{label}: [secret] => [secret]"));
            }
            (Some(old @ (Value::Object(_) | Value::Array(_))), Some(new))
            | (Some(old), Some(new @ (Value::Object(_) | Value::Array(_)))) => {
                self.whole('-', depth, label, old);
                self.whole('+', depth, label, new);
            }
            (Some(old), Some(new)) => self.line(
                '~',
                depth,
                &format!("{label}: {} => {}", self.brief(old, 0), self.brief(new, 0)),
            ),
        }
    }

    fn fields(&mut self, depth: usize, old: &PropertyMap, new: &PropertyMap) {
        for key in Value::changed_keys(old, new).collect::<BTreeSet<_>>() {
            self.change(depth, &one_line(key), old.get(key), new.get(key));
        }
    }

    /// Shows the members of a list that are removed, added or changed. Those that only shift because
    /// others come or go are left out, and a new order takes one line.
    fn items(&mut self, depth: usize, old: &[Value], new: &[Value]) {
        let partners = members::partners(old, new);
        let kept: BTreeSet<_> = partners.iter().flatten().copied().collect();
        for (from, member) in old.iter().enumerate().filter(|(from, _)| !kept.contains(from)) {
            self.whole('-', depth, &format!("[{from}]"), member);
        }
        // A plain value has no fields to tell it by, so the values beside it are shown.
        let is_plain_edit = |to: usize| {
            let partner = partners.get(to).copied().flatten();
            partner.is_some_and(|from| {
                members::is_scalar(&old[from]) && !old[from].same_content(&new[to])
            })
        };
        for (to, (member, partner)) in new.iter().zip(&partners).enumerate() {
            let label = format!("[{to}]");
            match partner.map(|from| &old[from]) {
                None => self.whole('+', depth, &label, member),
                Some(was) if !was.same_content(member) => {
                    self.member(depth, &label, was, member, new)
                }
                Some(was) => {
                    let is_beside_edit = is_plain_edit(to + 1) || (to > 0 && is_plain_edit(to - 1));
                    if is_beside_edit && members::is_scalar(was) && members::is_scalar(member) {
                        self.neighbour(depth, &label, member);
                    }
                }
            }
        }
        self.order(depth, &members::moves(&partners));
    }

    /// Shows a changed member of a list, starting with the unchanged fields that identify it.
    fn member(&mut self, depth: usize, label: &str, old: &Value, new: &Value, siblings: &[Value]) {
        let (old, new) = (self.open(old), self.open(new));
        let (Value::Object(old_fields), Value::Object(new_fields)) = (old, new) else {
            return self.change(depth, label, Some(old), Some(new));
        };
        self.line('~', depth, &format!("{label}:"));
        for field in members::identifying_fields(old, new, siblings) {
            self.neighbour(depth + 1, &one_line(&field.path.to_string()), field.value);
        }
        self.fields(depth + 1, old_fields, new_fields);
    }

    fn neighbour(&mut self, depth: usize, label: &str, value: &Value) {
        let text = format!("{label}: {}", self.brief(value, 0));
        self.line(' ', depth, &paint(DIM, &text));
    }

    fn order(&mut self, depth: usize, moves: &[(usize, usize)]) {
        let shown = if self.in_full { moves.len() } else { moves.len().min(MOST_MOVES) };
        let mut parts: Vec<_> =
            moves[..shown].iter().map(|(from, to)| format!("[{from}] moves to [{to}]")).collect();
        if moves.len() > shown {
            parts.push(format!("and {} more", moves.len() - shown));
        }
        if !parts.is_empty() {
            self.line('~', depth, &format!("order: {}", parts.join(", ")));
        }
    }

    fn text(&mut self, depth: usize, label: &str, old: &str, new: &str) {
        if let (Some(old), Some(new)) = (structure(old), structure(new))
            && !old.same_content(&new)
        {
            return self.change(depth, &format!("{label} (JSON)"), Some(&old), Some(&new));
        }
        if !is_long(old) && !is_long(new) {
            let common = old.bytes().zip(new.bytes()).take_while(|(a, b)| a == b).count();
            let [old, new] = [old, new].map(|text| self.brief(&text.into(), common));
            return self.line('~', depth, &format!("{label}: {old} => {new}"));
        }
        self.line('~', depth, &format!("{label}: |"));
        let diff = TextDiff::configure().timeout(MATCH_TIME).diff_lines(old, new);
        for group in diff.grouped_ops(CONTEXT_LINES) {
            let first = group.first().map_or(0, |edit| edit.new_range().start);
            self.line(' ', depth + 1, &paint(DIM, &format!("@@ line {}", first + 1)));
            for change in group.iter().flat_map(|edit| diff.iter_changes(edit)) {
                let sign = match change.tag() {
                    ChangeTag::Equal => ' ',
                    ChangeTag::Delete => '-',
                    ChangeTag::Insert => '+',
                };
                let line = change.value().strip_suffix('\n').unwrap_or(change.value());
                self.line(sign, depth + 1, &one_line(&self.excerpt(line, 0)));
            }
        }
    }

    /// A long text's part around the byte `focus`.
    fn excerpt(&self, text: &str, focus: usize) -> String {
        if self.in_full || text.len() <= LONGEST_TEXT {
            return text.into();
        }
        let start = text.floor_char_boundary(focus.saturating_sub(LONGEST_TEXT / 4));
        let end = text.floor_char_boundary(start + LONGEST_TEXT);
        let dots = |cut| if cut { "…" } else { "" };
        format!("{}{}{}", dots(start > 0), &text[start..end], dots(end < text.len()))
    }

    fn brief(&self, value: &Value, focus: usize) -> String {
        let hashed =
            |kind: &str, source: &str, hash: &str| one_line(&format!("{kind}({source}{hash:.7})"));
        match value {
            Value::Secret(secret) if *secret.expose() != Value::Unknown => "[secret]".into(),
            Value::Secret(_) | Value::Unknown => "[unknown]".into(),
            Value::String(text) => format!("\"{}\"", one_line(&self.excerpt(text, focus))),
            Value::Resource(resource) => one_line(resource.urn.as_str()),
            Value::Asset(asset) => match &asset.source {
                AssetSource::Path(path) => hashed("asset", &format!("{path} "), &asset.hash),
                _ => hashed("asset", "", &asset.hash),
            },
            Value::Archive(archive) => match &archive.source {
                ArchiveSource::Path(path) => hashed("archive", &format!("{path} "), &archive.hash),
                _ => hashed("archive", "", &archive.hash),
            },
            other => other.masked().to_exposed_json(),
        }
    }
}

fn is_long(text: &str) -> bool {
    text.trim_end().contains('\n')
}

/// A policy or a manifest that is JSON on one line.
fn structure(text: &str) -> Option<Value> {
    (text.starts_with(['{', '[']) && !is_long(text))
        .then(|| serde_json::from_str(text).ok())
        .flatten()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn diff(old: Value, new: Value) -> Vec<String> {
        let [old, new] = [old, new].map(|value| PropertyMap::from([("p".into(), value)]));
        let lines = Differ::new(&Show::default()).properties(&old, &new, &BTreeSet::new());
        lines.iter().map(|line| console::strip_ansi_codes(line).trim().to_owned()).collect()
    }

    fn value(json: serde_json::Value) -> Value {
        serde_json::from_value(json).unwrap()
    }

    #[test]
    fn list_items_are_matched_by_content() {
        let old = value(json!([{"port": 80, "from": "a"}, {"port": 443, "from": "b"}, "x"]));
        let new = value(
            json!(["new", {"port": 80, "from": "a"}, {"port": 22, "from": "z"}, {"port": 443, "from": "c"}, "x"]),
        );
        let expected = [
            "~ p:",
            "+ [0]: \"new\"",
            "+ [2]:",
            "+ from: \"z\"",
            "+ port: 22",
            "~ [3]:",
            "port: 443",
            "~ from: \"b\" => \"c\"",
        ];
        assert_eq!(diff(old, new), expected);
    }

    #[test]
    fn a_changed_member_is_found_wherever_it_moved_and_shows_what_identifies_it() {
        let rule =
            |port, from| json!({"port": port, "protocol": "tcp", "from": [from], "note": ""});
        let old = value(json!([rule(22, "office"), rule(80, "all"), rule(443, "all")]));
        let new = value(json!([rule(80, "all"), rule(443, "all"), rule(22, "all")]));
        let expected = [
            "~ p:",
            "~ [2]:",
            "port: 22",
            "protocol: \"tcp\"",
            "~ from:",
            "~ [0]: \"office\" => \"all\"",
            "~ order: [0] moves to [2]",
        ];
        assert_eq!(diff(old, new), expected);
    }

    #[test]
    fn a_new_order_takes_one_line() {
        let old: Vec<_> = (0..1000).map(|port| json!({"port": port})).collect();
        let new: Vec<_> = old.iter().rev().collect();
        let lines = diff(value(json!(old)), value(json!(new)));
        assert_eq!(lines.len(), 2);
        assert!(lines[1].starts_with("~ order: ") && lines[1].ends_with("more"), "{lines:?}");
    }

    #[test]
    fn a_member_without_fields_of_its_own_is_identified_by_nested_ones_or_its_neighbours() {
        let policy = |cidr| value(json!([{"from": {"cidr": cidr}, "ports": [{"port": 22}]}]));
        let expected = ["~ p:", "~ [0]:", "ports[0].port: 22", "~ from:", "~ cidr: \"a\" => \"b\""];
        assert_eq!(diff(policy("a"), policy("b")), expected);
        let arguments = |port| value(json!(["serve", "--port", port]));
        let expected = ["~ p:", "[1]: \"--port\"", "~ [2]: \"80\" => \"22\""];
        assert_eq!(diff(arguments("80"), arguments("22")), expected);
    }

    #[test]
    fn a_neighbour_that_is_secret_on_either_side_is_not_shown() {
        let list = |size: f64, name: Value| {
            let fields = [("name".into(), name.clone()), ("size".into(), Value::Number(size))];
            Value::Array(vec![Value::Object(fields.into()), name, Value::Number(size)])
        };
        let (plain, secret) = (Value::from("hunter2"), Value::from("hunter2").into_secret());
        for (old, new) in [(&plain, &secret), (&secret, &plain)] {
            let (old, new) = (list(1.0, old.clone()), list(2.0, new.clone()));
            let mut lines = Vec::new();
            members::describe_changes(&old, &new, &mut lines);
            lines.extend(diff(old, new));
            assert_eq!(lines, ["~ p:", "~ [0]:", "~ size: 1 => 2", "~ [2]: 1 => 2"]);
        }
    }

    #[test]
    fn long_text_differs_line_by_line() {
        let old: String = (1..=20).map(|number| format!("line {number}\n")).collect();
        let new = old.replace("line 10\n", "ten\n");
        let expected =
            ["~ p: |", "@@ line 8", "line 8", "line 9", "- line 10", "+ ten", "line 11", "line 12"];
        assert_eq!(diff(old.into(), new.into()), expected);
    }

    #[test]
    fn neither_side_of_a_secret_shows_nor_any_control_character() {
        let secret = value(json!({"hidden": 1})).into_secret();
        assert_eq!(diff(value(json!({"hidden": 2})), secret), ["~ p: [secret] => [secret]"]);
        assert_eq!(diff("a".into(), "\u{1b}[2J".into()), [r#"~ p: "a" => "\u{1b}[2J""#]);
    }
}
