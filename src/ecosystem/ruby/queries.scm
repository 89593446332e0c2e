((call !receiver method: (_) @skip) (#any-of? @skip "xit" "xspecify" "xexample" "xdescribe" "xcontext" "fit" "fdescribe"))
((body_statement [(identifier) @skip (call !receiver method: (_) @skip)]) (#any-of? @skip "skip" "pending"))
