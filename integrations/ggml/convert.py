"""convert.py NAME FILE: a model from Hugging Face as a GGUF file of 16-bit floats.

The folder of llama.cpp's converter must be on PYTHONPATH.
"""

import runpy
import sys
import tempfile

import transformers


def main(name: str, file: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        # Saving it again drops GPT-2's attention masks, on which the converter stops.
        transformers.AutoModelForCausalLM.from_pretrained(name).save_pretrained(folder)
        transformers.AutoTokenizer.from_pretrained(name).save_pretrained(folder)
        sys.argv[1:] = [folder, "--outtype", "f16", "--outfile", file]
        runpy.run_module("convert_hf_to_gguf", run_name="__main__")


if __name__ == "__main__":
    main(*sys.argv[1:])
