#!/bin/sh
# Runs the drills under one path with pytest, and posts what they show whether they pass or not.
#
#     pytest-to-board.sh drills/ --system orchestrator --trigger schedule
#
# Arguments after the path go to `drillboard import`. The exit status is pytest's, or else the import's.
set -eu

drills=${1:?give the path of the drills}
shift
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# A CI secret is text, and drillboard reads a key from a file.
if [ -n "${DRILLBOARD_KEY_PEM:-}" ]; then
    (umask 077 && printf '%s\n' "$DRILLBOARD_KEY_PEM" >"$scratch/key.pem")
    export DRILLBOARD_KEY="$scratch/key.pem"
    unset DRILLBOARD_KEY_PEM
fi

tested=0
pytest "$drills" --junitxml="$scratch/junit.xml" -o junit_family=xunit1 -o junit_logging=all || tested=$?
posted=0
drillboard import "$scratch/junit.xml" "$@" || posted=$?

[ "$tested" -eq 0 ] || exit "$tested"
exit "$posted"
