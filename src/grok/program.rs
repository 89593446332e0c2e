//! Finding the Grok CLI.

use std::ffi::OsString;
use std::path::PathBuf;

use crate::contract::{Refusal, RefusalCode};
use crate::process::find_program;
use crate::settings::Settings;

#[derive(Clone, Debug)]
pub struct GrokProgram {
    pub path: PathBuf,
    /// The words that go before it.
    pub wrap: Vec<String>,
}

impl GrokProgram {
    /// The executable to start, and the arguments that come before Grok's own.
    pub(super) fn words(&self) -> (OsString, Vec<OsString>) {
        let mut words: Vec<OsString> = self.wrap.iter().map(OsString::from).collect();
        words.push(self.path.clone().into());
        (words.remove(0), words)
    }
}

/// Takes the `bin` setting, else `PATH`, else the folder of Grok's installer, which a desktop host's `PATH` may lack.
pub fn locate(settings: &Settings) -> Result<GrokProgram, Refusal> {
    let installed = || find_program(super::config::home_path()?.join("bin/grok"));
    let path = match &settings.bin {
        Some(bin) => find_program(bin).ok_or_else(|| format!("the `bin` setting, {}, is no program", bin.display())),
        None => find_program("grok").or_else(installed).ok_or_else(|| "`grok` is not on PATH".to_owned()),
    };
    let path = path.map_err(|message| {
        let hint = "Install it with `npm install -g @xai-official/grok` and run `grok login`, or set `bin` in \
                    ~/.config/grok-delegate/config.toml.";
        Refusal::new(RefusalCode::GrokNotFound, message, hint)
    })?;
    if let Some(wrapper) = settings.wrap.first().filter(|wrapper| find_program(wrapper).is_none()) {
        let message = format!("the `wrap` setting starts with `{wrapper}`, which is no program");
        return Err(Refusal::new(
            RefusalCode::GrokNotFound,
            message,
            "Mend it in ~/.config/grok-delegate/config.toml.",
        ));
    }
    Ok(GrokProgram { path, wrap: settings.wrap.clone() })
}
