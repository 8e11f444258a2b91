"""Gates for CI: on a sweep's work, against a saved baseline, and on its time, against a commit."""
