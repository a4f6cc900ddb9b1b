proxy:
  image:
    tag: "2.3"
    sha: ""
    pullPolicy: Always
