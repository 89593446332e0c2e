//! The worker's variables: those of the tests, without any that could show the model a secret.

use std::ffi::{OsStr, OsString};

use url::Url;

use crate::process::Launcher;
use crate::secrets::is_secret_variable;

const GIT_COUNT: &str = "GIT_CONFIG_COUNT";
const GIT_KEY: &str = "GIT_CONFIG_KEY_";
const GIT_VALUE: &str = "GIT_CONFIG_VALUE_";
const GIT_PARAMETERS: &str = "GIT_CONFIG_PARAMETERS";

pub(super) fn without_secrets(launcher: Launcher, pass_env: &[String]) -> Launcher {
    let is_secret = |name: &str, value: &str| {
        !pass_env.iter().any(|passed| passed.eq_ignore_ascii_case(name)) && is_secret_variable(name, value)
    };
    let mut replacements = Vec::from_iter(git_parameters(&launcher, is_secret));
    let mut withheld = Vec::new();
    for (name, value) in launcher.variables() {
        let (name, value) = (name.to_string_lossy().into_owned(), value.to_string_lossy());
        if [GIT_COUNT, GIT_KEY, GIT_VALUE].iter().any(|start| name.starts_with(start)) {
            withheld.push(name);
        } else if is_secret(&name, &value) {
            match without_login(&name, &value).filter(|address| !is_secret(&name, address)) {
                Some(address) => replacements.push((name.into(), address)),
                None => withheld.push(name),
            }
        }
    }
    launcher.withholding(withheld).with_env(replacements)
}

/// A registry's address stays, or the worker's installs would go to a public one. Grok itself needs a proxy's login.
fn without_login(name: &str, value: &str) -> Option<String> {
    let is_proxy = name.to_ascii_uppercase().ends_with("_PROXY");
    let mut address = Url::parse(value).ok().filter(|address| address.scheme().starts_with("http") && !is_proxy)?;
    address.set_password(None).and(address.set_username("")).ok()?;
    Some(address.into())
}

/// Git's numbered settings as one variable, without the secret ones.
///
/// Every git command fails if one of the numbered variables is missing, and Grok may drop any name with `KEY` in it.
fn git_parameters(launcher: &Launcher, is_secret: impl Fn(&str, &str) -> bool) -> Option<(OsString, String)> {
    let variable = |name: &str| launcher.variables().get(OsStr::new(name)).map(|value| value.to_string_lossy());
    let quoted = |text: &str| format!("'{}'", text.replace('\'', r"'\''"));
    let settings = (0..variable(GIT_COUNT)?.parse().ok()?).map_while(|index: usize| {
        let name = format!("{GIT_VALUE}{index}");
        let (key, value) = (variable(&format!("{GIT_KEY}{index}"))?, variable(&name)?);
        Some((!is_secret(&name, &format!("{key} = {value}"))).then(|| format!("{}={}", quoted(&key), quoted(&value))))
    });
    let inherited = variable(GIT_PARAMETERS).filter(|value| !is_secret(GIT_PARAMETERS, value));
    Some((GIT_PARAMETERS.into(), settings.flatten().chain(inherited.map(Into::into)).collect::<Vec<_>>().join(" ")))
}
