"""The built-in metrics: one module and one entry point per family."""
