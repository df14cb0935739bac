"""`fit priors` and `fit weights`, on people painted from known scenes."""

import dataclasses
import json

import numpy as np
import pytest
from PIL import Image

import bodyseg
from bodyseg import BodysegError, Clothing
from bodyseg.datasets import read_people
from bodyseg.learning import holdout
from bodyseg.learning import weights as fitting
from bodyseg.learning.first_weights import FIRST_WEIGHTS
from bodyseg.learning.readouts import Examples, fit_readout
from bodyseg.likelihood.colours import colour_bins, load_colour_table
from bodyseg.likelihood.weights import load_weights
from bodyseg.model.labels import LIMB_OF_PART
from bodyseg.model.prior import load_prior
from bodyseg.model.renderer import CLOTHING_OF_CODE, PART_OF_CODE, render
from bodyseg.model.scene import Field, Scene, Stage
from bodyseg.workers import Workers

linear_model = pytest.importorskip("sklearn.linear_model")

SLEEVE, GREEN_HAIR, SKIN = 0.6, (20, 200, 40), (215, 160, 130)
PAINTS = np.array(
    [(130, 140, 150), GREEN_HAIR, SKIN, (200, 30, 40), SKIN, (30, 50, 140), SKIN, (9, 9, 9)]
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Forty upright people with short sleeves and green hair."""
    folder, random, lines = tmp_path_factory.mktemp("painted"), np.random.default_rng(0), []
    for number in range(40):
        state = np.zeros(Field.END)
        state[:2], state[Field.LOG_SCALE] = (50, 75), np.log(120)
        load_prior().fill_shape(state, (number % 8, 0), random, spread=0.6)
        state[Field.SLEEVE] = SLEEVE
        codes = render(Scene(state), Stage(100.0, 150.0, 1.0, 200.0), (150, 100))
        clothing = CLOTHING_OF_CODE[codes]
        maps = {
            "mask": clothing > 0,
            "clothing": clothing,
            "limbs": LIMB_OF_PART[PART_OF_CODE[codes]],
        }
        maps["image"] = (PAINTS[clothing] + random.normal(0, 4, (150, 100, 3))).clip(0, 255)
        for name, array in maps.items():
            Image.fromarray(array.astype(np.uint8)).save(folder / f"{name}{number}.png")
        ys, xs = np.nonzero(clothing)
        line = {name: f"{name}{number}.png" for name in maps}
        line["box"] = [int(side) for side in (xs.min(), ys.min(), xs.max() + 1, ys.max() + 1)]
        line["keypoints"] = [[x, y, 2] for x, y in Scene(state).keypoints.tolist()]
        line |= {
            "id": f"{number}-1",
            "split": "train",
            "upright": True,
            "viewpoint": number % 8 * 45,
        }
        lines.append(json.dumps(line))
    (folder / "people.jsonl").write_text("\n".join(lines))
    return folder


def test_fitted_priors_learn_the_sleeves_and_the_hair(folder, tmp_path):
    from bodyseg.learning.priors import fit_priors

    fit_priors(folder, tmp_path, jobs=1)
    for model in ("default", "paper"):
        sleeves = load_prior(model, tmp_path).mixture.mean[..., Field.SLEEVE]
        assert np.median(sleeves) == pytest.approx(SLEEVE, abs=0.15)
    green = load_colour_table("default", tmp_path)[:, colour_bins(np.array(GREEN_HAIR))]
    assert green.argmax() + 1 == Clothing.HAIR
    person = read_people(folder, "train")[0]
    result = bodyseg.segment(
        person.image, person.box, network=False, detector=False, priors=tmp_path
    )
    assert result.sleeves == "short"
    assert np.mean(result.clothing == person.read_labels("clothing")) > 0.97


def test_fitted_weights_are_written_for_every_configuration_and_a_stopped_fit_resumes(
    folder, tmp_path, monkeypatch
):
    monkeypatch.setattr(holdout, "HELD_OUT_ONE_IN", 3)
    monkeypatch.setattr(fitting, "BATCH", 2)
    monkeypatch.setattr(fitting, "CALIBRATION_ROUNDS", 1)
    short = {"chains": 1, "warmup": 200, "steps": 16}
    quick = {name: dataclasses.replace(s, **short) for name, s in fitting.CONFIGURATIONS.items()}
    monkeypatch.setattr(fitting, "CONFIGURATIONS", quick)
    fit, starts = fitting.Fitter.fit, []

    def fit_but_stop_once(self, weights, rounds):
        starts.append(weights)
        if len(starts) == 3:
            raise KeyboardInterrupt
        return fit(self, weights, rounds)

    monkeypatch.setattr(fitting.Fitter, "fit", fit_but_stop_once)
    with pytest.raises(KeyboardInterrupt):
        fitting.fit_weights(folder, tmp_path, rounds=1, jobs=1, afresh=True)
    fitting.fit_weights(folder, tmp_path, rounds=1, jobs=1, afresh=True)
    first = [FIRST_WEIGHTS[name] for name in quick]
    assert starts == first[:3] + first[2:]
    assert [path.name for path in tmp_path.iterdir()] == ["weights.json"]
    for name in fitting.CONFIGURATIONS:
        assert (
            load_weights(name, tmp_path).readouts["figure 1"]
            != load_weights(name).readouts["figure 1"]
        )
    person = read_people(folder, "train")[0]
    result = bodyseg.segment(person.image, person.box, priors=tmp_path)
    assert np.mean(result.mask == (person.read_labels("mask") == 1)) > 0.98


def test_tuning_lowers_a_weight_that_does_harm(folder, monkeypatch):
    monkeypatch.setattr(fitting, "BATCH", 24)
    settings = dataclasses.replace(
        fitting.CONFIGURATIONS["generative"], chains=1, warmup=300, steps=8
    )
    blurred = dataclasses.replace(load_weights("generative"), smoothness=60.0)
    tuned = fitting.Fitter(read_people(folder, "train"), settings, Workers(1)).tune(
        blurred, rounds=6
    )
    assert tuned.smoothness < 50


def test_calibration_warms_a_posterior_that_is_too_sure(folder):
    people = read_people(folder, "train")[:12]
    fitter = fitting.Fitter(people, fitting.CONFIGURATIONS["small"], Workers(1))
    frozen = dataclasses.replace(load_weights("small"), temperature=0.05)
    assert fitter.calibrate(frozen).temperature > 0.1


def test_too_few_people_are_refused(folder, tmp_path):
    with pytest.raises(BodysegError, match="held out"):
        fitting.fit_weights(folder, tmp_path)


def test_a_readout_is_logistic_regression():
    random = np.random.default_rng(0)
    values = random.normal(size=(2000, 3))
    answers = (random.logistic(size=2000) < values @ [1.5, -0.5, 0]).astype(int)
    features = np.stack([0 * values, values], axis=1).astype(np.float32)
    fitted = fit_readout("figure 0", [Examples(("a", "b", "c"), features, answers, np.ones(2000))])
    reference = linear_model.LogisticRegression(C=2, fit_intercept=False).fit(values, answers)
    assert list(fitted.values()) == pytest.approx(reference.coef_[0], abs=0.01)
