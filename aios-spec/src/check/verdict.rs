//! Which of a Clone's outputs its rules decide.

use aios_plugin_api::VerdictPlace;
use heck::ToSnakeCase;

use super::Checker;
use crate::diagnostic::{Code, Diagnostic};
use crate::model::{Output, Task};
use crate::source::Span;
use crate::types::{Fit, Schemas, Type};

const MEMBERS: [&str; 3] = ["valid", "violations", "passed"];
const NAMES: [&str; 3] = ["valid", "validation", "verdict"];

impl Checker<'_> {
    /// Where the verdict goes, and the outputs that are left to the model.
    pub(super) fn divide_outputs(
        &mut self,
        task: &Task,
        schemas: &Schemas,
    ) -> (Option<VerdictPlace>, Vec<String>) {
        let says_verdict = |name: &str| MEMBERS[..2].contains(&name);
        let holds_verdict = |output: &&Output| match output.ty.keys(schemas).as_slice() {
            [] => {
                output.ty.part("valid", schemas).is_some()
                    && output.name.to_snake_case().split('_').any(|word| NAMES.contains(&word))
            }
            keys => keys.iter().copied().any(says_verdict),
        };
        let names = task.outputs.iter().map(|output| output.name.value.clone());
        if names.clone().any(|name| says_verdict(&name)) {
            for output in &task.outputs {
                self.check_member(&output.name, &output.ty, output.ty.span, schemas);
            }
            let others = names.filter(|it| !MEMBERS.contains(&it.as_str()));
            return (Some(VerdictPlace::Outputs), others.collect());
        }
        let Some(holder) = task.outputs.iter().find(holds_verdict) else {
            return (None, names.collect());
        };
        if let Type::Object { fields, .. } = schemas.shape(&holder.ty) {
            for field in fields {
                self.check_member(&field.name, &field.ty, holder.ty.span, schemas);
            }
            if let Some(extra) =
                fields.iter().find(|it| !it.optional && !MEMBERS.contains(&it.name.as_str()))
            {
                let message = format!(
                    "a verdict has `valid`, `violations` and `passed`, and no `{}`",
                    extra.name
                );
                let help = "make it an output of its own, which the model will give";
                self.report(Diagnostic::new(Code::BadType, holder.ty.span, message).help(help));
            }
        }
        let others = names.filter(|it| *it != *holder.name);
        (Some(VerdictPlace::Output(holder.name.value.clone())), others.collect())
    }

    fn check_member(&mut self, name: &str, declared: &Type, span: Span, schemas: &Schemas) {
        let given = match name {
            "valid" => Type::Boolean,
            "violations" | "passed" => Type::Array(Box::new(Type::OBJECT)),
            _ => return,
        };
        if let Fit::Never(_) = given.fit(declared, schemas) {
            let message = format!("a verdict's `{name}` is `{given}`, and not `{declared}`");
            self.report(Diagnostic::new(Code::BadType, span, message));
        }
    }
}
