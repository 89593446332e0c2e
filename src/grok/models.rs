//! Grok's models, and choosing among them.
//!
//! Grok passes over a model or an effort that it does not know without a word, so both are checked against its list.

use serde::Serialize;
use serde_json::Value;

use super::Options;
use super::failure::{Halt, stopped};
use super::update::text;
use crate::contract::{Effort, Reason, ReasonCode, Warning, WarningCode};

/// Its variants, such as `grok-build-plan`, start with the same name.
const USUAL_AGENT: &str = "grok-build";

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Model {
    pub id: String,
    /// Empty for a model that has no such setting.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub efforts: Vec<String>,
    /// The agent that the model insists on, if that is not Grok's usual one.
    #[serde(skip)]
    own_agent: Option<String>,
}

pub(super) struct Catalog {
    pub current: Option<String>,
    pub models: Vec<Model>,
}

pub(super) struct Choice {
    pub model: String,
    pub effort: Option<Effort>,
    pub warning: Option<Warning>,
}

impl Catalog {
    pub fn from_state(state: &Value) -> Self {
        let model = |model: &Value| Model {
            id: text(&model["modelId"]),
            efforts: items(&model["_meta"]["reasoningEfforts"]).map(|effort| text(&effort["value"])).collect(),
            own_agent: model["_meta"]["agentType"]
                .as_str()
                .filter(|name| !name.starts_with(USUAL_AGENT))
                .map(Into::into),
        };
        Self {
            current: state["currentModelId"].as_str().map(str::to_owned),
            models: items(&state["availableModels"]).map(model).collect(),
        }
    }

    pub fn choose(&self, options: &Options) -> Result<Choice, Halt> {
        let wanted = options.model.as_deref().or(self.current.as_deref()).unwrap_or_default().trim();
        let Some(model) = self.models.iter().find(|model| model.id.eq_ignore_ascii_case(wanted)) else {
            let offered = Reason::list(self.models.iter().map(|model| &model.id));
            return Err(stopped(
                ReasonCode::ModelUnknown,
                format!("Grok has no model {wanted:?}; it offers {offered}"),
            ));
        };
        let (asked, effort) = (options.effort, model.nearest(options.effort));
        let mut choice = Choice { model: model.id.clone(), effort, warning: None };
        if effort != Some(asked) {
            let offered =
                if model.efforts.is_empty() { "no choice of effort".into() } else { model.efforts.join(", ") };
            if !options.effort_is_preset {
                let detail = format!("{} has no effort {asked}; it offers {offered}", model.id);
                return Err(stopped(ReasonCode::ModelUnknown, detail));
            }
            let used = effort.map_or("its default", Into::<&str>::into);
            let detail = format!("{} has no effort {asked}, which the preset asks for; {used} was used", model.id);
            choice.warning = Some(Warning::new(WarningCode::EffortAdjusted, detail));
        }
        Ok(choice)
    }

    /// Fails for a model with an agent of its own. Grok then ignores the job's profile, and offers every tool.
    pub fn require_usual_agent(&self, id: &str) -> Result<(), Halt> {
        let Some(agent) = self.models.iter().find(|model| model.id == id).and_then(|model| model.own_agent.as_ref())
        else {
            return Ok(());
        };
        let others = Reason::list(self.models.iter().filter(|model| model.own_agent.is_none()).map(|model| &model.id));
        let advice = if others.is_empty() {
            "Grok offers no other model".into()
        } else {
            format!("set `model` to one of {others}")
        };
        let detail =
            format!("{id} works only with its own agent, {agent}, which takes no turn limit or tool list; {advice}");
        Err(stopped(ReasonCode::ModelUnknown, detail))
    }
}

impl Model {
    /// Of two efforts that are equally near, the cheaper.
    fn nearest(&self, asked: Effort) -> Option<Effort> {
        let offered = self.efforts.iter().filter_map(|name| name.parse::<Effort>().ok());
        offered.min_by_key(|effort| ((*effort as u8).abs_diff(asked as u8), *effort))
    }
}

pub(super) fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nearest_effort_is_the_cheaper_of_two() {
        let model =
            Model { id: "m".into(), efforts: ["high", "deep", "low"].map(String::from).into(), own_agent: None };
        assert_eq!(model.nearest(Effort::Max), Some(Effort::High));
        assert_eq!(model.nearest(Effort::Medium), Some(Effort::Low));
        assert_eq!(Model { efforts: Vec::new(), ..model }.nearest(Effort::Low), None);
    }
}
