"""Export a classifier to ONNX and to C. Writes three files to the current folder.

Needs the onnx extra, and onnxruntime to run the result.
"""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import skl2onnx
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import growelm

X, y = load_wine(return_X_y=True)
X = X.astype(np.float32)

model = growelm.ELMClassifier(max_nodes=30, random_state=0).fit(X, y)
onnx.save(growelm.export.to_onnx(model), "wine.onnx")

pipeline = make_pipeline(StandardScaler(), PCA(5), growelm.ELMClassifier(30, random_state=0))
pipeline.fit(X, y)
onnx.save(skl2onnx.to_onnx(pipeline, X[:1], options={"zipmap": False}), "wine-pipeline.onnx")

for original, path in ((model, "wine.onnx"), (pipeline, "wine-pipeline.onnx")):
    labels, probabilities = onnxruntime.InferenceSession(path).run(None, {"X": X})
    same = np.array_equal(labels, original.predict(X))
    error = np.abs(probabilities - original.predict_proba(X)).max()
    print(f"{path}: same labels: {same}; probabilities within {error:.1e}")

Path("wine.c").write_text(growelm.export.to_c(model, "wine"))
print("wine.c defines wine_predict; compile it with: cc -std=c99 -c wine.c")
