//! What a job may spend. The task outranks the project file, then come the user's settings, then the preset.

use std::num::{NonZeroU32, NonZeroU64};

use serde::{Deserialize, Serialize};

use super::Settings;
use crate::contract::{Effort, Preset, ProjectFile, Task, Warning, WarningCode, limits};

const TEST_TIMEOUT_SECONDS: u64 = 1800;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BudgetSource {
    Task,
    Project,
    User,
    Preset,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sourced<T> {
    pub value: T,
    pub from: BudgetSource,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Budget {
    /// `None` leaves the choice to Grok.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<Sourced<String>>,
    /// A preset's effort may fall to what the model offers; any other must be applied as it is.
    pub reasoning_effort: Sourced<Effort>,
    pub max_turns: Sourced<u32>,
    pub timeout_seconds: Sourced<u64>,
    pub repair_rounds: Sourced<u8>,
    pub test_timeout_seconds: u64,
}

impl Budget {
    /// Gives the budget, and a warning if `max_turns_cap` has lowered its turns.
    pub fn resolve(task: &Task, project: &ProjectFile, user: &Settings) -> (Self, Option<Warning>) {
        let (effort, turns, seconds, rounds) = match project.preset {
            Preset::Off | Preset::Cheap => (Effort::Low, 12, 1800, 1),
            Preset::Standard => (Effort::High, 24, 2400, 2),
            Preset::Max => (Effort::Xhigh, 40, 3600, 3),
        };
        let capped = |seconds: NonZeroU64| seconds.get().min(limits::SECONDS);
        let asked_turns = [task.max_turns, project.max_turns, user.max_turns].map(|turns| turns.map(NonZeroU32::get));
        let asked_seconds = [task.timeout_seconds, project.timeout_seconds, None].map(|seconds| seconds.map(capped));
        let mut budget = Self {
            model: first([&task.model, &project.model, &user.model].map(Clone::clone)),
            reasoning_effort: first_or(
                [task.reasoning_effort, project.reasoning_effort, user.reasoning_effort],
                effort,
            ),
            max_turns: first_or(asked_turns, turns),
            timeout_seconds: first_or(asked_seconds, seconds),
            repair_rounds: first_or([None, project.repair_rounds, None], rounds),
            test_timeout_seconds: project.test_timeout_seconds.map_or(TEST_TIMEOUT_SECONDS, capped),
        };
        let (asked, cap) = (budget.max_turns.value, user.max_turns_cap.get());
        budget.max_turns.value = asked.min(cap);
        let clamped = || Warning::new(WarningCode::TurnsClamped, format!("{asked} turns cut to max_turns_cap, {cap}"));
        (budget, (asked > cap).then(clamped))
    }
}

fn first<T>(ranked: [Option<T>; 3]) -> Option<Sourced<T>> {
    let sources = [BudgetSource::Task, BudgetSource::Project, BudgetSource::User];
    ranked.into_iter().zip(sources).find_map(|(value, from)| Some(Sourced { value: value?, from }))
}

fn first_or<T>(ranked: [Option<T>; 3], preset: T) -> Sourced<T> {
    first(ranked).unwrap_or(Sourced { value: preset, from: BudgetSource::Preset })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_value_comes_from_the_highest_source_that_has_it() {
        let task = Task { max_turns: NonZeroU32::new(500), ..Task::default() };
        let project = ProjectFile { model: Some("p".into()), max_turns: NonZeroU32::new(5), ..ProjectFile::default() };
        let user = Settings { model: Some("u".into()), reasoning_effort: Some(Effort::Low), ..Settings::default() };
        let (budget, warning) = Budget::resolve(&task, &project, &user);
        assert_eq!(budget.max_turns, Sourced { value: 60, from: BudgetSource::Task });
        assert_eq!(warning.unwrap().code, WarningCode::TurnsClamped);
        assert_eq!(budget.model, Some(Sourced { value: "p".into(), from: BudgetSource::Project }));
        assert_eq!(budget.reasoning_effort, Sourced { value: Effort::Low, from: BudgetSource::User });
        assert_eq!(budget.timeout_seconds, Sourced { value: 2400, from: BudgetSource::Preset });
    }
}
