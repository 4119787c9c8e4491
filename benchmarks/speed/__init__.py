"""The speed benchmark: `python -m benchmarks.speed`, in a clone on Linux or macOS."""
