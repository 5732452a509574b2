# An example workflow. The runner needs drillboard and pytest on its PATH.
name: Nightly drills
on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:
jobs:
  drills:
    runs-on: self-hosted
    steps:
      - uses: actions/checkout@v4
      - name: Run the drills and post them
        run: ci/pytest-to-board.sh drills/ --system orchestrator --trigger schedule --cadence-days 1
        env:
          DRILLBOARD_URL: ${{ vars.DRILLBOARD_URL }}
          DRILLBOARD_KEY_PEM: ${{ secrets.DRILLBOARD_KEY_PEM }}
