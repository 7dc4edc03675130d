# These need the server and the installed plugins that scripts/check-released provides.
collect_ignore = ["plugin", "programs"]
