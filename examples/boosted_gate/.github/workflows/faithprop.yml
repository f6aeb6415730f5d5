name: faithprop
on: pull_request

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      # Set the repository variable FAITHPROP_GIT_URL to where you get faithprop from.
      - run: pip install "faithprop[trees] @ git+$FAITHPROP_GIT_URL"
        env:
          FAITHPROP_GIT_URL: ${{ vars.FAITHPROP_GIT_URL }}
      # Or fetch the model and the rows from your registry. The baseline holds neither.
      - run: python train.py
      - run: faithprop gate --markdown "$GITHUB_STEP_SUMMARY" --html gate.html
      - if: failure()
        uses: actions/upload-artifact@v7
        with:
          name: faithprop-report
          path: gate.html
