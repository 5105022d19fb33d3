# A GitHub Actions workflow that judges each pull request as wiggum judges a task.
# Copy it to .github/workflows/, and edit the two marked places.
name: Prove

# Not pull_request_target: the checks run the pull request's code, so they must get no secrets.
on: pull_request

permissions:
  contents: read

jobs:
  prove:
    runs-on: ubuntu-latest
    steps:
      # HEAD is then the pull request merged into its base as that is today, so HEAD^1 is the base.
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # prove needs the commit at which the branch began.
          persist-credentials: false

      # EDIT 1: where your copy of wiggum is. `./install.sh --bundle wiggum.pyz` makes this one file.
      # It is taken from the base, so that a pull request cannot bring its own judge.
      - name: Get wiggum
        run: git show "HEAD^1:tools/wiggum.pyz" >"$RUNNER_TEMP/wiggum.pyz"

      # EDIT 2: install what the steps in .wiggumrc need.
      - name: Install the project's dependencies
        run: npm ci

      - name: Prove
        shell: bash
        run: |
          status=0
          python3 "$RUNNER_TEMP/wiggum.pyz" prove HEAD^1 | tee "$RUNNER_TEMP/verdict" || status=$?
          sed 's/^/    /' "$RUNNER_TEMP/verdict" >>"$GITHUB_STEP_SUMMARY"
          exit "$status"
