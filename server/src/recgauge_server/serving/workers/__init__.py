"""Worker processes, in which a shared server runs its calls so that one call cannot hurt another.

The server forks a `nursery` before gRPC starts, since forking is unsafe after that. The nursery forks a warm worker
within milliseconds whenever the `pool` asks. General process pools do not fit: they cannot stop one running task
without breaking the pool or polling for it, and cannot stream to and from a task.
"""
