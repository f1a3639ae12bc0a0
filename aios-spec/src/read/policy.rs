//! `Performance`, `Error Handling` and `Metadata`.

use std::time::Duration;

use super::quantity::{estimated_cost, estimated_duration, exact_duration};
use super::record::Record;
use super::values::{lookup, without_remark};
use super::{Reader, reference};
use crate::diagnostic::{Code, closest};
use crate::model::{Backoff, ErrorHandling, Metadata, Performance, Retry, Strategy};
use crate::syntax::{Key, Scalar, Section};

const PERFORMANCE: &[Key] = &[
    Key::DurationExpected,
    Key::CostEstimated,
    Key::Cacheable,
    Key::CacheKey,
    Key::Parallelizable,
    Key::ParallelWith,
    Key::SkippableWhen,
];

const ERROR_HANDLING: &[Key] = &[
    Key::Strategy,
    Key::Fallback,
    Key::FallbackExecutor,
    Key::Retry,
    Key::MaxAttempts,
    Key::Backoff,
    Key::BackoffMs,
    Key::AbortWorkflow,
    Key::Notification,
    Key::Timeout,
    Key::MaxRetries,
    Key::Delay,
];

const METADATA: &[Key] = &[
    Key::Story,
    Key::Version,
    Key::Dependencies,
    Key::BreakingChanges,
    Key::Author,
    Key::CreatedAt,
    Key::UpdatedAt,
    Key::Task,
];

const STRATEGIES: &[(&str, Strategy)] = &[
    ("retry", Strategy::Retry),
    ("fallback", Strategy::Fallback),
    ("abort", Strategy::Abort),
    ("skip", Strategy::Skip),
];

const BACKOFFS: &[(&str, Backoff)] =
    &[("linear", Backoff::Linear), ("exponential", Backoff::Exponential)];

const TRIES_WHEN_UNSTATED: u32 = 3;

