//! Works out which member of an old list became which member of the new one, and how to tell a reader
//! which member is meant. Positions cannot be trusted for either: an insertion shifts them all, and
//! the members of a set have none.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::time::{Duration, Instant};

use cairn_model::{PropertyPath, Segment, Value};
use similar::{Algorithm, DiffTag};

/// How long the search for the smallest difference may take before a larger one will do.
pub(super) const MATCH_TIME: Duration = Duration::from_secs(2);

/// Pairing changed members by likeness compares each with each.
const MOST_COMPARISONS: usize = 100_000;

const MOST_FIELDS: usize = 5;
const MOST_SIBLINGS: usize = 50;
const LONGEST_FIELD: usize = 120;

/// Fields whose value usually is the name of a member.
const NAME_FIELDS: [&str; 4] = ["name", "id", "sid", "key"];

/// Endings of other fields that say which member this is, as in `fromPort` or `mountPath`.
const IDENTIFYING_ENDINGS: [&str; 8] =
    ["name", "port", "ports", "portrange", "protocol", "path", "host", "priority"];

/// Programs often pass credentials without marking them as secret. Such a field is not repeated in
/// every preview merely because another one changes.
const SENSITIVE_WORDS: [&str; 6] =
    ["password", "secret", "token", "credential", "privatekey", "apikey"];

/// Returns, for each new member, the position of the old member that it is or was changed from.
pub(super) fn partners(old: &[Value], new: &[Value]) -> Vec<Option<usize>> {
    let mut pairs = Pairs { of_new: vec![None; new.len()], is_taken: vec![false; old.len()] };
    let [before, after] = [old, new].map(|list| list.iter().map(fingerprint).collect::<Vec<_>>());

    // Equal members come first: those that keep their order, and then those that move.
    let mut swapped_in_place = Vec::new();
    for (tag, removed, added) in edits(&before, &after) {
        if tag == DiffTag::Equal {
            removed.zip(added).for_each(|(from, to)| pairs.join(from, to));
        } else if removed.len() == 1 && added.len() == 1 {
            swapped_in_place.push((removed.start, added.start));
        }
    }
    pairs.join_by(|from| Some(&before[from]), |to| Some(&after[to]));
    pairs.join_most_alike(old, new);
    pairs.join_by(|from| name_of(&old[from]), |to| name_of(&new[to]));
    for (from, to) in swapped_in_place {
        pairs.join(from, to);
    }
    pairs.of_new
}

/// Returns the old and new positions of the fewest members whose moves explain the new order.
pub(super) fn moves(partners: &[Option<usize>]) -> Vec<(usize, usize)> {
    let pairs: Vec<_> =
        partners.iter().enumerate().filter_map(|(to, from)| Some(((*from)?, to))).collect();
    let mut in_old_order = pairs.clone();
    in_old_order.sort_unstable();
    let displaced = edits(&in_old_order, &pairs).filter(|(tag, ..)| *tag != DiffTag::Equal);
    displaced.flat_map(|(_, _, added)| pairs[added].to_vec()).collect()
}

type Edit = (DiffTag, std::ops::Range<usize>, std::ops::Range<usize>);

fn edits<T: Ord + std::hash::Hash>(old: &[T], new: &[T]) -> impl Iterator<Item = Edit> + use<T> {
    let deadline = Some(Instant::now() + MATCH_TIME);
    let edits = similar::capture_diff_slices_deadline(Algorithm::Myers, old, new, deadline);
    edits.into_iter().map(|edit| edit.as_tag_tuple())
}

struct Pairs {
    of_new: Vec<Option<usize>>,
    is_taken: Vec<bool>,
}

impl Pairs {
    /// Pairs two members, unless one of them has a partner already.
    fn join(&mut self, from: usize, to: usize) {
        if !self.is_taken[from] && self.of_new[to].is_none() {
            self.is_taken[from] = true;
            self.of_new[to] = Some(from);
        }
    }

    fn unpaired(&self) -> (Vec<usize>, Vec<usize>) {
        let old = (0..self.is_taken.len()).filter(|from| !self.is_taken[*from]);
        let new = (0..self.of_new.len()).filter(|to| self.of_new[*to].is_none());
        (old.collect(), new.collect())
    }

