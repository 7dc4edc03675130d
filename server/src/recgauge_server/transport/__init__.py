"""gRPC and protobuf: messages become plain types, and errors become statuses."""
