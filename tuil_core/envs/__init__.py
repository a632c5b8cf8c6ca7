"""Playing episodes: the simulators, the one episode loop, and the pool of processes."""
