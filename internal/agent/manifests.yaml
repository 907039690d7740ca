apiVersion: v1
kind: Namespace
metadata:
  name: aksle-arc
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: agent, namespace: aksle-arc}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: aksle-arc-agent}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
  - {apiGroups: [""], resources: [users, groups], verbs: [impersonate]}
{{- if .GitOps}}
  # GitOps applies whatever a repository holds. --gitops=false leaves this out.
  - {apiGroups: ["*"], resources: ["*"], verbs: ["*"]}
{{- end}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: aksle-arc-agent}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: aksle-arc-agent}
subjects:
  - {kind: ServiceAccount, name: agent, namespace: aksle-arc}
---
apiVersion: v1
kind: Secret
metadata: {name: agent, namespace: aksle-arc}
data: {{json .Files}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: agent, namespace: aksle-arc}
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: aksle-agent}
  template:
    metadata:
      labels: {app.kubernetes.io/name: aksle-agent}
      annotations:
        aksle.dev/secret-digest: {{json .Digest}} # a new key or CA replaces the pod
    spec:
      serviceAccountName: agent
      nodeSelector: {kubernetes.io/os: linux}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: agent
          image: {{json .Image}}
          imagePullPolicy: IfNotPresent
          args:
{{- range .Args}}
            - {{json .}}
{{- end}}
          resources:
            requests: {cpu: 10m, memory: {{if .GitOps}}256Mi{{else}}64Mi{{end}}}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: secret, mountPath: /etc/aksle, readOnly: true}
            - {name: scratch, mountPath: /tmp} # the SSH library reads known hosts only from a file
      volumes:
        - {name: scratch, emptyDir: {sizeLimit: 16Mi}}
        - name: secret
          secret: {secretName: agent, defaultMode: 0440}
