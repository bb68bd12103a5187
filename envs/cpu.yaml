# Written by `make envs` from pyproject.toml.
name: startover-cpu
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - cyclopts>=4
      - filelock>=3.30
      - jinja2>=3.1
      - matplotlib>=3.9
      - numpy>=2.0
      - pandas>=3.0
      - pillow>=11
      - pillow-heif>=0.20
      - pillow-jxl-plugin>=1.3
      - psutil>=6
      - pyarrow>=17
      - pydantic>=2.8
      - pygments>=2.15
      - python-calamine>=0.3
      - pyvips[binary]>=3
      - pyyaml>=6
      - rawpy>=0.24
      - ruamel.yaml>=0.18
      - safetensors>=0.4.5
      - scikit-learn>=1.5
      - scipy>=1.13
      - snakemake>=9.27,<10
      - snakemake-executor-plugin-slurm>=2.8,<3
      - tifffile>=2024.8
      - timm>=1.0.20
      - torch>=2.9
      - torchvision>=0.24
      - tqdm>=4.66
      - faiss-cpu>=1.12
