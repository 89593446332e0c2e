((method_declaration body: (compound_statement (expression_statement
  [(member_call_expression name: (_) @skip) (scoped_call_expression name: (_) @skip)])))
  (#any-of? @skip "markTestSkipped" "markTestIncomplete"))
