"""Classification via Instrumented Association."""
