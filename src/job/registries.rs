//! Keeps the user's logins to package registries and git hosts for set-up, which installs with them.
//!
//! The same files often name the registry too, and many tools fail on settings that they cannot read. So where a tool
//! can be pointed at another file, the worker and the tests get a copy without the logins.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::context::Run;
use crate::ecosystem::{self, Redirect, RegistryFile, UserFolders};
use crate::git::UserConfig;
use crate::process::{Access, Launcher, create_private_dir, real_path};
use crate::secrets::{file_holds_login, settings_hold_secret};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Audience {
    Worker,
    Tests,
}

fn known() -> impl Iterator<Item = &'static RegistryFile> {
    ecosystem::user_files().flat_map(|files| files.registries)
}

/// Every such file that the user has.
pub(super) fn files(home: &Path) -> Vec<PathBuf> {
    let user = UserFolders::new(home);
    known().flat_map(|file| file.paths(&user)).collect()
}

impl Run {
    /// Takes the logins from a launcher for set-up. A file that `readable_paths` names is left as it is.
    pub(super) fn without_logins(&self, launcher: &Launcher, audience: Audience) -> Result<Launcher> {
        let mut launcher = launcher.clone();
        if !launcher.is_confined() {
            return Ok(launcher);
        }
        let (user, copies) = (UserFolders::new(&self.home.user), self.files.folder.join("settings"));
        let is_asked_for = |path: &Path| self.settings.readable_paths.iter().any(|it| real_path(it) == real_path(path));
        for (number, file) in known().enumerate() {
            let paths = file.paths(&user);
            let is_secret = |path: &&PathBuf| (!file.has_settings || file_holds_login(path)) && !is_asked_for(path);
            let secret: Vec<_> = paths.iter().filter(is_secret).cloned().collect();
            if secret.is_empty() || audience == Audience::Tests && self.has_file_ending(file.needed_by_tests_with) {
                continue;
            }
            let redirection = redirect(file, &paths[0], &copies.join(number.to_string()), &launcher)?;
            launcher = launcher.with_access(Access::Hidden, secret).with_env(redirection);
        }
        let git = UserConfig::load(&self.home.user);
        let secret: Vec<_> = git.files.iter().filter(|it| file_holds_login(it) && !is_asked_for(it)).cloned().collect();
        if !secret.is_empty() {
            create_private_dir(&copies)?;
            let copy = copies.join("gitconfig");
            git.copy_to(&copy, |name, value| !settings_hold_secret(&format!("{name} = {value}")))?;
            launcher = launcher.with_access(Access::Hidden, secret).with_env([("GIT_CONFIG_GLOBAL", copy)]);
        }
        Ok(launcher.with_access(Access::Read, [copies]))
    }

    fn has_file_ending(&self, endings: &[&str]) -> bool {
        let folders = self.spec.checkout.iter().map(|checkout| &checkout.top).chain([&self.spec.root]);
        let mut names = folders.flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.file_name());
        names.any(|name| endings.iter().any(|ending| name.as_encoded_bytes().ends_with(ending.as_bytes())))
    }
}

/// Puts a copy of `original` without its logins in `folder`, and gives the variable that leads its tool there.
fn redirect(
    file: &RegistryFile,
    original: &Path,
    folder: &Path,
    launcher: &Launcher,
) -> Result<Option<(&'static str, OsString)>> {
    let copy = folder.join(original.file_name().unwrap_or_default());
    let variable = match file.redirect {
        Redirect::Impossible => return Ok(None),
        Redirect::File(name) => (name, copy.clone().into()),
        Redirect::Folder(name) => (name, folder.into()),
        Redirect::Argument(name, option) => {
            let mut arguments = launcher.variables().get(&OsString::from(name)).cloned().unwrap_or_default();
            arguments.push(format!(" {option} {}", copy.display()));
            (name, arguments)
        }
    };
    create_private_dir(folder)?;
    let settings = if file.has_settings { fs::read(original)? } else { Vec::new() };
    fs::write(&copy, without_logins(&String::from_utf8_lossy(&settings)))?;
    #[cfg(unix)]
    if matches!(file.redirect, Redirect::Folder(_)) {
        for entry in original.parent().into_iter().flat_map(fs::read_dir).flatten().flatten() {
            // This fails for the copy, and for a link that an earlier round made.
            let _ = std::os::unix::fs::symlink(entry.path(), folder.join(entry.file_name()));
        }
    }
    Ok(Some(variable))
}

