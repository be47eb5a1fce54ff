"""Find groups of nearly identical sentences in the docstrings of NumPy."""

import re

import hac_rs
import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

text = " ".join(" ".join(str(getattr(np, name).__doc__).split()) for name in sorted(np.__all__))
sentences = sorted(set(re.findall(r"[A-Z][a-z]+(?: \w+){6,25}\.", text)))
vectors = TfidfVectorizer().fit_transform(sentences)

# Nothing above the threshold is needed, so the work stops there.
tree = hac_rs.agglomerate(vectors, "average", metric="cosine", stop_height=0.3)
summary = tree.summarize(tree.cut(height=0.3, min_size=3), vectors)

for k in np.argsort(-summary["size"])[:5]:
    print(f"{summary['size'][k]} sentences like: {sentences[summary['representative'][k]]}")
