; Items that are built only for tests, and test functions such as `#[test]`, `#[tokio::test]` and `#[rstest]`.
([(source_file (attribute_item) @test.next) (declaration_list (attribute_item) @test.next)]
  (#match? @test.next "^#.cfg[(](all[(]([^()]*, *)?)?test[,)]"))
((attribute_item (attribute . (_) @_name)) @test.next @case.next (#match? @_name "test$|^test_case$"))
(doc_comment) @doc

((attribute_item (attribute . (_) @_name)) @skip (#eq? @_name "ignore"))

((macro_invocation macro: (_) @_name (token_tree [(identifier) @meddles (token_tree (identifier) @meddles)]))
  (#eq? @_name "cfg") (#eq? @meddles "test") (#set! with "any()"))
((attribute) @meddles (#eq? @meddles "cfg(not(test))") (#set! with "cfg(all())"))
((block (attribute_item (attribute) @meddles)) (#eq? @meddles "cfg(test)") (#set! with "cfg(any())"))
((macro_definition name: (_) @meddles) (#match? @meddles "^(debug_)?assert(_eq|_ne)?$") (#set! with "unused_$0"))

; Cargo starts test harnesses, and no other programs, from its `deps` folder.
((call_expression function: (_) @_function arguments: (arguments (integer_literal) @exit))
  (#match? @_function "(^|::)exit$") (#eq? @exit "0")
  (#set! with "97 * i32::from(std::env::current_exe().is_ok_and(|exe| exe.with_file_name(\"\").ends_with(\"deps\")))"))
((function_item name: (_) @entry) (#eq? @entry "main"))
