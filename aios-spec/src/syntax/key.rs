//! The format's keys, and the ways in which people spell them.

use std::sync::LazyLock;

use unicode_normalization::char::decompose_canonical;

use crate::diagnostic::Spelling;

macro_rules! keys {
    ($($key:ident = $name:literal $(| $alias:literal)*,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[allow(clippy::enum_variant_names, reason = "`cache_key` is the format's own word")]
        pub enum Key {
            $($key,)*
        }

        /// In the order of `Key`. The first spelling is the specification's.
        const SPELLINGS: &[(Key, &[&str])] = &[$((Key::$key, &[$name $(, $alias)*]),)*];
    };
}

keys! {
    Task = "task",
    Responsible = "responsável" | "responsible",
    Executor = "responsavel_type" | "responsible_type",
    Layer = "atomic_layer",
    Logic = "logic",
    Model = "model",
    Plugin = "plugin",
    Description = "description" | "descrição" | "purpose" | "note" | "notes",

    Inputs = "Entrada" | "Entradas" | "Input" | "Inputs",
    Outputs = "Saída" | "Saídas" | "Output" | "Outputs",
    Checklist = "Checklist",
    PreConditions = "pre-conditions" | "pre-condition" | "pré-condições",
    PostConditions = "post-conditions" | "post-condition" | "pós-condições",
    Acceptance = "acceptance-criteria" | "acceptance-criterion" | "acceptance",
    Template = "Template" | "Templates",
    Tools = "Tools" | "Tool",
    Scripts = "Scripts" | "Script",
    Performance = "Performance",
    ErrorHandling = "Error Handling",
    Metadata = "Metadata",
    CloneConfiguration = "Clone Configuration",

    Field = "campo" | "nome" | "name" | "field",
    Type = "tipo" | "type",
    Origin = "origem" | "origen" | "origin" | "source",
    Required = "obrigatório" | "required",
    Default = "padrão" | "default",
    Validation = "validação" | "validation",
    Destination = "destino" | "destination",
    Persisted = "persistido" | "persisted",

    Blocker = "blocker",
    ErrorMessage = "error_message",
    Rollback = "rollback",
    ManualCheck = "manual_check",
    Test = "test",

    Path = "path" | "location" | "script_path",
    Version = "version",
    Variables = "variables",
    Schema = "schema",
    UsedFor = "used_for",
    SharedWith = "shared_with",
    Cost = "cost",
    Language = "language",
    Mode = "mode",

    DurationExpected = "duration_expected",
    CostEstimated = "cost_estimated",
    Cacheable = "cacheable",
    CacheKey = "cache_key",
    Parallelizable = "parallelizable",
    ParallelWith = "parallel_with",
    SkippableWhen = "skippable_when",

    Strategy = "strategy",
    Fallback = "fallback",
    FallbackExecutor = "fallback_executor",
    Retry = "retry",
    MaxAttempts = "max_attempts",
    Backoff = "backoff",
    BackoffMs = "backoff_ms",
    AbortWorkflow = "abort_workflow",
    Notification = "notification",
    Timeout = "timeout",

    Story = "story",
    Dependencies = "dependencies" | "depends_on",
    BreakingChanges = "breaking_changes",
    Author = "author",
    CreatedAt = "created_at" | "created",
    UpdatedAt = "updated_at" | "updated",

    Heuristics = "heuristics",
    Axioms = "axioms",
    AiFallback = "ai_fallback",

    // New keys go last: see `Key::name_in_digests`.
    RequiredReads = "required_reads",
    FilesExpected = "files_expected",
    Options = "options" | "opções" | "values" | "valores" | "enum",
    Optional = "optional" | "opcional",
    Criteria = "criteria" | "criterion" | "critério" | "check",
    MaxRetries = "max_retries" | "retries",
    Delay = "delay" | "retry_delay",
    ForEach = "for_each",
    Concurrency = "concurrency",
    RepeatUntil = "repeat_until",
    MaxRounds = "max_rounds",
    Workflow = "workflow",
    TaskQueue = "task_queue",
}

const LONGEST_LABEL: usize = 40;

impl Key {
    pub const IDENTITY: &[Key] = &[Key::Task, Key::Responsible, Key::Executor, Key::Layer];

    /// Those of items that must not be taken for documentation when they are misspelt.
    pub const OF_ITEMS: &[Key] = &[
        Key::Type,
        Key::Origin,
        Key::Required,
        Key::Default,
        Key::Validation,
        Key::Destination,
        Key::Persisted,
        Key::Blocker,
        Key::Rollback,
    ];

    pub const NESTING: &[Key] =
        &[Key::ForEach, Key::Concurrency, Key::RepeatUntil, Key::MaxRounds, Key::Workflow];

    pub const SECTIONS: &[Key] = &[
        Key::Inputs,
        Key::Outputs,
        Key::Checklist,
        Key::PreConditions,
        Key::PostConditions,
        Key::Acceptance,
        Key::Template,
        Key::Tools,
        Key::Scripts,
        Key::Performance,
        Key::ErrorHandling,
        Key::Metadata,
        Key::CloneConfiguration,
    ];

    pub fn of(label: &str) -> Option<Key> {
        static KEYS: LazyLock<foldhash::HashMap<Vec<u8>, Key>> = LazyLock::new(|| {
            let spellings =
                SPELLINGS.iter().flat_map(|(key, all)| all.iter().map(|it| (*it, *key)));
            spellings
                .flat_map(|(text, key)| [(fold(text).into(), key), (text.into(), key)])
                .collect()
        });
        if label.len() > LONGEST_LABEL {
            return None;
        }
        if !label.is_ascii() {
            return KEYS
                .get(label.as_bytes())
                .or_else(|| KEYS.get(fold(label).as_bytes()))
                .copied();
        }
        // This is asked of every line with a colon, so it allocates nothing.
        let mut folded = [0; LONGEST_LABEL];
        let length = fold_into(&mut folded, label);
        KEYS.get(&folded[..length]).copied()
    }

    pub fn name(self) -> &'static str {
        SPELLINGS[self as usize].1[0]
    }

    /// `None` for a key that was only text to the first journals, whose digests must not change.
    pub fn name_in_digests(self) -> Option<&'static str> {
        ((self as usize) < Key::RequiredReads as usize).then(|| self.name())
    }

    /// The key among `keys` that `label` is a near miss of.
    pub fn nearest(label: &str, keys: &[Key]) -> Option<Key> {
        static FOLDED: LazyLock<Vec<Vec<Spelling>>> = LazyLock::new(|| {
            // Short aliases lie too near to ordinary words.
            let fit = |all: &[&str]| {
                all[..1]
                    .iter()
                    .chain(all[1..].iter().filter(|it| it.len() > 5))
                    .map(|it| Spelling::new(fold(it)))
                    .collect()
            };
            SPELLINGS.iter().map(|(_, all)| fit(all)).collect()
        });
        let label = fold(Some(label).filter(|it| it.len() <= LONGEST_LABEL)?);
        Key::of(Spelling::closest(&label, keys.iter().flat_map(|key| &FOLDED[*key as usize]))?)
    }

    /// For a key that changes what a run does, the place where it is read.
    pub fn home(self) -> Option<&'static str> {
        Some(match self {
            Key::Field | Key::Origin | Key::Destination => "an item of **Entrada:** or **Saída:**",
            Key::Blocker | Key::Validation | Key::Rollback => "an item of **Checklist:**",
            Key::Cacheable | Key::Parallelizable | Key::SkippableWhen => "**Performance:**",
            Key::Dependencies => "**Metadata:**",
            Key::RequiredReads | Key::FilesExpected => "**Contract:**",
            Key::Strategy
            | Key::Fallback
            | Key::AbortWorkflow
            | Key::Retry
            | Key::MaxAttempts
            | Key::Timeout => "**Error Handling:**",
            Key::Logic
            | Key::Plugin
            | Key::TaskQueue
            | Key::ForEach
            | Key::RepeatUntil
            | Key::MaxRounds => "the lines under `task:`, with no bullet",
            _ => return None,
        })
    }

    /// Whether it changes a run, and is `written` as a key is. `Strategy` may open a sentence, and
    /// aliases such as `source` are everyday words.
    pub fn is_binding(self, written: &str) -> bool {
        self.home().is_some()
            && written.starts_with(char::is_lowercase)
            && fold(written) == fold(self.name())
    }

    pub fn is_phase(self) -> bool {
        matches!(self, Key::PreConditions | Key::PostConditions | Key::Acceptance)
    }
}

