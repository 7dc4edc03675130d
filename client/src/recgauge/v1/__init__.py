"""Generated stubs for the gRPC package `recgauge.v1`."""
