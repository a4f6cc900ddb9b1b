name: Check configuration
on: pull_request
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      # HEAD is the request merged into its target, so HEAD^ is the target.
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2
      - name: Install git unit
        env:
          GH_TOKEN: ${{ github.token }}
          FROM: ${{ vars.GIT_UNIT_REPO }}
        run: |
          gh release download --repo "$FROM" --pattern "*-$RUNNER_OS-$RUNNER_ARCH.tar.gz" --output - | tar -xzC "$RUNNER_TEMP"
          echo "$RUNNER_TEMP/bin" >>"$GITHUB_PATH"
      - run: git unit diff HEAD^ HEAD -o markdown >>"$GITHUB_STEP_SUMMARY"
      - env:
          MAIN: ${{ github.event.repository.default_branch }}
        run: |
          # By this name, the check knows when a variant branch is merged into its upstream.
          git branch --force "$GITHUB_BASE_REF" HEAD^
          if [ "$GITHUB_BASE_REF" = "$MAIN" ]; then
            git unit check --base HEAD^ -o github
          else
            # On a variant branch, a pinned field must not get the main branch's value.
            git fetch --depth 1 origin "$MAIN"
            git unit check --base HEAD^ --upstream FETCH_HEAD -o github
          fi
