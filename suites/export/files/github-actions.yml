# Save as .github/workflows/@FOLDER@.yml, with the suite's folder at the root of the repository.
# To keep a history, set the variable SEAL_URL and the secret SEAL_TOKEN (a CI token).
# If the endpoint needs a key, set the secret SEAL_MODEL_TOKEN.
name: "Model gate: @FOLDER@"
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Prepare the model
        run: |
          @PREPARE@
      - name: Run the suite
        env:
          SEAL_URL: ${{ vars.SEAL_URL }}
          SEAL_TOKEN: ${{ secrets.SEAL_TOKEN }}
          SEAL_MODEL_TOKEN: ${{ secrets.SEAL_MODEL_TOKEN }}
        run: >-
          python @FOLDER@/run.pyz @MODEL@
          --junit seal-report/junit.xml --html seal-report/index.html --markdown "$GITHUB_STEP_SUMMARY"
          ${SEAL_TOKEN:+--push}
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: seal-report
          path: seal-report
