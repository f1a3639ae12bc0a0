//! `cache_key`. The real key covers every input already, so its names are only checked.

use super::compiler::Compiler;
use super::scope::Scope;
use crate::diagnostic::{Code, Diagnostic, closest};
use crate::model::Text;

impl Compiler<'_> {
    pub(super) fn check_cache_keys(&mut self, scope: &Scope) {
        let scope = Scope { sees_outputs: true, ..*scope };
        let of_outputs = scope.task.outputs.iter().map(|output| &output.cache_key);
        for key in of_outputs.chain([&scope.task.performance.cache_key]).flatten() {
            self.check_cache_key(key, &scope);
        }
    }

    fn check_cache_key(&mut self, key: &Text, scope: &Scope) {
        for (at, opening) in key.match_indices("${") {
            let start = at + opening.len();
            let name = key[start..].split(['}', '.', '[']).next().unwrap_or_default();
            if scope.has(name.trim()) {
                continue;
            }
            let span = self.sources.locate(key, start..start + name.len());
            let message =
                format!("`cache_key` uses `{name}`, which is no input or output of this step");
            let problem = Diagnostic::new(Code::UnboundVariable, span, message)
                .help("to make the cache depend on it, make it an input")
                .did_you_mean(closest(name, scope.task.inputs.iter().map(|input| input.root())));
            self.report(problem);
        }
    }
}
