# Keep the trigger `pull_request`. With `pull_request_target`, a fork's files would be rendered beside your secrets.
name: Rendered diff
on: pull_request
permissions: {}
concurrency:
  group: rendered-${{ github.event.pull_request.number }}
  cancel-in-progress: true
jobs:
  # This job reads the request's files, so its token cannot write. GitHub's Ubuntu image has Kustomize and Helm.
  render:
    runs-on: ubuntu-latest
    permissions:
      contents: read
    steps:
      # HEAD is the request merged into its target, so HEAD^ is the target.
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2
          persist-credentials: false
      - name: Install git unit
        env:
          GH_TOKEN: ${{ github.token }}
          FROM: ${{ vars.GIT_UNIT_REPO }}
        run: |
          gh release download --repo "$FROM" --pattern "*-$RUNNER_OS-$RUNNER_ARCH.tar.gz" --output - | tar -xzC "$RUNNER_TEMP"
          echo "$RUNNER_TEMP/bin" >>"$GITHUB_PATH"
      # The page holds the request's text. It travels as a file, and never through an expression or a command line.
      - run: |
          git unit diff --rendered HEAD^..HEAD -o markdown >"$RUNNER_TEMP/diff.md"
          cat "$RUNNER_TEMP/diff.md" >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        with:
          name: rendered-diff
          path: ${{ runner.temp }}/diff.md
          overwrite: true
      - run: git unit check --rendered --base HEAD^ -o github

  # This job also runs after a failed check. The token of a fork's request cannot comment.
  comment:
    needs: render
    if: ${{ !cancelled() && github.event.pull_request.head.repo.full_name == github.repository }}
    runs-on: ubuntu-latest
    permissions:
      pull-requests: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: rendered-diff
      - name: Write the comment, or bring it up to date
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
          MARK: <!-- git unit diff --rendered -->
        run: |
          { printf '%s\n\n' "$MARK"; cat diff.md; } >body.md
          issues="repos/$GITHUB_REPOSITORY/issues"
          ours='.[] | select(.user.login == "github-actions[bot]" and (.body | startswith(env.MARK))) | .id'
          id=$(gh api --paginate "$issues/$NUMBER/comments" --jq "$ours" | tail -n 1)
          if [ -n "$id" ]; then
            gh api --silent --method PATCH "$issues/comments/$id" --field body=@body.md
          else
            gh api --silent "$issues/$NUMBER/comments" --field body=@body.md
          fi
