"""Many runs: grids, statistics, reports and the cluster."""
