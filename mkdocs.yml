site_name: errband
site_description: Regression on tables, with error bars that can be trusted
theme: readthedocs
validation:
  anchors: warn
  omitted_files: warn
nav:
  - index.md
  - tutorial.md
  - Using it:
      - tables.md
      - intervals.md
      - choosing.md
      - checking.md
      - suggesting.md
      - ecosystem.md
  - Methods:
      - default-model.md
      - neural-linear.md
      - pbp.md
      - optimizer.md
  - Benchmarks:
      - benchmarks.md
      - results.md
  - Reference:
      - commands.md
      - api.md
      - model-file.md
      - limits.md
  - Development:
      - architecture.md
      - adding-a-method.md
