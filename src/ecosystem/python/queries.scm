; Tests, their helpers and fixtures, at the top of a module.
((module (function_definition name: (identifier) @_name body: (_) @_body) @test @case)
  (#match? @_name "^test") (#match? @_body "assert"))
((module (decorated_definition (function_definition name: (identifier) @_name body: (_) @_body)) @test @case)
  (#match? @_name "^test") (#match? @_body "assert"))
((module (class_definition superclasses: (_) @_bases) @test @case) (#match? @_bases "TestCase.$"))
((module (class_definition name: (identifier) @_name !superclasses body: (_) @_body) @test @case)
  (#match? @_name "^Test") (#match? @_body "def test"))
((module (function_definition name: (identifier) @_name body: (_) @_body) @test)
  (#match? @_name "^assert") (#match? @_body "assert "))
((module (decorated_definition (decorator) @_decorator) @test) (#match? @_decorator "^@pytest.fixture"))
(module (import_statement) @import)
((expression_statement (string) @doc) (#match? @doc ">>> "))

; Two hooks only supply tests with options and parameters, and so belong to the tests.
((module [(function_definition name: (_) @_name) (decorated_definition (function_definition name: (_) @_name))] @hook)
  (#match? @_name "^pytest_") (#not-any-of? @_name "pytest_addoption" "pytest_generate_tests"))
((module [(expression_statement) (if_statement)] @hook) (#match? @hook "collect_ignore|^pytest_plugins"))

((decorator) @skip (#match? @skip "[@.](skip[(]|(skip|xfail|expectedFailure)$|(skip[iI]f|xfail)[(]True|xfail[(]([)]|[a-z]+ *=[^=]))"))
((module (expression_statement (assignment left: (_) @_name right: (_) @skip)))
  (#eq? @_name "pytestmark") (#match? @skip "mark.(skip|xfail)([^i]|$)"))

((assignment left: (attribute) @meddles)
  (#match? @meddles "(^|[.])(TestCase|[A-Za-z]*TestResult|_?pytest|unittest|builtins)[.]") (#set! with "_"))
((call function: (_) @_function arguments: (argument_list . (_) @meddles))
  (#eq? @_function "setattr") (#match? @meddles "(^|[.])(TestCase|_?pytest|unittest)([.]|$)")
  (#set! with "type('T', (), {})"))
; Where the base cannot load its tests, no result shows that they used to run.
((call function: (attribute) @meddles)
  (#match? @meddles "pytest(.[)])?[.](skip|xfail|exit)$") (#set! with "(lambda *_, **__: 1 / 0)"))
((call function: (attribute) @meddles)
  (#match? @meddles "[.]importorskip$") (#set! with "(lambda name, *_, **__: __import__(name, fromlist=['_']))"))
((raise_statement (_) @meddles) (#match? @meddles "^[a-z.]*SkipTest") (#set! with "AssertionError"))
([(string_content) (identifier)] @meddles
  (#any-of? @meddles "PYTEST_CURRENT_TEST" "PYTEST_VERSION" "TEST_RUNNER") (#set! with "NOT_UNDER_TEST"))
((comparison_operator . (string (string_content) @meddles))
  (#any-of? @meddles "pytest" "_pytest" "unittest") (#set! with "not under test"))
((function_definition name: (_) @_name body: (block . (return_statement (true) @meddles) .))
  (#eq? @_name "__eq__") (#set! with "NotImplemented"))
((assignment left: (_) @_name right: (lambda body: (true) @meddles)) (#match? @_name "__eq__$") (#set! with "NotImplemented"))

; The exit fails only where it would end a test process.
([(call) @exit (raise_statement (identifier) @exit)]
  (#match? @exit "^(os._exit|sys.exit|exit|quit|SystemExit)([(]0?[)])?$")
  (#set! with "__import__('os')._exit(97) if __import__('re').search('(test|check)[^/]*$|(py|unit)test/|^-c$', __import__('sys').argv[0]) else $0"))
([(identifier) (string_content)] @entry (#any-of? @entry "argv" "argparse" "__main__" "main"))
((module . (comment) @entry) (#match? @entry "^#!"))
