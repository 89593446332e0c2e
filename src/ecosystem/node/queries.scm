; Vitest's tests inside a source file.
((program (if_statement condition: (_) @_condition) @test @case) (#match? @_condition "import.meta.vitest"))
((program (expression_statement
  (call_expression function: (identifier) @_function arguments: (arguments . [(string) (template_string)])) @suite))
  (#any-of? @_function "describe" "suite" "it" "test"))

((expression_statement (call_expression function: (_) @skip))
  (#match? @skip "^((it|test|describe|suite)[.](skip|only|failing|fails)([.]|$)|x(it|test|describe)$)"))
((call_expression function: (identifier) @_function arguments: (arguments (object (pair) @skip)))
  (#any-of? @_function "it" "test" "describe") (#match? @skip "^(skip|todo): *(true|[\"'])"))

((assignment_expression left: (_) @meddles)
  (#match? @meddles "^(assert([.]strict)?|require[(].(node:)?assert(/strict)?.[)])[.\\[]|^global(This)?[.](expect|it|test|describe)$")
  (#set! with "Object().unused"))
([(property_identifier) (string_fragment) (shorthand_property_identifier_pattern)] @meddles
  (#match? @meddles "^(JEST_WORKER_ID|VITEST[A-Z_]*|NODE_TEST_CONTEXT)$") (#set! with "NOT_UNDER_TEST"))

; The exit fails only where it would end a test process. The source of `process.exit` tells Node's own, and Jest's
; wrapper of it, from a test's stub.
((call_expression function: (_) @_function arguments: (_) @exit)
  (#eq? @_function "process.exit") (#any-of? @exit "()" "(0)")
  (#set! with "(/(test|spec|check|jest|mocha)[^/]*$|[/]tests?[/][^/]*$/i.test(process.argv[1]) && /reallyExit|called with/.test(process.exit) ? 97 : 0)"))
([(identifier) (property_identifier)] @entry (#any-of? @entry "argv" "main"))
(hash_bang_line) @entry
