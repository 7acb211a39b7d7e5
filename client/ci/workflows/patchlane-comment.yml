name: Patchlane comment
on:
  workflow_run:
    workflows: [Patchlane]
    types: [completed]
permissions:
  actions: read
  pull-requests: write
concurrency: patchlane-comment-${{ github.event.workflow_run.head_sha }}
jobs:
  comment:
    if: github.event.workflow_run.event == 'pull_request' && github.event.workflow_run.conclusion != 'cancelled'
    runs-on: ubuntu-24.04
    steps:
      - uses: patchlane/patchlane/client/ci/comment@main
