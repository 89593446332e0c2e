//! What is installed, granted and spent.

use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use super::Bridge;
use crate::contract::Refusal;
use crate::grok::Probe;
use crate::job;
use crate::process::Confinement;
use crate::settings::Sandbox;
use crate::setup::Updater;

impl Bridge {
    /// Never fails: a fault becomes part of the report.
    pub fn status(&self, updater: &Updater) -> Value {
        updater.check_in_background();
        let confinement = match self.settings.sandbox {
            Sandbox::Off => Ok("off"),
            _ => Confinement::require_available().map(|_| "workspace"),
        };
        let mut status = json!({
            "version": env!("CARGO_PKG_VERSION"),
            "grok": or_error(self.models().map_err(Refusal::from)),
            "confinement": or_error(confinement),
            "roots": self.roots,
            "project": or_error(self.project(None, None).map_err(Refusal::from)),
            "update": updater.state(),
        });
        if let Some(budget) = status["project"].as_object_mut().and_then(|project| project.shift_remove("budget")) {
            status["budget"] = budget;
        }
        status
    }

    /// Grok's version, login and models. It spends nothing.
    pub fn models(&self) -> Result<Probe> {
        job::probe(&self.settings)
    }

    pub fn economy(&self, root: Option<&Path>) -> Result<Value> {
        let mut report = serde_json::to_value(self.store.totals(&self.root(root)?)?)?;
        report["economy"] = self.settings.economy.into();
        report["result_limit_bytes"] = self.settings.result_bytes().into();
        Ok(report)
    }
}

fn or_error(result: Result<impl serde::Serialize, Refusal>) -> Value {
    result.map_or_else(|refusal| json!({"error": refusal}), |value| json!(value))
}
