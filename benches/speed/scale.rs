//! Jobs with much of something, at a large size and at ten times that.

use std::time::Duration;

use serde_json::json;

use crate::measure::*;
use crate::support::*;

pub fn node_modules() {
    heading(&["Files in `node_modules`", "First job", "Later, MCP", "Later, CLI"]);
    for count in [50_000, 500_000] {
        let world = World::new();
        let project = world.project(&[fixtures::NPM, &[(".gitignore", "node_modules\n")]].concat());
        write_files(&project, count, |package, file| format!("node_modules/package-{package}/{file}.js"));
        world.model().script("", [fixtures::fix("calc.js")]);
        settle(&project);
        let mcp = project.mcp();
        let first = job_by_mcp(&mcp);
        settle(&project);
        let later = [(0..3).map(|_| job_by_mcp(&mcp)).collect(), (0..3).map(|_| job_by_cli(&project)).collect()];
        row(&count.to_string(), [first].into_iter().chain(later.map(median)).map(shown));
    }
}

pub fn change() {
    heading(&["Files changed", "Job, MCP", "Job, CLI", "`apply`"]);
    for count in [5_000, 50_000] {
        let world = World::new();
        let project = world.project(fixtures::MAKE);
        write_files(&project, count, |folder, file| format!("src/{folder}/{file}.js"));
        project.commit("Add sources");
        let rewrite = |word: &str| shell(&format!("find src -name '*.js' -exec sed -i s/File/{word}/ {{}} +"));
        for word in ["first", "second"] {
            world.model().script(word, [fixtures::fix("calc.sh"), rewrite(word)]);
        }
        project.bridge(&["init", "--check"]).output();
        settle(&project);

        let mcp = project.mcp();
        let by_mcp = time(|| drop(ok(mcp.execute(json!({"objective": "Write first"})).json)));
        project.bridge(&["init", "--check"]).output();
        settle(&project);
        let mut receipt = json!(null);
        let by_cli = time(|| receipt = ok(project.run(json!({"objective": "Write second"}))));
        assert_eq!(receipt["changed_files"].as_array().unwrap().len(), count + 1);
        settle(&project);
        let apply = time(|| drop(project.bridge(&["apply", receipt["job_id"].as_str().unwrap()]).output().success()));
        row(&count.to_string(), [by_mcp, by_cli, apply].map(shown));
    }
}

pub fn output() {
    heading(&["Test output", "Job, MCP", "Job, CLI", "Supervisor's peak memory"]);
    for megabytes in [500, 5000] {
        let world = World::new();
        let project = world.project(fixtures::MAKE);
        let line = "DEBUG 12:00:00 the connection pool has 4 idle connections and 12 in use";
        project.configure(json!({"test_commands": [format!("head -c {megabytes}000000 <(yes '{line}'); make check")]}));
        world.model().script("", [fixtures::fix("calc.sh")]);
        let mcp = project.mcp();
        let (times, peak) = with_peak_memory(&world, || [job_by_mcp(&mcp), job_by_cli(&project)]);
        row(&format!("{megabytes} MB"), times.map(shown).into_iter().chain([format!("{peak:.0} MiB")]));
    }
}

/// The highest resident size that any supervisor reached during `work`, as the kernel recorded it.
fn with_peak_memory<T: Send>(world: &World, work: impl FnOnce() -> T + Send) -> (T, f64) {
    let mut peak = 0.0_f64;
    std::thread::scope(|threads| {
        let work = threads.spawn(work);
        while !work.is_finished() {
            let supervisors = world.processes().into_iter().filter(|(_, command)| command.contains(" supervise"));
            peak = supervisors.filter_map(|(pid, _)| memory(pid, "VmHWM")).fold(peak, f64::max);
            std::thread::sleep(Duration::from_millis(20));
        }
        (work.join().unwrap(), peak)
    })
}

pub fn consults() {
    heading(&["Consults at once", "MCP", "CLI `fanout`"]);
    for count in [1, 16, 160] {
        let world = World::new();
        let project = world.project(fixtures::MAKE);
        project.bridge(&["models"]).output().success();
        let mcp = project.mcp();
        let by_mcp = median_of(3, || {
            let calls: Vec<_> = (0..count).map(|_| mcp.start("consult", json!({"task": task()}))).collect();
            calls.into_iter().for_each(|call| drop(ok(call.wait().json)));
        });
        let lines: String =
            (0..count).map(|n| format!("{}\n", json!({"label": n.to_string(), "prompt": "Explain"}))).collect();
        let file = world.write("questions.jsonl", lines);
        let by_cli = median_of(3, || drop(project.bridge(&["fanout", "-p", "16"]).arg(&file).output().success()));
        row(&count.to_string(), [by_mcp, by_cli].map(shown));
    }
}
