//! Diagnostics as rustc shows them.

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use super::{Diagnostic, Severity};
use crate::source::Sources;

impl Diagnostic {
    pub fn render(&self, sources: &Sources, strict: bool, colour: bool) -> String {
        let level = match self.severity(strict) {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
            Severity::Note => Level::NOTE,
        };
        let mut group = Group::with_title(level.primary_title(&self.message).id(self.code.name()));
        let related = self.related.iter().map(|(span, label)| (*span, Some(label.as_str())));
        for (span, label) in [(self.span, None)].into_iter().chain(related) {
            let (number, line, range) = sources.excerpt(span);
            let path = sources.show(sources.path(span));
            if line.is_empty() {
                group = group.element(Origin::path(path));
                continue;
            }
            let kind = label.map_or(AnnotationKind::Primary, |_| AnnotationKind::Context);
            let snippet = Snippet::source(line).line_start(number).path(path);
            group = group.element(snippet.annotation(kind.span(range).label(label)));
        }
        let help = self.help.iter().map(|help| Level::HELP.message(help));
        let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
        renderer.render(&[group.elements(help)])
    }
}
