([(marker_annotation name: (_) @skip) (annotation name: (_) @skip)] (#match? @skip "(^|[.])(Disabled|Ignore)$"))
