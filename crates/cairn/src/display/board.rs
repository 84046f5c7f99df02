//! The tree of resources, laid out to fit a window.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use cairn_engine::{Op, Step};
use cairn_model::Urn;
use console::{Alignment, measure_text_width, pad_str};
use indexmap::IndexMap;

use super::step::{self, Tense};
use super::style::{self, DIM, RED, paint};
use crate::arguments::Show;

pub(crate) struct Row {
    pub step: Arc<Step>,
    pub tense: Tense,
    pub note: String,
    shown: bool,
    started: Instant,
    took: Duration,
}

impl Row {
    pub(crate) fn status(&self) -> String {
        let verb = step::verb(self.step.op, self.step.is_refresh(), self.tense);
        match self.tense {
            _ if self.step.op == Op::Same => verb,
            Tense::Running => format!("{verb} ({})", style::duration(self.started.elapsed())),
            Tense::Done if !self.step.is_refresh() => {
                format!("{verb} ({})", style::duration(self.took))
            }
            _ => verb,
        }
    }
}

#[derive(Default)]
pub(crate) struct Board {
    rows: IndexMap<Urn, Row>,
    running: BTreeSet<usize>,
    /// Shown rows, in the order in which they ended.
    ended: Vec<usize>,
    /// What a row showed before its running step, to go back to if that step is not worth showing.
    covered: BTreeMap<usize, Row>,
}

impl Board {
    /// Takes note of a step, and returns it as a row.
    pub(crate) fn record(&mut self, step: Arc<Step>, tense: Tense, show: &Show) -> Row {
        let earlier = self
            .rows
            .get(&step.urn)
            .filter(|row| row.tense == Tense::Running || step.op == Op::Replace);
        let started = earlier.map_or_else(Instant::now, |row| row.started);
        let row = || Row {
            shown: step::is_shown(&step, tense, show),
            note: step::note(&step),
            step: step.clone(),
            tense,
            started,
            took: started.elapsed(),
        };
        let (index, replaced) = self.rows.insert_full(step.urn.clone(), row());
        if tense == Tense::Running {
            self.running.insert(index);
            self.covered.extend(
                replaced
                    .filter(|row| row.shown && row.tense != Tense::Running)
                    .map(|row| (index, row)),
            );
            return row();
        }
        self.running.remove(&index);
        let before = self
            .covered
            .remove(&index)
            .or(replaced.filter(|row| row.shown && row.tense != Tense::Running));
        // "Replaced" says more than "deleted original", and "drifted" more than "unchanged".
        let says_less = tense != Tense::Failed && matches!(step.op, Op::DeleteReplaced | Op::Same);
        if let Some(before) = before.filter(|_| says_less) {
            self.rows[index] = before;
        }
        self.ended.extend(self.rows[index].shown.then_some(index));
        row()
    }

    pub(crate) fn set_status(&mut self, urn: &Urn, message: &str) {
        if let Some(row) = self.rows.get_mut(urn).filter(|row| row.tense == Tense::Running) {
            row.note = style::one_line(message);
        }
    }

    pub(crate) fn running(&self) -> usize {
        self.running.len()
    }

    /// Steps that never ended were abandoned.
    pub(crate) fn abandon_running(&mut self) {
        for index in &self.running {
            self.rows[*index].note = "interrupted; the outcome is not known".into();
        }
    }

    fn parent(&self, index: usize) -> Option<usize> {
        self.rows.get_index_of(self.rows[index].step.parent()?).filter(|parent| *parent != index)
    }

    /// The running rows, then the latest ones, each with its ancestors, as far as `height` allows.
    fn choose(&self, height: usize) -> BTreeSet<usize> {
        let mut chosen = BTreeSet::new();
        for &index in self
            .running
            .iter()
            .chain(self.ended.iter().rev())
            .filter(|index| self.rows[**index].shown)
        {
            let line = std::iter::successors(Some(index), |index| self.parent(*index));
            let missing: Vec<_> =
                line.take_while(|index| !chosen.contains(index)).take(self.rows.len()).collect();
            if chosen.len() + missing.len() > height {
                break;
            }
            chosen.extend(missing);
        }
        chosen
    }