    /// Pairs members that have the same key.
    fn join_by<K: Eq + std::hash::Hash>(
        &mut self,
        old_key: impl Fn(usize) -> Option<K>,
        new_key: impl Fn(usize) -> Option<K>,
    ) {
        let (old, new) = self.unpaired();
        let mut by_key: HashMap<K, VecDeque<usize>> = HashMap::new();
        for (key, from) in old.into_iter().filter_map(|from| Some((old_key(from)?, from))) {
            by_key.entry(key).or_default().push_back(from);
        }
        for to in new {
            if let Some(from) = new_key(to).and_then(|key| by_key.get_mut(&key)?.pop_front()) {
                self.join(from, to);
            }
        }
    }

    /// Pairs members that have fields in common, starting with the closest pair.
    fn join_most_alike(&mut self, old: &[Value], new: &[Value]) {
        let (left, right) = self.unpaired();
        if left.len() * right.len() > MOST_COMPARISONS {
            return;
        }
        let right: Vec<_> = right.into_iter().map(|to| (to, facts(&new[to]))).collect();
        let mut candidates = Vec::new();
        for from in left {
            let was = facts(&old[from]);
            for (to, is) in &right {
                let names = [name_of(&old[from]), name_of(&new[*to])];
                let keeps_name = names[0].is_some() && names[0] == names[1];
                let shared = was.intersection(is).count();
                if shared > 0 {
                    candidates.push((Reverse((keeps_name, shared)), from.abs_diff(*to), from, *to));
                }
            }
        }
        candidates.sort_unstable();
        candidates.into_iter().for_each(|(_, _, from, to)| self.join(from, to));
    }
}

/// A text that is equal for values with the same content. It exposes secrets, so it is never shown.
pub(super) fn fingerprint(value: &Value) -> String {
    fn drop_nulls(value: &mut Value) {
        if let Value::Object(fields) = value {
            fields.retain(|_, field| *field != Value::Null);
        }
        value.children_mut().for_each(drop_nulls);
    }
    let mut plain = value.without_secrets();
    drop_nulls(&mut plain);
    plain.to_exposed_json()
}

pub(super) fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        _ => false,
    }
}

pub(super) fn is_scalar(value: &Value) -> bool {
    matches!(value, Value::Bool(_) | Value::Number(_) | Value::String(_))
}

fn name_of(member: &Value) -> Option<&str> {
    let fields = member.exposed().as_object()?;
    NAME_FIELDS.iter().find_map(|key| {
        let (_, name) = fields.iter().find(|(field, _)| field.eq_ignore_ascii_case(key))?;
        name.exposed().as_str().filter(|name| !name.is_empty())
    })
}

/// Every plain value inside a member, with the keys that lead to it.
fn facts(member: &Value) -> HashSet<(String, String)> {
    let mut facts = HashSet::new();
    let mut waiting = vec![(String::new(), member)];
    while let Some((path, value)) = waiting.pop() {
        match value.exposed() {
            Value::Object(fields) => {
                waiting.extend(fields.iter().map(|(key, field)| (format!("{path}.{key}"), field)));
            }
            Value::Array(items) => waiting.extend(items.iter().map(|item| (path.clone(), item))),
            plain if is_scalar(plain) && !is_empty(plain) => {
                facts.insert((path, plain.to_exposed_json()));
            }
            _ => {}
        }
    }
    facts
}

/// A short value that a change leaves as it is, and its path inside the member.
pub(super) struct Field<'a> {
    pub path: PropertyPath,
    pub value: &'a Value,
}

impl Field<'_> {
    fn key(&self) -> String {
        let last_key = self.path.0.iter().rev().find_map(|segment| match segment {
            Segment::Key(key) => Some(key.to_lowercase().replace('_', "")),
            _ => None,
        });
        last_key.unwrap_or_default()
    }

    fn is_name(&self) -> bool {
        self.path.0.len() == 1 && NAME_FIELDS.contains(&self.key().as_str())
    }

    /// Returns whether the field is a name, a port or the like.
    pub(super) fn is_identifying(&self) -> bool {
        let key = self.key();
        IDENTIFYING_ENDINGS.iter().any(|ending| key.ends_with(ending))
    }

    /// Counts the members that have the same value here.
    fn count_in(&self, members: &[Value]) -> usize {
        let value_in = |member| self.path.0.iter().try_fold(member, |value, step| step.of(value));
        members.iter().filter_map(value_in).filter(|other| other.same_content(self.value)).count()
    }
}

