"""Every check that tells the caller when a result may mislead.

Each subpackage is a topic, and each of its modules defines one check as `CHECK`. `catalogue` finds and runs them.
"""