    /// The chosen rows from the top down, each with the branches that lead to it.
    fn outline(&self, chosen: &BTreeSet<usize>) -> Vec<(String, &Row)> {
        let mut children: BTreeMap<Option<usize>, Vec<usize>> = BTreeMap::new();
        chosen
            .iter()
            .for_each(|index| children.entry(self.parent(*index)).or_default().push(*index));
        let roots = children.get(&None).into_iter().flatten().rev();
        let mut stack: Vec<_> = roots.map(|root| (*root, String::new(), String::new())).collect();
        let mut outline = Vec::new();
        while let Some((index, branch, trunk)) = stack.pop() {
            outline.push((branch, &self.rows[index]));
            for (from_end, child) in
                children.get(&Some(index)).into_iter().flatten().rev().enumerate()
            {
                let (fork, line) =
                    if from_end == 0 { ("└─ ", "   ") } else { ("├─ ", "│  ") };
                stack.push((*child, format!("{trunk}{fork}"), format!("{trunk}{line}")));
            }
        }
        outline
    }

    /// At most `height` lines, none wider than `width`.
    pub(crate) fn lines(&self, width: usize, height: usize) -> Vec<String> {
        let outline = self.outline(&self.choose(height.saturating_sub(1)));
        let cells = |(branch, row): &(String, &Row)| {
            let (status, note) =
                if row.shown { (row.status(), row.note.clone()) } else { Default::default() };
            let kind = format!("{branch}{}", style::short_type(row.step.urn.type_token()));
            [kind, style::one_line(row.step.urn.name()), status, note]
        };
        let header = ["Type", "Name", "Status", "Info"].map(String::from);
        let cells: Vec<_> = [header].into_iter().chain(outline.iter().map(cells)).collect();
        let widths = fit(&cells, width.saturating_sub(4));
        let line = |cells: &[String; 4], sign: &str, style| {
            let [kind, name, status, note] =
                std::array::from_fn(|column| clip(&cells[column], widths[column]));
            let line = format!(
                "{} {kind}  {name}  {}  {}",
                paint(style, &format!(" {sign:2}")),
                paint(style, &status),
                note.trim_end()
            );
            console::truncate_str(line.trim_end(), width, "").into_owned()
        };
        let rows = outline.iter().zip(&cells[1..]).map(|((_, row), cells)| {
            let look = step::look(row.step.op);
            line(
                cells,
                if row.shown { look.sign } else { "" },
                if row.tense == Tense::Failed { RED.bold() } else { look.style },
            )
        });
        let header = (!outline.is_empty()).then(|| paint(DIM, &line(&cells[0], "", style::PLAIN)));
        header.into_iter().chain(rows).collect()
    }
}

/// The status is never cut. The note gives way first, then the wider of type and name.
fn fit(cells: &[[String; 4]], width: usize) -> [usize; 4] {
    const GAPS: usize = 6;
    const SHORTEST_NOTE: usize = 16;
    let natural =
        |column: usize| cells.iter().map(|row| measure_text_width(&row[column])).max().unwrap_or(0);
    let [kind, name, status, note] = std::array::from_fn(natural);
    let room = width.saturating_sub(GAPS + status);
    let for_names = room.saturating_sub(note.min(SHORTEST_NOTE).min(room / 4));
    let kind = kind.min(for_names.saturating_sub(name).max(for_names / 2));
    let name = name.min(for_names - kind);
    [kind, name, status, room - kind - name]
}

/// Pads, or cuts out the middle: names that are alike mostly differ at their ends.
fn clip(text: &str, width: usize) -> String {
    if measure_text_width(text) <= width {
        return pad_str(text, width, Alignment::Left, None).into_owned();
    }
    let reversed: String = text.chars().rev().collect();
    let end: String =
        console::truncate_str(&reversed, width.saturating_sub(1) / 2, "").chars().rev().collect();
    let start = console::truncate_str(text, width - measure_text_width(&end), "…");
    pad_str(&format!("{start}{end}"), width, Alignment::Left, Some("")).into_owned()
}
