# The versions are those of requirements.txt, which `make pin` writes from pyproject.toml.
name: shmlib
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - pip
  - pip:
      - -r requirements.txt
      - -e .
