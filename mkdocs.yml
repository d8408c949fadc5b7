site_name: sk_perslay
strict: true
theme: readthedocs
hooks: [docs/hooks.py]
exclude_docs: |
  *.py
  __pycache__/
validation:
  omitted_files: warn
  anchors: warn
nav:
  - Start: index.md
  - Tutorial: tutorial.md
  - Gallery: gallery.md
  - Your own data: data.md
  - Molecules: molecules.md
  - Weighted networks: networks.md
  - Directed graphs: directed.md
  - Shapes: shapes.md
  - Tables and files: tables.md
  - Diagrams from elsewhere: diagrams.md
  - Command line: command-line.md
  - GraphClassifier: graph-estimators.md
  - Uncertainty: uncertainty.md
  - Filtrations and diagrams: filtrations.md
  - The network: model.md
  - Choosing a model: model-selection.md
  - Guarantees: guarantees.md
  - Proofs: proofs.md
  - Learned filtrations: learned-filtrations.md
  - Pictures: pictures.md
  - Large data: scale.md
  - Storage: storage.md
  - What a stored model reveals: privacy.md
  - Performance: performance.md
  - Accuracy: accuracy.md
  - The paper: paper.md
  - Architecture: architecture.md
  - API reference: api.md
  - Changes: changes.md
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_section_style: list
            docstring_options:
              warn_unknown_params: false
              warn_missing_types: false
            filters: ["!^_"]
            heading_level: 3
            show_root_heading: true
            show_source: true
            show_bases: false
            merge_init_into_class: true
