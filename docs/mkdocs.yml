# tools/manual.py gathers the pages and supplies docs_dir.
site_name: stanrvm
strict: true
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false
validation:
  omitted_files: warn
  anchors: warn
  unrecognized_links: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [".."]
          options:
            heading_level: 3
            show_root_heading: true
            show_source: false
            show_bases: false
            members_order: source
            filters: ["!^_"]
            docstring_options:
              warn_missing_types: false
nav:
  - README.md
  - Vignettes:
      - vignettes/getting-started.md
      - vignettes/imbalanced-data.md
      - vignettes/regression.md
      - vignettes/sinc.md
      - vignettes/many-classes.md
      - vignettes/groups.md
      - vignettes/lifetimes.md
      - vignettes/risk-model.md
      - vignettes/plots.md
      - vignettes/the-paper.md
  - Using it:
      - docs/interface.md
      - docs/formulas.md
      - docs/numbers.md
      - docs/explaining.md
      - docs/deployment.md
      - docs/files.md
      - docs/other-tools.md
      - docs/from-r.md
      - docs/setup.md
      - CHANGELOG.md
      - docs/reference.md
  - Trusting it:
      - docs/model.md
      - docs/method.md
      - docs/validation.md
      - docs/promises.md
      - docs/file-format.md
  - Benchmarks:
      - docs/benchmarks/README.md
      - docs/benchmarks/accuracy.md
      - docs/benchmarks/distributions.md
      - docs/benchmarks/sparsity.md
      - docs/benchmarks/honesty.md
      - docs/benchmarks/ablation.md
      - docs/benchmarks/samplers.md
      - docs/benchmarks/speed.md
  - Working on it:
      - docs/architecture.md
      - stan/README.md
      - docs/contributing.md
      - stanrvm/datasets/CREDITS.md
