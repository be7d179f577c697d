"""Ten of Banking77's intents, with a fault planted in the data of some, and a model that is really trained on them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from analysis.queries.analyses import finished_analyses
from seal_platform.corpus.actions.imports import import_path
from tests.support.site import run_jobs

SCARCE, ALSO_SCARCE = "change_pin", "atm_support"
MISTAUGHT, TAUGHT_AS, MISLABELLED = "terminate_account", "age_limit", "request_refund"
SOUND = ["card_arrival", "exchange_rate", "edit_personal_details", "passcode_forgotten", "verify_source_of_funds"]
INTENTS = [SCARCE, ALSO_SCARCE, MISTAUGHT, TAUGHT_AS, MISLABELLED, *SOUND]


@dataclass
class Bank:
    train: pd.DataFrame
    test: pd.DataFrame
    # Rows that are in neither, with the labels that a person would give them.
    traffic: pd.DataFrame

    @classmethod
    def read(cls, shared_data, scarce=(SCARCE,), mistaught=False, mislabelled=False):
        train, test = (
            pd.read_csv(shared_data / f"banking77/{part}.csv")
            .rename(columns={"category": "label"})
            .query("label in @INTENTS")
            .assign(text=lambda rows: rows.text.str.split().str.join(" "))
            .drop_duplicates("text")
            .sample(frac=1, random_state=0)
            for part in ("train", "test")
        )
        place = train.groupby("label").cumcount()
        kept = place < np.where(train.label.isin(scarce), 2, 50)
        bank = cls(train[kept].copy(), test.reset_index(drop=True), train[(place >= 50) & (place < 80)])
        if mistaught:
            bank.train.loc[bank.train.query("label == @MISTAUGHT").index[:32], "label"] = TAUGHT_AS
        if mislabelled:
            bank.test.loc[bank.test.query("label == @SOUND[0]").index[:22], "label"] = MISLABELLED
        return bank

    def predicted(self, train=None):
        """The test rows, with the probabilities of a model that is trained on `train`."""
        train = self.train if train is None else train
        model = make_pipeline(TfidfVectorizer(sublinear_tf=True), LogisticRegression(C=10)).fit(train.text, train.label)
        return self.test.join(pd.DataFrame(model.predict_proba(self.test.text), columns="p_" + model.classes_))


def upload(project, folder, rows, name, **options):
    path = folder / f"{name}.csv"
    rows.to_csv(path, index=False)
    return import_path(project.memberships.get(role="owner").user, path, project=project, **options)


def analysed(project, folder, rows, name="test", **options):
    version = upload(project, folder, rows, name, **options)
    run_jobs(lanes=["short", "long"])
    return finished_analyses(project).get(run__version=version)


def weak_label(analysis, label):
    return analysis.slices.get(rule={"kind": "label", "labels": [label]})
