"""Every check that tells the caller when a result may mislead."""
