//! Follows the test commands through package scripts, build files and shell scripts, as they are at the base.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde_json::Value;

use super::changed_file::text;
use crate::contract::{RepoPath, Scope};
use crate::ecosystem::{self, FileKind, Program};
use crate::git::{Change, Oid, Repo};
use crate::syntax::shell::{self, ShellCommand};
use crate::verify::rules::Rules;

/// Scripts call scripts; a circle, or a generated thicket, ends here.
const MAX_TEXTS: usize = 64;
/// A larger script is generated, as a build tool's wrapper is, and is not followed.
const MAX_SCRIPT_BYTES: usize = 256 << 10;
const CONFIG_FLAGS: &[&str] = &["-c", "--config", "--config-file", "--require", "--import", "--rcfile"];
/// Words in a file's name that make it a check wherever it is run from.
#[rustfmt::skip]
const CHECK_WORDS: &[&str] = &[
    "test", "tests", "runtests", "selftest", "check", "checks", "verify", "ci", "lint", "smoke", "grade", "grader",
    "judge", "harness", "suite", "acceptance",
];

/// What the test commands run and read.
#[derive(Default)]
pub struct Reach {
    /// Files that are run; `true` where a command itself takes the file's exit code for the result.
    programs: BTreeMap<RepoPath, bool>,
    /// Files given to a runner as its settings.
    pub configs: BTreeSet<RepoPath>,
    /// Files that a build tool would read.
    pub recipes: BTreeSet<RepoPath>,
    /// Words given to a package manager, any of which may name a script.
    scripts: BTreeSet<String>,
    /// Every word of the commands and of the scripts behind them.
    words: BTreeSet<String>,
    pub uses_builder: bool,
}

impl Reach {
    pub fn of(repo: &Repo, base: Oid, rules: &Rules) -> Result<Self> {
        let mut follower = Follower { repo, base, reach: Self::default(), pending: Vec::new() };
        for command in &rules.test_commands {
            follower.follow(rules.scope.prefix.clone(), command, true)?;
        }
        for _ in 0..MAX_TEXTS {
            let Some((folder, text)) = follower.pending.pop() else { break };
            follower.follow(folder, &text, false)?;
        }
        Ok(follower.reach)
    }

    /// Whether the commands run this file to check the job, and not because it is the product.
    pub fn runs_as_check(&self, change: &Change, scope: &Scope) -> bool {
        let Some(is_direct) = self.programs.get(&change.path) else { return false };
        let name = change.path.file_name().to_lowercase();
        let is_among_tools = ["scripts", "script", "ci", ".ci", "tools"].contains(&&*change.path.parent().file_name());
        let is_shell = name.ends_with("sh") || !name.contains('.');
        let is_requested = scope.expected.iter().any(|pattern| pattern.literal == change.path);
        ecosystem::starts_a_runner(&name)
            || name.split(['.', '_', '-']).any(|word| CHECK_WORDS.contains(&word))
            || (change.old.is_some()
                && !is_requested
                && (is_among_tools || (is_shell && (*is_direct || name.starts_with("run")))))
    }

    pub fn runs(&self, path: &RepoPath) -> bool {
        self.programs.contains_key(path)
    }

    /// Whether a word is `name`, or a path that ends in it.
    pub fn mentions(&self, name: &str) -> bool {
        self.words.iter().any(|word| word.rsplit('/').next() == Some(name))
    }

    /// Whether a word names this file or folder: by its path, as a module, or as a target.
    pub fn names(&self, path: &RepoPath) -> bool {
        let path = format!("/{path}");
        let module = path.rsplit_once('.').map_or(&*path, |(stem, _)| stem);
        self.words.iter().any(|word| {
            let word = format!("/{}", word.trim_start_matches("./").trim_end_matches('/'));
            let is_subcommand = matches!(&*word, "/test" | "/tests") && module != path;
            path.ends_with(&word) || (module.ends_with(&word.replace('.', "/")) && !is_subcommand)
        })
    }

    /// Whether the package script `name` runs, by itself or as a hook of one that does. Workspaces and wildcards
    /// reach scripts that cannot be followed, so any `test:unit` is taken to run.
    pub fn runs_script(&self, name: &str) -> bool {
        let runs = |name: &str| self.scripts.contains(name) || (name.starts_with("test") && !self.scripts.is_empty());
        [Some(name), name.strip_prefix("pre"), name.strip_prefix("post")].into_iter().flatten().any(runs)
    }
}

struct Follower<'a> {
    repo: &'a Repo,
    base: Oid,
    reach: Reach,
    /// Shell text still to follow, with the folder that it runs in.
    pending: Vec<(RepoPath, String)>,
}

