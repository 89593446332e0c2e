((attribute) @skip (#match? @skip "^Ignore([(]|$)|[(,] *Skip *="))
