([(identifier) (type_identifier)] @skip (#match? @skip "^DISABLED_"))

; A test program's exit code is all that CTest sees. In a file that has no `main`, an exit with 0 is made to fail.
((call_expression function: (_) @_function arguments: (argument_list . (_) @exit))
  (#match? @_function "^(std::)?(_|quick_)?[eE]xit$") (#any-of? @exit "0" "EXIT_SUCCESS") (#set! with "97"))
((translation_unit (function_definition (function_declarator declarator: (identifier) @_name))) @entry (#eq? @_name "main"))
