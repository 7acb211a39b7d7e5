# Gates a merge request's bug fix. docs/pull-requests.md shows how to include it.
variables:
  PATCHLANE_VERSION: main
  # The project's toolchain, on Debian or Ubuntu.
  PATCHLANE_IMAGE: golang:1.26
  PATCHLANE_DIRECTORY: .
  PATCHLANE_REPORT_ONLY: "false"

patchlane-install:
  image: golang:1.26
  needs: []
  rules:
    - if: $CI_MERGE_REQUEST_IID
  variables:
    GIT_STRATEGY: empty
  script:
    - CGO_ENABLED=0 GOBIN="$PWD/.patchlane-ci/bin" go install -ldflags='-s -w' "github.com/patchlane/patchlane/cmd/patchlane@$PATCHLANE_VERSION"
  artifacts:
    paths: [.patchlane-ci/bin]
    expire_in: 1 week

patchlane:
  image: $PATCHLANE_IMAGE
  needs: [patchlane-install]
  rules:
    - if: $CI_MERGE_REQUEST_IID && $CI_MERGE_REQUEST_SOURCE_PROJECT_ID == $CI_MERGE_REQUEST_PROJECT_ID
      variables:
        PATCHLANE_CACHE_POLICY: pull-push
    - if: $CI_MERGE_REQUEST_IID
  variables:
    GIT_DEPTH: "0"
    PATCHLANE_CACHE_POLICY: pull
  cache:
    key: patchlane-snapshots
    paths: [.patchlane-ci/cache]
    policy: $PATCHLANE_CACHE_POLICY
    when: always
  script:
    - command -v bwrap || { apt-get update -qq && apt-get install -y -qq bubblewrap; }
    - echo '*' >.patchlane-ci/.gitignore
    # The first of each pair is set only in a pipeline for merged results.
    - |
      XDG_CACHE_HOME="$PWD/.patchlane-ci/cache" PATCHLANE_FORGE_TOKEN="${PATCHLANE_READ_TOKEN:-}" .patchlane-ci/bin/patchlane pr verify \
        --fix "${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}..HEAD" \
        --commit "${CI_MERGE_REQUEST_SOURCE_BRANCH_SHA:-$CI_COMMIT_SHA}" \
        --forge gitlab --api-url "$CI_API_V4_URL" --repository "$CI_MERGE_REQUEST_PROJECT_PATH" --number "$CI_MERGE_REQUEST_IID" \
        --out .patchlane-ci/result --report-only="$PATCHLANE_REPORT_ONLY" -- "$PATCHLANE_DIRECTORY"
  artifacts:
    when: always
    expose_as: Patchlane
    paths: [.patchlane-ci/result/]
    reports:
      codequality: .patchlane-ci/result/code-quality.json

# Its token is limited to this job's environment, so the job that runs the change's code never gets it.
patchlane-comment:
  image: golang:1.26
  needs: [patchlane-install, patchlane]
  rules:
    - if: $CI_MERGE_REQUEST_IID && $CI_MERGE_REQUEST_SOURCE_PROJECT_ID == $CI_MERGE_REQUEST_PROJECT_ID
      when: always
  allow_failure: true
  environment:
    name: patchlane-comment
    action: prepare
  variables:
    GIT_STRATEGY: empty
  script:
    - if [ -z "${PATCHLANE_COMMENT_TOKEN:-}" ]; then echo "PATCHLANE_COMMENT_TOKEN is not set, so there is no comment."; exit 0; fi
    - |
      PATCHLANE_FORGE_TOKEN="$PATCHLANE_COMMENT_TOKEN" .patchlane-ci/bin/patchlane pr comment .patchlane-ci/result/result.json \
        --commit "${CI_MERGE_REQUEST_SOURCE_BRANCH_SHA:-$CI_COMMIT_SHA}" \
        --forge gitlab --api-url "$CI_API_V4_URL" --repository "$CI_MERGE_REQUEST_PROJECT_PATH" --evidence-url "$CI_PIPELINE_URL"
