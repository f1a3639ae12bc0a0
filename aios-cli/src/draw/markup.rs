//! The graph in Mermaid and in DOT. Nodes are numbered, so an author's words appear only in labels.

use super::{CRITICAL_COLOUR, Drawing};

impl Drawing<'_> {
    pub fn mermaid(&self) -> String {
        let mut lines = vec!["flowchart TD".to_owned(), format!("  %% {}", self.caption())];
        for id in self.plan.ids() {
            let class = if self.is_critical(id) { ":::critical" } else { "" };
            let [name, details] = [self.name(id), self.details(id)].map(|text| mermaid_text(&text));
            lines.push(format!("  s{}[\"{name}<br/>{details}\"]{class}", id.0));
        }
        for (from, to, is_critical) in self.edges() {
            lines.push(format!(
                "  s{} {} s{}",
                from.0,
                if is_critical { "==>" } else { "-->" },
                to.0
            ));
        }
        lines.push(format!("  classDef critical stroke:{CRITICAL_COLOUR},stroke-width:3px\n"));
        lines.join("\n")
    }

    pub fn dot(&self) -> String {
        let emphasis = format!("color=\"{CRITICAL_COLOUR}\", penwidth=2");
        let mut lines = vec![
            "digraph workflow {".to_owned(),
            format!("  graph [fontname=\"sans-serif\", label=\"{}\"];", self.caption()),
            "  node [fontname=\"sans-serif\", shape=box, style=rounded];".to_owned(),
        ];
        for id in self.plan.ids() {
            let look = if self.is_critical(id) { format!(", {emphasis}") } else { String::new() };
            lines.push(format!(
                "  s{} [label=\"{}\\n{}\"{look}];",
                id.0,
                dot_text(&self.name(id)),
                self.details(id)
            ));
        }
        for (from, to, is_critical) in self.edges() {
            let look = if is_critical { format!(" [{emphasis}]") } else { String::new() };
            lines.push(format!("  s{} -> s{}{look};", from.0, to.0));
        }
        lines.join("\n") + "\n}\n"
    }
}

/// Mermaid's own character references, for whatever it could take as syntax or markup.
fn mermaid_text(text: &str) -> String {
    let escape = |c: char| match c.is_ascii_punctuation() && !"-_.,()".contains(c) {
        true => format!("#{};", u32::from(c)),
        false => c.to_string(),
    };
    text.chars().map(escape).collect()
}

fn dot_text(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}
