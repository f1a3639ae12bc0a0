//! From usage to a cost.

use aios_plugin_api::Charge;
use aios_spec::Config;
use aios_spec::config::Price;

use crate::wire::Usage;

pub fn of(config: &Config, provider: &str, name: &str) -> Option<Price> {
    [name, "*"].iter().find_map(|name| config.prices.get(&format!("{provider}/{name}"))).copied()
}

pub fn missing(model: &str) -> String {
    format!(
        "{model} has no price, so a budget cannot be kept; under [prices] in aios.toml, add \
         `\"{model}\" = {{ input = USD, output = USD }}`, for a million tokens each"
    )
}

/// The provider's own figure comes first.
pub fn charge(price: Option<Price>, usage: Usage, was_answered: bool) -> Charge {
    let by_price = |Price { input, output, cached_input, cache_write }| {
        if input == 0.0 && output == 0.0 {
            return Some(0.0);
        }
        let tokens = usage.tokens?;
        let fresh = tokens.input.saturating_sub(usage.cached.saturating_add(usage.cache_written));
        let parts = [
            (fresh, input),
            (usage.cached, cached_input.unwrap_or(input)),
            (usage.cache_written, cache_write.unwrap_or(input)),
            (tokens.output, output),
        ];
        Some(parts.iter().map(|(count, price)| *count as f64 * price).sum::<f64>() / 1e6)
    };
    let cost_usd = usage.cost_usd.or_else(|| price.and_then(by_price));
    Charge { tokens: usage.tokens, cost_usd, was_answered }
}
