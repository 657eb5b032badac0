name: Set up dlcg
description: Installs the judge that is checked out, and the data of the contest's courses.
inputs:
  data:
    description: Whether the job needs the data set.
    default: "true"
  private-data-url:
    description: The address of a .tar.gz of the folder private/, for a job that may see it.
    default: ""
runs:
  using: composite
  steps:
    - uses: actions/cache@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ~/dlcg-venv
        key: venv-${{ runner.os }}-${{ hashFiles('pyproject.toml', '.python-version', '.judge/pyproject.toml', '.judge/.python-version') }}
    - shell: bash
      run: |
        judge=.
        if [ -d .judge ]; then judge=./.judge; fi
        python=$(cat "$judge/.python-version")
        pipx install uv
        uv venv --allow-existing --python "$python" ~/dlcg-venv
        uv pip install --python ~/dlcg-venv --torch-backend cpu --reinstall-package dlcg "$judge"
        sudo ln --force --symbolic ~/dlcg-venv/bin/dlcg /usr/local/bin/dlcg
    - if: inputs.data == 'true'
      uses: actions/cache@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ~/.cache/dlcg/data
        key: data-${{ hashFiles('rules/*') }}
        restore-keys: data-
    - if: inputs.data == 'true'
      shell: bash
      run: dlcg data --all
    - if: inputs.private-data-url != ''
      shell: bash
      env:
        URL: ${{ inputs.private-data-url }}
      run: curl --fail --silent --location "$URL" | tar --extract --gzip private
