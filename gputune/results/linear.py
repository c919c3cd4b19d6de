"""The linear baseline."""

import numpy as np

from gputune.engine.setup import Setup


def linear_predictions(setup: Setup) -> tuple[list[np.ndarray], dict[str, np.ndarray]]:
    """float32 predictions on each outer test set from a model of its training set, and on each external
    table from a model of the saved model's training rows."""
    from sklearn.linear_model import LogisticRegression, Ridge

    data, sets = setup.data, setup.plan.sets

    def predict(train: str, x: np.ndarray) -> np.ndarray:
        rows = sets[train]
        model = Ridge() if data.schema.task == "regression" else LogisticRegression()
        model.fit(np.nan_to_num(data.x[rows]), data.y[rows])
        if data.schema.task == "regression":
            return model.predict(np.nan_to_num(x)).astype(np.float32)
        p = model.predict_proba(np.nan_to_num(x)).astype(np.float32)
        return p[:, 1] if data.schema.task == "binary" else p

    on_folds = [predict(o.split.train, data.x[sets[o.split.test]]) for o in setup.plan.outer]
    return on_folds, {name: predict(setup.plan.final, table.x) for name, table in setup.external.items()}
