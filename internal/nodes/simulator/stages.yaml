# What kwok does to the objects of simulated nodes.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: node-reports-ready}
spec:
  resourceRef: {apiGroup: v1, kind: Node}
  selector:
    matchExpressions:
    - {key: '.status.conditions.[] | select(.type == "Ready") | .status', operator: NotIn, values: ['True']}
    - {key: '.metadata.annotations["aksle.dev/down"]', operator: DoesNotExist}
  next:
    statusTemplate: '{{ ReadyNode }}'
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: node-goes-down}
spec:
  resourceRef: {apiGroup: v1, kind: Node}
  selector:
    matchExpressions:
    - {key: '.status.conditions.[] | select(.type == "Ready") | .status', operator: In, values: ['True']}
    - {key: '.metadata.annotations["aksle.dev/down"]', operator: Exists}
  next:
    statusTemplate: |
      conditions:
      - {type: Ready, status: Unknown, reason: NodeStatusUnknown, message: A fault has taken this node down., lastTransitionTime: {{ Now | Quote }}}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-starts}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
    - {key: .status.phase, operator: In, values: [Pending]}
  next:
    statusTemplate: '{{ RunningPod . }}'
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: job-pod-succeeds}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
    - {key: .status.phase, operator: In, values: [Running]}
    - {key: '.metadata.ownerReferences.[].kind', operator: In, values: [Job]}
  next:
    statusTemplate: '{{ SucceededPod . }}'
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-ends}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - {key: .metadata.deletionTimestamp, operator: Exists}
  next:
    delete: true
