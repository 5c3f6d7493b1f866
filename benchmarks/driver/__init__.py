"""The benchmark driver; benchmarks/run.sh starts it."""
