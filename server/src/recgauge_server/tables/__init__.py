"""Tables: their kinds, the roles of their columns, and their ids."""
