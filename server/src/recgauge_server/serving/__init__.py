"""The server as a process: its settings, start-up, access control and monitoring."""
