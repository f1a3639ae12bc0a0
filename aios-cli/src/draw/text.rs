//! The graph as a table, each step after those that it needs.

use console::{Alignment, measure_text_width, pad_str, style};

use super::Drawing;
use crate::terminal::{Stream, plain};

const ALIGNMENTS: [Alignment; 4] =
    [Alignment::Left, Alignment::Left, Alignment::Right, Alignment::Right];

impl Drawing<'_> {
    pub fn text(&self) -> String {
        let cells = |id| {
            let [executor, time, cost] = self.facts(id);
            [self.name(id), executor, time, cost]
        };
        let rows: Vec<_> = self.plan.order.iter().map(|id| (*id, cells(*id))).collect();
        let widths: [usize; 4] = std::array::from_fn(|column| {
            rows.iter().map(|(_, it)| measure_text_width(&it[column])).max().unwrap_or(0)
        });

        let mut text = String::new();
        for (id, cells) in &rows {
            let columns =
                cells.iter().zip(widths).zip(ALIGNMENTS).filter(|((_, width), _)| *width > 0);
            let mut cells: Vec<_> =
                columns.map(|((cell, width), side)| pad_str(cell, width, side, None)).collect();
            let needs: Vec<_> = self.plan[*id].needs.iter().map(|need| self.id(*need)).collect();
            cells.extend(
                (!needs.is_empty()).then(|| {
                    Stream::Stdout.dim(format!("after {}", plain(&needs.join(", ")))).into()
                }),
            );
            let mark = style(if self.is_critical(*id) { "*" } else { " " }).red().bold();
            text += &format!("{mark} {}\n", cells.join("  ").trim_end());
        }
        let path: Vec<_> = self.critical_path.iter().map(|id| self.id(*id)).collect();
        text + &format!(
            "\n{}\n{} critical path: {}\n",
            self.caption(),
            style("*").red().bold(),
            plain(&path.join(" → "))
        )
    }
}