impl Reader<'_> {
    pub(super) fn settings<'e, 't>(
        &mut self,
        section: &'e Section<'t>,
        allowed: &'static [Key],
    ) -> Record<'e, 't> {
        let mut record = self.record(&section.entries, allowed);
        match section.inline.inside('{', '}') {
            Some(inline) => drop(self.gather_inline(inline, &mut record)),
            None => self.reject_inline(section, "- key: value"),
        }
        record
    }

    pub(super) fn performance(&mut self, section: &Section) -> Performance {
        let record = self.settings(section, PERFORMANCE);
        let duration = (Code::NonstandardValue, "a duration such as `500ms`");
        let cost = (Code::NonstandardValue, "an amount such as `$0.01`");
        Performance {
            duration_expected: self
                .parsed(&record, Key::DurationExpected, duration, estimated_duration)
                .map(|it| *it),
            cost_estimated: self
                .parsed(&record, Key::CostEstimated, cost, estimated_cost)
                .map(|it| *it),
            cacheable: self.is_set(&record, Key::Cacheable),
            cache_key: record.text(Key::CacheKey),
            parallelizable: self.flag(&record, Key::Parallelizable),
            parallel_with: reference::list(&record, Key::ParallelWith)
                .map(reference::step)
                .collect(),
            skippable_when: record.list(Key::SkippableWhen).into_iter().map(Scalar::text).collect(),
        }
    }

    pub(super) fn error_handling(&mut self, section: &Section) -> ErrorHandling {
        let record = self.settings(section, ERROR_HANDLING);
        let fallback =
            record.get(Key::Fallback).filter(|it| it.value.raw == "[]" || !it.value.is_nothing());
        if let Some(nested) = record.get(Key::Fallback).and_then(|it| it.below.first()) {
            let message = "a fallback is one JavaScript expression, not a nested list".into();
            self.report(
                Code::NotActedOn,
                nested.line.span,
                message,
                "write `fallback: { name: value }`",
            );
        }
        let strategy = match record.value(Key::Strategy) {
            Some(written) => self.strategy(written),
            None if fallback.is_some() => Strategy::Fallback,
            None => Strategy::Abort,
        };
        let has_none = fallback.is_none() && record.get(Key::FallbackExecutor).is_none();
        if let Some(written) =
            record.value(Key::Strategy).filter(|_| strategy == Strategy::Fallback && has_none)
        {
            let message = "there is no fallback for this strategy to use".into();
            self.report(Code::NotActedOn, written.span, message, "add `fallback: { name: value }`");
        }
        let channels = record.list(Key::Notification).into_iter().flat_map(|it| it.raw.split('+'));
        let timeout = (Code::BadValue, "a duration with a unit, such as `30s` or `5m`");
        let positive = |text: &str| exact_duration(text).filter(|timeout| !timeout.is_zero());
        ErrorHandling {
            strategy,
            fallback: fallback.map(|fallback| fallback.value.verbatim()),
            fallback_executor: record.value(Key::FallbackExecutor).and_then(|it| self.executor(it)),
            retry: self.retry(&record, strategy),
            limits_tries: record
                .value(Key::MaxAttempts)
                .or(record.value(Key::MaxRetries))
                .is_some(),
            lets_others_continue: self
                .flag(&record, Key::AbortWorkflow)
                .is_some_and(|abort| !*abort),
            notification: channels.map(|channel| channel.trim().to_lowercase()).collect(),
            timeout: self.parsed(&record, Key::Timeout, timeout, positive).map(|it| *it),
        }
    }

    fn strategy(&mut self, written: Scalar) -> Strategy {
        let Scalar { raw, span, .. } = without_remark(written);
        match lookup(raw, STRATEGIES) {
            Some(Strategy::Skip) => {
                let message = "the strategy `skip` is outside the specification".into();
                self.report(
                    Code::SkipStrategy,
                    span,
                    message,
                    "aios treats a failure of this step as a skip",
                );
                Strategy::Skip
            }
            Some(strategy) => strategy,
            None => {
                let help = match closest(raw, STRATEGIES.iter().map(|(name, _)| name)) {
                    Some(meant) => format!("did you mean `{meant}`?"),
                    None => "use one of retry, fallback, abort".into(),
                };
                self.report(
                    Code::UnknownStrategy,
                    span,
                    format!("unknown strategy `{raw}`, taken as `abort`"),
                    help,
                );
                Strategy::Abort
            }
        }
    }

    fn retry(&mut self, record: &Record, strategy: Strategy) -> Retry {
        let count = |text: &str| text.parse::<u32>().ok().filter(|count| *count > 0);
        let tries = self.parsed(
            record,
            Key::MaxAttempts,
            (Code::BadValue, "a count of all tries, from 1"),
            count,
        );
        let retries = self.parsed(record, Key::MaxRetries, (Code::BadValue, "a count"), |text| {
            text.parse::<u32>().ok()?.checked_add(1)
        });
        let millis = |text: &str| {
            text.parse().map(Duration::from_millis).ok().or_else(|| exact_duration(text))
        };
        let delay = self.parsed(
            record,
            Key::BackoffMs,
            (Code::BadValue, "a number of milliseconds"),
            millis,
        );
        let mut retry = Retry {
            delay: delay.as_ref().map(|delay| **delay).unwrap_or_default(),
            ..Retry::default()
        };
        let paces: Vec<_> =
            [Key::Backoff, Key::Delay].into_iter().filter_map(|key| record.value(key)).collect();
        paces.iter().for_each(|written| self.pace(written.unquoted(), &mut retry));
        let wants_retries = strategy == Strategy::Retry || delay.is_some() || !paces.is_empty();
        let unstated = if wants_retries { TRIES_WHEN_UNSTATED } else { 1 };
        Retry { max_attempts: tries.or(retries).map_or(unstated, |tries| *tries), ..retry }
    }

    /// `exponential`, `5s`, or `exponential(base=5s, max=30s)`.
    fn pace(&mut self, written: Scalar, retry: &mut Retry) {
        if let Some(delay) = exact_duration(written.raw) {
            return retry.delay = delay;
        }
        retry.backoff = self
            .choice(written, (Code::NonstandardValue, "backoff"), BACKOFFS)
            .unwrap_or(retry.backoff);
        for setting in written.split_last_group().iter().flat_map(|(_, settings)| settings.split())
        {
            match setting
                .raw
                .split_once(['=', ':'])
                .map(|(name, time)| (name.trim(), exact_duration(time)))
            {
                Some(("base", Some(time))) => retry.delay = time,
                Some(("max", Some(time))) => retry.longest_delay = time,
                _ => self.report(
                    Code::NotUnderstood,
                    setting.span,
                    format!("`{}` is not understood, and has no effect", setting.raw),
                    "write `base=1s` or `max=30s`",
                ),
            }
        }
    }

    pub(super) fn metadata(&mut self, section: &Section) -> Metadata {
        let record = self.settings(section, METADATA);
        Metadata {
            story: record.string(Key::Story),
            version: record.string(Key::Version),
            dependencies: reference::dependencies(&record).map(reference::step).collect(),
            breaking_changes: record
                .list(Key::BreakingChanges)
                .iter()
                .map(|it| it.text().value)
                .collect(),
            author: record.string(Key::Author),
            created_at: record.string(Key::CreatedAt),
            updated_at: record.string(Key::UpdatedAt),
        }
    }
}
