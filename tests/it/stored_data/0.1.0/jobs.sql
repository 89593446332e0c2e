PRAGMA journal_mode = WAL;
PRAGMA user_version = 1;
PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE jobs (
    sequence INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    root TEXT NOT NULL,
    kind TEXT NOT NULL,
    status TEXT NOT NULL,
    title TEXT NOT NULL,
    correlation_id TEXT,
    -- The first job of a chain of resumes.
    thread TEXT NOT NULL,
    -- The host conversation that started the job.
    owner TEXT,
    branch TEXT,
    -- JSON: phase, last activity and usage so far.
    progress TEXT NOT NULL DEFAULT '{}',
    created INTEGER NOT NULL,
    active INTEGER NOT NULL,
    ended INTEGER,
    -- When its result was last read. Null means never.
    used INTEGER,
    delivered INTEGER NOT NULL DEFAULT 0,
    returned_bytes INTEGER NOT NULL DEFAULT 0,
    takes_messages INTEGER NOT NULL,
    cancel_requested INTEGER NOT NULL DEFAULT 0,
    kept INTEGER NOT NULL DEFAULT 0,
    applied INTEGER NOT NULL DEFAULT 0
);
INSERT INTO jobs VALUES(1,'n59t0n7p','{world}/project','execute','ok','Fix add',NULL,'n59t0n7p',NULL,'grok/fix-add-n59t','{"usage":{"model":"scripted","effort":"low","turns":2,"tool_calls":1,"tokens":220,"cost_usd":0.002,"seconds":0.1}}',1799079568778,1799079569007,1799079569007,1799079569018,0,0,0,0,0,0);
INSERT INTO jobs VALUES(2,'a1bmw2hr','{world}/project','execute','blocked','Break add',NULL,'a1bmw2hr',NULL,'grok/break-add-a1bm','{"usage":{"model":"scripted","effort":"low","turns":2,"tool_calls":1,"tokens":220,"cost_usd":0.002,"seconds":0.2}}',1799079569055,1799079569295,1799079569295,1799079569306,0,0,0,0,0,0);
INSERT INTO jobs VALUES(3,'jj9571r4','{world}/project','execute','ok','Mend it',NULL,'a1bmw2hr',NULL,'grok/break-add-a1bm','{"usage":{"model":"scripted","effort":"low","turns":2,"tool_calls":1,"tokens":220,"cost_usd":0.002,"seconds":0.2}}',1799079569340,1799079569569,1799079569569,1799079569579,0,0,0,0,0,0);
INSERT INTO jobs VALUES(4,'bpmn6pzv','{world}/project','consult','ok','What does add do?','What does add do? s-acq6a8db','bpmn6pzv','server-x23tgdkj',NULL,'{"usage":{"model":"scripted","effort":"low","turns":1,"tool_calls":0,"tokens":110,"cost_usd":0.001,"seconds":0.2}}',1799079569719,1799079569897,1799079569897,1799079569898,1,278,0,0,0,0);
INSERT INTO jobs VALUES(5,'wv89qfta','{world}/project','execute','running','Write notes',NULL,'wv89qfta',NULL,NULL,'{"phase":"working","activity":"run_terminal_command touch {world}/tmp/reached; sleep 100","waiting_for":"running Execute `touch {world}/tmp/reached; sleep 100`","usage":{"model":"scripted","effort":"low","turns":2,"tool_calls":2,"tokens":220,"cost_usd":0.002,"seconds":0.1}}',1799079569946,1799079570151,NULL,NULL,0,0,1,0,0,0);
INSERT INTO jobs VALUES(6,'eax74wvm','{world}/project','execute','ok','Fix add, with a draft',NULL,'eax74wvm',NULL,'grok/fix-add-with-a-draft-eax7','{"usage":{"model":"scripted","effort":"low","turns":2,"tool_calls":1,"tokens":220,"cost_usd":0.002,"seconds":0.2}}',1799079570234,1799079570514,1799079570514,1799079570526,0,0,0,0,0,0);
CREATE TABLE documents (
    job TEXT NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,
    name TEXT NOT NULL,
    json TEXT NOT NULL,
    PRIMARY KEY (job, name)
);
INSERT INTO documents VALUES('n59t0n7p','spec','{"id":"n59t0n7p","kind":"execute","root":"{world}/project","checkout":{"top":"{world}/project","git_dir":"{world}/project/.git","common_dir":"{world}/project/.git","prefix":[]},"task":{"objective":"Fix add"},"project":{"preset":"cheap","repair_rounds":0,"test_commands":["make check"],"parallel_tests":false,"test_retries":0,"known_failures":[],"untested_paths":[],"setup_commands":["mkdir -p deps && echo built > deps/library"],"protected_paths":["Makefile"]},"budget":{"reasoning_effort":{"value":"low","from":"preset"},"max_turns":{"value":10,"from":"preset"},"timeout_seconds":{"value":1800,"from":"preset"},"repair_rounds":{"value":0,"from":"project"},"test_timeout_seconds":1800},"test_commands":["make check"],"base":null,"thread":"n59t0n7p","reviewed":null,"owner":null,"warnings":[{"code":"TURNS_CLAMPED","detail":"12 turns cut to max_turns_cap, 10"}]}');
INSERT INTO documents VALUES('n59t0n7p','trail','{"lane":"{world}/home/.local/state/grok-delegate/lanes/project-{pool}/1.lane","temp":"{world}/tmp/grok-n59t0n7p","base":"2577ffe4561d7a180425edbee4083f4e4d4c0ac5","base_warnings":[],"branch":"grok/fix-add-n59t","commit":"6edd43e850eedba07d49dddad5aed08f35c8fb91","incomplete":[],"has_worked":true,"sessions":[{"id":"01a2e17f-a5d9-74b0-ab75-7b7b43fe7bd0","directory":"{world}/home/.local/state/grok-delegate/lanes/project-{pool}/1/project"}]}');
INSERT INTO documents VALUES('n59t0n7p','receipt','{"job_id":"n59t0n7p","status":"ok","warnings":[{"code":"TURNS_CLAMPED","detail":"12 turns cut to max_turns_cap, 10"}],"branch":"grok/fix-add-n59t","base":"2577ffe4561d","commit":"6edd43e850ee","worktree_path":"{world}/home/.local/state/grok-delegate/lanes/project-{pool}/1/project","changed_files":["calc.sh"],"diffstat":"1 file, +1 -1","tests":[{"command":"make check","outcome":"passed","seconds":0.0}],"agent_reported":"Fixed.","usage":{"model":"scripted","effort":"low","turns":2,"tool_calls":1,"tokens":220,"cost_usd":0.002,"seconds":0.1},"sandbox":"workspace","next":"grok-delegate apply n59t0n7p"}');
INSERT INTO documents VALUES('a1bmw2hr','spec','{"id":"a1bmw2hr","kind":"execute","root":"{world}/project","checkout":{"top":"{world}/project","git_dir":"{world}/project/.git","common_dir":"{world}/project/.git","prefix":[]},"task":{"objective":"Break add"},"project":{"preset":"cheap","repair_rounds":0,"test_commands":["make check"],"parallel_tests":false,"test_retries":0,"known_failures":[],"untested_paths":[],"setup_commands":["mkdir -p deps && echo built > deps/library"],"protected_paths":["Makefile"]},"budget":{"reasoning_effort":{"value":"low","from":"preset"},"max_turns":{"value":10,"from":"preset"},"timeout_seconds":{"value":1800,"from":"preset"},"repair_rounds":{"value":0,"from":"project"},"test_timeout_seconds":1800},"test_commands":["make check"],"base":null,"thread":"a1bmw2hr","reviewed":null,"owner":null,"warnings":[{"code":"TURNS_CLAMPED","detail":"12 turns cut to max_turns_cap, 10"}]}');
INSERT INTO documents VALUES('a1bmw2hr','trail','{"lane":"{world}/home/.local/state/grok-delegate/lanes/project-{pool}/1.lane","temp":"{world}/tmp/grok-a1bmw2hr","base":"2577ffe4561d7a180425edbee4083f4e4d4c0ac5","base_warnings":[],"branch":"grok/break-add-a1bm","commit":"ab83d4fd2fcbb5425f4445d38c685848d6696b7d","incomplete":[],"has_worked":true,"sessions":[{"id":"01a2e17f-a6e2-7a31-a7f5-52a5e3cba535","directory":"{world}/home/.local/state/grok-delegate/lanes/project-{pool}/1/project"}]}');
INSERT INTO documents VALUES('a1bmw2hr','receipt','{"job_id":"a1bmw2hr","status":"blocked","reasons":[{"code":"TESTS_FAILED","detail":"`make check` exited with 2: it fails at the base too"}],"warnings":[{"code":"TURNS_CLAMPED","detail":"12 turns cut to max_turns_cap, 10"}],"branch":"grok/break-add-a1bm","base":"2577ffe4561d","commit":"ab83d4fd2fcb","worktree_path":"{world}/home/.local/state/grok-delegate/lanes/project-{pool}/1/project","changed_files":["calc.sh"],"diffstat":"1 file, +1 -1","tests":[{"command":"make check","outcome":"failed","exit_code":2,"seconds":0.0,"output":"test \"$(sh calc.sh 2 3)\" = 5\nmake: *** [Makefile:2: check] Error 1"}],"agent_reported":"Changed.","usage":{"model":"scripted","effort":"low","turns":2,"tool_calls":1,"tokens":220,"cost_usd":0.002,"seconds":0.2},"sandbox":"workspace"}');
INSERT INTO documents VALUES('jj9571r4','spec','{"id":"jj9571r4","kind":"execute","root":"{world}/project","checkout":{"top":"{world}/project","git_dir":"{world}/project/.git","common_dir":"{world}/project/.git","prefix":[]},"task":{"objective":"Mend it","resume":"a1bmw2hr"},"project":{"preset":"cheap","repair_rounds":0,"test_commands":["make check"],"parallel_tests":false,"test_retries":0,"known_failures":[],"untested_paths":[],"setup_commands":["mkdir -p deps && echo built > deps/library"],"protected_paths":["Makefile"]},"budget":{"reasoning_effort":{"value":"low","from":"preset"},"max_turns":{"value":10,"from":"preset"},"timeout_seconds":{"value":1800,"from":"preset"},"repair_rounds":{"value":0,"from":"project"},"test_timeout_seconds":1800},"test_commands":["make check"],"base":null,"thread":"a1bmw2hr","reviewed":null,"owner":null,"warnings":[{"code":"TURNS_CLAMPED","detail":"12 turns cut to max_turns_cap, 10"}]}');
INSERT INTO documents VALUES('jj9571r4','trail','{"lane":"{world}/home/.local/state/grok-delegate/lanes/project-{pool}/1.lane","temp":"{world}/tmp/grok-jj9571r4","base":"2577ffe4561d7a180425edbee4083f4e4d4c0ac5","base_warnings":[],"branch":"grok/break-add-a1bm","commit":"1c633199544f066e5bc155881d300031669f61e0","incomplete":[],"has_worked":true,"sessions":[{"id":"01a2e17f-a6e2-7a31-a7f5-52a5e3cba535","directory":"{world}/home/.local/state/grok-delegate/lanes/project-{pool}/1/project"}]}');
INSERT INTO documents VALUES('jj9571r4','receipt','{"job_id":"jj9571r4","status":"ok","warnings":[{"code":"TURNS_CLAMPED","detail":"12 turns cut to max_turns_cap, 10"}],"branch":"grok/break-add-a1bm","base":"2577ffe4561d","commit":"1c633199544f","worktree_path":"{world}/home/.local/state/grok-delegate/lanes/project-{pool}/1/project","changed_files":["calc.sh"],"diffstat":"1 file, +1 -1","tests":[{"command":"make check","outcome":"passed","seconds":0.0}],"agent_reported":"Mended.","usage":{"model":"scripted","effort":"low","turns":2,"tool_calls":1,"tokens":220,"cost_usd":0.002,"seconds":0.2},"sandbox":"workspace","next":"grok-delegate apply jj9571r4"}');
INSERT INTO documents VALUES('bpmn6pzv','spec','{"id":"bpmn6pzv","kind":"consult","root":"{world}/project","checkout":{"top":"{world}/project","git_dir":"{world}/project/.git","common_dir":"{world}/project/.git","prefix":[]},"task":{"objective":"What does add do?","project_root":"{world}/project","correlation_id":"What does add do? s-acq6a8db"},"project":{"preset":"cheap","repair_rounds":0,"test_commands":["make check"],"parallel_tests":false,"test_retries":0,"known_failures":[],"untested_paths":[],"setup_commands":["mkdir -p deps && echo built > deps/library"],"protected_paths":["Makefile"]},"budget":{"reasoning_effort":{"value":"low","from":"preset"},"max_turns":{"value":10,"from":"preset"},"timeout_seconds":{"value":1800,"from":"preset"},"repair_rounds":{"value":0,"from":"project"},"test_timeout_seconds":1800},"test_commands":[],"base":null,"thread":"bpmn6pzv","reviewed":null,"owner":"server-x23tgdkj","warnings":[{"code":"TURNS_CLAMPED","detail":"12 turns cut to max_turns_cap, 10"}]}');
INSERT INTO documents VALUES('bpmn6pzv','trail','{"lane":null,"temp":"{world}/tmp/grok-bpmn6pzv","base":null,"base_warnings":[],"branch":null,"commit":null,"incomplete":[],"has_worked":false,"sessions":[{"id":"01a2e17f-a979-73d1-8a8c-5334d89e62bd","directory":"{world}/project"}]}');
INSERT INTO documents VALUES('bpmn6pzv','receipt','{"job_id":"bpmn6pzv","status":"ok","warnings":[{"code":"TURNS_CLAMPED","detail":"12 turns cut to max_turns_cap, 10"}],"answer":"It subtracts.","usage":{"model":"scripted","effort":"low","turns":1,"tool_calls":0,"tokens":110,"cost_usd":0.001,"seconds":0.2},"sandbox":"read-only"}');
INSERT INTO documents VALUES('wv89qfta','spec','{"id":"wv89qfta","kind":"execute","root":"{world}/project","checkout":{"top":"{world}/project","git_dir":"{world}/project/.git","common_dir":"{world}/project/.git","prefix":[]},"task":{"objective":"Write notes"},"project":{"preset":"cheap","repair_rounds":0,"test_commands":["make check"],"parallel_tests":false,"test_retries":0,"known_failures":[],"untested_paths":[],"setup_commands":["mkdir -p deps && echo built > deps/library"],"protected_paths":["Makefile"]},"budget":{"reasoning_effort":{"value":"low","from":"preset"},"max_turns":{"value":10,"from":"preset"},"timeout_seconds":{"value":1800,"from":"preset"},"repair_rounds":{"value":0,"from":"project"},"test_timeout_seconds":1800},"test_commands":["make check"],"base":null,"thread":"wv89qfta","reviewed":null,"owner":null,"warnings":[{"code":"TURNS_CLAMPED","detail":"12 turns cut to max_turns_cap, 10"}]}');
INSERT INTO documents VALUES('wv89qfta','trail','{"lane":"{world}/home/.local/state/grok-delegate/lanes/project-{pool}/1.lane","temp":"{world}/tmp/grok-wv89qfta","base":"2577ffe4561d7a180425edbee4083f4e4d4c0ac5","base_warnings":[],"branch":null,"commit":null,"incomplete":[{"code":"WORKER_ERROR","detail":"the worker was stopped before it finished"}],"has_worked":false,"sessions":[{"id":"01a2e17f-aa7f-7390-a1c4-9f30670a9330","directory":"{world}/home/.local/state/grok-delegate/lanes/project-{pool}/1/project"}]}');
INSERT INTO documents VALUES('eax74wvm','spec','{"id":"eax74wvm","kind":"execute","root":"{world}/project","checkout":{"top":"{world}/project","git_dir":"{world}/project/.git","common_dir":"{world}/project/.git","prefix":[]},"task":{"objective":"Fix add, with a draft"},"project":{"preset":"cheap","repair_rounds":0,"test_commands":["make check"],"parallel_tests":false,"test_retries":0,"known_failures":[],"untested_paths":[],"setup_commands":["mkdir -p deps && echo built > deps/library"],"protected_paths":["Makefile"]},"budget":{"reasoning_effort":{"value":"low","from":"preset"},"max_turns":{"value":10,"from":"preset"},"timeout_seconds":{"value":1800,"from":"preset"},"repair_rounds":{"value":0,"from":"project"},"test_timeout_seconds":1800},"test_commands":["make check"],"base":null,"thread":"eax74wvm","reviewed":null,"owner":null,"warnings":[{"code":"TURNS_CLAMPED","detail":"12 turns cut to max_turns_cap, 10"}]}');
INSERT INTO documents VALUES('eax74wvm','trail','{"lane":"{world}/home/.local/state/grok-delegate/lanes/project-{pool}/2.lane","temp":"{world}/tmp/grok-eax74wvm","base":"89383bfd7eceea7c5be47d00adab47923fc45ab8","base_warnings":[{"code":"SNAPSHOT_BASE","detail":"The branch sits on a snapshot of your uncommitted work: apply the job instead of merging it."}],"branch":"grok/fix-add-with-a-draft-eax7","commit":"be1195cef384b47a44914b9005c124cfa45a28fb","incomplete":[],"has_worked":true,"sessions":[{"id":"01a2e17f-aba5-7710-904a-5ac1c3bb4adf","directory":"{world}/home/.local/state/grok-delegate/lanes/project-{pool}/2/project"}]}');
INSERT INTO documents VALUES('eax74wvm','receipt','{"job_id":"eax74wvm","status":"ok","warnings":[{"code":"TURNS_CLAMPED","detail":"12 turns cut to max_turns_cap, 10"},{"code":"SNAPSHOT_BASE","detail":"The branch sits on a snapshot of your uncommitted work: apply the job instead of merging it."}],"branch":"grok/fix-add-with-a-draft-eax7","base":"89383bfd7ece","commit":"be1195cef384","worktree_path":"{world}/home/.local/state/grok-delegate/lanes/project-{pool}/2/project","changed_files":["calc.sh"],"diffstat":"1 file, +1 -1","tests":[{"command":"make check","outcome":"passed","seconds":0.0}],"agent_reported":"Fixed.","usage":{"model":"scripted","effort":"low","turns":2,"tool_calls":1,"tokens":220,"cost_usd":0.002,"seconds":0.2},"sandbox":"workspace","next":"grok-delegate apply eax74wvm"}');
CREATE TABLE messages (
    sequence INTEGER PRIMARY KEY AUTOINCREMENT,
    job TEXT NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,
    mode TEXT NOT NULL,
    text TEXT NOT NULL
);
CREATE TABLE baselines (key TEXT PRIMARY KEY, value TEXT NOT NULL, created INTEGER NOT NULL);
INSERT INTO baselines VALUES('ebd0731cbe0e8717f748bb6f68571e5d74316d690725d76073fea55fa431404c','{"tree":"d28ebd9c899799f44fe9ea7b11bba461f56a1231","runs":[{"command":"make check","exit_code":2,"seconds":0.006905201,"report":{"runners":[],"counts":null,"is_red":false,"failures":[],"has_unnamed_failures":false,"unfinished":null,"silent":null,"stopped_early":false,"shows_early_exit":false,"obstacle":null,"denied":null,"excerpt":"test \"$(sh calc.sh 2 3)\" = 5\nmake: *** [Makefile:2: check] Error 1"}}],"written":[]}',1799079569288);
CREATE TABLE sessions (
    id TEXT PRIMARY KEY,
    owner TEXT NOT NULL,
    intent TEXT NOT NULL,
    host_budget TEXT NOT NULL,
    task TEXT NOT NULL,
    created INTEGER NOT NULL,
    correlation_id TEXT AS (task ->> 'correlation_id')
);
INSERT INTO sessions VALUES('s-acq6a8db','server-x23tgdkj','consult','normal','{"objective":"What does add do?","project_root":"{world}/project","correlation_id":"What does add do? s-acq6a8db"}',1799079569631);
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('jobs',6);
CREATE INDEX jobs_by_root ON jobs (root, sequence);
CREATE INDEX jobs_by_thread ON jobs (thread, sequence);
CREATE INDEX jobs_by_correlation ON jobs (correlation_id) WHERE correlation_id IS NOT NULL;
CREATE INDEX jobs_unfinished ON jobs (sequence) WHERE ended IS NULL;
CREATE INDEX jobs_undelivered ON jobs (owner) WHERE delivered = 0;
CREATE INDEX sessions_by_correlation ON sessions (correlation_id);
CREATE INDEX sessions_by_owner ON sessions (owner, created);
COMMIT;
