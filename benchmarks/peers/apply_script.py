"""Scores a file as a plain script would: apply_script.py catboost|xgboost|lightgbm THREADS INPUT OUTPUT."""

import sys

import numpy as np

library, threads, source, target = sys.argv[1:]
names = [f"x{i}" for i in range(28)]

if library == "catboost":
    import catboost

    model = catboost.CatBoostClassifier().load_model("catboost.cbm")

    def predict(x):
        return model.predict_proba(x, thread_count=int(threads))[:, 1]

elif library == "xgboost":
    import xgboost

    predict = xgboost.Booster({"nthread": int(threads)}, model_file="xgboost.ubj").inplace_predict
else:
    import lightgbm

    booster = lightgbm.Booster(model_file="lightgbm.txt")

    def predict(x):
        return booster.predict(x, num_threads=int(threads))


def table(columns):
    """In the layout that the library reads fastest."""
    return np.stack(columns).T if library == "catboost" else np.column_stack(columns)


if source.endswith(".root"):
    import uproot

    with uproot.open(source) as file, uproot.recreate(target) as output:
        tree = output.mktree("scores", {"bdt": float})
        for chunk in file["Events"].iterate(names, step_size=300_000, library="np"):
            tree.extend({"bdt": predict(table([chunk[name] for name in names]))})
else:
    import pyarrow as pa
    import pyarrow.parquet as pq

    pa.set_cpu_count(int(threads))
    with pq.ParquetWriter(target, pa.schema({"bdt": pa.float64()})) as writer:
        for batch in pq.ParquetFile(source).iter_batches(300_000, columns=names):
            x = table([batch[name].to_numpy() for name in names])
            writer.write_table(pa.table({"bdt": predict(x).astype(float)}))
