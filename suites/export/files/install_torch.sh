# PyPI's torch brings gigabytes of CUDA libraries. With no GPU, take the CPU build, unless pip has an index of its own.
if ! nvidia-smi -L >/dev/null 2>&1 && ! pip config list | grep -E '(index-url|find-links|no-index)=' >/dev/null; then
  pip install --no-deps --index-url https://download.pytorch.org/whl/cpu torch
fi
pip install "transformers[sentencepiece]>=5,<6" "torch>=2.6"
