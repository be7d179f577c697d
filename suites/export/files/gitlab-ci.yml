# Add to .gitlab-ci.yml, with the suite's folder at the root of the repository.
# To keep a history, set the CI/CD variables SEAL_URL and SEAL_TOKEN (a CI token, masked).
# If the endpoint needs a key, set SEAL_MODEL_TOKEN, masked.
model-gate-@FOLDER@:
  image: python:3.12
  script:
    - |
      @PREPARE@
    - >-
      python @FOLDER@/run.pyz @MODEL@
      --junit seal-report/junit.xml --html seal-report/index.html
      ${SEAL_TOKEN:+--push}
  artifacts:
    when: always
    paths: [seal-report]
    reports:
      junit: seal-report/junit.xml
