# A fork's token cannot comment, and a pull request can rewrite Score. This workflow it cannot.
name: Comment
on: # zizmor: ignore[dangerous-triggers] runs only the default branch; the report is read as data
  workflow_run:
    workflows: [Score]
    types: [completed]
permissions: {}
concurrency:
  group: comment-${{ github.event.workflow_run.head_repository.id }}-${{ github.event.workflow_run.head_branch }}
jobs:
  comment:
    if: github.event.workflow_run.event == 'pull_request' && github.event.workflow_run.conclusion != 'cancelled'
    runs-on: ubuntu-24.04
    permissions:
      actions: read
      contents: read
      pull-requests: write
      statuses: write
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup # zizmor: ignore[self-repository] the checked-out copy is meant
        with:
          data: "false"
      # With no report, the comment must still stop showing an older commit's scores.
      - continue-on-error: true
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: report
          path: ${{ runner.temp }}/report
          run-id: ${{ github.event.workflow_run.id }}
          github-token: ${{ github.token }}
      - name: Post the comment and the status
        env:
          GITHUB_TOKEN: ${{ github.token }}
          COMMIT: ${{ github.event.workflow_run.head_sha }}
        run: dlcg report "$RUNNER_TEMP/report/report.json" --comment-on "$COMMIT" --gate
