version: "2"

run:
  build-tags: [bench, chaos, clients, conformance, nodes]
  timeout: 30m

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/aksle-dev/aksle]

linters:
  enable: [depguard, errorlint, misspell, unconvert, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
  settings:
    errcheck:
      exclude-functions: [github.com/aksle-dev/aksle/test/harness.Refused] # returns the error that it has checked
    # The layers of docs/architecture.md: a package imports only from lower ones.
    depguard:
      rules:
        heavy:
          files: ["$all", "!**/cmd/aksle/**"]
          deny:
            - {pkg: k8s.io/kubernetes, desc: "only cmd/aksle links Kubernetes' commands"}
        etcd:
          files: ["**/internal/**", "!**/internal/store/**"]
          deny:
            - {pkg: go.etcd.io, desc: only store knows etcd}
        layer0:
          files: ["**/internal/{arm,pki,plaintext,process,tunnel}/**", "!$test"]
          list-mode: lax
          allow: [github.com/aksle-dev/aksle/internal/plaintext]
          deny: &ours
            - {pkg: github.com/aksle-dev/aksle, desc: not from a lower layer}
        layer1:
          files: ["**/internal/{schema,store}/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/aksle-dev/aksle/internal/arm
            - github.com/aksle-dev/aksle/internal/pki
            - github.com/aksle-dev/aksle/internal/arm/schema
        layer2:
          files: ["**/internal/{resource,identity,client}/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/aksle-dev/aksle/internal/arm
            - github.com/aksle-dev/aksle/internal/pki
            - github.com/aksle-dev/aksle/internal/plaintext
            - github.com/aksle-dev/aksle/internal/arm/schema
            - github.com/aksle-dev/aksle/internal/store
        layer2-without-arm:
          files: ["**/internal/{controlplane,nodes,flux}/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/aksle-dev/aksle/internal/pki
            - github.com/aksle-dev/aksle/internal/plaintext
            - github.com/aksle-dev/aksle/internal/process
            - github.com/aksle-dev/aksle/internal/store
            - github.com/aksle-dev/aksle/internal/tunnel
            - github.com/aksle-dev/aksle/internal/flux/
            - github.com/aksle-dev/aksle/internal/nodes
        layers3and4:
          files: ["**/internal/{api,reconcile,agent,console,peer,metrics,aks,arc,kubeconfiguration,tenancy,neighbours,faults}/**", "!$test"]
          deny:
            - {pkg: github.com/aksle-dev/aksle/internal/providers/aks, desc: providers meet only in server}
            - {pkg: github.com/aksle-dev/aksle/internal/providers/arc, desc: providers meet only in server}
            - {pkg: github.com/aksle-dev/aksle/internal/providers/kubeconfiguration, desc: providers meet only in server}
            - {pkg: github.com/aksle-dev/aksle/internal/tenancy, desc: providers meet only in server}
            - {pkg: github.com/aksle-dev/aksle/internal/neighbours, desc: providers meet only in server}
            - {pkg: github.com/aksle-dev/aksle/internal/providers/faults, desc: providers meet only in server}
            - {pkg: github.com/aksle-dev/aksle/internal/server, desc: not from a lower layer}
            - {pkg: github.com/aksle-dev/aksle/internal/cli$, desc: not from a lower layer}
