//! Every kind of problem, with its public name and its weight.

use super::Severity;

enum Weight {
    /// It stops a correct run.
    Error,
    /// It departs from the specification, so `--strict` makes it an error.
    Departure,
    /// It is allowed, and probably not what was meant.
    Advice,
    Note,
}

macro_rules! codes {
    ($($weight:ident { $($code:ident = $name:literal,)* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Code {
            $($($code,)*)*
        }

        impl Code {
            pub const ALL: &[Code] = &[$($(Code::$code,)*)*];

            pub fn name(self) -> &'static str {
                match self {
                    $($(Code::$code => $name,)*)*
                }
            }

            fn weight(self) -> Weight {
                match self {
                    $($(Code::$code)|* => Weight::$weight,)*
                }
            }
        }
    };
}

codes! {
    Error {
        NoTask = "no-task",
        UnreadableFile = "unreadable-file",
        BadConfig = "bad-config",
        HiddenStep = "hidden-step",
        MissingField = "missing-field",
        MisspeltKey = "misspelt-key",
        MisplacedKey = "misplaced-key",
        BadValue = "bad-value",
        BadType = "bad-type",
        Duplicate = "duplicate",
        UnknownStep = "unknown-step",
        UnknownOutput = "unknown-output",
        Cycle = "cycle",
        AmbiguousState = "ambiguous-state",
        TypeMismatch = "type-mismatch",
        FalseParallel = "false-parallel",
        MissingFile = "missing-file",
        BadSchema = "bad-schema",
        BadTemplate = "bad-template",
        UnknownVariable = "unknown-variable",
        BrokenCode = "broken-code",
        UnknownTool = "unknown-tool",
        BadPlugin = "bad-plugin",
        BadRules = "bad-rules",
        BadContract = "bad-contract",
        VersionMismatch = "version-mismatch",
        LockDrift = "lock-drift",
        NothingToRun = "nothing-to-run",
    }
    Departure {
        OmittedField = "omitted-field",
        UnknownKey = "unknown-key",
        NotUnderstood = "not-understood",
        NonstandardValue = "nonstandard-value",
        UnknownType = "unknown-type",
        UnknownStrategy = "unknown-strategy",
        DanglingReference = "dangling-reference",
        UnusedDestination = "unused-destination",
        ProseOrigin = "prose-origin",
        ProseDestination = "prose-destination",
        ProseDependency = "prose-dependency",
        RenamedValue = "renamed-value",
        StalePath = "stale-path",
        ProseBlocker = "prose-blocker",
        UnboundVariable = "unbound-variable",
    }
    Advice {
        SkipStrategy = "skip-strategy",
        PossibleMismatch = "possible-mismatch",
        NotActedOn = "not-acted-on",
        UndeclaredVersion = "undeclared-version",
        MayBeAbsent = "may-be-absent",
        StateOverwritten = "state-overwritten",
        CommentedTask = "commented-task",
    }
    Note {
        RunsAlone = "runs-alone",
    }
}

impl Code {
    pub fn named(name: &str) -> Option<Code> {
        Code::ALL.iter().copied().find(|code| code.name() == name)
    }

    pub fn severity(self, strict: bool) -> Severity {
        match self.weight() {
            Weight::Error => Severity::Error,
            Weight::Departure if strict => Severity::Error,
            Weight::Departure | Weight::Advice => Severity::Warning,
            Weight::Note => Severity::Note,
        }
    }
}