/// Returns the unchanged fields that best tell a reader which of `siblings` changes from `old` to `new`,
/// the most telling first. A value that is secret on either side is never among them.
pub(super) fn identifying_fields<'a>(
    old: &Value,
    new: &'a Value,
    siblings: &[Value],
) -> Vec<Field<'a>> {
    let siblings = &siblings[..siblings.len().min(MOST_SIBLINGS)];
    let mut fields = Vec::new();
    collect_unchanged(old, new, &mut Vec::new(), &mut fields);
    fields.retain(|field| !SENSITIVE_WORDS.iter().any(|word| field.key().contains(word)));
    if fields.iter().any(|field| field.is_name() && field.count_in(siblings) <= 1) {
        fields
            .retain(|field| field.is_name() || (field.path.0.len() == 1 && field.is_identifying()));
    }
    fields.sort_by_cached_key(|field| {
        let is_common = field.count_in(siblings) == siblings.len();
        (!field.is_name(), !field.is_identifying(), is_common, field.path.0.len())
    });
    fields.truncate(MOST_FIELDS);
    fields
}

fn collect_unchanged<'a>(
    old: &Value,
    new: &'a Value,
    path: &mut Vec<Segment>,
    found: &mut Vec<Field<'a>>,
) {
    let is_plain = match new {
        Value::Array(items) => items.iter().all(is_scalar),
        other => is_scalar(other),
    };
    if is_plain {
        let is_worth_showing = !is_empty(new) && new.to_exposed_json().len() <= LONGEST_FIELD;
        if old == new && is_worth_showing && !path.is_empty() {
            found.push(Field { path: PropertyPath(path.clone()), value: new });
        }
        return;
    }
    let children: Vec<_> = match new {
        Value::Object(fields) => fields.keys().cloned().map(Segment::Key).collect(),
        // A list that changes shows the neighbours of its own members.
        Value::Array(items) if old.same_content(new) => {
            (0..items.len()).map(Segment::Index).collect()
        }
        _ => Vec::new(),
    };
    for segment in children {
        if let (Some(old), Some(new)) = (segment.of(old), segment.of(new)) {
            path.push(segment);
            collect_unchanged(old, new, path, found);
            path.pop();
        }
    }
}

/// Names the members of lists that a change touches, such as `changes fromPort=22`, for a summary.
pub(super) fn describe_changes(old: &Value, new: &Value, found: &mut Vec<String>) {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            let changed: BTreeMap<_, _> = Value::changed_keys(old, new)
                .filter_map(|key| Some((key, (old.get(key)?, new.get(key)?))))
                .collect();
            changed.into_values().for_each(|(old, new)| describe_changes(old, new, found));
        }
        (Value::Array(old), Value::Array(new)) => {
            let partners = partners(old, new);
            let mut describe = |verb: &str, was: &Value, is: &Value| {
                let fields = identifying_fields(was, is, &[]);
                let field = fields.iter().find(|field| field.is_identifying());
                found.extend(
                    field.map(|it| format!("{verb} {}={}", it.path, it.value.to_exposed_json())),
                );
            };
            for (member, partner) in new.iter().zip(&partners) {
                match partner.map(|from| &old[from]) {
                    None => describe("adds", member, member),
                    // The port itself may be what changes.
                    Some(was) if !was.same_content(member) && !was.contains_secrets() => {
                        describe("changes", member, member);
                    }
                    Some(was) if !was.same_content(member) => describe("changes", was, member),
                    Some(_) => {}
                }
            }
            let kept: HashSet<_> = partners.iter().flatten().collect();
            let removed = old.iter().enumerate().filter(|(from, _)| !kept.contains(from));
            removed.for_each(|(_, member)| describe("removes", member, member));
        }
        _ => {}
    }
}