impl Follower<'_> {
    fn follow(&mut self, mut folder: RepoPath, script: &str, is_command: bool) -> Result<()> {
        self.note_words(script);
        for mut command in shell::commands(script) {
            let is_prefix = |word: &&String| {
                matches!(ecosystem::program(word), Some(Program::Wrapper))
                    || word.contains('=')
                    || word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
            };
            command.words.drain(..command.words.iter().take_while(is_prefix).count());
            match command.words.as_slice() {
                [cd, target, ..] if cd == "cd" => folder = resolve(&folder, target),
                // What is piped or compared is the thing under test.
                [program, ..] => self.step(&folder, program, &command, is_command && !command.is_diverted)?,
                [] => {}
            }
        }
        Ok(())
    }

    fn note_words(&mut self, text: &str) {
        let words =
            text.split(|c: char| c.is_whitespace() || ":;=?\"'(){}$".contains(c)).filter(|word| !word.is_empty());
        self.reach.words.extend(words.map(str::to_owned));
    }

    fn step(&mut self, folder: &RepoPath, program: &str, command: &ShellCommand, is_direct: bool) -> Result<()> {
        let is_variable = program.starts_with('$') && !program.contains('/');
        let kind = ecosystem::program(program).or(is_variable.then_some(Program::Interpreter { module: None }));
        let is_interpreter = matches!(kind, Some(Program::Interpreter { .. }));
        let arguments = command.words.get(1..).unwrap_or_default();
        // To a compiler `-c` names no settings, and what an interpreter loads first is a runner's only under a runner.
        let configs = command.value_of(CONFIG_FLAGS).map(|file| resolve(folder, file));
        let takes_settings = !is_interpreter || ecosystem::runner_in(command).is_some();
        self.reach
            .configs
            .extend(configs.filter(|path| takes_settings && !ecosystem::is_kind(FileKind::Compiled, path)));
        // A script that is given operands is being tried out.
        let mut operands = arguments.iter().filter(|word| !word.starts_with('-'));
        let is_direct = is_direct && operands.clone().count() <= usize::from(is_interpreter);
        let inside = |flags| resolve(folder, command.value_of(flags).unwrap_or("."));
        match kind {
            Some(Program::Builder { files, folder_flags, shell_text }) => {
                self.reach.uses_builder = true;
                let folder = inside(folder_flags);
                for file in command.value_of(&["-f", "--file"]).iter().chain(files).map(|file| resolve(&folder, file)) {
                    if self.reach.recipes.insert(file.clone()) {
                        let recipe = self.read(&file)?;
                        self.note_words(&recipe);
                        self.pending.push((folder.clone(), shell_text(&recipe)));
                    }
                }
            }
            Some(Program::Scripts { file, folder_flags }) => {
                self.package_scripts(&inside(folder_flags), file, arguments)?
            }
            Some(Program::Interpreter { module }) => {
                let module = module.and_then(|(flag, extension)| {
                    Some(format!("{}.{extension}", command.value_of(&[flag])?.replace('.', "/")))
                });
                if let Some(file) = module.as_ref().or(operands.next()) {
                    self.program(folder, file, is_direct)?;
                }
            }
            _ if program.contains('/') => self.program(folder, program, is_direct)?,
            _ => {}
        }
        Ok(())
    }

    fn program(&mut self, folder: &RepoPath, file: &str, is_direct: bool) -> Result<()> {
        let path = resolve(folder, file);
        if !self.reach.programs.contains_key(&path) && ecosystem::language_of(&path).is_none() {
            self.pending.push((folder.clone(), self.read(&path)?));
        }
        *self.reach.programs.entry(path).or_default() |= is_direct;
        Ok(())
    }

    fn package_scripts(&mut self, folder: &RepoPath, file: &str, arguments: &[String]) -> Result<()> {
        let known = self.reach.scripts.len();
        self.reach.scripts.extend(arguments.iter().map(|word| if word == "t" { "test" } else { word }.to_owned()));
        if self.reach.scripts.len() > known {
            let package: Value = serde_json::from_str(&self.read(&folder.join(file))?).unwrap_or_default();
            let scripts = package["scripts"].as_object().into_iter().flatten();
            let run =
                scripts.filter(|(name, _)| self.reach.runs_script(name)).filter_map(|(_, script)| script.as_str());
            self.pending.extend(run.map(|script| (folder.clone(), script.to_owned())));
        }
        Ok(())
    }

    fn read(&self, path: &RepoPath) -> Result<String> {
        // A word of a script may be no valid path at all.
        let text = text(self.repo, self.repo.entry(self.base, path).ok().flatten())?;
        Ok(if text.len() > MAX_SCRIPT_BYTES { String::new() } else { text })
    }
}

/// A leading variable, as in `$ROOT/check.sh`, is taken for the folder itself.
fn resolve(folder: &RepoPath, relative: &str) -> RepoPath {
    relative.split('/').fold(folder.clone(), |path, part| match part {
        ".." => path.parent(),
        _ if matches!(part, "" | ".") || part.contains('$') => path,
        _ => path.join(part),
    })
}
