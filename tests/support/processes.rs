//! Finds the processes of one world by their home folders, which lie below its root as no other process's does.

use std::path::Path;
use std::process::{Command, Stdio};

pub fn at_home_in(root: &Path) -> Vec<(u32, String)> {
    let start = format!("HOME={}/", root.display());
    matching(|variable| variable.starts_with(&start))
}

/// `variable` is written as `NAME=value`.
pub fn with_variable(variable: &str) -> Vec<(u32, String)> {
    matching(|other| other == variable)
}

/// Id and command line of each process that has such a variable, apart from this process's own children.
#[cfg(target_os = "linux")]
fn matching(is_wanted: impl Fn(&str) -> bool) -> Vec<(u32, String)> {
    let own_child = format!("\nPPid:\t{}\n", std::process::id());
    let describe = |pid: u32| {
        let read =
            |file| Some(String::from_utf8_lossy(&std::fs::read(format!("/proc/{pid}/{file}")).ok()?).to_string());
        let belongs = read("environ")?.split('\0').any(&is_wanted) && !read("status")?.contains(&own_child);
        belongs.then_some((pid, read("cmdline")?.replace('\0', " ")))
    };
    let entries = std::fs::read_dir("/proc").unwrap().flatten();
    entries.filter_map(|entry| describe(entry.file_name().to_str()?.parse().ok()?)).collect()
}

#[cfg(not(target_os = "linux"))]
fn matching(is_wanted: impl Fn(&str) -> bool) -> Vec<(u32, String)> {
    let table = Command::new("ps").args(["-axEww", "-o", "pid=,ppid=,command="]).output().unwrap().stdout;
    let describe = |line: &str| {
        let mut words = line.split_whitespace();
        let (pid, parent): (u32, u32) = (words.next()?.parse().ok()?, words.next()?.parse().ok()?);
        let words: Vec<_> = words.collect();
        (parent != std::process::id() && words.iter().any(|word| is_wanted(word))).then(|| (pid, words.join(" ")))
    };
    String::from_utf8_lossy(&table).lines().filter_map(describe).collect()
}

/// A process that has already gone is no error.
pub fn signal(pid: u32, signal: &str) {
    let mut kill = Command::new("sh");
    kill.args(["-c", r#"kill -s "$0" "$1""#, signal, &pid.to_string()]).stderr(Stdio::null()).status().unwrap();
}
