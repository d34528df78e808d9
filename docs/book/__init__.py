"""The lessons and the docs as a static website: python -m docs.book"""

from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
