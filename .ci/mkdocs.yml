# The manual as a site. pages.py adds the home page, the navigation and the reference.
site_name: segment
docs_dir: ../docs
site_dir: ../dist/manual
use_directory_urls: false  # so that the pages open from a folder, without a server
hooks: [pages.py]
theme:
  name: readthedocs
  highlightjs: false  # it would be fetched from the network
  navigation_depth: 2
extra_css: [manual.css]
validation:
  anchors: warn
  unrecognized_links: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [..]
          options:
            docstring_style: numpy
            # The verbs document keywords that they take through **settings, and types are in the signatures.
            docstring_options: {warn_unknown_params: false, warn_missing_types: false}
            docstring_section_style: list
            extensions: [docstrings.py]
            filters: ["!^_"]
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            line_length: 90
            show_bases: false
            show_root_heading: true
            show_source: false