/// An address loses only its login. Without it, the tool would install from a public registry instead.
fn without_logins(settings: &str) -> String {
    static LOGIN_IN_ADDRESS: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"://[^/\s]*@").ok());
    let settings = LOGIN_IN_ADDRESS.as_ref().map(|login| login.replace_all(settings, "://")).unwrap_or_default();
    let (mut kept, mut previous) = (String::new(), "");
    for line in settings.split_inclusive('\n') {
        // The name of a login may stand on the line before its value.
        if !settings_hold_secret(line) && !settings_hold_secret(&format!("{previous}{line}")) {
            kept.push_str(line);
            previous = line;
        }
    }
    // A secret may span lines, as a private key does.
    if settings_hold_secret(&kept) || settings.contains("PRIVATE KEY") { String::new() } else { kept }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_that_only_speak_of_logins_hold_none() {
        for settings in [
            "[registry]\nglobal-credential-providers = [\"cargo:token\"]\n",
            "[registries.own]\ncredential-provider = \"cargo:token\"\nindex = \"ssh://git@r.test/index\"\n",
            "always-auth=true\ninit-author-name=Someone\n",
            "[global]\nkeyring-provider = subprocess\n",
            "BUNDLE_WITHOUT: \"development:test\"\nBUNDLE_MIRROR__HTTPS://RUBYGEMS__ORG/: \"https://r.test\"\n",
            "<add key=\"own\" value=\"https://r.test\" /><add key=\"ClearTextPassword\" value=\"%TOKEN%\" />",
            "credentials { password findProperty(\"repoPassword\") }\n",
            "# https://forum.test/t/a-long-topic/123\n{username,<<\"me\">>}.\n",
        ] {
            assert!(!settings_hold_secret(settings), "{settings}");
        }
    }

    #[test]
    fn every_file_of_settings_gives_up_its_login_in_its_own_format() {
        let formats: &[(&str, &[&str])] = &[
            ("npmrc pnpm/rc", &["//r.test/:_authToken=made-up", "_auth=bWU6bWFkZQ=="]),
            (
                ".yarnrc.yml",
                &["npmAuthToken: made-up", "npmAuthIdent: \"me:made-up\"", "\"//r.test/:_authToken\" \"made\""],
            ),
            (".bunfig.toml", &["[install.scopes]\nown = { url = \"https://r.test\", token = \"made-up\" }"]),
            (
                "pip.conf uv.toml go/env",
                &["index-url = https://me:made-up@r.test/simple", "url = https://made-up:@r.test"],
            ),
            (".condarc", &["channels:\n  - https://conda.r.test/t/ma-de-up-1/own\n"]),
            ("auth.toml", &["[http-basic.own]\npassword = \"made-up\"", "[pypi-token]\nown = \"made-up\""]),
            ("config.toml conf.d/*", &["[registries.own]\ntoken = \"made-up\"", "[env]\nDB_PASSWORD = \"made-up\""]),
            ("settings.xml", &["<password>made-up</password>", "<name>Private-Token</name>\n<value>made-up</value>"]),
            ("gradle.properties", &["ownPassword=made-up"]),
            (
                "init.d/*",
                &["credentials { username 'me'; password 'made-up' }", "url = uri(u); password = \"made-up\""],
            ),
            ("NuGet.Config", &["<add key=\"ClearTextPassword\" value=\"made-up\" />"]),
            (
                ".bundle/config",
                &[
                    "BUNDLE_GEMS__R__TEST: \"me:made-up\"",
                    "BUNDLE_GEM__OWN__IO: \"made-up\"",
                    "BUNDLE_HTTPS://GEMS__R__TEST/OWN/: \"me:made-up\"",
                ],
            ),
            (".gemrc", &[":sources:\n- https://me:made-up@r.test/"]),
            (
                "hex.config",
                &["{api_key,<<\"made-up\">>}.", "{'$repos',#{<<\"own\">> => #{auth_key => <<\"made-up\">>}}}."],
            ),
            (".cabal/config", &["username: me\npassword: made-up"]),
        ];
        for login in formats.iter().flat_map(|(_, logins)| *logins) {
            assert!(settings_hold_secret(login) && !without_logins(login).contains("made"), "{login}");
        }
        let endings: Vec<_> = formats.iter().flat_map(|(endings, _)| endings.split(' ')).collect();
        for file in known().filter(|file| file.has_settings) {
            let has_sample = file.places.iter().any(|place| endings.iter().any(|ending| place.ends_with(ending)));
            assert!(has_sample, "no sample for {:?}", file.places);
        }
    }

    #[test]
    fn a_copy_keeps_the_registry_and_loses_the_login() {
        for (settings, copy) in [
            ("registry=https://r.test/\r\n//r.test/:_authToken=made-up-1\r\n", "registry=https://r.test/\r\n"),
            (
                "[global]\nindex-url = https://me:made-up-2@r.test/simple\n",
                "[global]\nindex-url = https://r.test/simple\n",
            ),
            ("<server>\n<password>made-up-3</password>\n</server>\n", "<server>\n</server>\n"),
            ("<name>Private-Token</name>\n<value>made-up-4</value>\n</a>", "<name>Private-Token</name>\n</a>"),
            ("---\nBUNDLE_GEMS__R__TEST: \"me:made-up\"\nBUNDLE_JOBS: \"4\"\n", "---\nBUNDLE_JOBS: \"4\"\n"),
            ("//r.test/:_authToken=${NPM_TOKEN}\n", "//r.test/:_authToken=${NPM_TOKEN}\n"),
        ] {
            assert_eq!(without_logins(settings), copy);
        }
    }
}
