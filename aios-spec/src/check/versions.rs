//! Compares the version that a step asks for with the one that the thing itself declares.

use std::path::Path;

use semver::{Version, VersionReq};

use super::Checker;
use crate::diagnostic::{Code, Diagnostic};
use crate::model::Text;
use crate::source::Spanned;

impl Checker<'_> {
    pub(super) fn check_file_version(&mut self, wanted: Option<&Spanned<VersionReq>>, path: &Path) {
        if let Some(wanted) = wanted {
            let declared = self.declared_version(path);
            self.check_version(wanted, &path.display().to_string(), declared);
        }
    }

    pub(super) fn declared_version(&mut self, path: &Path) -> Option<Text> {
        let (text, file) = self.open(path).ok()?;
        let version = version_declared_in(path, &text)?;
        let start = version.as_ptr() as usize - text.as_ptr() as usize;
        Some(Text { value: version.to_owned(), span: file.part(start..start + version.len()) })
    }

    pub(super) fn check_version(
        &mut self,
        wanted: &Spanned<VersionReq>,
        what: &str,
        declared: Option<Text>,
    ) {
        let Some(declared) = declared else {
            let message = format!("{what} declares no version, so `{wanted}` cannot be checked");
            let help =
                "give it an `@version 1.0.0` comment, or a `version` in its front matter or JSON";
            return self
                .report(Diagnostic::new(Code::UndeclaredVersion, wanted.span, message).help(help));
        };
        let help = match parse_version(&declared) {
            Some(version) if wanted.matches(&version) => return,
            Some(version) => format!("if the step works with it, ask for `version: {version}`"),
            None => "declare a version in the form 1.2.0".to_owned(),
        };
        let message = format!("{what} is at version {declared}, but this step asks for {wanted}");
        let mut problem = Diagnostic::new(Code::VersionMismatch, wanted.span, message).help(help);
        if declared.span != wanted.span {
            problem = problem.related(declared.span, "declared here");
        }
        self.report(problem);
    }
}

/// A slice of `text`.
pub(crate) fn version_declared_in<'t>(path: &Path, text: &'t str) -> Option<&'t str> {
    if path.extension().is_some_and(|extension| extension == "json") {
        in_json(text)
    } else {
        in_front_matter(text).or_else(|| in_comment(text))
    }
}

/// `v1.2` is 1.2.0.
pub fn parse_version(text: &str) -> Option<Version> {
    let text = text.trim_start_matches('v');
    ["", ".0", ".0.0"].iter().find_map(|padding| format!("{text}{padding}").parse().ok())
}

fn leading_version(text: &str) -> Option<&str> {
    let text = text.trim_start_matches([' ', '\t', ':', '"', '\'']);
    let end = text.find(|c: char| !c.is_ascii_alphanumeric() && !".+-".contains(c));
    Some(text[..end.unwrap_or(text.len())].trim_end_matches(['-', '.'])).filter(|it| !it.is_empty())
}

fn in_front_matter(text: &str) -> Option<&str> {
    let mut matter =
        text.strip_prefix("---")?.lines().skip(1).take_while(|line| line.trim() != "---");
    matter.find_map(|line| leading_version(line.strip_prefix("version:")?))
}

fn in_comment(text: &str) -> Option<&str> {
    let mut after_tags = text.split("@version").skip(1).filter_map(leading_version);
    after_tags
        .find(|version| version.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit()))
}

/// The top-level `version`, as a slice of the text so that its place can be shown.
fn in_json(text: &str) -> Option<&str> {
    let json: serde_json::Value = serde_json::from_str(text).ok()?;
    let declared = json.get("version")?.to_string();
    let mut after_keys = text.split("\"version\"").skip(1).filter_map(leading_version);
    after_keys.find(|version| *version == declared.trim_matches('"'))
}