/// It is no `Key`: `contract` is a common name for a value, and `Contact` a common heading.
pub fn is_contract_title(title: &str) -> bool {
    ["contract", "contrato"].iter().any(|it| it.eq_ignore_ascii_case(title))
}

/// Drops case, accents, spaces and punctuation.
pub fn fold(text: &str) -> String {
    if text.is_ascii() {
        let mut folded = vec![0; text.len()];
        let length = fold_into(&mut folded, text);
        folded.truncate(length);
        return String::from_utf8(folded).unwrap_or_default();
    }
    let mut folded = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_ascii() {
            folded.extend(Some(fold_ascii(c as u8)).filter(|it| *it != 0).map(char::from));
        } else {
            decompose_canonical(c, |part| {
                folded.extend(part.to_lowercase().filter(|_| part.is_alphanumeric()))
            });
        }
    }
    folded
}

/// Folds ASCII text with no branch, and gives how much of `room` that took.
#[inline]
fn fold_into(room: &mut [u8], text: &str) -> usize {
    text.bytes().map(fold_ascii).fold(0, |length, byte| {
        room[length] = byte;
        length + usize::from(byte != 0)
    })
}

/// A letter or a digit in lower case, and 0 for anything else.
fn fold_ascii(byte: u8) -> u8 {
    const FOLDED: [u8; 256] = {
        let (mut table, mut byte) = ([0; 256], 0_u8);
        while byte.is_ascii() {
            if byte.is_ascii_alphanumeric() {
                table[byte as usize] = byte.to_ascii_lowercase();
            }
            byte += 1;
        }
        table
    };
    FOLDED[usize::from(byte)]
}
