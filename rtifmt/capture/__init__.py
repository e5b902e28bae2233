"""Photo stacks and light files in."""
