"""One module per benchmark, each with a `run(options)` that measures and reports."""
