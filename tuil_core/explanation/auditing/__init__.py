"""The audit: what a tree shows about its agent, and the faults that experiments find in the agent itself."""
