//! Answers that must fit a JSON Schema.

use serde_json::Value;

use crate::contract::{Reason, Refusal};

const SHIPPED: &[(&str, &str)] = &[
    ("answer", include_str!("../../schemas/answers/answer.json")),
    ("verdict", include_str!("../../schemas/answers/verdict.json")),
    ("findings", include_str!("../../schemas/answers/findings.json")),
    ("plan", include_str!("../../schemas/answers/plan.json")),
];

/// Turns a task's `schema` into one that an answer can be checked against.
///
/// It takes a shipped schema's name, a schema, or a schema as text, which is how some hosts send an object.
pub fn resolve_schema(given: &Value) -> Result<Value, Refusal> {
    let refuse = |message: String| {
        Refusal::task_invalid(message, "Give a JSON Schema as an object, or one of answer, verdict, findings, plan.")
    };
    let schema = match given {
        Value::String(text) => {
            let shipped = SHIPPED.iter().find(|(name, _)| name.eq_ignore_ascii_case(text.trim()));
            serde_json::from_str(shipped.map_or(text, |(_, schema)| schema))
                .map_err(|error| refuse(format!("`schema` is neither a known name nor JSON: {error}")))?
        }
        inline => inline.clone(),
    };
    if !schema.is_object() {
        return Err(refuse("`schema` is not an object".into()));
    }
    jsonschema::validator_for(&schema).map_err(|error| refuse(format!("`schema` is no valid JSON Schema: {error}")))?;
    Ok(schema)
}

/// Reads a message as JSON, bare or in a code fence.
pub(super) fn parse(message: &str) -> Result<Value, String> {
    let fenced = || {
        let (_, rest) = message.split_once("```")?;
        let (inside, _) = rest.split_once('\n')?.1.rsplit_once("```")?;
        serde_json::from_str(inside).ok()
    };
    serde_json::from_str(message).or_else(|error| fenced().ok_or_else(|| format!("it is not JSON ({error})")))
}

/// Gives the answer back if it fits, and otherwise says where it does not.
pub(super) fn check(schema: &Value, answer: Value) -> Result<Value, String> {
    let validator = jsonschema::validator_for(schema).map_err(|error| error.to_string())?;
    if validator.is_valid(&answer) {
        return Ok(answer);
    }
    // Masked, since an error would otherwise quote the whole of a long answer.
    let faults =
        validator.iter_errors(&answer).map(|error| format!("{} at \"{}\"", error.masked(), error.instance_path()));
    Err(Reason::list(faults))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_shipped_schema_is_valid_and_demands_its_fields() {
        for (name, _) in SHIPPED {
            let schema = resolve_schema(&json!(name.to_uppercase())).unwrap();
            assert!(check(&schema, json!({})).unwrap_err().contains("is a required property"), "{name}");
        }
    }

    #[test]
    fn a_schema_that_cannot_be_checked_is_refused() {
        for bad in [json!("finding"), json!([]), json!({"type": "strin"}), json!({"$ref": "#/missing"}), json!("7")] {
            assert!(resolve_schema(&bad).is_err(), "{bad}");
        }
        assert_eq!(resolve_schema(&json!(r#"{"type": "array"}"#)), Ok(json!({"type": "array"})));
    }

    #[test]
    fn json_is_read_out_of_a_fence() {
        assert_eq!(parse("Here:\n```json\n{\"code\": \"```\"}\n```\n"), Ok(json!({"code": "```"})));
        assert!(parse("It is fine.").is_err());
    }

    #[test]
    fn a_mismatch_names_its_place() {
        let schema = json!({"properties": {"lines": {"items": {"type": "integer"}}}});
        assert!(check(&schema, json!({"lines": [1, "two"]})).unwrap_err().ends_with("at \"/lines/1\""));
    }
}
