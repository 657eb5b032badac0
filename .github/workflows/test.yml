name: Test
on:
  push:
    branches: [main]
  pull_request:
    paths-ignore: [submissions/**]
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - name: Get the Python that .python-version names
        run: pipx install uv && uv venv --seed
      - run: scripts/test
      - run: .venv/bin/ruff check .
      - run: .venv/bin/mypy
      - run: .venv/bin/lint-imports --no-cache
