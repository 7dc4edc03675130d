"""The inputs that metrics ask for, built lazily and once per request."""
