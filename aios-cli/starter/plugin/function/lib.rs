use aios_plugin::Result;
use serde::{Deserialize, Serialize};

#[derive(Deserialize)]
struct Inputs {
    text: String,
}

#[derive(Serialize)]
struct Outputs {
    loud: String,
}

fn run(inputs: Inputs) -> Result<Outputs> {
    Ok(Outputs { loud: inputs.text.to_uppercase() })
}

aios_plugin::function!(run);
