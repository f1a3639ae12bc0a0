//! What a task refers to outside itself: `Template`, `Tools`, `Scripts` and `Clone Configuration`.

use semver::VersionReq;

use super::Text;
use crate::source::Spanned;

#[derive(Clone, Debug)]
pub struct Template {
    pub path: Text,
    pub kind: Option<TemplateKind>,
    pub version: Option<Spanned<VersionReq>>,
    pub variables: Vec<Text>,
    /// Describes what the step produces.
    pub schema: Option<Text>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TemplateKind {
    Input,
    Output,
    Prompt,
    Ui,
    Script,
}

#[derive(Clone, Debug)]
pub struct Tool {
    pub name: Text,
    pub version: Option<Spanned<VersionReq>>,
    pub used_for: Option<String>,
    pub shared_with: Vec<String>,
    /// As written: `$0.002 per image`.
    pub cost: Option<String>,
    pub cacheable: Option<bool>,
}

impl Tool {
    pub fn is_paid(&self) -> bool {
        self.cost.as_deref().is_some_and(|cost| !crate::read::is_free(cost))
    }
}

#[derive(Clone, Debug)]
pub struct Script {
    pub path: Text,
    pub description: Option<String>,
    pub language: Option<String>,
    pub version: Option<Spanned<VersionReq>>,
    /// `mode: process`
    pub as_process: bool,
}

#[derive(Clone, Debug)]
pub struct CloneConfiguration {
    pub heuristics: Option<Text>,
    pub axioms: Option<Text>,
    pub ai_fallback: bool,
}
