"""gRPC, protobuf and the process: everything between the wire and the engine."""
