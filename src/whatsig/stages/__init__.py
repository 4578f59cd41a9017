"""The pipeline: one module a stage, each with a typed `run(params, *inputs, out)`."""
