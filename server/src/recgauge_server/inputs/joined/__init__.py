"""An experiment that was sent as two tables, its assignments and its events, and the join between them."""
