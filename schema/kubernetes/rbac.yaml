# All the rights that `cpc kubernetes` needs. It asks only for the metadata of its own node's pods.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: cpc
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: cpc
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: cpc
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: cpc
subjects:
  - kind: ServiceAccount
    name: cpc
    namespace: kube-system
