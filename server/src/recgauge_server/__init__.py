"""The recgauge server. Its modules are internal: the public surface is the gRPC service and its flags."""
