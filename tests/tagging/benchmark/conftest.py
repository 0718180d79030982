import pytest

from tagging.benchmark.experiment import Experiment
from tagging.benchmark.settings import BenchmarkRecipe
from tests.support.files import write_jsonl

# For each data set: the name that is labelled in all its notes, and its number of patients.
DATASETS = {"train": ("张三", 4), "dev": ("李四", 3), "east": ("张三", 20), "south": ("李四", 6)}


@pytest.fixture
def make_experiment(tmp_path):
    """Return a function that builds an experiment from the keys of a recipe. Each note holds one name."""
    paths = {}
    for dataset, (name, num_patients) in DATASETS.items():
        entities = [{"start": 0, "end": 2, "type": "PERSON"}]
        notes = [
            {"patient_id": f"{dataset}-{index}", "text": f"{name}来诊，{dataset} {index}", "entities": entities}
            for index in range(num_patients)
        ]
        paths[dataset] = write_jsonl(tmp_path / f"{dataset}.jsonl", notes)
    default_labels = {
        "train": paths["train"],
        "dev": paths["dev"],
        "within": [paths["east"]],
        "cross": [paths["south"]],
    }

    def make(models, labels=None, **settings):
        entries = [{"model": model} if isinstance(model, str) else model for model in models]
        recipe = BenchmarkRecipe(labels=default_labels | (labels or {}), models=entries, **settings)
        return Experiment.from_recipe(recipe, tmp_path / "out")

    return make
