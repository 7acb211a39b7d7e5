name: Patchlane
on: pull_request
permissions:
  contents: read
  pull-requests: read
jobs:
  patchlane:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: patchlane/patchlane/client/ci@main
