#!/usr/bin/env bash
# Install the committed code outside the checkout, in two ways, then fit and predict a real table.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
table=$(cd "${ERRBAND_SHARED:-$root/../shared}" && pwd)/data/tables/california.csv
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

"${PYTHON:-python3}" -m venv venv
venv/bin/pip wheel --quiet --no-deps "$root"
for source in errband-*.whl "git+file://$root"; do
    echo "== $source"
    venv/bin/pip install --quiet "$source"
    venv/bin/errband fit "$table" --target median_house_value -o model.errband
    venv/bin/errband predict model.errband "$table" -o predictions.csv
    head -n 3 predictions.csv
    test "$(wc -l <predictions.csv)" -eq "$(wc -l <"$table")"
    venv/bin/pip uninstall --quiet --yes errband
    rm model.errband predictions.csv
done
