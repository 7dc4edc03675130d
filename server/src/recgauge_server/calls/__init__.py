"""One function for each RPC, free of protobuf. It fetches the tables, and chooses memory or partitions."""
