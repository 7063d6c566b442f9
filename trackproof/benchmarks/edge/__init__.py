"""One detector under each runtime, on the CPU: latency, memory, file size and AP."""
