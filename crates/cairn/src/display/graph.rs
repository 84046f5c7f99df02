//! A stack in Graphviz's DOT language.

use std::collections::{BTreeSet, HashMap};

use cairn_model::Snapshot;

use super::style::one_line;
use crate::arguments::GraphStyle;

fn quoted(text: &str) -> String {
    format!("\"{}\"", one_line(text).replace('\\', "\\\\").replace('"', "\\\""))
}

/// As in Pulumi's, an edge leads from a child to its parent, and from a resource to its dependent.
pub(crate) fn render(snapshot: &Snapshot, style: &GraphStyle) -> String {
    let (mut lines, mut numbers) = (vec!["strict digraph {".to_owned()], HashMap::new());
    for (number, resource) in snapshot.resources.iter().enumerate() {
        let label = if style.short_node_name { resource.urn.name() } else { resource.urn.as_str() };
        lines.push(format!("    Resource{number} [label={}];", quoted(label)));
        if let Some(parent) = resource
            .parent
            .as_ref()
            .and_then(|urn| numbers.get(urn))
            .filter(|_| !style.ignore_parent_edges)
        {
            lines.push(format!(
                "    Resource{number} -> Resource{parent} [color={}];",
                quoted(&style.parent_edge_color)
            ));
        }
        let needed: BTreeSet<_> = resource
            .needs()
            .filter(|urn| !style.ignore_dependency_edges && Some(*urn) != resource.parent.as_ref())
            .collect();
        for (urn, other) in needed.into_iter().filter_map(|urn| Some((urn, numbers.get(urn)?))) {
            let properties = resource
                .property_dependencies
                .iter()
                .filter(|(_, urns)| urns.contains(urn))
                .map(|(key, _)| key.as_str());
            let label = quoted(&properties.collect::<Vec<_>>().join(", "));
            lines.push(format!(
                "    Resource{other} -> Resource{number} [color={}, label={label}];",
                quoted(&style.dependency_edge_color)
            ));
        }
        numbers.insert(&resource.urn, number);
    }
    lines.join("\n") + "\n}"
}
