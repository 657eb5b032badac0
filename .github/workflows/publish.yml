# The official scores. Jobs that run entries cannot write; the job that writes runs no entry.
name: Publish
on:
  push:
    branches: [main]
  workflow_dispatch:
    inputs:
      again:
        description: An entry or a folder to judge again, such as submissions/name/net.py
        required: false
permissions:
  contents: read
# A push judges what is quick, and starts a patient run for the rest. Neither waits for the other.
concurrency:
  group: publish-${{ github.event_name }}-${{ inputs.again }}
env:
  AGAIN: ${{ inputs.again }}
  MINUTES: ${{ github.event_name == 'push' && 15 || 330 }}
jobs:
  plan:
    if: github.ref == 'refs/heads/main'
    runs-on: ubuntu-24.04
    outputs:
      shards: ${{ steps.plan.outputs.shards }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          fetch-depth: 0
          persist-credentials: false
      # This also warms the caches, which pull requests can only read.
      - uses: ./.github/actions/setup # zizmor: ignore[self-repository] the checked-out copy is meant
        with:
          private-data-url: ${{ secrets.PRIVATE_DATA_URL }}
      - id: plan
        name: Split the backlog
        run: |
          shards=$(dlcg official plan ${AGAIN:+--again "$AGAIN"})
          echo "shards=$shards" >> "$GITHUB_OUTPUT"

  judge:
    needs: plan
    if: needs.plan.outputs.shards != '[]'
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        shard: ${{ fromJSON(needs.plan.outputs.shards) }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: ./.github/actions/setup # zizmor: ignore[self-repository] the checked-out copy is meant
        with:
          private-data-url: ${{ secrets.PRIVATE_DATA_URL }}
      # A close call can outlast one job, so finished runs are kept. Pull requests can read them.
      - if: github.event_name != 'push' && hashFiles('private/**') == ''
        uses: actions/cache@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ~/.cache/dlcg/runs
          key: runs-${{ strategy.job-index }}-${{ github.run_id }}
          restore-keys: runs-${{ strategy.job-index }}-
      - name: Judge this share
        env:
          SHARD: ${{ matrix.shard }}
        run: >-
          dlcg official judge --shard "$SHARD" --minutes "$MINUTES"
          ${AGAIN:+--again "$AGAIN"} "$RUNNER_TEMP/new"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7
        with:
          name: results-${{ strategy.job-index }}
          path: ${{ runner.temp }}/new
          if-no-files-found: ignore
          overwrite: true

  publish:
    needs: [plan, judge]
    if: ${{ !cancelled() && needs.plan.result == 'success' }}
    runs-on: ubuntu-24.04
    concurrency:
      group: publish
    permissions:
      actions: write
      contents: write
      id-token: write
      pages: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          ref: ${{ github.ref }}
          fetch-depth: 0
          persist-credentials: false
      - uses: ./.github/actions/setup # zizmor: ignore[self-repository] the checked-out copy is meant
        with:
          data: "false"
          private-data-url: ${{ secrets.PRIVATE_DATA_URL }}
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: results-*
          merge-multiple: true
          path: ${{ runner.temp }}/new
      - name: Commit the results
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: |
          dlcg official commit "$RUNNER_TEMP/new"
          gh auth setup-git
          git push origin refs/heads/official-results
      - name: Build the site
        run: |
          mkdir "$RUNNER_TEMP/site"
          dlcg leaderboard --official --format html > "$RUNNER_TEMP/site/index.html"
      - uses: actions/upload-pages-artifact@fc324d3547104276b827a68afc52ff2a11cc49c9 # v5.0.0
        with:
          # Deploying refuses two artifacts of one name, which a second attempt would make.
          name: site-${{ github.run_attempt }}
          path: ${{ runner.temp }}/site
      - id: deploy
        uses: actions/deploy-pages@cd2ce8fcbc39b97be8ca5fce6e763baed58fa128 # v5.0.0
        with:
          artifact_name: site-${{ github.run_attempt }}
      - name: Start a patient run for what is left
        if: github.event_name == 'push'
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          if [ "$(dlcg official plan)" != "[]" ]; then
            gh workflow run publish.yml
          fi
