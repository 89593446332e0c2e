([(identifier) (type_identifier)] @skip (#match? @skip "^DISABLED_"))

; A test program's exit code is all that CTest sees. Outside `main`, an exit with 0 is made to fail under CTest.
((call_expression function: (_) @_function arguments: (argument_list . (_) @exit))
  (#match? @_function "^(std::)?(_|quick_)?[eE]xit$") (#any-of? @exit "0" "EXIT_SUCCESS") (#set! with "97"))
((function_declarator declarator: (identifier) @entry) (#eq? @entry "main"))
