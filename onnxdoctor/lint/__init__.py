"""The rules, and the engine that runs them and applies their fixes."""
