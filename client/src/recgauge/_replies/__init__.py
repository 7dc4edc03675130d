"""The server's replies as plain Python objects. They hold the data, and know nothing of how it is shown."""
