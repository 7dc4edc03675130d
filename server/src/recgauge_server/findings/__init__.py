"""Checks that tell the caller when a result may mislead."""
