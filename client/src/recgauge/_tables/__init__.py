"""Tables on their way to and from the server."""
