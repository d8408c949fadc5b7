site_name: sk_perslay
strict: true
theme: readthedocs
validation:
  omitted_files: warn
  anchors: warn
nav:
  - Start: index.md
  - Your own data: data.md
  - Filtrations and diagrams: filtrations.md
  - The model: model.md
  - Choosing a model: model-selection.md
  - Guarantees: guarantees.md
  - Proofs: proofs.md
  - Learned filtrations: learned-filtrations.md
  - Pictures: pictures.md
  - Storage: storage.md
  - Performance: performance.md
  - Accuracy: accuracy.md
  - The paper: paper.md
  - Architecture: architecture.md
  - API reference: api.md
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
            show_source: false
            show_bases: false
            merge_init_into_class: true
