#!/usr/bin/env bash
# Gradescope runs this once, as root, to build the image. The grader's own source is in the same zip.
set -euo pipefail
export DEBIAN_FRONTEND=noninteractive
umask 022 # answers run as `nobody`, who must be able to import NumPy

# The python3 of Ubuntu 22.04 is 3.10, but its archive has 3.11 too.
python=python3
python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' || python=python3.11
apt-get update
if ! apt-get install -y --no-install-recommends ca-certificates "$python-venv"; then
  echo "The grader needs Python 3.11 or later. Choose Ubuntu 22.04 or later as the base image." >&2
  exit 1
fi
"/usr/bin/$python" -m venv /opt/tinygrad-lab
/opt/tinygrad-lab/bin/pip install --no-cache-dir --only-binary :all: \
  'beautifulsoup4>=4.12' 'ipython>=7.34' 'nbformat>=5.10' 'numpy>=2.0'

# A fault should stop the build, and not wait for the first student.
cd "$(dirname "$0")"
OPENBLAS_NUM_THREADS=1 /opt/tinygrad-lab/bin/python -m tinygrad_lab.grading.classroom.autograder --try
