"""Models to and from other libraries, each of which is imported on use."""
