name: Patchlane comment
description: Puts the result of a finished Patchlane run under its pull request. It checks out no code, and runs none.
inputs:
  binary:
    description: The path of a patchlane program to use, in place of one built from this action's source.
    default: ""
runs:
  using: composite
  steps:
    - name: Fetch the result
      uses: actions/download-artifact@v4
      with:
        name: patchlane
        path: ${{ runner.temp }}/patchlane-result
        run-id: ${{ github.event.workflow_run.id }}
        github-token: ${{ github.token }}
    - name: Name this version of Patchlane
      id: version
      if: inputs.binary == ''
      shell: bash
      run: '"$GITHUB_ACTION_PATH/../install.sh" name'
    # This workflow sees only the default branch's caches, which no pull request can write.
    - name: Cache Patchlane
      if: inputs.binary == ''
      uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/patchlane/bin
        key: ${{ steps.version.outputs.key }}
    - name: Install Patchlane
      shell: bash
      env:
        BINARY: ${{ inputs.binary }}
      run: '"$GITHUB_ACTION_PATH/../install.sh"'
    - name: Comment
      shell: bash
      env:
        COMMIT: ${{ github.event.workflow_run.head_sha }}
        RUN_URL: ${{ github.event.workflow_run.html_url }}
        PATCHLANE_FORGE_TOKEN: ${{ github.token }}
      run: |
        "$RUNNER_TEMP/patchlane/bin/patchlane" pr comment "$RUNNER_TEMP/patchlane-result/result.json" \
          --forge github --api-url "$GITHUB_API_URL" --repository "$GITHUB_REPOSITORY" \
          --commit "$COMMIT" --evidence-url "$RUN_URL#artifacts"
