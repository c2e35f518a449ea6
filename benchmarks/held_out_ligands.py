"""Coverage of the 90% intervals on a ligand that the model never saw, for each of the twelve."""

import warnings

import numpy as np
from small_suite import TABLES

import errband

LIGAND = "Ligand_SMILES"

warnings.simplefilter("ignore")
table = errband.read_table(TABLES / "direct_arylation.csv").drop("entry")
ligands, y = table[LIGAND], table["yield"]
for title, groups in [("as an input", None), ("as the group", LIGAND)]:
    plain, randomised = [], []
    for ligand in np.unique(ligands):
        train, test = np.flatnonzero(ligands != ligand), np.flatnonzero(ligands == ligand)
        model = errband.ErrbandRegressor(bounds=(0, 100), random_state=0)
        dist = model.fit(table.take(train), "yield", groups=groups).predict_dist(table.take(test))
        lower, upper = dist.interval(0.9)
        plain.append(np.mean((y[test] >= lower) & (y[test] <= upper)))
        randomised.append(dist.covers(y[test]).mean())
    print(
        f"The ligand {title}: coverage {np.mean(plain):.1%} (worst ligand {min(plain):.0%}); "
        f"with the mass at a bound shared out, {np.mean(randomised):.1%}"
    )
