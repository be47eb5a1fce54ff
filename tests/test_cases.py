"""Small inputs with known answers, many of a kind that other packages have got wrong."""

import json
from pathlib import Path

import hac_rs
import numpy as np
import pandas as pd
import pytest
from samples import col
from scipy import sparse

CASES = json.loads((Path(__file__).parent / "data" / "cases.json").read_text())


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["what"])
def test_case(case):
    names = {"hac_rs": hac_rs, "np": np, "pd": pd, "sparse": sparse, "col": col}
    if "raises" in case:
        with pytest.raises(eval(case["raises"])) as caught:
            eval(case["call"], names)
        assert all(text.lower() in str(caught.value).lower() for text in case["mentions"])
    else:
        actual, expected = (
            np.array(eval(case["call"], names), float),
            np.array(case["expect"], float),
        )
        np.testing.assert_allclose(actual, expected, rtol=1e-6, strict=True)
