

def choose(trials):
    import numpy as np
    from sklearn.metrics import roc_auc_score

    a = {
        m: float(roc_auc_score(np.repeat([0, 1], [len(g), len(b)]), np.concatenate([g, b])))
        for m, (g, b) in trials.items()
    }
    return next(iter(trials)), a
