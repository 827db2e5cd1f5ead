"""A peer that reads words: TF-IDF under a linear model whose penalty is tuned."""

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegressionCV, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

MIN_VALUES_FOR_WORDS = 30


def tuned_linear(classes: bool):
    if classes:
        return LogisticRegressionCV(
            Cs=np.logspace(-1.5, 2.5, 9), scoring="neg_log_loss", max_iter=1000
        )
    return GridSearchCV(Ridge(), {"alpha": np.logspace(-1.5, 2, 8)}, cv=3)


def tfidf_matrix(X, text: list[str]):
    """A transformer. Each text column gives flags and, if it has many values, two sets of terms."""
    numbers = make_pipeline(SimpleImputer(), StandardScaler(), FunctionTransformer(np.arcsinh))
    parts = [(numbers, X.columns.difference(text)), (OneHotEncoder(handle_unknown="ignore"), text)]
    for name in text:
        if X[name].nunique() >= MIN_VALUES_FOR_WORDS:
            for analyzer, lengths in ("word", (1, 2)), ("char_wb", (3, 4)):
                options = {"analyzer": analyzer, "ngram_range": lengths, "sublinear_tf": True}
                parts.append((TfidfVectorizer(min_df=2, **options), name))
    return make_column_transformer(*parts, sparse_threshold=1)
