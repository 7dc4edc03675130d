"""Online experiments: groups of users who each saw one system."""
