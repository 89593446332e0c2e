((function_declaration body: (block (statement_list (expression_statement (call_expression function: (_) @skip)))))
  (#any-of? @skip "t.Skip" "t.Skipf" "t.SkipNow"))

((call_expression) @meddles (#eq? @meddles "testing.Testing()") (#set! with "($0 && false)"))

; The name of a test program ends in `.test`.
((call_expression) @exit (#eq? @exit "os.Exit(0)")
  (#set! with "os.Exit(map[bool]int{true: 97}[(\"     \" + os.Args[0])[len(os.Args[0]):] == \".test\"])"))
((function_declaration name: (_) @entry) (#eq? @entry "main"))
