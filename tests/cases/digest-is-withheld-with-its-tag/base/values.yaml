proxy:
  image:
    tag: "2.4"
    sha: ""
    pullPolicy: Always
