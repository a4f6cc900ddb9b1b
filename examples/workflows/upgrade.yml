# In the repository's settings, allow GitHub Actions to create pull requests.
name: Upgrade units
on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:
permissions:
  contents: write
  pull-requests: write
jobs:
  upgrade:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - name: Install git unit
        env:
          GH_TOKEN: ${{ github.token }}
          FROM: ${{ vars.GIT_UNIT_REPO }}
        run: |
          gh release download --repo "$FROM" --pattern "*-$RUNNER_OS-$RUNNER_ARCH.tar.gz" --output - | tar -xzC "$RUNNER_TEMP"
          echo "$RUNNER_TEMP/bin" >>"$GITHUB_PATH"
      # A unit that fails makes the job fail, after the others have been proposed. Each run has a branch of its own,
      # so that it never overwrites what a reviewer has pushed.
      - env:
          GH_TOKEN: ${{ github.token }}
        run: |
          git config user.name 'github-actions[bot]'
          git config user.email '41898282+github-actions[bot]@users.noreply.github.com'
          git switch -c "upgrade/$GITHUB_RUN_NUMBER-$GITHUB_RUN_ATTEMPT"
          # Allow the command of each generated unit here, such as:
          # git config --add unit.allowExec 'helm template app ./chart'
          status=0
          git unit upgrade --all -o markdown >"$RUNNER_TEMP/body.md" || status=$?
          if [ "$(git rev-parse HEAD)" != "$GITHUB_SHA" ]; then
            git push -u origin HEAD
            gh pr create --base "$GITHUB_REF_NAME" --title "$(git log -1 --format=%s)" --body-file "$RUNNER_TEMP/body.md"
          fi
          exit "$status"
