"""Settings shared by the tests and by the lessons that nbval runs."""

import os

import pytest
from afterwards import cells_after
from helpers import missing
from hypothesis import settings
from nbval.plugin import IPyNbCell, IPyNbFile

os.environ["TQDM_DISABLE"] = "1"  # whether a progress bar appears depends on the machine's speed
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the tests already fill the cores

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

collect_ignore = ["tests/submissions"]  # students' notebooks, for the tests of marking
NEEDS_ML100K = "17-movielens-100k"


def pytest_addoption(parser):
    parser.addoption("--rerun-seed", default="0", help="chooses the order in which cells rerun")


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    report = yield
    if isinstance(collector, IPyNbFile):
        options = report.result[0].options
        after = cells_after(collector.path, collector.config.option.rerun_seed)
        report.result += [
            IPyNbCell.from_parent(collector, name=name, cell_num=n, cell=cell, options=options)
            for n, (name, cell) in enumerate(after, len(report.result))
        ]
    return report


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.suffix == ".ipynb":  # a lesson's cells share one kernel, so one worker
            item.add_marker(pytest.mark.xdist_group(item.path.stem))
            # nbval skips a PNG, whose bytes depend on the machine, but not one inside HTML.
            item.parent.sanitize_patterns[r'width="\d+" height="\d+" style=[^>]+'] = ""
            item.parent.sanitize_patterns[" mathjax_ignore"] = ""  # a style that pandas 2.2 lacks


def pytest_runtest_setup(item):
    """With no local copy of the data, that lesson would download it. A test never may."""
    if NEEDS_ML100K in item.nodeid and not os.environ.get("FMLEARN_ML100K"):
        missing("lesson 17 needs FMLEARN_ML100K set to the folder of MovieLens 100K")
