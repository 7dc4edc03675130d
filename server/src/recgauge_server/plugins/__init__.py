"""Finding plugins, reading their declarations, and resolving metric texts against them."""
