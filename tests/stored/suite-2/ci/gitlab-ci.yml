# Add to .gitlab-ci.yml, with the suite's folder at the root of the repository.
# To keep a history, set the CI/CD variables SEAL_URL and SEAL_TOKEN (a project token, masked).
model-gate-reviews:
  image: python:3.12
  script:
    - |
      python reviews/run.pyz --write-inputs inputs.jsonl # Then score these into predictions.jsonl.
    - >-
      python reviews/run.pyz --predictions predictions.jsonl
      --junit seal-report/junit.xml --html seal-report/index.html
      ${SEAL_TOKEN:+--push}
  artifacts:
    when: always
    paths: [seal-report]
    reports:
      junit: seal-report/junit.xml
