"""A simulated health-care cohort, for the demo, the tests and the benchmarks. No row is a real person."""

from typing import TYPE_CHECKING

import numpy as np

from gputune.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

# The conditions of one system share a hidden burden, which correlates them. The commonest come first.
_SYSTEMS = (
    "hypertension statin ace_inhibitor beta_blocker coronary_disease diuretic heart_failure anticoagulant "
    "atrial_fibrillation angina prior_infarction valve_disease vascular_disease pacemaker cardiomyopathy "
    "aortic_aneurysm",
    "hyperlipidaemia obesity diabetes metformin hypothyroidism kidney_disease insulin gout retinopathy "
    "neuropathy acute_kidney_injury hyponatraemia foot_ulcer hyperkalaemia dialysis kidney_transplant",
    "antibiotic inhaler copd asthma oral_steroid pneumonia sleep_apnoea sinusitis influenza home_oxygen "
    "pleural_effusion bronchiectasis pulmonary_embolism respiratory_failure lung_fibrosis",
    "antidepressant anxiety depression insomnia benzodiazepine dementia stroke migraine antipsychotic "
    "delirium alcohol_misuse epilepsy parkinsons bipolar_disorder schizophrenia multiple_sclerosis",
    "osteoarthritis back_pain opioid osteoporosis falls walking_aid joint_replacement rheumatoid_arthritis "
    "spinal_stenosis hip_fracture vertebral_fracture polymyalgia pressure_ulcer wheelchair amputation",
    "acid_suppressant reflux constipation diverticulosis gallstones irritable_bowel hernia peptic_ulcer "
    "fatty_liver gut_bleed dysphagia colitis pancreatitis cirrhosis bowel_obstruction",
    "anaemia skin_cancer weight_loss breast_cancer prostate_cancer chemotherapy radiotherapy bowel_cancer "
    "transfusion lung_cancer metastasis thrombosis lymphoma leukaemia palliative_care",
    "cataract emergency_visit lives_alone hearing_loss prior_admission urinary_infection incontinence "
    "home_care glaucoma dizziness cellulitis nursing_home malnutrition sepsis intensive_care",
)
_CATEGORIES = {
    "region": {"north": 0.12, "east": 0.2, "south": 0.25, "west": 0.18, "central": 0.2, "remote": 0.05},
    "income": {"lowest": 0.2, "low": 0.2, "middle": 0.2, "high": 0.2, "highest": 0.2},
    "smoking": {"never": 0.5, "former": 0.36, "current": 0.14},
    "referral": {"planned": 0.55, "urgent": 0.33, "emergency": 0.12},
}
_POPULATION = 143  # seeds the coefficients, which no caller's seed changes
_BURDEN = np.linspace(-4, 4, 256)  # burdens are rounded to this grid, so a risk is one look-up


def make_cohort(rows: int, seed: int = 0, *, year: int = 0) -> "pd.DataFrame":
    """Simulate `rows` patients: 143 predictors and the outcome `y`, with about 15% events.

    The predictors are age, a frailty index, sex, 123 correlated 0/1 conditions and four one-hot categories.
    The seed only draws the rows. In a later `year` patients are older, more conditions are recorded, the
    effects have shifted and the outcome is rarer.
    """
    import pandas as pd

    if rows < 1 or year < 0:
        raise InputError(f"A cohort needs at least one row and a year from 0, not {rows} and {year}.")
    rng = np.random.default_rng([seed, year])
    age = np.clip(rng.normal(68 + 0.5 * year, 12, rows), 18, 104).round()
    illness = 0.5 * (age - 68) / 12 + 0.87 * rng.standard_normal(rows)
    frailty = _expit(0.7 * illness + 0.45 * rng.standard_normal(rows) - 1.5).round(3)
    columns: dict[str, np.ndarray] = {"age": age.astype(np.int8), "frailty_index": frailty.astype(np.float32)}
    columns["female"] = (rng.random(rows) < 0.53).view(np.int8)
    for system in _SYSTEMS:
        burden = 0.6 * illness + 0.8 * rng.standard_normal(rows, dtype=np.float32)
        columns |= _conditions(system.split(), burden, year, rng)
    for name, shares in _CATEGORIES.items():
        drawn = rng.choice(len(shares), rows, p=list(shares.values()))
        columns |= {f"{name}_{level}": (drawn == i).view(np.int8) for i, level in enumerate(shares)}
    columns["y"] = (rng.random(rows) < _expit(_log_odds(columns, year))).view(np.int8)
    return pd.DataFrame(columns)


def _expit(z: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-z))


def _conditions(
    names: list[str], burden: np.ndarray, year: int, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    cell = np.clip((burden + 4) * 32, 0, 255).astype(np.intp)
    drawn = {}
    for name, base in zip(names, -0.55 - 4.9 * np.linspace(0, 1, len(names)) ** 0.75, strict=True):
        cutoff = (_expit(base + 0.04 * year + _BURDEN) * 65535).astype(np.uint16)
        drawn[name] = (rng.integers(65536, size=len(cell), dtype=np.uint16) < cutoff[cell]).view(np.int8)
    return drawn


def _log_odds(c: dict[str, np.ndarray], year: int) -> np.ndarray:
    age, frailty = (c["age"] - np.float32(68)) / 12, c["frailty_index"]
    z = 0.25 * age + 0.22 * age**2 + 1.5 * frailty + 0.8 * (frailty > 0.35) - 0.5 * age * (frailty > 0.3)
    z += 1.1 * (c["heart_failure"] & c["diuretic"]) + 1.0 * (c["copd"] & (1 - c["smoking_never"]))
    z += 1.2 * (c["diabetes"] & (age < 0)) + 1.0 * (c["lives_alone"] & (1 - c["female"]))
    z += 1.3 * (c["referral_emergency"] & (frailty < 0.2)) + 0.9 * (c["hypertension"] ^ c["ace_inhibitor"])
    z += 1.4 * c["metastasis"] + 1.6 * c["palliative_care"] - 0.4 * c["statin"]
    population = np.random.default_rng(_POPULATION)
    for name in list(c)[2:]:
        effect, drift = population.normal((0.12, 0), (0.3, 0.04))
        if population.random() < 0.4:
            z += np.float32(effect + year * drift) * c[name]
    return 1.1 * z - 4.1 - 0.16 * year
