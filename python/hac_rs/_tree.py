class Tree:
    @classmethod
    def _assemble(cls, **k):
        t = cls(); t.linkage_matrix = k["matrix"]; t.heights = k["matrix"][:, 2]; return t
