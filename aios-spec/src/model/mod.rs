//! A task as its author declared it. Nothing here is resolved or checked against anything else.

mod checklist;
mod contract;
mod data;
mod nesting;
mod policy;
mod resources;
mod task;

pub use checklist::{Check, Phase};

pub use contract::{Contract, ExpectedFile, Op, StepContract, member, outside, texts};
pub use data::{Destination, Input, Origin, Output, StepRef, root_of};
pub use nesting::Nesting;
pub use policy::{Backoff, ErrorHandling, Performance, Retry, Strategy};
pub use resources::{CloneConfiguration, Script, Template, TemplateKind, Tool};
pub use task::{ExecutorKind, Layer, Metadata, Task, Tasks};

pub type Text = crate::Spanned<String>;
