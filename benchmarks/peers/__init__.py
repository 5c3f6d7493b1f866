"""The programs that run a workload on one engine. benchmarks/driver/engines.py describes what they read and write."""
