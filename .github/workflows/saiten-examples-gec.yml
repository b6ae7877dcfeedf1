# Label a pull request `run-eval`, and Saiten compares it with its base, comments, and fails on a regression.
# Written by `saiten init --ci github`, and yours to edit. Never start it with pull_request_target:
# that would hand your secrets to a fork's code.
name: "Saiten (examples/gec)"

on:
  pull_request:
    types: [labeled, synchronize, reopened]
  push:
    branches: ["main"]

permissions: {}

env:
  PROJECT_FILE: "examples/gec/saiten.yaml"
  # Saiten is on no package index, so it is never installed by its name alone.
  SAITEN_SOURCE: ${{ vars.SAITEN_SOURCE || '.' }}
  # Set this repository variable to true, and errors and examples are quoted, and the report and the runs are uploaded.
  # Anyone who can read the repository can then read your items and responses.
  SAITEN_SHARE_TEXTS: ${{ vars.SAITEN_SHARE_TEXTS || 'false' }}
  # A runner cannot write to the places that a project's `publish` names.
  SAITEN_SKIP_PUBLISH: "1"

defaults:
  run:
    shell: bash

jobs:
  evaluate:
    name: "Saiten (examples/gec)"
    # Whichever label was just added: a skipped job counts as passed, and would replace a failed one.
    if: contains(github.event.pull_request.labels.*.name, 'run-eval')
    runs-on: ubuntu-latest
    timeout-minutes: 120
    permissions:
      contents: read
      pull-requests: write
    concurrency:
      group: saiten-examples-gec-${{ github.event.pull_request.number }}
      cancel-in-progress: true
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
      - uses: astral-sh/setup-uv@20cfd1bf945f4377ade1205e4dbc17946fc9a30d # v10.0.1
        with:
          enable-cache: false
      - name: Install Saiten
        run: |
          : "${SAITEN_SOURCE:?Set this repository variable to where Saiten is, as git+https://HOST/PATH@COMMIT}"
          uv venv --no-config --no-project --python 3.12 "$RUNNER_TEMP/venv"
          uv pip install --no-config --python "$RUNNER_TEMP/venv" "saiten @ $SAITEN_SOURCE"
          echo "$RUNNER_TEMP/venv/bin" >>"$GITHUB_PATH"
          echo "VIRTUAL_ENV=$RUNNER_TEMP/venv" >>"$GITHUB_ENV"
          echo "SAITEN_WAREHOUSE=$RUNNER_TEMP/warehouse" >>"$GITHUB_ENV"
      - name: Find the base, and withdraw an earlier verdict
        id: start
        run: saiten ci start -c "$PROJECT_FILE" >>"$GITHUB_ENV"
        env:
          GITHUB_TOKEN: ${{ github.token }}
      - name: Restore the main branch's journal
        if: vars.SAITEN_CACHE_REPLIES == 'true'
        uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ${{ runner.temp }}/warehouse/journal/segments
          key: saiten-examples-gec/journal/${{ github.run_id }}.${{ github.run_attempt }}
          restore-keys: saiten-examples-gec/journal/
      # If your system must be built or installed, do that in both of these steps, after the checkout.
      - name: Evaluate the base
        run: |
          git checkout --quiet --force --detach "$BASE_SHA"
          saiten run -c "$PROJECT_FILE" --kind pr --name "$BASE_RUN" --until judge
      # If it changes the judging, --rejudge then runs `saiten rejudge` on the base, so that both have one judge.
      # With the repository variable SAITEN_STOP_EARLY set to true, it asks only as many items as the verdict takes.
      - name: Evaluate the pull request
        id: new
        run: |
          git checkout --quiet --force --detach "$NEW_SHA"
          saiten run -c "$PROJECT_FILE" --kind pr --name "$NEW_RUN" --until judge --rejudge "$BASE_RUN" ${STOP_EARLY:+--gate "$BASE_RUN"}
        env:
          STOP_EARLY: ${{ vars.SAITEN_STOP_EARLY == 'true' && 'true' || '' }}
      # Only this pull request's runs: the journal also holds the main branch's replies.
      - name: Upload the warehouse
        id: warehouse
        if: ${{ !cancelled() && vars.SAITEN_SHARE_TEXTS == 'true' && steps.start.outcome == 'success' }}
        continue-on-error: true
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: saiten-examples-gec-warehouse
          path: |
            ${{ runner.temp }}/warehouse/manifests
            ${{ runner.temp }}/warehouse/parts
            ${{ runner.temp }}/warehouse/calibrations
            ${{ runner.temp }}/warehouse/images
          if-no-files-found: ignore
          retention-days: 30
          overwrite: true
      - name: Compare and comment
        if: ${{ !cancelled() && steps.start.outcome == 'success' }}
        run: saiten gate "$BASE_RUN" "$NEW_RUN" -c "$PROJECT_FILE" --comment
        env:
          GITHUB_TOKEN: ${{ github.token }}
          SAITEN_ARTIFACT: ${{ steps.warehouse.outputs.artifact-id && 'saiten-examples-gec-warehouse' }}
      - name: Write the report
        id: report
        if: ${{ !cancelled() && vars.SAITEN_SHARE_TEXTS == 'true' && steps.new.outcome != 'skipped' }}
        run: saiten report -c "$PROJECT_FILE" --base "$BASE_RUN" --run "$NEW_RUN" --out "$RUNNER_TEMP/report.html"
      - name: Upload the report
        if: ${{ !cancelled() && steps.report.outcome == 'success' }}
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: saiten-examples-gec-report
          path: ${{ runner.temp }}/report.html
          overwrite: true

  # Records the main branch's replies, so that a pull request pays only for what it changes.
  # Any pull request can read this cache, even a fork's, so it needs the repository variable SAITEN_CACHE_REPLIES.
  journal:
    if: github.event_name == 'push' && vars.SAITEN_CACHE_REPLIES == 'true'
    runs-on: ubuntu-latest
    timeout-minutes: 120
    permissions:
      contents: read
    concurrency:
      group: saiten-examples-gec-journal
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: astral-sh/setup-uv@20cfd1bf945f4377ade1205e4dbc17946fc9a30d # v10.0.1
        with:
          enable-cache: false
      - name: Install Saiten
        run: |
          : "${SAITEN_SOURCE:?Set this repository variable to where Saiten is, as git+https://HOST/PATH@COMMIT}"
          uv venv --no-config --no-project --python 3.12 "$RUNNER_TEMP/venv"
          uv pip install --no-config --python "$RUNNER_TEMP/venv" "saiten @ $SAITEN_SOURCE"
          echo "$RUNNER_TEMP/venv/bin" >>"$GITHUB_PATH"
          echo "VIRTUAL_ENV=$RUNNER_TEMP/venv" >>"$GITHUB_ENV"
          echo "SAITEN_WAREHOUSE=$RUNNER_TEMP/warehouse" >>"$GITHUB_ENV"
      - name: Restore the journal
        uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ${{ runner.temp }}/warehouse/journal/segments
          key: saiten-examples-gec/journal/${{ github.run_id }}.${{ github.run_attempt }}
          restore-keys: saiten-examples-gec/journal/
      - name: Evaluate the main branch
        id: main
        run: saiten run -c "$PROJECT_FILE"
      - name: Save the journal
        if: ${{ !cancelled() && steps.main.outcome != 'skipped' }}
        uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ${{ runner.temp }}/warehouse/journal/segments
          key: saiten-examples-gec/journal/${{ github.run_id }}.${{ github.run_attempt }}
