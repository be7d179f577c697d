"""The site's speed over HTTP on loopback, beside Label Studio. Run it as `python -m benchmarks.speed`."""
