"""The processes that hold a runtime's sessions, and the messages that they are sent."""
