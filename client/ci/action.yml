name: Patchlane
description: Proves that a pull request's bug fix is one. It needs no secret, and only read permissions.
inputs:
  directory:
    description: The project's folder in the checkout.
    default: .
  report-only:
    description: With true, the check passes whatever the verdict.
    default: "false"
  binary:
    description: The path of a patchlane program to use, in place of one built from this action's source.
    default: ""
runs:
  using: composite
  steps:
    - name: Check the event, and deepen the clone
      id: checked
      shell: bash
      env:
        COMMIT: ${{ github.event.pull_request.head.sha }}
        HEAD_REPOSITORY: ${{ github.event.pull_request.head.repo.full_name }}
      run: '"$GITHUB_ACTION_PATH/checkout.sh"'
    - name: Install a sandbox
      shell: bash
      run: '"$GITHUB_ACTION_PATH/sandbox.sh"'
    - name: Name this version of Patchlane
      id: version
      if: inputs.binary == ''
      shell: bash
      run: '"$GITHUB_ACTION_PATH/install.sh" name'
    - name: Restore Patchlane
      id: program
      if: inputs.binary == ''
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/patchlane/bin
        key: ${{ steps.version.outputs.key }}
    - name: Install Patchlane
      shell: bash
      env:
        BINARY: ${{ inputs.binary }}
      run: '"$GITHUB_ACTION_PATH/install.sh"'
    - name: Save Patchlane
      if: inputs.binary == '' && steps.program.outputs.cache-hit != 'true' && steps.checked.outputs.trusted == 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/patchlane/bin
        key: ${{ steps.version.outputs.key }}
    - name: Restore snapshots
      id: snapshots
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/patchlane/cache
        key: patchlane-snapshots-${{ runner.arch }}-${{ steps.version.outputs.key }}-${{ hashFiles('**/patchlane.yaml', '**/go.sum', '**/*.lock', '**/*-lock.*', '**/requirements*.txt', '**/pyproject.toml', '**/pom.xml', '**/*.gradle*') }}
        restore-keys: patchlane-snapshots-${{ runner.arch }}-
    - name: Verify the change
      id: verify
      shell: bash
      env:
        DIRECTORY: ${{ inputs.directory }}
        REPORT_ONLY: ${{ inputs.report-only }}
        NUMBER: ${{ github.event.pull_request.number }}
        COMMIT: ${{ github.event.pull_request.head.sha }}
        PATCHLANE_FORGE_TOKEN: ${{ github.token }}
      run: '"$GITHUB_ACTION_PATH/verify.sh"'
    - name: Keep the result and the evidence
      if: "!cancelled()"
      uses: actions/upload-artifact@v4
      with:
        name: patchlane
        path: ${{ runner.temp }}/patchlane/result
        overwrite: true
    - name: Save snapshots
      if: "!cancelled() && steps.snapshots.outputs.cache-hit != 'true' && steps.checked.outputs.trusted == 'true' && steps.verify.outputs.ran == 'true'"
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/patchlane/cache
        key: ${{ steps.snapshots.outputs.cache-primary-key }}
