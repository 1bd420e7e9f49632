//! The sampling options, and those of OpenAI's that cannot be honoured.

use hailort_genai::Request;
use serde_json::{Value, json};

use super::{Field, Result};

/// The limits that OpenAI does not share are checked by the library, under the same names.
pub fn apply(body: &Field, mut request: Request) -> Result<Request> {
    refuse_unsupported(body)?;
    // The newer spelling comes last, so it wins.
    for key in ["max_tokens", "max_completion_tokens"] {
        if let Some(tokens) = body.get(key)?.optional(Field::count)? {
            request = request.max_tokens(tokens);
        }
    }
    if let Some(temperature) = body.get("temperature")?.optional(|t| t.number(0.0..=2.0))? {
        request = request.temperature(temperature);
    }
    if let Some(probability) = body.get("top_p")?.optional(|p| p.number(0.0..=1.0))? {
        request = request.top_p(probability);
    }
    if let Some(tokens) = body.get("top_k")?.optional(Field::count)? {
        request = request.top_k(tokens);
    }
    if let Some(penalty) = repetition_penalty(body)? {
        request = request.repetition_penalty(penalty);
    }
    if let Some(seed) = body.get("seed")?.optional(seed)? {
        // A reused context remembers what to penalize, which would change the reply.
        request = request.seed(seed).fresh();
    }
    if let Some(think) = body.get("reasoning_effort")?.optional(thinking)? {
        request = request.thinking(think);
    }
    let stops = stops(&body.get("stop")?)?;
    Ok(stops.into_iter().fold(request, Request::stop))
}

/// OpenAI's penalty is subtracted, so 0 is off. HailoRT's is a factor, so 1 is off.
fn repetition_penalty(body: &Field) -> Result<Option<f32>> {
    let (openai, own) = (
        body.get("frequency_penalty")?,
        body.get("repetition_penalty")?,
    );
    let frequency = openai.optional(|penalty| penalty.number(-2.0..=2.0))?;
    let repetition = own.optional(|penalty| penalty.number(0.01..=100.0))?;
    if repetition.is_some() && frequency.is_some_and(|penalty| penalty != 0.0) {
        return Err(openai.invalid("the device has one penalty. Set this or repetition_penalty"));
    }
    Ok(repetition.or(frequency.map(|penalty| 1.0 + penalty / 4.0)))
}

/// The device's seed has 32 bits, and the highest of those numbers means a random one.
fn seed(field: &Field) -> Result<u32> {
    let signed = field.value.as_i64().map(i128::from);
    let seed = signed.or(field.value.as_u64().map(i128::from));
    let seed = seed.ok_or_else(|| field.expected("a 64-bit integer"))?;
    Ok(seed.rem_euclid(u32::MAX.into()) as u32)
}

fn thinking(effort: &Field) -> Result<bool> {
    match effort.text()? {
        "none" => Ok(false),
        "minimal" | "low" | "medium" | "high" | "xhigh" | "max" => Ok(true),
        _ => Err(effort.expected("none, minimal, low, medium, high, xhigh or max")),
    }
}

fn stops<'a>(field: &Field<'a>) -> Result<Vec<&'a str>> {
    match field.value {
        Value::String(stop) => Ok(vec![stop]),
        Value::Null | Value::Array(_) => field.each(Field::text),
        _ => Err(field.expected("a string or a list of strings")),
    }
}

/// Refuses what would be silently wrong to ignore, unless it has the value that asks for nothing.
fn refuse_unsupported(body: &Field) -> Result<()> {
    const NO_LOGPROBS: &str = "the device gives no probabilities";
    const TEXT_ONLY: &str = "the models write only text";
    for (key, neutral, reason) in [
        ("n", json!(1), "each request gets one choice"),
        (
            "presence_penalty",
            json!(0),
            "the device's one penalty is set by frequency_penalty",
        ),
        ("logit_bias", json!({}), "the device cannot bias tokens"),
        ("logprobs", json!(false), NO_LOGPROBS),
        ("top_logprobs", json!(0), NO_LOGPROBS),
        (
            "response_format",
            json!({"type": "text"}),
            "the device cannot hold a model to a format, so ask for it in the prompt",
        ),
        ("modalities", json!(["text"]), TEXT_ONLY),
        ("audio", json!(null), TEXT_ONLY),
        ("functions", json!([]), "tools has taken its place"),
        (
            "function_call",
            json!("none"),
            "tool_choice has taken its place",
        ),
        (
            "web_search_options",
            json!(null),
            "this server fetches nothing",
        ),
    ] {
        let field = body.get(key)?;
        let same_number = neutral.is_number() && field.value.as_f64() == neutral.as_f64();
        if !(field.value.is_null() || *field.value == neutral || same_number) {
            let remedy = format!("Leave it out, or set it to {neutral}");
            return Err(field.unsupported(format!("{reason}. {remedy}")));
        }
    }
    Ok(())
}
