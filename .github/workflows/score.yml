# A preview of a pull request's scores. It has no secrets and cannot write.
name: Score
on:
  pull_request:
    branches: [main]
permissions:
  contents: read
concurrency:
  group: score-${{ github.event.pull_request.number }}
  cancel-in-progress: true
jobs:
  score:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Switch to the base branch's judge
        run: git switch --detach HEAD^1
      - uses: ./.github/actions/setup # zizmor: ignore[self-repository] the checked-out copy is meant
      - id: role
        name: Ask whether the author maintains this repository
        env:
          AUTHOR: ${{ github.event.pull_request.user.login }}
          GITHUB_TOKEN: ${{ github.token }}
        run: echo "maintainer=$(dlcg official maintainer "$AUTHOR")" >> "$GITHUB_OUTPUT"
      - name: Judge the changed entries
        env:
          AUTHOR: ${{ github.event.pull_request.user.login }}
          MAINTAINER: ${{ steps.role.outputs.maintainer == 'true' && 'yes' || '' }}
        run: >-
          dlcg judge --changed-since HEAD --head "$GITHUB_SHA"
          --author "$AUTHOR" ${MAINTAINER:+--maintainer} --report report.json
      - name: Write the summary
        if: ${{ !cancelled() && hashFiles('report.json') != '' }}
        run: dlcg report report.json >> "$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7
        with:
          name: report
          path: report.json
          if-no-files-found: ignore
          overwrite: true
