# Copy to .github/workflows/. It runs the Terraform tests of the repository's root against Aksle.
name: terraform
on: [push, pull_request]

jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: opentofu/setup-opentofu@v1
        with:
          tofu_wrapper: false
      # The build compiles Kubernetes, so keep its result. Raise the key to take a newer Aksle.
      - uses: actions/cache@v4
        id: aksle
        with:
          path: ~/go/bin/aksle
          key: aksle-1
      - uses: actions/setup-go@v5
        with:
          go-version: "1.26"
          cache: false
      - if: steps.aksle.outputs.cache-hit != 'true'
        run: go install github.com/aksle-dev/aksle/cmd/aksle@latest
      - run: tofu init && aksle run -- tofu test
