"""The Python API, from data in memory to an exported model. It writes to the working folder."""

import random
from pathlib import Path

import seqkit

# Data may be lists, arrays or data frames as well as files.
random.seed(0)
digits = [f"{random.randrange(10**8):08}" for _ in range(200)]
rows = [(f"{d[:4]}-{d[4:6]}-{d[6:]}", "date") for d in digits]
rows += [(f"+{d[:2]} {d[2:]}", "phone") for d in digits]
rows += [(f"${d[:3]}.{d[3:5]}", "price") for d in digits]

recipe = {"task": "classify", "model": {"hidden": 32}, "train": {"epochs": 3}}
model = seqkit.run(recipe, data=rows)
print(model, "test accuracy", model.metrics["test"]["accuracy"])

model = seqkit.load("runs/classify")  # the newest finished run
for result in model.predict(["2031-05-17", "+44 201234", "$19.99"], top=2):
    print(result["input"], "->", result["label"])

# From a file: write a recipe, look at the data, and compare variants.
Path("fields.tsv").write_text("".join(f"{text}\t{label}\n" for text, label in rows))
path = seqkit.init("classify", "fields.tsv", overrides={"model.hidden": 32, "train.epochs": 3})
print(seqkit.check(path)["training labels"])
comparison = seqkit.compare(path, {"model.cell": ["rnn", "gru"]}, inputs=["$5.00"])
print("best on validation:", comparison.rows[0]["name"], "in", comparison.folder)

print(seqkit.evaluate(model, "fields.tsv")["data"]["macro_f1"])
seqkit.predict_file(model, "fields.tsv", "predictions.csv", top=1)
seqkit.export(model, "fields.onnx")
