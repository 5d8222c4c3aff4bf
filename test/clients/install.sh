#!/usr/bin/env bash
# Installs the Python and JavaScript packages into an empty folder outside the checkout, as a user would,
# checks that their types can be used from there, and adds the scripts that the tests run.
# Usage: test/clients/install.sh FOLDER    PYTHON needs venv, setuptools, wheel, websockets and mypy.
set -euo pipefail
repository=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
cd "$1"

# A repository of its own, so that what is tested is the working tree, and a build leaves nothing in that.
mkdir source
cp -R "$repository/clients" source
git -C source init --quiet
git -C source add .
git -C source -c user.name=test -c user.email=test@example.com commit --quiet --message 'Add the clients'

"${PYTHON:-python3}" -m venv --system-site-packages venv
pip=(venv/bin/python -m pip install --quiet --no-index --no-build-isolation)
"${pip[@]}" ./source/clients/python
venv/bin/python -c 'import tickd'
venv/bin/python -m pip uninstall --quiet --yes tickd
"${pip[@]}" "git+file://$PWD/source#subdirectory=clients/python"
cat >typed.py <<'END'
import tickd

names: list[str] = [stream.name for stream, _ in tickd.Client("127.0.0.1:8080", ["sim:*:*"], mode="latest")]
tickd.Client("127.0.0.1:8080", ["sim:*:*"], mode="newest")  # type: ignore[arg-type]
END
venv/bin/python -m mypy --strict typed.py

npm init --yes >/dev/null
npm install --silent --no-audit --no-fund "./$(npm pack --silent ./source/clients/js)"
cp -R "$repository/node_modules/ws" node_modules
cat >typed.mts <<'END'
import { Client, type Message } from "tickd";

const ticks: Client = new Client({ onMessage: ({ stream = "" }: Message) => ticks.book(stream).bids[0][0].length });
// @ts-expect-error
new Client({ mode: "newest", onMessage() {} });
END
"$repository/node_modules/.bin/tsc" --noEmit --strict --module nodenext typed.mts

cp source/clients/python/test/*.py .
cp source/clients/js/test/driver.js driver.mjs
rm -rf source
