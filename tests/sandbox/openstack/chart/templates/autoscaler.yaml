{{- /* As in the real chart, every cluster gets one, of a version that does not follow the cluster's. */}}
{{- $name := printf "%s-autoscaler" .Release.Name }}
{{- $labels := include "labels" (dict "cluster" .Release.Name "part" "autoscaler") }}
apiVersion: v1
kind: ServiceAccount
metadata: {name: {{ $name }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: {{ $name }}}
rules:
  - {apiGroups: [cluster.x-k8s.io], resources: [machines, machinesets, machinedeployments, machinepools], verbs: [get, list, watch, update]}
  - {apiGroups: [cluster.x-k8s.io], resources: [machinedeployments/scale], verbs: [get, update, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: {{ $name }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects: [{kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace }}}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  labels: {{ $labels }}
spec:
  selector:
    matchLabels: {{ $labels }}
  template:
    metadata:
      labels: {{ $labels }}
    spec:
      serviceAccountName: {{ $name }}
      volumes: [{name: kubeconfig, secret: {secretName: {{ .Release.Name }}-kubeconfig}}]
      containers:
        - name: autoscaler
          image: registry.k8s.io/autoscaling/cluster-autoscaler:v1.30.4
          command: [/cluster-autoscaler]
          args:
            - --cloud-provider=clusterapi
            - --kubeconfig=/mnt/kubeconfig/value
            - --clusterapi-cloud-config-authoritative
            - --node-group-auto-discovery=clusterapi:namespace={{ .Release.Namespace }},clusterName={{ .Release.Name }}
          volumeMounts: [{name: kubeconfig, mountPath: /mnt/kubeconfig, readOnly: true}]
