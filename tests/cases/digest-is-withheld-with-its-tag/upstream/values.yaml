proxy:
  image:
    tag: "2.5"
    sha: "abc123"
    pullPolicy: IfNotPresent
