//! The list of tools, kept under 10,000 bytes since a host may put all of it in its model's context.

use rmcp::model::{JsonObject, MetaObject, Tool, ToolAnnotations};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_json::{Value, json};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use super::arguments;
use crate::contract::{JobKind, TOOL_PREFIX, Task};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, IntoStaticStr, EnumString, VariantArray)]
#[strum(serialize_all = "snake_case", const_into_str, ascii_case_insensitive)]
pub enum ToolName {
    Execute,
    Consult,
    Review,
    Poll,
    Steer,
    Cancel,
    Status,
    Project,
    Economy,
    Update,
    SessionBegin,
    SessionNext,
    SessionEnd,
    Collect,
}

pub fn tools() -> Vec<Tool> {
    ToolName::VARIANTS.iter().map(|name| name.tool()).collect()
}

impl ToolName {
    pub(super) fn find(name: &str) -> Option<Self> {
        name.strip_prefix(TOOL_PREFIX)?.parse().ok()
    }

    fn tool(self) -> Tool {
        let (description, schema) = self.definition();
        let tool = Tool::new(format!("{TOOL_PREFIX}{self}"), description, schema);
        let additive = ToolAnnotations::new().destructive(false);
        match self {
            // Claude Code otherwise shows only its name, and loading it costs the host a turn.
            Self::Execute => {
                tool.annotate(additive).with_meta(MetaObject(object(json!({"anthropic/alwaysLoad": true}))))
            }
            Self::Steer | Self::Cancel => tool.annotate(additive.open_world(false)),
            Self::Project | Self::Update => tool,
            _ => tool.annotate(ToolAnnotations::new().read_only(true)),
        }
    }

    fn definition(self) -> (&'static str, JsonObject) {
        match self {
            Self::Execute => (
                "Hand Grok a coding job. It works on a grok/* branch, never in the checkout; the bridge runs the tests, \
                 checks the scope and sends failures back for repair. Returns a receipt (ok, no_changes, blocked, \
                 failed, or running: then poll) and the diff.",
                start_schema(JobKind::Execute),
            ),
            Self::Consult => {
                ("Ask Grok a read-only question; it can read the project and the web.", start_schema(JobKind::Consult))
            }
            Self::Review => (
                "Get Grok's findings on a job's change, else on the checkout's changes since base_ref (default HEAD).",
                start_schema(JobKind::Review),
            ),
            Self::Poll => (
                "Wait for a job's receipt, or page a part. Several or no ids list jobs.",
                schema::<arguments::PollCall>(),
            ),
            Self::Steer => ("Send a running job a message.", schema::<arguments::SteerCall>()),
            Self::Cancel => ("Stop a job and keep its work.", schema::<arguments::OneJobCall>()),
            Self::Status => ("Grok's login and models, roots, confinement, budget.", schema::<arguments::BareCall>()),
            Self::Project => (
                "Read the project's opt-in, or set the preset that the user chose.",
                schema::<arguments::ProjectCall>(),
            ),
            Self::Economy => ("Grok's tokens and cost, beside bytes returned.", schema::<arguments::EconomyCall>()),
            Self::Update => ("Preview a self-upgrade; with confirm, carry it out.", schema::<arguments::UpdateCall>()),
            Self::SessionBegin => ("Open a guided loop, then call session_next until done.", session_schema()),
            Self::SessionNext => ("The loop's next card: do what it says.", schema::<arguments::SessionCall>()),
            Self::SessionEnd => ("The loop's receipt.", schema::<arguments::SessionCall>()),
            Self::Collect => ("For hooks, not models.", schema::<arguments::CollectCall>()),
        }
    }
}

fn start_schema(kind: JobKind) -> JsonObject {
    // To keep the list small, a field is described only in the first tool that has it.
    let explained = |field: &str| kind.writes() || (field == "schema" && kind == JobKind::Consult);
    let mut task = json!({"type": "object", "properties": task_fields(|field| Task::takes(kind, field), explained)});
    let mut start = Value::from(schema::<arguments::StartCall>());
    if kind == JobKind::Consult {
        task["required"] = json!(["objective"]);
    }
    start["properties"]["task"] = task;
    if kind != JobKind::Review {
        remove(&mut start["properties"], "job_id");
        start["required"] = json!(["task"]);
    }
    if !kind.writes() {
        remove(&mut start["properties"]["wait_seconds"], "description");
    }
    object(start)
}

fn session_schema() -> JsonObject {
    let mut begin = Value::from(schema::<arguments::SessionBeginCall>());
    for (field, schema) in task_fields(|field| field != "objective", |_| false) {
        begin["properties"][field] = schema;
    }
    object(begin)
}

fn task_fields(is_taken: impl Fn(&str) -> bool, is_explained: impl Fn(&str) -> bool) -> JsonObject {
    let mut fields = object(Value::from(schema::<Task>())["properties"].take());
    fields.retain(|field, _| is_taken(field));
    fields.iter_mut().filter(|(field, _)| !is_explained(field)).for_each(|(_, schema)| remove(schema, "description"));
    fields
}

fn schema<T: JsonSchema>() -> JsonObject {
    let mut settings = SchemaSettings::draft07().with_transform(RecursiveTransform(shorten));
    settings.inline_subschemas = true;
    let mut schema = settings.into_generator().into_root_schema_for::<T>().to_value();
    ["$schema", "title"].into_iter().for_each(|key| remove(&mut schema, key));
    let mut schema = object(schema);
    schema.entry("properties").or_insert(json!({}));
    schema
}

/// Drops what hosts ignore, and the nulls: an optional field is simply left out.
fn shorten(schema: &mut schemars::Schema) {
    for key in ["format", "minimum", "maximum", "default", "additionalProperties"] {
        schema.remove(key);
    }
    if let Some(Value::Array(values)) = schema.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    if let Some(kinds) = schema.get_mut("type").filter(|kinds| kinds[1] == "null") {
        *kinds = kinds[0].take();
    }
}

fn remove(schema: &mut Value, key: &str) {
    schema.as_object_mut().map(|fields| fields.shift_remove(key));
}

fn object(value: Value) -> JsonObject {
    if let Value::Object(fields) = value { fields } else { JsonObject::new() }
}
