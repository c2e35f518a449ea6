site_name: errband
site_description: Regression on tables, with error bars that can be trusted
theme: readthedocs
validation:
  anchors: warn
  omitted_files: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options: {warn_unknown_params: false, warn_missing_types: false}
            heading_level: 3
            members_order: source
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false
nav:
  - index.md
  - tutorial.md
  - Using it:
      - tables.md
      - measurements.md
      - intervals.md
      - time.md
      - choosing.md
      - checking.md
      - designing.md
      - suggesting.md
      - in-service.md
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
      - reference.md
      - model-file.md
      - limits.md
  - Development:
      - architecture.md
      - adding-a-method.md
